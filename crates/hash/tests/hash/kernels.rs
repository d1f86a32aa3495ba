//! What can be checked of the GPU kernels without a GPU.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use blake2::{Blake2b256, Digest as _};
use halscope_hash::Digest;

use crate::tree::reference_leaves;
use crate::{random, reference};

#[test]
fn the_ptx_was_made_from_the_present_sources() {
    let sources = concat!(
        include_str!("../../kernels/blake2b.h"),
        include_str!("../../kernels/blake2b.cu")
    );
    let digest = Digest::from(<[u8; 32]>::from(Blake2b256::digest(sources)));
    let header = include_str!("../../kernels/blake2b.ptx")
        .lines()
        .next()
        .unwrap();
    assert!(
        header.ends_with(&digest.to_string()),
        "stale: run scripts/ptx.sh"
    );
}

#[test]
#[ignore = "needs a C++ compiler"]
fn the_metal_kernels_compute_blake2b_on_the_host() {
    let (crate_root, folder) = (
        Path::new(env!("CARGO_MANIFEST_DIR")),
        tempfile::tempdir().unwrap(),
    );
    let (program, input) = (folder.path().join("host"), folder.path().join("input"));
    let compiled = Command::new("c++")
        .args([
            "-std=c++14",
            "-fno-strict-aliasing",
            "-Wno-attributes",
            "-Itests/metal",
            "tests/metal/host.cpp",
            "-o",
        ])
        .arg(&program)
        .current_dir(crate_root)
        .status();
    assert!(compiled.unwrap().success());

    let run = |kernel: &str, len: usize, count: usize, start: usize| {
        let data = random(count as u64, start + len * count);
        fs::write(&input, &data).unwrap();
        let output = Command::new(&program)
            .arg(kernel)
            .args([len, count, start].map(|number| number.to_string()))
            .stdin(File::open(&input).unwrap())
            .output()
            .unwrap();
        let expected = match kernel {
            "leaves" => reference_leaves(&data[start..]),
            _ => reference(len, &data[start..]),
        };
        let case = format!("{kernel}, {count} of {len} bytes at {start}");
        assert!(output.status.success(), "wrote too much: {case}");
        assert!(output.stdout == expected, "{case}");
    };
    for kernel in ["v1", "v2", "v3", "v4"] {
        [1, 2, 101]
            .into_iter()
            .for_each(|count| run(kernel, 32, count, 0));
    }
    // Records of an odd length start at every alignment.
    for len in (1..=33).chain([112, 113, 127, 128, 129, 256, 1000]) {
        run("records", len, 17, 0);
        run("records", len, 2, 5);
    }
    for len in [1, 128, 16_383, 16_384, 16_385, 50_000] {
        [0, 1, 8, 15]
            .into_iter()
            .for_each(|start| run("leaves", len, 1, start));
    }
}
