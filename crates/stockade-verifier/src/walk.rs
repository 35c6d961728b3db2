//! The second pass: follows every path through a function, and finds the frame's depth at each step.

use std::collections::BTreeMap;

use stockade_image::abi::MAX_FRAME_SIZE;
use stockade_image::{Code, CodeOffset, Function};

use crate::rejection::{Rule, Violation, require};
use crate::scan::{Depth, Effect, Step};
use crate::sequences::JumpTable;
use crate::tables;

pub(crate) struct Walker<'a> {
    code: &'a Code,
    start: CodeOffset,
    /// The index of the step at each distance from `start`. Other entries are left from earlier functions.
    step_at: Vec<u32>,
    /// Steps that have just been given a depth, with that depth.
    pending: Vec<(usize, u32)>,
    /// The jump tables seen so far, by first entry. Each is followed once, however many jumps share it.
    jump_tables: BTreeMap<u32, JumpTableUse>,
}

struct JumpTableUse {
    table: JumpTable,
    function: CodeOffset,
    depth: u32,
}

impl<'a> Walker<'a> {
    pub fn new(code: &'a Code) -> Self {
        Self {
            code,
            start: CodeOffset(0),
            step_at: Vec::new(),
            pending: Vec::new(),
            jump_tables: BTreeMap::new(),
        }
    }

    /// Gives each reachable one of `steps` its depth.
    pub fn walk(&mut self, function: Function, steps: &mut [Step]) -> Result<(), Violation> {
        self.start = function.start;
        self.step_at.resize(self.step_at.len().max(function.size as usize), 0);
        for (index, step) in (0..).zip(steps.iter()) {
            if let Some(entry) = self.step_at.get_mut((step.offset.0 - function.start.0) as usize) {
                *entry = index;
            }
        }

        self.branch(steps, function.start, 0).map_err(|rule| Violation { rule, offset: function.start })?;
        while let Some((mut index, mut depth)) = self.pending.pop() {
            while let Some(&step) = steps.get(index) {
                let blame = |rule| Violation { rule, offset: step.offset };
                index += 1;
                let Some(next_depth) = self.follow(steps, step, index, depth).map_err(blame)? else { break };
                depth = next_depth;
                let next = steps.get_mut(index).ok_or(blame(Rule::FallsOffEnd))?;
                if !arrive(next, depth).map_err(blame)? {
                    break;
                }
            }
        }
        Ok(())
    }

    /// Takes the branches of `step`. Returns the depth with which it goes on to step `next`, if it can.
    #[inline]
    fn follow(
        &mut self,
        steps: &mut [Step],
        step: Step,
        next: usize,
        depth: u32,
    ) -> Result<Option<u32>, Rule> {
        require(step.needed_depth <= depth, Rule::OutsideFrame)?;
        let grown = |growth| {
            depth.checked_add_signed(growth).filter(|&depth| depth <= MAX_FRAME_SIZE).ok_or(Rule::FrameSize)
        };
        match step.effect {
            Effect::None => Ok(Some(depth)),
            Effect::Grow(growth) => grown(growth).map(Some),
            Effect::Save(_) => grown(8).map(Some),
            Effect::Call => {
                let return_point = steps.get(next).ok_or(Rule::FallsOffEnd)?.offset;
                if let Some(landing_pad) = tables::landing_pad(self.code, return_point) {
                    self.branch(steps, landing_pad, depth)?;
                }
                Ok(Some(depth))
            }
            Effect::Jump(target) => self.branch(steps, target, depth).map(|()| None),
            Effect::ConditionalJump(target) => self.branch(steps, target, depth).map(|()| Some(depth)),
            Effect::Switch(table) => self.switch(steps, table, depth).map(|()| None),
            Effect::Leave => require(depth == 0, Rule::FrameNotRemoved).map(|()| None),
            Effect::ConditionalLeave => require(depth == 0, Rule::FrameNotRemoved).map(|()| Some(0)),
            Effect::Trap => Ok(None),
        }
    }

    fn branch(&mut self, steps: &mut [Step], target: CodeOffset, depth: u32) -> Result<(), Rule> {
        let distance = target.0.wrapping_sub(self.start.0);
        let index = *self.step_at.get(distance as usize).ok_or(Rule::BranchTarget)? as usize;
        let step = steps.get_mut(index).filter(|step| step.offset == target).ok_or(Rule::BranchTarget)?;
        require(!step.is_inside_sequence, Rule::IntoSequence)?;
        if arrive(step, depth)? {
            self.pending.push((index, depth));
        }
        Ok(())
    }

    fn switch(&mut self, steps: &mut [Step], table: JumpTable, depth: u32) -> Result<(), Rule> {
        if table.count == 0 {
            return Ok(());
        }
        let end = table.first + table.count;
        if let Some((_, known)) = self.jump_tables.range(..end).next_back()
            && known.table.first + known.table.count > table.first
        {
            require(known.table == table && known.function == self.start, Rule::JumpTable)?;
            return require(known.depth == depth, Rule::InconsistentDepth);
        }
        self.jump_tables.insert(table.first, JumpTableUse { table, function: self.start, depth });
        let targets =
            self.code.jump_targets.get(table.first as usize..end as usize).ok_or(Rule::JumpTable)?;
        targets.iter().try_for_each(|&target| self.branch(steps, target, depth))
    }
}

/// Records that control reaches `step` at `depth`, and says whether that is news.
#[inline]
fn arrive(step: &mut Step, depth: u32) -> Result<bool, Rule> {
    let is_first_visit = step.depth == Depth::Unreached;
    step.depth = match step.effect {
        _ if is_first_visit || step.depth == Depth::Known(depth) => Depth::Known(depth),
        // LLVM merges blocks that only trap, without regard to their frames.
        Effect::Trap => Depth::Several,
        _ => return Err(Rule::InconsistentDepth),
    };
    Ok(is_first_visit)
}
