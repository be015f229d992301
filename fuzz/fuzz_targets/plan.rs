//! Any text is planned, indexed and with joins, or refused with an error that is not `Internal`.

#![no_main]

use std::sync::LazyLock;

use datafusion_cypher::{ErrorKind, Graph};

static GRAPHS: LazyLock<[Graph; 2]> = LazyLock::new(|| {
    let manifest = concat!(env!("CARGO_MANIFEST_DIR"), "/../crates/engine/tests/it/graph/graph.toml");
    [true, false].map(|index| Graph::builder().manifest(manifest).index(index).threads(1).build().unwrap())
});

libfuzzer_sys::fuzz_target!(|text: &str| {
    for graph in GRAPHS.iter() {
        if let Err(error) = graph.query(text).explain(false) {
            assert_ne!(error.kind(), ErrorKind::Internal, "{text:?}: {error}");
            return;
        }
    }
});
