use std::path::PathBuf;

use halscope_testkit::{Folder, testdata};
use serde_json::json;

use super::weights::{extract, storage};
use super::{column, finding, inspect, inspect_bytes};
use crate::halscope;

const MODEL: &str = "Data/com.apple.CoreML/model.mlmodel";
const WEIGHTS: &str = "Data/com.apple.CoreML/weights/weight.bin";

/// A compiled model whose one constant `w` has this type and place, over two blobs of `i8`.
fn compiled(folder: &Folder, ty: &str, path: &str, offset: u64) -> PathBuf {
    let blob = format!("BLOBFILE(path = string(\"{path}\"), offset = uint64({offset}))");
    let mil = format!(
        "program(1.3) {{ func main<ios18>() {{\n{ty} w = const()[val = {ty}({blob})];\n}} -> (w); }}"
    );
    folder.write("m.mlmodelc/model.mil", mil);
    folder.write(
        "m.mlmodelc/weights/w.bin",
        storage(&[(4, 0, &[1, 2, 3, 4, 5, 6]), (4, 0, &[7])]),
    );
    folder.join("m.mlmodelc")
}

#[test]
fn a_compiled_model_names_and_shapes_its_weights() {
    let folder = Folder::default();
    let path = compiled(
        &folder,
        "tensor<int8, [2, 3]>",
        "@model_path/weights/w.bin",
        64,
    );
    let bundle = inspect(&path, 0);
    assert_eq!(bundle["format"], "mlmodelc");
    assert_eq!(column(&bundle["weights"], "name"), json!(["w", null]));
    let [named, stray] = &extract(&path, 0)[..] else {
        panic!()
    };
    assert_eq!(
        *named,
        (
            "m.w.npy".into(),
            vec![2, 3],
            vec![1.0, 2.0, 3.0, 4.0, 5.0, 6.0]
        )
    );
    assert_eq!(stray.2, [7.0]);
}

#[test]
fn a_reference_that_disagrees_with_its_blob_is_a_finding() {
    let (sound, file) = ("tensor<int8, [6]>", "@model_path/weights/w.bin");
    let cases = [
        (
            "tensor<uint8, [6]>",
            file,
            64,
            "is 6xui8, but its blob has the dtype i8",
        ),
        (
            "tensor<int8, [2, 4]>",
            file,
            64,
            "takes 8 bytes, but its blob has the size 6",
        ),
        (
            "tensor<int8, [4294967296, 4294967296]>",
            file,
            64,
            "no file could hold",
        ),
        (sound, file, 128, "its record is at 64"),
        (sound, file, u64::MAX, "there is no blob"),
        (
            sound,
            "@model_path/weights/none.bin",
            64,
            "cannot read `weights/none.bin`",
        ),
        (
            sound,
            "@model_path/../m.mlmodelc/weights/w.bin",
            64,
            "leads out of the bundle",
        ),
        (sound, "weights/w.bin", 64, "not under `@model_path/`"),
    ];
    for (ty, path, offset, message) in cases {
        let bundle = inspect(compiled(&Folder::default(), ty, path, offset), 1);
        let found = finding(&bundle, message);
        assert_eq!(
            [&found["file"], &found["line"]],
            [&json!("model.mil"), &json!(2)]
        );
    }
}

#[test]
fn the_stages_of_a_pipeline_are_bundles_too() {
    let folder = Folder::default();
    let stage = compiled(
        &folder,
        "tensor<int8, [6]>",
        "@model_path/weights/w.bin",
        64,
    );
    let pipeline = folder
        .write("p.mlmodelc/coremldata.bin", "")
        .with_file_name("");
    std::fs::rename(stage, pipeline.join("model0")).unwrap();
    let files = &halscope()
        .args(["inspect", "--json"])
        .arg(pipeline)
        .exits(0)
        .json()["files"];
    assert_eq!(files[0]["stages"], json!(["model0"]));
    assert_eq!(files[2]["weights"][0]["name"], "w");
}

