//! With the feature `wheel`, puts the `halscope` executable where maturin packs it.
//!
//! maturin builds a library or an executable, never both. Under pip, `wheel/backend.py` has built
//! the executable in the same target folder. Plain `maturin build` holds that folder's lock by now,
//! so it is built here, in another.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

fn main() {
    if !cfg!(feature = "wheel") {
        println!("cargo::rerun-if-changed=build.rs");
        return;
    }
    let packed = "wheel/data/scripts/halscope";
    let executable = env::var_os("HALSCOPE_EXECUTABLE").map_or_else(build, PathBuf::from);
    fs::copy(&executable, packed).expect("the executable can be copied");
    // Cargo cannot know when the executable is stale, and a missing file makes it always ask.
    println!("cargo::rerun-if-changed={packed}.missing");
}

fn build() -> PathBuf {
    let [cargo, out, target, profile] = ["CARGO", "OUT_DIR", "TARGET", "PROFILE"]
        .map(|name| env::var(name).expect("Cargo sets it for build scripts"));
    let status = Command::new(cargo)
        .args(["build", "--locked", "--package", "halscope"])
        .args(["--target", &target, "--target-dir", &out])
        .args((profile == "release").then_some("--release"))
        .status();
    assert!(
        status.is_ok_and(|status| status.success()),
        "cannot build the executable"
    );
    Path::new(&out).join(target).join(profile).join("halscope")
}
