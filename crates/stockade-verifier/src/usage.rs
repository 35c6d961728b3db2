//! Which parts of the processor's state a module uses, so that a crossing can leave the rest alone.

use iced_x86::{Code as Opcode, CpuidFeature, Mnemonic, Register};

/// The state, beyond the general registers and flags, that some code can see or disturb.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ProcessorUsage {
    /// It has x87 or MMX instructions.
    pub x87: bool,
    /// It can change the x87 control word.
    pub writes_x87_control: bool,
    /// It can read MXCSR.
    pub reads_mxcsr: bool,
    /// It can load MXCSR. Any vector arithmetic can set the exception flags there without this.
    pub writes_mxcsr: bool,
    /// The widest vector register that it names.
    pub vector_width: VectorWidth,
    /// It names a vector register from 16 to 31.
    pub high_vector_registers: bool,
    /// It names one of `%k0` to `%k7`.
    pub mask_registers: bool,
}

/// The size of a vector register.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum VectorWidth {
    /// No vector register at all.
    #[default]
    None,
    /// 128 bits.
    Xmm,
    /// 256 bits.
    Ymm,
    /// 512 bits.
    Zmm,
}

impl ProcessorUsage {
    pub(crate) fn note_opcode(&mut self, opcode: Opcode) {
        use CpuidFeature::{FPU, FPU287, FPU387, MMX};
        use Mnemonic::*;
        let mnemonic = opcode.mnemonic();
        self.x87 |= mnemonic == Wait
            || opcode.cpuid_features().iter().any(|feature| matches!(feature, FPU | FPU287 | FPU387 | MMX));
        // Storing the environment masks every exception.
        self.writes_x87_control |= matches!(mnemonic, Fldcw | Fldenv | Frstor | Fninit | Fnsave | Fnstenv);
        self.reads_mxcsr |= matches!(mnemonic, Stmxcsr | Vstmxcsr);
        self.writes_mxcsr |= matches!(mnemonic, Ldmxcsr | Vldmxcsr);
    }

    /// Notes a register other than a general one, and says whether guests may use it.
    #[inline]
    pub(crate) fn note_register(&mut self, register: Register) -> bool {
        let (width, first_high) = if register.is_xmm() {
            (VectorWidth::Xmm, Register::XMM16)
        } else if register.is_ymm() {
            (VectorWidth::Ymm, Register::YMM16)
        } else if register.is_zmm() {
            (VectorWidth::Zmm, Register::ZMM16)
        } else {
            let is_x87 = register.is_st() || register.is_mm();
            self.x87 |= is_x87;
            self.mask_registers |= register.is_k();
            return is_x87 || register.is_k();
        };
        self.vector_width = self.vector_width.max(width);
        self.high_vector_registers |= register >= first_high;
        true
    }
}
