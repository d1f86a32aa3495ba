//! Measuring a plan count by count, and fitting it into the time allowed.

use std::time::{Duration, Instant};

use halscope_hash::{Error, Hasher};

use super::plan::Asked;
use super::{Measurement, Plan, Setting, Shape, Workload, fastest, group_by};
use crate::OnProgress;

/// How long a sweep over the default counts may take, the start-up of the devices included.
const BUDGET: Duration = Duration::from_secs(19);
/// What each back end gets of it at least, and all that the CPU gets when a GPU is to follow.
const MIN_SHARE: Duration = Duration::from_secs(4);

/// Why a sweep did not finish a count, with that count.
#[derive(Clone, Copy, Debug)]
pub enum CutShort {
    /// It would have taken too long.
    Time(usize),
    /// The batch does not fit.
    Memory(usize),
}

/// Why a count could not be measured.
#[derive(Debug)]
pub struct Failure {
    /// That count.
    pub count: usize,
    /// What the back end said.
    pub error: Error,
}

/// When the sweep of a back end that begins now must end, in a benchmark that began at `start`.
pub fn deadline(start: Instant, is_last: bool) -> Instant {
    let earliest = Instant::now() + MIN_SHARE;
    match is_last {
        true => earliest.max(start + BUDGET),
        false => earliest,
    }
}

impl Plan {
    /// Counts that the user asked for are measured in full. The default ones go on, with ever fewer
    /// settings, for as long as the last count's cost says that they will end by `deadline`. What was
    /// measured before an error is in `results`. Progress is counted in settings.
    pub fn sweep(
        &mut self,
        seed: u64,
        deadline: Instant,
        results: &mut Vec<Measurement>,
        on_progress: OnProgress<'_>,
    ) -> Result<Option<CutShort>, Failure> {
        let (mut settings, mut done) = (self.settings.clone(), 0);
        // Predictions normally end a sweep sooner. This catches a device too slow for the first count.
        let in_time = || self.asked.counts || Instant::now() < deadline;
        for (level, &count) in self.counts.iter().enumerate() {
            let total = done + ((self.counts.len() - level) * settings.len()) as u64;
            let remaining = (settings.iter().copied().take_while(|_| in_time())).inspect(|_| {
                on_progress(done, total);
                done += 1;
            });
            let before = results.len();
            let setup = match measure_all(
                &mut self.hasher,
                self.shape,
                count,
                seed,
                remaining,
                results,
            ) {
                Err(Error::OutOfMemory { .. }) if level > 0 && !self.asked.counts => {
                    return Ok(Some(CutShort::Memory(count)));
                }
                setup => setup.map_err(|error| Failure { count, error })?,
            };
            let measured = &results[before..];
            if measured.len() < settings.len() {
                return Ok(Some(CutShort::Time(count)));
            }
            if let (Some(&next), false) = (self.counts.get(level + 1), self.asked.counts) {
                let factor = next as f64 / count as f64;
                let left =
                    deadline.saturating_duration_since(Instant::now() + setup.mul_f64(factor));
                let is_last = level + 2 == self.counts.len();
                settings = affordable(measured, self.asked, factor, left, is_last);
                if settings.is_empty() {
                    return Ok(Some(CutShort::Time(next)));
                }
            }
        }
        Ok(None)
    }
}

/// Returns how long the workload took to set up.
fn measure_all(
    hasher: &mut Hasher,
    shape: Shape,
    count: usize,
    seed: u64,
    settings: impl Iterator<Item = Setting>,
    results: &mut Vec<Measurement>,
) -> Result<Duration, Error> {
    let start = Instant::now();
    let mut workload = Workload::new(hasher, shape, count, seed)?;
    let setup = start.elapsed();
    for setting in settings {
        results.push(workload.measure(hasher, setting)?);
    }
    Ok(setup)
}

/// The settings to measure with `factor` times the messages, given the time `left`: all of them,
/// the best width of each variant, the best in each kind of memory, or none. Unless the next count
/// is the last, most of the time is kept for those after it.
fn affordable(
    measured: &[Measurement],
    asked: Asked,
    factor: f64,
    left: Duration,
    is_last: bool,
) -> Vec<Setting> {
    let share = if is_last { left } else { left / 3 };
    let choices = [
        (true, true, share),
        (true, asked.widths, share),
        (asked.variants, asked.widths, left),
    ];
    let fitting = choices
        .into_iter()
        .find_map(|(each_variant, each_width, allowed)| {
            let groups = group_by(measured, |Measurement { setting, .. }| {
                (
                    setting.memory,
                    each_variant.then_some(setting.variant),
                    each_width.then_some(setting.width),
                )
            });
            let kept: Vec<_> = groups.into_iter().filter_map(fastest).collect();
            let cost: Duration = kept.iter().map(|result| result.cost_at(factor)).sum();
            (cost <= allowed).then(|| kept.iter().map(|result| result.setting).collect())
        });
    fitting.unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use halscope_hash::Backend;
    use halscope_hash::Variant::{V1, V2};

    use super::super::measure::Memory;
    use super::*;

    #[test]
    fn widths_go_first_then_variants_but_never_those_asked_for() {
        // Measured again, these cost 24, 18, 6 and 12 seconds.
        let measured = [(V1, 32, 4), (V1, 64, 3), (V2, 32, 1), (V2, 64, 2)].map(
            |(variant, width, seconds)| Measurement {
                backend: Backend::Cuda,
                setting: Setting {
                    variant,
                    memory: Memory::Device,
                    width,
                },
                shape: Shape::MESSAGES,
                count: 1,
                runs: 5,
                median: Duration::from_secs(seconds),
                spread: 0.0,
                mismatches: Default::default(),
                overhead: Duration::ZERO,
            },
        );
        let kept = |seconds, widths, is_last| -> Vec<_> {
            let asked = Asked {
                counts: false,
                variants: false,
                widths,
            };
            let settings = affordable(&measured, asked, 1.0, Duration::from_secs(seconds), is_last);
            settings
                .iter()
                .map(|setting| (setting.variant, setting.width))
                .collect()
        };
        assert_eq!(kept(60, false, true).len(), 4);
        assert_eq!(kept(59, false, true), [(V1, 64), (V2, 32)]);
        assert_eq!(kept(59, false, false), [(V2, 32)]);
        assert_eq!(kept(59, true, true), [(V2, 32), (V2, 64)]);
        assert_eq!(kept(5, false, true), []);
    }
}
