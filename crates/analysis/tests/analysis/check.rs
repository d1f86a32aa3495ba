//! Each code, with the nearest capture that must not get it.

use halscope_analysis::check::{FileCheck, Findings, check};
use halscope_analysis::{Action, Code, Event, Finding, Severity, Step, walk};
use halscope_capture::Capture;
use halscope_testkit::Folder;
use halscope_testkit::capture::{Builder, Fields, Order, Ref, UNORDERED, range, slot};

fn findings(builder: &Builder) -> Findings {
    check(
        &Capture::parse(&builder.finish()).unwrap(),
        FileCheck::Contents,
    )
    .0
}

fn codes(builder: &Builder) -> Vec<Code> {
    findings(builder)
        .kept
        .iter()
        .map(|finding| finding.code)
        .collect()
}

#[track_caller]
fn only(builder: &Builder, code: Code) -> Finding {
    assert_eq!(codes(builder), [code]);
    findings(builder).kept.remove(0)
}

/// The first buffer of [`submitted`], which has 256 bytes and is bound to slot 0 from byte 128.
const BUFFER: u64 = 4;

fn submitted(record: impl FnOnce(&mut Builder, u64)) -> Builder {
    let mut b = Builder::default();
    b.allocate(256);
    let commands = b.begin(false, 1);
    record(&mut b, commands);
    b.end(commands);
    b.execute(commands, &[range(BUFFER, 128, 64)], UNORDERED);
    b
}

fn filled(target: Ref) -> Builder {
    submitted(|b, commands| b.fill(commands, target, 0))
}

#[test]
fn objects_must_exist_with_the_right_type_and_a_free_id() {
    let finding = only(&filled(range(99, 0, 4)), Code::UndefinedObject);
    assert_eq!((finding.place.record, finding.place.step), (7, Some(1)));
    assert!(
        only(&filled(range(2, 0, 4)), Code::UndefinedObject)
            .message
            .contains("allocator")
    );

    let mut b = Builder::default();
    b.operation(11, [1, 2], 10, Fields::default().u64([0; 4]));
    only(&b, Code::DuplicateObject);
}

#[test]
fn ranges_must_lie_within_buffers_and_slots() {
    assert_eq!(codes(&filled(range(BUFFER, 252, 4))), []);
    assert_eq!(codes(&filled(slot(0, 60, 4))), []);
    for outside in [
        range(BUFFER, 253, 4),
        range(BUFFER, 257, 1),
        slot(0, 61, 4),
        slot(1, 0, 4),
    ] {
        assert!(only(&filled(outside), Code::OutOfBounds).other.is_some());
    }
    let wrapping = filled(range(BUFFER, u64::MAX - 3, 8));
    assert_eq!(codes(&wrapping), [Code::WrappedSize, Code::OutOfBounds]);
}

#[test]
fn sizes_that_wrapped_are_told_from_large_ones() {
    for (size, wrapped) in [
        (u64::MAX - 63, true),
        ((1 << 32) - 64, true),
        (3 << 30, false),
        (1 << 32, false),
    ] {
        let mut b = Builder::default();
        b.allocate(size);
        assert_eq!(codes(&b) == [Code::WrappedSize], wrapped, "{size}");
    }
}

#[test]
fn a_wrapped_size_is_found_in_the_call_that_it_made_fail() {
    let wrapped = [Code::WrappedSize, Code::FailedCall];
    for (size, expected) in [
        (u64::MAX - 383, &wrapped[..]),
        (1 << 40, &[Code::FailedCall]),
    ] {
        let mut b = Builder::default();
        b.alloca(size, UNORDERED);
        b.fail_last(8);
        assert_eq!(codes(&b), expected);
    }
}

#[test]
fn a_released_buffer_is_gone() {
    let mut b = Builder::default();
    let buffer = b.alloca(16, UNORDERED);
    let release = b.next_record();
    b.dealloca(buffer, UNORDERED);
    let mut twice = b.clone();
    twice.dealloca(buffer, UNORDERED);
    b.host_read(buffer, 0, 16);
    for finding in [only(&b, Code::UseAfterFree), only(&twice, Code::DoubleFree)] {
        assert_eq!(finding.other.unwrap().0.record, release);
    }
}

