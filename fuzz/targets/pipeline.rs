#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    halscope_harness::pipeline(data);
});

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    let shuffle = || halscope_harness::shuffle_records(&data[..size], seed >> 2);
    match seed.is_multiple_of(4).then(shuffle).flatten() {
        Some(new) if new.len() <= most => {
            data[..new.len()].copy_from_slice(&new);
            new.len()
        }
        _ => libfuzzer_sys::fuzzer_mutate(data, size, most),
    }
});
