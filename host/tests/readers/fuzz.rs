//! The `readers` target of `scripts/fuzz`. As an example here, it shares the host's dependencies.

#![no_main]

mod properties;

libfuzzer_sys::fuzz_target!(|input: &[u8]| properties::check(input));
