//! Espresso, the engine under older Core ML models: its weights, and the JSON net that names them.

use std::collections::{HashMap, HashSet};

use halscope_tensor::{DType, ShapedType};
use serde_json::{Value, json};

use super::member::read_member;
use super::weights::{Weight, Weights};
use super::{Histogram, clipped, sidecar};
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
    detect: is_net,
    parse: |file, _| Ok(Box::new(Net(sidecar::parse(file.data())?))),
};

/// The version may come after all the layers, far beyond the start of a large file.
fn is_net(data: &[u8]) -> bool {
    ["format_version", "debug_info"]
        .into_iter()
        .any(|key| sidecar::has_keys(data, '{', &["layers", "top", key]))
}

/// A count, that many pairs of key and size, and then the data in order.
fn index(file: Reader<'_>) -> Result<impl ExactSizeIterator<Item = Reader<'_>>> {
    file.records("index", 8, file.u64(0)?.value, 16)
}

/// There is no magic number. The sizes must add up to the file's; or, for a file that was cut
/// short, the keys must count up from 0.
fn is_weights(data: &[u8]) -> bool {
    const MAX_KEY_OR_SIZE: u64 = 1 << 40;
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
        if size > MAX_KEY_OR_SIZE || key > MAX_KEY_OR_SIZE {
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
    fn version(&self) -> Option<String> {
        self.0.get("format_version").map(Value::to_string)
    }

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
        summary.fact("version", self.version());
        summary.fact("layers", self.histogram().to_string());
    }

    fn json(&self) -> Value {
        json!({ "version": self.version(), "operations": self.histogram().json() })
    }
}

/// The blobs of an older compiled model, named after the layers that use them.
pub(super) fn named_weights(folder: &Folder<'_>, tree: &mut Tree) -> Weights {
    // Each file's own damage is reported with the file.
    let net = read_member(folder, NET_FILE, tree).and_then(|net| sidecar::parse(&net).ok());
    let (Some(net), Some(file)) = (net.map(Net), read_member(folder, WEIGHTS_FILE, tree)) else {
        return Weights::default();
    };
    let blobs = blobs(Reader::new(&file), &mut Tree::default()).unwrap_or_default();
    let by_key: HashMap<_, _> = blobs.iter().map(|blob| (blob.key, blob.data)).collect();
    let weight = |name, ty, data: Reader<'_>| Weight {
        name,
        functions: Vec::new(),
        ty,
        member: WEIGHTS_FILE.into(),
        file: file.clone(),
        offset: data.offset(0) as u64,
        data: data.range(),
    };
    let (mut weights, mut named) = (Vec::new(), HashSet::new());
    for layer in net.layers() {
        let owner = clipped(layer["name"].as_str().unwrap_or("layer"));
        for (field, key) in blob_keys(layer) {
            let name = format!("{owner}.{field}");
            let Some(&data) = by_key.get(&key) else {
                let message =
                    format!("`{name}` is the blob with key {key}, which `{WEIGHTS_FILE}` lacks");
                tree.report(Finding::error(Location::Whole, message).in_file(NET_FILE));
                continue;
            };
            named.insert(key);
            weights.push(weight(Some(name), type_of(layer, field, data), data));
        }
    }
    // Blobs of zeros stand between the others to align them.
    let is_padding = |data: Reader<'_>| data.data().iter().all(|&byte| byte == 0);
    let others = blobs
        .iter()
        .filter(|blob| !named.contains(&blob.key) && !is_padding(blob.data));
    weights
        .extend(others.map(|&Blob { data, .. }| {
            weight(None, ShapedType::flat(DType::U8, data.data()), data)
        }));
    Weights(weights)
}

/// A layer gives a blob's key in a field named `blob_…` or `…_blob`, or under `weights`.
fn blob_keys(layer: &Value) -> impl Iterator<Item = (&str, u64)> {
    let [own, weights] =
        [layer, &layer["weights"]].map(|object| object.as_object().into_iter().flatten());
    own.filter(|(field, _)| field.starts_with("blob_") || field.ends_with("_blob"))
        .chain(weights)
        .filter_map(|(field, key)| Some((field.as_str(), key.as_u64()?)))
}

/// A kernel has its layer's shape, if that fits the blob. Everything else is a vector.
fn type_of(layer: &Value, field: &str, data: Reader<'_>) -> ShapedType {
    let dtype = dtype_of(field)
        .filter(|dtype| data.len().is_multiple_of(dtype.size() as u64))
        .unwrap_or(DType::U8);
    kernel_shape(layer)
        .filter(|_| field.contains("weights") || field.starts_with("W_"))
        .and_then(|shape| ShapedType::new(shape, dtype))
        .filter(|ty| ty.byte_len() == data.len())
        .unwrap_or_else(|| ShapedType::flat(dtype, data.data()))
}

fn kernel_shape(layer: &Value) -> Option<Vec<u64>> {
    let number = |field: &str| layer[field].as_u64();
    match layer["type"].as_str()? {
        "inner_product" => Some(vec![number("nC")?, number("nB")?]),
        "convolution" => {
            let inputs = number("K")?.checked_div(number("n_groups").unwrap_or(1))?;
            Some(vec![number("C")?, inputs, number("Ny")?, number("Nx")?])
        }
        _ => None,
    }
}

/// The element type that a field's name implies.
fn dtype_of(field: &str) -> Option<DType> {
    match field {
        "blob_weights"
        | "blob_biases"
        | "quantization_ranges_blob"
        | "per_ch_qscale"
        | "per_ch_qbias" => Some(DType::F32),
        "W_S8" => Some(DType::I8),
        _ => field
            .rsplit_once('_')?
            .1
            .parse()
            .ok()
            .filter(|dtype: &DType| !dtype.is_packed()),
    }
}
