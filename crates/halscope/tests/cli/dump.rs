//! `dump` as a stand-in for `iree-dump-replay`. The library's tests cover what it prints.

use std::fs;

use halscope_testkit::{Folder, Program, testdata};

use crate::halscope;

const CAPTURE: &str = "testdata/synthetic/every-record-v2.ireereplay";

fn expected(extension: &str) -> String {
    fs::read_to_string(testdata(format!("synthetic/every-record-v2.{extension}"))).unwrap()
}

#[test]
fn the_last_format_wins_wherever_it_stands() {
    let folder = Folder::default();
    let inner = folder.write(
        "inner",
        "\u{feff}# comment\r\n// comment\r\n\r\n  --format = \"jsonl\"\r\n",
    );
    // As Windows PowerShell redirects output.
    let outer = format!("\u{feff}--format=text\n--flagfile={}", inner.display());
    let outer = Vec::from_iter(outer.encode_utf16().flat_map(u16::to_le_bytes));
    let outer = folder.write("outer", outer);
    let flagfile = &*format!("--flagfile={}", outer.display());
    for (arguments, extension) in [
        (&[CAPTURE][..], "txt"),
        (&["--format=jsonl", CAPTURE], "jsonl"),
        (&[CAPTURE, "--format", "jsonl"], "jsonl"),
        (&["--format=jsonl", CAPTURE, "--format=text"], "txt"),
        (&["--format=text", flagfile, CAPTURE], "jsonl"),
        (&[flagfile, CAPTURE, "--format=text"], "txt"),
        (&["--agents_md=false", CAPTURE], "txt"),
    ] {
        let run = halscope().arg("dump").args(arguments).exits(0);
        assert!(
            run.stdout == expected(extension) && run.stderr.is_empty(),
            "{arguments:?}"
        );
    }
}

#[test]
fn a_bad_flag_file_is_explained() {
    let folder = Folder::default();
    folder.write("circle", "--flagfile=circle\n--flagfile=circle");
    folder.write("positional", "\ncapture.ireereplay");
    for (name, says) in [
        ("circle", "include itself"),
        ("positional", "positional:2"),
        ("gone", "gone"),
    ] {
        let run = halscope()
            .args(["dump", "x", "--flagfile", name])
            .cwd(folder.path())
            .exits(2);
        assert!(run.stderr.contains(says), "{run:?}");
    }
}

#[test]
fn through_a_link_the_binary_is_the_dumper() {
    let folder = Folder::default();
    let link = folder.join("iree-dump-replay");
    std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_halscope"), &link).unwrap();
    assert!(
        Program::new(&link)
            .args([CAPTURE, "--format=jsonl"])
            .exits(0)
            .stdout
            == expected("jsonl")
    );
    assert!(
        Program::new(&link)
            .arg("--agents_md")
            .exits(0)
            .stdout
            .starts_with("# halscope dump")
    );
    Program::new(&link).exits(2);
}
