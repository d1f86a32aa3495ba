//! Bounds-checked, little-endian reads that remember where each value came from.

use std::ops::Range;

use crate::{Error, Result, Tree};

/// A value and the bytes of the file that hold it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Spanned<T> {
    /// The decoded value.
    pub value: T,
    /// The file offset of its first byte.
    pub offset: usize,
    /// How many bytes it takes.
    pub len: usize,
}

impl<T> Spanned<T> {
    /// The bytes of the file that hold the value.
    pub fn range(&self) -> Range<usize> {
        self.offset..self.offset + self.len
    }

    /// Another reading of the same bytes.
    pub fn map<U>(self, f: impl FnOnce(T) -> U) -> Spanned<U> {
        Spanned {
            value: f(self.value),
            offset: self.offset,
            len: self.len,
        }
    }
}

/// A named window on a file.
///
/// Positions passed in count from the start of the window, and are `u64` so that a file's own
/// numbers need no cast. Offsets that come back, in values and in errors, count from the start of
/// the file.
#[derive(Clone, Copy, Debug)]
pub struct Reader<'a> {
    data: &'a [u8],
    start: usize,
    what: &'static str,
}

macro_rules! scalar_reads {
    ($($ty:ident)*) => {$(
        #[doc = concat!("The little-endian `", stringify!($ty), "` at `at`.")]
        pub(crate) fn $ty(&self, at: u64) -> Result<Spanned<$ty>> {
            Ok(self.array(at)?.map($ty::from_le_bytes))
        }
    )*};
}

impl<'a> Reader<'a> {
    /// A window on a whole file.
    pub fn new(data: &'a [u8]) -> Self {
        Self {
            data,
            start: 0,
            what: "file",
        }
    }

    /// The bytes in the window.
    pub fn data(&self) -> &'a [u8] {
        self.data
    }

    /// The size of the window.
    pub(crate) fn len(&self) -> u64 {
        self.data.len() as u64
    }

    /// Whether the window has no bytes.
    pub(crate) fn is_empty(&self) -> bool {
        self.data.is_empty()
    }

    /// Where the window lies in the file.
    pub fn range(&self) -> Range<usize> {
        self.start..self.start + self.data.len()
    }

    /// The file offset of `at`, or of the window's end if that comes first.
    pub(crate) fn offset(&self, at: u64) -> usize {
        self.start + at.min(self.len()) as usize
    }

    /// An error located at `at`.
    pub(crate) fn error(&self, at: u64, message: impl Into<String>) -> Error {
        Error::at(self.offset(at), message)
    }

    /// A window of `len` bytes at `at`. `what` names it in errors: "load command", say.
    pub(crate) fn window(&self, what: &'static str, at: u64, len: u64) -> Result<Self> {
        match at.checked_add(len) {
            Some(end) if end <= self.len() => Ok(self.clamped(what, at, len)),
            _ => Err(self.overrun(what, at, len)),
        }
    }

    /// A window from `at` to the end of this one.
    pub(crate) fn rest(&self, what: &'static str, at: u64) -> Result<Self> {
        self.window(what, at, self.len().saturating_sub(at))
    }

    /// As much of [`window`](Self::window) as is really there.
    pub fn clamped(&self, what: &'static str, at: u64, len: u64) -> Self {
        let from = at.min(self.len()) as usize;
        let to = at.saturating_add(len).min(self.len()) as usize;
        Self {
            data: &self.data[from..to],
            start: self.start + from,
            what,
        }
    }

    /// As [`clamped`](Self::clamped), and reports to `tree` if the window is cut short.
    pub(crate) fn salvage(&self, what: &'static str, at: u64, len: u64, tree: &mut Tree) -> Self {
        tree.recover(self.window(what, at, len))
            .unwrap_or_else(|| self.clamped(what, at, len))
    }

    /// Windows on `count` records of `size` bytes at `at`, which must all be there.
    pub(crate) fn records(
        &self,
        what: &'static str,
        at: u64,
        count: u64,
        size: u64,
    ) -> Result<impl ExactSizeIterator<Item = Self> + use<'a>> {
        let all = self.window(what, at, count.saturating_mul(size))?;
        let count = if size == 0 { 0 } else { count as usize };
        Ok((0..count).map(move |index| all.clamped(what, index as u64 * size, size)))
    }

    /// The `len` bytes at `at`.
    pub(crate) fn bytes(&self, at: u64, len: u64) -> Result<Spanned<&'a [u8]>> {
        let Self { data, start, .. } = self.window("field", at, len)?;
        Ok(Spanned {
            value: data,
            offset: start,
            len: data.len(),
        })
    }

    /// The `N` bytes at `at`.
    pub(crate) fn array<const N: usize>(&self, at: u64) -> Result<Spanned<[u8; N]>> {
        Ok(self
            .bytes(at, N as u64)?
            .map(|bytes| std::array::from_fn(|index| bytes[index])))
    }

    scalar_reads!(u8 u16 u32 u64 i32);

    /// The NUL-terminated string at `at`. The span includes the NUL; broken UTF-8 is replaced.
    ///
    /// Any number of records can point at one string, so a string is held to [`Self::MAX_NAME`]
    /// bytes to keep time and memory in proportion to the file.
    pub(crate) fn c_string(&self, at: u64) -> Result<Spanned<String>> {
        self.window("string", at, 1)?;
        let room = self.clamped("string", at, Self::MAX_NAME + 1);
        match memchr::memchr(0, room.data) {
            Some(len) => Ok(Spanned {
                len: len + 1,
                ..self.text(at, len as u64)?
            }),
            None => Err(self.error(at, format!("the string has no end in {} bytes", room.len()))),
        }
    }

    /// The most bytes that [`c_string`](Self::c_string) reads.
    pub(crate) const MAX_NAME: u64 = 4096;

    /// The text in a field of `len` bytes at `at`, up to its first NUL.
    pub(crate) fn text(&self, at: u64, len: u64) -> Result<Spanned<String>> {
        Ok(self.bytes(at, len)?.map(|bytes| {
            let end = memchr::memchr(0, bytes).unwrap_or(bytes.len());
            String::from_utf8_lossy(&bytes[..end]).into_owned()
        }))
    }

    #[cold]
    fn overrun(&self, what: &str, at: u64, len: u64) -> Error {
        let from = self.start as u128 + u128::from(at);
        let (outer, end) = (self.what, self.range().end);
        self.error(
            at,
            format!("the {what} takes {len} bytes at {from:#x}, but the {outer} ends at {end:#x}"),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn offsets_count_from_the_start_of_the_file() {
        let inner = Reader::new(b"....\x01\x02hi\0").rest("record", 4).unwrap();
        assert_eq!(
            inner.u16(0),
            Ok(Spanned {
                value: 0x201,
                offset: 4,
                len: 2
            })
        );
        assert_eq!(
            inner.c_string(2),
            Ok(Spanned {
                value: "hi".into(),
                offset: 6,
                len: 3
            })
        );
        assert_eq!(
            inner.u32(2).unwrap_err().to_string(),
            "at offset 0x6: the field takes 4 bytes at 0x6, but the record ends at 0x9"
        );
    }

    #[test]
    fn huge_numbers_are_errors() {
        let reader = Reader::new(&[1; 16]).rest("record", 8).unwrap();
        assert!(reader.u8(u64::MAX).is_err());
        assert!(reader.window("table", 1, u64::MAX).is_err());
        assert!(reader.records("entry", 0, u64::MAX, 8).is_err());
        assert!(reader.c_string(0).is_err());
        assert!(reader.clamped("table", u64::MAX, u64::MAX).is_empty());
    }
}
