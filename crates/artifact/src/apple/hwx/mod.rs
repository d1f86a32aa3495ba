//! `.hwx`: a program compiled for the Neural Engine.
//!
//! The container is a 64-bit Mach-O with a magic number of its own. Load commands describe the
//! ports (the program's inputs and outputs) and the procedures; symbols hold a catalogue of types
//! and each port's layout again, as text; `__text` holds the tasks, which are lists of register
//! writes. Apple documents none of it: H13 was checked against real files. Every other chip is
//! [`Evidence::Reported`], though H14 to H18 fit published records of their tasks and ports.

mod check;
mod chip;
mod commands;
mod port;
mod procedure;
mod registers;
mod report;
mod segment;
mod symbols;
mod tasks;

use std::collections::{HashMap, VecDeque};

pub use chip::Chip;
pub use commands::Binding;
use commands::Command;
pub use port::{Direction, Port, Transfer};
pub use procedure::Procedure;
use registers::RegisterMap;
pub use registers::{Bits, Channel};
pub use segment::{Section, Segment};
pub use symbols::{Axis, Layout, Symbol, SymbolTable};
pub use tasks::Task;

use crate::{Evidence, Finding, Format, Reader, Result, Tree};

/// Segments take whole pages of this size.
pub const PAGE: u64 = 16 << 10;

const MAGIC: u32 = 0xBEEF_FACE;
const HEADER_SIZE: u64 = 32;

pub(super) const FORMAT: Format = Format {
    id: "hwx",
    title: "Apple Neural Engine program",
    detect: is_hwx,
    parse: |file, tree| {
        let hwx = Hwx::read(file, tree)?;
        hwx.check(tree);
        Ok(Box::new(hwx))
    },
};

/// Whether `data` opens with the magic number of a `.hwx`.
pub fn is_hwx(data: &[u8]) -> bool {
    data.starts_with(&MAGIC.to_le_bytes())
}

/// What could be read of a `.hwx`.
#[derive(Debug)]
pub struct Hwx<'a> {
    file: Reader<'a>,
    /// The chip that it was compiled for.
    pub chip: Chip,
    /// The text in which the compiler gives its version and its flags.
    pub(crate) banner: Option<String>,
    /// Every load command, in file order.
    pub(crate) commands: Vec<Command<'a>>,
    /// The segments, with their sections.
    pub segments: Vec<Segment>,
    /// The address of each port.
    pub bindings: Vec<Binding>,
    /// The procedures.
    pub procedures: Vec<Procedure>,
    /// The inputs and outputs, in the order of their records.
    pub ports: Vec<Port>,
    /// The symbols and the catalogue of types.
    pub symbols: Option<SymbolTable>,
    /// The tasks of all procedures.
    pub tasks: Vec<Task>,
}

impl<'a> Hwx<'a> {
    /// Reads a file that [`is_hwx`]. Only a torn header is an error: all other damage
    /// becomes a finding in `tree`.
    pub fn read(file: Reader<'a>, tree: &mut Tree) -> Result<Self> {
        let (chip, command_count, commands_size) =
            tree.group("header", |tree| read_header(file, tree))?;
        let mut hwx = Self {
            file,
            chip,
            banner: None,
            commands: commands::split(file, command_count, commands_size, tree),
            segments: Vec::new(),
            bindings: Vec::new(),
            procedures: Vec::new(),
            ports: Vec::new(),
            symbols: None,
            tasks: Vec::new(),
        };
        tree.with_evidence(chip.evidence(), |tree| hwx.read_commands(tree));
        hwx.link_ports();
        hwx.tasks = tasks::read(&hwx, tree);
        hwx.link_tasks();
        Ok(hwx)
    }

    /// The compiler's version, such as `9.509.0`.
    pub fn compiler_version(&self) -> Option<&str> {
        let (_, after) = self.banner.as_ref()?.split_once("zin_ane_compiler v")?;
        after.split_whitespace().next()
    }

