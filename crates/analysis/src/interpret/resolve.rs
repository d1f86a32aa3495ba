//! From ids and references to objects and ranges, with a finding for each that does not fit.

use halscope_capture::payload::BufferRef;
use halscope_capture::{ObjectType, RecordHeader};

use super::Interpreter;
use super::validate::is_validated;
use crate::objects::NewObject;
use crate::{Code, CommandBuffer, File, Place, Span};

impl<'a> Interpreter<'a> {
    /// The position of an object that must exist and have this type.
    #[inline]
    pub(super) fn require(&mut self, id: u64, expected: ObjectType) -> Option<usize> {
        let position = self.objects.position(id, expected);
        if position.is_none() {
            self.report_undefined(id, expected);
        }
        position
    }

    #[cold]
    fn report_undefined(&mut self, id: u64, expected: ObjectType) {
        let message = match self.objects.type_of(id) {
            Some(found) => format!("object {id} is used as a {expected}, but its type is {found}"),
            None => format!("{expected} {id} is used, but no earlier record creates it"),
        };
        self.report(Code::UndefinedObject, message);
    }

    #[inline]
    pub(super) fn create(&mut self, id: u64, object: NewObject<'a>) {
        if id == 0 {
            self.report(Code::DuplicateObject, "a new object has no id".to_owned());
        } else if let Some(taken) = self.objects.type_of(id) {
            let message = format!("a new object has id {id}, which an earlier {taken} has");
            self.report(Code::DuplicateObject, message);
        } else {
            self.objects.insert(id, object);
        }
    }

    #[inline]
    pub(super) fn create_on_device(&mut self, header: &RecordHeader, object: NewObject<'a>) {
        self.require(header.object, ObjectType::DEVICE);
        self.create(header.related, object);
    }

    /// A range that a step uses, directly or through the binding table.
    #[inline]
    pub(super) fn resolve(&mut self, reference: &BufferRef, what: Subject) -> Span {
        let span = match reference.buffer() {
            0 => self.resolve_slot(reference, what),
            _ => self.resolve_direct(reference, what),
        };
        if let Some(release) = self.objects.buffer(span.buffer).and_then(|b| b.release()) {
            let message = format!("{what} uses buffer {} after its release", span.buffer);
            self.report_pair(Code::UseAfterFree, message, release, "it is released");
        }
        span
    }

    /// A range of a buffer that is named by its id.
    #[inline]
    pub(super) fn resolve_direct(&mut self, reference: &BufferRef, what: Subject) -> Span {
        let id = reference.buffer();
        let Some(position) = self.require(id, ObjectType::BUFFER) else {
            return self.clip(reference, id, None).0;
        };
        let size = self.objects.buffers[position].size;
        let (span, fits) = self.clip(reference, id, Some(size));
        if !fits && !self.is_rounded_up_buffer(span, size) {
            let message = format!(
                "{what} is {}, but buffer {id} has {size} bytes",
                extent(span)
            );
            let allocation = self.objects.buffers[position].allocation();
            self.report_pair(Code::OutOfBounds, message, allocation, "it is allocated");
        }
        span
    }

    #[inline]
    fn resolve_slot(&mut self, reference: &BufferRef, what: Subject) -> Span {
        let slot = reference.slot();
        let bound = self.table.get(slot as usize).copied();
        let Some(bound) = bound.filter(|bound| bound.buffer != 0) else {
            self.report_unbound(reference, what);
            return Span::default();
        };
        let (span, fits) = self.clip(reference, bound.buffer, Some(bound.length));
        if !fits {
            let message = format!(
                "{what} is {} of slot {slot}, but only {} bytes are bound there ({bound})",
                extent(span),
                bound.length
            );
            self.report_against_table(Code::OutOfBounds, message);
        }
        Span {
            offset: bound.offset.saturating_add(span.offset),
            ..span
        }
    }

    /// Whether `span` is all of a buffer after rounding. GPU drivers round an allocation up to whole
    /// words, even an empty one, and the runtime then uses the rounded length.
    #[cold]
    fn is_rounded_up_buffer(&self, span: Span, asked: u64) -> bool {
        span.offset == 0
            && asked.max(1).checked_next_multiple_of(4) == Some(span.length)
            && !self.has_cpu_executable
    }

