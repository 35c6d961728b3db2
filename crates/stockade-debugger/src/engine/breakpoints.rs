//! Breakpoints on lines, functions and data, with their conditions, hit counts and log messages.

use std::collections::BTreeMap;
use std::path::PathBuf;

use stockade_image::debug_map::Position;
use stockade_inspect::Place;

use super::{Event, Frame, Reason, ThreadId};
use crate::Result;
use crate::expression::Expression;
use crate::program::Program;
use crate::values::{Radix, Reader, Value, Viewpoint};

/// Each statement compares all watched bytes.
const MAX_WATCHED_SIZE: u64 = 64 << 10;

/// From 1.
pub type BreakpointId = u32;

pub struct Breakpoints {
    pub stops_on_trap: bool,
    pub stops_on_throw: bool,
    pub all: BTreeMap<BreakpointId, Breakpoint>,
    last: BreakpointId,
}

pub struct Breakpoint {
    pub target: Target,
    pub rule: Rule,
    pub is_enabled: bool,
    /// Whether it goes once it has stopped the program.
    pub is_temporary: bool,
    /// How often it was passed with its condition true.
    pub hits: u64,
    /// Where it stops, by statement. A data breakpoint has one site, for all statements.
    sites: BTreeMap<Option<u32>, Site>,
    hit_test: Option<HitTest>,
    /// What the watched value was at the last look: its bytes and its text.
    last_seen: (Vec<u8>, String),
}

#[derive(Clone)]
pub enum Target {
    Line(PathBuf, u32),
    Function(String),
    Data(Watched),
}

#[derive(Clone)]
pub struct Watched {
    pub label: String,
    value: Value,
    /// Where its condition is evaluated.
    viewpoint: Viewpoint,
    /// The thread and the frame that hold it.
    home: Option<(ThreadId, u64)>,
}

/// When a breakpoint counts, and what it does then. All are as the user wrote them.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Rule {
    pub condition: Option<String>,
    /// `5` for the fifth hit and all later ones, or an operator and a number.
    pub hit_condition: Option<String>,
    /// Text to print in place of stopping, with expressions in braces.
    pub log_message: Option<String>,
}

/// A rule, with its names looked up in one scope.
struct Site {
    condition: Option<Expression>,
    /// Each text is followed by the value of its expression.
    message: Option<Vec<(String, Option<Expression>)>>,
}

struct HitTest(fn(u64, u64) -> bool, u64);

impl Default for Breakpoints {
    fn default() -> Self {
        Self { stops_on_trap: true, stops_on_throw: false, all: BTreeMap::new(), last: 0 }
    }
}

impl Breakpoints {
    pub fn add(&mut self, reader: &Reader, target: Target, rule: Rule) -> Result<BreakpointId> {
        let breakpoint = Breakpoint::new(reader, target, rule)?;
        self.last += 1;
        self.all.insert(self.last, breakpoint);
        Ok(self.last)
    }

    pub fn get(&mut self, id: BreakpointId) -> Result<&mut Breakpoint> {
        self.all.get_mut(&id).ok_or_else(|| format!("there is no breakpoint {id}"))
    }

    pub(super) fn statements(&self) -> impl Iterator<Item = u32> {
        self.all.values().filter(|it| it.is_enabled).flat_map(|it| it.sites.keys().copied().flatten())
    }

    pub(super) fn is_watching(&self) -> bool {
        self.all.values().any(|it| it.is_enabled && matches!(it.target, Target::Data(_)))
    }

    /// The guest starts again.
    pub(super) fn restart(&mut self, reader: &Reader) {
        self.all.retain(|_, it| !matches!(&it.target, Target::Data(watched) if watched.home.is_some()));
        self.all.values_mut().for_each(|breakpoint| drop(breakpoint.look(reader)));
    }

