//! `halscope compare` names the cause, and judges narrower types by their noise.

use serde_json::{Value, json};

use super::compare::compare;
use super::programs::SYNC;
use super::replay;
use super::types::varied;
use crate::record::record;

/// A program on `%x0` and `%m` of 8x8 elements of `ty`. Stage `n` is a dispatch on line `2n + 2`,
/// which computes `%r` from `%x`, the stage before. `T` stands for the tensor type.
fn stages(ty: &str, stages: &[&str]) -> String {
    let body = stages.iter().enumerate().map(|(n, stage)| {
        let stage = stage
            .replace("%x", &format!("%x{n}"))
            .replace("%r", &format!("%r{n}"));
        format!(
            "{stage}\n%x{} = util.optimization_barrier %r{n} : T\n",
            n + 1
        )
    });
    let (body, last) = (String::from_iter(body), stages.len());
    format!("func.func @main(%x0: T, %m: T) -> T {{\n{body} return %x{last} : T }}")
        .replace('T', &format!("tensor<8x8x{ty}>"))
}

fn by(operation: &str, constant: &str) -> String {
    format!("%r_c = arith.constant dense<{constant}> : T %r = arith.{operation} %x, %r_c : T")
}

/// One stage that does the work of two.
fn fused(first: &str, second: &str) -> String {
    let (first, second) = (first.replace("%r", "%r_1"), second.replace("%x", "%r_1"));
    format!("{first} {second}")
}

const PRODUCT: &str = "%r = stablehlo.dot %x, %m : (T, T) -> T";

fn inputs(ty: &str, scale: f64) -> [String; 2] {
    [scale, 0.5].map(|scale| varied(&format!("8x8x{ty}"), 64, scale))
}

fn recorded(ty: &str, program: &[&str], inputs: &[String; 2]) -> crate::record::Recording {
    record(&stages(ty, program), &[&inputs[0], &inputs[1]], &[])
}

