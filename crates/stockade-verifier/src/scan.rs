//! The first pass: decodes a function from start to end, and judges each instruction by itself.

use iced_x86::{
    Code as Opcode, Decoder, DecoderOptions, Instruction, InstructionInfoFactory, InstructionInfoOptions,
    OpAccess, OpKind, Register,
};
use stockade_image::abi::{DISPATCH_TABLE_PLACEHOLDER, Marker};
use stockade_image::{Code, CodeOffset, Function};

use crate::allow_list::{self, Class};
use crate::memory::{self, Access};
use crate::offset_set::OffsetSet;
use crate::prefixes::{self, Addressing};
use crate::rejection::{Rule, Violation, require};
use crate::sequences::{JumpTable, Selects, Sequence};
use crate::{Patch, Placeholder, ProcessorUsage, SavedRegister, tables};

/// All that the second pass needs to know about one instruction, and what it finds.
#[derive(Clone, Copy)]
pub(crate) struct Step {
    pub offset: CodeOffset,
    pub effect: Effect,
    /// The least depth at which its memory operand lies inside the frame.
    pub needed_depth: u32,
    pub is_inside_sequence: bool,
    pub depth: Depth,
}

/// What an instruction does to `%rip` and `%rsp`.
#[derive(Clone, Copy)]
pub(crate) enum Effect {
    None,
    /// Lowers `%rsp` by this much.
    Grow(i32),
    /// Pushes a register that the caller expects to be kept.
    Save(SavedRegister),
    Call,
    Jump(CodeOffset),
    ConditionalJump(CodeOffset),
    Switch(JumpTable),
    /// A return or a tail call.
    Leave,
    ConditionalLeave,
    Trap,
}

/// How far `%rsp` lies below the return address when an instruction starts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Depth {
    Unreached,
    Known(u32),
    /// Only for a trap, which never goes on.
    Several,
}

pub(crate) struct Scanner<'a> {
    code: &'a Code,
    function_starts: OffsetSet,
    /// By opcode, filled in on first sight.
    classes: Vec<Option<Class>>,
    operand_info: InstructionInfoFactory,
    patches: Vec<Patch>,
    usage: ProcessorUsage,
}

/// The instruction that has just been decoded.
struct Current<'a, 'code> {
    instruction: &'a Instruction,
    bytes: &'a [u8],
    decoder: &'a Decoder<'code>,
}

impl<'a> Scanner<'a> {
    pub fn new(code: &'a Code) -> Self {
        let mut function_starts = OffsetSet::new(code);
        code.functions.iter().for_each(|function| function_starts.insert(function.start));
        Self {
            code,
            function_starts,
            classes: vec![None; Opcode::values().len()],
            operand_info: InstructionInfoFactory::new(),
            patches: Vec::new(),
            usage: ProcessorUsage::default(),
        }
    }

    /// Replaces `steps` with those of `function`.
    pub fn scan(&mut self, function: Function, steps: &mut Vec<Step>) -> Result<(), Violation> {
        steps.clear();
        let bytes = function_bytes(self.code, function);
        let mut decoder = decoder(bytes, function.start);
        let mut instruction = Instruction::default();
        while decoder.can_decode() {
            let start = decoder.position();
            let offset = CodeOffset(decoder.ip() as u32);
            decoder.decode_out(&mut instruction);
            let bytes = bytes.get(start..).unwrap_or_default();
            let current = Current { instruction: &instruction, bytes, decoder: &decoder };
            let mut step = Step {
                offset,
                effect: Effect::None,
                needed_depth: 0,
                is_inside_sequence: false,
                depth: Depth::Unreached,
            };
            self.judge(&current, function, steps, &mut step).map_err(|rule| Violation { rule, offset })?;
            steps.push(step);
        }
        Ok(())
    }

    pub fn finish(self) -> (Vec<Patch>, ProcessorUsage) {
        (self.patches, self.usage)
    }

