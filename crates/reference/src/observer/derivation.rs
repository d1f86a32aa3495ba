//! How one element came about.
//!
//! The evaluator moves values about in batches and keeps no note of where each came from, since
//! that would slow every verification. So the evaluation of one element is recorded (`recorder`),
//! and then read backwards. The source of an operand is taken to be the latest equal value among
//! the operations and reads that can supply it (`suppliers`). Batches mostly keep their order, so
//! the same lane is tried first.

use std::collections::HashMap;

use halscope_ir::{Access, AccessKind, Op, Value};

use super::recorder::{Detail, Event, LargestTerms, Recorder, Sought};
use super::suppliers::{Supplier, Suppliers};
use super::{is_shown, named_by};
use crate::{Dispatch, Number, Options, Result, Unchecked};

/// How many values are shown. The trail of a NaN or an infinity may have twice as many.
const MAX_NODES: usize = 128;

/// The values that led to one element.
#[derive(Clone, Debug)]
pub struct Derivation<'a> {
    /// Each comes after its operands, so the element is the last.
    pub nodes: Vec<Node<'a>>,
}

/// One value.
#[derive(Clone, Debug)]
pub struct Node<'a> {
    /// What exact arithmetic gives.
    pub value: Number,
    /// The largest error of a float in any order of evaluation.
    pub bound: f64,
    /// What gave it.
    pub source: Source<'a>,
    /// The indices of the operands among the nodes. Of many terms, the largest come first.
    pub operands: Vec<usize>,
}

/// What gave a value.
#[derive(Clone, Copy, Debug)]
pub enum Source<'a> {
    /// An operation.
    Operation {
        /// Which.
        op: Op<'a>,
        /// How many terms it reduces.
        terms: Option<usize>,
    },
    /// An element of one of the dispatch's operands.
    Read {
        /// The index among the reads.
        read: usize,
        /// The element's, in row-major order.
        index: usize,
    },
    /// A constant of the kernel.
    Constant,
    /// It was not followed further.
    Unknown,
}

impl<'a> Derivation<'a> {
    /// The element.
    pub fn result(&self) -> &Node<'a> {
        self.nodes.last().expect("it has the element")
    }

    /// Where a property of the element, such as being NaN, first appears: the node that passes it
    /// on to the element, and none of whose operands has it. None if the element lacks it.
    pub fn first_with(&self, has: impl Fn(&Node<'a>) -> bool) -> Option<&Node<'a>> {
        let operand_with = |node: &&Node| {
            let mut operands = node.operands.iter().map(|&it| &self.nodes[it]);
            operands.find(|it| has(it))
        };
        std::iter::successors(Some(self.result()).filter(|it| has(it)), operand_with).last()
    }

    /// The index of the node of the read that contributes most to the element. `depth` says, for
    /// such an index, how much computation is upstream of the read.
    pub fn main_read(&self, depth: impl Fn(usize) -> u64) -> Option<usize> {
        let mut main_reads: Vec<Option<usize>> = Vec::new();
        for (index, node) in self.nodes.iter().enumerate() {
            let Source::Operation { op, terms } = node.source else {
                main_reads.push(matches!(node.source, Source::Read { .. }).then_some(index));
                continue;
            };
            let is_sum = terms.is_some()
                || matches!(
                    op.name(),
                    "arith.addf" | "arith.subf" | "arith.addi" | "arith.subi"
                );
            let is_choice = ["select", "max", "min", "extract"]
                .iter()
                .any(|it| op.name().contains(it));
            let candidate = |(position, &operand): (usize, &usize)| {
                let (read, value) = (main_reads[operand]?, self.nodes[operand].value);
                let is_divisor = op.name() == "arith.divf" && position == 1;
                let relevance = Relevance {
                    explains_nan: value.is_nan() && node.value.is_nan(),
                    was_chosen: is_choice && is_same(value, node.value),
                    is_decisive_infinity: value.is_infinite()
                        && (is_divisor || node.value.is_nan() || node.value.is_infinite()),
                    is_not_infinite: !value.is_infinite(),
                    depth: if is_sum { 0 } else { depth(read) },
                };
                let weight = match terms {
                    Some(_) => -(position as f64),
                    None if is_divisor => value.magnitude().recip(),
                    None => value.magnitude(),
                };
                Some((relevance, weight, read))
            };
            // Reversed, so that the first of equals wins.
            let candidates = node.operands.iter().enumerate().filter_map(candidate).rev();
            let best = candidates.max_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
            main_reads.push(best.map(|(.., read)| read));
        }
        main_reads.pop()?
    }
}

/// How well an operand explains a result, before its magnitude counts. Earlier fields decide first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Relevance {
    explains_nan: bool,
    /// A selection, a maximum or an extraction passed it on.
    was_chosen: bool,
    is_decisive_infinity: bool,
    /// An infinity that decides nothing, such as a mask, ranks last.
    is_not_infinite: bool,
    /// Among the factors of a product, this puts the activation before the weight.
    depth: u64,
}

