//! Memory that is already on a GPU.

mod with_gpu {
    use std::ops::Range;

    use halscope_hash::{Backend, Hasher, fingerprint};

    use crate::{random, reference};

    const GPU: Backend = if cfg!(target_os = "macos") {
        Backend::Metal
    } else {
        Backend::Cuda
    };
    const LEAF: usize = 16384;

    /// Checks the fingerprints of some ranges of `len` seeded bytes, in one call.
    fn assert_fingerprints(len: usize, ranges: &[Range<usize>]) {
        let (mut hasher, data) = (Hasher::new(GPU).unwrap(), random(1, len));
        let batch = hasher.upload(&data).unwrap();
        let slice = |range: &Range<usize>| batch.records().get(range.clone()).unwrap();
        let slices: Vec<_> = ranges.iter().map(slice).collect();
        let digests = hasher.fingerprint_device_all(&slices).unwrap();
        assert_eq!(digests.len(), ranges.len());
        for (range, digest) in ranges.iter().zip(&digests) {
            assert_eq!(*digest, fingerprint(&data[range.clone()]), "{range:?}");
        }
        assert_eq!(hasher.fingerprint_device(slices[1]).unwrap(), digests[1]);
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn every_length_and_alignment_has_the_cpus_fingerprint() {
        let lens = (0..1100)
            .chain(LEAF - 130..LEAF + 130)
            .chain(3 * LEAF - 1..=3 * LEAF + 1);
        let ranges = lens.flat_map(|len| (0..17).map(move |start| start..start + len));
        assert_fingerprints(4 * LEAF, &Vec::from_iter(ranges));
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn large_and_small_tensors_share_many_pieces() {
        let len = 600 << 20;
        let mut ranges = vec![0..0, 0..len, 2..len - 1, 7..8, 16..len / 3];
        ranges.extend((0..300).map(|i| i * 1001..i * 40_001));
        assert_fingerprints(len, &ranges);
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn records_are_hashed_where_they_lie() {
        let (mut hasher, data) = (Hasher::new(GPU).unwrap(), random(2, 4 << 20));
        let batch = hasher.upload(&data).unwrap();
        let cases = (1..=260).map(|len| (len, 131));
        for (len, count) in cases.chain([(3, (1 << 20) + 9), (4096, 1000), (5, 0)]) {
            for start in [0, 1, 4, 16] {
                let (range, mut digests) = (start..start + len * count, vec![0; 32 * count]);
                let slice = batch.records().get(range.clone()).unwrap();
                hasher
                    .hash_device_records(len, slice, &mut digests)
                    .unwrap();
                assert!(digests == reference(len, &data[range]), "{len} at {start}");
            }
        }

        let mut batch = hasher.upload_records(100, &data[..100_000]).unwrap();
        let mut digests = vec![0; 32_000];
        hasher.hash_batch(&mut batch).unwrap();
        batch.download(&mut digests).unwrap();
        assert!(digests == reference(100, &data[..100_000]));
    }

    #[cfg(target_os = "linux")]
    #[allow(unsafe_code, reason = "the memory is another library's")]
    mod cuda {
        use std::ptr;

        use cudarc::driver::{CudaContext, DevicePtr, result};
        use halscope_hash::{DeviceSlice, Error};

        use super::*;

        #[test]
        #[ignore = "needs a GPU"]
        fn hashing_follows_the_owners_stream_on_every_gpu() {
            const LEN: usize = 256 << 20;
            let mut hasher = Hasher::new(GPU).unwrap();
            for gpu in 0..CudaContext::device_count().unwrap() as usize {
                let context = CudaContext::new(gpu).unwrap();
                for stream in [context.new_stream().unwrap(), context.default_stream()] {
                    let tensor = stream.alloc_zeros::<u8>(LEN).unwrap();
                    let (address, raw) = (tensor.device_ptr(&stream).0, stream.cu_stream());
                    // The second time, no allocation of the hasher's happens to wait for the device.
                    for last in [199, 200] {
                        // SAFETY: the tensor is that long, and outlives the slice and the fills.
                        let slice = unsafe {
                            for byte in 0..=last {
                                result::memset_d8_async(address, byte, LEN, raw).unwrap();
                            }
                            DeviceSlice::cuda(address as usize, LEN, raw.cast())
                        };
                        let digest = hasher.fingerprint_device(slice).unwrap();
                        assert_eq!(digest, fingerprint(&vec![last; LEN]));
                    }
                }
            }
        }

        #[test]
        #[ignore = "needs a GPU"]
        fn the_callers_current_context_is_left_alone() {
            let mut hasher = Hasher::new(GPU).unwrap();
            let batch = hasher.upload(&[0; 32]).unwrap();
            hasher.fingerprint_device(batch.records()).unwrap();
            drop(batch);
            assert_eq!(result::ctx::get_current().unwrap(), None);
        }

        #[test]
        #[ignore = "needs a GPU"]
        fn what_is_not_device_memory_is_refused_before_a_kernel_faults() {
            let (mut hasher, on_host) = (Hasher::new(GPU).unwrap(), [0_u8; 64]);
            let stream = CudaContext::new(0).unwrap().default_stream();
            let tensor = stream.alloc_zeros::<u8>(64).unwrap();
            let address = tensor.device_ptr(&stream).0 as usize;
            // SAFETY: only the first slice that is made here reaches a kernel.
            let slice = |address, len| unsafe { DeviceSlice::cuda(address, len, ptr::null_mut()) };
            let good = slice(address, 64);
            let on_host = on_host.as_ptr().addr();
            for (address, len) in [
                (0, 1),
                (on_host, 64),
                (address, 1 << 45),
                (address, usize::MAX),
            ] {
                let outcome = hasher.fingerprint_device_all(&[good, slice(address, len)]);
                assert!(matches!(outcome, Err(Error::BadSlice { index: 1, .. })));
            }
            assert_eq!(
                hasher.fingerprint_device(good).unwrap(),
                fingerprint(&[0; 64])
            );
        }
    }
}
