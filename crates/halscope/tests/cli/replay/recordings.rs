//! Recordings that are out of the ordinary, but run.

use halscope_testkit::capture::{Builder, Order, UNORDERED, range};
use halscope_testkit::{Folder, testdata};

use super::{replay, results};

#[test]
#[ignore = "needs IREE's runner"]
fn a_wait_without_signals_runs_on_local_task_and_is_refused_on_local_sync() {
    let mut builder = Builder::default();
    let (never, buffer) = (builder.semaphore(), builder.allocate(4));
    let waits = &[(never, 1)];
    builder.execute(0, &[], Order { waits, ..UNORDERED });
    let commands = builder.begin(true, 0);
    builder.fill(commands, range(buffer, 0, 4), 7);
    builder.end(commands);
    builder.execute(commands, &[], UNORDERED);
    builder.host_read(buffer, 0, 4);
    let folder = Folder::default();
    let capture = folder.write("c.ireereplay", builder.finish());

    assert_eq!(results(&capture, &["--timeout", "60"]), [[7; 4]]);
    replay("shake", &capture).args(["--timeout", "60"]).exits(0);
    let refused = replay("run", &capture).args(["--device", "local-sync"]);
    assert!(refused.exits(2).stderr.contains("hangs on local-sync"));
}

#[test]
#[ignore = "needs IREE's runner"]
fn each_command_tells_of_a_recording_that_ended_in_a_failed_call() {
    let (folder, capture) = (Folder::default(), testdata("faults/failed-call.ireereplay"));
    for (command, flags) in [
        ("trace", "--json"),
        ("shake", "--json"),
        ("isolate", "--dispatch 0 -o one.ireereplay"),
    ] {
        let command = replay(command, &capture).args(flags.split(' '));
        let run = command.cwd(folder.path()).exits(1);
        assert!(run.stderr.contains("failed with OUT_OF_RANGE"), "{run:?}");
        assert_eq!(run.stdout.contains("OUT_OF_RANGE"), flags == "--json");
    }
}
