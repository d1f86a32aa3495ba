//! What a model says of its inputs and functions; neural networks; Core AI assets.

use halscope_testkit::{Folder, testdata};
use serde_json::{Value, json};

use super::weights::extract;
use super::{column, finding, inspect};
use crate::halscope;

fn model(package: &str) -> Value {
    inspect(
        testdata(format!(
            "coreml/{package}.mlpackage/Data/com.apple.CoreML/model.mlmodel"
        )),
        0,
    )
}

fn text(name: &str) -> String {
    halscope()
        .arg("inspect")
        .arg(testdata("coreml").join(name))
        .exits(0)
        .stdout
}

#[test]
fn flexible_shapes_are_shown_with_their_default() {
    let [listed, ranged] =
        ["enum", "range"].map(|name| model(name)["functions"][0]["inputs"][0].take());
    assert_eq!(
        [&listed["default_shape"], &listed["enumerated_shapes"]],
        [&json!([1, 4, 16]), &json!([[1, 4, 16], [1, 32, 16]])]
    );
    assert_eq!(
        [&ranged["default_shape"], &ranged["shape_range"]],
        [&json!([1, 5, 16]), &json!([[1, 1], [2, 256], [16, 16]])]
    );
    assert!(text("enum.mlpackage").contains("(one of "));
}

#[test]
fn images_are_told_from_tensors() {
    let (program, network) = (model("image"), inspect(testdata("coreml/nn.mlmodel"), 0));
    let main = &program["functions"][0];
    for feature in [
        &main["inputs"][0],
        &main["outputs"][0],
        &network["inputs"][0],
    ] {
        assert_eq!(
            feature["image"],
            json!({ "color_space": "RGB", "width": 32, "height": 24 })
        );
    }
    assert_eq!(
        text("image.mlpackage")
            .matches("RGB image of 32x24")
            .count(),
        2
    );
}

#[test]
fn each_function_has_its_weights_and_one_is_the_default() {
    assert_eq!(model("multi")["default_function"], "infer");
    let weights = &inspect(testdata("coreml/multi.mlpackage"), 0)["weights"];
    // A protobuf keeps its functions in no fixed order.
    let mut users: Vec<Vec<String>> = serde_json::from_value(column(weights, "functions")).unwrap();
    users[0].sort();
    assert_eq!(users, [vec!["infer", "prefill"], vec!["other"]]);
}

#[test]
fn a_neural_network_has_layers_and_weights() {
    let path = testdata("coreml/nn.mlmodel");
    let network = inspect(&path, 0);
    assert_eq!(
        column(&network["layers"], "type"),
        json!(["convolution", "pooling", "innerProduct"])
    );
    assert_eq!(
        column(&network["weights"], "shape"),
        json!([[4, 3, 1, 2], [4], [5, 4]])
    );
    let (_, shape, values) = (extract(&path, 0).into_iter())
        .find(|(name, ..)| name.contains("dense"))
        .unwrap();
    assert_eq!(
        (shape, values),
        (vec![5, 4], (0..20).map(f64::from).collect())
    );
}

#[test]
fn a_core_ai_asset_has_metadata_and_members() {
    let path = testdata("coreml/identity.aimodel");
    let asset = inspect(&path, 0);
    assert_eq!(
        [&asset["format"], &asset["metadata"]["assetVersion"]],
        ["aimodel", "2.0"]
    );
    assert_eq!(
        column(&asset["members"], "name"),
        json!(["main.hash", "main.mlirb", "metadata.json"])
    );
    assert_eq!(asset["members"][1]["holds"], "MLIR bytecode");
    assert_eq!(
        inspect(path.join("main.mlirb"), 0)["producer"],
        "MLIR24.0.0git"
    );

    let bytecode = std::fs::read(path.join("main.mlirb")).unwrap();
    let copy = Folder::default();
    finding(&inspect(copy.write("torn", &bytecode[..100]), 1), "section");
    copy.write("a.aimodel/main.mlirb", "text");
    finding(&inspect(copy.join("a.aimodel"), 1), "is not MLIR bytecode");
}

mod with_corpus {
    use halscope_testkit::corpus;

    use super::*;

    #[test]
    #[ignore = "needs HALSCOPE_CORPUS"]
    fn files_of_other_writers_are_read_rightly() {
        for (name, expected) in [
            ("batch32.hwx", "16,384"),
            ("page_sized_sections.hwx", "1x8x1x24"),
            ("op_with_opset.mil", "1 (relu 1)"),
            ("op_qualified.mil", "1 (relu 1)"),
            ("packed_records/weights/w.bin", "0x88"),
            ("enumerated.mil", "one of 1x8, 1x64; default 1x8"),
            ("enum.mlpackage", "one of 1x8x16, 1x64x16; default 1x8x16"),
            ("range.mlpackage", "range 1 x 1..512 x 16; default 1x7x16"),
            ("image.mlpackage", "RGB image of 32x32"),
            ("multi.mlpackage", "prefill, other, infer"),
            ("nn.mlmodel", "3x3600xf32"),
            ("add.aimodel", "MLIR22.0.0git"),
        ] {
            let path = corpus("apple/cases").join(name);
            let text = halscope().arg("inspect").arg(path).exits(0).stdout;
            assert!(text.contains(expected), "{text}");
        }
    }
}
