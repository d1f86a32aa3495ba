//! What the first release offered is still offered: its flags, exit codes and JSON keys.
//!
//! The files in `snapshots/` were recorded from that release's binary, commit a77fcdb. To record a
//! new case, run these tests with `HALSCOPE_RECORD_FROM` naming that binary.

mod cases;
mod documented;
mod flags;
mod shape;

use std::path::PathBuf;
use std::{env, fs};

use halscope_testkit::root;

const FIRST_RELEASE: &str = include_str!("first-release.cases");
const LATER: &str = include_str!("later.cases");

fn recording_from() -> Option<PathBuf> {
    env::var_os("HALSCOPE_RECORD_FROM").map(PathBuf::from)
}

fn binary() -> PathBuf {
    recording_from().unwrap_or_else(|| env!("CARGO_BIN_EXE_halscope").into())
}

/// The snapshot of this name. When recording, `current` becomes the snapshot first.
fn snapshot(name: &str, current: &str) -> String {
    let folder = root().join("crates/halscope/tests/cli/compatibility/snapshots");
    let path = folder.join(name.replace(' ', "-") + ".txt");
    if recording_from().is_some() {
        fs::write(&path, current).unwrap();
    }
    fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

fn check_cases(with_iree: bool) {
    let mut groups = cases::groups(FIRST_RELEASE);
    groups.retain(|group| group.needs_iree() == with_iree);
    assert!(!groups.is_empty());
    let mut faults = Vec::new();
    for group in groups {
        let outputs = group.run(&binary());
        faults.extend(outputs.wrong_exits);
        if !group.name.ends_with("exit codes") {
            let now = shape::shape_of(&outputs.documents);
            let breaks = shape::breaks(&snapshot(group.name, &shape::to_text(&now)), &now);
            faults.extend(breaks.iter().map(|why| format!("{}: {why}", group.name)));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn exit_codes_and_keys_are_kept() {
    check_cases(false);
}

#[test]
#[ignore = "needs IREE's runner"]
fn exit_codes_and_keys_of_commands_that_run_a_capture_are_kept() {
    check_cases(true);
}

#[test]
fn commands_and_flags_are_kept() {
    let now = flags::flags_of(&binary());
    let text: String = now.iter().map(|line| format!("{line}\n")).collect();
    let before = snapshot("flags", &text);
    let lost = Vec::from_iter(before.lines().filter(|&line| !now.contains(line)));
    assert!(lost.is_empty(), "no longer in the help: {lost:#?}");
}
