//! Turning the interpreter's steps into answers, with what the steps before them show.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::Range;

use halscope_analysis::{self as analysis, Flow, Ir, Objects, Source, Span, Tensor, Writer};
use halscope_tensor::Tiling;
use serde::Serialize;

use crate::parameters::Parameters;
use crate::{Action, Result, Session, SourceLine, Step};

/// A tensor that a dispatch reads or writes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct StepTensor {
    /// The bytes from its first element to its last.
    #[serde(flatten)]
    pub span: Span,
    /// The type of its elements.
    pub dtype: &'static str,
    /// Its logical shape.
    pub shape: Vec<u64>,
    /// The distance in elements between neighbours along each dimension, unless it is tiled.
    pub strides: Option<Vec<u64>>,
    /// How it is tiled.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tiling: Option<Tiling>,
    /// Whether its bytes are its elements in row-major order.
    #[serde(skip)]
    pub is_dense: bool,
}

/// An operand of a dispatch.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct StepRead {
    /// What is read.
    #[serde(flatten)]
    pub tensor: StepTensor,
    /// The steps that last wrote it, in order.
    pub from: Vec<u64>,
    /// Its name in the parameter archive that it was read from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parameter: Option<String>,
}

impl From<&Tensor> for StepTensor {
    fn from(tensor: &Tensor) -> Self {
        let view = &tensor.view;
        Self {
            span: tensor.hull(),
            dtype: view.ty().dtype().name(),
            shape: view.ty().shape().to_vec(),
            strides: view.strides().map(<[u64]>::to_vec),
            tiling: view.tiling().cloned(),
            is_dense: view.is_dense(),
        }
    }
}

/// A step that reads a file into a buffer.
#[derive(Clone, Copy)]
struct Load {
    record: u64,
    file: u64,
    offset: u64,
    target: Span,
}

/// See [`Session::step_reader`].
pub struct StepReader<'s> {
    ir: Option<&'s Ir>,
    flow: Option<Flow<'s>>,
    /// By step.
    loads: HashMap<u64, Load>,
    parameters: RefCell<Parameters>,
}

impl Session {
    /// For a caller that runs the interpreter itself, and wants some steps as answers.
    pub fn step_reader(&self) -> Result<StepReader<'_>> {
        let ir = self.fitted_ir()?.map(|ir| &**ir);
        Ok(StepReader {
            ir,
            flow: ir.map(Flow::new),
            loads: HashMap::new(),
            parameters: Parameters::new(self)?.into(),
        })
    }
}

impl StepReader<'_> {
    /// Takes the next step. It must be shown every step, in order.
    #[inline]
    pub fn follow<'a>(&mut self, step: &analysis::Step<'_, 'a>, objects: &Objects<'a>) {
        if let Some(flow) = &mut self.flow {
            flow.step(step, objects);
            self.loads
                .extend(Load::of(step).map(|load| (step.index, load)));
        }
    }

    /// The [writers](Flow::writers) of the last step's reads. Without IR none are known.
    pub fn writers(&self) -> &[Vec<Writer>] {
        self.flow.as_ref().map_or(&[], Flow::writers)
    }

    /// The step that was last [followed](Self::follow).
    pub fn describe<'a>(&self, step: &analysis::Step<'_, 'a>, objects: &Objects<'a>) -> Step {
        let mut answer = Step::new(step, objects);
        match (&mut answer.action, step.action) {
            (Action::Dispatch(dispatch), analysis::Action::Dispatch(launch)) => {
                let source = Source::of_dispatch(step.record, launch.kernel, objects, self.ir);
                dispatch.source_line = source.map(SourceLine::from);
                if let Some(flow) = &self.flow
                    && let Some(tensors) = flow.tensors()
                {
                    let reads = (tensors.reads.iter().zip(flow.writers()))
                        .map(|(tensor, writers)| self.read(tensor, writers, objects));
                    dispatch.reads = Some(reads.collect());
                    dispatch.writes = Some(tensors.writes.iter().map(StepTensor::from).collect());
                }
            }
            (Action::Transfer(transfer), _) => {
                let load = Load::of(step);
                transfer.parameter = load.and_then(|load| self.name(load, load.target, objects));
            }
            _ => {}
        }
        answer
    }

    fn read(&self, tensor: &Tensor, writers: &[Writer], objects: &Objects<'_>) -> StepRead {
        let mut from: Vec<u64> = writers.iter().map(|writer| writer.step).collect();
        from.dedup();
        let load = match from[..] {
            [step] => self.loads.get(&step),
            _ => None,
        };
        StepRead {
            parameter: load.and_then(|&load| self.name(load, tensor.hull(), objects)),
            tensor: tensor.into(),
            from,
        }
    }

    /// The parameter of which `load` brings in `part`.
    fn name(&self, load: Load, part: Span, objects: &Objects<'_>) -> Option<String> {
        let file = objects.file(load.file)?;
        (self.parameters.borrow_mut()).name(load.record, file, load.file_bytes(part)?)
    }
}

impl Load {
    fn of(step: &analysis::Step<'_, '_>) -> Option<Self> {
        match step.action {
            analysis::Action::FileRead {
                file,
                offset,
                target,
                ..
            } => Some(Self {
                record: step.record,
                file,
                offset,
                target,
            }),
            _ => None,
        }
    }

    /// Where in the file a part of the target comes from.
    fn file_bytes(self, part: Span) -> Option<Range<u64>> {
        let skipped = (self.target.contains(&part)).then(|| part.offset - self.target.offset)?;
        let start = self.offset.checked_add(skipped)?;
        Some(start..start.checked_add(part.length)?)
    }
}
