//! Where halscope must do as IREE does: drivers, queues, mappings and remapped files.

use std::fs;
use std::path::{Path, PathBuf};

use halscope_capture::{Capture, Payload};
use halscope_testkit::{Folder, testdata, tool};

use super::{replay, results, sample, script};

fn fault(name: &str) -> PathBuf {
    testdata(format!("faults/{name}.ireereplay"))
}

/// The affinities of the command buffers and the work that a capture submits.
fn affinities(capture: &Path) -> Vec<u64> {
    let bytes = fs::read(capture).unwrap();
    let records = Capture::parse(&bytes).unwrap().records().flatten();
    let mut found = Vec::from_iter(records.filter_map(|record| match record.payload() {
        Payload::CommandBufferObject(object) => Some(object.queue_affinity),
        Payload::QueueExecute(execute) if execute.command_buffer != 0 => {
            Some(execute.queue_affinity)
        }
        Payload::Dispatch(dispatch) if !dispatch.signals.is_empty() => {
            Some(dispatch.queue_affinity)
        }
        _ => None,
    }));
    found.dedup();
    found
}

#[test]
#[ignore = "needs IREE's runner"]
fn every_rewrite_keeps_the_queue_affinity() {
    let (folder, capture) = (Folder::default(), fault("queue-affinity"));
    let out = folder.join("out.ireereplay");
    let isolate = replay("isolate", &capture).args(["--dispatch", "1", "-o"]);
    isolate.arg(&out).exits(0);
    assert_eq!(affinities(&out), [2]);
    let rewrite = replay("rewrite", &capture).args(["--compact", "--until", "9", "--force", "-o"]);
    rewrite.arg(&out).exits(0);
    assert_eq!(affinities(&out), [2]);

    let keeps_a_copy = format!(
        "for argument; do [ -f \"$argument\" ] && cp \"$argument\" '{}'; done\nexec '{}' \"$@\"",
        out.display(),
        tool("iree-run-replay").display()
    );
    let runner = script(&folder, &keeps_a_copy);
    for command in ["trace", "shake"] {
        fs::remove_file(&out).unwrap();
        replay(command, &capture)
            .arg("--runner")
            .arg(&runner)
            .exits(0);
        assert_eq!(affinities(&out), [2], "{command}");
    }
}

#[test]
fn the_driver_follows_the_executables_format() {
    let folder = Folder::default();
    let arguments = folder.join("arguments");
    let runner = script(
        &folder,
        &format!("echo \"$@\" >> '{}'; exit 1", arguments.display()),
    );
    let command = crate::halscope().arg("run").arg(fault("format-gfx942"));
    command.arg("--runner").arg(runner).run();
    assert!(
        fs::read_to_string(arguments)
            .unwrap()
            .contains("--device=amdgpu")
    );
}

#[test]
#[ignore = "needs IREE's runner"]
fn what_the_host_invalidates_in_a_persistent_mapping_is_a_result() {
    assert_eq!(results(&fault("persistent-mapping"), &[]).len(), 1);
}

#[test]
#[ignore = "needs IREE's runner"]
fn a_remap_may_end_within_a_name() {
    let folder = Folder::default();
    let capture = folder.write("a.ireereplay", fs::read(sample("params-digest")).unwrap());
    let remap = format!(
        "--replay_file_remap=par={}",
        testdata("captures/par").display()
    );
    assert_eq!(
        results(&capture, &[&remap]),
        results(&sample("params-digest"), &[])
    );
}
