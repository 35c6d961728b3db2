//! What a call by registers reaches. The typed and the dynamic calls are built on those.

use stockade_image::Callee;
use stockade_vm::{EntryPoint, Registers, TrapKind};

use crate::{Context, Error, Module, Pointer, Result};

/// Something to call, in the isolates of one module.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Target {
    pub callee: Callee,
    pub entry: EntryPoint,
    /// The handle that `callee` is to pass the call on to, or null.
    pub handle: Pointer,
}

impl Target {
    pub(crate) fn new(module: &Module, callee: Callee) -> Result<Self> {
        let damaged =
            || Error::Load("the image names a function that it does not have; build it again".into());
        Ok(Self {
            callee,
            entry: module.inner.entry_point(callee).ok_or_else(damaged)?,
            handle: Pointer::NULL,
        })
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
        Target::new(module, callee.ok_or_else(|| self.trap(TrapKind::BadFunctionPointer))?)
    }

    /// Calls one of the runtime's own functions in a library.
    pub(crate) fn call_entry<const N: usize>(&mut self, name: &str, arguments: [u64; N]) -> Result<u64> {
        let mut registers = Registers::default();
        registers.integer[..N].copy_from_slice(&arguments);
        self.call_with_care(&self.module().entry(name)?, &mut registers)?;
        Ok(registers.integer[0])
    }

    #[inline(never)]
    fn call_entry_unrecorded(&mut self, name: &str, registers: &mut Registers) -> Result<()> {
        self.call_unrecorded(&self.module().entry(name)?, registers)
    }

    /// Makes ready to call `target`.
    #[inline]
    pub(crate) fn aim(&mut self, target: &Target) -> Result<()> {
        if !self.module().inner.has(target.entry) {
            let way_out = "look it up again in this isolate";
            return Err(Error::Signature(format!("the function belongs to another module; {way_out}")));
        }
        if !target.handle.is_null() {
            let mut registers =
                Registers { integer: [target.handle.0, 0, 0, 0, 0, 0], ..Registers::default() };
            self.call_entry_unrecorded("library_aim", &mut registers)?;
        }
        Ok(())
    }
}
