//! The report for programs. It is streamed, since a search can have more matches than fit in memory.

use std::io::{self, Write};
use std::ops::Range;
use std::path::PathBuf;

use halscope_artifact::apple::blob;
use halscope_artifact::scan::{Scan, port_type};
use halscope_artifact::search::{Matches, Tally};
use halscope_artifact::{Claim, Finding, Location};
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::hex::Hex;
use super::subject::Subject;
use super::{Printer, Problem};
use crate::term::Out;

pub(super) struct Json<'a>(Files<'a>);

impl<'a> Json<'a> {
    pub(super) fn new(out: &'a mut Out) -> Self {
        Self(Files::new(out))
    }
}

impl Printer for Json<'_> {
    fn file(&mut self, subject: &Subject<'_>, extracted: &[PathBuf]) -> io::Result<()> {
        self.0.add(&File {
            path: subject.path.display().to_string(),
            size: subject.size,
            format: subject
                .artifact
                .map_or("unknown", |artifact| artifact.format),
            contents: subject
                .artifact
                .map(|artifact| artifact.json())
                .unwrap_or_default(),
            findings: subject.findings().iter().map(finding).collect(),
            excerpts: subject
                .excerpts
                .iter()
                .map(|range| excerpt(subject, range))
                .collect(),
            hex: subject.hex.as_ref().map(|range| hex(subject, range)),
            scan: subject.scan.as_ref().map(|found| scan(subject, found)),
            find: subject
                .found
                .iter()
                .map(|matches| find(subject, matches))
                .collect(),
            extracted: extracted
                .iter()
                .map(|path| path.display().to_string())
                .collect(),
        })
    }

    fn finish(&mut self, problems: &[Problem]) -> io::Result<()> {
        let skipped = problems.iter().map(|Problem { path, message }| {
            json!({ "path": path.display().to_string(), "message": message })
        });
        self.0.finish("skipped", &Value::from_iter(skipped))
    }
}

/// Writes `{"files": [...], ...}` one file at a time.
pub(super) struct Files<'a> {
    out: &'a mut Out,
    count: usize,
}

impl<'a> Files<'a> {
    const OPENING: &'static str = "{\n  \"files\": [";

    pub(super) fn new(out: &'a mut Out) -> Self {
        Self { out, count: 0 }
    }

    pub(super) fn add(&mut self, file: &impl Serialize) -> io::Result<()> {
        write!(
            self.out,
            "{}\n    ",
            if self.count == 0 { Self::OPENING } else { "," }
        )?;
        self.count += 1;
        Ok(serde_json::to_writer_pretty(
            Indented(self.out, b"    "),
            file,
        )?)
    }

    /// Ends the document with one more key.
    pub(super) fn finish(&mut self, key: &'static str, value: &Value) -> io::Result<()> {
        write!(
            self.out,
            "{}],\n  \"{key}\": ",
            if self.count == 0 {
                Self::OPENING
            } else {
                "\n  "
            }
        )?;
        serde_json::to_writer_pretty(Indented(self.out, b"  "), value)?;
        writeln!(self.out, "\n}}")
    }
}

/// Indents each new line. JSON strings hold no raw newlines.
struct Indented<'a>(&'a mut Out, &'static [u8]);

impl Write for Indented<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write_all(bytes)?;
        if bytes.ends_with(b"\n") {
            self.0.write_all(self.1)?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// An array whose items are made while it is written.
pub(super) struct Lazy<'a, T>(Box<dyn Fn() -> Box<dyn Iterator<Item = T> + 'a> + 'a>);

impl<'a, T> Lazy<'a, T> {
    pub(super) fn new<I: Iterator<Item = T> + 'a>(items: impl Fn() -> I + 'a) -> Self {
        Self(Box::new(move || Box::new(items())))
    }
}

impl<T: Serialize> Serialize for Lazy<'_, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0())
    }
}

impl Serialize for Hex<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[derive(Serialize)]
struct File<'a> {
    path: String,
    size: u64,
    format: &'static str,
    #[serde(flatten)]
    contents: halscope_artifact::Json,
    findings: Vec<Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    excerpts: Vec<Excerpt<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    hex: Option<Annotated<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    scan: Option<Scanned<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    find: Vec<Found<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    extracted: Vec<String>,
}

#[derive(Serialize)]
struct Excerpt<'a> {
    offset: usize,
    bytes: Hex<'a>,
}

#[derive(Serialize)]
struct Annotated<'a> {
    #[serde(flatten)]
    excerpt: Excerpt<'a>,
    fields: Lazy<'a, Value>,
    gaps: Lazy<'a, Value>,
}

