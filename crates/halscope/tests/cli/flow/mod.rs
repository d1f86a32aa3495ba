//! What the IR adds to the commands that run nothing: tensors, data flow, sites and findings.

mod check;
mod fit;
mod sites;

use std::fs;
use std::path::Path;

use halscope_testkit::capture::{Builder, Ref, UNORDERED, range};
use halscope_testkit::{Folder, Program, testdata, tool};
use serde_json::{Value, json};

use super::halscope;
use super::record::record;

/// A command on a capture, with IR from `testdata/ir`.
fn with_ir(command: &str, capture: impl AsRef<Path>, ir: &str) -> Program {
    let ir = testdata("ir").join(ir);
    (halscope().arg(command).arg(testdata(capture)))
        .arg("--ir")
        .arg(ir)
}

fn dispatches(steps: Program) -> Vec<Value> {
    let mut steps = steps.arg("--json").exits(0).json_lines();
    steps.retain(|step| step["kind"] == "dispatch");
    steps
}

fn steps_of(capture: &Path) -> Program {
    halscope().arg("steps").arg(capture)
}

const MLP: &str = "captures/mlp-task.ireereplay";

/// The capture that `mlp.mlir` would make, to be spoilt before it is written.
struct Mlp {
    /// Each kernel's name and its counts of constants and bindings.
    kernels: [(&'static str, u16, u16); 3],
    /// The dispatches that are recorded.
    dispatched: Vec<usize>,
    scratch_size: u64,
    /// How much of the scratch buffer each dispatch is given.
    scratch_bound: [u64; 3],
    has_barriers: bool,
}

impl Default for Mlp {
    fn default() -> Self {
        Self {
            kernels: [
                ("main_dispatch_0_matmul_4x32x16_f32", 0, 3),
                ("main_dispatch_1_matmul_4x8x32_f32", 0, 3),
                (
                    "main_dispatch_2_softmax_4x8xf32_dispatch_tensor_store",
                    0,
                    2,
                ),
            ],
            dispatched: vec![0, 1, 2],
            scratch_size: 640,
            scratch_bound: [640; 3],
            has_barriers: true,
        }
    }
}

impl Mlp {
    fn run(&self, command: &str) -> halscope_testkit::Run {
        let mut builder = Builder::default();
        let executable = builder.executable(&self.kernels);
        let [x, w1, w2] = [256, 2048, 1024].map(|size| {
            let buffer = builder.allocate(size);
            builder.host_write(buffer, 0, &vec![1; size as usize]);
            range(buffer, 0, size)
        });
        let (result, scratch) = (builder.allocate(128), builder.allocate(self.scratch_size));
        let [a, b, c] = self.scratch_bound.map(|length| range(scratch, 0, length));
        let bindings: [&[Ref]; 3] = [&[x, w1, a], &[b, w2, b], &[c, range(result, 0, 128)]];
        let commands = builder.begin(true, 0);
        for &kernel in &self.dispatched {
            let constants = vec![0; self.kernels[kernel].1.into()];
            builder.dispatch(
                commands,
                (executable, kernel as u32),
                &constants,
                bindings[kernel],
            );
            if self.has_barriers {
                builder.barrier(commands);
            }
        }
        builder.end(commands);
        builder.execute(commands, &[], UNORDERED);
        let folder = Folder::default();
        let capture = folder.write("mlp.ireereplay", builder.finish());
        with_ir(command, capture, "mlp.mlir").arg("--json").run()
    }
}

#[test]
fn a_dispatch_has_its_tensors_and_their_writers() {
    let found = dispatches(with_ir("steps", MLP, "mlp.mlir"));
    let reads = json!([
        {"buffer": 12, "offset": 0, "length": 512, "dtype": "f32", "shape": [4, 32], "strides": [32, 1], "from": [8]},
        {"buffer": 8, "offset": 0, "length": 1024, "dtype": "f32", "shape": [32, 8], "strides": [8, 1], "from": [5]},
    ]);
    assert_eq!(found[1]["reads"], reads);
    let writes = json!([
        {"buffer": 12, "offset": 512, "length": 128, "dtype": "f32", "shape": [4, 8], "strides": [8, 1]},
    ]);
    assert_eq!(found[1]["writes"], writes);
    assert_eq!(found[2]["reads"][0]["from"], json!([9]));
    assert_eq!(
        found[2]["source_line"],
        json!({"file": "mlp.mlir", "line": 8})
    );
}

#[test]
fn the_selector_follows_data_both_ways() {
    let chosen = |flags: &[&str]| -> Value {
        let steps = with_ir("steps", MLP, "mlp.mlir").args(flags).arg("--json");
        let steps = steps.exits(0).json_lines();
        steps.iter().map(|step| step["step"].clone()).collect()
    };
    assert_eq!(chosen(&["--upstream-of=9"]), json!([1, 3, 5, 8, 9]));
    assert_eq!(
        chosen(&["--downstream-of=5"]),
        json!([5, 9, 10, 13, 14, 15])
    );
    assert_eq!(
        chosen(&["--downstream-of=3", "--upstream-of=10"]),
        json!([3, 8, 9, 10])
    );
    assert_eq!(
        chosen(&["--upstream-of=14", "--kernel=*matmul*"]),
        json!([8, 9])
    );
}

#[test]
fn a_step_that_could_be_taken_for_a_dispatch_is_pointed_out() {
    let said = |flag| with_ir("steps", MLP, "mlp.mlir").arg(flag).exits(0).stderr;
    let note = "--downstream-of 1 means step 1; for dispatch 1, give its step, 9";
    assert!(said("--downstream-of=1").contains(note));
    assert_eq!(said("--upstream-of=9"), "");
}

#[test]
fn only_the_inputs_upstream_of_a_step_are_extracted() {
    let folder = Folder::default();
    let extract = with_ir("extract", MLP, "mlp.mlir").args(["--only=inputs", "--upstream-of=8"]);
    extract.arg("-o").arg(folder.path()).exits(0);
    let names = ["input-step1.bin", "input-step3.bin", "manifest.json"];
    assert_eq!(folder.names(), names);
}

#[test]
#[ignore = "needs IREE's runner"]
fn a_trace_follows_data_both_ways() {
    for (flag, steps) in [("--upstream-of=9", [8, 9]), ("--downstream-of=5", [9, 10])] {
        let trace = with_ir("trace", MLP, "mlp.mlir").args([flag, "--json"]);
        let trace = trace.env("HALSCOPE_RUNNER", tool("iree-run-replay"));
        let lines = trace.exits(0).json_lines();
        assert_eq!(
            Vec::from_iter(lines.iter().map(|line| &line["step"])),
            steps
        );
    }
}

#[test]
fn data_is_not_followed_without_ir_or_from_a_step_that_is_not_there() {
    let blind = steps_of(&testdata(MLP)).arg("--upstream-of=9").exits(2);
    assert!(blind.stderr.contains("--ir gives it"), "{}", blind.stderr);
    let beyond = with_ir("steps", MLP, "mlp.mlir").arg("--downstream-of=16");
    assert!(beyond.exits(2).stderr.contains("there is no step 16"));
}

#[test]
fn weights_have_the_names_of_their_archive() {
    // Away from its archive, only the IR names what `params-ranges` reads.
    let folder = Folder::default();
    let beside = |policy| testdata(format!("captures/params-{policy}.ireereplay"));
    let moved = folder.write("moved", fs::read(beside("ranges")).unwrap());
    let without_ir = steps_of(&beside("ref")).arg("--json").exits(0).json_lines();
    assert_eq!(without_ir[1]["parameter"], "w");
    for capture in [beside("ref"), beside("all"), moved] {
        let steps = with_ir("steps", &capture, "params.mlir").arg("--json");
        let steps = steps.exits(0).json_lines();
        assert_eq!([&steps[1]["parameter"], &steps[3]["parameter"]], ["w", "b"]);
        let reads = &steps[8]["reads"];
        assert_eq!(reads[0].get("parameter"), None);
        assert_eq!(reads[1]["parameter"], "w", "{capture:?}");
    }
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn a_read_of_joined_columns_is_from_both_writers_and_they_do_not_race() {
    let source = "func.func @main(%a: tensor<4x3xf32>, %b: tensor<4x2xf32>, %w: tensor<5x7xf32>) -> tensor<4x7xf32> {
      %x = math.exp %a : tensor<4x3xf32>
      %y = math.sqrt %b : tensor<4x2xf32>
      %both = tensor.concat dim(1) %x, %y : (tensor<4x3xf32>, tensor<4x2xf32>) -> tensor<4x5xf32>
      %zero = arith.constant dense<0.0> : tensor<4x7xf32>
      %r = linalg.matmul ins(%both, %w : tensor<4x5xf32>, tensor<5x7xf32>) outs(%zero : tensor<4x7xf32>) -> tensor<4x7xf32>
      return %r : tensor<4x7xf32>
    }";
    let recording = record(source, &["4x3xf32=1", "4x2xf32=1", "5x7xf32=1"], &[]);
    let found = dispatches(steps_of(&recording.capture));
    let [.., left, right, product] = &found[..] else {
        panic!("{found:?}");
    };
    assert_eq!(left["writes"][0]["strides"], json!([5, 1]));
    assert_eq!(
        product["reads"][0]["from"],
        json!([left["step"], right["step"]])
    );
    halscope().arg("check").arg(&recording.capture).exits(0);
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn a_tiled_tensor_has_its_logical_shape_and_no_strides() {
    let source = fs::read_to_string(testdata("captures/mlp.mlir")).unwrap();
    let inputs = ["4x16xf32=1", "16x32xf32=1", "32x8xf32=1"];
    let flags = ["--iree-opt-data-tiling"];
    let recording = record(&source, &inputs, &flags);
    let found = dispatches(steps_of(&recording.capture));
    let writes = found.iter().map(|dispatch| &dispatch["writes"][0]);
    let tiled: Vec<_> = writes.filter(|write| write["tiling"].is_object()).collect();
    assert!(
        tiled.iter().any(|write| write["shape"] == json!([16, 32])),
        "{found:?}"
    );
    assert!(tiled.iter().all(|write| write["strides"].is_null()));
    halscope().arg("check").arg(&recording.capture).exits(0);
}