fn landmarks(found: &Value) -> Value {
    json!(["first_unequal", "first", "cause"].map(|key| &found[key]["dispatch"]))
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn a_small_fault_is_named_where_it_arises_and_its_row_is_never_cut() {
    let (negate, magnify) = ("%r = arith.negf %x : T", by("mulf", "1000.0"));
    let inputs = inputs("f32", 0.01);
    let sources = ["1.0e-05", "2.0e-05"].map(|epsilon| {
        let fault = by("addf", epsilon);
        stages(
            "f32",
            &[
                &[negate, &fault][..],
                &[negate; 3],
                &[&magnify],
                &[negate; 20],
            ]
            .concat(),
        )
    });
    let inputs = [&*inputs[0], &inputs[1]];
    let [good, bad] = sources
        .each_ref()
        .map(|source| record(source, &inputs, &[]));
    let found = compare(&good.capture, &bad.capture, &[], 1);
    assert_eq!(landmarks(&found), json!([1, 5, 1]));
    assert_eq!(found["cause"]["source_line"]["line"], 4);
    assert_eq!(found["judged_as"], Value::Null);

    let text = replay("compare", &good.capture)
        .arg(&bad.capture)
        .exits(1)
        .stdout;
    assert!(text.starts_with("Cause      dispatch 1 (step"), "{text}");
    for mark in ["cause", "first"] {
        let is_row =
            |line: &&str| line.trim_start().starts_with(mark) && line.contains("main.mlir:");
        assert_eq!(text.lines().filter(is_row).count(), 1, "{text}");
    }

    let [good, bad] = sources
        .each_ref()
        .map(|source| SYNC.record(source, &inputs));
    let found = compare(&good.capture, &bad.capture, &[], 1);
    assert_eq!(landmarks(&found), json!([1, 5, 1]));
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn narrower_floats_pass_unless_they_overflow() {
    let (square, root) = ("%r = arith.mulf %x, %x : T", "%r = math.sqrt %x : T");
    let program = [PRODUCT, PRODUCT, square, root];
    let run = |ty, scale| recorded(ty, &program, &inputs(ty, scale));
    let wide = run("f32", 40.0);
    for ty in ["f16", "bf16"] {
        let narrow = run(ty, 40.0);
        let found = compare(&wide.capture, &narrow.capture, &[], 0);
        assert_eq!(found["judged_as"], ty);
        assert_eq!(found["inputs"]["converted_inputs"], 2);
        let result = &found["results"][0]["difference"];
        assert!(result["cosine"].as_f64().unwrap() > 0.999, "{result}");
        assert!(
            (30.0..80.0).contains(&result["snr"].as_f64().unwrap()),
            "{result}"
        );

        let found = compare(
            &wide.capture,
            &narrow.capture,
            &["--atol=1e-4", "--rtol=0"],
            1,
        );
        assert_eq!(
            (&found["first"]["dispatch"], &found["judged_as"]),
            (&json!(0), &Value::Null)
        );
    }

    let [large, overflowing] = ["f32", "f16"].map(|ty| run(ty, 400.0));
    let found = compare(&large.capture, &overflowing.capture, &[], 1);
    assert_eq!(landmarks(&found), json!([0, 2, 2]));
    // Rounding is beyond a tight tolerance, and still not the cause.
    let found = compare(&large.capture, &overflowing.capture, &["--rtol=1e-5"], 1);
    assert_eq!(landmarks(&found), json!([0, 0, 2]));
    let found = compare(&wide.capture, &overflowing.capture, &[], 1);
    assert_eq!(found["input_differences"].as_array().unwrap().len(), 1);
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn narrower_floats_are_told_from_kernels_names_without_ir() {
    let [wide, narrow] = ["f32", "f16"].map(|ty| {
        let [x, m] = inputs(ty, 40.0);
        SYNC.record(&stages(ty, &[PRODUCT; 3]), &[&x, &m])
    });
    let found = compare(&wide.capture, &narrow.capture, &[], 0);
    assert_eq!(found["judged_as"], "f16");
    assert_eq!(found["pairs"].as_array().unwrap().len(), 3);
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn masks_that_differ_heal_if_they_hide_the_same() {
    let softmax = "%r_e = tensor.empty() : T %r = linalg.softmax dimension(1) ins(%x : T) outs(%r_e : T) -> T";
    let inputs = inputs("f32", 2.0);
    let masked = |value: &str, visible: usize| {
        let row = Vec::from_iter((0..8).map(|at| if at < visible { "0.0" } else { value }));
        let rows = vec![format!("[{}]", row.join(",")); 8];
        let mask = by("addf", &format!("[{}]", rows.join(",")));
        recorded("f32", &[PRODUCT, &mask, softmax], &inputs)
    };
    let [lowest, infinite, wrong] = [("-3.4e38", 5), ("0xFF800000", 5), ("-3.4e38", 4)]
        .map(|(value, visible)| masked(value, visible));
    let found = compare(&lowest.capture, &wrong.capture, &[], 1);
    assert_eq!(landmarks(&found), json!([1, 1, 1]));
    let found =
        replay("compare", &lowest.capture).args([infinite.capture.as_os_str(), "--json".as_ref()]);
    let found = found.exits(0).json();
    assert_eq!(landmarks(&found), json!([null, null, null]));
    assert_eq!(found["pairs"][1]["healed"], true);
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn quantised_tensors_are_fitted_and_a_fault_among_them_is_named() {
    // It stores its operand in bytes, with a scale of 1/50 and a zero point of 10.
    let through_bytes = "%r_s = arith.constant dense<50.0> : T %r_z = arith.constant dense<10.0> : T \
        %r_a = arith.mulf %x, %r_s : T %r_b = arith.addf %r_a, %r_z : T %r_n = math.roundeven %r_b : T \
        %r_q = arith.fptosi %r_n : T to tensor<8x8xi8> %r_k = util.optimization_barrier %r_q : tensor<8x8xi8> \
        %r_f = arith.sitofp %r_k : tensor<8x8xi8> to T %r_d = arith.subf %r_f, %r_z : T %r = arith.divf %r_d, %r_s : T";
    let inputs = inputs("f32", 1.0);
    let (negate, clip) = ("%r = arith.negf %x : T", by("maximumf", "0.0"));
    let wide = recorded("f32", &[negate, PRODUCT, PRODUCT], &inputs);
    let bytes = format!(
        "%r_x = arith.negf %x : T {}",
        through_bytes.replace("%x", "%r_x")
    );
    let healthy = recorded("f32", &[&bytes, PRODUCT, PRODUCT], &inputs);
    let found = compare(&wide.capture, &healthy.capture, &[], 0);
    assert_eq!(found["judged_as"], "i8");
    assert_eq!(found["pairs"].as_array().unwrap().len(), 3, "{found}");

    let faulty = recorded("f32", &[&bytes, PRODUCT, &clip, PRODUCT], &inputs);
    let found = compare(&wide.capture, &faulty.capture, &[], 1);
    assert_eq!(found["cause"]["dispatch"], 2, "{found}");
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn a_mask_that_one_side_adds_later_is_not_the_answer() {
    let row = "[0.0, 0.0, 0.0, 0.0, 0.0, -1.0e9, -1.0e9, -1.0e9]";
    let mask = by("addf", &format!("[{}]", [row; 8].join(",")));
    let exponential = "%r = math.exp %x : T";
    let (early, late) = (fused(PRODUCT, &mask), fused(&mask, exponential));
    let inputs = inputs("f32", 1.0);
    let sources = [("1.0", true), ("1.0", false), ("1.01", false)].map(|(scale, is_early)| {
        let [scores, shares] = if is_early {
            [&early, exponential]
        } else {
            [PRODUCT, &late]
        };
        stages(
            "f32",
            &[scores, shares, &fused(PRODUCT, &by("addf", scale))],
        )
    });
    let inputs = [&*inputs[0], &inputs[1]];
    let with_ir = sources
        .each_ref()
        .map(|source| record(source, &inputs, &[]));
    let without = sources
        .each_ref()
        .map(|source| SYNC.record(source, &inputs));
    for [early, late, faulty] in [
        with_ir.each_ref().map(|it| &it.capture),
        without.each_ref().map(|it| &it.capture),
    ] {
        assert_eq!(compare(early, late, &[], 0)["cause"], Value::Null);
        assert_eq!(landmarks(&compare(early, faulty, &[], 1)), json!([2, 2, 2]));
    }
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn masked_scores_pair_across_types_unless_only_one_side_stores_them() {
    let exponential = "%r = math.exp %x : T";
    let attention = |ty: &str, lowest: &str, stores_mask: bool| {
        let row = format!("[0.0, 0.0, 0.0, 0.0, 0.0, {lowest}, {lowest}, {lowest}]");
        let mask = by("addf", &format!("[{}]", vec![row; 8].join(",")));
        let [scores, shares] = match stores_mask {
            true => [fused(PRODUCT, &mask), exponential.into()],
            false => [PRODUCT.into(), fused(&mask, exponential)],
        };
        recorded(ty, &[&scores, &shares], &inputs(ty, 1.0))
    };
    let wide = attention("f32", "-3.4028234e38", true);
    let [alike, late] = [true, false].map(|stores_mask| attention("f16", "-65504.0", stores_mask));
    let found = compare(&wide.capture, &alike.capture, &[], 0);
    assert_eq!(found["unpaired"], json!({"a": [], "b": []}), "{found}");

    let run = replay("compare", &wide.capture).arg(&late.capture);
    let text = run.exits(0).stdout;
    for reason in [
        "B keeps this value inside its dispatch 1",
        "A keeps this value inside its dispatch 0",
    ] {
        assert!(text.contains(reason), "{text}");
    }
}
