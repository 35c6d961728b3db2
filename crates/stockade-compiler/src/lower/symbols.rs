//! Gives each function and variable a section of its own and a fixed address.

use crate::link::is_array_section;
use crate::llvm::{Linkage, Module, Value};
use crate::prepare::names::UNNAMED_PREFIX;

/// Moves constructors and destructors to the arrays that the guest's start-up code walks.
pub fn list_constructors(module: &Module) {
    const DEFAULT_PRIORITY: u64 = 65535;
    let kinds =
        [("llvm.global_ctors", ".ctors", ".init_array"), ("llvm.global_dtors", ".dtors", ".fini_array")];
    for variable in module.variables() {
        for (list, old_section, section) in kinds {
            if variable.section() == old_section {
                variable.set_section(section);
            } else if variable.name() == list {
                for entry in variable.initialiser().map(Value::operands).unwrap_or_default() {
                    let [priority, function, ..] = entry.operands()[..] else { continue };
                    let slot =
                        module.add_variable(&format!("{UNNAMED_PREFIX}start_up"), function.value_type());
                    slot.set_initialiser(function);
                    slot.set_alignment(8).set_section(&match priority.as_integer() {
                        Some(DEFAULT_PRIORITY) | None => section.to_owned(),
                        Some(priority) => format!("{section}.{priority}"),
                    });
                }
                variable.delete_variable();
                break;
            }
        }
    }
}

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
