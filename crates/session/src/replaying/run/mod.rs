//! What the program returned, and whether that is what was expected.

mod error;
mod expected;
mod pairing;

use std::path::PathBuf;

use halscope_analysis::FailedCalls;
use halscope_replay::{Basis, Output, Replay, Values};
use halscope_tensor::{DType, DifferenceSummary, ShapedType, Stats, Tolerance};
use serde::Serialize;

pub use self::error::RunError;
use self::expected::Expected;
use self::pairing::{Pair, Request, Results};
use super::{Replayer, RunFailure, TensorSummary};
use crate::{Input, OutputFolder, ReplayError};

/// How many of a result's elements its answer holds.
const PREVIEW_LENGTH: usize = 8;

/// What to do with the results of a run.
#[derive(Clone, Debug, Default)]
pub struct RunOptions {
    /// The result that `given` and `expected` are about. By default it is the last, or the one
    /// that the expected array fits, and several expected arrays are each about one result.
    pub result: Option<usize>,
    /// That result's type, or just its element type if this is a scalar's.
    pub given: Option<ShapedType>,
    /// A `.npy`, `.npz` or `.safetensors` file to compare with.
    pub expected: Option<PathBuf>,
    /// How far a result may be from its array.
    pub tolerance: Tolerance,
    /// A folder to save every result in.
    pub save: Option<PathBuf>,
    /// Whether files in that folder may be replaced.
    pub replace: bool,
    /// Describes only this many of the last results, and those that the other options are about.
    pub only_last: Option<usize>,
    /// Keeps the elements of each result that is described, and so the scratch space that holds them.
    pub keep_values: bool,
}

/// A replay of the whole capture.
#[derive(Debug, Serialize)]
pub struct Run {
    /// The devices that it ran on.
    pub devices: Vec<String>,
    /// What the host read back, as far as the replay came.
    pub results: Vec<RunResult>,
    /// Why the replay ended early, if it did.
    pub failure: Option<RunFailure>,
    /// The failed call that ended the recording, if one did.
    pub recorded_failure: Option<FailedCalls>,
    /// The error behind `failure`.
    #[serde(skip)]
    pub error: Option<ReplayError>,
}

/// A range that the host read back.
#[derive(Clone, Debug, Serialize)]
pub struct RunResult {
    /// Its place among the results.
    pub index: usize,
    /// The step that reads it.
    pub step: u64,
    /// Its place, type and numbers.
    #[serde(flatten)]
    pub summary: TensorSummary,
    /// Its difference from the expected array, if it has one.
    pub expected: Option<DifferenceSummary>,
    /// That array's name, if the file has several.
    pub expected_array: Option<String>,
    /// Whether that array has no element type and none was given, so that bytes were compared.
    #[serde(skip)]
    pub is_compared_as_bytes: bool,
    /// The type in the summary.
    #[serde(skip)]
    pub ty: ShapedType,
    /// What its element type rests on.
    #[serde(skip)]
    pub basis: Basis,
    /// The statistics in the summary.
    #[serde(skip)]
    pub stats: Stats,
    /// Its first few elements. A complex element is two numbers, the real part first.
    #[serde(skip)]
    pub preview: Vec<f64>,
    /// All its elements, if they were to be kept.
    #[serde(skip)]
    pub values: Option<Values>,
}

impl Run {
    /// Whether a result is beyond the tolerance of its expected array.
    pub fn differs(&self) -> bool {
        let mut differences = self.results.iter().flat_map(|result| &result.expected);
        differences.any(|difference| !difference.agrees())
    }
}

impl Replayer {
    /// Replays the whole capture for its results. Options that cannot be met fail before it starts.
    pub fn run(&self, options: &RunOptions) -> Result<Run, RunError> {
        let path = options.expected.as_deref();
        let file = path.map(Input::open).transpose()?;
        let expected = path
            .zip(file.as_ref())
            .map(|(path, file)| Expected::read(path, file));
        let expected = expected.transpose()?;
        let pairs = self.pair(options, expected.as_ref())?;
        let inputs = Vec::from_iter(self.inputs().into_iter().chain(path));
        let create = |path| self.session().create_folder(path, options.replace, &inputs);
        let mut folder = options.save.as_deref().map(create).transpose()?;

        let count = self.results().len();
        let first_described = options
            .only_last
            .map_or(0, |last| count.saturating_sub(last));
        let (mut results, mut error) = (Vec::new(), None);
        self.with(|replay| -> Result<(), RunError> {
            let mut pairs = pairs.iter().peekable();
            for output in replay.results() {
                let Ok(output) = output.map_err(|stopped| error = Some(stopped)) else {
                    break;
                };
                let pair = pairs.next_if(|pair| pair.result == output.index);
                let is_chosen = pair.is_some() || options.result == Some(output.index);
                let mut result = (is_chosen || output.index >= first_described)
                    .then(|| describe(replay, &output, pair, expected.as_ref(), options))
                    .transpose()?;
                if let Some(folder) = &mut folder {
                    let given = result.as_ref().filter(|_| pair.is_some());
                    let ty = given.map(|result| &result.ty).or(output.ty.as_ref());
                    let path = save(folder, &output, count, ty)?;
                    if let Some(result) = &mut result {
                        result.summary.path = Some(path.to_string_lossy().into_owned());
                    }
                }
                results.extend(result);
            }
            Ok(())
        })?;
        folder.map(OutputFolder::commit).transpose()?;
        Ok(Run {
            devices: self.devices().to_vec(),
            results,
            failure: error.as_ref().map(|error| self.failure(error)),
            recorded_failure: self.recorded_failure(),
            error,
        })
    }