#[test]
fn the_stages_of_a_pipeline_may_share_its_weights() {
    let folder = Folder::default();
    let make = |path| compiled(&folder, "tensor<int8, [6]>", path, 64);
    let pipeline = folder
        .write("p.mlmodelc/coremldata.bin", "")
        .with_file_name("");
    let [first, second] = ["model0", "model1"].map(|stage| pipeline.join(stage));
    std::fs::rename(make("@model_path/../weights/w.bin"), &first).unwrap();
    std::fs::rename(first.join("weights"), pipeline.join("weights")).unwrap();
    folder.write("p.mlmodelc/model0/coremldata.bin", "");
    assert_eq!(column(&inspect(&first, 0)["weights"], "name"), json!(["w"]));
    inspect(&pipeline, 0);

    std::fs::rename(make("@model_path/../../p.mlmodelc/weights/w.bin"), &second).unwrap();
    finding(&inspect(&second, 1), "leads out of the bundle");
}

#[test]
fn an_array_without_a_shape_is_no_scalar() {
    let message = |number: u8, body: &[u8]| [&[number << 3 | 2, body.len() as u8], body].concat();
    let float32 = [0x10, 0xA0, 0x80, 0x04];
    let feature = [message(1, b"y"), message(3, &message(5, &float32))].concat();
    let model = [vec![0x08, 4], message(2, &message(10, &feature))].concat();
    assert_eq!(
        inspect_bytes(model, 0)["outputs"],
        json!([{ "name": "y", "type": "array<f32>", "dtype": null, "shape": null }])
    );
}

#[test]
fn a_package_takes_names_and_shapes_from_its_protobuf() {
    let original = testdata("coreml/matmul.mlpackage");
    let bundle = inspect(&original, 0);
    assert_eq!(
        [&bundle["format"], &bundle["program"]],
        ["mlpackage", MODEL]
    );
    assert_eq!(
        [
            column(&bundle["weights"], "dtype"),
            column(&bundle["weights"], "shape")
        ],
        [json!(["f16"]), json!([[8, 8]])]
    );
    let model = inspect(original.join(MODEL), 0);
    assert_eq!(
        [&model["format"], &model["kind"]],
        ["mlmodel", "ML program"]
    );
    assert_eq!(
        model["blob_references"][0]["name"],
        bundle["weights"][0]["name"]
    );
    assert_eq!(model["functions"][0]["outputs"], model["outputs"]);

    let copy = Folder::default();
    for member in ["Manifest.json", MODEL] {
        copy.write(member, std::fs::read(original.join(member)).unwrap());
    }
    copy.write(WEIGHTS, storage(&[(2, 0, &[0; 128])]));
    assert_eq!(
        finding(&inspect(copy.path(), 1), "its blob has the dtype f32")["file"],
        MODEL
    );
    copy.write(WEIGHTS, "version https://git-lfs.github.com/spec/v1\n");
    finding(&inspect(copy.path(), 1), "Git LFS pointer");
    copy.write(MODEL, "");
    finding(&inspect(copy.path(), 1), "holds no program");
}

#[test]
fn an_espresso_model_names_its_weights_after_its_layers() {
    let folder = Folder::default();
    let layer = json!({ "name": "fc", "type": "inner_product", "top": "y", "blob_weights": 1, "blob_biases": 5 });
    folder.write(
        "m.mlmodelc/model.espresso.net",
        json!({ "format_version": 200, "layers": [layer] }).to_string(),
    );
    let index = [2_u64, 0, 0, 1, 4].map(u64::to_le_bytes).concat();
    folder.write(
        "m.mlmodelc/model.espresso.weights",
        [&index[..], &1.5_f32.to_le_bytes()].concat(),
    );
    let path = folder.join("m.mlmodelc");
    finding(
        &inspect(&path, 1),
        "`fc.blob_biases` is the blob with key 5",
    );
    assert_eq!(
        extract(&path, 1),
        [("m.fc.blob_weights.npy".into(), vec![1], vec![1.5])]
    );
}

