//! `halscope trace`.

use std::io::Write as _;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use halscope_analysis::Selector;
use halscope_replay::{Basis, Dispatch, Held, Hit, Special, Traced, Write};
use halscope_tensor::{ShapedType, Stats};
use serde::Serialize;

use crate::Outcome;
use crate::files::{CaptureFile, OutputFolder, ReadOptions};
use crate::replaying::{DispatchJson, Replaying, RunnerFlags, after_help};
use crate::term::style::{DIM, ERROR, GOOD, NAME, paint};
use crate::term::{self, Count, Out, Safe, plural};
use crate::view::{SelectorFlags, SpanJson, TensorJson, source_line, stats_text};

/// Replay one dispatch at a time, and show what each wrote
///
/// For each tensor that a dispatch changed: where it is, its likely type, its statistics and a
/// fingerprint. Types and shapes are guessed from kernel names, and a write of the bytes that
/// were there already is not seen.
#[derive(clap::Args)]
#[command(after_help = after_help("trace testdata/captures/nan_hidden.ireereplay --stop-at nan"))]
pub(crate) struct Args {
    /// The capture, or - for standard input
    file: PathBuf,
    /// End at the first dispatch that writes such a value, and exit 1; nan,inf takes either
    #[arg(long, value_name = "VALUE", value_delimiter = ',', ignore_case = true)]
    stop_at: Vec<Sought>,
    /// Save the tensors in this folder, as dispatch-N.npy
    #[arg(long, value_name = "DIR")]
    save: Option<PathBuf>,
    /// Replace files that are in DIR already
    #[arg(long)]
    force: bool,
    /// Read what is written as this element type, such as bf16, or as this tensor, such as 4x8xf32
    #[arg(long = "as", value_name = "TYPE")]
    given: Option<ShapedType>,
    /// Print JSON Lines
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    read: ReadOptions,
    #[command(flatten)]
    selector: SelectorFlags,
    #[command(flatten)]
    runner: RunnerFlags,
}

#[derive(clap::ValueEnum, Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
enum Sought {
    Nan,
    Inf,
}

impl Sought {
    fn special(self) -> Special {
        match self {
            Self::Nan => Special::Nan,
            Self::Inf => Special::Inf,
        }
    }

    fn noun(self) -> &'static str {
        match self {
            Self::Nan => "NaN",
            Self::Inf => "infinity",
        }
    }
}

/// Where the search ended.
struct Stop {
    sought: Sought,
    write: usize,
    hit: Hit,
    held: Vec<Held>,
}

impl Args {
    pub(crate) fn run(self, out: &mut Out) -> Result<Outcome> {
        if !self.stop_at.is_empty() || self.save.is_some() {
            out.outlive_reader();
        }
        let file = CaptureFile::open(&self.file, self.read)?;
        let replay = self.runner.prepare(&file)?;
        let create = |path: &Path| file.create_folder(path, self.force, &replay.inputs());
        let mut folder = self.save.as_deref().map(create).transpose()?;
        let selector = Selector::from(self.selector);
        let mut tracer = replay.trace(&selector).typed(self.given);
        let chosen = tracer.remaining();
        ensure!(
            chosen > 0 || selector.is_everything(),
            "{}: the selector matches none of its {}; --kernel takes whole names, or a pattern such as '*matmul*'",
            file.name(),
            plural(replay.program.dispatch_count(), "dispatch")
        );

        let (mut stopped, mut error) = (false, None);
        while let Some(traced) = tracer.next() {
            let Ok(traced) = traced.map_err(|failed| error = Some(failed)) else {
                break;
            };
            let mut stop = search(&traced, &self.stop_at);
            if let Some(stop) = &mut stop {
                tracer.stop();
                let (write, special) = (&traced.writes[stop.write], stop.sought.special());
                let held = replay.held_before(&traced.dispatch, write, special);
                stop.held = held.map_err(|error| replay.explain(error))?;
                stopped = true;
            }
            let paths = match &mut folder {
                Some(folder) => save(folder, &traced, replay.program.dispatch_count() as usize)?,
                None => Vec::new(),
            };
            if self.json {
                out.json_line(&LineJson::new(&replay, &traced, &paths, stop.as_ref()))?;
            } else {
                print(out, &replay, &traced, &paths)?;
                if let Some(stop) = &stop {
                    print_stop(out, &replay, &traced, stop)?;
                }
            }
            replay.show(out)?;
        }
        replay.clear();
        folder.map(OutputFolder::commit).transpose()?;
        if chosen == 0 {
            term::note("the capture has no dispatch to trace");
        } else if !self.json && !self.stop_at.is_empty() && !stopped && error.is_none() {
            let nouns: Vec<_> = self.stop_at.iter().map(|sought| sought.noun()).collect();
            let verdict = paint(GOOD, format!("No {}", nouns.join(" or ")));
            writeln!(
                out,
                "\n{verdict} is written by the {} traced.",
                plural(chosen, "dispatch")
            )?;
        }
        Ok(replay.finish(out, error)?.max(Outcome::found_if(stopped)))
    }
}

