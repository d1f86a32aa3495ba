//! Comparing and extracting, beside IREE's dumper: `cargo bench -p halscope --bench diff`.

use std::path::Path;
use std::{env, fs};

use halscope_capture::{Capture, Payload};
use halscope_testkit::bench::{MILLION, commands, loop_capture, minilm};
use halscope_testkit::{Folder, Program, tool};

const RECORD_HEADER: usize = 96;

fn main() {
    // A command's peak memory starts at that of its parent, so a child of ours makes the copies.
    if let [_, task, from, to] = &env::args_os().collect::<Vec<_>>()[..]
        && task == "--change"
    {
        return fs::write(to, with_one_change(Path::new(from))).unwrap();
    }
    let folder = Folder::default();
    for (size, iterations, turns) in [("1.14", MILLION, 9), ("11.4", 10 * MILLION, 3)] {
        let capture = loop_capture(iterations);
        let copy = folder.join("copy.ireereplay");
        let change = Program::new(env::current_exe().unwrap()).arg("--change");
        change.arg(&capture).arg(&copy).exits(0);
        let diff = || halscope("diff").arg(&capture).arg(&copy);
        let found = diff().arg("--json").exits(1).json();
        assert_eq!(found["steps"].as_array().map(Vec::len), Some(1));
        let rows = vec![iree(&capture), ("diff, one change", diff())];
        commands(&format!("{size} million records"), turns, rows);
    }

    let inline = minilm("minilm-inline.ireereplay");
    let extract = halscope("extract").arg(&inline).args(["--force", "-o"]);
    let rows = vec![
        ("extract", extract.arg(folder.join("parts"))),
        ("diff", halscope("diff").arg(&inline).arg(&inline)),
    ];
    commands("all-MiniLM-L6-v2 with inline weights, 269 MB", 5, rows);
}

/// The capture, with one allocation halfway through it made larger.
fn with_one_change(capture: &Path) -> Vec<u8> {
    let mut bytes = fs::read(capture).unwrap();
    let half = bytes.len() as u64 / 2;
    let parsed = Capture::parse(&bytes).unwrap();
    let size_at = parsed.records().map(Result::unwrap).find_map(|record| {
        let is_alloca = matches!(record.payload(), Payload::QueueAlloca(_));
        // The payload starts with the size.
        (is_alloca && record.offset() > half).then(|| record.offset() as usize + RECORD_HEADER)
    });
    bytes[size_at.unwrap() + 1] += 1;
    bytes
}

fn iree(capture: &Path) -> (&'static str, Program) {
    let dump = Program::new(tool("iree-dump-replay")).arg("--format=text");
    ("iree-dump-replay", dump.arg(capture))
}

fn halscope(command: &str) -> Program {
    Program::new(env!("CARGO_BIN_EXE_halscope")).arg(command)
}
