//! Keeps heap blocks from the optimiser, and tells the runtime where the user's code asks for them.

use rustc_hash::FxHashSet;

use super::runtime::{self, Runtime, is_library_function, symbol_name};
use crate::llvm::{Builder, Module, Place, Value};

/// The optimiser knows these by name, and all of C++'s by the starts in [`CXX_ALLOCATORS`].
const C_ALLOCATORS: &str =
    "aligned_alloc calloc memalign malloc posix_memalign pvalloc strdup strndup valloc";
const C_RELEASERS: &str = "free realloc reallocarray";
const CXX_ALLOCATORS: [&str; 4] = ["_Znw", "_Zna", "_Zdl", "_Zda"];
/// With all of C++'s, these are the sysroot's functions that allocate or free for their caller.
const OTHER_USERS: &str = "__cxa_allocate_exception __cxa_end_catch asprintf closedir fclose fdopen fopen \
    freeaddrinfo get_current_dir_name getaddrinfo getcwd getdelim getline open_memstream opendir realpath \
    scandir vasprintf wcsdup";

/// The value of the `memory` attribute for a call that touches nothing that the program can see.
const ONLY_HIDDEN_MEMORY: u64 = 0b11 << 2;

/// The optimiser deletes a store to a block that it knows is never read, and a block with only such stores.
pub fn hide_allocators(module: &Module) {
    for function in module.functions() {
        let name = function.name();
        let is_known = function.is_declaration() && is_allocator(&name);
        if !is_known && function.attribute(Place::Function, "allockind").is_none() {
            continue;
        }
        for site in [vec![function], calls_of(function)].concat() {
            for keyword in ["allockind", "allocsize", "builtin", "memory"] {
                site.remove_keyword(Place::Function, keyword);
            }
            site.remove_text_key("alloc-family");
            site.remove_keyword(Place::Result, "noalias");
        }
        function.add_keyword("nobuiltin");
        if is_listed(C_ALLOCATORS, &name) {
            function.add_keyword("nofree");
        }
    }
}

/// Marks each call by which the user's code enters a library that may allocate or free.
pub fn note_sites(module: &Module, runtime: &mut Runtime) {
    let declared = module.functions().into_iter().filter(|function| function.is_declaration());
    let mut pending: Vec<_> = declared
        .filter(|function| {
            let name = function.name();
            is_allocator(&name) || is_listed(OTHER_USERS, &name) || name.starts_with("_Z")
        })
        .collect();
    let is_behind_pointer = pending
        .iter()
        .any(|&function| is_allocator(&function.name()) && calls_of(function).len() < function.users().len());
    let (mut reached, mut calls) = (FxHashSet::default(), Vec::new());
    while let Some(function) = pending.pop() {
        // Every panic allocates, and nearly everything can panic.
        if function.attribute(Place::Function, "noreturn").is_some() {
            continue;
        }
        for call in calls_of(function) {
            let caller = call.block().function();
            if !is_library_function(caller) {
                calls.push(call);
            } else if reached.insert(caller) {
                pending.push(caller);
            }
        }
    }
    if is_behind_pointer {
        let users = module.defined_functions().into_iter().filter(|&function| !is_library_function(function));
        let is_indirect = |call: &Value| call.is_function_call() && !call.callee().is_constant();
        calls.extend(users.flat_map(Value::instructions).filter(is_indirect));
    }
    let context = module.context();
    let note = module.function_named(&symbol_name("note"), context.void().function(&[context.pointer()]));
    note.add_attribute(Place::Function, context.number_attribute("memory", ONLY_HIDDEN_MEMORY));
    ["nofree", "nosync", "nounwind", "willreturn"].into_iter().for_each(|keyword| note.add_keyword(keyword));
    for call in calls {
        Builder::before(call).call(context.void(), note, &[runtime.site(runtime::place_of(call), true)]);
    }
}

/// Turns the marks into stores, which would have hindered the optimiser more.
pub fn store_sites(module: &Module, runtime: &Runtime) {
    for note in module.symbol_named(&symbol_name("note")).map(calls_of).unwrap_or_default() {
        let builder = Builder::before(note);
        let site =
            builder.cast(crate::llvm::Opcode::LLVMPtrToInt, note.operand(0), builder.context.integer(32));
        builder.store(site, runtime.thread_local("site"), 4);
        note.erase();
    }
}

pub fn calls_of(function: Value) -> Vec<Value> {
    function.users().into_iter().filter(|user| user.is_call() && user.callee() == function).collect()
}

fn is_allocator(name: &str) -> bool {
    is_listed(C_ALLOCATORS, name)
        || is_listed(C_RELEASERS, name)
        || CXX_ALLOCATORS.iter().any(|start| name.starts_with(start))
}

fn is_listed(list: &str, name: &str) -> bool {
    list.split_whitespace().any(|listed| listed == name)
}
