//! Elements at any positions of an array's bytes, and numbers back to bits.

use std::sync::OnceLock;

use halscope_tensor::DType;

use super::{Format, Int, Lanes, Real, Scalar, unsigned, wrap};

/// The value of each code of a floating-point type of at most 16 bits.
fn table(dtype: DType) -> &'static [f32] {
    static TABLES: [OnceLock<Vec<f32>>; DType::ALL.len()] = [const { OnceLock::new() }; _];
    TABLES[dtype as usize].get_or_init(|| {
        let value = |code: u32| dtype.get(&code.to_le_bytes(), 0).unwrap_or(f64::NAN) as f32;
        (0..1 << dtype.bits()).map(value).collect()
    })
}

/// The number whose bits are the low ones of `code`.
pub(crate) fn float_of(format: &Format, code: u64) -> f64 {
    match format.dtype {
        DType::F64 => f64::from_bits(code),
        DType::F32 => f32::from_bits(code as u32).into(),
        dtype => table(dtype)[unsigned(code as i64, dtype.bits()) as usize].into(),
    }
}

/// The bits of the number of the type that is nearest to `value`.
pub(crate) fn code_of(format: &Format, value: f64) -> u64 {
    let value = format.round(value);
    match format.dtype {
        DType::F64 => value.to_bits(),
        DType::F32 => (value as f32).to_bits().into(),
        DType::BF16 => u64::from((value as f32).to_bits() >> 16),
        dtype => {
            // Codes rise with the magnitude up to the sign bit, and NaN comes last.
            let table = table(dtype);
            let sign = match dtype {
                DType::F8E8M0FNU => table.len(),
                DType::UnpackedF6E2M3FN | DType::UnpackedF6E3M2FN => 1 << 5,
                _ => table.len() / 2,
            };
            let code = match value.is_nan() {
                true => table.iter().position(|entry| entry.is_nan()).unwrap_or(0),
                false => table[..sign].partition_point(|&entry| f64::from(entry) < value.abs()),
            };
            let negative = table.get(sign + code).is_some_and(|entry| !entry.is_nan());
            (code + sign * usize::from(negative && value.is_sign_negative())) as u64
        }
    }
}

/// Appends `decode` of the bits of the elements at `positions`, which `bytes` must hold.
#[inline]
fn extend<T>(
    out: &mut Vec<T>,
    (bits, bytes): (u32, &[u8]),
    positions: impl Iterator<Item = usize>,
    decode: impl Fn(u64) -> T,
) {
    macro_rules! whole_bytes {
        ($word:ty) => {{
            let words = bytes.as_chunks().0;
            out.extend(positions.map(|at| decode(<$word>::from_le_bytes(words[at]).into())))
        }};
    }
    match bits {
        64 => whole_bytes!(u64),
        32 => whole_bytes!(u32),
        16 => whole_bytes!(u16),
        8 => whole_bytes!(u8),
        _ => out.extend(positions.map(|at| {
            let (byte, shift) = (at * bits as usize / 8, at * bits as usize % 8);
            let pair = [bytes[byte], *bytes.get(byte + 1).unwrap_or(&0)];
            decode(unsigned(i64::from(u16::from_le_bytes(pair) >> shift), bits))
        })),
    }
}

/// Appends `make` of the real elements at `positions`. Integers are taken as signed.
#[inline]
pub(crate) fn extend_floats<T>(
    out: &mut Vec<T>,
    dtype: DType,
    bytes: &[u8],
    positions: impl Iterator<Item = usize>,
    make: impl Fn(f64) -> T,
) {
    let bits = dtype.bits();
    match Scalar::stored_as(dtype) {
        Scalar::Int(width) => extend(out, (bits, bytes), positions, |code| {
            make(wrap(code as i64, width) as f64)
        }),
        _ if bits == 64 => extend(out, (64, bytes), positions, |code| {
            make(f64::from_bits(code))
        }),
        _ if bits == 32 => extend(out, (32, bytes), positions, |code| {
            make(f32::from_bits(code as u32).into())
        }),
        _ => {
            let table = table(dtype);
            extend(out, (bits, bytes), positions, |code| {
                make(table[code as usize].into())
            });
        }
    }
}

/// The elements at `positions`, which `bytes` must hold.
pub(crate) fn decode(dtype: DType, bytes: &[u8], positions: &[usize]) -> Lanes {
    let each = positions.iter().copied();
    let (mut reals, mut ints) = (Vec::new(), Vec::new());
    match Scalar::stored_as(dtype) {
        Scalar::Int(width) => {
            let int = |code| Int::exact(wrap(code as i64, width));
            extend(&mut ints, (dtype.bits(), bytes), each, int);
            ints.into()
        }
        Scalar::Float(_) => {
            extend_floats(&mut reals, dtype, bytes, each, Real::exact);
            reals.into()
        }
        Scalar::Complex(_) => {
            let parts = each.flat_map(|at| [2 * at, 2 * at + 1]);
            extend_floats(&mut reals, dtype.part(), bytes, parts, Real::exact);
            reals.as_chunks::<2>().0.to_vec().into()
        }
    }
}

/// The bytes of `lanes` in `dtype`. What has no value is zero.
pub(crate) fn encode(dtype: DType, lanes: &Lanes) -> Vec<u8> {
    let scalar = Scalar::stored_as(dtype);
    let real = |a: &Real| match scalar.format() {
        Ok(format) if !a.has_no_value() => code_of(&format, a.value),
        _ => 0,
    };
    let int = |a: &Int| unsigned(a.value, scalar.bits().unwrap_or(64));
    let codes: Vec<u64> = match lanes {
        Lanes::Real(values) => values.iter().map(real).collect(),
        Lanes::Complex(values) => values.iter().flatten().map(real).collect(),
        Lanes::Int(values) => values.iter().map(int).collect(),
    };
    let bytes = |code: u64| code.to_le_bytes().into_iter().take(dtype.part().size());
    let unpacked: Vec<u8> = codes.into_iter().flat_map(bytes).collect();
    dtype.pack(&unpacked).into_owned()
}
