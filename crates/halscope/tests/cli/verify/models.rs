//! Small but whole models, from ONNX to a verdict. ONNX Runtime says what each layer must hold.

use std::path::Path;

use halscope_testkit::{Folder, Program, files_in, tool};
use serde_json::Value;

use super::{verdicts, verify};
use crate::record::with_iree;

const TILED: [&str; 2] = ["--iree-opt-level=O3", "--iree-opt-data-tiling"];

pub(crate) fn script(name: &str) -> Program {
    Program::new(tool("python")).args(["-B", &format!("scripts/models/{name}.py")])
}

/// The arrays in `folder` whose names start so.
fn arrays(folder: &Path, start: &str) -> Vec<String> {
    let paths = files_in(folder, ".npy");
    let names = (paths.iter()).filter_map(|path| path.file_name()?.to_str());
    Vec::from_iter(
        names
            .filter(|name| name.starts_with(start))
            .map(String::from),
    )
}

/// At least `matched` of the traced tensors must be a layer's. The others are steps within one.
fn assert_right(name: &str, flags: &[&str], matched: usize) {
    let scratch = Folder::default();
    script("export").arg(scratch.path()).arg(name).exits(0);
    let folder = scratch.join(name);
    let inputs = arrays(&folder, "in").into_iter();
    with_iree("record")
        .args(["model.onnx", "-o", "model.ireereplay"])
        .args(inputs.map(|name| format!("--input=@{name}")))
        .arg("--")
        .args(flags)
        .cwd(&folder)
        .exits(0);
    let capture = folder.join("model.ireereplay");
    let on_capture = |command| with_iree(command).arg(&capture).cwd(&folder);
    on_capture("check").exits(0);

    for (index, result) in arrays(&folder, "ort").iter().enumerate() {
        let expecting = ["--output", &index.to_string(), "--expect", result];
        on_capture("run").args(expecting).exits(0);
    }

    let trace = on_capture("trace").args(["--save", "traced", "--json"]);
    let dispatches = trace.exits(0).json_lines();
    let writes = (dispatches.iter()).filter_map(|dispatch| dispatch["writes"].as_array());
    let bases: Vec<&Value> = writes.flatten().map(|it| &it["dtype_from"]).collect();
    assert!(bases.len() >= matched && bases.iter().all(|&basis| basis == "ir"));
    let check = script("check").args([folder.join("layers.npz"), folder.join("traced")]);
    let layers = check.exits(0).json();
    let count = |key: &str| layers[key].as_array().unwrap().len();
    assert!(
        count("scrambled") == 0 && count("matched") >= matched,
        "{layers}"
    );

    for sample in [None, Some("--sample=16")] {
        let command = verify(&capture).args(sample).arg("--json");
        let answer = command.args(["--deny=suspect,unchecked"]).exits(0);
        assert!(verdicts(&answer.json()).len() > 5);
    }
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn a_decoder() {
    assert_right("small-decoder", &[], 37);
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn a_decoder_with_data_tiling() {
    assert_right("small-decoder", &TILED, 49);
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn a_decoder_in_f16_with_a_dynamic_cache() {
    assert_right("small-decoder-dynamic-f16", &[], 35);
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn a_convolution_net() {
    assert_right("small-resnet", &[], 9);
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn a_convolution_net_with_data_tiling() {
    assert_right("small-resnet", &TILED, 10);
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn a_quantised_convolution_net() {
    assert_right("small-resnet-int8", &[], 11);
}

/// One round of the campaign, which has a fault of each kind.
#[test]
#[ignore = "needs IREE's compiler and runner"]
fn faults_in_half_of_a_decoder_are_blamed_on_that_half() {
    let campaign = script("campaign").arg(env!("CARGO_BIN_EXE_halscope"));
    let run = (campaign.args(["--builds", "decoder", "--rounds", "1"]))
        .env("HALSCOPE_COMPILER", tool("iree-compile"))
        .env("HALSCOPE_RUNNER", tool("iree-run-replay"))
        .exits(0);
    assert!(run.stdout.contains("| All | 10 |"), "{}", run.stdout);
}
