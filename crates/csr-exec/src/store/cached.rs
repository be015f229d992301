//! A loaded value that gives way when memory is short, unless it is in use.

use std::sync::Arc;

use datafusion::common::Result;
use datafusion_cypher_exec::{Evictable, Evictor};
use parking_lot::Mutex;

use super::lazy::Lazy;

/// Reads a [`Cached`] value without a lock. The value stays while a pin exists, even if it is loaded only later.
pub(crate) type Pin<T> = Lazy<Arc<T>>;

/// The value is in use while anyone holds a [`Pin`] or an `Arc` of it.
pub(crate) struct Cached<T>(Arc<Entry<T>>);

struct Entry<T> {
    state: Mutex<State<T>>,
    evictor: Arc<Evictor>,
}

struct State<T> {
    cell: Pin<T>,
    last_use: u64,
}

impl<T: Send + Sync + 'static> Cached<T> {
    pub fn new(evictor: &Arc<Evictor>) -> Self {
        let state = Mutex::new(State { cell: Pin::default(), last_use: 0 });
        let entry = Arc::new(Entry { state, evictor: Arc::clone(evictor) });
        evictor.add(Arc::downgrade(&entry) as _);
        Self(entry)
    }

    pub fn pin(&self) -> Pin<T> {
        let mut state = self.0.state.lock();
        state.last_use = self.0.evictor.tick();
        state.cell.clone()
    }

    pub fn get(&self) -> Option<Arc<T>> {
        self.pin().get().cloned()
    }

    pub fn set(&self, value: Arc<T>) {
        self.pin().set(value);
    }

    pub async fn load(&self, load: impl Future<Output = Result<Arc<T>>> + Send + 'static) -> Result<Arc<T>> {
        self.pin().load(load).await.cloned()
    }
}

impl<T: Send + Sync + 'static> State<T> {
    fn is_idle(&self) -> bool {
        !self.cell.is_shared() && self.cell.get().is_some_and(|value| Arc::strong_count(value) == 1)
    }
}

impl<T: Send + Sync + 'static> Evictable for Entry<T> {
    fn idle_since(&self) -> Option<u64> {
        let state = self.state.lock();
        state.is_idle().then_some(state.last_use)
    }

    fn evict(&self) {
        let mut state = self.state.lock();
        let _freed_after_the_lock = state.is_idle().then(|| std::mem::take(&mut state.cell));
        drop(state);
    }
}
