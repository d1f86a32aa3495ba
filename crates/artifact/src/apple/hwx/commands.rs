//! The list of load commands, and the commands that are too simple for a module of their own.

use super::{HEADER_SIZE, Hwx, Port, Procedure, Segment, SymbolTable};
use crate::{Finding, Reader, Result, Spanned, Tree};

/// One load command.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Command<'a> {
    /// Its Mach-O number.
    pub(crate) kind: u32,
    /// Its bytes, from the number on.
    pub(crate) bytes: Reader<'a>,
    pub(super) role: Role,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Segment,
    Binding,
    Procedure,
    Port,
    Banner,
    Note,
    SymbolTable,
    Unknown,
}

impl Role {
    fn of(kind: u32, command: Reader<'_>) -> Self {
        match (kind, command.u32(8).map(|flavor| flavor.value)) {
            (0x19, _) => Self::Segment,
            (0x06 | 0x40, _) => Self::Binding,
            (0x04, Ok(1 | 4)) => Self::Procedure,
            (0x04, Ok(3)) => Self::Port,
            (0x08, _) => Self::Banner,
            (0x31, _) => Self::Note,
            (0x02, _) => Self::SymbolTable,
            _ => Self::Unknown,
        }
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Segment => "segment",
            Self::Binding => "port address",
            Self::Procedure => "procedure",
            Self::Port => "port",
            Self::Banner => "banner",
            Self::Note => "note",
            Self::SymbolTable => "symbol table",
            Self::Unknown => "unknown",
        }
    }
}

impl Command<'_> {
    /// What tells it from the other commands of its role.
    pub(super) fn subject(&self) -> Option<String> {
        let name = match self.role {
            Role::Segment | Role::Note => self.bytes.text(8, 16),
            Role::Binding => string_at(self.bytes, 8),
            Role::Port => string_at(self.bytes, Port::NAME),
            Role::Procedure => Procedure::name(self.bytes),
            Role::Banner | Role::SymbolTable | Role::Unknown => return None,
        };
        name.ok().map(|name| name.value)
    }

    /// Records the command as a group, which `read` fills after the common fields.
    fn record<T>(
        &self,
        index: usize,
        tree: &mut Tree,
        read: impl FnOnce(&mut Tree) -> Result<T>,
    ) -> Option<T> {
        let role = self.role.name();
        let name = match (self.role, self.subject()) {
            (Role::Unknown, _) => format!("command {index}"),
            (_, Some(subject)) => format!("{role} {subject}"),
            (_, None) => role.to_owned(),
        };
        let result = tree.group(name, |tree| {
            tree.named("command", self.bytes.u32(0)?, role);
            tree.number("command size", self.bytes.u32(4)?);
            read(tree)
        });
        tree.recover(result)
    }
}

/// The name and address of a port.
#[derive(Debug, Clone)]
pub struct Binding {
    /// The port's name.
    pub name: String,
    /// Its address: 32 bits wide from compilers 4 and 5, and 64 from later ones.
    pub address: Spanned<u64>,
}

/// Cuts the area after the header into commands, as far as they are whole.
pub(super) fn split<'a>(
    file: Reader<'a>,
    count: u32,
    size: u32,
    tree: &mut Tree,
) -> Vec<Command<'a>> {
    tree.recover(file.window("list of load commands", HEADER_SIZE, size.into()));
    let area = file.clamped("list of load commands", HEADER_SIZE, size.into());
    let command_at = |at: u64| {
        let (kind, size) = (area.u32(at)?.value, area.u32(at + 4)?.value);
        if size < 8 {
            return Err(area.error(
                at + 4,
                format!("a load command cannot be {size} bytes long"),
            ));
        }
        let bytes = area.window("load command", at, size.into())?;
        Ok(Command {
            kind,
            bytes,
            role: Role::of(kind, bytes),
        })
    };
    let mut commands = Vec::new();
    let mut at = 0;
    while at < area.len() {
        let Some(command) = tree.recover(command_at(at)) else {
            return commands;
        };
        at += command.bytes.len();
        commands.push(command);
    }
    if at == u64::from(size) && commands.len() != count as usize {
        let message = format!(
            "the header counts {count} load commands, but there are {}",
            commands.len()
        );
        tree.report(file.error(0x10, message));
    }
    commands
}

impl Hwx<'_> {
    pub(super) fn read_commands(&mut self, tree: &mut Tree) {
        let file = self.file;
        // The symbols go first: they say what the ports' type numbers mean.
        let symbols = self
            .commands
            .iter()
            .position(|command| command.role == Role::SymbolTable);
        self.symbols = symbols.and_then(|index| {
            let command = &self.commands[index];
            command.record(index, tree, |tree| {
                SymbolTable::read(command.bytes, file, tree)
            })
        });
        for (index, command) in self
            .commands
            .iter()
            .enumerate()
            .filter(|&(index, _)| Some(index) != symbols)
        {
            let bytes = command.bytes;
            command.record(index, tree, |tree| {
                match command.role {
                    Role::Segment => self.segments.push(Segment::read(bytes, file, tree)?),
                    Role::Binding => self.bindings.push(read_binding(command, tree)?),
                    Role::Procedure => self.procedures.push(Procedure::read(bytes, tree)?),
                    Role::Port => self
                        .ports
                        .push(Port::read(bytes, self.symbols.as_ref(), tree)?),
                    Role::Banner => {
                        self.banner = Some(tree.text("text", bytes.text(8, bytes.len() - 8)?))
                    }
                    Role::Note => read_note(bytes, file, tree)?,
                    Role::SymbolTable => return Err(bytes.error(0, "a second symbol table")),
                    Role::Unknown => {
                        let message = format!(
                            "this load command (kind {:#x}) is not understood",
                            command.kind
                        );
                        tree.report(Finding::warning(bytes.offset(0), message));
                    }
                }
                Ok(())
            });
        }
    }
}

/// The string that the offset at `at` points to, counting from the start of the command.
fn string_at(command: Reader<'_>, at: u64) -> Result<Spanned<String>> {
    let offset = u64::from(command.u32(at)?.value);
    if offset >= command.len() {
        return Err(command.error(
            at,
            format!("the string offset {offset:#x} lies outside its load command"),
        ));
    }
    command.c_string(offset)
}

/// Records the offset at `at` and the string that it points to.
pub(super) fn read_string(
    command: Reader<'_>,
    at: u64,
    name: &'static str,
    tree: &mut Tree,
) -> Result<String> {
    tree.hex(format!("offset of {name}"), command.u32(at)?);
    Ok(tree.text(name, string_at(command, at)?))
}

fn read_binding(command: &Command<'_>, tree: &mut Tree) -> Result<Binding> {
    let address = match command.kind {
        0x06 => command.bytes.u32(0x10)?.map(u64::from),
        _ => command.bytes.u64(0x10)?,
    };
    tree.hex("address", address);
    Ok(Binding {
        name: read_string(command.bytes, 8, "name", tree)?,
        address,
    })
}

fn read_note(command: Reader<'_>, file: Reader<'_>, tree: &mut Tree) -> Result<()> {
    tree.text("owner", command.text(8, 16)?);
    let offset = tree.hex("offset", command.u64(0x18)?);
    let size = tree.number("size", command.u64(0x20)?);
    // Mach-O counts this offset from the start of the file, but Apple's compiler from the command.
    let data = command
        .window("note", offset, size)
        .or_else(|_| file.window("note", offset, size))?
        .range();
    tree.bytes("data", data);
    Ok(())
}
