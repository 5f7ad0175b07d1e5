#![no_main]

#[path = "../../host/tests/readers/properties.rs"]
mod properties;

libfuzzer_sys::fuzz_target!(|input: &[u8]| properties::check(input));
