//! Rewriting captures, beside `cp` and IREE's dumper: `cargo bench -p halscope --bench rewrite`.

use std::fs;
use std::path::Path;

use halscope_testkit::bench::{MILLION, commands, loop_capture, minilm};
use halscope_testkit::{Folder, Program, tool};

fn main() {
    let inline = minilm("minilm-inline.ireereplay");
    let flags = ["--compact", "--strip-data", "--until 100", "--compact .zst"];
    measure("all-MiniLM-L6-v2 with inline weights", &inline, &flags);
    let all = minilm("minilm-all.ireereplay");
    measure(
        "all-MiniLM-L6-v2 with its weights file captured",
        &all,
        &["--compact"],
    );
    let external = minilm("minilm.ireereplay");
    measure(
        "all-MiniLM-L6-v2 with external weights",
        &external,
        &["--embed-files", "--strip-data"],
    );
    measure(
        "1.14 million records",
        &loop_capture(MILLION),
        &["--compact", "--strip-data"],
    );
}

/// Each of `variants` is flags, and then perhaps the output's extension.
fn measure(title: &str, capture: &Path, variants: &[&str]) {
    let folder = Folder::default();
    let out = |variant: &str| folder.join(variant.replace(' ', ""));
    let mut rows = vec![
        ("cp", Program::new("cp").arg(capture).arg(out("cp"))),
        (
            "iree-dump-replay",
            Program::new(tool("iree-dump-replay")).arg(capture),
        ),
    ];
    for &variant in variants {
        let rewrite = Program::new(env!("CARGO_BIN_EXE_halscope")).arg("rewrite");
        let flags = variant.split(' ').filter(|word| !word.starts_with('.'));
        let rewrite = rewrite.arg(capture).args(flags).args(["--force", "-o"]);
        rows.push((variant, rewrite.arg(out(variant))));
    }
    let megabytes = |path: &Path| fs::metadata(path).unwrap().len() as f64 / 1e6;
    commands(&format!("{title}, {:.1} MB", megabytes(capture)), 5, rows);
    for variant in variants {
        println!("  {variant:40}{:10.1} MB written", megabytes(&out(variant)));
    }
}
