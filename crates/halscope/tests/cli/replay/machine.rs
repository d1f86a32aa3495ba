//! Failures of the machine, which are no findings, and what a killed halscope leaves behind.

use std::fs;
use std::path::PathBuf;

use halscope_testkit::{Folder, Program, Run, tool};

use super::programs::TASK;
use super::runner::{eventually, is_gone};
use super::{replay, sample, script};

/// A runner that first executes `lines`, in which `$n` counts its starts from 1.
fn counting_runner(folder: &Folder, lines: &str) -> PathBuf {
    let real = tool("iree-run-replay");
    let count = "echo >> \"$0.starts\"; n=$(wc -l < \"$0.starts\")";
    let lines = format!("{count}\n{lines}\nexec '{}' \"$@\"", real.display());
    script(folder, &lines)
}

#[track_caller]
fn assert_blames_the_machine(run: &Run, cause: &str) {
    let said = format!("{}{}", run.stdout, run.stderr);
    assert_eq!(run.code, Some(2), "{said}");
    assert!(run.stderr.contains(cause), "{said}");
    let blames = said.contains(" in step ") || said.contains(" in dispatch ");
    assert!(!blames, "{said}");
}

/// Runs each command on `mlp` with a fresh runner, and checks that none leaves a file.
fn assert_each_command_blames_the_machine(lines: &str, cause: &str) {
    for command in [
        "run",
        "trace --save tensors",
        "shake",
        "isolate --dispatch 1 -o one.ireereplay",
    ] {
        let [tools, work] = [(); 2].map(|()| Folder::default());
        let run = (crate::halscope()
            .args(command.split(' '))
            .arg(sample("mlp")))
        .env("HALSCOPE_RUNNER", counting_runner(&tools, lines))
        .env("TMPDIR", work.path())
        .cwd(work.path())
        .run();
        assert_blames_the_machine(&run, cause);
        assert!(work.names().is_empty(), "{command}");
    }
}

#[test]
#[ignore = "needs IREE's runner"]
fn a_limit_or_a_signal_from_outside_is_named() {
    let each = assert_each_command_blames_the_machine;
    each("kill -KILL $$", "SIGKILL");
    each("kill -TERM $$", "killed from outside (SIGTERM)");
    each("ulimit -f 4", "file size limit");
    each("[ $n = 1 ] && kill -SEGV $$", "did not repeat");
    each("echo 'No space left on device'; exit 1", "no space left");
}

#[test]
#[ignore = "needs IREE's runner"]
fn a_write_of_values_that_fails_is_no_steps_fault() {
    // The marks lie within the limit and the values beyond it. Without the signal, writes fail.
    let folder = Folder::default();
    let runner = counting_runner(&folder, "trap '' XFSZ; ulimit -f 4");
    let traced = replay("trace", sample("mlp")).env("HALSCOPE_RUNNER", runner);
    assert_blames_the_machine(&traced.run(), "TMPDIR");
}

#[test]
#[ignore = "needs IREE's runner"]
fn our_own_file_size_limit_is_named() {
    let limited = Program::new("sh").args(["-c", "ulimit -f 4; exec \"$@\"", "sh"]);
    let traced = (limited.args([env!("CARGO_BIN_EXE_halscope"), "trace"]))
        .arg(sample("mlp"))
        .env("HALSCOPE_RUNNER", tool("iree-run-replay"));
    assert_blames_the_machine(&traced.run(), "File too large");
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs IREE's runner"]
fn a_lack_of_memory_is_named() {
    let mut builder = halscope_testkit::capture::Builder::default();
    let buffer = builder.allocate(8 << 30);
    builder.host_write(buffer, 0, &[1; 4]);
    let folder = Folder::default();
    let capture = folder.write("large.ireereplay", builder.finish());
    let runner = counting_runner(&folder, "ulimit -v 2000000");
    let run = replay("run", capture).env("HALSCOPE_RUNNER", runner).run();
    assert_blames_the_machine(&run, "out of memory");
}

#[test]
#[ignore = "needs IREE's runner"]
fn shake_finds_nothing_in_one_killed_runner_whichever_it_is() {
    for start in 1..=8 {
        for (signal, cause) in [("KILL", "SIGKILL"), ("SEGV", "did not repeat")] {
            let folder = Folder::default();
            let lines = format!("[ $n = {start} ] && kill -{signal} $$");
            let runner = counting_runner(&folder, &lines);
            let shaken = replay("shake", sample("mlp")).env("HALSCOPE_RUNNER", runner);
            assert_blames_the_machine(&shaken.run(), cause);
        }
    }
}

#[test]
fn scratch_files_are_private_and_do_not_survive_sigkill() {
    let (folder, scratch) = (Folder::default(), Folder::default());
    let lines = "sleep 600 & echo $! > \"$0.part\"; mv \"$0.part\" \"$0.id\"; wait";
    let command = crate::halscope().arg("trace").arg(sample("mlp"));
    let mut child = (command.env("HALSCOPE_RUNNER", script(&folder, lines)))
        .env("TMPDIR", scratch.path())
        .into_command()
        .spawn()
        .unwrap();
    eventually(|| folder.join("runner.id").exists());
    let list = |tests: &[&str]| {
        let find = Program::new("find").arg(scratch.path());
        find.args(["-mindepth", "1"]).args(tests).exits(0).stdout
    };
    let all = list(&[]);
    let private = list(&["-perm", "600", "-o", "-perm", "700"]);
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(all.lines().count() > 1 && all == private, "{all}");

    let sleeper = fs::read_to_string(folder.join("runner.id")).unwrap();
    eventually(|| is_gone(&sleeper) && scratch.names().is_empty());
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn an_unpacked_system_library_does_not_stay() {
    let source = "func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
      %r = arith.mulf %x, %x : tensor<4xf32>
      return %r : tensor<4xf32>
    }";
    let flags = ["--iree-llvmcpu-link-embedded=false"];
    let recorded = TASK.record_with(&flags, source, &["4xf32=2"]);
    let scratch = Folder::default();
    replay("trace", &recorded.capture)
        .env("TMPDIR", scratch.path())
        .env("IREE_PRESERVE_DYLIB_TEMP_FILES", "1")
        .exits(0);
    assert!(scratch.names().is_empty());
}
