//! Branches, calls, the checked sequences and landing pads.

use stockade_image::{CallSites, CodeOffset};
use stockade_verifier::Rule;

use crate::assembly::{Assembly, accepts, rejects};

const CHECK_POINTER: &str = "test $MASK, %r11d; jne 9f";

fn switch(count: i32, first: u32) -> String {
    format!("cmp ${count}, %rcx; jae 9f; jmp *CASES+8*{first}(,%rcx,8)")
}

#[test]
fn all_paths_agree_on_the_depth() {
    accepts(&[
        "je 1f; push %rax; pop %rax; 1: ret",
        "1: push %rax; pop %rax; jmp 1b",
        "je 1f; push %rax; 1:",
    ]);
    rejects(Rule::InconsistentDepth, &["je 1f; push %rax; 1: nop", "1: push %rax; jmp 1b"]);
}

#[test]
fn the_frame_is_gone_on_the_way_out() {
    accepts(&["jne function1; jb GATE1; jmp function1; function1: ret"]);
    rejects(
        Rule::FrameNotRemoved,
        &[
            "push %rax; ret",
            "push %rax; jmp GATE0",
            "push %rax; jne function1; ud2; function1:",
            &format!("push %rax; {CHECK_POINTER}; jmp *TABLE(%r11d); 9:"),
        ],
    );
}

#[test]
fn branches_land_on_instructions() {
    accepts(&["jmp 1f; mov $0x050f, %eax; 1:"]);
    rejects(Rule::BranchTarget, &["jmp 1f+1; 1: mov $0x050f, %eax", "jne 1f+2; 1: mov %gs:(%eax), %eax"]);
    // An instruction starts at the same distance in the function before.
    rejects(Rule::BranchTarget, &["nop; nop; nop; ret; function1: jmp 1f+1; 1: mov $0x050f, %eax"]);
}

#[test]
fn calls_go_to_functions_and_gates() {
    accepts(&["call start; call GATE0; call GATE1; call function1; ret; function1:"]);
    #[rustfmt::skip]
    rejects(Rule::CallTarget, &[
        "call 1f; 1:", "call GATE0+1", "call GATE0-1", "call GATE1-16", "jmp CONSTANTS",
        "call function1+1; ret; function1: nop", "jne function1+1; ret; function1: nop",
    ]);
}

#[test]
fn nothing_falls_off_the_end() {
    accepts(&["call GATE0; ud2; function1:", "ret; nop; function1:"]);
    rejects(Rule::FallsOffEnd, &["nop; function1:", "call GATE0; function1:", "jne start; function1:"]);
}

#[test]
fn an_indirect_call_checks_its_pointer() {
    accepts(&[
        "push %rax; test $MASK, %r11d; jne 9f; call *TABLE(%r11d); 9:",
        "test $MASK, %r11d; {disp32} jne GATE0; jmp *TABLE(%r11d)",
    ]);
    rejects(
        Rule::UncheckedIndirectBranch,
        &[
            "call *%rax",
            "jmp *%gs:(%eax)",
            "call *TABLE(%r11d)",
            "test $MASK, %r11d; jne 9f; call *%r11; 9:",
            "test $MASK, %r11d; jne 9f; call *TABLE(%r11); 9:",
            "test $MASK, %r11d; jne 9f; call *TABLE(%r10d); 9:",
            "test $MASK, %r11d; jne 9f; call *TABLE(%r11d,%eax); 9:",
            "test $MASK, %r11d; jne 9f; call *TABLE+8(%r11d); 9:",
            "test $MASK, %r11d; jne 9f; call *%gs:TABLE(%r11d); 9:",
            "test $MASK, %r11d; jne 9f; call *%fs:TABLE(%r11d); 9:",
            "test $MASK, %r11d; jne 9f; nop; call *TABLE(%r11d); 9:",
            "test $MASK, %r11d; je 9f; call *TABLE(%r11d); 9:",
            "test $MASK, %r10d; jne 9f; call *TABLE(%r11d); 9:",
            "test $MASK-1, %r11d; jne 9f; call *TABLE(%r11d); 9:",
            "testl $MASK, %gs:(%r11d); jne 9f; call *TABLE(%r11d); 9:",
            "test $MASK, %r11d; jne 9f; 9: ud2; function1: call *TABLE(%r11d)",
        ],
    );
}

