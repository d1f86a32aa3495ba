//! Replaying for values, beside a plain replay: `cargo bench -p halscope --bench replay`.

use std::fs;
use std::path::{Path, PathBuf};

use halscope_testkit::bench::{commands, loop_capture, minilm};
use halscope_testkit::{Folder, Program, testdata, tool};

fn main() {
    let model = minilm("minilm.ireereplay");
    let ours = [
        "run",
        "trace",
        "trace --stop-at nan",
        "trace --scratch-limit 64MiB",
        "isolate --dispatch 101 -o -",
        "shake",
    ];
    let mut rows = beside_the_runner(&model, &ours);
    rows.push(("compare", halscope("compare", &model).arg(&model)));
    commands("all-MiniLM-L6-v2, 102 dispatches", 9, rows);

    let ours = [
        "run",
        "trace",
        "trace --stop-at nan",
        "trace --reads",
        "isolate --dispatch 17 -o -",
        "verify",
        "verify --sample 256",
    ];
    for (title, name) in [
        ("The same with IR", "minilm-ir-external.ireereplay"),
        ("With IR and inline weights", "minilm-ir.ireereplay"),
    ] {
        let model = minilm(name);
        commands(title, 9, beside_the_runner(&model, &ours));
        let reproducer = halscope(ours[4], &model).exits(0).bytes;
        println!("  The reproducer has {} bytes.", reproducer.len());
    }

    let folder = Folder::default();
    let rows = beside_the_runner(&large_cache(&folder), &["trace", "trace --reads"]);
    commands("Rows of a cache of 1 GiB, with IR", 5, rows);

    let inline = minilm("minilm-inline.ireereplay");
    let rows = beside_the_runner(&inline, &["run", "trace"]);
    commands("Inline weights without IR, 269 MB", 9, rows);

    let rows = beside_the_runner(&loop_capture(500), &["run", "trace"]);
    commands("A loop of 3,500 tiny dispatches", 3, rows);

    for (name, command, turns) in [
        ("30000-rows", "run", 5),
        ("1e5-dispatches", "trace", 1),
        ("1e7-dispatches", "trace --dispatch 0", 1),
    ] {
        let rows = beside_the_runner(&unpacked(&folder, name), &[command]);
        commands(name, turns, rows);
    }
}

/// The tests' program that stores and loads rows of a cache, with 256 times as many rows.
fn large_cache(folder: &Folder) -> PathBuf {
    let source = fs::read_to_string(testdata("ir/cache.mlir")).unwrap();
    let model = folder.write("cache.mlir", source.replace("16384x", "4194304x"));
    let capture = folder.join("cache.ireereplay");
    halscope("record --input=2x64xf32=1.5 --input=2xi32=9000,3", &model)
        .env("HALSCOPE_COMPILER", tool("iree-compile"))
        .arg("-o")
        .arg(&capture)
        .exits(0);
    capture
}

/// The runner reads no compressed capture.
fn unpacked(folder: &Folder, name: &str) -> PathBuf {
    let packed = fs::read(testdata(format!("faults/{name}.ireereplay.gz"))).unwrap();
    let gzip = Program::new("gzip").arg("-d").stdin(packed);
    folder.write(name, gzip.exits(0).bytes)
}

fn beside_the_runner<'a>(capture: &Path, ours: &[&'a str]) -> Vec<(&'a str, Program)> {
    let runner = Program::new(tool("iree-run-replay")).arg("--device=local-task");
    let ours = ours.iter().map(|&line| (line, halscope(line, capture)));
    let plain = ("iree-run-replay", runner.arg(capture));
    [plain].into_iter().chain(ours).collect()
}

fn halscope(arguments: &str, capture: &Path) -> Program {
    Program::new(env!("CARGO_BIN_EXE_halscope"))
        .env("HALSCOPE_RUNNER", tool("iree-run-replay"))
        .args(arguments.split(' '))
        .arg(capture)
}
