//! The weights of a bundle: blobs that a program gives a name and a shape.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;
use std::path::{Component, Path, PathBuf};

use halscope_tensor::{DType, ShapedType, Stats, npy};
use serde_json::{Value, json};

use super::blob::{self, Record};
use super::mil::BlobReference;
use super::stats::{stats_cells, stats_json};
use crate::{Cell, FileData, Finding, Folder, Location, Part, Reader, Summary, Tree};

/// A tensor in one of a bundle's files.
pub(super) struct Weight {
    /// `None` for a blob that nothing refers to.
    pub(super) name: Option<String>,
    pub(super) ty: ShapedType,
    /// The member of the bundle that holds it.
    pub(super) member: String,
    pub(super) file: FileData,
    /// Where the program says that it is.
    pub(super) offset: u64,
    pub(super) data: Range<usize>,
}

#[derive(Default)]
pub(super) struct Weights(pub(super) Vec<Weight>);

impl Weights {
    /// Follows the references of the member `program`, and reports those that disagree with their
    /// blobs.
    pub(super) fn resolve(
        folder: &Folder<'_>,
        program: &str,
        references: &[BlobReference],
        tree: &mut Tree,
    ) -> Self {
        let mut report = |location: Location, message| {
            tree.report(Finding::error(location, message).in_file(program))
        };
        let base = &program[..program.rfind('/').map_or(0, |slash| slash + 1)];
        let mut files = BTreeMap::new();
        let mut seen = HashSet::new();
        let mut weights = Vec::new();
        for reference in references {
            let BlobReference {
                name,
                path,
                offset,
                location,
                ..
            } = reference;
            let Some(member) = reference
                .relative_path()
                .map(|relative| plainly_spelt(&format!("{base}{relative}")))
            else {
                report(
                    *location,
                    format!("`{name}` is in `{path}`, which is not under `@model_path/`"),
                );
                continue;
            };
            let file = files.entry(member.clone()).or_insert_with(|| {
                open(folder, &member)
                    .map_err(|why| report(*location, format!("cannot read `{member}`: {why}")))
                    .ok()
            });
            let Some(file) = file else { continue };
            let reader = Reader::new(file);
            let record = match find_record(reader, *offset) {
                Ok(record) => record,
                Err(why) => {
                    report(
                        *location,
                        format!("`{name}` refers to offset {offset} of `{member}`, {why}"),
                    );
                    continue;
                }
            };
            let ty = declared_type(reference, &record, reader).unwrap_or_else(|disagreement| {
                report(
                    *location,
                    format!("`{name}` {disagreement} (offset {offset} of `{member}`)"),
                );
                record.flat(reader)
            });
            // The functions of a program often repeat each other's constants.
            if seen.insert((path, offset, name)) {
                weights.push(Weight::of_blob(
                    Some(name.clone()),
                    ty,
                    member,
                    file,
                    &record,
                ));
            }
        }

        let named: HashSet<_> = weights
            .iter()
            .map(|weight| (weight.member.clone(), weight.offset))
            .collect();
        for (member, file) in files
            .iter()
            // The other blobs of a shared file are the other stages'.
            .filter(|(member, _)| !member.starts_with("../"))
            .filter_map(|(member, file)| Some((member, file.as_ref()?)))
        {
            let reader = Reader::new(file);
            // The file's own damage is reported with the file.
            for record in blob::records(reader, drop) {
                if record.is_whole(reader) && !named.contains(&(member.clone(), record.offset)) {
                    weights.push(Weight::of_blob(
                        None,
                        record.flat(reader),
                        member.clone(),
                        file,
                        &record,
                    ));
                }
            }
        }
        Self(weights)
    }

    /// Each weight with its statistics, which weights that share a blob share too.
    fn with_stats(&self) -> impl Iterator<Item = (&Weight, Stats)> {
        let mut known = HashMap::new();
        self.0.iter().map(move |weight| {
            let stats = known.entry((&weight.member, weight.offset, weight.ty.dtype()));
            (
                weight,
                *stats.or_insert_with(|| Stats::of_tensor(&weight.ty, weight.bytes())),
            )
        })
    }

