//! `.aimodel`: a Core AI asset. It is a folder with `metadata.json`, and for each program its MLIR
//! bytecode (`.mlirb`) and the bytecode's SHA-256 digest (`.hash`).

use serde::Serialize;
use serde_json::{Value, json};

use super::member::read_member;
use super::{join, mlirbc, sidecar};
use crate::{Bundle, Cell, Contents, Finding, Folder, Format, Location, Parsed, Summary, Tree};

const METADATA_FILE: &str = "metadata.json";
const DIGEST_SIZE: usize = 32;

pub(super) const METADATA: Format = Format {
    id: "aimodel-metadata",
    title: "Core AI asset metadata",
    detect: |data| sidecar::has_keys(data, '{', &["assetVersion"]),
    parse: |file, _| Ok(Box::new(Metadata(sidecar::parse(file.data())?))),
};

pub(super) const BUNDLE: Bundle = Bundle {
    id: "aimodel",
    title: "Core AI asset",
    detect: |folder| {
        folder.has_extension("aimodel")
            || (folder.read(METADATA_FILE)).is_ok_and(|file| (METADATA.detect)(&file))
    },
    parse: read,
};

struct Metadata(Value);

impl Contents for Metadata {
    fn summarize(&self, summary: &mut Summary) {
        for (key, value) in self.0.as_object().into_iter().flatten() {
            summary.fact(
                key,
                value
                    .as_str()
                    .map_or_else(|| value.to_string(), str::to_owned),
            );
        }
    }

    fn json(&self) -> Value {
        json!({ "metadata": self.0 })
    }
}

#[derive(Serialize)]
struct Asset {
    metadata: Value,
    members: Vec<Member>,
}

#[derive(Serialize)]
struct Member {
    name: String,
    size: u64,
    holds: Option<String>,
}

fn read(folder: &Folder<'_>, tree: &mut Tree) -> Parsed<'static> {
    // A syntax error in the metadata is reported when that file is read by itself.
    let metadata = read_member(folder, METADATA_FILE, tree).and_then(|it| sidecar::parse(&it).ok());
    let mut members = Vec::new();
    for name in folder.list("").unwrap_or_default() {
        let Some(file) = folder
            .has(&name)
            .then(|| read_member(folder, &name, tree))
            .flatten()
        else {
            continue;
        };
        if name.ends_with(".mlirb") && !(mlirbc::FORMAT.detect)(&file) {
            tree.report(Finding::error(Location::Whole, "is not MLIR bytecode").in_file(&name));
        }
        let holds = if name.ends_with(".hash") && file.len() == DIGEST_SIZE {
            let digits = file.iter().map(|byte| format!("{byte:02x}"));
            Some(format!("SHA-256 digest {}", join(digits, "")))
        } else {
            Format::of(&file).map(|format| format.title.into())
        };
        let size = file.len() as u64;
        members.push(Member { name, size, holds });
    }
    let metadata = metadata.unwrap_or_default();
    Ok(Box::new(Asset { metadata, members }))
}

impl Contents for Asset {
    fn summarize(&self, summary: &mut Summary) {
        summary.fact("version", self.metadata["assetVersion"].as_str());
        summary.fact("producer", self.metadata["producer"].as_str());
        summary.fact("created", self.metadata["creationDate"].as_str());
        let rows = self.members.iter().map(|Member { name, size, holds }| {
            [
                name.as_str().into(),
                Cell::Size(*size),
                holds.as_deref().into(),
            ]
        });
        summary.table("members", ["name", "size", "holds"], rows);
    }

    fn json(&self) -> Value {
        json!(self)
    }
}
