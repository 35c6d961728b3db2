//! The callbacks and objects that a guest has been given, and how long each lives.
//!
//! Nothing says whether a guest keeps a pointer. So the table holds each one until Python has no other
//! reference to it and a search of the guest's memory does not find it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::PyType;
use pyo3::{PyTraverseError, PyVisit, intern};
use rustc_hash::FxHashMap;
use stockade::Value;

use crate::gil::Foreign;

/// Fewer new entries are not worth a search.
const MIN_GROWTH: usize = 32;
/// The time between two searches, over the time that one takes.
const PAUSE_FACTOR: u32 = 10;
/// More than it takes to look at one.
const TIME_PER_ENTRY: Duration = Duration::from_micros(2);
const MIN_PAUSE: Duration = Duration::from_millis(1);

/// An object's address; for a bound method, which is made anew at each mention, those of its two parts.
pub type Key = (usize, usize);

#[derive(Default)]
pub struct Kept {
    entries: FxHashMap<Key, Entry>,
    /// By [`stockade::Callback::identity`].
    callbacks: FxHashMap<usize, Key>,
    growth: usize,
    next_search: Option<Instant>,
}

pub struct Entry {
    object: Arc<Foreign>,
    /// A callback or an object.
    pub value: Value,
    /// Whether it is part of what the library resets to.
    is_pinned: bool,
}

pub fn key_of(object: &Bound<'_, PyAny>) -> PyResult<Key> {
    static METHOD: pyo3::sync::PyOnceLock<Py<PyType>> = pyo3::sync::PyOnceLock::new();
    let py = object.py();
    if !object.is_exact_instance(METHOD.import(py, "types", "MethodType")?) {
        return Ok((object.as_ptr().addr(), 0));
    }
    let address = |part| object.getattr(part).map(|part| part.as_ptr().addr());
    Ok((address(intern!(py, "__func__"))?, address(intern!(py, "__self__"))?))
}

impl Kept {
    pub fn get(&self, key: Key) -> Option<Value> {
        self.entries.get(&key).map(|entry| entry.value.clone())
    }

    pub fn function_of(&self, py: Python<'_>, callback: &stockade::Callback) -> Option<Py<PyAny>> {
        Some(self.entries.get(self.callbacks.get(&callback.identity())?)?.object.0.clone_ref(py))
    }

    pub fn insert(&mut self, key: Key, object: Arc<Foreign>, value: Value) {
        if let Value::Callback(callback) = &value {
            self.callbacks.insert(callback.identity(), key);
        }
        self.entries.insert(key, Entry { object, value, is_pinned: false });
        self.growth += 1;
    }

    /// Dropping the result can run Python code, so the table must be free by then.
    pub fn remove(&mut self, key: Key) -> Option<Entry> {
        let entry = self.entries.remove(&key)?;
        if let Value::Callback(callback) = &entry.value {
            self.callbacks.remove(&callback.identity());
        }
        Some(entry)
    }

    pub fn pin_all(&mut self) {
        self.entries.values_mut().for_each(|entry| entry.is_pinned = true);
    }

    pub fn remove_unpinned(&mut self) -> Vec<Entry> {
        let keys: Vec<_> =
            self.entries.iter().filter(|(_, entry)| !entry.is_pinned).map(|(key, _)| *key).collect();
        keys.into_iter().filter_map(|key| self.remove(key)).collect()
    }

    #[inline]
    pub fn wants_search(&self) -> bool {
        self.growth >= MIN_GROWTH && self.next_search.is_none_or(|time| Instant::now() >= time)
    }

    /// Those that only this table refers to.
    pub fn orphans(&self) -> (Vec<Key>, Vec<Value>) {
        // SAFETY: the table holds the object.
        let is_orphan =
            |entry: &Entry| !entry.is_pinned && unsafe { ffi::Py_REFCNT(entry.object.0.as_ptr()) } == 1;
        self.entries
            .iter()
            .filter(|(_, entry)| is_orphan(entry))
            .map(|(key, entry)| (*key, entry.value.clone()))
            .unzip()
    }

    pub fn note_search(&mut self, duration: Duration) {
        // The entries pay for themselves. To wait for them too would let ever more pile up.
        let search = duration.saturating_sub(TIME_PER_ENTRY * self.entries.len() as u32);
        (self.growth, self.next_search) = (0, Some(Instant::now() + (PAUSE_FACTOR * search).max(MIN_PAUSE)));
    }

    pub fn traverse(&self, visit: &PyVisit<'_>) -> Result<(), PyTraverseError> {
        self.entries.values().try_for_each(|entry| visit.call(&entry.object.0))
    }
}
