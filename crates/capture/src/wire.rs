//! How fields meet bytes, and the macro that derives both directions from one layout.

use std::io::{self, Write};

use zerocopy::{FromBytes, Immutable, IntoBytes, Unaligned};

use crate::error::PayloadFault;
use crate::{FileReference, FileValidation};

pub(crate) type Decoded<T> = Result<T, PayloadFault>;

/// Something with a layout in a payload.
pub(crate) trait Wire<'a>: Sized {
    /// Takes it from the front of `bytes`.
    fn decode(bytes: &mut &'a [u8]) -> Decoded<Self>;

    fn encode(&self, out: &mut impl Write) -> io::Result<()>;
}

/// A payload of named fields, as [`layout`] describes them.
pub(crate) trait Layout {
    /// Encodes it, but takes the length of each list from `length_of(name, items)`. That lets the
    /// last list be left empty here, and be written afterwards.
    fn encode_with_lengths(
        &self,
        out: &mut impl Write,
        length_of: impl Fn(&str, usize) -> u64,
    ) -> io::Result<()>;
}

macro_rules! integers {
    ($($int:ty),*) => {$(
        impl Wire<'_> for $int {
            #[inline]
            fn decode(bytes: &mut &[u8]) -> Decoded<Self> {
                fixed(bytes).map(Self::from_le_bytes)
            }

            #[inline]
            fn encode(&self, out: &mut impl Write) -> io::Result<()> {
                out.write_all(&self.to_le_bytes())
            }
        }
    )*};
}

integers!(u16, u32, u64);

impl Wire<'_> for [u32; 3] {
    #[inline]
    fn decode(bytes: &mut &[u8]) -> Decoded<Self> {
        Ok([
            u32::decode(bytes)?,
            u32::decode(bytes)?,
            u32::decode(bytes)?,
        ])
    }

    fn encode(&self, out: &mut impl Write) -> io::Result<()> {
        self.iter().try_for_each(|extent| extent.encode(out))
    }
}

impl<const N: usize> Wire<'_> for [u8; N] {
    #[inline]
    fn decode(bytes: &mut &[u8]) -> Decoded<Self> {
        fixed(bytes)
    }

    fn encode(&self, out: &mut impl Write) -> io::Result<()> {
        out.write_all(self)
    }
}

macro_rules! newtypes {
    ($($type:ty),*) => {$(
        impl Wire<'_> for $type {
            #[inline]
            fn decode(bytes: &mut &[u8]) -> Decoded<Self> {
                Wire::decode(bytes).map(Self)
            }

            fn encode(&self, out: &mut impl Write) -> io::Result<()> {
                self.0.encode(out)
            }
        }
    )*};
}

newtypes!(FileReference, FileValidation);

/// Takes a value whose layout in memory is its layout on the wire.
#[inline]
pub(crate) fn fixed<T: FromBytes>(bytes: &mut &[u8]) -> Decoded<T> {
    let (value, rest) = T::read_from_prefix(bytes).map_err(|_| PayloadFault::Short)?;
    *bytes = rest;
    Ok(value)
}

/// Borrows `count` items. The count is a file's claim, so it is checked against what is there.
#[inline]
pub(crate) fn list<'a, T>(bytes: &mut &'a [u8], list: &'static str, count: u64) -> Decoded<&'a [T]>
where
    T: FromBytes + Immutable + Unaligned,
{
    let (items, rest) = usize::try_from(count)
        .ok()
        .and_then(|count| <[T]>::ref_from_prefix_with_elems(bytes, count).ok())
        .ok_or(PayloadFault::List { list, count })?;
    *bytes = rest;
    Ok(items)
}

pub(crate) fn write_list<T>(out: &mut impl Write, items: &[T]) -> io::Result<()>
where
    T: IntoBytes + Immutable,
{
    out.write_all(items.as_bytes())
}

/// Decodes something that must account for all of `bytes`.
#[inline(always)]
pub(crate) fn exactly<'a, T: Wire<'a>>(mut bytes: &'a [u8]) -> Decoded<T> {
    let value = T::decode(&mut bytes)?;
    match bytes.len() {
        0 => Ok(value),
        excess => Err(PayloadFault::Excess(excess)),
    }
}

