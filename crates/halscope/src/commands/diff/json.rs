//! A diff as JSON. Whatever has two sides is an object with the keys `a` and `b`.

use halscope_analysis::diff::{Brief, Change, Diff, Field, KernelPair, Value};
use serde::{Serialize, Serializer};
use serde_json::json;

use crate::view::{SourceJson, SpanJson, hex, memory_type_names};

#[derive(Serialize)]
pub(super) struct Json<'d, 's, 'a> {
    equal: bool,
    #[serde(flatten)]
    sides: Both<SideJson<'d>>,
    releases_compared: bool,
    executables_differ: bool,
    kernels: Vec<KernelJson<'s>>,
    data: Vec<DataJson<'s>>,
    #[serde(serialize_with = "steps")]
    steps: &'d Diff<'s, 'a>,
    notes: &'d [String],
}

#[derive(Serialize)]
struct Both<T> {
    a: T,
    b: T,
}

impl<T> From<[T; 2]> for Both<T> {
    fn from([a, b]: [T; 2]) -> Self {
        Self { a, b }
    }
}

#[derive(Serialize)]
struct SideJson<'d> {
    path: &'d str,
    steps: u64,
    dispatches: u64,
    formats: &'d [String],
    peak_bytes: Option<u64>,
    faults: u64,
}

#[derive(Serialize)]
struct KernelJson<'s> {
    change: &'static str,
    code_changed: bool,
    #[serde(flatten)]
    sides: Both<Option<KernelSideJson<'s>>>,
}

#[derive(Serialize)]
struct KernelSideJson<'s> {
    name: &'s str,
    dispatches: u64,
    code_size: Option<u64>,
    source_line: Option<SourceJson>,
}

#[derive(Serialize)]
struct DataJson<'s> {
    change: &'static str,
    kind: Option<&'static str>,
    #[serde(flatten)]
    sides: Both<Option<BriefJson<'s>>>,
}

#[derive(Serialize)]
struct ChangeJson<'s> {
    change: &'static str,
    kind: Option<&'static str>,
    incidental: bool,
    #[serde(flatten)]
    sides: Both<Option<BriefJson<'s>>>,
    fields: Vec<FieldJson>,
}

#[derive(Serialize)]
struct BriefJson<'s> {
    step: u64,
    record: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    dispatch: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    kernel: Option<&'s str>,
    #[serde(flatten)]
    span: Option<SpanJson>,
    #[serde(skip_serializing_if = "Option::is_none")]
    fingerprint: Option<String>,
}

#[derive(Serialize)]
struct FieldJson {
    field: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    index: Option<usize>,
    #[serde(flatten)]
    values: Both<serde_json::Value>,
}

impl<'d, 's, 'a> Json<'d, 's, 'a> {
    pub(super) fn new(diff: &'d Diff<'s, 'a>, names: &'d [String; 2], notes: &'d [String]) -> Self {
        let sides = [0, 1].map(|index| SideJson {
            path: &names[index],
            steps: diff.sides[index].run.steps,
            dispatches: diff.sides[index].run.dispatches,
            formats: diff.sides[index].targets(),
            peak_bytes: diff.peak_memory().map(|peaks| peaks[index]),
            faults: diff.sides[index].faults,
        });
        let data = diff.data().into_iter().map(|change| {
            let briefs = diff.briefs(&change);
            DataJson {
                change: change_name(&briefs),
                kind: (briefs.iter().flatten()).find_map(|brief| Some(brief.data?.0.name())),
                sides: briefs.map(|brief| brief.map(BriefJson::from)).into(),
            }
        });
        Self {
            equal: diff.is_empty(),
            sides: sides.into(),
            releases_compared: diff.compares_releases(),
            executables_differ: diff.executables_differ(),
            kernels: diff.kernels.iter().map(|k| kernel(diff, k)).collect(),
            data: data.collect(),
            steps: diff,
            notes,
        }
    }
}

fn change_name<T>(sides: &[Option<T>; 2]) -> &'static str {
    match sides {
        [None, _] => "added",
        [_, None] => "removed",
        _ => "changed",
    }
}

fn kernel<'s>(diff: &Diff<'s, '_>, pair: &KernelPair<'s>) -> KernelJson<'s> {
    let sides = [0, 1].map(|side| {
        let (kernel, objects) = (pair.0[side]?, &diff.sides[side].run.objects);
        Some(KernelSideJson {
            name: &kernel.name,
            dispatches: kernel.dispatches,
            code_size: kernel.code_size,
            source_line: SourceJson::of(&objects.kernels()[kernel.index], objects),
        })
    });
    KernelJson {
        change: change_name(&pair.0),
        code_changed: pair.code_differs(),
        sides: sides.into(),
    }
}

/// There can be millions, so each is made as it is written.
fn steps<S: Serializer>(diff: &Diff<'_, '_>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(diff.steps.iter().map(|change: &Change| {
        let briefs = diff.briefs(change);
        ChangeJson {
            change: change_name(&briefs),
            kind: briefs[0].or(briefs[1]).map(|brief| brief.kind.name()),
            incidental: change.incidental,
            sides: briefs.map(|brief| brief.map(BriefJson::from)).into(),
            fields: diff.fields(change).into_iter().map(Into::into).collect(),
        }
    }))
}

impl<'s> From<Brief<'s>> for BriefJson<'s> {
    fn from(brief: Brief<'s>) -> Self {
        Self {
            step: brief.step,
            record: brief.record,
            dispatch: brief.dispatch.map(|(index, _)| index),
            kernel: brief.dispatch.map(|(_, kernel)| &*kernel.name),
            span: brief.span.map(SpanJson::from),
            fingerprint: (brief.data).and_then(|(_, fingerprint)| Some(fingerprint?.to_string())),
        }
    }
}

impl From<Field<'_>> for FieldJson {
    fn from(field: Field<'_>) -> Self {
        let values = field.values.map(|value| match value {
            Value::Absent => json!(null),
            Value::Flag(flag) => json!(flag),
            Value::Number(number) | Value::Step(number) | Value::Size(number) => json!(number),
            Value::Extent(extent) => json!(extent),
            Value::Span(span) => json!(SpanJson::from(span)),
            Value::Name(name) => json!(name),
            Value::MemoryType(bits) => memory_type_names(bits).collect(),
            Value::Pattern(pattern) => json!(hex(pattern).to_string()),
            Value::FileDigest(digest) => json!(format!("{digest:016x}")),
            Value::Fingerprint(fingerprint) => json!(fingerprint.to_string()),
        });
        Self {
            field: field.name,
            index: field.index,
            values: values.into(),
        }
    }
}
