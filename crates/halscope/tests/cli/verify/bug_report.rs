//! `isolate --mlir`: a folder that IREE's own tools take, and that says whether the fault shows.

use std::path::Path;
use std::{env, fs};

use halscope_testkit::{Folder, Program, testdata, tool};

use super::int4;
use crate::record::{GATHER, record, with_iree};
use crate::replay::patched;

pub(super) struct Reproducer {
    folder: Folder,
    pub(super) report: String,
    function: String,
}

fn isolate(capture: &Path, dispatch: u64, out: &Path) -> Program {
    let command = with_iree("isolate").arg(capture).arg("-o").arg(out);
    command.args(["--mlir", "--dispatch", &dispatch.to_string()])
}

impl Reproducer {
    pub(super) fn of(capture: &Path, dispatch: u64) -> Self {
        let folder = Folder::default();
        isolate(capture, dispatch, folder.path()).exits(0);
        let read = |name| fs::read_to_string(folder.join(name)).unwrap();
        Self {
            report: read("README.md"),
            function: read("dispatch.mlir"),
            folder,
        }
    }

    /// Runs the report's own commands, with `edit` made to them.
    #[track_caller]
    fn commands_exit(&self, code: i32, edit: (&str, &str)) {
        let commands = self.report.split("```").nth(1).unwrap();
        let commands = commands.strip_prefix("sh").unwrap().replace(edit.0, edit.1);
        let folders = ["iree-run-module", "iree-compile"].map(|it| tool(it).with_file_name(""));
        let shell = Program::new("/bin/sh").args(["-ec", &commands]);
        let shell = shell.env("PATH", env::join_paths(folders).unwrap());
        let run = shell.cwd(self.folder.path()).exits(code);
        assert!(run.stdout.contains("EXEC @main"), "{}", run.stderr);
    }

    #[track_caller]
    fn assert_right(&self, signature: &str) {
        let verdicts = ["exact", "rounding"].map(|it| format!("tried: its verdict is `{it}`"));
        assert!(
            verdicts.iter().any(|it| self.report.contains(it)),
            "{}",
            self.report
        );
        assert!(self.function.contains(signature), "{}", self.function);
        for word in ["hal.", "dispatch", "loc(", "iree_encoding"] {
            assert!(!self.function.contains(word), "{}", self.function);
        }
    }
}

const UNCHANGED: (&str, &str) = ("", "");

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn a_real_miscompile_shows_with_the_stock_tools() {
    let wrong = Reproducer::of(&int4(), 0);
    let files = ["README.md", "dispatch.mlir", "expected0.npy", "in0.npy"];
    assert_eq!(wrong.folder.names(), files);
    for words in [
        "**wrong**",
        "the fault shows",
        "int4.mlir:",
        "| `21xi8` | `6x7xi4` |",
    ] {
        assert!(wrong.report.contains(words), "{}", wrong.report);
    }
    wrong.commands_exit(1, UNCHANGED);
    wrong.commands_exit(0, ("backends=llvm-cpu", "backends=vmvx"));
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn dynamic_extents_stay_and_a_slice_is_a_result() {
    let source = "func.func @main(%a: tensor<?x3xf32>, %b: tensor<?x2xf32>) -> tensor<?x5xf32> {
      %joined = tensor.concat dim(1) %a, %b : (tensor<?x3xf32>, tensor<?x2xf32>) -> tensor<?x5xf32>
      return %joined : tensor<?x5xf32>
    }";
    let recording = record(source, &["2x3xf32=1,2,3,4,5,6", "2x2xf32=7"], &[]);
    let reproducer = Reproducer::of(&recording.capture, 0);
    reproducer.assert_right(": tensor<?x3xf32>) -> tensor<?x3xf32>");
    assert!(
        reproducer
            .report
            .contains("`2x3xf32`, inside a larger tensor")
    );
    reproducer.commands_exit(0, UNCHANGED);
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn types_that_numpy_lacks_are_converted_outside_the_kernel() {
    let source = "func.func @main(%a: tensor<4xbf16>, %flags: tensor<4xi1>) -> tensor<4xbf16> {
      %square = arith.mulf %a, %a : tensor<4xbf16>
      %chosen = arith.select %flags, %a, %square : tensor<4xi1>, tensor<4xbf16>
      return %chosen : tensor<4xbf16>
    }";
    let recording = record(
        source,
        &["4xbf16=1.1,2.3,-3.7,0.01", "4xi1=00,01,00,00"],
        &[],
    );
    let reproducer = Reproducer::of(&recording.capture, 0);
    reproducer.assert_right("-> tensor<4xf32>");
    assert!(reproducer.report.contains("| `4xf32` | `4xbf16` |"));
}

