//! Names the frames of a backtrace, and folds its recursion.

use stockade_image::CodeOffset;

use super::{GuestFrame, RawCall, Reporter, Step};
use crate::{Frame, text};

/// The longest cycle of calls that is folded.
const MAX_PERIOD: usize = 32;
/// Fewer rounds read better in full.
const MIN_ROUNDS: usize = 4;
const INNERMOST_CALLS: usize = 48;
const OUTERMOST_CALLS: usize = 16;
/// More than `main` or a thread has around it, as under `exit`, are worth showing.
const MAX_START_UP_CALLS: usize = 4;
const MAX_INLINED_FRAMES: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Call<'a> {
    Guest(CodeOffset),
    Host(&'a str),
}

/// Calls that come `rounds` times in a row.
#[derive(Debug, PartialEq, Eq)]
struct Run<'a, T> {
    calls: &'a [T],
    rounds: usize,
}

impl Reporter<'_> {
    pub(super) fn backtrace(&self, calls: &[RawCall]) -> Vec<Step> {
        let calls: Vec<_> = calls
            .iter()
            .flat_map(|call| {
                let host = call.host_function.as_deref().map(Call::Host);
                host.into_iter().chain(self.without_start_up(&call.frames).iter().copied().map(Call::Guest))
            })
            .collect();
        let runs = fold(&calls);
        let (inner, rest) = runs.split_at(fitting(runs.iter(), INNERMOST_CALLS));
        let (omitted, outer) = rest.split_at(rest.len() - fitting(rest.iter().rev(), OUTERMOST_CALLS));
        let frames = omitted.iter().map(|run| run.calls.len() * run.rounds).sum();
        let steps = |run| self.steps(run);
        let omission = (frames > 0).then_some(Step::Omitted { frames });
        inner.iter().flat_map(steps).chain(omission).chain(outer.iter().flat_map(steps)).collect()
    }

    /// The C library's frames around `main` or a thread's function tell the user nothing.
    fn without_start_up<'f>(&self, frames: &'f [CodeOffset]) -> &'f [CodeOffset] {
        let outermost = frames.iter().rposition(|&offset| offset >= self.debug.symbols.user_code);
        outermost
            .filter(|position| frames.len() - position <= MAX_START_UP_CALLS)
            .map_or(frames, |position| &frames[..=position])
    }

    fn steps(&self, run: &Run<Call>) -> Vec<Step> {
        let mut steps = Vec::new();
        for &call in run.calls {
            match call {
                Call::Host(name) => steps.push(Step::Host { function: text::demangle(name) }),
                Call::Guest(offset) => {
                    let mut frames = self.debug.frames_at(offset);
                    if frames.len() > MAX_INLINED_FRAMES {
                        frames.drain(MAX_INLINED_FRAMES / 2..frames.len() - MAX_INLINED_FRAMES / 2);
                    }
                    // The runtime's way in and out tells the user nothing.
                    frames.retain(|frame| !frame.function.starts_with("__stockade_"));
                    steps
                        .extend(frames.into_iter().map(|frame| Step::Guest(self.guest_frame(frame, offset))));
                }
            }
        }
        if run.rounds > 1 {
            steps.push(Step::Repeated { frames: steps.len(), times: run.rounds - 1 });
        }
        steps
    }

    fn guest_frame(&self, Frame { function, location, is_inlined }: Frame, offset: CodeOffset) -> GuestFrame {
        let location = location.as_ref();
        GuestFrame {
            function,
            file: location.map(|location| self.sources.name_of(&location.file)),
            line: location.map(|location| location.line),
            column: location.map(|location| location.column).filter(|&column| column != 0),
            source: location.and_then(|location| self.sources.line(location)),
            is_inlined,
            code_offset: offset.0,
        }
    }
}

fn fold<T: PartialEq>(mut rest: &[T]) -> Vec<Run<'_, T>> {
    let mut runs = Vec::new();
    while !rest.is_empty() {
        let run_of = |period| {
            let calls = rest.get(..period)?;
            let rounds = rest.chunks_exact(period).take_while(|&round| round == calls).count();
            (rounds >= MIN_ROUNDS).then_some(Run { calls, rounds })
        };
        let run = (1..=MAX_PERIOD).find_map(run_of).unwrap_or(Run { calls: &rest[..1], rounds: 1 });
        rest = &rest[run.calls.len() * run.rounds..];
        runs.push(run);
    }
    runs
}

/// How many runs it takes to show `limit` calls.
fn fitting<'a, T: 'a>(runs: impl Iterator<Item = &'a Run<'a, T>>, limit: usize) -> usize {
    let mut shown = 0;
    runs.take_while(|run| {
        shown += run.calls.len();
        shown - run.calls.len() < limit
    })
    .count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn folds_cycles_of_any_short_period() {
        let runs = fold(b"xaaaaabcbcbcbcbddy");
        let found: Vec<_> = runs.iter().map(|run| (str::from_utf8(run.calls).unwrap(), run.rounds)).collect();
        assert_eq!(found, [("x", 1), ("a", 5), ("bc", 4), ("b", 1), ("d", 1), ("d", 1), ("y", 1)]);
    }
}
