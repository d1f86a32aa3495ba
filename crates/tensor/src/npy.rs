//! NumPy's `.npy` files.

use std::borrow::Cow;
use std::io::{self, Write};

use crate::decode::BLOCK;
use crate::{DType, ShapedType};

const MAGIC: &[u8] = b"\x93NUMPY";

/// The types that NumPy has, by its codes for them.
const CODES: [(&str, DType); 12] = [
    ("f8", DType::F64),
    ("f4", DType::F32),
    ("f2", DType::F16),
    ("i8", DType::I64),
    ("i4", DType::I32),
    ("i2", DType::I16),
    ("i1", DType::I8),
    ("u8", DType::U64),
    ("u4", DType::U32),
    ("u2", DType::U16),
    ("u1", DType::U8),
    ("b1", DType::I1),
];

/// Why a `.npy` file could not be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The magic number is missing.
    #[error("not a .npy file")]
    NotNpy,
    /// The header is cut short, or lacks the named key.
    #[error("the .npy header has no valid {0}")]
    Header(&'static str),
    /// The elements are not plain numbers.
    #[error("the .npy element type {0:?} is not supported")]
    ElementType(String),
    /// The file ends before the array does.
    #[error("the .npy file has {found} bytes of data, but a {ty} takes {}", ty.byte_len())]
    Truncated {
        /// The type that the header gives.
        ty: ShapedType,
        /// The bytes after the header.
        found: usize,
    },
}

/// The array in a `.npy` file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Array<'a> {
    /// Its shape and element type.
    pub ty: ShapedType,
    /// Its elements, little-endian and in row-major order whatever the file's order.
    pub data: Cow<'a, [u8]>,
    /// Whether the file gives only the size of an element, as it does for the types of the
    /// `ml_dtypes` package. Two bytes then read as `bf16`, and one as `ui8`.
    pub untyped: bool,
}

/// The type in which [`write`] stores elements of `dtype`. For a type that NumPy lacks, this is
/// the narrowest that it has which holds every value.
pub(crate) fn stored_as(dtype: DType) -> DType {
    match dtype {
        _ if CODES.iter().any(|&(_, known)| known == dtype) => dtype,
        _ if dtype.is_float() => DType::F32,
        _ if dtype.is_signed_integer() => DType::I8,
        _ => DType::U8,
    }
}

/// Writes the tensor at the start of `bytes`, as `numpy.save` would. See `stored_as`.
pub fn write(out: &mut (impl Write + ?Sized), ty: &ShapedType, bytes: &[u8]) -> io::Result<()> {
    let Some(bytes) = usize::try_from(ty.byte_len())
        .ok()
        .and_then(|len| bytes.get(..len))
    else {
        let message = format!("a {ty} takes {} bytes, not {}", ty.byte_len(), bytes.len());
        return Err(io::Error::new(io::ErrorKind::InvalidInput, message));
    };
    let (dtype, stored) = (ty.dtype(), stored_as(ty.dtype()));
    out.write_all(&header(ty.shape(), stored))?;
    if stored == dtype {
        return out.write_all(bytes);
    }
    let (mut values, mut widened) = ([0.0_f32; BLOCK], Vec::new());
    let mut left = ty.count() as usize;
    for block in bytes.chunks(dtype.block_len()) {
        let count = dtype.decode_to(block, &mut values[..left.min(BLOCK)]);
        left -= count;
        widened.clear();
        match stored {
            DType::F32 => widened.extend(values[..count].iter().flat_map(|v| v.to_le_bytes())),
            _ => widened.extend(values[..count].iter().map(|&value| value as i8 as u8)),
        }
        out.write_all(&widened)?;
    }
    Ok(())
}

