//! Tasks: a header, and then records of register writes.
//!
//! This is hard because Apple documents neither form, and only that of H13 has been seen in whole
//! files. A record is one word that says which registers are written, and then a word for each:
//!
//! Form | Bits of the first word
//! ---|---
//! H13 | 0-25: the first register's byte address; 26-31: the number of registers, less 1
//! Later, with bit 31 clear | 0-14: the first register's word address; 15-20: the number, less 1
//! Later, with bit 31 set | 0-14: the same; 15-30: which of the next 16 registers are written too

use std::collections::HashSet;
use std::ops::Range;

use super::procedure::TaskList;
use super::{Bits, Chip, Hwx, Procedure, RegisterMap};
use crate::{Error, Evidence, Finding, Reader, Result, Spanned, Tree};

/// One unit of work for the engine.
#[derive(Debug, Clone)]
pub struct Task {
    /// The id in its header.
    pub(crate) id: u16,
    /// Its bytes in the file.
    pub(crate) range: Range<usize>,
    /// The index of its procedure.
    pub(crate) procedure: usize,
    /// What its registers mean.
    pub(crate) map: &'static RegisterMap,
    /// How well that is known.
    pub(crate) evidence: Evidence,
    /// The registers that it writes, in order.
    pub(crate) registers: Vec<Register>,
    /// The index of the port that each channel of `map` reaches.
    pub(crate) ports: [Option<usize>; 3],
    /// The address that each channel of `map` reaches.
    pub(super) buffers: [Option<u64>; 3],
}

/// A write to a register.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Register {
    /// The register's byte address.
    pub(crate) address: u32,
    /// What is written.
    pub(crate) word: Spanned<u32>,
}

impl Task {
    /// What the task writes to the register at `address`. From H14 on, a task may leave any out.
    pub fn register(&self, address: u32) -> Option<Spanned<u32>> {
        self.registers
            .iter()
            .rfind(|register| register.address == address)
            .map(|register| register.word)
    }

    /// The number in some bits of a register, with the span of the whole register.
    pub(crate) fn bits(&self, bits: Bits) -> Option<Spanned<u32>> {
        Some(self.register(bits.address)?.map(|word| bits.get(word)))
    }

    /// The writes, in runs that stay within one block.
    pub(super) fn blocks(&self) -> impl Iterator<Item = (&'static str, &[Register])> {
        let block = |register: &Register| self.map.block(register.address);
        self.registers
            .chunk_by(move |a, b| block(a) == block(b))
            .map(move |run| (block(&run[0]), run))
    }
}

/// Reads the tasks of every procedure.
pub(super) fn read(hwx: &Hwx<'_>, tree: &mut Tree) -> Vec<Task> {
    let mut tasks = Vec::new();
    let mut budget = hwx.file.len();
    for (index, procedure) in hwx.procedures.iter().enumerate() {
        let (map, evidence) = match procedure.tasks {
            TaskList::Linked { .. } => (RegisterMap::of_linked_tasks(), hwx.chip.evidence()),
            TaskList::Stream { .. } => (RegisterMap::of_stream(hwx.chip), Evidence::Reported),
        };
        let mut reader = TaskReader {
            index,
            procedure,
            map,
            evidence,
            tasks: &mut tasks,
            budget: &mut budget,
        };
        match tree.with_evidence(evidence, |tree| reader.read_all(hwx, tree)) {
            Ok(()) => {}
            Err(error) if evidence == Evidence::Confirmed => tree.report(error),
            // On a later chip, the published layout may be what is wrong, and not the file.
            Err(Error { location, message }) => {
                tree.report(Finding::warning(
                    location,
                    format!("the tasks do not fit the reported layout: {message}"),
                ));
            }
        }
    }
    tasks
}

/// Reads the tasks of one procedure.
struct TaskReader<'a> {
    index: usize,
    procedure: &'a Procedure,
    map: &'static RegisterMap,
    evidence: Evidence,
    tasks: &'a mut Vec<Task>,
    /// How many more bytes of tasks may be read, so that overlapping ones cannot multiply.
    budget: &'a mut u64,
}