fn search(traced: &Traced, sought: &[Sought]) -> Option<Stop> {
    sought.iter().find_map(|&sought| {
        traced.writes.iter().enumerate().find_map(|(index, write)| {
            Some(Stop {
                sought,
                write: index,
                hit: write.find(sought.special())?,
                held: Vec::new(),
            })
        })
    })
}

fn save(folder: &mut OutputFolder, traced: &Traced, dispatches: usize) -> Result<Vec<PathBuf>> {
    let (index, digits) = (traced.dispatch.index, (dispatches - 1).to_string().len());
    let paths = traced.writes.iter().enumerate().map(|(number, write)| {
        let name = match traced.writes.len() {
            1 => format!("dispatch-{index:0digits$}.npy"),
            _ => format!("dispatch-{index:0digits$}-{number}.npy"),
        };
        folder.add(name, |file| write.values.write_npy(file, &write.ty))
    });
    Ok(paths.collect::<Result<_, _>>()?)
}

/// What the reader should know before trusting a write's numbers.
pub(super) fn note(write: &Write, stats: &Stats) -> Option<String> {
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
        _ if write.ranges() > 1 => format!(
            "scattered over {} ranges; the numbers leave out what lies between",
            Count(write.ranges() as u64)
        ),
        Basis::Values => "the type is guessed from the values".to_owned(),
        _ if write.may_be_transposed => {
            "the shape is that of the kernel's loops; the result's may be in another order"
                .to_owned()
        }
        Basis::Given | Basis::Name => return None,
    })
}

fn print(out: &mut Out, replay: &Replaying<'_>, traced: &Traced, paths: &[PathBuf]) -> Result<()> {
    let Dispatch { index, step, .. } = traced.dispatch;
    let name = paint(NAME, Safe(replay.program.kernel_name(&traced.dispatch)));
    writeln!(
        out,
        "#{index} {name}  {}",
        paint(DIM, format!("(step {step})"))
    )?;
    for (number, write) in traced.writes.iter().enumerate() {
        let stats = write.stats();
        let (note, stats) = (note(write, &stats), stats_text(stats, write.ty.dtype()));
        let fingerprint = paint(DIM, format!("{:.12}", write.fingerprint()));
        writeln!(
            out,
            "    {}  {}  {stats}  {fingerprint}",
            write.span, write.ty
        )?;
        let saved = paths
            .get(number)
            .map(|path| format!("saved as {}", path.display()));
        for line in note.into_iter().chain(saved) {
            writeln!(out, "        {}", paint(DIM, Safe(line)))?;
        }
    }
    if traced.writes.is_empty() {
        writeln!(out, "    {}", paint(DIM, "no byte changed"))?;
    }
    Ok(())
}

