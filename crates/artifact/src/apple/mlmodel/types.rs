//! MIL's types in a protobuf, by the field numbers of `MIL.proto`.

use crate::apple::mil::Type;
use crate::apple::protobuf::Wire::Bytes;
use crate::apple::protobuf::{Depth, child, fields, integer};
use crate::{Reader, Result};

pub(super) fn read_type(ty: Option<Reader<'_>>, depth: Depth) -> Result<Type> {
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
    let element = element_name(integer(tensor, 1)?).into();
    // A rank of -1 leaves even the number of axes to run time.
    Ok(match integer(tensor, 2)? {
        u64::MAX => unranked("tensor", element),
        _ => Type::Tensor { element, shape },
    })
}

/// A tensor of no known rank, which is not a scalar.
pub(super) fn unranked(name: &str, element: String) -> Type {
    let shape = Vec::new();
    Type::Compound {
        name: name.into(),
        arguments: vec![Type::Tensor { element, shape }],
    }
}

fn read_extent(dimension: Reader<'_>) -> Result<Option<u64>> {
    child(dimension, 1)?
        .map(|constant| integer(constant, 1))
        .transpose()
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
