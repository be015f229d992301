//! Any bytes from a Bolt client.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    datafusion_cypher_serve::fuzz(bytes);
});
