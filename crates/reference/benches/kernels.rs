//! How long it takes to judge the kernels of a transformer, whole and by a sample.

#[path = "../tests/judging/kernel.rs"]
mod kernel;

use std::time::Instant;

use halscope_reference::{Options, Sample, Verdict};
use kernel::{Kernel, bytes, noise};

fn time(name: &str, kernel: &Kernel, counts: &[usize]) {
    let reads: Vec<Vec<u8>> = counts
        .iter()
        .zip(1..)
        .map(|(&count, seed)| bytes(&noise(count, seed)))
        .collect();
    let reads: Vec<&[u8]> = reads.iter().map(|read| &read[..]).collect();
    let written = kernel
        .with(&reads, |dispatch| dispatch.expected(&Options::default()))
        .unwrap();
    let [whole, sampled] = [
        None,
        Some(Sample {
            count: 256,
            seed: 0,
        }),
    ]
    .map(|sample| {
        let once = |_| {
            let (start, options) = (
                Instant::now(),
                Options {
                    sample,
                    ..Options::default()
                },
            );
            assert!(
                kernel.judge(&reads, &written[0], &options).unwrap().verdict <= Verdict::Rounding
            );
            start.elapsed()
        };
        (0..5).map(once).min().unwrap()
    });
    println!("{name:24} {whole:10.2?} whole {sampled:10.2?} for 256");
}

fn main() {
    for [m, k, n] in [
        [128, 384, 384],
        [128, 384, 1536],
        [128, 1536, 384],
        [8, 576, 4096],
    ] {
        time(
            &format!("matmul {m}x{k}x{n}"),
            &kernel::matmul([m, k, n]),
            &[m * k, k * n],
        );
    }
    let (count, norm) = (128 * 1536, 128 * 384);
    let gelu = "e = math.erf a : f32; s = arith.addf e b : f32; r = arith.mulf a s : f32";
    time(
        "gelu 128x1536",
        &kernel::elementwise(count, &["f32"; 3], gelu),
        &[count; 2],
    );
    time(
        "add 128x1536",
        &kernel::elementwise(count, &["f32"; 3], "r = arith.addf a b : f32"),
        &[count; 2],
    );
    time(
        "softmax 1536x128",
        &kernel::softmax("1536x128xf32"),
        &[count],
    );
    time(
        "rms norm 128x384",
        &kernel::rms_norm(128, 384, "f32"),
        &[norm],
    );
}
