//! How one element came about, within its dispatch and upstream of it.

use halscope_analysis::{Dispatch, Origin, Provenance, StepKind};
use halscope_ir::Op;
use halscope_reference::{Node, Number, Options, Source};
use halscope_replay::{Replay, Traced};
use halscope_tensor::{self as tensor, DType};
use serde::Serialize;

use super::Operation;
use crate::{Error, Place, Replayer, Result, SourceLine};

/// Which element to explain.
#[derive(Clone, Debug, Default)]
pub struct ExplainOptions {
    /// The index among the dispatch's writes.
    pub write: usize,
    /// Its coordinates, or one index in row-major order. By default it is the first NaN, or else
    /// the element of the largest magnitude.
    pub element: Option<Vec<u64>>,
    /// Through how many more dispatches to follow it upstream.
    pub follow: usize,
}

/// An element, and then those upstream that led to it.
#[derive(Clone, Debug, Serialize)]
pub struct Explanation {
    /// The one that was asked for is the first.
    pub elements: Vec<ExplainedElement>,
    /// Why the trail ends, if it was followed.
    pub end: Option<String>,
}

/// One element of a dispatch's result.
#[derive(Clone, Debug, Serialize)]
pub struct ExplainedElement {
    /// The dispatch.
    #[serde(flatten)]
    pub place: Place,
    /// The line that it was compiled from.
    pub source_line: Option<SourceLine>,
    /// The index among its writes.
    pub write: usize,
    /// That tensor's element type.
    pub dtype: DType,
    /// Its shape.
    pub shape: Vec<u64>,
    /// The coordinates.
    pub element: Vec<u64>,
    /// What the kernel wrote, unless it is complex or the kernel left it alone.
    pub value: Option<tensor::Number>,
    /// What the IR gives.
    pub expected: Number,
    /// The greatest error that any order of evaluation could have.
    pub bound: tensor::Number,
    /// The values that led to it, each after its operands. The last is the element.
    pub values: Vec<Term>,
    /// The index among those of the operand's element that most of it stems from: a NaN, an
    /// infinity, or the largest term.
    pub lead: Option<usize>,
}

/// A value on the way to an element. It is read, or computed, or else a constant.
#[derive(Clone, Debug, Serialize)]
pub struct Term {
    /// What the IR gives for it.
    pub value: Number,
    /// The operation that computes it.
    #[serde(flatten)]
    pub operation: Option<Operation>,
    /// The indices of its operands among the values. Of many terms, these are the largest.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub operands: Vec<usize>,
    /// How many terms the operation reduces.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub terms: Option<usize>,
    /// Where it is read.
    #[serde(flatten)]
    pub read: Option<OperandElement>,
    /// Whether it is computed in a way that is not shown.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub omitted: bool,
}

/// An element of one of the dispatch's operands.
#[derive(Clone, Debug, Serialize)]
pub struct OperandElement {
    /// The index among the dispatch's reads.
    pub read: usize,
    /// The coordinates in that.
    pub element: Vec<u64>,
    /// The step that wrote it, unless none did.
    pub from: Option<Supplier>,
}

/// The step that computed or supplied an element.
#[derive(Clone, Debug, Serialize)]
pub struct Supplier {
    /// The step.
    #[serde(flatten)]
    pub place: Place,
    /// Its kind.
    pub kind: StepKind,
    /// The name of the weights that it loads.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parameter: Option<String>,
    /// The steps that have copied the element since, latest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub copies: Vec<u64>,
}

/// An element of a dispatch's write, by its index in the whole tensor.
struct Target {
    traced: Traced,
    write: usize,
    index: u64,
}

struct Explainer<'r, 'a> {
    replayer: &'r Replayer,
    replay: &'r Replay<'a>,
    provenance: Provenance,
    /// By step: see [`depths`].
    depths: Vec<u64>,
}

