//! The text format.

use std::io::{self, Write};

use zerocopy::{Immutable, IntoBytes};

use super::printer::{Items, Place, Printer, Show, digest, file_length};
use super::summary::Summary;
use crate::payload::{Allocation, BufferRef, Timepoint};
use crate::{Capture, ObjectType, Operation, Payload, PayloadType, Record, RecordType};

struct Text;

/// Appends ` key=value` for each `key: value`.
macro_rules! fields {
    ($line:ident, $($key:tt: $value:expr),* $(,)?) => {{$(
        let value = $value;
        $line.text(concat!(" ", stringify!($key), "="));
        Show::<Text>::show(value, $line);
    )*}};
}

pub(super) fn preamble(
    out: &mut dyn Write,
    capture: &Capture<'_>,
    summary: Option<&Summary>,
) -> io::Result<()> {
    let mut text = format!(
        "IREE HAL replay v{}\nfile_length: {}\nheader_length: {}\n",
        capture.version(),
        file_length(capture),
        capture.start(),
    );
    if let Some(s) = summary {
        let yes = |yes| if yes { "yes" } else { "no" };
        #[rustfmt::skip]
        let rows = [
            format!("hermetic: {}", yes(s.hermetic())),
            format!("environment_referenced: {}", yes(s.environment_referenced())),
            format!("strict_replay_supported: {}", yes(s.strict_replay_supported())),
            format!("records: total={} objects={} operations={} unsupported={}",
                s.records, s.objects, s.operations, s.unsupported),
            format!("scopes: begin={} end={}", s.scope_begins, s.scope_ends),
            format!("files: total={} external={} inline={} ranges={} unknown={}",
                s.files, s.external_files, s.inline_files, s.range_files, s.unknown_files),
            format!("file_bytes: external={} inline={} ranges={} captured_reads={}",
                s.external_bytes, s.inline_bytes, s.range_bytes, s.captured_read_bytes),
            format!("file_validation: identity={} digest={} none={} unknown={}",
                s.by_identity, s.by_digest, s.not_validated, s.unknown_validation),
        ];
        text += &format!("summary:\n  {}\n", rows.join("\n  "));
    }
    writeln!(out, "{text}records:")
}

pub(super) fn record(line: &mut Printer<'_>, record: &Record<'_>) {
    line.make_room();
    let header = record.header();
    line.text("  @");
    line.decimal(record.offset());
    line.text(" #");
    line.decimal(record.index());
    line.text(" ");
    match header.kind {
        RecordType::OBJECT => line.text("object     "),
        RecordType::OPERATION => line.text("operation  "),
        _ => line.text(&format!("{:11}", header.kind.name().unwrap_or("unknown"))),
    }
    fields! { line,
        dev: header.device, obj: header.object, rel: header.related, thread: header.thread,
    }
    line.codes(record, codes);
    let bytes = record.payload_bytes();
    if record.payload_type() != PayloadType::NONE || !bytes.is_empty() {
        if record.payload_type() == PayloadType::NONE {
            fields! { line, payload: Code(line.name(PayloadType::NONE.name()), 0) }
        }
        fields! { line, range: Place(bytes) }
        payload(line, &record.payload());
    }
    line.text("\n");
}

fn codes(line: &mut Printer<'_>, record: &Record<'_>) {
    let (header, code) = (record.header(), record.payload_type());
    fields! { line, status: header.status.name().unwrap_or("") }
    if header.object_type != ObjectType::NONE {
        fields! { line, object: Code(line.name(header.object_type.name()), header.object_type.0) }
    }
    if header.operation != Operation::NONE {
        fields! { line, op: Code(line.operation(header.operation), header.operation.0) }
    }
    if code != PayloadType::NONE {
        fields! { line, payload: Code(line.name(code.name()), code.0) }
    }
}