#[test]
fn a_wait_needs_an_earlier_signal_that_rises() {
    let run = |operations: &[(u64, u64)]| {
        let mut b = Builder::default();
        let (semaphore, other) = (b.semaphore(), b.semaphore());
        for (turn, &(wait, signal)) in (1..).zip(operations) {
            let waits = &[(semaphore, wait)];
            let signals = &[if signal > 0 {
                (semaphore, signal)
            } else {
                (other, turn)
            }];
            b.execute(0, &[], Order { waits, signals });
        }
        codes(&b)
    };
    assert_eq!(run(&[(0, 2), (1, 3), (3, 0)]), []);
    assert_eq!(run(&[(0, 1), (2, 0)]), [Code::NeverSignalled]);
    assert_eq!(run(&[(1, 1)]), [Code::NeverSignalled]);
    assert_eq!(run(&[(2, 0), (0, 1), (0, 5)]), [Code::SignalledLater]);
    assert_eq!(run(&[(0, 2), (0, 2)]), [Code::SemaphoreNotRising]);
}

#[test]
fn a_command_buffer_is_submitted_finished_and_as_often_as_its_mode_allows() {
    let run = |one_shot, end, submissions| {
        let mut b = Builder::default();
        let commands = b.begin(one_shot, 0);
        if end {
            b.end(commands);
        }
        (0..submissions).for_each(|_| b.execute(commands, &[], UNORDERED));
        codes(&b)
    };
    assert_eq!(run(false, true, 2), []);
    assert_eq!(run(true, false, 0), []);
    assert_eq!(run(true, false, 1), [Code::UnfinishedCommandBuffer]);
    assert_eq!(run(true, true, 2), [Code::OneShotResubmitted]);
}

#[test]
fn a_dispatch_must_fit_its_kernel() {
    let run = |ordinal, constants: &[u32], bindings| {
        codes(&submitted(|b, commands| {
            let kernels = b.executable(&[("k", 1, 2)]);
            b.dispatch(
                commands,
                (kernels, ordinal),
                constants,
                &vec![slot(0, 0, 64); bindings],
            );
        }))
    };
    assert_eq!(run(0, &[7], 2), []);
    assert_eq!(run(0, &[], 2), [Code::KernelMismatch]);
    assert_eq!(run(0, &[7], 3), [Code::KernelMismatch]);
    assert_eq!(run(1, &[7], 2), [Code::UndefinedObject]);
}

#[test]
fn what_the_runner_refuses_is_unsupported_unless_it_failed() {
    for (kind, status, expected) in [
        (5, 0, &[Code::Unsupported][..]),
        (3, 0, &[Code::Unsupported]),
        (5, 12, &[]),
    ] {
        let mut b = Builder::default();
        b.record(kind, [1, 1, 0], [0, 1, 20, status], Fields::default());
        assert_eq!(codes(&b), expected);
    }
}

#[test]
fn a_copy_needs_equal_ranges_apart() {
    for target in [range(BUFFER, 64, 8), range(BUFFER, 8, 16)] {
        let b = submitted(|b, commands| b.copy(commands, range(BUFFER, 0, 16), target));
        only(&b, Code::InvalidOperation);
    }
}

#[test]
fn overlapping_transfers_race_unless_a_barrier_parts_them_or_both_read() {
    let run = |barrier, source, target| {
        submitted(|b, commands| {
            b.copy(commands, range(BUFFER, 0, 16), range(BUFFER, 128, 16));
            if barrier {
                b.barrier(commands);
            }
            b.copy(commands, source, target);
        })
    };
    let (elsewhere, written) = (range(BUFFER, 64, 16), slot(0, 15, 16));
    assert_eq!(
        codes(&run(false, range(BUFFER, 0, 16), slot(0, 16, 16))),
        []
    );
    for (source, target) in [
        (elsewhere, written),
        (written, elsewhere),
        (elsewhere, range(BUFFER, 8, 16)),
    ] {
        assert_eq!(codes(&run(true, source, target)), []);
        let race = only(&run(false, source, target), Code::Race);
        assert_eq!(
            (race.other.unwrap().0.step, race.place.step),
            (Some(1), Some(2))
        );
    }
}

