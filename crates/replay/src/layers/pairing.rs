//! Deciding which matches are a layer and its own dispatch, and which only look like it.

use std::collections::{HashMap, HashSet};

use halscope_tensor::DType;

use super::Work;
use super::fusion::Fusion;
use super::matching::{Match, Matcher};
use super::sketch::MIN_TELLING_COUNT;
use super::trial::is_scaled;
use super::work::are_chained;
use crate::cause::{Diagnosis, Measure, Node, Rule, Standing, Sureness, diagnose};
use crate::compare::precision::coarsest;

/// Moving an operation from one kernel to the next makes at least this difference.
const MIN_FUSED_ERROR: f64 = 1e-3;
/// Up to this error, rounding in `f32` can look like an operation that fusion moved.
const MIN_EXPLAINED_ERROR: f64 = 1e-5;
/// An error of up to this many roundings does not tell two values apart.
const MAX_ROUNDINGS: f64 = 4.0;
/// A fault thins out as it is added to other values, but not at once. Of the nearest pairs that are
/// computed from it, the worst has an error that is less by at most this factor.
const MAX_THINNING_OF_WORST: f64 = 30.0;
/// The same for the best of those pairs.
const MAX_THINNING_OF_BEST: f64 = 300.0;
/// A later tensor replaces an earlier one in a pair only if its error is less by this factor.
const CLEARLY_BETTER: f64 = 0.99;
/// A tensor whose error is within this factor of the best one's makes the pair ambiguous.
const NEARLY_AS_GOOD: f64 = 1.1;
/// A result is innocent if another result of its dispatch has this many times its error.
const MIN_INNOCENT_RATIO: f64 = 10.0;
/// How many layers after a dispatch's own ONNX node may be fused into it.
pub(super) const MAX_FUSED_NODES: usize = 12;

/// A match that both its layer and its written tensor prefer to any other.
pub(super) struct Pair {
    pub(super) found: Match,
    pub(super) dispatch: usize,
    /// Whether another dispatch would do as well, or the values are too common to tell.
    pub(super) is_ambiguous: bool,
    /// Whether the dispatch's ONNX node says that they belong together.
    pub(super) is_named: bool,
    /// A pair that turned out not to belong together is `Healed`; see [`Self::is_dismissed`].
    pub(super) standing: Standing,
}

/// The pairs of a replay, judged.
pub(super) struct Pairing<'p> {
    pub(super) work: &'p [Work],
    /// In the order of their dispatches.
    pub(super) pairs: Vec<Pair>,
    /// For each dispatch, the layer that its ONNX node computes.
    pub(super) own_layers: Vec<Option<usize>>,
    pub(super) diagnosis: Diagnosis,
    /// The type whose rounding is allowed for.
    pub(super) precision: DType,
}

impl<'p> Pairing<'p> {
    pub(super) fn new(matcher: &Matcher<'_>, work: &'p [Work], narrow: Option<DType>) -> Self {
        let layers = matcher.reference.layers.iter().enumerate();
        let by_name: HashMap<_, _> = layers.map(|(at, it)| (node_name(it.name), at)).collect();
        let own_layer = |work: &Work| by_name.get(node_name(work.node.as_ref()?)).copied();
        let mut pairing = Self {
            work,
            pairs: Vec::new(),
            own_layers: work.iter().map(own_layer).collect(),
            diagnosis: Diagnosis::default(),
            precision: DType::F32,
        };
        pairing.pair_mutual_favourites(matcher);
        pairing.precision = pairing.coarsest_type(matcher, narrow);
        pairing.dismiss_lookalikes(matcher);
        pairing.dismiss_in_other_blocks(matcher);
        pairing.judge(matcher);
        pairing
    }

    /// The coarsest type in which a real number is stored or, as `narrow`, computed.
    fn coarsest_type(&self, matcher: &Matcher<'_>, narrow: Option<DType>) -> DType {
        let types = self.pairs.iter().flat_map(|it| {
            let types = [
                matcher.reference.layers[it.found.layer].ty,
                &matcher.written[it.found.written].ty,
            ];
            let is_real = types[0].dtype().is_float() && !it.is_ambiguous;
            types
                .map(|ty| ty.dtype())
                .into_iter()
                .filter(move |it| is_real && it.stands_for_reals())
        });
        // In a program of integers alone, bytes are exact numbers and stand for no others.
        let has_reals = (matcher.reference.layers.iter()).any(|it| it.ty.dtype().is_float());
        let coarsest = coarsest(types.chain(narrow)).filter(|it| has_reals && it.bits() < 32);
        coarsest.unwrap_or(DType::F32)
    }

