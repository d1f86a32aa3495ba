//! What the HAL refuses, case by case, with IREE's runner as the judge.

use std::fs;
use std::io::Cursor;

use halscope_analysis::check::{FileCheck, check};
use halscope_analysis::hal::{ANY_QUEUE, BufferUsage, MemoryAccess, MemoryType};
use halscope_capture::payload::{
    Allocation, BufferRef, CommandBufferObject, CommandCopy, CommandEvent, CommandFill,
    CommandUpdate, Dispatch, EventObject, QueueAlloca, QueueExecute, QueueFill, SemaphoreObject,
    Timepoint,
};
use halscope_capture::{Capture, Operation, Payload, RecordHeader, RecordType, Version, Writer};
use halscope_testkit::{Folder, Program, testdata, tool};

/// The objects of `mlp-task`, up to its executable, and those that a case adds.
const DEVICE: u64 = 1;
const ALLOCATOR: u64 = 2;
const EXECUTABLE: u64 = 4;
const SEMAPHORE: u64 = 100;
const EVENT: u64 = 101;
const BUFFER: u64 = 102;
const COMMANDS: u64 = 103;

const SIZE: u64 = 1 << 16;
const WHOLE: u64 = BufferRef::WHOLE;

/// One command on one buffer, which is also bound to slot 0.
#[derive(Clone)]
struct Case {
    buffer: Allocation,
    is_queued: bool,
    object: CommandBufferObject,
    command: (Operation, Payload<'static>),
    /// `None` leaves the command buffer unsubmitted.
    table: Option<Vec<BufferRef>>,
    waits: Vec<Timepoint>,
}

fn direct(offset: u64, length: u64) -> BufferRef {
    BufferRef::direct(BUFFER, offset, length)
}

fn slot(slot: u32, offset: u64, length: u64) -> BufferRef {
    BufferRef::indirect(slot, offset, length)
}

fn case(operation: Operation, payload: Payload<'static>) -> Case {
    let usage = BufferUsage::TRANSFER
        | BufferUsage::DISPATCH_STORAGE
        | BufferUsage::DISPATCH_INDIRECT_PARAMETERS;
    Case {
        buffer: Allocation {
            size: SIZE,
            queue_affinity: ANY_QUEUE,
            usage: usage.bits(),
            memory_type: MemoryType::DEVICE_LOCAL.bits(),
            access: MemoryAccess::ALL.bits(),
            ..Default::default()
        },
        is_queued: false,
        object: CommandBufferObject {
            mode: 1,
            categories: 3,
            queue_affinity: ANY_QUEUE,
            binding_capacity: 1,
        },
        command: (operation, payload),
        table: Some(vec![direct(0, SIZE)]),
        waits: Vec::new(),
    }
}

fn fill(target: BufferRef, unit: usize) -> Case {
    let pattern = &[0; 8][..unit];
    let fill = CommandFill {
        target,
        pattern,
        ..Default::default()
    };
    case(
        Operation::COMMAND_BUFFER_FILL_BUFFER,
        Payload::CommandFill(fill),
    )
}

fn queue_fill(target: BufferRef, unit: usize) -> Case {
    let pattern = &[0; 8][..unit];
    let fill = QueueFill {
        target,
        pattern,
        queue_affinity: ANY_QUEUE,
        ..Default::default()
    };
    case(Operation::QUEUE_FILL, Payload::QueueFill(fill))
}

fn update(target: BufferRef) -> Case {
    let update = CommandUpdate {
        target,
        data: &[0; 8],
        ..Default::default()
    };
    case(
        Operation::COMMAND_BUFFER_UPDATE_BUFFER,
        Payload::CommandUpdate(update),
    )
}

fn copy(source: BufferRef, target: BufferRef) -> Case {
    let copy = CommandCopy {
        source,
        target,
        ..Default::default()
    };
    case(
        Operation::COMMAND_BUFFER_COPY_BUFFER,
        Payload::CommandCopy(copy),
    )
}

fn signal_event() -> Case {
    let signal = CommandEvent {
        event: EVENT,
        source_stages: 0,
    };
    case(
        Operation::COMMAND_BUFFER_SIGNAL_EVENT,
        Payload::CommandEvent(signal),
    )
}

/// A dispatch of the first kernel, with this range for each of its three bindings.
fn dispatch(binding: BufferRef, change: impl FnOnce(&mut Dispatch<'_>)) -> Case {
    let mut dispatch = Dispatch {
        executable: EXECUTABLE,
        workgroup_count: [1; 3],
        bindings: vec![binding; 3].leak(),
        ..Default::default()
    };
    change(&mut dispatch);
    case(
        Operation::COMMAND_BUFFER_DISPATCH,
        Payload::Dispatch(dispatch),
    )
}

fn bound(binding: BufferRef) -> Case {
    dispatch(binding, |_| {})
}

fn indirect(count: BufferRef) -> Case {
    dispatch(direct(0, SIZE), |dispatch| {
        (dispatch.flags, dispatch.workgroup_count_ref) = (1, count)
    })
}

impl Case {
    fn with(mut self, change: impl FnOnce(&mut Self)) -> Self {
        change(&mut self);
        self
    }

    fn table(self, entries: &[BufferRef]) -> Self {
        self.with(|case| case.table = Some(entries.to_vec()))
    }

    fn unsubmitted(self) -> Self {
        self.with(|case| case.table = None)
    }

    fn queued(self) -> Self {
        self.with(|case| case.is_queued = true)
    }

    fn usage(self, usage: BufferUsage) -> Self {
        self.with(|case| case.buffer.usage = usage.bits())
    }

    fn access(self, access: MemoryAccess) -> Self {
        self.with(|case| case.buffer.access = access.bits())
    }

    fn memory(self, memory: MemoryType) -> Self {
        self.with(|case| case.buffer.memory_type = memory.bits())
    }

    fn categories(self, categories: u32) -> Self {
        self.with(|case| case.object.categories = categories)
    }

    fn mode(self, mode: u32, binding_capacity: u64) -> Self {
        self.with(|case| {
            (case.object.mode, case.object.binding_capacity) = (mode, binding_capacity);
            case.table
                .iter_mut()
                .for_each(|table| table.truncate(binding_capacity as usize));
        })
    }

    fn capture(&self) -> Vec<u8> {
        let base = fs::read(testdata("captures/mlp-task.ireereplay")).unwrap();
        let mut writer = Writer::new(Cursor::new(Vec::new()), Version::V2).unwrap();
        for record in Capture::parse(&base).unwrap().records().map(Result::unwrap) {
            if record.header().operation != Operation::SCOPE_BEGIN {
                writer.copy(&record).unwrap();
            }
            if record.header().related == EXECUTABLE {
                break;
            }
        }
        let mut call = |operation, object, related, payload: Payload<'_>| {
            let header = RecordHeader {
                kind: RecordType::OPERATION,
                device: DEVICE,
                operation,
                object,
                related,
                ..Default::default()
            };
            writer.write(&header, &payload).unwrap();
        };
        let queue_affinity = ANY_QUEUE;
        let semaphore = SemaphoreObject {
            queue_affinity,
            ..Default::default()
        };
        call(
            Operation::DEVICE_CREATE_SEMAPHORE,
            DEVICE,
            SEMAPHORE,
            Payload::SemaphoreObject(semaphore),
        );
        if let Payload::CommandEvent(_) = self.command.1 {
            let event = EventObject {
                queue_affinity,
                ..Default::default()
            };
            call(
                Operation::DEVICE_CREATE_EVENT,
                DEVICE,
                EVENT,
                Payload::EventObject(event),
            );
        }
        if self.is_queued {
            let signals = &[Timepoint::new(SEMAPHORE, 1)];
            let alloca = QueueAlloca {
                allocation: self.buffer,
                queue_affinity,
                signals,
                ..Default::default()
            };
            call(
                Operation::QUEUE_ALLOCA,
                DEVICE,
                BUFFER,
                Payload::QueueAlloca(alloca),
            );
        } else {
            call(
                Operation::ALLOCATOR_ALLOCATE_BUFFER,
                ALLOCATOR,
                BUFFER,
                Payload::Allocation(self.buffer),
            );
        }
        let signals = &[Timepoint::new(SEMAPHORE, 2)];
        if let (operation, Payload::QueueFill(fill)) = self.command {
            call(
                operation,
                DEVICE,
                0,
                Payload::QueueFill(QueueFill { signals, ..fill }),
            );
            return writer.finish().unwrap().into_inner();
        }
        call(
            Operation::DEVICE_CREATE_COMMAND_BUFFER,
            DEVICE,
            COMMANDS,
            Payload::CommandBufferObject(self.object),
        );
        call(Operation::COMMAND_BUFFER_BEGIN, COMMANDS, 0, Payload::None);
        call(self.command.0, COMMANDS, 0, self.command.1);
        call(Operation::COMMAND_BUFFER_END, COMMANDS, 0, Payload::None);
        if let Some(bindings) = &self.table {
            let execute = QueueExecute {
                command_buffer: COMMANDS,
                queue_affinity,
                flags: 0,
                waits: &self.waits,
                signals,
                bindings,
            };
            call(
                Operation::QUEUE_EXECUTE,
                DEVICE,
                COMMANDS,
                Payload::QueueExecute(execute),
            );
        }
        writer.finish().unwrap().into_inner()
    }
}

/// Each case, with its source text and whether it is refused.
#[rustfmt::skip]
fn cases() -> Vec<(&'static str, Case, bool)> {
    macro_rules! cases {
        ($refused:literal: $($case:expr),* $(,)?) => { vec![$((stringify!($case), $case, $refused)),*] };
    }
    use {BufferUsage as U, MemoryAccess as A, MemoryType as M};
    let (all, wait) = (direct(0, SIZE), |case: &mut Case| case.waits.push(Timepoint::new(SEMAPHORE, 0)));
    let accepted = cases![false:
        fill(all, 4),
        fill(slot(0, 4, 8), 4),
        fill(direct(3, 0), 8).categories(2),
        fill(slot(7, 0, 0), 4),
        fill(all, 4).categories(2).mode(0x21, 0),
        fill(all, 4).usage(U::DISPATCH_STORAGE),
        fill(all, 4).usage(U::empty()).access(A::empty()),
        fill(all, 4).mode(0x11, 0),
        fill(all, 4).with(wait),
        fill(all, 4).queued(),
        fill(slot(0, 0, 8), 4).table(&[direct(0, WHOLE)]),
        // The HAL means to check the alignment of a slot's offset, but never does.
        fill(slot(0, 0, 8), 4).table(&[direct(2, 64)]),
        indirect(slot(0, 0, 12)).table(&[direct(2, 64)]),
        fill(all, 4).usage(U::DISPATCH_STORAGE).queued(),
        queue_fill(all, 4),
        update(direct(0, 8)),
        copy(direct(0, 8), direct(8, 8)),
        bound(all).categories(2),
        bound(all).access(A::READ),
        bound(direct(0, WHOLE)),
        bound(slot(0, 0, SIZE)),
        bound(slot(0, 0, WHOLE)).table(&[direct(0, WHOLE)]),
        bound(slot(0, 0, WHOLE)).table(&[direct(64, SIZE - 64)]),
        dispatch(all, |dispatch| dispatch.workgroup_count = [0; 3]).categories(1),
        indirect(direct(4, 12)).unsubmitted(),
        indirect(direct(4, WHOLE)).unsubmitted(),
        signal_event().unsubmitted(),
    ];
    let refused = cases![true:
        fill(all, 8),
        fill(direct(0, 6), 3),
        fill(all, 8).unsubmitted(),
        fill(direct(2, 8), 4).unsubmitted(),
        fill(direct(0, 6), 4),
        fill(direct(0, WHOLE), 4),
        fill(slot(0, 2, 8), 4).table(&[direct(2, 64)]),
        fill(slot(1, 0, 8), 4).table(&[all, all]),
        fill(slot(1, 0, 8), 4).unsubmitted(),
        fill(slot(0, 0, 8), 4).table(&[]),
        fill(slot(0, 0, 8), 4).table(&[direct(64, WHOLE)]),
        fill(all, 4).categories(2),
        fill(all, 4).access(A::READ),
        fill(slot(0, 0, 8), 4).access(A::READ),
        fill(all, 4).memory(M::HOST_LOCAL),
        fill(all, 4).memory(M::OPTIMAL),
        fill(all, 4).memory(M::HOST_LOCAL).queued(),
        fill(all, 4).memory(M::OPTIMAL).queued(),
        fill(all, 4).mode(0x10, 0),
        fill(all, 4).mode(0x11, 1),
        fill(all, 4).mode(0x11, 0).with(wait),
        fill(direct(0, WHOLE), 1),
        copy(direct(0, WHOLE), slot(0, 0, WHOLE)).table(&[direct(0, WHOLE)]).unsubmitted(),
        queue_fill(direct(0, WHOLE), 1),
        queue_fill(all, 8),
        queue_fill(direct(2, 8), 4),
        queue_fill(direct(0, WHOLE), 4),
        update(direct(0, 8)).categories(2),
        update(direct(0, 8)).access(A::READ),
        update(direct(0, 4)).unsubmitted(),
        copy(direct(0, 8), direct(8, 8)).categories(2),
        copy(direct(0, 8), direct(8, 8)).access(A::WRITE),
        copy(direct(0, 8), direct(4, 8)).unsubmitted(),
        copy(direct(0, 8), direct(8, 16)).unsubmitted(),
        copy(direct(SIZE - 8, WHOLE), direct(0, 8)),
        bound(all).categories(1),
        bound(all).usage(U::TRANSFER),
        bound(all).usage(U::DISPATCH_STORAGE_READ),
        bound(slot(0, 0, SIZE)).usage(U::TRANSFER),
        bound(slot(0, 0, WHOLE)),
        bound(slot(0, 0, 0)).table(&[BufferRef::default()]),
        bound(slot(0, 0, 0)).mode(1, 0),
        dispatch(all, |dispatch| dispatch.constants = &[0; 2]),
        dispatch(all, |dispatch| dispatch.flags = 8),
        indirect(direct(0, 8)),
        indirect(direct(2, 12)).unsubmitted(),
        indirect(BufferRef::direct(999, 0, 12)).unsubmitted(),
        indirect(direct(0, 12)).usage(U::DISPATCH_STORAGE),
        indirect(slot(0, 0, WHOLE)).table(&[direct(0, 8)]),
        signal_event().categories(1),
    ];
    [accepted, refused].concat()
}

#[test]
fn what_is_refused_is_an_error_and_nothing_else_is() {
    let wrong = cases().into_iter().filter_map(|(name, case, is_refused)| {
        let bytes = case.capture();
        let (findings, _) = check(&Capture::parse(&bytes).unwrap(), FileCheck::Skip);
        let errors: Vec<_> = findings.errors().map(ToString::to_string).collect();
        (errors.is_empty() == is_refused).then(|| format!("{name}: {errors:?}"))
    });
    assert_eq!(wrong.collect::<Vec<_>>(), [""; 0]);
}

#[test]
#[ignore = "needs IREE's tools"]
fn the_runner_refuses_the_same() {
    let folder = Folder::default();
    let wrong = cases().into_iter().filter_map(|(name, case, is_refused)| {
        let runner = Program::new(tool("iree-run-replay")).arg("--device=local-task");
        let run = runner
            .arg(folder.write("case.ireereplay", case.capture()))
            .run();
        ((run.code == Some(0)) == is_refused)
            .then(|| format!("{name}: {:?} {}", run.code, run.stderr))
    });
    assert_eq!(wrong.collect::<Vec<_>>(), [""; 0]);
}
