//! What a kernel is allowed, how much of it is judged, and at what cost.

/// How to evaluate and judge.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Options {
    /// What a kernel may do beyond rounding.
    pub allowances: Allowances,
    /// Without one, every element is judged.
    pub sample: Option<Sample>,
    /// When to give up on a dispatch.
    pub limits: Limits,
}

/// Errors that the IR does not state, but that targets are known to make.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Allowances {
    /// A factor on what division and library functions may err by, beyond one rounding. At 0 they
    /// must be correctly rounded.
    pub library: f64,
    /// Whether a matrix product may keep only 10 fraction bits of its `f32` factors.
    pub tf32: bool,
}

impl Default for Allowances {
    fn default() -> Self {
        Self {
            library: 1.0,
            tf32: false,
        }
    }
}

/// Seeded elements of each result, and some of its edges.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sample {
    /// How many are drawn, apart from the edges.
    pub count: usize,
    /// The same seed draws the same elements.
    pub seed: u64,
}

/// The most that one dispatch may cost.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// A step is one operation on one element, or 32 terms of a matrix product: a few nanoseconds.
    pub steps: u64,
    /// The bytes of the intermediate tensors that are held at once.
    pub memory: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            steps: 1 << 36,
            memory: 384 << 20,
        }
    }
}