fn header(shape: &[u64], stored: DType) -> Vec<u8> {
    let code = CODES
        .iter()
        .find(|&&(_, dtype)| dtype == stored)
        .map_or("", |&(code, _)| code);
    let order = if stored.size() == 1 { '|' } else { '<' };
    let extents: Vec<_> = shape.iter().map(u64::to_string).collect();
    let tuple = extents.join(", ") + if shape.len() == 1 { "," } else { "" };
    let dict =
        format!("{{'descr': '{order}{code}', 'fortran_order': False, 'shape': ({tuple}), }}");

    // NumPy leaves room for the first extent to grow to 21 digits, and aligns the data to 64.
    let least = dict.len() + extents.first().map_or(0, |first| 21 - first.len()) + 1;
    let (version, len_size) = if least < 0xff00 { (1, 2) } else { (2, 4) };
    let prefix = MAGIC.len() + 2 + len_size;
    let total = (prefix + least + 1).next_multiple_of(64);
    let len = ((total - prefix) as u32).to_le_bytes();
    let mut header = [MAGIC, &[version, 0], &len[..len_size], dict.as_bytes()].concat();
    header.resize(total - 1, b' ');
    header.push(b'\n');
    header
}

/// Reads the first array of a `.npy` file of any version, byte order and axis order.
pub fn read(file: &[u8]) -> Result<Array<'_>, Error> {
    let (header, data) = split_header(file.strip_prefix(MAGIC).ok_or(Error::NotNpy)?)
        .ok_or(Error::Header("length"))?;
    let header = String::from_utf8_lossy(header);
    let descr = value_of(&header, "descr").ok_or(Error::Header("descr"))?;
    let descr = descr
        .strip_prefix(['\'', '"'])
        .and_then(|rest| rest.split(['\'', '"']).next());
    let descr = descr.ok_or_else(|| Error::ElementType("record".into()))?;
    let (dtype, untyped) = match descr.trim_start_matches(['<', '>', '|', '=']) {
        "V2" => (DType::BF16, true),
        "V1" | "f1" => (DType::U8, true),
        code => match CODES.iter().find(|&&(known, _)| known == code) {
            Some(&(_, dtype)) => (dtype, false),
            None => return Err(Error::ElementType(descr.into())),
        },
    };
    let ty = (value_of(&header, "shape").and_then(parse_tuple))
        .and_then(|shape| ShapedType::new(shape, dtype))
        .ok_or(Error::Header("shape"))?;
    if ty.byte_len() > data.len() as u64 {
        return Err(Error::Truncated {
            ty,
            found: data.len(),
        });
    }

    let mut data = Cow::Borrowed(&data[..ty.byte_len() as usize]);
    if value_of(&header, "fortran_order").is_some_and(|value| value.starts_with("True")) {
        data = to_row_major(&ty, &data).into();
    }
    if descr.starts_with('>') {
        data.to_mut()
            .chunks_mut(dtype.size())
            .for_each(<[u8]>::reverse);
    }
    Ok(Array { ty, data, untyped })
}

fn split_header(after_magic: &[u8]) -> Option<(&[u8], &[u8])> {
    let (len, rest) = match after_magic {
        [1, _, a, b, rest @ ..] => ([*a, *b, 0, 0], rest),
        [2 | 3, _, a, b, c, d, rest @ ..] => ([*a, *b, *c, *d], rest),
        _ => return None,
    };
    rest.split_at_checked(u32::from_le_bytes(len) as usize)
}

/// The text of a Python dictionary from the value of `key` onwards.
fn value_of<'a>(dict: &'a str, key: &str) -> Option<&'a str> {
    let after_key = dict.split_once(key)?.1.strip_prefix(['\'', '"'])?;
    Some(after_key.trim_start().strip_prefix(':')?.trim_start())
}

fn parse_tuple(text: &str) -> Option<Vec<u64>> {
    let items = text
        .strip_prefix('(')?
        .split_once(')')?
        .0
        .split(',')
        .map(str::trim);
    // Python 2 wrote long integers with an `L`.
    items
        .filter(|item| !item.is_empty())
        .map(|n| n.trim_end_matches('L').parse().ok())
        .collect()
}

fn to_row_major(ty: &ShapedType, column_major: &[u8]) -> Vec<u8> {
    let size = ty.dtype().size();
    let extents: Vec<_> = ty
        .shape()
        .iter()
        .map(|&n| n as usize)
        .filter(|&n| n > 1)
        .collect();
    let mut rows = vec![0; column_major.len()];
    for (mut index, element) in column_major.chunks(size).enumerate() {
        let mut target = 0;
        for extent in &extents {
            target = target * extent + index % extent;
            index /= extent;
        }
        rows[target * size..][..size].copy_from_slice(element);
    }
    rows
}
