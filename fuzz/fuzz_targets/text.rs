#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| snowsink_fuzz::text::check(input));
