use halscope_testkit::{Folder, Program, tool};

use super::*;
use crate::toolchain::ToolPaths;

/// Saves a graph in ONNX's text form, with its weights in a file of their own.
const SAVE: &str = "
import sys, onnx
model = onnx.parser.parse_model('<ir_version: 9, opset_import: [\"\": 17]>' + sys.argv[2])
for tensor in model.graph.initializer:
    tensor.CopyFrom(onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(tensor), tensor.name))
onnx.save(model, sys.argv[1], save_as_external_data=True, size_threshold=0)";

const SHOW: &str = "
import sys, numpy
for name, array in numpy.load(sys.argv[1]).items():
    print(name, array.dtype, array.tolist())";

/// A line for each layer and then for each note, or else the error. An input's type may be empty.
/// A second result was returned as 6x1.
fn layers(graph: &str, inputs: &[(&[u8], &str)]) -> String {
    let python = |script| Program::new(tool("python")).args(["-c", script]);
    let folder = Folder::default();
    let model = folder.join("model.onnx");
    python(SAVE).arg(&model).arg(graph).exits(0);
    let paths = ToolPaths {
        compiler: Some(tool("iree-compile")),
        runner: None,
    };
    let toolchain = Toolchain::new(&paths, |start| Ok(Box::new(start()?))).unwrap();
    let inputs = Vec::from_iter(inputs.iter().map(|&(bytes, ty)| OnnxInput {
        bytes,
        ty: ty.parse().ok(),
    }));
    match toolchain.onnx_layers(&model, &inputs, &[(1, vec![6, 1])].into()) {
        Ok(layers) => python(SHOW).arg(layers.npz).exits(0).stdout + &layers.notes.join("\n"),
        Err(error) => error.to_string(),
    }
}

fn floats(values: &[f32]) -> Vec<u8> {
    values.iter().flat_map(|it| it.to_le_bytes()).collect()
}

#[test]
#[ignore = "needs ONNX Runtime"]
fn layers_have_their_nodes_names_and_weights_and_sequences_are_left_out() {
    let graph = "g (float[2] w, float[2] x) => (float[2] y) <float[2] w = {3, 4}> {
        minus = Neg(w)
        [scale] y = Mul(x, minus)
        [halve] file, high = Split(y)
        list = SequenceConstruct(file, high)
    }";
    assert_eq!(
        layers(graph, &[(&floats(&[1., 2.]), "")]),
        "scale float32 [-3.0, -8.0]\nfile float32 [-3.0]\nhigh float32 [-8.0]\n\
         results that are not tensors of NumPy's numbers are left out: 1"
    );
}

#[test]
#[ignore = "needs ONNX Runtime"]
fn inputs_that_the_compiler_narrowed_are_widened() {
    let graph = "g (int64[1] i, double[n] d, bool[n] b, float[1] f) => (int64[1] w) {
        w = Neg(i)  x = Neg(d)  y = Not(b)  z = Neg(f)
    }";
    let inputs: [(&[u8], _); 4] = [
        (&(-7i32).to_le_bytes(), ""),
        (&floats(&[1.5, 2.]), "2xf32"),
        (&[1, 0], "2xi8"),
        (&[0x80, 0x3f], "1xbf16"),
    ];
    assert_eq!(
        layers(graph, &inputs),
        "w int64 [7]\nx float64 [-1.5, -2.0]\ny bool [False, True]\nz float32 [-1.0]\n"
    );
}

#[test]
#[ignore = "needs ONNX Runtime"]
fn open_extents_come_from_other_inputs_results_or_a_reader_and_else_are_assumed_aloud() {
    let graph = "g (float[a,b] p, float[b] q, float[c,d] r, float[e,f] s, float[g,h] t)
        => (int64[2] x, float[g,h] same) {
        x = Shape(p)  y = Shape(r)  z = Shape(s)  same = Identity(t)
    }";
    let six = floats(&[0.; 6]);
    let inputs: [(&[u8], _); 5] = [
        (&six, "6xf32"),
        (&six[..12], ""),
        (&six, "3x2xf32"),
        (&six, ""),
        (&six, ""),
    ];
    assert_eq!(
        layers(graph, &inputs),
        "x int64 [2, 3]\ny int64 [3, 2]\nz int64 [1, 6]\n\
         same float32 [[0.0], [0.0], [0.0], [0.0], [0.0], [0.0]]\n\
         the capture does not say what the extent e is, so it is taken to be 1"
    );
}

#[test]
#[ignore = "needs ONNX Runtime"]
fn a_model_in_bf16_runs_in_f32() {
    // 16384 is the bits of 2.
    let graph = "g (bfloat16[1,1] x) => (bfloat16[1,1] z) <bfloat16[1,1] w = {16384}> {
        y = MatMul(x, w)  z = Cast<to = 16>(y)
    }";
    assert_eq!(
        layers(graph, &[(&[0xc0, 0x3f], "")]),
        "y float32 [[3.0]]\nz float32 [[3.0]]\n\
         ONNX Runtime cannot compute in bf16, so it ran the model in f32"
    );
}

#[test]
#[ignore = "needs ONNX Runtime"]
fn the_inputs_of_another_model_are_refused() {
    let graph = "g (float[2] x) => (float[2] y) { y = Neg(x) }";
    let error = layers(graph, &[(&[0; 12], "")]);
    assert!(
        error.contains("x is 2xfloat32, but has 12 bytes"),
        "{error}"
    );
    let error = layers(graph, &[(&[0; 4], "1xf32")]);
    assert!(error.contains("but has 4 bytes"), "{error}");
    let error = layers(graph, &[]);
    assert!(error.contains("1 inputs, and the capture has 0"), "{error}");
}