#[test]
fn external_files_are_compared_with_the_disk() {
    let folder = Folder::default();
    let path = folder.write("weights", [0; 64]);
    let run = |path: &std::path::Path, length, offset, write| {
        let mut b = Builder::default();
        let (buffer, file) = (
            b.allocate(16),
            b.external_file(path.to_str().unwrap(), length),
        );
        match write {
            true => b.file_write(range(buffer, 0, 16), file, offset, UNORDERED),
            false => b.file_read(file, offset, range(buffer, 0, 16), UNORDERED),
        }
        codes(&b)
    };
    assert_eq!(run(&path, 64, 48, false), []);
    assert_eq!(run(&path, 64, 49, false), [Code::OutOfBounds]);
    assert_eq!(run(&path, 64, 0, true), [Code::WritesFile]);
    assert_eq!(run(&path, 32, 0, false), [Code::ChangedFile]);
    assert_eq!(run(&folder.join("gone"), 64, 0, false), [Code::MissingFile]);
    assert_eq!(run(folder.path(), 64, 0, false), [Code::MissingFile]);
}

#[test]
fn scopes_must_nest() {
    for (begins, ends) in [(&["a"][..], &[][..]), (&[], &["a"]), (&["a"], &["b"])] {
        let mut b = Builder::default();
        begins.iter().for_each(|name| b.begin_scope(name));
        ends.iter().for_each(|name| b.end_scope(name));
        only(&b, Code::UnbalancedScope);
    }
}

#[test]
fn allocations_pile_up_only_where_releases_are_recorded() {
    let run = |released| {
        let mut b = Builder::default();
        for _ in 0..5 {
            b.begin_scope("execute");
            let buffers = [b.alloca(64, UNORDERED), b.alloca(32, UNORDERED)];
            buffers[..released]
                .iter()
                .for_each(|&buffer| b.dealloca(buffer, UNORDERED));
            b.end_scope("execute");
        }
        codes(&b)
    };
    assert_eq!([run(0), run(1), run(2)], [vec![], vec![Code::Leak], vec![]]);
}

#[test]
fn a_defect_in_a_loop_is_reported_once_and_a_flood_is_counted() {
    let mut b = filled(range(BUFFER, 0, 512));
    for _ in 0..50 {
        b.execute(BUFFER + 1, &[], UNORDERED);
    }
    only(&b, Code::OutOfBounds);
    (0..150).for_each(|_| b.host_read(999, 0, 4));
    assert_eq!(findings(&b).omitted[&Code::UndefinedObject], 50);
}

#[test]
fn a_fault_that_is_only_counted_counts_once_too() {
    let mut b = submitted(|b, commands| {
        (0..150).for_each(|at| b.fill(commands, range(BUFFER, 256 + at, 1), 0))
    });
    (0..9).for_each(|_| b.execute(BUFFER + 1, &[], UNORDERED));
    assert_eq!(findings(&b).count(Severity::Error), 150);
}

#[test]
fn a_wait_that_holds_nothing_up_is_a_warning() {
    let mut b = Builder::default();
    let waits = &[(b.semaphore(), 1)];
    let mut with_work = b.clone();
    b.execute(
        0,
        &[],
        Order {
            waits,
            signals: &[],
        },
    );
    assert!(
        only(&b, Code::UnmetWait)
            .message
            .contains("only on local-sync")
    );
    with_work.alloca(
        16,
        Order {
            waits,
            signals: &[],
        },
    );
    only(&with_work, Code::NeverSignalled);
}

#[test]
fn an_invalidation_is_a_host_read_unless_it_repeats_the_mapping() {
    let mut b = Builder::default();
    let buffer = b.allocate(64);
    let invalidate =
        |b: &mut Builder| b.operation(202, [buffer, 0], 3, Fields::default().u64([16, 32, 0, 0]));
    b.host_read(buffer, 0, 64);
    invalidate(&mut b);
    b.host_write(buffer, 0, &[1; 64]);
    invalidate(&mut b);
    let mut reads = Vec::new();
    walk(&Capture::parse(&b.finish()).unwrap(), |event, _| {
        if let Event::Step(&Step {
            index,
            action: Action::HostRead { source },
            ..
        }) = event
        {
            reads.push((index, source.offset, source.length));
        }
    });
    assert_eq!(reads, [(1, 0, 64), (3, 16, 32)]);
}