    fn judge(
        &mut self,
        current: &Current<'_, '_>,
        function: Function,
        earlier: &mut [Step],
        step: &mut Step,
    ) -> Result<(), Rule> {
        let instruction = current.instruction;
        require(!instruction.is_invalid(), Rule::Undecodable)?;
        let class = self.class_of(instruction.code());
        require(class != Class::Forbidden, Rule::ForbiddenInstruction)?;
        let addressing = prefixes::check(current.bytes, instruction, class)?;
        step.effect = match class {
            Class::Forbidden => return Err(Rule::ForbiddenInstruction),
            Class::Plain | Class::AddressOnly | Class::BitTest => match stack_adjustment(instruction) {
                Some(growth) => Effect::Grow(i32::try_from(growth).map_err(|_| Rule::FrameSize)?),
                None => {
                    step.needed_depth = self.check_operands(current, class, addressing)?;
                    Effect::None
                }
            },
            Class::Push => {
                step.needed_depth = self.check_operands(current, class, addressing)?;
                SavedRegister::named(instruction.op0_register()).map_or(Effect::Grow(8), Effect::Save)
            }
            Class::Pop => {
                // `pop` works out its operand's address after it has raised %rsp.
                step.needed_depth = match self.check_operands(current, class, addressing)? {
                    0 => 0,
                    end => end + 8,
                };
                Effect::Grow(-8)
            }
            Class::Call => self.check_callee(instruction).map(|()| Effect::Call)?,
            Class::Jump => self.jump_target(instruction, function)?.map_or(Effect::Leave, Effect::Jump),
            Class::ConditionalJump => self
                .jump_target(instruction, function)?
                .map_or(Effect::ConditionalLeave, Effect::ConditionalJump),
            Class::IndirectCall | Class::IndirectJump => {
                step.is_inside_sequence = true;
                match self.check_sequence(current, earlier)? {
                    Selects::Function if class == Class::IndirectCall => Effect::Call,
                    Selects::Function => Effect::Leave,
                    Selects::Label(table) => Effect::Switch(table),
                }
            }
            Class::Return => Effect::Leave,
            Class::Trap => Effect::Trap,
            Class::Marker => {
                let marker = Marker::decode(current.bytes).ok_or(Rule::ForbiddenInstruction)?;
                if marker.resumes() { Effect::None } else { Effect::Trap }
            }
        };
        Ok(())
    }

    fn class_of(&mut self, opcode: Opcode) -> Class {
        self.classes.get_mut(opcode as usize).map_or(Class::Forbidden, |class| {
            *class.get_or_insert_with(|| {
                self.usage.note_opcode(opcode);
                allow_list::classify(opcode)
            })
        })
    }

    /// Returns the depth of frame that the operands need.
    #[inline]
    fn check_operands(
        &mut self,
        current: &Current<'_, '_>,
        class: Class,
        addressing: Addressing,
    ) -> Result<u32, Rule> {
        let instruction = current.instruction;
        let mut needed_depth = 0;
        self.usage.mask_registers |= instruction.has_op_mask();
        for operand in 0..instruction.op_count() {
            match instruction.op_kind(operand) {
                OpKind::Register => match instruction.op_register(operand) {
                    Register::SPL | Register::SP | Register::ESP | Register::RSP => {
                        require(!self.may_write(instruction, operand), Rule::StackPointerWrite)?;
                    }
                    register if register.is_gpr() => {}
                    register => require(self.usage.note_register(register), Rule::SystemRegister)?,
                },
                OpKind::Immediate8
                | OpKind::Immediate8_2nd
                | OpKind::Immediate16
                | OpKind::Immediate32
                | OpKind::Immediate64
                | OpKind::Immediate8to16
                | OpKind::Immediate8to32
                | OpKind::Immediate8to64
                | OpKind::Immediate32to64 => {}
                _ if class == Class::AddressOnly => {}
                kind => {
                    require(
                        class != Class::BitTest || instruction.op1_kind() != OpKind::Register,
                        Rule::BitOffset,
                    )?;
                    match memory::locate(instruction, kind, addressing, self.code)? {
                        Access::Guest if instruction.memory_index().is_vector_register() => {
                            self.usage.note_register(instruction.memory_index());
                        }
                        Access::Guest => {}
                        Access::Frame { end } => needed_depth = end,
                        Access::Constant => {
                            require(!self.may_write(instruction, operand), Rule::OutsideConstants)?
                        }
                        Access::ThreadSlot { addend } => {
                            self.patch(current, Placeholder::ThreadSlots, addend)
                                .ok_or(Rule::OutsideThreadSlot)?;
                        }
                    }
                }
            }
        }
        Ok(needed_depth)
    }

