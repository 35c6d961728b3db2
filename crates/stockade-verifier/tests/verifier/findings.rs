//! What the verifier tells its callers: frames, patches, usage, reports and listings.

use stockade_image::{CallSites, CodeOffset, FunctionIndex};
use stockade_verifier::{
    Patch, Placeholder, ProcessorUsage, SavedRegister, VectorWidth, disassemble, verify, verify_raw,
};

use crate::assembly::Assembly;

#[test]
fn knows_the_frame_at_every_reachable_instruction() {
    let assembly = Assembly::new(
        "ret; function1: je early; push %rbp; pushed: push %rbx; sub $24, %rsp; body: push %rbx; pop %rbx
         add $24, %rsp; pop %rbx; popped: pop %rbp; early: ret; dead: ret",
    );
    let verified = assembly.verified();
    let frame = |label| {
        let frame = verified.frame_at(assembly.label(label)).unwrap();
        assert_eq!((frame.function, frame.saved_at(SavedRegister::R12)), (FunctionIndex(1), None));
        (frame.depth, frame.saved_at(SavedRegister::Rbp), frame.saved_at(SavedRegister::Rbx))
    };
    assert_eq!(frame("function1"), (0, None, None));
    assert_eq!(frame("pushed"), (8, Some(0), None));
    assert_eq!(frame("body"), (40, Some(32), Some(24)));
    assert_eq!(frame("popped"), (8, Some(0), None));
    assert_eq!(frame("early"), (0, None, None));
    for offset in
        [assembly.label("dead"), CodeOffset(assembly.label("function1").0 + 1), CodeOffset(u32::MAX)]
    {
        assert_eq!(verified.frame_at(offset), None);
    }
}

#[test]
fn only_reachable_calls_have_return_points() {
    let mut assembly = Assembly::new(
        "je shared; push %rbx; call GATE0; before: call GATE0; covered: call GATE0; shared: ud2
         call GATE0; dead: ud2; pad: nop; ud2",
    );
    let [before, covered, shared, dead, pad] =
        ["before", "covered", "shared", "dead", "pad"].map(|name| assembly.label(name));
    assembly.code.call_sites = vec![CallSites { start: before, end: covered, landing_pad: pad }];
    let verified = assembly.verified();
    let point = |offset| verified.return_point(offset).map(|point| (point.frame.depth, point.landing_pad));
    assert_eq!(point(before), Some((8, None)));
    assert_eq!(point(covered), Some((8, Some(pad))));
    assert_eq!((point(shared), verified.frame_at(shared)), (Some((8, None)), None));
    assert_eq!((point(dead), point(pad)), (None, None));
    assert_eq!(verified.frame_at(pad).unwrap().depth, 8);
}

#[test]
fn lists_placeholders_and_sequences() {
    let assembly = Assembly::new(
        "movq $1, %fs:SLOTS+16; check: test $MASK, %r11d; guard: jne 9f; branch: call *TABLE(%r11d)
         after: cmp $1, %rcx; jae 9f; jmp *CASES+8(,%rcx,8); case0: case1: 9: ud2",
    );
    let verified = assembly.verified();
    let patch = |label, back, placeholder, addend| Patch {
        offset: CodeOffset(assembly.label(label).0 - back),
        placeholder,
        addend,
    };
    let expected = [
        patch("check", 8, Placeholder::ThreadSlots, 16),
        patch("after", 4, Placeholder::DispatchTable, 0),
        patch("case0", 4, Placeholder::DispatchTable, assembly.code.function_table_span() as u32 + 8),
    ];
    assert_eq!(verified.patches(), expected);
    let inside =
        ["check", "guard", "branch", "after"].map(|label| verified.is_inside_sequence(assembly.label(label)));
    assert_eq!(inside, [false, true, true, false]);
}