/// For each step, the longest chain of dispatches that compute and that ends there. This tells
/// activations from weights, which a dispatch may have packed or converted too.
fn depths(replay: &Replay<'_>) -> Vec<u64> {
    let program = &replay.program;
    let flow = program.data_flow(replay.capture());
    let computes = |dispatch: Dispatch| {
        let kernel = program.kernel_ir(&dispatch)?;
        let is_arithmetic = |op: Op| {
            matches!(
                op.name(),
                "arith.addf" | "arith.subf" | "arith.mulf" | "arith.divf" | "linalg.softmax"
            ) || op.name().starts_with("math.")
        };
        Some(kernel.function()?.nested().any(is_arithmetic))
    };
    let mut depths: Vec<u64> = Vec::new();
    for step in 0..program.steps {
        let writers = flow.writers(step).iter().flatten();
        let before = writers.filter_map(|it| depths.get(it.step as usize)).max();
        let own = program.dispatch_at(step).and_then(computes) == Some(true);
        depths.push(before.copied().unwrap_or(0) + u64::from(own));
    }
    depths
}

impl Replayer {
    /// Evaluates one element of a dispatch's result. Each dispatch that is shown takes a replay.
    pub fn explain_element(
        &self,
        dispatch: &Dispatch,
        options: &ExplainOptions,
    ) -> Result<Explanation> {
        let name = self.session().name();
        if !self.has_ir() {
            return Err(Error::NoDataFlow { name });
        }
        self.with(|replay| {
            let explainer = Explainer {
                replayer: self,
                replay,
                provenance: Provenance::of(replay.capture()),
                depths: depths(replay),
            };
            let traced = replay
                .traced_with_reads(dispatch)
                .map_err(|error| self.error(error))?;
            let refuse = |reason| Error::CannotExplain {
                name: name.clone(),
                dispatch: dispatch.index,
                reason,
            };
            replay.case(&traced).map_err(refuse)?;
            let target = Target::chosen(traced, options).map_err(refuse)?;
            let (first, lead) = explainer.element(&target).map_err(refuse)?;
            let mut elements = vec![first];
            let end =
                (options.follow > 0).then(|| explainer.follow(lead, options.follow, &mut elements));
            Ok(Explanation { elements, end })
        })
    }
}

impl Target {
    fn chosen(traced: Traced, options: &ExplainOptions) -> Result<Self, String> {
        let (write, count) = (options.write, traced.writes.len());
        let Some(tensor) = traced.writes.get(write) else {
            return Err(format!(
                "there is no result {write}; it has {count}, which --result counts from 0"
            ));
        };
        let region = tensor.region.as_ref().expect("it has IR");
        let ty = region.view.ty();
        let index = match &options.element {
            Some(at) => (ty.index(at))
                .or_else(|| {
                    at.first()
                        .copied()
                        .filter(|&flat| at.len() == 1 && flat < ty.count())
                })
                .ok_or_else(|| {
                    format!("its result, {ty}, has no element {at:?}; --element counts from 0")
                })?,
            None => {
                let sizes = (0..).zip(ty.dtype().values(&tensor.values).map(f64::abs));
                // A NaN without its sign is the greatest in this order.
                let largest = sizes
                    .take(tensor.ty.count() as usize)
                    .min_by(|a, b| b.1.total_cmp(&a.1));
                region.index_in_whole(largest.ok_or("its result is empty")?.0)
            }
        };
        if region.index_in_rows(index).is_none() {
            return Err(
                "it leaves that element as it was; `halscope trace` shows the rows that it writes"
                    .into(),
            );
        }
        Ok(Self {
            traced,
            write,
            index,
        })
    }
}

impl Explainer<'_, '_> {
    /// Adds the elements upstream, and says why there are no more.
    fn follow(
        &self,
        mut lead: Option<Origin>,
        max_dispatches: usize,
        elements: &mut Vec<ExplainedElement>,
    ) -> String {
        loop {
            let last = elements.last().expect("it starts with one");
            if last.value.is_some_and(|it| it.0.is_nan()) && !last.expected.is_nan() {
                return "the IR makes no NaN here".into();
            }
            let Some(origin) = lead else {
                return match last.lead {
                    Some(_) => "no step wrote that operand".into(),
                    None => "no operand leads further".into(),
                };
            };
            if elements.len() > max_dispatches && origin.kind == StepKind::Dispatch {
                return format!(
                    "the limit is reached, which --depth raises; it goes on in {}",
                    self.replayer.place(origin.step)
                );
            }
            match self
                .upstream(origin)
                .and_then(|target| self.element(&target))
            {
                Ok((element, next)) => {
                    elements.push(element);
                    lead = next;
                }
                Err(end) => return end,
            }
        }
    }

