//! The latest values, up to a size.

use std::hash::Hash;

use lru::LruCache;

/// Charged for each value, so that tiny ones are bounded too.
const OVERHEAD: usize = 1 << 10;

pub(crate) struct Recent<K, V> {
    values: LruCache<K, (V, usize)>,
    bytes: usize,
    capacity: usize,
}

impl<K: Hash + Eq, V> Recent<K, V> {
    pub(crate) fn new(capacity: usize) -> Self {
        Self { values: LruCache::unbounded(), bytes: 0, capacity }
    }

    #[cfg(any(feature = "server", feature = "mcp"))]
    pub(crate) fn get<Q: Hash + Eq + ?Sized>(&self, key: &Q) -> Option<&V>
    where
        K: std::borrow::Borrow<Q>,
    {
        self.values.peek(key).map(|(value, _)| value)
    }

    /// Gives a value, and makes it the latest.
    pub(crate) fn touch(&mut self, key: &K) -> Option<&V> {
        self.values.get(key).map(|(value, _)| value)
    }

    /// Forgets the oldest to make room. The latest stays, whatever its size.
    pub(crate) fn put(&mut self, key: K, value: V, bytes: usize) {
        self.bytes += bytes + OVERHEAD;
        if let Some((_, replaced)) = self.values.put(key, (value, bytes + OVERHEAD)) {
            self.bytes -= replaced;
        }
        while self.bytes > self.capacity
            && self.values.len() > 1
            && let Some((_, (_, freed))) = self.values.pop_lru()
        {
            self.bytes -= freed;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_oldest_values_make_room_for_the_latest() {
        let mut recent = Recent::new(25 << 20);
        for key in ["a", "b", "b", "a", "c"] {
            recent.put(key, (), 10 << 20);
        }
        assert_eq!(["a", "b", "c"].map(|key| recent.get(key).is_some()), [true, false, true]);
        recent.put("huge", (), 30 << 20);
        assert_eq!(["a", "c", "huge"].map(|key| recent.get(key).is_some()), [false, false, true]);
    }
}
