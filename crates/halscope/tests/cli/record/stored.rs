//! The IR that a capture stores. `v1.ireereplay` is version 1 of that format, and never changes.

use std::fs;
use std::path::PathBuf;

use halscope_capture::Capture;
use halscope_rewrite::StoredIr;
use halscope_testkit::{Folder, Program, testdata, tool};

use super::{stored_text, with_iree};
use crate::halscope;

/// After the file's header and that of its first record.
const PAYLOAD_OFFSET: usize = 24 + 96;

fn fixture() -> PathBuf {
    testdata("ir/v1.ireereplay")
}

#[test]
fn version_1_is_read() {
    let bytes = fs::read(fixture()).unwrap();
    assert!(bytes[PAYLOAD_OFFSET..].starts_with(b"HALSCOIR\x01\0\0\0MLIR"));
    let ir = StoredIr::find(&Capture::parse(&bytes).unwrap());
    let ir = ir.unwrap().unwrap();
    assert_eq!(ir.text.len(), 16_018);
    assert_eq!(ir.text.matches("\"stream.cmd.dispatch\"").count(), 2);
    assert_eq!(ir.source_name, "dense.mlir");
    assert!(ir.source.lines().nth(7).unwrap().contains("onnx.MatMul"));
    assert_eq!(ir.node_names[&8], "/fc/MatMul");
}

#[test]
fn extract_writes_it_and_that_can_be_given_again_without_a_compiler() {
    let folder = Folder::default();
    let extract = halscope().arg("extract").arg(fixture()).arg("-o");
    let manifest = extract.arg(folder.join("ir")).args(["--only=ir", "--json"]);
    let files = &manifest.exits(0).json()["files"];
    assert_eq!(files[0]["capture_offset"], PAYLOAD_OFFSET);
    assert_eq!(files[1]["name"], "imported-model.mlir");
    assert_eq!(files[1]["source_name"], "dense.mlir");
    let written = fs::read_to_string(folder.join("ir/executable-sources.mlir"));
    assert_eq!(written.ok(), stored_text(&fixture()));

    let steps = halscope().arg("steps").arg(fixture()).env("PATH", "");
    steps.arg("--ir").arg(folder.join("ir")).exits(0);
}

#[test]
fn only_stripping_drops_it() {
    let folder = Folder::default();
    let (whole, out) = (fs::read(fixture()).unwrap(), folder.join("out"));
    let torn = folder.write("torn", &whole[..whole.len() - 700]);
    let ir = stored_text(&fixture());
    for (command, input, exit, kept) in [
        (&["rewrite"][..], fixture(), 0, &ir),
        (&["rewrite", "--compact", "--upgrade"], fixture(), 0, &ir),
        (
            &["rewrite", "--embed-files", "--until=4"],
            fixture(),
            0,
            &ir,
        ),
        (&["rewrite"], torn.clone(), 1, &ir),
        (&["repair"], torn, 0, &ir),
        (&["rewrite", "--strip-data"], fixture(), 0, &None),
    ] {
        let program = halscope().args(command).arg(input).arg("--force");
        program.arg("-o").arg(&out).exits(exit);
        assert_eq!(&stored_text(&out), kept, "{command:?}");
        let steps = halscope().arg("steps").arg(&out).exits(0);
        assert!(!steps.stderr.contains("IR is not used"), "{steps:?}");
    }
    assert!(fs::read(out).unwrap().len() < whole.len() - 2000);
}

#[test]
fn ir_that_cannot_be_read_costs_only_a_warning() {
    let folder = Folder::default();
    for (at, says) in [(8, "version 3 of the format"), (400, "it is damaged")] {
        let mut bytes = fs::read(fixture()).unwrap();
        bytes[PAYLOAD_OFFSET + at] ^= 2;
        let run = halscope()
            .arg("steps")
            .arg(folder.write("changed", bytes))
            .exits(0);
        assert!(run.stderr.contains(says), "{run:?}");
        assert!(run.stdout.contains("dispatch_1_matmul"), "{run:?}");
    }
    let repair = halscope().args(["repair", "changed", "-o", "repaired"]);
    let said = repair.cwd(folder.path()).exits(0).stderr;
    assert!(said.contains("its IR is damaged"), "{said}");
    assert!(!said.contains("nothing was damaged"), "{said}");
}

#[test]
#[ignore = "needs IREE's tools"]
fn the_tools_of_iree_pass_over_it() {
    let dumped = Program::new(tool("iree-dump-replay"))
        .arg(fixture())
        .exits(0);
    assert!(dumped.stdout.contains("strict_replay_supported: yes"));
    assert_eq!(
        halscope().arg("dump").arg(fixture()).exits(0).stdout,
        dumped.stdout
    );
    let runner = Program::new(tool("iree-run-replay")).arg("--device=local-sync");
    runner.arg(fixture()).exits(0);
    with_iree("run").arg(fixture()).exits(0);
}
