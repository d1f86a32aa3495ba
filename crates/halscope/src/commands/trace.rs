//! `halscope trace`.

use std::io::Write as _;
use std::path::{Path, PathBuf};

use anyhow::Result;
use halscope_replay::{Region, Special};
use halscope_session::{
    Guesses, SearchHit, SearchVerdict, TensorSummary, TraceOptions, TracedDispatch,
};
use halscope_tensor::{ShapedType, Stats};

use crate::Outcome;
use crate::files::StepsFlags;
use crate::replaying::{RunnerFlags, after_help};
use crate::term::style::{DIM, ERROR, GOOD, paint};
use crate::term::{self, Count, Out, Safe, plural};
use crate::view::{SelectorFlags, cause_text, place_text, stats_text};

/// Replay one dispatch at a time, and show what each wrote
///
/// For each tensor that a dispatch wrote: where it is, its type, its statistics and a fingerprint.
/// With IR these are exact. Without, types and shapes are guessed from kernel names, and a write of
/// the bytes that were there already is not seen.
#[derive(clap::Args)]
#[command(after_help = after_help("trace testdata/captures/nan_hidden.ireereplay --stop-at nan"))]
pub(crate) struct Args {
    /// The capture, or - for standard input
    file: PathBuf,
    /// End at the first dispatch that writes such a value, and exit 1; nan,inf takes either
    #[arg(long, value_name = "VALUE", value_delimiter = ',', ignore_case = true)]
    stop_at: Vec<Sought>,
    /// Show and save each dispatch's operands too; needs IR
    #[arg(long)]
    reads: bool,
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
    read: StepsFlags,
    #[command(flatten)]
    selector: SelectorFlags,
    #[command(flatten)]
    runner: RunnerFlags,
}

#[derive(clap::ValueEnum, Clone, Copy)]
enum Sought {
    Nan,
    Inf,
    #[value(name = "+inf")]
    PositiveInf,
}

impl From<Sought> for Special {
    fn from(sought: Sought) -> Self {
        match sought {
            Sought::Nan => Self::Nan,
            Sought::Inf => Self::Inf,
            Sought::PositiveInf => Self::PositiveInf,
        }
    }
}

impl Args {
    pub(crate) fn run(self, out: &mut Out) -> Result<Outcome> {
        if !self.stop_at.is_empty() || self.save.is_some() {
            out.outlive_reader();
        }
        let file = self.read.open(&self.file)?;
        let replay = self.runner.prepare(&file)?;
        if self.reads {
            replay.ensure_operands_known()?;
        }
        let create = |path: &Path| file.create_folder(path, self.force, &replay.inputs());
        let mut folder = self.save.as_deref().map(create).transpose()?;
        let options = TraceOptions {
            selector: self.selector.resolve(&file)?,
            given: self.given,
            reads: self.reads,
            stop_at: self.stop_at.into_iter().map(Special::from).collect(),
        };
        let mut trace = replay.trace(&options);
        let chosen = trace.remaining();
        replay.ensure_chosen(chosen, &options.selector)?;

        let mut error = None;
        for traced in &mut trace {
            let Ok(mut traced) = traced.map_err(|failed| error = Some(failed)) else {
                break;
            };

            if let Some(folder) = &mut folder {
                traced.save(folder, replay.dispatch_count())?;
            }
            match self.json {
                true => out.json_line(&traced)?,
                false => print(out, &traced)?,
            }
            replay.show(out)?;
        }
        let wild_index = error.as_ref().and_then(|it| replay.out_of_range_at(it));
        replay.clear();
        match wild_index {
            Some(found) if self.json => term::note(found),
            Some(found) => writeln!(out, "\nIn the dispatch that crashes, {}", Safe(found))?,
            None => {}
        }
        match folder {
            Some(_) if trace.is_incomplete() => {
                term::note("the trace is incomplete, so no tensor is saved after all");
            }
            Some(folder) => folder.commit()?,
            None => {}
        }
        if chosen == 0 {
            term::note("the capture has no dispatch to trace");
        } else if let Some(verdict) = trace.verdict().filter(|_| !self.json) {
            print_verdict(out, verdict, &options.stop_at, chosen)?;
        }
        out.flush()?;
        note_guesses(trace.guesses(), self.json);
        let found = Outcome::found_if(trace.verdict() == Some(SearchVerdict::Found));
        Ok(replay.finish(out, error)?.max(found))
    }
}

fn print_verdict(
    out: &mut Out,
    verdict: SearchVerdict,
    sought: &[Special],
    traced: usize,
) -> Result<()> {
    let nouns = Vec::from_iter(sought.iter().map(|special| special.noun()));
    let (none, traced) = (
        format!("No {}", nouns.join(" or ")),
        plural(traced, "dispatch"),
    );
    match verdict {
        // It has been shown with its dispatch.
        SearchVerdict::Found => {}
        SearchVerdict::Absent => {
            let none = paint(GOOD, none);
            writeln!(out, "\n{none} is written by the {traced} traced.")?;
        }
        SearchVerdict::Unproved => writeln!(
            out,
            "\n{none} is proved in the {traced} traced, but one may be there."
        )?,
    }
    Ok(())
}

/// Says once what the trace could not be sure of. JSON needs no count of the guesses, since each
/// tensor has its `dtype_from`.
fn note_guesses(guesses: &Guesses, is_json: bool) {
    guesses.warnings().for_each(term::warn);
    if guesses.guessed > 0 && !is_json {
        term::note(format_args!(
            "{} of {} guessed, {} from values; a shared kernel's source line is its first use's; \
             `halscope record` makes both certain",
            Count(guesses.guessed),
            plural(guesses.tensors, "tensor"),
            Count(guesses.from_values)
        ));
    }
}

