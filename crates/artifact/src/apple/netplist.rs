//! `net.plist`: the network description that the Neural Engine's compiler takes besides MIL.

use std::io::Cursor;

use halscope_tensor::DType;
use plist::stream::{BinaryReader, Event, OwnedEvent, XmlReader};
use plist::{Dictionary, Value as Plist};
use serde_json::{Value, json};

use super::text::{self, Locator};
use super::{Histogram, MAX_DEPTH, abridged_table, clipped, join};
use crate::{Cell, Contents, Error, Finding, Format, Location, Parsed, Reader, Summary, Tree};

const BINARY_MAGIC: &[u8] = b"bplist00";

pub(super) const FORMAT: Format = Format {
    id: "net-plist",
    title: "Neural Engine network description",
    detect: is_net,
    parse: read,
};

fn is_net(data: &[u8]) -> bool {
    if data.starts_with(BINARY_MAGIC) {
        return memchr::memmem::find(data, b"Networks").is_some();
    }
    let head = text::to_utf8(text::head(data));
    head.trim_start().starts_with('<')
        && head.contains("<plist")
        && text::to_utf8(data).contains(">Networks<")
}

fn read<'a>(file: Reader<'a>, tree: &mut Tree) -> Parsed<'a> {
    let (root, error) = parse(file.data());
    let is_whole = error.is_none();
    tree.recover(error.map_or(Ok(()), Err));
    let root = root.and_then(Plist::into_dictionary).unwrap_or_default();
    let mut missing = Vec::new();
    let networks = members(&root, "Networks", &mut missing).into_iter();
    let networks = networks
        .map(|(name, network)| Network::read(name, network, &mut missing))
        .collect();
    for message in missing.into_iter().filter(|_| is_whole) {
        tree.report(Finding::warning(Location::Whole, message));
    }
    Ok(Box::new(Description {
        version: string(&root, "Version"),
        networks,
    }))
}

/// Returns as much of the list as came before the error, if there is one.
fn parse(data: &[u8]) -> (Option<Plist>, Option<Error>) {
    if data.starts_with(BINARY_MAGIC) {
        let mut cursor = Cursor::new(data);
        let (root, error) = build(BinaryReader::new(&mut cursor), data.len());
        (
            root,
            error.map(|message| Error::at(data.len().min(cursor.position() as usize), message)),
        )
    } else {
        let text = text::to_utf8(data);
        let mut rest = text.as_bytes();
        let (root, error) = build(XmlReader::new(&mut rest), text.len());
        let location = || Locator::new(&text).locate(text.len() - rest.len());
        (root, error.map(|message| Error::at(location(), message)))
    }
}

/// Builds the tree within bounds: a binary list can refer to one object any number of times, and
/// so stand for a tree that is exponentially larger than its `size`.
fn build(
    events: impl Iterator<Item = Result<OwnedEvent, plist::Error>>,
    size: usize,
) -> (Option<Plist>, Option<String>) {
    const MAX_GROWTH: usize = 64;
    let mut builder = Builder::default();
    let mut budget = MAX_GROWTH * size;
    let mut add = |event: Result<OwnedEvent, plist::Error>| {
        let event = event.map_err(|error| format!("not a valid property list: {error}"))?;
        let cost = match &event {
            Event::String(text) => text.len(),
            Event::Data(bytes) => bytes.len(),
            _ => 0,
        };
        budget = budget.checked_sub(8 + cost).ok_or(format!(
            "shared objects expand the list more than {MAX_GROWTH} times"
        ))?;
        builder.add(event)
    };
    let mut error = events.map(&mut add).find_map(Result::err);
    while !builder.open.is_empty() {
        error.get_or_insert_with(|| "the property list is cut short".into());
        _ = builder.add(Event::EndCollection);
    }
    (builder.root, error)
}

#[derive(Default)]
struct Builder {
    /// The collections that have not ended, each dictionary with the key that awaits its value.
    open: Vec<(Plist, Option<String>)>,
    root: Option<Plist>,
}

impl Builder {
    fn add(&mut self, event: OwnedEvent) -> Result<(), String> {
        let value = match event {
            Event::StartArray(_) => return self.start(Vec::new().into()),
            Event::StartDictionary(_) => return self.start(Dictionary::new().into()),
            Event::EndCollection => {
                self.open
                    .pop()
                    .ok_or("a collection ends that never began")?
                    .0
            }
            Event::String(text) => text.into_owned().into(),
            Event::Integer(number) => Plist::Integer(number),
            // Nothing here looks at values of other kinds.
            _ => false.into(),
        };
        match self.open.last_mut() {
            Some((Plist::Array(items), _)) => items.push(value),
            Some((Plist::Dictionary(entries), pending)) => match pending.take() {
                Some(key) => _ = entries.insert(key, value),
                None => {
                    *pending = Some(
                        value
                            .into_string()
                            .ok_or("a dictionary has a value without a key")?,
                    )
                }
            },
            _ => self.root = Some(value),
        }
        Ok(())
    }

    fn start(&mut self, collection: Plist) -> Result<(), String> {
        if self.open.len() == MAX_DEPTH {
            return Err(format!("nested more than {MAX_DEPTH} deep"));
        }
        self.open.push((collection, None));
        Ok(())
    }
}

/// A string, or each string of an array.
fn strings<'a>(parent: &'a Dictionary, key: &str) -> Vec<&'a str> {
    let items = parent.get(key).map(|value| {
        value
            .as_array()
            .map_or(std::slice::from_ref(value), Vec::as_slice)
    });
    items
        .into_iter()
        .flatten()
        .filter_map(Plist::as_string)
        .collect()
}

fn string(parent: &Dictionary, key: &str) -> Option<String> {
    Some(clipped(parent.get(key)?.as_string()?).to_owned())
}

