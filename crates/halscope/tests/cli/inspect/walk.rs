//! Which files are visited, and what becomes of those that cannot be.

use std::fs;
use std::os::unix::fs::symlink;

use halscope_testkit::{Folder, Program, testdata};
use serde_json::json;

use super::{each, inspect};

#[test]
fn folders_are_walked_in_name_order_and_formats_told_by_content() {
    let folder = Folder::default();
    folder.write(
        "b/weights.vmfb",
        fs::read(testdata("coreml/one_fp16.bin")).unwrap(),
    );
    folder.write("c.txt", fs::read(testdata("executables/mlp.vmfb")).unwrap());
    folder.write("a.hwx", "");
    let files = &inspect()
        .args([".", "--json"])
        .cwd(folder.path())
        .exits(0)
        .json()["files"];
    assert_eq!(
        each(files, "path"),
        json!(["./a.hwx", "./b/weights.vmfb", "./c.txt"])
    );
    assert_eq!(each(files, "format"), json!(["unknown", "blob", "vmfb"]));
    assert_eq!(each(files, "size"), json!([0, 256, 15480]));
}

#[test]
fn loops_pipes_and_unreadable_files_are_reported_and_passed() {
    let folder = Folder::default();
    folder.write("z/last", "text");
    symlink("..", folder.join("z/back")).unwrap();
    Program::new("mkfifo").arg(folder.join("pipe")).exits(0);
    let run = inspect().arg(".").cwd(folder.path()).exits(0);
    assert!(run.stderr.contains("./z/back: a link loop") && run.stdout.contains("./z/last"));

    symlink("itself", folder.join("itself")).unwrap();
    let json = inspect()
        .args([".", "--json"])
        .cwd(folder.path())
        .exits(1)
        .json();
    assert_eq!(
        each(&json["skipped"], "path"),
        json!(["./itself", "./pipe", "./z/back"])
    );
    assert_eq!(each(&json["files"], "path"), json!(["./z/last"]));
}

#[test]
fn a_missing_argument_fails_after_the_others_are_shown() {
    let run = inspect()
        .args(["missing", "testdata/executables/mlp.vmfb", "--json"])
        .exits(2);
    assert!(run.stderr.contains("missing: cannot be read"));
    assert_eq!(each(&run.json()["files"], "format"), json!(["vmfb"]));
}

#[test]
fn standard_input_is_read() {
    let vmfb = fs::read(testdata("executables/mlp-cuda.vmfb")).unwrap();
    assert!(
        inspect()
            .arg("-")
            .stdin(vmfb)
            .exits(0)
            .stdout
            .contains("sm_80")
    );
}

#[test]
fn names_from_files_stay_text() {
    let folder = Folder::default();
    let mut vmfb = fs::read(testdata("executables/mlp-vulkan.vmfb")).unwrap();
    for at in 0..vmfb.len() {
        if vmfb[at..].starts_with(b"main_dispatch") {
            vmfb[at..at + 10].copy_from_slice(b"../\x1b[31m\n\xff");
        }
    }
    let path = folder.write("\x1b[2J", vmfb);
    let run = inspect()
        .arg(path)
        .args(["--hex", "--scan", "--extract", "out"])
        .cwd(folder.path())
        .exits(0);
    assert!(!run.stdout.contains('\x1b') && run.stdout.contains(r"../\u{1b}[31m\n"));
    assert_eq!(folder.names(), ["\x1b[2J", "out"]);
    assert_eq!(fs::read_dir(folder.join("out")).unwrap().count(), 3);
}
