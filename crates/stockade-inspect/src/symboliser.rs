//! From a code offset to functions, files and lines.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use stockade_image::{Callee, CodeOffset, FunctionIndex, Gate, abi};

use crate::dwarf::{Entry, Offset};
use crate::{DebugInfo, text};

/// For one function.
const MAX_RANGES: usize = 1 << 20;

/// A function that is running at some instruction.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Frame {
    /// Demangled, and safe to print.
    pub function: String,
    /// Where in that function.
    pub location: Option<Location>,
    /// Whether its code is a part of the next frame's.
    pub is_inlined: bool,
}

/// A place in the source.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Location {
    /// What the debug information claims: escape it before printing, and never open it on its word.
    pub file: Arc<Path>,
    /// From 1.
    pub line: u32,
    /// From 1, or 0 if it is not known.
    pub column: u32,
}

pub(crate) struct InlinedCall {
    range: Range<CodeOffset>,
    entry: Offset,
    depth: usize,
}

impl DebugInfo {
    /// The functions that the instruction at `offset` belongs to, innermost first. Without DWARF that is
    /// one frame with the symbol's name. For a return address, ask about the byte before it.
    pub fn frames_at(&self, offset: CodeOffset) -> Vec<Frame> {
        let Some(index) = self.code.function_at(offset) else { return Vec::new() };
        let symbol_name = || self.function_name(index);
        let Some(function) = self.function_entry(index) else {
            return vec![Frame { function: symbol_name(), location: None, is_inlined: false }];
        };
        let calls = self.inlined_calls[index.0 as usize].get_or_init(|| inlined_calls(&function));
        let mut chain: Vec<&InlinedCall> = Vec::new();
        for call in calls.iter().filter(|call| call.range.contains(&offset)) {
            if chain.last().is_none_or(|outer| outer.depth < call.depth) {
                chain.push(call);
            }
        }

        let lines = self.dwarf().line_table(function.unit);
        let start = chain.last().map_or(self.code.functions[index.0 as usize].start, |call| call.range.start);
        let mut location = lines.and_then(|lines| lines.location(offset, start));
        let mut frames = Vec::new();
        for call in chain.iter().rev().filter_map(|call| self.dwarf().entry(call.entry)) {
            let function = source_name(&call).unwrap_or_else(|| "(unnamed)".to_owned());
            frames.push(Frame { function, location, is_inlined: true });
            let number = |name| u32::try_from(call.number(name)?).ok();
            location = lines.and_then(|lines| {
                Some(Location {
                    file: lines.file(call.number(gimli::DW_AT_call_file)?)?.clone(),
                    line: number(gimli::DW_AT_call_line).filter(|&line| line != 0)?,
                    column: number(gimli::DW_AT_call_column).unwrap_or(0),
                })
            });
        }
        // A mangled symbol says most. In C the symbol may have a suffix that the optimiser added.
        let is_mangled = self
            .function_symbol(index)
            .is_some_and(|symbol| symbol.starts_with("_Z") || symbol.starts_with("_R"));
        let name = if is_mangled { None } else { source_name(&function) };
        frames.push(Frame { function: name.unwrap_or_else(symbol_name), location, is_inlined: false });
        frames
    }

    /// The demangled symbol, safe to print. This reads no DWARF.
    pub fn function_name(&self, index: FunctionIndex) -> String {
        self.function_symbol(index).map_or_else(|| format!("function {}", index.0), text::demangle)
    }

    /// The name of what a function pointer calls: a guest function or an import.
    pub fn callee_name(&self, pointer: u64) -> Option<String> {
        let distance = u64::from(pointer as u32).checked_sub(abi::function_pointer(0))?;
        match *self.code.function_table.get(distance as usize / 8).filter(|_| distance.is_multiple_of(8))? {
            Callee::Function(index) => Some(self.function_name(index)),
            Callee::Gate(index) => {
                let (Gate::Service(name) | Gate::Import(name)) = self.code.gates.get(index.0 as usize)?;
                Some(text::demangle(name))
            }
        }
    }

    pub(crate) fn function_entry(&self, index: FunctionIndex) -> Option<Entry<'_>> {
        let start = self.code.functions.get(index.0 as usize)?.start;
        self.dwarf().entry(*self.dwarf().index.functions.get(&start)?)
    }

    fn function_symbol(&self, index: FunctionIndex) -> Option<&str> {
        self.symbols.functions.get(index.0 as usize).map(String::as_str)
    }
}

/// Outer calls come before those inside them.
fn inlined_calls(function: &Entry) -> Vec<InlinedCall> {
    let is_call = |tag| tag == gimli::DW_TAG_inlined_subroutine;
    let (mut calls, mut budget, mut walk) = (Vec::new(), MAX_RANGES, function.walk());
    while let Some(entry) = walk.as_mut().and_then(|walk| walk.next(|tag, _| is_call(tag))) {
        if is_call(entry.tag()) && entry.depth() < crate::dwarf::MAX_DEPTH {
            let ranges = entry.code_ranges(&mut budget).into_iter().flatten();
            calls.extend(ranges.map(|range| InlinedCall {
                range,
                entry: entry.offset(),
                depth: entry.depth(),
            }));
        }
    }
    calls
}

fn source_name(function: &Entry) -> Option<String> {
    let linkage_name = function.with_origins().find_map(|entry| entry.linkage_name());
    linkage_name.map(|symbol| text::demangle(&symbol)).or_else(|| function.qualified_name())
}
