//! A report as text for a terminal.

use std::fmt::{self, Display, Formatter};

use super::{CrashReport, GuestFrame, Step, ThreadLocal, ThreadReport};
use crate::text::{count, size_in_words};

const MAX_OTHER_THREADS: usize = 16;
const MAX_SHORT_FRAMES: usize = 8;
const MAX_NUMBERS_IN_GROUP: usize = 8;
const MAX_THREAD_LOCALS: usize = 40;
/// A longer cell spoils only its own row.
const MAX_COLUMN_WIDTH: usize = 36;
const DUMP_WIDTH: usize = 16;
const MAX_DUMP_ROWS: usize = 4;

impl Display for CrashReport {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        if let Some(fault) = &self.fault {
            writeln!(out, "Address {:#x}: {}", fault.address, fault.region)?;
        }
        let Some((first, others)) = self.threads.split_first() else { return Ok(()) };
        write!(out, "\n{first}")?;
        // The workers of a pool all wait in one place.
        let groups: Vec<_> = others.chunk_by(|one, next| one.backtrace == next.backtrace).collect();
        for group in groups.iter().take(MAX_OTHER_THREADS) {
            write_short_backtrace(out, group)?;
        }
        match groups.iter().skip(MAX_OTHER_THREADS).map(|group| group.len() as u64).sum() {
            0 => Ok(()),
            rest => writeln!(out, "\nThe full report has {}.", count(rest, "more thread")),
        }
    }
}

impl Display for ThreadReport {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        writeln!(out, "Thread {}{}:", self.number, if self.has_crashed { " (crashed)" } else { "" })?;
        let mut number = 0;
        for step in &self.backtrace {
            match step {
                Step::Guest(frame) => {
                    writeln!(out, "  {:<4}{frame}", format!("#{number} "))?;
                    frame.source.iter().try_for_each(|source| writeln!(out, "        | {source}"))?;
                }
                Step::Host { function } => writeln!(out, "  {:<4}[host] {function}", format!("#{number} "))?,
                Step::Repeated { frames: 1, times } => {
                    writeln!(out, "      ... this frame repeats {times} more times")?
                }
                Step::Repeated { frames, times } => {
                    writeln!(out, "      ... these {frames} frames repeat {times} more times")?
                }
                Step::Omitted { frames } => {
                    writeln!(out, "      ... {} omitted", count(*frames as u64, "call"))?
                }
            }
            number += match step {
                Step::Repeated { frames, times } => frames * times,
                Step::Omitted { frames } => *frames,
                _ => 1,
            };
        }
        write_thread_locals(out, self)
    }
}

impl Display for GuestFrame {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        write!(out, "{}{}", self.function, if self.is_inlined { " (inlined)" } else { "" })?;
        let Some((file, line)) = self.file.as_deref().zip(self.line) else { return Ok(()) };
        // Rust's own files lie below the hash of its version.
        let in_rust = file.strip_prefix("/rustc/").and_then(|rest| rest.split_once('/'));
        write!(out, " at {}:{line}", in_rust.map_or(file, |(_, file)| file))
    }
}

/// The program's own frames, and the library function that they called. With none known, the innermost.
fn write_short_backtrace(out: &mut Formatter, group: &[ThreadReport]) -> fmt::Result {
    let numbers: Vec<_> =
        group.iter().take(MAX_NUMBERS_IN_GROUP).map(|thread| thread.number.to_string()).collect();
    write!(out, "\nThread{} {}", if group.len() == 1 { "" } else { "s" }, numbers.join(", "))?;
    match group.len() - numbers.len() {
        0 => writeln!(out, ":")?,
        rest => writeln!(out, " and {rest} more:")?,
    }
    let all: Vec<_> = group.iter().take(1).flat_map(ThreadReport::frames).collect();
    let frames: Vec<_> = match all.iter().position(|frame| frame.is_own()) {
        Some(first) => {
            all[..first].last().into_iter().chain(all.iter().filter(|frame| frame.is_own())).collect()
        }
        None => all.iter().collect(),
    };
    frames.iter().take(MAX_SHORT_FRAMES).try_for_each(|frame| writeln!(out, "      {frame}"))?;
    if frames.len() > MAX_SHORT_FRAMES { writeln!(out, "      ...") } else { Ok(()) }
}

fn write_thread_locals(out: &mut Formatter, thread: &ThreadReport) -> fmt::Result {
    let own: Vec<_> = thread.thread_locals.iter().filter(|local| !local.is_from_library).collect();
    if own.is_empty() {
        return Ok(());
    }
    let row = |local, prefix| (cells(local, prefix), Some(local));
    let mut rows = vec![(["offset", "size", "name", "type", "value"].map(str::to_owned), None)];
    for local in own.iter().take(MAX_THREAD_LOCALS) {
        rows.push(row(local, ""));
        rows.extend(local.members.iter().map(|member| row(member, "  .")));
    }
    let width = |column: usize| {
        let lengths = rows.iter().map(|(cells, _)| cells[column].chars().count());
        lengths.filter(|&length| length <= MAX_COLUMN_WIDTH).max().unwrap_or(0)
    };
    let [first, second, third, fourth] = [0, 1, 2, 3].map(width);
    writeln!(out, "\nThread-locals of thread {}:", thread.number)?;
    for ([offset, size, name, ty, value], local) in &rows {
        let line = format!("  {offset:>first$}  {size:second$}  {name:third$}  {ty:fourth$}  {value}");
        writeln!(out, "{}", line.trim_end())?;
        local
            .filter(|local| local.value.is_none())
            .into_iter()
            .try_for_each(|local| write_dump(out, local))?;
    }
    match own.len().saturating_sub(MAX_THREAD_LOCALS) {
        0 => Ok(()),
        rest => writeln!(out, "  The full report has {rest} more."),
    }
}

fn cells(local: &ThreadLocal, prefix: &str) -> [String; 5] {
    [
        local.offset.to_string(),
        size_in_words(local.bits),
        format!("{prefix}{}", local.name),
        local.type_name.clone().unwrap_or_else(|| "?".to_owned()),
        local.value.clone().unwrap_or_default(),
    ]
}

fn write_dump(out: &mut Formatter, block: &ThreadLocal) -> fmt::Result {
    for (index, row) in block.bytes.chunks(DUMP_WIDTH).take(MAX_DUMP_ROWS).enumerate() {
        let digits: String = row.iter().map(|byte| format!("{byte:02x} ")).collect();
        let letter =
            |&byte: &u8| if byte == b' ' || byte.is_ascii_graphic() { char::from(byte) } else { '.' };
        let letters: String = row.iter().map(letter).collect();
        writeln!(
            out,
            "        {:04x}  {digits:width$} |{letters}|",
            index * DUMP_WIDTH,
            width = 3 * DUMP_WIDTH
        )?;
    }
    match block.size.saturating_sub((DUMP_WIDTH * MAX_DUMP_ROWS) as u64) {
        0 => Ok(()),
        rest => writeln!(out, "        ... {}", count(rest, "more byte")),
    }
}
