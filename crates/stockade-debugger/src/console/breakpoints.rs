//! The commands for breakpoints and watchpoints.

use std::path::PathBuf;

use stockade_image::debug_map::Position;

use super::commands::count;
use super::{Console, NOT_RUNNING};
use crate::Result;
use crate::engine::{BreakpointId, Motion, Rule, Target};

impl Console<'_> {
    pub(super) fn add_breakpoint(&mut self, arguments: &str, is_temporary: bool) -> Result<()> {
        let (place, condition) = split_condition(arguments);
        let (id, places) =
            self.add(self.target(place)?, Rule { condition, ..Rule::default() }, is_temporary)?;
        self.say(format!(
            "{} {id} at {places}.",
            if is_temporary { "Temporary breakpoint" } else { "Breakpoint" }
        ));
        Ok(())
    }

    pub(super) fn add_log_point(&mut self, arguments: &str) -> Result<()> {
        let (place, text) = arguments.split_once(' ').ok_or("write it as in `log 12 i is {i}`")?;
        let (id, places) =
            self.add(self.target(place)?, Rule { log_message: Some(text.into()), ..Rule::default() }, false)?;
        self.say(format!("Log point {id} at {places}."));
        Ok(())
    }

    pub(super) fn add_watchpoint(&mut self, arguments: &str) -> Result<()> {
        let (text, condition) =
            split_condition(arguments.trim_start_matches("-l ").trim_start_matches("-location "));
        let target = self.debuggee.with_reader(|reader| {
            let value = reader.evaluate(text, self.viewpoint(), &self.history)?;
            Target::data(reader, text.into(), value, self.viewpoint(), (self.thread, &self.frames))
        })?;
        let (id, _) = self.add(target, Rule { condition, ..Rule::default() }, false)?;
        self.say(format!("Watchpoint {id}: {text}"));
        Ok(())
    }

    pub(super) fn catch(&self, what: &str) -> Result<()> {
        let stops = match what {
            "throw" | "panic" => true,
            "off" => false,
            _ => return Err("write `catch throw` or `catch off`".into()),
        };
        self.debuggee.with_breakpoints(|breakpoints, _| {
            breakpoints.stops_on_throw = stops;
            Ok(())
        })?;
        self.say(if stops { "Will stop at each throw." } else { "Will not stop at a throw." });
        Ok(())
    }

    pub(super) fn set_condition(&self, arguments: &str) -> Result<()> {
        self.change_rule(arguments, |rule, _, text| {
            rule.condition = (!text.is_empty()).then(|| text.into());
            Ok(())
        })
    }

    pub(super) fn ignore(&self, arguments: &str) -> Result<()> {
        self.change_rule(arguments, |rule, hits, text| {
            rule.hit_condition = Some(format!("> {}", hits.saturating_add(count(text, 0)? as u64)));
            Ok(())
        })
    }

    /// Switches breakpoints on or off, or without a state removes them.
    pub(super) fn switch(&self, numbers: &str, is_enabled: Option<bool>) -> Result<()> {
        let ids: Vec<_> = numbers.split_whitespace().map(id).collect::<Result<_>>()?;
        self.debuggee.with_breakpoints(|breakpoints, reader| {
            ids.iter().try_for_each(|&id| breakpoints.get(id).map(drop))?;
            breakpoints.stops_on_throw &= !ids.is_empty() || is_enabled.is_some();
            breakpoints.all.retain(|id, breakpoint| {
                let is_meant = ids.is_empty() || ids.contains(id);
                is_enabled
                    .filter(|_| is_meant)
                    .into_iter()
                    .for_each(|state| breakpoint.switch(reader, state));
                !is_meant || is_enabled.is_some()
            });
            Ok(())
        })
    }

    pub(super) fn clear(&self, place: &str) -> Result<()> {
        let positions = self.positions(place)?;
        let removed = self.debuggee.with_breakpoints(|breakpoints, reader| {
            let there = breakpoints
                .all
                .extract_if(.., |_, it| it.positions(reader).any(|at| positions.contains(&at)));
            Ok(there.map(|(id, _)| id.to_string()).collect::<Vec<_>>())
        })?;
        removed.first().ok_or("there is no breakpoint there")?;
        self.say(format!("Deleted breakpoint {}.", removed.join(", ")));
        Ok(())
    }

    pub(super) fn until(&mut self, place: &str) -> Result<()> {
        self.is_alive.then_some(()).ok_or(NOT_RUNNING)?;
        if place.is_empty() {
            let (start, frame) = self.viewpoint().frame.ok_or("this frame has no lines")?;
            let is_behind = |(at, own): (Position, u64)| own == frame && at.line <= start.line;
            while self.go(Some(Motion::Over))? && self.viewpoint().frame.is_some_and(is_behind) {}
            return Ok(());
        }
        let (id, _) = self.add(self.target(place)?, Rule::default(), true)?;
        self.go(None)?;
        self.debuggee.with_breakpoints(|breakpoints, _| Ok(breakpoints.all.remove(&id))).map(drop)
    }

    pub(super) fn list_breakpoints(&self) -> Result<()> {
        let lines = self.debuggee.with_breakpoints(|breakpoints, reader| {
            let mut lines = Vec::new();
            for (id, breakpoint) in &breakpoints.all {
                let (kind, what) = match &breakpoint.target {
                    Target::Data(watched) => ("watchpoint", watched.label.clone()),
                    _ => ("breakpoint", self.describe_places(breakpoint.positions(reader).collect())),
                };
                lines.push(format!(
                    "{id:<4}{kind:<12}{:<4}{what}",
                    if breakpoint.is_enabled { "y" } else { "n" }
                ));
                let Rule { condition, hit_condition, log_message } = &breakpoint.rule;
                let hits = (breakpoint.hits > 0).then(|| format!("{} time(s)", breakpoint.hits));
                let notes = [
                    ("stop only if", condition),
                    ("stop when hits", hit_condition),
                    ("log", log_message),
                    ("already hit", &hits),
                ];
                lines.extend(
                    notes.into_iter().filter_map(|(note, text)| Some(format!("\t{note} {}", text.as_ref()?))),
                );
            }
            Ok(lines)
        })?;
        self.say(if lines.is_empty() {
            "No breakpoints or watchpoints."
        } else {
            "Num Type        Enb What"
        });
        lines.into_iter().for_each(|line| self.say(line));
        Ok(())
    }

    /// Where a breakpoint at `place` would stop.
    pub(super) fn positions(&self, place: &str) -> Result<Vec<Position>> {
        let program = &self.debuggee.program;
        let statements = self.target(place)?.statements(program)?;
        Ok(statements
            .into_iter()
            .map(|statement| program.map.statements[statement as usize].position)
            .collect())
    }

    /// Reads `LINE`, `FILE:LINE`, `+LINES`, `FUNCTION`, or nothing for the current line.
    pub(super) fn target(&self, place: &str) -> Result<Target> {
        let place = place.trim_matches(['"', '\'']);
        if let Some((file, Ok(line))) = place.rsplit_once(':').map(|(file, line)| (file, line.parse())) {
            return Ok(Target::Line(file.trim_matches(['"', '\'']).into(), line));
        }
        let number = if place.is_empty() { Ok(0) } else { place.parse::<i32>() };
        let Ok(number) = number else { return Ok(Target::Function(place.into())) };
        let (path, line) = self.current_line()?;
        let is_relative = place.is_empty() || place.starts_with(['+', '-']);
        Ok(Target::Line(path, if is_relative { line.saturating_add_signed(number) } else { number as u32 }))
    }

    /// That of the selected frame, or else of `main`, or else of any function.
    pub(super) fn current_line(&self) -> Result<(PathBuf, u32)> {
        let program = &self.debuggee.program;
        let position = self.viewpoint().frame.map(|(position, _)| position).or_else(|| {
            let entry = program.entries_named("main").ok().and_then(|entries| entries.first().copied());
            Some(program.map.statements.get(entry.unwrap_or(0) as usize)?.position)
        });
        position
            .map(|position| (program.path_at(position), position.line))
            .ok_or_else(|| "there is no source".into())
    }

    fn add(&mut self, target: Target, rule: Rule, is_temporary: bool) -> Result<(BreakpointId, String)> {
        let (id, positions) = self.debuggee.with_breakpoints(|breakpoints, reader| {
            let id = breakpoints.add(reader, target, rule)?;
            let breakpoint = breakpoints.get(id)?;
            breakpoint.is_temporary = is_temporary;
            Ok((id, breakpoint.positions(reader).collect()))
        })?;
        self.temporary.extend(is_temporary.then_some(id));
        Ok((id, self.describe_places(positions)))
    }

    fn describe_places(&self, positions: Vec<Position>) -> String {
        let (program, Some(&first)) = (&self.debuggee.program, positions.first()) else {
            return String::new();
        };
        let (file, function) = (
            &program.map.files[first.file as usize],
            crate::program::bare_name(program.routine_name(program.routine_at(first))),
        );
        let others =
            if positions.len() > 1 { format!(" and {} more", positions.len() - 1) } else { String::new() };
        format!("{file}:{} in {function}{others}", first.line)
    }

    /// `change` gets the rule, the hits so far, and what follows the breakpoint's number.
    fn change_rule(
        &self,
        arguments: &str,
        change: impl FnOnce(&mut Rule, u64, &str) -> Result<()>,
    ) -> Result<()> {
        let (number, rest) = arguments.split_once(' ').unwrap_or((arguments, ""));
        self.debuggee.with_breakpoints(|breakpoints, reader| {
            let breakpoint = breakpoints.get(id(number)?)?;
            let mut rule = breakpoint.rule.clone();
            change(&mut rule, breakpoint.hits, rest.trim())?;
            breakpoint.set_rule(reader, rule)
        })
    }
}

fn id(text: &str) -> Result<BreakpointId> {
    text.parse().map_err(|_| format!("expected a breakpoint's number, and not `{text}`"))
}

fn split_condition(arguments: &str) -> (&str, Option<String>) {
    let parts = arguments
        .strip_prefix("if ")
        .map(|condition| ("", condition))
        .or_else(|| arguments.split_once(" if "));
    parts.map_or((arguments, None), |(place, condition)| (place.trim(), Some(condition.into())))
}
