//! Each dispatch has the line of its own site, though all here share one kernel.

use std::path::Path;

use serde_json::{Value, json};

use super::{dispatches, halscope, record, steps_of};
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
fn a_site_that_nothing_decides_is_said_to_be_unsure() {
    let source = "func.func @main(%a: tensor<8xf32>) -> tensor<8xf32> {
      %x = math.sqrt %a : tensor<8xf32>
      return %x : tensor<8xf32>
    }
    func.func @other(%a: tensor<8xf32>, %unused: i32) -> tensor<8xf32> {
      %x = math.sqrt %a : tensor<8xf32>
      return %x : tensor<8xf32>
    }";
    let recording = record(source, &["8xf32=4"], &[]);
    assert_eq!(lines(&recording.capture), json!([null]));
}
