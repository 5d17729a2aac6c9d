#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| flink_admission::fuzz::review(bytes));