    /// The sections of all segments.
    pub fn sections(&self) -> impl Iterator<Item = &Section> {
        self.segments.iter().flat_map(|segment| &segment.sections)
    }

    /// Gives each port its address and layout string, which the file ties to it by name. Where
    /// several ports share a name, they take them in order.
    fn link_ports(&mut self) {
        let mut addresses =
            ByName::new(self.bindings.iter().map(|it| (&*it.name, it.address.value)));
        let layouts = self.symbols.iter().flat_map(|table| &table.layouts);
        let mut layouts = ByName::new(layouts.map(|layout| (&*layout.port, layout)));
        for port in &mut self.ports {
            port.address = addresses.next(&port.name);
            port.layout = layouts.next(&port.name).cloned();
        }
    }

    /// Gives each port the transfers that reach it, which the file ties to it by address.
    fn link_tasks(&mut self) {
        let mut by_address = HashMap::new();
        for (index, port) in self.ports.iter().enumerate().rev() {
            if let Some(address) = port.address {
                by_address.insert((Some(&port.procedure), address), index);
                by_address.insert((None, address), index);
            }
        }
        for task in &mut self.tasks {
            let procedure = Some(&self.procedures[task.procedure].name);
            task.ports = task.buffers.map(|address| {
                let find = |procedure| by_address.get(&(procedure, address?)).copied();
                find(procedure).or_else(|| find(None))
            });
        }
        self.guess_writer();
        for (index, task) in self.tasks.iter().enumerate() {
            for (port, channel) in task.ports.into_iter().zip(&task.map.channels) {
                if let Some(port) = port {
                    self.ports[port].transfers.push(Transfer {
                        task: index,
                        channel,
                    });
                }
            }
        }
    }

    /// On later chips, it can happen that no task names a buffer. If there is only one output, the
    /// last task is then taken to write it.
    fn guess_writer(&mut self) {
        let names_no_buffer =
            |task: &Task| task.evidence == Evidence::Reported && task.buffers == [None; 3];
        let mut outputs =
            (0..self.ports.len()).filter(|&index| self.ports[index].direction == Direction::Output);
        if self.tasks.iter().all(names_no_buffer)
            && let (Some(output), None, Some(last)) =
                (outputs.next(), outputs.next(), self.tasks.last_mut())
        {
            last.ports[registers::DESTINATION] = Some(output);
        }
    }
}

/// Returns the chip, and the number and total size of the load commands.
fn read_header(file: Reader<'_>, tree: &mut Tree) -> Result<(Chip, u32, u32)> {
    tree.hex("magic", file.u32(0)?);
    tree.hex("CPU type", file.u32(4)?);
    let subtype = file.u32(8)?;
    let chip = Chip {
        subtype: subtype.value,
    };
    tree.with_evidence(chip.evidence(), |tree| {
        tree.named("chip", subtype, chip.target().unwrap_or("unknown"))
    });
    if chip.target().is_none() {
        tree.report(Finding::warning(
            subtype.offset,
            format!("no chip is known by the number {}", chip.subtype),
        ));
    }
    tree.number("file type", file.u32(0x0C)?);
    let count = tree.number("load commands", file.u32(0x10)?);
    let size = tree.number("size of load commands", file.u32(0x14)?);
    tree.hex("flags", file.u32(0x18)?);
    tree.hex("reserved", file.u32(0x1C)?);
    Ok((chip, count, size))
}

/// Hands out the values of each name in order, and then repeats the last.
struct ByName<'a, T>(HashMap<&'a str, VecDeque<T>>);

impl<'a, T: Copy> ByName<'a, T> {
    fn new(values: impl Iterator<Item = (&'a str, T)>) -> Self {
        let mut queues: HashMap<_, VecDeque<_>> = HashMap::new();
        for (name, value) in values {
            queues.entry(name).or_default().push_back(value);
        }
        Self(queues)
    }

    fn next(&mut self, name: &str) -> Option<T> {
        let queue = self.0.get_mut(name)?;
        if queue.len() > 1 {
            queue.pop_front()
        } else {
            queue.front().copied()
        }
    }
}
