//! What an isolate keeps on behalf of host objects that can go away without telling it.

use std::hash::Hash;

use rustc_hash::FxHashMap;

/// A map whose dead entries are found by a sweep, each time that it has doubled.
#[derive(Clone)]
pub(crate) struct Leases<K, V> {
    entries: FxHashMap<K, V>,
    survivors: usize,
}

impl<K, V> Default for Leases<K, V> {
    fn default() -> Self {
        Self { entries: FxHashMap::default(), survivors: 0 }
    }
}

impl<K: Hash + Eq, V> Leases<K, V> {
    pub fn get_mut(&mut self, key: &K) -> Option<&mut V> {
        self.entries.get_mut(key)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&K, &V)> {
        self.entries.iter()
    }

    pub fn remove(&mut self, key: &K) -> Option<V> {
        self.entries.remove(key)
    }

    /// Returns the entries that were swept out, for the caller to clean up after with no lock held.
    pub fn insert(&mut self, key: K, value: V, mut is_dead: impl FnMut(&V) -> bool) -> Vec<V> {
        let mut dead = Vec::new();
        if self.entries.len() >= 2 * self.survivors + 8 {
            dead.extend(self.entries.extract_if(|_, value| is_dead(value)).map(|(_, value)| value));
            self.survivors = self.entries.len();
        }
        self.entries.insert(key, value);
        dead
    }
}
