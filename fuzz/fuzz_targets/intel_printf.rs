#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| cruller_fuzz::intel_printf(input));
