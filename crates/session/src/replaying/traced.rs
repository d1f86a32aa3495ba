//! One dispatch of a trace: its tensors, and what a search found in them.

use halscope_analysis::FailedCalls;
use halscope_replay::{Basis, Read, Special, Write};
use halscope_tensor::Stats;
use serde::Serialize;

use super::{Cause, OutOfRange, Place, TensorLayout, TensorSummary};
use crate::{OutputFolder, Result, SourceLine, Span};

/// One dispatch, and what it wrote. Its tensors outlive the trace and the session.
#[derive(Clone, Debug, Serialize)]
pub struct TracedDispatch {
    /// The dispatch.
    #[serde(flatten)]
    pub place: Place,
    /// Its operands as they were before it ran, if they were asked for and the IR names them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reads: Option<Vec<ReadTensor>>,
    /// The tensors that the IR says it writes. Without IR, those that it changed.
    pub writes: Vec<WrittenTensor>,
    /// If it was seen to write nothing: the constants among its bindings, which are not watched.
    pub unwatched: Vec<Span>,
    /// What the search found here, if it ends here.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stop: Option<SearchHit>,
    /// An index out of range that it uses, which ends a search as well.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub out_of_range: Option<OutOfRange>,
    /// On the trace's last dispatch: the failed call that ended the recording, if one did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recorded_failure: Option<FailedCalls>,
}

/// An operand of a dispatch.
#[derive(Clone, Debug, Serialize)]
pub struct ReadTensor {
    /// Its place, type and numbers.
    #[serde(flatten)]
    pub summary: TensorSummary,
    /// How its elements lie there.
    #[serde(flatten)]
    pub layout: TensorLayout,
    /// Its name in the parameter archive that it was read from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parameter: Option<String>,
    /// The statistics that the summary shows.
    #[serde(skip)]
    pub stats: Stats,
    /// Its elements.
    #[serde(skip)]
    pub tensor: Read,
}

/// A tensor that a dispatch wrote.
#[derive(Clone, Debug, Serialize)]
pub struct WrittenTensor {
    /// Its place, type and numbers.
    #[serde(flatten)]
    pub summary: TensorSummary,
    /// How its elements lie there, if the IR says.
    #[serde(flatten)]
    pub layout: Option<TensorLayout>,
    /// What to know before trusting those numbers.
    pub note: Option<String>,
    /// The statistics that the summary shows.
    #[serde(skip)]
    pub stats: Stats,
    /// Its elements.
    #[serde(skip)]
    pub tensor: Write,
}

/// The first special values that a trace met.
#[derive(Clone, Debug, Serialize)]
pub struct SearchHit {
    /// Which kind they are.
    pub at: Special,
    /// The index of the write that has them.
    pub write: usize,
    /// How many the dispatch wrote.
    pub count: u64,
    /// The coordinates of the first.
    pub first: Vec<u64>,
    /// For each dimension, the half-open range that holds them all.
    pub bounds: Vec<[u64; 2]>,
    /// The operands that held such values before the dispatch. With none, they are born here.
    pub held: Vec<HeldValues>,
    /// The line that the IR gives the dispatch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source_line: Option<SourceLine>,
    /// How the first came about, if the dispatch has IR.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<Cause>,
    /// Without `source_line`: the line that the executable gives the kernel, which is that of its first use.
    #[serde(skip)]
    pub kernel_line: Option<SourceLine>,
}

/// Special values that an operand held before its dispatch ran.
#[derive(Clone, Debug, Serialize)]
pub struct HeldValues {
    /// The index of the binding that it lies in.
    pub binding: usize,
    /// Its range. Without IR, that is the whole binding.
    #[serde(skip)]
    pub span: Span,
    /// The type that it was read as.
    pub dtype: &'static str,
    /// How many there were.
    pub count: u64,
    /// The first one's offset in the buffer.
    pub offset: u64,
}

impl TracedDispatch {
    /// Adds its tensors to a folder as `dispatch-N.npy` and `dispatch-N-read-K.npy`, and notes
    /// their paths. `N` is padded so that the names of `dispatch_count` dispatches sort.
    pub fn save(&mut self, folder: &mut OutputFolder, dispatch_count: u64) -> Result<()> {
        let index = self.place.dispatch.unwrap_or_default();
        let digits = dispatch_count.saturating_sub(1).to_string().len();
        let is_alone = self.writes.len() == 1;
        for (number, write) in self.writes.iter_mut().enumerate() {
            let name = match is_alone {
                true => format!("dispatch-{index:0digits$}.npy"),
                false => format!("dispatch-{index:0digits$}-{number}.npy"),
            };
            let tensor = &write.tensor;
            let path = folder.add(name, |file| tensor.write_npy(file))?;
            write.summary.path = Some(path.to_string_lossy().into_owned());
        }
        for (number, read) in self.reads.iter_mut().flatten().enumerate() {
            let Read { values, ty, .. } = &read.tensor;
            let name = format!("dispatch-{index:0digits$}-read-{number}.npy");
            let path = folder.add(name, |file| values.write_npy(file, ty))?;
            read.summary.path = Some(path.to_string_lossy().into_owned());
        }
        Ok(())
    }
}

impl ReadTensor {
    pub(super) fn new(tensor: Read, parameter: Option<String>) -> Self {
        let Read { region, ty, values } = &tensor;
        let (stats, fingerprint) = (values.tensor_stats(ty), values.fingerprint());
        Self {
            summary: TensorSummary::new(region.hull(), ty, Basis::Ir, stats, fingerprint),
            layout: TensorLayout::of(region),
            parameter,
            stats,
            tensor,
        }
    }
}

impl WrittenTensor {
    pub(super) fn new(tensor: Write) -> Self {
        let (stats, fingerprint) = (tensor.stats(), tensor.fingerprint());
        Self {
            summary: TensorSummary::new(tensor.span, &tensor.ty, tensor.basis, stats, fingerprint),
            layout: tensor.region.as_ref().map(TensorLayout::of),
            note: write_note(&tensor, &stats),
            stats,
            tensor,
        }
    }
}

/// What the reader should know before trusting a write's numbers.
fn write_note(write: &Write, stats: &Stats) -> Option<String> {
    Some(match write.basis {
        Basis::Integers(named) => format!(
            "the name gives {named}, but these are more likely small integers, of which the \
             negative ones would read as NaN"
        ),
        _ if stats.nan > 0 && write.has_false_nans() => {
            "these NaNs are not as hardware makes them, and more likely small integers or parts of \
             wider values"
                .to_owned()
        }
        _ if stats.nan + stats.inf > 0
            && (write.may_have(Special::Nan) || write.may_have(Special::Inf)) =>
        {
            "no kernel's name mentions this type, so its NaNs and infinities may be other values, \
             and end no search"
                .to_owned()
        }
        _ if write.ranges() > 1 => format!(
            "scattered over {} ranges; the numbers leave out what lies between",
            write.ranges()
        ),
        Basis::Values | Basis::ValuesAlone => "the type is guessed from the values".to_owned(),
        _ if write.may_be_transposed => {
            "the shape is that of the kernel's loops; the result's may be in another order"
                .to_owned()
        }
        Basis::Given | Basis::Ir | Basis::Name => return None,
    })
}
