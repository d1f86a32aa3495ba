//! The corpus's real miscompiles, each found from its bad capture alone.

use std::fs;

use halscope_testkit::corpus;
use serde_json::Value;

use super::bug_report::Reproducer;
use super::{verdicts, verify};
use crate::record::record;

const VMVX: [&str; 2] = [
    "--iree-hal-target-device=local",
    "--iree-hal-local-target-device-backends=vmvx",
];

/// A fault must show in the dispatch's bug report too.
fn verified(name: &str, inputs: &[&str], flags: &[&str], code: i32) -> Value {
    let source = fs::read_to_string(corpus(format!("programs/{name}.mlir"))).unwrap();
    let recording = record(&source, inputs, flags);
    if code == 1 {
        let report = Reproducer::of(&recording.capture, 0).report;
        assert!(report.contains("the fault shows"), "{report}");
    }
    let command = verify(&recording.capture).args(["--json", "--deny=suspect,unchecked"]);
    command.exits(code).json()
}

/// The one mismatch of a program's only dispatch.
fn mismatch(name: &str, inputs: &[&str]) -> Value {
    let answer = verified(name, inputs, &[], 1);
    assert_eq!(verdicts(&answer), ["wrong"]);
    answer["dispatches"][0]["mismatches"][0].clone()
}

fn input(ty: &str, elements: impl Iterator<Item = i32>) -> String {
    let elements = Vec::from_iter(elements.map(|element| element.to_string()));
    format!("{ty}={}", elements.join(","))
}

#[test]
#[ignore = "needs HALSCOPE_CORPUS"]
fn transposes_of_packed_integers() {
    for (name, count, checked) in [("nibble_transpose", 21, 42), ("two_bit_transpose", 15, 60)] {
        let bytes = (1..=count).map(|index| index * 89 % 256 - 128);
        let found = mismatch(name, &[&input(&format!("{count}xi8"), bytes)]);
        assert_eq!(found["checked"], checked);
    }
}

#[test]
#[ignore = "needs HALSCOPE_CORPUS"]
fn a_gather_with_a_rotated_map_is_wrong_on_one_back_end() {
    let inputs = [&input("3x3x3xi32", 0..27), "2x3xi32=0,1,2,0,1,2"];
    let worst = &mismatch("gather_rotated_map", &inputs)["worst"];
    assert_eq!([&worst["value"], &worst["expected"]], [15, 19]);
    verified("gather_rotated_map", &inputs, &VMVX, 0);
}

#[test]
#[ignore = "needs HALSCOPE_CORPUS"]
fn the_sine_of_a_large_angle() {
    let worst = &mismatch("sine_of_large", &["4xf32=1e3,1e5,1e7,1e9"])["worst"];
    assert_eq!(worst["index"][0], 3);
    assert!((worst["expected"].as_f64().unwrap() - 1e9_f64.sin()).abs() < 1e-6);
}

#[test]
#[ignore = "needs HALSCOPE_CORPUS"]
fn a_kernel_that_follows_wrong_ir_is_not_blamed() {
    let inputs = ["1x2xi8=-56,1", "2x2xi8=2,3,4,5"];
    let answer = verified("unsigned_product", &inputs, &[], 0);
    assert_eq!(answer["dispatches"][0]["verdict"], "exact");
}

#[test]
#[ignore = "needs HALSCOPE_CORPUS"]
fn attention_makes_the_nan_of_a_masked_row_by_its_definition() {
    let [q, k, v] = [3, 5, 7].map(|step| input("1x4x8xf32", (0..32).map(|at| at * step % 4 - 2)));
    let mask = format!("1x4x4xf32=-inf,-inf,-inf,-inf{}", ",0".repeat(12));
    let answer = verified("masked_row_nan", &[&q, &k, &v, &mask], &[], 0);
    assert_eq!(verdicts(&answer), ["right"]);
}
