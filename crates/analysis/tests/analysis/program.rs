//! The resolved program, and the rules that it shares with the streaming commands.

use std::fs;

use halscope_analysis::overview::Overview;
use halscope_analysis::{Action, Event, Program, Role, Span, walk};
use halscope_capture::Capture;
use halscope_testkit::capture::{Builder, UNORDERED, random, range, slot};
use halscope_testkit::testdata;

const OUT_OF_RANGE: u32 = 11;

fn submit(builder: &mut Builder, record: impl FnOnce(&mut Builder, u64)) {
    let commands = builder.begin(true, 0);
    record(builder, commands);
    builder.end(commands);
    builder.execute(commands, &[], UNORDERED);
}

/// The steps that bring inputs in, on which the program and the overview must agree.
fn inputs(bytes: &[u8]) -> Vec<u64> {
    let capture = Capture::parse(bytes).unwrap();
    let program = Program::of(&capture);
    let inputs = program.supplies().filter(|s| s.role == Role::Input);
    let steps: Vec<u64> = inputs.map(|input| input.step).collect();
    let counted = Overview::of(&capture).activity.inputs.total.count;
    assert_eq!(counted, steps.len() as u64);
    steps
}

/// Asserts that each step comes back from the program as the interpreter gave it.
fn assert_steps_come_back(bytes: &[u8]) {
    let capture = Capture::parse(bytes).unwrap();
    let program = Program::of(&capture);
    let mut dispatches = program.dispatches();
    walk(&capture, |event, _| {
        let Event::Step(step) = event else { return };
        if step.index >= program.steps {
            return;
        }
        let Action::Dispatch(launch) = step.action else {
            assert!(program.dispatch_at(step.index).is_none());
            let target = Vec::from_iter(step.action.target());
            return assert_eq!(program.writes(step.index), target);
        };
        let (by_index, by_step) = (
            program.dispatch(launch.index),
            program.dispatch_at(step.index),
        );
        for found in [dispatches.next(), by_index, by_step].map(Option::unwrap) {
            assert_eq!((found.index, found.step), (launch.index, step.index));
            assert_eq!(found.kernel, launch.kernel.index);
            assert_eq!(*found.bindings, *launch.bindings);
            assert_eq!(found.workgroups_from, launch.workgroups_from);
            assert!(launch.constants().eq(found.constants));
        }
    });
    assert!(dispatches.next().is_none());
    assert!(program.dispatch(program.dispatch_count()).is_none());
}

#[test]
fn random_programs_give_back_the_steps_of_the_interpreter() {
    (0..50).for_each(|seed| assert_steps_come_back(&random(seed, 300)));
}

#[test]
fn each_submission_of_a_command_buffer_keeps_its_own_buffers() {
    let mut builder = Builder::default();
    let kernel = (builder.executable(&[("k", 1, 2)]), 0);
    let commands = builder.begin(false, 2);
    builder.dispatch(commands, kernel, &[7], &[slot(0, 16, 16), slot(1, 0, 16)]);
    builder.fill(commands, slot(0, 0, 16), 1);
    builder.barrier(commands);
    builder.dispatch(commands, kernel, &[8], &[slot(1, 0, 16), slot(0, 0, 32)]);
    builder.end(commands);
    let [a, b, c] = [256; 3].map(|size| builder.allocate(size));
    for table in [
        [(a, 0), (b, 0)],
        [(b, 64), (c, 0)],
        [(a, 64), (a, 0)],
        [(a, 128), (a, 0)],
    ] {
        let table = table.map(|(buffer, offset)| range(buffer, offset, 32));
        builder.execute(commands, &table, UNORDERED);
    }
    let bytes = builder.finish();
    assert_steps_come_back(&bytes);

    let program = Program::of(&Capture::parse(&bytes).unwrap());
    assert_eq!(
        program.writes(6),
        [Span::between(b, 80, 96), Span::between(c, 0, 16)]
    );
    let groups: Vec<_> = program.unordered_groups().collect();
    assert_eq!(groups, [3..5, 6..8, 9..11, 12..14]);
    assert_eq!(
        [2, 3, 4, 5].map(|step| program.is_unordered(step)),
        [false, true, true, false]
    );
    assert!(program.standalone_steps().eq(0..3));
}

#[test]
fn an_update_is_an_input() {
    let mut builder = Builder::default();
    let buffer = builder.allocate(4);
    submit(&mut builder, |b, commands| {
        b.update(commands, range(buffer, 0, 4), &[1; 4])
    });
    assert_eq!(inputs(&builder.finish()), [1]);
}

#[test]
fn a_write_after_a_read_is_an_input_unless_it_only_stages_the_result() {
    let mut builder = Builder::default();
    let [result, next] = [4, 4].map(|size| builder.allocate(size));
    let staging = builder.allocate_staging(4);
    for target in [next, staging] {
        builder.host_read(result, 0, 4);
        builder.host_write(target, 0, &[1; 4]);
    }
    assert_eq!(inputs(&builder.finish()), [4]);

    submit(&mut builder, |b, commands| {
        b.copy(commands, range(staging, 0, 4), range(next, 0, 4))
    });
    assert_eq!(inputs(&builder.finish()), [4, 6]);
}

#[test]
fn every_release_of_iree_gives_the_same_inputs_and_results() {
    for name in ["mlp", "mlp-v1", "mlp-v3.12.0", "mlp-v3.13.0"] {
        let bytes = fs::read(testdata(format!("captures/{name}.ireereplay"))).unwrap();
        assert_eq!(inputs(&bytes).len(), 3, "{name}");
        let program = Program::of(&Capture::parse(&bytes).unwrap());
        let lengths: Vec<u64> = program.results.iter().map(|r| r.span.length).collect();
        assert_eq!(lengths, [128], "{name}");
    }
}

#[test]
fn a_failed_call_ends_the_recording_unless_a_dispatch_follows() {
    let failure = |builder: &Builder| {
        let run = walk(&Capture::parse(&builder.finish()).unwrap(), |_, _| {}).failure();
        run.map(|failure| failure.to_string())
    };
    let mut builder = Builder::default();
    let kernel = (builder.executable(&[("k", 0, 0)]), 0);
    assert_eq!(failure(&builder), None);
    builder.host_write(99, 0, &[0]);
    builder.fail_last(OUT_OF_RANGE);
    assert!(
        failure(&builder)
            .unwrap()
            .contains("failed with OUT_OF_RANGE")
    );
    submit(&mut builder, |b, commands| {
        b.dispatch(commands, kernel, &[], &[])
    });
    assert_eq!(failure(&builder), None);
}
