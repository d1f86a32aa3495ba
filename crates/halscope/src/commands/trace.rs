//! `halscope trace`.

use std::io::Write as _;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use halscope_replay::Special;
use halscope_session::{
    Guesses, OutputFolder, ReplayError, SearchHit, TraceOptions, TracedDispatch,
};
use halscope_tensor::ShapedType;

use crate::Outcome;
use crate::files::StepsFlags;
use crate::replaying::{RunnerFlags, after_help};
use crate::term::style::{DIM, ERROR, GOOD, NAME, paint};
use crate::term::{self, Count, Out, Safe, plural};
use crate::view::{SelectorFlags, stats_text};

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
}

impl From<Sought> for Special {
    fn from(sought: Sought) -> Self {
        match sought {
            Sought::Nan => Self::Nan,
            Sought::Inf => Self::Inf,
        }
    }
}

fn noun(special: Special) -> &'static str {
    match special {
        Special::Nan => "NaN",
        Special::Inf => "infinity",
    }
}

impl Args {
    pub(crate) fn run(self, out: &mut Out) -> Result<Outcome> {
        if !self.stop_at.is_empty() || self.save.is_some() {
            out.outlive_reader();
        }
        let file = self.read.open(&self.file)?;
        let replay = self.runner.prepare(&file)?;
        let create = |path: &Path| file.create_folder(path, self.force, &replay.inputs());
        let mut folder = self.save.as_deref().map(create).transpose()?;
        let options = TraceOptions {
            selector: self.selector.resolve(&file)?,
            given: self.given,
            stop_at: self.stop_at.into_iter().map(Special::from).collect(),
        };
        let trace = replay.trace(&options);
        let chosen = trace.remaining();
        ensure!(
            chosen > 0 || options.selector.is_everything(),
            "{}: the selector matches none of its {}; --kernel takes whole names, or a pattern such as '*matmul*'",
            file.name(),
            plural(replay.dispatch_count(), "dispatch")
        );

        let (mut stopped, mut error) = (false, None);
        let mut guesses = Guesses::default();
        for traced in trace {
            let Ok(mut traced) = traced.map_err(|failed| error = Some(failed)) else {
                break;
            };
            stopped = traced.stop.is_some();
            guesses.add(&traced, &options.stop_at);
            if let Some(folder) = &mut folder {
                traced.save(folder, replay.dispatch_count())?;
            }
            match self.json {
                true => out.json_line(&traced)?,
                false => print(out, &traced)?,
            }
            replay.show(out)?;
        }
        replay.clear();
        // Up to its own crash, the program's tensors are all there. Any other error leaves a gap.
        if matches!(error, None | Some(ReplayError::Failed(_))) {
            folder.map(OutputFolder::commit).transpose()?;
        } else if folder.is_some() {
            term::note("the trace is incomplete, so no tensor is saved after all");
        }
        if chosen == 0 {
            term::note("the capture has no dispatch to trace");
        } else if !self.json && !options.stop_at.is_empty() && !stopped && error.is_none() {
            let nouns: Vec<_> = options.stop_at.into_iter().map(noun).collect();
            let verdict = format!("No {}", nouns.join(" or "));
            let traced = plural(chosen, "dispatch");
            if guesses.unwatched > 0 || guesses.first_suspect.is_some() {
                writeln!(
                    out,
                    "\n{verdict} is proved in the {traced} traced, but one may be there."
                )?;
            } else {
                writeln!(
                    out,
                    "\n{} is written by the {traced} traced.",
                    paint(GOOD, verdict)
                )?;
            }
        }
        out.flush()?;
        note_guesses(&guesses, self.json);
        Ok(replay.finish(out, error)?.max(Outcome::found_if(stopped)))
    }
}

/// Says once what the trace could not be sure of. In JSON, each tensor says what it rests on.
fn note_guesses(guesses: &Guesses, is_json: bool) {
    if let Some((place, special)) = &guesses.first_suspect {
        term::warn(format_args!(
            "{place} may write the first {}, but only the values suggest its type; --as gives one",
            noun(*special)
        ));
    }
    if guesses.unwatched > 0 {
        term::warn(format_args!(
            "{} may have written into constants, which are watched only with the IR that \
             `halscope record` stores",
            plural(guesses.unwatched, "dispatch")
        ));
    }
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
    let name = paint(NAME, Safe(place.kernel.as_deref().unwrap_or_default()));
    let step = paint(DIM, format!("(step {})", place.step));
    writeln!(out, "#{index} {name}  {step}")?;
    for write in &traced.writes {
        let (summary, ty) = (&write.summary, &write.tensor.ty);
        let stats = stats_text(write.stats, ty.dtype());
        let fingerprint = paint(DIM, format!("{:.12}", summary.fingerprint));
        let ranges = match write.tensor.ranges() {
            1 => String::new(),
            count => format!(
                " ({} in {})",
                plural(write.stats.count, "element"),
                plural(count, "range")
            ),
        };
        writeln!(
            out,
            "    {}  {ty}{ranges}  {stats}  {fingerprint}",
            summary.span
        )?;
        let saved = summary.path.as_ref().map(|path| format!("saved as {path}"));
        // What holds for every guess is said once, at the end.
        let note = write
            .note
            .as_ref()
            .filter(|_| write.stats.nan + write.stats.inf > 0);
        for line in note.into_iter().chain(&saved) {
            writeln!(out, "        {}", paint(DIM, Safe(line)))?;
        }
    }
    if !traced.unwatched.is_empty() {
        let spans = Vec::from_iter(traced.unwatched.iter().map(ToString::to_string)).join(" ");
        let line = format!("no write was seen, but constants are not watched: {spans}");
        writeln!(out, "    {}", paint(DIM, line))?;
    } else if traced.writes.is_empty() {
        writeln!(out, "    {}", paint(DIM, "no byte changed"))?;
    }
    if let Some(hit) = &traced.stop {
        print_hit(out, traced, hit)?;
        let command = format!("halscope isolate FILE --dispatch {index} -o OUT");
        writeln!(out, "    `{command}` makes a reproducer")?;
    }
    Ok(())
}

fn print_hit(out: &mut Out, traced: &TracedDispatch, hit: &SearchHit) -> Result<()> {
    let (noun, ty) = (noun(hit.at), &traced.writes[hit.write].tensor.ty);
    let source = (hit.source_line.as_ref()).map_or_else(String::new, |at| format!(", from {at}"));
    writeln!(
        out,
        "\n{} is written by {}{}",
        paint(ERROR, format!("The first {noun}")),
        Safe(&traced.place),
        Safe(source),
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
    for held in &hit.held {
        writeln!(
            out,
            "    binding {} ({}) already held {}, read as {}; the first at byte {}",
            held.binding,
            held.span,
            plural(held.count, noun),
            held.dtype,
            held.offset,
        )?;
    }
    if hit.held.is_empty() {
        writeln!(
            out,
            "    its bindings held no {noun} before, so it is born here"
        )?;
    }
    Ok(())
}
