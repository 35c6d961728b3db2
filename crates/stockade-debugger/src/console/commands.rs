//! The list of commands, which also gives the help and the completions.

use super::connection::Reply;
use super::{Console, NOT_RUNNING};
use crate::Result;
use crate::engine::Motion;

struct Command {
    /// The first is the full one. Any start of it does too, if no other command starts so.
    names: &'static [&'static str],
    usage: &'static str,
    help: &'static str,
    run: fn(&mut Console, &str) -> Result<()>,
}

macro_rules! commands {
    ($($($name:literal)|+, $usage:literal, $help:literal => $run:expr;)*) => {
        const COMMANDS: &[Command] = &[$(Command { names: &[$($name),+], usage: $usage, help: $help, run: $run }),*];
    };
}

commands! {
    "run" | "r", "[ARGS]", "Run the program from its start" => |it, rest| it.start(rest);
    "start", "[ARGS]", "Run it to the start of main" => |it, rest| {
        it.launched.iter().for_each(|launched| launched.debuggee.stop_on_entry());
        it.start(rest)
    };
    "continue" | "c", "", "Go on; Ctrl-C stops it again" => |it, _| it.go(None).map(drop);
    "next" | "n", "[COUNT]", "Go to the next line, over calls" => |it, rest| it.step(Motion::Over, rest);
    "step" | "s", "[COUNT]", "Go to the next line, into calls" => |it, rest| it.step(Motion::In, rest);
    "finish" | "fin", "", "Go on until the selected frame returns" => |it, _| it.go(Some(Motion::Out)).map(drop);
    "until" | "u" | "advance", "[PLACE]", "Go on to a place, or to a later line" => |it, rest| it.until(rest);
    "kill" | "k", "", "End the program" => |it, _| it.kill().map(|()| it.say("[The program was killed]"));
    "break" | "b" | "br", "[PLACE] [if CONDITION]", "Stop at LINE, FILE:LINE or FUNCTION" => |it, rest| it.add_breakpoint(rest, false);
    "tbreak", "[PLACE] [if CONDITION]", "The same, once" => |it, rest| it.add_breakpoint(rest, true);
    "log", "PLACE TEXT", "Print TEXT there, with each {EXPRESSION}, and go on" => |it, rest| it.add_log_point(rest);
    "watch", "EXPRESSION [if CONDITION]", "Stop when a value changes" => |it, rest| it.add_watchpoint(rest);
    "catch", "throw|off", "Stop at each C++ throw and Rust panic, or no longer" => |it, rest| it.catch(rest);
    "condition", "NUMBER [CONDITION]", "Change a breakpoint's condition" => |it, rest| it.set_condition(rest);
    "ignore", "NUMBER COUNT", "Pass a breakpoint so many times" => |it, rest| it.ignore(rest);
    "delete" | "d", "[NUMBER...]", "Remove breakpoints" => |it, rest| it.switch(rest, None);
    "clear", "[PLACE]", "Remove the breakpoints at a place" => |it, rest| it.clear(rest);
    "disable" | "dis", "[NUMBER...]", "Switch breakpoints off" => |it, rest| it.switch(rest, Some(false));
    "enable", "[NUMBER...]", "Switch them on again" => |it, rest| it.switch(rest, Some(true));
    "backtrace" | "bt" | "where", "[full] [COUNT]", "List the frames" => |it, rest| it.backtrace(rest);
    "frame" | "f", "[NUMBER]", "Select a frame" => |it, rest| it.select_frame(count(rest, it.depth)?);
    "up", "[COUNT]", "Select the caller" => |it, rest| it.select_frame(it.depth.saturating_add(count(rest, 1)?));
    "down", "[COUNT]", "Select the callee" => |it, rest| it.select_frame(it.depth.wrapping_sub(count(rest, 1)?));
    "thread" | "t", "NUMBER | apply all COMMAND", "Select a thread, or do something in each" => |it, rest| it.threads(rest);
    "info" | "i", "TOPIC", "Show args, breakpoints, display, globals, locals, thread-locals or threads" => |it, rest| it.inform(rest);
    "print" | "p", "[/FORMAT] EXPRESSION", "Show a value; the formats are x, d, u, o, t and c" => |it, rest| it.print(rest);
    "set", "var TARGET = VALUE", "Change a variable" => |it, rest| it.set(rest);
    "display", "[/FORMAT] EXPRESSION", "Show a value at each stop" => |it, rest| it.add_display(rest);
    "undisplay", "[NUMBER]", "No longer show it" => |it, rest| it.remove_display(rest);
    "x", "[/COUNT FORMAT SIZE] ADDRESS", "Show memory, as in x/8xb or x/s" => |it, rest| it.examine(rest);
    "whatis", "EXPRESSION", "Show a type's name" => |it, rest| it.describe_type(rest, false);
    "ptype", "EXPRESSION | TYPE", "Show a type's members" => |it, rest| it.describe_type(rest, true);
    "list" | "l", "[PLACE]", "Show the source" => |it, rest| it.list(rest);
    "help" | "h", "[COMMAND]", "Show this" => |it, rest| it.help(rest);
    "quit" | "q" | "exit" | "detach", "", "Leave; a host's isolate runs on" => |it, _| {
        it.is_over = true;
        Ok(())
    };
}

