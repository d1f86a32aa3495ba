//! The layers and weights of a neural network, the form of model that came before ML programs.
//!
//! Each of its 158 kinds of layer is a message of its own, with weights at a place of its own.
//! `layers.tsv`, which `scripts/coreml_tables.py` derives from `NeuralNetwork.proto`, lists them.

use std::collections::HashMap;
use std::sync::LazyLock;

use halscope_tensor::{DType, ShapedType, Stats, npy};
use serde_json::{Value, json};

use crate::apple::protobuf::Wire::Bytes;
use crate::apple::protobuf::{Depth, child, children, fields, integer, integers, string, text};
use crate::apple::stats::{stats_json, stats_table};
use crate::apple::{Histogram, abridged_table, clipped};
use crate::{Cell, Part, Reader, Result, Summary, Tree};

/// The role and the name of a message, by the field numbers that lead to it from a layer.
static FIELDS: LazyLock<HashMap<&str, (&str, &str)>> = LazyLock::new(|| {
    let row = |line: &'static str| {
        let mut cells = line.split('\t');
        Some((cells.next()?, (cells.next()?, cells.next()?)))
    };
    include_str!("layers.tsv").lines().filter_map(row).collect()
});

#[derive(Default)]
pub(super) struct Network<'a> {
    layers: Vec<Layer>,
    weights: Vec<Weight<'a>>,
}

#[derive(serde::Serialize)]
struct Layer {
    name: String,
    r#type: &'static str,
    inputs: Vec<String>,
    outputs: Vec<String>,
}

struct Weight<'a> {
    name: String,
    ty: ShapedType,
    data: Reader<'a>,
}

impl<'a> Network<'a> {
    /// Adds the layers of `network`, with `stage` before their names.
    pub(super) fn read(&mut self, network: Reader<'a>, stage: &str, depth: Depth) -> Result<()> {
        let depth = depth.enter(network)?;
        fields(network, |number, wire| match (number, wire) {
            (1, Bytes(layer)) => self.read_layer(layer, stage, depth),
            _ => Ok(()),
        })
    }

    fn read_layer(&mut self, layer: Reader<'a>, stage: &str, depth: Depth) -> Result<()> {
        let names = |number| Ok(children(layer, number)?.into_iter().map(string).collect());
        let (name, index) = (
            format!("{stage}{}", clipped(&text(layer, 1)?)),
            self.layers.len(),
        );
        self.layers.push(Layer {
            name: name.clone(),
            r#type: "unknown",
            inputs: names(2)?,
            outputs: names(3)?,
        });
        fields(layer, |number, wire| {
            let path = number.to_string();
            let (Some(&(_, kind)), Bytes(parameters)) = (FIELDS.get(path.as_str()), wire) else {
                return Ok(());
            };
            self.layers[index].r#type = kind;
            let first = self.weights.len();
            self.find_weights(parameters, &path, &name, stage, depth)?;
            if let Some((field, shape)) = kernel_shape(kind, parameters)?
                && let Some(kernel) = self.weights[first..]
                    .iter_mut()
                    .find(|it| it.name.ends_with(field))
                && let Some(ty) = ShapedType::new(shape, kernel.ty.dtype())
                && ty.count() == kernel.ty.count()
            {
                kernel.ty = ty;
            }
            Ok(())
        })
    }

    fn find_weights(
        &mut self,
        message: Reader<'a>,
        path: &str,
        name: &str,
        stage: &str,
        depth: Depth,
    ) -> Result<()> {
        fields(message, |number, wire| {
            let path = format!("{path}.{number}");
            let (Some(&(role, field)), Bytes(inner)) = (FIELDS.get(path.as_str()), wire) else {
                return Ok(());
            };
            let name = format!("{name}.{field}");
            match role {
                "weight" => self.read_weight(inner, name),
                "network" => self.read(inner, stage, depth),
                _ => self.find_weights(inner, &path, &name, stage, depth),
            }
        })
    }

