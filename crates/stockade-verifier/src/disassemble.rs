//! Machine code as text, in AT&T syntax.

use std::fmt::Write;

use iced_x86::{Formatter, GasFormatter, Instruction};
use stockade_image::abi::Marker;
use stockade_image::{Code, CodeOffset, FunctionIndex, Gate};

use crate::{scan, tables};

/// One instruction of a listing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    /// Where it starts.
    pub offset: CodeOffset,
    /// Its size in bytes.
    pub length: usize,
    /// The instruction, then a comment that names its callee or its marker. Control characters are escaped.
    pub text: String,
}

/// Lists `function`, whether or not it would verify. `names` has a name for each function, or is empty.
pub fn disassemble(code: &Code, function: FunctionIndex, names: &[String]) -> Vec<Line> {
    let mut formatter = formatter();
    let line = |instruction: Instruction| {
        let mut text = format(&mut formatter, &instruction);
        if let Some(comment) = comment(code, &instruction, names) {
            // Writing to a string cannot fail.
            let _ = write!(text, "  # {}", comment.escape_debug());
        }
        Line { offset: CodeOffset(instruction.ip32()), length: instruction.len(), text }
    };
    instructions(code, function).map(line).collect()
}

pub(crate) fn instruction_text(code: &Code, function: FunctionIndex, offset: CodeOffset) -> String {
    let instruction = instructions(code, function).find(|instruction| instruction.ip32() == offset.0);
    format(&mut formatter(), &instruction.unwrap_or_default())
}

fn instructions(code: &Code, function: FunctionIndex) -> impl Iterator<Item = Instruction> {
    let function = code.functions.get(function.0 as usize);
    function
        .into_iter()
        .flat_map(|&function| scan::decoder(scan::function_bytes(code, function), function.start))
}

fn formatter() -> GasFormatter {
    let mut formatter = GasFormatter::new();
    let options = formatter.options_mut();
    options.set_uppercase_hex(false);
    options.set_branch_leading_zeros(false);
    options.set_space_after_operand_separator(true);
    options.set_show_useless_prefixes(true);
    options.set_rip_relative_addresses(true);
    formatter
}

fn format(formatter: &mut GasFormatter, instruction: &Instruction) -> String {
    let mut text = String::new();
    formatter.format(instruction, &mut text);
    text
}

fn comment(code: &Code, instruction: &Instruction, names: &[String]) -> Option<String> {
    if let Some(marker) = Marker::decode(code.bytes.get(instruction.ip() as usize..)?) {
        return Some(format!("{marker:?}"));
    }
    if !(instruction.is_call_near()
        || instruction.is_jmp_short_or_near()
        || instruction.is_jcc_short_or_near())
    {
        return None;
    }
    let target = instruction.near_branch_target();
    if let Some(gate) = tables::gate_at(code, target.cast_signed()) {
        return Some(match code.gates.get(gate.0 as usize)? {
            Gate::Service(name) => format!("service {name}"),
            Gate::Import(name) => format!("import {name}"),
        });
    }
    let callee = code.functions.binary_search_by_key(&target, |function| function.start.0.into()).ok()?;
    names.get(callee).cloned()
}
