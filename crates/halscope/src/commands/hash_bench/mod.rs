//! `halscope hash-bench`.

mod plan;
mod svg;
mod text;

use std::io::Write;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Result, ensure};
use clap::builder::{PossibleValue, TypedValueParser};
use halscope_hash::Variant;
use halscope_session::hashing::bench::{
    CutShort, Failure, Measurement, Memory, Plan, Report, Shape, deadline,
};

use self::plan::Sweep;
use self::text::show_count;
use super::hash::target::{self, Target};
use crate::Outcome;
use crate::files::OutputFile;
use crate::term::{self, Out, progress};
use crate::view::one_of;

/// Measure batch BLAKE2b-256 on the CPU and GPU, and check every digest
///
/// Hashes seeded 32-byte messages with each variant, count, group width and kind of memory, and
/// compares the digests with those of RustCrypto's blake2. Without --count it ends within about
/// 20 s, by keeping only the best settings for the larger counts. Exits 1 on a wrong digest.
///
/// The flags that narrow the sweep take lists, such as --variant v2,v5.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  halscope hash-bench --backend cpu --count 2^16")]
pub(crate) struct Args {
    /// The back ends; an instruction set means that path of the CPU [default: all that are here]
    #[arg(long, value_delimiter = ',', value_parser = Target::parser())]
    backend: Vec<Target>,

    /// The kernels [default: all that the device has]
    #[arg(long, value_delimiter = ',', value_parser = one_of(Variant::ALL.iter().map(|&v| (v.name(), v))))]
    variant: Vec<Variant>,

    /// Where the messages and digests lie; the CPU has only `shared` [default: all]
    #[arg(long, value_delimiter = ',', value_parser = memory_parser())]
    memory: Vec<Memory>,

    /// Hash records of N bytes
    #[arg(long, value_name = "N", default_value = "32", value_parser = target::record_len)]
    record_size: usize,

    /// Compute one tree fingerprint instead; --count is then its 16 KiB leaves
    #[arg(long, conflicts_with = "record_size")]
    tree: bool,

    /// The messages in a batch, such as 1000 or 2^20 [default: 2^18 to 2^26; 2^16 to 2^22 on the CPU;
    /// fewer if they are longer]
    #[arg(long, value_name = "N", value_delimiter = ',', value_parser = count)]
    count: Vec<usize>,

    /// The threads in a GPU's group [default: 32 to 1024]
    #[arg(long, value_name = "N", value_delimiter = ',')]
    width: Vec<u32>,

    /// The CPU's threads [default: one for each core]
    #[arg(long, value_name = "N", value_delimiter = ',', value_parser = target::threads)]
    threads: Vec<NonZeroUsize>,

    /// The seed of the messages
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,

    /// Print one JSON document
    #[arg(long)]
    json: bool,

    /// Also plot the results
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,

    /// Replace the plot if it exists
    #[arg(long, requires = "svg")]
    force: bool,
}

fn memory_parser() -> impl TypedValueParser<Value = Memory> {
    one_of(Memory::ALL.map(|memory| {
        let help = match memory {
            Memory::Device => "In the GPU's own memory",
            Memory::Shared => "In host memory, used in place",
            Memory::Staged => "In host memory, copied in pieces while others are hashed",
        };
        (PossibleValue::new(memory.name()).help(help), memory)
    }))
}

fn count(text: &str) -> Result<usize, &'static str> {
    let count = match text.strip_prefix("2^") {
        Some(power) => power
            .parse()
            .ok()
            .and_then(|power| 2_usize.checked_pow(power)),
        // A comma divides a list, so `1,000` would be 1 and 0.
        None => text
            .parse()
            .ok()
            .filter(|_| text == "0" || !text.starts_with('0')),
    };
    count.ok_or("expected a count such as 1000 or 2^20")
}

impl Args {
    fn shape(&self) -> Shape {
        match self.tree {
            true => Shape::Tree,
            false => Shape::Records(self.record_size),
        }
    }

