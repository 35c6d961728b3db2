use std::arch::asm;
use std::panic::{AssertUnwindSafe, catch_unwind};

use stockade_image::GateIndex;
use stockade_vm::{Caller, Host, Isolate, Limits, Registers, Stop, TrapKind};

use crate::{FIRST, Import, call, call_with, code, module, thread, thread_in, trap_of, variables};

#[test]
fn arguments_and_results_cross_both_ways() {
    let mut thread = thread(&[code!("push %rbx", "call 8b-16", "pop %rbx", "inc %rax", "ret")]);
    let sent = Registers { integer: [1, 2, 3, 4, 5, 6], vector: std::array::from_fn(|n| [n as u64, 99]) };
    let mut host = Import(|mut caller: Caller<'_>| {
        assert_eq!((caller.arguments().integer, caller.arguments().vector), (sent.integer, sent.vector));
        caller.set_integer_results([10, 20]);
        caller.set_vector_results([[30, 31], [40, 41]]);
        Ok(())
    });
    let mut registers = sent;
    thread.call(&mut host, FIRST, &mut registers).unwrap();
    assert_eq!((&registers.integer[..2], &registers.vector[..2]), (&[11, 20][..], &[[30, 31], [40, 41]][..]));
}

#[test]
fn no_register_of_the_host_reaches_the_guest() {
    let on_entry = code!(
        ".irp r, rbx,rcx,rdx,rsi,rdi,rbp,r8,r9,r10,r12,r13,r14,r15; or %\\r, %rax; .endr",
        ".irp n, 1,2,3,4,5,6,7,8,9,10,11,12,13,14,15; por %xmm\\n, %xmm0; .endr",
        ".irp n, 1,2,3,4,5,6,7; por %mm\\n, %mm0; .endr",
        "movq %xmm0, %rcx; or %rcx, %rax; movq %mm0, %rcx; or %rcx, %rax; ret",
    );
    let after_a_call = code!(
        "push %rbx; call 8b-16; pop %rbx",
        ".irp r, rbx,rcx,rdx,rsi,rdi,rbp,r8,r9,r10,r11,r12,r13,r14,r15; or %\\r, %rax; .endr",
        ".irp n, 1,2,3,4,5,6,7,8,9,10,11,12,13,14,15; por %xmm\\n, %xmm0; .endr",
        ".irp n, 1,2,3,4,5,6,7; por %mm\\n, %mm0; .endr",
        "movq %xmm0, %rcx; or %rcx, %rax; movq %mm0, %rcx; or %rcx, %rax; ret",
    );
    let avx512 = code!(
        "push %rbx; call 8b-16; pop %rbx",
        ".irp n, 1,8,15,16,17,24,31; vporq %zmm\\n, %zmm0, %zmm0; .endr",
        ".irp n, 1,2,3,4,5,6,7; korw %k\\n, %k0, %k0; .endr",
        "vptestmq %zmm0, %zmm0, %k1; korw %k1, %k0, %k0; kmovw %k0, %eax; ret",
    );
    let has_avx512 = is_x86_feature_detected!("avx512f");
    let fill_registers = || {
        // SAFETY: these change only registers that a C function may change, on a processor that has them.
        unsafe {
            asm!(
                ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15; pcmpeqd %xmm\\n, %xmm\\n; .endr",
                ".irp n, 0,1,2,3,4,5,6,7; pcmpeqd %mm\\n, %mm\\n; .endr; emms",
                ".irp r, rax,rcx,rdx,rsi,rdi,r8,r9,r10,r11; or $-1, %\\r; .endr",
                clobber_abi("C"),
                options(att_syntax),
            );
            if has_avx512 {
                asm!(
                    ".irp n, 1,8,15,16,17,24,31; vpternlogd $255, %zmm\\n, %zmm\\n, %zmm\\n; .endr",
                    ".irp n, 0,1,2,3,4,5,6,7; kxnorw %k\\n, %k\\n, %k\\n; .endr",
                    clobber_abi("C"),
                    options(att_syntax),
                );
            }
        }
        Ok(())
    };
    for function in [on_entry, after_a_call].into_iter().chain(has_avx512.then_some(avx512)) {
        let mut thread = thread(&[function]);
        fill_registers().unwrap();
        assert_eq!(call_with(&mut thread, 0, |_| fill_registers()).unwrap(), 0);
    }
}