    fn pair_mutual_favourites(&mut self, matcher: &Matcher<'_>) {
        let mut rivals = vec![Vec::new(); matcher.groups.len()];
        for own in matcher.matches.chunk_by(|a, b| a.written == b.written) {
            let least = own.iter().map(|it| it.error).fold(f64::INFINITY, f64::min);
            let favourites = own.iter().filter(|it| it.error <= least);
            favourites.for_each(|it| rivals[it.group].push(it));
        }
        for (group, rivals) in matcher.groups.iter().zip(rivals) {
            // The first of equals made the values, and the others copy them.
            let best = rivals.iter().reduce(|a, b| {
                if b.error < CLEARLY_BETTER * a.error {
                    b
                } else {
                    a
                }
            });
            let Some(&found) = best.filter(|_| !group.is_input) else {
                continue;
            };
            let written = |it: &Match| &matcher.written[it.written];
            // A result of the program takes the best tensor's place if that tensor leaves it unchecked:
            // if it is a worse copy of that tensor, or that tensor's scale was only fitted.
            let has_fitted_scale =
                is_scaled(matcher.reference.layers[found.layer].ty, &written(found).ty);
            let is_result = |it: &&Match| {
                let own = &self.work[written(it).dispatch];
                own.writes_result && (has_fitted_scale || (!own.computes && it.error > found.error))
            };
            let found = rivals.iter().copied().find(is_result).unwrap_or(found);
            let dispatch = written(found).dispatch;
            let is_rival = |other: &&Match| {
                other.error <= NEARLY_AS_GOOD * found.error
                    && written(other).sketch.digest != written(found).sketch.digest
                    && !are_chained(self.work, [written(other).dispatch, dispatch])
            };
            let is_named = self.own_layers[dispatch].is_some_and(|own| {
                let fused = own..=own + MAX_FUSED_NODES;
                group.layers.iter().any(|layer| fused.contains(layer))
            });
            let is_by_chance = group.count < MIN_TELLING_COUNT && !self.is_rounding(found.error);
            self.pairs.push(Pair {
                found: found.clone(),
                dispatch,
                is_ambiguous: group.sketch.is_plain
                    || (!is_named && (is_by_chance || rivals.iter().any(is_rival))),
                is_named,
                standing: Standing::Agrees,
            });
        }
        self.pairs.sort_by_key(|it| it.dispatch);
    }

    /// Whether an error is too small to come of two different values.
    fn is_rounding(&self, error: f64) -> bool {
        error < MIN_FUSED_ERROR.max(MAX_ROUNDINGS * self.precision.rounding())
    }

    /// Marks the pairs whose layer is hidden, and only resembles the dispatch's result.
    fn dismiss_lookalikes(&mut self, matcher: &Matcher<'_>) {
        // The greatest and the least error of the nearest pairs that are computed from each dispatch.
        let mut later: Vec<Option<[f64; 2]>> = vec![None; self.work.len()];
        let widest = |a: [f64; 2], b: [f64; 2]| [a[0].max(b[0]), a[1].min(b[1])];
        let mut end = self.pairs.len();
        for dispatch in (0..self.work.len()).rev() {
            let start = self.pairs[..end].partition_point(|it| it.dispatch < dispatch);
            let mut shown = None;
            for at in start..end {
                let Pair {
                    found,
                    is_ambiguous,
                    is_named,
                    ..
                } = &self.pairs[at];
                let is_thinned = |[worst, best]: [f64; 2]| {
                    (worst * MAX_THINNING_OF_WORST).min(best * MAX_THINNING_OF_BEST) < found.error
                };
                let is_gross = !self.is_rounding(found.error);
                let is_explained = found
                    .fusion
                    .is_some_and(|it| it == Fusion::Bias || !is_named)
                    && found.error > MIN_EXPLAINED_ERROR
                    && !self.work[dispatch].writes_result;
                let is_lookalike = (is_gross && *is_ambiguous)
                    || is_explained
                    || (is_gross && !is_named && later[dispatch].is_some_and(is_thinned));
                if is_lookalike && !found.difference.noise.has_lone_special() {
                    self.pairs[at].standing = Standing::Healed;
                } else if !is_ambiguous
                    && matcher.reference.layers[found.layer].ty.dtype().is_float()
                {
                    shown = shown
                        .into_iter()
                        .chain([[found.difference.noise_level(); 2]])
                        .reduce(widest);
                }
            }
            let shown = shown.or(later[dispatch]);
            for &source in &self.work[dispatch].sources {
                later[source] = later[source].into_iter().chain(shown).reduce(widest);
            }
            end = start;
        }
    }