fn is_same(a: Number, b: Number) -> bool {
    a == b || (a.is_nan() && b.is_nan())
}

struct Builder<'a> {
    dispatch: Dispatch<'a>,
    accesses: Vec<Access>,
    events: Vec<Event>,
    nodes: Vec<Node<'a>>,
    /// The node of each value that was already traced: by its supplier, the recorded result that
    /// holds it, and its lane. A read's elements go by their index alone.
    known: HashMap<(Supplier, usize, usize), usize>,
    /// How many nodes have been asked for, finished or not.
    started: usize,
}

impl<'a> Builder<'a> {
    /// The index of the node for `sought`, which is a value of one of `values`.
    fn node(&mut self, sought: Sought, values: &[Value<'a>]) -> usize {
        let suppliers = Suppliers::of(values.iter().copied(), &self.accesses);
        let mut node = Node {
            value: sought.value,
            bound: 0.0,
            source: Source::Unknown,
            operands: Vec::new(),
        };
        let is_special = sought.value.is_nan() || sought.value.is_infinite();
        self.started += 1;
        let has_room = self.started <= MAX_NODES << u8::from(is_special);
        match self.find(sought, &suppliers) {
            Some((at, result, lane)) => {
                let event = &self.events[at];
                let key = match &event.detail {
                    Detail::Indices(indices) => (event.supplier, 0, indices[lane]),
                    _ => (event.supplier, at * event.results.len() + result, lane),
                };
                if let Some(&known) = self.known.get(&key) {
                    return known;
                }
                node.bound = event.results[result]
                    .reals()
                    .map_or(0.0, |it| it[lane].worst);
                if has_room || matches!(event.supplier, Supplier::Read(_)) {
                    self.expand(at, lane, &mut node);
                }
                self.known.insert(key, self.nodes.len());
            }
            None => match suppliers.opaque {
                Some(op) => {
                    let terms = self.inputs_of(op, sought.before);
                    node.source = Source::Operation {
                        op,
                        terms: Some(terms.count),
                    };
                    if has_room {
                        node.operands = self.nodes_of(&terms, op);
                    }
                }
                None if suppliers.has_constant => node.source = Source::Constant,
                None => {}
            },
        }
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    /// The event, the result and the lane that gave a value.
    fn find(&self, sought: Sought, suppliers: &Suppliers) -> Option<(usize, usize, usize)> {
        let events = self.events[..sought.before].iter().enumerate().rev();
        let mut events = events.filter(|(_, event)| suppliers.all.contains(&event.supplier));
        events.find_map(|(at, event)| {
            event
                .results
                .iter()
                .enumerate()
                .find_map(|(result, lanes)| {
                    let mut order = (sought.lane..lanes.len()).take(1).chain(0..lanes.len());
                    Some((
                        at,
                        result,
                        order.find(|&lane| is_same(lanes.number(lane), sought.value))?,
                    ))
                })
        })
    }

    fn expand(&mut self, at: usize, lane: usize, node: &mut Node<'a>) {
        let event = &self.events[at];
        let op = match event.supplier {
            Supplier::Op(op) => Some(self.dispatch.op(op)),
            Supplier::Read(_) => None,
        };
        match (&event.detail, event.supplier, op) {
            (Detail::Indices(indices), Supplier::Read(read), _) => {
                node.source = Source::Read {
                    read,
                    index: indices[lane],
                };
            }
            (Detail::Terms(terms), _, Some(op)) => {
                let terms = match terms.get(lane).unwrap_or(&terms[0]) {
                    LargestTerms { count: 0, .. } => self.inputs_of(op, at),
                    shown => shown.clone(),
                };
                node.source = Source::Operation {
                    op: named_by(op),
                    terms: Some(terms.count),
                };
                node.operands = self.nodes_of(&terms, op);
            }
            (Detail::Operands(operands), _, Some(op)) => {
                let mut scalars = operands.iter().map(|it| it.number(lane));
                // What is taken from a tensor is the result itself.
                let operands = op
                    .operands()
                    .filter_map(|operand| match is_shown(op, operand) {
                        true => Some((operand, scalars.next()?)),
                        false => Some((operand, node.value)),
                    });
                let operands = Vec::from_iter(operands);
                node.source = Source::Operation { op, terms: None };
                let nodes = operands.into_iter().map(|(operand, value)| {
                    self.node(
                        Sought {
                            value,
                            before: at,
                            lane,
                        },
                        &[operand],
                    )
                });
                node.operands = nodes.collect();
            }
            _ => {}
        }
    }

    fn nodes_of(&mut self, terms: &LargestTerms, op: Op<'a>) -> Vec<usize> {
        let operands = Vec::from_iter(op.operands());
        (terms.largest.iter().map(|&term| self.node(term, &operands))).collect()
    }

    /// For an operation that does not show its terms: the largest element of each operand.
    fn inputs_of(&self, op: Op<'a>, before: usize) -> LargestTerms {
        let mut all = LargestTerms::default();
        for operand in op.operands() {
            let suppliers = Suppliers::of([operand], &self.accesses);
            let events = self.events[..before].iter().enumerate();
            let mut terms = LargestTerms::default();
            for (at, event) in events.filter(|(_, it)| suppliers.all.contains(&it.supplier)) {
                for lanes in &event.results {
                    let sought = |lane| Sought {
                        value: lanes.number(lane),
                        before: at + 1,
                        lane,
                    };
                    terms.add(op, (0..lanes.len()).map(sought));
                }
            }
            all.count += terms.count;
            all.largest.extend(terms.largest.first());
        }
        all
    }
}

impl<'a> Dispatch<'a> {
    /// How the element at `index` in row-major order of one write comes about.
    pub fn derive(&self, write: usize, index: usize, options: &Options) -> Result<Derivation<'a>> {
        let memory = options.limits.memory;
        let recorder = Recorder::new(memory);
        let element = self.elements(write, &[index], options, Some(&recorder))?;
        let events = recorder.into_events().ok_or(Unchecked::Memory(memory))?;
        let accesses = self.kernel.accesses(self.constants)?;
        let access = accesses
            .iter()
            .filter(|it| it.kind == AccessKind::Write)
            .nth(write);
        let stored = access
            .and_then(|it| self.op(it.op).operand(0))
            .ok_or(Unchecked::Arrays)?;
        let sought = Sought {
            value: element.number(0),
            before: events.len(),
            lane: 0,
        };
        let mut builder = Builder {
            dispatch: *self,
            accesses,
            events,
            nodes: Vec::new(),
            known: HashMap::new(),
            started: 0,
        };
        let last = builder.node(sought, &[stored]);
        builder.nodes[last].bound = element.reals().map_or(0.0, |it| it[0].worst);
        Ok(Derivation {
            nodes: builder.nodes,
        })
    }
}
