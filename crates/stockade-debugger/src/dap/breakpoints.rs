//! The requests that set breakpoints.

use serde_json::{Value as Json, json};

use super::data::source;
use super::{Session, list, number, text};
use crate::Result;
use crate::engine::{BreakpointId, Reason, Rule, Target};

const FUNCTIONS: &str = "functions";

impl Session {
    pub(super) fn set_line_breakpoints(&mut self, arguments: &Json) -> Result<Json> {
        let path = text(&arguments["source"], "path")?;
        let shift = self.counting_shift("linesStartAt1");
        // Old clients send only the lines.
        let wanted = match arguments.get("breakpoints") {
            Some(_) => list(arguments, "breakpoints").to_vec(),
            None => list(arguments, "lines").iter().map(|line| json!({"line": line})).collect(),
        };
        self.replace(format!("file {path}"), &wanted, |wanted| {
            Ok(Target::Line(
                path.into(),
                number(wanted, "line")?.saturating_add(shift).try_into().unwrap_or(u32::MAX),
            ))
        })
    }

    pub(super) fn set_function_breakpoints(&mut self, arguments: &Json) -> Result<Json> {
        let target = |wanted: &Json| Ok(Target::Function(text(wanted, "name")?.into()));
        self.replace(FUNCTIONS.into(), list(arguments, "breakpoints"), target)
    }

    pub(super) fn set_data_breakpoints(&mut self, arguments: &Json) -> Result<Json> {
        let offered = self.watchable.clone();
        self.replace("data".into(), list(arguments, "breakpoints"), |wanted| {
            if wanted["accessType"].as_str().is_some_and(|access| access != "write") {
                return Err("a data breakpoint can stop only on a write".into());
            }
            let target = text(wanted, "dataId")?.parse().ok().and_then(|index: usize| offered.get(index));
            target.cloned().ok_or_else(|| "that data belongs to an earlier session".into())
        })
    }

    pub(super) fn set_exception_breakpoints(&mut self, arguments: &Json) -> Result<Json> {
        let filters = list(arguments, "filters");
        if !self.never_stops {
            self.debuggee()?.with_breakpoints(|breakpoints, _| {
                breakpoints.stops_on_trap = filters.contains(&"trap".into());
                breakpoints.stops_on_throw = filters.contains(&"throw".into());
                Ok(())
            })?;
        }
        let confirm = |filter: &Json| json!({"verified": filter == "trap" || filter == "throw"});
        Ok(json!({"breakpoints": filters.iter().map(confirm).collect::<Json>()}))
    }

    pub(super) fn offer_data_breakpoint(&mut self, arguments: &Json) -> Result<Json> {
        let (debuggee, name) = (self.debuggee()?, text(arguments, "name")?);
        let target = debuggee.with_reader(|reader| {
            let (value, (thread, viewpoint)) = self.named_value(reader, arguments, name)?;
            Target::data(
                reader,
                name.into(),
                value,
                viewpoint,
                (thread, &debuggee.frames(thread).unwrap_or_default()),
            )
        });
        Ok(match target {
            Ok(target) => {
                self.watchable.push(target);
                let id = (self.watchable.len() - 1).to_string();
                json!({"dataId": id, "description": name, "accessTypes": ["write"], "canPersist": false})
            }
            Err(reason) => json!({"dataId": null, "description": reason}),
        })
    }

    pub(super) fn exception_information(&self) -> Result<Json> {
        let (filter, text) = match &self.last_stop {
            Some((_, Reason::Trap(text))) => ("trap", text),
            Some((_, Reason::Throw(text))) => ("throw", text),
            _ => return Err("the program has not stopped on a trap or a throw".into()),
        };
        Ok(json!({"exceptionId": filter, "description": text, "breakMode": "always"}))
    }

    pub(super) fn are_on_functions(&self, hit: &[BreakpointId]) -> bool {
        self.groups
            .get(FUNCTIONS)
            .is_some_and(|group| hit.iter().all(|id| group.iter().any(|(_, own)| own == id)))
    }

    /// A breakpoint that is asked for again keeps its id and its count of hits.
    fn replace(
        &mut self,
        group: String,
        wanted: &[Json],
        target: impl Fn(&Json) -> Result<Target>,
    ) -> Result<Json> {
        if self.never_stops {
            return Ok(json!({"breakpoints": vec![json!({"verified": false}); wanted.len()]}));
        }
        let (debuggee, shift) = (self.debuggee()?, self.counting_shift("linesStartAt1"));
        let group = self.groups.entry(group).or_default();
        let mut old = std::mem::take(group);
        debuggee.with_breakpoints(|breakpoints, reader| {
            let mut set = |wanted: &Json| -> Result<Json> {
                let field = |name| wanted[name].as_str().map(String::from);
                let rule = Rule {
                    condition: field("condition"),
                    hit_condition: field("hitCondition"),
                    log_message: field("logMessage"),
                };
                let id = match old.iter().position(|(earlier, _)| earlier == wanted) {
                    Some(place) => old.swap_remove(place).1,
                    None => breakpoints.add(reader, target(wanted)?, rule)?,
                };
                let position = breakpoints.get(id)?.positions(reader).next();
                group.push((wanted.clone(), id));
                Ok(json!({
                    "id": id, "verified": true,
                    "line": position.map(|position| u64::from(position.line).saturating_sub(shift)),
                    "source": position.map(|position| source(&reader.program.path_at(position))),
                }))
            };
            let refuse = |message| json!({"verified": false, "reason": "failed", "message": message});
            let answers: Json = wanted.iter().map(|wanted| set(wanted).unwrap_or_else(refuse)).collect();
            old.iter().for_each(|(_, id)| drop(breakpoints.all.remove(id)));
            Ok(json!({"breakpoints": answers}))
        })
    }
}
