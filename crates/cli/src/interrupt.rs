//! Turns Ctrl-C into the cancellation of a query.

use std::io;
use std::sync::Arc;

use datafusion_cypher::Cancellation;
use parking_lot::Mutex;

/// From when this is made, Ctrl-C no longer ends the process.
pub struct CtrlC(Arc<Mutex<Cancellation>>);

impl CtrlC {
    pub fn catch() -> io::Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
        #[cfg(unix)]
        let listen = async { tokio::signal::unix::signal(tokio::signal::unix::SignalKind::interrupt()) };
        #[cfg(windows)]
        let listen = async { tokio::signal::windows::ctrl_c() };
        let mut presses = runtime.block_on(listen)?;
        let current = Arc::new(Mutex::new(Cancellation::default()));
        let watched = Arc::clone(&current);
        std::thread::spawn(move || {
            while runtime.block_on(presses.recv()).is_some() {
                watched.lock().cancel();
            }
        });
        Ok(Self(current))
    }

    /// A cancellation that the next press of Ctrl-C sets off.
    pub fn next(&self) -> Cancellation {
        let cancellation = Cancellation::default();
        *self.0.lock() = cancellation.clone();
        cancellation
    }
}
