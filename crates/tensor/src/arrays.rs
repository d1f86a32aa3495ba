//! The arrays in a `.npy`, `.npz` or `.safetensors` file, which is told by its content.
//!
//! Listing reads only headers. An array's bytes are read when they are asked for, and come
//! little-endian and in row-major order, whatever order the file has them in.

use std::borrow::Cow;
use std::io::{self, Cursor, Read};

use safetensors::{Dtype, SafeTensors};
use zip::{CompressionMethod, ZipArchive};

use crate::npy::{self, Header};
use crate::{DType, ShapedType};

/// The elements in each of [`Array::pieces`]. They are a whole number of bytes in every type.
pub const PIECE_ELEMENTS: usize = 1 << 20;
/// Elements larger than this, such as long strings, are not kept whole within a piece.
const MAX_ELEMENT_BITS: u64 = 256;

type Archive<'a> = ZipArchive<Cursor<&'a [u8]>>;

/// Why an array file could not be read.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// It starts as none of the formats does.
    #[error("not a .npy, .npz or .safetensors file")]
    UnknownFormat,
    /// One array is damaged, or of an element type that is not a number.
    #[error("array {name}: {fault}")]
    Array {
        /// The array's name.
        name: String,
        /// What is wrong with it.
        fault: npy::Error,
    },
    /// The ZIP archive is damaged, or compressed in a way that NumPy does not write.
    #[error("cannot read the .npz archive: {0}")]
    Npz(String),
    /// The header is damaged, or does not match the file's size.
    #[error("cannot read the .safetensors header: {0}")]
    Safetensors(String),
}

fn npz_error(error: impl ToString) -> Error {
    Error::Npz(error.to_string())
}

/// One array of a file.
#[derive(Clone, Debug)]
pub struct Array<'a> {
    /// Its name. The arrays of a `.npy` file are named by their places, from `0`.
    pub name: String,
    header: Header,
    /// Its elements as the file has them, unless they are compressed.
    in_file: Option<&'a [u8]>,
    /// The archive and the index of the member that holds it, for a `.npz` file.
    member: Option<(Archive<'a>, usize)>,
    byte_len: u64,
}

/// The arrays of a file, in the order in which it holds them.
pub fn list(file: &[u8]) -> Result<Vec<Array<'_>>, Error> {
    match file {
        _ if file.starts_with(npy::MAGIC) => list_npy(file),
        [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => list_npz(file),
        [_, _, _, _, 0, 0, 0, 0, b'{', ..] => list_safetensors(file),
        _ => Err(Error::UnknownFormat),
    }
}

/// Saving to one open file several times, as IREE's `--output=+FILE` does, appends arrays.
fn list_npy(mut rest: &[u8]) -> Result<Vec<Array<'_>>, Error> {
    let mut arrays = Vec::new();
    while !rest.is_empty() && (rest.starts_with(npy::MAGIC) || npy::MAGIC.starts_with(rest)) {
        let size = rest.len() as u64;
        let mut array = Array::from_npy(arrays.len().to_string(), &mut rest, size)?;
        let (data, after) = rest.split_at(array.byte_len as usize);
        (array.in_file, rest) = (Some(data), after);
        arrays.push(array);
    }
    Ok(arrays)
}

fn list_npz(file: &[u8]) -> Result<Vec<Array<'_>>, Error> {
    let archive = ZipArchive::new(Cursor::new(file)).map_err(npz_error)?;
    let (mut reading, mut arrays) = (archive.clone(), Vec::new());
    for index in 0..archive.len() {
        let mut member = reading.by_index(index).map_err(npz_error)?;
        let name = member.name().to_owned();
        let Some(name) = name.strip_suffix(".npy") else {
            continue;
        };
        let size = member.size();
        let mut array = Array::from_npy(name.to_owned(), &mut member, size)?;
        if member.compression() == CompressionMethod::Stored {
            let start = member.data_start().map(|at| at + array.header.size);
            let rest = start.and_then(|start| file.get(start as usize..));
            array.in_file = rest.and_then(|rest| rest.get(..array.byte_len as usize));
        }
        array.member = Some((archive.clone(), index));
        arrays.push(array);
    }
    if arrays.is_empty() && !archive.is_empty() {
        return Err(npz_error("none of its members is a .npy file"));
    }
    Ok(arrays)
}

fn list_safetensors(file: &[u8]) -> Result<Vec<Array<'_>>, Error> {
    let (header_len, metadata) =
        SafeTensors::read_metadata(file).map_err(|error| Error::Safetensors(error.to_string()))?;
    // The library has checked that the tensors fill the rest of the file exactly.
    let data = &file[size_of::<u64>() + header_len..];
    let mut tensors = Vec::from_iter(metadata.tensors());
    tensors.sort_by(|a, b| (a.1.data_offsets, &a.0).cmp(&(b.1.data_offsets, &b.0)));
    let arrays = tensors.into_iter().map(|(name, info)| {
        let bytes = &data[info.data_offsets.0..info.data_offsets.1];
        let header = Header {
            element_type: info.dtype.to_string(),
            dtype: dtype_of(info.dtype),
            element_bits: Some(info.dtype.bitsize() as u64),
            shape: info.shape.iter().map(|&extent| extent as u64).collect(),
            ..Header::default()
        };
        Array {
            name,
            header,
            in_file: Some(bytes),
            member: None,
            byte_len: bytes.len() as u64,
        }
    });
    Ok(arrays.collect())
}

