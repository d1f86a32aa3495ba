//! Each rule of the check, on a program that breaks it and on its nearest sound neighbour.

use std::path::Path;

use halscope_ane::check::{Checker, Class, Code, Report, Severity};
use halscope_ane::matmul::Matmul;
use halscope_tensor::DType;
use halscope_testkit::{Folder, damaged, testdata};

const X: &str = "tensor<fp16, [1, 4, 2, 8]>";

/// A program whose first statement is on line 3, and which returns `y`. `X` is the usual type.
fn program(opset: u32, inputs: &str, body: &str) -> String {
    format!("program(1.3) {{\nfunc main<ios{opset}>({inputs}) {{\n{body}\n}} -> (y);\n}}")
        .replace("X ", &format!("{X} "))
}

fn check_for(target: &str, mil: &str) -> Report {
    let checker = Checker {
        target: target.parse().unwrap(),
        ..Checker::default()
    };
    checker
        .file(Path::new("model.mil"), mil.as_bytes())
        .unwrap()
}

fn check(body: &str) -> Report {
    check_for("h13", &program(18, "X x", body))
}

fn codes(report: &Report) -> Vec<&str> {
    report.findings.iter().map(|it| it.code.name()).collect()
}

/// A weight file with one blob.
fn weights(dtype: u32, data: &[u8]) -> Vec<u8> {
    let mut words = [0_u32; 32];
    words[..2].copy_from_slice(&[1, 2]);
    words[16..21].copy_from_slice(&[0xDEAD_BEEF, dtype, data.len() as u32, 0, 128]);
    [words.map(u32::to_le_bytes).as_flattened(), data].concat()
}

#[test]
fn one_fault_gives_one_finding_at_its_token_with_a_way_out() {
    // The body, the code, the token that is marked, and a part of the way out.
    #[rustfmt::skip]
    let cases = [
        ("X y = relu(x = x) X z = relu(x = x);", "syntax", "tensor", "a statement reads"),
        ("X y = gelu(x = x, mode = string('EXACT'));", "syntax", "'", "double quotes"),
        ("X y = gelu(x = x, mode = string(“EXACT”));", "syntax", "“", "double quotes"),
        ("# relu", "syntax", "#", "`//`"),
        ("tensor<fp16, [%d]> y = relu(x = x);", "syntax", "%", "template"),
        ("X y = \u{200b}relu(x = x);", "syntax", "\u{200b}", "U+200B"),
        ("X y = matmul(x = x, y = x, transpose_x = bool(false), transpose_y = True);", "undefined-name", "True", "`bool(true)`"),
        ("X hidden = relu(x = x); X y = relu(x = hiden);", "undefined-name", "hiden", "`hidden`"),
        ("X y = relu(x = z); X z = relu(x = x);", "undefined-name", "z", "comes later"),
        ("X out = relu(x = x);", "undefined-name", "y", "define it"),
        ("X x = relu(x = x); X y = relu(x = x);", "redefined-name", "tensor", "another name"),
        ("X y = sigmod(x = x);", "unknown-operation", "sigmod", "`sigmoid`"),
        ("X y = div(x = x, y = x);", "unknown-operation", "div", "`real_div`"),
        ("X y = relu<ios14>(x = x);", "unknown-opset", "relu", "ios15"),
        ("X y = scaled_dot_product_attention<ios17>(query = x, key = x, value = x);", "not-in-opset", "scaled_dot_product_attention", "<ios18>"),
        ("X y = softmax(x = x, axes = int32(1));", "unknown-parameter", "axes", "`axis`"),
        ("X y = relu(input = x);", "unknown-parameter", "input", "are `x`"),
        ("X y = relu(x = x, x = x);", "repeated-parameter", "x", "once"),
        ("X y = add(x = x);", "missing-parameter", "add", "`y = …`"),
        ("X y = log(x = x);", "missing-parameter", "log", "epsilon = fp32(1e-45)"),
        ("tensor<float16, [1, 4, 2, 8]> y = relu(x = x);", "bad-type", "tensor", "`fp16`"),
        ("X y = select(cond = x, a = x, b = x);", "wrong-argument-type", "x", "`cast` it to bool"),
        ("X y = clip(x = x, alpha = fp16(0), beta = fp32(1));", "wrong-argument-type", "fp32", "as fp16"),
        ("X y = add(x = x, y = (x, x));", "wrong-argument-type", "(", "one value"),
        ("X y = leaky_relu(x = x, alpha = x);", "not-constant", "x", "`const`"),
        ("X y = softmax(x = x, axis = 1);", "malformed-literal", "1", "`int32(1)`"),
        ("X y = gelu(x = x, mode = \"EXACT\");", "malformed-literal", "\"EXACT\"", "string(\"EXACT\")"),
        ("X y = relu(x = x)[name = \"y\"];", "malformed-literal", "\"y\"", "string(\"y\")"),
        ("X y = add(x = x, y = tensor<fp16, [1]>([fp16(1)]));", "malformed-literal", "fp16", "bare"),
        ("X y = add(x = x, y = tensor<fp16, [8]>([1, 2]));", "malformed-literal", "[", "every element"),
        ("X y = add(x = x, y = tensor<fp16, [2, 1]>([[1, 2], []]));", "malformed-literal", "[", "every element"),
        ("X y = softmax(x = x, axis = int32(1.5));", "malformed-literal", "1.5", "an integer"),
        ("int8 y = const()[val = int8(128)];", "malformed-literal", "128", "-128 to 127"),
        ("X y = softmax(x = x, axis = int32(4));", "bad-argument", "int32", "-4 to 3"),
        ("X y = add(x = x, y = tensor<fp16, [3]>([1, 2, 3]));", "bad-argument", "tensor", "3 meets 8"),
        ("X y = reshape(x = x, shape = tensor<int32, [2]>([5, -1]));", "bad-argument", "tensor", "product"),
        ("X b = less(x = x, y = x); X y = select(cond = b, a = x, b = x);", "wrong-result-type", "tensor", "tensor<bool, [1, 4, 2, 8]>"),
        ("fp32 y = const()[val = fp16(1)];", "wrong-result-type", "fp32", "declare it fp16"),
        ("X y, X z = relu(x = x);", "wrong-result-type", "relu", "declare the results"),
    ];
    for (body, code, token, help) in cases {
        let report = check(body);
        assert_eq!(codes(&report), [code], "{body}");
        let finding = &report.findings[0];
        assert_eq!(
            (finding.class, finding.severity),
            (Class::Invalid, Severity::Error)
        );
        assert_eq!(finding.excerpt.as_ref().unwrap().marked, token, "{body}");
        assert!(finding.help.contains(help), "{body}: {}", finding.help);
        assert!(report.functions[0].placement.is_none());
    }
}

