//! What is kept of a MIL program, whether it came as text or as a Core ML protobuf.

use std::collections::HashMap;
use std::fmt;
use std::ops::Range;

use halscope_tensor::DType;

use crate::apple::{clipped, join};
use crate::{Error, Location, Result};

/// How often a function may return one variable. Each time takes a copy of its type.
const MAX_RETURNS: usize = 16;

/// A MIL program.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Program {
    /// The version of the syntax, such as `1.3`.
    pub(crate) version: String,
    /// The tools that made it, from the `buildInfo` attribute.
    pub(crate) build_info: Vec<(String, String)>,
    /// Its functions, in file order.
    pub(crate) functions: Vec<Function>,
    /// Its references to weight blobs, in file order.
    pub references: Vec<BlobReference>,
}

/// A function of a program.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Function {
    /// Its name.
    pub(crate) name: String,
    /// The operation set that it needs, such as `ios18`.
    pub(crate) opset: String,
    /// Its parameters.
    pub(crate) inputs: Vec<Variable>,
    /// The variables that it returns.
    pub(crate) outputs: Vec<Variable>,
    /// Its operations, those of nested blocks included.
    pub(crate) operations: Vec<Operation>,
    /// Where it starts.
    pub(crate) location: Location,
}

impl Function {
    pub(crate) fn new(name: String, location: Location) -> Self {
        let (inputs, outputs, operations) = Default::default();
        Self {
            name: clipped(&name).to_owned(),
            opset: String::new(),
            inputs,
            outputs,
            operations,
            location,
        }
    }

    /// Makes `names` the outputs, each with the type of its definition.
    pub(crate) fn set_outputs(&mut self, names: Vec<String>) -> Result<()> {
        let mut returns = HashMap::new();
        for name in &names {
            let count = returns.entry(name).or_insert(0);
            *count += 1;
            if *count > MAX_RETURNS {
                let message = format!(
                    "`{}` is returned more than {MAX_RETURNS} times",
                    clipped(name)
                );
                return Err(Error::at(self.location, message));
            }
        }
        let results = self
            .operations
            .iter()
            .flat_map(|operation| &operation.results);
        let types: HashMap<_, _> = self
            .inputs
            .iter()
            .chain(results)
            .map(|variable| (&variable.name, &variable.ty))
            .collect();
        let typed = |name| Variable {
            ty: types.get(&name).and_then(|&ty| ty.clone()),
            name,
        };
        self.outputs = names.into_iter().map(typed).collect();
        Ok(())
    }
}

/// One statement.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Operation {
    /// What it does, such as `matmul`.
    pub(crate) kind: String,
    /// The variables that it defines.
    pub(crate) results: Vec<Variable>,
    /// Its bytes in the file.
    pub(crate) range: Range<usize>,
}

impl Operation {
    /// The name of the weight that this operation takes as `parameter`: a constant's own name, or
    /// `result.parameter`.
    pub(crate) fn weight_name(&self, parameter: &str) -> String {
        let owner = self
            .results
            .first()
            .map_or(&self.kind, |result| &result.name);
        let (owner, parameter) = (clipped(owner), clipped(parameter));
        if self.kind == "const" {
            owner.to_owned()
        } else {
            format!("{owner}.{parameter}")
        }
    }
}

/// A named value.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Variable {
    /// Its name.
    pub(crate) name: String,
    /// Its type; `None` for an output that nothing defines.
    pub(crate) ty: Option<Type>,
}

/// A type.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Type {
    /// A tensor. A scalar is one of rank 0, however it was written.
    Tensor {
        /// The element type in MIL's spelling, such as `fp16`.
        element: String,
        /// The extents; `None` where one is not known until run time.
        shape: Vec<Option<u64>>,
    },
    /// Any other type, such as `list<T, ?>` or `state<T>`.
    Compound {
        /// The word before the angle brackets.
        name: String,
        /// What stands between them.
        arguments: Vec<Type>,
    },
    /// An argument of a compound type that is no type itself: a length, or `strides=[4, 1]`.
    Setting(String),
}

impl Type {
    /// The length of a list.
    pub(crate) fn length(length: Option<u64>) -> Self {
        Self::Setting(extent_text(length))
    }

    /// The element type as MLIR spells it and the shape, if this is a tensor or the state of one.
    pub(crate) fn tensor(&self) -> Option<(&str, &[Option<u64>])> {
        match self {
            Self::Tensor { element, shape } => Some((
                element
                    .parse()
                    .map_or(element.as_str(), |dtype: DType| dtype.name()),
                shape,
            )),
            Self::Compound { name, arguments } if name == "state" => arguments.first()?.tensor(),
            _ => None,
        }
    }
}

/// Prints a tensor as `1x?x8xf16`, like every other part of halscope.
impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tensor { element, shape } => {
                shape
                    .iter()
                    .try_for_each(|&extent| write!(f, "{}x", extent_text(extent)))?;
                f.write_str(
                    element
                        .parse()
                        .map_or(element.as_str(), |dtype: DType| dtype.name()),
                )
            }
            Self::Compound { name, arguments } => write!(f, "{name}<{}>", join(arguments, ", ")),
            Self::Setting(text) => f.write_str(text),
        }
    }
}

/// `[1, ?, 8]`
pub(super) fn shape_text(shape: &[Option<u64>]) -> String {
    format!(
        "[{}]",
        join(shape.iter().map(|&extent| extent_text(extent)), ", ")
    )
}

pub(super) fn extent_text(extent: Option<u64>) -> String {
    extent.map_or_else(|| "?".to_owned(), |extent| extent.to_string())
}

/// A value that the program keeps in a weight file.
#[derive(Debug, Clone, PartialEq)]
pub struct BlobReference {
    /// The constant that it defines, or `result.parameter` for a parameter of another operation.
    pub(crate) name: String,
    /// The type that the program gives it.
    pub(crate) ty: Type,
    /// The weight file as written, such as `@model_path/weights/weight.bin`.
    pub path: String,
    /// The offset of the blob's record in that file.
    pub(crate) offset: u64,
    /// Where it stands in the program's file.
    pub(crate) location: Location,
}

impl BlobReference {
    /// The path of the weight file from the program's folder, if it is given that way.
    pub fn relative_path(&self) -> Option<&str> {
        self.path.strip_prefix("@model_path/")
    }
}
