//! Espresso, the engine under older Core ML models: its weights, and the JSON net that names them.

use std::collections::HashMap;

use halscope_tensor::{DType, ShapedType};
use serde_json::{Value, json};

use super::bundle::read_member;
use super::weights::{Weight, Weights};
use super::{Histogram, sidecar};
use crate::{
    Cell, Contents, Finding, Folder, Format, Location, Parsed, Part, Reader, Result, Summary, Tree,
};

pub(super) const NET_FILE: &str = "model.espresso.net";
const WEIGHTS_FILE: &str = "model.espresso.weights";

pub(super) const WEIGHTS: Format = Format {
    id: "espresso-weights",
    title: "Espresso weights",
    detect: is_weights,
    parse: read_weights,
};

pub(super) const NET: Format = Format {
    id: "espresso-net",
    title: "Espresso network",
    detect: |data| sidecar::has_keys(data, '{', &["format_version", "layers", "top"]),
    parse: |file, _| Ok(Box::new(Net(sidecar::parse(file.data())?))),
};

/// A count, that many pairs of key and size, and then the data in order.
fn index(file: Reader<'_>) -> Result<impl ExactSizeIterator<Item = Reader<'_>>> {
    file.records("index", 8, file.u64(0)?.value, 16)
}

/// There is no magic number. The sizes must add up to the file's; or, for a file that was cut
/// short, the keys must count up from 0.
fn is_weights(data: &[u8]) -> bool {
    const LARGEST: u64 = 1 << 40;
    let Ok(entries) = index(Reader::new(data)) else {
        return false;
    };
    let count = entries.len() as u64;
    let (mut end, mut counts_up) = (8 + 16 * count, count > 1);
    for (position, entry) in (0..).zip(entries) {
        let [Ok(key), Ok(size)] = [0, 8].map(|at| entry.u64(at).map(|word| word.value)) else {
            return false;
        };
        counts_up &= key == position;
        end = end.saturating_add(size);
        if size > LARGEST || key > LARGEST {
            return false;
        }
    }
    let length = data.len() as u64;
    end > 8 + 16 * count && (end == length || (counts_up && end > length))
}

/// One blob. The file does not say what its elements are.
struct Blob<'a> {
    key: u64,
    data: Reader<'a>,
}

fn blobs<'a>(file: Reader<'a>, tree: &mut Tree) -> Result<Vec<Blob<'a>>> {
    let entries = index(file)?;
    let mut at = 8 + 16 * tree.number("count", file.u64(0)?);
    let mut blobs = Vec::new();
    for (position, entry) in entries.enumerate() {
        let blob = tree.group(format!("blob {position}"), |tree| {
            let key = tree.number("key", entry.u64(0)?);
            let data = file.window("blob", at, tree.number("size", entry.u64(8)?))?;
            tree.bytes("data", data.range());
            Ok(Blob { key, data })
        });
        let Some(blob) = tree.recover(blob) else {
            break;
        };
        at += blob.data.len();
        blobs.push(blob);
    }
    Ok(blobs)
}

fn read_weights<'a>(file: Reader<'a>, tree: &mut Tree) -> Parsed<'a> {
    Ok(Box::new(Storage(blobs(file, tree)?)))
}

struct Storage<'a>(Vec<Blob<'a>>);

impl Contents for Storage<'_> {
    fn summarize(&self, summary: &mut Summary) {
        let row = |Blob { key, data }: &Blob<'_>| {
            [
                (*key).into(),
                Cell::Hex(data.offset(0) as u64),
                Cell::Size(data.len()),
            ]
        };
        summary.table("blobs", ["key", "offset", "size"], self.0.iter().map(row));
        summary.note("The file stores no element types: the network that uses it has them.");
    }

    fn json(&self) -> Value {
        let json = |Blob { key, data }: &Blob<'_>| json!({ "offset": data.offset(0), "dtype": null, "size": data.len(), "key": key });
        json!({ "blobs": Value::from_iter(self.0.iter().map(json)) })
    }

    fn parts(&self) -> Vec<Part<'_>> {
        self.0
            .iter()
            .map(|blob| Part::bytes(format!("key-{}", blob.key), "bin", blob.data.data()))
            .collect()
    }
}

struct Net(Value);

impl Net {
    fn layers(&self) -> impl Iterator<Item = &Value> {
        sidecar::elements(&self.0["layers"])
    }

    fn histogram(&self) -> Histogram<'_> {
        Histogram::of(
            self.layers()
                .map(|layer| layer["type"].as_str().unwrap_or("unknown")),
        )
    }
}

impl Contents for Net {
    fn summarize(&self, summary: &mut Summary) {
        summary.fact("version", self.0["format_version"].to_string());
        summary.fact("layers", self.histogram().to_string());
    }

    fn json(&self) -> Value {
        json!({ "version": self.0["format_version"].to_string(), "operations": self.histogram().json() })
    }
}

/// The blobs of an older compiled model, named after the layers that use them. A layer gives a
/// blob's key in a `blob_…` field or under `weights`.
pub(super) fn named_weights(folder: &Folder<'_>, tree: &mut Tree) -> Weights {
    // Each file's own damage is reported with the file.
    let net = read_member(folder, NET_FILE, tree).and_then(|net| sidecar::parse(&net).ok());
    let (Some(net), Some(file)) = (net.map(Net), read_member(folder, WEIGHTS_FILE, tree)) else {
        return Weights::default();
    };
    let blobs = blobs(Reader::new(&file), &mut Tree::default()).unwrap_or_default();
    let by_key: HashMap<_, _> = blobs.iter().map(|blob| (blob.key, blob.data)).collect();
    let mut weights = Vec::new();
    for layer in net.layers() {
        let own = layer
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(field, _)| field.starts_with("blob_"));
        for (field, key) in own.chain(layer["weights"].as_object().into_iter().flatten()) {
            let Some(key) = key.as_u64() else { continue };
            let name = format!("{}.{field}", layer["name"].as_str().unwrap_or("layer"));
            let Some(data) = by_key.get(&key) else {
                let message =
                    format!("`{name}` is the blob with key {key}, which `{WEIGHTS_FILE}` lacks");
                tree.report(Finding::error(Location::Whole, message).in_file(NET_FILE));
                continue;
            };
            weights.push(Weight {
                name: Some(name),
                ty: ShapedType::flat(dtype_of(field), data.data()),
                member: WEIGHTS_FILE.into(),
                file: file.clone(),
                offset: data.offset(0) as u64,
                data: data.range(),
            });
        }
    }
    Weights(weights)
}

/// The element type that a field's name implies; plain bytes if it implies none.
fn dtype_of(field: &str) -> DType {
    match field {
        "blob_weights" | "blob_biases" => DType::F32,
        _ => field
            .rsplit('_')
            .next()
            .and_then(|suffix| suffix.parse().ok())
            .unwrap_or(DType::U8),
    }
}