    /// A layer that is hidden in one block of a model is hidden in the next, if the same kernel runs there.
    fn dismiss_in_other_blocks(&mut self, matcher: &Matcher<'_>) {
        let role = |pair: &Pair| {
            (
                self.work[pair.dispatch].kernel,
                stem(matcher.reference.layers[pair.found.layer].name),
            )
        };
        let dismissed = self.pairs.iter().filter(|it| it.is_dismissed());
        let mut hidden: HashSet<_> = dismissed.map(role).collect();
        for pair in self
            .pairs
            .iter()
            .filter(|it| self.is_rounding(it.found.error))
        {
            if !pair.is_dismissed() {
                hidden.remove(&role(pair));
            }
        }
        let is_hidden = |it: &Pair| {
            !it.is_named && !self.work[it.dispatch].writes_result && hidden.contains(&role(it))
        };
        let is_hidden = Vec::from_iter(self.pairs.iter().map(is_hidden));
        for (pair, _) in self.pairs.iter_mut().zip(is_hidden).filter(|(_, is)| *is) {
            pair.standing = Standing::Healed;
        }
    }

    /// Applies the rule of [`crate::cause`] to the pairs that are evidence.
    pub(super) fn judge(&mut self, matcher: &Matcher<'_>) {
        let node = |work: &Work| Node {
            sources: work.sources.clone(),
            measure: None,
            terms: work.terms,
        };
        let mut nodes = Vec::from_iter(self.work.iter().map(node));
        let mut worst: HashMap<usize, f64> = HashMap::new();
        for pair in self.pairs.iter().filter(|it| it.is_evidence()) {
            let Match {
                difference,
                error,
                layer,
                ..
            } = &pair.found;
            if worst
                .get(&pair.dispatch)
                .is_some_and(|worst| worst >= error)
            {
                continue;
            }
            worst.insert(pair.dispatch, *error);
            let dtype = match matcher.reference.layers[*layer].ty.dtype() {
                // Two runtimes round a quantised value differently now and then.
                dtype if dtype.is_quantised() && self.precision.is_quantised() => DType::F32,
                dtype => dtype,
            };
            let sureness = match self.is_rounding(*error) {
                true => Sureness::Likely,
                false => Sureness::Guessed,
            };
            nodes[pair.dispatch].measure = Some(Measure::new(difference, dtype, sureness));
        }
        let rule = match matcher.tolerance.is_given() {
            true => Rule::Given,
            false => Rule::Noise(self.precision),
        };
        self.diagnosis = diagnose(&nodes, rule);
        for pair in self.pairs.iter_mut().filter(|it| it.is_evidence()) {
            // A dispatch with several results may have only one wrong.
            let is_like_worst = MIN_INNOCENT_RATIO * pair.found.error >= worst[&pair.dispatch];
            pair.standing = match is_like_worst {
                true => self.diagnosis.standings[pair.dispatch],
                false => Standing::Agrees,
            };
        }
    }
}

impl Pair {
    /// Whether it may clear a dispatch or blame one.
    pub(super) fn is_evidence(&self) -> bool {
        !self.is_ambiguous && !self.is_dismissed()
    }

    /// Whether it agrees, and so clears its dispatch.
    pub(super) fn is_sure_agreement(&self) -> bool {
        self.standing == Standing::Agrees && !self.is_ambiguous
    }

    /// Whether the layer only resembles the written tensor, and is not the same value.
    pub(super) fn is_dismissed(&self) -> bool {
        self.standing == Standing::Healed
    }
}

/// What the names of an ONNX node and of its result have in common, as PyTorch exports them.
fn node_name(name: &str) -> &str {
    let name = name.strip_prefix("node_").unwrap_or(name);
    name.strip_suffix("_output_0").unwrap_or(name)
}

/// What the names of one layer have in common from block to block.
pub(super) fn stem(name: &str) -> String {
    name.replace(|it: char| it.is_ascii_digit(), "")
}
