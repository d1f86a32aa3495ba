//! The same on Vulkan, whose values take another way out: through a second device.

use super::compare::compare;
use super::isolate::assert_each_dispatch_reproduces;
use super::programs::{LAYER_INPUTS, TASK, VULKAN, layers};
use super::trace::assert_mlp_matches_numpy;
use super::{replay, results, sample, search};

#[test]
#[ignore = "needs a Vulkan device, IREE's runner and NumPy"]
fn each_tensor_is_what_numpy_computes() {
    assert_mlp_matches_numpy("mlp-vulkan", &[]);
}

#[test]
#[ignore = "needs a Vulkan device and IREE's runner"]
fn the_search_finds_the_first_nan() {
    let found = search(&sample("nan_hidden-vulkan"), "nan");
    assert_eq!([&found["dispatch"], &found["stop"]["count"]], [2, 8]);
}

#[test]
#[ignore = "needs a Vulkan device, and IREE's compiler and runner"]
fn a_program_runs_agrees_with_the_cpu_and_can_be_isolated_and_shaken() {
    let source = layers("arith.mulf", true);
    let [cpu, gpu] = [TASK, VULKAN].map(|target| target.record(&source, &LAYER_INPUTS));
    assert_eq!(results(&gpu.capture, &[]), [gpu.output]);
    let found = compare(&cpu.capture, &gpu.capture, &[], 0);
    assert_eq!(found["pairs"].as_array().unwrap().len(), 3);
    assert_each_dispatch_reproduces(&gpu.capture, "vulkan");
    replay("shake", &gpu.capture).exits(0);
}

#[test]
#[ignore = "needs a Vulkan device, and IREE's compiler and runner"]
fn a_tensor_larger_than_the_staging_buffer_comes_out_whole() {
    let source = "func.func @main(%x: tensor<5000x1024xi32>) -> tensor<5000x1024xi32> {
      %r = linalg.generic {
        indexing_maps = [affine_map<(a, b) -> (a, b)>], iterator_types = [\"parallel\", \"parallel\"]
      } outs(%x : tensor<5000x1024xi32>) {
      ^bb0(%v: i32):
        %index = linalg.index 0 : index
        %row = arith.index_cast %index : index to i32
        %sum = arith.addi %v, %row : i32
        linalg.yield %sum : i32
      } -> tensor<5000x1024xi32>
      return %r : tensor<5000x1024xi32>
    }";
    let recorded = VULKAN.record(source, &["5000x1024xi32=1"]);
    assert!(results(&recorded.capture, &[]) == [recorded.output]);
}

#[test]
#[ignore = "needs a Vulkan device, and IREE's compiler and runner"]
fn allocations_that_the_driver_rounds_up_are_not_overrun() {
    let source = "func.func @main(%x: tensor<4xf32>, %none: tensor<0xf32>, %odd: tensor<3xi8>)
        -> (tensor<4xf32>, tensor<0xf32>, tensor<3xi8>) {
      %r = arith.mulf %x, %x : tensor<4xf32>
      return %r, // result
        %none, // result
        %odd // result
        : tensor<4xf32>, tensor<0xf32>, tensor<3xi8>
    }";
    let recorded = VULKAN.record(source, &["4xf32=3", "0xf32=", "3xi8=1 2 3"]);
    crate::halscope()
        .arg("check")
        .arg(&recorded.capture)
        .exits(0);
    assert_eq!(
        results(&recorded.capture, &[]),
        [recorded.output, vec![1, 2, 3]]
    );
}

#[test]
#[ignore = "needs a Vulkan device and IREE's runner"]
fn external_weights_are_embedded_since_the_driver_reads_no_files() {
    use halscope_testkit::capture::{Builder, UNORDERED, range};

    const LENGTH: u64 = 3 << 20;
    let folder = halscope_testkit::Folder::default();
    let weights: Vec<u8> = (0..LENGTH + 64).map(|at| (at % 251) as u8).collect();
    let path = folder.write("weights", &weights);
    let mut builder = Builder::default();
    let file = builder.external_file(path.to_str().unwrap(), LENGTH + 64);
    let buffer = builder.allocate(LENGTH);
    builder.file_read(file, 64, range(buffer, 0, LENGTH), UNORDERED);
    builder.host_read(buffer, 0, LENGTH);
    let capture = folder.write("c.ireereplay", builder.finish());
    assert!(results(&capture, &["--device", "vulkan"]) == [&weights[64..]]);
}
