//! What every command owes to the files that it reads and writes.

use std::fs;
use std::io::Write;

use halscope_testkit::{Folder, testdata};

use crate::halscope;

/// A whole capture in each compression, with one bit of the checksum flipped.
fn with_bad_checksums() -> [Vec<u8>; 2] {
    let capture = fs::read(testdata("captures/mlp.ireereplay")).unwrap();
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(&capture).unwrap();
    let mut zstd = zstd::Encoder::new(Vec::new(), 1).unwrap();
    zstd.include_checksum(true).unwrap();
    zstd.write_all(&capture).unwrap();
    // gzip's checksum is followed by a length.
    [(gzip.finish(), 8), (zstd.finish(), 4)].map(|(bytes, from_end)| {
        let mut bytes = bytes.unwrap();
        let at = bytes.len() - from_end;
        bytes[at] ^= 1;
        bytes
    })
}

#[test]
fn a_bad_checksum_is_damage_in_every_command() {
    let whole = testdata("captures/mlp.ireereplay");
    let json = |command, path: &_, code| {
        let program = halscope().args([command, "--json"]).arg(path);
        program.exits(code).json()
    };
    for bytes in with_bad_checksums() {
        let folder = Folder::default();
        let path = folder.write("bad", bytes);
        let info = json("info", &path, 1);
        assert_eq!(info["damaged"], true);
        assert_eq!(info["records"], json("info", &whole, 0)["records"]);
        assert_eq!(json("check", &path, 1)["findings"][0]["code"], "damaged");

        for (command, code) in [
            ("steps bad", 1),
            ("dump bad", 1),
            ("inspect bad", 1),
            ("inspect --diff bad bad", 1),
            ("diff bad bad", 1),
            ("extract bad -o extracted", 1),
            ("rewrite bad -o rewritten", 1),
            ("report bad -o page.html", 1),
            ("export bad -o trace.json", 1),
            ("repair bad -o repaired", 0),
        ] {
            let program = halscope().cwd(folder.path()).args(command.split(' '));
            let run = program.exits(code);
            let said = format!("{}{}", run.stdout, run.stderr);
            assert!(said.contains("damaged: decompression fails"), "{run:?}");
            assert!(!said.contains("nothing was damaged"), "{run:?}");
        }
    }
}

#[test]
fn force_never_replaces_the_weights_of_the_capture() {
    let folder = Folder::default();
    let [capture, weights] = ["params-ref.ireereplay", "params.irpa"]
        .map(|name| fs::read(testdata("captures").join(name)).unwrap());
    folder.write("capture", capture);
    let info = halscope()
        .cwd(folder.path())
        .args(["info", "--json", "capture"]);
    let recorded = info.run().json()["files"][0]["path"].take();
    let recorded = std::path::Path::new(recorded.as_str().unwrap());
    assert!(recorded.is_relative());
    let path = folder.write(recorded, &weights);

    for command in ["repair", "rewrite", "report", "export"] {
        let program = halscope().cwd(folder.path());
        let program = program.args([command, "capture", "--force", "-o"]);
        let run = program.arg(&path).exits(2);
        assert!(run.stderr.contains("is an input"), "{run:?}");
        assert!(fs::read(&path).unwrap() == weights);
    }
}
