//! Whether two captures were given the same data.
//!
//! Equal fingerprints prove that data is the same. Unequal ones prove less, because compilers
//! convert and rearrange weights: the f16 build of a model holds other bytes than the f32 build.
//! So data is called different only where it must correspond, and the rest is counted as not
//! compared.

use std::fmt;

use foldhash::HashSet;
use halscope_hash::Digest;
use serde::Serialize;

use super::side::{Detail, FilePlace};
use super::{Diff, Side, as_a_and_b};
use crate::overview::Total;
use crate::{Role, StepKind};

/// How many differing inputs are listed. A loop can have any number.
const MAX_LISTED: usize = 1000;

/// How the inputs and weights of two captures compare.
#[derive(Clone, Debug, Default, Serialize)]
pub struct DataComparison {
    /// How many inputs are the same in both.
    pub equal_inputs: u64,
    /// How many inputs are the same numbers in another type.
    pub converted_inputs: u64,
    /// How many ranges of weights are the same in both.
    pub equal_weights: u64,
    /// The inputs of each that have no counterpart to be compared with.
    #[serde(serialize_with = "as_a_and_b")]
    pub uncompared_inputs: [Total; 2],
    /// The ranges of weights of each that have none, or that cannot be read.
    #[serde(serialize_with = "as_a_and_b")]
    pub uncompared_weights: [Total; 2],
    /// The ways in which the data is known to differ.
    #[serde(skip)]
    pub differences: Vec<DataDifference>,
}

/// A way in which the data that enters two captures differs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum DataDifference {
    /// An input has other bytes.
    Input {
        /// Its place among the inputs of the first capture.
        index: usize,
        /// Its step in each capture.
        steps: [u64; 2],
        /// Its length in each.
        lengths: [u64; 2],
    },
    /// The host writes more often in one capture. These are the numbers of inputs.
    InputCount([usize; 2]),
    /// Weights that must correspond have other bytes.
    Weights {
        /// The first step of the first capture that loads such weights.
        step: u64,
    },
}

impl fmt::Display for DataDifference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Input {
                index,
                steps: [step_a, step_b],
                lengths: [a, b],
            } => {
                match a == b {
                    true => write!(f, "input {index} has other values")?,
                    false => write!(f, "input {index} has {a} bytes in A and {b} in B")?,
                }
                write!(f, " (step {step_a} of A, {step_b} of B)")
            }
            Self::InputCount([1, b]) => write!(f, "A has 1 input, and B {b}"),
            Self::InputCount([a, b]) => write!(f, "A has {a} inputs, and B {b}"),
            Self::Weights { step } => write!(
                f,
                "the parameters have other values, first those that step {step} of A loads"
            ),
        }
    }
}

/// Data that one step brings in.
#[derive(Clone, Copy)]
struct Supplied {
    /// Its place among the inputs, or among the weights.
    index: usize,
    step: u64,
    is_update: bool,
    offset: u64,
    length: u64,
    fingerprint: Option<Digest>,
    file: Option<FilePlace>,
}

impl Supplied {
    /// Whether it comes from a parameter archive. A module's own constants are imported, or read
    /// whole from a file that has no path.
    fn is_parameter(&self) -> bool {
        (self.file).is_some_and(|file| file.has_path || file.file_length != self.length)
    }
}

fn supplied(side: &Side<'_>, wanted: Role) -> Vec<Supplied> {
    let mut found = Vec::new();
    for step in 0..side.rows.len() {
        let operation = side.operation(step);
        if let Detail::Data {
            role,
            fingerprint,
            file,
        } = operation.detail
            && role == wanted
            && let Some(&(offset, length)) = operation.ranges.last()
            && length > 0
        {
            found.push(Supplied {
                index: found.len(),
                step: step as u64,
                is_update: operation.kind == StepKind::Update,
                offset,
                length,
                fingerprint,
                file,
            });
        }
    }
    found
}

impl Diff<'_> {
    /// Compares the inputs and the weights.
    pub fn compare_data(&self) -> DataComparison {
        self.compare_data_across_types(None)
    }

    /// The same, if `is_converted` is given, for builds in different types. Their weights need not
    /// have the same bytes.
    pub fn compare_data_across_types(
        &self,
        is_converted: Option<IsConverted<'_>>,
    ) -> DataComparison {
        let of_role = |role| self.sides.each_ref().map(|side| supplied(side, role));
        let mut comparison = DataComparison::default();
        comparison.add_inputs(of_role(Role::Input), is_converted.unwrap_or(&|_| false));
        let is_same_code = !self.executables_differ();
        comparison.add_weights(of_role(Role::Weights), |weights| {
            is_converted.is_none() && (is_same_code || weights.is_parameter())
        });
        comparison
    }
}

/// Whether the inputs at a step of each capture are the same numbers in two types.
type IsConverted<'f> = &'f dyn Fn([u64; 2]) -> bool;

