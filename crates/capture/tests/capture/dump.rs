//! The dump, against IREE's.

use std::fs;

use halscope_capture::DumpFormat::{Jsonl, Text};
use halscope_testkit::capture::{Builder, Order, random, range};
use halscope_testkit::testdata;

use crate::dumped;

#[test]
fn every_record_of_both_versions_prints_as_iree_printed_it() {
    for version in ["v1", "v2"] {
        let file = |extension| testdata(format!("synthetic/every-record-{version}.{extension}"));
        let capture = fs::read(file("ireereplay")).unwrap();
        for (format, extension) in [(Text, "txt"), (Jsonl, "jsonl")] {
            let expected = fs::read_to_string(file(extension)).unwrap();
            assert_eq!(dumped(&capture, format), (expected, None));
        }
    }
}

#[test]
fn awkward_names_leave_a_record_one_line() {
    let mut builder = Builder::default();
    builder.begin_scope(b"a\nb\x1b[31m\x7f\xc2\x9b\xff\"\\\xc3\xa9");
    let (text, _) = dumped(&builder.finish(), Text);
    assert!(
        text.ends_with("name=\"a\\nb\\x1b[31m\\x7f\\xc2\\x9b\\xff\"\\é\"\n"),
        "{text}"
    );
    let (json, _) = dumped(&builder.finish(), Jsonl);
    let name = r#"{"name":"a\nb\u001b[31m\u007f\u009b\\xff\"\\é"}}"#;
    assert!(json.trim_end().ends_with(name), "{json}");
}

#[test]
fn the_longest_lists_and_names_fit() {
    let mut builder = Builder::default();
    builder.begin_scope([1; 100_000]);
    let timepoints = &[(u64::MAX, u64::MAX); 5000];
    let order = Order {
        waits: timepoints,
        signals: timepoints,
    };
    builder.execute(0, &[range(u64::MAX, u64::MAX, u64::MAX); 5000], order);
    for format in [Text, Jsonl] {
        let (text, _) = dumped(&builder.finish(), format);
        assert_eq!(text.matches("semaphore_id").count(), 10_000);
    }
}

#[test]
fn batches_come_out_in_order() {
    let (text, damage) = dumped(&random(1, 20_000), Text);
    assert_eq!(damage, None);
    let numbers = text
        .lines()
        .filter_map(|line| line.split(" #").nth(1)?.split(' ').next());
    assert!(
        numbers
            .map(|number| number.parse::<u64>().unwrap())
            .eq(0..20_000)
    );
}

#[test]
fn another_version_is_listed_with_raw_codes() {
    let mut capture = fs::read(testdata("captures/mlp.ireereplay")).unwrap();
    capture[4..8].copy_from_slice(&[14, 0, 8, 0]);
    let (text, damage) = dumped(&capture, Text);
    assert_eq!(damage, None);
    assert!(text.starts_with("IREE HAL replay v14.8\n"));
    assert!(text.contains("op=unknown(313) payload=unknown(8) range=["));
    assert!(!text.contains("dispatch") && !text.contains("summary"));
}

mod with_iree {
    use std::path::Path;

    use halscope_capture::Capture;
    use halscope_testkit::capture::mutate;
    use halscope_testkit::{Folder, Program, Run, files_in, tool};

    use super::*;

    fn iree(path: &Path, format: &str) -> Run {
        Program::new(tool("iree-dump-replay"))
            .arg(format)
            .arg(path)
            .run()
    }

    pub(super) fn assert_same(path: &Path) {
        let capture = fs::read(path).unwrap();
        for (format, flag) in [(Text, "--format=text"), (Jsonl, "--format=jsonl")] {
            let (theirs, (ours, damage)) = (iree(path, flag), dumped(&capture, format));
            assert_eq!(
                (theirs.code, damage),
                (Some(0), None),
                "{path:?}: {}",
                theirs.stderr
            );
            let difference = ours
                .lines()
                .zip(theirs.stdout.lines())
                .find(|(a, b)| a != b);
            assert_eq!(difference, None, "{path:?}");
            assert_eq!(ours.len(), theirs.bytes.len(), "{path:?}");
        }
    }

    #[test]
    #[ignore = "needs IREE's tools"]
    fn real_captures() {
        let captures = files_in(testdata("captures"), ".ireereplay");
        (captures
            .iter()
            .filter(|path| !path.ends_with("mlp-v1.ireereplay")))
        .for_each(|path| assert_same(path));
    }

    #[test]
    #[ignore = "needs IREE's tools"]
    fn random_captures() {
        let folder = Folder::default();
        for seed in 0..40 {
            assert_same(&folder.write(format!("seed-{seed}"), random(seed, 50 * seed)));
        }
    }

    #[test]
    #[ignore = "needs IREE's tools"]
    fn the_same_mutants_are_refused() {
        let folder = Folder::default();
        let mut refused = 0;
        for seed in 0..600 {
            let mutant = mutate(&random(seed, 30), seed);
            let intact = Capture::parse(&mutant)
                .unwrap()
                .records()
                .all(|record| record.is_ok());
            let theirs = iree(&folder.write("mutant", &mutant), "--format=text");
            assert_eq!(
                intact,
                theirs.code == Some(0),
                "seed {seed}: {}",
                theirs.stderr
            );
            refused += u32::from(!intact);
        }
        assert!((100..500).contains(&refused), "{refused}");
    }
}

mod with_corpus {
    use halscope_testkit::{corpus, files_in};

    #[test]
    #[ignore = "needs IREE's tools and HALSCOPE_CORPUS"]
    fn captures_of_a_real_model() {
        for path in files_in(corpus("minilm"), ".ireereplay") {
            super::with_iree::assert_same(&path);
        }
    }
}
