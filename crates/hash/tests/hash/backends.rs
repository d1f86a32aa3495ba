//! One set of tests, run on each back end.

use std::num::NonZeroUsize;

use halscope_hash::{Backend, Error, Hasher, Variant, Verifier, fill, fingerprint};

use crate::{random, reference};

const POISON: u8 = 0xa5;
const COUNTS: [usize; 17] = [
    0, 1, 2, 3, 7, 8, 9, 15, 17, 31, 33, 63, 65, 1023, 2048, 2049, 5003,
];

/// Declares the tests that every back end must pass.
macro_rules! common_tests {
    ($backend:expr $(, #[$attribute:meta])?) => {
        common_tests!(@each $backend, [$(#[$attribute])?],
            any_count_hashes_in_place,
            records_of_any_length_hash_from_any_memory,
            a_fingerprint_of_the_hosts_memory_is_the_same,
            wrong_lengths_are_errors_that_write_nothing,
            one_part_is_filled_while_another_is_hashed,
            buffers_outlive_their_hasher,
            exhausted_memory_is_an_error
        );
    };
    (@each $backend:expr, $attributes:tt, $($name:ident),*) => {
        $(common_tests!(@one $backend, $attributes, $name);)*
    };
    (@one $backend:expr, [$(#[$attribute:meta])?], $name:ident) => {
        #[test]
        $(#[$attribute])?
        fn $name() {
            super::$name(Hasher::new($backend).unwrap());
        }
    };
}

/// Asserts that `digests` holds those of `data`, and after them only poison.
#[track_caller]
fn assert_digests(record_len: usize, data: &[u8], digests: &[u8], hasher: &Hasher) {
    let expected = reference(record_len, data);
    let (written, rest) = digests.split_at(expected.len());
    let case = format!(
        "{} records of {record_len} bytes on {hasher:?}",
        expected.len() / 32
    );
    assert!(written == expected, "wrong digests for {case}");
    assert!(
        rest.iter().all(|&byte| byte == POISON),
        "overrun after {case}"
    );
}

fn any_count_hashes_in_place(mut hasher: Hasher) {
    let mut buffer = hasher.allocate(2 * 32 * 8000).unwrap();
    // Neither part starts on a page.
    let (messages, digests) = buffer[32..].split_at_mut(32 * 6000);
    fill(1, messages);
    for variant in hasher.variants() {
        hasher.set_variant(variant).unwrap();
        for count in COUNTS {
            digests.fill(POISON);
            hasher.hash(&messages[..32 * count], digests).unwrap();
            assert_digests(32, &messages[..32 * count], digests, &hasher);
        }
    }
}

fn records_of_any_length_hash_from_any_memory(mut hasher: Hasher) {
    let data = random(2, 1 << 20);
    for variant in hasher.variants() {
        hasher.set_variant(variant).unwrap();
        for len in [
            1, 7, 8, 31, 32, 33, 64, 127, 128, 129, 255, 256, 257, 1000, 40_001,
        ] {
            for count in [0, 1, 2, 9, 23, 2500] {
                let Some(data) = data.get(1..=len * count) else {
                    continue;
                };
                let mut digests = vec![POISON; 32 * count + 100];
                hasher.hash_records(len, data, &mut digests[1..]).unwrap();
                assert_digests(len, data, &digests[1..], &hasher);
            }
        }
    }
}

fn a_fingerprint_of_the_hosts_memory_is_the_same(mut hasher: Hasher) {
    let data = random(6, 70 << 20);
    for len in [0, 1, 16_384, 16_385, 64 << 20, (70 << 20) - 1, 100] {
        let data = &data[1..=len];
        assert_eq!(hasher.fingerprint(data).unwrap(), fingerprint(data));
    }
    let missing = Hasher::on_device(hasher.backend(), 1000);
    assert!(matches!(missing, Err(Error::Unavailable { .. })));
}

fn wrong_lengths_are_errors_that_write_nothing(mut hasher: Hasher) {
    let mut buffer = hasher.allocate(256).unwrap();
    let (messages, digests) = buffer.split_at_mut(128);
    let short = hasher.hash(messages, &mut digests[..127]);
    assert!(matches!(
        short,
        Err(Error::ShortBuffer {
            len: 127,
            needed: 128,
            ..
        })
    ));
    let partial = hasher.hash(&messages[..33], digests);
    assert!(matches!(
        partial,
        Err(Error::PartialRecord {
            len: 33,
            record_len: 32,
            ..
        })
    ));
    let short = hasher.hash_records(1, messages, digests);
    assert!(matches!(
        short,
        Err(Error::ShortBuffer { needed: 4096, .. })
    ));
    for (record_len, len) in [(0, 0), (0, 128), (100, 128), (usize::MAX, 128)] {
        let partial = hasher.hash_records(record_len, &messages[..len], digests);
        assert!(matches!(partial, Err(Error::PartialRecord { .. })));
    }
    assert!(digests.iter().all(|&byte| byte == 0));
}

fn one_part_is_filled_while_another_is_hashed(mut hasher: Hasher) {
    let len = 32 * 10_000;
    let mut messages = hasher.allocate(2 * len).unwrap();
    let mut digests = hasher.allocate(len).unwrap();
    let (mut now, mut next) = messages.split_at_mut(len);
    fill(0, now);
    for seed in 0..3 {
        hasher
            .hash_while(now, &mut digests, || fill(seed + 1, next))
            .unwrap();
        assert_digests(32, &random(seed, len), &digests, &hasher);
        (now, next) = (next, now);
    }
}

fn buffers_outlive_their_hasher(hasher: Hasher) {
    let (backend, mut buffer) = (hasher.backend(), hasher.allocate(64).unwrap());
    drop(hasher);
    let mut hasher = Hasher::new(backend).unwrap();
    let (messages, digests) = buffer.split_at_mut(32);
    hasher.hash(messages, digests).unwrap();
    assert_digests(32, messages, digests, &hasher);
    drop(hasher);
    std::thread::spawn(|| drop(buffer)).join().unwrap();
}

fn exhausted_memory_is_an_error(hasher: Hasher) {
    for len in [1 << 46, usize::MAX] {
        assert!(matches!(
            hasher.allocate(len),
            Err(Error::OutOfMemory { .. })
        ));
    }
}

mod cpu {
    use super::*;

    common_tests!(Backend::Cpu);

    #[test]
    fn any_number_of_threads_agrees() {
        let mut hasher = Hasher::new(Backend::Cpu).unwrap();
        let messages = random(3, 32 * 20_001);
        for threads in [1, 2, 5] {
            hasher
                .set_threads(NonZeroUsize::new(threads).unwrap())
                .unwrap();
            let mut digests = vec![POISON; messages.len()];
            hasher.hash(&messages, &mut digests).unwrap();
            assert_digests(32, &messages, &digests, &hasher);
        }
    }

    #[test]
    fn the_default_is_the_widest_that_the_processor_has() {
        let mut expected = vec![Variant::Portable];
        #[cfg(target_arch = "aarch64")]
        expected.push(Variant::Neon);
        #[cfg(target_arch = "x86_64")]
        {
            expected.extend(is_x86_feature_detected!("avx2").then_some(Variant::Avx2));
            expected.extend(is_x86_feature_detected!("avx512f").then_some(Variant::Avx512));
        }
        let mut hasher = Hasher::new(Backend::Cpu).unwrap();
        assert_eq!(hasher.variants(), expected);
        for &variant in Variant::ALL
            .iter()
            .filter(|variant| !expected.contains(variant))
        {
            assert!(matches!(
                hasher.set_variant(variant),
                Err(Error::MissingVariant { .. })
            ));
        }
        assert_eq!(Some(&hasher.variant()), expected.last());
    }

    #[test]
    fn what_belongs_to_gpus_is_refused() {
        let mut hasher = Hasher::new(Backend::Cpu).unwrap();
        assert!(matches!(
            hasher.set_width(32),
            Err(Error::Unsupported { .. })
        ));
        assert!(matches!(
            hasher.upload(&[0; 32]),
            Err(Error::Unsupported { .. })
        ));
        assert!(matches!(
            hasher.fingerprint_device_all(&[]),
            Err(Error::Unsupported { .. })
        ));
    }

    #[test]
    fn another_systems_gpu_is_an_error() {
        let other = if cfg!(target_os = "macos") {
            Backend::Cuda
        } else {
            Backend::Metal
        };
        assert!(matches!(Hasher::new(other), Err(Error::Unavailable { .. })));
    }
}

mod with_gpu {
    use super::*;

    const GPU: Backend = if cfg!(target_os = "macos") {
        Backend::Metal
    } else {
        Backend::Cuda
    };

    common_tests!(GPU, #[ignore = "needs a GPU"]);

    fn on_device(hasher: &mut Hasher, messages: &[u8], digests: &mut [u8]) {
        let mut batch = hasher.upload(messages).unwrap();
        batch.poison(POISON).unwrap();
        hasher.hash_batch(&mut batch).unwrap();
        batch.download(digests).unwrap();
    }

    type Mode = fn(&mut Hasher, &[u8], &mut [u8]);

    const MODES: &[Mode] = &[
        |hasher, messages, digests| hasher.hash(messages, digests).unwrap(),
        |hasher, messages, digests| hasher.hash_records(32, messages, digests).unwrap(),
        on_device,
    ];

    #[test]
    #[ignore = "needs a GPU"]
    fn every_variant_width_and_memory_agrees() {
        let mut hasher = Hasher::new(GPU).unwrap();
        let device = hasher.device();
        let mut buffer = hasher.allocate(2 * 32 * 200_000).unwrap();
        let (messages, digests) = buffer.split_at_mut(32 * 200_000);
        fill(5, messages);
        let step = device.execution_width;
        for variant in hasher.variants() {
            hasher.set_variant(variant).unwrap();
            for width in [step, 3 * step, device.max_width.unwrap()] {
                hasher.set_width(width).unwrap();
                for count in [0, 1, 33, 2049, 170_001] {
                    for run in MODES {
                        digests.fill(POISON);
                        run(&mut hasher, &messages[..32 * count], digests);
                        assert_digests(32, &messages[..32 * count], digests, &hasher);
                    }
                }
            }
        }
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn impossible_requests_are_errors() {
        let mut hasher = Hasher::new(GPU).unwrap();
        for width in [0, 33, 2048, u32::MAX] {
            assert!(matches!(
                hasher.set_width(width),
                Err(Error::BadWidth { .. })
            ));
        }
        assert!(matches!(
            hasher.set_variant(Variant::Portable),
            Err(Error::MissingVariant { .. })
        ));
        assert!(matches!(
            hasher.set_threads(NonZeroUsize::MIN),
            Err(Error::Unsupported { .. })
        ));
        assert!(matches!(
            hasher.fingerprinter(),
            Err(Error::Unsupported { .. })
        ));
        assert!(matches!(
            hasher.hash(&[0; 32], &mut [0; 32]),
            Err(Error::NotShared { .. })
        ));

        let mut batch = hasher.upload(&[0; 64]).unwrap();
        assert!(matches!(
            batch.download(&mut [0; 63]),
            Err(Error::ShortBuffer { .. })
        ));
        let foreign = Hasher::new(Backend::Cpu).unwrap().hash_batch(&mut batch);
        assert!(matches!(foreign, Err(Error::Unsupported { .. })));
    }

    #[test]
    #[ignore = "needs a GPU, and 13 GiB of memory (21 GiB on a Mac)"]
    fn buffers_past_4_gib() {
        let len = (4 << 30) + 32 * 1001;
        let mut gpu = Hasher::new(GPU).unwrap();
        let (mut messages, mut digests) = (gpu.allocate(len).unwrap(), gpu.allocate(len).unwrap());
        fill(4, &mut messages);
        let verifier = Verifier::new(&messages).unwrap();
        let mut check = |hasher: &mut Hasher, run: Mode| {
            digests.fill(POISON);
            run(hasher, &messages, &mut digests);
            assert_eq!(verifier.check(&digests).unwrap().first, []);
        };
        for &run in MODES {
            check(&mut gpu, run);
        }
        check(&mut Hasher::new(Backend::Cpu).unwrap(), MODES[0]);

        let batch = gpu.upload(&messages).unwrap();
        let unaligned = batch.records().get(3..len).unwrap();
        let digest = gpu.fingerprint_device(unaligned).unwrap();
        assert_eq!(digest, fingerprint(&messages[3..]));
    }
}

#[test]
fn hashing_meanwhile_works_from_every_thread_of_a_full_pool() {
    let mut messages = vec![0; 32 << 13];
    fill(1, &mut messages);
    let verifier = Verifier::new(&messages).unwrap();
    rayon::broadcast(|_| {
        let (mut hasher, mut digests) = (Hasher::new(Backend::Cpu).unwrap(), vec![0; 32 << 13]);
        hasher.hash_while(&messages, &mut digests, || ()).unwrap();
        assert_eq!(verifier.check(&digests).unwrap().count, 0);
    });
}
