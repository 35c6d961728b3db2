//! What a crossing calls: a few bytes at each call, and a name when it is first seen.

use stockade_image::abi::ENTRY_PREFIX;
use stockade_image::{Callee, ExportTarget, Gate, GateIndex};

use crate::Module;
use crate::builder::Binding;
use crate::profile::{Direction, Kind};

/// Together with a module, this tells a callee.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Label {
    Call(Callee),
    Thread(Callee),
    Gate(GateIndex),
    SystemCall(u32),
    /// A position in the log's list of given names.
    Given(u32),
}

/// What heads a row.
#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Name {
    pub text: String,
    pub direction: Direction,
    pub kind: Kind,
}

impl Label {
    pub(super) const BITS: u32 = 35;

    /// A number that no other label has, and that is never 0.
    #[inline(always)]
    pub(super) fn bits(self) -> u64 {
        let (tag, number) = match self {
            Self::Call(Callee::Function(function)) => (1, function.0),
            Self::Call(Callee::Gate(gate)) => (2, gate.0),
            Self::Thread(Callee::Function(function)) => (3, function.0),
            Self::Thread(Callee::Gate(gate)) => (4, gate.0),
            Self::Gate(gate) => (5, gate.0),
            Self::SystemCall(number) => (6, number),
            Self::Given(index) => (7, index),
        };
        tag << 32 | u64::from(number)
    }

    /// `given` has the names of [`Label::Given`].
    pub(super) fn name(self, module: &Module, given: impl FnOnce(usize) -> Name) -> Name {
        let outwards = |text, kind| Name { text, direction: Direction::GuestToHost, kind };
        let inwards = |text, kind| Name { text, direction: Direction::HostToGuest, kind };
        match self {
            Self::Call(callee) => inwards(callee_name(module, callee), Kind::Export),
            Self::Thread(start) if module.inner.entry("program_start") == Some(start) => inwards(
                module.inner.image().recipe.entry_function.as_deref().unwrap_or("main").into(),
                Kind::Thread,
            ),
            Self::Thread(_) => inwards("(guest thread)".into(), Kind::Thread),
            Self::Gate(gate) => {
                let name = gate_name(module, gate);
                let kind = match module.facts.default_bindings.get(gate.0 as usize) {
                    Some(Binding::Linux) => Kind::SystemCall,
                    Some(Binding::Service(_)) if name.starts_with("packed") => Kind::Packed,
                    Some(Binding::Service(_)) => Kind::Handle,
                    _ => Kind::Import,
                };
                outwards(name, kind)
            }
            Self::SystemCall(number) => outwards(
                stockade_linux::system_call_name(number).unwrap_or("(unknown)").into(),
                Kind::SystemCall,
            ),
            Self::Given(index) => given(index as usize),
        }
    }
}

fn callee_name(module: &Module, callee: Callee) -> String {
    let function = match callee {
        Callee::Function(function) => function,
        Callee::Gate(gate) => return gate_name(module, gate),
    };
    let exported = module
        .inner
        .image()
        .exports
        .iter()
        .filter(|export| export.target == ExportTarget::Function(function));
    let own = module.inner.function_name(function).unwrap_or_default();
    // Of several exports with one body, the function's own name is the best guess.
    let symbol = exported.map(|export| export.name.as_str()).min_by_key(|&name| name != own).unwrap_or(own);
    match symbol.strip_prefix(ENTRY_PREFIX) {
        Some(entry) => entry.trim_start_matches("library_").into(),
        None => stockade_inspect::text::demangle(symbol),
    }
}

fn gate_name(module: &Module, gate: GateIndex) -> String {
    match module.inner.code().gates.get(gate.0 as usize) {
        Some(Gate::Import(name) | Gate::Service(name)) => stockade_inspect::text::demangle(name),
        None => String::new(),
    }
}
