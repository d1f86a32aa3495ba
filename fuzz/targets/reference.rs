#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    halscope_harness::reference(data);
});
