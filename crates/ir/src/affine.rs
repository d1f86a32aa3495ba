//! Affine maps, which take loop counters to the coordinates of an element.

/// `(d0, d1)[s0] -> (d0 + s0, d1)`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct AffineMap {
    /// How many inputs are in parentheses.
    pub dimensions: usize,
    /// How many more are in brackets.
    pub symbols: usize,
    /// Its outputs.
    pub results: Vec<AffineExpr>,
}

/// One output of an [`AffineMap`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum AffineExpr {
    /// An input by its position. Symbols follow dimensions.
    Input(usize),
    /// A number.
    Constant(i64),
    /// Two expressions combined.
    Binary(AffineOperator, Box<[AffineExpr; 2]>),
}

/// How two affine expressions are combined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AffineOperator {
    /// `+`.
    Add,
    /// `-`.
    Subtract,
    /// `*`.
    Multiply,
    /// `floordiv`.
    FloorDiv,
    /// `ceildiv`.
    CeilDiv,
    /// `mod`, which is never negative.
    Mod,
}

impl AffineExpr {
    /// Its value. None if an input is missing, a divisor is not positive, or it overflows.
    pub fn evaluate(&self, inputs: &[i64]) -> Option<i64> {
        match self {
            Self::Input(position) => inputs.get(*position).copied(),
            Self::Constant(value) => Some(*value),
            Self::Binary(operator, sides) => {
                let (a, b) = (sides[0].evaluate(inputs)?, sides[1].evaluate(inputs)?);
                match operator {
                    AffineOperator::Add => a.checked_add(b),
                    AffineOperator::Subtract => a.checked_sub(b),
                    AffineOperator::Multiply => a.checked_mul(b),
                    _ if b <= 0 => None,
                    AffineOperator::FloorDiv => Some(a.div_euclid(b)),
                    AffineOperator::CeilDiv => Some(a.div_euclid(b) + i64::from(a % b != 0)),
                    AffineOperator::Mod => Some(a.rem_euclid(b)),
                }
            }
        }
    }
}

impl AffineMap {
    /// Whether each output is the input in its place.
    pub fn is_identity(&self) -> bool {
        (self.results.iter().cloned()).eq((0..self.dimensions).map(AffineExpr::Input))
    }

    /// Whether each output is another of the inputs, so that the map reaches every element.
    pub fn is_projected_permutation(&self) -> bool {
        let mut seen = std::collections::HashSet::new();
        (self.results.iter()).all(|each| matches!(each, AffineExpr::Input(d) if seen.insert(*d)))
    }
}
