//! Where a difference between two computations comes from.
//!
//! This is hard because the first value beyond a tolerance is seldom the fault. A wrong constant
//! makes an error that is small at first and crosses the tolerance some dispatches later; a run in
//! f16 crosses it by rounding alone; and a mask that one side adds later makes the greatest error of
//! all, and means nothing. What marks a fault is that a result is much further off than anything it
//! was computed from, and that this lasts. So errors are followed along the data flow.

mod measure;
#[cfg(test)]
mod tests;

use halscope_tensor::{DType, Difference};

pub use self::measure::{Measure, Sureness};

/// How many times the error of its operands a healthy result may have. Sums that cancel and
/// exponentials both magnify it.
const MAX_GROWTH: f64 = 12.0;
/// A large error cannot grow that much. It reaches at most this factor times its square root.
const MAX_SPREAD: f64 = 0.8;
/// No type excuses more noise than this. Unrelated tensors have about 0.6.
const MAX_NOISE: f64 = 0.45;
/// A fault's error can thin out as it is added to other values, but not at once by this factor.
/// So a difference that does has healed.
const MIN_HEALING: f64 = 30.0;
/// The same factor for a pair that was only guessed, which is given up more readily.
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
            // One step from rounding to the operands' noise, and one from there to this value's.
            Self::Noise(dtype) => {
                difference.noise_level() <= max_healthy_noise(max_healthy_noise(dtype.rounding()))
            }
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

/// The verdict on a list of nodes.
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

    let differs = Vec::from_iter((0..nodes.len()).map(|at| graph.departs[at] && !heals[at]));
    Diagnosis {
        standings,
        has_cause: differs.contains(&true),
        first_unequal: (0..nodes.len()).find(|&at| lasting(at).is_some_and(|it| !it.is_equal)),
        jump: graph.greatest_jump(lasting, differs),
    }
}

/// The nodes, and what one pass in the order of execution finds for each.
struct Graph<'n> {
    nodes: &'n [Node],
    /// The noise that rounding alone adds since the nearest nodes that were compared.
    floors: Vec<f64>,
    /// The greatest noise of all that it is computed from, leaving out unrelated tensors.
    background: Vec<f64>,
    /// Whether it differs by the rule, healed or not.
    departs: Vec<bool>,
}

/// The most noise that a healthy value can have, if its operands have `noise`.
fn max_healthy_noise(noise: f64) -> f64 {
    (noise * MAX_GROWTH)
        .min(noise.sqrt() * MAX_SPREAD)
        .min(MAX_NOISE)
}

impl<'n> Graph<'n> {
    fn new(nodes: &'n [Node], rule: Rule) -> Self {
        /// What a node hands on to those that are computed from it.
        #[derive(Clone, Copy, Default)]
        struct Carried {
            /// The greatest noise of the nodes so far that do not depart.
            healthy: f64,
            /// The greatest noise of the nodes so far that is below `MAX_NOISE`.
            background: f64,
            /// How many nodes in a row have not been compared, and how many terms their sums have.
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
                Rule::Noise(_) if it.is_real => {
                    it.noise > max_healthy_noise(own.healthy.max(floor))
                }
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

    /// The greatest jump that leads to a node that `differs`, or the greatest of all if none does.
    /// `lasting` gives the measure of a node, unless that heals.
    fn greatest_jump(
        &self,
        lasting: impl Fn(usize) -> Option<Measure>,
        differs: Vec<bool>,
    ) -> Option<Jump> {
        let mut before = vec![0.0; self.nodes.len()];
        for (at, node) in self.nodes.iter().enumerate() {
            let noise = |&at: &usize| lasting(at).map_or(0.0, |it| it.noise).max(before[at]);
            before[at] = node.sources.iter().map(noise).fold(0.0, f64::max);
        }
        let any_differs = differs.contains(&true);
        let mut leads_to_difference = differs;
        let mut greatest: Option<(f64, Jump)> = None;
        for (node, &before) in before.iter().enumerate().rev() {
            if any_differs && !leads_to_difference[node] {
                continue;
            }
            for &source in &self.nodes[node].sources {
                leads_to_difference[source] = true;
            }
            let Some(after) = lasting(node).filter(|it| !it.is_equal).map(|it| it.noise) else {
                continue;
            };
            let growth = after / before.max(self.floors[node]);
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
        greatest.map(|(_, jump)| jump)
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
        let usual = max_healthy_noise(self.background[at].max(self.floors[at]));
        match measure.sureness {
            _ if measure.has_masks => later <= usual.max(1.0 / MIN_HEALING),
            Sureness::Sure => false,
            Sureness::Likely => {
                later <= max_healthy_noise(usual) && later * MIN_HEALING <= measure.noise
            }
            Sureness::Guessed => later <= usual && later * MIN_HEALING_OF_GUESS <= measure.noise,
        }
    }
}
