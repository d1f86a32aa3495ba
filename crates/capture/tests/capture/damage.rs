//! Truncated and mutated captures.

use std::fs;

use halscope_capture::{Capture, DumpFormat};
use halscope_testkit::capture::{Builder, boundaries, mutate, random};
use halscope_testkit::testdata;

use crate::dumped;

#[test]
fn every_truncation_keeps_the_whole_records_and_locates_the_cut() {
    let closed = fs::read(testdata("captures/inplace.ireereplay")).unwrap();
    let mut unclosed = closed.clone();
    unclosed[16..24].fill(0);
    let boundaries = boundaries(&closed);
    for length in 0..closed.len() {
        let Some(whole) = boundaries.iter().rposition(|&start| start <= length) else {
            assert!(Capture::parse(&closed[..length]).is_err());
            continue;
        };
        for (bytes, is_closed) in [(&closed, true), (&unclosed, false)] {
            let mut records = Capture::parse(&bytes[..length]).unwrap().records();
            assert_eq!(records.by_ref().take(whole).flatten().count(), whole);
            if is_closed || boundaries[whole] != length {
                let error = records.next().unwrap().unwrap_err();
                assert_eq!(error.offset(), boundaries[whole] as u64);
                assert_eq!(error.record(), Some(whole as u64));
            }
            assert!(records.next().is_none());
        }
    }
}

#[test]
fn a_mutant_is_dumped_up_to_its_damage() {
    let mut damaged = 0;
    for seed in 0..500 {
        let (text, damage) = dumped(&mutate(&random(seed, 30), seed), DumpFormat::Jsonl);
        let intact = damage.as_ref().map_or(30, |error| error.record().unwrap());
        assert_eq!(text.lines().count() as u64, 2 + intact, "seed {seed}");
        damaged += u32::from(damage.is_some());
    }
    assert!((100..450).contains(&damaged), "{damaged}");
}

#[test]
fn an_error_names_the_place_and_the_bad_value() {
    let mut builder = Builder::default();
    builder.begin_scope("init");
    let mut bytes = builder.finish();
    let scope = boundaries(&bytes)[4];
    bytes[scope + 96..][..8].fill(0xff);
    assert_eq!(
        dumped(&bytes, DumpFormat::Text).1.unwrap().to_string(),
        format!(
            "at byte {scope}, record 4: its replay_scope payload gives `name` a length of {}, \
             more than the payload holds",
            u64::MAX
        )
    );
}

#[test]
fn a_damaged_file_header_is_located() {
    for (offset, value) in [(0, b'X'), (8, 23), (11, 1), (12, 1)] {
        let mut bytes = Builder::default().finish();
        bytes[offset] = value;
        let error = Capture::parse(&bytes).unwrap_err();
        assert_eq!((error.offset(), error.record()), (offset as u64 & !3, None));
    }
}

#[test]
fn bytes_after_the_declared_end_are_no_records() {
    let whole = Builder::default().finish();
    let padded = [&whole[..], b"trailing"].concat();
    assert_eq!(
        dumped(&padded, DumpFormat::Text),
        dumped(&whole, DumpFormat::Text)
    );
}
