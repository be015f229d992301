#![doc = include_str!("../README.md")]

mod invalid_file;
mod splitter;
mod warnings;
mod weight;

use std::any::Any;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::{Duration, Instant, SystemTime};

use datafusion_common::config::{ConfigEntry, ConfigExtension, ConfigOptions, ExtensionOptions};
use datafusion_common::{DataFusionError, Result, ScalarValue, config_err, exec_datafusion_err};
use datafusion_execution::memory_pool::MemoryPool;
use parking_lot::{Mutex, RwLock};

pub use invalid_file::InvalidFile;
pub use splitter::Splitter;
pub use weight::weight;

/// What one execution of a plan may change without planning again. Clones share their state.
#[derive(Debug, Clone)]
pub struct ExecutionSlot(Arc<State>);

#[derive(Debug)]
struct State {
    created: Instant,
    /// Nanoseconds after `created`, so that a check takes no lock.
    deadline: AtomicU64,
    cancelled: AtomicBool,
    /// Whether there is a watcher, so that a check without one takes no lock.
    watched: AtomicBool,
    watcher: RwLock<Option<Arc<dyn Watcher>>>,
    parameters: RwLock<Vec<ScalarValue>>,
    start_time: RwLock<SystemTime>,
    memory_pool: Option<Arc<dyn MemoryPool>>,
    caches: Mutex<Vec<Arc<dyn Any + Send + Sync>>>,
}

const NO_DEADLINE: u64 = u64::MAX;

impl ExecutionSlot {
    /// A slot with no deadline and no parameters. Functions that build large values reserve them from the pool.
    pub fn new(memory_pool: Option<Arc<dyn MemoryPool>>) -> Self {
        Self(Arc::new(State {
            created: Instant::now(),
            deadline: AtomicU64::new(NO_DEADLINE),
            cancelled: AtomicBool::new(false),
            watched: AtomicBool::new(false),
            watcher: RwLock::default(),
            parameters: RwLock::default(),
            start_time: RwLock::new(SystemTime::now()),
            memory_pool,
            caches: Mutex::default(),
        }))
    }

    /// The slot that was installed in `options`.
    pub fn of(options: &ConfigOptions) -> Option<&Self> {
        options.extensions.get::<Self>()
    }

    /// Gives this slot to every plan that is made and run with `options`.
    pub fn install(&self, options: &mut ConfigOptions) {
        options.extensions.insert(self.clone());
    }

    /// Sets or clears the deadline.
    pub fn set_deadline(&self, deadline: Option<Instant>) {
        let nanos = deadline.and_then(|at| at.saturating_duration_since(self.0.created).as_nanos().try_into().ok());
        self.0.deadline.store(nanos.unwrap_or(NO_DEADLINE), Ordering::Relaxed);
    }

    /// The deadline, if there is one.
    pub fn deadline(&self) -> Option<Instant> {
        let nanos = self.0.deadline.load(Ordering::Relaxed);
        (nanos != NO_DEADLINE).then(|| self.0.created + Duration::from_nanos(nanos))
    }

    /// Makes every later [`check`](Self::check) fail. Tasks may outlive their query, so this is never undone.
    pub fn cancel(&self) {
        self.0.cancelled.store(true, Ordering::Relaxed);
    }

    /// Fails with [`Interrupted`] once the deadline has passed or the execution was cancelled.
    pub fn check(&self) -> Result<()> {
        let deadline = self.0.deadline.load(Ordering::Relaxed);
        if deadline != NO_DEADLINE && self.0.created.elapsed().as_nanos() >= u128::from(deadline) {
            return Err(Interrupted::Timeout.into());
        }
        if self.0.cancelled.load(Ordering::Relaxed) || self.watcher_cancels() {
            return Err(Interrupted::Cancelled.into());
        }
        Ok(())
    }

    /// Sets or clears what every [`check`](Self::check) asks, on whichever thread makes the check.
    pub fn set_watcher(&self, watcher: Option<Arc<dyn Watcher>>) {
        let watched = watcher.is_some();
        if watched || self.0.watched.load(Ordering::Relaxed) {
            *self.0.watcher.write() = watcher;
            self.0.watched.store(watched, Ordering::Relaxed);
        }
    }

