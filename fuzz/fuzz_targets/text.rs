//! Any text.

#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| datafusion_cypher_fuzz::check(text));
