//! Correct runs of small but whole models, which must raise no alarm and leave nothing unchecked.

use halscope_testkit::{Folder, Program, files_in, tool};

use super::{verdicts, verify};
use crate::record::with_iree;

const TILED: [&str; 2] = ["--iree-opt-level=O3", "--iree-opt-data-tiling"];

fn assert_right(name: &str, flags: &[&str]) {
    let folder = Folder::default();
    let export = Program::new(tool("python")).args(["-B", "scripts/models/export.py"]);
    export.arg(folder.path()).arg(name).exits(0);
    let arrays = files_in(folder.join(name), ".npy");
    let names = (arrays.iter()).filter_map(|path| path.file_name()?.to_str());
    let inputs = names.filter(|name| name.starts_with("in"));
    with_iree("record")
        .args(["model.onnx", "-o", "model.ireereplay"])
        .args(inputs.map(|name| format!("--input=@{name}")))
        .arg("--")
        .args(flags)
        .cwd(folder.join(name))
        .exits(0);
    for sample in [None, Some("--sample=16")] {
        let command = verify(folder.join(name).join("model.ireereplay")).args(sample);
        let answer = command
            .args(["--deny=suspect,unchecked", "--json"])
            .exits(0);
        assert!(verdicts(&answer.json()).len() > 5);
    }
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn a_decoder_with_data_tiling() {
    assert_right("small-decoder", &TILED);
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn a_quantised_convolution_net() {
    assert_right("small-resnet-int8", &[]);
}
