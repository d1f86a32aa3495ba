//! An ML program's functions, by the field numbers of `MIL.proto`.

use halscope_tensor::DType;

use super::types::read_type;
use crate::apple::mil::{
    Binding, BlobReference, Block, Form, Function, Operation, Program, Type, Value, Variable,
};
use crate::apple::protobuf::Wire::Bytes;
use crate::apple::protobuf::{
    Depth, child, children, fields, integer, integers, map_entry, string, text,
};
use crate::{Reader, Result};

/// Adds the functions of `message` to `program`, with `stage` before their names.
pub(super) fn read(
    message: Reader<'_>,
    stage: &str,
    depth: Depth,
    program: &mut Program,
) -> Result<()> {
    fields(message, |number, wire| {
        let (2, Bytes(entry)) = (number, wire) else {
            return Ok(());
        };
        let ((name, body), at) = (map_entry(entry), entry.offset(0));
        let mut function = Function::new(&format!("{stage}{name}"), at, at.into());
        let mut reader = FunctionReader {
            name: function.name.clone(),
            references: &mut program.references,
        };
        let read = reader.read(body, depth, &mut function);
        program.functions.push(function);
        read
    })
}

struct FunctionReader<'a> {
    name: String,
    references: &'a mut Vec<BlobReference>,
}

impl FunctionReader<'_> {
    fn read(&mut self, message: Reader<'_>, depth: Depth, function: &mut Function) -> Result<()> {
        let mut bodies = Vec::new();
        let mut read = fields(message, |number, wire| {
            match (number, wire) {
                (1, Bytes(input)) => function.body.inputs.push(read_variable(input, depth)?),
                (2, Bytes(opset)) => function.opset = string(opset),
                (3, Bytes(entry)) => bodies.push(map_entry(entry)),
                _ => {}
            }
            Ok(())
        });
        // A function may have a body for each of several opsets. The one for `function.opset` is run.
        let own = bodies.iter().find(|(opset, _)| *opset == function.opset);
        if let Some(&(_, body)) = own.or(bodies.last()) {
            // The body is read even after an error, to keep as much as possible.
            read = read.and(self.read_block(body, depth, &mut function.body));
        }
        read.and_then(|()| function.type_outputs())
    }

    fn read_block(&mut self, message: Reader<'_>, depth: Depth, block: &mut Block) -> Result<()> {
        let depth = depth.enter(message)?;
        fields(message, |number, wire| {
            match (number, wire) {
                (1, Bytes(input)) => block.inputs.push(read_variable(input, depth)?),
                (2, Bytes(name)) => {
                    block
                        .outputs
                        .push(Variable::new(string(name), None, name.offset(0)))
                }
                (3, Bytes(operation)) => block
                    .operations
                    .push(self.read_operation(operation, depth)?),
                _ => {}
            }
            Ok(())
        })
    }

    fn read_operation(&mut self, message: Reader<'_>, depth: Depth) -> Result<Operation> {
        let mut operation = Operation {
            kind: text(message, 1)?,
            at: message.offset(0),
            range: message.range(),
            ..Operation::default()
        };
        for result in children(message, 3)? {
            operation.results.push(read_variable(result, depth)?);
        }
        for entry in children(message, 2)? {
            let ((name, argument), at) = (map_entry(entry), entry.offset(0));
            let mut values = Vec::new();
            for binding in children(argument, 1)? {
                let form = match child(binding, 2)? {
                    Some(value) => self.read_value(value, &operation, &name, depth)?,
                    None => Form::Word(text(binding, 1)?),
                };
                values.push(Value { at, form });
            }
            let value = match <[Value; 1]>::try_from(values) {
                Ok([value]) => value,
                Err(values) => Value {
                    at,
                    form: Form::Tuple(values),
                },
            };
            operation.arguments.push(Binding { name, at, value });
        }
        for entry in children(message, 5)? {
            let ((name, value), at) = (map_entry(entry), entry.offset(0));
            let form = self.read_value(value, &operation, &name, depth)?;
            let value = Value { at, form };
            operation.attributes.push(Binding { name, at, value });
        }
        for nested in children(message, 4)? {
            let mut block = Block::default();
            self.read_block(nested, depth, &mut block)?;
            operation.blocks.push(block);
        }
        Ok(operation)
    }

    /// Keeps the type of any value, and the contents of a tensor.
    fn read_value(
        &mut self,
        value: Reader<'_>,
        owner: &Operation,
        parameter: &str,
        depth: Depth,
    ) -> Result<Form> {
        let ty = read_type(child(value, 2)?, depth)?;
        let form = if let Some(blob) = child(value, 5)? {
            self.references.push(BlobReference {
                name: owner.weight_name(parameter),
                function: self.name.clone(),
                ty: ty.clone(),
                path: text(blob, 1)?,
                offset: integer(blob, 2)?,
                location: blob.offset(0).into(),
            });
            Some(Form::Blob(self.references.len() - 1))
        } else if let Some(immediate) = child(value, 3)?
            && let Some(tensor) = child(immediate, 1)?
        {
            Some(read_elements(tensor, &ty)?)
        } else {
            None
        };
        let at = value.offset(0);
        let contents = form.map(|form| Value { at, form });
        Ok(Form::Typed(Box::new(ty), contents.into_iter().collect()))
    }
}

fn read_elements(tensor: Reader<'_>, ty: &Type) -> Result<Form> {
    let (element, shape) = ty.contents().unwrap_or_default();
    let mut form = Form::List(Vec::new());
    fields(tensor, |number, wire| {
        let Bytes(list) = wire else { return Ok(()) };
        let packed = |dtype| {
            let runs = children(list, 1)?;
            let bytes = runs.iter().flat_map(Reader::data).copied().collect();
            Ok(Form::Packed(dtype, bytes))
        };
        form = match number {
            1 => packed(DType::F32)?,
            6 => packed(DType::F64)?,
            7 => packed(element.parse().unwrap_or(DType::U8))?,
            // Integers and truth values are varints.
            2 | 3 | 5 => {
                let bytes = integers(list, 1)?.into_iter().flat_map(u64::to_le_bytes);
                Form::Packed(DType::I64, bytes.collect())
            }
            4 => {
                let strings = children(list, 1)?.into_iter().map(|text| Value {
                    at: text.offset(0),
                    form: Form::String(string(text)),
                });
                let mut strings = Vec::from_iter(strings);
                match strings.len() {
                    1 if shape.is_empty() => strings.remove(0).form,
                    _ => Form::List(strings),
                }
            }
            _ => return Ok(()),
        };
        Ok(())
    })?;
    Ok(form)
}

fn read_variable(variable: Reader<'_>, depth: Depth) -> Result<Variable> {
    let ty = read_type(child(variable, 2)?, depth)?;
    Ok(Variable::new(
        text(variable, 1)?,
        Some(ty),
        variable.offset(0),
    ))
}
