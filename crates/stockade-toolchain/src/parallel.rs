//! Runs independent jobs on all processors.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use crate::Result;

/// Maps `items`, of which `slow_items` are worth a thread. After a failure nothing new starts, and the
/// earliest one is returned.
pub(crate) fn map<'a, Item: Sync, Value: Send + Sync>(
    items: &'a [Item],
    slow_items: usize,
    job: impl Fn(&'a Item) -> Result<Value> + Sync,
) -> Result<Vec<Value>> {
    let results: Vec<OnceLock<Result<Value>>> = items.iter().map(|_| OnceLock::new()).collect();
    let next = AtomicUsize::new(0);
    let work = || {
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some((item, result)) = items.get(index).zip(results.get(index)) else { break };
            if result.get_or_init(|| job(item)).is_err() {
                next.store(items.len(), Ordering::Relaxed);
            }
        }
    };
    let processors = if slow_items > 1 { thread::available_parallelism().map_or(1, usize::from) } else { 1 };
    thread::scope(|scope| {
        for _ in 1..processors.min(slow_items) {
            // This thread does the work of any that cannot start.
            let _ = thread::Builder::new().spawn_scoped(scope, work);
        }
        work();
    });
    results.into_iter().filter_map(OnceLock::into_inner).collect()
}
