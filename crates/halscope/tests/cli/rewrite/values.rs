//! IREE's own dumper and runner on what `rewrite` writes: the results must be the same values.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::io::Cursor;

use halscope_analysis::{Action, Event, Span, StepKind, walk};
use halscope_capture::payload::{BufferRef, FileObject, QueueWrite, SemaphoreObject, Timepoint};
use halscope_capture::{
    Capture, FileReference, Operation, Payload, RecordHeader, RecordType, Writer,
};
use halscope_tensor::npy;
use halscope_testkit::capture::{Builder, Order, range, slot};
use halscope_testkit::{Folder, Program, testdata, tool};

use super::{downgrade, flush, import_buffer, rewrite, rewrite_exits, sample, steps};

/// Has IREE dump a capture and run it in an empty folder, and returns what `spans` then hold.
#[track_caller]
fn replay(bytes: &[u8], driver: &str, spans: &[Span]) -> Vec<u8> {
    let folder = Folder::default();
    let dumper = Program::new(tool("iree-dump-replay"));
    let dump = dumper.arg(folder.write("capture", bytes)).exits(0);
    assert!(dump.stdout.contains("strict_replay_supported: yes"));

    let capture = Capture::parse(bytes).unwrap();
    let devices = walk(&capture, |_, _| {}).objects.devices().to_vec();
    let mut writer = Writer::like(Cursor::new(Vec::new()), &capture).unwrap();
    (capture.records()).for_each(|record| writer.copy(&record.unwrap()).unwrap());
    let mut append = |operation, related, payload: Payload<'_>| {
        let header = RecordHeader {
            kind: RecordType::OPERATION,
            object: devices[0],
            operation,
            related,
            ..Default::default()
        };
        writer.write(&header, &payload).unwrap();
    };
    let (file, semaphore, queue_affinity) = (9000, 9001, u64::MAX);
    let length = spans.iter().map(|span| span.length).sum();
    let saved = folder.write("saved", vec![0; length as usize]);
    let object = FileObject {
        queue_affinity,
        length,
        access: 3,
        reference_type: FileReference::EXTERNAL_PATH,
        reference: b"saved",
        ..Default::default()
    };
    append(
        Operation::DEVICE_IMPORT_FILE,
        file,
        Payload::FileObject(object),
    );
    let object = SemaphoreObject {
        queue_affinity,
        ..Default::default()
    };
    append(
        Operation::DEVICE_CREATE_SEMAPHORE,
        semaphore,
        Payload::SemaphoreObject(object),
    );
    let mut file_offset = 0;
    for (value, span) in (1..).zip(spans) {
        let write = QueueWrite {
            source: BufferRef::direct(span.buffer, span.offset, span.length),
            file,
            file_offset,
            queue_affinity,
            signals: &[Timepoint::new(semaphore, value)],
            ..Default::default()
        };
        append(Operation::QUEUE_WRITE, 0, Payload::QueueWrite(write));
        file_offset += span.length;
    }
    let tapped = folder.write("tapped", writer.finish().unwrap().into_inner());
    (Program::new(tool("iree-run-replay")).cwd(folder.path()))
        .args(devices.iter().map(|_| format!("--device={driver}")))
        .arg(tapped)
        .exits(0);
    fs::read(saved).unwrap()
}

/// The last host read of a capture: its step and its range.
fn result(bytes: &[u8]) -> (usize, Span) {
    let steps = steps(bytes);
    let last = steps
        .iter()
        .rposition(|step| step.0 == StepKind::HostRead)
        .unwrap();
    (last, steps[last].1[0])
}

fn returned(name: &str) -> Vec<u8> {
    let file = fs::read(testdata(format!("captures/{name}.out0.npy"))).unwrap();
    npy::read(&file).unwrap().data.into_owned()
}

