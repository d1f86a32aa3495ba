//! `compare --reference`, with arrays that are worked out here.

use std::fs;

use halscope_tensor::npy;
use halscope_testkit::{Folder, Program, testdata};
use serde_json::json;

use super::{npy_data, replay, sample};
use crate::record::record;

fn save(folder: &Folder, name: &str, ty: &str, bytes: impl IntoIterator<Item = u8>) {
    let mut file = Vec::new();
    npy::write(&mut file, &ty.parse().unwrap(), &Vec::from_iter(bytes)).unwrap();
    fs::write(folder.join(format!("{name}.npy")), file).unwrap();
}

fn product(a: &[f64], b: &[f64], inner: usize) -> Vec<f64> {
    let columns = b.len() / inner;
    let element = |row: &[f64], column| (0..inner).map(|k| row[k] * b[k * columns + column]).sum();
    Vec::from_iter(
        a.chunks(inner)
            .flat_map(|row| (0..columns).map(move |at| element(row, at))),
    )
}

/// The layers of the sample `mlp` in `f64`, with names that sort against their order. `shift` is
/// added to its input, and `gain` scales the second product.
pub(crate) fn mlp_layers(shift: f64, gain: f64) -> Folder {
    let [x, w1, w2] = [0, 1, 2].map(|index| {
        let bytes = npy_data(testdata(format!("captures/mlp.in{index}.npy")));
        Vec::from_iter(halscope_tensor::DType::F32.values(&bytes))
    });
    let x = Vec::from_iter(
        (0..)
            .zip(x)
            .map(|(at, it)| it + shift * f64::from(at * at).sin()),
    );
    let hidden = product(&x, &w1, 16);
    let relu = Vec::from_iter(hidden.iter().map(|it| it.max(0.0)));
    let logits = Vec::from_iter(product(&relu, &w2, 32).iter().map(|it| it * gain));
    let softmax = Vec::from_iter(logits.chunks(8).flat_map(|row| {
        row.iter()
            .map(|it| it.exp() / row.iter().map(|it| it.exp()).sum::<f64>())
    }));
    let transposed = Vec::from_iter((0..128).map(|at| relu[at % 4 * 32 + at / 4]));
    let folder = Folder::default();
    for (name, ty, values) in [
        ("z_product", "4x32xf64", hidden),
        ("relu", "32x4xf64", transposed),
        ("logits", "1x4x8xf64", logits),
        ("answer", "4x8xf64", softmax),
    ] {
        save(
            &folder,
            name,
            ty,
            values.into_iter().flat_map(f64::to_le_bytes),
        );
    }
    folder
}

fn compare_mlp(layers: &Folder, has_ir: bool) -> Program {
    let command = replay("compare", sample("mlp"))
        .arg("--reference")
        .arg(layers.path());
    match has_ir {
        true => command.arg("--ir").arg(testdata("ir/mlp.mlir")),
        false => command,
    }
}

#[test]
#[ignore = "needs IREE's runner"]
fn a_healthy_run_agrees_with_or_without_ir() {
    for has_ir in [true, false] {
        let found = compare_mlp(&mlp_layers(0.0, 1.0), has_ir)
            .arg("--json")
            .exits(0)
            .json();
        let layers = found["layers"].as_array().unwrap().iter();
        let layers = layers.map(|it| {
            json!([
                it["name"],
                it["status"],
                it["place"]["dispatch"],
                it["transposed"]
            ])
        });
        let expected = json!([
            ["relu", "agrees", 0, true],
            ["logits", "agrees", 1, false],
            ["answer", "agrees", 2, false],
            ["z_product", "hidden", null, false],
        ]);
        assert_eq!(json!(Vec::from_iter(layers)), expected);
        assert_eq!(found["doubts"] == json!([]), has_ir);
    }
}

#[test]
#[ignore = "needs IREE's runner"]
fn a_faint_fault_is_found_unless_a_tolerance_allows_it() {
    let layers = mlp_layers(0.0, 1.0001);
    let found = compare_mlp(&layers, true).arg("--json").exits(1).json();
    let names = json!([
        found["last_agreeing"],
        found["first_layer"],
        found["first"]["dispatch"]
    ]);
    assert_eq!(names, json!(["relu", "logits", 1]));
    let text = compare_mlp(&layers, true).exits(1).stdout;
    assert!(
        text.contains("last at relu") && text.contains("first at logits"),
        "{text}"
    );
    compare_mlp(&layers, true).args(["--rtol", "0.01"]).exits(0);
}

#[test]
#[ignore = "needs IREE's runner"]
fn unmatched_layers_are_not_said_to_be_fused() {
    let layers = mlp_layers(0.0, 1.15);
    let unrelated = (0..32).flat_map(|at| f64::from(at * at).sin().to_le_bytes());
    save(&layers, "unrelated", "4x8xf64", unrelated);
    let text = compare_mlp(&layers, true).exits(1).stdout;
    for words in [
        "1 hidden (stored by no dispatch), 1 unmatched (not compared)",
        "1 layer unmatched and not compared: after a departure",
    ] {
        assert!(text.contains(words), "{text}");
    }
}

#[test]
#[ignore = "needs IREE's runner"]
fn a_reference_for_other_inputs_is_said_to_be_that() {
    let run = compare_mlp(&mlp_layers(5.0, 1.0), true)
        .arg("--json")
        .exits(2);
    assert!(
        run.stderr.contains("for other inputs or another model"),
        "{}",
        run.stderr
    );
    assert_eq!(run.json()["verdict"], "nothing_compared");
}

#[test]
#[ignore = "needs IREE's runner"]
fn what_is_no_reference_is_refused() {
    let empty = compare_mlp(&Folder::default(), false).exits(2).stderr;
    assert!(empty.contains("holds no arrays"), "{empty}");
    let capture = replay("compare", sample("mlp"))
        .arg("--reference")
        .arg(sample("mlp"));
    assert!(capture.exits(2).stderr.contains("a folder of .npy files"));
    compare_mlp(&mlp_layers(0.0, 1.0), false)
        .arg(sample("mlp"))
        .exits(2);
}

/// The kernel does what its IR says, so `verify` has nothing to find.
#[test]
#[ignore = "needs IREE's compiler and runner"]
fn bytes_that_are_widened_with_a_sign_depart_from_an_unsigned_product() {
    let source = "func.func @main(%a: tensor<1x2xi8>, %b: tensor<2x2xi8>) -> tensor<1x2xi32> {
      %zero = arith.constant dense<0> : tensor<1x2xi32>
      %r = linalg.matmul ins(%a, %b : tensor<1x2xi8>, tensor<2x2xi8>) outs(%zero : tensor<1x2xi32>) -> tensor<1x2xi32>
      return %r : tensor<1x2xi32>
    }";
    let recording = record(source, &["1x2xi8=-56,1", "2x2xi8=1,2,3,4"], &[]);
    for (sums, code, first) in [([203, 404], 1, json!(0)), ([-53, -108], 0, json!(null))] {
        let layers = Folder::default();
        save(
            &layers,
            "sums",
            "1x2xi32",
            sums.into_iter().flat_map(i32::to_le_bytes),
        );
        let command = replay("compare", &recording.capture)
            .arg("--reference")
            .arg(layers.join("sums.npy"));
        assert_eq!(
            command.arg("--json").exits(code).json()["first"]["dispatch"],
            first
        );
    }
}
