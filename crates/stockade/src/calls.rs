//! Calls by registers, on which the typed and the dynamic ones are built.

use stockade_image::Callee;
use stockade_vm::{Registers, TrapKind};

use crate::{Context, Error, Module, Pointer, Result};

/// Something to call, in the isolates of one module.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Target {
    callee: Callee,
    /// The handle that `callee` is to pass the call on to, or null.
    handle: Pointer,
    module_id: u64,
}

impl Target {
    pub(crate) fn new(module: &Module, callee: Callee) -> Self {
        Self { callee, handle: Pointer::NULL, module_id: module.id() }
    }

    pub(crate) fn callee(self) -> Callee {
        self.callee
    }
}

impl Context {
    /// What a call through any of the guest's function pointers reaches.
    pub(crate) fn target_of(&self, pointer: Pointer) -> Result<Target> {
        let module = self.module();
        if pointer.is_handle() {
            self.shared().handles.function(pointer.into()).map_err(|kind| self.trap(kind))?;
            return Ok(Target { handle: pointer, ..module.entry("library_call_aim")? });
        }
        let callee = module.inner.callee_of_pointer(pointer.0);
        callee
            .map(|callee| Target::new(module, callee))
            .ok_or_else(|| self.trap(TrapKind::BadFunctionPointer))
    }

    /// The arguments beyond `registers` are the block that was reserved last. The results come back in
    /// the first two registers of each kind.
    #[inline]
    pub(crate) fn call_raw(&mut self, target: Target, registers: &mut Registers) -> Result<()> {
        if target.module_id != self.module_id() || !target.handle.is_null() {
            self.aim(target)?;
        }
        self.enter(target.callee, registers)
    }

    /// Calls one of the runtime's own functions in a library.
    pub(crate) fn call_entry<const N: usize>(&mut self, name: &str, arguments: [u64; N]) -> Result<u64> {
        let mut registers = Registers::default();
        registers.integer[..N].copy_from_slice(&arguments);
        self.call_raw(self.module().entry(name)?, &mut registers)?;
        Ok(registers.integer[0])
    }

    #[cold]
    fn aim(&mut self, target: Target) -> Result<()> {
        if target.module_id != self.module_id() {
            let way_out = "look it up again in this isolate";
            return Err(Error::Signature(format!("the function belongs to another module; {way_out}")));
        }
        self.call_entry("library_aim", [target.handle.0]).map(drop)
    }
}