#[test]
fn a_missing_semicolon_is_shown_at_the_end_of_its_line() {
    let report = check("X z = relu(x = x) // first\nX y = relu(x = z);");
    let finding = &report.findings[0];
    let excerpt = finding.excerpt.as_ref().unwrap();
    assert_eq!((finding.line, &*excerpt.marked), (Some(3), ""));
    assert!(excerpt.before.ends_with("relu(x = x)"));
}

#[test]
fn an_allowed_syntax_error_still_leaves_the_rest_unchecked() {
    let checker = Checker {
        allow: vec![Code::Syntax],
        ..Checker::default()
    };
    let mil = program(18, "X x", "y = relu(x = x);");
    let report = checker
        .file(Path::new("model.mil"), mil.as_bytes())
        .unwrap();
    assert!(report.findings.is_empty() && report.unchecked[0].contains("syntax error"));
}

#[test]
fn what_stands_in_for_a_program_is_told_from_one() {
    let printed = check_for("h13", "main[CoreML8](%x: (1, fp16)(Tensor)) {");
    assert!(printed.findings[0].help.contains(".mlpackage"));

    const POINTER: &str = "version https://git-lfs.github.com/spec/v1\n";
    let folder = Folder::default();
    let path = folder.write("model.mil", POINTER);
    for refused in [
        Checker::default().file(&path, POINTER.as_bytes()),
        Checker::default().folder(folder.path()),
    ] {
        assert!(refused.unwrap_err().to_string().contains("git lfs pull"));
    }
}

#[test]
fn a_constant_whose_type_hides_its_length_is_not_relied_on() {
    const ZEROS: &str = "tensor<int32, [4]>([0, 0, 0, 0])";
    for (declared, written) in [("[?]", "[1]"), ("[4]", "[?]"), ("[?]", "[?]")] {
        let report = check(&format!(
            "tensor<int32, {declared}> s = const()[val = tensor<int32, {written}>([1])];
             X y = slice_by_index(x = x, begin = {ZEROS}, end = {ZEROS}, stride = s);"
        ));
        assert_eq!(report.functions[0].not_inferred["slice_by_index"], 1);
    }
}