    /// A thread is at an armed statement. Returns why it must stop, if it must.
    pub(super) fn pass(
        &mut self,
        reader: &Reader,
        statement: u32,
        thread: ThreadId,
        viewpoint: Viewpoint,
        tell: &dyn Fn(Event),
    ) -> Option<Reason> {
        let (mut hit, mut change) = (Vec::new(), None);
        self.all.retain(|&id, breakpoint| {
            let stops = if let Target::Data(Watched { home, viewpoint: origin, .. }) = breakpoint.target {
                let frame = viewpoint.frame.map_or(0, |(_, address)| address);
                if home.is_some_and(|(owner, address)| owner == thread && frame > address) {
                    tell(Event::WatchEnded(id));
                    return false;
                }
                let old = breakpoint.look(reader).filter(|_| breakpoint.counts(reader, None, origin, tell));
                let new = || breakpoint.last_seen.1.clone();
                old.map(|old| change = Some(Reason::Change { breakpoint: id, old, new: new() })).is_some()
            } else {
                breakpoint.counts(reader, Some(statement), viewpoint, tell).then(|| hit.push(id)).is_some()
            };
            !(stops && breakpoint.is_temporary)
        });
        change.or((!hit.is_empty()).then_some(Reason::Breakpoint(hit)))
    }
}

impl Breakpoint {
    /// Each place at which it stops.
    pub fn positions<'a>(&'a self, reader: &'a Reader) -> impl Iterator<Item = Position> + 'a {
        self.sites
            .keys()
            .flatten()
            .map(|&statement| reader.program.map.statements[statement as usize].position)
    }

    /// What changed while it was off does not count.
    pub fn switch(&mut self, reader: &Reader, is_enabled: bool) {
        self.is_enabled = is_enabled;
        self.look(reader);
    }

    pub fn set_rule(&mut self, reader: &Reader, rule: Rule) -> Result<()> {
        let Self { is_enabled, is_temporary, hits, .. } = *self;
        *self = Self { is_enabled, is_temporary, hits, ..Self::new(reader, self.target.clone(), rule)? };
        Ok(())
    }

    fn new(reader: &Reader, target: Target, rule: Rule) -> Result<Self> {
        let program = reader.program;
        let place = |statement: u32| {
            (Some(statement), Some(program.map.statements[statement as usize].position.scope))
        };
        let places: Vec<_> = match &target {
            Target::Data(watched) => vec![(None, watched.viewpoint.scope())],
            _ => target.statements(program)?.into_iter().map(place).collect(),
        };
        // A condition may make sense in only some of the functions that have code on one line.
        let (mut sites, mut failure) = (BTreeMap::new(), None);
        for (statement, scope) in places {
            match Site::new(reader, &rule, scope) {
                Ok(site) => drop(sites.insert(statement, site)),
                Err(error) => failure = Some(error),
            }
        }
        if let Some(error) = failure.filter(|_| sites.is_empty()) {
            return Err(error);
        }
        let hit_test = written(&rule.hit_condition).map(HitTest::parse).transpose()?;
        let last_seen = Default::default();
        let mut breakpoint =
            Self { target, rule, is_enabled: true, is_temporary: false, hits: 0, sites, hit_test, last_seen };
        breakpoint.look(reader);
        Ok(breakpoint)
    }

    /// Returns the old text of a watched value that has changed.
    fn look(&mut self, reader: &Reader) -> Option<String> {
        let Target::Data(Watched { value, .. }) = &self.target else { return None };
        let bytes = reader.bytes(value).ok().filter(|bytes| *bytes != self.last_seen.0)?;
        Some(std::mem::replace(&mut self.last_seen, (bytes, reader.text(value, Radix::Decimal))).1)
    }

