//! The JSON Lines format.

use std::io::{self, Write};

use zerocopy::{Immutable, IntoBytes};

use super::printer::{Items, Place, Printer, Show, digest, file_length};
use super::summary::Summary;
use crate::payload::{Allocation, BufferRef, Timepoint};
use crate::{Capture, Payload, PayloadType, Record};

struct Json;

/// Appends `,"key":value` for each `key: value`.
macro_rules! fields {
    ($line:ident, $($key:tt: $value:expr),* $(,)?) => {{$(
        let value = $value;
        $line.text(concat!(",\"", stringify!($key), "\":"));
        Show::<Json>::show(value, $line);
    )*}};
}

/// Makes an object of the fields that `$fill` appends.
macro_rules! object {
    ($line:ident, $fill:expr) => {{
        let first_comma = $line.mark();
        $fill;
        $line.replace(first_comma, b'{');
        $line.text("}");
    }};
}

pub(super) fn preamble(
    out: &mut dyn Write,
    capture: &Capture<'_>,
    summary: Option<&Summary>,
) -> io::Result<()> {
    let line = &mut Printer::new(capture);
    object!(line, {
        fields! { line,
            kind: "file", version_major: capture.version().major,
            version_minor: capture.version().minor, header_length: capture.start(),
            flags: capture.header.flags.get(), file_length: file_length(capture),
        }
    });
    line.text("\n");
    if let Some(summary) = summary {
        object!(line, counts_of(line, summary));
        line.text("\n");
    }
    line.drain(out)
}

fn counts_of(line: &mut Printer<'_>, s: &Summary) {
    fields! { line,
        kind: "summary", hermetic: s.hermetic(), environment_referenced: s.environment_referenced(),
        strict_replay_supported: s.strict_replay_supported(), record_count: s.records,
        object_count: s.objects, operation_count: s.operations, unsupported_count: s.unsupported,
        scope_begin_count: s.scope_begins, scope_end_count: s.scope_ends,
        file_object_count: s.files, external_file_count: s.external_files,
        inline_file_count: s.inline_files, range_file_count: s.range_files,
        unknown_file_reference_count: s.unknown_files,
        external_file_total_length: s.external_bytes.0, inline_file_total_length: s.inline_bytes.0,
        range_file_total_length: s.range_bytes.0,
        captured_read_total_length: s.captured_read_bytes.0,
    }
    line.text(",\"file_validation\":");
    object!(line, {
        fields! { line,
            identity: s.by_identity, digest: s.by_digest, none: s.not_validated,
            unknown: s.unknown_validation,
        }
    });
}

pub(super) fn record(line: &mut Printer<'_>, record: &Record<'_>) {
    line.make_room();
    let header = record.header();
    let bytes = record.payload_bytes();
    object!(line, {
        fields! { line,
            kind: header.kind.name().unwrap_or("unknown"), file_offset: record.offset(),
            record_length: record.bytes().len(), payload_length: bytes.len(),
            sequence_ordinal: record.index(), thread_id: header.thread, device_id: header.device,
            object_id: header.object, related_object_id: header.related,
            record_type_code: header.kind.0, record_flags: record.raw.flags.get(),
        }
        line.codes(record, codes);
        fields! { line, payload_range: Place(bytes) }
        match &record.payload() {
            Payload::None | Payload::Other(PayloadType::NONE, _) => {}
            Payload::Other(..) => line.text(",\"payload\":null"),
            typed => {
                line.text(",\"payload\":");
                object!(line, payload(line, typed));
            }
        }
    });
    line.text("\n");
}

fn codes(line: &mut Printer<'_>, record: &Record<'_>) {
    let (header, code) = (record.header(), record.payload_type());
    fields! { line,
        object_type: line.name(header.object_type.name()), object_type_code: header.object_type.0,
        operation: line.operation(header.operation), operation_code: header.operation.0,
        status_code: header.status.0, status: header.status.name().unwrap_or(""),
        payload_type: line.name(code.name()), payload_type_code: code.0,
    }
}