#[test]
fn the_forms_that_direct_programs_take_are_valid() {
    let buffer = "tensor_buffer<fp16, shape=[1, 4, 2, 8], strides=[256, 64, 32, 1], interleave_factors=[1, 1, 1, 1]>";
    let body = format!(
        "X inf = tensor_buffer_to_tensor<ios17>(input = b);
         X r = ios18.relu(x = inf)[milId = uint64(0)];
         write_state<ios18>(input = s, data = r);
         {buffer} y = tensor_to_tensor_buffer<ios17>(input = r, strides = tensor<int64, [4]>([256, 64, 32, 1]));"
    );
    let mil = program(18, &format!("{buffer} b, state<{X}> s"), &body);
    let report = check_for("h13", &mil);
    assert_eq!(codes(&report), ["state-width"]);
    assert!(report.functions[0].not_inferred.is_empty());
    let wider = check_for("h13", &mil.replacen("2, 8]> inf", "2, 9]> inf", 1));
    assert!(codes(&wider).contains(&"wrong-result-type"));
}

#[test]
fn blocks_see_outer_names_and_keep_their_own() {
    let branches =
        "X y = cond(pred = p) { X a = relu(x = x); } -> (a) { X a = tanh(x = x); } -> (a);";
    let report = check_for("h13", &program(18, "X x, bool p", branches));
    assert_eq!(codes(&report), ["no-ane-path"]);
    assert_eq!(report.functions[0].not_inferred["cond"], 1);
    let leak = format!("{branches} X z = relu(x = a);");
    assert!(
        codes(&check_for("h13", &program(18, "X x, bool p", &leak))).contains(&"undefined-name")
    );
}

#[test]
fn placement_depends_on_the_chip() {
    let weight = |shape: &str| {
        format!(
            "tensor<fp16, {shape}>(BLOBFILE(path = string(\"@model_path/w\"), offset = uint64(64)))"
        )
    };
    let matmul = format!(
        "tensor<fp16, [128, 8]> y = matmul(x = x, y = {}, transpose_x = bool(false), transpose_y = bool(true));",
        weight("[8, 8192]")
    );
    let conv = |result: &str, weight: &str| {
        format!(
            "tensor<fp16, {result}> y = conv(x = x, weight = {weight}, pad_type = string(\"same\"), groups = int32(1),
             pad = tensor<int32, [2]>([0, 0]), strides = tensor<int32, [1]>([1]), dilations = tensor<int32, [1]>([1]));"
        )
    };
    // The input, the body, the code, and the first chip without the finding.
    #[rustfmt::skip]
    let cases = [
        ("X x", "X y = sin(x = x);", "needs-later-chip", Some("h15")),
        ("X x", "X y = mod(x = x, y = x);", "no-ane-path", None),
        ("X x", "tensor<int32, [1, 4, 2, 8]> y = cast(x = x, dtype = string(\"int32\"));", "int32-port", None),
        ("X x", "X y = softmax(x = x);", "omitted-default", None),
        ("fp32 x", "fp32 y = relu(x = x);", "fp32-arithmetic", None),
        ("tensor<fp16, [128, 8192]> x", &matmul, "matmul-size", Some("h15")),
        ("tensor<fp16, [16385]> x", "tensor<fp16, [16385]> y = relu(x = x);", "size-limit", Some("h16")),
        ("tensor<fp16, [1, 1, 20]> x", &conv("[1, 1, 20]", &weight("[1, 1, 14]")), "size-limit", Some("h14")),
        ("tensor<fp16, [2, 1, 4]> x", &conv("[2, 2, 4]", "x"), "dynamic-weight-batch", None),
        ("tensor<fp16, [?]> x", "tensor<fp16, [?]> y = relu(x = x);", "flexible-shape", None),
        ("tensor<fp16, [1, 1, 1, 1, 1, 2]> x", "tensor<fp16, [1, 1, 1, 1, 1, 2]> y = relu(x = x);", "rank-limit", None),
    ];
    for (input, body, code, lifted_on) in cases {
        let mut is_lifted = false;
        for target in ["h13", "h14", "h15", "h16", "h17", "h18"] {
            is_lifted |= lifted_on == Some(target);
            let report = check_for(target, &program(18, input, body));
            assert_eq!(
                codes(&report),
                [code][usize::from(is_lifted)..],
                "{body} on {target}"
            );
            let is_recorded = matches!(code, "int32-port" | "matmul-size");
            assert_eq!(report.errors, u64::from(is_recorded && !is_lifted));
        }
    }
    let rules = Code::ALL
        .iter()
        .filter(|code| code.class() != Class::Invalid);
    assert!(rules.into_iter().all(|code| code.evidence().is_some()));
}

