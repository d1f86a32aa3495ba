//! `halscope run`.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use halscope_replay::{Basis, Difference, Output};
use halscope_tensor::{DType, ShapedType, npy};
use serde::Serialize;

use crate::Outcome;
use crate::files::{CaptureFile, Input, OutputFolder, ReadOptions};
use crate::replaying::{Replaying, RunnerFlags, after_help};
use crate::term::style::{DIM, ERROR, GOOD, HEADING, paint};
use crate::term::{self, Count, Float, Out, Safe, Size, plural};
use crate::view::{
    DifferenceJson, SpanJson, TensorJson, ToleranceFlags, difference_text, stats_text,
};

/// Of more results than this, only the last ones are printed.
const MOST_SHOWN: usize = 32;
const PREVIEW_LENGTH: usize = 8;

/// Replay a capture and show the program's results
///
/// A result is what the host reads back. Buffers have no types, so a result's is guessed from the
/// kernel that wrote it, unless --as or --expect gives it. Exits 1 if --expect is not met.
#[derive(clap::Args)]
#[command(after_help = after_help(
    "run testdata/captures/mlp.ireereplay --expect testdata/captures/mlp.out0.npy"
))]
pub(crate) struct Args {
    /// The capture, or - for standard input
    file: PathBuf,
    /// Save each result in this folder: as result-N.npy if its type is given, else as result-N.bin
    #[arg(short, long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Replace files that are in DIR already
    #[arg(long)]
    force: bool,
    /// The result that --as and --expect are about, from 0 [default: the last]
    #[arg(long, value_name = "N")]
    output: Option<usize>,
    /// That result's type, such as 4x8xf32, or just its element type
    #[arg(long = "as", value_name = "TYPE")]
    given: Option<ShapedType>,
    /// Compare that result with a NumPy array
    #[arg(long, value_name = "FILE.npy")]
    expect: Option<PathBuf>,
    #[command(flatten)]
    tolerance: ToleranceFlags,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    read: ReadOptions,
    #[command(flatten)]
    runner: RunnerFlags,
}

#[derive(Serialize)]
struct RunJson<'r> {
    devices: &'r [String],
    results: Vec<ResultJson>,
    failure: Option<halscope_session::RunFailure>,
}

#[derive(Serialize)]
struct ResultJson {
    index: usize,
    step: u64,
    #[serde(flatten)]
    span: SpanJson,
    #[serde(flatten)]
    tensor: TensorJson,
    dtype_from: &'static str,
    fingerprint: String,
    path: Option<String>,
    expected: Option<DifferenceJson>,
}

impl Args {
    pub(crate) fn run(self, out: &mut Out) -> Result<Outcome> {
        let file = CaptureFile::open(&self.file, self.read)?;
        let expected_file = self.expect.as_deref().map(Input::open).transpose()?;
        let expected = (expected_file.as_ref().zip(self.expect.as_ref()))
            .map(|(bytes, path)| npy::read(bytes).with_context(|| path.display().to_string()))
            .transpose()?;
        let replay = self.runner.prepare(&file)?;
        let count = replay.results().len();
        let chosen = self.chosen(&replay, expected.as_ref())?;
        let mut inputs = replay.inputs();
        inputs.extend(self.expect.as_deref());
        let create = |path: &Path| file.create_folder(path, self.force, &inputs);
        let mut folder = self.out.as_deref().map(create).transpose()?;

        if !self.json && count > MOST_SHOWN {
            let earlier = plural(count - MOST_SHOWN, "earlier result");
            writeln!(out, "({earlier} left out; --json lists all)")?;
        }
        let (mut results, mut differs, mut error) = (Vec::new(), false, None);
        let outputs = replay.with::<Box<dyn Iterator<Item = _>>>(|r| Box::new(r.results()));
        for output in outputs {
            let Ok(output) = output.map_err(|stopped| error = Some(stopped)) else {
                break;
            };
            let is_chosen = chosen.as_ref().filter(|(index, _)| *index == output.index);
            let is_shown = is_chosen.is_some() || count - output.index <= MOST_SHOWN;
            if !(self.json || is_shown || folder.is_some()) {
                continue;
            }
            let (ty, basis) = match is_chosen {
                Some((_, Some(ty))) => (ty.clone(), Basis::Given),
                _ => replay.with(|replay| replay.type_of(&output)),
            };
            let save = |folder| {
                save(
                    folder,
                    &output,
                    count,
                    (basis == Basis::Given).then_some(&ty),
                )
            };
            let path = folder.as_mut().map(save).transpose()?;
            let difference = is_chosen.and(expected.as_ref()).map(|array| {
                let dtype = if array.untyped {
                    ty.dtype()
                } else {
                    array.ty.dtype()
                };
                (output.values).against((dtype, &array.data), ty.dtype(), self.tolerance.into())
            });
            differs |= difference.is_some_and(|difference| !difference.agrees());
            if self.json {
                results.push(ResultJson {
                    index: output.index,
                    step: output.read.step,
                    span: output.read.span.into(),
                    tensor: TensorJson::new(&ty, output.values.stats(ty.dtype())),
                    dtype_from: basis.name(),
                    fingerprint: output.values.fingerprint().to_string(),
                    path: path.map(|path| path.to_string_lossy().into_owned()),
                    expected: difference.map(|found| DifferenceJson::new(&found, &ty)),
                });
            } else if is_shown {
                print(out, &output, (&ty, basis), path.as_deref(), difference)?;
                replay.show(out)?;
            }
        }
        replay.clear();
        folder.map(OutputFolder::commit).transpose()?;
        if self.json {
            out.json(&RunJson {
                devices: replay.devices(),
                results,
                failure: error.as_ref().map(|error| replay.failure(error)),
            })?;
        } else if count == 0 && error.is_none() {
            writeln!(
                out,
                "Ran {}. The host reads nothing back, so there are no results; `halscope trace` \
                 shows what the dispatches write.",
                plural(replay.dispatch_count(), "dispatch")
            )?;
        }
        Ok(replay.finish(out, error)?.max(Outcome::found_if(differs)))
    }

