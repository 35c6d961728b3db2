//! Which instructions may appear at all, and what sort each is.

use iced_x86::{Code as Opcode, CpuidFeature, FlowControl, Mnemonic};

/// How the other rules treat an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    Forbidden,
    /// Goes on to the next instruction, and touches no memory but its operand.
    Plain,
    /// Names an address without touching it.
    AddressOnly,
    /// Like `Plain`, but a register operand adds to the address.
    BitTest,
    Push,
    Pop,
    Call,
    Jump,
    ConditionalJump,
    IndirectCall,
    IndirectJump,
    Return,
    Trap,
    /// `ud1`, which only [`stockade_image::abi::Marker`] may use.
    Marker,
}

pub(crate) fn classify(opcode: Opcode) -> Class {
    use Opcode::*;
    match opcode {
        Push_r64 | Push_rm64 | Pushq_imm8 | Pushq_imm32 | Pushfq => Class::Push,
        Pop_r64 | Pop_rm64 => Class::Pop,
        Call_rel32_64 => Class::Call,
        Jmp_rel8_64 | Jmp_rel32_64 => Class::Jump,
        Call_rm64 => Class::IndirectCall,
        Jmp_rm64 => Class::IndirectJump,
        Retnq => Class::Return,
        Int3 | Ud2 => Class::Trap,
        Ud1_r32_rm32 => Class::Marker,
        // AMD and Intel read a different number of bytes.
        Movsxd_r16_rm16 => Class::Forbidden,
        _ if opcode.is_jcc_short_or_near() || opcode.is_jcx_short() => Class::ConditionalJump,
        _ if opcode.is_loop() || opcode.is_loopcc() => Class::ConditionalJump,
        _ if opcode.flow_control() != FlowControl::Next || opcode.is_string_instruction() => Class::Forbidden,
        _ => match opcode.mnemonic() {
            Mnemonic::Lea | Mnemonic::Nop => Class::AddressOnly,
            Mnemonic::Bt | Mnemonic::Btc | Mnemonic::Btr | Mnemonic::Bts => Class::BitTest,
            mnemonic if is_allowed_base_instruction(mnemonic) => Class::Plain,
            _ if opcode.cpuid_features().iter().copied().all(is_allowed_extension) => Class::Plain,
            _ => Class::Forbidden,
        },
    }
}

/// The base instruction set mixes arithmetic with system instructions, so it is listed by name.
#[rustfmt::skip]
fn is_allowed_base_instruction(mnemonic: Mnemonic) -> bool {
    use Mnemonic::*;
    matches!(
        mnemonic,
        Mov | Movsx | Movsxd | Movzx | Xchg | Bswap | Cbw | Cwde | Cdqe | Cwd | Cdq | Cqo
            | Add | Adc | Sub | Sbb | Inc | Dec | Neg | Mul | Imul | Div | Idiv | Cmp | Xadd | Cmpxchg
            | And | Or | Xor | Not | Test | Bsf | Bsr
            | Sal | Sar | Shl | Shr | Shld | Shrd | Rol | Ror | Rcl | Rcr
            | Seta | Setae | Setb | Setbe | Sete | Setne | Setg | Setge | Setl | Setle
            | Seto | Setno | Setp | Setnp | Sets | Setns
            | Clc | Stc | Cmc | Cld | Lahf | Sahf | Wait
    )
}

/// Extensions whose every instruction only computes.
#[rustfmt::skip]
fn is_allowed_extension(feature: CpuidFeature) -> bool {
    use CpuidFeature::*;
    matches!(
        feature,
        FPU | FPU287 | FPU387 | MMX
            | CMOV | CX8 | CMPXCHG16B | CMPCCXADD | POPCNT | LZCNT | MOVBE | MOVDIRI | BMI1 | BMI2 | ADX
            | SSE | SSE2 | SSE3 | SSSE3 | SSE4_1 | SSE4_2 | SSE4A
            | AVX | AVX2 | F16C | FMA | FMA4
            | AVX_IFMA | AVX_NE_CONVERT | AVX_VNNI | AVX_VNNI_INT8 | AVX_VNNI_INT16
            | AVX512F | AVX512BW | AVX512CD | AVX512DQ | AVX512VL
            | AVX512_BF16 | AVX512_BITALG | AVX512_FP16 | AVX512_IFMA | AVX512_VBMI | AVX512_VBMI2
            | AVX512_VNNI | AVX512_VP2INTERSECT | AVX512_VPOPCNTDQ
            | AES | VAES | PCLMULQDQ | VPCLMULQDQ | GFNI | SHA | SHA512 | SM3 | SM4
            | PAUSE | PREFETCHW | PREFETCHWT1 | CLFSH | CLFLUSHOPT | CLWB | CET_IBT
            | TSC | RDTSCP | RDRAND | RDSEED
    )
}