fn number(parent: &Dictionary, key: &str) -> Option<u64> {
    parent.get(key)?.as_unsigned_integer()
}

/// An element type as MLIR spells it.
fn dtype(parent: &Dictionary, key: &str) -> Option<String> {
    string(parent, key).map(|name| {
        name.parse()
            .map_or(name, |dtype: DType| dtype.name().into())
    })
}

/// The dictionaries whose names `list` gives, each once.
fn members<'a>(
    parent: &'a Dictionary,
    list: &str,
    missing: &mut Vec<String>,
) -> Vec<(&'a str, &'a Dictionary)> {
    let mut seen = std::collections::HashSet::new();
    let member = |name| {
        let found = parent.get(name).and_then(Plist::as_dictionary);
        if found.is_none() {
            missing.push(format!("`{list}` names `{name}`, which has no dictionary"));
        }
        Some((name, found?))
    };
    strings(parent, list)
        .into_iter()
        .filter(|&name| seen.insert(name))
        .filter_map(member)
        .collect()
}

struct Description {
    version: Option<String>,
    networks: Vec<Network>,
}

struct Network {
    name: String,
    ports: Vec<Port>,
    units: Vec<Unit>,
    weights: Vec<String>,
}

struct Port {
    name: String,
    direction: &'static str,
    dtype: Option<String>,
    /// N, C, H and W. The compiler works out an output's.
    shape: Option<[u64; 4]>,
    /// The strides of batch, depth, plane and row, where they are set.
    strides: [Option<u64>; 4],
}

const STRIDES: [&str; 4] = ["Batch", "Depth", "Plane", "Row"];

struct Unit {
    name: String,
    kind: String,
    inputs: Vec<String>,
    dtype: Option<String>,
}

impl Network {
    fn read(name: &str, network: &Dictionary, missing: &mut Vec<String>) -> Self {
        let mut ports = Vec::new();
        for (side, direction) in [("Input", "input"), ("Output", "output")] {
            for (name, port) in members(network, &format!("{side}s"), missing) {
                let extents = ["BatchSize", "InputChannels", "InputHeight", "InputWidth"]
                    .map(|key| number(port, key));
                let source = || {
                    network
                        .get(strings(port, "Bottom").first()?)?
                        .as_dictionary()
                };
                ports.push(Port {
                    name: name.into(),
                    direction,
                    dtype: dtype(port, &format!("{side}Type"))
                        .or_else(|| dtype(source()?, "OutputType")),
                    shape: extents
                        .iter()
                        .any(Option::is_some)
                        .then(|| extents.map(|extent| extent.unwrap_or(1))),
                    strides: STRIDES.map(|axis| number(port, &format!("{side}{axis}Stride"))),
                });
            }
        }
        let unit = |(name, unit): (&str, _)| Unit {
            name: name.into(),
            kind: string(unit, "Type").unwrap_or_else(|| "unknown".into()),
            inputs: strings(unit, "Bottom")
                .into_iter()
                .map(Into::into)
                .collect(),
            dtype: dtype(unit, "OutputType"),
        };
        Self {
            name: name.into(),
            ports,
            units: members(network, "Units", missing)
                .into_iter()
                .map(unit)
                .collect(),
            weights: strings(network, "Weights")
                .into_iter()
                .map(Into::into)
                .collect(),
        }
    }

    fn summarize(&self, summary: &mut Summary) {
        summary.fact(
            "units",
            Histogram::of(self.units.iter().map(|unit| unit.kind.as_str())).to_string(),
        );
        summary.fact(
            "weights",
            (!self.weights.is_empty()).then(|| self.weights.join(", ")),
        );
        let rows = self.ports.iter().map(|port| {
            let [batch, depth, plane, row] = port.strides.map(Cell::from);
            let shape = port.shape.map(|shape| join(shape, "x")).into();
            [
                port.name.as_str().into(),
                port.direction.into(),
                port.dtype.clone().into(),
                shape,
                batch,
                depth,
                plane,
                row,
            ]
        });
        let columns = [
            "name",
            "direction",
            "dtype",
            "NxCxHxW",
            "batch stride",
            "depth stride",
            "plane stride",
            "row stride",
        ];
        summary.table("ports", columns, rows);
        let rows = self.units.iter().map(
            |Unit {
                 name,
                 kind,
                 inputs,
                 dtype,
             }| {
                [
                    name.as_str().into(),
                    kind.as_str().into(),
                    dtype.clone().into(),
                    inputs.join(", ").into(),
                ]
            },
        );
        abridged_table(
            summary,
            "units",
            ["name", "type", "OutputType", "reads"],
            rows,
        );
    }

    fn json(&self) -> Value {
        let ports = self.ports.iter().map(|Port { name, direction, dtype, shape, strides }| {
            let strides = Value::from_iter(STRIDES.map(str::to_lowercase).into_iter().zip(*strides));
            json!({ "name": name, "direction": direction, "dtype": dtype, "shape": shape, "strides": strides })
        });
        let units = (self.units.iter()).map(
            |Unit {
                 name,
                 kind,
                 inputs,
                 dtype,
             }| json!({ "name": name, "type": kind, "dtype": dtype, "inputs": inputs }),
        );
        json!({
            "name": self.name,
            "ports": Value::from_iter(ports),
            "units": Value::from_iter(units),
            "weights": self.weights,
        })
    }
}

impl Contents for Description {
    fn summarize(&self, summary: &mut Summary) {
        summary.fact("version", self.version.as_deref());
        for network in &self.networks {
            summary.section(format!("network {}", network.name), |summary| {
                network.summarize(summary)
            });
        }
    }

    fn json(&self) -> Value {
        json!({ "version": self.version, "networks": Value::from_iter(self.networks.iter().map(Network::json)) })
    }
}
