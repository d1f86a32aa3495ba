//! `halscope isolate`.

use std::path::Path;

use halscope_testkit::{Folder, Program, tool};

use super::{npy_data, replay, results, sample};

/// Isolates each dispatch, and checks that it then writes what it wrote in the full run.
pub(super) fn assert_each_dispatch_reproduces(capture: &Path, device: &str) {
    let (full, folder) = (Folder::default(), Folder::default());
    replay("trace", capture)
        .arg("--save")
        .arg(full.path())
        .exits(0);
    let isolated = folder.join("one.ireereplay");
    for (index, name) in full.names().iter().enumerate() {
        let command =
            replay("isolate", capture).args(["--force", "--dispatch", &index.to_string()]);
        command.arg("-o").arg(&isolated).exits(0);
        assert_eq!(
            results(&isolated, &[]),
            [npy_data(full.join(name))],
            "{capture:?} {name}"
        );

        let checked = crate::halscope().arg("check").arg(&isolated).exits(0);
        assert!(checked.stdout.contains("0 warnings"), "{}", checked.stdout);
        let stock = |name| {
            Program::new(tool(name))
                .arg(format!("--device={device}"))
                .arg(&isolated)
        };
        stock("iree-run-replay").exits(0);
        stock("iree-benchmark-replay")
            .arg("--benchmark_min_time=2x")
            .exits(0);
    }
}

#[test]
#[ignore = "needs IREE's runner"]
fn a_dispatch_alone_writes_what_it_wrote_in_the_full_run() {
    for name in [
        "nan",
        "types",
        "inplace",
        "dynamic",
        "twodev",
        "params-ref",
        "mlp-v1",
        "mlp-vmvx",
    ] {
        assert_each_dispatch_reproduces(&sample(name), "local-sync");
    }
}

#[test]
#[ignore = "needs IREE's runner"]
fn a_wrong_index_or_a_taken_name_writes_nothing() {
    let folder = Folder::default();
    let isolate = |index| {
        let command = replay("isolate", sample("mlp")).args(["--dispatch", index, "-o"]);
        command.arg(folder.join("out"))
    };
    assert!(isolate("3").exits(2).stderr.contains("3 dispatches"));
    assert!(folder.names().is_empty());
    let taken = folder.write("out", "mine");
    assert!(isolate("0").exits(2).stderr.contains("--force"));
    assert_eq!(std::fs::read(taken).unwrap(), b"mine");
}
