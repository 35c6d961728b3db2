//! Keeps the optimiser from deleting a faulty access.
//!
//! It may assume that an access to an object that it can see is inside the object and its life. So where
//! the user's code indexes such an object, or lets its address outlive it, the address first goes through a
//! call that the optimiser cannot see into: a pin. Other objects stay free to live in registers.

use rustc_hash::{FxHashMap, FxHashSet};

use super::accesses;
use super::address::{Address, is_step};
use super::allocation::calls_of;
use super::objects::{Kind, Objects, Root};
use super::runtime::{is_library_function, symbol_name};
use crate::llvm::{Builder, DataLayout, Module, Opcode, Place, TypeKind, Value};
use crate::lower::lifetime_marker;

/// Is gone before the tests are planned, so they compare with a constant size.
pub const BOUNDS: &str = "pin_bounds";
/// Stays until the tests are written, so they go by the tag.
pub const LIFETIME: &str = "pin_lifetime";

pub fn pin(module: &Module) {
    let objects = Objects::of_program(module);
    let mut survey = Survey { layout: objects.layout, parameters: FxHashMap::default() };
    let mut pins = Vec::new();
    for function in module.defined_functions().into_iter().filter(|&function| can_be_pinned_in(function)) {
        for instruction in function.instructions() {
            keep_unused_load(objects.layout, instruction);
            keep_overlong_copy(&objects, instruction);
            if let Root::Object { kind: Kind::Stack, size } = objects.root(instruction) {
                let pin = survey.pin_for_local(instruction, size);
                let users = instruction.users().into_iter().filter(|&user| lifetime_marker(user).is_none());
                pins.extend(pin.map(|pin| (pin, instruction, users.collect())));
            } else if instruction.has_opcode(Opcode::LLVMAlloca) {
                let users = instruction.users().into_iter().filter(|&user| lifetime_marker(user).is_none());
                pins.push((LIFETIME, instruction, users.collect()));
            } else if let Root::Object { size, .. } = objects.root(instruction) {
                let may_leave = survey.uses_of(instruction).may_leave(size);
                pins.extend(may_leave.then(|| (BOUNDS, instruction, instruction.users())));
            } else if !instruction.has_opcode(Opcode::LLVMPHI) {
                let globals = instruction.operands().into_iter().filter(|operand| operand.is_constant());
                let globals =
                    globals.filter(|&global| survey.may_leave_global(&objects, global, instruction));
                pins.extend(globals.map(|global| (BOUNDS, global, vec![instruction])));
            }
        }
    }
    for (name, pointer, users) in pins {
        let builder = if pointer.is_constant() { Builder::before(users[0]) } else { Builder::after(pointer) };
        let pinned = builder.call(pointer.value_type(), declare(module, name), &[pointer]);
        users.into_iter().for_each(|user: Value| user.replace_operand(pointer, pinned));
    }
}

pub fn remove(module: &Module, name: &str) {
    for call in module.symbol_named(&symbol_name(name)).map(calls_of).unwrap_or_default() {
        call.replace_with(call.operand(0));
    }
}

/// A load that the optimiser moves ahead of its condition could fail a test in a correct program.
pub fn forbid_speculation(module: &Module) {
    for function in module.functions() {
        let calls = function.instructions().into_iter().filter(|call| call.is_call());
        let sites = calls.map(|call| (call, call.arguments().len()));
        for (site, count) in sites.chain([(function, function.parameters().len())]) {
            for place in (0..count).map(Place::Parameter).chain([Place::Result]) {
                site.remove_keyword(place, "dereferenceable");
                site.remove_keyword(place, "dereferenceable_or_null");
            }
        }
    }
}

/// The frame of a coroutine is laid out later, and a pin would keep the old address.
fn can_be_pinned_in(function: Value) -> bool {
    let has = |keyword| function.attribute(Place::Function, keyword).is_some();
    !is_library_function(function) && !has("optnone") && !has("presplitcoroutine")
}

fn keep_unused_load(layout: DataLayout, load: Value) {
    if load.has_opcode(Opcode::LLVMLoad) && !load.is_used() {
        let Address { base, .. } = Address::of(layout, load.operand(0));
        // An argument may turn out to be a local of the caller, which would then stay in memory.
        if !base.terms.is_empty() || !(base.root.has_opcode(Opcode::LLVMAlloca) || base.root.is_parameter()) {
            load.make_volatile();
        }
    }
}

