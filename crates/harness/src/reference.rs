//! The evaluation of kernels.

use halscope_ir::{AccessKind, Kernel, Module};
use halscope_reference::{Array, Dispatch, Limits, Options, Sample, Verdict};

/// A tensor that takes more bytes is only a claim of the text, so it is not made up.
const LARGEST: u64 = 1 << 16;

/// Parses MLIR in the generic form, and evaluates its kernels on a few kinds of operands. What the
/// evaluator expects of a kernel must pass its own judgement.
pub fn reference(data: &[u8]) -> bool {
    let Ok(module) = Module::parse(&String::from_utf8_lossy(data)) else {
        return false;
    };
    // As words these are small indices, ordinary floats, and negative numbers or NaN.
    let patterns: [&[u8]; 3] = [&[1, 0, 0, 0, 0, 0, 0, 0], &[0x3f, 0xbe, 0x40], &[0xff]];
    let kernels = module.kernels().take(4);
    let runs = kernels.flat_map(|kernel| patterns.map(|pattern| evaluate(kernel, pattern)));
    runs.flatten().count() > 0
}

fn evaluate(kernel: Kernel, pattern: &[u8]) -> Option<()> {
    let constants = Vec::from_iter(
        [3, 0]
            .into_iter()
            .cycle()
            .take(kernel.constant_count().min(64)),
    );
    let accesses = kernel.accesses(&constants).ok()?;
    let mut inputs = Vec::new();
    for access in &accesses {
        let len = Some(access.view.ty().byte_len()).filter(|&len| len <= LARGEST)?;
        if access.kind == AccessKind::Read {
            inputs.push(Vec::from_iter(
                pattern.iter().copied().cycle().take(len as usize),
            ));
        }
    }
    let dispatch = Dispatch {
        kernel,
        constants: &constants,
        reads: &arrays(&inputs),
    };
    let limits = Limits {
        steps: 1 << 20,
        memory: 16 << 20,
    };
    let options = Options {
        limits,
        ..Options::default()
    };
    let expected = dispatch.expected(&options).ok()?;
    for sample in [None, Some(Sample { count: 4, seed: 0 })] {
        let judged = dispatch.judge(&arrays(&expected), &Options { sample, ..options });
        for judgement in judged.unwrap_or_default() {
            assert!(judgement.verdict <= Verdict::Unchecked, "{judgement:?}");
        }
    }
    Some(())
}

fn arrays(all: &[Vec<u8>]) -> Vec<Array<'_>> {
    all.iter().map(|bytes| Array::whole(bytes)).collect()
}
