//! Inputs that do not fit the model, and those that only seem not to.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use halscope_testkit::{Folder, Program, testdata, tool};

use super::command::record_in;
use super::with_iree;

/// The last argument is never read, so the runtime takes any tensor for it.
const MIXED: &str = "func.func @mixed(%x: tensor<?x3xf64>, %keep: tensor<?x3xi1>, %n: i32,
    %unused: tensor<9xf32>) -> (tensor<?x3xf64>, tensor<?x3xi8>, i32) {
  %sum = arith.addf %x, %x : tensor<?x3xf64>
  %wide = arith.extui %keep : tensor<?x3xi1> to tensor<?x3xi8>
  return %sum, %wide, %n : tensor<?x3xf64>, tensor<?x3xi8>, i32
}";

fn python(folder: &Folder, code: &str) {
    let python = Program::new(tool("python")).args(["-c", code]);
    python.cwd(folder.path()).exits(0);
}

#[test]
#[ignore = "needs IREE's tools"]
fn a_call_that_cannot_be_made_is_refused_before_the_compiler_ends() {
    let folder = Folder::default();
    folder.write("main.mlir", MIXED);
    let script = format!(
        "#!/bin/sh\n'{}' \"$@\" --compile-to=flow\nsleep 60\ntouch ended\n",
        tool("iree-compile").display()
    );
    let slow = folder.write("slow-compiler", script);
    fs::set_permissions(&slow, fs::Permissions::from_mode(0o755)).unwrap();
    let before = folder.names();

    let signature = "mixed(?x3xf32, ?x3xi1, a number of type i32, any tensor)";
    let cases = [
        ("", signature),
        ("2x3xf32 2x3xi8 1 f32 f32", "it takes 4 inputs, and got 5"),
        ("2x3xf64 2x3xi8 1 f32", "0 is 2x3xf64, but must be ?x3xf32"),
        ("2x3xf32 2x4xi8 1 f32", "input 1 is 2x4xi8, but"),
        ("3xf32 2x3xi8 1 f32", "input 0 is 3xf32, but"),
        ("2x3xf32 2x3xi32 1 f32", "input 1 is 2x3xi32, but"),
        ("0.5 2x3xi8 1 f32", "input 0 is a bare number"),
        ("2x3xf32 2x3xi8 i32=1 f32", "input 2 is a tensor, i32, but"),
    ];
    let record = || record_in(&folder, &["main.mlir", "--compiler=./slow-compiler"]);
    for (inputs, says) in cases {
        let inputs = inputs.split_whitespace().map(|it| format!("--input={it}"));
        let said = record().args(inputs).exits(2).stderr;
        assert!(said.contains(says), "{said}");
        assert_eq!(folder.names(), before);
    }
    let said = record().arg("--function=main").exits(2).stderr;
    assert!(said.contains("its functions are: mixed"), "{said}");
    assert_eq!(folder.names(), before);
}

#[test]
#[ignore = "needs IREE's tools"]
fn the_example_in_the_refusal_works() {
    let folder = Folder::default();
    folder.write("main.mlir", MIXED);
    let said = record_in(&folder, &["main.mlir"]).exits(2).stderr;
    let (_, example) = said.split_once("or try ").unwrap();
    let retry = record_in(&folder, &["main.mlir"]).args(example.split_whitespace());
    retry.exits(0);
}

#[test]
#[ignore = "needs IREE's tools"]
fn no_values_are_suggested_for_an_input_of_unknown_type() {
    let folder = Folder::default();
    folder.write("main.mlir", fs::read(testdata("ir/params.mlir")).unwrap());
    let said = record_in(&folder, &["main.mlir"]).exits(2).stderr;
    assert!(said.contains("main(a tensor of unknown type)"), "{said}");
    assert!(!said.contains("or try"), "{said}");
}

#[test]
#[ignore = "needs IREE's tools"]
fn every_spelling_of_the_runtime_passes_and_so_does_a_transposed_array() {
    let folder = Folder::default();
    folder.write("main.mlir", MIXED);
    python(
        &folder,
        "import numpy as np
x, keep = np.arange(6, dtype='f4').reshape(3, 2).T, np.ones((2, 3), bool)
np.save('x.npy', x), np.save('keep.npy', keep), np.save('twice.npy', 2 * x)
with open('both.npy', 'wb') as file:
    np.save(file, x.copy()), np.save(file, keep)",
    );
    for inputs in [
        "@x.npy @keep.npy -1 1xi8",
        "@both.npy +both.npy 1 f32=1",
        "*both.npy 1 f32=1",
    ] {
        let inputs = inputs.split(' ').map(|it| format!("--input={it}"));
        let record = record_in(&folder, &["main.mlir", "--force"]);
        record.args(inputs).exits(0);
        let run = with_iree("run").args(["out.ireereplay", "--output=0", "--expect=twice.npy"]);
        run.cwd(folder.path()).exits(0);
    }
}

#[test]
#[ignore = "needs IREE's tools"]
fn the_inputs_and_axes_of_an_onnx_model_go_by_their_names() {
    let folder = Folder::default();
    python(
        &folder,
        "import onnx, onnx.parser
model = onnx.parser.parse_model('<ir_version: 8, opset_import: [\"\" : 17]>'
    'net (float[batch, 4] x, int64[batch] n) => (float[batch, 4] y, int64[batch] m)'
    '{ y = Relu(x)  m = Add(n, n) }')
onnx.save(model, 'net.onnx')",
    );
    let record = |second| record_in(&folder, &["net.onnx", "--input=2x4xf32=1", second]);
    let said = record("--input=2xi32=1").exits(2).stderr;
    assert!(
        said.contains("input 1 (n) is 2xi32") && said.contains("net(x: ?x4xf32, n: ?xi64)"),
        "{said}"
    );
    let said = record("--input=3xi64=1").exits(0).stderr;
    assert!(
        said.contains("`batch` is 2 in the input `x` but 3 in `n`"),
        "{said}"
    );
}
