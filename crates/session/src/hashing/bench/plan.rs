//! The counts and settings to measure on one device.

use halscope_hash::{Error, Hasher, Variant};

use super::{Memory, Setting, Shape};

const CPU_COUNTS: [usize; 4] = [1 << 16, 1 << 18, 1 << 20, 1 << 22];
const GPU_COUNTS: [usize; 5] = [1 << 18, 1 << 20, 1 << 22, 1 << 24, 1 << 26];
const WIDTHS: [u32; 6] = [32, 64, 128, 256, 512, 1024];
/// A GPU has one kernel for all but 32-byte messages, and its groups are this wide.
const GENERAL_WIDTH: u32 = 128;

/// What the user asks to measure. An empty list stands for the default.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// What is hashed.
    pub shape: Shape,
    /// The kernels.
    pub variants: &'a [Variant],
    /// The kinds of memory, of which the CPU has only one.
    pub memories: &'a [Memory],
    /// The records in a batch.
    pub counts: &'a [usize],
    /// The threads in a GPU's group, or all of the CPU's.
    pub widths: &'a [u32],
}

/// What to measure on one back end.
pub struct Plan {
    /// The back end.
    pub hasher: Hasher,
    pub(super) shape: Shape,
    /// In rising order.
    pub(super) counts: Vec<usize>,
    pub(super) settings: Vec<Setting>,
    pub(super) asked: Asked,
}

/// What the user spelt out, and so must not be left out to save time.
#[derive(Clone, Copy)]
pub(super) struct Asked {
    pub counts: bool,
    pub variants: bool,
    pub widths: bool,
}

impl Plan {
    /// Fails if the device lacks a variant or a width that is asked for.
    pub fn new(mut hasher: Hasher, request: Request<'_>) -> Result<Self, Error> {
        let (device, shape) = (hasher.device(), request.shape);
        let has_one_kernel = device.max_width.is_some() && shape != Shape::MESSAGES;
        let variants = match has_one_kernel {
            true => vec![hasher.variant()],
            false => or_default(request.variants, &hasher.variants()),
        };
        for &variant in &variants {
            hasher.set_variant(variant)?;
        }
        let (counts, memories, mut widths) = match device.max_width {
            None => {
                let threads = or_default(request.widths, &[device.cores.unwrap_or(1)]);
                (&CPU_COUNTS[..], vec![Memory::Shared], threads)
            }
            Some(_) if has_one_kernel => {
                let memories = or_default(request.memories, &[Memory::Device, Memory::Staged]);
                (&GPU_COUNTS[..], memories, vec![GENERAL_WIDTH])
            }
            Some(max) => {
                for &width in request.widths {
                    hasher.set_width(width)?;
                }
                let possible = |width: &u32| (device.execution_width..=max).contains(width);
                let widths = Vec::from_iter(WIDTHS.into_iter().filter(possible));
                let memories = or_default(request.memories, &Memory::ALL);
                (
                    &GPU_COUNTS[..],
                    memories,
                    or_default(request.widths, &widths),
                )
            }
        };
        let counts = Vec::from_iter(counts.iter().map(|&count| shape.count_like(count)));
        let mut counts = or_default(request.counts, &counts);
        widths.sort_unstable();
        counts.sort_unstable();

        let mut settings = Vec::new();
        for &memory in &memories {
            for &variant in &variants {
                settings.extend(widths.iter().map(|&width| Setting {
                    variant,
                    memory,
                    width,
                }));
            }
        }
        let asked = Asked {
            counts: !request.counts.is_empty(),
            variants: !request.variants.is_empty(),
            widths: !request.widths.is_empty(),
        };
        Ok(Self {
            hasher,
            shape,
            counts,
            settings,
            asked,
        })
    }
}

/// The given values without repeats, or else the default.
fn or_default<T: Copy + PartialEq>(given: &[T], default: &[T]) -> Vec<T> {
    let values = if given.is_empty() { default } else { given };
    let firsts = values
        .iter()
        .enumerate()
        .filter(|&(i, value)| !values[..i].contains(value));
    firsts.map(|(_, &value)| value).collect()
}