#[test]
fn a_quantized_espresso_model_loses_no_blob() {
    let folder = Folder::default();
    let layers = json!([
        {
            "name": "c", "type": "convolution", "top": "t", "C": 2, "K": 2, "n_groups": 2, "Ny": 1, "Nx": 2,
            "quantization_lut_weights_blob": 1, "quantization_ranges_blob": 2,
        },
        { "name": "fc", "type": "inner_product", "top": "y", "nC": 1, "nB": 4, "weights": { "W_S8": 3 } },
    ]);
    folder.write(
        "model.espresso.net",
        json!({ "format_version": 200, "layers": layers }).to_string(),
    );
    let index = [5_u64, 0, 4, 1, 4, 2, 4, 3, 4, 4, 4]
        .map(u64::to_le_bytes)
        .concat();
    let data = [[0; 4], [1; 4], 1.5_f32.to_le_bytes(), [255; 4], [9; 4]].concat();
    folder.write("model.espresso.weights", [index, data].concat());
    let weights = &inspect(folder.path(), 0)["weights"];
    assert_eq!(
        ["name", "dtype", "shape"].map(|key| column(weights, key)),
        [
            json!([
                "c.quantization_lut_weights_blob",
                "c.quantization_ranges_blob",
                "fc.W_S8",
                null
            ]),
            json!(["ui8", "f32", "i8", "ui8"]),
            json!([[2, 1, 1, 2], [1], [1, 4], [4]]),
        ]
    );
}

#[test]
fn a_large_espresso_net_may_give_its_version_last() {
    let layers = vec![r#"{"type":"pool","top":"y","debug_info":"y"}"#; 2000].join(",");
    let net = inspect_bytes(
        format!(r#"{{"layers":[{layers}],"format_version":200}}"#),
        0,
    );
    assert_eq!([&net["format"], &net["version"]], ["espresso-net", "200"]);
}

mod with_corpus {
    use halscope_testkit::corpus;

    use super::*;

    #[test]
    #[ignore = "needs HALSCOPE_CORPUS"]
    fn every_file_is_recognized_and_sound() {
        let document = halscope()
            .args(["inspect", "--json"])
            .arg(corpus("apple"))
            .exits(0)
            .json();
        let formats = [
            (".mil", "mil"),
            (".plist", "net-plist"),
            (".mlmodelc", "mlmodelc"),
            (".mlpackage", "mlpackage"),
            (".mlmodel", "mlmodel"),
            ("weight.bin", "blob"),
            (".espresso.weights", "espresso-weights"),
        ];
        for (suffix, format) in formats {
            let files = document["files"].as_array().unwrap().iter();
            let files = Vec::from_iter(
                files.filter(|file| file["path"].as_str().unwrap().ends_with(suffix)),
            );
            assert!(!files.is_empty(), "{suffix}");
            for file in files {
                let path = file["path"].as_str().unwrap();
                assert_eq!(
                    [&file["format"], &file["findings"]],
                    [&json!(format), &json!([])],
                    "{path}"
                );
                if format == "mil" {
                    // These files have one statement to a line.
                    let text = std::fs::read_to_string(path).unwrap();
                    let statements = text
                        .lines()
                        .filter(|line| line.ends_with(';') && !line.contains("->"))
                        .count();
                    assert_eq!(
                        file["functions"][0]["operation_count"], statements,
                        "{path}"
                    );
                    assert_eq!(
                        file["blob_references"].as_array().unwrap().len(),
                        text.matches("BLOBFILE").count()
                    );
                }
            }
        }
    }

    #[test]
    #[ignore = "needs HALSCOPE_CORPUS"]
    fn a_package_and_its_compiled_form_have_the_same_weights() {
        let [package, compiled] = ["mlpackage", "mlmodelc"].map(|extension| {
            let mut weights = extract(
                &corpus(format!("apple/mobius/unified_palette_2bit.{extension}")),
                0,
            );
            weights.sort_by(|a, b| a.0.cmp(&b.0));
            weights
        });
        assert!(!package.is_empty() && package == compiled);
    }
}
