//! Rewrites LLVM's assembly into the forms that the verifier accepts.
//!
//! The text is LLVM's own, one statement on each line: it parses inline assembly and prints it again.

mod instructions;
mod operands;

use std::fmt::Write as _;

use anyhow::{Context as _, Result};
use rustc_hash::FxHashMap;
use stockade_image::abi::Marker;

use crate::link::{CONSTANTS_SECTION, JUMPS_SECTION, UNWIND_SECTION};
use crate::lower::LabelCounts;
use crate::prepare::names;

pub fn confine(assembly: &str, labels: &LabelCounts, weak_references: &[String]) -> Result<String> {
    let mut rewriter = Rewriter {
        output: String::with_capacity(assembly.len() + assembly.len() / 4),
        labels,
        table_lengths: jump_table_lengths(assembly),
        function: Function::default(),
        prefixes: Vec::new(),
        in_inline_assembly: false,
        last_alignment: "",
        last_section: "",
        last_file: "1",
        root_file: None,
        next_number: 0,
    };
    for symbol in weak_references {
        writeln!(rewriter.output, ".weak {symbol}")?;
    }
    for line in assembly.lines() {
        rewriter.line(line.trim()).with_context(|| names::cannot_confine(rewriter.function.name))?;
    }
    Ok(rewriter.output)
}

/// The assembly for a marker.
pub fn marker_text(marker: Marker) -> String {
    let [first, second, third] = marker.encoding();
    format!(".byte {first}, {second}, {third}")
}

struct Rewriter<'a> {
    output: String,
    labels: &'a LabelCounts,
    table_lengths: FxHashMap<&'a str, usize>,
    function: Function<'a>,
    /// Those that wait for their instruction, such as `lock`.
    prefixes: Vec<&'a str>,
    in_inline_assembly: bool,
    last_alignment: &'a str,
    last_section: &'a str,
    last_file: &'a str,
    /// The name of file 0.
    root_file: Option<&'a str>,
    /// For labels and sections of our own.
    next_number: usize,
}

#[derive(Default)]
struct Function<'a> {
    name: &'a str,
    section: &'a str,
    personality: Option<&'a str>,
    exception_table: Option<&'a str>,
    /// Where failed checks go. Each has its own, so that a report can name the place.
    traps: String,
}

impl<'a> Rewriter<'a> {
    fn line(&mut self, line: &'a str) -> Result<()> {
        let first_word = line.split([' ', '\t']).next().unwrap_or_default();
        match first_word {
            "" => {}
            "#APP" | "#NO_APP" => self.in_inline_assembly = first_word == "#APP",
            _ if first_word.starts_with('#') => {}
            _ if first_word.ends_with(':') => self.label(first_word)?,
            _ if first_word.starts_with('.') => self.directive(first_word, line)?,
            _ if line[first_word.len()..].starts_with(" = ") => self.emit(line),
            _ => self.instruction(line)?,
        }
        Ok(())
    }

    fn label(&mut self, label: &str) -> Result<()> {
        // Each of these tables has its own place in the image, and is dropped with its function.
        if label.starts_with(".LCPI") {
            self.start_section(CONSTANTS_SECTION, self.last_alignment)?;
        } else if label.starts_with(".LJTI") {
            self.start_section(JUMPS_SECTION, ".p2align 3")?;
        } else if label.starts_with("GCC_except_table") {
            self.start_section(".rodata.exceptions", ".p2align 2")?;
        } else if label.starts_with(".Lfunc_end") {
            self.end_function()?;
        }
        self.emit(label);
        Ok(())
    }

    fn directive(&mut self, name: &str, line: &'a str) -> Result<()> {
        let mut arguments = line[name.len()..].split([',', ' ', '\t']).filter(|word| !word.is_empty());
        let (first, second) = (arguments.next().unwrap_or_default(), arguments.next());
        match name {
            ".section" => self.last_section = first,
            ".p2align" => self.last_alignment = line,
            ".type" if second == Some("@function") => {
                self.function = Function { name: first, section: self.last_section, ..Function::default() };
            }
            ".file" if first.parse::<u32>().is_ok() => {
                self.last_file = first;
                return Ok(self.source_file(first, line)?);
            }
            // For code with no line, LLVM names file 1, whether or not there is one.
            ".loc" if (first, second) == ("1", Some("0")) => {
                return Ok(writeln!(self.output, ".loc {} 0 0 is_stmt 0", self.last_file)?);
            }
            ".cfi_personality" => self.function.personality = second,
            ".cfi_lsda" => self.function.exception_table = second,
            _ => {}
        }
        // The verifier's frame map takes the place of call-frame information.
        if !name.starts_with(".cfi_") {
            self.emit(line);
        }
        Ok(())
    }

    /// The assembler gives no number to a file that has the name of file 0, as `./a.c` makes it.
    fn source_file(&mut self, number: &str, line: &'a str) -> std::fmt::Result {
        let (start, name) = line.rsplit_once(" \"").unwrap_or((line, ""));
        let bare_name = name.rsplit_once('"').map(|(name, _)| name);
        if number == "0" {
            self.root_file = bare_name;
        } else if bare_name.is_some() && bare_name == self.root_file {
            let detour = if name.starts_with('/') { "/." } else { "./" };
            return writeln!(self.output, "{start} \"{detour}{name}");
        }
        writeln!(self.output, "{line}")
    }

    fn end_function(&mut self) -> Result<()> {
        let function = std::mem::take(&mut self.function);
        self.output += &function.traps;
        if self.labels.contains_key(function.name) {
            // The linker points the label table's empty entries at the last instruction.
            self.emit(&marker_text(Marker::BadJump));
        }
        if let (Some(personality), Some(table)) = (function.personality, function.exception_table) {
            let section = function.section;
            writeln!(
                self.output,
                ".pushsection {UNWIND_SECTION}{section},\"a\"\n.long {personality}, {table}\n.popsection"
            )?;
        }
        Ok(())
    }

    fn start_section(&mut self, kind: &str, alignment: &str) -> std::fmt::Result {
        let number = self.fresh_number();
        writeln!(self.output, ".section {kind}.{number},\"a\"\n{alignment}")
    }

    /// A label at the end of the function, where `marker` traps.
    fn trap_label(&mut self, marker: Marker) -> String {
        let label = format!(".Ltrap.{}", self.fresh_number());
        self.function.traps += &format!("{label}:\n{}\n", marker_text(marker));
        label
    }

    fn fresh_number(&mut self) -> usize {
        self.next_number += 1;
        self.next_number
    }

    fn emit(&mut self, line: &str) {
        self.output += line;
        self.output.push('\n');
    }
}

fn jump_table_lengths(assembly: &str) -> FxHashMap<&str, usize> {
    let measure = |(at, _)| {
        let mut lines = assembly[at + 1..].lines();
        let label = lines.next()?.split(':').next()?;
        Some((label, lines.take_while(|line| line.trim_start().starts_with(".quad")).count()))
    };
    assembly.match_indices("\n.LJTI").filter_map(measure).collect()
}
