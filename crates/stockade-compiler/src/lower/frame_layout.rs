//! Places a function's stack objects. Those that are never alive together share their bytes, as
//! they do natively: after inlining, frames would otherwise grow several times over.

use rustc_hash::FxHashMap;

use crate::llvm::{Block, Place, Value};

pub struct StackObject {
    pub alloca: Value,
    pub size: u64,
    pub alignment: u64,
}

/// The first and last instruction at which an object may be alive, counted through the function.
type Span = (usize, usize);

/// Returns each object's offset, and the end of the last. All lie at or above `start`.
pub fn place(function: Value, objects: &[StackObject], start: u64) -> (Vec<u64>, u64) {
    let spans = live_spans(function, objects);
    let mut by_size: Vec<_> = (0..objects.len()).collect();
    by_size.sort_by_key(|&index| std::cmp::Reverse(objects[index].size));

    // Each group is as large as its first member.
    let mut groups: Vec<Group> = Vec::new();
    for index in by_size {
        let fits =
            |group: &&mut Group| spans[index].as_ref().is_some_and(|spans| group.is_free_during(spans));
        let group = match groups.iter_mut().rev().take(MAX_GROUPS_TRIED).find(fits) {
            Some(group) => group,
            None => groups.push_mut(Group { members: Vec::new(), busy: Some(Default::default()) }),
        };
        group.add(index, spans[index].as_deref());
    }

    // Small objects come first, where offsets fit in one byte.
    let (mut offsets, mut end) = (vec![0; objects.len()], start);
    for Group { members, .. } in groups.iter().rev() {
        let alignment = members.iter().map(|&index| objects[index].alignment).max().unwrap_or(1);
        let offset = end.next_multiple_of(alignment);
        members.iter().for_each(|&index| offsets[index] = offset);
        end = offset + objects[members[0]].size;
    }
    (offsets, end)
}

/// Keeps the search linear in the number of objects.
const MAX_GROUPS_TRIED: usize = 256;

struct Group {
    members: Vec<usize>,
    /// From the start of each span to its end. `None` means always.
    busy: Option<std::collections::BTreeMap<usize, usize>>,
}

impl Group {
    fn is_free_during(&self, spans: &[Span]) -> bool {
        self.busy.as_ref().is_some_and(|busy| {
            spans.iter().all(|&(start, end)| {
                busy.range(..=end).next_back().is_none_or(|(_, &busy_end)| busy_end < start)
            })
        })
    }

    fn add(&mut self, index: usize, spans: Option<&[Span]>) {
        self.members.push(index);
        match (&mut self.busy, spans) {
            (Some(busy), Some(spans)) => busy.extend(spans.iter().copied()),
            _ => self.busy = None,
        }
    }
}

/// `Some(true)` for the start of an object's life, `Some(false)` for its end.
pub fn lifetime_marker(instruction: Value) -> Option<bool> {
    instruction.intrinsic()?.strip_prefix("lifetime.").map(|rest| rest.starts_with("start"))
}

/// For each object, disjoint spans that cover its life, or `None` if it lives as long as the call.
fn live_spans(function: Value, objects: &[StackObject]) -> Vec<Option<Vec<Span>>> {
    let instructions = function.instructions();
    // A second return from `setjmp` is an edge that the control-flow graph does not show.
    let returns_twice =
        |call: &Value| call.is_call() && call.attribute(Place::Function, "returns_twice").is_some();
    if objects.len() < 2 || instructions.iter().any(returns_twice) {
        return vec![None; objects.len()];
    }
    let positions: FxHashMap<_, _> = instructions.iter().copied().zip(0usize..).collect();
    let extent = |block: Block| (positions[&block.first()], positions[&block.terminator()]);
    let spans_of = |object: &StackObject| {
        let markers = object
            .alloca
            .users()
            .into_iter()
            .filter_map(|user| Some((positions[&user], lifetime_marker(user)?, user.block())));
        let markers: std::collections::BTreeMap<_, _> =
            markers.map(|(position, starts, block)| (position, (starts, block))).collect();
        let mut pending: Vec<_> =
            markers.iter().filter(|(_, (starts, _))| *starts).map(|(&at, &(_, block))| (at, block)).collect();
        if pending.is_empty() {
            return None;
        }
        let (mut spans, mut entered) = (Vec::new(), rustc_hash::FxHashSet::default());
        while let Some((from, block)) = pending.pop() {
            let last = extent(block).1;
            let end = markers.range(from..=last).find(|(_, (starts, _))| !starts).map(|(&at, _)| at);
            spans.push((from, end.unwrap_or(last)));
            if end.is_none() {
                pending.extend(
                    block
                        .successors()
                        .into_iter()
                        .filter(|&next| entered.insert(next))
                        .map(|next| (extent(next).0, next)),
                );
            }
        }
        Some(join_neighbours(spans))
    };
    objects.iter().map(spans_of).collect()
}

fn join_neighbours(mut spans: Vec<Span>) -> Vec<Span> {
    spans.sort_unstable();
    spans.dedup_by(|next, kept| {
        let touches = next.0 <= kept.1 + 1;
        if touches {
            kept.1 = kept.1.max(next.1);
        }
        touches
    });
    spans
}