fn print_stop(out: &mut Out, replay: &Replaying<'_>, traced: &Traced, stop: &Stop) -> Result<()> {
    let (dispatch, write) = (&traced.dispatch, &traced.writes[stop.write]);
    let (noun, objects) = (stop.sought.noun(), &replay.program.run.objects);
    let source = source_line(&objects.kernels()[dispatch.kernel], objects);
    writeln!(
        out,
        "\n{} is written by {}{}",
        paint(ERROR, format!("The first {noun}")),
        Safe(replay.step_text(dispatch.step)),
        Safe(
            source
                .map(|line| format!(", from {line}"))
                .unwrap_or_default()
        ),
    )?;
    let bounds = stop
        .hit
        .bounds
        .iter()
        .map(|&(low, high)| match low == high {
            true => low.to_string(),
            false => format!("{low}..{}", high + 1),
        });
    writeln!(
        out,
        "    {} of the {} elements of {}, within [{}]; the first at {:?}",
        Count(stop.hit.count),
        Count(write.ty.count()),
        write.ty,
        bounds.collect::<Vec<_>>().join(", "),
        write.ty.coordinates(stop.hit.first),
    )?;
    for held in &stop.held {
        writeln!(
            out,
            "    binding {} ({}) already held {}, read as {}; the first at byte {}",
            held.binding,
            dispatch.bindings[held.binding],
            plural(held.count, noun),
            held.dtype,
            held.offset,
        )?;
    }
    if stop.held.is_empty() {
        writeln!(
            out,
            "    its bindings held no {noun} before, so it is born here"
        )?;
    }
    let command = format!("halscope isolate FILE --dispatch {} -o OUT", dispatch.index);
    Ok(writeln!(out, "    `{command}` makes a reproducer")?)
}

#[derive(Serialize)]
struct LineJson<'r> {
    #[serde(flatten)]
    dispatch: DispatchJson<'r>,
    writes: Vec<WriteJson>,
    #[serde(skip_serializing_if = "Option::is_none")]
    stop: Option<StopJson>,
}

#[derive(Serialize)]
struct WriteJson {
    #[serde(flatten)]
    span: SpanJson,
    #[serde(flatten)]
    tensor: TensorJson,
    dtype_from: &'static str,
    fingerprint: String,
    note: Option<String>,
    path: Option<String>,
}

#[derive(Serialize)]
struct StopJson {
    at: Sought,
    write: usize,
    count: u64,
    first: Vec<u64>,
    bounds: Vec<[u64; 2]>,
    held: Vec<HeldJson>,
}

#[derive(Serialize)]
struct HeldJson {
    binding: usize,
    dtype: &'static str,
    count: u64,
    offset: u64,
}

impl<'r> LineJson<'r> {
    fn new(
        replay: &'r Replaying<'_>,
        traced: &Traced,
        paths: &[PathBuf],
        stop: Option<&Stop>,
    ) -> Self {
        let writes = traced
            .writes
            .iter()
            .map(|write| (write, write.stats()))
            .enumerate()
            .map(|(number, (write, stats))| WriteJson {
                span: write.span.into(),
                tensor: TensorJson::new(&write.ty, stats),
                dtype_from: write.basis.name(),
                fingerprint: write.fingerprint().to_string(),
                note: note(write, &stats),
                path: paths
                    .get(number)
                    .map(|path| path.to_string_lossy().into_owned()),
            });
        let held = |held: &Held| HeldJson {
            binding: held.binding,
            dtype: held.dtype.name(),
            count: held.count,
            offset: held.offset,
        };
        Self {
            dispatch: replay.dispatch_json(&traced.dispatch),
            writes: writes.collect(),
            stop: stop.map(|stop| StopJson {
                at: stop.sought,
                write: stop.write,
                count: stop.hit.count,
                first: traced.writes[stop.write].ty.coordinates(stop.hit.first),
                bounds: stop
                    .hit
                    .bounds
                    .iter()
                    .map(|&(low, high)| [low, high + 1])
                    .collect(),
                held: stop.held.iter().map(held).collect(),
            }),
        }
    }
}
