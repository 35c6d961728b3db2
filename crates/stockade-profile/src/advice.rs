//! What to do about a profile.

use crate::units::{count, name, size, time};
use crate::{Crossing, Direction, Kind, Profile};

/// Fewer calls than this cost too little to matter, whatever each does.
const MANY_CALLS: u64 = 10_000;
/// A call this short spends most of its time on the way in and out.
const SHORT_CALL_NS: u64 = 100;
const LARGE_COPY: u64 = 64 << 10;
const SMALL_TRANSFER: u64 = 256;
/// A row with less of the profile's time than one part in this many is not worth a change.
const WORTHWHILE_PARTS: u64 = 50;

impl Profile {
    /// One sentence or two for each thing worth changing, the costliest first.
    pub fn advice(&self) -> Vec<String> {
        let matters = |row: &&Crossing| row.calls > 0 && row.total_ns >= self.duration_ns / WORTHWHILE_PARTS;
        let mut rows: Vec<_> = self.crossings.iter().filter(matters).collect();
        rows.sort_by_key(|row| std::cmp::Reverse(row.total_ns));
        rows.into_iter().filter_map(advise).collect()
    }
}

fn advise(row: &Crossing) -> Option<String> {
    let (callee, calls) = (name(&row.name), count(row.calls));
    let (copied, work) =
        (row.bytes_copied / row.calls, row.total_ns.saturating_sub(row.conversion_ns) / row.calls);
    let conversion = row.conversion_ns / row.calls;
    if row.kind == Kind::SystemCall {
        let is_piecemeal = row.calls >= MANY_CALLS && (1..SMALL_TRANSFER).contains(&copied);
        return is_piecemeal.then(|| {
            format!(
                "`{callee}` was called {calls} times for {} each. Buffer the data in the guest.",
                size(copied)
            )
        });
    }
    if row.calls > 1 && copied >= LARGE_COPY {
        return Some(format!(
            "`{callee}` copies {} on each of {calls} calls. Keep the data in a buffer in guest memory, and pass that.",
            size(copied)
        ));
    }
    let remedy = match row.direction {
        Direction::HostToGuest => "Give each call more to do, or move the loop into the guest.",
        Direction::GuestToHost => "Pass many items in one call, or do this work in the guest.",
    };
    (row.calls >= MANY_CALLS && (work < SHORT_CALL_NS || conversion > work)).then(|| {
        let converting = if conversion > 0 { format!(" and {} of converting", time(conversion)) } else { String::new() };
        format!("`{callee}` was called {calls} times for {}{converting} each, so crossing outweighs its work. {remedy}", time(work))
    })
}
