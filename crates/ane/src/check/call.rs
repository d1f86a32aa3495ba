//! An operation whose arguments have been looked up.

use std::rc::Rc;

use halscope_artifact::apple::mil::Operation;

use super::spelling::{alternatives, short};
use super::tensor::{Kind, Tensor, volume};
use super::{Code, Fault};

/// What is known of a variable or a literal.
#[derive(Debug, Clone)]
pub(super) struct Operand<'a> {
    pub(super) kind: Kind,
    pub(super) tensor: Tensor<'a>,
    /// Whether it follows from constants alone.
    pub(super) is_constant: bool,
    pub(super) contents: Rc<Contents<'a>>,
    /// Where it is defined. This also serves as its identity.
    pub(super) at: usize,
}

/// What is known of the elements of a constant.
#[derive(Debug, Default)]
pub(super) struct Contents<'a> {
    /// All of them, if there are few.
    pub(super) numbers: Option<Vec<f64>>,
    pub(super) string: Option<&'a str>,
    /// For floating-point elements.
    pub(super) range: Option<ValueRange>,
}

/// The bounds and the mean of the elements of a constant.
#[derive(Debug, Clone, Copy)]
pub(super) struct ValueRange {
    /// Infinities count here.
    pub(super) min: f64,
    pub(super) max: f64,
    /// Of the finite elements.
    pub(super) mean: f64,
    pub(super) has_nan: bool,
}

impl<'a> Operand<'a> {
    /// A value that is known only at run time.
    pub(super) fn new((kind, tensor): (Kind, Tensor<'a>), at: usize) -> Self {
        Self {
            kind,
            tensor,
            is_constant: false,
            contents: Rc::default(),
            at,
        }
    }

    /// A value of which nothing is known, since its definition has been reported.
    pub(super) fn unknown(at: usize) -> Self {
        Self::new((Kind::Unknown, Tensor::default()), at)
    }
}

/// What one parameter is given.
pub(super) struct Argument<'a> {
    pub(super) name: &'a str,
    /// Where the name is.
    pub(super) name_at: usize,
    /// Where the value is.
    pub(super) at: usize,
    /// Several, if it is a tuple.
    pub(super) operands: Vec<Rc<Operand<'a>>>,
}

pub(super) struct Call<'a> {
    pub(super) operation: &'a Operation,
    /// The version of iOS whose definition of the operation applies.
    pub(super) opset: u8,
    pub(super) arguments: Vec<Argument<'a>>,
    /// As they are declared.
    pub(super) results: Vec<Operand<'a>>,
}

/// Why a rule gives no types.
pub(super) enum Stop {
    /// It needs a value that is not known before run time.
    Unknown,
    Fault(Fault),
}

pub(super) type Inferred<T> = Result<T, Stop>;

/// Whether this is `const`, or one of the operations that expand compressed weights.
pub(super) fn defines_constant(operation: &Operation) -> bool {
    operation.kind == "const" || operation.kind.starts_with("constexpr_")
}

