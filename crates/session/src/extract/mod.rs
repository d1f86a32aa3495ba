//! Writing a capture's executables, inputs, weights and IR to files.

mod items;

use std::io::Write;
use std::path::Path;
use std::str::FromStr;

use halscope_analysis::{Selector, Span};
use halscope_rewrite::StoredIr;
use halscope_tensor::{DType, ShapedType, npy};
use serde::Serialize;

use self::items::Item;
use crate::parameters::Parameters;
use crate::progress::Meter;
use crate::{Damage, Error, FilePosition, OnProgress, OutputFolder, Result, Session};

/// The name of the file that holds the [`Manifest`].
pub const MANIFEST: &str = "manifest.json";

/// What to extract. The default is everything, as raw bytes.
#[derive(Clone, Debug, Default)]
pub struct ExtractOptions {
    /// A step chooses the data that it brings in, or the executable that it dispatches.
    pub selector: Selector,
    /// Only these kinds, unless this is empty.
    pub only: Vec<Kind>,
    /// Write inputs and weights as `.npy` of this type, and nothing else.
    pub layout: Option<Layout>,
    /// Replace files that exist.
    pub replace: bool,
}

impl ExtractOptions {
    fn wants(&self, kind: Kind) -> bool {
        (self.only.is_empty() || self.only.contains(&kind))
            && (self.layout.is_none() || matches!(kind, Kind::Input | Kind::Weights))
    }
}

/// What an extracted file holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// Compiled code.
    Executable,
    /// Data that the host supplies.
    Input,
    /// Data from a file, or in a constant buffer.
    Weights,
    /// The compiler's IR, or the imported model that its lines refer to.
    Ir,
}

/// The type that the user gives for data.
#[derive(Clone, Debug)]
pub enum Layout {
    /// As many elements as there are, in one dimension.
    Flat(DType),
    /// Exactly this shape.
    Shaped(ShapedType),
}

impl FromStr for Layout {
    type Err = <ShapedType as FromStr>::Err;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        (text.parse().map(Self::Flat)).or_else(|_| text.parse().map(Self::Shaped))
    }
}

impl Layout {
    /// The type of an item, which must take up all its bytes.
    fn type_of(&self, item: &Item<'_>) -> Result<ShapedType> {
        let ty = match self {
            Self::Flat(dtype) => ShapedType::flat(*dtype, item.bytes),
            Self::Shaped(ty) => ty.clone(),
        };
        if ty.byte_len() != item.bytes.len() as u64 {
            return Err(Error::LayoutMismatch {
                item: item.stem.clone(),
                size: item.bytes.len() as u64,
                ty,
            });
        }
        Ok(ty)
    }
}

/// The files that were written, and where each came from.
#[derive(Clone, Debug, Serialize)]
pub struct Manifest {
    /// The capture's name.
    pub path: String,
    /// The files, apart from the manifest itself.
    pub files: Vec<Entry>,
    /// What could not be extracted.
    #[serde(skip)]
    pub missing: Missing,
}

impl Manifest {
    /// The bytes of data in all the files.
    pub fn size(&self) -> u64 {
        self.files.iter().map(|entry| entry.size).sum()
    }
}

/// What a capture lacks of the data that was asked for.
#[derive(Clone, Debug)]
pub struct Missing {
    /// What is wrong with the file.
    pub damage: Vec<Damage>,
    /// The paths of files whose chosen reads the capture does not embed.
    pub external_files: Vec<String>,
}

/// One extracted file.
#[derive(Clone, Debug, Serialize)]
pub struct Entry {
    /// Its name in the folder.
    pub name: String,
    /// What it holds.
    pub kind: Kind,
    /// The size of its data in bytes.
    pub size: u64,
    /// The fingerprint of its data.
    pub fingerprint: String,
    /// Its type, if it is an `.npy`.
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    pub ty: Option<String>,
    /// The record that brings it in.
    pub record: u64,
    /// Where its data lies in the capture.
    pub capture_offset: u64,
    /// What it is to the program.
    #[serde(flatten)]
    pub origin: Origin,
}

