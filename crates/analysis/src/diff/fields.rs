//! How two paired steps differ.

use std::sync::Arc;

use halscope_hash::Digest;
use serde::{Serialize, Serializer};

use super::side::{Arguments, Detail, FilePlace, PairedBy};
use super::{Diff, Side, as_a_and_b};
use crate::hal::MemoryType;
use crate::{Span, StepKind};

/// The compiler aligns what it places in a buffer to at least this.
const MIN_ALIGNMENT: u32 = 16;

/// One thing that differs between two paired steps.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Field {
    /// Its name in text and JSON.
    #[serde(rename = "field")]
    pub name: &'static str,
    /// Which binding or constant it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub index: Option<usize>,
    /// What it is on each side.
    #[serde(flatten, serialize_with = "as_a_and_b")]
    pub values: [Value; 2],
    /// Whether laying memory out anew would explain it.
    #[serde(skip)]
    pub layout: bool,
}

/// What a [`Field`] is on one side.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "each is plain from its name")]
pub enum Value {
    Absent,
    Flag(bool),
    Number(u64),
    Step(u64),
    Size(u64),
    Extent([u32; 3]),
    Span(Span),
    Name(Arc<str>),
    MemoryType(MemoryType),
    /// A fill pattern, least significant byte first.
    Pattern(Vec<u8>),
    Fingerprint(Digest),
    /// What the recorder computed of a whole file.
    FileDigest(u64),
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Absent => serializer.serialize_none(),
            Self::Flag(flag) => flag.serialize(serializer),
            Self::Number(n) | Self::Step(n) | Self::Size(n) => n.serialize(serializer),
            Self::Extent(extent) => extent.serialize(serializer),
            Self::Span(span) => span.serialize(serializer),
            Self::Name(name) => name.serialize(serializer),
            Self::MemoryType(memory) => serializer.collect_seq(memory.names()),
            Self::Pattern(pattern) => serializer.collect_str(&crate::hex(pattern)),
            Self::Fingerprint(fingerprint) => serializer.collect_str(fingerprint),
            Self::FileDigest(digest) => serializer.collect_str(&format_args!("{digest:016x}")),
        }
    }
}

/// Collects the fields whose values differ.
struct Fields(Vec<Field>);

impl Fields {
    fn compare(&mut self, name: &'static str, values: [Value; 2]) {
        if values[0] != values[1] {
            self.add(name, None, values, false);
        }
    }

    fn compare_layout(&mut self, name: &'static str, values: [Value; 2]) {
        if values[0] != values[1] {
            self.add(name, None, values, true);
        }
    }

    fn add(&mut self, name: &'static str, index: Option<usize>, values: [Value; 2], layout: bool) {
        self.0.push(Field {
            name,
            index,
            values,
            layout,
        });
    }

    fn compare_files(&mut self, files: [FilePlace; 2]) {
        self.compare_layout("file_offset", files.map(|file| Value::Number(file.offset)));
        self.compare_layout("file_size", files.map(|file| Value::Size(file.file_length)));
        if let [Some(a), Some(b)] = files.map(|file| file.file_digest) {
            self.compare("file_digest", [a, b].map(Value::FileDigest));
        }
    }
}

