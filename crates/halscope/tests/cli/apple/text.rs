//! MIL and `net.plist`.

use halscope_testkit::testdata;
use serde_json::{Value, json};

use super::{column, finding, inspect_bytes};

fn sample(name: &str) -> String {
    std::fs::read_to_string(testdata("ane").join(name)).unwrap()
}

fn without_file(mut file: Value) -> Value {
    (file["path"], file["size"]) = Default::default();
    file
}

fn respellings(text: &str) -> [Vec<u8>; 6] {
    let marked = format!("\u{feff}{text}");
    [
        marked.clone().into(),
        text.replace('\n', "\r\n").into(),
        text.replace('\n', "\r").into(),
        format!("\n\n{}\n\n", text.replace('\n', " \t\n")).into(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ]
}

#[test]
fn mil_gives_functions_operations_and_references() {
    let file = inspect_bytes(sample("syntax.mil"), 0);
    assert_eq!(
        [
            &file["format"],
            &file["version"],
            &file["build_info"]["note"]
        ],
        ["mil", "1.3", "é \"x\" ; }"]
    );
    assert_eq!(column(&file["functions"], "name"), json!(["main", "old"]));
    let main = &file["functions"][0];
    assert_eq!(
        column(&main["inputs"], "type"),
        json!(["1x?x8xf16", "state<4xf16>", "list<2xf32, ?>"])
    );
    assert_eq!(column(&main["outputs"], "shape"), json!([[1, null, 4], []]));
    assert_eq!(column(&main["outputs"], "dtype"), json!(["f16", "i32"]));
    assert_eq!(
        [
            &main["operation_count"],
            &main["operations"]["const"],
            &main["operations"]["less"]
        ],
        [10, 2, 1]
    );
    let references = &file["blob_references"];
    assert_eq!(
        column(references, "name"),
        json!(["w", "q.data", "d.indices"])
    );
    assert_eq!(column(references, "dtype"), json!(["f16", "i4", "ui8"]));
    assert_eq!(column(references, "offset"), json!([64, 192, 320]));
}

#[test]
fn encodings_line_ends_and_spacing_make_no_difference() {
    let mil = sample("syntax.mil");
    let tight = mil
        .replace(" = ", "=")
        .replace(", ", ",")
        .replace(" -> ", "->");
    let loose = mil
        .replace('<', " <\n ")
        .replace('(', "\t( ")
        .replace(')', " /* , */ ) ");
    for (text, more) in [
        (mil, vec![tight.into(), loose.into()]),
        (sample("net.plist"), vec![]),
    ] {
        let expected = without_file(inspect_bytes(&text, 0));
        for bytes in respellings(&text).into_iter().chain(more) {
            assert_eq!(without_file(inspect_bytes(bytes, 0)), expected);
        }
    }
}

#[test]
fn an_operation_may_name_its_own_opset_and_a_port_may_be_a_buffer() {
    let buffer = "tensor_buffer<fp16, shape=[1, 8], strides=[32, 1]>";
    let text = format!(
        "program(1.3) {{ func main<ios18>({buffer} x) {{
            fp16 a = relu<ios17>(x = x); fp16 b = ios18.relu(x = a); write_state<ios18>(data = b);
        }} -> (b); }}"
    );
    let main = &inspect_bytes(text, 0)["functions"][0];
    assert_eq!(main["operations"], json!({ "relu": 2, "write_state": 1 }));
    assert_eq!(
        [&main["inputs"][0]["dtype"], &main["inputs"][0]["shape"]],
        [&json!("f16"), &json!([1, 8])]
    );
}

