#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| { _ = opless::invariants::emitter(bytes) });
