//! `.mlmodel`: a Core ML model as a protobuf. The field numbers are those of `Model.proto` in
//! coremltools.

mod description;
mod network;
mod program;
mod types;

use serde_json::Value;

use self::description::Description;
use self::network::Network;
use super::mil::{self, Program};
use super::protobuf::Wire::{Bytes, Varint};
use super::protobuf::{Depth, child, fields, varint};
use crate::{Contents, Error, Format, Parsed, Part, Reader, Result, Summary, Tree};

pub(super) const FORMAT: Format = Format {
    id: "mlmodel",
    title: "Core ML model",
    detect: is_model,
    parse: read,
};

/// Whether `data` opens as a model does: with its version, and a description whose first field is
/// a named feature or function.
pub fn is_model(data: &[u8]) -> bool {
    let file = Reader::new(data);
    let mut at = 0;
    let mut next = || varint(file, &mut at).unwrap_or(0);
    let key_of = |number: u64| number << 3 | 2;
    let (version_key, version) = (next(), next());
    let (description_key, _length) = (next(), next());
    let (feature_key, _length) = (next(), next());
    let name_key = next();
    matches!((version_key, version), (0x08, 1..=32))
        && description_key == key_of(2)
        // An input, an output, a state or a function.
        && [1, 10, 13, 20].map(key_of).contains(&feature_key)
        && name_key == key_of(1)
}

fn read<'a>(file: Reader<'a>, tree: &mut Tree) -> Parsed<'a> {
    let (model, error) = Model::parse(file);
    tree.recover(error.map_or(Ok(()), Err));
    model.program.record(tree, |offset| offset);
    model.network.record(tree);
    Ok(Box::new(model))
}

/// The ML programs of a model, as one; and the error after which nothing more was read.
pub fn parse_program(file: &[u8]) -> (Program, Option<Error>) {
    let (model, error) = Model::parse(Reader::new(file));
    (model.program, error)
}

#[derive(Default)]
struct Model<'a> {
    specification: u64,
    kind: Option<&'static str>,
    description: Description,
    /// The functions of all the programs in it.
    program: Program,
    /// The layers of all the neural networks in it.
    network: Network<'a>,
}

impl<'a> Model<'a> {
    /// After an error, the model holds what came before it.
    fn parse(file: Reader<'a>) -> (Self, Option<Error>) {
        let mut model = Self::default();
        let error = model.read(file, "", Depth::default()).err();
        model.description.annotate(&mut model.program.functions);
        (model, error)
    }

    /// `stage` is empty for the outermost model, and else the prefix of its functions' names.
    fn read(&mut self, model: Reader<'a>, stage: &str, depth: Depth) -> Result<()> {
        let depth = depth.enter(model)?;
        fields(model, |number, wire| {
            if stage.is_empty() {
                self.kind = kind_name(number).or(self.kind);
            }
            match (number, wire) {
                (1, Varint(version)) if stage.is_empty() => self.specification = version,
                (2, Bytes(description)) if stage.is_empty() => {
                    self.description.read(description)?
                }
                (200 | 201, Bytes(wrapper)) => {
                    if let Some(pipeline) = child(wrapper, 1)? {
                        self.read_pipeline(pipeline, stage, depth)?;
                    }
                }
                (202, Bytes(pipeline)) => self.read_pipeline(pipeline, stage, depth)?,
                (303 | 403 | 500, Bytes(network)) => self.network.read(network, stage, depth)?,
                (502, Bytes(message)) => program::read(message, stage, depth, &mut self.program)?,
                _ => {}
            }
            Ok(())
        })
    }

    fn read_pipeline(&mut self, pipeline: Reader<'a>, stage: &str, depth: Depth) -> Result<()> {
        let mut count = 0;
        fields(pipeline, |number, wire| {
            let (1, Bytes(model)) = (number, wire) else {
                return Ok(());
            };
            let stage = format!("{stage}model{count}/");
            count += 1;
            let counts = |program: &Program| (program.functions.len(), program.other_stages.len());
            let before = counts(&self.program);
            self.read(model, &stage, depth)?;
            if counts(&self.program) == before {
                self.program.other_stages.push(stage);
            }
            Ok(())
        })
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

impl Contents for Model<'_> {
    fn summarize(&self, summary: &mut Summary) {
        summary.fact("specification", self.specification.to_string());
        summary.fact("kind", self.kind);
        summary.fact(
            "default function",
            self.description.default_function.as_deref(),
        );
        // An ML program's functions show the inputs and outputs, with more exact types.
        if self.kind != Some("ML program") {
            let interface = self.description.interface();
            mil::summarize_variables(summary, &interface.inputs, &interface.outputs);
        }
        self.program.summarize(summary);
        self.network.summarize(summary);
    }

    fn json(&self) -> Value {
        let (mut program, interface) = (self.program.json(), self.description.interface());
        serde_json::json!({
            "specification": self.specification,
            "kind": self.kind,
            "default_function": self.description.default_function,
            "inputs": mil::variables_json(&interface.inputs),
            "outputs": mil::variables_json(&interface.outputs),
            "functions": program["functions"].take(),
            "blob_references": program["blob_references"].take(),
            "layers": self.network.layers_json(),
            "weights": self.network.weights_json(),
        })
    }

    fn parts(&self) -> Vec<Part<'_>> {
        self.network.parts()
    }
}
