//! `repair`.

use std::fs;

use halscope_testkit::Folder;
use halscope_testkit::capture::{Builder, Order};

use crate::halscope;

#[test]
fn it_says_what_it_dropped_and_the_result_is_whole() {
    let folder = Folder::default();
    for name in ["out", "out.zst"] {
        let out = folder.join(name);
        let run = halscope()
            .args(["repair", "testdata/damaged/crash.ireereplay", "-o"])
            .arg(&out)
            .exits(0);
        for says in [
            "kept 36 records",
            "dropped the last 85 bytes",
            "may never have reached the file",
        ] {
            assert!(run.stderr.contains(says), "{run:?}");
        }
        assert_eq!(
            halscope()
                .args(["info", "--json"])
                .arg(&out)
                .exits(0)
                .json()["records"],
            36
        );
        assert_eq!(fs::read(&out).unwrap().starts_with(b"IRRP"), name == "out");
    }
}

#[test]
fn a_wait_whose_signal_was_lost_is_cut_off() {
    let mut b = Builder::default();
    let point = &[(b.semaphore(), 1)];
    let wait = b.next_record();
    b.execute(
        0,
        &[],
        Order {
            waits: point,
            signals: &[],
        },
    );
    b.execute(
        0,
        &[],
        Order {
            waits: &[],
            signals: point,
        },
    );
    let mut torn = b.finish();
    torn.pop();
    let run = halscope()
        .args(["repair", "-", "-o", "-"])
        .stdin(torn)
        .exits(0);
    assert!(run.stderr.contains("would hang the runner"));
    let info = halscope()
        .args(["info", "--json", "-"])
        .stdin(run.bytes)
        .exits(0)
        .json();
    assert!(
        info["records"] == wait && info["can_replay"] == true,
        "{info}"
    );
}

mod with_iree {
    use halscope_testkit::capture::boundaries;
    use halscope_testkit::{Program, testdata, tool};

    use super::*;

    #[test]
    #[ignore = "needs IREE's tools"]
    fn iree_takes_what_is_left_of_a_capture_torn_in_any_record() {
        let folder = Folder::default();
        let read = |name| fs::read(testdata(name)).unwrap();
        let whole = read("captures/mlp-task.ireereplay");
        let torn = boundaries(&whole)
            .into_iter()
            .map(|at| whole[..whole.len().min(at + 50)].to_vec());
        for capture in
            torn.chain(["damaged/crash.ireereplay", "damaged/crash-task.ireereplay"].map(read))
        {
            let out = folder.join(capture.len().to_string());
            halscope()
                .args(["repair", "--force", "-", "-o"])
                .arg(&out)
                .stdin(capture)
                .exits(0);
            Program::new(tool("iree-dump-replay")).arg(&out).exits(0);
            Program::new(tool("iree-run-replay"))
                .arg("--device=local-task")
                .arg(&out)
                .exits(0);
        }
    }
}
