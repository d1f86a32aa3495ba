//! Procedure records: where a procedure's tasks are, and the addresses that they reach by slot.

use super::commands::read_string;
use crate::{Evidence, Reader, Result, Spanned, Tree};

const SLOTS: std::ops::Range<u64> = 0x10..0x810;
const TASKS_ADDRESS: u64 = 0x810;

/// Where one flavor of record keeps what differs between them.
struct Flavor {
    slot_size: usize,
    words: (u64, &'static str),
    task_count: u64,
    name: u64,
}

const LINKED: Flavor = Flavor {
    slot_size: 8,
    words: (0x818, "words in the first task, less 1"),
    task_count: 0x81C,
    name: 0x83C,
};
const STREAM: Flavor = Flavor {
    slot_size: 16,
    words: (0x824, "words in all tasks"),
    task_count: 0x830,
    name: 0x848,
};

/// An entry point of the program.
#[derive(Debug, Clone)]
pub struct Procedure {
    /// Its name.
    pub(crate) name: String,
    /// The table through which its tasks reach buffers. Unused slots hold 0.
    pub slots: Vec<Spanned<u64>>,
    /// The address of its first task.
    pub tasks_address: Spanned<u64>,
    /// How many tasks it has.
    pub task_count: Spanned<u32>,
    pub(super) tasks: TaskList,
}

/// How a procedure's tasks follow each other. The record's flavor decides, not the chip.
#[derive(Debug, Clone, Copy)]
pub(super) enum TaskList {
    /// Each task gives the place and size of the next (flavor 1).
    Linked { first_size: u64 },
    /// Each task gives its own size (flavor 4).
    Stream { size: u64 },
}

impl Procedure {
    pub(super) fn name(command: Reader<'_>) -> Result<Spanned<String>> {
        let flavor = if is_linked(command)? { LINKED } else { STREAM };
        command.c_string(command.u32(flavor.name)?.value.into())
    }

    pub(super) fn read(command: Reader<'_>, tree: &mut Tree) -> Result<Self> {
        tree.number("flavor", command.u32(8)?);
        tree.number("word count", command.u32(0x0C)?);
        if is_linked(command)? {
            Self::read_body(
                command,
                &LINKED,
                |words| TaskList::Linked {
                    first_size: 4 * (words + 1),
                },
                tree,
            )
        } else {
            tree.with_evidence(Evidence::Reported, |tree| {
                Self::read_body(
                    command,
                    &STREAM,
                    |words| TaskList::Stream { size: 4 * words },
                    tree,
                )
            })
        }
    }

    fn read_body(
        command: Reader<'_>,
        flavor: &Flavor,
        tasks: fn(u64) -> TaskList,
        tree: &mut Tree,
    ) -> Result<Self> {
        let slots: Vec<_> = SLOTS
            .step_by(flavor.slot_size)
            .map(|at| command.u64(at))
            .collect::<Result<_>>()?;
        for (index, &slot) in slots.iter().enumerate().filter(|(_, slot)| slot.value != 0) {
            tree.hex(format!("slot {index}"), slot);
        }
        let (tasks_address, task_count) =
            (command.u64(TASKS_ADDRESS)?, command.u32(flavor.task_count)?);
        tree.hex("address of tasks", tasks_address);
        tree.number("task count", task_count);
        let tasks = tasks(
            tree.number(flavor.words.1, command.u32(flavor.words.0)?)
                .into(),
        );
        let name = read_string(command, flavor.name, "name", tree);
        Ok(Self {
            name: tree.recover(name).unwrap_or_default(),
            slots,
            tasks_address,
            task_count,
            tasks,
        })
    }

    /// The address in a slot that is in use.
    pub(super) fn buffer(&self, slot: u32) -> Option<u64> {
        Some(self.slots.get(slot as usize)?.value).filter(|&address| address != 0)
    }
}

fn is_linked(command: Reader<'_>) -> Result<bool> {
    Ok(command.u32(8)?.value == 1)
}
