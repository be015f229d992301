//! Shows on a terminal that long work is under way.

use std::io::{self, IsTerminal, Write};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::JoinHandle;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// Quicker work shows nothing.
const DELAY: Duration = Duration::from_millis(400);
const TICK: Duration = Duration::from_millis(100);

/// A bar for a known amount of work, which clears itself when dropped.
pub fn bar(total: u64) -> ProgressBar {
    ProgressBar::new(total).with_style(style("{bar:30} {percent}% {wide_msg}")).with_finish(ProgressFinish::AndClear)
}

/// Turns, and counts the seconds, until it is dropped.
pub struct Spinner(Option<(Sender<()>, JoinHandle<()>)>);

impl Spinner {
    pub fn start(message: &'static str) -> Self {
        Self(io::stderr().is_terminal().then(|| {
            let (stop, stopped) = mpsc::channel();
            let bar = ProgressBar::new_spinner().with_style(style("{spinner} {msg} {elapsed}")).with_message(message);
            let thread = std::thread::spawn(move || {
                let mut wait = DELAY;
                while stopped.recv_timeout(wait) == Err(RecvTimeoutError::Timeout) {
                    bar.tick();
                    wait = TICK;
                }
                bar.finish_and_clear();
            });
            (stop, thread)
        }))
    }

    pub fn during<T>(message: &'static str, work: impl FnOnce() -> T) -> T {
        let _spinner = Self::start(message);
        work()
    }

    /// Gives way to the first bytes for `out`, which may end up on the same terminal.
    pub fn until_written(self, out: impl Write + Send) -> impl Write + Send {
        UntilWritten { spinner: Some(self), out }
    }
}

impl Drop for Spinner {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.0.take() {
            drop(stop);
            // Waits for the line to be cleared. A failure to draw is no failure of the work.
            let _ = thread.join();
        }
    }
}

struct UntilWritten<W> {
    spinner: Option<Spinner>,
    out: W,
}

impl<W: Write> Write for UntilWritten<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.spinner = None;
        self.out.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

fn style(template: &'static str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("the templates are valid")
}
