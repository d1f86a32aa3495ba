//! A simulated machine with the three kinds of noise, at sizes measured on a shared two-core VM.

use fastrand::Rng;

use super::*;
use crate::profile::DEFAULT_TURNS;

/// How often each kernel of a small transformer is dispatched, and the microseconds of each time.
const KERNELS: [(usize, f64); 13] = [
    (1, 3.0),
    (1, 200.0),
    (13, 35.0),
    (13, 30.0),
    (18, 350.0),
    (12, 25.0),
    (6, 60.0),
    (6, 135.0),
    (6, 330.0),
    (6, 120.0),
    (6, 370.0),
    (6, 1570.0),
    (6, 1700.0),
];
/// A kernel that is 2% of the whole.
const SMALL: usize = 7;
const EVERY: [usize; 13] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12];
const RUNS: usize = 100;

#[derive(Clone, Copy)]
struct Case {
    kernels: &'static [(usize, f64)],
    /// The chance that a dispatch loses its core for some milliseconds.
    preempted: f64,
    /// How many times slower B is, by kernel and dispatch.
    slowed: fn(usize, usize) -> f64,
    altered: &'static [usize],
}

const QUIET: Case = Case {
    kernels: &KERNELS,
    preempted: 0.02,
    slowed: |_, _| 1.0,
    altered: &[],
};

fn normal(rng: &mut Rng) -> f64 {
    (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (std::f64::consts::TAU * rng.f64()).cos()
}

impl Case {
    fn run(&self, rng: &mut Rng) -> Judgement {
        let subject = |(kernel, &(count, _)): (usize, &(usize, f64))| Subject {
            members: vec![Paired::default(); count],
            kind: match self.altered.contains(&kernel) {
                true => Kind::Altered,
                false => Kind::Same,
            },
        };
        let mut subjects = Vec::from_iter(self.kernels.iter().enumerate().map(subject));
        let (mut whole, mut machine) = (Paired::default(), 0.0);
        for side in [0, 1, 1, 0].into_iter().cycle().take(2 * DEFAULT_TURNS) {
            machine = 0.8 * machine + 0.05 * normal(rng);
            let mut sum = 0.0;
            for (kernel, subject) in subjects.iter_mut().enumerate() {
                let process = 0.04 * normal(rng);
                for (index, member) in subject.members.iter_mut().enumerate() {
                    let noise = (machine + process + 0.05 * normal(rng)).exp();
                    let mut time = 1e3 * self.kernels[kernel].1 * noise;
                    time *= [1.0, (self.slowed)(kernel, index)][side];
                    if rng.f64() < self.preempted {
                        time += 8e6 * rng.f64();
                    }
                    member[side].push(time);
                    sum += time;
                }
            }
            whole[side].push(sum);
        }
        judge(&subjects, &whole)
    }

    /// In how many of a hundred runs the judgement is as expected.
    fn count(&self, is_expected: impl Fn(&Judgement) -> bool) -> usize {
        let mut rng = Rng::with_seed(14);
        (0..RUNS)
            .filter(|_| is_expected(&self.run(&mut rng)))
            .count()
    }
}

fn changed(found: &Judgement) -> Vec<usize> {
    Vec::from_iter((0..found.changed.len()).filter(|&at| !found.changed[at].is_empty()))
}

#[test]
fn noise_alone_is_no_change() {
    for (kernels, preempted) in [
        (&KERNELS[..], 0.02),
        (&KERNELS, 0.5),
        (&KERNELS[..2], 0.02),
        (&[(1, 50.0); 100], 0.02),
    ] {
        let case = Case {
            kernels,
            preempted,
            ..QUIET
        };
        let quiet = case.count(|it| changed(it).is_empty() && !it.is_whole_changed);
        assert!(
            quiet >= 95,
            "{} kernels, {preempted}: {quiet}",
            kernels.len()
        );
    }
}

#[test]
fn a_small_kernel_that_is_30_percent_slower_is_the_only_finding() {
    for altered in [&[][..], &EVERY] {
        let case = Case {
            slowed: |kernel, _| if kernel == SMALL { 1.3 } else { 1.0 },
            altered,
            ..QUIET
        };
        let found = case.count(|it| changed(it) == [SMALL] && it.changed[SMALL].len() == 6);
        assert!(found >= 95, "{altered:?}: {found}");
    }
}

#[test]
fn one_dispatch_can_stand_out_from_its_kernel() {
    let case = Case {
        slowed: |kernel, index| if (kernel, index) == (4, 9) { 3.0 } else { 1.0 },
        preempted: 0.0,
        ..QUIET
    };
    let found = case.count(|it| it.changed[4] == [9]);
    assert!(found >= 95, "{found}");
}

#[test]
fn a_change_in_everything_is_not_taken_for_drift() {
    let case = Case {
        slowed: |_, _| 1.3,
        ..QUIET
    };
    let found = case.count(|it| it.uniform.is_some() && it.drift == 1.0 && changed(it).len() > 10);
    assert!(found >= 95, "{found}");
}

#[test]
fn kernels_that_stay_behind_have_not_changed() {
    let case = Case {
        slowed: |kernel, _| if kernel < 9 { 2.0 } else { 1.0 },
        ..QUIET
    };
    let found = case.count(|it| changed(it).iter().all(|&at| at < 9) && changed(it).len() >= 7);
    assert!(found >= 95, "{found}");
}

#[test]
fn kernels_that_have_each_changed_their_own_way_give_no_drift() {
    let case = Case {
        slowed: |kernel, _| 0.5 + 0.09 * kernel as f64,
        altered: &EVERY,
        ..QUIET
    };
    assert_eq!(case.count(|it| it.drift == 1.0), RUNS);
}

#[test]
fn the_resolution_is_about_what_is_found_half_the_time() {
    let case = Case {
        slowed: |kernel, _| if kernel == 12 { 1.1 } else { 1.0 },
        ..QUIET
    };
    assert!(case.count(|it| (0.06..0.2).contains(&it.resolution)) >= 90);
    let found = case.count(|it| changed(it) == [12]);
    assert!((20..80).contains(&found), "{found}");
}
