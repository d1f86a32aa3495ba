//! Where the framework's tensors come from: array files, memory, or an ONNX model.

use std::cmp::Ordering;
use std::fs;
use std::io::{BufWriter, Seek, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use halscope_replay::layers::Layer;
use halscope_replay::toolchain::{OnnxInput, Toolchain};
use halscope_tensor::{ShapedType, arrays, npy};

use crate::replaying::on_signal;
use crate::{Error, Input, Replayer, Result, ToolPaths};

/// The named tensors of a framework, or the model that will give them.
pub struct Reference(pub(super) Origin);

pub(super) enum Origin {
    Arrays(Arrays),
    Onnx(PathBuf, ToolPaths),
}

/// Arrays that can be read at any place, without being resident.
#[derive(Default)]
pub(super) struct Arrays {
    files: Vec<Input>,
    entries: Vec<Entry>,
    /// Whether they are in the framework's own order.
    pub(super) is_ordered: bool,
    /// What was assumed or left out.
    pub(super) notes: Vec<String>,
}

struct Entry {
    name: String,
    ty: ShapedType,
    /// An index into [`Arrays::files`].
    file: usize,
    range: Range<usize>,
}

impl Reference {
    /// Opens a `.npz`, `.safetensors` or `.npy` file, a folder of `.npy` files, or a `.onnx` model.
    pub fn open(path: &Path, tools: &ToolPaths) -> Result<Self> {
        if has_extension(path, "onnx") {
            Input::open_stream(path)?;
            return Ok(Self(Origin::Onnx(path.to_owned(), tools.clone())));
        }
        Ok(Self(Origin::Arrays(Arrays::open(path)?)))
    }

    /// Takes names, types and row-major bytes, in the order in which they were computed.
    pub fn from_arrays(
        arrays: impl IntoIterator<Item = (String, ShapedType, Vec<u8>)>,
    ) -> Result<Self> {
        let mut all = Arrays::default();
        for (name, ty, bytes) in arrays {
            let size = bytes.len() as u64;
            let Some(ty) = ty.stored_in(size) else {
                return Err(Error::LayoutMismatch {
                    item: name,
                    size,
                    ty,
                });
            };
            let (file, range) = (all.files.len(), 0..bytes.len());
            all.entries.push(Entry {
                name,
                ty,
                file,
                range,
            });
            all.files.push(Input::Owned(bytes));
        }
        Ok(Self(Origin::Arrays(all.in_order("the reference", true)?)))
    }
}

impl Arrays {
    fn open(path: &Path) -> Result<Self> {
        let mut all = Self::default();
        if !path.is_dir() {
            let is_ordered = all.add_file(path)?;
            return all.in_order(&Input::name(path), is_ordered);
        }
        let unreadable = |source| Error::Read {
            path: path.to_owned(),
            source,
        };
        for entry in fs::read_dir(path).map_err(unreadable)? {
            let file = entry.map_err(unreadable)?.path();
            if has_extension(&file, "npy") {
                all.add_file(&file)?;
            }
        }
        all.in_order(&Input::name(path), false)
    }

    /// What ONNX Runtime computes from the capture's inputs.
    pub(super) fn of_model(model: &Path, tools: &ToolPaths, replayer: &Replayer) -> Result<Self> {
        let failed = |error| Error::Tool {
            name: Input::name(model),
            error: Box::new(error),
        };
        let toolchain = Toolchain::new(tools, on_signal).map_err(failed)?;
        let computed = replayer.with(|replay| {
            let inputs = replay
                .inputs()
                .into_iter()
                .map(|(bytes, ty)| OnnxInput { bytes, ty });
            let call = replay.program.ir().and_then(|ir| ir.call());
            let shapes = call.map(|call| call.result_shapes.clone());
            toolchain.onnx_layers(model, &Vec::from_iter(inputs), &shapes.unwrap_or_default())
        });
        let computed = computed.map_err(failed)?;
        let mut all = Self {
            notes: computed.notes,
            is_ordered: true,
            ..Self::default()
        };
        all.add_file(&computed.npz)?;
        Ok(all)
    }

    /// Returns whether the format keeps arrays in the order in which they were saved.
    fn add_file(&mut self, path: &Path) -> Result<bool> {
        let unreadable = |source| Error::Reference {
            name: Input::name(path),
            source,
        };
        let file = Input::open(path)?;
        let arrays = arrays::list(&file).map_err(unreadable)?;
        let stem = path
            .file_stem()
            .filter(|_| file.starts_with(npy::MAGIC) && arrays.len() == 1);
        // Compressed arrays, and those in another order, are read once into a nameless file.
        let mut unpacked = None;
        for array in &arrays {
            let name = stem.map_or(array.name.clone(), |it| it.to_string_lossy().into_owned());
            let Ok(ty) = array.ty() else {
                self.notes.push(format!(
                    "the array {name} holds no numbers, and is left out"
                ));
                continue;
            };
            // The nameless file will follow this one in `files`.
            let (index, start) = match array.in_place() {
                Some(bytes) => (0, bytes.as_ptr().addr() - file.as_ptr().addr()),
                None => {
                    let out = match &mut unpacked {
                        Some(out) => out,
                        None => unpacked.insert(BufWriter::new(
                            tempfile::tempfile().map_err(Error::TemporaryFile)?,
                        )),
                    };
                    let mut start = out.stream_position();
                    let copied = array.pieces(|piece| {
                        if let Err(error) = out.write_all(piece) {
                            start = Err(error);
                        }
                    });
                    copied.map_err(unreadable)?;
                    (1, start.map_err(Error::TemporaryFile)? as usize)
                }
            };
            let (file, range) = (
                self.files.len() + index,
                start..start + array.byte_len() as usize,
            );
            self.entries.push(Entry {
                name,
                ty,
                file,
                range,
            });
        }
        drop(arrays);
        let is_ordered = file.starts_with(b"PK") || file.starts_with(npy::MAGIC);
        self.files.push(file);
        if let Some(mut out) = unpacked {
            out.rewind().map_err(Error::TemporaryFile)?;
            let file = out.get_ref();
            let input = Input::map(file).map_or_else(|| Input::drain(file), Ok);
            self.files.push(input.map_err(Error::TemporaryFile)?);
        }
        Ok(is_ordered)
    }

    /// Sorts the arrays by the numbers in their names, unless they are in the order of computation.
    /// `is_ordered` says that they may be. An alphabetical order with `layer10` before `layer2` is not.
    fn in_order(mut self, name: &str, is_ordered: bool) -> Result<Self> {
        if self.entries.is_empty() {
            return Err(Error::EmptyReference {
                name: name.to_owned(),
            });
        }
        let order = |a: &Entry, b: &Entry| by_numbers(&a.name, &b.name);
        let is_alphabetical = self.entries.is_sorted_by_key(|it| it.name.clone());
        let is_sorted_wrongly =
            is_alphabetical && !self.entries.is_sorted_by(|a, b| order(a, b).is_le());
        self.is_ordered = is_ordered && !is_sorted_wrongly;
        if !self.is_ordered {
            self.entries.sort_by(order);
        }
        Ok(self)
    }

    pub(super) fn layers(&self) -> Vec<Layer<'_>> {
        Vec::from_iter(self.entries.iter().map(|entry| Layer {
            name: &entry.name,
            ty: &entry.ty,
            bytes: &self.files[entry.file][entry.range.clone()],
        }))
    }

    /// Lets the pages of one array leave resident memory.
    pub(super) fn release(&self, index: usize) {
        let Entry { file, range, .. } = &self.entries[index];
        self.files[*file].release(&self.files[*file][range.clone()]);
    }
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension()
        .is_some_and(|it| it.eq_ignore_ascii_case(extension))
}

/// Puts `layer2` before `layer10`.
fn by_numbers(a: &str, b: &str) -> Ordering {
    fn parts(name: &str) -> impl Iterator<Item = (usize, &[u8])> {
        let runs = name
            .as_bytes()
            .chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit());
        runs.map(|run| (run.len(), run))
    }
    parts(a).cmp(parts(b))
}
