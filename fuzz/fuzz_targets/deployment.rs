#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| vram_fit::harness::deployment(bytes));
