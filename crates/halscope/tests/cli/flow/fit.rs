//! IR of another build is refused, and a kernel that the IR lacks is counted.

use serde_json::json;

use super::{MLP, Mlp, with_ir};

fn assert_refused(mlp: &Mlp, kernel: &str, reason: &str) {
    let stderr = mlp.run("steps").stderr;
    let named = stderr.contains("another build") && stderr.contains(&format!("`{kernel}"));
    assert!(named && stderr.contains(reason), "{stderr}");
}

#[test]
fn every_command_refuses_the_ir_of_another_model() {
    for command in ["info", "steps", "check"] {
        let stderr = with_ir(command, MLP, "params.mlir").exits(2).stderr;
        assert!(
            stderr.contains("`main_dispatch_0_matmul_4x32x16_f32` does not fit"),
            "{stderr}"
        );
    }
}

#[test]
fn a_kernel_with_other_shapes_is_refused() {
    let mut mlp = Mlp::default();
    mlp.kernels[1].0 = "main_dispatch_1_matmul_4x8x64_f32";
    assert_refused(
        &mlp,
        mlp.kernels[1].0,
        "`main_dispatch_1_matmul_4x8x32_f32` in its place",
    );
}

#[test]
fn a_kernel_with_other_constants_is_refused() {
    let mut mlp = Mlp::default();
    mlp.kernels[2].1 = 1;
    assert_refused(
        &mlp,
        "main_dispatch_2",
        "1 constants, and in the IR 2 and 0",
    );
}

#[test]
fn another_layout_of_scratch_memory_is_refused() {
    for size in [576, 704] {
        let mlp = Mlp {
            scratch_size: size,
            scratch_bound: [size; 3],
            ..Mlp::default()
        };
        assert_refused(&mlp, "main_dispatch_0", "bindings of");
    }
}

#[test]
fn a_kernel_that_the_ir_lacks_is_counted_and_raises_no_alarm() {
    let mut mlp = Mlp::default();
    mlp.kernels[1].0 = "handwritten";
    assert_eq!(
        mlp.run("info").json()["ir"],
        json!({"kernels": 3, "covered": 2})
    );
    assert_eq!(mlp.run("check").json()["findings"], json!([]));
    let steps = mlp.run("steps").json_lines();
    assert_eq!(steps[9].get("reads"), None);
    assert_eq!(steps[10]["reads"][0]["from"], json!([9]));
}
