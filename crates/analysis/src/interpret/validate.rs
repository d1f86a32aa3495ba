//! What IREE's HAL refuses of a command buffer, apart from ranges that do not fit.
//!
//! The HAL judges a command once, as it is recorded, even if it is never submitted. A buffer that
//! the command names is judged there and then. For a slot of the binding table the HAL only adds
//! up what the commands need, and holds each submission's table against that sum. Doing the same
//! here keeps the cost of a submission to the size of its table.

use std::collections::BTreeMap;

use halscope_capture::Payload;
use halscope_capture::payload::{BufferRef, CommandBufferObject, Dispatch, QueueExecute};

use super::resolve::Subject;
use super::{Interpreter, Rights};
use crate::hal::{CommandBufferMode, CommandCategory, DispatchFlags};
use crate::{Code, Place};

/// The bytes of a push constant, and of each of the three numbers of a workgroup count.
const WORD: u64 = 4;
const WORKGROUP_COUNT_BYTES: u64 = 3 * WORD;

/// What the commands of a command buffer need of each slot that they use.
pub(crate) type SlotNeeds = BTreeMap<u32, Needs>;

/// What commands need of a range.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Needs {
    rights: Rights,
    /// Where the furthest range ends. As in the HAL, "to the end" makes this wrap around.
    end: u64,
    /// Whether a range runs "to the end".
    has_whole_range: bool,
    /// Whether a range is empty, and so is not looked at again when it is executed.
    has_empty_range: bool,
}

/// Whether the HAL validates the commands of a command buffer.
pub(super) fn is_validated(object: &CommandBufferObject) -> bool {
    !CommandBufferMode::from_bits_retain(object.mode).contains(CommandBufferMode::UNVALIDATED)
}

fn is_inline(object: &CommandBufferObject) -> bool {
    let mode = CommandBufferMode::from_bits_retain(object.mode);
    mode.contains(CommandBufferMode::ALLOW_INLINE_EXECUTION)
}

/// Whether the HAL drops a command before it looks at anything else of it.
fn does_nothing(command: &Payload<'_>) -> bool {
    match command {
        Payload::CommandFill(fill) => fill.target.length() == 0,
        Payload::CommandUpdate(update) => update.target.length() == 0,
        Payload::CommandCopy(copy) => copy.target.length() == 0,
        Payload::Dispatch(dispatch) => {
            let flags = DispatchFlags::from_bits_retain(dispatch.flags);
            dispatch.workgroup_count == [0; 3] && !flags.has_indirect_count()
        }
        _ => false,
    }
}

