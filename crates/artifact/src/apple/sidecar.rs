//! The JSON files beside a model: a package's `Manifest.json` and a compiled model's
//! `metadata.json`.

use serde_json::{Value, json};

use super::text;
use crate::{Contents, Error, Format, Location, Result, Summary};

pub(super) const MANIFEST: Format = Format {
    id: "mlpackage-manifest",
    title: "Core ML package manifest",
    detect: |data| has_keys(data, '{', &["fileFormatVersion", "itemInfoEntries"]),
    parse: |file, _| Ok(Box::new(Manifest(parse(file.data())?))),
};

pub(super) const METADATA: Format = Format {
    id: "mlmodelc-metadata",
    title: "Core ML model metadata",
    detect: |data| has_keys(data, '[', &["metadataOutputVersion"]),
    parse: |file, _| Ok(Box::new(Metadata(parse(file.data())?[0].clone()))),
};

/// Whether `data` looks like JSON that opens with `bracket` and has all of `keys` near its start.
pub(super) fn has_keys(data: &[u8], bracket: char, keys: &[&str]) -> bool {
    let head = text::to_utf8(text::head(data));
    head.trim_start().starts_with(bracket)
        && keys.iter().all(|key| head.contains(&format!("\"{key}\"")))
}

pub(super) fn parse(data: &[u8]) -> Result<Value> {
    serde_json::from_str(&text::to_utf8(data)).map_err(|error| {
        let (line, column) = (error.line(), error.column());
        let message = error
            .to_string()
            .replace(&format!(" at line {line} column {column}"), "");
        Error::at(
            Location::Text {
                line,
                column: column.max(1),
            },
            message,
        )
    })
}

/// The elements of an array; nothing for any other value.
pub(super) fn elements(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().into_iter().flatten()
}

/// The path under `Data/` of the model that a manifest names as its root.
pub(super) fn root_model(manifest: &[u8]) -> Result<String> {
    let manifest = Manifest(parse(manifest)?);
    let missing = || {
        Error::at(
            Location::Whole,
            "`rootModelIdentifier` names no item with a path",
        )
    };
    manifest.root().map(str::to_owned).ok_or_else(missing)
}

struct Manifest(Value);

impl Manifest {
    fn root(&self) -> Option<&str> {
        self.0["itemInfoEntries"][self.0["rootModelIdentifier"].as_str()?]["path"].as_str()
    }

    fn items(&self) -> impl Iterator<Item = [Option<&str>; 2]> {
        let items = self.0["itemInfoEntries"]
            .as_object()
            .into_iter()
            .flat_map(|items| items.values());
        items.map(|item| ["path", "description"].map(|key| item[key].as_str()))
    }
}

impl Contents for Manifest {
    fn summarize(&self, summary: &mut Summary) {
        summary.fact("version", self.0["fileFormatVersion"].as_str());
        summary.fact("root model", self.root());
        summary.table(
            "items",
            ["path", "description"],
            self.items().map(|item| item.map(Into::into)),
        );
    }

    fn json(&self) -> Value {
        let items = self
            .items()
            .map(|[path, description]| json!({ "path": path, "description": description }));
        json!({ "version": self.0["fileFormatVersion"].as_str(), "root_model": self.root(), "items": Value::from_iter(items) })
    }
}

struct Metadata(Value);

impl Metadata {
    /// The name, the type and the other shapes of each input or output.
    fn features(&self, schema: &str) -> impl Iterator<Item = (&str, &str, Option<&str>)> {
        elements(&self.0[schema]).map(|feature| {
            let [name, ty] =
                ["name", "formattedType"].map(|key| feature[key].as_str().unwrap_or("?"));
            (name, ty, feature["shapeFlexibility"].as_str())
        })
    }
}

impl Contents for Metadata {
    fn summarize(&self, summary: &mut Summary) {
        summary.fact("class", self.0["generatedClassName"].as_str());
        summary.fact("storage precision", self.0["storagePrecision"].as_str());
        summary.fact("compute precision", self.0["computePrecision"].as_str());
        summary.fact("default function", self.0["defaultFunctionName"].as_str());
        for (label, schema) in [("input", "inputSchema"), ("output", "outputSchema")] {
            for (name, ty, shapes) in self.features(schema) {
                let shapes = shapes.map(|shapes| format!(", or {shapes}"));
                summary.fact(label, format!("{name}: {ty}{}", shapes.unwrap_or_default()));
            }
        }
    }

    fn json(&self) -> Value {
        let features =
            |schema| {
                Value::from_iter(self.features(schema).map(
                    |(name, ty, shapes)| json!({ "name": name, "type": ty, "shapes": shapes }),
                ))
            };
        json!({
            "default_function": self.0["defaultFunctionName"].as_str(),
            "inputs": features("inputSchema"),
            "outputs": features("outputSchema"),
        })
    }
}
