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

    let inline = minilm("minilm-inline.ireereplay");
    let rows = beside_the_runner(&inline, &["run", "trace"]);
    commands("The same with inline weights, 269 MB", 9, rows);

    let rows = beside_the_runner(&loop_capture(500), &["run", "trace"]);
    commands("A loop of 3,500 tiny dispatches", 3, rows);

    let folder = Folder::default();
    for (name, command, turns) in [
        ("30000-rows", "run", 5),
        ("1e5-dispatches", "trace", 1),
        ("1e7-dispatches", "trace --dispatch 0", 1),
    ] {
        let rows = beside_the_runner(&unpacked(&folder, name), &[command]);
        commands(name, turns, rows);
    }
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
