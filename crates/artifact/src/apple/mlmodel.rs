//! `.mlmodel`: a Core ML model as a protobuf. The field numbers are those of `Model.proto` and
//! `MIL.proto` in coremltools.

use std::rc::Rc;

use serde_json::Value;

use super::MAX_DEPTH;
use super::mil::{self, BlobReference, Function, Operation, Program, Type, Variable};
use super::protobuf::Wire::{Bytes, Varint};
use super::protobuf::{child, fields, integer, map_entry, string, text, varint};
use crate::{Contents, Error, Format, Parsed, Reader, Result, Summary, Tree};

pub(super) const FORMAT: Format = Format {
    id: "mlmodel",
    title: "Core ML model",
    detect: is_model,
    parse: read,
};

/// A model opens with its version and its description, and that with a named feature or function.
pub(super) fn is_model(data: &[u8]) -> bool {
    let file = Reader::new(data);
    let mut at = 0;
    let mut next = || varint(file, &mut at).unwrap_or(0);
    let key_of = |number: u64| number << 3 | 2;
    matches!([next(), next()], [0x08, 1..=32])
        && [next(), next()][0] == key_of(2)
        && [1, 10, 13, 20].map(key_of).contains(&[next(), next()][0])
        && next() == key_of(1)
}

fn read<'a>(file: Reader<'a>, tree: &mut Tree) -> Parsed<'a> {
    let (model, error) = Model::parse(file);
    tree.recover(error.map_or(Ok(()), Err));
    model.program.record(tree);
    Ok(Box::new(model))
}

#[derive(Default)]
pub(super) struct Model {
    specification: u64,
    kind: Option<&'static str>,
    inputs: Vec<Variable>,
    outputs: Vec<Variable>,
    /// The functions of all the programs in it.
    pub(super) program: Program,
}

impl Model {
    /// After an error, the model holds what came before it.
    pub(super) fn parse(file: Reader<'_>) -> (Self, Option<Error>) {
        let mut model = Self::default();
        let error = model.read(file, "", Depth::default()).err();
        (model, error)
    }

    /// `stage` is empty for the outermost model, and else the prefix of its functions' names.
    fn read(&mut self, model: Reader<'_>, stage: &str, depth: Depth) -> Result<()> {
        let depth = depth.enter(model)?;
        fields(model, |number, wire| {
            if stage.is_empty() {
                self.kind = kind_name(number).or(self.kind);
            }
            match (number, wire) {
                (1, Varint(version)) if stage.is_empty() => self.specification = version,
                (2, Bytes(description)) if stage.is_empty() => {
                    self.read_description(description)?
                }
                (200 | 201, Bytes(wrapper)) => {
                    if let Some(pipeline) = child(wrapper, 1)? {
                        self.read_pipeline(pipeline, stage, depth)?;
                    }
                }
                (202, Bytes(pipeline)) => self.read_pipeline(pipeline, stage, depth)?,
                (502, Bytes(program)) => self.read_program(program, stage, depth)?,
                _ => {}
            }
            Ok(())
        })
    }

    fn read_description(&mut self, description: Reader<'_>) -> Result<()> {
        fields(description, |number, wire| {
            match (number, wire) {
                (1, Bytes(feature)) => self.inputs.push(read_feature(feature)?),
                (10, Bytes(feature)) => self.outputs.push(read_feature(feature)?),
                _ => {}
            }
            Ok(())
        })
    }

    fn read_pipeline(&mut self, pipeline: Reader<'_>, stage: &str, depth: Depth) -> Result<()> {
        let mut count = 0;
        fields(pipeline, |number, wire| {
            let (1, Bytes(model)) = (number, wire) else {
                return Ok(());
            };
            count += 1;
            self.read(model, &format!("{stage}model{}/", count - 1), depth)
        })
    }

    fn read_program(&mut self, program: Reader<'_>, stage: &str, depth: Depth) -> Result<()> {
        fields(program, |number, wire| {
            let (2, Bytes(entry)) = (number, wire) else {
                return Ok(());
            };
            let (name, body) = map_entry(entry);
            let mut reader = FunctionReader {
                function: Function::new(format!("{stage}{name}"), entry.offset(0).into()),
                references: &mut self.program.references,
            };
            let read = reader.read(body, depth);
            self.program.functions.push(reader.function);
            read
        })
    }
}

