//! Where each generation keeps its registers, and how they encode an element type.
//!
//! The names, and all that concerns later chips, come from the register maps of
//! `freedomtan/coreml_to_ane_hwx` and the decoded tasks of `joshuaswarren/mil-hwx-compiler`.

use halscope_tensor::DType;

use super::Chip;

/// The index of the channel that writes, in [`RegisterMap::channels`].
pub(super) const DESTINATION: usize = 2;

/// Some bits of a register.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Bits {
    /// The register's byte address.
    pub address: u32,
    /// The bits, which are adjacent.
    pub(crate) mask: u32,
}

const fn bits(address: u32, low: u32, high: u32) -> Bits {
    Bits {
        address,
        mask: (u32::MAX >> (31 - high)) & (u32::MAX << low),
    }
}

impl Bits {
    /// The number that these bits of `word` hold.
    pub fn get(self, word: u32) -> u32 {
        (word & self.mask) >> self.mask.trailing_zeros()
    }

    /// `word` with `number` in these bits.
    pub fn set(self, word: u32, number: u32) -> u32 {
        word & !self.mask | (number << self.mask.trailing_zeros()) & self.mask
    }
}

impl std::fmt::Display for Bits {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "{:#06x} bits {}-{}",
            self.address,
            self.mask.trailing_zeros(),
            self.mask.ilog2()
        )
    }
}

/// The registers that describe one stream of data between memory and the engine.
#[derive(Debug, Clone, Copy)]
pub struct Channel {
    /// `source`, `second source` or `destination`.
    pub name: &'static str,
    /// The offset into the buffer at which the transfer starts.
    pub base: u32,
    /// The first of four strides: row, channel, depth and group.
    strides: u32,
    /// The format of elements in memory.
    pub format: Bits,
    /// The values of `format`.
    formats: &'static [(DType, u32)],
    /// The format in which the engine takes or gives them; see [`Channel::engine_format_of`].
    pub engine_format: Bits,
    /// The width of elements in the L2 buffer; see [`Channel::l2_width_of`].
    pub l2_width: Option<Bits>,
    /// The height and the width of the tensor as the task sees it.
    pub(super) extents: [Bits; 2],
}

impl Channel {
    const STRIDES: [&str; 4] = [
        "row stride",
        "channel stride",
        "depth stride",
        "group stride",
    ];

    /// The value of `engine_format` for `dtype`. The engine works on `f32` ports in `f16`, which is
    /// also what a task gets that leaves the register out.
    pub fn engine_format_of(dtype: DType) -> u32 {
        match dtype {
            DType::U8 => 0,
            DType::I8 => 1,
            _ => 2,
        }
    }

    /// The names and addresses of the stride registers.
    pub fn strides(&self) -> impl Iterator<Item = (&'static str, u32)> + use<> {
        Self::STRIDES.into_iter().zip((self.strides..).step_by(4))
    }

    /// The element type that the format register's `word` stands for.
    pub fn dtype_in(&self, word: u32) -> Option<DType> {
        let matches = |code| (code ^ word) & self.format.mask == 0;
        self.formats
            .iter()
            .find(|&&(_, code)| matches(code))
            .map(|&(dtype, _)| dtype)
    }

    /// The format register's `word` changed to stand for `dtype`, if an encoding is known.
    pub fn with_dtype(&self, word: u32, dtype: DType) -> Option<u32> {
        let &(_, code) = self.formats.iter().find(|&&(known, _)| known == dtype)?;
        Some(word & !self.format.mask | code & self.format.mask)
    }

    /// The value of `l2_width` for `dtype`: its size in bytes, less 1.
    pub fn l2_width_of(dtype: DType) -> u32 {
        dtype.size() as u32 - 1
    }

    pub(super) fn is_destination(&self) -> bool {
        self.name == "destination"
    }

    fn register_name(&self, address: u32) -> Option<&'static str> {
        let others = [("offset", self.base), ("format", self.format.address)];
        self.strides()
            .chain(others)
            .find(|&(_, known)| known == address)
            .map(|(name, _)| name)
    }
}

/// The registers of one generation.
#[derive(Debug)]
pub(crate) struct RegisterMap {
    /// The blocks by rising address.
    blocks: &'static [(u32, &'static str)],
    /// The source, the second source and the destination.
    pub(crate) channels: [Channel; 3],
}

impl RegisterMap {
    /// The map of tasks that are linked, as on H13.
    pub(super) fn of_linked_tasks() -> &'static Self {
        &H13
    }

    /// The map of tasks that form a stream, as from H14 on.
    pub(super) fn of_stream(chip: Chip) -> &'static Self {
        match chip.subtype {
            ..=5 => &H14,
            6 => &H15,
            7..=9 => &H16,
            10.. => &H18,
        }
    }

    /// The name of the block that holds `address`.
    pub(super) fn block(&self, address: u32) -> &'static str {
        self.blocks[self.blocks.partition_point(|&(base, _)| base <= address) - 1].1
    }

    /// What is known of the register at `address`.
    pub(super) fn register_name(&self, address: u32) -> Option<String> {
        self.channels.iter().find_map(|channel| {
            if address == channel.engine_format.address {
                return Some("engine formats".to_owned());
            }
            let is_l2 = channel.l2_width.is_some_and(|bits| bits.address == address);
            let name = if is_l2 {
                "configuration"
            } else {
                channel.register_name(address)?
            };
            Some(format!("{} {name}", channel.name))
        })
    }
}

