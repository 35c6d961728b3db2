//! Where a step ends.

use std::collections::HashSet;

use stockade_image::debug_map::{Position, Statement, StatementKind};
use stockade_inspect::Kind;

use super::{Frame, Reason, ThreadId};
use crate::program::Program;
use crate::values::Value;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Motion {
    /// To the next line that runs.
    In,
    /// To the next line of this call, or of one further out.
    Over,
    /// To a call further out.
    Out,
}

pub struct Step {
    thread: ThreadId,
    /// Where it began, with the frame's address.
    origin: Option<(Position, u64)>,
    /// The calls in which it may end, by routine and frame. `None` for any.
    calls: Option<HashSet<(u32, u64)>>,
    /// The call that the first one returns to, if nothing lies in between.
    caller: Option<(Position, u64)>,
}

impl Step {
    pub fn new(program: &Program, thread: ThreadId, frames: &[Frame], depth: usize, motion: Motion) -> Self {
        let outer = frames.iter().skip(depth + usize::from(motion == Motion::Out));
        let calls: HashSet<_> =
            outer.filter_map(|it| it.viewpoint.frame).map(|it| call_of(program, it)).collect();
        let at = |depth: usize| frames.get(depth)?.viewpoint.frame;
        // With none of the user's frames to come back to, the next one that runs is the place to stop.
        let is_anywhere = motion == Motion::In || (calls.is_empty() && at(depth).is_none());
        Self { thread, origin: at(depth), calls: (!is_anywhere).then_some(calls), caller: at(depth + 1) }
    }

    /// Those at which it may end. The rest run at full speed.
    pub fn statements(&self, program: &Program) -> impl Iterator<Item = u32> {
        let routines: Option<HashSet<_>> =
            self.calls.as_ref().map(|calls| calls.iter().map(|it| it.0).collect());
        let may_end = move |statement: &Statement| {
            routines
                .as_ref()
                .is_none_or(|routines| routines.contains(&program.routine_at(statement.position)))
        };
        (0..)
            .zip(&program.map.statements)
            .filter(move |(_, statement)| may_end(statement))
            .map(|(index, _)| index)
    }

    /// `result` holds the bits that a call has returned, if the statement at `index` follows one.
    pub fn end_at(
        &self,
        program: &Program,
        thread: ThreadId,
        index: u32,
        frame: u64,
        result: u64,
    ) -> Option<Reason> {
        let statement = program.map.statements[index as usize];
        let (here, call) = (statement.position, call_of(program, (statement.position, frame)));
        // A library can call a function again, in the same frame, with none of the user's code in between.
        let is_still_there = !program.is_entry(index)
            && self.origin.is_some_and(|origin| {
                call_of(program, origin) == call && (origin.0.file, origin.0.line) == (here.file, here.line)
            });
        if thread != self.thread
            || is_still_there
            || self.calls.as_ref().is_some_and(|it| !it.contains(&call))
        {
            return None;
        }
        let has_returned = statement.kind == StatementKind::AfterCall
            && self.caller.is_some_and(|caller| call_of(program, caller) == call);
        let origin = self.origin.filter(|&(_, address)| has_returned && address != frame);
        let ty = origin
            .and_then(|(position, _)| program.map.routines[program.routine_at(position) as usize].result);
        let is_in_register = |ty: &_| {
            let ty = &program.debug[*ty];
            ty.size <= 8
                && matches!(
                    ty.kind(),
                    Kind::Bool | Kind::Integer { .. } | Kind::Float(_) | Kind::Enum(_) | Kind::Pointer { .. }
                )
        };
        let ty = ty.and_then(|ty| program.numbered_type(ty)).filter(is_in_register);
        Some(Reason::Step(ty.map(|ty| Value::of_bytes(ty, &result.to_le_bytes()))))
    }
}

fn call_of(program: &Program, (position, frame): (Position, u64)) -> (u32, u64) {
    (program.routine_at(position), frame)
}
