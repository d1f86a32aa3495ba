//! MIL, the Model Intermediate Language: the text of `model.mil`, and what is kept of a program.

mod lexer;
mod parser;
mod program;

use serde_json::{Value, json};

pub use parser::parse;
pub use program::{BlobReference, Program};
pub(crate) use program::{Function, Operation, Type, Variable};

use self::lexer::Kind;
use super::Histogram;
use super::text::{self, Source};
use crate::{Cell, Contents, Finding, Format, Parsed, Reader, Summary, Tree};

pub(super) const FORMAT: Format = Format {
    id: "mil",
    title: "MIL program",
    detect: is_mil,
    parse: read,
};

/// Whether `data` opens with `program(`.
pub(crate) fn is_mil(data: &[u8]) -> bool {
    let source = Source::new(text::head(data));
    let first = lexer::token_at(source.units(), 0);
    source.units()[first.range()] == *b"program"
        && lexer::token_at(source.units(), first.end).kind == Kind::Mark(b'(')
}

fn read<'a>(file: Reader<'a>, tree: &mut Tree) -> Parsed<'a> {
    let (program, error) = parse(file.data());
    tree.recover(error.map_or(Ok(()), Err));
    program.record(tree);
    Ok(Box::new(program))
}

impl Program {
    /// Makes a field of each operation, and a finding of each output that nothing defines.
    pub(super) fn record(&self, tree: &mut Tree) {
        for function in &self.functions {
            tree.group(format!("function {}", function.name), |tree| {
                for operation in &function.operations {
                    let name = operation
                        .results
                        .first()
                        .map_or(&operation.kind, |result| &result.name);
                    tree.bytes(name.clone(), operation.range.clone());
                }
            });
            for output in function.outputs.iter().filter(|output| output.ty.is_none()) {
                let message = format!(
                    "function `{}` returns `{}`, which nothing defines",
                    function.name, output.name
                );
                tree.report(Finding::error(function.location, message));
            }
        }
    }
}

impl Function {
    fn histogram(&self) -> Histogram<'_> {
        Histogram::of(
            self.operations
                .iter()
                .map(|operation| operation.kind.as_str()),
        )
    }

    fn summarize(&self, summary: &mut Summary) {
        summary.section(format!("function {}", self.name), |summary| {
            summary.fact("opset", self.opset.as_str());
            summarize_variables(summary, &self.inputs, &self.outputs);
            summary.fact("operations", self.histogram().to_string());
        });
    }

    fn json(&self) -> Value {
        json!({
            "name": self.name,
            "opset": self.opset,
            "inputs": variables_json(&self.inputs),
            "outputs": variables_json(&self.outputs),
            "operation_count": self.operations.len(),
            "operations": self.histogram().json(),
        })
    }
}

pub(super) fn summarize_variables(
    summary: &mut Summary,
    inputs: &[Variable],
    outputs: &[Variable],
) {
    for (label, variables) in [("input", inputs), ("output", outputs)] {
        for Variable { name, ty } in variables {
            summary.fact(
                label,
                ty.as_ref()
                    .map_or_else(|| name.clone(), |ty| format!("{name}: {ty}")),
            );
        }
    }
}

pub(super) fn variables_json(variables: &[Variable]) -> Value {
    let json = |Variable { name, ty }: &Variable| {
        let (dtype, shape) = ty.as_ref().and_then(Type::tensor).unzip();
        json!({ "name": name, "type": ty.as_ref().map(Type::to_string), "dtype": dtype, "shape": shape })
    };
    variables.iter().map(json).collect()
}

impl Contents for Program {
    fn summarize(&self, summary: &mut Summary) {
        summary.fact(
            "MIL version",
            Some(self.version.as_str()).filter(|version| !version.is_empty()),
        );
        for (tool, version) in self
            .build_info
            .iter()
            .filter(|(_, version)| !version.is_empty())
        {
            summary.fact(tool, version.as_str());
        }
        for function in &self.functions {
            function.summarize(summary);
        }
        let rows = self.references.iter().map(
            |BlobReference {
                 name,
                 ty,
                 path,
                 offset,
                 ..
             }| {
                [
                    name.as_str().into(),
                    ty.to_string().into(),
                    path.as_str().into(),
                    Cell::Hex(*offset),
                ]
            },
        );
        super::abridged_table(
            summary,
            "blob references",
            ["name", "type", "file", "offset"],
            rows,
        );
    }

    fn json(&self) -> Value {
        let references = self.references.iter().map(|BlobReference { name, ty, path, offset, .. }| {
            let (dtype, shape) = ty.tensor().unzip();
            json!({ "name": name, "dtype": dtype, "shape": shape, "path": path, "offset": offset })
        });
        json!({
            "version": self.version,
            "build_info": Value::from_iter(self.build_info.iter().cloned()),
            "functions": Value::from_iter(self.functions.iter().map(Function::json)),
            "blob_references": Value::from_iter(references),
        })
    }
}
