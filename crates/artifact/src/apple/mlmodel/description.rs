//! A model's inputs and outputs, by the field numbers of `Model.proto` and `FeatureTypes.proto`.

use std::collections::HashMap;

use super::types::unranked;
use crate::apple::mil::{Feature, Function, Image, Type, Variable};
use crate::apple::protobuf::Wire::Bytes;
use crate::apple::protobuf::{child, children, fields, integer, integers, string, text};
use crate::{Reader, Result};

/// The fields of an array's or an image's type that list its other shapes.
const ENUMERATED: u64 = 21;
const RANGE: u64 = 31;

#[derive(Default)]
pub(super) struct Description {
    /// Empty if the model describes each function by itself.
    top_level: Interface,
    functions: HashMap<String, Interface>,
    pub(super) default_function: Option<String>,
}

#[derive(Default)]
pub(super) struct Interface {
    pub(super) inputs: Vec<Variable>,
    pub(super) outputs: Vec<Variable>,
}

impl Description {
    pub(super) fn read(&mut self, description: Reader<'_>) -> Result<()> {
        fields(description, |number, wire| {
            match (number, wire) {
                (1, Bytes(feature)) => self.top_level.inputs.push(read_feature(feature)?),
                (10, Bytes(feature)) => self.top_level.outputs.push(read_feature(feature)?),
                (20, Bytes(function)) => {
                    let [inputs, outputs] = [2, 3].map(|number| {
                        children(function, number)?
                            .into_iter()
                            .map(read_feature)
                            .collect::<Result<_>>()
                    });
                    let (inputs, outputs) = (inputs?, outputs?);
                    self.functions
                        .insert(text(function, 1)?, Interface { inputs, outputs });
                }
                (21, Bytes(name)) => self.default_function = Some(string(name)),
                _ => {}
            }
            Ok(())
        })
    }

    /// The inputs and outputs of the model, which are those of its default function if it has one.
    pub(super) fn interface(&self) -> &Interface {
        let default = self.default_function.as_ref();
        default
            .and_then(|name| self.functions.get(name))
            .unwrap_or(&self.top_level)
    }

    /// Marks the functions' inputs and outputs that are images or have flexible shapes.
    pub(super) fn annotate(&self, functions: &mut [Function]) {
        let mut interfaces = HashMap::from([("main", &self.top_level)]);
        interfaces.extend(self.functions.iter().map(|(name, it)| (name.as_str(), it)));
        for Function { name, body, .. } in functions {
            let Some(Interface { inputs, outputs }) = interfaces.remove(name.as_str()) else {
                continue;
            };
            for (described, variables) in [(inputs, &mut body.inputs), (outputs, &mut body.outputs)]
            {
                let mut features: HashMap<_, _> =
                    described.iter().map(|it| (&it.name, &it.feature)).collect();
                for variable in variables {
                    variable.feature = features.remove(&variable.name).cloned().flatten();
                }
            }
        }
    }
}

fn read_feature(message: Reader<'_>) -> Result<Variable> {
    const IMAGE: u64 = 4;
    const ARRAY: u64 = 5;
    /// By field number, from 1.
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
    let (mut ty, mut feature) = (None, Feature::default());
    if let Some(kinds) = child(message, 3)? {
        fields(kinds, |number, wire| {
            if let (IMAGE, Bytes(image)) = (number, wire) {
                feature = read_image(image)?;
            }
            match (number, wire) {
                (ARRAY, Bytes(array)) => {
                    ty = Some(read_array_type(array)?);
                    feature = read_array_shapes(array)?;
                }
                (1..=8, _) => {
                    let (element, shape) = (KINDS[number as usize - 1].into(), Vec::new());
                    ty = Some(Type::Tensor { element, shape });
                }
                _ => {}
            }
            Ok(())
        })?;
    }
    Ok(Variable {
        feature: (feature != Feature::default()).then(|| Box::new(feature)),
        ..Variable::new(text(message, 1)?, ty, message.offset(0))
    })
}

fn read_image(image: Reader<'_>) -> Result<Feature> {
    let size = |message| Ok(vec![integer(message, 1)?, integer(message, 2)?]);
    let color_space = match integer(image, 3)? {
        10 => "grayscale",
        20 => "RGB",
        30 => "BGR",
        40 => "f16 grayscale",
        _ => "unknown",
    };
    let (width, height) = (integer(image, 1)?, integer(image, 2)?);
    let axes = |range| Ok([children(range, 1)?, children(range, 2)?].concat());
    Ok(Feature {
        image: Some(Image {
            color_space,
            width,
            height,
        }),
        ..read_shapes(image, size, axes)?
    })
}

fn read_array_shapes(array: Reader<'_>) -> Result<Feature> {
    read_shapes(
        array,
        |message| integers(message, 1),
        |range| children(range, 1),
    )
}

/// `shape` reads the default from `ty`, and each enumerated shape. `axes` splits a range.
fn read_shapes<'a>(
    ty: Reader<'a>,
    shape: impl Fn(Reader<'a>) -> Result<Vec<u64>>,
    axes: impl Fn(Reader<'a>) -> Result<Vec<Reader<'a>>>,
) -> Result<Feature> {
    // The upper bound is signed, and negative if there is none.
    let bounds = |axis| {
        let greatest = Some(integer(axis, 2)?).filter(|bound| bound.cast_signed() >= 0);
        Ok((integer(axis, 1)?, greatest))
    };
    let mut feature = Feature::default();
    if let Some(list) = child(ty, ENUMERATED)? {
        let shapes = children(list, 1)?.into_iter().map(&shape);
        feature.enumerated_shapes = Some(shapes.collect::<Result<_>>()?);
    } else if let Some(range) = child(ty, RANGE)? {
        feature.shape_range = Some(
            axes(range)?
                .into_iter()
                .map(bounds)
                .collect::<Result<_>>()?,
        );
    } else {
        return Ok(feature);
    }
    feature.default_shape = Some(shape(ty)?).filter(|shape| !shape.is_empty());
    Ok(feature)
}

fn read_array_type(array: Reader<'_>) -> Result<Type> {
    let shape = Vec::from_iter(integers(array, 1)?.into_iter().map(Some));
    // The code is a kind in the upper half and a width in bits in the lower.
    let code = integer(array, 2)?;
    let element = match code >> 16 {
        1 => format!("fp{}", code & 0xFFFF),
        2 => format!("int{}", code & 0xFFFF),
        _ => "unknown".into(),
    };
    Ok(if shape.is_empty() {
        unranked("array", element)
    } else {
        Type::Tensor { element, shape }
    })
}
