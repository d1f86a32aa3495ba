//! What can be checked of the GPU kernels without a GPU.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use blake2::{Blake2b256, Digest as _};
use halscope_hash::Digest;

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
            "-Wno-attributes",
            "-Itests/metal",
            "tests/metal/host.cpp",
            "-o",
        ])
        .arg(&program)
        .current_dir(crate_root)
        .status();
    assert!(compiled.unwrap().success());

    let variants = ["v1", "v2", "v3", "v4"].map(|kernel| (kernel, 32));
    let records = [1, 8, 33, 127, 128, 129, 256, 1000].map(|len| ("records", len));
    for (kernel, len) in variants.into_iter().chain(records) {
        for count in [1, 2, 101] {
            let data = random(count as u64, len * count);
            fs::write(&input, &data).unwrap();
            let output = Command::new(&program)
                .args([kernel, &len.to_string(), &count.to_string()])
                .stdin(File::open(&input).unwrap())
                .output()
                .unwrap();
            assert!(
                output.status.success(),
                "{kernel} wrote past {count} digests"
            );
            assert!(
                output.stdout == reference(len, &data),
                "{kernel}, {count} of {len} bytes"
            );
        }
    }
}