#[test]
fn the_summary_says_where_the_program_leaves_and_returns() {
    let report = check(
        "fp16 c = const()[val = fp16(2)]; fp16 folded = sin(x = c);
         X a = mul(x = x, y = folded);
         X b = sin(x = a);
         X d = mod(x = b, y = c);
         X e = relu(x = d);
         X y = cos(x = e);",
    );
    let placement = report.functions[0].placement.as_ref().unwrap();
    assert_eq!(
        (placement.operations, placement.on_ane, placement.share),
        (5, 2, 0.4)
    );
    let detours = placement.detours.iter();
    let detours = detours.map(|it| {
        (
            it.leaves.line,
            it.operations,
            it.returns.as_ref().map(|it| &*it.operation),
        )
    });
    assert_eq!(
        Vec::from_iter(detours),
        [(Some(5), 2, Some("e")), (Some(8), 1, None)]
    );
}

#[test]
fn patterns_that_overflow_are_told_from_their_guarded_forms() {
    const LAST: &str = "axes = tensor<int32, [1]>([-1]), keep_dims = bool(true)";
    const ROW: &str = "tensor<fp16, [1, 4, 2, 1]>";
    let masked = |mask| {
        format!("X m = add(x = x, y = fp16({mask})); X y = softmax(x = m, axis = int32(-1));")
    };
    let after = |first: &str| format!("X s = {first}; X y = log(x = s, epsilon = fp16(0));");
    let mean_square = |first: &str| {
        format!(
            "X b = {first}(x = x); X s = mul(x = b, y = b); {ROW} y = reduce_mean(x = s, {LAST});"
        )
    };
    let linear = |weight| {
        format!(
            "{ROW} y = linear(x = x, weight = tensor<fp16, [1, 8]>({:?}), bias = tensor<fp16, [1]>([0]));",
            [weight; 8]
        )
    };
    let scaled = |factor| format!("X y = mul(x = x, y = fp16({factor}));");
    let stable =
        format!("{ROW} m = reduce_max(x = x, {LAST}); X d = sub(x = x, y = m); X y = exp(x = d);");
    #[rustfmt::skip]
    let cases = [
        ("infinite-mask", masked("-inf"), masked("-40000")),
        ("log-of-softmax", after("softmax(x = x, axis = int32(-1))"), after("relu(x = x)")),
        ("exp-overflow", "X y = exp(x = x);".into(), stable),
        ("exp-overflow", "X y = softplus(x = x);".into(), "X c = clip(x = x, alpha = fp16(-inf), beta = fp16(10)); X y = softplus(x = c);".into()),
        ("square-overflow", mean_square("relu"), mean_square("tanh")),
        ("matmul-overflow", linear(4096), linear(4000)),
        ("weight-overflow", scaled("0x1p+16"), scaled("0x1.ffcp+15")),
        ("weight-overflow", scaled("nan"), scaled("1e-9")),
    ];
    for (code, risky, guarded) in cases {
        let report = check(&risky);
        assert_eq!((codes(&report), report.errors), (vec![code], 0), "{risky}");
        assert_eq!(codes(&check(&guarded)), [""; 0], "{guarded}");
    }
}

#[test]
fn weights_are_read_and_compared_with_their_references() {
    let mil = program(
        18,
        "X x",
        "tensor<fp16, [8]> w = const()[val = tensor<fp16, [8]>(BLOBFILE(path = string(\"@model_path/w.bin\"), offset = uint64(64)))];
         X y = mul(x = x, y = w);",
    );
    let folder = Folder::default();
    let path = folder.write("model.mil", &mil);
    // By itself, a program may be given its weights in memory. A folder is meant to be whole.
    let alone = Checker::default().file(&path, mil.as_bytes()).unwrap();
    assert!(alone.findings.is_empty() && alone.unchecked[0].contains("w.bin"));
    assert_eq!(
        codes(&Checker::default().folder(folder.path()).unwrap()),
        ["bad-blob"]
    );

    let infinite = [[0, 0x7C], [0; 2]].repeat(4).concat();
    for (file, expected) in [
        (weights(1, &[0; 16]), &[][..]),
        (weights(1, &infinite), &["weight-overflow"]),
        (weights(2, &[0; 16]), &["bad-blob"]),
        (weights(1, &[0; 14]), &["bad-blob"]),
        (weights(1, &[0; 16])[..140].into(), &["bad-blob"]),
        (vec![0; 16], &["bad-blob"]),
    ] {
        folder.write("w.bin", file);
        let report = Checker::default().file(&path, mil.as_bytes()).unwrap();
        assert_eq!(codes(&report), expected);
        assert!(
            report
                .findings
                .iter()
                .all(|it| it.operation.as_deref() == Some("w"))
        );
    }
}

