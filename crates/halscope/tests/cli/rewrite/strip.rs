//! `--strip-data`.

use std::fs;

use halscope_tensor::npy;
use halscope_testkit::capture::{Builder, Fields, UNORDERED, boundaries, range};
use halscope_testkit::{Folder, testdata};

use super::{flush, holds, import_buffer, rewrite, rewrite_exits, sample, steps};

#[test]
fn nothing_is_left_of_real_inputs_weights_and_paths() {
    let weights = fs::read(testdata("captures/params.irpa")).unwrap();
    let input = fs::read(testdata("captures/params.in0.npy")).unwrap();
    let input = npy::read(&input).unwrap().data;
    for name in ["params-all", "params-ranges", "params-ref", "params-digest"] {
        let (output, run) = rewrite_exits(0, &sample(name), "--strip-data");
        assert!(holds(&fs::read(sample(name)).unwrap(), &input));
        for part in input.chunks(16).chain(weights[256..896].chunks(16)) {
            assert!(!holds(&output, part), "{name}");
        }
        assert!(
            !holds(&output, b"irpa") && !holds(&output, b"IRPA"),
            "{name}"
        );
        assert!(run.stderr.contains("inside executables stays"), "{run:?}");
        assert!(run.stderr.contains("`params.mlir`"), "{run:?}");
        assert_eq!(steps(&output).len(), 13);
    }
}

#[test]
fn no_hiding_place_is_missed() {
    const MARK: &[u8; 4] = b"\xa5Zq\xc3";
    let word = u32::from_le_bytes(*MARK);
    let (secret, long) = (MARK.repeat(4), u64::from(word));
    let mut capture = Builder::default();
    let buffer = capture.allocate(16);
    flush(&mut capture, buffer, &secret);
    capture.host_write(buffer, 0, &secret);
    import_buffer(&mut capture, 90, &secret, 14);
    import_buffer(&mut capture, 91, &secret, 0);

    // Reserved fields, padding, and bytes after the data.
    let write = Fields::default().u64([0, 4, 4]).u32([0, 6, word, word]);
    capture.operation(201, [buffer, 0], 4, write.bytes(secret.clone()));
    // Every kind of file, imported, failed and described, with an identity and a digest.
    for (id, kind) in [(92, 1), (93, 2), (94, 3)] {
        let file = Fields::default().u64([u64::MAX, 16, long, long, long, 16]);
        let file = file
            .u32([1, 0, 1, kind, 2, 1, word])
            .bytes(MARK.repeat(9 + 4));
        capture.record(3, [1, 1, 0], [23, 1, 10, 5], file.clone());
        capture.operation(10, [1, id], 23, file.clone());
        capture.record(2, [1, id, 0], [23, 9, 0, 0], file);
    }
    capture.file_read(92, 0, range(buffer, 0, 16), UNORDERED);
    let read = Fields::default().u64([94, 0, buffer, 0, 16, 0, u64::MAX, 0, 16, 0, 0]);
    capture.operation(18, [1, 0], 24, read.bytes(secret.clone()));
    let update = Fields::default().u64([buffer, 0, 16, 0, u64::MAX, 0, long, 16, 0, 0]);
    capture.operation(16, [1, 0], 16, update.bytes(secret.clone()));
    let cache = Fields::default().u64([16, long]).bytes(secret.clone());
    capture.operation(9, [1, 95], 6, cache);
    capture.operation(2, [1, 0], 999, Fields(secret.clone()));

    // An update in a command buffer, which `--until` copies.
    let commands = capture.begin(false, 0);
    let update = Fields::default().u64([buffer, 0, 16, 0, 0, long, 16]);
    capture.operation(310, [commands, 0], 19, update.bytes(secret.clone()));
    capture.barrier(commands);
    capture.fill(commands, range(buffer, 0, 16), 1);
    capture.end(commands);
    capture.execute(commands, &[], UNORDERED);
    capture.execute(commands, &[], UNORDERED);

    let mut input = capture.finish();
    let starts = boundaries(&input);
    for start in &starts[..starts.len() - 1] {
        input[start + 84..start + 88].copy_from_slice(MARK);
    }
    let (folder, count) = (Folder::default(), steps(&input).len());
    let path = folder.write("in", &input);
    let until = format!("--until {}", count - 2);
    for (flags, kept) in [
        ("", count),
        ("--compact --embed-files", count),
        (&until, count - 1),
    ] {
        let output = rewrite(&path, &format!("--strip-data {flags}"));
        assert!(!holds(&output, MARK), "{flags}");
        assert_eq!(steps(&output).len(), kept);
    }
}