#[inline(always)]
fn payload(line: &mut Printer<'_>, payload: &Payload<'_>) {
    match payload {
        Payload::None | Payload::Other(..) => {}
        Payload::Scope(p) => fields! { line, name: Quoted(p.name) },
        Payload::BufferObject(p) => fields! { line,
            allocation_size: p.allocation_size, byte_offset: p.offset, byte_length: p.length,
            queue_affinity: p.queue_affinity, placement_flags: Hex(p.placement_flags),
            memory_type: Hex(p.memory_type), allowed_usage: Hex(p.usage),
            allowed_access: Hex(p.access),
        },
        Payload::Allocation(p) => allocation(line, p),
        Payload::ImportBuffer(p) => {
            allocation(line, &p.allocation);
            fields! { line,
                external_type: p.external_type, external_flags: Hex(p.external_flags),
                data_range: Place(p.data),
            }
        }
        Payload::BufferRange(p) => fields! { line,
            byte_offset: p.offset, byte_length: p.length, mapping_mode: Hex(p.mapping_mode),
            memory_access: Hex(p.access),
        },
        Payload::BufferRangeData(p) => fields! { line,
            byte_offset: p.offset, byte_length: p.length, data_range: Place(p.data),
            memory_access: Hex(p.access),
        },
        Payload::CommandBufferObject(p) => fields! { line,
            mode: Hex(p.mode), categories: Hex(p.categories), queue_affinity: p.queue_affinity,
            binding_capacity: p.binding_capacity,
        },
        Payload::ExecutableCacheObject(p) => {
            fields! { line, identifier_range: Place(p.identifier) }
        }
        Payload::PrepareExecutable(p) => {
            fields! { line,
                queue_affinity: p.queue_affinity, caching_mode: Hex(p.caching_mode),
                format_range: Place(p.format), data_range: Place(p.data),
                constants_range: Place(p.constants), metadata_range: Place(p.metadata),
            }
            match p.function_table() {
                Ok(Some(table)) if line.says_export() => fields! { line,
                    metadata_exports: table.functions.len(),
                    metadata_parameters: table.parameters.len(),
                },
                Ok(Some(table)) => fields! { line,
                    metadata_functions: table.functions.len(),
                    metadata_parameters: table.parameters.len(),
                    metadata_function_name_storage_length: table.names.len(),
                },
                _ => {}
            }
        }
        Payload::SemaphoreObject(p) => fields! { line,
            queue_affinity: p.queue_affinity, initial_value: p.initial_value, flags: Hex(p.flags),
        },
        Payload::EventObject(p) => fields! { line,
            queue_affinity: p.queue_affinity, flags: Hex(p.flags),
        },
        Payload::FileObject(p) => fields! { line,
            queue_affinity: p.queue_affinity, file_length: p.length, access: Hex(p.access),
            flags: Hex(p.flags), handle_type: p.handle_type,
            reference_type: Code(line.name(p.reference_type.name()), p.reference_type.0),
            file_device: p.device, file_inode: p.inode, file_mtime_ns: p.mtime_ns,
            validation_type: Code(line.name(p.validation.name()), p.validation.0),
            digest_type: p.digest_type, digest_fnv1a64: Hex(u64::from_be_bytes(digest(p))),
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
                flags: Hex(p.flags), workgroup_count: p.workgroup_count,
                workgroup_size: p.workgroup_size, wait_count: p.waits.len(),
                signal_count: p.signals.len(), constants_range: Place(p.constants),
                bindings_range: Place(p.bindings), workgroup_count_ref: p.workgroup_count_ref,
            }
        }
        Payload::QueueExecute(p) => {
            fields! { line,
                command_buffer_id: p.command_buffer, queue_affinity: p.queue_affinity,
                flags: Hex(p.flags),
            }
            semaphores(line, p.waits, p.signals);
            fields! { line,
                bindings_range: Place(p.bindings), wait_semaphores: Items(p.waits),
                signal_semaphores: Items(p.signals), bindings: Items(p.bindings),
            }
        }
        Payload::QueueAlloca(p) => {
            allocation(line, &p.allocation);
            fields! { line, submit_queue_affinity: p.queue_affinity, flags: Hex(p.flags) }
            semaphores(line, p.waits, p.signals);
        }
        Payload::QueueDealloca(p) => {
            fields! { line, queue_affinity: p.queue_affinity, flags: Hex(p.flags) }
            semaphores(line, p.waits, p.signals);
            fields! { line, buffer_ref: p.buffer }
        }
        Payload::QueueFill(p) => {
            fields! { line, queue_affinity: p.queue_affinity, flags: Hex(p.flags) }
            semaphores(line, p.waits, p.signals);
            fields! { line, pattern_range: Place(p.pattern), target_ref: p.target }
        }
        Payload::QueueUpdate(p) => {
            fields! { line,
                queue_affinity: p.queue_affinity, flags: Hex(p.flags),
                source_offset: p.source_offset,
            }
            semaphores(line, p.waits, p.signals);
            fields! { line, data_range: Place(p.data), target_ref: p.target }
        }
        Payload::QueueCopy(p) => {
            fields! { line, queue_affinity: p.queue_affinity, flags: Hex(p.flags) }
            semaphores(line, p.waits, p.signals);
            fields! { line, source_ref: p.source, target_ref: p.target }
        }
        Payload::QueueRead(p) => {
            fields! { line,
                source_file_id: p.file, source_offset: p.file_offset,
                queue_affinity: p.queue_affinity, flags: Hex(p.flags),
                captured_data_length: p.data.len(),
            }
            semaphores(line, p.waits, p.signals);
            fields! { line, captured_data_range: Place(p.data), target_ref: p.target }
        }
        Payload::QueueWrite(p) => {
            fields! { line,
                target_file_id: p.file, target_offset: p.file_offset,
                queue_affinity: p.queue_affinity, flags: Hex(p.flags),
            }
            semaphores(line, p.waits, p.signals);
            fields! { line, source_ref: p.source }
        }
        Payload::ExecutionBarrier(p) => fields! { line,
            source_stage_mask: Hex(p.source_stages), target_stage_mask: Hex(p.target_stages),
            flags: Hex(p.flags), memory_count: p.memory_barriers.len(),
            buffer_count: p.buffer_barriers.len(), memory_barriers_range: Place(p.memory_barriers),
            buffer_barriers_range: Place(p.buffer_barriers),
        },
        Payload::CommandEvent(p) => fields! { line,
            event_id: p.event, source_stage_mask: Hex(p.source_stages),
        },
        Payload::WaitEvents(p) => fields! { line,
            source_stage_mask: Hex(p.source_stages), target_stage_mask: Hex(p.target_stages),
            event_count: p.events.len(), memory_count: p.memory_barriers.len(),
            buffer_count: p.buffer_barriers.len(), events_range: Place(p.events),
            memory_barriers_range: Place(p.memory_barriers),
            buffer_barriers_range: Place(p.buffer_barriers),
        },
        Payload::CommandFill(p) => fields! { line,
            flags: Hex(p.flags), pattern_range: Place(p.pattern), target: p.target,
        },
        Payload::CommandUpdate(p) => fields! { line,
            flags: Hex(p.flags), source_offset: p.source_offset, data_range: Place(p.data),
            target: p.target,
        },
        Payload::CommandCopy(p) => fields! { line,
            flags: Hex(p.flags), source: p.source, target: p.target,
        },
    }
}

