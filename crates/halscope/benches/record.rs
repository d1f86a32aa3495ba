//! `record`, beside IREE's tools used by hand: `cargo bench -p halscope --bench record`.

use std::path::Path;

use halscope_testkit::bench::{commands, minilm};
use halscope_testkit::{Folder, Program, files_in, testdata, tool};

/// Takes the model and then the runtime's flags. IREE's tools fail with 1, which would pass for a
/// finding.
const BY_HAND: &str = r#"trap 'test $? = 0 || exit 2' EXIT
model=$1; shift
case $model in *.onnx) "$IMPORT" "$model" -o model.mlir; model=model.mlir; esac
"$COMPILE" "$model" -o model.vmfb --iree-hal-target-device=local \
  --iree-hal-local-target-device-backends=llvm-cpu --iree-llvmcpu-target-cpu=host
"$RUN" --module=model.vmfb --device=local-task --device_replay_output=by-hand.ireereplay "$@""#;

fn main() {
    compare(&testdata("captures/mlp.mlir"), "main", "mlp.in", 9);
    for (name, function) in [("minilm", "torch_jit"), ("resnet", "main")] {
        compare(&minilm(&format!("{name}/model.onnx")), function, "in", 3);
    }
}

/// The inputs are the arrays beside the model whose names start with `prefix`.
fn compare(model: &Path, function: &str, prefix: &str, turns: usize) {
    let folder = Folder::default();
    let mut arrays = files_in(model.parent().unwrap(), ".npy");
    arrays.retain(|path| (path.file_name().unwrap().to_string_lossy()).starts_with(prefix));
    let flags: Vec<_> = (arrays.iter())
        .map(|path| format!("--input=@{}", path.display()))
        .chain([format!("--function={function}")])
        .collect();

    let by_hand = Program::new("sh")
        .args(["-ec", BY_HAND, "sh"])
        .env("IMPORT", tool("iree-import-onnx"))
        .env("COMPILE", tool("iree-compile"))
        .env("RUN", tool("iree-run-module"));
    let record = Program::new(env!("CARGO_BIN_EXE_halscope"))
        .args(["record", "--force", "-o", "recorded.ireereplay"])
        .env("HALSCOPE_COMPILER", tool("iree-compile"))
        .env("HALSCOPE_RUNNER", tool("iree-run-replay"));
    let rows = [("by hand", by_hand), ("record", record)]
        .map(|(name, program)| (name, program.arg(model).args(&flags).cwd(folder.path())));
    commands(&model.display().to_string(), turns, rows.into());
}
