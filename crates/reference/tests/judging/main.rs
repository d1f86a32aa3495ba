//! Kernels that are computed here in their own types, rightly in several ways and wrongly in others.

mod extremes;
mod kernel;
mod scalars;
mod slices;
mod sums;

use halscope_reference::{Options, Verdict};

fn verdict(kernel: &kernel::Kernel, reads: &[&[u8]], written: &[u8]) -> Verdict {
    kernel
        .judge(reads, written, &Options::default())
        .unwrap()
        .verdict
}

fn halves(values: &[f32]) -> Vec<u8> {
    let encode = |value: &f32| {
        halscope_tensor::DType::F16
            .encode(&value.to_string())
            .unwrap()
    };
    values.iter().flat_map(encode).collect()
}