/// The optimiser would copy only the bytes that are used afterwards.
fn keep_overlong_copy(objects: &Objects, call: Value) {
    const IS_VOLATILE: u32 = 3;
    let is_overlong = |access: &accesses::Access| {
        let Address { base, constant } = Address::of(objects.layout, access.pointer);
        let end = access.size.as_signed().map(|size| size.saturating_add(constant));
        matches!(objects.root(base.root), Root::Object { size, .. } if end > Some(size as i64))
    };
    if call.intrinsic().is_some_and(|name| name.starts_with("memcpy.p") || name.starts_with("memmove.p"))
        && accesses::plain(objects.layout, call).iter().any(is_overlong)
    {
        call.set_operand(IS_VOLATILE, call.context().integer(1).constant(1));
    }
}

fn declare(module: &Module, name: &str) -> Value {
    let context = module.context();
    let function =
        module.function_named(&symbol_name(name), context.pointer().function(&[context.pointer()]));
    function.add_attribute(Place::Function, context.number_attribute("memory", 0));
    for keyword in ["nofree", "nosync", "nounwind", "speculatable", "willreturn"] {
        function.add_keyword(keyword);
    }
    function
}

/// What a function and those that it calls do with a pointer.
#[derive(Clone, Copy, Default)]
struct Uses {
    /// The bytes that they access at constant offsets.
    lowest: i64,
    highest: i64,
    is_indexed: bool,
    /// Whether it goes to the sysroot, or into an integer.
    is_handed_on: bool,
    /// Whether it is stored into a local.
    is_stored: bool,
    /// Whether it is stored where the function's caller can find it.
    is_stored_outside: bool,
    is_stored_in_global: bool,
    /// If it is returned, then at which offset.
    returned: Option<Offset>,
}

/// `None` if it is not constant.
type Offset = Option<i64>;

impl Uses {
    fn may_leave(&self, size: u64) -> bool {
        self.is_indexed || self.lowest < 0 || self.highest > size as i64
    }

    fn touch(&mut self, offset: Offset, range: Option<(i64, i64)>) {
        match offset.zip(range) {
            Some((offset, (start, end))) => {
                self.lowest = self.lowest.min(offset.saturating_add(start));
                self.highest = self.highest.max(offset.saturating_add(end));
            }
            None => self.is_indexed = true,
        }
    }
}

struct Survey {
    layout: DataLayout,
    parameters: FxHashMap<Value, Uses>,
}

/// The values that are computed from one pointer, each with its offset.
type Seen = FxHashMap<Value, Offset>;

