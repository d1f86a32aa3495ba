//! What Core ML adds to the type of an input or output: that it is an image, or may take one of
//! several shapes.

use std::collections::HashMap;
use std::fmt;

use serde::Serialize;

use super::Value;
use crate::apple::join;

/// For an image, each shape is a width and a height.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub(crate) struct Feature {
    pub(crate) image: Option<Image>,
    /// Given only if the shape is flexible.
    pub(crate) default_shape: Option<Vec<u64>>,
    pub(crate) enumerated_shapes: Option<Vec<Vec<u64>>>,
    /// The least and the greatest extent of each axis. The greatest may be unbounded.
    pub(crate) shape_range: Option<Vec<(u64, Option<u64>)>>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub(crate) struct Image {
    pub(crate) color_space: &'static str,
    pub(crate) width: u64,
    pub(crate) height: u64,
}

impl Feature {
    /// The features in a function's `FlexibleShapeInformation`, by the names of its inputs.
    pub(super) fn of_flexible_shapes(information: &Value) -> HashMap<&str, Self> {
        let shape = |value: &Value| value.items().iter().filter_map(Value::unsigned).collect();
        let range = |axis: &Value| match axis.items() {
            [least, greatest] => Some((least.unsigned()?, greatest.unsigned())),
            _ => None,
        };
        let mut features = HashMap::<_, Self>::new();
        for (kind, table) in information.entries().chain(information.entry()) {
            for (key, value) in table.entries() {
                match kind {
                    "DefaultShapes" => {
                        features.entry(key).or_default().default_shape = Some(shape(value));
                    }
                    "RangeDims" => {
                        features.entry(key).or_default().shape_range =
                            value.items().iter().map(range).collect();
                    }
                    // Each entry has one shape for every input, under a key that means nothing.
                    "EnumeratedShapes" => {
                        for (input, value) in value.entries() {
                            let shapes = &mut features.entry(input).or_default().enumerated_shapes;
                            shapes.get_or_insert_default().push(shape(value));
                        }
                    }
                    _ => {}
                }
            }
        }
        features
    }
}

/// `RGB image of 32x32`, or `one of 1x8, 1x64; default 1x8`
impl fmt::Display for Feature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let axis = |&(least, greatest): &(u64, Option<u64>)| match greatest {
            Some(greatest) if greatest == least => least.to_string(),
            Some(greatest) => format!("{least}..{greatest}"),
            None => format!("{least}.."),
        };
        let shapes = |shapes: &Vec<Vec<u64>>| join(shapes.iter().map(|it| join(it, "x")), ", ");
        let parts = [
            (self.image.as_ref())
                .map(|it| format!("{} image of {}x{}", it.color_space, it.width, it.height)),
            (self.enumerated_shapes.as_ref()).map(|it| format!("one of {}", shapes(it))),
            (self.shape_range.as_ref())
                .map(|axes| format!("range {}", join(axes.iter().map(axis), " x "))),
            (self.default_shape.as_ref()).map(|it| format!("default {}", join(it, "x"))),
        ];
        f.write_str(&join(parts.into_iter().flatten(), "; "))
    }
}