#[inline(always)]
fn payload(line: &mut Printer<'_>, payload: &Payload<'_>) {
    match payload {
        Payload::None | Payload::Other(..) => {}
        Payload::Scope(p) => fields! { line, name: Escaped(p.name) },
        Payload::BufferObject(p) => fields! { line,
            allocation_size: p.allocation_size, byte_offset: p.offset, byte_length: p.length,
            queue_affinity: p.queue_affinity, placement_flags: p.placement_flags,
            memory_type: p.memory_type, allowed_usage: p.usage, allowed_access: p.access,
        },
        Payload::Allocation(p) => allocation(line, p),
        Payload::ImportBuffer(p) => {
            allocation(line, &p.allocation);
            fields! { line,
                external_type: p.external_type, external_flags: p.external_flags,
                data_range: Place(p.data),
            }
        }
        Payload::BufferRange(p) => fields! { line,
            byte_offset: p.offset, byte_length: p.length, mapping_mode: p.mapping_mode,
            memory_access: p.access,
        },
        Payload::BufferRangeData(p) => fields! { line,
            byte_offset: p.offset, byte_length: p.length, mapping_mode: p.mapping_mode,
            memory_access: p.access, data_range: Place(p.data),
        },
        Payload::CommandBufferObject(p) => fields! { line,
            mode: p.mode, command_categories: p.categories, queue_affinity: p.queue_affinity,
            binding_capacity: p.binding_capacity,
        },
        Payload::ExecutableCacheObject(p) => fields! { line,
            identifier_length: p.identifier.len(), identifier_range: Place(p.identifier),
        },
        Payload::PrepareExecutable(p) => {
            fields! { line,
                queue_affinity: p.queue_affinity, caching_mode: p.caching_mode,
                executable_format_length: p.format.len(), executable_data_length: p.data.len(),
                constant_count: p.constants.len(), executable_metadata_length: p.metadata.len(),
                format_range: Place(p.format), data_range: Place(p.data),
                constants_range: Place(p.constants), metadata_range: Place(p.metadata),
            }
            match p.function_table() {
                Ok(Some(table)) if line.says_export() => fields! { line,
                    metadata_export_count: table.functions.len(),
                    metadata_parameter_count: table.parameters.len(),
                },
                Ok(Some(table)) => fields! { line,
                    metadata_function_count: table.functions.len(),
                    metadata_parameter_count: table.parameters.len(),
                    metadata_function_name_storage_length: table.names.len(),
                },
                _ => {}
            }
        }
        Payload::SemaphoreObject(p) => fields! { line,
            queue_affinity: p.queue_affinity, initial_value: p.initial_value, flags: p.flags,
        },
        Payload::EventObject(p) => {
            fields! { line, queue_affinity: p.queue_affinity, flags: p.flags }
        }
        Payload::FileObject(p) => fields! { line,
            queue_affinity: p.queue_affinity, file_length: p.length, file_device: p.device,
            file_inode: p.inode, file_mtime_ns: p.mtime_ns, reference_length: p.reference.len(),
            access: p.access, flags: p.flags, handle_type: p.handle_type,
            reference_type: p.reference_type.0,
            reference_type_name: line.name(p.reference_type.name()),
            validation_type: p.validation.0, validation_type_name: line.name(p.validation.name()),
            digest_type: p.digest_type, digest_fnv1a64: Digest(digest(p)),
            reference_range: Place(p.reference),
        },
        Payload::Dispatch(p) => {
            fields! { line, executable_id: p.executable, queue_affinity: p.queue_affinity }
            if line.says_export() {
                fields! { line, export_ordinal: p.function }
            } else {
                fields! { line, function_ordinal: p.function }
            }
            fields! { line,
                flags: p.flags, workgroup_count: p.workgroup_count,
                workgroup_size: p.workgroup_size, dynamic_workgroup_local_memory: p.local_memory,
            }
            counts(line, p.waits, p.signals);
            fields! { line,
                constants_length: p.constants.len(), binding_count: p.bindings.len(),
                workgroup_count_ref: p.workgroup_count_ref,
            }
            places(line, p.waits, p.signals);
            fields! { line, constants_range: Place(p.constants), bindings_range: Place(p.bindings) }
        }
        Payload::QueueExecute(p) => {
            fields! { line,
                command_buffer_id: p.command_buffer, queue_affinity: p.queue_affinity,
                flags: p.flags,
            }
            counts(line, p.waits, p.signals);
            fields! { line, binding_count: p.bindings.len() }
            places(line, p.waits, p.signals);
            fields! { line,
                bindings_range: Place(p.bindings), wait_semaphores: Items(p.waits),
                signal_semaphores: Items(p.signals), bindings: Items(p.bindings),
            }
        }
        Payload::QueueAlloca(p) => {
            let a = &p.allocation;
            fields! { line,
                allocation_size: a.size, allocation_queue_affinity: a.queue_affinity,
                min_alignment: a.min_alignment, usage: a.usage, type: a.memory_type,
                access: a.access, queue_affinity: p.queue_affinity, flags: p.flags,
            }
            counts(line, p.waits, p.signals);
            places(line, p.waits, p.signals);
        }
        Payload::QueueDealloca(p) => {
            fields! { line, queue_affinity: p.queue_affinity, flags: p.flags }
            counts(line, p.waits, p.signals);
            fields! { line, buffer_ref: p.buffer }
            places(line, p.waits, p.signals);
        }
        Payload::QueueFill(p) => {
            fields! { line, queue_affinity: p.queue_affinity, flags: p.flags }
            counts(line, p.waits, p.signals);
            fields! { line, pattern_length: p.pattern.len(), target_ref: p.target }
            places(line, p.waits, p.signals);
            fields! { line, pattern_range: Place(p.pattern) }
        }
        Payload::QueueUpdate(p) => {
            fields! { line,
                queue_affinity: p.queue_affinity, flags: p.flags, source_offset: p.source_offset,
            }
            counts(line, p.waits, p.signals);
            fields! { line, data_length: p.data.len(), target_ref: p.target }
            places(line, p.waits, p.signals);
            fields! { line, data_range: Place(p.data) }
        }
        Payload::QueueCopy(p) => {
            fields! { line, queue_affinity: p.queue_affinity, flags: p.flags }
            counts(line, p.waits, p.signals);
            fields! { line, source_ref: p.source, target_ref: p.target }
            places(line, p.waits, p.signals);
        }
        Payload::QueueRead(p) => {
            fields! { line,
                source_file_id: p.file, source_offset: p.file_offset,
                queue_affinity: p.queue_affinity, flags: p.flags,
                captured_data_length: p.data.len(),
            }
            counts(line, p.waits, p.signals);
            fields! { line, target_ref: p.target }
            places(line, p.waits, p.signals);
            fields! { line, captured_data_range: Place(p.data) }
        }
        Payload::QueueWrite(p) => {
            fields! { line,
                target_file_id: p.file, target_offset: p.file_offset,
                queue_affinity: p.queue_affinity, flags: p.flags,
            }
            counts(line, p.waits, p.signals);
            fields! { line, source_ref: p.source }
            places(line, p.waits, p.signals);
        }
        Payload::ExecutionBarrier(p) => fields! { line,
            source_stage_mask: p.source_stages, target_stage_mask: p.target_stages, flags: p.flags,
            memory_barrier_count: p.memory_barriers.len(),
            buffer_barrier_count: p.buffer_barriers.len(),
            memory_barriers_range: Place(p.memory_barriers),
            buffer_barriers_range: Place(p.buffer_barriers),
        },
        Payload::CommandEvent(p) => fields! { line,
            event_id: p.event, source_stage_mask: p.source_stages,
        },
        Payload::WaitEvents(p) => fields! { line,
            source_stage_mask: p.source_stages, target_stage_mask: p.target_stages,
            event_count: p.events.len(), memory_barrier_count: p.memory_barriers.len(),
            buffer_barrier_count: p.buffer_barriers.len(), events_range: Place(p.events),
            memory_barriers_range: Place(p.memory_barriers),
            buffer_barriers_range: Place(p.buffer_barriers),
        },
        Payload::CommandFill(p) => fields! { line,
            flags: p.flags, pattern_length: p.pattern.len(), target: p.target,
            pattern_range: Place(p.pattern),
        },
        Payload::CommandUpdate(p) => fields! { line,
            flags: p.flags, source_offset: p.source_offset, data_length: p.data.len(),
            target: p.target, data_range: Place(p.data),
        },
        Payload::CommandCopy(p) => {
            fields! { line, flags: p.flags, source: p.source, target: p.target }
        }
    }
}