    pub(crate) fn run(self, out: &mut Out) -> Result<Outcome> {
        let (start, shape) = (Instant::now(), self.shape());
        let plot_on_stdout = self
            .svg
            .as_ref()
            .is_some_and(|path| path.as_os_str() == "-");
        ensure!(
            !plot_on_stdout,
            "--svg needs a file, since the results go to standard output"
        );
        let plot = self
            .svg
            .as_deref()
            .map(|path| OutputFile::create(path, self.force, &[]))
            .transpose()?;
        let mut plans = plan::make(&self)?;
        let devices: Vec<_> = plans
            .iter()
            .map(|Sweep { plan, .. }| (plan.hasher.backend(), plan.hasher.device()))
            .collect();
        if !self.json {
            text::print_devices(out, &devices, shape, self.seed)?;
            out.flush()?;
        }

        let (mut results, mut failure) = (Vec::new(), Ok(()));
        let last = plans.len() - 1;
        for (i, Sweep { plan, optional }) in plans.iter_mut().enumerate() {
            let before = results.len();
            let swept = self.sweep(plan, deadline(start, i == last), &mut results);
            if !self.json {
                text::print_tables(out, &results[before..])?;
                out.flush()?;
            }
            match swept {
                Err(error) if *optional => term::note(format_args!("{error:#}")),
                Err(error) if results.is_empty() => return Err(error),
                swept => failure = failure.and(swept),
            }
        }

        if let Some(mut plot) = plot {
            svg::write(&mut plot, &devices, shape, &results)?;
            plot.commit()?;
        }
        match self.json {
            true => out.json(&Report::new(&devices, shape, self.seed, &results))?,
            false => text::print_verdict(out, shape, &results)?,
        }
        out.flush()?;
        failure.map(|()| outcome(&results))
    }

    /// Measures one back end, with a progress bar, and says why if it stops short.
    fn sweep(
        &self,
        plan: &mut Plan,
        deadline: Instant,
        results: &mut Vec<Measurement>,
    ) -> Result<()> {
        let (backend, items) = (plan.hasher.backend(), self.shape().items());
        let bar = progress::items(backend.name(), 0);
        let swept = plan.sweep(self.seed, deadline, results, &|done, total| {
            bar.set_length(total);
            bar.set_position(done);
        });
        drop(bar);
        let (count, why) = match swept {
            Ok(None) => return Ok(()),
            Ok(Some(CutShort::Memory(count))) => (count, "for lack of memory"),
            Ok(Some(CutShort::Time(count))) => {
                (count, "to save time; --count measures any count in full")
            }
            Err(Failure { count, error }) => {
                let context = format!("cannot measure {} {items} on {backend}", show_count(count));
                return Err(anyhow::Error::new(error).context(context));
            }
        };
        let count = show_count(count);
        term::note(format_args!(
            "the {backend} sweep is cut short at {count} {items}, {why}"
        ));
        Ok(())
    }
}

fn outcome(results: &[Measurement]) -> Outcome {
    Outcome::found_if(!results.iter().all(Measurement::is_right))
}

#[cfg(test)]
mod tests {
    use halscope_hash::{Backend, Hasher};
    use halscope_session::hashing::bench::{Setting, Workload};

    use super::*;

    #[test]
    fn a_wrong_digest_is_shown_and_found_and_never_best() {
        let mut hasher = Hasher::new(Backend::Cpu).unwrap();
        let setting = Setting {
            variant: Variant::Portable,
            memory: Memory::Shared,
            width: 1,
        };
        let mut workload = Workload::new(&hasher, Shape::MESSAGES, 100, 0).unwrap();
        workload.messages[32 * 7] ^= 1;
        let results = [workload.measure(&mut hasher, setting).unwrap()];
        assert_eq!(outcome(&results), Outcome::Found);

        let mut printed = Vec::new();
        text::print_verdict(&mut printed, Shape::MESSAGES, &results).unwrap();
        let printed = String::from_utf8(printed).unwrap();
        let wrong = results[0].mismatches.first[0];
        for part in [
            "1 wrong digest",
            "message 7",
            &wrong.expected.to_string(),
            &wrong.actual.to_string(),
        ] {
            assert!(printed.contains(part), "{printed}");
        }
        assert!(!printed.contains("Best"), "{printed}");

        let document = serde_json::json!(Report::new(&[], Shape::MESSAGES, 0, &results));
        assert_eq!(document["results"][0]["mismatches"], 1);
        assert_eq!(document["results"][0]["first_mismatches"][0]["index"], 7);
        assert!(document["best"].is_null());
    }
}