fn allocation(line: &mut Printer<'_>, p: &Allocation) {
    fields! { line,
        allocation_size: p.size, queue_affinity: p.queue_affinity, min_alignment: p.min_alignment,
        usage: Hex(p.usage), type: Hex(p.memory_type), access: Hex(p.access),
    }
}

fn semaphores(line: &mut Printer<'_>, waits: &[Timepoint], signals: &[Timepoint]) {
    fields! { line,
        wait_count: waits.len(), signal_count: signals.len(),
        wait_range: Place(waits), signal_range: Place(signals),
    }
}

impl Show<Text> for &str {
    #[inline(always)]
    fn show(self, line: &mut Printer<'_>) {
        line.text(self);
    }
}

/// A bit set, with all the digits of its type.
struct Hex<T>(T);

macro_rules! hex {
    ($($int:ty),*) => {$(
        impl Show<Text> for Hex<$int> {
            #[inline(always)]
            fn show(self, line: &mut Printer<'_>) {
                line.hex(self.0.to_be_bytes());
            }
        }
    )*};
}

hex!(u16, u32, u64);

/// A code's name and number.
struct Code(&'static str, u32);

impl Show<Text> for Code {
    fn show(self, line: &mut Printer<'_>) {
        line.text(self.0);
        line.text("(");
        line.decimal(self.1.into());
        line.text(")");
    }
}

/// A name from the file. As in IREE, quotes and backslashes within it are left alone.
struct Quoted<'a>(&'a [u8]);

impl Show<Text> for Quoted<'_> {
    fn show(self, line: &mut Printer<'_>) {
        line.long_text(&quote(self.0));
    }
}

fn quote(name: &[u8]) -> String {
    let mut text = String::from('"');
    let escape =
        |text: &mut String, bytes: &[u8]| text.extend(bytes.escape_ascii().map(char::from));
    for chunk in name.utf8_chunks() {
        for c in chunk.valid().chars() {
            if c.is_control() {
                escape(&mut text, c.encode_utf8(&mut [0; 4]).as_bytes());
            } else {
                text.push(c);
            }
        }
        escape(&mut text, chunk.invalid());
    }
    text + "\""
}

impl<T: IntoBytes + Immutable> Show<Text> for Place<'_, T> {
    fn show(self, line: &mut Printer<'_>) {
        let (offset, length) = line.locate(self.0);
        line.text("[");
        line.decimal(offset);
        line.text(", +");
        line.decimal(length);
        line.text("]");
    }
}

impl Show<Text> for BufferRef {
    fn show(self, line: &mut Printer<'_>) {
        line.text("{buffer_id=");
        line.decimal(self.buffer());
        fields! { line, offset: self.offset(), length: self.length(), slot: self.slot() }
        line.text("}");
    }
}

impl Show<Text> for Timepoint {
    fn show(self, line: &mut Printer<'_>) {
        line.text("{semaphore_id=");
        line.decimal(self.semaphore());
        fields! { line, value: self.value() }
        line.text("}");
    }
}
