//! `halscope trace`.

use halscope_testkit::{Folder, Program, testdata, tool};
use serde_json::json;

use super::programs::{SYNC, TASK, matmul_then};
use super::{cpu_samples, npy_data, patched, replay, sample, search, trace};

const MLP_IN_NUMPY: &str = "
import json, sys
import numpy as np
x, w1, w2 = (np.load(f'testdata/captures/mlp.in{n}.npy') for n in range(3))
hidden = np.maximum(x @ w1, 0)
logits = hidden @ w2
softmax = np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)
for line, expected in zip(sys.stdin, [hidden, logits, softmax], strict=True):
    (write,) = json.loads(line)['writes']
    saved = np.load(write['path'])
    np.testing.assert_allclose(saved, expected, rtol=1e-5, atol=1e-6, strict=True)
    found = [write[key] for key in ('min', 'max', 'mean', 'zero')]
    np.testing.assert_allclose(found, [saved.min(), saved.max(), saved.mean(), (saved == 0).sum()], 1e-5)
";

/// Checks each tensor of a capture of `mlp.mlir`, and its statistics, with NumPy.
pub(super) fn assert_mlp_matches_numpy(name: &str, flags: &[&str]) {
    let folder = Folder::default();
    let command = replay("trace", sample(name)).args(["--json", "--save"]);
    let lines = command.arg(folder.path()).args(flags).exits(0).bytes;
    Program::new(tool("python"))
        .args(["-c", MLP_IN_NUMPY])
        .stdin(lines)
        .exits(0);
}

#[test]
#[ignore = "needs IREE's runner and NumPy"]
fn each_tensor_is_what_numpy_computes() {
    assert_mlp_matches_numpy("mlp", &["--device", "local-sync"]);
    for name in ["mlp-task", "mlp-vmvx", "mlp-direct", "mlp-v1"] {
        assert_mlp_matches_numpy(name, &[]);
    }
}

#[test]
#[ignore = "needs IREE's runner"]
fn the_last_write_is_the_result_in_place_on_two_devices_and_in_dynamic_shapes() {
    for name in ["inplace", "twodev", "dynamic", "loop"] {
        let folder = Folder::default();
        replay("trace", sample(name))
            .arg("--save")
            .arg(folder.path())
            .exits(0);
        let last = npy_data(folder.join(folder.names().pop().unwrap()));
        assert_eq!(
            last,
            npy_data(testdata(format!("captures/{name}.out0.npy"))),
            "{name}"
        );
    }
}

#[test]
#[ignore = "needs IREE's runner"]
fn windows_and_selectors_change_no_value() {
    for capture in cpu_samples() {
        let whole = trace(&capture, &[]);
        assert_eq!(trace(&capture, &["--scratch-limit", "12KiB"]), whole);
        if whole.len() > 1 {
            assert_eq!(trace(&capture, &["--dispatch", "1.."]), whole[1..]);
        }
    }
    replay("trace", sample("nan"))
        .args(["--kernel", "matmul", "--stop-at", "nan"])
        .exits(2);
    let refused = replay("trace", sample("mlp"))
        .args(["--scratch-limit", "100"])
        .exits(2);
    assert!(
        refused.stderr.contains("step 8 alone needs"),
        "{}",
        refused.stderr
    );
}

#[test]
#[ignore = "needs IREE's runner"]
fn the_search_finds_a_nan_that_is_swallowed_later() {
    let found = search(&sample("nan_hidden"), "nan");
    assert_eq!([&found["step"], &found["dispatch"]], [8, 2]);
    let expected = json!({
        "at": "nan", "write": 0, "count": 8, "first": [5, 0], "bounds": [[5, 6], [0, 8]], "held": []
    });
    assert_eq!(found["stop"], expected);
    assert_eq!(trace(&sample("nan_hidden"), &["--stop-at", "inf"]).len(), 6);
    assert_eq!(trace(&sample("types"), &["--stop-at", "nan,inf"]).len(), 3);
}

