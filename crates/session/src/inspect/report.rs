//! A [`Subject`] in the shape of its JSON, which `docs/json.md` describes key by key.

use std::fmt::{self, Display};
use std::ops::Range;

use halscope_artifact::apple::blob;
use halscope_artifact::scan::{Scan, port_type};
use halscope_artifact::search::{Matches, Tally};
use halscope_artifact::{Claim, Finding, Location, Value};
use serde::{Serialize, Serializer};

use super::Subject;

/// The length of all that a scan looks for.
pub const SCANNED_LENGTH: usize = size_of::<u32>();

/// Bytes as pairs of hex digits, with a separator between them.
pub struct Hex<'a>(pub &'a [u8], pub &'static str);

impl Hex<'_> {
    /// The two digits of one byte.
    pub fn digits(byte: u8) -> [u8; 2] {
        [byte >> 4, byte & 15].map(|digit| b"0123456789abcdef"[usize::from(digit)])
    }
}

impl Display for Hex<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, &byte) in self.0.iter().enumerate() {
            f.write_str(if index == 0 { "" } else { self.1 })?;
            f.write_str(str::from_utf8(&Self::digits(byte)).map_err(|_| fmt::Error)?)?;
        }
        Ok(())
    }
}

impl Serialize for Hex<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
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

impl Serialize for Subject<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        FileReport::new(self).serialize(serializer)
    }
}

#[derive(Serialize)]
struct FileReport<'a> {
    path: String,
    size: u64,
    format: &'static str,
    #[serde(flatten)]
    contents: halscope_artifact::Json,
    findings: Vec<FindingReport<'a>>,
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

impl<'a> FileReport<'a> {
    fn new(subject: &'a Subject<'_>) -> Self {
        Self {
            path: subject.path.display().to_string(),
            size: subject.size,
            format: subject.artifact.map_or("unknown", |it| it.format),
            contents: subject.artifact.map(|it| it.json()).unwrap_or_default(),
            findings: subject.findings().iter().map(FindingReport::from).collect(),
            excerpts: (subject.excerpts.iter())
                .map(|range| excerpt(subject, range))
                .collect(),
            hex: subject.hex.as_ref().map(|range| annotated(subject, range)),
            scan: subject.scan.as_ref().map(|scan| scanned(subject, scan)),
            find: (subject.found.iter())
                .map(|matches| found(subject, matches))
                .collect(),
            extracted: (subject.extracted.iter())
                .map(|path| path.display().to_string())
                .collect(),
        }
    }
}

/// A finding about an artifact.
#[derive(Serialize)]
struct FindingReport<'a> {
    severity: &'static str,
    message: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<&'a str>,
    #[serde(flatten)]
    position: Option<Position>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Position {
    Binary { offset: usize },
    Text { line: u64, column: u64 },
}

impl<'a> From<&'a Finding> for FindingReport<'a> {
    fn from(finding: &'a Finding) -> Self {
        Self {
            severity: finding.severity.name(),
            message: &finding.message,
            file: finding.file.as_deref(),
            position: match finding.location {
                Location::Whole => None,
                Location::Offset(offset) => Some(Position::Binary { offset }),
                Location::Text { line, column } => Some(Position::Text {
                    line: line as u64,
                    column: column as u64,
                }),
            },
        }
    }
}

/// What a field holds, and the name of that value. Bytes that are not decoded have neither.
#[derive(Default, Serialize)]
pub(super) struct Decoded<'a> {
    value: Option<Scalar<'a>>,
    meaning: Option<&'a str>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Scalar<'a> {
    Number(u64),
    Text(&'a str),
}

impl<'a> From<&'a Value> for Decoded<'a> {
    fn from(value: &'a Value) -> Self {
        let (value, meaning) = match value {
            Value::Group | Value::Bytes => (None, None),
            Value::Number(number) | Value::Hex(number) => (Some(Scalar::Number(*number)), None),
            Value::Named(number, name) => (Some(Scalar::Number(*number)), Some(&name[..])),
            Value::Text(text) => (Some(Scalar::Text(text)), None),
        };
        Self { value, meaning }
    }
}

#[derive(Serialize)]
struct Excerpt<'a> {
    offset: usize,
    bytes: Hex<'a>,
}

fn excerpt<'a>(subject: &Subject<'a>, range: &Range<usize>) -> Excerpt<'a> {
    Excerpt {
        offset: range.start,
        bytes: Hex(&subject.data[range.clone()], ""),
    }
}

#[derive(Serialize)]
struct Annotated<'a> {
    #[serde(flatten)]
    excerpt: Excerpt<'a>,
    fields: Lazy<'a, Field<'a>>,
    gaps: Lazy<'a, Gap>,
}

