//! What `inspect` shows of a program.

use serde_json::{Value, json};

use super::{BlobReference, Feature, Function, Program, Type, Variable};
use crate::apple::{Histogram, abridged_table};
use crate::{Cell, Contents, Finding, Summary, Tree};

impl Program {
    /// Makes a field of each statement, and a finding of each output that nothing defines.
    /// `file_offset` is given the places in the program in rising order.
    pub(crate) fn record(&self, tree: &mut Tree, mut file_offset: impl FnMut(usize) -> usize) {
        for function in &self.functions {
            tree.group(format!("function {}", function.name), |tree| {
                for operation in &function.body.operations {
                    let range =
                        file_offset(operation.range.start)..file_offset(operation.range.end);
                    tree.bytes(operation.name().to_owned(), range);
                }
            });
            for output in function
                .body
                .outputs
                .iter()
                .filter(|output| output.ty.is_none())
            {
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
        let operations = self.body.all_operations().into_iter();
        Histogram::of(operations.map(|operation| operation.kind.as_str()))
    }

    fn summarize(&self, summary: &mut Summary) {
        summary.section(format!("function {}", self.name), |summary| {
            summary.fact("opset", self.opset.as_str());
            summarize_variables(summary, &self.body.inputs, &self.body.outputs);
            summary.fact("operations", self.histogram().to_string());
        });
    }

    fn json(&self) -> Value {
        json!({
            "name": self.name,
            "opset": self.opset,
            "inputs": variables_json(&self.body.inputs),
            "outputs": variables_json(&self.body.outputs),
            "operation_count": self.body.all_operations().len(),
            "operations": self.histogram().json(),
        })
    }
}

pub(crate) fn summarize_variables(
    summary: &mut Summary,
    inputs: &[Variable],
    outputs: &[Variable],
) {
    for (label, variables) in [("input", inputs), ("output", outputs)] {
        for Variable {
            name, ty, feature, ..
        } in variables
        {
            let ty = ty.as_ref().map(|ty| format!(": {ty}")).unwrap_or_default();
            let feature = feature.as_ref().map(|feature| format!(" ({feature})"));
            summary.fact(label, format!("{name}{ty}{}", feature.unwrap_or_default()));
        }
    }
}

pub(crate) fn variables_json(variables: &[Variable]) -> Value {
    #[derive(serde::Serialize)]
    struct Json<'a> {
        name: &'a str,
        r#type: Option<String>,
        dtype: Option<&'a str>,
        shape: Option<&'a [Option<u64>]>,
        #[serde(flatten)]
        feature: Option<&'a Feature>,
    }
    let json = |variable: &Variable| {
        let (dtype, shape) = variable.ty.as_ref().and_then(Type::tensor).unzip();
        json!(Json {
            name: &variable.name,
            r#type: variable.ty.as_ref().map(Type::to_string),
            dtype,
            shape,
            feature: variable.feature.as_deref(),
        })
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
        let has_several = self.functions.len() > 1;
        let rows = self.references.iter().map(|reference| {
            [
                has_several.then_some(reference.function.as_str()).into(),
                reference.name.as_str().into(),
                reference.ty.to_string().into(),
                reference.path.as_str().into(),
                Cell::Hex(reference.offset),
            ]
        });
        let columns = ["function", "name", "type", "file", "offset"];
        abridged_table(summary, "blob references", columns, rows);
    }

    fn json(&self) -> Value {
        let references = self.references.iter().map(|BlobReference { name, function, ty, path, offset, .. }| {
            let (dtype, shape) = ty.tensor().unzip();
            json!({ "name": name, "dtype": dtype, "shape": shape, "path": path, "offset": offset, "function": function })
        });
        json!({
            "version": self.version,
            "build_info": Value::from_iter(self.build_info.iter().cloned()),
            "functions": Value::from_iter(self.functions.iter().map(Function::json)),
            "blob_references": Value::from_iter(references),
        })
    }
}
