//! What the library does not offer, straight from the driver.

#![allow(unsafe_code, reason = "a kernel is launched")]

use std::ffi::CString;
use std::{ptr, thread};

use cudarc::driver::{CudaContext, DevicePtr, result};
use halscope_testkit::{contender, race};

/// The link's ceiling: one whole upload and one whole download at the same time.
pub(crate) fn two_way_copy(len: usize) -> impl FnMut(&[u8], &mut [u8]) {
    let context = CudaContext::new(0).unwrap();
    let (up, down) = (context.new_stream().unwrap(), context.new_stream().unwrap());
    let (mut input, output) = (
        up.alloc_zeros::<u8>(len).unwrap(),
        down.alloc_zeros::<u8>(len).unwrap(),
    );
    move |from, to| {
        thread::scope(|scope| {
            scope.spawn(|| {
                up.memcpy_htod(from, &mut input)
                    .and_then(|()| up.synchronize())
                    .unwrap()
            });
            down.memcpy_dtoh(&output, to)
                .and_then(|()| down.synchronize())
                .unwrap();
        });
    }
}

/// The kernel for leaves in one launch, with no roots, beside a copy to `data`, which is pinned.
pub(crate) fn leaves(data: &mut [u8]) {
    const PTX: &str = concat!(include_str!("../../kernels/blake2b.ptx"), "\0");
    const WIDTH: u32 = 128;
    let stream = CudaContext::new(0).unwrap().default_stream();
    let (len, count) = (data.len() as u64, data.len() as u64 / 16384);
    let input = stream.clone_htod(&*data).unwrap();
    let digests = stream.alloc_zeros::<u8>(32 * count as usize).unwrap();
    // One `LeafRun`: its start, length and first leaf, then `first_digest` 0 and `ends_tree` 1.
    let run = [input.device_ptr(&stream).0, len, 0, 1 << 32];
    let run = stream.clone_htod(&run).unwrap();
    let mut arguments = [
        run.device_ptr(&stream).0,
        digests.device_ptr(&stream).0,
        count,
        1,
    ];
    // SAFETY: the PTX ends in a NUL, and the context is this thread's.
    let kernel = unsafe {
        let module = result::module::load_data(PTX.as_ptr().cast()).unwrap();
        result::module::get_function(module, CString::from(c"leaves")).unwrap()
    };

    let copy = contender("a pinned copy to the host", || {
        stream.memcpy_dtoh(&input, data).unwrap();
        stream.synchronize().unwrap();
    });
    let ours = contender("halscope", || {
        let mut arguments = arguments.each_mut().map(|a| ptr::from_mut(a).cast());
        let (grid, block) = ((count as u32 / WIDTH, 1, 1), (WIDTH, 1, 1));
        // SAFETY: these are the kernel's arguments, and the memory outlives the wait below.
        unsafe {
            result::launch_kernel(kernel, grid, block, 0, stream.cu_stream(), &mut arguments)
        }
        .unwrap();
        stream.synchronize().unwrap();
    });
    race(
        "Leaves of 4 GiB, device",
        "GB/s",
        len as f64 / 1e9,
        vec![copy, ours],
    );
}
