//! The two checked sequences that [`stockade_image::abi`] defines: the only indirect branches.

use iced_x86::{Code as Opcode, Instruction, Mnemonic, OpKind, Register};
use stockade_image::Code;
use stockade_image::abi::{DISPATCH_TABLE_PLACEHOLDER, function_pointer_mask};

use crate::rejection::{Rule, require};

/// Three instructions in a row, the last of them an indirect call or jump.
pub(crate) struct Sequence<'a> {
    pub check: &'a Instruction,
    pub guard: &'a Instruction,
    pub branch: &'a Instruction,
}

/// The part of the dispatch table that a sequence can read.
pub(crate) enum Selects {
    Function,
    Label(JumpTable),
}

/// A range of [`Code::jump_targets`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct JumpTable {
    pub first: u32,
    pub count: u32,
}

impl Sequence<'_> {
    pub fn recognise(&self, code: &Code) -> Result<Selects, Rule> {
        let has_no_base = !matches!(self.branch.segment_prefix(), Register::FS | Register::GS);
        require(self.branch.op0_kind() == OpKind::Memory && has_no_base, Rule::UncheckedIndirectBranch)?;
        if self.selects_function(code) {
            return Ok(Selects::Function);
        }
        require(self.selects_label(), Rule::UncheckedIndirectBranch)?;
        self.jump_table(code).map(Selects::Label).ok_or(Rule::JumpTable)
    }

    fn selects_function(&self, code: &Code) -> bool {
        let Self { check, guard, branch } = self;
        check.code() == Opcode::Test_rm32_imm32
            && check.op0_register() == Register::R11D
            && check.immediate32() == function_pointer_mask(code.function_table_span())
            && guard.mnemonic() == Mnemonic::Jne
            && branch.memory_base() == Register::R11D
            && branch.memory_index() == Register::None
            && branch.memory_displacement32() == DISPATCH_TABLE_PLACEHOLDER
    }

    fn selects_label(&self) -> bool {
        let Self { check, guard, branch } = self;
        matches!(check.code(), Opcode::Cmp_rm64_imm8 | Opcode::Cmp_rm64_imm32 | Opcode::Cmp_RAX_imm32)
            && check.op0_kind() == OpKind::Register
            && guard.mnemonic() == Mnemonic::Jae
            && branch.code() == Opcode::Jmp_rm64
            && branch.memory_base() == Register::None
            && branch.memory_index() == check.op0_register()
            && branch.memory_index_scale() == 8
    }

    fn jump_table(&self, code: &Code) -> Option<JumpTable> {
        let targets = u64::from(DISPATCH_TABLE_PLACEHOLDER) + code.function_table_span();
        let distance = self.branch.memory_displacement64().checked_sub(targets)?;
        let first = u32::try_from(distance / 8).ok()?;
        let count = u32::try_from(self.check.try_immediate(1).ok()?).ok()?;
        let is_in_range = first.checked_add(count)? as usize <= code.jump_targets.len();
        (distance.is_multiple_of(8) && is_in_range).then_some(JumpTable { first, count })
    }
}
