//! `rewrite`.

mod files;
mod strip;
mod values;

use std::fs;
use std::io::Cursor;
use std::path::{Path, PathBuf};

use halscope_analysis::{Event, Span, StepKind, walk};
use halscope_capture::payload::{Function, PrepareExecutable};
use halscope_capture::{Capture, Operation, Payload, Version, Writer};
use halscope_testkit::capture::{Builder, Fields, UNORDERED, range};
use halscope_testkit::{Folder, Run, files_in, testdata};

use crate::halscope;

fn sample(name: &str) -> PathBuf {
    testdata(format!("captures/{name}.ireereplay"))
}

/// Rewrites `input` with flags that spaces divide, and returns the output, if there is one.
#[track_caller]
fn rewrite_exits(code: i32, input: &Path, flags: &str) -> (Vec<u8>, Run) {
    let folder = Folder::default();
    let run = (halscope().arg("rewrite").arg(input))
        .args(flags.split_whitespace())
        .arg("-o")
        .arg(folder.join("out"))
        .exits(code);
    assert_eq!(folder.names().is_empty(), code == 2, "{flags}: {run:?}");
    (fs::read(folder.join("out")).unwrap_or_default(), run)
}

#[track_caller]
fn rewrite(input: &Path, flags: &str) -> Vec<u8> {
    rewrite_exits(0, input, flags).0
}

#[track_caller]
fn refused(input: &Path, flags: &str, says: &str) {
    let (_, run) = rewrite_exits(2, input, flags);
    assert!(run.stderr.contains(says), "{}", run.stderr);
}

/// The steps of a capture, which must be whole and give no finding.
#[track_caller]
fn steps(bytes: &[u8]) -> Vec<(StepKind, Vec<Span>, Vec<Vec<u8>>)> {
    let mut steps = Vec::new();
    let run = walk(&Capture::parse(bytes).unwrap(), |event, _| match event {
        Event::Step(step) => {
            let scopes = step.scopes.iter().map(|name| name.to_vec()).collect();
            steps.push((step.action.kind(), step.action.spans().collect(), scopes));
        }
        Event::Finding(finding) => panic!("{finding}"),
        _ => {}
    });
    assert_eq!(run.damage, None);
    steps
}

fn count(bytes: &[u8], operation: Operation) -> usize {
    let records = Capture::parse(bytes).unwrap().records();
    (records.filter(|record| record.as_ref().unwrap().header().operation == operation)).count()
}

fn holds(bytes: &[u8], part: &[u8]) -> bool {
    bytes.windows(part.len()).any(|window| window == part)
}

