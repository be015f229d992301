//! The array 0, 1, 2, ..., which many adjacency lists would each hold a copy of.

use std::sync::{Arc, Weak};

use arrow::buffer::ScalarBuffer;
use datafusion::execution::memory_pool::MemoryReservation;
use parking_lot::Mutex;

/// Each value is its own position. Whoever keeps a slice of it keeps this too, so that it stays counted.
#[derive(Debug)]
pub(super) struct IdentityArray {
    values: ScalarBuffer<u32>,
    _reservation: MemoryReservation,
}

/// The longest [`IdentityArray`] of some tables, for as long as one of them uses it.
#[derive(Debug, Default, Clone)]
pub(super) struct SharedIdentity(Arc<Mutex<Weak<IdentityArray>>>);

impl SharedIdentity {
    /// If `values` is an identity array, makes it a slice of the shared one, and takes its bytes out of `reservation`.
    pub fn share(&self, values: &mut ScalarBuffer<u32>, reservation: &MemoryReservation) -> Option<Arc<IdentityArray>> {
        if !values.iter().copied().eq(0..values.len() as u32) {
            return None;
        }
        let own = IdentityArray { values: values.clone(), _reservation: reservation.split(values.inner().len()) };
        let mut longest = self.0.lock();
        let shared = longest.upgrade().filter(|shared| shared.values.len() >= values.len());
        let shared = shared.unwrap_or_else(|| Arc::new(own));
        *longest = Arc::downgrade(&shared);
        *values = shared.values.slice(0, values.len());
        Some(shared)
    }
}

#[cfg(test)]
mod tests {
    use datafusion::execution::memory_pool::{MemoryConsumer, MemoryPool, UnboundedMemoryPool};

    use super::*;

    #[test]
    fn identity_arrays_are_counted_once_and_until_the_last_is_dropped() {
        let pool: Arc<dyn MemoryPool> = Arc::new(UnboundedMemoryPool::default());
        let (reservation, shared) = (MemoryConsumer::new("lists").register(&pool), SharedIdentity::default());
        let share = |numbers: &[u32]| {
            let mut values = ScalarBuffer::from(numbers.to_vec());
            reservation.grow(size_of_val(numbers));
            let owner = shared.share(&mut values, &reservation);
            assert_eq!(values.as_ref(), numbers);
            owner
        };
        let (long, short) = (share(&[0, 1, 2]), share(&[0, 1]));
        assert_eq!(pool.reserved(), 12);
        let longer = share(&[0, 1, 2, 3]);
        drop(long);
        assert_eq!(pool.reserved(), 12 + 16);
        drop((short, longer));
        assert_eq!(pool.reserved(), 0);
        assert!(share(&[0, 2, 1]).is_none());
        assert_eq!(pool.reserved(), 12);
    }
}
