//! The rules for the tables that come with the code. Later passes rely on them.

use std::ops::Range;

use stockade_image::{Callee, Code, CodeOffset, Function, GateIndex, abi};

use crate::rejection::{Rule, require};

/// Keeps every offset, and the dispatch table's placeholder plus its size, within 31 bits.
pub(crate) const MAX_PART_SIZE: u64 = 512 << 20;

pub(crate) fn check(code: &Code) -> Result<(), Rule> {
    let sizes = [
        code.bytes.len() as u64,
        code.constants.len() as u64,
        code.gates.len() as u64 * abi::GATE_SIZE as u64,
        code.function_table_span() + 8 * code.jump_targets.len() as u64,
    ];
    require(sizes.iter().all(|&size| size <= MAX_PART_SIZE), Rule::TooLarge)?;

    let mut end = 0;
    for function in &code.functions {
        require(function.size > 0 && u64::from(function.start.0) >= end, Rule::FunctionExtents)?;
        end = u64::from(function.start.0) + u64::from(function.size);
    }
    require(end <= code.bytes.len() as u64, Rule::FunctionExtents)?;

    let exists = |callee: &Callee| match callee {
        Callee::Function(function) => (function.0 as usize) < code.functions.len(),
        Callee::Gate(gate) => (gate.0 as usize) < code.gates.len(),
    };
    require(code.function_table.iter().all(exists), Rule::FunctionTable)?;
    require(code.jump_targets.iter().all(|target| (target.0 as usize) < code.bytes.len()), Rule::JumpTable)?;

    let mut end = CodeOffset(0);
    for sites in &code.call_sites {
        let function = code.function_at(sites.start).and_then(|index| code.functions.get(index.0 as usize));
        let extent = extent(*function.ok_or(Rule::CallSites)?);
        let in_order = end <= sites.start && sites.start <= sites.end;
        require(
            in_order && sites.end.0 <= extent.end && extent.contains(&sites.landing_pad.0),
            Rule::CallSites,
        )?;
        end = sites.end;
    }
    Ok(())
}

/// The offsets that `function` covers.
pub(crate) fn extent(function: Function) -> Range<u32> {
    function.start.0..function.start.0.saturating_add(function.size)
}

/// Where the call that returns to `return_point` unwinds to.
pub(crate) fn landing_pad(code: &Code, return_point: CodeOffset) -> Option<CodeOffset> {
    let sites = code.call_sites.get(code.call_sites.partition_point(|sites| sites.end < return_point))?;
    (sites.start < return_point).then_some(sites.landing_pad)
}

/// The gate that starts at `target`, counted from the first byte of code.
pub(crate) fn gate_at(code: &Code, target: i64) -> Option<GateIndex> {
    let gate = GateIndex(u32::try_from(-(target / abi::GATE_SIZE) - 1).ok()?);
    (gate.offset() == target && (gate.0 as usize) < code.gates.len()).then_some(gate)
}