/// An empty line repeats these.
const REPEATED: [&str; 7] = ["continue", "next", "step", "finish", "up", "down", "list"];
pub const TOPICS: [&str; 8] =
    ["args", "breakpoints", "display", "frame", "globals", "locals", "threads", "thread-locals"];

impl Console<'_> {
    pub(super) fn execute(&mut self, line: &str) -> Result<()> {
        let line = if line.trim().is_empty() { self.repeated.clone() } else { line.to_owned() };
        let (word, rest) = split_command(&line);
        if word.is_empty() && (rest.is_empty() || rest.starts_with('#')) {
            return Ok(());
        }
        let command = find(word)?;
        self.repeated =
            REPEATED.into_iter().find(|&name| name == command.names[0]).unwrap_or_default().into();
        (command.run)(self, rest.trim_end())
    }

    pub(super) fn complete(&self, line: &str) -> Reply {
        let (word, rest) = split_command(line);
        let last = rest.rsplit(' ').next().unwrap_or_default();
        let (program, start) = (&self.debuggee.program, line.len() - last.len());
        let among = |start: usize, words: Vec<String>| {
            (start, words.into_iter().filter(|word| word.starts_with(&line[start..])).collect::<Vec<_>>())
        };
        let names = || COMMANDS.iter().map(|command| command.names[0].to_owned()).collect();
        let (start, mut words) = match find(word).map_or("", |command| command.names[0]) {
            _ if line.trim_start() == word => among(line.len() - word.len(), names()),
            "help" => among(start, names()),
            "info" => among(start, TOPICS.map(String::from).into()),
            "catch" => among(start, vec!["throw".into(), "off".into()]),
            "break" | "tbreak" | "until" | "list" | "clear" | "log" if last == rest => {
                let files = program
                    .map
                    .files
                    .iter()
                    .map(|file| format!("{}:", file.rsplit('/').next().unwrap_or(file)));
                let functions = program
                    .function_names()
                    .flat_map(|name| [name.rsplit("::").next().map(String::from), Some(name)]);
                among(start, functions.flatten().chain(files).collect())
            }
            _ => self
                .debuggee
                .with_reader(|reader| Ok(reader.complete(line, self.viewpoint())))
                .unwrap_or_default(),
        };
        words.sort();
        words.dedup();
        Reply::Completions(
            start,
            words.iter().map(|word| stockade_inspect::text::printable_line(word)).collect(),
        )
    }

    fn step(&mut self, motion: Motion, times: &str) -> Result<()> {
        for _ in 0..count(times, 1)? {
            if !self.go(Some(motion))? {
                break;
            }
        }
        Ok(())
    }

    fn threads(&mut self, arguments: &str) -> Result<()> {
        self.is_alive.then_some(()).ok_or(NOT_RUNNING)?;
        let Some(command) = arguments.strip_prefix("apply all ") else {
            self.select_thread(count(arguments, self.thread as usize)? as u32)?;
            self.say(format!("[Switching to thread {}]", self.thread));
            return self.select_frame(self.depth);
        };
        let (thread, depth) = (self.thread, self.depth);
        let outcome = self.debuggee.threads().into_iter().try_for_each(|(id, name)| {
            self.say(format!("\nThread {id} ({name}):"));
            self.select_thread(id).and_then(|()| self.execute(command))
        });
        self.select_thread(thread)?;
        self.depth = depth;
        outcome
    }

    fn help(&self, topic: &str) -> Result<()> {
        let commands = if topic.is_empty() { COMMANDS } else { std::slice::from_ref(find(topic)?) };
        for Command { names, usage, help, .. } in commands {
            self.say(format!("{:<44}{help}", format!("{} {usage}", names.join(", "))));
        }
        Ok(())
    }
}

pub fn count(text: &str, default: usize) -> Result<usize> {
    if text.is_empty() {
        Ok(default)
    } else {
        text.parse().map_err(|_| format!("expected a number, and not `{text}`"))
    }
}

fn split_command(line: &str) -> (&str, &str) {
    let line = line.trim_start();
    let (word, rest) = line.split_at(line.find(|it: char| !it.is_alphabetic()).unwrap_or(line.len()));
    (word, rest.trim_start())
}

fn find(word: &str) -> Result<&'static Command> {
    let exact = COMMANDS.iter().find(|command| command.names.contains(&word));
    let starting: Vec<_> =
        COMMANDS.iter().filter(|command| !word.is_empty() && command.names[0].starts_with(word)).collect();
    match (exact, &starting[..]) {
        (Some(command), _) | (None, &[command]) => Ok(command),
        (None, []) => Err(format!("there is no command `{word}`; try `help`")),
        (None, several) => {
            let names: Vec<_> = several.iter().map(|command| command.names[0]).collect();
            Err(format!("`{word}` could be {}", names.join(" or ")))
        }
    }
}
