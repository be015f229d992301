//! Runs checks in parallel, so that a panic or a hang fails only its own check.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock, mpsc};
use std::thread;
use std::time::Duration;

use anyhow::Result;

use crate::options::{Options, Way};

/// How long past its timeout a check may take before it counts as hung.
const GRACE: Duration = Duration::from_secs(10);

pub struct Check {
    /// The heading that the summary counts it under.
    pub group: String,
    pub name: String,
    /// What a failure shows first: the set-up and the query.
    pub description: String,
    pub run: Arc<dyn Fn(Way) -> Result<()> + Send + Sync>,
}

/// What went wrong each way. It is empty for a check that passed.
pub type Faults = Vec<(Way, String)>;

/// The faults of each check, in the checks' order.
pub fn run(checks: &[Check], options: &Options) -> Vec<Faults> {
    let outcomes: Vec<OnceLock<Faults>> = checks.iter().map(|_| OnceLock::new()).collect();
    let next = AtomicUsize::new(0);
    let work = || {
        let indices = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        for index in indices.take_while(|index| *index < checks.len()) {
            let fault = |way| Some((way, run_apart(&checks[index], way, options.timeout() + GRACE).err()?));
            outcomes[index].get_or_init(|| options.ways().into_iter().filter_map(fault).collect());
        }
    };
    thread::scope(|scope| (0..options.jobs).for_each(|_| drop(scope.spawn(work))));
    outcomes.into_iter().map(|faults| faults.into_inner().expect("every check has run")).collect()
}

fn run_apart(check: &Check, way: Way, patience: Duration) -> Result<(), String> {
    let (sender, receiver) = mpsc::channel();
    let run = Arc::clone(&check.run);
    // The name shows which check it was if the stack overflows, which ends the process.
    let thread = thread::Builder::new().name(format!("{} {way}", check.name));
    thread
        .spawn(move || sender.send(catch_unwind(AssertUnwindSafe(|| run(way)))))
        .map_err(|error| error.to_string())?;
    match receiver.recv_timeout(patience) {
        Ok(Ok(outcome)) => outcome.map_err(|error| format!("{error:#}")),
        Ok(Err(panic)) => {
            let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
            Err(format!("panicked: {}", message.unwrap_or("no message")))
        }
        Err(_) => Err(format!("still running after {patience:?}, in spite of its timeout")),
    }
}