/// `f16` has been seen in files. Published records of Apple's output have `f32` and `i8` on H16, and
/// `ui8` on H13 and H16. `i16` is only reported.
const FORMATS: &[(DType, u32)] = &[
    (DType::F16, 0x2031),
    (DType::F32, 0x3103),
    (DType::I8, 0x1000),
    (DType::U8, 0x0000),
    (DType::I16, 0x3002),
];
const H18_FORMATS: &[(DType, u32)] = &[(DType::F16, 0x3211)];

/// What a generation's three channels have in common.
struct Common {
    formats: &'static [(DType, u32)],
    engine_formats: u32,
    /// The height and width of the input, and of the output.
    extents: [[Bits; 2]; 2],
}

const UNTIL_H15: Common = Common {
    formats: FORMATS,
    engine_formats: 0x08,
    extents: [
        [bits(0x00, 16, 30), bits(0x00, 0, 14)],
        [bits(0x14, 16, 30), bits(0x14, 0, 14)],
    ],
};
const FROM_H16: Common = Common {
    formats: FORMATS,
    engine_formats: 0x00,
    extents: [
        [bits(0x08, 0, 16), bits(0x04, 0, 16)],
        [bits(0x18, 0, 16), bits(0x14, 0, 16)],
    ],
};

/// Each row has the addresses of a channel's offset, first stride, format and L2 configuration
/// (0 for none).
const fn channels(common: &Common, rows: [[u32; 4]; 3]) -> [Channel; 3] {
    const fn channel(name: &'static str, index: u32, common: &Common, row: [u32; 4]) -> Channel {
        let [base, strides, format, l2] = row;
        Channel {
            name,
            base,
            strides,
            format: bits(format, 0, 15),
            formats: common.formats,
            engine_format: bits(common.engine_formats, 2 * index, 2 * index + 1),
            l2_width: if l2 == 0 { None } else { Some(bits(l2, 6, 7)) },
            extents: common.extents[index as usize / DESTINATION],
        }
    }
    [
        channel("source", 0, common, rows[0]),
        channel("second source", 1, common, rows[1]),
        channel("destination", 2, common, rows[2]),
    ]
}

static H13: RegisterMap = RegisterMap {
    blocks: &[
        (0x00000, "common"),
        (0x04800, "L2"),
        (0x08800, "planar engine"),
        (0x0C800, "neural engine"),
        (0x13800, "source DMA"),
        (0x17800, "destination DMA"),
        (0x1F800, "weight DMA"),
    ],
    channels: {
        let mut channels = channels(
            &UNTIL_H15,
            [
                [0x13808, 0x1380C, 0x13838, 0x4804],
                [0x1381C, 0x13820, 0x1383C, 0],
                [0x17804, 0x17808, 0x17818, 0x4830],
            ],
        );
        // The second source leaves the two lowest bits of its format clear.
        channels[1].format = bits(0x1383C, 2, 15);
        channels
    },
};

static H14: RegisterMap = RegisterMap {
    blocks: &[
        (0x0000, "common"),
        (0x0500, "L2"),
        (0x0900, "planar engine"),
        (0x0D00, "neural engine"),
        (0x1100, "source DMA"),
        (0x1500, "destination DMA"),
        (0x1900, "weight DMA"),
    ],
    channels: channels(
        &UNTIL_H15,
        [
            [0x1110, 0x1118, 0x1150, 0x0504],
            [0x1128, 0x1130, 0x1154, 0],
            [0x1508, 0x1510, 0x1520, 0x0530],
        ],
    ),
};

const BLOCKS_FROM_H15: &[(u32, &str)] = &[
    (0x0000, "common"),
    (0x4100, "L2"),
    (0x4500, "planar engine"),
    (0x4900, "neural engine"),
    (0x4D00, "source DMA"),
    (0x5100, "destination DMA"),
    (0x5500, "weight DMA"),
    (0x5900, "cache DMA"),
];

static H15: RegisterMap = RegisterMap {
    blocks: BLOCKS_FROM_H15,
    channels: channels(
        &UNTIL_H15,
        [
            [0x4D10, 0x4D18, 0x4D68, 0x4104],
            [0x4D28, 0x4D30, 0x4D6C, 0x4108],
            [0x5108, 0x5110, 0x5138, 0x4134],
        ],
    ),
};

/// H17 has the same.
static H16: RegisterMap = RegisterMap {
    blocks: BLOCKS_FROM_H15,
    channels: channels(
        &FROM_H16,
        [
            [0x4D10, 0x4D18, 0x4D68, 0x4104],
            [0x4D28, 0x4D30, 0x4D6C, 0x4108],
            [0x5108, 0x5110, 0x5138, 0x4148],
        ],
    ),
};

static H18: RegisterMap = RegisterMap {
    blocks: BLOCKS_FROM_H15,
    channels: channels(
        &Common {
            formats: H18_FORMATS,
            ..FROM_H16
        },
        [
            [0x4D18, 0x4D20, 0x4D70, 0x4104],
            [0x4D30, 0x4D38, 0x4D74, 0x4108],
            [0x5110, 0x5118, 0x5140, 0x4148],
        ],
    ),
};
