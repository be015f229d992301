//! `datafusion-cypher-slot`

use datafusion::common::ScalarValue;
use datafusion::common::config::{ConfigExtension, ConfigOptions, ExtensionOptions};
use datafusion::execution::memory_pool::MemoryPool;
use datafusion_cypher_slot::{ExecutionSlot, Interrupted, Watcher};
use std::fmt::{Debug, Display};
use std::sync::Arc;
use std::time::{Instant, SystemTime};

use super::DataFusionResult;

#[rustfmt::skip]
mod of_execution_slot {
    use super::*;
    fn traits(it: ExecutionSlot) -> impl Debug + Clone + Send + Sync + Unpin + ConfigExtension + ExtensionOptions { it }
    fn new(memory_pool: Option<Arc<dyn MemoryPool>>) -> ExecutionSlot { ExecutionSlot::new(memory_pool) }
    fn of(options: &ConfigOptions) -> Option<&ExecutionSlot> { ExecutionSlot::of(options) }
    fn install(it: &ExecutionSlot, options: &mut ConfigOptions) { ExecutionSlot::install(it, options) }
    fn set_deadline(it: &ExecutionSlot, deadline: Option<Instant>) { ExecutionSlot::set_deadline(it, deadline) }
    fn deadline(it: &ExecutionSlot) -> Option<Instant> { ExecutionSlot::deadline(it) }
    fn cancel(it: &ExecutionSlot) { ExecutionSlot::cancel(it) }
    fn check(it: &ExecutionSlot) -> DataFusionResult<()> { ExecutionSlot::check(it) }
    fn set_watcher(it: &ExecutionSlot, watcher: Option<Arc<dyn Watcher>>) { ExecutionSlot::set_watcher(it, watcher) }
    fn set_parameters(it: &ExecutionSlot, values: Vec<ScalarValue>) { ExecutionSlot::set_parameters(it, values) }
    fn start_time(it: &ExecutionSlot) -> SystemTime { ExecutionSlot::start_time(it) }
    fn set_start_time(it: &ExecutionSlot, time: SystemTime) { ExecutionSlot::set_start_time(it, time) }
    fn parameter(it: &ExecutionSlot, index: usize) -> DataFusionResult<ScalarValue> { ExecutionSlot::parameter(it, index) }
    fn memory_pool(it: &ExecutionSlot) -> Option<&Arc<dyn MemoryPool>> { ExecutionSlot::memory_pool(it) }
}

#[rustfmt::skip]
mod of_interrupted {
    use super::*;
    fn traits(it: Interrupted) -> impl Debug + Clone + Copy + PartialEq + Eq + Send + Sync + Unpin + Display + std::error::Error { it }
    fn variants(it: Interrupted) {
        match it {
            Interrupted::Timeout => {}
            Interrupted::Cancelled => {}
            _ => {}
        }
    }
}

#[rustfmt::skip]
mod of_watcher {
    use super::*;
    #[derive(Debug)]
    struct Own;
    impl Watcher for Own {
        fn is_cancelled(&self) -> bool { unreachable!() }
    }
    fn is_cancelled() { let _ = <dyn Watcher>::is_cancelled; }
}