    fn pair(
        &self,
        options: &RunOptions,
        expected: Option<&Expected<'_>>,
    ) -> Result<Vec<Pair>, RunError> {
        let reads = self.results();
        let results = Results {
            lengths: reads.iter().map(|read| read.span.length).collect(),
            named_dtype: &|index| self.with(|replay| replay.named_dtype(index)),
            exact_type: &|index| self.with(|replay| replay.exact_type(index).cloned()),
        };
        let request = Request {
            result: options.result,
            given: options.given.as_ref(),
            references: expected.map_or(&[], |expected| &expected.references),
        };
        pairing::pair(&results, request)
    }
}

fn describe(
    replay: &Replay<'_>,
    output: &Output,
    pair: Option<&Pair>,
    expected: Option<&Expected<'_>>,
    options: &RunOptions,
) -> Result<RunResult, RunError> {
    let (mut types, basis) = likely_types(replay, output, pair, options);
    let array = expected.zip(pair.and_then(|pair| pair.reference));
    let mut difference = None;
    if let Some((expected, index)) = array {
        let all = expected.differences(index, &output.values, &types, options.tolerance)?;
        let closest = all
            .into_iter()
            .enumerate()
            .min_by_key(|(_, found)| found.beyond);
        if let Some((at, found)) = closest {
            types.swap(0, at);
            difference = Some(found);
        }
    }
    let ty = types.swap_remove(0);
    let (values, dtype) = (&output.values, ty.dtype());
    let stats = values.tensor_stats(&ty);
    let parts = if dtype.is_complex() { 2 } else { 1 };
    let preview_length = parts * PREVIEW_LENGTH.min(ty.count() as usize);
    Ok(RunResult {
        index: output.index,
        step: output.read.step,
        summary: TensorSummary::new(output.read.span, &ty, basis, stats, values.fingerprint()),
        expected: difference.map(|found| DifferenceSummary::new(&found, &ty)),
        expected_array: (array.filter(|(expected, _)| expected.references.len() > 1))
            .map(|(expected, index)| expected.references[index].name.clone()),
        is_compared_as_bytes: dtype == DType::U8
            && options.given.is_none()
            && array.is_some_and(|(expected, index)| expected.references[index].is_untyped),
        preview: dtype.part().values(values).take(preview_length).collect(),
        values: options.keep_values.then(|| values.clone()),
        ty,
        basis,
        stats,
    })
}

/// The types that a result may have, the likeliest first. There are several if a wider array
/// leaves a choice, such as `f16` or `bf16`, that no kernel's name settles.
fn likely_types(
    replay: &Replay<'_>,
    output: &Output,
    pair: Option<&Pair>,
    options: &RunOptions,
) -> (Vec<ShapedType>, Basis) {
    let mut types = pair.map_or(Vec::new(), |pair| pair.types.clone());
    if let (Some(own), Some(array), None) = (&output.ty, types.first(), &options.given)
        && own.count() == array.count()
        // The IR's integers are signless, so an array of integers knows better.
        && (own.dtype().is_float() || array.dtype().is_float() || own.dtype() == array.dtype())
    {
        return (vec![own.clone()], Basis::Ir);
    }
    if types.len() == 1 {
        return (types, Basis::Given);
    }
    let (guessed, basis) = replay.type_of(output);
    if types.is_empty() {
        return (vec![guessed], basis);
    }
    types.sort_by_key(|ty| ty.dtype() != guessed.dtype());
    // A name does not say whether its integers are signed.
    if basis == Basis::Name && types[0].dtype() == guessed.dtype() && guessed.dtype().is_float() {
        types.truncate(1);
        return (types, basis);
    }
    (types, Basis::Values)
}

fn save(
    folder: &mut OutputFolder,
    output: &Output,
    count: usize,
    ty: Option<&ShapedType>,
) -> crate::Result<PathBuf> {
    let (index, digits) = (output.index, (count - 1).to_string().len());
    let extension = if ty.is_some() { "npy" } else { "bin" };
    let name = format!("result-{index:0digits$}.{extension}");
    folder.add(name, |file| match ty {
        Some(ty) => output.values.write_npy(file, ty),
        None => (output.values.pieces()).try_for_each(|piece| file.write_all(piece)),
    })
}