    fn may_write(&mut self, instruction: &Instruction, operand: u32) -> bool {
        let options = InstructionInfoOptions::NO_MEMORY_USAGE | InstructionInfoOptions::NO_REGISTER_USAGE;
        let access = self.operand_info.info_options(instruction, options).op_access(operand);
        !matches!(access, OpAccess::None | OpAccess::Read | OpAccess::CondRead | OpAccess::NoMemAccess)
    }

    /// Lists the instruction's displacement for the loader. Fails unless it is four bytes long.
    fn patch(&mut self, current: &Current<'_, '_>, placeholder: Placeholder, addend: u32) -> Option<()> {
        let constants = current.decoder.get_constant_offsets(current.instruction);
        let offset = CodeOffset(current.instruction.ip32() + constants.displacement_offset() as u32);
        (constants.displacement_size() == 4).then(|| self.patches.push(Patch { offset, placeholder, addend }))
    }

    /// The target if it lies in `function`, or `None` for a tail call.
    fn jump_target(&self, jump: &Instruction, function: Function) -> Result<Option<CodeOffset>, Rule> {
        match u32::try_from(jump.near_branch_target()) {
            Ok(target) if tables::extent(function).contains(&target) => Ok(Some(CodeOffset(target))),
            _ => self.check_callee(jump).map(|()| None),
        }
    }

    fn check_callee(&self, branch: &Instruction) -> Result<(), Rule> {
        let target = branch.near_branch_target();
        let is_entry = match u32::try_from(target) {
            Ok(offset) => self.function_starts.contains(CodeOffset(offset)),
            Err(_) => tables::gate_at(self.code, target.cast_signed()).is_some(),
        };
        require(is_entry, Rule::CallTarget)
    }

    fn check_sequence(&mut self, current: &Current<'_, '_>, earlier: &mut [Step]) -> Result<Selects, Rule> {
        let [.., check_step, guard_step] = earlier else { return Err(Rule::UncheckedIndirectBranch) };
        guard_step.is_inside_sequence = true;
        // Decoding two instructions again here costs less than keeping every instruction for a while.
        let bytes = self.code.bytes.get(check_step.offset.0 as usize..).unwrap_or_default();
        let mut decoder = decoder(bytes, check_step.offset);
        let sequence =
            Sequence { check: &decoder.decode(), guard: &decoder.decode(), branch: current.instruction };
        let selects = sequence.recognise(self.code)?;
        let addend = current.instruction.memory_displacement32().wrapping_sub(DISPATCH_TABLE_PLACEHOLDER);
        self.patch(current, Placeholder::DispatchTable, addend).ok_or(Rule::UncheckedIndirectBranch)?;
        Ok(selects)
    }
}

/// The instructions of `function`, or nothing if it reaches past the code.
pub(crate) fn function_bytes(code: &Code, function: Function) -> &[u8] {
    let extent = tables::extent(function);
    code.bytes.get(extent.start as usize..extent.end as usize).unwrap_or_default()
}

/// Decodes `bytes`, which lie at `start`. Branch targets come out as code offsets.
pub(crate) fn decoder(bytes: &[u8], start: CodeOffset) -> Decoder<'_> {
    Decoder::with_ip(64, bytes, start.0.into(), DecoderOptions::NONE)
}

/// How far `instruction` lowers `%rsp`, if all that it does is add a constant to it.
#[inline]
fn stack_adjustment(instruction: &Instruction) -> Option<i64> {
    if instruction.op0_register() != Register::RSP {
        return None;
    }
    match instruction.code() {
        Opcode::Sub_rm64_imm8 => Some(instruction.immediate8to64()),
        Opcode::Sub_rm64_imm32 => Some(instruction.immediate32to64()),
        Opcode::Add_rm64_imm8 => Some(-instruction.immediate8to64()),
        Opcode::Add_rm64_imm32 => Some(-instruction.immediate32to64()),
        Opcode::Lea_r64_m
            if instruction.memory_base() == Register::RSP && instruction.memory_index() == Register::None =>
        {
            instruction.memory_displacement64().cast_signed().checked_neg()
        }
        _ => None,
    }
}