#[test]
fn core_ml_runs_elsewhere_what_the_compiler_refuses_in_each_stage() {
    let folder = Folder::default();
    let mil = program(
        18,
        "int32 x",
        "fp16 y = cast(x = x, dtype = string(\"fp16\"));",
    );
    let stage = folder.write("model0/model.mil", &mil).with_file_name("");
    assert_eq!(Checker::default().folder(&stage).unwrap().errors, 1);

    folder.write("coremldata.bin", "");
    folder.write("model1/model.espresso.net", "{}");
    let report = Checker::default().folder(folder.path()).unwrap();
    assert_eq!((report.errors, codes(&report)), (0, vec!["int32-port"]));
    assert_eq!(report.findings[0].file.as_deref(), Some("model0/model.mil"));
    assert!(report.unchecked[0].contains("model1"));
}

#[test]
fn a_neural_network_in_the_protobuf_of_a_pipeline_is_listed_as_unchecked() {
    let field = |key: &[u8], value: &[u8]| {
        let length = [0, 7, 14].map(|shift| (value.len() >> shift) as u8 | 0x80);
        [key, &length, &[0], value].concat()
    };
    let stages = [
        "coreml/matmul.mlpackage/Data/com.apple.CoreML/model.mlmodel",
        "coreml/nn.mlmodel",
    ];
    let stages = stages.map(|name| field(&[0x0A], &std::fs::read(testdata(name)).unwrap()));
    // Version 8 and an input `x`, then field 202: the pipeline.
    let head = b"\x08\x08\x12\x05\x0A\x03\x0A\x01x";
    let model = [&head[..], &field(&[0xD2, 0x0C], &stages.concat())].concat();
    let report = Checker::default()
        .file(Path::new("model.mlmodel"), &model)
        .unwrap();
    assert_eq!(
        (report.errors, &*report.functions[0].name),
        (0, "model0/main")
    );
    assert!(report.unchecked.last().unwrap().contains("stage model1/"));
}

#[test]
fn every_matmul_that_is_written_is_valid() {
    use DType::*;
    for (output, size) in [F16, F32, I32, I16, U16, I8, U8].into_iter().zip(1..) {
        let (ic, oc, seq) = (size, 3 * size, 5 * size);
        let report = check_for(
            "h13",
            &Matmul {
                ic,
                oc,
                seq,
                output,
            }
            .to_mil()
            .unwrap(),
        );
        assert_eq!(codes(&report), ["int32-port"][usize::from(output != I32)..]);
        assert!(report.functions[0].not_inferred.is_empty());
    }
}

#[test]
fn a_program_on_one_line_with_long_names_gives_an_answer_of_its_own_size() {
    let long = "n".repeat(100_000);
    let uses = (0..2000).map(|index| format!("X v{index} = add(x = x, y = missing{index});"));
    let mil = program(18, "X x", &String::from_iter(uses)).replace("main", &long);
    let report = check_for("h13", &mil);
    assert_eq!(report.errors, 2001);
    assert!(serde_json::to_string(&report).unwrap().len() < 10 * mil.len());
}

#[test]
fn damaged_programs_give_findings_and_no_panic() {
    for name in [
        "ane/syntax.mil",
        "ane/faulty.mil",
        "coreml/image.mlpackage/Data/com.apple.CoreML/model.mlmodel",
    ] {
        let path = testdata(name);
        let copies = Vec::from_iter(damaged(&std::fs::read(&path).unwrap()));
        let reports = copies
            .iter()
            .flat_map(|copy| Checker::default().file(&path, copy));
        assert!(
            reports.filter(|report| report.errors > 0).count() > copies.len() / 4,
            "{name}"
        );
    }
}

mod with_corpus {
    use halscope_testkit::{corpus, files_in};

    use super::*;

    #[test]
    #[ignore = "needs HALSCOPE_CORPUS"]
    fn programs_that_apple_wrote_or_took_have_no_error_and_all_their_types_inferred() {
        let bundles = ["FluidAudio", "coremltools", "mobius"]
            .map(|it| files_in(corpus("apple").join(it), ".mlmodelc"));
        let others = [
            files_in(corpus("apple/mobius"), ".mlpackage"),
            files_in(corpus("apple/Espresso"), ".mil"),
        ];
        for path in [bundles.concat(), others.concat()].concat() {
            let report = match std::fs::read(&path) {
                Ok(text) => Checker::default().file(&path, &text),
                Err(_) => Checker::default().folder(&path),
            };
            let report = report.unwrap();
            assert_eq!(report.errors, 0, "{path:?}: {:#?}", report.findings);
            assert!(
                report.functions[0].not_inferred.is_empty(),
                "{path:?}: {:?}",
                report.functions[0]
            );
        }
    }
}
