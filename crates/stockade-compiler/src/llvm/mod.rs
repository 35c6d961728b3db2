//! A thin layer over LLVM's C API, and the only `unsafe` in the compiler.
//!
//! Handles are plain copies of LLVM's pointers. Contexts are never freed, and a pass does not use a
//! value after it erases it. The compiler is a process of its own and is not trusted, so a slip here
//! ends one compile and nothing else.

/// Calls into LLVM.
macro_rules! llvm {
    ($call:expr) => {{
        // SAFETY: the arguments are live handles of the kind that the function asks for (see the module's
        // docs), or pointers and lengths of Rust values that outlive the call.
        unsafe { $call }
    }};
}

mod attributes;
mod builder;
mod debug_info;
mod function;
mod memory;
mod module;
mod target;
mod types;
mod value;

use std::ffi::{CStr, CString, c_char};

pub use attributes::Place;
pub use builder::Builder;
pub use debug_info::{Node, VariableRecord};
pub use function::Block;
pub use llvm_sys::{
    LLVMIntPredicate as Predicate, LLVMLinkage as Linkage, LLVMOpcode as Opcode,
    LLVMTailCallKind as TailCall, LLVMTypeKind as TypeKind,
};
pub use memory::set_options;
pub use module::{Context, Module};
pub use target::{DataLayout, TRIPLE, TargetMachine, UNKNOWN_PROCESSOR, host_processor, initialise};
pub use types::Type;
pub use value::Value;

const NO_NAME: *const c_char = c"".as_ptr();

fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "")).unwrap_or_default()
}

/// Copies text that LLVM owns.
fn borrowed_text(start: *const c_char, length: usize) -> String {
    if start.is_null() {
        return String::new();
    }
    String::from_utf8_lossy(llvm!(std::slice::from_raw_parts(start.cast(), length))).into_owned()
}

fn borrowed_c_text(text: *const c_char) -> String {
    if text.is_null() { String::new() } else { llvm!(CStr::from_ptr(text)).to_string_lossy().into_owned() }
}

/// Copies and frees text that LLVM handed over.
fn owned_text(text: *mut c_char) -> String {
    let copy = borrowed_c_text(text);
    llvm!(llvm_sys::core::LLVMDisposeMessage(text));
    copy
}

/// Collects one of LLVM's linked lists, so that the caller can change it while it loops.
fn linked_list<P, T>(first: *mut P, next: impl Fn(*mut P) -> *mut P, wrap: impl Fn(*mut P) -> T) -> Vec<T> {
    let present = |item: *mut P| (!item.is_null()).then_some(item);
    std::iter::successors(present(first), |&item| present(next(item))).map(wrap).collect()
}

/// Collects a list that LLVM writes into the caller's array.
fn filled_array<P, T>(length: u32, fill: impl FnOnce(*mut *mut P), wrap: impl Fn(*mut P) -> T) -> Vec<T> {
    let mut items = vec![std::ptr::null_mut(); length as usize];
    fill(items.as_mut_ptr());
    items.into_iter().map(wrap).collect()
}
