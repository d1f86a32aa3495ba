//! Finding the runner, and what happens when it does not come back.

use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::time::{Duration, Instant};
use std::{fs, thread};

use halscope_testkit::{Folder, Program, testdata};

use super::programs::{Recorded, TASK, kernel_with};
use super::{patched, replay, sample, script};
use crate::halscope;

#[test]
fn help_says_that_a_capture_is_a_program() {
    for command in ["run", "trace", "compare", "isolate", "shake"] {
        let help = halscope().args([command, "--help"]).exits(0).stdout;
        assert!(help.contains("A capture is a program"), "{command}");
    }
}

#[test]
fn a_missing_runner_comes_with_the_way_to_get_one() {
    let empty = Folder::default();
    let run = || {
        let command = halscope().arg("run").arg(sample("mlp"));
        command.env("PATH", empty.path()).env("HALSCOPE_RUNNER", "")
    };
    for command in [run(), run().args(["--runner", "no/such/file"])] {
        assert!(
            command
                .exits(2)
                .stderr
                .contains("pip install iree-base-runtime")
        );
    }
}

#[test]
fn devices_follow_the_executables_unless_they_are_given() {
    let folder = Folder::default();
    let runner = script(&folder, "echo \"$@\"; exit 3");
    for (name, flags, expected) in [
        ("mlp-cuda", "", "--device=cuda /"),
        ("mlp-vulkan", "", "--device=vulkan --device=local-sync /"),
        ("twodev", "", "--device=local-task --device=local-task /"),
        ("twodev", "--device a", "--device=a --device=a /"),
        (
            "twodev",
            "--device a --device b -- --c=d",
            "--device=a --device=b --c=d /",
        ),
    ] {
        let command = halscope()
            .env("HALSCOPE_RUNNER", &runner)
            .arg("run")
            .arg(sample(name));
        let said = command.args(flags.split_whitespace()).exits(2).stderr;
        assert!(said.contains(&format!("says: {expected}")), "{said}");
        assert!(said.contains("exit status 3) before step 0"), "{said}");
    }
}

#[test]
fn a_capture_that_would_hang_is_explained_and_not_run() {
    let folder = Folder::default();
    let runner = script(&folder, "touch \"$0.ran\"");
    let command = halscope()
        .arg("trace")
        .arg(testdata("damaged/never-signalled.ireereplay"));
    let said = command.arg("--runner").arg(runner).exits(2).stderr;
    assert!(
        said.contains("never-signalled") && said.contains("hangs"),
        "{said}"
    );
    assert_eq!(folder.names(), ["runner"]);
}

#[test]
fn an_interrupt_leaves_no_process_and_no_file() {
    let (folder, scratch) = (Folder::default(), Folder::default());
    let runner = script(
        &folder,
        "sleep 600 & echo $! > \"$0.part\"; mv \"$0.part\" \"$0.id\"; wait",
    );
    let command = halscope()
        .arg("trace")
        .arg(sample("mlp"))
        .arg("--runner")
        .arg(runner);
    let mut child = command
        .env("TMPDIR", scratch.path())
        .into_command()
        .spawn()
        .unwrap();
    eventually(|| folder.join("runner.id").exists());
    assert_eq!(scratch.names().len(), 1);

    let shell = |line: String| Program::new("sh").arg("-c").arg(line).run();
    shell(format!("kill -TERM {}", child.id()));
    assert_eq!(child.wait().unwrap().signal(), Some(15));
    assert!(scratch.names().is_empty());
    let sleeper = fs::read_to_string(folder.join("runner.id")).unwrap();
    eventually(|| is_gone(&sleeper));
}

pub(super) fn is_gone(process: &str) -> bool {
    let state = Program::new("ps").args(["-o", "stat=", "-p", process.trim()]);
    matches!(state.run().stdout.trim().chars().next(), None | Some('Z'))
}

pub(super) fn eventually(condition: impl Fn() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(60));
        thread::sleep(Duration::from_millis(10));
    }
}

/// Records `body` with a tame `%n`, and gives the capture a wild one.
fn wild(body: &str) -> (Recorded, PathBuf) {
    let recorded = TASK.record(
        &kernel_with(body),
        &["8x8xf32=0.5", "8xi64=3 1 4 1 5 2 6 5"],
    );
    let tame = [3_i64, 1, 4, 1, 5, 2].map(i64::to_le_bytes).concat();
    let capture = patched(
        &recorded.folder,
        &recorded.capture,
        &tame,
        &(1_i64 << 44).to_le_bytes(),
    );
    (recorded, capture)
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn a_crash_names_its_dispatch_and_keeps_what_came_before() {
    let (recorded, capture) = wild("%v = tensor.extract %a[%n, %c0] : tensor<8x8xf32>");
    let scratch = Folder::default();
    let run = replay("run", &capture)
        .arg("--json")
        .env("TMPDIR", scratch.path())
        .exits(2);
    assert_eq!(run.json()["failure"]["at"]["dispatch"], 1, "{}", run.stderr);
    assert!(scratch.names().is_empty());

    let traced = replay("trace", &capture).arg("--json").exits(2);
    assert_eq!(traced.json_lines().len(), 1);
    assert!(traced.stderr.contains("crashed") && traced.stderr.contains("dispatch 1 ("));

    let isolated = recorded.folder.join("isolated.ireereplay");
    replay("isolate", &capture)
        .args(["--dispatch", "1", "-o"])
        .arg(&isolated)
        .exits(0);
    assert!(
        replay("run", isolated)
            .exits(2)
            .stderr
            .contains("dispatch 0 (")
    );
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn a_timeout_names_its_dispatch() {
    let (_recorded, capture) = wild(
        "%c1 = arith.constant 1 : index
        %start = tensor.extract %a[%c0, %c0] : tensor<8x8xf32>
        %v = scf.for %turn = %c0 to %n step %c1 iter_args(%x = %start) -> f32 {
          %sum = arith.addf %x, %start : f32
          scf.yield %sum : f32
        }",
    );
    let traced = replay("trace", capture)
        .args(["--json", "--timeout", "3"])
        .exits(2);
    assert_eq!(traced.json_lines().len(), 1);
    let said = traced.stderr;
    assert!(
        said.contains("timeout of 3s") && said.contains("dispatch 1 ("),
        "{said}"
    );
}
