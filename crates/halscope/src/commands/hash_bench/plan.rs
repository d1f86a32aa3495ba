//! From the flags to the devices and settings to measure.

use anyhow::{Result, bail};
use halscope_hash::{Backend, Hasher, Variant};

use super::Args;
use super::measure::{Memory, Setting};
use super::shape::Shape;
use crate::commands::hash::target::INSTRUCTION_SETS;
use crate::term;

const CPU_COUNTS: [usize; 4] = [1 << 16, 1 << 18, 1 << 20, 1 << 22];
const GPU_COUNTS: [usize; 5] = [1 << 18, 1 << 20, 1 << 22, 1 << 24, 1 << 26];
const WIDTHS: [u32; 6] = [32, 64, 128, 256, 512, 1024];
/// A GPU has one kernel for all but 32-byte messages, and its groups are this wide.
const GENERAL_WIDTH: u32 = 128;

const NATIVE_GPU: Backend = if cfg!(target_os = "macos") {
    Backend::Metal
} else {
    Backend::Cuda
};

/// What to measure on one back end.
pub(super) struct Plan {
    pub hasher: Hasher,
    pub shape: Shape,
    /// In rising order.
    pub counts: Vec<usize>,
    pub settings: Vec<Setting>,
    pub asked: Asked,
    /// Whether no flag calls for this back end, so that its failure is only worth a note.
    pub optional: bool,
}

/// What the user spelt out, and so must not be left out to save time.
#[derive(Clone, Copy)]
pub(super) struct Asked {
    pub counts: bool,
    pub variants: bool,
    pub widths: bool,
}

/// At least one plan, the CPU's first. A flag that no chosen back end can honour is an error.
pub(super) fn make(args: &Args) -> Result<Vec<Plan>> {
    let whole_cpu = (args.backend.iter())
        .any(|target| target.backend == Backend::Cpu && target.variant.is_none());
    let paths = (args.backend.iter()).filter_map(|target| target.variant.filter(|_| !whole_cpu));
    let (cpu_variants, gpu_variants): (Vec<_>, Vec<_>) = args
        .variant
        .iter()
        .copied()
        .chain(paths)
        .partition(|variant| INSTRUCTION_SETS.contains(variant));
    let needs_cpu = (cpu_variants
        .first()
        .map(|variant| format!("--variant {variant}")))
    .or(args
        .threads
        .first()
        .map(|threads| format!("--threads {threads}")));
    let copied = args.memory.iter().find(|&&memory| memory != Memory::Shared);
    let tuning = (gpu_variants
        .first()
        .map(|variant| format!("--variant {variant}")))
    .or(args.width.first().map(|width| format!("--width {width}")));
    if let (Some(flag), Some(shape)) = (&tuning, args.shape().flag()) {
        bail!("{flag} is for 32-byte messages; a GPU has one kernel for {shape}");
    }
    let needs_gpu = tuning.or(copied.map(|memory| format!("--memory {}", memory.name())));

    let named = |backend: &Backend| args.backend.iter().any(|target| target.backend == *backend);
    let mut backends: Vec<_> = Backend::ALL.iter().copied().filter(named).collect();
    let unrestricted = backends.is_empty() && needs_cpu.is_none() && needs_gpu.is_none();
    if backends.is_empty() {
        backends.extend((unrestricted || needs_cpu.is_some()).then_some(Backend::Cpu));
        backends.extend((unrestricted || needs_gpu.is_some()).then_some(NATIVE_GPU));
    }
    if let Some(flag) = needs_cpu.filter(|_| !backends.contains(&Backend::Cpu)) {
        bail!("{flag} is for the CPU, which --backend leaves out");
    }
    if let Some(flag) = needs_gpu.filter(|_| backends == [Backend::Cpu]) {
        bail!("{flag} is for a GPU, which --backend leaves out");
    }

    let mut plans = Vec::new();
    for backend in backends {
        let variants = if backend == Backend::Cpu {
            &cpu_variants
        } else {
            &gpu_variants
        };
        let optional = unrestricted && backend != Backend::Cpu;
        match Hasher::new(backend) {
            Err(error) if optional => term::note(error),
            hasher => match plan(args, hasher?, variants, optional) {
                Err(error) if optional => term::note(error),
                plan => plans.push(plan?),
            },
        }
    }
    Ok(plans)
}

fn plan(
    args: &Args,
    mut hasher: Hasher,
    asked_variants: &[Variant],
    optional: bool,
) -> Result<Plan> {
    let (device, shape) = (hasher.device(), args.shape());
    let is_general = hasher.backend() != Backend::Cpu && shape != Shape::MESSAGES;
    let variants = match is_general {
        true => vec![hasher.variant()],
        false => or_default(asked_variants, &hasher.variants()),
    };
    for &variant in &variants {
        hasher.set_variant(variant)?;
    }

    let (counts, memories, asked_widths, widths) = match device.max_width {
        None => {
            let threads = args
                .threads
                .iter()
                .map(|count| count.get() as u32)
                .collect();
            (
                &CPU_COUNTS[..],
                vec![Memory::Shared],
                threads,
                vec![device.cores.unwrap_or(1)],
            )
        }
        Some(_) if is_general => {
            if args.memory.contains(&Memory::Shared) {
                bail!("--memory shared is for 32-byte messages on a GPU; use device or staged");
            }
            let memories = or_default(&args.memory, &[Memory::Device, Memory::Staged]);
            (&GPU_COUNTS[..], memories, Vec::new(), vec![GENERAL_WIDTH])
        }
        Some(max) => {
            for &width in &args.width {
                hasher.set_width(width)?;
            }
            let possible = |width: &u32| (device.execution_width..=max).contains(width);
            let widths = WIDTHS.into_iter().filter(possible).collect();
            (
                &GPU_COUNTS[..],
                or_default(&args.memory, &Memory::ALL),
                args.width.clone(),
                widths,
            )
        }
    };
    let mut widths = or_default(&asked_widths, &widths);
    let counts = Vec::from_iter(counts.iter().map(|&count| shape.count_like(count)));
    let mut counts = or_default(&args.count, &counts);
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
        counts: !args.count.is_empty(),
        variants: !asked_variants.is_empty(),
        widths: !asked_widths.is_empty(),
    };
    Ok(Plan {
        hasher,
        shape,
        counts,
        settings,
        asked,
        optional,
    })
}

/// The values of a flag without repeats, or else the default.
fn or_default<T: Copy + PartialEq>(given: &[T], default: &[T]) -> Vec<T> {
    let values = if given.is_empty() { default } else { given };
    let firsts = values
        .iter()
        .enumerate()
        .filter(|&(i, value)| !values[..i].contains(value));
    firsts.map(|(_, &value)| value).collect()
}
