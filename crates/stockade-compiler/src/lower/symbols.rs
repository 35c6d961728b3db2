//! Gives each function and variable a section of its own and a fixed address.

use crate::link::is_array_section;
use crate::llvm::{Linkage, Module, Value};

/// The linker keeps or drops whole sections.
pub fn assign_sections(module: &Module) {
    for (index, symbol) in module.symbols().into_iter().enumerate() {
        if symbol.is_declaration()
            || symbol.is_alias()
            || (symbol.is_variable() && is_array_section(&symbol.section()))
        {
            continue;
        }
        if symbol.linkage() == Linkage::LLVMCommonLinkage {
            symbol.set_linkage(Linkage::LLVMWeakAnyLinkage);
        }
        symbol.set_section(&format!("{}.{index}", section_kind(symbol)));
    }
}

fn section_kind(symbol: Value) -> &'static str {
    if symbol.is_function() {
        return ".text";
    }
    match (symbol.is_thread_local(), symbol.initialiser().is_some_and(Value::is_zero_or_undefined)) {
        (true, true) => ".tbss",
        (true, false) => ".tdata",
        _ if symbol.is_read_only() => ".rodata",
        (false, true) => ".bss",
        (false, false) => ".data",
    }
}

/// Makes LLVM name every symbol directly. Returns those that may stay undefined: it would reach
/// them through a table, so only the assembler learns that they are weak.
pub fn bind_locally(module: &Module) -> Vec<String> {
    let mut weak_references = Vec::new();
    for symbol in module.symbols() {
        if symbol.linkage() == Linkage::LLVMExternalWeakLinkage {
            symbol.set_linkage(Linkage::LLVMExternalLinkage);
            weak_references.push(symbol.name());
        }
        if !symbol.is_local() {
            symbol.hide();
        }
        if symbol.is_thread_local() {
            symbol.make_static_thread_local();
        }
    }
    weak_references
}
