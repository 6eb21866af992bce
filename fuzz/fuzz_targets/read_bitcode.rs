#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| cruller_fuzz::Reader::BITCODE.check(input));
