//! Faults that are planted in a kernel's IR before it is compiled, and judged against the original.

use std::fs;

use halscope_testkit::{Folder, Program, tool};
use serde_json::{Value, json};

use super::{verdicts, verify};
use crate::record::{GENERIC_CPU, with_iree};

const MODEL: &str = "func.func @main(%x: tensor<4x6xf32>, %w: tensor<6x5xf32>) -> tensor<4x5xf32> {
  %gain = arith.constant dense<1.5> : tensor<4x6xf32>
  %0 = arith.mulf %x, %gain : tensor<4x6xf32>
  %scaled = util.optimization_barrier %0 : tensor<4x6xf32>
  %zeros = arith.constant dense<0.0> : tensor<4x5xf32>
  %1 = linalg.matmul ins(%scaled, %w : tensor<4x6xf32>, tensor<6x5xf32>)
    outs(%zeros : tensor<4x5xf32>) -> tensor<4x5xf32>
  %product = util.optimization_barrier %1 : tensor<4x5xf32>
  %2 = math.tanh %product : tensor<4x5xf32>
  return %2 : tensor<4x5xf32>
}";

/// A folder with a capture of a model, whose kernels were compiled with these replacements.
struct Planted(Folder);

impl Planted {
    fn new(replacements: &[(&str, &str)]) -> Self {
        let inputs = ["--input=4x6xf32=0.3", "--input=6x5xf32=0.1"];
        Self::in_model(MODEL, &inputs, replacements)
    }

    fn in_model(model: &str, inputs: &[&str], replacements: &[(&str, &str)]) -> Self {
        let folder = Folder::default();
        folder.write("main.mlir", model);
        let compile = |arguments: &str| {
            let compiler = Program::new(tool("iree-compile")).args(arguments.split(' '));
            let target = ["--iree-hal-target-backends=llvm-cpu", GENERIC_CPU];
            compiler.args(target).cwd(folder.path()).exits(0);
        };
        compile("main.mlir --compile-to=executable-sources --mlir-print-debuginfo -o right.mlir");
        let mut text = fs::read_to_string(folder.join("right.mlir")).unwrap();
        for (old, new) in replacements {
            assert!(text.contains(old), "{old}");
            text = text.replace(old, new);
        }
        folder.write("faulty.mlir", text);
        compile("faulty.mlir --compile-from=executable-sources -o faulty.vmfb");
        (with_iree("record").args(inputs))
            .args(["faulty.vmfb", "--ir=right.mlir", "-o", "main.ireereplay"])
            .cwd(folder.path())
            .exits(0);
        Self(folder)
    }

    fn verify(&self, flags: &[&str]) -> Program {
        verify(self.0.join("main.ireereplay")).args(flags)
    }

    #[track_caller]
    fn answer(&self, flags: &[&str], code: i32) -> Value {
        self.verify(flags).arg("--json").exits(code).json()
    }
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn a_constant_that_is_slightly_off_is_wrong_everywhere() {
    let planted = Planted::new(&[("1.500000e+00", "1.500100e+00")]);
    let answer = planted.answer(&[], 1);
    assert_eq!(verdicts(&answer), ["wrong", "right", "right"]);
    let mismatch = &answer["dispatches"][0]["mismatches"][0];
    assert_eq!(mismatch["wrong"], 24);
    assert_eq!(mismatch["where"], "everywhere");
    let number = |key: &str| mismatch["worst"][key].as_f64().unwrap();
    assert!((number("expected") - 0.45).abs() < 1e-7 && number("bound") < 1e-7);
    assert_eq!(answer["dispatches"][0]["source_line"]["line"], 3);

    let sampled = planted.answer(&["--sample=2"], 1);
    assert_eq!(verdicts(&sampled), ["wrong", "right", "right"]);
    assert_eq!(sampled["sample"], 2);
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn a_column_that_is_never_stored_is_named() {
    let store = "iree_tensor_ext.dispatch.tensor.store %7, %2, offsets = [0, 0], sizes = [4, 5], \
                 strides = [1, 1] : tensor<4x5xf32>";
    let narrower = "%cut = tensor.extract_slice %7[0, 0] [4, 4] [1, 1] \
                    : tensor<4x5xf32> to tensor<4x4xf32>
                    iree_tensor_ext.dispatch.tensor.store %cut, %2, offsets = [0, 0], \
                    sizes = [4, 4], strides = [1, 1] : tensor<4x4xf32>";
    let text = Planted::new(&[(store, narrower)])
        .verify(&[])
        .exits(1)
        .stdout;
    let clue = "4 of 20 elements wrong (20.0%), in the last column";
    assert!(text.contains(clue) && text.contains("1 wrong"), "{text}");
}

/// The last kernel's result ends where its buffer does. What it reads past its operand is the
/// fill of new memory, which `tanh` leaves as it is.
#[test]
#[ignore = "needs IREE's compiler and runner"]
fn a_write_past_the_end_is_wrong_though_every_element_is_right() {
    let planted = Planted::new(&[
        ("tensor<20xf32>", "tensor<24xf32>"),
        ("sizes = [20]", "sizes = [24]"),
    ]);
    let answer = planted.answer(&[], 1);
    assert_eq!(verdicts(&answer), ["right", "right", "wrong"]);
    let (last, stray) = (
        &answer["dispatches"][2],
        &answer["dispatches"][2]["strays"][0],
    );
    assert_eq!(last["mismatches"], Value::Null);
    let place = json!([stray["offset"], stray["length"], stray["side"]]);
    assert_eq!(place, json!([80, 16, "after"]));
    planted.answer(&["--guard=0"], 0);
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn the_allowance_for_library_functions_can_be_tightened() {
    let two_ulps_up = "%exact = math.tanh %in : f32
        %bits = arith.bitcast %exact : f32 to i32
        %two = arith.constant 2 : i32
        %next = arith.addi %bits, %two : i32
        %5 = arith.bitcast %next : i32 to f32";
    let planted = Planted::new(&[("%5 = math.tanh %in : f32", two_ulps_up)]);
    assert_eq!(verdicts(&planted.answer(&[], 0)), ["right"; 3]);
    let strict = planted.answer(&["--library-allowance=0"], 1);
    assert_eq!(verdicts(&strict), ["right", "right", "wrong"]);
}

/// The sum is 2,048. Some order of adding could miss that by 0.5, but typically by 0.02 at most.
#[test]
#[ignore = "needs IREE's compiler and runner"]
fn an_error_that_only_the_worst_order_explains_is_suspect() {
    let model = "func.func @main(%x: tensor<2x4096xf32>) -> tensor<2xf32> {
      %zeros = arith.constant dense<0.0> : tensor<2xf32>
      %sums = linalg.reduce { arith.addf } ins(%x : tensor<2x4096xf32>)
        outs(%zeros : tensor<2xf32>) dimensions = [1]
      return %sums : tensor<2xf32>
    }";
    let dirty = [("0.000000e+00", "1.250000e-01")];
    let planted = Planted::in_model(model, &["--input=2x4096xf32=0.5"], &dirty);
    assert_eq!(verdicts(&planted.answer(&[], 0)), ["suspect"]);
    let denied = planted.answer(&["--deny=suspect"], 1);
    assert_eq!(denied["first"]["dispatch"], 0);
    let mismatch = &denied["dispatches"][0]["mismatches"][0];
    assert_eq!([&mismatch["suspect"], &mismatch["wrong"]], [2, 0]);
    let text = planted.verify(&[]).exits(0).stdout;
    assert!(text.contains("2 of 2 elements suspect"), "{text}");
}