#[test]
#[ignore = "needs IREE's runner"]
fn the_search_says_which_binding_brought_the_value_in() {
    let folder = Folder::default();
    let weights = npy_data(testdata("captures/mlp.in2.npy"));
    for (sought, value) in [("nan", f32::NAN), ("inf", f32::INFINITY)] {
        let capture = patched(&folder, &sample("mlp"), &weights, &value.to_le_bytes());
        let found = search(&capture, sought);
        assert_eq!(found["dispatch"], 1);
        let held = json!([{"binding": 1, "dtype": "f32", "count": 1, "offset": 0}]);
        assert_eq!(found["stop"]["held"], held);
    }
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn negative_integers_are_not_taken_for_nans() {
    let source = matmul_then("f32", "arith.fptosi", "i32");
    let recorded = TASK.record(&source, &["4x8xf32=-1", "8x4xf32=1"]);
    let write = &trace(&recorded.capture, &["--stop-at", "nan"])[0]["writes"][0];
    assert_eq!(
        json!([write["dtype"], write["min"], write["nan"]]),
        json!(["i32", -8.0, 0])
    );
    assert!(write["note"].as_str().unwrap().contains("small integers"));

    let insisting = replay("trace", &recorded.capture).args(["--stop-at", "nan", "--as", "f32"]);
    insisting.exits(1);
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn a_fused_cast_is_seen_in_the_values() {
    for (from, operation, to) in [
        ("f32", "arith.truncf", "f16"),
        ("f32", "arith.truncf", "bf16"),
        ("f16", "arith.extf", "f32"),
    ] {
        let inputs = [format!("4x8x{from}=0.0371"), format!("8x4x{from}=0.113")];
        let recorded = SYNC.record(&matmul_then(from, operation, to), &[&inputs[0], &inputs[1]]);
        let last = trace(&recorded.capture, &["--stop-at", "nan"])
            .pop()
            .unwrap();
        let write = &last["writes"][0];
        assert_eq!(
            json!([write["dtype"], write["count"]]),
            json!([to, 16]),
            "{last}"
        );
        assert!(
            (write["max"].as_f64().unwrap() - 0.0335).abs() < 1e-3,
            "{last}"
        );
    }
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn nans_are_found_in_every_float_type() {
    for dtype in [
        "f64",
        "f16",
        "bf16",
        "f8E4M3FN",
        "f8E4M3FNUZ",
        "f8E5M2",
        "f8E5M2FNUZ",
    ] {
        let cast = if dtype == "f64" { "extf" } else { "truncf" };
        let source = format!(
            "func.func @main(%x: tensor<8xf32>) -> tensor<8x{dtype}> {{
              %root = math.sqrt %x : tensor<8xf32>
              %cast = arith.{cast} %root : tensor<8xf32> to tensor<8x{dtype}>
              return %cast : tensor<8x{dtype}>
            }}"
        );
        let flags = ["--iree-input-demote-f64-to-f32=false"];
        let recorded = SYNC.record_with(&flags, &source, &["8xf32=0 1 4 9 16 -1 4 0"]);
        let found = search(&recorded.capture, "nan");
        let write = &found["writes"][0];
        let seen = json!([
            write["dtype"],
            write["max"],
            write["zero"],
            found["stop"]["first"]
        ]);
        assert_eq!(seen, json!([dtype, 4.0, 2, [5]]));
    }
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn zeros_are_seen_and_memory_that_nothing_wrote_is_not() {
    let source = "func.func @main(%x: tensor<16x8xf32>) -> tensor<16x64xf32> {
      %zeros = arith.subf %x, %x : tensor<16x8xf32>
      %wide = tensor.empty() : tensor<16x64xf32>
      %r = tensor.insert_slice %zeros into %wide[0, 8] [16, 8] [1, 1]
        : tensor<16x8xf32> into tensor<16x64xf32>
      return %r : tensor<16x64xf32>
    }";
    let recorded = TASK.record(source, &["16x8xf32=3"]);
    let last = trace(&recorded.capture, &[]).pop().unwrap();
    let write = &last["writes"][0];
    assert_eq!(
        json!([write["count"], write["zero"]]),
        json!([128, 128]),
        "{last}"
    );
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn two_results_of_one_dispatch_are_two_writes() {
    let source = r#"func.func @main(%x: tensor<16xf32>) -> (tensor<16xf32>, tensor<16xf32>) {
      %e = tensor.empty() : tensor<16xf32>
      %r:2 = linalg.generic {
        indexing_maps = [affine_map<(a) -> (a)>, affine_map<(a) -> (a)>, affine_map<(a) -> (a)>],
        iterator_types = ["parallel"]
      } ins(%x : tensor<16xf32>) outs(%e, %e : tensor<16xf32>, tensor<16xf32>) {
      ^bb0(%v: f32, %a: f32, %b: f32):
        %sum = arith.addf %v, %v : f32 // result
        %square = arith.mulf %v, %v : f32 // result
        linalg.yield %sum, %square : f32, f32
      } -> (tensor<16xf32>, tensor<16xf32>)
      return %r#0, %r#1 : tensor<16xf32>, tensor<16xf32>
    }"#;
    let line = trace(&TASK.record(source, &["16xf32=3"]).capture, &[]).remove(0);
    let writes = [0, 1].map(|n| json!([line["writes"][n]["shape"], line["writes"][n]["mean"]]));
    assert_eq!(json!(writes), json!([[[16], 6.0], [[16], 9.0]]), "{line}");
}
