//! Whether two captures were given the same data.

use halscope_analysis::File;
use halscope_analysis::diff::{DataComparison, DataDifference, Diff, Fingerprints, Side};
use halscope_capture::Capture;
use halscope_hash::{Digest, fingerprint};
use halscope_testkit::capture::{Builder, UNORDERED, range};

struct EmbeddedOnly;

impl Fingerprints for EmbeddedOnly {
    fn embedded(&mut self, bytes: &[u8]) -> Digest {
        fingerprint(bytes)
    }

    fn external(&mut self, _: &File<'_>, _: u64, _: u64) -> Option<Digest> {
        None
    }
}

fn compare(a: Builder, b: Builder) -> DataComparison {
    let bytes = [a.finish(), b.finish()];
    let read = |bytes| Side::read(&Capture::parse(bytes).unwrap(), &mut EmbeddedOnly).unwrap();
    Diff::new([read(&bytes[0]), read(&bytes[1])]).compare_data()
}

fn updates(values: &[u8]) -> Builder {
    let mut builder = Builder::default();
    let buffer = builder.allocate(4);
    let commands = builder.begin(true, 0);
    for &value in values {
        builder.update(commands, range(buffer, 0, 4), &[value; 4]);
    }
    builder.end(commands);
    builder.execute(commands, &[], UNORDERED);
    builder
}

/// Loads the two halves of an archive.
fn parameters(archive: &str) -> Builder {
    let mut builder = Builder::default();
    let half = archive.len() as u64 / 2;
    let file = builder.embedded_file(archive.as_bytes());
    let buffer = builder.allocate_constant(2 * half);
    for offset in [0, half] {
        builder.file_read(file, offset, range(buffer, offset, half), UNORDERED);
    }
    builder
}

#[test]
fn updates_are_compared_and_those_without_a_counterpart_are_counted() {
    let found = compare(updates(&[1, 2]), updates(&[1, 3]));
    assert!(matches!(
        found.differences[..],
        [DataDifference::Input { index: 1, .. }]
    ));

    let found = compare(updates(&[1, 2]), updates(&[1, 9, 2]));
    assert_eq!((found.equal_inputs, found.differences.len()), (2, 0));
    assert_eq!(found.uncompared_inputs.map(|total| total.count), [0, 1]);
}

#[test]
fn weights_of_the_same_sizes_are_equal_or_differ() {
    let found = compare(parameters("aabb"), parameters("aabb"));
    assert!(found.is_complete() && found.differences.is_empty());
    for (other, step) in [("aaBB", 2), ("bbaa", 1)] {
        let found = compare(parameters("aabb"), parameters(other));
        assert_eq!(found.differences, [DataDifference::Weights { step }]);
    }
}

#[test]
fn weights_of_another_type_are_neither_equal_nor_different() {
    let found = compare(parameters("aaaabbbb"), parameters("aabb"));
    assert!(!found.is_complete() && found.differences.is_empty());
    assert_eq!(found.uncompared_weights.map(|total| total.bytes), [8, 4]);
}

#[test]
fn weights_that_cannot_be_read_are_not_compared() {
    let mut builder = Builder::default();
    let file = builder.external_file("lost.irpa", 8);
    let buffer = builder.allocate_constant(4);
    builder.file_read(file, 0, range(buffer, 0, 4), UNORDERED);
    let found = compare(builder.clone(), builder);
    assert_eq!((found.equal_weights, found.is_complete()), (0, false));
}
