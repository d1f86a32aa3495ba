//! The corpus's programs whose tensors cannot be guessed, and their right answers.

use std::fs;

use halscope_testkit::{Folder, corpus};
use serde_json::{Value, json};

use super::exact::{ir_type, ir_types};
use super::{replay, search, trace};
use crate::record::{Recording, record};

fn recorded(name: &str, inputs: &[&str]) -> Recording {
    let source = fs::read_to_string(corpus(format!("programs/{name}.mlir"))).unwrap();
    record(&source, inputs, &[])
}

/// The first write of each dispatch, in a trace that finds no NaN.
fn writes(name: &str, inputs: &[&str]) -> Vec<Value> {
    let lines = trace(&recorded(name, inputs).capture, &["--stop-at", "nan"]);
    lines.iter().map(|line| line["writes"][0].clone()).collect()
}

/// An input of 32-bit elements, made from seeded random bits.
fn random(folder: &Folder, ty: &str, count: u32, element: fn(u32) -> u32) -> String {
    let bits = (1..=count).map(|index| index.wrapping_mul(0x9e37_79b9).rotate_left(13));
    let bytes = Vec::from_iter(bits.flat_map(|bits| element(bits).to_le_bytes()));
    let path = folder.write(format!("{ty}.bin"), bytes);
    format!("{ty}=@{}", path.display())
}

#[test]
#[ignore = "needs HALSCOPE_CORPUS"]
fn stores_into_larger_tensors() {
    let conv = &writes("padded_conv", &["1x8x18x18xf32=0.5", "8x8x3x3xf32=2"])[0];
    assert_eq!(ir_type(conv), "8x16x16xf32");
    assert_eq!((&conv["min"], &conv["max"]), (&json!(72.0), &json!(72.0)));

    let counts_and_means = |writes: Vec<Value>| {
        let pairs = (writes.iter()).map(|write| json!([write["count"], write["mean"]]));
        Value::from_iter(pairs)
    };
    let cache = writes("cache_append", &["3x10x64xf32=100", "3x1x64xf32=1"]);
    assert_eq!(counts_and_means(cache), json!([[1920, 100.0], [192, 1.0]]));
    let columns = writes(
        "columns_joined",
        &["2x3xf32=1,2,3,4,5,6", "2x2xf32=7,8,9,10"],
    );
    assert_eq!(counts_and_means(columns), json!([[6, 3.5], [4, 8.5]]));
}

#[test]
#[ignore = "needs HALSCOPE_CORPUS"]
fn integers_hold_no_nan() {
    let folder = Folder::default();
    let small = |bits| f32::from(bits as i8).to_bits();
    let image = random(&folder, "8x34x34xf32", 8 * 34 * 34, small);
    let pooled = writes("quantised_pool", &[&image]);
    assert_eq!(ir_type(pooled.last().unwrap()), "8x16x16xi8");

    let blocks = [("4096x3xi32", 3), ("4096x5xi32", 5)];
    let [a, b] = blocks.map(|(ty, columns)| random(&folder, ty, 4096 * columns, |bits| bits));
    let joined = writes("hash_columns_tall", &[&a, &b]);
    assert_eq!(ir_types(&joined.into()), blocks.map(|(ty, _)| ty));
}

#[test]
#[ignore = "needs HALSCOPE_CORPUS"]
fn nans_are_found_where_they_are_made() {
    let found = |name, inputs| search(&recorded(name, inputs).capture, "nan");
    let shared = found("shared_kernel", &["8xf32=4", "8xf32=-4"]);
    assert_eq!(shared["stop"]["source_line"]["line"], 3);
    assert_eq!(shared["stop"]["held"], json!([]));

    let in_place = found("state_in_place", &["2x4xf32=inf", "4x2xf32=0"]);
    assert_eq!(in_place["stop"]["count"], 4);

    let input = ["16xf32=1.1176,nan,-0.42657,-0.80359,5,6,7,8,9,10,11,12,13,14,15,16"];
    let short = found("short_store", &input);
    assert_eq!(ir_types(&short["writes"]), ["4xf32"]);
    assert_eq!(short["stop"]["first"], json!([1]));
}

#[test]
#[ignore = "needs HALSCOPE_CORPUS"]
fn elements_of_a_byte_or_less() {
    let flag = &writes("loop_flag", &["i32=3", "i32=5"])[0];
    assert_eq!((&flag["length"], &flag["max"]), (&json!(1), &json!(1.0)));

    let two_bit = writes("two_bit", &["16xf32=0,1,2,3,3,2,1,0,0,1,2,3,3,2,1,0"]);
    assert_eq!(ir_types(&two_bit.into()), ["16xi2", "16xi8"]);

    let floats = &writes("four_bit_float", &["8xf32=0.5,1,1.5,2,3,4,6,-1"])[0];
    assert_eq!(ir_type(floats), "8xf4E2M1FN");
    assert_eq!(floats["mean"], 17.0 / 8.0);

    let bits = &writes("packed_bits", &["2xi8=15,85"])[0];
    assert_eq!(
        (ir_type(bits), &bits["zero"]),
        ("16xpacked-i1".into(), &json!(8))
    );
}

#[test]
#[ignore = "needs HALSCOPE_CORPUS"]
fn an_empty_result_counts() {
    let recording = recorded("empty_result", &["4xf32=1,2,3,4", "0xf32"]);
    let run = replay("run", &recording.capture).arg("--json").exits(0);
    assert_eq!(
        ir_types(&run.json()["results"]),
        ["4xf32", "0xf32", "4xf32"]
    );
}

#[test]
#[ignore = "needs HALSCOPE_CORPUS"]
fn a_scatter_into_a_gigabyte_writes_one_row() {
    let writes = writes("large_cache", &["1x1024xf32=1", "1xi32=3"]);
    let scatters = Vec::from_iter(writes.iter().filter(|write| !write["rows"].is_null()));
    assert_eq!(scatters.len(), 32);
    for (turn, write) in scatters.into_iter().enumerate() {
        assert_eq!(write["length"], 4096);
        assert_eq!(write["rows"]["indices"], json!([[3 + 1000 * turn]]));
        assert_eq!(write["mean"], 2_f64.powi(turn as i32));
    }
}
