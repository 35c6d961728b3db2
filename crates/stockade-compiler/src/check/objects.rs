//! The objects that the compiler can see: globals, thread-locals, and those on the stack.
//!
//! An access that is computed from such an object's own address is tested against a constant, and needs no
//! tag. So only the objects whose address goes anywhere else get one.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::accesses::{self, Access};
use super::address::{Address, FAR, is_step};
use crate::llvm::{Builder, DataLayout, Linkage, Module, Opcode, Place, Value};
use crate::lower::fixed_object;

/// These take an address, and neither keep it nor go past its object.
const HARMLESS_INTRINSICS: [&str; 6] = ["assume", "fake.use", "invariant.", "lifetime.", "prefetch", "va_"];

pub struct Objects {
    pub layout: DataLayout,
    /// Whether they are the sysroot's.
    are_trusted: bool,
    /// The parameters that are only accessed at constant offsets, and the bytes that those accesses cover.
    extents: FxHashMap<Value, Option<Range<i64>>>,
    /// In the module's order.
    pub escaping_globals: Vec<Value>,
    /// For each object that is about to get a tag, its direct accesses and their offsets.
    direct_accesses: FxHashMap<Value, Vec<(Access, Value)>>,
}

/// What is known about the root of an address.
#[derive(Clone, Copy, PartialEq)]
pub enum Root {
    Object {
        kind: Kind,
        size: u64,
    },
    /// Only its tag can tell.
    Pointer,
    /// It has no tag, and no known size.
    Unprotected,
}

/// In the order of `enum kind` in `guest/checked/report.c`.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Global,
    ThreadLocal,
    Stack,
}

impl Objects {
    pub fn of_program(module: &Module) -> Self {
        Self { are_trusted: false, ..Self::of_library(module) }
    }

    /// Also finds the globals that need a tag. Call before any test is written.
    pub fn of_optimised_program(module: &Module) -> Self {
        let mut objects = Self::of_program(module);
        for parameter in module.defined_functions().into_iter().flat_map(Value::parameters) {
            objects.extent_of_parameter(parameter);
        }
        let needs_tag = |&global: &Value| {
            matches!(objects.root(global), Root::Object { kind: Kind::Global, .. })
                && can_carry_tag(global)
                && objects.escapes(global)
        };
        objects.escaping_globals = module.variables().into_iter().filter(needs_tag).collect();
        objects.direct_accesses =
            objects.escaping_globals.iter().map(|&global| (global, Vec::new())).collect();
        objects
    }

    pub fn of_library(module: &Module) -> Self {
        let (extents, escaping_globals, direct_accesses) = Default::default();
        Self { layout: module.data_layout(), are_trusted: true, extents, escaping_globals, direct_accesses }
    }

    pub fn root(&self, root: Value) -> Root {
        let variable = variable_of(root);
        let object =
            |kind, size| if self.are_trusted { Root::Unprotected } else { Root::Object { kind, size } };
        if variable.is_variable() {
            // Code walks from one variable of a section to the next.
            if variable.is_declaration() || !variable.section().is_empty() {
                return Root::Unprotected;
            }
            let kind = if variable.is_thread_local() { Kind::ThreadLocal } else { Kind::Global };
            let size = self.layout.size(variable.content_type());
            return if size == 0 { Root::Unprotected } else { object(kind, size) };
        }
        if let Some(size) = self.argument_size(root) {
            return object(Kind::Stack, size);
        }
        match root.has_opcode(Opcode::LLVMAlloca).then(|| fixed_object(self.layout, root)) {
            Some(Some(fixed)) => object(Kind::Stack, fixed.size),
            Some(None) if self.are_trusted => Root::Unprotected,
            _ if root.is_constant() && root.operation().is_none() => Root::Unprotected,
            _ => Root::Pointer,
        }
    }

    /// Of an argument that is passed in memory.
    pub fn argument_size(&self, parameter: Value) -> Option<u64> {
        let function = parameter.is_parameter().then(|| parameter.parameter_function())?;
        let index = function.parameters().into_iter().position(|other| other == parameter)?;
        Some(self.layout.size(function.attribute(Place::Parameter(index), "byval")?.carried_type()))
    }

    /// The stack objects and the addresses of thread-locals in `function` that need a tag.
    pub fn find_escaping_locals(&mut self, function: Value) -> Vec<Value> {
        let mut locals = function.instructions();
        locals.retain(|&local| match self.root(local) {
            Root::Object { .. } => self.escapes(local),
            _ => local.has_opcode(Opcode::LLVMAlloca),
        });
        self.direct_accesses.extend(locals.iter().map(|&local| (local, Vec::new())));
        locals
    }

    /// Whether any code might use the address of `object` in a way that only a tag could check.
    pub fn escapes(&self, object: Value) -> bool {
        let Root::Object { size, .. } = self.root(object) else { return true };
        let fits = |parameter: Value, offset: Option<i64>| {
            let extent = self.extents.get(&parameter).cloned().flatten().zip(offset);
            extent.is_some_and(|(extent, at)| extent.start + at >= 0 && extent.end + at <= size as i64)
        };
        !uses_of(self.layout, object, Some(0)).into_iter().all(|(what, offset)| match what {
            Use::Access(_) => true,
            Use::Passed(parameter) => fits(parameter, offset),
            Use::Other => false,
        })
    }