impl TaskReader<'_> {
    fn read_all(&mut self, hwx: &Hwx<'_>, tree: &mut Tree) -> Result<()> {
        let Procedure {
            tasks_address: address,
            task_count,
            ..
        } = *self.procedure;
        let (text, start) = (hwx.sections())
            .find_map(|section| {
                let data = section.data.as_ref()?;
                let start = address
                    .value
                    .checked_sub(section.address.value)
                    .filter(|&at| at < section.size.value)?;
                Some((
                    hwx.file
                        .clamped("section", data.start as u64, data.len() as u64),
                    start,
                ))
            })
            .ok_or_else(|| {
                Error::at(
                    address.offset,
                    format!("no section holds the tasks' address {:#x}", address.value),
                )
            })?;
        let before = self.tasks.len();
        match self.procedure.tasks {
            TaskList::Linked { first_size } => self.read_linked(text, start, first_size, tree)?,
            TaskList::Stream { size } => {
                self.read_stream(text.clamped("stream of tasks", start, size), hwx.chip, tree)?
            }
        }
        let found = self.tasks.len() - before;
        if found != task_count.value as usize {
            let message = format!(
                "the procedure counts {} tasks, but has {found}",
                task_count.value
            );
            return Err(Error::at(task_count.offset, message));
        }
        Ok(())
    }

    fn read_linked(
        &mut self,
        text: Reader<'_>,
        mut at: u64,
        mut size: u64,
        tree: &mut Tree,
    ) -> Result<()> {
        /// Where a task's header has the offset of the next task.
        const NEXT: u64 = 0x1C;
        let mut seen = HashSet::from([at]);
        loop {
            let bytes = text.window("task", at, size)?;
            self.read_task(bytes, tree, |task, procedure, tree| {
                linked_task(task, bytes, procedure, tree)
            })?;
            at = bytes.u32(NEXT)?.value.into();
            size = 4 * (u64::from(field(bytes.u32(4)?.value, 16, 9)) + 1);
            if at == 0 {
                return Ok(());
            }
            if !seen.insert(at) {
                return Err(bytes.error(
                    NEXT,
                    format!("the list of tasks loops back to {:#x}", text.offset(at)),
                ));
            }
        }
    }

    fn read_stream(&mut self, stream: Reader<'_>, chip: Chip, tree: &mut Tree) -> Result<()> {
        const ALIGNMENT: u64 = 16;
        let mut at = 0;
        while at < stream.len() {
            let size = 4 * u64::from(field(stream.u32(at)?.value, 16, 11));
            if size == 0 {
                self.spend(stream.clamped("frame", at, ALIGNMENT))?;
            } else {
                let bytes = stream.window("task", at, size)?;
                self.read_task(bytes, tree, |task, procedure, tree| {
                    stream_task(task, bytes, chip, procedure, tree)
                })?;
            }
            at += size.max(1).next_multiple_of(ALIGNMENT);
        }
        Ok(())
    }

    /// Keeps the part of the task that `decode` has read, even if `decode` then fails.
    fn read_task(
        &mut self,
        bytes: Reader<'_>,
        tree: &mut Tree,
        decode: impl FnOnce(&mut Task, &Procedure, &mut Tree) -> Result<()>,
    ) -> Result<()> {
        self.spend(bytes)?;
        let mut task = Task {
            id: bytes.u16(0)?.value,
            range: bytes.range(),
            procedure: self.index,
            map: self.map,
            evidence: self.evidence,
            registers: Vec::new(),
            ports: [None; 3],
            buffers: [None; 3],
        };
        let decoded = tree.group(format!("task {}", self.tasks.len()), |tree| {
            decode(&mut task, self.procedure, tree)
        });
        self.tasks.push(task);
        decoded
    }

    fn spend(&mut self, bytes: Reader<'_>) -> Result<()> {
        let left = self.budget.checked_sub(bytes.len());
        *self.budget =
            left.ok_or_else(|| bytes.error(0, "the tasks add up to more than the whole file"))?;
        Ok(())
    }
}

