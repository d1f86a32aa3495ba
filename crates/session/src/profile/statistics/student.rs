//! Student's t-test, on the logarithms of times.

use std::f64::consts::FRAC_PI_2;

use super::Paired;

/// How much greater B is than A.
#[derive(Clone, Copy)]
pub(super) struct Shift {
    pub(super) size: f64,
    /// The largest size that chance can explain.
    pub(super) margin: f64,
}

impl Shift {
    pub(super) fn is_real(self) -> bool {
        self.size.abs() > self.margin
    }
}

/// A test of so many turns, at one risk.
pub(super) struct Test {
    turns: f64,
    /// The margin in standard errors, for differences taken turn by turn.
    paired: f64,
    /// The same for two independent sets.
    unpaired: f64,
    min_size: f64,
}

impl Test {
    /// A test that finds a shift where there is none with the chance `risk`, and none under `min_size`.
    pub(super) fn new(turns: usize, risk: f64, min_size: f64) -> Self {
        Self {
            turns: turns as f64,
            paired: critical_value(turns - 1, risk / 2.0),
            unpaired: critical_value(2 * (turns - 1), risk / 2.0),
            min_size,
        }
    }

    /// Compares each turn of B with the one of A beside it, which cancels slow drift.
    pub(super) fn in_pairs(&self, [a, b]: &Paired) -> Shift {
        let differences = minus(b, a);
        let error = (variance_of(&differences) / self.turns).sqrt();
        Shift {
            size: mean(&differences),
            margin: (self.paired * error).max(self.min_size),
        }
    }

    /// Compares the levels as they are, and also relative to the pace. The relative result is taken
    /// if only it finds a change, or if neither does and it has the narrower margin.
    pub(super) fn compare(&self, levels: &Paired, pace: Option<&Paired>) -> Shift {
        let plain = self.in_pairs(levels);
        let Some(pace) = pace else {
            return plain;
        };
        let relative = relative_to(levels, pace);
        let size = shift(&relative);
        let error = (variance(&relative) / self.turns).sqrt();
        let margin = (self.unpaired * error).max(self.min_size);
        // If most kernels slow down, an unchanged one seems faster relative to the pace. So the
        // plain times must have moved the same way.
        let plain_agrees = plain.size * size.signum() > self.min_size / 2.0;
        match plain.is_real() {
            false if plain_agrees && size.abs() > margin => Shift { size, margin },
            false if size.abs() <= margin && margin < plain.margin => Shift { size, margin },
            _ => plain,
        }
    }
}

pub(super) fn relative_to(levels: &Paired, pace: &Paired) -> Paired {
    [0, 1].map(|side| minus(&levels[side], &pace[side]))
}

/// How much greater B is than A, on average.
pub(super) fn shift([a, b]: &Paired) -> f64 {
    mean(b) - mean(a)
}

/// The sum of the two sides' variances.
pub(super) fn variance([a, b]: &Paired) -> f64 {
    variance_of(a) + variance_of(b)
}

fn minus(a: &[f64], b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a - b).collect()
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

fn variance_of(values: &[f64]) -> f64 {
    let mean = mean(values);
    let squares = values.iter().map(|value| (value - mean).powi(2));
    squares.sum::<f64>() / (values.len() - 1) as f64
}

/// The size that Student's t exceeds, in either direction, with the chance `risk`.
fn critical_value(freedom: usize, risk: f64) -> f64 {
    // With t = √freedom · tan θ, the density of θ is a power of its cosine.
    const STEPS: u32 = 500;
    let angle = |step: f64| FRAC_PI_2 * step / f64::from(STEPS);
    let density = |step| {
        angle(f64::from(step) + 0.5)
            .cos()
            .powf(freedom as f64 - 1.0)
    };
    let mut tail = risk * (0..STEPS).map(density).sum::<f64>();
    let reached = (0..STEPS).rev().find_map(|step| {
        tail -= density(step);
        (tail < 0.0).then(|| f64::from(step) - tail / density(step))
    });
    (freedom as f64).sqrt() * angle(reached.unwrap_or(0.0)).tan()
}

#[test]
fn critical_values_are_those_of_the_tables() {
    for (freedom, risk, expected) in [
        (1, 0.05, 12.706),
        (6, 0.01, 3.707),
        (12, 0.001, 4.318),
        (120, 0.05, 1.980),
    ] {
        let found = critical_value(freedom, risk);
        assert!((found / expected - 1.0).abs() < 1e-3, "{found}");
    }
}
