//! Affine maps.

use std::collections::HashMap;

use super::cursor::Cursor;
use super::{Parsed, Parser, Problem};
use crate::{AffineExpr, AffineMap, AffineOperator};

/// The most terms in one expression. A sum nests as deeply as it is long.
const MAX_TERMS: usize = 256;

impl Parser<'_> {
    /// `<(d0, d1)[s0] -> (d0 + s0, d1)>`
    pub(super) fn affine_map(&mut self) -> Parsed<AffineMap> {
        self.cursor.expect("<")?;
        self.cursor.expect("(")?;
        let mut names = self.list(")", |this| Ok(this.cursor.word()))?;
        let dimensions = names.len();
        if self.cursor.eat("[") {
            names.extend(self.list("]", |this| Ok(this.cursor.word()))?);
        }
        let symbols = names.len() - dimensions;
        let inputs = names.into_iter().zip(0..).collect();
        self.cursor.expect("->")?;
        self.cursor.expect("(")?;
        let results = self.list(")", |this| {
            let mut expression = Expression {
                cursor: &mut this.cursor,
                inputs: &inputs,
                terms: 0,
            };
            expression.sum()
        })?;
        self.cursor.expect(">")?;
        Ok(AffineMap {
            dimensions,
            symbols,
            results,
        })
    }
}

struct Expression<'a, 't> {
    cursor: &'a mut Cursor<'t>,
    inputs: &'a HashMap<&'t str, usize>,
    terms: usize,
}

impl Expression<'_, '_> {
    fn sum(&mut self) -> Parsed<AffineExpr> {
        let operators = [("+", AffineOperator::Add), ("-", AffineOperator::Subtract)];
        self.chain(&operators, Self::product)
    }

    fn product(&mut self) -> Parsed<AffineExpr> {
        let operators = [
            ("*", AffineOperator::Multiply),
            ("floordiv", AffineOperator::FloorDiv),
            ("ceildiv", AffineOperator::CeilDiv),
            ("mod", AffineOperator::Mod),
        ];
        self.chain(&operators, Self::term)
    }

    fn chain(
        &mut self,
        operators: &[(&str, AffineOperator)],
        operand: fn(&mut Self) -> Parsed<AffineExpr>,
    ) -> Parsed<AffineExpr> {
        let mut left = operand(self)?;
        while let Some((_, operator)) = operators.iter().find(|(text, _)| self.cursor.eat(text)) {
            left = AffineExpr::Binary(*operator, Box::new([left, operand(self)?]));
        }
        Ok(left)
    }

    fn term(&mut self) -> Parsed<AffineExpr> {
        self.terms += 1;
        if self.terms > MAX_TERMS {
            return self.cursor.fail(Problem::TooDeep);
        }
        if self.cursor.eat("(") {
            let inner = self.sum()?;
            self.cursor.expect(")")?;
            return Ok(inner);
        }
        if self.cursor.eat("-") {
            let sides = Box::new([AffineExpr::Constant(0), self.term()?]);
            return Ok(AffineExpr::Binary(AffineOperator::Subtract, sides));
        }
        if let Some(b'0'..=b'9') = self.cursor.peek() {
            return self.cursor.count().map(AffineExpr::Constant);
        }
        let before = *self.cursor;
        match self.inputs.get(self.cursor.word()) {
            Some(&position) => Ok(AffineExpr::Input(position)),
            None => before.fail(Problem::Undefined),
        }
    }
}
