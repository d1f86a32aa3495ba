//! Compiles the library that is injected into a runner on CUDA. Where it cannot be built, which is
//! off Linux or without a linker for the target, its file is left empty.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

const SOURCE: &str = "src/timing/cupti/injected.rs";

fn main() {
    println!("cargo::rerun-if-changed={SOURCE}");
    let [rustc, out, host, target, os] =
        ["RUSTC", "OUT_DIR", "HOST", "TARGET", "CARGO_CFG_TARGET_OS"]
            .map(|name| env::var(name).expect("Cargo sets it for build scripts"));
    let library = Path::new(&out).join("injected.so");
    let linker = env::var("RUSTC_LINKER").ok();
    // musl's targets link statically, and NVIDIA's driver needs glibc.
    if os != "linux" || !target.contains("-gnu") || (host != target && linker.is_none()) {
        return fs::write(library, []).expect("OUT_DIR can be written to");
    }
    let status = Command::new(rustc)
        .args([
            SOURCE,
            "--edition=2024",
            "--crate-type=cdylib",
            "--target",
            &target,
        ])
        .args(["-Copt-level=s", "-Cpanic=abort", "-Cstrip=symbols"])
        .args(linker.map(|linker| format!("-Clinker={linker}")))
        .arg("-o")
        .arg(library)
        .status();
    assert!(
        status.is_ok_and(|status| status.success()),
        "cannot compile {SOURCE}"
    );
}