fn dtype_of(dtype: Dtype) -> Option<DType> {
    Some(match dtype {
        Dtype::BOOL => DType::I1,
        Dtype::C64 => DType::C64,
        Dtype::F4 => DType::F4E2M1FN,
        Dtype::F6_E2M3 => DType::F6E2M3FN,
        Dtype::F6_E3M2 => DType::F6E3M2FN,
        Dtype::F8_E4M3 => DType::F8E4M3FN,
        Dtype::F8_E8M0 => DType::F8E8M0FNU,
        // The others differ from MLIR's names by no more than an underscore.
        _ => return dtype.to_string().replace('_', "").parse().ok(),
    })
}

impl<'a> Array<'a> {
    /// Reads the header at the start of a `.npy` stream of `size` bytes.
    fn from_npy(name: String, stream: &mut impl Read, size: u64) -> Result<Self, Error> {
        let read = Header::read(stream).and_then(|header| Ok((header.data_len(size)?, header)));
        match read {
            Ok((byte_len, header)) => Ok(Self {
                name,
                header,
                in_file: None,
                member: None,
                byte_len,
            }),
            Err(fault) => Err(Error::Array { name, fault }),
        }
    }

    fn error(&self, fault: npy::Error) -> Error {
        let name = self.name.clone();
        Error::Array { name, fault }
    }

    /// Its shape and element type. An array of strings or records has none, but has bytes.
    pub fn ty(&self) -> Result<ShapedType, Error> {
        self.header.ty().map_err(|fault| self.error(fault))
    }

    /// Whether the file gives only the size of an element. See [`npy::Array::untyped`].
    pub fn is_untyped(&self) -> bool {
        self.header.untyped
    }

    /// The bytes that its elements take.
    pub fn byte_len(&self) -> u64 {
        self.byte_len
    }

    /// Its bytes within the file, unless they are compressed or in another order there. The
    /// checksum that a `.npz` file has of them is not looked at.
    pub fn in_place(&self) -> Option<&'a [u8]> {
        self.in_file.filter(|_| self.header.is_in_order())
    }

    /// All its bytes: [`in_place`](Self::in_place), or else a copy.
    pub fn data(&self) -> Result<Cow<'a, [u8]>, Error> {
        if let Some(bytes) = self.in_place() {
            return Ok(bytes.into());
        }
        let mut all = Vec::new();
        self.pieces(|piece| all.extend_from_slice(piece))?;
        Ok(all.into())
    }

    /// Gives its bytes to `take`, [`PIECE_ELEMENTS`] elements at a time, and checks a `.npz`
    /// file's checksum. Only an array in column-major order is held in memory whole.
    pub fn pieces(&self, mut take: impl FnMut(&[u8])) -> Result<(), Error> {
        let header = &self.header;
        let bits = header.element_bits.unwrap_or(8).clamp(1, MAX_ELEMENT_BITS);
        let piece_len = PIECE_ELEMENTS / 8 * bits as usize;
        if header.is_in_order() {
            return self.raw_pieces(piece_len, take);
        }
        if !header.is_column_major() {
            return self.raw_pieces(piece_len, |raw| take(&header.put_in_order(raw)));
        }
        let mut raw = Vec::new();
        self.raw_pieces(piece_len, |piece| raw.extend_from_slice(piece))?;
        header.put_in_order(&raw).chunks(piece_len).for_each(take);
        Ok(())
    }

    /// The same in the file's own order.
    fn raw_pieces(&self, piece_len: usize, mut take: impl FnMut(&[u8])) -> Result<(), Error> {
        let Some((mut archive, index)) = self.member.clone() else {
            let bytes = self.in_file.unwrap_or_default();
            bytes.chunks(piece_len).for_each(take);
            return Ok(());
        };
        let damaged = |error: io::Error| npz_error(format!("array {}: {error}", self.name));
        let mut member = archive.by_index(index).map_err(npz_error)?;
        Header::read(&mut member).map_err(|fault| self.error(fault))?;
        let mut left = self.byte_len as usize;
        let mut buffer = vec![0; piece_len.min(left)];
        while left > 0 {
            let piece = &mut buffer[..piece_len.min(left)];
            member.read_exact(piece).map_err(damaged)?;
            left -= piece.len();
            take(piece);
        }
        // The checksum is compared when the member's end is read.
        io::copy(&mut member, &mut io::sink()).map_err(damaged)?;
        Ok(())
    }
}
