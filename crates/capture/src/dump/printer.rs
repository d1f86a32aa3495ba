//! What both formats are printed with.

use std::ops::{Deref, DerefMut};

use zerocopy::{Immutable, IntoBytes};

use super::output::Output;
use crate::payload::FileObject;
use crate::{Capture, Operation, Record, Version};

/// An output, with what is needed to describe the records of one capture in one format.
pub(super) struct Printer<'a> {
    output: Output,
    file: &'a [u8],
    version: Version,
    /// Sets of codes and their text. A capture repeats a few dozen, so they are spelt once.
    spelt: Vec<Option<([u32; 4], Vec<u8>)>>,
}

impl Deref for Printer<'_> {
    type Target = Output;

    fn deref(&self) -> &Output {
        &self.output
    }
}

impl DerefMut for Printer<'_> {
    fn deref_mut(&mut self) -> &mut Output {
        &mut self.output
    }
}

impl<'a> Printer<'a> {
    const SPELT_BITS: u32 = 8;

    pub(super) fn new(capture: &Capture<'a>) -> Self {
        Self {
            output: Output::default(),
            file: capture.bytes(),
            version: capture.version(),
            spelt: vec![None; 1 << Self::SPELT_BITS],
        }
    }

    /// Prints what `spell` prints, which depends only on the record's status, object type,
    /// operation and payload type.
    #[inline(always)]
    pub(super) fn codes(&mut self, record: &Record<'_>, spell: fn(&mut Self, &Record<'_>)) {
        let raw = record.raw;
        let codes = [raw.payload_type, raw.object_type, raw.operation, raw.status].map(u32::from);
        let mixed = codes[0] ^ codes[1] << 5 ^ codes[2] << 10;
        let slot = (mixed.wrapping_mul(0x9e37_79b9) >> (32 - Self::SPELT_BITS)) as usize;
        match &self.spelt[slot] {
            Some((known, text)) if *known == codes => self.output.put(text, text.len()),
            _ => {
                let start = self.mark();
                spell(self, record);
                self.spelt[slot] = Some((codes, self.since(start).to_vec()));
            }
        }
    }

    /// The offset and length in the file of something that is borrowed from it.
    #[inline(always)]
    pub(super) fn locate<T: IntoBytes + Immutable>(&self, part: &[T]) -> (u64, u64) {
        let offset = part.as_ptr().addr() - self.file.as_ptr().addr();
        (offset as u64, size_of_val(part) as u64)
    }

    /// Whether this is format 1.0, which says "export" for "function" and stores no names.
    #[inline(always)]
    pub(super) fn says_export(&self) -> bool {
        self.version.major == 1
    }

    /// The name of a code, given its name in format 2.0.
    #[inline(always)]
    pub(super) fn name(&self, name: Option<&'static str>) -> &'static str {
        name.filter(|_| self.version.is_decoded())
            .unwrap_or("unknown")
    }

    #[inline(always)]
    pub(super) fn operation(&self, operation: Operation) -> &'static str {
        match operation {
            _ if !self.says_export() => self.name(operation.name()),
            Operation::EXECUTABLE_FUNCTION_COUNT => "executable.export_count",
            Operation::EXECUTABLE_FUNCTION_INFO => "executable.export_info",
            Operation::EXECUTABLE_FUNCTION_PARAMETERS => "executable.export_parameters",
            Operation::EXECUTABLE_LOOKUP_FUNCTION_BY_NAME => "executable.lookup_export_by_name",
            _ => self.name(operation.name()),
        }
    }
}

/// The length that the preamble shows: of an unclosed capture, that of the file.
pub(super) fn file_length(capture: &Capture<'_>) -> u64 {
    (capture.declared_length()).unwrap_or(capture.bytes().len() as u64)
}

/// The part of a file's digest that is shown, big-endian.
pub(super) fn digest(file: &FileObject<'_>) -> [u8; 8] {
    std::array::from_fn(|i| file.digest[7 - i])
}

/// A value as the format `F` spells it.
pub(super) trait Show<F> {
    fn show(self, line: &mut Printer<'_>);
}

macro_rules! decimals {
    ($($int:ty),*) => {$(
        impl<F> Show<F> for $int {
            #[inline(always)]
            fn show(self, line: &mut Printer<'_>) {
                line.decimal(self as u64);
            }
        }
    )*};
}

decimals!(u16, u32, u64, usize);

impl<F> Show<F> for [u32; 3] {
    fn show(self, line: &mut Printer<'_>) {
        Show::<F>::show(Items(&self), line);
    }
}

/// The place of a list in the file.
pub(super) struct Place<'a, T>(pub(super) &'a [T]);

/// The items of a list.
pub(super) struct Items<'a, T>(pub(super) &'a [T]);

impl<F, T: Show<F> + Copy> Show<F> for Items<'_, T> {
    fn show(self, line: &mut Printer<'_>) {
        line.text("[");
        for (i, item) in self.0.iter().enumerate() {
            line.make_room();
            if i > 0 {
                line.text(",");
            }
            item.show(line);
        }
        line.text("]");
    }
}
