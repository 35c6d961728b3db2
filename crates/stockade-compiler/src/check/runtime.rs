//! The compiler's side of `guest/checked/checked.h`.

use std::ops::Range;

use rustc_hash::FxHashMap;
use stockade_image::abi::CHECK_PREFIX;

use crate::debug::LIBRARY_FOLDERS;
use crate::llvm::{Builder, Linkage, Module, Node, Opcode, Value};
use crate::prepare::names;

pub const TAG_SHIFT: u64 = 32;
const TAG_COUNT: u64 = 1 << 15;
pub const GLOBAL_TAGS: Range<u64> = 1..6144;
pub const FIRST_STACK_TAG: u64 = 8192;
pub const FIRST_LARGE_STACK_TAG: u64 = 12288;
pub const LARGEST_SMALL_STACK_OBJECT: u64 = 1024;
pub const STACK_HEADER_SIZE: u64 = 16;
/// Of an object whose size is not constant.
pub const VARIABLE_HEADER_SIZE: u64 = 32;

/// A variable in a section gets no tag.
const SITE_SECTION: &str = ".site";

pub struct Runtime<'a> {
    pub module: &'a Module,
    sites: FxHashMap<String, Value>,
}

/// Whether `symbol` is one of the functions that may keep all registers.
pub fn is_runtime_function(symbol: Value) -> bool {
    symbol.is_function() && symbol.name().starts_with(CHECK_PREFIX)
}

pub fn symbol_name(name: &str) -> String {
    format!("{CHECK_PREFIX}{name}")
}

impl<'a> Runtime<'a> {
    pub fn new(module: &'a Module) -> Self {
        Self { module, sites: FxHashMap::default() }
    }

    /// Calls a function that keeps all registers.
    pub fn call(&self, builder: &Builder, name: &str, arguments: &[Value]) {
        let types: Vec<_> = arguments.iter().map(|argument| argument.value_type()).collect();
        let void = builder.context.void();
        let function = self.module.function_named(&symbol_name(name), void.function(&types));
        let call = builder.call(void, function, arguments);
        [function, call].into_iter().for_each(Value::keep_registers);
        ["nounwind", "nomerge"].into_iter().for_each(|keyword| call.add_keyword(keyword));
    }

    /// The address of the two words, a start and an end, that the table has for the tag of `pointer`.
    pub fn bounds_of(&self, builder: &Builder, pointer: Value) -> Value {
        const ENTRY_SHIFT: u64 = 4;
        let context = builder.context;
        let bits = builder.cast(Opcode::LLVMPtrToInt, pointer, context.integer(64));
        let shifted = builder.binary(Opcode::LLVMLShr, bits, context.word(TAG_SHIFT - ENTRY_SHIFT));
        let offset = builder.binary(Opcode::LLVMAnd, shifted, context.word((TAG_COUNT - 1) << ENTRY_SHIFT));
        builder.element_address(context.integer(8), self.variable("bounds"), offset)
    }

    /// A thread-local of 32 bits.
    pub fn thread_local(&self, name: &str) -> Value {
        let variable = self.variable(name);
        variable.make_static_thread_local();
        variable
    }

    fn variable(&self, name: &str) -> Value {
        let (name, content) = (symbol_name(name), self.module.context().integer(8).array(0));
        self.module.symbol_named(&name).unwrap_or_else(|| self.module.add_variable(&name, content))
    }

    /// A `struct site`. The runtime counts in those of calls.
    pub fn site(&mut self, text: String, is_of_call: bool) -> Value {
        let (module, context) = (self.module, self.module.context());
        *self.sites.entry(text).or_insert_with_key(|text| {
            let contents =
                context.constant_struct(&[context.integer(32).zero(), context.constant_c_string(text)]);
            let site = module.add_variable("", contents.value_type());
            site.set_initialiser(contents);
            site.set_linkage(Linkage::LLVMPrivateLinkage);
            site.set_alignment(16).set_section(SITE_SECTION);
            if !is_of_call {
                site.make_read_only();
            }
            site
        })
    }
}

/// Where `instruction` is, in words that can follow a verb. The user's code counts before a library's.
pub fn place_of(instruction: Value) -> String {
    let chain = || std::iter::successors(instruction.source_location(), |location| location.inlined_at());
    let is_users = |location: &Node| location.line() != 0 && !is_in_library(location.scope());
    match chain().find(is_users).or_else(|| chain().find(|location| location.line() != 0)) {
        Some(location) => format!("at {}:{}", file_name(location.scope()), location.line()),
        None => place_of_function(instruction.block().function()),
    }
}

pub fn place_of_function(function: Value) -> String {
    let start =
        function.subprogram().map(|scope| format!(" ({}:{})", file_name(scope), scope.function_line()));
    format!("in {}{}", names::readable(&function.name()), start.unwrap_or_default())
}

/// Whether a function comes from the headers of libc or libc++, or from Rust's standard library.
pub fn is_library_function(function: Value) -> bool {
    // The functions that rustc writes itself, or has merged, have no source.
    function
        .subprogram()
        .map_or_else(|| rustc_demangle::try_demangle(&function.name()).is_ok(), is_in_library)
}

fn is_in_library(scope: Node) -> bool {
    let path = scope.file().map(Node::path).unwrap_or_default();
    LIBRARY_FOLDERS.iter().any(|folder| path.to_string_lossy().contains(folder))
}

fn file_name(scope: Node) -> String {
    let path = scope.file().map(Node::path).unwrap_or_default();
    path.strip_prefix(".").unwrap_or(&path).display().to_string()
}
