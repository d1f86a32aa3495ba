//! Compiling and recording programs for a test.

use std::path::PathBuf;

use halscope_testkit::{Folder, Program, tool};

/// The flags that compile for a back end, and the device that runs it.
#[derive(Clone, Copy)]
pub(super) struct Target(&'static [&'static str], pub &'static str);

const LLVM: &[&str] = &[
    "--iree-hal-target-device=local",
    "--iree-hal-local-target-device-backends=llvm-cpu",
    "--iree-llvmcpu-target-cpu=generic",
];
pub(super) const SYNC: Target = Target(LLVM, "local-sync");
pub(super) const TASK: Target = Target(LLVM, "local-task");
pub(super) const VMVX: Target = Target(
    &[
        "--iree-hal-target-device=local",
        "--iree-hal-local-target-device-backends=vmvx",
    ],
    "local-sync",
);
pub(super) const VULKAN: Target = Target(&["--iree-hal-target-device=vulkan"], "vulkan");

/// A program that has been compiled, and run once by `iree-run-module`.
pub(super) struct Recorded {
    pub(super) folder: Folder,
    pub(super) capture: PathBuf,
    /// The bytes of its first result.
    pub(super) output: Vec<u8>,
}

impl Target {
    pub(super) fn record(self, source: &str, inputs: &[&str]) -> Recorded {
        self.record_with(&[], source, inputs)
    }

    pub(super) fn record_with(self, flags: &[&str], source: &str, inputs: &[&str]) -> Recorded {
        let folder = Folder::default();
        folder.write("main.mlir", source);
        Program::new(tool("iree-compile"))
            .args(["main.mlir", "-o", "main.vmfb"])
            .args(self.0.iter().chain(flags))
            .cwd(folder.path())
            .exits(0);
        let outputs = source.matches("// result").count().max(1);
        let run = Program::new(tool("iree-run-module"))
            .args(["--module=main.vmfb", "--function=main"])
            .args([
                &format!("--device={}", self.1),
                "--device_replay_output=main.ireereplay",
            ])
            .args(inputs.iter().map(|input| format!("--input={input}")))
            .args((0..outputs).map(|index| format!("--output=@{index}.bin")))
            .cwd(folder.path())
            .run();
        // On lavapipe, IREE 3.14 crashes as it exits, once the capture and the outputs are whole.
        let crashed_on_vulkan = self.1 == "vulkan" && run.code.is_none();
        assert!(run.code == Some(0) || crashed_on_vulkan, "{}", run.stderr);
        Recorded {
            capture: folder.join("main.ireereplay"),
            output: std::fs::read(folder.join("0.bin")).unwrap(),
            folder,
        }
    }
}

/// `x @ w`, on `4x8` and `8x4` elements of type `from`, and then `operation` into type `to`.
pub(super) fn matmul_then(from: &str, operation: &str, to: &str) -> String {
    let cast = if from == to {
        String::new()
    } else {
        format!(" to tensor<4x4x{to}>")
    };
    format!(
        "func.func @main(%x: tensor<4x8x{from}>, %w: tensor<8x4x{from}>) -> tensor<4x4x{to}> {{
          %zero = arith.constant dense<0.0> : tensor<4x4x{from}>
          %p = linalg.matmul ins(%x, %w : tensor<4x8x{from}>, tensor<8x4x{from}>)
            outs(%zero : tensor<4x4x{from}>) -> tensor<4x4x{from}>
          %r = {operation} %p : tensor<4x4x{from}>{cast}
          return %r : tensor<4x4x{to}>
        }}"
    )
}

/// Three dispatches: a product, `operation` on that and on itself, and another product.
/// Without `apart`, the compiler fuses the operation into the first product.
pub(super) fn layers(operation: &str, apart: bool) -> String {
    let barrier = match apart {
        true => "util.optimization_barrier %a : tensor<8x8xf32>",
        false => "tensor.cast %a : tensor<8x8xf32> to tensor<8x8xf32>",
    };
    format!(
        "func.func @main(%x: tensor<8x8xf32>, %w: tensor<8x8xf32>) -> tensor<8x8xf32> {{
          %zero = arith.constant dense<0.0> : tensor<8x8xf32>
          %a = linalg.matmul ins(%x, %w : tensor<8x8xf32>, tensor<8x8xf32>)
            outs(%zero : tensor<8x8xf32>) -> tensor<8x8xf32>
          %b = {barrier}
          %c = {operation} %b, %b : tensor<8x8xf32>
          %d = linalg.matmul ins(%c, %w : tensor<8x8xf32>, tensor<8x8xf32>)
            outs(%zero : tensor<8x8xf32>) -> tensor<8x8xf32>
          return %d : tensor<8x8xf32>
        }}"
    )
}

pub(super) const LAYER_INPUTS: [&str; 2] = ["8x8xf32=1.5", "8x8xf32=0.25"];

/// A product, and then a kernel that runs `body` on it and on the `i64` `%n`.
pub(super) fn kernel_with(body: &str) -> String {
    format!(
        "func.func @main(%t: tensor<8x8xf32>, %i: tensor<8xi64>) -> tensor<8xf32> {{
          %zero = arith.constant dense<0.0> : tensor<8x8xf32>
          %a = linalg.matmul ins(%t, %t : tensor<8x8xf32>, tensor<8x8xf32>)
            outs(%zero : tensor<8x8xf32>) -> tensor<8x8xf32>
          %empty = tensor.empty() : tensor<8xf32>
          %g = linalg.generic {{
            indexing_maps = [affine_map<(a) -> (a)>, affine_map<(a) -> (a)>],
            iterator_types = [\"parallel\"]
          }} ins(%i : tensor<8xi64>) outs(%empty : tensor<8xf32>) {{
          ^bb0(%k: i64, %unused: f32):
            %n = arith.index_cast %k : i64 to index
            %c0 = arith.constant 0 : index
            {body}
            linalg.yield %v : f32
          }} -> tensor<8xf32>
          return %g : tensor<8xf32>
        }}"
    )
}
