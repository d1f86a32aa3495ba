//! Inputs that mention one long thing many times. What is made of them must not grow by the square
//! of their size. A fuzzer seldom comes upon such inputs, so these are written out.

use halscope_artifact::{Artifact, Folder as Bundle};
use halscope_testkit::{Folder, testdata};
use serde_json::{Map, Value, json};

const MENTIONS: usize = 200;
const LONG: usize = 100_000;

#[track_caller]
fn assert_modest(artifact: &Artifact<'_>, input: usize) {
    let output = Value::from(artifact.json()).to_string().len();
    assert!(output < 20 * input, "{input} bytes become {output}");
}

fn program(inputs: &str, statements: &str, outputs: &str) -> String {
    format!("program(1.3) {{ func f<ios18>({inputs}) {{ {statements} }} -> ({outputs}); }}")
}

fn blob(path: &str) -> String {
    format!(r#"fp16(BLOBFILE(path = string("@model_path/{path}"), offset = uint64(64)))"#)
}

/// A field of a protobuf message that holds bytes.
fn field(number: usize, bytes: &[u8]) -> Vec<u8> {
    let mut field = Vec::new();
    for mut value in [number << 3 | 2, bytes.len()] {
        while value >= 0x80 {
            field.push(value as u8 | 0x80);
            value >>= 7;
        }
        field.push(value as u8);
    }
    [&field, bytes].concat()
}

#[test]
fn a_long_type_that_is_returned_many_times() {
    let input = format!("tensor<fp16, [{}]> x", "1,".repeat(4000));
    let text = program(&input, "", &"x,".repeat(4000));
    let artifact = Artifact::parse(text.as_bytes()).unwrap();
    assert_modest(&artifact, text.len());
    assert_eq!(
        artifact.findings[0].message,
        "`x` is returned more than 16 times"
    );

    let twice = program("fp16 x", "", "x, x");
    assert!(
        Artifact::parse(twice.as_bytes())
            .unwrap()
            .findings
            .is_empty()
    );
}

#[test]
fn a_long_name_with_many_blobs() {
    let (long, blobs) = ("n".repeat(LONG), (blob("w") + ",").repeat(MENTIONS));
    for statement in [
        format!("fp16 {long} = f(k = [{blobs}]);"),
        format!("fp16 y = f({long} = [{blobs}]);"),
    ] {
        let text = program("fp16 x", &statement, "x");
        let artifact = Artifact::parse(text.as_bytes()).unwrap();
        assert_modest(&artifact, text.len());
        assert_eq!(
            artifact.json()["blob_references"].as_array().unwrap().len(),
            MENTIONS
        );
    }
}

#[test]
fn a_long_parameter_with_many_blobs_in_a_protobuf() {
    let entry = |key: &[u8], value: &[u8]| [field(1, key), field(2, value)].concat();
    let bindings = field(1, &field(2, &field(5, &field(1, b"w")))).repeat(MENTIONS);
    let operation = field(2, &entry("n".repeat(LONG).as_bytes(), &bindings));
    let function = field(3, &entry(b"opset", &field(3, &operation)));
    let description = field(2, &field(1, &field(1, b"x")));
    let model = [
        vec![8, 7],
        description,
        field(502, &field(2, &entry(b"f", &function))),
    ]
    .concat();
    let artifact = Artifact::parse(&model).unwrap();
    assert_modest(&artifact, model.len());
    assert_eq!(
        artifact.json()["blob_references"].as_array().unwrap().len(),
        MENTIONS
    );
}

#[test]
fn a_long_type_that_many_ports_take() {
    let each = |item: fn(usize) -> String| String::from_iter((0..MENTIONS).map(item));
    let text = format!(
        "<plist><dict><key>Networks</key><string>n</string><key>n</key><dict>\
         <key>u</key><dict><key>OutputType</key><string>{}</string></dict>\
         <key>Outputs</key><array>{}</array>{}</dict></dict></plist>",
        "t".repeat(LONG),
        each(|port| format!("<string>p{port}</string>")),
        each(|port| format!("<key>p{port}</key><dict><key>Bottom</key><string>u</string></dict>")),
    );
    let artifact = Artifact::parse(text.as_bytes()).unwrap();
    assert_modest(&artifact, text.len());
    assert_eq!(
        artifact.json()["networks"][0]["ports"]
            .as_array()
            .unwrap()
            .len(),
        MENTIONS
    );
}

#[test]
fn a_long_layer_with_many_weights() {
    let mut layer = Map::from_iter([
        ("top".into(), "y".into()),
        ("name".into(), "n".repeat(LONG).into()),
    ]);
    layer.extend((0..MENTIONS).map(|index| (format!("blob_{index}"), 1.into())));
    let (folder, net) = (
        Folder::default(),
        json!({ "format_version": 200, "layers": [layer] }),
    );
    let weights = testdata("fuzz/espresso.mlmodelc/model.espresso.weights");
    folder.write("m.mlmodelc/model.espresso.net", net.to_string());
    folder.write(
        "m.mlmodelc/model.espresso.weights",
        std::fs::read(weights).unwrap(),
    );
    let artifact = Artifact::parse_bundle(&Bundle::new(&folder.join("m.mlmodelc"))).unwrap();
    assert_modest(&artifact, LONG);
    assert!(artifact.parts().len() >= MENTIONS);
}

#[test]
fn one_weight_file_under_many_spellings() {
    let parts = |spellings: usize| {
        let blobs = (0..spellings).map(|dots| blob(&format!("{}w", ".//".repeat(dots))) + ",");
        let statement = format!("fp16 y = f(k = [{}]);", String::from_iter(blobs));
        let folder = Folder::default();
        folder.write("m.mlmodelc/model.mil", program("", &statement, "y"));
        folder.write(
            "m.mlmodelc/w",
            std::fs::read(testdata("coreml/all_dtypes.bin")).unwrap(),
        );
        folder.write("m.mlmodelc/coremldata.bin", "");
        let artifact = Artifact::parse_bundle(&Bundle::new(&folder.join("m.mlmodelc"))).unwrap();
        artifact.parts().len()
    };
    assert!(parts(1) > 1);
    assert_eq!(parts(20), parts(1) + 19);
}