impl DataComparison {
    /// Whether all the data of both captures was compared.
    pub fn is_complete(&self) -> bool {
        let mut uncompared = self
            .uncompared_inputs
            .iter()
            .chain(&self.uncompared_weights);
        uncompared.all(|total| total.count == 0)
    }

    fn add_inputs(&mut self, inputs: [Vec<Supplied>; 2], is_converted: IsConverted<'_>) {
        let counts = inputs.each_ref().map(Vec::len);
        if counts[0] == counts[1] {
            return self.add_inputs_in_order(&inputs, is_converted);
        }
        // The compiler emits updates of its own, so their number can differ between two builds.
        let [(updates_a, writes_a), (updates_b, writes_b)] =
            inputs.map(|inputs| inputs.into_iter().partition::<Vec<_>, _>(|i| i.is_update));
        let (updates, writes) = ([updates_a, updates_b], [writes_a, writes_b]);
        self.add_inputs_in_order(&writes, is_converted);
        if writes[0].len() != writes[1].len() {
            self.differences.push(DataDifference::InputCount(counts));
        }
        if updates[0].len() == updates[1].len() {
            return self.add_inputs_in_order(&updates, is_converted);
        }
        self.add_inputs_by_contents(&updates);
    }

    fn add_inputs_in_order(&mut self, inputs: &[Vec<Supplied>; 2], is_converted: IsConverted<'_>) {
        for (a, b) in inputs[0].iter().zip(&inputs[1]) {
            if a.fingerprint == b.fingerprint {
                self.equal_inputs += 1;
            } else if is_converted([a.step, b.step]) {
                self.converted_inputs += 1;
            } else if self.differences.len() < MAX_LISTED {
                self.differences.push(DataDifference::Input {
                    index: a.index,
                    steps: [a.step, b.step],
                    lengths: [a.length, b.length],
                });
            }
        }
        let common = inputs[0].len().min(inputs[1].len());
        for (total, inputs) in self.uncompared_inputs.iter_mut().zip(inputs) {
            (inputs[common..].iter()).for_each(|surplus| total.add(surplus.length));
        }
    }

    /// Unlike weights, inputs overwrite each other, so only those that keep their order are equal.
    fn add_inputs_by_contents(&mut self, inputs: &[Vec<Supplied>; 2]) {
        let [a, b] =
            (inputs.each_ref()).map(|all| Vec::from_iter(all.iter().map(|i| i.fingerprint)));
        let alignment = crate::align(&a, &b);
        self.equal_inputs += alignment.pairs().count() as u64;
        for gaps in alignment.gaps() {
            for (side, gap) in <[_; 2]>::from(gaps).into_iter().enumerate() {
                (inputs[side][gap].iter()).for_each(|i| self.uncompared_inputs[side].add(i.length));
            }
        }
    }

    /// Weights of the same sizes correspond if they `keep_layout`, as under the same code.
    fn add_weights(
        &mut self,
        weights: [Vec<Supplied>; 2],
        keep_layout: impl Fn(&Supplied) -> bool,
    ) {
        let mut unmatched = unmatched(&weights);
        self.equal_weights = (weights[0].len() - unmatched[0].len()) as u64;

        let must_correspond = |w: &Supplied| w.fingerprint.is_some() && keep_layout(w);
        let [sizes_a, sizes_b] = unmatched.each_ref().map(|all| {
            let mut sizes =
                Vec::from_iter(all.iter().filter(|w| must_correspond(w)).map(|w| w.length));
            sizes.sort_unstable();
            sizes
        });
        if sizes_a == sizes_b
            && let Some(first) = unmatched[0].iter().find(|w| must_correspond(w))
        {
            (self.differences).push(DataDifference::Weights { step: first.step });
            unmatched
                .iter_mut()
                .for_each(|all| all.retain(|w| !must_correspond(w)));
        }
        for (total, rest) in self.uncompared_weights.iter_mut().zip(unmatched) {
            rest.iter().for_each(|weights| total.add(weights.length));
        }
    }
}

/// The weights of each side that the other is not known to have.
fn unmatched(weights: &[Vec<Supplied>; 2]) -> [Vec<Supplied>; 2] {
    let place = |w: &Supplied| (w.file.map(|file| file.offset), w.offset, w.length);
    // Where both load the same places, two parameters that have traded places are a difference.
    let is_same_layout = weights[0]
        .iter()
        .map(place)
        .eq(weights[1].iter().map(place))
        && weights[0].iter().all(|w| w.is_parameter());
    let key = |w: &Supplied| Some((w.fingerprint?, is_same_layout.then(|| place(w))));
    [0, 1].map(|side| {
        let others: HashSet<_> = weights[1 - side].iter().filter_map(key).collect();
        let is_unmatched = |w: &&Supplied| key(w).is_none_or(|key| !others.contains(&key));
        weights[side].iter().filter(is_unmatched).copied().collect()
    })
}
