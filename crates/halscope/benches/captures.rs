//! Reading captures, beside IREE's dumper: `cargo bench -p halscope --bench captures`.

use std::ffi::OsStr;
use std::path::Path;

use halscope_testkit::bench::{MILLION, commands, loop_capture, minilm};
use halscope_testkit::{Program, tool};

fn main() {
    for (size, iterations, turns) in [("1.14", MILLION, 9), ("11.4", 10 * MILLION, 3)] {
        let capture = loop_capture(iterations);
        let text = ["dump", "info", "check", "steps"].map(|command| halscope(command, &capture));
        let mut rows = vec![iree("--format=text", &capture)];
        rows.extend(text);
        commands(&format!("{size} million records, text"), turns, rows);
        let rows = vec![
            iree("--format=jsonl", &capture),
            halscope("dump --format=jsonl", &capture),
            halscope("steps --json", &capture),
        ];
        commands(&format!("{size} million records, JSON Lines"), turns, rows);
    }
    let inline = minilm("minilm-inline.ireereplay");
    let rows = vec![iree("--format=text", &inline), halscope("info", &inline)];
    commands("all-MiniLM-L6-v2 with inline weights, 269 MB", 25, rows);
}

fn iree(flag: &str, capture: &Path) -> (&'static str, Program) {
    (
        "iree-dump-replay",
        program(tool("iree-dump-replay"), flag, capture),
    )
}

fn halscope<'a>(arguments: &'a str, capture: &Path) -> (&'a str, Program) {
    (
        arguments,
        program(env!("CARGO_BIN_EXE_halscope"), arguments, capture),
    )
}

fn program(path: impl AsRef<OsStr>, arguments: &str, capture: &Path) -> Program {
    Program::new(path).args(arguments.split(' ')).arg(capture)
}
