//! Seeded random inputs: the verifier never panics, and what it accepts is harmless by `iced-x86`'s own
//! account of each instruction.

use fastrand::Rng;
use iced_x86::{
    CodeSize, Decoder, DecoderOptions, Instruction, InstructionInfoFactory, Mnemonic, OpAccess, OpKind,
    Register, RflagsBits,
};
use stockade_image::{CallSites, Callee, Code, CodeOffset, Function, FunctionIndex};
use stockade_verifier::{disassemble, verify, verify_raw};

use crate::assembly::Assembly;

#[test]
fn damaged_code_and_tables_never_cause_a_panic() {
    let mut assembly = Assembly::new(
        "push %rbx; sub $32, %rsp; mov %fs:SLOTS, %rax; vmovups CONSTANTS(%rip), %ymm0; vmovups %ymm0, (%rsp)
         cmp $2, %rax; jae 9f; jmp *CASES(,%rax,8); case0: call function1; end: case1: add $32, %rsp; pop %rbx; ret
         pad: call GATE0; 9: ud2
         function1: mov %gs:(%edi), %r11; test $MASK, %r11d; jne 9f; jmp *TABLE(%r11d); 9: ud1 %ecx, %eax",
    );
    let (end, landing_pad) = (assembly.label("end"), assembly.label("pad"));
    assembly.code.call_sites = vec![CallSites { start: CodeOffset(0), end, landing_pad }];
    assembly.verified();

    let mut random = Rng::with_seed(1);
    let (rounds, mut accepted) = (20_000, 0);
    for _ in 0..rounds {
        let mut code = assembly.code.clone();
        for _ in 0..random.u32(1..4) {
            damage(&mut code, &mut random);
        }
        disassemble(&code, FunctionIndex(random.u32(0..3)), &[]);
        let Ok(verified) = verify(code) else { continue };
        accepted += 1;
        for offset in (0..128).map(CodeOffset) {
            let resumes = verified.return_point(offset).is_some();
            assert!(!(resumes && verified.is_inside_sequence(offset)));
            let pad = verified.return_point(offset).and_then(|point| point.landing_pad);
            assert!(
                pad.is_none_or(|pad| verified.code().function_at(pad) == verified.code().function_at(offset))
            );
        }
    }
    assert!((rounds / 100..rounds / 2).contains(&accepted), "{accepted} accepted");
}

fn damage(code: &mut Code, random: &mut Rng) {
    let mut number = || if random.u32(0..8) == 0 { u32::MAX - random.u32(0..4) } else { random.u32(0..100) };
    let [first, second, third] = [number(), number(), number()].map(CodeOffset);
    let at = random.usize(0..code.bytes.len());
    match random.u32(0..12) {
        0 => code.functions[at % 2] = Function { start: first, size: second.0 },
        1 => code.jump_targets[at % 2] = first,
        2 => code.call_sites[0] = CallSites { start: first, end: second, landing_pad: third },
        3 => code.function_table.push(Callee::Function(FunctionIndex(first.0))),
        4 => code.constants.truncate(first.0 as usize),
        5..9 => code.bytes[at] ^= 1 << random.u32(0..8),
        _ => code.bytes[at] = random.u8(..),
    }
}

#[test]
fn accepted_instructions_have_no_hidden_effects() {
    const PROLOGUE: [u8; 7] = [0x48, 0x81, 0xec, 0, 1, 0, 0]; // sub $256, %rsp
    const TRAP: [u8; 2] = [0x0f, 0x0b];
    let mut random = Rng::with_seed(2);
    let mut factory = InstructionInfoFactory::new();
    let mut opcodes = std::collections::HashSet::new();
    for _ in 0..300_000 {
        let bytes = instruction_like(&mut random);
        let instruction = Decoder::new(64, &bytes, DecoderOptions::NONE).decode();
        let bytes = &bytes[..instruction.len()];
        if instruction.is_invalid() || verify_raw(&[&PROLOGUE, bytes, &TRAP].concat()).is_err() {
            continue;
        }
        opcodes.insert(instruction.code());
        let on_amd = Decoder::new(64, bytes, DecoderOptions::AMD).decode();
        assert!(on_amd.eq_all_bits(&instruction), "AMD and Intel differ on {bytes:02x?}");
        assert!(is_harmless(&instruction, &mut factory), "{bytes:02x?} is {instruction}");
    }
    assert!(opcodes.len() > 2000, "only {} opcodes were accepted", opcodes.len());
}

/// Random bytes, steered towards prefixes, opcode maps and operands that have a chance of passing.
fn instruction_like(random: &mut Rng) -> Vec<u8> {
    let pick = |random: &mut Rng, choices: &[&[u8]]| choices[random.usize(0..choices.len())].to_vec();
    let mut bytes =
        pick(random, &[&[], &[], &[0x65, 0x67], &[0x65, 0x67], &[0x65], &[0x67], &[0x64], &[0x3e]]);
    let (some, more) = (random.u8(..), random.u8(..));
    match random.u32(0..4) {
        0 => bytes.extend([0xc4, some & 0xe0 | random.u8(1..4), more | (0x78 * random.u8(0..2))]),
        1 => bytes.extend([0x62, some & 0xf0 | random.u8(1..7), more | 0x7c, random.u8(..) & 0x79 | 8]),
        _ => {
            bytes.extend(pick(random, &[&[], &[], &[0x66], &[0xf2], &[0xf3]]));
            bytes.extend(pick(random, &[&[], &[0x48], &[0x40 | some & 15]]));
            bytes.extend(pick(random, &[&[], &[0x0f], &[0x0f], &[0x0f, 0x38], &[0x0f, 0x3a]]));
        }
    }
    bytes.push(random.u8(..));
    if random.u32(0..4) == 0 {
        bytes.extend([0x44 | random.u8(..) & 0x38, 0x24]); // disp8(%rsp)
    }
    bytes.extend(std::iter::repeat_with(|| random.u8(..)).take(12));
    bytes
}

/// Whether the instruction keeps to guest memory and to a frame of 256 bytes.
fn is_harmless(instruction: &Instruction, factory: &mut InstructionInfoFactory) -> bool {
    let info = factory.info(instruction);
    let is_push_or_pop = instruction.stack_pointer_increment().abs() == 8;
    let memory_is_confined = info.used_memory().iter().all(|memory| {
        let start = memory.displacement().cast_signed();
        let size = memory.memory_size().size() as i64;
        match (memory.segment(), memory.address_size(), memory.base(), memory.index()) {
            (Register::GS, CodeSize::Code32, ..) => true,
            (Register::FS | Register::GS, ..) => false,
            (_, CodeSize::Code64, Register::RSP, Register::None) => {
                size > 0 && start + size <= 256 && start >= if is_push_or_pop { -8 } else { 0 }
            }
            _ => false,
        }
    });
    let adds_constant = instruction.op0_register() == Register::RSP
        && matches!(instruction.mnemonic(), Mnemonic::Add | Mnemonic::Sub | Mnemonic::Lea)
        && instruction.op1_kind() != OpKind::Register;
    let registers_are_free = info.used_registers().iter().all(|used| {
        let register = used.register().full_register();
        matches!(used.access(), OpAccess::Read | OpAccess::CondRead)
            || !register.is_segment_register()
                && (register != Register::RSP || is_push_or_pop || adds_constant)
    });
    let raised_flags = instruction.rflags_modified() & !instruction.rflags_cleared();
    let flags_are_free = raised_flags & (RflagsBits::DF | RflagsBits::AC | RflagsBits::IF) == 0;
    memory_is_confined && registers_are_free && flags_are_free && !instruction.is_privileged()
}
