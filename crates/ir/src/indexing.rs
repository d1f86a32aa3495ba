//! The indexing maps of named operations, most of which do not print theirs.

use std::sync::Arc;

use crate::{AffineExpr, AffineMap, AffineOperator, Attribute, Constant, Number, Op, Value};

/// The letters that stand for a window's dimensions in the name of a convolution.
const SPATIAL: &str = "dhw";

impl Op<'_> {
    /// For each operand of a structured operation, the map from its loops to an element.
    pub fn indexing_maps(self) -> Option<Vec<Arc<AffineMap>>> {
        let rank = |value: Value| value.ty().as_tensor().map_or(0, |ty| ty.shape.len());
        maps(self, &Vec::from_iter(self.operands().map(rank)))
    }

    /// The attribute of that name, if it lists different dimensions of a tensor of this rank.
    pub fn dimensions(self, name: &str, rank: usize) -> Option<Vec<usize>> {
        let mut unused = vec![true; rank];
        let each = self.attribute(name)?.as_array()?.iter().map(|number| {
            let dimension: usize = number.as_count()?;
            std::mem::take(unused.get_mut(dimension)?).then_some(dimension)
        });
        each.collect()
    }
}

fn maps(op: Op, ranks: &[usize]) -> Option<Vec<Arc<AffineMap>>> {
    if let Some(maps) = op.attribute("indexing_maps") {
        return maps
            .as_array()?
            .iter()
            .map(|map| map.as_affine_map().cloned())
            .collect();
    }
    let name = op.name().strip_prefix("linalg.")?;
    if matches!(name, "transpose" | "broadcast" | "reduce") {
        return by_dimensions(op, ranks);
    }
    let letters = letters(name.strip_prefix("quantized_").unwrap_or(name), ranks)?;
    let mut loops: Vec<char> = Vec::new();
    for letter in letters.iter().rev().flat_map(|operand| operand.chars()) {
        loops.extend((!loops.contains(&letter)).then_some(letter));
    }
    let counter = |letter: char| {
        loops
            .iter()
            .position(|&each| each == letter)
            .map(AffineExpr::Input)
    };
    let binary = |operator, a, b| AffineExpr::Binary(operator, Box::new([a, b]));
    let is_window =
        |letter: char| SPATIAL.contains(letter) && loops.contains(&letter.to_ascii_uppercase());
    let windows: Vec<char> = letters[0]
        .chars()
        .filter(|&letter| is_window(letter))
        .collect();
    let result = |operand: usize, letter: char| {
        let Some(place) = windows
            .iter()
            .position(|&each| each == letter && operand == 0)
        else {
            return counter(letter);
        };
        let scaled = |letter, by| {
            let by = AffineExpr::Constant(factor(op, by, place)?);
            Some(binary(AffineOperator::Multiply, counter(letter)?, by))
        };
        let (start, within) = (
            scaled(letter, "strides")?,
            scaled(letter.to_ascii_uppercase(), "dilations")?,
        );
        Some(binary(AffineOperator::Add, start, within))
    };
    let map = |operand: usize| {
        // Zero points are scalars between the inputs and the output.
        let letters = match operand {
            _ if operand + 1 == ranks.len() => &letters[2],
            _ if ranks[operand] == 0 => "",
            _ => &letters[operand.min(1)],
        };
        Some(Arc::new(AffineMap {
            dimensions: loops.len(),
            symbols: 0,
            results: letters
                .chars()
                .map(|letter| result(operand, letter))
                .collect::<Option<_>>()?,
        }))
    };
    (0..ranks.len()).map(map).collect()
}

