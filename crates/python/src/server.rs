//! `Server`, which `Graph.serve()` returns.

use std::net::ToSocketAddrs;
use std::time::Duration;

use datafusion_cypher as engine;
use datafusion_cypher_serve::{BoltHandle, BoltServer};
use parking_lot::Mutex;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::error::{raise, wrong_value};
use crate::guard::{Nested, detached, guarded};

/// A Bolt server that runs in the background until it is closed or garbage-collected.
#[pyclass(frozen, module = "datafusion_cypher")]
pub struct Server {
    /// What a Neo4j driver connects to.
    #[pyo3(get)]
    url: String,
    handle: Nested<Mutex<Option<BoltHandle>>>,
}

impl Server {
    pub fn start(
        graph: &engine::Graph,
        listen: &str,
        token: Option<String>,
        timeout: Option<Duration>,
    ) -> PyResult<Self> {
        let address = listen.to_socket_addrs().ok().and_then(|mut addresses| addresses.next());
        let address =
            address.ok_or_else(|| raise(wrong_value(format!("`listen` must be HOST:PORT, not {listen:?}"))))?;
        let token = token.or_else(|| Some(std::env::var("DFCYPHER_TOKEN").ok()?.trim().to_owned()));
        let server = BoltServer::bind(address, token.as_deref()).map_err(raise)?;
        let handle = server.timeout(timeout).start(graph.clone()).map_err(raise)?;
        Ok(Self { url: handle.url().to_owned(), handle: Mutex::new(Some(handle)).into() })
    }
}

#[pymethods]
impl Server {
    /// Closes every connection, and stops their queries.
    fn close(&self, py: Python<'_>) -> PyResult<()> {
        guarded(py, || {
            let handle = self.handle.lock().take();
            detached(py, || handle.map(BoltHandle::close));
            Ok(())
        })
    }

    fn __enter__(slf: Bound<'_, Self>) -> Bound<'_, Self> {
        slf
    }

    #[pyo3(signature = (*exception))]
    fn __exit__(&self, exception: &Bound<'_, PyTuple>) -> PyResult<()> {
        self.close(exception.py())
    }

    fn __repr__(&self) -> String {
        format!("<Server {}>", self.url)
    }
}