    #[cold]
    fn report_unbound(&mut self, reference: &BufferRef, what: Subject) {
        let (slot, slots) = (reference.slot(), self.table.len());
        if reference.length() == 0 {
            // An empty tensor has no buffer, and nothing can be reached through it.
        } else if self.submission.is_none_or(|s| s.command_buffer.is_none()) {
            self.report(Code::UndefinedObject, format!("{what} names no buffer"));
        } else if self.is_past_capacity(slot) {
            // That was reported when the command was recorded.
        } else if slot as usize >= slots {
            let message = format!("{what} uses slot {slot}, but the binding table has {slots}");
            self.report_against_table(Code::OutOfBounds, message);
        } else {
            let message = format!("{what} uses slot {slot}, to which no buffer is bound");
            self.report_against_table(Code::UndefinedObject, message);
        }
    }

    fn is_past_capacity(&self, slot: u32) -> bool {
        let submitted = (self.submission)
            .and_then(|submission| self.objects.command_buffer(submission.command_buffer?));
        submitted.is_some_and(|CommandBuffer { object, .. }| {
            is_validated(object) && u64::from(slot) >= object.binding_capacity
        })
    }

    #[cold]
    fn report_against_table(&mut self, code: Code, message: String) {
        let submission = Place::record(self.submission.map_or(0, |s| s.record));
        self.report_pair(code, message, submission, "the table is bound");
    }

    /// Gives "the whole buffer" its length, and says whether the range lies within `size` bytes.
    #[inline]
    fn clip(&mut self, reference: &BufferRef, buffer: u64, size: Option<u64>) -> (Span, bool) {
        let offset = reference.offset();
        let length = match reference.length() {
            BufferRef::WHOLE => size.unwrap_or(0).saturating_sub(offset),
            length => length,
        };
        let fits = size.is_some_and(|size| offset <= size && length <= size - offset);
        if !fits {
            self.check_wrapped("an offset", offset);
            self.check_wrapped("a length", length);
        }
        let span = Span {
            buffer,
            offset,
            length,
        };
        (span, fits)
    }

    /// Warns of a number that is small and negative when read as 64 or as 32 bits.
    #[inline]
    pub(super) fn check_wrapped(&mut self, what: &str, value: u64) {
        let negative = match u32::try_from(value) {
            Ok(narrow) if narrow > u32::MAX - (1 << 20) => i64::from(narrow.cast_signed()),
            Err(_) if value.cast_signed() < 0 => value.cast_signed(),
            _ => return,
        };
        let message = format!(
            "{what} of {value} looks like {negative}, wrapped; look for a dynamic dimension or a \
             subtraction that went below zero"
        );
        self.report(Code::WrappedSize, message);
    }

    /// The file that `length` bytes at `offset` are read from or written to.
    pub(super) fn resolve_file(&mut self, id: u64, offset: u64, length: u64) -> Option<File<'a>> {
        self.require(id, ObjectType::FILE)?;
        let file = *self.objects.file(id)?;
        let size = file.object.length;
        if offset > size || length > size - offset {
            self.check_wrapped("a file offset", offset);
            let range = extent(Span {
                buffer: id,
                offset,
                length,
            });
            let message = format!("the transfer is {range}, but file {id} has {size} bytes");
            let import = Place::record(file.record);
            self.report_pair(Code::OutOfBounds, message, import, "it is imported");
        }
        Some(file)
    }
}

fn extent(span: Span) -> String {
    let end = u128::from(span.offset) + u128::from(span.length);
    format!("bytes {}..{end}", span.offset)
}

/// What a finding's message calls the range that it is about.
#[derive(Clone, Copy)]
pub(super) enum Subject {
    Named(&'static str),
    Binding(usize),
    TableEntry(usize),
}

impl Subject {
    pub(super) const FILL: Self = Self::Named("the fill's target");
    pub(super) const UPDATE: Self = Self::Named("the update's target");
    pub(super) const COPY_SOURCE: Self = Self::Named("the copy's source");
    pub(super) const COPY_TARGET: Self = Self::Named("the copy's target");
    pub(super) const WORKGROUP_COUNT: Self = Self::Named("the workgroup count");
}

impl std::fmt::Display for Subject {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Named(name) => f.write_str(name),
            Self::Binding(index) => write!(f, "binding {index} of the dispatch"),
            Self::TableEntry(slot) => write!(f, "slot {slot} of the binding table"),
        }
    }
}