/// The maps of an operation that lists dimensions. It has a loop for each of its larger side's.
fn by_dimensions(op: Op, ranks: &[usize]) -> Option<Vec<Arc<AffineMap>>> {
    let rank = *ranks.iter().max()?;
    let all = Vec::from_iter(0..rank);
    let others = || {
        let listed = op.dimensions("dimensions", rank)?;
        Some((0..rank).filter(|d| !listed.contains(d)).collect())
    };
    let sides = match op.name() {
        "linalg.transpose" => [all, op.dimensions("permutation", rank)?],
        "linalg.broadcast" => [others()?, all],
        _ => [all, others()?],
    };
    let sides = sides.map(|side| {
        let results = side.into_iter().map(AffineExpr::Input).collect();
        Arc::new(AffineMap {
            dimensions: rank,
            symbols: 0,
            results,
        })
    });
    let side = |operand| sides[usize::from(operand >= ranks.len() / 2)].clone();
    Some((0..ranks.len()).map(side).collect())
}

/// One of the strides or dilations.
fn factor(op: Op, name: &str, place: usize) -> Option<i64> {
    let Some(Attribute::Elements(elements)) = op.attribute(name) else {
        return op.attribute(name).is_none().then_some(1);
    };
    match op.module().constant(elements)? {
        Constant::Numbers(all) => match all.get(if all.len() == 1 { 0 } else { place })? {
            Number::Integer(factor) => (*factor).try_into().ok(),
            _ => None,
        },
        Constant::Bytes(_) => None,
    }
}

/// A letter for each dimension of the two inputs and the output, as in Einstein's notation.
/// `H` counts inside the window that starts at `h`.
fn letters(name: &str, ranks: &[usize]) -> Option<[String; 3]> {
    let fixed = match name {
        "dot" => ["k", "k", ""],
        "matvec" => ["mk", "k", "m"],
        "vecmat" => ["k", "kn", "n"],
        "matmul" => ["mk", "kn", "mn"],
        "matmul_transpose_a" => ["km", "kn", "mn"],
        "matmul_transpose_b" => ["mk", "nk", "mn"],
        "batch_matvec" => ["bmk", "bk", "bm"],
        "batch_vecmat" => ["bk", "bkn", "bn"],
        "batch_matmul" => ["bmk", "bkn", "bmn"],
        "batch_matmul_transpose_a" => ["bkm", "bkn", "bmn"],
        "batch_matmul_transpose_b" => ["bmk", "bnk", "bmn"],
        "batch_reduce_matmul" => ["bmk", "bkn", "mn"],
        "mmt4d" => ["mkxz", "nkyz", "mnxy"],
        "batch_mmt4d" => ["bmkxz", "bnkyz", "bmnxy"],
        "conv_1d" => ["w", "W", "w"],
        "conv_2d" => ["hw", "HW", "hw"],
        "conv_3d" => ["dhw", "DHW", "dhw"],
        "fill" | "map" | "copy" | "add" | "sub" | "mul" | "div" | "div_unsigned" | "max"
        | "min" | "powf" | "select" | "exp" | "log" | "abs" | "ceil" | "floor" | "negf"
        | "reciprocal" | "round" | "sqrt" | "rsqrt" | "square" | "tanh" | "erf" => {
            let all: String = ('\u{100}'..).take(*ranks.last()?).collect();
            return Some([all.clone(), all.clone(), all]);
        }
        _ => return windowed(name),
    };
    Some(fixed.map(String::from))
}

fn windowed(name: &str) -> Option<[String; 3]> {
    let within = |letters: &str| -> String {
        let upper = |letter: char| match SPATIAL.contains(letter) {
            true => letter.to_ascii_uppercase(),
            false => letter,
        };
        letters.chars().map(upper).collect()
    };
    Some(match name.split('_').collect::<Vec<_>>()[..] {
        ["conv", _, input, filter, ..] => [input.into(), within(filter), input.replace('c', "f")],
        ["depthwise", "conv", _, input, filter, ..] => {
            let multiplier = if filter.contains('m') { "m" } else { "" };
            [input.into(), within(filter), format!("{input}{multiplier}")]
        }
        ["pooling", input, ..] => [
            input.into(),
            within(&input.replace(['n', 'c'], "")),
            input.into(),
        ],
        _ => return None,
    })
}