fn allocation(line: &mut Printer<'_>, p: &Allocation) {
    fields! { line,
        allocation_size: p.size, queue_affinity: p.queue_affinity, min_alignment: p.min_alignment,
        usage: p.usage, type: p.memory_type, access: p.access,
    }
}

fn counts(line: &mut Printer<'_>, waits: &[Timepoint], signals: &[Timepoint]) {
    fields! { line, wait_semaphore_count: waits.len(), signal_semaphore_count: signals.len() }
}

fn places(line: &mut Printer<'_>, waits: &[Timepoint], signals: &[Timepoint]) {
    fields! { line, wait_semaphores_range: Place(waits), signal_semaphores_range: Place(signals) }
}

impl Show<Json> for bool {
    fn show(self, line: &mut Printer<'_>) {
        line.text(if self { "true" } else { "false" });
    }
}

/// One of our own names, which needs no escaping.
impl Show<Json> for &'static str {
    #[inline(always)]
    fn show(self, line: &mut Printer<'_>) {
        line.text("\"");
        line.text(self);
        line.text("\"");
    }
}

struct Digest([u8; 8]);

impl Show<Json> for Digest {
    fn show(self, line: &mut Printer<'_>) {
        line.text("\"");
        line.hex(self.0);
        line.text("\"");
    }
}