impl Survey {
    fn pin_for_local(&mut self, alloca: Value, size: u64) -> Option<&'static str> {
        let (mut uses, mut seen) = (Uses::default(), Seen::default());
        self.follow(alloca, Some(0), &mut uses, &mut seen);
        if uses.returned.is_some()
            || uses.is_stored_outside
            || self.may_enter_result(&seen)
            || self.is_used_after_scope(alloca, &seen)
        {
            return Some(LIFETIME);
        }
        // rustc gives every local the type of an array of bytes.
        let is_array = alloca.allocated_type().kind() == TypeKind::LLVMArrayTypeKind
            && rustc_demangle::try_demangle(&alloca.block().function().name()).is_err();
        (uses.may_leave(size) || uses.is_handed_on || (is_array && uses.is_stored)).then_some(BOUNDS)
    }

    fn may_leave_global(&mut self, objects: &Objects, pointer: Value, user: Value) -> bool {
        let Address { base, constant } = Address::of(self.layout, pointer);
        let Root::Object { kind: Kind::Global, size } = objects.root(base.root) else { return false };
        if is_pin(user) || user.intrinsic().is_some_and(|name| name.starts_with("eh.")) {
            return false;
        }
        let mut uses = Uses::default();
        self.visit(user, pointer, Some(constant), &mut uses, &mut Seen::default());
        uses.may_leave(size) || (uses.is_handed_on && !base.root.is_read_only())
    }

    fn uses_of(&mut self, pointer: Value) -> Uses {
        let mut uses = Uses::default();
        self.follow(pointer, Some(0), &mut uses, &mut Seen::default());
        uses
    }

    fn follow(&mut self, pointer: Value, mut offset: Offset, uses: &mut Uses, seen: &mut Seen) {
        match seen.get(&pointer) {
            Some(&known) if known == offset || known.is_none() => return,
            Some(_) => offset = None,
            None => {}
        }
        seen.insert(pointer, offset);
        pointer.users().into_iter().for_each(|user| self.visit(user, pointer, offset, uses, seen));
    }

    fn visit(&mut self, user: Value, pointer: Value, offset: Offset, uses: &mut Uses, seen: &mut Seen) {
        let plus = |step: Offset| offset?.checked_add(step?);
        let accesses = accesses::plain(self.layout, user);
        for access in accesses.iter().filter(|access| access.pointer == pointer) {
            uses.touch(offset, access.size.as_signed().filter(|&size| size >= 0).map(|size| (0, size)));
        }
        match user.opcode() {
            _ if is_step(user) => {
                self.follow(user, plus(Address::constant_step(self.layout, user)), uses, seen)
            }
            Some(Opcode::LLVMPHI | Opcode::LLVMSelect | Opcode::LLVMInsertValue) => {
                self.follow(user, offset, uses, seen);
            }
            _ if is_pin(user) => self.follow(user, offset, uses, seen),
            Some(Opcode::LLVMPtrToInt) => {
                uses.is_handed_on = true;
                self.follow(user, offset, uses, seen);
            }
            Some(Opcode::LLVMRet) => {
                uses.returned = Some(offset.filter(|_| uses.returned.is_none_or(|at| at == offset)))
            }
            Some(Opcode::LLVMStore) if user.operand(0) == pointer => {
                let place = Address::of(self.layout, user.operand(1)).base.root;
                uses.is_stored = true;
                uses.is_stored_outside |= !place.has_opcode(Opcode::LLVMAlloca) && !is_pin(place);
                uses.is_stored_in_global |= place.is_variable();
            }
            _ if user.is_function_call() && accesses.is_empty() => {
                let callee = user.callee();
                if !callee.is_function() || callee.is_declaration() {
                    uses.is_handed_on = true;
                    return;
                }
                let passed = callee.parameters().into_iter().zip(user.arguments());
                for (parameter, _) in passed.filter(|&(_, argument)| argument == pointer) {
                    let inner = self.uses_of_parameter(parameter);
                    if inner.may_leave(0) {
                        uses.touch(offset, (!inner.is_indexed).then_some((inner.lowest, inner.highest)));
                    }
                    uses.is_stored |= inner.is_stored;
                    uses.is_stored_outside |= inner.is_stored_in_global;
                    uses.is_stored_in_global |= inner.is_stored_in_global;
                    inner.returned.into_iter().for_each(|step| self.follow(user, plus(step), uses, seen));
                }
            }
            _ => {}
        }
    }

    fn uses_of_parameter(&mut self, parameter: Value) -> Uses {
        if let Some(&known) = self.parameters.get(&parameter) {
            return known;
        }
        // A recursive function is not inlined, so what it does to its argument survives anyway.
        self.parameters.insert(parameter, Uses::default());
        let uses = self.uses_of(parameter);
        self.parameters.insert(parameter, uses);
        uses
    }

    /// Whether the address, or a local that holds it, is used to construct a result that goes through memory.
    fn may_enter_result(&self, derived: &Seen) -> bool {
        let is_result = |pointer: Value| {
            pointer.is_parameter()
                && pointer.parameter_function().parameters()[0] == pointer
                && pointer.parameter_function().attribute(Place::Parameter(0), "sret").is_some()
        };
        let constructs = |call: &Value| {
            call.is_call()
                && call.arguments().first().is_some_and(|&first| is_result(first))
                && call.attribute(Place::Parameter(0), "sret").is_none()
        };
        derived.keys().flat_map(|&pointer| pointer.users().into_iter().map(move |user| (pointer, user))).any(
            |(pointer, user)| match user.opcode() {
                Some(Opcode::LLVMStore) if user.operand(0) == pointer => {
                    Address::of(self.layout, user.operand(1)).base.root.users().iter().any(constructs)
                }
                _ => user.is_function_call() && constructs(&user),
            },
        )
    }

    /// Whether a path leads from an end of the object's life to a use of it, and not through a start.
    fn is_used_after_scope(&self, alloca: Value, derived: &Seen) -> bool {
        const MAX_BLOCKS: usize = 16;
        let users: FxHashSet<_> = derived.keys().flat_map(|pointer| pointer.users()).collect();
        let mut pending = alloca.users();
        pending.retain(|&user| lifetime_marker(user) == Some(false));
        let mut entered = FxHashSet::default();
        while let Some(from) = pending.pop() {
            let matters = |at: &Value| {
                users.contains(at)
                    && !is_pin(*at)
                    && lifetime_marker(*at) != Some(false)
                    && (at.is_call() || matches!(at.opcode(), Some(Opcode::LLVMLoad | Opcode::LLVMStore)))
            };
            match std::iter::successors(Some(from), |at| at.next()).find(matters) {
                Some(user) if lifetime_marker(user).is_none() => return true,
                None if entered.len() < MAX_BLOCKS => {
                    let next = from.block().successors().into_iter().filter(|&block| entered.insert(block));
                    pending.extend(next.map(|block| block.first()));
                }
                _ => {}
            }
        }
        false
    }
}

fn is_pin(value: Value) -> bool {
    value.is_call() && [BOUNDS, LIFETIME].iter().any(|name| value.callee().name() == symbol_name(name))
}
