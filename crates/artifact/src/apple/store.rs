//! Follows a program's blob references into its weight files.

use std::collections::BTreeMap;
use std::io;
use std::path::{Component, Path, PathBuf};

use halscope_tensor::{DType, ShapedType};

use super::blob::{RECORD_SIZE, Record};
use super::mil::BlobReference;
use crate::{FileData, Folder, Reader};

/// The weight files of one program, each opened when it is first needed.
pub struct Store<'a> {
    folder: Folder<'a>,
    /// The program's folder within the bundle: empty, or ending in a slash.
    base: String,
    /// `None` for a file that cannot be read.
    pub(super) files: BTreeMap<String, Option<FileData>>,
}

/// The blob that a reference leads to.
pub struct Stored {
    /// The member of the bundle that holds it.
    pub member: String,
    pub(super) file: FileData,
    pub(super) record: Record,
    /// The type that the reference declares; after a mismatch, a vector of the record's type.
    pub ty: ShapedType,
    /// How the reference and the blob disagree, as a sentence.
    pub mismatch: Option<String>,
}

/// Why a reference leads to no blob. Each text is a sentence.
pub enum Unresolved {
    /// The weight file is not there.
    Absent(String),
    /// The path is wrong, or the file cannot be read.
    File(String),
    /// The file has no sound record at the offset.
    Record(String),
    /// The file cannot be read, and the error for an earlier reference gave the reason.
    AlreadyReported,
}

impl Stored {
    /// The elements.
    pub fn bytes(&self) -> &[u8] {
        &self.file[self.record.data(Reader::new(&self.file))]
    }
}

impl<'a> Store<'a> {
    /// The store of the program that is the member `program` of `folder`.
    pub fn new(folder: Folder<'a>, program: &str) -> Self {
        Self {
            folder,
            base: program[..program.rfind('/').map_or(0, |slash| slash + 1)].into(),
            files: BTreeMap::new(),
        }
    }

    /// Finds the blob of `reference`, and compares the two.
    pub fn follow(&mut self, reference: &BlobReference) -> Result<Stored, Unresolved> {
        let BlobReference {
            name, path, offset, ..
        } = reference;
        let relative = reference.relative_path().ok_or_else(|| {
            Unresolved::File(format!(
                "`{name}` is in `{path}`, which is not under `@model_path/`"
            ))
        })?;
        let member = normalized(&format!("{}{relative}", self.base));
        let file = self.open(&member)?;
        let reader = Reader::new(&file);
        let record = find_record(reader, *offset).map_err(|why| {
            Unresolved::Record(format!(
                "`{name}` refers to offset {offset} of `{member}`, {why}"
            ))
        })?;
        let (ty, mismatch) = match declared_type(reference, &record, reader) {
            Ok(ty) => (ty, None),
            Err(how) => {
                let mismatch = format!("`{name}` {how} (offset {offset} of `{member}`)");
                (record.flat(reader), Some(mismatch))
            }
        };
        Ok(Stored {
            member,
            file,
            record,
            ty,
            mismatch,
        })
    }

    fn open(&mut self, member: &str) -> Result<FileData, Unresolved> {
        if let Some(known) = self.files.get(member) {
            return known.clone().ok_or(Unresolved::AlreadyReported);
        }
        let opened = self.folder.read(member).map_err(|error| {
            let message = format!("cannot read `{member}`: {error}");
            match error.kind() {
                io::ErrorKind::NotFound => Unresolved::Absent(message),
                _ => Unresolved::File(message),
            }
        });
        self.files
            .insert(member.into(), opened.as_ref().ok().cloned());
        opened
    }
}

/// A path without `.` parts and doubled slashes, so that one file is opened and listed once.
fn normalized(path: &str) -> String {
    let parts = Path::new(path).components();
    let path: PathBuf = parts.filter(|part| *part != Component::CurDir).collect();
    path.to_string_lossy().into_owned()
}

/// The error continues the sentence "… refers to this offset,".
fn find_record(file: Reader<'_>, offset: u64) -> Result<Record, String> {
    match Record::read(file, offset) {
        Ok(record) if record.fits_in(file) => Ok(record),
        Ok(record) => Err(format!(
            "where a blob of {} bytes runs past the end of the file",
            record.size
        )),
        Err(error) => match Record::read(file, offset.saturating_sub(RECORD_SIZE)) {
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