#[test]
#[ignore = "needs IREE"]
fn compacted_and_upgraded_captures_return_what_the_programs_did() {
    let folder = Folder::default();
    for (name, driver) in [
        ("mlp", "local-sync"),
        ("mlp-task", "local-task"),
        ("mlp-vmvx", "local-sync"),
        ("mlp-stripped", "local-sync"),
        ("mlp-v3.12.0", "local-sync"),
        ("loop-task", "local-task"),
        ("dynamic", "local-sync"),
        ("twodev", "local-sync"),
        ("params-all", "local-sync"),
        ("params-ranges", "local-sync"),
    ] {
        let input = fs::read(sample(name)).unwrap();
        let (old, (_, span)) = (folder.write("old", downgrade(&input)), result(&input));
        for output in [
            rewrite(&sample(name), "--compact"),
            rewrite(&old, "--upgrade"),
        ] {
            assert_eq!(replay(&output, driver, &[span]), returned(name), "{name}");
        }
        replay(&rewrite(&sample(name), "--strip-data"), driver, &[span]);
    }
}

#[test]
#[ignore = "needs IREE"]
fn every_combination_of_flags_gives_the_same_result() {
    let (folder, input) = (Folder::default(), fs::read(sample("params-ref")).unwrap());
    let moved = folder.write("moved", fs::read(testdata("captures/params.irpa")).unwrap());
    fs::copy(&moved, folder.join("params.irpa")).unwrap();
    let paths = [
        folder.write("new", &input),
        folder.write("old", downgrade(&input)),
    ];
    let (last, span) = result(&input);
    let flags = [
        "--embed-files".to_owned(),
        format!("--remap params.irpa={}", moved.display()),
        "--strip-data".to_owned(),
        "--upgrade".to_owned(),
        "--compact".to_owned(),
        format!("--until {}", last - 2),
    ];
    // Without one of the first three, the runner refuses the copied file, as it does the input's.
    for choice in (0..64).filter(|choice| choice & 0b111 != 0) {
        let chosen = (0..6).filter(|bit| choice >> bit & 1 == 1);
        let flags = Vec::from_iter(chosen.map(|bit| flags[bit].as_str())).join(" ");
        let output = rewrite(&paths[choice >> 3 & 1], &flags);
        let expected = match flags.contains("--strip-data") {
            true => vec![0; span.length as usize],
            false => returned("params-ref"),
        };
        assert_eq!(replay(&output, "local-sync", &[span]), expected, "{flags}");
    }
}

#[test]
#[ignore = "needs IREE"]
fn real_captures_run_when_cut_at_any_step() {
    for (name, driver) in [("mlp", "local-sync"), ("loop-task", "local-task")] {
        for last in 0..steps(&fs::read(sample(name)).unwrap()).len().min(40) {
            replay(
                &rewrite(&sample(name), &format!("--until {last} --compact")),
                driver,
                &[],
            );
        }
    }
    let (crash, _) = rewrite_exits(1, &testdata("damaged/crash.ireereplay"), "--until 2");
    replay(&crash, "local-sync", &[]);
}

/// Transfers alone, so that what each step leaves in memory can be worked out here.
fn transfers() -> Vec<u8> {
    let mut capture = Builder::default();
    let (semaphore, mut value) = (capture.semaphore(), 0);
    let mut in_order = |capture: &mut Builder, submit: &dyn Fn(&mut Builder, Order<'_>)| {
        value += 1;
        let (waits, signals) = (&[(semaphore, value - 1)], &[(semaphore, value)]);
        submit(capture, Order { waits, signals });
    };
    let a = capture.allocate(32);
    flush(&mut capture, a, &[1; 32]);
    capture.host_write(a, 0, &[1; 32]);
    let b = 500;
    import_buffer(&mut capture, b, &[2; 32], 0);

    let [weights, state, same_state, created, empty] =
        ["weights", "state", "./state", "created", "weights"]
            .map(|path| capture.external_file(path, 256));
    for (file, offset, span, writes) in [
        (weights, 7, range(a, 0, 9), false),
        (empty, 0, range(a, 0, 0), false),
        (state, 200, range(a, 9, 16), false),
        (state, 130, range(a, 0, 8), true),
        (same_state, 126, range(b, 0, 16), false),
        (created, 3, range(b, 2, 12), true),
        (created, 5, range(a, 24, 8), false),
    ] {
        in_order(&mut capture, &|capture, order| match writes {
            true => capture.file_write(span, file, offset, order),
            false => capture.file_read(file, offset, span, order),
        });
    }

    let commands = capture.begin(false, 2);
    capture.copy(commands, slot(0, 0, 24), slot(1, 8, 24));
    capture.barrier(commands);
    capture.fill(commands, slot(0, 4, 4), 9);
    capture.barrier(commands);
    capture.copy(commands, slot(1, 16, 16), slot(0, 0, 16));
    capture.end(commands);
    for table in [[a, b], [b, a], [a, b]].map(|table| table.map(|id| range(id, 0, 32))) {
        in_order(&mut capture, &|capture, order| {
            capture.execute(commands, &table, order)
        });
    }
    capture.finish()
}