/// The same capture in format 1.0, which has no kernel names.
fn downgrade(bytes: &[u8]) -> Vec<u8> {
    let mut writer = Writer::new(Cursor::new(Vec::new()), Version::V1).unwrap();
    for record in Capture::parse(bytes).unwrap().records().map(Result::unwrap) {
        let (mut payload, table) = (record.payload(), &mut Vec::new());
        if let Payload::PrepareExecutable(prepare) = &mut payload {
            let functions = prepare.functions().unwrap().into_iter();
            let unnamed = Vec::from_iter(functions.map(|f| Function { name: b"", ..f }));
            *table = PrepareExecutable::encode_metadata(&unnamed).unwrap();
            prepare.metadata = table;
        }
        writer.write(&record.header(), &payload).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

/// Flushes the start of a mapped buffer.
fn flush(capture: &mut Builder, buffer: u64, data: &[u8]) {
    let length = data.len() as u64;
    let fields = Fields::default().u64([0, length, length]).u32([0, 6, 0, 0]);
    capture.operation(203, [buffer, 0], 4, fields.bytes(data.to_vec()));
}

/// Imports host memory, with this status.
fn import_buffer(capture: &mut Builder, id: u64, data: &[u8], status: u32) {
    let length = data.len() as u64;
    let request = Fields::default().u64([length, u64::MAX, 0]);
    let fields = request.u32([0x0b00_0c03, 0x32, 7, 0, 1, 0]).u64([length]);
    capture.record(
        3,
        [1, 2, id],
        [26, 2, 103, status],
        fields.bytes(data.to_vec()),
    );
}

#[test]
fn compacting_keeps_every_step_and_drops_the_rest() {
    for path in files_in(testdata("captures"), ".ireereplay") {
        let (input, output) = (fs::read(&path).unwrap(), rewrite(&path, "--compact"));
        assert_eq!(steps(&output), steps(&input), "{}", path.display());
        assert!(output.len() < input.len());
        assert_eq!(count(&output, Operation::DEVICE_QUERY_I64), 0);
    }
    let weights = fs::read(testdata("captures/params.irpa")).unwrap();
    let copies = |bytes: &[u8]| {
        bytes
            .windows(weights.len())
            .filter(|w| *w == weights)
            .count()
    };
    assert_eq!(copies(&fs::read(sample("params-all")).unwrap()), 2);
    assert_eq!(copies(&rewrite(&sample("params-all"), "--compact")), 1);
}

#[test]
fn a_flush_and_its_unmapping_stay_as_many_steps_as_they_were() {
    let mut capture = Builder::default();
    let buffer = capture.allocate(8);
    for (flushed, unmapped) in [(b"one step", b"one step"), (b"and then", b"two more")] {
        flush(&mut capture, buffer, flushed);
        capture.host_write(buffer, 0, unmapped);
    }
    flush(&mut capture, buffer, b"repeated");
    capture.host_write(buffer, 0, b"repeated");
    capture.host_write(buffer, 0, b"repeated");
    let (folder, input) = (Folder::default(), capture.finish());
    let path = folder.write("in", &input);
    assert_eq!(steps(&input).len(), 6);
    for flags in ["--compact", "--strip-data", "--compact --strip-data"] {
        assert_eq!(steps(&rewrite(&path, flags)), steps(&input), "{flags}");
    }
    let compact = rewrite(&path, "--compact");
    assert_eq!(compact.windows(8).filter(|w| w == b"one step").count(), 1);
}

#[test]
fn until_keeps_exactly_the_steps_up_to_the_one_given() {
    for name in ["mlp-task", "loop", "twodev"] {
        let all = steps(&fs::read(sample(name)).unwrap());
        for last in 0..all.len().min(40) {
            let output = rewrite(&sample(name), &format!("--until {last}"));
            assert_eq!(steps(&output), all[..=last], "{name} {last}");
        }
    }
    refused(
        &sample("mlp"),
        "--until 15",
        "there is no step 15: the last is step 14",
    );
}

/// Some drivers run a command as it is recorded.
#[test]
fn until_leaves_no_later_command_in_the_file() {
    let all = steps(&fs::read(sample("mlp")).unwrap());
    let first = all
        .iter()
        .position(|step| step.0 == StepKind::Dispatch)
        .unwrap();
    for (last, dispatches) in [(first - 1, 0), (first, 1), (first + 1, 2)] {
        let output = rewrite(&sample("mlp"), &format!("--until {last}"));
        assert_eq!(
            count(&output, Operation::COMMAND_BUFFER_DISPATCH),
            dispatches
        );
    }
}

#[test]
fn upgrading_recovers_the_names_that_the_recorder_writes_on_every_back_end() {
    let folder = Folder::default();
    for path in files_in(testdata("captures"), ".ireereplay") {
        let old = folder.write("old", downgrade(&fs::read(&path).unwrap()));
        let is_old = path == sample("mlp-v1");
        let expected = rewrite(&if is_old { sample("mlp") } else { path.clone() }, "");
        let upgraded = rewrite(&old, "--upgrade");
        let payloads = |bytes| {
            Capture::parse(bytes)
                .unwrap()
                .records()
                .map(|r| r.unwrap().payload())
        };
        let functions = |payload| match payload {
            Payload::PrepareExecutable(prepare) => prepare.functions(),
            _ => None,
        };
        assert_eq!(Capture::parse(&upgraded).unwrap().version(), Version::V2);
        assert_eq!(
            Vec::from_iter(payloads(&upgraded).map(functions)),
            Vec::from_iter(payloads(&expected).map(functions)),
            "{}",
            path.display()
        );
    }
}

#[test]
fn upgrading_refuses_an_executable_without_names() {
    let mut capture = Builder::default();
    let buffer = capture.allocate(4);
    capture.executable(&[("kernel", 0, 0)]);
    capture.host_read(buffer, 0, 4);
    let folder = Folder::default();
    let old = folder.write("old", downgrade(&capture.finish()));
    refused(&old, "--upgrade", "record 5: the kernels of executable 5");
    assert_eq!(steps(&rewrite(&old, "--upgrade --until 0")).len(), 1);
    let (output, run) = rewrite_exits(0, &old, "--compact");
    assert_eq!(Capture::parse(&output).unwrap().version(), Version::V1);
    assert!(run.stderr.contains("--upgrade"), "{}", run.stderr);
}

#[test]
fn damaged_input_gives_what_is_intact_and_exits_1() {
    let crash = testdata("damaged/crash.ireereplay");
    let (output, run) = rewrite_exits(1, &crash, "--strip-data --compact");
    assert!(run.stderr.contains("never closed"), "{}", run.stderr);
    halscope().args(["check", "-"]).stdin(output).exits(0);

    let (folder, whole) = (Folder::default(), fs::read(sample("mlp")).unwrap());
    for length in (24..whole.len()).step_by(997) {
        let (output, _) = rewrite_exits(1, &folder.write("in", &whole[..length]), "--compact");
        halscope().args(["check", "-"]).stdin(output).exits(0);
    }
    refused(
        &folder.write("in", &whole[..20]),
        "",
        "no record can be read",
    );
}

#[test]
fn an_error_in_the_program_is_kept_and_named_unless_it_is_cut_off() {
    let mut capture = Builder::default();
    let buffer = capture.allocate(4);
    let commands = capture.begin(false, 0);
    capture.fill(commands, range(buffer, 0, 4), 0);
    capture.fill(commands, range(buffer, 0, 8), 0);
    capture.end(commands);
    capture.execute(commands, &[], UNORDERED);
    let folder = Folder::default();
    let path = folder.write("in", capture.finish());
    for (flags, is_kept) in [("--compact", true), ("--until 1", false)] {
        let (output, run) = rewrite_exits(0, &path, flags);
        assert_eq!(
            run.stderr.contains("an error of its own"),
            is_kept,
            "{run:?}"
        );
        halscope()
            .args(["check", "-"])
            .stdin(output)
            .exits(is_kept.into());
    }
}

#[test]
fn it_reads_and_writes_pipes_and_compressed_files() {
    let (folder, expected) = (Folder::default(), rewrite(&sample("mlp"), "--compact"));
    let packed = folder.join("out.zst");
    let run = |input: &Path, out: &Path| {
        (halscope().args(["rewrite", "--compact"]).arg(input))
            .arg("-o")
            .arg(out)
    };
    run(Path::new("-"), &packed)
        .stdin(fs::read(sample("mlp")).unwrap())
        .exits(0);
    let unpacked = zstd::decode_all(fs::File::open(&packed).unwrap()).unwrap();
    assert!(unpacked == expected);
    assert!(run(&packed, Path::new("-")).exits(0).bytes == expected);
    assert!(
        run(&sample("mlp"), &packed)
            .exits(2)
            .stderr
            .contains("--force")
    );
    assert!(
        run(&packed, &packed)
            .arg("--force")
            .exits(2)
            .stderr
            .contains("is an input")
    );
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_an_error() {
    let command = halscope().args(["rewrite", "-o", "/dev/full"]);
    let run = command.arg(sample("mlp")).exits(2);
    assert!(run.stderr.contains("No space left"), "{}", run.stderr);
}
