//! Which differences in time are more than noise.
//!
//! This is hard because there are few samples, many questions, and three kinds of noise. Another
//! process takes the core, and makes one dispatch many times longer. Each runner process has its
//! own luck with memory, which moves a kernel by a few percent for as long as it lives. And the
//! whole machine drifts, by as much as the regressions that are sought.
//!
//! Times are taken as logarithms, so that all three add. In each turn, a kernel's *level* is the
//! lower quartile of how far its dispatches are from their usual times, since disturbances only
//! ever add time. "Usual" is over both sides, which keeps them alike where nothing has changed.
//! The *pace* of a turn is the median level of the kernels. A kernel's level less the pace is
//! nearly free of drift, and the pace itself shows a change in everything.
//!
//! Each question is then a plain t-test over the turns. An outlier makes that cautious, whereas
//! trimmed means find changes whenever a loaded machine flips between two speeds. The risk of a
//! false finding is divided among the questions. Kernels that are known to differ have their own,
//! larger allowance: they are the likely culprits, and equal captures have none.

mod student;
#[cfg(test)]
mod tests;

use self::student::Test;
use super::samples::Series;

/// The chance of any false finding among the subjects that are known to differ.
const RISK_IF_ALTERED: f64 = 0.02;
/// The same among the other subjects.
const RISK_IF_SAME: f64 = 0.01;
/// The same for the pace, and for the whole.
const RISK_OF_WHOLE: f64 = 0.005;
/// The same among single dispatches, whose times are the least like a bell curve.
const RISK_OF_ONE: f64 = 0.0005;

/// The least change that counts, as a logarithm, in a subject that is known to differ.
const MIN_CHANGE_IF_ALTERED: f64 = 0.02;
/// Where the same code lies in memory can move it by almost this much.
const MIN_CHANGE_IF_SAME: f64 = 0.05;
/// The same for one dispatch among others of its kernel.
const MIN_CHANGE_OF_ONE: f64 = 0.2;
/// Added to every time, so that a tick of the clock is no great ratio.
const CLOCK_NANOSECONDS: f64 = 100.0;
/// Fewer kernels than this do not outvote one that has changed.
const MIN_KERNELS_FOR_PACE: usize = 4;

/// Times of the same work in A and in B. The two of a turn were measured one after the other.
pub(super) type Paired = [Series; 2];

/// Something that may have changed.
pub(super) struct Subject {
    /// One for each of its dispatches.
    pub(super) members: Vec<Paired>,
    pub(super) kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// A kernel whose code, workgroups, fusion or device differ.
    Altered,
    /// A kernel in which nothing is seen to differ.
    Same,
    /// Transfers or gaps, which say nothing of the pace.
    Overhead,
}

/// What the times show.
#[derive(Debug)]
pub(super) struct Judgement {
    /// For each subject, the members that have changed: all, none, or some that stand out.
    pub(super) changed: Vec<Vec<usize>>,
    /// Whether the whole has changed.
    pub(super) is_whole_changed: bool,
    /// By what share most kernels are slower, if that is more than noise.
    pub(super) uniform: Option<f64>,
    /// How many times slower the machine was for B, by chance.
    pub(super) drift: f64,
    /// The share by which a typical kernel must change to be found, going by their times.
    pub(super) resolution: f64,
    /// The same for a change in everything.
    pub(super) uniform_resolution: f64,
}

