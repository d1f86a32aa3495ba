//! Judging the pairs and results of a comparison by the [rule](crate::cause), along A's data flow.

use halscope_analysis::diff::Work;
use halscope_tensor::DType;

use super::{Comparison, Pair, Side, TensorDifference};
use crate::cause::{Jump, Measure, Node, Rule, Standing, Sureness, diagnose};

/// The nodes so far, and which of them nothing is computed from yet.
#[derive(Default)]
struct Nodes {
    all: Vec<Node>,
    is_read: Vec<bool>,
    /// The last node that [joined](Self::join_unread) those before it.
    last_join: Option<usize>,
}

impl Nodes {
    fn push(&mut self, sources: Vec<usize>, measure: Option<Measure>, terms: u64) -> usize {
        sources.iter().for_each(|&at| self.is_read[at] = true);
        self.is_read.push(false);
        self.all.push(Node {
            sources,
            measure,
            terms,
        });
        self.all.len() - 1
    }

    /// Adds a node that stands for all that the host may have read so far.
    fn join_unread(&mut self) -> usize {
        let recent = self.last_join.map_or(0, |at| at + 1)..self.all.len();
        let unread = recent.filter(|&at| !self.is_read[at]).chain(self.last_join);
        let join = self.push(unread.collect(), None, 0);
        *self.last_join.insert(join)
    }
}

/// All that the rule needs beside the pairs.
pub(super) struct Judge<'j> {
    pub(super) a: &'j dyn Side,
    /// A's data flow. Without it, each dispatch is taken to read the one before.
    pub(super) work: Option<&'j [Work]>,
    pub(super) rule: Rule,
    /// The narrow type that the sides use differently.
    pub(super) narrower: Option<DType>,
}

impl Judge<'_> {
    /// Settles the standing of each pair and result, and finds the jump.
    pub(super) fn settle(&self, comparison: &mut Comparison) {
        self.apply_rule(comparison);
        // A guessed pair whose difference goes no further was guessed wrongly.
        let count = comparison.pairs.len();
        comparison.pairs.retain(|pair| {
            let is_guess = (pair.worst.as_ref()).is_some_and(|it| it.sureness == Sureness::Guessed);
            !is_guess || pair.standing != Standing::Healed
        });
        if comparison.pairs.len() < count {
            self.apply_rule(comparison);
        }
    }

    /// For each dispatch, whether some pair is computed from it.
    fn upstream_of_pairs(&self, pairs: &[Pair]) -> Vec<bool> {
        let [mut is_paired, mut feeds] = [(); 2].map(|()| vec![false; self.a.dispatch_count()]);
        pairs
            .iter()
            .for_each(|pair| is_paired[pair.dispatches[0].index as usize] = true);
        for (at, work) in self.work.unwrap_or_default().iter().enumerate().rev() {
            if is_paired[at] || feeds[at] {
                work.sources
                    .iter()
                    .for_each(|&source| feeds[source as usize] = true);
            }
        }
        feeds
    }

    fn measure(&self, tensor: &TensorDifference, feeds_pair: bool) -> Measure {
        let sureness = match tensor.sureness {
            // Nothing later can show it to heal, and it may be state for another call.
            Sureness::Likely if !feeds_pair => Sureness::Sure,
            sureness => sureness,
        };
        let measure = Measure::new(&tensor.difference, tensor.ty.dtype(), sureness);
        self.narrower
            .map_or(measure, |dtype| measure.computed_in(dtype))
    }

    fn apply_rule(&self, comparison: &mut Comparison) {
        let Self { a, work, rule, .. } = *self;
        let upstream_of_pairs = self.upstream_of_pairs(&comparison.pairs);
        let mut nodes = Nodes::default();
        let (mut of_dispatches, mut of_pairs) = (Vec::new(), Vec::new());
        let mut pairs = comparison.pairs.iter().peekable();
        let mut readbacks = a.readback_steps().peekable();
        for dispatch in a.dispatches() {
            // The host can hand a result, and its error, to the next call.
            while readbacks.next_if(|&step| step < dispatch.step).is_some() {
                nodes.join_unread();
            }
            let mut sources = match work.filter(|_| a.has_ir(dispatch.index)) {
                Some(work) => {
                    let sources = work[dispatch.index as usize].sources.iter();
                    Vec::from_iter(sources.map(|&at| of_dispatches[at as usize]))
                }
                None => Vec::from_iter(of_dispatches.last().copied()),
            };
            sources.extend(nodes.last_join);
            let (start, terms) = (of_pairs.len(), a.terms(dispatch.index));
            let measure = |tensor| self.measure(tensor, upstream_of_pairs[dispatch.index as usize]);
            while let Some(pair) = pairs.next_if(|pair| pair.dispatches[0].index == dispatch.index)
            {
                of_pairs.push(nodes.push(sources.clone(), pair.worst.as_ref().map(measure), terms));
            }
            of_dispatches.push(match &of_pairs[start..] {
                [] => nodes.push(sources, None, terms),
                &[only] => only,
                several => nodes.push(several.to_vec(), None, 0),
            });
        }
        let end = nodes.join_unread();
        for output in &comparison.outputs {
            nodes.push(
                vec![end],
                output.tensor.as_ref().map(|it| self.measure(it, false)),
                0,
            );
        }

        let found = diagnose(&nodes.all, rule);
        for (pair, &node) in comparison.pairs.iter_mut().zip(&of_pairs) {
            pair.standing = found.standings[node];
        }
        for (output, &standing) in comparison
            .outputs
            .iter_mut()
            .zip(&found.standings[end + 1..])
        {
            output.agrees = output.tensor.is_some() && standing == Standing::Agrees;
        }
        let pair_of = |node| of_pairs.binary_search(&node).ok();
        comparison.has_cause = found.has_cause;
        comparison.first_unequal = found.first_unequal.and_then(pair_of);
        comparison.jump = (found.jump).and_then(|jump| {
            Some(Jump {
                node: pair_of(jump.node)?,
                ..jump
            })
        });
    }
}
