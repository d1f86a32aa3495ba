//! Every tensor that the IR names in the functions of `testdata/ir/suite/`, against what IREE does.
//!
//! This is inside the crate because it needs the snapshots of a trace without IR.

use std::collections::HashSet;
use std::fs;
use std::io::Cursor;
use std::sync::Arc;

use halscope_analysis::check::{FileCheck, check_with_ir};
use halscope_analysis::{Ir, NodeNames, Selector, Tensors};
use halscope_capture::Capture;
use halscope_ir::Module;
use halscope_rewrite::Locator;
use halscope_tensor::{ShapedType, npy};
use halscope_testkit::{Suite, tool};

use crate::{Options, Replay, Traced, Tracer};

fn replay<'a>(capture: &'a [u8], ir: Option<&str>) -> Replay<'a> {
    let capture = Capture::parse(capture).unwrap();
    let fit = |text| {
        Ir::fit(
            Module::parse(text).unwrap(),
            NodeNames::default(),
            None,
            &capture,
        )
        .unwrap()
    };
    let options = Options {
        runner: Some(tool("iree-run-replay")),
        ir: ir.map(fit).map(Arc::new),
        runner_arguments: Vec::new(),
        devices: Vec::new(),
        locator: Locator::default(),
        original: None,
        timeout: None,
        scratch: std::env::temp_dir(),
        scratch_limit: 1 << 30,
        progress: Arc::new(|_| {}),
        release: Arc::new(|| {}),
        on_signal: |start| Ok(Box::new(start()?)),
    };
    Replay::new(capture, options).unwrap()
}

fn trace(replay: &Replay) -> Vec<Traced> {
    let mut tracer = Tracer::new(replay, &Selector::default(), None).with_reads(replay);
    std::iter::from_fn(|| tracer.next(replay).map(Result::unwrap)).collect()
}

/// `watched` is the same dispatch without IR, so it has all of its bindings before and after.
fn assert_changes_are_declared(name: &str, tensors: &Tensors, traced: &Traced, watched: &Traced) {
    let mut declared = HashSet::new();
    for write in &tensors.writes {
        let ranges = match &write.rows {
            Some(rows) => {
                let indices = &traced.reads.as_ref().unwrap()[rows.indices].values;
                rows.ranges(&write.view, indices).unwrap()
            }
            None => write.view.ranges().collect(),
        };
        declared.extend(ranges.into_iter().flatten().map(|at| (write.buffer, at)));
    }
    assert!(!watched.snapshots.is_empty(), "{name}");
    for snapshot in &watched.snapshots {
        let bytes = (snapshot.span.offset..).zip(snapshot.before.iter().zip(&*snapshot.after));
        for (at, _) in bytes.filter(|(_, (before, after))| before != after) {
            let place = (snapshot.span.buffer, at);
            assert!(declared.contains(&place), "{name} changed {place:?}");
        }
    }
}

/// An isolated dispatch has only the bytes that it is said to read.
fn assert_reads_suffice(name: &str, whole: &Replay, traced: &Traced) {
    let mut capture = Cursor::new(Vec::new());
    whole.isolate(&traced.dispatch, &mut capture).unwrap();
    let kernel = whole.program.ir().unwrap().module().kernel(name).unwrap();
    let alone = trace(&replay(capture.get_ref(), Some(&kernel.excerpt())));
    let values = |traced: &Traced| Vec::from_iter(traced.writes.iter().map(|w| w.values.to_vec()));
    assert_eq!(values(&alone[0]), values(traced), "{name}");
}

/// Each result has its type, and holds the last tensor that a dispatch wrote into it.
fn assert_results_are_traced(suite: &Suite, replay: &Replay, traced: &[Traced]) {
    let flow = replay.program.data_flow(replay.capture());
    // The host reads the conditions of loops and branches before it reads the results.
    let outputs: Vec<_> = replay.results().map(Result::unwrap).collect();
    let outputs = &outputs[outputs.len() - suite.results.len()..];
    for (output, (function, path)) in outputs.iter().zip(&suite.results) {
        let file = fs::read(path).unwrap();
        let expected = npy::read(&file).unwrap();
        let ty = match &**function {
            // Its kernel is given only the product of its two extents.
            "dynamic_add" => ShapedType::flat(expected.ty.dtype(), &expected.data),
            _ => expected.ty.clone(),
        };
        assert_eq!(output.ty, Some(ty), "{function}");
        assert_eq!(*output.values, *expected.data, "{function}");

        let mut step = output.read.step;
        let last = loop {
            let writer = flow.writers(step)[0].last().expect(function);
            match traced.iter().find(|each| each.dispatch.step == writer.step) {
                Some(dispatch) => break &dispatch.writes[writer.write],
                None => step = writer.step,
            }
        };
        // It may be a slice of the result, which starts anywhere in that.
        let view = &last.region.as_ref().unwrap().view;
        let mut hulls = expected.data.windows(last.span.length as usize);
        assert!(
            hulls.any(|hull| *view.gather(hull) == *last.values),
            "{function}"
        );
        // Its bits are returned as bytes.
        if function != "packed_truths" {
            assert_eq!(last.ty.dtype(), expected.ty.dtype(), "{function}");
        }
    }
}

/// Returns the dispatches as they were traced.
fn assert_exact(file: &str, flags: &[&str]) -> Vec<Traced> {
    let suite = Suite::record(file, flags);
    let capture = fs::read(&suite.capture).unwrap();
    let (exact, guessing) = (replay(&capture, Some(&suite.ir)), replay(&capture, None));
    let (findings, _) = check_with_ir(exact.capture(), exact.program.ir(), FileCheck::Skip);
    assert!(findings.kept.is_empty(), "{findings:?}");

    let traced = trace(&exact);
    for (traced, watched) in traced.iter().zip(trace(&guessing)) {
        let name = exact.program.kernel_name(&traced.dispatch);
        let tensors = exact.program.tensors(&traced.dispatch).expect(name);
        assert!(
            exact.program.source(&traced.dispatch).unwrap().is_certain,
            "{name}"
        );
        assert_changes_are_declared(name, &tensors, traced, &watched);
        assert_reads_suffice(name, &exact, traced);
    }
    assert_results_are_traced(&suite, &exact, &traced);
    traced
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn elementwise() {
    assert_exact("elementwise", &[]);
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn movement() {
    assert_exact("movement", &[]);
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn reductions_that_are_tiled_and_split() {
    let traced = assert_exact("reductions", Suite::TILED_AND_SPLIT);
    // A dispatch that only packs a tensor into tiles changes no element.
    let packings = traced.iter().filter_map(|each| {
        let ([read], [write]) = (&each.reads.as_ref()?[..], &each.writes[..]) else {
            return None;
        };
        write.region.as_ref()?.view.tiling().map(|_| (read, write))
    });
    let packings = packings.inspect(|(read, write)| assert_eq!(*read.values, *write.values));
    assert!(packings.count() > 10);
}
