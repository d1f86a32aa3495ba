//! Keeping all that an observer is told while one element is evaluated.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use halscope_ir::Op;

use super::Observer;
use super::suppliers::Supplier;
use crate::{Int, Lanes, Number};

/// How many of a reduction's terms are shown.
const MAX_TERMS: usize = 3;

/// Something that the observer was told.
pub(super) struct Event {
    pub(super) supplier: Supplier,
    pub(super) results: Vec<Lanes>,
    pub(super) detail: Detail,
}

pub(super) enum Detail {
    Operands(Vec<Lanes>),
    Indices(Vec<usize>),
    /// For each result, or one for all.
    Terms(Vec<LargestTerms>),
}

/// A value that is yet to be traced back.
#[derive(Clone, Copy)]
pub(super) struct Sought {
    pub(super) value: Number,
    /// How many events came before its use.
    pub(super) before: usize,
    /// The lane in which it was used.
    pub(super) lane: usize,
}

/// The terms of one element of a reduction: how many there are, and those that matter most.
#[derive(Clone, Default)]
pub(super) struct LargestTerms {
    pub(super) count: usize,
    pub(super) largest: Vec<Sought>,
}

impl LargestTerms {
    pub(super) fn add(&mut self, op: Op, terms: impl Iterator<Item = Sought>) {
        let size: fn(Number) -> f64 = match op.name() {
            name if name.contains("max") => Number::real,
            name if name.contains("min") => |it| -it.real(),
            _ => Number::magnitude,
        };
        let rank = |it: &Sought| {
            if it.value.is_nan() {
                f64::NAN
            } else {
                size(it.value)
            }
        };
        for term in terms {
            self.count += 1;
            let place = self
                .largest
                .partition_point(|it| rank(it).total_cmp(&rank(&term)).is_ge());
            self.largest.insert(place, term);
            self.largest.truncate(MAX_TERMS);
        }
    }
}

#[derive(Default)]
struct Record {
    events: Vec<Event>,
    /// The reductions under way, by operation and place in the batch.
    open: HashMap<(usize, usize), LargestTerms>,
    lanes: usize,
}

pub(super) struct Recorder {
    record: Mutex<Record>,
    max_lanes: usize,
}

impl Recorder {
    /// It keeps up to `memory` bytes.
    pub(super) fn new(memory: usize) -> Self {
        Self {
            record: Mutex::default(),
            max_lanes: memory / size_of::<Int>(),
        }
    }

    /// All that it was told, in order, unless that was too much.
    pub(super) fn into_events(self) -> Option<Vec<Event>> {
        let record = self
            .record
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner);
        (record.lanes <= self.max_lanes).then_some(record.events)
    }

    /// Counts so many lanes against the limit, and calls `add` if they fit.
    fn with(&self, lanes: usize, add: impl FnOnce(&mut Record)) {
        let mut record = self.record.lock().unwrap_or_else(PoisonError::into_inner);
        // An event takes about as much memory as a few lanes.
        record.lanes = record.lanes.saturating_add(lanes + 8);
        if record.lanes <= self.max_lanes {
            add(&mut record);
        }
    }
}

impl Observer for Recorder {
    fn scalar(&self, op: Op, operands: &[&Lanes], results: &[&Lanes]) {
        let owned = |all: &[&Lanes]| Vec::from_iter(all.iter().map(|&it| it.clone()));
        self.with(
            operands.iter().chain(results).map(|it| it.len()).sum(),
            |record| {
                record.events.push(Event {
                    supplier: Supplier::Op(op.index()),
                    results: owned(results),
                    detail: Detail::Operands(owned(operands)),
                });
            },
        );
    }

    fn read(&self, access: usize, indices: &[usize], values: &Lanes) {
        self.with(2 * indices.len(), |record| {
            record.events.push(Event {
                supplier: Supplier::Read(access),
                results: vec![values.clone()],
                detail: Detail::Indices(indices.to_vec()),
            });
        });
    }

    fn reducing(&self, op: Op, initial: &Lanes) {
        self.with(initial.len(), |record| {
            let before = record.events.len();
            for lane in (0..initial.len()).filter(|&lane| initial.number(lane).magnitude() != 0.0) {
                let terms = record.open.entry((op.index(), lane)).or_default();
                terms.largest.push(Sought {
                    value: initial.number(lane),
                    before,
                    lane,
                });
            }
        });
    }

    fn reduced(&self, op: Op, elements: &[usize], terms: Option<&Lanes>, results: Option<&Lanes>) {
        self.with(elements.len() * 2 * MAX_TERMS, |record| {
            let before = record.events.len();
            // Each element of a softmax depends on the whole row.
            let groups = if op.name() == "linalg.softmax" {
                1
            } else {
                elements.len().max(1)
            };
            if let Some(terms) = terms {
                let each = terms.len() / groups;
                for position in 0..groups {
                    let lanes = position * each..(position + 1) * each;
                    let sought = lanes.map(|lane| Sought {
                        value: terms.number(lane),
                        before,
                        lane,
                    });
                    record
                        .open
                        .entry((op.index(), position))
                        .or_default()
                        .add(op, sought);
                }
            }
            if let Some(results) = results {
                let take = |position| {
                    record
                        .open
                        .remove(&(op.index(), position))
                        .unwrap_or_default()
                };
                let detail = Detail::Terms((0..groups).map(take).collect());
                let (supplier, results) = (Supplier::Op(op.index()), vec![results.clone()]);
                record.events.push(Event {
                    supplier,
                    results,
                    detail,
                });
            }
        });
    }

    fn wants_terms(&self) -> bool {
        true
    }
}