#[test]
fn reports_the_processor_state_in_use() {
    let none = ProcessorUsage::default();
    let x87 = ProcessorUsage { x87: true, ..none };
    let vectors = |vector_width| ProcessorUsage { vector_width, ..none };
    for (source, expected) in [
        ("add %eax, %eax", none),
        ("fld1", x87),
        ("emms", x87),
        ("fwait", x87),
        ("pshufb %mm0, %mm1", x87),
        ("fldcw %gs:(%eax)", ProcessorUsage { writes_x87_control: true, ..x87 }),
        ("fnstenv %gs:(%eax)", ProcessorUsage { writes_x87_control: true, ..x87 }),
        ("stmxcsr %gs:(%eax)", ProcessorUsage { reads_mxcsr: true, ..none }),
        ("vldmxcsr %gs:(%eax)", ProcessorUsage { writes_mxcsr: true, ..none }),
        ("addps %xmm0, %xmm15", vectors(VectorWidth::Xmm)),
        ("vpgatherqd %xmm0, %gs:(%eax,%ymm1), %xmm2", vectors(VectorWidth::Ymm)),
        ("vmovaps %zmm0, %zmm1; addps %xmm0, %xmm1", vectors(VectorWidth::Zmm)),
        (
            "vmovaps %xmm16, %xmm1",
            ProcessorUsage { high_vector_registers: true, ..vectors(VectorWidth::Xmm) },
        ),
        ("vmovaps %xmm0, %xmm1{%k1}", ProcessorUsage { mask_registers: true, ..vectors(VectorWidth::Xmm) }),
        ("kmovw %k0, %eax", ProcessorUsage { mask_registers: true, ..none }),
    ] {
        assert_eq!(Assembly::new(&format!("{source}; ret")).verified().usage(), expected, "{source}");
    }
}

#[test]
fn a_rejection_names_the_offset_the_instruction_and_the_rule() {
    assert_eq!(
        verify_raw(&[0x90, 0x0f, 0x05, 0xc3]).unwrap_err().to_string(),
        "at offset 0x1, `syscall`: the instruction is not on the allow-list"
    );
    let place =
        verify(Assembly::new("ret; function1: mov 8(%rdi), %eax; ret").code).unwrap_err().place.unwrap();
    assert_eq!((place.function, place.instruction.as_str()), (FunctionIndex(1), "mov 8(%rdi), %eax"));
}

#[test]
fn a_listing_names_callees_and_markers() {
    let code =
        Assembly::new("mov %gs:8(%eax,%ecx,4), %eax; call function1; ud1 %eax, %eax; function1: jmp GATE1")
            .code;
    let listing = |function| -> Vec<_> {
        let lines = disassemble(&code, FunctionIndex(function), &["main".into(), "odd\x1b[2J".into()]);
        lines.into_iter().map(|line| (line.offset.0, line.length, line.text)).collect()
    };
    let expected = [
        (0, 6, "mov %gs:8(%eax,%ecx,4), %eax".to_owned()),
        (6, 5, r"call 0xe  # odd\u{1b}[2J".to_owned()),
        (11, 3, "ud1 %eax, %eax  # StackOverflow".to_owned()),
    ];
    assert_eq!(listing(0), expected);
    assert!(listing(1)[0].2.ends_with("# import tick"));
    assert_eq!(listing(2), []);
}

#[test]
fn a_plain_function_reaches_only_integer_code() {
    let is_plain = |text: &str| Assembly::new(text).verified().is_plain(FunctionIndex(0));
    assert!(is_plain(
        "again: popcnt %rdi, %rax; call function1; jne again; ret; function1: jmp function2; function2: ret"
    ));
    for other in [
        "movq %xmm9, %rax",
        "cvtsd2si %gs:(%edi), %eax",
        "fld1",
        "wait",
        "stmxcsr %gs:(%edi)",
        "kmovw %k1, %eax",
        "call GATE0",
    ] {
        assert!(!is_plain(&format!("{other}; ret")), "{other}");
        assert!(
            !is_plain(&format!("call function1; ret; function1: je function2; ret; function2: {other}; ret")),
            "{other}"
        );
        assert!(is_plain(&format!("ret; function1: {other}; ret")), "{other}");
    }
}