impl Diff<'_> {
    pub(super) fn compare(&self, steps: [usize; 2]) -> Vec<Field> {
        let mut fields = Fields(Vec::new());
        let [a, b] = [0, 1].map(|side| &self.sides[side].rows[steps[side]]);
        let same_operation = self.pairing.same_operation(a.operation, b.operation);
        if !same_operation {
            self.compare_operations(steps, &mut fields);
        }
        let progress = [0, 1].map(|side| self.pairing.progress[side][steps[side]]);
        if progress[0] != progress[1] {
            fields.add("position", None, steps.map(|s| Value::Step(s as u64)), true);
        }
        if a.paired_by == PairedBy::Buffer {
            return fields.0;
        }
        self.compare_ranges(steps, same_operation, &mut fields);
        if a.concurrent != b.concurrent && self.follow_the_same_work(steps) {
            let barriers = [a, b].map(|row| Value::Flag(!row.concurrent));
            fields.compare("barrier_before", barriers);
        }
        fields.0
    }

    fn compare_operations(&self, steps: [usize; 2], fields: &mut Fields) {
        let operations = [0, 1].map(|side| self.sides[side].operation(steps[side]));
        let number = |n: Option<usize>| n.map_or(Value::Absent, |n| Value::Number(n as u64));
        fields.compare("device", operations.map(|o| number(o.device)));
        match operations.map(|operation| operation.detail) {
            [Detail::MemoryType(a), Detail::MemoryType(b)] => {
                fields.compare_layout("size", operations.map(|o| Value::Size(o.ranges[0].1)));
                fields.compare_layout(
                    "memory_type",
                    [a, b]
                        .map(MemoryType::from_bits_retain)
                        .map(Value::MemoryType),
                );
            }
            [Detail::Pattern(a), Detail::Pattern(b)] => {
                fields.compare("pattern", [a, b].map(<[u8]>::to_vec).map(Value::Pattern));
            }
            [Detail::FileWrite(a), Detail::FileWrite(b)] => fields.compare_files([a, b]),
            [Detail::Launch(a), Detail::Launch(b)] => self.compare_launches(steps, [a, b], fields),
            [
                Detail::Data {
                    fingerprint: a,
                    file: file_a,
                    ..
                },
                Detail::Data {
                    fingerprint: b,
                    file: file_b,
                    ..
                },
            ] => match (a.zip(b), file_a.zip(file_b)) {
                (Some((a, b)), _) => fields.compare("fingerprint", [a, b].map(Value::Fingerprint)),
                (None, Some((a, b))) => fields.compare_files([a, b]),
                (None, None) => {}
            },
            _ => {}
        }
    }

    fn compare_launches(
        &self,
        steps: [usize; 2],
        launches: [Arguments<'_>; 2],
        fields: &mut Fields,
    ) {
        let places = [0, 1].map(|side| self.sides[side].kernels.places[&launches[side].kernel]);
        let kernels = [0, 1].map(|side| &self.sides[side].kernels.list[places[side]]);
        // Offsets that are compiled in can make two kernels of one, or one of two.
        if self.kernel_pairs[0][places[0]] != self.kernel_pairs[1][places[1]]
            && kernels[0].code != kernels[1].code
        {
            fields.add(
                "kernel",
                None,
                kernels.map(|k| Value::Name(k.name.clone())),
                true,
            );
        }
        let counts = launches.map(|l| l.workgroups.map_or(Value::Absent, Value::Extent));
        fields.compare("workgroups", counts);
        let sizes = launches.map(|launch| launch.workgroup_size);
        if !sizes.contains(&[0; 3]) {
            fields.compare("workgroup_size", sizes.map(Value::Extent));
        }
        let local = launches.map(|launch| Value::Size(launch.local_memory.into()));
        fields.compare("local_memory", local);
        fields.compare("flags", launches.map(|l| Value::Number(l.flags.into())));

        let reach = [0, 1].map(|side| {
            let ranges = &self.sides[side].operation(steps[side]).ranges;
            ranges.iter().map(|range| range.1).max().unwrap_or(0)
        });
        let mut words = launches.map(|launch| crate::event::words(launch.constants));
        for index in 0.. {
            let pair = words.each_mut().map(Iterator::next);
            let could_be_offset = |side: usize| {
                pair[side].is_none_or(|word| {
                    word.is_multiple_of(MIN_ALIGNMENT) && u64::from(word) < reach[side]
                })
            };
            match pair {
                [None, None] => break,
                [a, b] if a == b => {}
                _ => {
                    let values = pair.map(|w| w.map_or(Value::Absent, |w| Value::Number(w.into())));
                    let layout = could_be_offset(0) && could_be_offset(1);
                    fields.add("constant", Some(index), values, layout);
                }
            }
        }
    }

    fn compare_ranges(&self, steps: [usize; 2], same_operation: bool, fields: &mut Fields) {
        let [a, b] = [0, 1].map(|side| self.sides[side].buffers(steps[side]));
        let same_buffer = |index: usize| {
            (a.get(index).zip(b.get(index))).is_some_and(|(&a, &b)| self.pairing.same_buffer(a, b))
        };
        if same_operation && (0..a.len()).all(same_buffer) {
            return;
        }
        let operations = [0, 1].map(|side| self.sides[side].operation(steps[side]));
        for index in 0..a.len().max(b.len()) {
            let ranges = operations.map(|operation| operation.ranges.get(index));
            if ranges[0] == ranges[1] && same_buffer(index) {
                continue;
            }
            let spans = [0, 1].map(|side| self.sides[side].span(steps[side], index));
            let (name, binding) = match (operations[0].detail, operations[0].kind, index) {
                (Detail::Launch(launch), ..) => {
                    match index.checked_sub(usize::from(launch.workgroups.is_none())) {
                        Some(binding) => ("binding", Some(binding)),
                        None => ("workgroups_from", None),
                    }
                }
                (_, StepKind::Copy | StepKind::HostRead | StepKind::FileWrite, 0) => {
                    ("source", None)
                }
                _ => ("target", None),
            };
            let layout = binding.is_some() || ranges[0].map(|r| r.1) == ranges[1].map(|r| r.1);
            let values = spans.map(|span| span.map_or(Value::Absent, Value::Span));
            fields.add(name, binding, values, layout);
        }
    }

    /// A barrier stands between two steps, so it can be compared only if both are paired.
    fn follow_the_same_work(&self, steps: [usize; 2]) -> bool {
        let before = |side: &Side<'_>, step: usize| {
            (side.rows[..step].iter()).rposition(|row| row.paired_by == PairedBy::Order)
        };
        let [a, b] = [0, 1].map(|side| before(&self.sides[side], steps[side]));
        a.and_then(|a| self.pairing.steps.of(0, a)) == b && b.is_some()
    }
}