/// IREE 3.14 widens this type's negative NaN to -480.
#[test]
#[ignore = "needs IREE's compiler and runner"]
fn a_miscompiled_conversion_does_not_lose_the_report() {
    let source = "func.func @main(%a: tensor<2xi8>, %b: tensor<2xi8>) -> tensor<2xf8E4M3FN> {
      %bits = arith.xori %a, %b : tensor<2xi8>
      %floats = arith.bitcast %bits : tensor<2xi8> to tensor<2xf8E4M3FN>
      return %floats : tensor<2xf8E4M3FN>
    }";
    let recording = record(source, &["2xi8=-1,56", "2xi8=0"], &[]);
    let report = Reproducer::of(&recording.capture, 0).report;
    assert!(report.contains("the function was tried"), "{report}");
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn a_tensor_that_is_updated_in_place_is_an_argument_and_a_result() {
    let source =
        "func.func @main(%cache: tensor<4x2xf32>, %row: tensor<1x2xf32>, %at: tensor<1xi32>)
        -> tensor<4x2xf32> {
      %new = iree_linalg_ext.scatter dimension_map = [0] unique_indices(true)
        ins(%row, %at : tensor<1x2xf32>, tensor<1xi32>) outs(%cache : tensor<4x2xf32>) {
        ^bb0(%update: f32, %old: f32):
          iree_linalg_ext.yield %update : f32
      } -> tensor<4x2xf32>
      return %new : tensor<4x2xf32>
    }";
    let inputs = ["4x2xf32=1,2,3,4,5,6,7,8", "1x2xf32=9", "1xi32=2"];
    let reproducer = Reproducer::of(&record(source, &inputs, &[]).capture, 0);
    reproducer.assert_right(": tensor<4x2xf32>) -> tensor<4x2xf32>");
    let expected = fs::read(reproducer.folder.join("expected0.npy")).unwrap();
    let values = [1_f32, 2.0, 3.0, 4.0, 9.0, 9.0, 7.0, 8.0].map(f32::to_le_bytes);
    assert!(expected.ends_with(values.as_flattened()));
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn a_dispatch_that_crashes_does_so_alone() {
    let recording = record(GATHER, &["8x4xf32=2", "2xi32=7,3"], &[]);
    let [tame, wild] = [3, 2_000_000_000].map(|at| [7, at].map(i32::to_le_bytes).concat());
    let capture = patched(&recording.folder, &recording.capture, &tame, &wild);
    let report = Reproducer::of(&capture, 1).report;
    assert!(report.contains("the fault shows"), "{report}");
}

#[test]
#[ignore = "needs IREE's runner"]
fn without_a_compiler_it_says_that_it_did_not_try() {
    let folder = Folder::default();
    let command = isolate(&int4(), 0, &folder.join("out"));
    let run = command
        .env("HALSCOPE_COMPILER", "")
        .env("PATH", "")
        .exits(0);
    assert!(run.stderr.contains("was not tried"), "{}", run.stderr);
    // It is in the generic form then, which the compiler takes as well.
    let compiler = Program::new(tool("iree-compile")).arg(folder.join("out/dispatch.mlir"));
    compiler.arg("--compile-to=input").exits(0);
}

#[test]
#[ignore = "needs IREE's runner"]
fn a_refusal_leaves_nothing() {
    let folder = Folder::default();
    let out = folder.join("out");
    let refusal = isolate(&testdata("captures/mlp.ireereplay"), 0, &out).exits(2);
    assert!(refusal.stderr.contains("has no IR"));
    assert!(folder.names().is_empty());

    folder.write("README.md", "mine");
    let refusal = isolate(&int4(), 0, folder.path())
        .env("HALSCOPE_COMPILER", "")
        .exits(2);
    assert!(refusal.stderr.contains("--force"));
    assert_eq!(folder.names(), ["README.md"]);
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn an_overflow_is_named_though_the_kernel_follows_its_ir() {
    let capture = testdata("ir/norm-f16.ireereplay");
    let says = "arith.mulf, norm-f16.mlir:12 overflows f16";
    assert!(Reproducer::of(&capture, 1).report.contains(says));
    assert!(!Reproducer::of(&capture, 0).report.contains("overflows"));
}