    fn watcher_cancels(&self) -> bool {
        self.0.watched.load(Ordering::Relaxed) && self.0.watcher.read().as_ref().is_some_and(|w| w.is_cancelled())
    }

    /// Begins an execution: sets the values that [`parameter`](Self::parameter) gives, and the start time.
    /// It drops every [`cache`](Self::cache) of the execution before.
    pub fn set_parameters(&self, values: Vec<ScalarValue>) {
        self.0.caches.lock().clear();
        *self.0.parameters.write() = values;
        *self.0.start_time.write() = SystemTime::now();
    }

    /// When the parameters were last set, or else when the slot was made. Clock functions give this time.
    pub fn start_time(&self) -> SystemTime {
        *self.0.start_time.read()
    }

    /// Sets the start time, for a part of an execution that began elsewhere.
    pub fn set_start_time(&self, time: SystemTime) {
        *self.0.start_time.write() = time;
    }

    /// The parameter at `index`.
    pub fn parameter(&self, index: usize) -> Result<ScalarValue> {
        let value = self.0.parameters.read().get(index).cloned();
        value.ok_or_else(|| exec_datafusion_err!("parameter {index} has no value"))
    }

    /// The pool that large values are reserved from.
    pub fn memory_pool(&self) -> Option<&Arc<dyn MemoryPool>> {
        self.0.memory_pool.as_ref()
    }

    /// This execution's one `T`. Functions keep in it what they computed for earlier batches, since whatever they kept
    /// themselves would live as long as the plan.
    pub fn cache<T: Any + Default + Send + Sync>(&self) -> Arc<T> {
        let mut caches = self.0.caches.lock();
        caches.iter().find_map(|cache| Arc::clone(cache).downcast().ok()).unwrap_or_else(|| {
            let cache = Arc::new(T::default());
            caches.push(Arc::clone(&cache) as _);
            cache
        })
    }
}

impl ConfigExtension for ExecutionSlot {
    const PREFIX: &'static str = "cypher_execution";
}

impl ExtensionOptions for ExecutionSlot {
    fn as_any(&self) -> &dyn Any {
        self
    }

    fn as_any_mut(&mut self) -> &mut dyn Any {
        self
    }

    fn cloned(&self) -> Box<dyn ExtensionOptions> {
        Box::new(self.clone())
    }

    fn set(&mut self, key: &str, _value: &str) -> Result<()> {
        config_err!("{}.{key} is not a setting", Self::PREFIX)
    }

    fn entries(&self) -> Vec<ConfigEntry> {
        Vec::new()
    }
}

/// An outside reason to stop an execution, such as a signal or a handle that another thread holds.
pub trait Watcher: fmt::Debug + Send + Sync {
    /// Whether to stop. It is asked often, so it must be quick.
    fn is_cancelled(&self) -> bool;
}

/// Why an execution was stopped. It travels as [`DataFusionError::External`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Interrupted {
    /// The deadline passed.
    Timeout,
    /// The execution was cancelled.
    Cancelled,
}

impl fmt::Display for Interrupted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Timeout => "Query timeout exceeded",
            Self::Cancelled => "Query cancelled",
        })
    }
}

impl std::error::Error for Interrupted {}

impl From<Interrupted> for DataFusionError {
    fn from(reason: Interrupted) -> Self {
        Self::External(Box::new(reason))
    }
}

/// A plan that is refused because no stack would hold it. It travels as [`DataFusionError::External`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct PlanTooLarge;

impl PlanTooLarge {
    /// The most operators in a row.
    pub const MAX_DEPTH: usize = 4096;
    /// An input that is used twice counts twice, as it does in the physical plan.
    const MAX_OPERATORS: usize = 200_000;

    /// Fails for a plan of this many operators, with `depth` of them in a row, if that is too many.
    pub fn check(operators: usize, depth: usize) -> Result<(), Self> {
        if operators > Self::MAX_OPERATORS || depth > Self::MAX_DEPTH { Err(Self) } else { Ok(()) }
    }
}

impl fmt::Display for PlanTooLarge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "The plan has more than {} operators, or {} in a row", Self::MAX_OPERATORS, Self::MAX_DEPTH)
    }
}

impl std::error::Error for PlanTooLarge {}

impl From<PlanTooLarge> for DataFusionError {
    fn from(error: PlanTooLarge) -> Self {
        Self::External(Box::new(error))
    }
}
