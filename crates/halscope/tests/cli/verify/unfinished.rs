//! Runs that did not reach their end, of which nothing may be said to agree.

use std::fs;
use std::io::Cursor;

use halscope_capture::{Capture, RecordType, Status, Writer};
use halscope_testkit::{Folder, testdata};
use serde_json::Value;

use super::{int4, verdicts, verify};
use crate::record::{GATHER, record};
use crate::replay::{patched, script};

#[test]
#[ignore = "needs IREE's runner"]
fn a_failure_of_the_machine_is_no_finding() {
    let folder = Folder::default();
    let killed = verify(int4()).env("HALSCOPE_RUNNER", script(&folder, "kill -KILL $$"));
    let answer = killed.args(["--deny=unchecked", "--json"]).exits(2).json();
    assert_eq!(verdicts(&answer), ["unchecked"; 3]);
    assert_eq!(answer["first"], Value::Null);
    assert_eq!(answer["failure"]["at"], Value::Null);
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn a_crash_leaves_its_dispatch_unchecked() {
    let recording = record(GATHER, &["8x4xf32=2", "2xi32=7,3"], &[]);
    let [tame, wild] = [3, 2_000_000_000].map(|at| [7, at].map(i32::to_le_bytes).concat());
    let capture = patched(&recording.folder, &recording.capture, &tame, &wild);
    let answer = verify(&capture).arg("--json").exits(1).json();
    assert_eq!(verdicts(&answer), ["right", "unchecked"]);
    assert_eq!(answer["failure"]["at"]["dispatch"], 1);
    assert_eq!(
        answer["dispatches"][1]["out_of_range"]["index"][0],
        2_000_000_000
    );
    let text = verify(&capture).exits(1).stdout;
    assert!(text.starts_with("2 dispatches of an incomplete run"));
}

#[test]
#[ignore = "needs IREE's runner"]
fn a_torn_capture_does_not_pass() {
    let folder = Folder::default();
    let whole = fs::read(testdata("ir/cache.ireereplay")).unwrap();
    let torn = folder.write("torn.ireereplay", &whole[..whole.len() - 10]);
    assert_eq!(verify(&torn).arg("--json").exits(1).json()["damaged"], true);
    assert!(verify(&torn).exits(1).stdout.contains("incomplete run"));
}

#[test]
#[ignore = "needs IREE's runner"]
fn a_recording_that_ended_in_a_failed_call_does_not_pass() {
    let whole = fs::read(testdata("ir/cache.ireereplay")).unwrap();
    let capture = Capture::parse(&whole).unwrap();
    let records = Vec::from_iter(capture.records().map(Result::unwrap));
    let last_call = (records.iter()).rposition(|it| it.header().kind == RecordType::OPERATION);
    let mut writer = Writer::like(Cursor::new(Vec::new()), &capture).unwrap();
    for (index, record) in records.iter().enumerate() {
        let mut header = record.header();
        if Some(index) == last_call {
            header.status = Status::OUT_OF_RANGE;
        }
        writer.write(&header, &record.payload()).unwrap();
    }
    let folder = Folder::default();
    let failed = folder.write("failed.ireereplay", writer.finish().unwrap().into_inner());
    let answer = verify(&failed).arg("--json").exits(1).json();
    assert_eq!(answer["recorded_failure"]["count"], 1);
    assert!(verify(&failed).exits(1).stdout.contains("incomplete run"));
}