/// The buffers that have been written to, after each step. `data` maps every input byte.
fn simulate(bytes: &[u8], data: fn(u8) -> u8) -> Vec<BTreeMap<u64, Vec<u8>>> {
    let (mut buffers, mut history) = (BTreeMap::<u64, Vec<u8>>::new(), Vec::new());
    let mut files = HashMap::<String, Vec<u8>>::new();
    walk(&Capture::parse(bytes).unwrap(), |event, objects| {
        let Event::Step(step) = event else { return };
        let within = |offset: u64, span: Span| offset as usize..(offset + span.length) as usize;
        let read = |span: Span| buffers[&span.buffer][within(span.offset, span)].to_vec();
        let name = |id| objects.file(id).unwrap().path().unwrap().replace("./", "");
        let fresh = || (0..=255).map(data).collect();
        let written = match step.action {
            Action::HostWrite { data: bytes, .. } => bytes.iter().copied().map(data).collect(),
            Action::Fill { target, pattern } => pattern.repeat(target.length as usize),
            Action::Copy { source, .. } => read(source),
            Action::FileRead {
                file,
                offset,
                target,
                ..
            } => files.entry(name(file)).or_insert_with(fresh)[within(offset, target)].to_vec(),
            Action::FileWrite {
                source,
                file,
                offset,
            } => {
                let contents = files.entry(name(file)).or_insert_with(fresh);
                contents[within(offset, source)].copy_from_slice(&read(source));
                Vec::new()
            }
            _ => Vec::new(),
        };
        if let Some(target) = step.action.target() {
            let buffer = buffers.entry(target.buffer).or_insert_with(|| vec![0; 32]);
            buffer[within(target.offset, target)].copy_from_slice(&written);
        }
        history.push(buffers.clone());
    });
    history
}

/// The capture writes files, reads them back through other imports, and submits one command buffer
/// three times.
#[test]
#[ignore = "needs IREE"]
fn memory_is_right_after_every_step_with_files_embedded_or_stripped() {
    let (folder, input) = (Folder::default(), transfers());
    let (path, on_disk) = (folder.write("in", &input), Vec::from_iter(0..=255));
    let files = ["weights", "state"].map(|name| folder.write(name, &on_disk));
    for (flags, driver, data) in [
        ("--embed-files", "local-sync", (|byte| byte) as fn(u8) -> u8),
        ("--embed-files --compact", "local-task", |byte| byte),
        ("--strip-data", "local-sync", |_| 0),
    ] {
        for (last, buffers) in simulate(&input, data).into_iter().enumerate() {
            let output = rewrite(&path, &format!("{flags} --until {last}"));
            let spans = buffers.keys().map(|&buffer| Span {
                buffer,
                offset: 0,
                length: 32,
            });
            let found = replay(&output, driver, &Vec::from_iter(spans));
            assert_eq!(
                found,
                Vec::from_iter(buffers.into_values()).concat(),
                "{flags} {last}"
            );
        }
    }
    assert!(files.iter().all(|file| fs::read(file).unwrap() == on_disk));
}
