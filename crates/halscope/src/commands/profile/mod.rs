//! `halscope profile`.

mod one;
mod two;

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::Result;
use halscope_session::profile::{ProfileOptions, TimeSource, Turns};

use crate::Outcome;
use crate::files::{OtherIrFlag, StepsFlags};
use crate::replaying::{OtherFlags, RunnerFlags, after_help};
use crate::term::{self, Out};
use crate::view::{SelectorFlags, percent};

/// The most rows of a section.
const MAX_ROWS: usize = 12;

/// Time each dispatch, or find the kernels that make one capture slower than another
///
/// Replays with a warm-up, and gives the median times by kernel and by source line, and the share
/// of transfers and gaps. With IR it adds GFLOP/s and GB/s, and which of them bounds each kernel.
///
/// Two captures run alternately. The kernels that account for the difference are listed, each with
/// what has changed in it. A change within the noise is not reported as one.
#[derive(clap::Args)]
#[command(after_help = after_help("profile testdata/captures/mlp.ireereplay"))]
pub(crate) struct Args {
    /// The capture, or - for standard input; of two, the reference
    a: PathBuf,
    /// A second capture, whose times are compared with the first's
    #[arg(conflicts_with_all = ["SelectorFlags", "peak_gflops", "peak_gbps"])]
    b: Option<PathBuf>,
    /// How many turns each capture is timed in; more find smaller changes [default: 11, or 7 if warm]
    #[arg(long, value_name = "N")]
    repeat: Option<NonZeroUsize>,
    /// Warm up within each turn on the CPU too, which leaves out the page faults of a first run
    #[arg(long)]
    warm: bool,
    /// Exit 1 if B is slower than A by more than this, and by more than the noise: 5%
    #[arg(long, value_name = "PERCENT", requires = "b", value_parser = parse_percent)]
    fail_above: Option<f64>,
    /// The device's peak in GFLOP/s [default: measured]
    #[arg(long, value_name = "RATE", value_parser = parse_rate)]
    peak_gflops: Option<f64>,
    /// The peak of the device's memory in GB/s [default: measured]
    #[arg(long, value_name = "RATE", value_parser = parse_rate)]
    peak_gbps: Option<f64>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    read: StepsFlags,
    #[command(flatten)]
    other_ir: OtherIrFlag,
    #[command(flatten)]
    selector: SelectorFlags,
    #[command(flatten)]
    runner: RunnerFlags,
    #[command(flatten)]
    other: OtherFlags,
}

impl Args {
    pub(crate) fn run(self, out: &mut Out) -> Result<Outcome> {
        if let Some(b) = &self.b {
            return self.compare(b, out);
        }
        anyhow::ensure!(
            self.other_ir.ir_b.is_none() && self.other.device_b.is_empty(),
            "--ir-b and --device-b are for a second capture; name it, even if it is the same file"
        );
        let file = self.read.open(&self.a)?;
        let options = ProfileOptions {
            turns: self.turns(),
            selector: self.selector.resolve(&file)?,
            peak_gflops: self.peak_gflops,
            peak_gbps: self.peak_gbps,
            measure_peaks: true,
        };
        let replay = self.runner.prepare(&file)?;
        let found = replay.settle(replay.profile(&options))?;
        match self.json {
            true => out.json(&found)?,
            false => one::print(out, &found, &replay, !options.selector.is_everything())?,
        }
        replay.finish(out, None)
    }

    fn turns(&self) -> Turns {
        Turns {
            repeat: self.repeat,
            warm: self.warm,
        }
    }

    fn compare(&self, b: &Path, out: &mut Out) -> Result<Outcome> {
        let file_a = self.read.open(&self.a)?;
        let file_b = self.read.open_other([&self.a, b], &self.other_ir)?;
        let (a, b) = self.runner.prepare_pair(&file_a, &file_b, &self.other)?;
        let found = a.settle(a.profile_against(&b, self.turns()))?;
        match self.json {
            true => out.json(&found)?,
            false => two::print(out, &found, [&a, &b])?,
        }
        let outcome = a.finish(out, None)?.max(b.finish(out, None)?);
        let Some(limit) = self
            .fail_above
            .filter(|&limit| found.is_slower_by_more_than(limit))
        else {
            return Ok(outcome);
        };
        term::note(format_args!(
            "B is {}, which is above {}",
            two::slower_or_faster(found.slowdown),
            percent(limit)
        ));
        Ok(Outcome::Found)
    }
}

/// `5%` or `5`, as a share.
fn parse_percent(text: &str) -> Result<f64, &'static str> {
    let number = text.strip_suffix('%').unwrap_or(text).trim().parse::<f64>();
    let number = number.ok().filter(|it| it.is_finite() && *it >= 0.0);
    Ok(number.ok_or("expected a percentage such as 5%")? / 100.0)
}

fn parse_rate(text: &str) -> Result<f64, &'static str> {
    let number = text.parse::<f64>().ok();
    (number.filter(|it| it.is_finite() && *it > 0.0)).ok_or("expected a positive number")
}

/// Three significant digits, or all the digits before the point if there are more.
fn rounded(number: f64) -> String {
    let decimals = [99.95, 9.995].iter().filter(|&&least| number < least);
    format!("{number:.0$}", decimals.count())
}

/// `850 ns`, `12.3 µs`, `1.20 s`.
fn time(nanoseconds: u64) -> String {
    let units = [(1e9, "s"), (1e6, "ms"), (1e3, "µs")];
    match units
        .iter()
        .find(|(scale, _)| nanoseconds as f64 >= 0.9995 * scale)
    {
        Some((scale, unit)) => format!("{} {unit}", rounded(nanoseconds as f64 / scale)),
        None => format!("{nanoseconds} ns"),
    }
}

/// How the times were taken.
fn source_text(source: TimeSource, devices: &[String]) -> String {
    format!("{source} on {}", devices.join(" and "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_change_unit_before_they_round_up() {
        let shown = [0, 999, 1000, 12_340, 999_600, 1_234_000_000_000].map(time);
        let expected = ["0 ns", "999 ns", "1.00 µs", "12.3 µs", "1.00 ms", "1234 s"];
        assert_eq!(shown, expected);
    }

    #[test]
    fn reads_percentages() {
        assert_eq!(
            ["5%", "5", "0 %"].map(parse_percent),
            [0.05, 0.05, 0.0].map(Ok)
        );
        for bad in ["", "%", "-1%", "nan", "5ms"] {
            assert!(parse_percent(bad).is_err(), "{bad}");
        }
    }
}