struct FunctionReader<'a> {
    function: Function,
    references: &'a mut Vec<BlobReference>,
}

impl FunctionReader<'_> {
    fn read(&mut self, function: Reader<'_>, depth: Depth) -> Result<()> {
        let mut outputs = Vec::new();
        fields(function, |number, wire| {
            match (number, wire) {
                (1, Bytes(input)) => self.function.inputs.push(read_variable(input, depth)?),
                (2, Bytes(opset)) => self.function.opset = string(opset),
                (3, Bytes(entry)) => outputs = self.read_block(map_entry(entry).1, depth)?,
                _ => {}
            }
            Ok(())
        })?;
        self.function.set_outputs(outputs)
    }

    /// Returns the names of the block's outputs.
    fn read_block(&mut self, block: Reader<'_>, depth: Depth) -> Result<Vec<String>> {
        let depth = depth.enter(block)?;
        let mut outputs = Vec::new();
        fields(block, |number, wire| {
            match (number, wire) {
                (2, Bytes(name)) => outputs.push(string(name)),
                (3, Bytes(operation)) => self.read_operation(operation, depth)?,
                _ => {}
            }
            Ok(())
        })?;
        Ok(outputs)
    }

    fn read_operation(&mut self, message: Reader<'_>, depth: Depth) -> Result<()> {
        let mut operation = Operation {
            range: message.range(),
            ..Operation::default()
        };
        let mut values = Vec::new();
        fields(message, |number, wire| {
            match (number, wire) {
                (1, Bytes(kind)) => operation.kind = string(kind),
                (2, Bytes(entry)) => {
                    let (parameter, argument) = map_entry(entry);
                    let parameter = Rc::<str>::from(parameter);
                    fields(argument, |number, wire| {
                        if let (1, Bytes(binding)) = (number, wire) {
                            values
                                .extend(child(binding, 2)?.map(|value| (parameter.clone(), value)));
                        }
                        Ok(())
                    })?;
                }
                (3, Bytes(result)) => operation.results.push(read_variable(result, depth)?),
                (4, Bytes(block)) => _ = self.read_block(block, depth)?,
                (5, Bytes(entry)) => {
                    let (attribute, value) = map_entry(entry);
                    values.push((attribute.into(), value));
                }
                _ => {}
            }
            Ok(())
        })?;
        for (parameter, value) in values {
            if let Some(blob) = child(value, 5)? {
                self.references.push(BlobReference {
                    name: operation.weight_name(&parameter),
                    ty: read_type(child(value, 2)?, depth)?,
                    path: text(blob, 1)?,
                    offset: integer(blob, 2)?,
                    location: blob.offset(0).into(),
                });
            }
        }
        self.function.operations.push(operation);
        Ok(())
    }
}

/// How many recursive messages enclose the one being read.
#[derive(Clone, Copy, Default)]
struct Depth(usize);

impl Depth {
    fn enter(self, message: Reader<'_>) -> Result<Self> {
        match self.0 {
            MAX_DEPTH => Err(message.error(0, format!("nested more than {MAX_DEPTH} deep"))),
            depth => Ok(Self(depth + 1)),
        }
    }
}

fn read_variable(variable: Reader<'_>, depth: Depth) -> Result<Variable> {
    Ok(Variable {
        name: text(variable, 1)?,
        ty: Some(read_type(child(variable, 2)?, depth)?),
    })
}

fn read_type(ty: Option<Reader<'_>>, depth: Depth) -> Result<Type> {
    let mut found = Type::Setting("unknown".into());
    let Some(ty) = ty else { return Ok(found) };
    let depth = depth.enter(ty)?;
    fields(ty, |number, wire| {
        let Bytes(body) = wire else { return Ok(()) };
        let name = match number {
            1 => return read_tensor_type(body).map(|tensor| found = tensor),
            2 => "list",
            3 => "tuple",
            4 => "dict",
            5 => "state",
            _ => return Ok(()),
        };
        let mut arguments = Vec::new();
        fields(body, |number, wire| {
            match (name, number, wire) {
                ("list", 2, Bytes(length)) => arguments.push(Type::length(read_extent(length)?)),
                (.., Bytes(argument)) => arguments.push(read_type(Some(argument), depth)?),
                _ => {}
            }
            Ok(())
        })?;
        found = Type::Compound {
            name: name.into(),
            arguments,
        };
        Ok(())
    })?;
    Ok(found)
}

