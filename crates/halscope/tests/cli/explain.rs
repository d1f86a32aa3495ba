//! What happens inside a kernel: `explain`, the causes that `trace` names, and `verify --narrow`.

use std::fs;
use std::path::{Path, PathBuf};

use halscope_testkit::{Folder, Program, testdata};
use serde_json::{Value, json};

use crate::record::{Recording, record, with_iree};

fn command(capture: &Path, words: &str) -> Program {
    let (name, flags) = words.split_once(' ').unwrap();
    with_iree(name).arg(capture).args(flags.split(' '))
}

/// In its second row, 690 is squared.
fn norm() -> PathBuf {
    testdata("ir/norm-f16.ireereplay")
}

fn cause(capture: &Path, stop_at: &str) -> Value {
    let trace = command(capture, &format!("trace --json --stop-at {stop_at}"));
    trace.exits(1).json_lines().pop().unwrap()["stop"]["cause"].take()
}

/// The kind, the operation and the line of each hazard.
fn hazards(answer: &Value) -> Vec<String> {
    let all = answer["hazards"].as_array().unwrap().iter();
    let text = |it: &Value| {
        format!(
            "{} {} {}",
            it["kind"], it["operation"], it["source_line"]["line"]
        )
    };
    all.map(|it| text(it).replace('"', "")).collect()
}

/// Compiles the folder's `main.mlir` with one replacement in its IR, and records it with the original.
fn with_fault(recording: &Recording, old: &str, new: &str, input: &str) -> PathBuf {
    let folder = &recording.folder;
    let text = crate::record::stored_text(&recording.capture).unwrap();
    assert!(text.contains(old), "{old}");
    folder.write("right.mlir", &text);
    folder.write("faulty.mlir", text.replace(old, new));
    let words = [
        "faulty.mlir",
        "--ir=right.mlir",
        "-o",
        "faulty",
        "--input",
        input,
        "--",
    ];
    (with_iree("record").args(words).args([
        "--compile-from=executable-sources",
        crate::record::GENERIC_CPU,
    ]))
    .cwd(folder.path())
    .exits(0);
    folder.join("faulty")
}

const TWO_USES: &str =
    "func.func @main(%a: tensor<8xf32>, %b: tensor<8xf32>) -> (tensor<8xf32>, tensor<8xf32>) {
  %one = arith.constant dense<1.0> : tensor<8xf32>
  %0 = arith.subf %a, %one : tensor<8xf32>
  %1 = math.sqrt %0 : tensor<8xf32>
  %2 = arith.mulf %1, %a : tensor<8xf32>
  %3 = arith.subf %b, %one : tensor<8xf32>
  %4 = math.sqrt %3 : tensor<8xf32>

  // The lines of the second use are not spaced as those of the first.
  %5 = arith.mulf %4, %b : tensor<8xf32>
  return %2, %5 : tensor<8xf32>, tensor<8xf32>
}";

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn the_operation_is_named_with_its_line_in_this_use_of_a_merged_kernel() {
    let Recording { folder, capture } = record(TWO_USES, &["8xf32=4", "8xf32=-2.25"], &[]);
    let expected = json!({
        "kind": "operation", "operation": "math.sqrt", "operands": [-3.25], "terms": null,
        "source_line": {"file": "main.mlir", "line": 7},
    });
    assert_eq!(cause(&capture, "nan"), expected);
    let text = command(&capture, "trace --stop-at nan").exits(1).stdout;
    assert!(
        text.contains("`math.sqrt` of -3.25, main.mlir:7\n"),
        "{text}"
    );

    let isolated = folder.join("isolated");
    command(&capture, "isolate --dispatch 1 -o")
        .arg(&isolated)
        .exits(0);
    assert_eq!(cause(&isolated, "nan"), expected);

    // IR that the compiler has dumped by itself has no table of the uses.
    let stored = crate::record::stored_text(&capture).unwrap();
    let plain = folder.join("plain.mlir");
    fs::write(&plain, stored.split("// halscope").next().unwrap()).unwrap();
    let trace = command(&capture, "trace --json --stop-at nan --ir").arg(&plain);
    let last = trace.exits(1).json_lines().pop().unwrap();
    assert_eq!(last["stop"]["cause"]["source_line"]["unsure"], true);
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn a_nan_that_the_ir_does_not_make_is_the_kernels_fault() {
    let source = "func.func @main(%a: tensor<4xf32>) -> tensor<4xf32> {
      %0 = math.absf %a : tensor<4xf32>
      return %0 : tensor<4xf32>
    }";
    let recording = record(source, &["4xf32=nan"], &[]);
    let handed_on = json!({"kind": "operand", "read": 0, "element": [0]});
    assert_eq!(cause(&recording.capture, "nan"), handed_on);
    let faulty = with_fault(&recording, "math.absf", "math.sqrt", "4xf32=1,1,-4,1");
    assert_eq!(
        cause(&faulty, "nan"),
        json!({"kind": "kernel", "expected": 4.0})
    );
}

