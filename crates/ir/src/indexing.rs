//! The indexing maps of named operations, most of which do not print theirs.

use std::sync::Arc;

use crate::{AffineExpr, AffineMap, AffineOperator, Attribute, Constant, Number, Op, Value};

/// The letters that stand for a window's dimensions in the name of a convolution.
const SPATIAL: &str = "dhw";

impl Op<'_> {
    /// For each operand of a structured operation, the map from its loops to an element.
    pub fn indexing_maps(self) -> Option<Vec<Arc<AffineMap>>> {
        if let Some(maps) = self.attribute("indexing_maps") {
            let maps = maps.as_array()?.iter();
            return maps.map(|map| map.as_affine_map().cloned()).collect();
        }
        let rank = |value: Value| value.ty().as_tensor().map_or(0, |ty| ty.shape.len());
        let ranks = Vec::from_iter(self.operands().map(rank));
        match self.name().strip_prefix("linalg.")? {
            "transpose" | "broadcast" | "reduce" => by_dimensions(self, &ranks),
            name => by_name(self, name, &ranks),
        }
    }
}

/// The maps of a product, a convolution, a pooling or an elementwise operation, from its name.
fn by_name(op: Op, name: &str, ranks: &[usize]) -> Option<Vec<Arc<AffineMap>>> {
    let [input, filter, output] = letters(name.strip_prefix("quantized_").unwrap_or(name), ranks)?;
    let mut loops: Vec<char> = Vec::new();
    for letter in [&output, &filter, &input]
        .into_iter()
        .flat_map(|it| it.chars())
    {
        loops.extend((!loops.contains(&letter)).then_some(letter));
    }
    let counter = |letter: char| {
        loops
            .iter()
            .position(|&it| it == letter)
            .map(AffineExpr::Input)
    };
    let has_window =
        |letter: &char| SPATIAL.contains(*letter) && loops.contains(&letter.to_ascii_uppercase());
    let windows = Vec::from_iter(input.chars().filter(has_window));

    // Along a window, the input's coordinate is `h * stride + H * dilation`.
    let input_coordinate = |letter: char| {
        let Some(window) = windows.iter().position(|&it| it == letter) else {
            return counter(letter);
        };
        let binary = |operator, a, b| Some(AffineExpr::Binary(operator, Box::new([a, b])));
        let scaled = |letter, attribute| {
            let factor = AffineExpr::Constant(window_factor(op, attribute, window)?);
            binary(AffineOperator::Multiply, counter(letter)?, factor)
        };
        let within = scaled(letter.to_ascii_uppercase(), "dilations")?;
        binary(AffineOperator::Add, scaled(letter, "strides")?, within)
    };
    let map = |operand: usize| {
        let results: Option<_> = match operand {
            _ if operand + 1 == ranks.len() => output.chars().map(counter).collect(),
            // Zero points are scalars between the inputs and the output.
            _ if ranks[operand] == 0 => Some(Vec::new()),
            0 => input.chars().map(input_coordinate).collect(),
            _ => filter.chars().map(counter).collect(),
        };
        Some(Arc::new(AffineMap {
            dimensions: loops.len(),
            symbols: 0,
            results: results?,
        }))
    };
    (0..ranks.len()).map(map).collect()
}

/// The maps of an operation that lists dimensions in an attribute. It has a loop for each dimension
/// of its inputs or of its outputs, whichever have more.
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

/// The stride or the dilation of one window, as `name` says. Without the attribute it is 1.
fn window_factor(op: Op, name: &str, window: usize) -> Option<i64> {
    let Some(Attribute::Elements(elements)) = op.attribute(name) else {
        return op.attribute(name).is_none().then_some(1);
    };
    match op.module().constant(elements)? {
        Constant::Numbers(all) => match all.get(if all.len() == 1 { 0 } else { window })? {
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
            // Any distinct letters do, as long as none is spatial.
            let all: String = ('\u{100}'..).take(*ranks.last()?).collect();
            return Some([all.clone(), all.clone(), all]);
        }
        _ => return windowed(name),
    };
    Some(fixed.map(String::from))
}

/// The letters of a convolution or a pooling, which its name spells out: `conv_2d_nhwc_hwcf`.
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
