//! Kernels that still parse after a change, and so reach the evaluator.

use std::fs;

use halscope_ir::Module;
use halscope_testkit::testdata;

const NUMBERS: [&str; 9] = [
    "0",
    "1",
    "2",
    "3",
    "7",
    "-1",
    "64",
    "4294967296",
    "9223372036854775807",
];

/// Replaces a number: an extent, an attribute, a type's width, or the name of a value.
fn mutate(text: &mut String, random: &mut fastrand::Rng) {
    let digits = Vec::from_iter(
        text.match_indices(|c: char| c.is_ascii_digit())
            .map(|found| found.0),
    );
    let start = digits[random.usize(..digits.len())];
    let end = start + text[start..].find(|c: char| !c.is_ascii_digit()).unwrap();
    text.replace_range(start..end, NUMBERS[random.usize(..NUMBERS.len())]);
}

#[test]
fn no_changed_kernel_breaks_the_evaluator() {
    let rounds = std::env::var("HALSCOPE_MUTATIONS").map_or(30, |rounds| rounds.parse().unwrap());
    let module = Module::parse(&fs::read_to_string(testdata("ir/kernels.mlir")).unwrap()).unwrap();
    let mut evaluated = 0;
    for kernel in module.kernels() {
        for seed in 0..rounds {
            let (mut text, mut random) = (kernel.excerpt(), fastrand::Rng::with_seed(seed));
            (0..random.usize(1..=2)).for_each(|_| mutate(&mut text, &mut random));
            let result = std::panic::catch_unwind(|| halscope_harness::reference(text.as_bytes()));
            evaluated += u64::from(result.unwrap_or_else(|_| panic!("seed {seed}:\n{text}")));
        }
    }
    assert!(evaluated > rounds, "only {evaluated} reached the evaluator");
}