/// A name from the file. A byte that is not UTF-8 becomes the text `\xNN`.
struct Escaped<'a>(&'a [u8]);

impl Show<Json> for Escaped<'_> {
    fn show(self, line: &mut Printer<'_>) {
        line.long_text(&escape(self.0));
    }
}

fn escape(name: &[u8]) -> String {
    let mut text = String::from('"');
    for chunk in name.utf8_chunks() {
        for c in chunk.valid().chars() {
            match c {
                '"' | '\\' => text.extend(['\\', c]),
                '\u{8}' => text += "\\b",
                '\u{c}' => text += "\\f",
                '\n' | '\r' | '\t' => text.extend(c.escape_default()),
                _ if c.is_control() => text += &format!("\\u{:04x}", u32::from(c)),
                _ => text.push(c),
            }
        }
        for byte in chunk.invalid() {
            text += &format!("\\\\x{byte:02x}");
        }
    }
    text + "\""
}

impl<T: IntoBytes + Immutable> Show<Json> for Place<'_, T> {
    fn show(self, line: &mut Printer<'_>) {
        let (offset, length) = line.locate(self.0);
        line.text("{\"offset\":");
        line.decimal(offset);
        fields! { line, length: length, uncompressed_length: length }
        line.text(",\"compression_type\":0,\"digest_type\":0}");
    }
}

impl Show<Json> for BufferRef {
    fn show(self, line: &mut Printer<'_>) {
        object!(line, {
            fields! { line,
                buffer_id: self.buffer(), offset: self.offset(), length: self.length(),
                buffer_slot: self.slot(),
            }
        });
    }
}

impl Show<Json> for Timepoint {
    fn show(self, line: &mut Printer<'_>) {
        object!(line, {
            fields! { line, semaphore_id: self.semaphore(), value: self.value() }
        });
    }
}
