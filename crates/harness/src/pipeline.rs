//! A capture's way through steps, `info`, `check`, `diff`, `repair` and `rewrite`.

use std::io::Cursor;

use halscope_analysis::check::{FileCheck, check};
use halscope_analysis::diff::{Diff, Fingerprints, Side};
use halscope_analysis::overview::Overview;
use halscope_analysis::{Action, Code, Event, File, Span, StepKind, walk};
use halscope_capture::Capture;
use halscope_hash::{Digest, fingerprint};
use halscope_rewrite::reshape::{Options, Plan};
use halscope_rewrite::{Locator, StoredIr, repair};

use crate::testdata;

/// The only external file that an input gets to open.
const WEIGHTS: &[u8] = b"params.irpa";

/// Analyses and rewrites a capture. A sound one must stay sound, and keep its steps.
///
/// The minor version, which means nothing to a reader, picks the options of `rewrite`.
pub fn pipeline(data: &[u8]) -> bool {
    let Some(capture) = Capture::parse(data)
        .ok()
        .filter(|c| c.version().is_decoded())
    else {
        return false;
    };
    let (findings, run) = check(&capture, FileCheck::Skip);
    let steps = steps(&capture);
    assert_eq!(steps.len() as u64, run.steps);
    let opens_only_weights =
        (run.objects.files().iter().filter(|file| file.is_external())).all(is_weights);
    if opens_only_weights {
        let overview = Overview::of(&capture);
        drop((overview.kernels(), overview.obstacles()));
        (overview.activity.memory).buffers_at_peak(&run.objects, 8);
    }

    let mut repaired = Cursor::new(Vec::new());
    repair(&capture, &mut repaired).unwrap();
    let (after, _) = check(
        &Capture::parse(repaired.get_ref()).unwrap(),
        FileCheck::Skip,
    );
    assert!(after.errors().all(|error| error.code != Code::Damaged));

    let choice = capture.version().minor;
    let flag = |bit: u16| choice >> bit & 1 == 1;
    let options = Options {
        compact: flag(0),
        embed_files: flag(1) && opens_only_weights,
        strip_data: flag(2),
        upgrade: flag(3),
        ir: flag(5).then(|| StoredIr::default().encode().unwrap()),
        until: flag(4).then_some(u64::from(choice >> 5) % (run.steps + 1)),
        locator: Locator {
            remaps: Vec::new(),
            beside: Some(testdata("captures")),
        },
    };
    let Ok(plan) = Plan::new(&capture, &options) else {
        return true;
    };
    let mut room = vec![0; 4 * data.len() + (64 << 10)];
    if plan.write(Cursor::new(&mut room[..])).is_err() {
        return true;
    }
    let length = Capture::parse(&room).unwrap().declared_length().unwrap();
    let rewritten = Capture::parse(&room[..length as usize]).unwrap();
    assert!(!differ(&capture, &capture));
    differ(&capture, &rewritten);
    let (after, _) = check(&rewritten, FileCheck::Skip);
    assert!(after.errors().all(|error| error.code != Code::Damaged));
    if findings.errors().next().is_none() {
        let error = after.errors().find(|error| error.code.stops_replay());
        assert_eq!(error.map(ToString::to_string), None);
        assert_eq!(self::steps(&rewritten), steps[..plan.steps() as usize]);
    }
    true
}

/// Compares two captures, and looks at every change.
fn differ<'a>(a: &Capture<'a>, b: &Capture<'a>) -> bool {
    struct EmbeddedOnly;

    impl Fingerprints for EmbeddedOnly {
        fn embedded(&mut self, bytes: &[u8]) -> Digest {
            fingerprint(bytes)
        }

        fn external(&mut self, _: &File<'_>, _: u64, _: u64) -> Option<Digest> {
            None
        }
    }

    let [a, b] = [a, b].map(|capture| Side::read(capture, &mut EmbeddedOnly).unwrap());
    let diff = Diff::new([a, b]);
    drop((
        diff.distinct(),
        diff.data(),
        diff.compare_data(),
        diff.peak_memory(),
    ));
    for change in &diff.steps {
        drop((diff.outlines(change), diff.fields(change)));
    }
    !diff.is_empty()
}

fn is_weights(file: &File<'_>) -> bool {
    file.object.reference == WEIGHTS
}

/// The kind and the ranges of each step. Stripping turns file reads into fills, so they are alike.
fn steps(capture: &Capture<'_>) -> Vec<(StepKind, Vec<Span>)> {
    let mut steps = Vec::new();
    walk(capture, |event, _| {
        if let Event::Step(step) = event {
            let kind = match step.action {
                Action::FileRead { .. } => StepKind::Fill,
                action => action.kind(),
            };
            steps.push((kind, step.action.spans().collect()));
        }
    });
    steps
}

/// Drops one record of a capture or repeats it elsewhere, which a mutator of bytes never manages.
pub fn shuffle_records(data: &[u8], seed: u32) -> Option<Vec<u8>> {
    let capture = Capture::parse(data).ok()?;
    let mut records: Vec<_> = capture.records().map_while(Result::ok).collect();
    let from = (seed >> 17).checked_rem(records.len() as u32)? as usize;
    let to = (seed >> 2) as usize % records.len();
    match seed & 3 {
        0 => drop(records.remove(from)),
        1 => records.swap(from, to),
        _ => records.insert(to, records[from]),
    }
    let mut writer = halscope_capture::Writer::like(Cursor::new(Vec::new()), &capture).ok()?;
    records
        .iter()
        .try_for_each(|record| writer.copy(record))
        .ok()?;
    Some(writer.finish().ok()?.into_inner())
}