/// Where an extracted file comes from.
#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
pub enum Origin {
    /// An executable that the capture loads.
    Executable {
        /// Its id.
        executable: u64,
        /// The id of the device that loads it.
        device: u64,
        /// The name of its format.
        format: String,
        /// The names of its kernels.
        kernels: Vec<String>,
    },
    /// The data of one step.
    Step {
        /// The step's index.
        step: u64,
        /// Where the data goes.
        target: Span,
        /// Where it was read from, if from a file.
        file: Option<FilePosition>,
        /// Its name in that file, if that is a parameter archive.
        #[serde(skip_serializing_if = "Option::is_none")]
        parameter: Option<String>,
    },
    /// A file that the capture embeds whole.
    File {
        /// The file.
        file: FilePosition,
    },
    /// A section of the stored IR.
    Ir {
        /// For an imported model, the file name that source lines give it.
        #[serde(skip_serializing_if = "Option::is_none")]
        source_name: Option<String>,
    },
}

impl Session {
    /// Writes the chosen items and their manifest to the folder `path`.
    pub fn extract(
        &self,
        path: &Path,
        options: &ExtractOptions,
        on_written: OnProgress<'_>,
    ) -> Result<Manifest> {
        let capture = self.capture()?;
        let mut folder = self.create_folder(path, options.replace, &[])?;
        let mut found = items::find(&capture, &options.selector, &mut Parameters::new(self)?);
        if options.selector.is_everything()
            && let (Some(encoded), Ok(Some(ir))) = (StoredIr::bytes_in(&capture), self.stored_ir())
        {
            found.items.extend(items::of_ir(ir, encoded));
        }
        found.items.retain(|item| options.wants(item.kind));
        found.external.retain(|_| options.wants(Kind::Weights));
        let missing = Missing {
            damage: self.damage(found.run.damage.as_ref())?,
            external_files: (found.external.iter())
                .filter_map(|&id| found.run.objects.file(id))
                .map(|file| file.path().unwrap_or_default().into_owned())
                .collect(),
        };
        let asks_for_something = !options.selector.is_everything() || options.layout.is_some();
        if found.items.is_empty() && asks_for_something {
            let name = self.name();
            return Err(Error::NothingToExtract { name, missing });
        }
        let types = (found.items.iter())
            .map(|item| (options.layout.as_ref().map(|it| it.type_of(item))).transpose())
            .collect::<Result<Vec<_>>>()?;

        let total = found.items.iter().map(|item| item.bytes.len() as u64).sum();
        let mut meter = Meter::new(total, on_written);
        let entries = (found.items.into_iter().zip(types))
            .map(|(item, ty)| self.write_item(item, ty, &mut folder, &mut meter));
        let manifest = Manifest {
            path: self.name(),
            files: entries.collect::<Result<_>>()?,
            missing,
        };
        folder.add(MANIFEST, |to| {
            serde_json::to_writer_pretty(&mut *to, &manifest)?;
            writeln!(to)
        })?;
        folder.commit()?;
        Ok(manifest)
    }

    fn write_item(
        &self,
        item: Item<'_>,
        ty: Option<ShapedType>,
        folder: &mut OutputFolder,
        meter: &mut Meter<'_>,
    ) -> Result<Entry> {
        let input = self.input();
        let extension = ty.as_ref().map_or(item.extension, |_| "npy");
        let name = format!("{}.{extension}", item.stem);
        folder.add(&name, |to| {
            let mut to = input.streaming(meter.wrap(to));
            match &ty {
                Some(ty) => npy::write(&mut to, ty, item.bytes),
                None => to.write_all(item.bytes),
            }
        })?;
        let fingerprint = input.fingerprint(item.bytes);
        input.release(item.bytes);
        let stored = item.compressed.unwrap_or(item.bytes);
        let offset = (stored.as_ptr().addr()).saturating_sub(input.as_ptr().addr());
        Ok(Entry {
            name,
            kind: item.kind,
            size: item.bytes.len() as u64,
            fingerprint: fingerprint.to_string(),
            ty: ty.map(|ty| ty.to_string()),
            record: item.record,
            capture_offset: offset as u64,
            origin: item.origin,
        })
    }
}
