//! From records to steps.

use std::fs;

use halscope_analysis::overview::Overview;
use halscope_analysis::{Action, Event, walk};
use halscope_capture::Capture;
use halscope_testkit::capture::{Builder, Fields, UNORDERED, mutate, random, range, slot};
use halscope_testkit::testdata;

/// Each step's kind and ranges.
fn steps(builder: &Builder) -> Vec<String> {
    let mut steps = Vec::new();
    walk(
        &Capture::parse(&builder.finish()).unwrap(),
        |event, _| match event {
            Event::Step(step) => {
                let spans = step.action.spans().map(|span| format!(" {span}"));
                steps.push(step.action.kind().name().to_owned() + &spans.collect::<String>());
            }
            Event::Finding(finding) => panic!("{finding}"),
            _ => {}
        },
    );
    steps
}

#[test]
fn a_command_runs_once_for_each_submission_with_that_table() {
    let mut b = Builder::default();
    let kernels = b.executable(&[("k", 0, 3)]);
    let (first, second) = (b.allocate(1024), b.allocate(512));
    let (commands, unused) = (b.begin(false, 1), b.begin(false, 0));
    let bindings = [
        slot(0, 16, 32),
        slot(0, 64, u64::MAX),
        range(second, 8, u64::MAX),
    ];
    b.dispatch(commands, (kernels, 0), &[], &bindings);
    b.fill(unused, range(first, 0, 4), 0);
    b.end(commands);
    b.execute(commands, &[range(first, 256, 128)], UNORDERED);
    b.execute(0, &[], UNORDERED);
    b.execute(commands, &[range(second, 0, u64::MAX)], UNORDERED);
    assert_eq!(
        steps(&b)[2..],
        [
            "dispatch b5[272..304] b5[320..384] b6[8..512]",
            "dispatch b6[16..48] b6[64..512] b6[8..512]",
        ]
    );
}

#[test]
fn a_failed_call_does_nothing() {
    let mut b = Builder::default();
    b.record(
        3,
        [1, 2, 9],
        [2, 2, 102, 8],
        Fields::default().u64([64, 0, 0, 0, 0]),
    );
    assert_eq!(steps(&b), [""; 0]);
}

#[test]
fn unmapping_what_was_just_flushed_is_one_write() {
    let mut b = Builder::default();
    let buffer = b.allocate(4);
    let flush = Fields::default().u64([0, 4, 4, 0, 0]).bytes(*b"data");
    b.operation(203, [buffer, 0], 4, flush);
    b.host_write(buffer, 0, b"data");
    assert_eq!(steps(&b), ["allocate b4[0..4]", "host_write b4[0..4]"]);
}

#[test]
fn ids_may_be_as_large_as_they_like() {
    let mut b = Builder::default();
    b.operation(
        102,
        [2, u64::MAX],
        2,
        Fields::default().u64([4, 0, 0, 0, 0]),
    );
    b.host_read(u64::MAX, 0, 4);
    assert_eq!(steps(&b)[1], format!("host_read b{}[0..4]", u64::MAX));
}

#[test]
fn the_peak_counts_releases_and_names_its_buffers() {
    let mut b = Builder::default();
    b.allocate(10);
    let early = b.alloca(100, UNORDERED);
    b.dealloca(early, UNORDERED);
    let (large, small) = (b.alloca(80, UNORDERED), b.alloca(40, UNORDERED));
    b.dealloca(large, UNORDERED);
    b.alloca(50, UNORDERED);
    let bytes = b.finish();
    let overview = Overview::of(&Capture::parse(&bytes).unwrap());
    let memory = overview.activity.memory;
    assert_eq!(
        (memory.peak(), memory.peak_step(), memory.live()),
        (130, Some(4), 100)
    );
    let (count, largest) = memory.buffers_at_peak(&overview.run.objects, 2);
    assert_eq!((count, largest[0].id, largest[1].id), (3, large, small));
}

#[test]
fn whatever_a_mutant_says_steps_and_dispatches_count_up_from_zero() {
    let real = ["mlp-task", "params-all", "twodev"]
        .map(|name| fs::read(testdata(format!("captures/{name}.ireereplay"))).unwrap());
    for seed in 0..2000 {
        let bytes = match real.get(seed as usize % 4) {
            Some(real) => mutate(real, seed),
            None => random(seed, 60),
        };
        let capture = Capture::parse(&bytes).unwrap();
        let (mut steps, mut dispatches) = (0, 0);
        walk(&capture, |event, _| {
            let Event::Step(step) = event else { return };
            assert_eq!(step.index, steps);
            steps += 1;
            if let Action::Dispatch(launch) = step.action {
                assert_eq!(launch.index, dispatches);
                dispatches += 1;
            }
        });
        let overview = Overview::of(&capture);
        assert_eq!(overview.run.steps, steps);
        assert_eq!(
            overview
                .kernels()
                .iter()
                .map(|kernel| kernel.1)
                .sum::<u64>(),
            dispatches
        );
    }
}