#[test]
fn flexible_shapes_are_read_from_a_functions_attributes() {
    let input = |shapes: &str| {
        let information = format!(r#"T((("DefaultShapes", {{{{"a", [1, 8]}}}}), ({shapes})))"#);
        let text = format!(
            "program(1.3) {{ func main<ios18>(tensor<fp16, [1, ?]> a) [FlexibleShapeInformation = {information}] {{}} -> (a); }}"
        );
        let input = inspect_bytes(text, 0)["functions"][0]["inputs"][0].take();
        json!([
            input["default_shape"],
            input["enumerated_shapes"],
            input["shape_range"]
        ])
    };
    assert_eq!(
        input(r#""EnumeratedShapes", {{"k1", {{"a", [1, 8]}}}, {"k2", {{"a", [1, 64]}}}}"#),
        json!([[1, 8], [[1, 8], [1, 64]], null])
    );
    assert_eq!(
        input(r#""RangeDims", {{"a", [[1, 1], [2, -1]]}}"#),
        json!([[1, 8], null, [[1, 1], [2, null]]])
    );
}

#[test]
fn mil_errors_have_a_line_and_a_column() {
    let cases = [
        (
            "fp16 a = f(x = 1)\n  fp16 b = g();",
            3,
            18,
            "expected `;`, found `fp16`",
        ),
        (
            "fp16 a = f(x = \"é😀\" y = 1);",
            3,
            21,
            "expected `,` or `)`, found `y`",
        ),
        ("fp16 a = f(x = 0x1.gp0);", 3, 16, "expected a value"),
        ("tensor<fp16, [-1]> a = f();", 3, 15, "expected an extent"),
        ("fp16 a = f(x = \"oops);", 3, 16, "never closed"),
        (
            "fp16 a = f(x = fp16(BLOBFILE(path = string(\"p\"))));",
            3,
            21,
            "BLOBFILE needs",
        ),
        ("fp16 b = f();", 2, 1, "returns `a`, which nothing defines"),
    ];
    for (statement, line, column, message) in cases {
        let text =
            format!("program(1.3) {{\nfunc main<ios18>(fp16 x) {{\n{statement}\n}} -> (a);\n}}");
        let [with_bom, crlf, cr, _, utf16, _] = respellings(&text);
        for bytes in [with_bom, crlf, cr, utf16] {
            let file = inspect_bytes(bytes, 1);
            let found = finding(&file, message);
            assert_eq!(
                [&found["line"], &found["column"]],
                [line, column],
                "{message}"
            );
            assert_eq!(file["functions"][0]["inputs"][0]["name"], "x");
        }
    }
}

#[test]
fn deep_nesting_is_an_error() {
    let mil = "program(1.3) { func f<ios18>() { ";
    let plist = "<plist><dict><key>Networks</key>";
    let openings = [
        ("a b = c(d = ", "["),
        ("a b = c(d = ", "{"),
        ("a b = c(d = ", "e("),
        ("", "list<"),
        ("a<", "k="),
        ("", "a() {"),
    ];
    let texts = openings.map(|(start, opening)| format!("{mil}{start}{}", opening.repeat(100_000)));
    for text in texts
        .into_iter()
        .chain([plist.to_owned() + &"<array>".repeat(100_000)])
    {
        assert_eq!(
            finding(&inspect_bytes(text, 1), "nested more than 64 deep")["line"],
            1
        );
    }
}

#[test]
fn a_net_plist_gives_ports_and_units() {
    let text = sample("net.plist");
    let file = inspect_bytes(&text, 0);
    let network = &file["networks"][0];
    assert_eq!(
        [&file["format"], &file["version"], &network["name"]],
        ["net-plist", "1.0.9", "net"]
    );
    assert_eq!(column(&network["ports"], "dtype"), json!(["ui8", "f16"]));
    assert_eq!(network["ports"][0]["shape"], json!([1, 3, 2, 5]));
    assert_eq!(
        network["units"],
        json!([{ "name": "relu", "type": "Neuron", "dtype": "f16", "inputs": ["x"] }])
    );

    let torn = inspect_bytes(&text[..text.find("<key>y@output").unwrap()], 1);
    assert!(torn["findings"][0]["line"].as_u64().unwrap() > 10);
    assert_eq!(torn["networks"][0]["units"], network["units"]);
}

/// Each array holds the next one twice, so the tree has 2^60 leaves.
#[test]
fn a_binary_plist_cannot_explode() {
    let mut objects = vec![vec![0xD1, 1, 2], b"\x58Networks".to_vec()];
    objects.extend((3..63).map(|next| vec![0xA2, next, next]));
    objects.push(vec![0x09]);
    let mut bytes = b"bplist00".to_vec();
    let mut offsets = Vec::new();
    for object in &objects {
        offsets.push(bytes.len() as u8);
        bytes.extend(object);
    }
    let trailer = [0x0101, objects.len() as u64, 0, bytes.len() as u64].map(u64::to_be_bytes);
    bytes.extend(offsets.into_iter().chain(trailer.concat()));
    finding(&inspect_bytes(bytes, 1), "shared objects expand");
}
