//! Decides which accesses need a test, and which can share one.
//!
//! A test that passes proves a range of bytes around its base. The proof holds until something may have
//! ended an object, and covers each later access that it dominates.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::accesses::{self, Access};
use super::address::{Address, Base, FAR};
use super::objects::{Objects, Root};
use crate::llvm::{Block, Module, Place, Value};
use crate::lower::lifetime_marker;

pub struct Located {
    pub access: Access,
    pub address: Address,
    pub root: Root,
}

/// One test, before the first of its accesses. They have one base, and no call lies between them.
pub struct Test<'a> {
    pub accesses: Vec<&'a Located>,
    /// From the base. `None` for one access of a size that is not constant.
    pub range: Option<Range<i64>>,
    pub needs_start: bool,
    pub needs_end: bool,
}

/// What a block does, in order.
pub enum Step {
    Access(Located),
    /// What follows may not happen.
    Call,
    /// Likewise, and an object may end.
    Release,
}

/// The bytes that are known to be inside a live object, from each base.
type Proven<'a> = FxHashMap<&'a Base, Range<i64>>;

/// The blocks of `function` and their steps. Each comes after its predecessors, loops aside.
pub fn steps(module: &Module, objects: &Objects, function: Value) -> Vec<(Block, Vec<Step>)> {
    let steps_of = |instruction: Value| {
        let accesses = [accesses::plain(objects.layout, instruction), accesses::masked(module, instruction)];
        let locate = |access: Access| {
            let address = Address::of(objects.layout, access.pointer);
            Step::Access(Located { root: objects.root(address.base.root), access, address })
        };
        accesses.into_iter().flatten().map(locate).chain(effect(instruction))
    };
    let mut order = Vec::new();
    visit(function.entry_block(), &mut FxHashSet::default(), &mut order);
    order
        .into_iter()
        .rev()
        .map(|block| (block, block.instructions().into_iter().flat_map(steps_of).collect()))
        .collect()
}

pub fn tests(blocks: &[(Block, Vec<Step>)]) -> Vec<Test<'_>> {
    let mut at_start = FxHashMap::from_iter([(blocks[0].0, Proven::default())]);
    let mut stale = FxHashSet::from_iter([blocks[0].0]);
    while !stale.is_empty() {
        for (block, steps) in blocks {
            if !stale.remove(block) {
                continue;
            }
            let mut proven = at_start[block].clone();
            plan_block(steps, &mut proven);
            for next in block.successors() {
                let common =
                    at_start.get(&next).map_or_else(|| proven.clone(), |known| common(known, &proven));
                if at_start.get(&next) != Some(&common) {
                    at_start.insert(next, common);
                    stale.insert(next);
                }
            }
        }
    }
    blocks.iter().flat_map(|(block, steps)| plan_block(steps, &mut at_start[block].clone())).collect()
}

fn plan_block<'a>(steps: &'a [Step], proven: &mut Proven<'a>) -> Vec<Test<'a>> {
    let (mut tests, mut open) = (Vec::<Test>::new(), FxHashMap::default());
    for step in steps {
        let Step::Access(located) = step else {
            open.clear();
            if matches!(step, Step::Release) {
                proven.clear();
            }
            continue;
        };
        if located.is_safe() {
            continue;
        }
        let Some(range) = located.range() else {
            tests.push(Test { accesses: vec![located], range: None, needs_start: true, needs_end: true });
            continue;
        };
        let base = &located.address.base;
        let known = proven.get(base);
        let needs_start = known.is_none_or(|known| range.start < known.start);
        let needs_end = known.is_none_or(|known| range.end > known.end);
        if !needs_start && !needs_end {
            continue;
        }
        // An index that cannot be negative leads no lower than its root.
        let from_root = proven.get(&Base { root: base.root, terms: Vec::new() });
        let is_above_root =
            from_root.is_some_and(|known| known.start <= range.start) && base.reach().is_some();
        proven.insert(base, known.map_or(range.clone(), |known| hull(known, &range)));

        let index = *open.entry(base).or_insert_with(|| {
            tests.push(Test { accesses: Vec::new(), range: None, needs_start: false, needs_end: false });
            tests.len() - 1
        });
        let test = &mut tests[index];
        test.accesses.push(located);
        test.range = Some(test.range.as_ref().map_or(range.clone(), |known| hull(known, &range)));
        test.needs_start |= needs_start && !is_above_root;
        test.needs_end |= needs_end;
    }
    tests
}

impl Located {
    fn range(&self) -> Option<Range<i64>> {
        let size = self.access.size.as_signed().filter(|size| (0..FAR).contains(size))?;
        let start = Some(self.address.constant).filter(|start| (-FAR..FAR).contains(start))?;
        Some(start..start + size)
    }

    fn is_safe(&self) -> bool {
        let range = self.range();
        match self.root {
            _ if range.as_ref().is_some_and(Range::is_empty) => true,
            Root::Unprotected => true,
            // Only compilers write such loads, from their own tables.
            Root::Pointer => self.access.instruction.has_metadata("invariant.load"),
            Root::Object { size, .. } => {
                range.zip(self.address.base.reach()).is_some_and(|(range, reach)| {
                    range.start >= 0 && range.end.saturating_add(reach) <= size as i64
                })
            }
        }
    }
}

fn effect(instruction: Value) -> Option<Step> {
    if let Some(name) = instruction.intrinsic() {
        let ends_object = lifetime_marker(instruction) == Some(false) || name.starts_with("stackrestore");
        // The start of a life is a limit for tests too: none may move before it.
        return if ends_object {
            Some(Step::Release)
        } else {
            lifetime_marker(instruction).map(|_| Step::Call)
        };
    }
    if !instruction.is_call() {
        return instruction.synchronises().then_some(Step::Release);
    }
    let keeps_all = instruction.attribute(Place::Function, "nofree").is_some()
        || instruction.callee().as_inline_assembly().is_some();
    Some(if keeps_all { Step::Call } else { Step::Release })
}

fn visit(block: Block, seen: &mut FxHashSet<Block>, finished: &mut Vec<Block>) {
    if seen.insert(block) {
        block.successors().into_iter().for_each(|next| visit(next, seen, finished));
        finished.push(block);
    }
}

/// Two ranges in one object prove all that lies between them.
fn hull(left: &Range<i64>, right: &Range<i64>) -> Range<i64> {
    left.start.min(right.start)..left.end.max(right.end)
}

fn common<'a>(left: &Proven<'a>, right: &Proven<'a>) -> Proven<'a> {
    let overlap = |(&base, left): (&&'a Base, &Range<i64>)| {
        let right = right.get(base)?;
        Some((base, left.start.max(right.start)..left.end.min(right.end)))
    };
    left.iter().filter_map(overlap).collect()
}