/// Judges subjects that were measured in at least two turns. `whole` is their sum and all else.
pub(super) fn judge(subjects: &[Subject], whole: &Paired) -> Judgement {
    let turns = whole[0].len();
    let levels = Vec::from_iter(subjects.iter().map(|subject| level(&subject.members)));
    let (pacers, pace) = pace(subjects, &levels).unzip();
    let whole = level(std::slice::from_ref(whole));
    let of_everything = Test::new(turns, RISK_OF_WHOLE, MIN_CHANGE_IF_SAME);
    let shift = of_everything.in_pairs(pace.as_ref().unwrap_or(&whole));
    let uniform = (pace.is_some() && shift.is_real()).then_some(shift.size);
    let pacers = pacers.unwrap_or_default();
    // The pace cancels drift only if it has not really changed, and if the kernels that set it move
    // together. Altered kernels that each changed in their own way do not.
    let is_shared = |pace: &Paired| {
        let distance = |&at: &usize| student::shift(&student::relative_to(&levels[at], pace)).abs();
        pacers.iter().all(|&at| subjects[at].kind == Kind::Same)
            || median(pacers.iter().map(distance)) < MIN_CHANGE_IF_SAME
    };
    let pace = pace.filter(|pace| uniform.is_none() && is_shared(pace));

    let is_altered = |subject: &&Subject| subject.kind == Kind::Altered;
    let altered = subjects.iter().filter(is_altered).count();
    let members = subjects.iter().map(|subject| subject.members.len()).sum();
    let [if_altered, if_same, of_one] = [
        (RISK_IF_ALTERED, altered, MIN_CHANGE_IF_ALTERED),
        (RISK_IF_SAME, subjects.len() - altered, MIN_CHANGE_IF_SAME),
        (RISK_OF_ONE, members, MIN_CHANGE_OF_ONE),
    ]
    .map(|(risk, count, min_size)| Test::new(turns, risk / count.max(1) as f64, min_size));

    let (mut changed, mut margins) = (Vec::new(), Vec::new());
    for (subject, own) in subjects.iter().zip(&levels) {
        let test = match subject.kind {
            Kind::Altered => &if_altered,
            Kind::Same | Kind::Overhead => &if_same,
        };
        let found = test.compare(own, pace.as_ref());
        let goes_along = uniform.is_some_and(|shift| found.size / shift > 0.5);
        let stands_out = |&member: &usize| {
            let own = level(&subject.members[member..=member]);
            of_one.compare(&own, pace.as_ref()).is_real()
        };
        let all = 0..subject.members.len();
        changed.push(match found.is_real() || goes_along {
            true => all.collect(),
            false => all.filter(stands_out).collect(),
        });
        if subject.kind != Kind::Overhead {
            margins.push((found.margin, time_of(subject, 0)));
        }
    }

    // Tiny kernels may set a pace that the large ones do not follow. So drift is taken out only if
    // the pace makes the whole run's time steadier.
    let steadying = (pace.as_ref()).filter(|pace| {
        student::variance(&student::relative_to(&whole, pace)) < student::variance(&whole)
    });
    let ratio = |&at: &usize| time_of(&subjects[at], 1) / time_of(&subjects[at], 0);
    Judgement {
        changed,
        is_whole_changed: of_everything.compare(&whole, pace.as_ref()).is_real(),
        uniform: uniform.map(f64::exp_m1),
        drift: steadying.map_or(1.0, |_| median(pacers.iter().map(ratio))),
        resolution: weighted_median(margins).unwrap_or(shift.margin).exp_m1(),
        uniform_resolution: shift.margin.exp_m1(),
    }
}

/// The pace, and the subjects that set it: the kernels that are the same if there are enough, or
/// else all.
fn pace(subjects: &[Subject], levels: &[Paired]) -> Option<(Vec<usize>, Paired)> {
    let of_kinds = |kinds: &[Kind]| {
        Vec::from_iter((0..subjects.len()).filter(|&at| kinds.contains(&subjects[at].kind)))
    };
    let choices = [&[Kind::Same][..], &[Kind::Same, Kind::Altered]].map(of_kinds);
    let pacers = (choices.into_iter()).find(|chosen| chosen.len() >= MIN_KERNELS_FOR_PACE)?;
    let pace = [0, 1].map(|side| {
        let at = |turn: usize| median(pacers.iter().map(|&it| levels[it][side][turn]));
        Vec::from_iter((0..levels[0][side].len()).map(at))
    });
    Some((pacers, pace))
}

/// For each side and turn, the logarithm of how much slower than usual the members ran.
fn level(members: &[Paired]) -> Paired {
    let log = |nanoseconds: f64| (nanoseconds + CLOCK_NANOSECONDS).ln();
    let usual = |both: &Paired| median(both.iter().flatten().copied());
    let usual_logs = Vec::from_iter(members.iter().map(|member| log(usual(member))));
    let levels = [0, 1].map(|side| {
        let at = |turn: usize| {
            let members = members.iter().zip(&usual_logs);
            quantile(members.map(|(it, usual)| log(it[side][turn]) - usual), 0.25)
        };
        Vec::from_iter((0..members[0][side].len()).map(at))
    });
    let middle = usual(&levels);
    levels.map(|side| side.iter().map(|level| level - middle).collect())
}

fn time_of(subject: &Subject, side: usize) -> f64 {
    let time = |member: &Paired| median(member[side].iter().copied()) + CLOCK_NANOSECONDS;
    subject.members.iter().map(time).sum()
}

/// `values` are pairs of a value and its weight.
fn weighted_median(mut values: Vec<(f64, f64)>) -> Option<f64> {
    values.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut left = values.iter().map(|value| value.1).sum::<f64>() / 2.0;
    values.into_iter().find_map(|(value, weight)| {
        left -= weight;
        (left <= 0.0).then_some(value)
    })
}

pub(super) fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    quantile(values, 0.5)
}

/// The value that this share of the values lie below, interpolated. It is 0 if there are none.
pub(super) fn quantile(values: impl IntoIterator<Item = f64>, share: f64) -> f64 {
    let mut values = Vec::from_iter(values);
    values.sort_unstable_by(f64::total_cmp);
    let Some(last) = values.len().checked_sub(1) else {
        return 0.0;
    };
    let at = share * last as f64;
    let [below, above] = [at.floor(), at.ceil()].map(|index| values[index as usize]);
    below + (above - below) * at.fract()
}
