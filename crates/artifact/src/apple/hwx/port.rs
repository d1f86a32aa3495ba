//! Port records: the type, shape and strides of each input and output.

use halscope_tensor::DType;

use super::Channel;
use super::commands::read_string;
use super::symbols::{self, Layout, SymbolTable};
use crate::{Reader, Result, Spanned, Tree};

/// The axes of a port, outermost first.
pub(super) const AXES: [char; 4] = ['N', 'C', 'H', 'W'];

/// Which way data goes through a port.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    /// The program reads it.
    Input,
    /// The program writes it.
    Output,
    /// A code that no known file has.
    Other(u32),
}

impl Direction {
    /// `input`, `output` or `unknown`.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Input => "input",
            Self::Output => "output",
            Self::Other(_) => "unknown",
        }
    }
}

/// An input or output of the program.
#[derive(Debug, Clone)]
pub struct Port {
    /// The name by which the rest of the file knows it.
    pub name: String,
    /// The tensor's label; an output's ends in `@output`.
    pub label: String,
    /// The name of its procedure.
    pub(crate) procedure: String,
    /// Which way data goes.
    pub direction: Direction,
    /// Its element type, as a number in the file's catalogue.
    pub type_number: Spanned<u32>,
    /// The catalogue's name for that number.
    pub type_name: Option<String>,
    /// The extents of N, C, H and W.
    pub shape: [Spanned<u32>; 4],
    /// Their strides in bytes.
    pub strides: [Spanned<u64>; 4],
    /// The size of one batch.
    pub batch_size: Spanned<u64>,
    /// The size of the buffer; but in outputs of compilers 4 and 5, the end of the last element.
    pub used_size: Spanned<u64>,
    /// How many channels share a pixel, presumably: every known file has 1.
    pub interleave: u32,
    /// Where its buffer is, if a load command says.
    pub address: Option<u64>,
    /// The same facts as the symbol table gives them.
    pub layout: Option<Layout>,
    /// The tasks that read or write it.
    pub transfers: Vec<Transfer>,
}

/// One task's reading or writing of a port.
#[derive(Debug, Clone, Copy)]
pub struct Transfer {
    /// The task's index in the file.
    pub task: usize,
    /// The registers that describe the transfer.
    pub channel: &'static Channel,
}

impl Port {
    /// Where the record has the offset of the port's name.
    pub(super) const NAME: u64 = 0x7C;

    pub(super) fn read(
        command: Reader<'_>,
        symbols: Option<&SymbolTable>,
        tree: &mut Tree,
    ) -> Result<Self> {
        tree.number("flavor", command.u32(8)?);
        tree.number("word count", command.u32(0x0C)?);
        let code = command.u32(0x14)?;
        let direction = match code.value {
            1 => Direction::Input,
            2 => Direction::Output,
            other => Direction::Other(other),
        };
        tree.named("direction", code, direction.name());

        let type_number = command.u32(0x24)?;
        let type_name = symbols::type_name(symbols, type_number.value).map(str::to_owned);
        tree.named(
            "dtype",
            type_number,
            type_name.clone().unwrap_or_else(|| "unknown".into()),
        );

        let shape = [
            command.u32(0x28)?,
            command.u32(0x2C)?,
            command.u32(0x30)?,
            command.u32(0x34)?,
        ];
        let strides = [
            command.u64(0x50)?,
            command.u64(0x58)?,
            command.u64(0x60)?,
            command.u64(0x68)?,
        ];
        for ((axis, extent), stride) in AXES.into_iter().zip(shape).zip(strides) {
            tree.number(format!("extent of {axis}"), extent);
            tree.number(format!("stride of {axis}"), stride);
        }
        let (batch_size, used_size) = (command.u64(0x70)?, command.u64(0x80)?);
        tree.number("size of a batch", batch_size);
        tree.number("used size", used_size);
        tree.number("depth?", command.u32(0x38)?);
        let interleave = tree.number("interleave?", command.u32(0x78)?);

        let mut string = |at, what| {
            let text = read_string(command, at, what, tree);
            tree.recover(text)
        };
        let procedure = string(0x18, "procedure").unwrap_or_default();
        let label = string(0x20, "label").unwrap_or_default();
        let name = string(Self::NAME, "name").unwrap_or_else(|| label.clone());
        Ok(Self {
            name,
            label,
            procedure,
            direction,
            type_number,
            type_name,
            shape,
            strides,
            batch_size,
            used_size,
            interleave,
            address: None,
            layout: None,
            transfers: Vec::new(),
        })
    }

    /// The bytes that its buffer needs, for all batches.
    pub fn size(&self) -> u64 {
        let (batches, stride) = (self.shape[0].value, self.strides[0].value);
        match batches {
            0 | 1 => self.batch_size.value,
            _ => stride.saturating_mul(batches.into()),
        }
    }

    /// Its element type, unless that is unknown or a pixel format such as `raw10`.
    pub fn dtype(&self) -> Option<DType> {
        self.type_name.as_ref()?.parse().ok()
    }

    /// Its element type as MLIR spells it, or else as the catalogue does.
    pub fn dtype_name(&self) -> &str {
        self.dtype()
            .map(DType::name)
            .or(self.type_name.as_deref())
            .unwrap_or("unknown")
    }
}