/// A length for a field of 32 bits or fewer.
pub(crate) fn narrow<T: TryFrom<usize>>(length: usize) -> io::Result<T> {
    T::try_from(length).map_err(|_| {
        let message = format!("a length of {length} is too great for its field");
        io::Error::new(io::ErrorKind::InvalidInput, message)
    })
}

/// Implements [`Wire`] for a struct from the order of its fields on the wire:
///
/// - `field` is a fixed field;
/// - `len(list)` or `len32(list)` is the number of items in a list;
/// - `list(list)` is those items;
/// - `rest(field)` is whatever bytes are left;
/// - `zeros(n)` is `n` bytes that must be zero;
/// - `padding(n)` is `n` bytes that are ignored, and written as zeros.
macro_rules! layout {
    ($type:ty: $($item:ident $(($argument:tt))?),* $(,)?) => {
        impl<'a> $crate::wire::Wire<'a> for $type {
            #[inline(always)]
            fn decode(bytes: &mut &'a [u8]) -> $crate::wire::Decoded<Self> {
                let mut this = Self::default();
                $($crate::wire::layout!(@decode this, bytes, $item $(, $argument)?);)*
                Ok(this)
            }

            fn encode(&self, out: &mut impl std::io::Write) -> std::io::Result<()> {
                $crate::wire::Layout::encode_with_lengths(self, out, |_, items| items as u64)
            }
        }

        #[allow(clippy::extra_unused_lifetimes, reason = "only some payloads borrow")]
        impl<'a> $crate::wire::Layout for $type {
            #[inline]
            #[allow(unused_variables, reason = "only some payloads have lists")]
            fn encode_with_lengths(
                &self,
                out: &mut impl std::io::Write,
                length_of: impl Fn(&str, usize) -> u64,
            ) -> std::io::Result<()> {
                $($crate::wire::layout!(@encode self, out, length_of, $item $(, $argument)?)?;)*
                Ok(())
            }
        }
    };

    (@decode $this:ident, $bytes:ident, len, $list:ident) => {
        let $list: u64 = $crate::wire::Wire::decode($bytes)?;
    };
    (@decode $this:ident, $bytes:ident, len32, $list:ident) => {
        let $list = u64::from(<u32 as $crate::wire::Wire>::decode($bytes)?);
    };
    (@decode $this:ident, $bytes:ident, list, $list:ident) => {
        $this.$list = $crate::wire::list($bytes, stringify!($list), $list)?;
    };
    (@decode $this:ident, $bytes:ident, rest, $field:ident) => {
        $this.$field = std::mem::take($bytes);
    };
    (@decode $this:ident, $bytes:ident, zeros, $length:literal) => {
        if $crate::wire::fixed::<[u8; $length]>($bytes)? != [0; $length] {
            return Err($crate::error::PayloadFault::Reserved);
        }
    };
    (@decode $this:ident, $bytes:ident, padding, $length:literal) => {
        $crate::wire::fixed::<[u8; $length]>($bytes)?;
    };
    (@decode $this:ident, $bytes:ident, $field:ident) => {
        $this.$field = $crate::wire::Wire::decode($bytes)?;
    };

    (@encode $this:ident, $out:ident, $length_of:ident, len, $list:ident) => {
        $crate::wire::Wire::encode(&$length_of(stringify!($list), $this.$list.len()), $out)
    };
    (@encode $this:ident, $out:ident, $length_of:ident, len32, $list:ident) => {
        $crate::wire::Wire::encode(&$crate::wire::narrow::<u32>($this.$list.len())?, $out)
    };
    (@encode $this:ident, $out:ident, $length_of:ident, $zeros_or_padding:ident, $length:literal) => {
        $out.write_all(&[0; $length])
    };
    (@encode $this:ident, $out:ident, $length_of:ident, $list_or_rest:ident, $field:ident) => {
        $crate::wire::write_list($out, $this.$field)
    };
    (@encode $this:ident, $out:ident, $length_of:ident, $field:ident) => {
        $crate::wire::Wire::encode(&$this.$field, $out)
    };
}

pub(crate) use layout;