    /// Counts a pass, and returns whether to stop.
    fn counts(
        &mut self,
        reader: &Reader,
        statement: Option<u32>,
        viewpoint: Viewpoint,
        tell: &dyn Fn(Event),
    ) -> bool {
        let Some(site) = self.sites.get(&statement).filter(|_| self.is_enabled) else { return false };
        match site.condition.as_ref().map_or(Ok(true), |condition| condition.holds(reader, viewpoint)) {
            Ok(true) => self.hits += 1,
            Ok(false) => return false,
            Err(error) => {
                tell(Event::Message(format!("The breakpoint's condition failed: {error}\n")));
                return true;
            }
        }
        if self.hit_test.as_ref().is_some_and(|HitTest(holds, number)| !holds(self.hits, *number)) {
            return false;
        }
        let Some(message) = &site.message else { return true };
        let show = |expression: &Expression| match expression.evaluate(reader, viewpoint) {
            Ok(value) => reader.text(&value, Radix::Decimal),
            Err(error) => format!("<{error}>"),
        };
        let parts =
            message.iter().flat_map(|(text, expression)| [Some(text.clone()), expression.as_ref().map(show)]);
        tell(Event::Message(parts.flatten().collect::<String>() + "\n"));
        false
    }
}

impl Target {
    /// Where it stops. Data has no such place.
    pub fn statements(&self, program: &Program) -> Result<Vec<u32>> {
        match self {
            Self::Line(path, line) => program.statements_at_line(path, *line),
            Self::Function(name) => program.entries_named(name),
            Self::Data(_) => Ok(Vec::new()),
        }
    }

    /// For a breakpoint on changes of `value`, which one of a thread's `frames` may hold.
    pub fn data(
        reader: &Reader,
        label: String,
        value: Value,
        viewpoint: Viewpoint,
        (thread, frames): (ThreadId, &[Frame]),
    ) -> Result<Self> {
        let (Place::Memory(address) | Place::Bits(address, _)) = value.place else {
            return Err(format!("`{label}` is not in memory, so it cannot be watched"));
        };
        if reader.program.debug[value.ty].size > MAX_WATCHED_SIZE {
            return Err(format!("`{label}` is larger than 64 KiB; watch a part of it"));
        }
        reader.bytes(&value)?;
        let starts: Vec<_> = frames.iter().filter_map(|frame| Some(frame.viewpoint.frame?.1)).collect();
        let frame = starts.windows(2).find(|pair| (pair[0]..pair[1]).contains(&u64::from(address.0)));
        Ok(Self::Data(Watched { label, value, viewpoint, home: frame.map(|pair| (thread, pair[0])) }))
    }
}

impl Site {
    fn new(reader: &Reader, rule: &Rule, scope: Option<u32>) -> Result<Self> {
        let parse = |text: &str| Expression::parse(text, reader.program, scope, &[]);
        let split = |mut rest: &str| -> Result<_> {
            let mut parts = Vec::new();
            while let Some((text, (inside, after))) =
                rest.split_once('{').and_then(|(a, b)| Some((a, b.split_once('}')?)))
            {
                parts.push((text.to_owned(), Some(parse(inside)?)));
                rest = after;
            }
            parts.push((rest.to_owned(), None));
            Ok(parts)
        };
        Ok(Self {
            condition: written(&rule.condition).map(parse).transpose()?,
            message: written(&rule.log_message).map(split).transpose()?,
        })
    }
}

impl HitTest {
    fn parse(text: &str) -> Result<Self> {
        let (operator, number) = text.split_at(text.find(|it: char| it.is_ascii_digit()).unwrap_or(0));
        let holds: Option<fn(u64, u64) -> bool> = match operator.trim() {
            "" | ">=" => Some(|hits, number| hits >= number),
            "=" | "==" => Some(|hits, number| hits == number),
            ">" => Some(|hits, number| hits > number),
            "<" => Some(|hits, number| hits < number),
            "<=" => Some(|hits, number| hits <= number),
            "%" => Some(u64::is_multiple_of),
            _ => None,
        };
        let test = holds.zip(number.trim().parse().ok()).map(|(holds, number)| Self(holds, number));
        test.ok_or_else(|| format!("`{text}` is no hit count; write 5, == 5, > 5, < 5 or % 5"))
    }
}

/// Editors send an empty text for a field that was cleared.
fn written(text: &Option<String>) -> Option<&str> {
    text.as_deref().filter(|text| !text.trim().is_empty())
}