impl<'a> Call<'a> {
    pub(super) fn kind(&self) -> &'a str {
        &self.operation.kind
    }

    /// Whether the results follow from constants alone, and so are computed by the compiler.
    pub(super) fn is_folded(&self) -> bool {
        let uses_only_shape = matches!(self.kind(), "shape" | "fill_like");
        let is_fixed = |it: &Operand<'_>| {
            it.is_constant || (uses_only_shape && !it.tensor.shape.contains(&None))
        };
        defines_constant(self.operation)
            || (!self.kind().starts_with("random_")
                && self.kind() != "make_list"
                && self.operation.blocks.is_empty()
                && self.all_operands().all(is_fixed))
    }

    fn argument(&self, name: &str) -> Option<&Argument<'a>> {
        self.arguments.iter().find(|argument| argument.name == name)
    }

    /// Every value that the operation is given.
    pub(super) fn all_operands(&self) -> impl Iterator<Item = &Operand<'a>> {
        (self.arguments.iter()).flat_map(|argument| argument.operands.iter().map(|it| &**it))
    }

    pub(super) fn operands(&self, name: &str) -> &[Rc<Operand<'a>>] {
        self.argument(name)
            .map_or(&[], |argument| &argument.operands)
    }

    pub(super) fn operand(&self, name: &str) -> Option<&Operand<'a>> {
        self.operands(name).first().map(|operand| &**operand)
    }

    pub(super) fn optional(&self, name: &str) -> Option<&Tensor<'a>> {
        self.operand(name).map(|operand| &operand.tensor)
    }

    pub(super) fn tensor(&self, name: &str) -> Inferred<&Tensor<'a>> {
        self.optional(name).ok_or(Stop::Unknown)
    }

    /// A tensor whose rank is from `least` to `most`.
    pub(super) fn ranked(&self, name: &str, least: usize, most: usize) -> Inferred<&Tensor<'a>> {
        let tensor = self.tensor(name)?;
        self.require((least..=most).contains(&tensor.rank()), name, || {
            let wanted = match most {
                usize::MAX => format!("at least {least}"),
                _ if least == most => least.to_string(),
                _ => format!("{least} to {most}"),
            };
            (
                format!("is {tensor}, of rank {}", tensor.rank()),
                format!("reshape it to a rank of {wanted}"),
            )
        })?;
        Ok(tensor)
    }

    /// The elements of a constant, if they are known and its type says how many there are. Rules
    /// check a length by the type, and then rely on it.
    pub(super) fn numbers(&self, name: &str) -> Option<&[f64]> {
        let Operand {
            tensor, contents, ..
        } = self.operand(name)?;
        let numbers = contents.numbers.as_deref()?;
        (volume(&tensor.shape) == Some(numbers.len() as i128)).then_some(numbers)
    }

    /// A vector of integers or truth values; `None` if it is left out.
    pub(super) fn list(&self, name: &str) -> Inferred<Option<Vec<i128>>> {
        if self.operand(name).is_none() {
            return Ok(None);
        }
        self.ranked(name, 1, 1)?;
        let numbers = self.numbers(name).ok_or(Stop::Unknown)?;
        Ok(Some(
            numbers.iter().map(|&it| i128::from(it as i32)).collect(),
        ))
    }

    /// A vector of `length` integers, all `default` if it is left out.
    pub(super) fn list_of(&self, name: &str, length: usize, default: i128) -> Inferred<Vec<i128>> {
        self.require_length(name, length)?;
        Ok(self.list(name)?.unwrap_or_else(|| vec![default; length]))
    }

    pub(super) fn require_length(&self, name: &str, length: usize) -> Inferred<()> {
        self.require_shape(name, &[Some(length as i128)])
    }

    /// An argument that is left out is accepted.
    pub(super) fn require_shape(&self, name: &str, shape: &[Option<i128>]) -> Inferred<()> {
        let Some(tensor) = self.optional(name) else {
            return Ok(());
        };
        let wanted = tensor.with_shape(shape.into());
        self.require(tensor.agrees_with(&wanted), name, || {
            (
                format!("is {tensor}, which does not fit the other arguments"),
                format!("make it {wanted}"),
            )
        })
    }

    pub(super) fn number(&self, name: &str, default: f64) -> Inferred<f64> {
        match (self.optional(name), self.numbers(name)) {
            (None, _) => Ok(default),
            (_, None) => Err(Stop::Unknown),
            (_, Some(&[number])) => Ok(number),
            (Some(tensor), _) => {
                Err(self.refuse(name, format!("is {tensor}"), "make it a scalar".into()))
            }
        }
    }

    pub(super) fn integer(&self, name: &str, default: i32) -> Inferred<i128> {
        self.number(name, default.into())
            .map(|number| i128::from(number as i32))
    }

    pub(super) fn positive(&self, name: &str) -> Inferred<i128> {
        let value = self.integer(name, 1)?;
        self.require_positive(name, &[value]).map(|()| value)
    }

    pub(super) fn require_positive(&self, name: &str, values: &[i128]) -> Inferred<()> {
        match values.iter().find(|&&value| value < 1) {
            Some(value) => Err(self.refuse(name, format!("has {value}"), "use 1 or more".into())),
            None => Ok(()),
        }
    }

    pub(super) fn flag(&self, name: &str, default: bool) -> Inferred<bool> {
        self.integer(name, default.into()).map(|value| value != 0)
    }

    /// One of `choices`, the first if it is left out.
    pub(super) fn choice(&self, name: &str, choices: &[&'static str]) -> Inferred<&'static str> {
        let Some(operand) = self.operand(name) else {
            return Ok(choices[0]);
        };
        let text = operand.contents.string.ok_or(Stop::Unknown)?;
        choices
            .iter()
            .copied()
            .find(|&it| it == text)
            .ok_or_else(|| {
                self.refuse(
                    name,
                    format!("is \"{}\"", short(text)),
                    format!("use {}", alternatives(choices)),
                )
            })
    }

    /// An axis of a tensor of `rank`, counted from the start.
    pub(super) fn axis(&self, name: &str, default: i32, rank: usize) -> Inferred<usize> {
        self.resolve_axis(name, self.integer(name, default)?, rank)
    }

    /// Different axes of a tensor of `rank`, counted from the start; `None` if they are left out.
    pub(super) fn axes(&self, name: &str, rank: usize) -> Inferred<Option<Vec<usize>>> {
        let Some(list) = self.list(name)? else {
            return Ok(None);
        };
        let mut axes = Vec::new();
        for axis in list {
            let axis = self.resolve_axis(name, axis, rank)?;
            self.require(!axes.contains(&axis), name, || {
                (
                    format!("names axis {axis} twice"),
                    "name each axis once".into(),
                )
            })?;
            axes.push(axis);
        }
        Ok(Some(axes))
    }

    fn resolve_axis(&self, name: &str, axis: i128, rank: usize) -> Inferred<usize> {
        let rank = rank as i128;
        self.require((-rank..rank).contains(&axis), name, || {
            let help = match rank {
                0 => "give the scalar an axis with `expand_dims`".into(),
                _ => format!("use {} to {}", -rank, rank - 1),
            };
            (format!("names axis {axis}, but the rank is {rank}"), help)
        })?;
        Ok(axis.rem_euclid(rank) as usize)
    }

    /// `fault` gives the rest of a sentence about the parameter `name`, and the way out.
    pub(super) fn require(
        &self,
        holds: bool,
        name: &str,
        fault: impl FnOnce() -> (String, String),
    ) -> Inferred<()> {
        if holds {
            return Ok(());
        }
        let (predicate, help) = fault();
        Err(self.refuse(name, predicate, help))
    }

    pub(super) fn refuse(&self, name: &str, predicate: String, help: String) -> Stop {
        Stop::Fault(self.fault(Code::BadArgument, name, &predicate).help(help))
    }

    /// A fault of the parameter `name`, of which `predicate` says what is wrong.
    pub(super) fn fault(&self, code: Code, name: &str, predicate: &str) -> Fault {
        let at = self
            .argument(name)
            .map_or(self.operation.at, |argument| argument.at);
        Fault::new(
            code,
            at,
            format!("`{name}` of `{}` {predicate}", self.kind()),
        )
    }
}