#[test]
#[ignore = "needs IREE's runner"]
fn an_index_out_of_range_is_reported_even_if_the_kernel_crashes() {
    const BASE: i32 = 1_234_560;
    let (folder, near) = (Folder::default(), testdata("ir/wild-index.ireereplay"));
    let with_index = |index: i32| {
        let mut bytes = fs::read(&near).unwrap();
        let at = bytes
            .windows(4)
            .position(|it| it == (BASE + 7).to_le_bytes())
            .unwrap();
        bytes[at..at + 4].copy_from_slice(&(BASE + index).to_le_bytes());
        folder.write("patched", bytes);
        folder.join("patched")
    };
    let healthy = command(&with_index(6), "trace --stop-at nan --json").exits(1);
    assert_eq!(healthy.json_lines()[0]["out_of_range"], Value::Null);

    let expected = json!({
        "operation": "tensor.extract", "source_line": {"file": "wild-index.mlir", "line": 13},
        "index": [7, 0], "shape": [7, 2],
    });
    let traced = command(&near, "trace --stop-at nan --json")
        .exits(1)
        .json_lines();
    assert_eq!(traced[0]["out_of_range"], expected);
    let verified = command(&near, "verify --json").exits(1).json();
    assert_eq!(verified["dispatches"][0]["out_of_range"], expected);

    let wild = with_index(2_000_000_000);
    for (words, code) in [("trace --stop-at nan", 2), ("verify --all", 1)] {
        let text = command(&wild, words).exits(code).stdout;
        let said = "[2000000000, 0] is out of range for the shape [7, 2] in `tensor.extract`, wild-index.mlir:13";
        assert!(text.contains(said), "{text}");
    }
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn the_largest_term_is_followed_through_strided_and_tiled_tensors() {
    let source = "func.func @main(%a: tensor<3x2xf32>, %b: tensor<3x3xf32>, %w: tensor<5x2xf32>) -> tensor<3x2xf32> {
      %0 = arith.mulf %b, %b : tensor<3x3xf32>
      %joined = tensor.concat dim(1) %a, %0 : (tensor<3x2xf32>, tensor<3x3xf32>) -> tensor<3x5xf32>
      %held = util.optimization_barrier %joined : tensor<3x5xf32>
      %zeros = arith.constant dense<0.0> : tensor<3x2xf32>
      %1 = linalg.matmul ins(%held, %w : tensor<3x5xf32>, tensor<5x2xf32>) outs(%zeros : tensor<3x2xf32>) -> tensor<3x2xf32>
      return %1 : tensor<3x2xf32>
    }";
    let inputs = ["3x2xf32=1", "3x3xf32=1,1,1,2,9,3,1,1,1", "5x2xf32=100"];
    for flags in [&[][..], &["--iree-opt-data-tiling"]] {
        let capture = record(source, &inputs, flags);
        let count = command(&capture.capture, "info --json").exits(0).json()["dispatches"].as_u64();
        let words = format!(
            "explain --json --follow --element 1,0 --dispatch {}",
            count.unwrap() - 1
        );
        let answer = command(&capture.capture, &words).exits(0).json();
        let elements = answer["elements"].as_array().unwrap();
        assert_eq!(elements[0]["value"], 9600.0);
        let last = elements.last().unwrap();
        let lead = &last["values"][last["lead"].as_u64().unwrap() as usize];
        assert_eq!(
            (&last["value"], &lead["value"]),
            (&json!(81.0), &json!(9.0)),
            "{answer}"
        );
        // The compiler may flatten an elementwise kernel.
        assert!([json!([1, 1]), json!([4])].contains(&lead["element"]));
        assert!(answer["end"].as_str().unwrap().contains("supplied by"));
    }
}

#[test]
#[ignore = "needs IREE's runner"]
fn what_cannot_be_explained_is_refused_with_the_reason() {
    for (words, said) in [
        ("--dispatch 9", "there is no such dispatch"),
        (
            "--step 1",
            "step 1 (host_write b7[0..32]) is not a dispatch",
        ),
        ("--step 99", "there is no step 99"),
        (
            "--dispatch 1 --element 2,0",
            "2x8xf16, has no element [2, 0]",
        ),
        ("--dispatch 1 --result 1", "there is no result 1"),
    ] {
        let stderr = command(&norm(), &format!("explain {words}"))
            .exits(2)
            .stderr;
        assert!(stderr.contains(said), "{stderr}");
    }
    let plain = command(&testdata("captures/mlp.ireereplay"), "explain --dispatch 0");
    assert!(plain.exits(2).stderr.contains("halscope record"));
}