#[derive(Serialize)]
struct Field<'a> {
    path: &'a str,
    offset: usize,
    size: usize,
    #[serde(flatten)]
    decoded: Decoded<'a>,
    evidence: &'static str,
}

#[derive(Serialize)]
struct Gap {
    offset: usize,
    size: usize,
}

fn annotated<'a>(subject: &'a Subject<'_>, range: &'a Range<usize>) -> Annotated<'a> {
    let overlaps = |other: &Range<usize>| other.start < range.end && range.start < other.end;
    let field = |Claim { path, field }: &'a Claim<'a>| Field {
        path,
        offset: field.range.start,
        size: field.range.len(),
        decoded: Decoded::from(&field.value),
        evidence: field.evidence.name(),
    };
    let gap = |gap: Range<usize>| Gap {
        offset: gap.start,
        size: gap.len(),
    };
    let map = subject.map();
    let claims = move || (map.claims().iter()).filter(move |claim| overlaps(&claim.field.range));
    Annotated {
        excerpt: excerpt(subject, range),
        fields: Lazy::new(move || claims().map(field)),
        gaps: Lazy::new(move || map.gaps().filter(overlaps).map(gap)),
    }
}

/// One match, its surroundings, and the field that it lies in.
#[derive(Serialize)]
struct Hit<'a> {
    offset: usize,
    context: Excerpt<'a>,
    field: Option<&'a str>,
}

fn hit<'a>(subject: &'a Subject<'_>, offset: usize, length: usize) -> Hit<'a> {
    Hit {
        offset,
        context: excerpt(subject, &subject.around(offset, length)),
        field: subject.map().at(offset).map(|claim| claim.path.as_str()),
    }
}

#[derive(Serialize)]
struct Scanned<'a> {
    markers: Lazy<'a, Marker<'a>>,
    f32_ones: Hits<'a>,
    dtype_candidates: Vec<Candidate<'a>>,
    port_dtype_fields: Vec<PortField<'a>>,
}

#[derive(Serialize)]
struct Hits<'a> {
    count: usize,
    first: Vec<Hit<'a>>,
}

#[derive(Serialize)]
struct Marker<'a> {
    #[serde(flatten)]
    hit: Hit<'a>,
    record: Option<BlobRecord>,
}

#[derive(Serialize)]
struct BlobRecord {
    dtype: &'static str,
    size: u64,
    data_offset: u64,
}

#[derive(Serialize)]
struct Candidate<'a> {
    code: u32,
    dtype: &'static str,
    numbering: &'static str,
    #[serde(flatten)]
    hits: Hits<'a>,
}

#[derive(Serialize)]
struct PortField<'a> {
    #[serde(flatten)]
    hit: Hit<'a>,
    code: u32,
    dtype: Option<&'static str>,
}

fn scanned<'a>(subject: &'a Subject<'_>, scan: &'a Scan<'_>) -> Scanned<'a> {
    let hit = move |offset| hit(subject, offset, SCANNED_LENGTH);
    let hits = |tally: &Tally| Hits {
        count: tally.count,
        first: tally.first.iter().copied().map(hit).collect(),
    };
    let marker = move |offset| Marker {
        hit: hit(offset),
        record: blob::record_at(subject.data, offset).map(|record| BlobRecord {
            dtype: record.dtype.name(),
            size: record.size,
            data_offset: record.data_offset,
        }),
    };
    let candidates = scan.codes.iter().map(|(code, tally)| Candidate {
        code: code.code,
        dtype: code.dtype.name(),
        numbering: code.numbering,
        hits: hits(tally),
    });
    let ports = scan.ports.first.iter().map(|&offset| PortField {
        hit: hit(offset),
        code: subject.word(offset),
        dtype: port_type(subject.word(offset)).map(|dtype| dtype.name()),
    });
    Scanned {
        markers: Lazy::new(move || scan.markers.offsets().map(marker)),
        f32_ones: hits(&scan.ones),
        dtype_candidates: candidates.collect(),
        port_dtype_fields: ports.collect(),
    }
}

#[derive(Serialize)]
struct Found<'a> {
    pattern: &'a str,
    bytes: Hex<'a>,
    count: usize,
    matches: Lazy<'a, Hit<'a>>,
}

fn found<'a>(subject: &'a Subject<'_>, matches: &'a Matches<'_>) -> Found<'a> {
    let bytes = matches.pattern().bytes();
    let hit = move |offset| hit(subject, offset, bytes.len());
    Found {
        pattern: matches.pattern().text(),
        bytes: Hex(bytes, ""),
        count: matches.count(),
        matches: Lazy::new(move || matches.offsets().take(subject.max_listed).map(hit)),
    }
}
