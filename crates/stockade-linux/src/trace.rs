//! One line of text for a system call.

use std::cell::Cell;
use std::fmt::{self, Write};

use syscalls::Sysno;

use crate::Refusal;
use crate::dispatch::{self, Argument};
use crate::errno::{self, Result};
use crate::process::Task;

thread_local! {
    /// What the call in progress on this thread was refused.
    static REFUSED: Cell<Option<Refusal>> = const { Cell::new(None) };
}

/// Guest text that cannot steer a terminal or break a line.
pub struct Escaped<'a>(pub &'a [u8]);

/// The start of the line for a call that is about to be made: the thread, the name and the arguments.
#[cold]
pub fn begin(task: &Task, number: u64, arguments: [u64; 6]) -> String {
    REFUSED.take();
    format!("[{}] {}", task.thread_id(), describe_call(task, number, arguments))
}

/// Adds the result, and any grant that was missing.
#[cold]
pub fn finish(line: String, number: u64, result: Result) -> String {
    let outcome = match result {
        Ok(value) if number == libc::SYS_mmap as u64 || number == libc::SYS_mremap as u64 => {
            format!("{value:#x}")
        }
        Ok(value) => value.to_string(),
        Err(error) => match errno::name(error) {
            Some(name) => format!("-1 {name}"),
            None => format!("-1 errno {}", error.raw_os_error()),
        },
    };
    let remark = REFUSED.take().map_or_else(String::new, |refusal| match refusal.option() {
        Some(option) => format!(" (missing grant: {option})"),
        None => " (no grant reaches this)".into(),
    });
    format!("{line} = {outcome}{remark}")
}

/// Adds a refusal to the line of the call in progress.
pub fn note(refusal: &Refusal) {
    REFUSED.set(Some(refusal.clone()));
}

fn describe_call(task: &Task, number: u64, arguments: [u64; 6]) -> String {
    let Some(call) = Sysno::new(number as usize) else {
        return format!("syscall_{number}()");
    };
    let kinds = dispatch::arguments_of(call);
    let arguments: Vec<_> =
        kinds.iter().zip(arguments).map(|(&kind, value)| describe(task, kind, value)).collect();
    format!("{}({})", call.name(), arguments.join(", "))
}

fn describe(task: &Task, kind: Argument, value: u64) -> String {
    match kind {
        Argument::Int if value as i32 == libc::AT_FDCWD => "AT_FDCWD".into(),
        Argument::Int => (value as i32).to_string(),
        Argument::Flags => format!("{:#x}", value as u32),
        Argument::Mode => format!("0{:o}", value as u32),
        Argument::Size => value.to_string(),
        Argument::Offset => (value as i64).to_string(),
        Argument::Pointer => format!("{value:#x}"),
        Argument::Path => match task.get_path(value) {
            Ok(path) => format!("\"{}\"", Escaped(&path)),
            Err(_) => format!("{value:#x}"),
        },
    }
}

impl fmt::Display for Escaped<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        for chunk in self.0.utf8_chunks() {
            for letter in chunk.valid().chars() {
                match letter {
                    '\'' => formatter.write_char(letter)?,
                    _ if letter.is_ascii_control() => write!(formatter, "\\x{:02x}", u32::from(letter))?,
                    _ => write!(formatter, "{}", letter.escape_debug())?,
                }
            }
            write!(formatter, "{}", chunk.invalid().escape_ascii())?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_controls_and_keeps_letters() {
        let text = ["é \"\x1b\u{9b}\u{202e}".as_bytes(), b"\xff"].concat();
        assert_eq!(Escaped(&text).to_string(), r#"é \"\x1b\u{9b}\u{202e}\xff"#);
    }
}
