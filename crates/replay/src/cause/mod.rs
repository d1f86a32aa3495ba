//! Where a difference between two computations comes from.
//!
//! This is hard because the first value beyond a tolerance is seldom the fault. A wrong constant
//! makes an error that is small at first and crosses the tolerance some dispatches later; a run in
//! f16 crosses it by rounding alone; and a mask that one side adds later makes the greatest error of
//! all, and means nothing. What marks a fault is that a result is much further off than anything it
//! was computed from, and that this lasts. So errors are followed along the data flow.

#[cfg(test)]
mod tests;

use halscope_tensor::{DType, Difference};

/// How many times the error of its operands a healthy result may have. Sums that cancel and
/// exponentials both magnify it.
const MAX_GROWTH: f64 = 12.0;
/// An error that is large already cannot grow that much: to this times its square root at most.
const MAX_SPREAD: f64 = 0.8;
/// No type excuses more noise than this. Unrelated tensors have about 0.6.
const MAX_NOISE: f64 = 0.45;
/// A tensor with no more noise than this many roundings is right, though its elements are so large
/// that one near zero is beyond the default tolerance.
const MAX_ROUNDINGS: f64 = 4.0;
/// The same for 32 bits or more, in which long sums are made.
const MAX_NOISE_OF_WIDE_SUMS: f64 = 4e-6;
/// A fault's error can thin out as it is added to other values, but not at once by this factor.
const MIN_HEALING: f64 = 30.0;
/// A wrong guess must stand out by this factor from what follows it.
const MIN_HEALING_OF_GUESS: f64 = 1.5;

/// A value of the computation, or a step of it whose value was not compared.
#[derive(Clone, Debug, Default)]
pub struct Node {
    /// The earlier nodes that it is computed from.
    pub sources: Vec<usize>,
    /// How far the two sides are apart, if that is known.
    pub measure: Option<Measure>,
    /// How many terms its sums have, which the two sides may add in different orders.
    pub terms: u64,
}

/// What the rule needs to know of a [`Difference`].
#[derive(Clone, Copy, Debug)]
pub struct Measure {
    noise: f64,
    is_equal: bool,
    is_within_tolerance: bool,
    has_masks: bool,
    is_real: bool,
    rounding: f64,
    sureness: Sureness,
}

/// How sure it is that two tensors should be the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sureness {
    /// They should. Only a difference in masks can heal.
    Sure,
    /// The sides may divide the work differently, so a gross difference that vanishes is none.
    Likely,
    /// Only their values paired them, so any difference that goes no further is none.
    Guessed,
}

impl Measure {
    /// Of a tensor whose elements are of `dtype` in the reference.
    pub fn new(difference: &Difference, dtype: DType, sureness: Sureness) -> Self {
        // A NaN that a later kernel swallows is still a fault.
        let is_special = difference.noise.has_lone_special();
        Self {
            noise: difference.noise_level(),
            is_equal: difference.worst.is_none(),
            is_within_tolerance: difference.agrees(),
            has_masks: difference.noise.has_masks(),
            is_real: dtype.is_float(),
            rounding: if dtype.is_float() {
                dtype.rounding()
            } else {
                0.0
            },
            sureness: if is_special { Sureness::Sure } else { sureness },
        }
    }

    /// The same for a value that was computed in `dtype` on one side, whatever it is stored in.
    #[must_use]
    pub fn computed_in(self, dtype: DType) -> Self {
        Self {
            rounding: self.rounding.max(dtype.rounding()),
            ..self
        }
    }

    fn is_mere_rounding(self) -> bool {
        // Floats of 8 bits or fewer have so few values that a few roundings can be anything.
        let is_fine = self.is_real && self.rounding <= DType::BF16.rounding();
        is_fine
            && !self.has_masks
            && self.noise <= (self.rounding * MAX_ROUNDINGS).max(MAX_NOISE_OF_WIDE_SUMS)
    }
}

