//! A MIL program as it was written, whether as text or as a Core ML protobuf.
//!
//! Every `at` is an index into the decoded text, or an offset in the protobuf.

use std::collections::HashMap;
use std::ops::Range;

use super::{Binding, Feature, Type};
use crate::apple::clipped;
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
    pub functions: Vec<Function>,
    /// Its references to weight blobs, in file order.
    pub references: Vec<BlobReference>,
    /// In the protobuf of a pipeline, the stages that hold no ML program, as in `model1/`.
    pub other_stages: Vec<String>,
}

/// A function of a program.
#[derive(Debug, Clone, PartialEq)]
pub struct Function {
    /// Its name.
    pub name: String,
    /// The operation set that it needs, such as `ios18` in text and `CoreML8` in a protobuf.
    pub opset: String,
    /// Its parameters, operations and results.
    pub body: Block,
    /// Where it starts.
    pub at: usize,
    /// The same place, in the form that a finding shows.
    pub(crate) location: Location,
}

impl Function {
    pub(crate) fn new(name: &str, at: usize, location: Location) -> Self {
        Self {
            name: clipped(name).to_owned(),
            opset: String::new(),
            body: Block::default(),
            at,
            location,
        }
    }

    /// Gives each output the type of its definition.
    pub(crate) fn type_outputs(&mut self) -> Result<()> {
        let Block {
            inputs,
            operations,
            outputs,
        } = &mut self.body;
        let results = operations.iter().flat_map(|operation| &operation.results);
        let mut definitions: HashMap<_, _> = (inputs.iter().chain(results))
            .map(|variable| (&variable.name, (&variable.ty, 0)))
            .collect();
        for output in &mut *outputs {
            let Some((ty, returns)) = definitions.get_mut(&output.name) else {
                continue;
            };
            *returns += 1;
            if *returns > MAX_RETURNS {
                let name = clipped(&output.name);
                let message = format!("`{name}` is returned more than {MAX_RETURNS} times");
                outputs.clear();
                return Err(Error::at(self.location, message));
            }
            output.ty = ty.clone();
        }
        Ok(())
    }
}

/// The body of a function, of a branch or of a loop.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Block {
    /// Its parameters.
    pub inputs: Vec<Variable>,
    /// Its statements.
    pub operations: Vec<Operation>,
    /// The variables that it returns. Only a function's have types.
    pub outputs: Vec<Variable>,
}

impl Block {
    /// Its operations, those of nested blocks included.
    pub(crate) fn all_operations(&self) -> Vec<&Operation> {
        let mut all = Vec::from_iter(&self.operations);
        let nested = self.operations.iter().flat_map(|it| &it.blocks);
        all.extend(nested.flat_map(Self::all_operations));
        all
    }
}

/// One statement.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Operation {
    /// What it does, such as `matmul`.
    pub kind: String,
    /// Where `kind` is.
    pub at: usize,
    /// The operation set that it names itself, as in `relu<ios17>` or `ios17.relu`.
    pub opset: Option<String>,
    /// The variables that it defines.
    pub results: Vec<Variable>,
    /// What stands in parentheses.
    pub arguments: Vec<Binding>,
    /// What stands in square brackets.
    pub attributes: Vec<Binding>,
    /// Its branches, or its loop's condition and body.
    pub blocks: Vec<Block>,
    /// The whole statement.
    pub range: Range<usize>,
}

impl Operation {
    /// The name of its first result, or else its kind.
    pub fn name(&self) -> &str {
        clipped(
            self.results
                .first()
                .map_or(&self.kind, |result| &result.name),
        )
    }

    /// The name of the weight that this operation takes as `parameter`: a constant's own name, or
    /// `result.parameter`.
    pub(crate) fn weight_name(&self, parameter: &str) -> String {
        if self.kind == "const" {
            self.name().to_owned()
        } else {
            format!("{}.{}", self.name(), clipped(parameter))
        }
    }
}

/// A named value.
#[derive(Debug, Clone, PartialEq)]
pub struct Variable {
    /// Its name.
    pub name: String,
    /// Its type; `None` for an output that nothing defines.
    pub ty: Option<Type>,
    /// Where it starts: at its type, if that is written.
    pub at: usize,
    pub(crate) feature: Option<Box<Feature>>,
}

impl Variable {
    /// Whether the model lists the shapes that this input may take.
    pub fn has_enumerated_shapes(&self) -> bool {
        (self.feature.as_ref()).is_some_and(|it| it.enumerated_shapes.is_some())
    }

    pub(crate) fn new(name: String, ty: Option<Type>, at: usize) -> Self {
        Self {
            name,
            ty,
            at,
            feature: None,
        }
    }
}

/// A value that the program keeps in a weight file.
#[derive(Debug, Clone, PartialEq)]
pub struct BlobReference {
    /// The constant that it defines, or `result.parameter` for a parameter of another operation.
    pub(crate) name: String,
    /// The name of its function.
    pub(crate) function: String,
    /// The type that the program gives it.
    pub(crate) ty: Type,
    /// The weight file as written, such as `@model_path/weights/weight.bin`.
    pub path: String,
    /// The offset of the blob's record in that file.
    pub offset: u64,
    /// Where it stands in the program's file.
    pub(crate) location: Location,
}

impl BlobReference {
    /// The path of the weight file from the program's folder, if it is given that way.
    pub fn relative_path(&self) -> Option<&str> {
        self.path.strip_prefix("@model_path/")
    }
}