#[derive(Serialize)]
struct Scanned<'a> {
    markers: Lazy<'a, Value>,
    f32_ones: Value,
    dtype_candidates: Vec<Value>,
    port_dtype_fields: Vec<Value>,
}

#[derive(Serialize)]
struct Found<'a> {
    pattern: &'a str,
    bytes: Hex<'a>,
    count: usize,
    matches: Lazy<'a, Value>,
}

pub(super) fn finding(finding: &Finding) -> Value {
    let mut json = json!({ "severity": finding.severity.name(), "message": finding.message });
    if let Some(file) = &finding.file {
        json["file"] = json!(file);
    }
    match finding.location {
        Location::Whole => {}
        Location::Offset(offset) => json["offset"] = json!(offset),
        Location::Text { line, column } => {
            (json["line"], json["column"]) = (json!(line), json!(column))
        }
    }
    json
}

/// A number, text, or null for bytes that are not decoded.
pub(super) fn value(value: &halscope_artifact::Value) -> Value {
    use halscope_artifact::Value::{Bytes, Group, Hex, Named, Number, Text};
    match value {
        Group | Bytes => Value::Null,
        Number(number) | Hex(number) | Named(number, _) => json!(number),
        Text(text) => json!(text),
    }
}

pub(super) fn meaning(value: &halscope_artifact::Value) -> Option<&str> {
    if let halscope_artifact::Value::Named(_, name) = value {
        Some(name)
    } else {
        None
    }
}

fn excerpt<'a>(subject: &Subject<'a>, range: &Range<usize>) -> Excerpt<'a> {
    Excerpt {
        offset: range.start,
        bytes: Hex(&subject.data[range.clone()], ""),
    }
}

fn hex<'a>(subject: &'a Subject<'_>, range: &'a Range<usize>) -> Annotated<'a> {
    let overlaps = |other: &Range<usize>| other.start < range.end && range.start < other.end;
    let field = |Claim { path, field }: &Claim<'_>| {
        json!({
            "path": path,
            "offset": field.range.start,
            "size": field.range.len(),
            "value": value(&field.value),
            "meaning": meaning(&field.value),
            "evidence": field.evidence.name(),
        })
    };
    let gap = |gap: Range<usize>| json!({ "offset": gap.start, "size": gap.len() });
    let map = subject.map();
    Annotated {
        excerpt: excerpt(subject, range),
        fields: Lazy::new(move || {
            map.claims()
                .iter()
                .filter(move |c| overlaps(&c.field.range))
                .map(field)
        }),
        gaps: Lazy::new(move || map.gaps().filter(overlaps).map(gap)),
    }
}

fn hit(subject: &Subject<'_>, offset: usize, len: usize) -> Value {
    json!({
        "offset": offset,
        "context": excerpt(subject, &subject.around(offset, len)),
        "field": subject.map().at(offset).map(|claim| &claim.path),
    })
}

fn scan<'a>(subject: &'a Subject<'_>, scan: &'a Scan<'_>) -> Scanned<'a> {
    let first = |tally: &Tally| Value::from_iter(tally.first.iter().map(|&at| hit(subject, at, 4)));
    let marker = move |offset| {
        let mut json = hit(subject, offset, 4);
        json["record"] = json!(blob::record_at(subject.data, offset).map(|record| {
            json!({ "dtype": record.dtype.name(), "size": record.size, "data_offset": record.data_offset })
        }));
        json
    };
    let candidates = scan.codes.iter().map(|(code, tally)| {
        json!({
            "code": code.code,
            "dtype": code.dtype.name(),
            "numbering": code.numbering,
            "count": tally.count,
            "first": first(tally),
        })
    });
    let ports = scan.ports.first.iter().map(|&offset| {
        let (mut json, code) = (hit(subject, offset, 4), subject.word(offset));
        json["code"] = json!(code);
        json["dtype"] = json!(port_type(code).map(|dtype| dtype.name()));
        json
    });
    Scanned {
        markers: Lazy::new(move || scan.markers.offsets().map(marker)),
        f32_ones: json!({ "count": scan.ones.count, "first": first(&scan.ones) }),
        dtype_candidates: candidates.collect(),
        port_dtype_fields: ports.collect(),
    }
}

fn find<'a>(subject: &'a Subject<'_>, matches: &'a Matches<'_>) -> Found<'a> {
    let bytes = matches.pattern().bytes();
    let hit = move |offset| hit(subject, offset, bytes.len());
    Found {
        pattern: matches.pattern().text(),
        bytes: Hex(bytes, ""),
        count: matches.count(),
        matches: Lazy::new(move || matches.offsets().take(subject.limit).map(hit)),
    }
}