    pub(super) fn summarize(&self, summary: &mut Summary) {
        let has_one_file = self
            .0
            .windows(2)
            .all(|pair| pair[0].member == pair[1].member);
        let rows = self.with_stats().map(|(weight, stats)| {
            let [min, max, mean, zeros, nan, inf] = stats_cells(Some(stats));
            let name = weight.name.as_deref().unwrap_or("(not referred to)").into();
            let member = (!has_one_file).then_some(weight.member.as_str()).into();
            let size = Cell::Size(weight.data.len() as u64);
            [
                name,
                weight.ty.to_string().into(),
                member,
                Cell::Hex(weight.offset),
                size,
                min,
                max,
                mean,
                zeros,
                nan,
                inf,
            ]
        });
        let title = match self.0.first() {
            Some(first) if has_one_file => format!("weights in {}", first.member),
            _ => "weights".to_owned(),
        };
        let columns = [
            "name", "type", "file", "offset", "size", "min", "max", "mean", "zeros", "NaN", "inf",
        ];
        summary.table(title, columns, rows);
    }

    pub(super) fn json(&self) -> Value {
        let json = |(weight, stats): (&Weight, _)| {
            json!({
                "name": weight.name,
                "dtype": weight.ty.dtype().name(),
                "shape": weight.ty.shape(),
                "path": weight.member,
                "offset": weight.offset,
                "size": weight.data.len(),
                "stats": stats_json(Some(stats)),
            })
        };
        self.with_stats().map(json).collect()
    }

    pub(super) fn parts(&self) -> Vec<Part<'_>> {
        self.0.iter().map(Weight::part).collect()
    }
}

impl Weight {
    fn of_blob(
        name: Option<String>,
        ty: ShapedType,
        member: String,
        file: &FileData,
        record: &Record,
    ) -> Self {
        Self {
            name,
            ty,
            member,
            file: file.clone(),
            offset: record.offset,
            data: record.data(Reader::new(file)),
        }
    }

    fn bytes(&self) -> &[u8] {
        &self.file[self.data.clone()]
    }

    fn part(&self) -> Part<'_> {
        let unnamed = || {
            format!(
                "blob-{}",
                blob::padded_offset(self.offset, Reader::new(&self.file))
            )
        };
        Part::new(self.name.clone().unwrap_or_else(unnamed), "npy", |out| {
            npy::write(out, &self.ty, self.bytes())
        })
    }
}

/// A path without `.` parts and doubled slashes, so that one file is opened and listed once.
fn plainly_spelt(path: &str) -> String {
    let parts = Path::new(path).components();
    let path: PathBuf = parts.filter(|part| *part != Component::CurDir).collect();
    path.to_string_lossy().into_owned()
}

fn open(folder: &Folder<'_>, member: &str) -> Result<FileData, String> {
    let file = folder.read(member).map_err(|error| error.to_string())?;
    if file.starts_with(b"version https://git-lfs") {
        return Err("it is a Git LFS pointer; run `git lfs pull`".into());
    }
    Ok(file)
}

/// The error continues the sentence "… refers to this offset,".
fn find_record(file: Reader<'_>, offset: u64) -> Result<Record, String> {
    match Record::read(file, offset) {
        Ok(record) if record.is_whole(file) => Ok(record),
        Ok(record) => Err(format!(
            "where a blob of {} bytes runs past the end of the file",
            record.size
        )),
        Err(error) => match Record::read(file, offset.saturating_sub(64)) {
            Ok(record) if record.data_offset == offset => Err(format!(
                "which is a blob's data; its record is at {}",
                record.offset
            )),
            _ => Err(format!("where there is no blob: {}", error.message)),
        },
    }
}

/// The type that the program gives a blob, or how the two disagree.
fn declared_type(
    reference: &BlobReference,
    record: &Record,
    file: Reader<'_>,
) -> Result<ShapedType, String> {
    let (declared, stored) = (&reference.ty, record.flat(file));
    let Some((_, shape)) = declared
        .tensor()
        .filter(|(dtype, _)| dtype.parse::<DType>() == Ok(record.dtype))
    else {
        return Err(format!(
            "is {declared}, but its blob has the dtype {}",
            record.dtype
        ));
    };
    let Some(shape) = shape.iter().copied().collect::<Option<Vec<_>>>() else {
        return Ok(stored);
    };
    let ty = ShapedType::new(shape, record.dtype)
        .ok_or_else(|| format!("is {declared}, which no file could hold"))?;
    if ty.byte_len() != record.size {
        return Err(format!(
            "is {declared}, which takes {} bytes, but its blob has the size {}",
            ty.byte_len(),
            record.size
        ));
    }
    if record.padding_bits > 0 && ty.count() != stored.count() {
        return Err(format!(
            "is {declared}, but its blob has {} elements",
            stored.count()
        ));
    }
    Ok(ty)
}