    /// The element that a dispatch wrote there. A scatter that left it alone is passed over.
    fn upstream(&self, mut origin: Origin) -> Result<Target, String> {
        loop {
            let step = self.replayer.step_text(origin.step);
            let dispatch = self.replay.program.dispatch_at(origin.step);
            let dispatch = dispatch.ok_or_else(|| format!("the value is supplied by {step}"))?;
            let (write, index) = origin
                .element
                .ok_or_else(|| format!("the IR does not cover {step}"))?;
            let traced = self
                .replay
                .traced_with_reads(&dispatch)
                .map_err(|error| error.to_string())?;
            let region = traced.writes[write].region.as_ref().expect("it has IR");
            if region.index_in_rows(index).is_some() {
                return Ok(Target {
                    traced,
                    write,
                    index,
                });
            }
            let earlier = self
                .provenance
                .origin(&self.replay.program, origin.step, origin.place);
            origin = earlier.ok_or("no step wrote that operand")?;
        }
    }

    /// The element, and the origin of its lead.
    fn element(&self, target: &Target) -> Result<(ExplainedElement, Option<Origin>), String> {
        let Target {
            ref traced,
            write,
            index,
        } = *target;
        let case = self.replay.case(traced)?;
        let dispatch = case.dispatch();
        let derivation = dispatch.derive(write, index as usize, &Options::default());
        let derivation = derivation.map_err(|why| why.to_string())?;
        let mut origins = Vec::from_iter(
            derivation
                .nodes
                .iter()
                .map(|node| self.origin(traced, node)),
        );
        let lead = derivation.main_read(|node| {
            origins[node]
                .as_ref()
                .map_or(0, |it| self.depths[it.step as usize])
        });
        let values = (derivation.nodes.iter().zip(&origins))
            .map(|(node, origin)| self.term(traced, node, origin.as_ref()));
        let tensor = &traced.writes[write];
        let ty = tensor.region.as_ref().expect("it has IR").view.ty();
        let element = ExplainedElement {
            place: self.replayer.place(traced.dispatch.step),
            source_line: self
                .replay
                .program
                .source(&traced.dispatch)
                .map(SourceLine::from),
            write,
            dtype: ty.dtype(),
            shape: ty.shape().to_vec(),
            element: ty.coordinates(index),
            value: tensor
                .element(index)
                .filter(|_| !ty.dtype().is_complex())
                .map(tensor::Number),
            expected: derivation.result().value,
            bound: tensor::Number(derivation.result().bound),
            values: values.collect(),
            lead,
        };
        Ok((element, lead.and_then(|node| origins[node].take())))
    }

    fn origin(&self, traced: &Traced, node: &Node<'_>) -> Option<Origin> {
        let Source::Read { read, index } = node.source else {
            return None;
        };
        let region = &traced.reads.as_ref()?[read].region;
        let place = (region.buffer, region.view.bit_of(index as u64));
        self.provenance
            .origin(&self.replay.program, traced.dispatch.step, place)
    }

    fn term(&self, traced: &Traced, node: &Node<'_>, origin: Option<&Origin>) -> Term {
        let mut term = Term {
            value: node.value,
            operation: None,
            operands: node.operands.clone(),
            terms: None,
            read: None,
            omitted: false,
        };
        match node.source {
            Source::Operation { op, terms } => {
                term.operation = Some(Operation::of(self.replay, &traced.dispatch, op));
                term.terms = terms;
            }
            Source::Read { read, index } => {
                let reads = traced.reads.as_ref().expect("it has a case");
                term.read = Some(OperandElement {
                    read,
                    element: reads[read].region.view.ty().coordinates(index as u64),
                    from: origin.map(|origin| Supplier {
                        place: self.replayer.place(origin.step),
                        kind: origin.kind,
                        parameter: origin.parameter.clone(),
                        copies: origin.copies.clone(),
                    }),
                });
            }
            Source::Constant => {}
            Source::Unknown => term.omitted = true,
        }
        term
    }
}