    /// The result that the flags are about, and the type that they give it.
    fn chosen(
        &self,
        replay: &Replaying<'_>,
        expected: Option<&npy::Array<'_>>,
    ) -> Result<Option<(usize, Option<ShapedType>)>> {
        if self.output.is_none() && self.given.is_none() && expected.is_none() {
            return Ok(None);
        }
        let reads = replay.results();
        ensure!(
            !reads.is_empty(),
            "the host reads nothing back in this capture, so it has no results"
        );
        let index = self.output.unwrap_or(reads.len() - 1);
        let Some(length) = reads.get(index).map(|read| read.span.length) else {
            let results = plural(reads.len(), "result");
            bail!("there is no result {index}: the capture has {results}, counted from 0");
        };
        let ty = match (&self.given, expected) {
            (Some(given), _) if !given.shape().is_empty() => Some(given.clone()),
            (Some(given), Some(array)) => ShapedType::new(array.ty.shape(), given.dtype()),
            (Some(given), None) => ShapedType::new(
                [given.dtype().count_in(length as usize) as u64],
                given.dtype(),
            ),
            // NumPy computes a reference in 64 bits unless it is told otherwise.
            (None, Some(array)) if array.ty.byte_len() == 2 * length => match array.ty.dtype() {
                DType::F64 => ShapedType::new(array.ty.shape(), DType::F32),
                DType::I64 => ShapedType::new(array.ty.shape(), DType::I32),
                _ => Some(array.ty.clone()),
            },
            (None, Some(array)) => Some(array.ty.clone()),
            (None, None) => None,
        };
        if let Some(ty) = &ty {
            let way_out = match reads
                .iter()
                .position(|read| read.span.length == ty.byte_len())
            {
                Some(other) => format!("; --output {other} chooses one of that size"),
                None if self.given.is_none() => "; --as gives the result's own type".to_owned(),
                None => String::new(),
            };
            ensure!(
                ty.byte_len() == length,
                "result {index} has {}, but a {ty} has {}{way_out}",
                plural(length, "byte"),
                Count(ty.byte_len())
            );
            if let Some(array) = expected {
                let is_alike = !array.untyped || array.ty.byte_len() == length;
                ensure!(
                    array.ty.count() == ty.count() && is_alike,
                    "result {index} is a {ty}, but the expected array is a {}",
                    array.ty
                );
                if array.untyped && self.given.is_none() && ty.dtype() == DType::U8 {
                    term::note("the array does not say what its bytes are; --as does");
                }
            }
        }
        Ok(Some((index, ty)))
    }
}

fn save(
    folder: &mut OutputFolder,
    output: &Output,
    count: usize,
    ty: Option<&ShapedType>,
) -> Result<PathBuf> {
    let (index, digits) = (output.index, (count - 1).to_string().len());
    let extension = if ty.is_some() { "npy" } else { "bin" };
    Ok(folder.add(
        format!("result-{index:0digits$}.{extension}"),
        |file| match ty {
            Some(ty) => output.values.write_npy(file, ty),
            None => output
                .values
                .pieces()
                .try_for_each(|piece| file.write_all(piece)),
        },
    )?)
}

fn print(
    out: &mut Out,
    output: &Output,
    (ty, basis): (&ShapedType, Basis),
    path: Option<&Path>,
    difference: Option<Difference>,
) -> Result<()> {
    let (read, dtype) = (&output.read, ty.dtype());
    let title = format!("result {}", output.index);
    let likely = if basis == Basis::Given { "" } else { "likely " };
    let origin = format!("({}, read at step {})", read.span, read.step);
    let (title, origin) = (paint(HEADING, title), paint(DIM, origin));
    writeln!(
        out,
        "{title}  {}  {likely}{ty}  {origin}",
        Size(read.span.length)
    )?;
    writeln!(out, "    {}", stats_text(output.values.stats(dtype), dtype))?;
    let first = dtype.values(&output.values).take(PREVIEW_LENGTH);
    let first: Vec<String> = first.map(|value| Float(value).to_string()).collect();
    let more = if ty.count() > first.len() as u64 {
        ", …"
    } else {
        ""
    };
    writeln!(out, "    [{}{more}]", first.join(", "))?;
    if let Some(path) = path {
        writeln!(out, "    saved as {}", Safe(path.display()))?;
    }
    if let Some(difference) = difference {
        let verdict = match difference.agrees() {
            true => paint(GOOD, "as expected"),
            false => paint(ERROR, "not as expected"),
        };
        writeln!(out, "    {verdict}: {}", difference_text(&difference, ty))?;
    }
    Ok(())
}