#[test]
#[ignore = "needs IREE's runner"]
fn a_selector_that_chooses_nothing_is_advised_on_the_flags_that_it_has() {
    for (flags, said) in [
        ("--dispatch 99", "--dispatch counts them from 0"),
        ("--step 1", "--step counts all steps"),
        ("--kernel reduction", "--kernel takes whole names"),
        ("--scope none", "--scope takes a whole name"),
        ("--upstream-of 1", "take a step"),
        ("--dispatch 0 --kernel *_1_*", "flags narrow each other"),
    ] {
        let stderr = command(&norm(), &format!("trace {flags}")).exits(2).stderr;
        assert!(stderr.contains(said), "{flags}: {stderr}");
    }
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn the_healthy_run_predicts_the_overflow_of_the_narrow_one() {
    let expected = ["overflow arith.mulf 12", "overflow arith.addf 13"];
    let narrow = command(&norm(), "verify --json").exits(1).json();
    assert_eq!(hazards(&narrow), expected);
    assert_eq!(narrow["first"], Value::Null);

    let source = fs::read_to_string(testdata("ir/norm-f16.mlir")).unwrap();
    let wide = record(
        &source.replace("f16", "f32"),
        &["2x8xf32=1,1,1,1,1,1,1,1,1,1,1,23,1,1,1,1"],
        &[],
    );
    command(&wide.capture, "verify --json").exits(0);
    let answer = command(&wide.capture, "verify --json --narrow f16")
        .exits(1)
        .json();
    assert_eq!(hazards(&answer), expected);
    assert_eq!(answer["hazards"][0]["largest"], 690.0 * 690.0);
    assert_eq!(answer["hazards"][0]["dispatch"], 1);
    let answer = command(&wide.capture, "verify --json --narrow bf16")
        .exits(0)
        .json();
    assert!(hazards(&answer).is_empty());
    assert_eq!(answer["closest"]["operation"], "arith.addf");
    let answer = command(&wide.capture, "verify --json --narrow f8E4M3FN")
        .exits(1)
        .json();
    assert_eq!(hazards(&answer)[0], "overflow arith.mulf 6");
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn masks_and_a_sigmoid_are_no_overflow_but_a_small_epsilon_vanishes() {
    let source = "func.func @main(%x: tensor<4xf32>, %mask: tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>) {
      %masked = arith.addf %x, %mask : tensor<4xf32>
      %weights = math.exp %masked : tensor<4xf32>
      %epsilon = arith.constant dense<1.0e-12> : tensor<4xf32>
      %safe = arith.addf %weights, %epsilon : tensor<4xf32>
      %one = arith.constant dense<1.0> : tensor<4xf32>
      %negated = arith.negf %x : tensor<4xf32>
      %large = math.exp %negated : tensor<4xf32>
      %sum = arith.addf %large, %one : tensor<4xf32>
      %sigmoid = arith.divf %one, %sum : tensor<4xf32>
      return %safe, %sigmoid : tensor<4xf32>, tensor<4xf32>
    }";
    let recording = record(
        source,
        &["4xf32=1,2,-20,3", "4xf32=0,0,-inf,-3.4028234e38"],
        &[],
    );
    let answer = command(&recording.capture, "verify --json --narrow f16")
        .exits(0)
        .json();
    let mut found = hazards(&answer);
    found.sort();
    assert_eq!(
        found,
        [
            "saturation arith.addf 9",
            "saturation math.exp 8",
            "underflow arith.addf 5"
        ]
    );
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn attention_is_blamed_for_a_masked_row_but_not_for_a_nan_that_it_is_given() {
    let source = "func.func @main(%q: tensor<2x4xf32>, %k: tensor<3x4xf32>, %mask: tensor<2x3xf32>) -> tensor<2x4xf32> {
      %scale = arith.constant 0.5 : f32
      %empty = tensor.empty() : tensor<2x4xf32>
      %0 = iree_linalg_ext.attention <{indexing_maps = [affine_map<(m, n, k, l) -> (m, k)>,
          affine_map<(m, n, k, l) -> (l, k)>, affine_map<(m, n, k, l) -> (l, n)>, affine_map<(m, n, k, l) -> ()>,
          affine_map<(m, n, k, l) -> (m, l)>, affine_map<(m, n, k, l) -> (m, n)>]}>
          ins(%q, %k, %k, %scale, %mask : tensor<2x4xf32>, tensor<3x4xf32>, tensor<3x4xf32>, f32, tensor<2x3xf32>)
          outs(%empty : tensor<2x4xf32>) {
      ^bb0(%score: f32):
        iree_linalg_ext.yield %score : f32
      } -> tensor<2x4xf32>
      return %0 : tensor<2x4xf32>
    }";
    let masked = record(source, &["2x4xf32=1", "3x4xf32=2", "2x3xf32=-inf"], &[]);
    assert_eq!(
        cause(&masked.capture, "nan")["operation"],
        "iree_linalg_ext.attention"
    );
    let given = record(
        source,
        &["2x4xf32=1,1,1,1,1,1,nan,1", "3x4xf32=2", "2x3xf32=0"],
        &[],
    );
    assert_eq!(cause(&given.capture, "nan")["element"], json!([1, 2]));
}
