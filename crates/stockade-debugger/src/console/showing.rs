//! The commands that show frames, values, types, memory and source.

use stockade_image::GuestAddress;
use stockade_inspect::Kind;

use super::Console;
use super::commands::{TOPICS, count};
use crate::engine::{Frame, Target};
use crate::program::bare_name;
use crate::values::{Listing, Radix, Reader, Value, unreadable};
use crate::{Result, sources};

const NO_STACK: &str = "there is no stack; the guest is not running any code";
/// A backtrace with no count leaves out the middle beyond this.
const MAX_FRAMES_SHOWN: usize = 200;
const MAX_UNITS_EXAMINED: u64 = 1 << 16;
const LINES_LISTED: u32 = 10;

impl Console<'_> {
    /// Shows the selected frame's line, perhaps after its function.
    pub(super) fn show_place(&mut self, with_function: bool) {
        let Some(frame) = self.frames.get(self.depth) else { return };
        if with_function {
            let number = if self.depth > 0 { format!("#{:<3}", self.depth) } else { String::new() };
            self.say(number + &self.describe_frame(frame));
        }
        self.show_line();
    }

    pub(super) fn select_frame(&mut self, depth: usize) -> Result<()> {
        self.frames.first().ok_or(NO_STACK)?;
        let frame = self.frames.get(depth).ok_or("there is no such frame; `backtrace` lists them")?;
        self.say(format!("#{depth:<3}{}", self.describe_frame(frame)));
        self.depth = depth;
        self.show_line();
        Ok(())
    }

    pub(super) fn backtrace(&self, arguments: &str) -> Result<()> {
        self.frames.first().ok_or(NO_STACK)?;
        let (is_full, limit) =
            (arguments.contains("full"), arguments.replace("-full", "").replace("full", ""));
        let (total, half) = (self.frames.len(), MAX_FRAMES_SHOWN / 2);
        let hidden = match limit.trim() {
            "" => half..total.saturating_sub(half),
            last if let Some(last) = last.strip_prefix('-') => 0..total.saturating_sub(count(last, 0)?),
            first => count(first, 0)?..total,
        };
        for (depth, frame) in self.frames.iter().enumerate() {
            if !hidden.contains(&depth) {
                self.say(format!("#{depth:<2} {}", self.describe_frame(frame)));
                self.show_listing("        ", |it| {
                    it.locals(frame.viewpoint, |is_argument| is_full && !is_argument)
                })?;
            } else if depth == hidden.start {
                self.say(format!("    ({} more frames)", hidden.len()));
            }
        }
        Ok(())
    }

    pub(super) fn inform(&mut self, topic: &str) -> Result<()> {
        let viewpoint = self.viewpoint();
        let locals = |is_wanted: fn(bool) -> bool| {
            self.frames.first().ok_or(NO_STACK)?;
            self.show_listing("", |reader| reader.locals(viewpoint, is_wanted))
        };
        let shown = match TOPICS.into_iter().find(|known| !topic.is_empty() && known.starts_with(topic)) {
            Some("args") => locals(|is_argument| is_argument)?,
            Some("locals") => locals(|is_argument| !is_argument)?,
            Some("globals") => self.show_listing("", |reader| reader.statics(viewpoint, false))?,
            Some("thread-locals") => self.show_listing("", |reader| reader.statics(viewpoint, true))?,
            Some("display") => {
                self.displays.iter().map(|(number, text)| self.say(format!("{number}: {text}"))).count()
            }
            Some("breakpoints") => return self.list_breakpoints(),
            Some("frame") => return self.select_frame(self.depth),
            Some("threads") => self.list_threads(),
            _ if topic.starts_with("watch") => return self.list_breakpoints(),
            _ => return Err(format!("`info` knows {}", TOPICS.join(", "))),
        };
        if shown == 0 {
            self.say("None.");
        }
        Ok(())
    }

    pub(super) fn print(&mut self, arguments: &str) -> Result<()> {
        let (format, text) = split_format(arguments);
        self.record("", &self.evaluate(if text.is_empty() { "$" } else { text })?, format)
    }

    /// Shows a value, and adds it to the history as it is now.
    pub(super) fn record(&mut self, label: &str, value: &Value, format: &str) -> Result<()> {
        let (text, kept) = self.debuggee.with_reader(|reader| {
            let is_number =
                reader.inspect().integer(value).is_some() || reader.inspect().float(value).is_some();
            let kept =
                if is_number { Value::of_bytes(value.ty, &reader.bytes(value)?) } else { value.clone() };
            Ok((formatted(reader, value, format)?, kept))
        })?;
        self.history.push(kept);
        self.say(format!("{label}${} = {text}", self.history.len()));
        Ok(())
    }

    pub(super) fn set(&self, arguments: &str) -> Result<()> {
        let text = arguments
            .strip_prefix("var ")
            .or_else(|| arguments.strip_prefix("variable "))
            .unwrap_or(arguments);
        text.contains('=').then_some(()).ok_or("`set` changes variables, as in `set var count = 3`")?;
        self.evaluate(text).map(drop)
    }

    pub(super) fn add_display(&mut self, arguments: &str) -> Result<()> {
        if !arguments.is_empty() {
            self.evaluate(split_format(arguments).1)?;
            let number = self.displays.last_key_value().map_or(1, |(last, _)| last + 1);
            self.displays.insert(number, arguments.into());
        }
        self.show_displays();
        Ok(())
    }

    pub(super) fn remove_display(&mut self, number: &str) -> Result<()> {
        let number = count(number, 0)?;
        self.displays.retain(|&own, _| number != 0 && own as usize != number);
        Ok(())
    }

    /// Those that mean nothing in this frame are left out.
    pub(super) fn show_displays(&self) {
        for (number, display) in &self.displays {
            let (format, text) = split_format(display);
            let show = |value| self.debuggee.with_reader(|reader| formatted(reader, &value, format));
            if let Ok(shown) = self.evaluate(text).and_then(show) {
                self.say(format!("{number}: {display} = {shown}"));
            }
        }
    }

    pub(super) fn examine(&self, arguments: &str) -> Result<()> {
        let (format, text) = split_format(arguments);
        let letters = format.trim_start_matches(|it: char| it.is_ascii_digit());
        let units = (count(&format[..format.len() - letters.len()], 1)? as u64).min(MAX_UNITS_EXAMINED);
        let style = letters.chars().find(|letter| !"bhwg".contains(*letter)).unwrap_or('x');
        let sizes = [('b', "signed char"), ('h', "short"), ('w', "int"), ('g', "long")];
        let name = match (style, sizes.into_iter().find(|(letter, _)| letters.contains(*letter))) {
            ('c' | 's', _) => "char",
            ('f', Some(('w', _))) => "float",
            ('f', _) => "double",
            (_, size) => size.map_or("int", |(_, name)| name),
        };
        let start = self.evaluate(text)?;
        self.debuggee.with_reader(|reader| {
            let debug = &reader.program.debug;
            let ty = debug.type_named(name).ok_or("that size is not known")?;
            let number = reader.inspect().integer(&start).map(|number| u64::from(number as u32));
            let mut address =
                number.or_else(|| reader.address_to_examine(&start)).ok_or("that has no address")?;
            let (size, mut left) = (debug[ty].size, units);
            while left > 0 {
                let at = |index: u64| Value::at(ty, GuestAddress::of_pointer(address + index * size));
                reader.bytes(&at(0))?;
                let (shown, units, length) = if style == 's' {
                    let text = reader
                        .memory
                        .read_string(address, 4096)
                        .ok()
                        .flatten()
                        .ok_or("no string ends there")?;
                    (format!("\"{}\"", text.escape_ascii()), 1, text.len() as u64 + 1)
                } else {
                    let in_row = left.min((16 / size).min(8));
                    let row = (0..in_row).map(|index| in_style(reader, &at(index), style, true));
                    (row.collect::<Result<Vec<_>>>()?.join("\t"), in_row, in_row * size)
                };
                self.say(format!("{address:#x}:\t{shown}"));
                (address, left) = (address + length, left - units);
            }
            Ok(())
        })
    }

    pub(super) fn describe_type(&self, text: &str, with_members: bool) -> Result<()> {
        let debug = &self.debuggee.program.debug;
        let ty =
            self.evaluate(text).map(|value| value.ty).or_else(|error| debug.type_named(text).ok_or(error))?;
        let (inner, star) = match *debug[ty].kind() {
            Kind::Pointer { target, .. } => (target, " *"),
            _ => (ty, ""),
        };
        let Kind::Record(record) = debug[inner].kind().clone() else {
            self.say(format!("type = {}", debug.spell(if with_members { debug[ty].underlying } else { ty })));
            return Ok(());
        };
        let declare = |member: &stockade_inspect::Member| {
            let width = member.bits.map(|bits| format!(" : {}", bits.width)).unwrap_or_default();
            format!("    {}{width};\n", debug.declare(member.ty, member.name.as_deref().unwrap_or_default()))
        };
        let members: String = record.members.iter().map(declare).collect();
        self.say(match with_members {
            true => format!("type = {} {{\n{members}}}{star}", debug.spell(debug[inner].underlying)),
            false => format!("type = {}", debug.spell(ty)),
        });
        Ok(())
    }

    pub(super) fn list(&mut self, place: &str) -> Result<()> {
        let (place, last) =
            place.rsplit_once(',').map_or((place, None), |(place, last)| (place, last.trim().parse().ok()));
        let (path, first) = match self.listed.take().filter(|_| place.is_empty()) {
            Some(next) => next,
            None => {
                let position =
                    || self.positions(place)?.first().copied().ok_or_else(|| "that has no source".to_owned());
                let (path, line) = match self.target(place)? {
                    Target::Line(path, line) if path.is_file() => (path, line),
                    _ => {
                        position().map(|position| (self.debuggee.program.path_at(position), position.line))?
                    }
                };
                (path, line.saturating_sub(if last.is_some() { 0 } else { LINES_LISTED / 2 }).max(1))
            }
        };
        let (lines, end) = (sources::lines_of(&path), last.unwrap_or(first.saturating_add(LINES_LISTED - 1)));
        lines.first().ok_or_else(|| format!("cannot read {}", path.display()))?;
        self.listed = Some((path, end.saturating_add(1)));
        lines.get(first as usize - 1).ok_or_else(|| format!("the file has only {} lines", lines.len()))?;
        (first..=end)
            .zip(&lines[first as usize - 1..])
            .for_each(|(number, line)| self.say(format!("{number}\t{line}")));
        Ok(())
    }

    fn show_line(&mut self) {
        self.listed = None;
        if let Some((position, _)) = self.viewpoint().frame {
            let lines = sources::lines_of(&self.debuggee.program.path_at(position));
            let line = lines.get((position.line as usize).wrapping_sub(1));
            self.say(format!(
                "{}\t{}",
                position.line,
                line.map_or("(the source is not here)", String::as_str)
            ));
        }
    }

    fn describe_frame(&self, frame: &Frame) -> String {
        let program = &self.debuggee.program;
        let Some((position, _)) = frame.viewpoint.frame else {
            let place =
                frame.location(program).map(|(path, line, _)| format!(" at {}:{line}", path.display()));
            return frame.function(program).to_owned() + &place.unwrap_or_default();
        };
        let arguments = self.debuggee.with_reader(|reader| {
            let describe = |(name, value): (String, Result<Value>)| {
                let is_large =
                    value.as_ref().is_ok_and(|it| matches!(program.debug[it.ty].kind(), Kind::Record(_)));
                let text = reader.text_or_reason(&value, Radix::Decimal);
                format!("{name}={}", if is_large && text.len() > 40 { "..." } else { &text })
            };
            Ok(reader
                .locals(frame.viewpoint, |is_argument| is_argument)
                .into_iter()
                .map(describe)
                .collect::<Vec<_>>())
        });
        let (name, file) = (bare_name(frame.function(program)), &program.map.files[position.file as usize]);
        format!("{name} ({}) at {file}:{}", arguments.unwrap_or_default().join(", "), position.line)
    }

    fn list_threads(&self) -> usize {
        let show = |(id, name): (u32, String)| {
            let frames = self.debuggee.frames(id).unwrap_or_default();
            let frame = frames.iter().find(|frame| frame.viewpoint.frame.is_some()).or(frames.first());
            let place = frame.map_or("(in the host)".into(), |frame| self.describe_frame(frame));
            self.say(format!("{} {id:<4}{name:<16}{place}", if id == self.thread { '*' } else { ' ' }));
        };
        self.debuggee.threads().into_iter().map(show).count()
    }

    /// Returns how many lines there were.
    fn show_listing(&self, indent: &str, list: impl FnOnce(&Reader) -> Listing) -> Result<usize> {
        self.debuggee.with_reader(|reader| {
            let show = |(name, value)| {
                self.say(format!("{indent}{name} = {}", reader.text_or_reason(&value, Radix::Decimal)))
            };
            Ok(list(reader).into_iter().map(show).count())
        })
    }

    fn evaluate(&self, text: &str) -> Result<Value> {
        self.debuggee.with_reader(|reader| reader.evaluate(text, self.viewpoint(), &self.history))
    }
}