#[test]
fn each_side_keeps_its_own_floating_point_state() {
    fn host_state() -> (u32, u16, f64) {
        let (mut mxcsr, mut control, mut sum) = (0_u32, 0_u16, 0_f64);
        // SAFETY: this writes the three variables, and leaves the x87 stack empty.
        unsafe {
            asm!(
                "stmxcsr ({}); fnstcw ({}); fld1; fld1; faddp; fstpl ({})",
                in(reg) &mut mxcsr, in(reg) &mut control, in(reg) &mut sum,
                clobber_abi("C"), options(att_syntax),
            );
        }
        (mxcsr, control, sum)
    }
    // It unmasks every exception, fills the x87 stack, and leaves an overflow of that pending.
    let mut thread = thread(&[code!(
        "push %rax; stmxcsr (%rsp); mov (%rsp), %ebx",
        "movl $0x6000, (%rsp); ldmxcsr (%rsp); movw $0xc00, (%rsp); fldcw (%rsp)",
        "call 8b-16",
        ".rept 9; fld1; .endr",
        "mov %ebx, %eax; pop %rcx; ret",
    )]);
    let before = host_state();
    let check = |_: Caller<'_>| {
        assert_eq!(host_state(), before);
        Ok(())
    };
    assert_eq!(call_with(&mut thread, 0, check).unwrap(), 0x1f80);
    assert_eq!(host_state(), before);
    assert_eq!(call_with(&mut thread, 0, check).unwrap() & !0x3f, 0x6000);
}

#[test]
fn the_x87_environment_shows_no_address_of_the_host() {
    let mut thread =
        thread(&[code!("sub $40, %rsp; call 8b-16; fnstenv (%rsp); mov 12(%rsp), %eax; add $40, %rsp; ret")]);
    let use_x87 = |_: Caller<'_>| {
        // SAFETY: this leaves the x87 stack empty.
        unsafe { asm!("fld1; fstp st(0)", clobber_abi("C")) };
        Ok(())
    };
    assert_eq!(call_with(&mut thread, 0, use_x87).unwrap(), 0);
}

#[test]
fn a_pending_x87_exception_stays_out_of_the_host() {
    let function = code!("push $0; fldcw (%rsp); .rept 9; fld1; .endr; pop %rax; mov $5, %eax; ret");
    assert_eq!(call(&mut thread(&[function]), 0).unwrap(), 5);
}

#[test]
fn a_call_into_another_isolate_leaves_the_first_as_it_was() {
    let module = module(&[code!(
        "push %rbx; mov %edi, %ebx; mov %rdi, %fs:0x53544b10; call 8b-16",
        "movzbl %gs:(%ebx), %eax; add %fs:0x53544b10, %rax; sub %rbx, %rax; pop %rbx; ret",
    )]);
    let [mut outer, mut inner] =
        [(); 2].map(|()| thread_in(&Isolate::new(module.clone(), Limits::default()).unwrap()));
    let address = variables(&outer);
    inner.isolate().memory().write(address, b"XY").unwrap();
    let result = call_with(&mut outer, address, |_| {
        assert_eq!(call(&mut inner, address + 1)?, b'Y'.into());
        Ok(())
    });
    assert_eq!(result.unwrap(), b'v'.into());
}

struct Countdown;

impl Host for Countdown {
    fn call(&mut self, mut caller: Caller<'_>, _: GateIndex) -> Result<(), Stop> {
        let mut registers = *caller.arguments();
        if registers.integer[0] > 0 {
            registers.integer[0] -= 1;
            caller.call(self, FIRST, &mut registers)?;
        }
        caller.set_integer_results([registers.integer[0], 0]);
        Ok(())
    }
}

#[test]
fn calls_nest_up_to_a_limit() {
    let mut thread = thread(&[code!("push %rdi; call 8b-16; pop %rdi; add %rdi, %rax; ret")]);
    let mut sum_to = |count| {
        let mut registers = Registers { integer: [count; 6], ..Registers::default() };
        thread.call(&mut Countdown, FIRST, &mut registers).map(|()| registers.integer[0])
    };
    assert_eq!(sum_to(100).unwrap(), 5050);
    assert_eq!(trap_of(sum_to(1_000_000)), TrapKind::StackOverflow);
}

#[test]
fn a_nested_call_leaves_no_host_address_on_the_native_stack() {
    // After the call, it adds up the stale words below its frame.
    let mut thread = thread(&[
        code!(
            "push %rax; call 8b-16; sub $64, %rsp; .irp n, 0,8,16,24,32,40,48; or \\n(%rsp), %rax; .endr; add $72, %rsp; ret"
        ),
        code!("ret"),
    ]);
    let nest = |mut caller: Caller<'_>| caller.call(&mut Countdown, crate::SECOND, &mut Registers::default());
    assert_eq!(call_with(&mut thread, 0, nest).unwrap(), 0);
}

#[test]
fn a_panic_of_the_host_passes_the_guest_and_stops_it() {
    let mut thread = thread(&[code!("push %rax; call 8b-16; ud2")]);
    let panic = catch_unwind(AssertUnwindSafe(|| call_with(&mut thread, 0, |_| panic!("from the host"))));
    assert_eq!(panic.unwrap_err().downcast_ref(), Some(&"from the host"));
    assert!(matches!(call(&mut thread, 0), Err(Stop::Failed(_))));
}

#[test]
fn a_thread_moves_between_host_threads_with_its_slots() {
    let mut thread = thread(&[code!("mov %fs:0x53544b10, %rax; mov %rdi, %fs:0x53544b10; ret")]);
    call(&mut thread, 7).unwrap();
    assert_eq!(std::thread::spawn(move || call(&mut thread, 8).unwrap()).join().unwrap(), 7);
}