impl Interpreter<'_> {
    pub(super) fn validate_creation(&mut self, id: u64, object: &CommandBufferObject) {
        let mode = CommandBufferMode::from_bits_retain(object.mode);
        let fault = match is_inline(object) {
            true if !mode.contains(CommandBufferMode::ONE_SHOT) => "is not one-shot",
            true if object.binding_capacity > 0 => "has a binding table",
            _ => return,
        };
        let message = format!("command buffer {id} allows inline execution, but {fault}");
        self.report(Code::InvalidOperation, message);
    }

    /// Judges a command that is recorded into the command buffer at `position`.
    #[inline]
    pub(super) fn validate_command(&mut self, position: usize, command: &Payload<'_>) {
        let object = self.objects.command_buffers[position].object;
        if !is_validated(&object) || does_nothing(command) {
            return;
        }
        let category = match command {
            Payload::CommandFill(fill) => {
                self.check_pattern(&fill.target, fill.pattern);
                self.need(
                    position,
                    &fill.target,
                    Subject::FILL,
                    Rights::TO_TRANSFER_TO,
                );
                CommandCategory::TRANSFER
            }
            Payload::CommandUpdate(update) => {
                self.need(
                    position,
                    &update.target,
                    Subject::UPDATE,
                    Rights::TO_TRANSFER_TO,
                );
                CommandCategory::TRANSFER
            }
            Payload::CommandCopy(copy) => {
                self.check_copy(&copy.source, &copy.target);
                self.need(
                    position,
                    &copy.source,
                    Subject::COPY_SOURCE,
                    Rights::TO_COPY_FROM,
                );
                self.need(
                    position,
                    &copy.target,
                    Subject::COPY_TARGET,
                    Rights::TO_TRANSFER_TO,
                );
                CommandCategory::TRANSFER
            }
            Payload::Dispatch(dispatch) => {
                self.validate_dispatch(position, dispatch);
                CommandCategory::DISPATCH
            }
            Payload::CommandEvent(_) | Payload::WaitEvents(_) => CommandCategory::DISPATCH,
            _ => return,
        };
        if !CommandCategory::from_bits_retain(object.categories).contains(category) {
            let name = category.iter_names().next().map_or("", |(name, _)| name);
            let message =
                format!("this command needs the category {name}, which its command buffer lacks");
            self.report_against_creation(position, Code::InvalidOperation, message);
        }
    }

    #[inline]
    fn validate_dispatch(&mut self, position: usize, dispatch: &Dispatch<'_>) {
        let flags = DispatchFlags::from_bits_retain(dispatch.flags);
        if flags.has_indirect_count() {
            let count = dispatch.workgroup_count_ref;
            self.check_workgroup_count(count.offset(), count.length());
            let read = match count.buffer() {
                0 => BufferRef::indirect(count.slot(), count.offset(), WORKGROUP_COUNT_BYTES),
                id => BufferRef::direct(id, count.offset(), WORKGROUP_COUNT_BYTES),
            };
            self.need(
                position,
                &read,
                Subject::WORKGROUP_COUNT,
                Rights::TO_READ_PARAMETERS,
            );
        }
        let constants = dispatch.constants.len() as u64;
        if !constants.is_multiple_of(WORD)
            && !flags.contains(DispatchFlags::CUSTOM_DIRECT_ARGUMENTS)
        {
            let message = format!(
                "the push constants have {constants} bytes, which is no multiple of {WORD}"
            );
            self.report(Code::InvalidOperation, message);
        }
        let mut rights = Rights::DISPATCH_STORAGE;
        if flags.has_indirect_arguments() {
            rights = Rights::TO_READ_PARAMETERS;
            if dispatch.bindings.len() != 1 {
                let message = format!(
                    "a dispatch with indirect arguments takes one binding, but this has {}",
                    dispatch.bindings.len()
                );
                return self.report(Code::InvalidOperation, message);
            }
        }
        for (index, binding) in dispatch.bindings.iter().enumerate() {
            self.need(position, binding, Subject::Binding(index), rights);
        }
    }

    /// Checks that a range has `rights` if it is of a buffer, and notes the need if it is of a slot.
    #[inline]
    fn need(&mut self, position: usize, range: &BufferRef, what: Subject, rights: Rights) {
        let rights = rights | Rights::DEVICE_VISIBLE;
        if range.buffer() != 0 {
            return self.check_rights(range.buffer(), what, rights);
        }
        let command_buffer = &mut self.objects.command_buffers[position];
        let (slot, capacity) = (range.slot(), command_buffer.object.binding_capacity);
        if u64::from(slot) >= capacity {
            let message = format!(
                "{what} uses slot {slot}, but the command buffer's binding capacity is {capacity}"
            );
            return self.report_against_creation(position, Code::OutOfBounds, message);
        }
        let needs = command_buffer.slot_needs.entry(slot).or_default();
        needs.rights |= rights;
        needs.end = needs.end.max(range.offset().wrapping_add(range.length()));
        needs.has_whole_range |= range.length() == BufferRef::WHOLE;
        needs.has_empty_range |= range.length() == 0;
    }

    /// Judges a submission of the command buffer at `position`.
    #[inline]
    pub(super) fn validate_submission(&mut self, position: usize, execute: &QueueExecute<'_>) {
        let command_buffer = &mut self.objects.command_buffers[position];
        let slot_needs = std::mem::take(&mut command_buffer.slot_needs);
        if is_inline(&command_buffer.object) && !execute.waits.is_empty() {
            let message = "a command buffer that allows inline execution is submitted with a wait";
            self.report_against_creation(position, Code::InvalidOperation, message.to_owned());
        }
        for (&slot, needs) in &slot_needs {
            let entry = execute.bindings.get(slot as usize);
            match entry.filter(|entry| entry.buffer() != 0) {
                Some(entry) => self.validate_entry(slot, entry, needs),
                None if needs.has_empty_range => {
                    let message =
                        format!("slot {slot} has no buffer, which even an empty binding needs");
                    self.report(Code::UndefinedObject, message);
                }
                // The step that uses the slot is the better place to report it.
                None => {}
            }
        }
        self.objects.command_buffers[position].slot_needs = slot_needs;
    }

    #[inline]
    fn validate_entry(&mut self, slot: u32, entry: &BufferRef, needs: &Needs) {
        let what = Subject::TableEntry(slot as usize);
        self.check_rights(entry.buffer(), what, needs.rights);
        // Ranges with real lengths are checked step by step.
        let end = |length| entry.offset().wrapping_add(length);
        if (needs.has_whole_range || entry.length() == BufferRef::WHOLE)
            && needs.end > 0
            && end(needs.end) > end(entry.length())
        {
            let message = format!(
                "{what}, or a command's range of it, has the whole-buffer length, which the HAL \
                 takes for a number of bytes and finds out of range"
            );
            self.report(Code::InvalidOperation, message);
        }
    }

    #[inline]
    fn check_rights(&mut self, id: u64, what: Subject, needed: Rights) {
        if let Some(buffer) = self.objects.buffer(id)
            && !buffer.rights.contains(needed)
        {
            self.report_missing_rights(id, what, needed - buffer.rights, buffer.allocation());
        }
    }

    /// Allocators grant more than they are asked for, so a right that this device may have added
    /// is not reported.
    #[cold]
    fn report_missing_rights(
        &mut self,
        id: u64,
        what: Subject,
        mut missing: Rights,
        allocated: Place,
    ) {
        if self.has_cpu_executable || !self.has_gpu_executable {
            missing -= Rights::TRANSFER_SOURCE | Rights::TRANSFER_TARGET;
        }
        if self.has_gpu_executable {
            missing -= Rights::DEVICE_VISIBLE;
        }
        if !missing.is_empty() {
            let names: Vec<_> = missing.iter_names().map(|(name, _)| name).collect();
            let message = format!("{what} is buffer {id}, which lacks {}", names.join(" and "));
            self.report_pair(
                Code::InvalidOperation,
                message,
                allocated,
                "it is allocated",
            );
        }
    }

    #[inline]
    pub(super) fn check_pattern(&mut self, target: &BufferRef, pattern: &[u8]) {
        let (unit, offset, length) = (pattern.len() as u64, target.offset(), target.length());
        let message = match unit {
            1 | 2 | 4 if length == BufferRef::WHOLE => {
                "a fill needs its length in bytes, not the whole-buffer length".to_owned()
            }
            1 | 2 | 4 if (offset | length).is_multiple_of(unit) => return,
            1 | 2 | 4 => {
                format!("a pattern of {unit} bytes cannot fill {length} bytes at offset {offset}")
            }
            _ => format!("a fill's pattern has 1, 2 or 4 bytes, but this has {unit}"),
        };
        self.report(Code::InvalidOperation, message);
    }

    /// Returns whether a copy is valid as far as its ranges say without a binding table.
    #[inline]
    pub(super) fn check_copy(&mut self, source: &BufferRef, target: &BufferRef) -> bool {
        let end = |range: &BufferRef| range.offset().saturating_add(range.length());
        let describe = |range: &BufferRef| match range.length() {
            BufferRef::WHOLE => "the whole-buffer length".to_owned(),
            length => format!("{length} bytes"),
        };
        let message = if source.length() != target.length() {
            format!(
                "the copy's source has {}, but its target has {}",
                describe(source),
                describe(target)
            )
        } else if source.length() == BufferRef::WHOLE {
            "a copy needs its length in bytes, not the whole-buffer length".to_owned()
        } else if source.buffer() != 0
            && source.buffer() == target.buffer()
            && source.offset().max(target.offset()) < end(source).min(end(target))
        {
            format!(
                "the copy's source at offset {} overlaps its target at offset {} of buffer {}",
                source.offset(),
                target.offset(),
                source.buffer()
            )
        } else {
            return true;
        };
        self.report(Code::InvalidOperation, message);
        false
    }

    pub(super) fn check_workgroup_count(&mut self, offset: u64, length: u64) {
        let (code, message) = if !offset.is_multiple_of(WORD) {
            let message = format!(
                "the workgroup count is at offset {offset}, which is no multiple of {WORD}"
            );
            (Code::InvalidOperation, message)
        } else if length < WORKGROUP_COUNT_BYTES {
            let message = format!(
                "the workgroup count takes {WORKGROUP_COUNT_BYTES} bytes, but its range has {length}"
            );
            (Code::OutOfBounds, message)
        } else {
            return;
        };
        self.report(code, message);
    }

    #[cold]
    fn report_against_creation(&mut self, position: usize, code: Code, message: String) {
        let created = Place::record(self.objects.command_buffers[position].record);
        self.report_pair(code, message, created, "it is created");
    }
}
