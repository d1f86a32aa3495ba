//! From the flags to the back ends to measure.

use anyhow::{Result, bail};
use halscope_hash::{Backend, Hasher, Variant};
use halscope_session::hashing::bench::{Memory, Plan, Request, Shape};

use super::Args;
use super::text::shape_flag;
use crate::commands::hash::target::INSTRUCTION_SETS;
use crate::term;

const NATIVE_GPU: Backend = if cfg!(target_os = "macos") {
    Backend::Metal
} else {
    Backend::Cuda
};

/// The plan for one back end.
pub(super) struct Sweep {
    pub plan: Plan,
    /// Whether no flag calls for this back end, so that its failure is only worth a note.
    pub optional: bool,
}

/// At least one plan, the CPU's first. A flag that no chosen back end can honour is an error.
pub(super) fn make(args: &Args) -> Result<Vec<Sweep>> {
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
    if let (Some(flag), Some(shape)) = (&tuning, shape_flag(args.shape())) {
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
            hasher => match plan(args, hasher?, variants) {
                Err(error) if optional => term::note(error),
                plan => plans.push(Sweep {
                    plan: plan?,
                    optional,
                }),
            },
        }
    }
    Ok(plans)
}

fn plan(args: &Args, hasher: Hasher, variants: &[Variant]) -> Result<Plan> {
    let (shape, on_cpu) = (args.shape(), hasher.backend() == Backend::Cpu);
    if !on_cpu && shape != Shape::MESSAGES && args.memory.contains(&Memory::Shared) {
        bail!("--memory shared is for 32-byte messages on a GPU; use device or staged");
    }
    let threads = Vec::from_iter(args.threads.iter().map(|count| count.get() as u32));
    let request = Request {
        shape,
        variants,
        memories: &args.memory,
        counts: &args.count,
        widths: if on_cpu { &threads } else { &args.width },
    };
    Ok(Plan::new(hasher, request)?)
}
