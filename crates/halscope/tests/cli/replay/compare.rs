//! `halscope compare`.

use std::fs;
use std::path::Path;

use halscope_testkit::capture::{Builder, UNORDERED, range};
use halscope_testkit::{Folder, files_in, testdata};
use serde_json::{Value, json};

use super::programs::{LAYER_INPUTS, TASK, layers};
use super::{npy_data, patched, replay, sample};
use crate::record::record;

pub(super) fn compare(a: &Path, b: &Path, flags: &[&str], code: i32) -> Value {
    replay("compare", a)
        .arg(b)
        .arg("--json")
        .args(flags)
        .exits(code)
        .json()
}

#[test]
#[ignore = "needs IREE's runner"]
fn one_program_agrees_with_itself_however_it_was_compiled() {
    for name in ["mlp-vmvx", "mlp-direct", "mlp-v1", "mlp-v3.12.0", "mlp-dt"] {
        let found = compare(&sample("mlp"), &sample(name), &[], 0);
        assert_eq!(found["first"], Value::Null, "{name}");
        // Data tiling lays the first product out differently.
        let pairs = if name == "mlp-dt" { 2 } else { 3 };
        assert_eq!(found["pairs"].as_array().unwrap().len(), pairs, "{name}");
        assert_eq!(found["results"][0]["agrees"], true, "{name}");
    }
    compare(&sample("params-all"), &sample("params-digest"), &[], 0);
}

#[test]
#[ignore = "needs IREE's runner"]
fn the_tolerance_decides() {
    let exact = ["--atol", "0", "--rtol", "0"];
    let found = compare(&sample("mlp"), &sample("mlp-vmvx"), &exact, 1);
    assert_eq!(found["first"]["dispatch"], 2);
}

#[test]
#[ignore = "needs IREE's runner"]
fn different_inputs_are_reported_first() {
    let folder = Folder::default();
    let weights = npy_data(testdata("captures/mlp.in2.npy"));
    let other = patched(&folder, &sample("mlp"), &weights, &9_f32.to_le_bytes());
    let found = compare(&sample("mlp"), &other, &[], 1);
    assert_eq!(
        found["input_differences"],
        json!(["input 2 has other values (step 5 of A, 5 of B)"])
    );
    assert_eq!(found["first"]["dispatch"], 1);
    let text = replay("compare", sample("mlp")).arg(other).exits(1).stdout;
    assert!(text.starts_with("Inputs     the inputs differ"), "{text}");

    let mut parameters = fs::read(testdata("captures/params.irpa")).unwrap();
    parameters[259] ^= 0x80;
    folder.write("params.irpa", parameters);
    let beside = folder.write("c.ireereplay", fs::read(sample("params-ref")).unwrap());
    let found = compare(&sample("params-ref"), &beside, &[], 1);
    assert!(found["input_differences"][0].is_string());
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn a_substituted_kernel_is_named_and_its_error_followed() {
    let [good, bad] =
        ["arith.addf", "arith.mulf"].map(|op| TASK.record(&layers(op, true), &LAYER_INPUTS));
    let parts = Folder::default();
    let extract = crate::halscope().arg("extract").arg(&bad.capture);
    extract.arg("-o").arg(parts.path()).exits(0);
    let executable = files_in(parts.path(), ".so").remove(0);
    let flag = format!(
        "--replay_executable_substitution=all={}",
        executable.display()
    );

    for (other, flags) in [(&good.capture, &[&*flag][..]), (&bad.capture, &[])] {
        let found = compare(&good.capture, other, flags, 1);
        assert_eq!(found["input_differences"], json!([]));
        assert_eq!(found["first"]["dispatch"], 1);
        // The product is 3 everywhere: 3 + 3 against 3 * 3, and then twice that.
        let errors = [0, 1, 2].map(|n| &found["pairs"][n]["difference"]["max_error"]);
        assert_eq!(errors, [0.0, 3.0, 6.0]);
        assert_eq!(found["results"][0]["difference"]["share"], 1.0);
    }
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn other_fusion_is_no_difference() {
    let [fused, apart] =
        [false, true].map(|apart| TASK.record(&layers("arith.addf", apart), &LAYER_INPUTS));
    let found = compare(&fused.capture, &apart.capture, &[], 0);
    assert_eq!(found["first"], Value::Null);
    assert_eq!(found["unpaired"]["a"], json!([]));
    assert_eq!(found["unpaired"]["b"].as_array().unwrap().len(), 1);
    assert_eq!(found["results"][0]["agrees"], true);
}

#[test]
#[ignore = "needs IREE's runner"]
fn a_recording_that_ended_in_a_failed_call_does_not_agree() {
    const OUT_OF_RANGE: u32 = 11;
    let mut builder = Builder::default();
    builder.allocate(4);
    builder.fail_last(OUT_OF_RANGE);
    let folder = Folder::default();
    let capture = folder.write("failed.ireereplay", builder.finish());
    let found = compare(&capture, &capture, &[], 1);
    assert_eq!(found["verdict"], "unfinished");
    assert_eq!(found["recorded_failure"]["b"]["status"], "OUT_OF_RANGE");
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn nothing_to_compare_is_an_error_and_no_agreement() {
    let folder = Folder::default();
    let idle = folder.write("idle.ireereplay", {
        let mut builder = Builder::default();
        builder.allocate(4);
        builder.finish()
    });
    let source = "func.func @main() {
      %c = util.unfoldable_constant dense<2.0> : tensor<8xf32>
      %r = math.sqrt %c : tensor<8xf32>
      %kept = util.optimization_barrier %r : tensor<8xf32>
      return
    }";
    let busy = record(source, &[], &[]);
    let found = compare(&busy.capture, &idle, &[], 2);
    assert_eq!(found["verdict"], "nothing_compared");
    assert_eq!(found["agrees"], false);
    let run = replay("compare", &busy.capture).arg(&idle).exits(2);
    assert!(
        run.stderr.contains("nothing could be compared"),
        "{}",
        run.stderr
    );
    assert!(
        run.stdout.starts_with("Coverage   1 of A's 1 dispatch"),
        "{}",
        run.stdout
    );
    assert!(!run.stdout.contains("agree"), "{}", run.stdout);
}

/// Loads weights, takes an input as an update, and reads that input back.
fn passing_through(weights: &[u8], input: u8) -> Vec<u8> {
    let mut builder = Builder::default();
    let (length, buffer) = (weights.len() as u64, builder.allocate(4));
    let (file, loaded) = (builder.embedded_file(weights), builder.allocate(length));
    builder.file_read(file, 0, range(loaded, 0, length), UNORDERED);
    let commands = builder.begin(true, 0);
    builder.update(commands, range(buffer, 0, 4), &[input; 4]);
    builder.end(commands);
    builder.execute(commands, &[], UNORDERED);
    builder.host_read(buffer, 0, 4);
    builder.finish()
}

#[test]
#[ignore = "needs IREE's runner"]
fn inputs_are_the_same_only_if_all_were_compared() {
    let folder = Folder::default();
    let reference = folder.write("reference", passing_through(&[1; 8], 0));
    let updated = folder.write("updated", passing_through(&[1; 8], 1));
    let found = compare(&reference, &updated, &[], 1);
    assert_eq!(found["input_differences"].as_array().unwrap().len(), 1);

    let narrower = folder.write("narrower", passing_through(&[1; 4], 0));
    let text = replay("compare", reference).arg(narrower).exits(0).stdout;
    assert!(text.starts_with("Inputs     not all compared"), "{text}");
    assert!(
        text.contains("1 range (8 B) in A and 1 range (4 B) in B"),
        "{text}"
    );
}