/// A task of H13. Its header names the slots of its buffers.
fn linked_task(
    task: &mut Task,
    bytes: Reader<'_>,
    procedure: &Procedure,
    tree: &mut Tree,
) -> Result<()> {
    let names = [
        (0, "id and flags"),
        (1, "size of next task"),
        (7, "offset of next task"),
        (8, "slots"),
    ];
    let mut at = read_header(bytes, 10, true, &names, tree)?;
    let slots = bytes.u32(0x20)?.value;
    // Each channel has five bits for its slot, and a sixth that enables it.
    task.buffers = [0, 6, 12].map(|low| {
        let is_enabled = field(slots, low + 5, 1) == 1;
        procedure
            .buffer(field(slots, low, 5))
            .filter(|_| is_enabled)
    });
    while at < bytes.len() {
        let head = bytes.u32(at)?.value;
        let (first, count) = (field(head, 0, 26), field(head, 26, 6) + 1);
        at = read_record(
            task,
            bytes,
            at,
            (0..count).map(|index| first + 4 * index),
            tree,
        )?;
    }
    Ok(())
}

/// A task of H14 or later.
fn stream_task(
    task: &mut Task,
    bytes: Reader<'_>,
    chip: Chip,
    procedure: &Procedure,
    tree: &mut Tree,
) -> Result<()> {
    let (words, may_extend) = match chip.subtype {
        ..=5 => (8, true),
        6 => (8, false),
        7.. => (9, false),
    };
    let mut at = read_header(bytes, words, may_extend, &[(0, "id and size")], tree)?;
    while at < bytes.len() {
        let head = bytes.u32(at)?.value;
        let first = 4 * field(head, 0, 15);
        if field(head, 31, 1) == 1 {
            let written = field(head, 15, 16) << 1 | 1;
            let indices = (0..=16).filter(|&index| field(written, index, 1) == 1);
            at = read_record(
                task,
                bytes,
                at,
                indices.map(|index| first + 4 * index),
                tree,
            )?;
            continue;
        }
        // An inference: in the published tasks for H14 to H18, a record that writes a buffer's
        // offset has bit 29 set, and in the six bits below it the slot of the right port.
        let channel = task
            .map
            .channels
            .iter()
            .position(|channel| channel.base == first);
        if let Some(channel) = channel.filter(|_| field(head, 29, 1) == 1) {
            task.buffers[channel] = procedure.buffer(field(head, 23, 6));
        }
        at = read_record(
            task,
            bytes,
            at,
            (0..=field(head, 15, 6)).map(|index| first + 4 * index),
            tree,
        )?;
    }
    Ok(())
}

/// Returns the header's size. If it `may_extend`, a last word with both low bits set adds another.
fn read_header(
    bytes: Reader<'_>,
    words: u64,
    may_extend: bool,
    names: &[(u64, &str)],
    tree: &mut Tree,
) -> Result<u64> {
    let is_extended = may_extend && field(bytes.u32(4 * (words - 1))?.value, 0, 2) == 3;
    let words = words + u64::from(is_extended);
    tree.group("header", |tree| {
        for index in 0..words {
            let name = names.iter().find(|&&(known, _)| known == index);
            let name = name.map_or_else(|| format!("word {index}"), |(_, name)| name.to_string());
            tree.hex(name, bytes.u32(4 * index)?);
        }
        Ok(4 * words)
    })
}

/// Reads the record at `at`, which has a value for each of `addresses`, and returns its end.
fn read_record(
    task: &mut Task,
    bytes: Reader<'_>,
    at: u64,
    addresses: impl Iterator<Item = u32> + Clone,
    tree: &mut Tree,
) -> Result<u64> {
    let first = addresses.clone().next().unwrap_or_default();
    let record = bytes.window(
        "register record",
        at,
        4 + 4 * addresses.clone().count() as u64,
    )?;
    tree.group(task.map.block(first), |tree| {
        tree.hex(format!("record for {first:#06x}"), record.u32(0)?);
        for (address, at) in addresses.zip((4..).step_by(4)) {
            let word = record.u32(at)?;
            let name = match task.map.register_name(address) {
                Some(name) => format!("{address:#06x} {name}"),
                None => format!("{address:#06x}"),
            };
            let channel = task
                .map
                .channels
                .iter()
                .find(|channel| channel.format.address == address);
            // A channel that is off has a format of 0, which would read as `ui8`.
            match channel
                .filter(|_| word.value != 0)
                .and_then(|channel| channel.dtype_in(word.value))
            {
                Some(dtype) => tree.named(name, word, dtype.name()),
                None => tree.hex(name, word),
            };
            task.registers.push(Register { address, word });
        }
        Ok(at + record.len())
    })
}

/// The `width` bits of `word` from bit `low` up.
fn field(word: u32, low: u32, width: u32) -> u32 {
    word >> low & ((1 << width) - 1)
}