#[test]
fn a_switch_checks_its_index() {
    accepts(&[
        &format!("{}; case0: ret; case1: ret; 9:", switch(2, 0)),
        &format!("{}; 9:", switch(0, 0)),
        ".byte 0x48, 0x3d; .long 1; jae 9f; jmp *CASES(,%rax,8); case0: 9:",
        ".byte 0x49, 0x81, 0xfc; .long 1; {disp32} jae 9f; jmp *CASES(,%r12,8); case0: 9:",
    ]);
    rejects(
        Rule::UncheckedIndirectBranch,
        &[
            "cmp $1, %ecx; jae 9f; jmp *CASES(,%rcx,8); case0: 9:",
            "cmp $1, %rdx; jae 9f; jmp *CASES(,%rcx,8); case0: 9:",
            "cmp $1, %rcx; ja 9f; jmp *CASES(,%rcx,8); case0: 9:",
            "cmp $1, %rcx; jge 9f; jmp *CASES(,%rcx,8); case0: 9:",
            "cmp $1, %rcx; jae 9f; jmp *CASES(,%rcx,4); case0: 9:",
            "cmp $1, %rcx; jae 9f; jmp *CASES(%rax,%rcx,8); case0: 9:",
            "cmp $1, %rcx; jae 9f; jmp *%gs:CASES(,%rcx,8); case0: 9:",
            "cmp $1, %rcx; jae 9f; call *CASES(,%rcx,8); case0: 9:",
            "cmpq $1, %gs:(%ecx); jae 9f; .byte 0xff, 0x24, 0xe5; .long CASES; case0: 9:",
        ],
    );
}

#[test]
fn a_jump_table_stays_in_its_function() {
    let (first, second, both) = (switch(1, 0), switch(1, 1), switch(2, 0));
    accepts(&[&format!("{both}; case0: {both}; case1: 9:"), &format!("{first}; case0: {second}; case1: 9:")]);
    rejects(
        Rule::JumpTable,
        &[
            &format!("{both}; case0: 9:"),
            &format!("{}; case0: 9:", switch(-1, 0)),
            "cmp $1, %rcx; jae 9f; jmp *CASES-8(,%rcx,8); case0: 9:",
            "cmp $1, %rcx; jae 9f; jmp *CASES+4(,%rcx,8); case0: case1: 9:",
            &format!("{both}; case0: {second}; case1: 9:"),
            &format!("{first}; case0: 9: ud2; function1: {first}; 9:"),
        ],
    );
    rejects(
        Rule::BranchTarget,
        &[
            &format!("{first}; 9: ud2; function1: case0:"),
            &format!("{first}; case0 = . + 1; 9: mov $0x050f, %eax"),
        ],
    );
    rejects(Rule::InconsistentDepth, &[&format!("{first}; case0: push %rax; {first}; 9:")]);
}

#[test]
fn nothing_enters_a_sequence() {
    accepts(&["jmp 1f; 1: test $MASK, %r11d; jne 9f; call *TABLE(%r11d); 9:"]);
    rejects(
        Rule::IntoSequence,
        &[
            "jmp 1f; test $MASK, %r11d; 1: jne 9f; call *TABLE(%r11d); 9:",
            "test $MASK, %r11d; jne 1f; 1: call *TABLE(%r11d)",
            "cmp $1, %rcx; jae 9f; case0: jmp *CASES(,%rcx,8); 9:",
        ],
    );
}

#[test]
fn a_landing_pad_is_a_branch_from_its_calls() {
    let verdict = |source: &str, skew: u32| {
        let mut assembly = Assembly::new(source);
        let landing_pad = CodeOffset(assembly.label("pad").0 + skew);
        assembly.code.call_sites =
            vec![CallSites { start: CodeOffset(0), end: assembly.label("end"), landing_pad }];
        assembly.verdict()
    };
    let good = "push %rbx; call GATE0; end: ud2; pad: mov (%rsp), %rax; pop %rbx; ret";
    assert_eq!(verdict(good, 0), Ok(()));
    assert_eq!(verdict(good, 1), Err(Rule::BranchTarget));
    assert_eq!(verdict("push %rbx; call GATE0; end: ud2; pad: ret", 0), Err(Rule::FrameNotRemoved));
    assert_eq!(
        verdict("call GATE0; push %rbx; call GATE0; end: ud2; pad: ret", 0),
        Err(Rule::InconsistentDepth)
    );
    let in_sequence = format!("{CHECK_POINTER}; pad: call *TABLE(%r11d); end: 9: ud2");
    assert_eq!(verdict(&in_sequence, 0), Err(Rule::IntoSequence));
}
