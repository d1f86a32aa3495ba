//! What the host does by itself: loading, allocating, and mapping buffers.

use halscope_capture::payload::{
    Allocation, BufferRange, BufferRangeData, BufferRef, FileObject, ImportBuffer,
    PrepareExecutable,
};
use halscope_capture::{FileReference, FileValidation, ObjectType, Operation, RecordHeader};

use super::resolve::Subject;
use super::{Delivery, Interpreter, Rights, Sink};
use crate::hal::{BufferUsage, MemoryAccess, MemoryType};
use crate::objects::NewObject;
use crate::{Action, Buffer, Code, File, Span};

/// The only kind of external memory that can be replayed.
const HOST_ALLOCATION: u32 = 1;

impl<'a> Interpreter<'a> {
    pub(super) fn prepare_executable(
        &mut self,
        header: &RecordHeader,
        prepare: &PrepareExecutable<'a>,
    ) {
        self.require(header.object, ObjectType::EXECUTABLE_CACHE);
        let unnamed = |functions: Vec<halscope_capture::payload::Function<'_>>| {
            functions.iter().any(|function| function.name.is_empty())
        };
        if self.version.major > 1 && prepare.functions().is_none_or(unnamed) {
            let message = format!(
                "executable {} has no readable table of kernel names, which the runner needs",
                header.related
            );
            self.report(Code::Unsupported, message);
        }
        let executable = NewObject::Executable {
            device: header.device,
            record: self.place.record,
            prepare: *prepare,
        };
        self.create(header.related, executable);
        if let Some(loaded) = self.objects.executable(header.related) {
            let is_for_gpu = loaded.gpu_driver().is_some();
            self.has_gpu_executable |= is_for_gpu;
            self.has_cpu_executable |= !is_for_gpu;
        }
    }

    pub(super) fn import_file(&mut self, header: &RecordHeader, object: &FileObject<'a>) {
        let file = File {
            id: header.related,
            record: self.place.record,
            object: *object,
        };
        let (reference, validation) = (object.reference_type, object.validation);
        if reference.name().is_none() || reference == FileReference::NONE {
            let message = format!("the runner cannot open a file of reference type {reference}");
            self.report(Code::Unsupported, message);
        } else if file.is_external() && validation > FileValidation::DIGEST {
            let message = format!("the runner cannot validate a file by {validation}");
            self.report(Code::Unsupported, message);
        } else if let Some(contents) = file.contents() {
            self.check_length("the embedded file", contents.len() as u64, object.length);
        }
        self.create_on_device(header, NewObject::File(file));
    }

    #[inline]
    pub(super) fn allocate(
        &mut self,
        id: u64,
        request: &Allocation,
        sink: Sink<'_, 'a>,
    ) -> Delivery {
        self.begin_step(self.place.record);
        self.check_wrapped("an allocation size", request.size);
        let usage = BufferUsage::from_bits_retain(request.usage);
        let bindable = BufferUsage::DISPATCH_STORAGE | BufferUsage::DISPATCH_INDIRECT_PARAMETERS;
        let host_local = MemoryType::from_bits_retain(request.memory_type).is_host_local();
        let buffer = Buffer {
            id,
            size: request.size,
            allocated: self.steps,
            released: None,
            queued: self.submission.is_some(),
            constant: usage.contains(BufferUsage::SHARING_IMMUTABLE),
            staging: host_local && !usage.intersects(bindable),
            host_local,
            rights: Rights::of(request),
            allocation_record: self.place.record,
            release_record: 0,
        };
        self.create(id, NewObject::Buffer(buffer));
        let buffer = Span {
            buffer: id,
            offset: 0,
            length: request.size,
        };
        self.step(Action::Allocate { buffer, request }, sink)
    }

    pub(super) fn import_buffer(
        &mut self,
        header: &RecordHeader,
        import: &ImportBuffer<'a>,
        sink: Sink<'_, 'a>,
    ) -> Delivery {
        self.require(header.object, ObjectType::ALLOCATOR);
        if import.external_type != HOST_ALLOCATION {
            let kind = import.external_type;
            let message = format!("the runner cannot import external memory of type {kind}");
            self.report(Code::Unsupported, message);
        }
        self.allocate(header.related, &import.allocation, sink)?;
        self.host_write(header.related, 0, import.data, sink)
    }

    pub(super) fn map(
        &mut self,
        header: &RecordHeader,
        range: &BufferRange,
        sink: Sink<'_, 'a>,
    ) -> Delivery {
        self.flushed = None;
        if !MemoryAccess::from_bits_retain(range.access).is_readable() {
            return Ok(());
        }
        self.host_read(header.object, range, sink)
    }

    /// The host invalidates a mapped range to see what the device has written since. Through a
    /// persistent mapping, that is all that is recorded of a read.
    pub(super) fn invalidate(
        &mut self,
        header: &RecordHeader,
        range: &BufferRange,
        sink: Sink<'_, 'a>,
    ) -> Delivery {
        let span = Span {
            buffer: header.object,
            offset: range.offset,
            length: range.length,
        };
        // Straight after the mapping, it is part of the same read.
        if (self.last_read).is_some_and(|(read, next)| next == self.steps && read.contains(&span)) {
            return Ok(());
        }
        self.host_read(header.object, range, sink)
    }

    fn host_read(&mut self, buffer: u64, range: &BufferRange, sink: Sink<'_, 'a>) -> Delivery {
        self.begin_step(self.place.record);
        let mapped = BufferRef::direct(buffer, range.offset, range.length);
        let source = self.resolve(&mapped, Subject::Named("the host read"));
        self.last_read = Some((source, self.steps + 1));
        self.step(Action::HostRead { source }, sink)
    }

    pub(super) fn write_mapped(
        &mut self,
        header: &RecordHeader,
        range: &BufferRangeData<'a>,
        sink: Sink<'_, 'a>,
    ) -> Delivery {
        let span = Span {
            buffer: header.object,
            offset: range.offset,
            length: range.data.len() as u64,
        };
        if span.length > range.length {
            self.check_length("the host's data", span.length, range.length);
        }
        let write = (span, range.data);
        let flushed = self.flushed.take();
        if header.operation == Operation::BUFFER_FLUSH_RANGE {
            self.flushed = Some(write);
        } else if flushed == Some(write) {
            // The unmapping only repeats what the flush wrote.
            return Ok(());
        }
        self.host_write(header.object, range.offset, range.data, sink)
    }

    fn host_write(
        &mut self,
        buffer: u64,
        offset: u64,
        data: &'a [u8],
        sink: Sink<'_, 'a>,
    ) -> Delivery {
        if data.is_empty() {
            return Ok(());
        }
        self.begin_step(self.place.record);
        let written = BufferRef::direct(buffer, offset, data.len() as u64);
        let target = self.resolve(&written, Subject::Named("the host write"));
        self.step(Action::HostWrite { target, data }, sink)
    }

    /// Reports data that is not as long as the range that it is for.
    pub(super) fn check_length(&mut self, what: &str, found: u64, expected: u64) {
        if found != expected {
            let message = format!("{what} has {found} bytes, but is meant for {expected}");
            self.report(Code::InvalidOperation, message);
        }
    }
}