    fn extent_of_parameter(&mut self, parameter: Value) -> Option<Range<i64>> {
        if let Some(known) = self.extents.get(&parameter) {
            return known.clone();
        }
        // This is what a recursive call sees.
        self.extents.insert(parameter, None);
        let uses = uses_of(self.layout, parameter, Some(0));
        let extent = uses.into_iter().try_fold(0..0, |all: Range<i64>, (what, offset)| {
            let part = match what {
                Use::Access(size) => 0..size.as_signed().filter(|size| (0..FAR).contains(size))?,
                Use::Passed(inner) => self.extent_of_parameter(inner)?,
                Use::Other => return None,
            };
            Some(all.start.min(part.start + offset?)..all.end.max(part.end + offset?))
        });
        self.extents.insert(parameter, extent.clone());
        extent
    }

    /// `offset` is only asked for if the object will get a tag.
    pub fn note_direct_access(&mut self, root: Value, access: Access, offset: impl FnOnce() -> Value) {
        if let Some(accesses) = self.direct_accesses.get_mut(&root) {
            accesses.push((access, offset()));
        }
    }

    /// Call when all uses of `root` have its tag. An address without one is cheaper to make.
    pub fn restore_direct_accesses(&mut self, root: Value, untagged: Value) {
        for (access, offset) in self.direct_accesses.remove(&root).unwrap_or_default() {
            let builder = Builder::before(access.instruction);
            let address = builder.element_address(builder.context.integer(8), untagged, offset);
            access.operand.into_iter().for_each(|operand| access.instruction.set_operand(operand, address));
        }
    }
}

enum Use {
    /// Of this size.
    Access(Value),
    /// To this parameter of a function in the module.
    Passed(Value),
    Other,
}

/// What is done with `pointer` and the addresses computed from it, each with its offset if that is constant.
fn uses_of(layout: DataLayout, pointer: Value, offset: Option<i64>) -> Vec<(Use, Option<i64>)> {
    let mut uses = Vec::new();
    for user in pointer.users() {
        if is_step(user) {
            let sum =
                offset.zip(Address::constant_step(layout, user)).and_then(|(at, step)| at.checked_add(step));
            uses.extend(uses_of(layout, user, sum.filter(|sum| (-FAR..FAR).contains(sum))));
        } else if !is_harmless(user) {
            let accesses = accesses::plain(layout, user);
            let callee = user.is_call().then(|| user.callee()).filter(|callee| {
                callee.is_function()
                    && !callee.is_declaration()
                    && callee.content_type() == user.call_signature()
            });
            let parameters = callee.map(Value::parameters).unwrap_or_default();
            for (index, _) in (0..).zip(user.operands()).filter(|&(_, operand)| operand == pointer) {
                let access = accesses.iter().find(|access| access.operand == Some(index));
                let passed =
                    || parameters.get(index as usize).map_or(Use::Other, |&parameter| Use::Passed(parameter));
                uses.push((access.map_or_else(passed, |access| Use::Access(access.size)), offset));
            }
        }
    }
    uses
}

/// A comparison is, because an object whose address goes nowhere is equal to no other pointer.
fn is_harmless(user: Value) -> bool {
    // Rust's `black_box` and its like.
    let is_barrier = user.is_call()
        && user.value_type().is_void()
        && user.callee().as_inline_assembly().is_some_and(|(text, _)| text.is_empty());
    let is_listed = |name: String| HARMLESS_INTRINSICS.iter().any(|start| name.starts_with(start));
    is_barrier || user.has_opcode(Opcode::LLVMICmp) || user.intrinsic().is_some_and(is_listed)
}

/// The thread-local whose address `root` is, or else `root`.
pub fn variable_of(root: Value) -> Value {
    if root.intrinsic().is_some_and(|name| name.starts_with("threadlocal.address")) {
        root.operand(0)
    } else {
        root
    }
}

/// A global can only have a tag if every use of its address gets it.
fn can_carry_tag(global: Value) -> bool {
    fn needs_symbol(value: Value) -> bool {
        value.users().into_iter().any(|user| match user.opcode() {
            Some(Opcode::LLVMLandingPad) => true,
            Some(_) => {
                let names_type = user.intrinsic().is_some_and(|name| name.starts_with("eh.typeid"));
                names_type || (user.is_call() && user.callee().as_inline_assembly().is_some())
            }
            None if user.is_variable() => user.linkage() == Linkage::LLVMAppendingLinkage,
            None => user.is_alias() || user.is_function() || needs_symbol(user),
        })
    }
    // No program indexes the tables of C++'s classes, and libc++abi compares their addresses.
    global.is_local() && !global.name().starts_with("_ZT") && !needs_symbol(global)
}
