//! Each dispatch has the line of its own site, though all here share one kernel.

use std::fs;
use std::path::Path;

use halscope_testkit::{Folder, testdata};
use serde_json::{Value, json};

use super::{MLP, dispatches, halscope, record, steps_of, with_ir};
use crate::record::with_iree;

/// The line of each dispatch, or null where it is unsure.
fn lines(capture: &Path) -> Value {
    let line = |dispatch: &Value| match dispatch["source_line"].get("unsure") {
        Some(_) => Value::Null,
        None => dispatch["source_line"]["line"].clone(),
    };
    dispatches(steps_of(capture)).iter().map(line).collect()
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn sites_in_one_command_buffer_are_told_apart_by_order_even_when_cut_or_isolated() {
    let source =
        "func.func @main(%a: tensor<8xf32>, %b: tensor<8xf32>) -> (tensor<8xf32>, tensor<8xf32>) {
      %x = math.sqrt %a : tensor<8xf32>
      %y = math.sqrt %b : tensor<8xf32>
      return %x, %y : tensor<8xf32>, tensor<8xf32>
    }";
    let recording = record(source, &["8xf32=4", "8xf32=9"], &[]);
    assert_eq!(lines(&recording.capture), json!([2, 3]));

    let first = dispatches(steps_of(&recording.capture))[0]["step"].to_string();
    let cut = recording.folder.join("cut.ireereplay");
    let rewrite = halscope().arg("rewrite").arg(&recording.capture);
    rewrite.args(["--until", &first, "-o"]).arg(&cut).exits(0);
    assert_eq!(lines(&cut), json!([2]));

    let alone = recording.folder.join("alone.ireereplay");
    let isolate = with_iree("isolate").arg(&recording.capture);
    isolate.args(["--dispatch=1", "-o"]).arg(&alone).exits(0);
    assert_eq!(lines(&alone), json!([3]));
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn equal_command_buffers_are_told_apart_by_the_hosts_control_flow() {
    let source = "func.func @main(%n: i32, %a: tensor<8xf32>) -> tensor<8xf32> {
      %zero = arith.constant 0 : i32
      %one = arith.constant 1 : i32
      %x = math.sqrt %a : tensor<8xf32>
      %r = scf.for %i = %zero to %n step %one iter_args(%v = %x) -> tensor<8xf32> : i32 {
        %y = math.sqrt %v : tensor<8xf32>
        %z = util.optimization_barrier %y : tensor<8xf32>
        %w = math.sqrt %z : tensor<8xf32>
        scf.yield %w : tensor<8xf32>
      }
      %e = math.exp %r : tensor<8xf32>
      return %e : tensor<8xf32>
    }";
    for flags in [&[][..], &["--iree-hal-memoization=false"]] {
        let recording = record(source, &["2", "8xf32=4"], flags);
        assert_eq!(lines(&recording.capture), json!([4, 6, 8, 6, 8, 11]));
    }
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn a_site_in_one_of_two_functions_is_unsure_unless_the_call_is_known() {
    let source = "func.func @main(%a: tensor<8xf32>) -> tensor<8xf32> {
      %x = math.sqrt %a : tensor<8xf32>
      return %x : tensor<8xf32>
    }
    func.func @other(%a: tensor<8xf32>, %unused: i32) -> tensor<8xf32> {
      %x = math.sqrt %a : tensor<8xf32>
      return %x : tensor<8xf32>
    }";
    let recording = record(source, &["8xf32=4"], &[]);
    assert_eq!(lines(&recording.capture), json!([2]));

    // The IR of another capture comes without the call.
    let attached = recording.folder.join("attached.ireereplay");
    let rewrite = halscope().arg("rewrite").arg(&recording.capture);
    let rewrite = rewrite.arg("--attach-ir").arg(&recording.capture);
    rewrite.arg("-o").arg(&attached).exits(0);
    assert_eq!(lines(&attached), json!([null]));
}

#[test]
fn diff_takes_each_kernels_line_from_the_ir_of_its_side() {
    let folder = Folder::default();
    let text = fs::read_to_string(testdata("ir/mlp.mlir")).unwrap();
    let moved = folder.write("ir.mlir", text.replace("\"mlp.mlir\"", "\"moved.mlir\""));
    let diff = with_ir("diff", MLP, "mlp.mlir").arg(testdata("captures/mlp-vmvx.ireereplay"));
    let diff = diff.arg("--ir-b").arg(moved).arg("--json").exits(1).json();
    let kernels = diff["kernels"].as_array().unwrap().iter();
    let softmax = kernels.last().unwrap();
    assert_eq!(
        softmax["a"]["source_line"],
        json!({"file": "mlp.mlir", "line": 8})
    );
    assert_eq!(
        softmax["b"]["source_line"],
        json!({"file": "moved.mlir", "line": 8})
    );
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn an_unsure_line_is_one_that_may_have_run() {
    let source = "func.func @main(%a: tensor<8xf32>, %b: tensor<8xf32>, %n: i32) -> tensor<8xf32> {
      %x = math.sqrt %a : tensor<8xf32>
      %one = arith.constant 1 : i32
      %is_one = arith.cmpi eq, %n, %one : i32
      %r = scf.if %is_one -> tensor<8xf32> {
        %y = math.sqrt %x : tensor<8xf32>
        scf.yield %y : tensor<8xf32>
      } else {
        %y = math.sqrt %b : tensor<8xf32>
        scf.yield %y : tensor<8xf32>
      }
      %both = arith.addf %r, %x : tensor<8xf32>
      return %both : tensor<8xf32>
    }";
    let recording = record(source, &["8xf32=4", "8xf32=9", "1"], &[]);
    let line = &dispatches(steps_of(&recording.capture))[1]["source_line"];
    assert_eq!(
        line,
        &json!({"file": "main.mlir", "line": 6, "unsure": true})
    );
}