fn print(out: &mut Out, traced: &TracedDispatch) -> Result<()> {
    let place = &traced.place;
    let index = place.dispatch.unwrap_or_default();
    writeln!(out, "{}", place_text(place, None))?;
    let label = |label| if traced.reads.is_some() { label } else { "" };
    for read in traced.reads.iter().flatten() {
        let mut shape = format!("{}{}", read.tensor.ty, layout_text(&read.tensor.region));
        shape.extend(read.parameter.iter().map(|name| format!(" {}", Safe(name))));
        print_tensor(out, "reads  ", &read.summary, &shape, read.stats, None)?;
    }
    for write in &traced.writes {
        let tensor = &write.tensor;
        let layout = match (&tensor.region, tensor.ranges()) {
            (Some(region), _) => layout_text(region),
            (None, 1) => String::new(),
            (None, count) => format!(
                " ({} in {})",
                plural(write.stats.count, "element"),
                plural(count, "range")
            ),
        };
        // Only a note on NaNs or infinities is worth a line here; `note_guesses` sums up the rest.
        let note = (write.note.as_deref()).filter(|_| write.stats.nan + write.stats.inf > 0);
        let shape = format!("{}{layout}", tensor.ty);
        print_tensor(
            out,
            label("writes "),
            &write.summary,
            &shape,
            write.stats,
            note,
        )?;
    }
    if !traced.unwatched.is_empty() {
        let spans = Vec::from_iter(traced.unwatched.iter().map(ToString::to_string)).join(" ");
        let line = format!("no write was seen, but constants are not watched: {spans}");
        writeln!(out, "    {}", paint(DIM, line))?;
    } else if traced.writes.is_empty() {
        writeln!(out, "    {}", paint(DIM, "no byte changed"))?;
    }
    if let Some(found) = &traced.out_of_range {
        let heading = paint(ERROR, "An index out of range");
        writeln!(out, "\n{heading} is used by {}", place_text(place, None))?;
        writeln!(out, "    {}", Safe(found))?;
    }
    if let Some(hit) = &traced.stop {
        print_hit(out, traced, hit)?;
        if let Some(cause) = &hit.cause {
            writeln!(out, "    {}", Safe(cause_text(cause)))?;
            let result = if hit.write > 0 {
                format!(" --result {}", hit.write)
            } else {
                String::new()
            };
            let command = format!("halscope explain FILE --dispatch {index}{result} --follow");
            writeln!(out, "    `{command}` shows how it came about")?;
        }
        let command = format!("halscope isolate FILE --dispatch {index} -o OUT");
        writeln!(out, "    `{command}` makes a reproducer")?;
    }
    Ok(())
}

fn print_tensor(
    out: &mut Out,
    label: &str,
    summary: &TensorSummary,
    shape: &str,
    stats: Stats,
    note: Option<&str>,
) -> Result<()> {
    let (span, stats) = (summary.span, stats_text(stats, summary.elements.dtype));
    let fingerprint = paint(DIM, format!("{:.12}", summary.fingerprint));
    writeln!(out, "    {label}{span}  {shape}  {stats}  {fingerprint}")?;
    let saved = summary.path.as_ref().map(|path| format!("saved as {path}"));
    for line in note.into_iter().chain(saved.as_deref()) {
        writeln!(out, "        {}", paint(DIM, Safe(line)))?;
    }
    Ok(())
}

/// How a tensor lies in its range, to follow its type. It is empty for a dense one.
fn layout_text(Region { view, rows, .. }: &Region) -> String {
    match rows.as_ref().map(|rows| &rows.indices[..]) {
        Some([only]) => format!(" (at {only:?} of {})", view.ty()),
        Some(indices) => format!(" ({} of {})", plural(indices.len(), "row"), view.ty()),
        None if view.tiling().is_some() => " (tiled)".to_owned(),
        None if view.is_dense() => String::new(),
        None => " (strided)".to_owned(),
    }
}

fn print_hit(out: &mut Out, traced: &TracedDispatch, hit: &SearchHit) -> Result<()> {
    let (noun, ty) = (hit.at.noun(), &traced.writes[hit.write].tensor.ty);
    let line = hit.source_line.as_ref().or(hit.kernel_line.as_ref());
    writeln!(
        out,
        "\n{} is written by {}",
        paint(ERROR, format!("The first {noun}")),
        place_text(&traced.place, line),
    )?;
    let bounds = hit.bounds.iter().map(|&[start, end]| match end - start {
        1 => start.to_string(),
        _ => format!("{start}..{end}"),
    });
    writeln!(
        out,
        "    {} of the {} elements of {ty}, within [{}]; the first at {:?}",
        Count(hit.count),
        Count(ty.count()),
        bounds.collect::<Vec<_>>().join(", "),
        hit.first,
    )?;
    let is_exact = traced.writes[hit.write].layout.is_some();
    for held in &hit.held {
        let (binding, span, count) = (held.binding, held.span, plural(held.count, noun));
        let what = match is_exact {
            true => format!("its operand {span}, in binding {binding}, already held {count}"),
            false => format!(
                "binding {binding} ({span}) already held {count}, read as {}",
                held.dtype
            ),
        };
        writeln!(out, "    {what}; the first at byte {}", held.offset)?;
    }
    if hit.held.is_empty() {
        let what = match (is_exact, hit.at) {
            (true, Special::Inf) => "its operands held no infinity, fills of -inf aside".to_owned(),
            (true, _) => format!("its operands held no {noun}"),
            (false, _) => format!("its bindings held no {noun} before"),
        };
        writeln!(out, "    {what}, so it is born here")?;
    }
    Ok(())
}