    /// Quantized weights are kept as the bytes that they are stored in.
    fn read_weight(&mut self, message: Reader<'a>, name: String) -> Result<()> {
        for (number, dtype) in [
            (1, DType::F32),
            (2, DType::F16),
            (30, DType::U8),
            (31, DType::I8),
        ] {
            if let Some(data) = child(message, number)? {
                let ty = ShapedType::flat(dtype, data.data());
                self.weights.push(Weight { name, ty, data });
                break;
            }
        }
        Ok(())
    }

    pub(super) fn record(&self, tree: &mut Tree) {
        for Weight { name, data, .. } in &self.weights {
            tree.bytes(name.clone(), data.range());
        }
    }

    pub(super) fn summarize(&self, summary: &mut Summary) {
        if self.layers.is_empty() {
            return;
        }
        let kinds = Histogram::of(self.layers.iter().map(|layer| layer.r#type));
        summary.fact("operations", kinds.to_string());
        let rows = self.layers.iter().map(|layer| {
            let [inputs, outputs] = [&layer.inputs, &layer.outputs].map(|names| names.join(", "));
            [layer.name.as_str(), layer.r#type, &inputs, &outputs].map(Cell::from)
        });
        abridged_table(
            summary,
            "layers",
            ["name", "type", "inputs", "outputs"],
            rows,
        );
        let rows = self.weights.iter().map(|weight| {
            let cells = [
                weight.name.as_str().into(),
                weight.ty.to_string().into(),
                Cell::Size(weight.data.len()),
            ];
            (cells, Some(weight.stats()))
        });
        stats_table(summary, "weights", ["name", "type", "size"], rows);
    }

    pub(super) fn layers_json(&self) -> Value {
        json!(self.layers)
    }

    pub(super) fn weights_json(&self) -> Value {
        let json = |weight: &Weight<'_>| {
            json!({
                "name": weight.name,
                "dtype": weight.ty.dtype().name(),
                "shape": weight.ty.shape(),
                "offset": weight.data.offset(0),
                "size": weight.data.len(),
                "stats": stats_json(Some(weight.stats())),
            })
        };
        self.weights.iter().map(json).collect()
    }

    pub(super) fn parts(&self) -> Vec<Part<'_>> {
        let parts = self.weights.iter().map(|Weight { name, ty, data }| {
            Part::new(name, "npy", |out| npy::write(out, ty, data.data()))
        });
        parts.collect()
    }
}

impl Weight<'_> {
    fn stats(&self) -> Stats {
        Stats::of_tensor(&self.ty, self.data.data())
    }
}

/// The end of the name of a layer's one weight with several axes, and that weight's shape.
fn kernel_shape(kind: &str, layer: Reader<'_>) -> Result<Option<(&'static str, Vec<u64>)>> {
    let numbers = |fields: &[u64]| -> Result<Vec<u64>> {
        fields.iter().map(|&field| integer(layer, field)).collect()
    };
    let groups = || integer(layer, 10).map(|groups| groups.max(1));
    let shape = match kind {
        "convolution" => {
            let (outputs, inputs) = (integer(layer, 1)?, integer(layer, 2)?);
            let is_transposed = integer(layer, 60)? != 0;
            let channels = if is_transposed {
                [inputs, outputs / groups()?]
            } else {
                [outputs, inputs]
            };
            [channels.into(), integers(layer, 20)?].concat()
        }
        "convolution3d" if integer(layer, 86)? == 0 => {
            let channels = vec![integer(layer, 1)?, integer(layer, 2)? / groups()?];
            [channels, numbers(&[20, 21, 22])?].concat()
        }
        "innerProduct" | "embedding" | "embeddingND" => numbers(&[2, 1])?,
        "batchedMatmul" => numbers(&[6, 5])?,
        "loadConstant" | "loadConstantND" => return Ok(Some((".data", integers(layer, 1)?))),
        _ => return Ok(None),
    };
    Ok(Some((".weights", shape)))
}