fn read_tensor_type(tensor: Reader<'_>) -> Result<Type> {
    let mut shape = Vec::new();
    fields(tensor, |number, wire| {
        if let (3, Bytes(dimension)) = (number, wire) {
            shape.push(read_extent(dimension)?);
        }
        Ok(())
    })?;
    Ok(Type::Tensor {
        element: element_name(integer(tensor, 1)?).into(),
        shape,
    })
}

fn read_extent(dimension: Reader<'_>) -> Result<Option<u64>> {
    child(dimension, 1)?
        .map(|constant| integer(constant, 1))
        .transpose()
}

/// An input or output as the model's description has it.
fn read_feature(feature: Reader<'_>) -> Result<Variable> {
    const KINDS: [&str; 8] = [
        "int64",
        "double",
        "string",
        "image",
        "array",
        "dictionary",
        "sequence",
        "state",
    ];
    let mut ty = None;
    if let Some(kinds) = child(feature, 3)? {
        fields(kinds, |number, wire| {
            match (number, wire) {
                (5, Bytes(array)) => ty = Some(read_array_type(array)?),
                (1..=8, _) => {
                    ty = Some(Type::Tensor {
                        element: KINDS[number as usize - 1].into(),
                        shape: Vec::new(),
                    })
                }
                _ => {}
            }
            Ok(())
        })?;
    }
    Ok(Variable {
        name: text(feature, 1)?,
        ty,
    })
}

fn read_array_type(array: Reader<'_>) -> Result<Type> {
    let mut shape = Vec::new();
    fields(array, |number, wire| {
        match (number, wire) {
            (1, Varint(extent)) => shape.push(Some(extent)),
            (1, Bytes(packed)) => {
                let mut at = 0;
                while at < packed.len() {
                    shape.push(Some(varint(packed, &mut at)?));
                }
            }
            _ => {}
        }
        Ok(())
    })?;
    // The code is a kind in the upper half and a width in bits in the lower.
    let code = integer(array, 2)?;
    let element = match code >> 16 {
        1 => format!("fp{}", code & 0xFFFF),
        2 => format!("int{}", code & 0xFFFF),
        _ => "unknown".into(),
    };
    // A model may leave the shape to run time, which does not make the array a scalar.
    let has_shape = !shape.is_empty();
    let tensor = Type::Tensor { element, shape };
    Ok(if has_shape {
        tensor
    } else {
        Type::Compound {
            name: "array".into(),
            arguments: vec![tensor],
        }
    })
}

fn element_name(code: u64) -> &'static str {
    match code {
        1 => "bool",
        2 => "string",
        10..=13 => ["fp16", "fp32", "fp64", "bf16"][code as usize - 10],
        21..=25 => ["int8", "int16", "int32", "int64", "int4"][code as usize - 21],
        31..=34 => ["uint8", "uint16", "uint32", "uint64"][code as usize - 31],
        35..=39 => ["uint4", "uint2", "uint1", "uint6", "uint3"][code as usize - 35],
        40 => "fp8e4m3fn",
        41 => "fp8e5m2",
        _ => "unknown",
    }
}

/// The kind of a model that has the field `number`.
fn kind_name(number: u64) -> Option<&'static str> {
    Some(match number {
        200..=202 => "pipeline",
        303 | 403 | 500 => "neural network",
        502 => "ML program",
        203.. => "other",
        _ => return None,
    })
}

impl Contents for Model {
    fn summarize(&self, summary: &mut Summary) {
        summary.fact("specification", self.specification.to_string());
        summary.fact("kind", self.kind);
        // The functions of a program say the same, and more exactly.
        if self.kind != Some("ML program") {
            mil::summarize_variables(summary, &self.inputs, &self.outputs);
        }
        self.program.summarize(summary);
    }

    fn json(&self) -> Value {
        let mut program = self.program.json();
        serde_json::json!({
            "specification": self.specification,
            "kind": self.kind,
            "inputs": mil::variables_json(&self.inputs),
            "outputs": mil::variables_json(&self.outputs),
            "functions": program["functions"].take(),
            "blob_references": program["blob_references"].take(),
        })
    }
}
