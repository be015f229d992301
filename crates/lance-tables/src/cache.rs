//! Counts Lance's caches towards a memory pool.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use async_trait::async_trait;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryPool, MemoryReservation};
use datafusion_cypher_exec::{Evictable, Evictor};
use futures::FutureExt;
use lance_core::cache::{CacheBackend, CacheCodec, CacheEntry, InternalCacheKey, QuickCacheBackend};
use parking_lot::Mutex;

/// Lance's own cache, which is emptied when the pool has no room for it, or needs its room.
pub(crate) struct CountedCache {
    entries: QuickCacheBackend,
    reservation: Mutex<MemoryReservation>,
    evictor: Arc<Evictor>,
    last_use: AtomicU64,
}

impl CountedCache {
    pub fn new(entries: QuickCacheBackend, pool: &Arc<dyn MemoryPool>) -> Arc<Self> {
        let reservation = Mutex::new(MemoryConsumer::new("a cache of Lance").register(pool));
        let evictor = Evictor::of(pool.as_ref());
        let cache = Arc::new(Self { entries, reservation, evictor, last_use: AtomicU64::new(0) });
        cache.evictor.add(Arc::downgrade(&cache) as _);
        cache
    }

    fn used(&self) -> &QuickCacheBackend {
        self.last_use.store(self.evictor.tick(), Ordering::Relaxed);
        &self.entries
    }

    /// An entry's size is known only once it is loaded, so it is counted afterwards.
    fn recount(&self) {
        let reservation = self.reservation.lock();
        if reservation.try_resize(self.entries.approx_size_bytes()).is_err() {
            self.empty(&reservation);
        }
    }

    fn empty(&self, reservation: &MemoryReservation) {
        // This backend is in memory, and never waits.
        if self.entries.clear().now_or_never().is_some() {
            reservation.free();
        }
    }
}

/// The lock is only tried, since `recount` holds it while the pool looks for something to evict.
impl Evictable for CountedCache {
    fn idle_since(&self) -> Option<u64> {
        (self.reservation.try_lock()?.size() > 0).then(|| self.last_use.load(Ordering::Relaxed))
    }

    fn evict(&self) {
        if let Some(reservation) = self.reservation.try_lock() {
            self.empty(&reservation);
        }
    }
}

#[async_trait]
impl CacheBackend for CountedCache {
    async fn get_resident(&self, key: &InternalCacheKey) -> Option<CacheEntry> {
        self.used().get_resident(key).await
    }

    async fn peek_resident(&self, key: &InternalCacheKey) -> bool {
        self.entries.peek_resident(key).await
    }

    async fn get(&self, key: &InternalCacheKey, codec: Option<CacheCodec>) -> Option<CacheEntry> {
        self.used().get(key, codec).await
    }

    async fn insert(&self, key: &InternalCacheKey, entry: CacheEntry, size_bytes: usize, codec: Option<CacheCodec>) {
        self.used().insert(key, entry, size_bytes, codec).await;
        self.recount();
    }

    async fn get_or_insert<'a>(
        &self,
        key: &InternalCacheKey,
        loader: Pin<Box<dyn Future<Output = lance_core::Result<(CacheEntry, usize)>> + Send + 'a>>,
        codec: Option<CacheCodec>,
    ) -> lance_core::Result<(CacheEntry, bool)> {
        let (entry, was_cached) = self.used().get_or_insert(key, loader, codec).await?;
        if !was_cached {
            self.recount();
        }
        Ok((entry, was_cached))
    }

    async fn clear(&self) {
        self.empty(&self.reservation.lock());
    }

    async fn num_entries(&self) -> usize {
        self.entries.approx_num_entries()
    }

    async fn size_bytes(&self) -> usize {
        self.entries.approx_size_bytes()
    }

    fn approx_num_entries(&self) -> usize {
        self.entries.approx_num_entries()
    }

    fn approx_size_bytes(&self) -> usize {
        self.entries.approx_size_bytes()
    }

    fn capacity_bytes(&self) -> Option<usize> {
        self.entries.capacity_bytes()
    }
}

impl fmt::Debug for CountedCache {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("CountedCache").field(&self.entries).finish()
    }
}

#[cfg(test)]
mod tests {
    use datafusion_cypher_exec::HeadroomPool;

    use super::*;

    #[tokio::test]
    async fn entries_are_counted_and_give_way() {
        let pool: Arc<dyn MemoryPool> = Arc::new(HeadroomPool::new(100_000));
        let cache = CountedCache::new(QuickCacheBackend::with_capacity(1 << 20), &pool);
        let key = InternalCacheKey::from_bytes([1; 16]);
        cache.insert(&key, Arc::new(()), 50_000, None).await;
        assert!(cache.get(&key, None).await.is_some());
        assert!(pool.reserved() >= 50_000);

        let query = MemoryConsumer::new("a query").register(&pool);
        query.try_grow(60_000).unwrap();
        assert!(cache.get(&key, None).await.is_none());
        assert_eq!(pool.reserved(), 60_000);

        let load = async { Ok((Arc::new(7_u8) as CacheEntry, 50_000)) };
        let (entry, _) = cache.get_or_insert(&key, Box::pin(load), None).await.unwrap();
        assert_eq!(entry.downcast_ref::<u8>(), Some(&7));
        assert!(cache.get(&key, None).await.is_none());
        assert_eq!(pool.reserved(), 60_000);
    }
}