/// What decides whether a value differs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    /// The tolerance that the user gave, even where the difference heals.
    Given,
    /// The default tolerance, unless the tensor as a whole is only a few roundings off.
    Tolerance,
    /// Its noise, against what its operands and rounding to this type explain.
    Noise(DType),
}

impl Rule {
    /// Whether a difference is small enough for two tensors to be the same value, whatever came before.
    pub fn allows(self, difference: &Difference) -> bool {
        match self {
            Self::Noise(dtype) => difference.noise_level() <= limit(limit(dtype.rounding())),
            _ => difference.agrees(),
        }
    }
}

/// What became of a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// It agrees, or was not compared.
    Agrees,
    /// It differs, but what is computed from it does not.
    Healed,
    /// It differs.
    Differs,
}

/// A node whose noise is greater than that of all that it is computed from.
#[derive(Clone, Copy, Debug)]
pub struct Jump {
    /// Its index.
    pub node: usize,
    /// The greatest [noise](Difference::noise_level) of what it is computed from.
    pub before: f64,
    /// Its own.
    pub after: f64,
}

/// What the nodes come to.
#[derive(Clone, Debug, Default)]
pub struct Diagnosis {
    /// Of each node.
    pub standings: Vec<Standing>,
    /// The first node that is not equal on both sides, and has not healed.
    pub first_unequal: Option<usize>,
    /// Whether some node differs and does not heal.
    pub has_cause: bool,
    /// The greatest jump that leads to such a node, which is the cause; or else the greatest of all.
    pub jump: Option<Jump>,
}

/// Judges `nodes`, which are in the order of execution, in linear time.
pub fn diagnose(nodes: &[Node], rule: Rule) -> Diagnosis {
    let graph = Graph::new(nodes, rule);
    let heals = graph.healing();
    let lasting = |at: usize| nodes[at].measure.filter(|_| !heals[at]);
    let standings = Vec::from_iter((0..nodes.len()).map(|at| match graph.departs[at] {
        false => Standing::Agrees,
        true if heals[at] && rule != Rule::Given => Standing::Healed,
        true => Standing::Differs,
    }));

    let mut matters = Vec::from_iter((0..nodes.len()).map(|at| graph.departs[at] && !heals[at]));
    let has_cause = matters.contains(&true);
    let mut before = vec![0.0; nodes.len()];
    for (at, node) in nodes.iter().enumerate() {
        let noise = |&at: &usize| lasting(at).map_or(0.0, |it| it.noise).max(before[at]);
        before[at] = node.sources.iter().map(noise).fold(0.0, f64::max);
    }
    let mut greatest: Option<(f64, Jump)> = None;
    for (node, &before) in before.iter().enumerate().rev() {
        if has_cause && !matters[node] {
            continue;
        }
        nodes[node]
            .sources
            .iter()
            .for_each(|&at| matters[at] = true);
        if let Some(Measure {
            noise: after,
            is_equal: false,
            ..
        }) = lasting(node)
        {
            let growth = after / before.max(graph.floors[node]);
            if greatest.is_none_or(|(most, _)| growth >= most) {
                greatest = Some((
                    growth,
                    Jump {
                        node,
                        before,
                        after,
                    },
                ));
            }
        }
    }
    Diagnosis {
        standings,
        has_cause,
        first_unequal: (0..nodes.len()).find(|&at| lasting(at).is_some_and(|it| !it.is_equal)),
        jump: greatest.map(|(_, jump)| jump),
    }
}

/// The nodes, and what a pass from the inputs on finds for each.
struct Graph<'n> {
    nodes: &'n [Node],
    /// The noise that rounding adds between the nearest compared nodes and it.
    floors: Vec<f64>,
    /// The greatest noise before it that is not gross.
    background: Vec<f64>,
    /// Whether it differs by the rule, healed or not.
    departs: Vec<bool>,
}

