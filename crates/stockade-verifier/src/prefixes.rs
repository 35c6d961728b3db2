//! The rules for legacy prefixes: where manuals leave room, decoders and processors can disagree.

use iced_x86::{Code as Opcode, Instruction, Mnemonic};

use crate::allow_list::Class;
use crate::rejection::{Rule, require};

/// What the prefixes say about a memory operand.
#[derive(Clone, Copy, Default)]
pub(crate) struct Addressing {
    pub segment: Segment,
    /// The processor cuts the address to 32 bits before it adds the segment's base.
    pub is_32_bit: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Segment {
    /// No prefix, or one that 64-bit mode ignores.
    #[default]
    Flat,
    Fs,
    Gs,
}

/// Checks the prefixes at the start of `bytes`, which encode `instruction`.
#[inline]
pub(crate) fn check(bytes: &[u8], instruction: &Instruction, class: Class) -> Result<Addressing, Rule> {
    let mut segment = None;
    let mut repeat = None;
    let mut has_operand_size = false;
    let mut is_32_bit = false;
    let mut after_rex = false;
    for &byte in bytes {
        match byte {
            0x26 | 0x2e | 0x36 | 0x3e | 0x64 | 0x65 => {
                require(*segment.get_or_insert(byte) == byte, Rule::Prefixes)?;
            }
            0xf2 | 0xf3 => require(repeat.replace(byte).is_none(), Rule::Prefixes)?,
            0x66 => has_operand_size = true,
            0x67 => is_32_bit = true,
            0xf0 | 0x40..=0x4f => {}
            _ => break,
        }
        // A REX prefix counts only if it comes last.
        require(!after_rex, Rule::Prefixes)?;
        after_rex = matches!(byte, 0x40..=0x4f);
    }

    if has_operand_size {
        // On a branch AMD obeys it and Intel does not, so they even disagree on the length.
        let is_branch_or_stack = !matches!(class, Class::Plain | Class::AddressOnly | Class::BitTest);
        require(!is_branch_or_stack, Rule::Prefixes)?;
    }
    if repeat.is_some() {
        // Later processors give new meanings to a prefix that is not part of the opcode today.
        let is_stray = instruction.has_rep_prefix() || instruction.has_repne_prefix();
        let is_rep_ret = instruction.code() == Opcode::Retnq && instruction.has_rep_prefix();
        let has_16_bit_form = matches!(
            instruction.mnemonic(),
            Mnemonic::Popcnt | Mnemonic::Lzcnt | Mnemonic::Tzcnt | Mnemonic::Crc32
        );
        require((!is_stray || is_rep_ret) && (!has_operand_size || has_16_bit_form), Rule::Prefixes)?;
    }

    let segment = match segment {
        Some(0x64) => Segment::Fs,
        Some(0x65) => Segment::Gs,
        _ => Segment::Flat,
    };
    Ok(Addressing { segment, is_32_bit })
}