fn split_format(arguments: &str) -> (&str, &str) {
    arguments.strip_prefix('/').map_or(("", arguments), |rest| rest.split_once(' ').unwrap_or((rest, "")))
}

fn formatted(reader: &Reader, value: &Value, format: &str) -> Result<String> {
    match format.chars().next() {
        Some(style) if reader.inspect().integer(value).is_some() => in_style(reader, value, style, false),
        Some('x') => Ok(reader.text(value, Radix::Hexadecimal)),
        _ => Ok(reader.text(value, Radix::Decimal)),
    }
}

/// A number in one of gdb's formats.
fn in_style(reader: &Reader, value: &Value, style: char, is_padded: bool) -> Result<String> {
    if matches!(style, 'f' | 's') {
        return Ok(reader.text(value, Radix::Decimal));
    }
    let number = reader.inspect().integer(value).ok_or_else(|| unreadable(value))?;
    let size = reader.program.debug[value.ty].size.clamp(1, 16) as usize;
    let (spare, padding) = (128 - 8 * size, if is_padded { size } else { 0 });
    let bits = (number << spare).cast_unsigned() >> spare;
    Ok(match style {
        'x' | 'a' => format!("0x{bits:0width$x}", width = 2 * padding),
        't' => format!("{bits:0width$b}", width = 8 * padding),
        'o' => format!("0{bits:o}"),
        'u' => bits.to_string(),
        'd' => (number << spare >> spare).to_string(),
        'c' => format!("{} '{}'", number as i8, (number as u8).escape_ascii()),
        _ => return Err(format!("there is no format `{style}`; use x, d, u, o, t, c, f or s")),
    })
}