/// The most noise that a healthy value can have, if its operands have `noise`.
fn limit(noise: f64) -> f64 {
    (noise * MAX_GROWTH)
        .min(noise.sqrt() * MAX_SPREAD)
        .min(MAX_NOISE)
}

impl<'n> Graph<'n> {
    fn new(nodes: &'n [Node], rule: Rule) -> Self {
        /// What a node hands on to those that are computed from it.
        #[derive(Clone, Copy, Default)]
        struct Carried {
            healthy: f64,
            background: f64,
            uncompared: u32,
            terms: u64,
        }
        let rounding = match rule {
            Rule::Noise(dtype) => dtype.rounding(),
            _ => DType::F32.rounding(),
        };
        let mut graph = Self {
            nodes,
            floors: Vec::new(),
            background: Vec::new(),
            departs: Vec::new(),
        };
        let mut carried: Vec<Carried> = Vec::with_capacity(nodes.len());
        for node in nodes {
            let sources = node.sources.iter().map(|&at| carried[at]);
            let mut own = sources.fold(Carried::default(), |a, b| Carried {
                healthy: a.healthy.max(b.healthy),
                background: a.background.max(b.background),
                uncompared: a.uncompared.max(b.uncompared),
                terms: a.terms.max(b.terms),
            });
            own.uncompared += 1;
            own.terms = own.terms.saturating_add(node.terms);
            // Independent roundings add up as the root of their number. A framework sums in f32,
            // whatever type it stores, so a narrower sum is no excuse.
            let of_sums = DType::F32.rounding() * (own.terms as f64).sqrt();
            let rounding = node
                .measure
                .map_or(rounding, |it| it.rounding.max(rounding));
            let floor = rounding * f64::from(own.uncompared).sqrt();
            let floor = floor.hypot(of_sums);
            let departs = node.measure.is_some_and(|it| match rule {
                Rule::Noise(_) if it.is_real => it.noise > limit(own.healthy.max(floor)),
                Rule::Tolerance if it.is_mere_rounding() => false,
                _ => !it.is_within_tolerance,
            });
            graph.floors.push(floor);
            graph.background.push(own.background);
            graph.departs.push(departs);
            if let Some(Measure { noise, .. }) = node.measure {
                (own.uncompared, own.terms) = (0, 0);
                if !departs {
                    own.healthy = own.healthy.max(noise);
                }
                if noise < MAX_NOISE {
                    own.background = own.background.max(noise);
                }
            }
            carried.push(own);
        }
        graph
    }

    /// For each node, whether it departs and the nearest values that are computed from it do not show that.
    fn healing(&self) -> Vec<bool> {
        let mut heals = vec![false; self.nodes.len()];
        let mut later: Vec<Option<f64>> = vec![None; self.nodes.len()];
        for (at, node) in self.nodes.iter().enumerate().rev() {
            let mut shown = later[at];
            if let Some(measure) = node.measure {
                heals[at] =
                    self.departs[at] && shown.is_some_and(|it| self.is_gone(at, measure, it));
                // An index or a flag can be right by luck, and so shows nothing by agreeing.
                if !heals[at] && (measure.is_real || !measure.is_equal) {
                    shown = Some(measure.noise);
                }
            }
            for &source in &node.sources {
                later[source] = later[source].into_iter().chain(shown).reduce(f64::max);
            }
        }
        heals
    }

    /// Whether the difference at a node is gone from values that have the noise `later`.
    fn is_gone(&self, at: usize, measure: Measure, later: f64) -> bool {
        let usual = limit(self.background[at].max(self.floors[at]));
        match measure.sureness {
            _ if measure.has_masks => later <= usual.max(1.0 / MIN_HEALING),
            Sureness::Sure => false,
            Sureness::Likely => later <= limit(usual) && later * MIN_HEALING <= measure.noise,
            Sureness::Guessed => later <= usual && later * MIN_HEALING_OF_GUESS <= measure.noise,
        }
    }
}
