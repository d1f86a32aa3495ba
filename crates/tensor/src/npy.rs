//! NumPy's `.npy` files.

use std::borrow::Cow;
use std::io::{self, Read, Write};

use crate::decode::BLOCK;
use crate::{DType, ShapedType};

/// What a file starts with.
pub const MAGIC: &[u8] = b"\x93NUMPY";
/// A header is a few dozen bytes, but for an array of records with many fields.
const MAX_HEADER_LEN: u32 = 1 << 20;

/// The types that NumPy has, by its codes for them.
const CODES: [(&str, DType); 14] = [
    ("c16", DType::C128),
    ("c8", DType::C64),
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
    #[error("the .npy file has {found} bytes of data, but its header asks for {needed}")]
    Truncated {
        /// The bytes that the header's shape and element type take.
        needed: u64,
        /// The bytes after the header.
        found: u64,
    },
}

/// An array in a `.npy` file.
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
        DType::PackedI1 => DType::I1,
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
/// [`arrays::list`](crate::arrays::list) gives all of them.
pub fn read(file: &[u8]) -> Result<Array<'_>, Error> {
    let mut rest = file;
    let header = Header::read(&mut rest)?;
    let ty = header.ty()?;
    let raw = &rest[..header.data_len(file.len() as u64)? as usize];
    Ok(Array {
        ty,
        data: header.put_in_order(raw),
        untyped: header.untyped,
    })
}

/// What a file says of an array.
#[derive(Clone, Debug, Default)]
pub(crate) struct Header {
    /// The bytes that the header itself takes.
    pub(crate) size: u64,
    /// The element type as the file spells it.
    pub(crate) element_type: String,
    /// The same, if it is one of ours.
    pub(crate) dtype: Option<DType>,
    /// Unknown for records and for pickled objects.
    pub(crate) element_bits: Option<u64>,
    pub(crate) shape: Vec<u64>,
    pub(crate) untyped: bool,
    pub(crate) big_endian: bool,
    pub(crate) fortran_order: bool,
}

impl Header {
    /// Reads a header, and leaves `stream` at the first element.
    pub(crate) fn read(stream: &mut impl Read) -> Result<Self, Error> {
        let mut magic = [0; MAGIC.len()];
        if stream.read_exact(&mut magic).is_err() || magic != MAGIC {
            return Err(Error::NotNpy);
        }
        let (dict, size) = read_dict(stream).ok_or(Error::Header("length"))?;
        let dict = String::from_utf8_lossy(&dict);
        let descr = value_of(&dict, "descr").ok_or(Error::Header("descr"))?;
        let descr = (descr.strip_prefix(['\'', '"']))
            .and_then(|rest| rest.split(['\'', '"']).next())
            .unwrap_or("record");
        let code = descr.trim_start_matches(['<', '>', '|', '=']);
        let known = CODES.iter().find(|&&(known, _)| known == code);
        let (dtype, untyped) = match code {
            "V2" => (Some(DType::BF16), true),
            "V1" | "f1" => (Some(DType::U8), true),
            _ => (known.map(|&(_, dtype)| dtype), false),
        };
        // A record's fields may be called "shape" too, and NumPy writes them first.
        let after_fields = dict.rsplit(']').next().unwrap_or(&dict);
        let shape = value_of(after_fields, "shape").and_then(parse_tuple);
        Ok(Self {
            size,
            element_type: descr.to_owned(),
            dtype,
            element_bits: element_bits(code),
            shape: shape.ok_or(Error::Header("shape"))?,
            untyped,
            big_endian: descr.starts_with('>'),
            fortran_order: value_of(after_fields, "fortran_order")
                .is_some_and(|value| value.starts_with("True")),
        })
    }

    pub(crate) fn ty(&self) -> Result<ShapedType, Error> {
        let dtype = (self.dtype).ok_or_else(|| Error::ElementType(self.element_type.clone()))?;
        ShapedType::new(&*self.shape, dtype).ok_or(Error::Header("shape"))
    }

    /// The bytes of the elements, in a stream that has `stream_size` from this header's start.
    /// Elements of unknown size take all that is left.
    pub(crate) fn data_len(&self, stream_size: u64) -> Result<u64, Error> {
        let found = stream_size.saturating_sub(self.size);
        let Some(bits) = self.element_bits else {
            return Ok(found);
        };
        let total = (self.shape.iter()).try_fold(bits, |total, &extent| total.checked_mul(extent));
        match total.ok_or(Error::Header("shape"))?.div_ceil(8) {
            needed if needed > found => Err(Error::Truncated { needed, found }),
            needed => Ok(needed),
        }
    }

    /// Whether the elements are known to lie in another order than row-major.
    pub(crate) fn is_column_major(&self) -> bool {
        let axes = self.shape.iter().filter(|&&extent| extent > 1).count();
        self.fortran_order && axes > 1 && self.element_bits.is_some_and(|bits| bits > 0)
    }

    /// The size of the numbers whose bytes must be reversed, if any must.
    fn swapped_size(&self) -> Option<usize> {
        let dtype = self.dtype.filter(|_| self.big_endian)?;
        Some(dtype.part().size())
    }

    pub(crate) fn is_in_order(&self) -> bool {
        !self.is_column_major() && self.swapped_size().is_none()
    }

    /// Makes elements little-endian and row-major. Of a column-major array, `raw` must be all.
    pub(crate) fn put_in_order<'a>(&self, raw: &'a [u8]) -> Cow<'a, [u8]> {
        let mut data = Cow::Borrowed(raw);
        if let Some(bits) = self.element_bits.filter(|_| self.is_column_major()) {
            data = to_row_major(&self.shape, bits as usize / 8, raw).into();
        }
        if let Some(size) = self.swapped_size() {
            data.to_mut().chunks_mut(size).for_each(<[u8]>::reverse);
        }
        data
    }
}

/// The Python dictionary after the magic number, and the size of the whole header.
fn read_dict(stream: &mut impl Read) -> Option<(Vec<u8>, u64)> {
    let (mut version, mut len) = ([0; 2], [0; 4]);
    stream.read_exact(&mut version).ok()?;
    let len_size = match version {
        [1, _] => 2,
        [2 | 3, _] => 4,
        _ => return None,
    };
    stream.read_exact(&mut len[..len_size]).ok()?;
    let len = Some(u32::from_le_bytes(len)).filter(|&len| len <= MAX_HEADER_LEN)?;
    let mut dict = vec![0; len as usize];
    stream.read_exact(&mut dict).ok()?;
    let size = MAGIC.len() + version.len() + len_size + dict.len();
    Some((dict, size as u64))
}

/// The size in a code such as `f4`, `M8[s]` or `U10`. `U` counts characters of four bytes.
fn element_bits(code: &str) -> Option<u64> {
    let size: u64 = code.get(1..)?.split('[').next()?.parse().ok()?;
    match code.as_bytes()[0] {
        b'O' => None,
        b'U' => size.checked_mul(32),
        _ => size.checked_mul(8),
    }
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

fn to_row_major(shape: &[u64], size: usize, column_major: &[u8]) -> Vec<u8> {
    let extents: Vec<_> = shape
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
