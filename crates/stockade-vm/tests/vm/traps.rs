use stockade_image::layout::READ_ONLY_START;
use stockade_image::{CodeOffset, GuestAddress};
use stockade_vm::{Access, FaultCause, Stop, TrapKind};

use crate::{call, call_with, code, thread, thread_in, trap_of, variables};

#[test]
fn each_instruction_that_fails_has_its_kind() {
    let cases = [
        (code!("ud2"), TrapKind::TrapInstruction, 132),
        (code!("int3"), TrapKind::Breakpoint, 133),
        (code!("div %edi; ret"), TrapKind::Division, 136),
        (code!("ud1 %eax, %eax"), TrapKind::StackOverflow, 139),
        (code!("ud1 %ecx, %eax"), TrapKind::BadFunctionPointer, 139),
        (code!("ud1 %edx, %eax"), TrapKind::BadJump, 139),
        (code!("movaps %gs:0x1000001(%edi), %xmm0; ret"), TrapKind::Misaligned, 139),
        (code!("call 8b; ret"), TrapKind::StackOverflow, 139),
        (code!("sub $0x3fff8, %rsp; call 8b; add $0x3fff8, %rsp; ret"), TrapKind::StackOverflow, 139),
    ];
    for (function, kind, status) in cases {
        let result = call(&mut thread(&[function]), 0);
        assert_eq!(result.as_ref().unwrap_err().status(), status);
        assert_eq!(trap_of(result), kind);
    }
}

#[test]
fn a_memory_fault_names_the_address_and_its_cause() {
    let (read, write) = (code!("mov %gs:(%edi), %rax; ret"), code!("mov %rax, %gs:(%edi); ret"));
    let cases = [
        (read, 8, Access::Read, FaultCause::Null),
        (write, READ_ONLY_START.0, Access::Write, FaultCause::Constant),
        (write, 3 << 30, Access::Write, FaultCause::Unmapped),
        (read, u32::MAX, Access::Read, FaultCause::Unmapped),
    ];
    for (function, address, access, cause) in cases {
        let kind = trap_of(call(&mut thread(&[function]), u64::from(address) | 0xdead << 32));
        assert_eq!(kind, TrapKind::MemoryFault { address: GuestAddress(address), access, cause });
    }
}

#[test]
fn a_trap_has_registers_and_a_backtrace_and_stops_every_thread() {
    let mut first =
        thread(&[code!("push %rbx; mov $7, %ebx; call 9f; pop %rbx; ret"), code!("push %rax; ud2")]);
    let mut second = thread_in(first.isolate());
    let Err(Stop::Trapped(trap)) = call(&mut first, 5) else { panic!("no trap") };
    assert_eq!((trap.registers[3], trap.registers[7]), (7, 5));
    assert_eq!(trap.backtrace, [CodeOffset(14), CodeOffset(10)]);
    for thread in [&mut thread_in(first.isolate()), &mut second, &mut first] {
        let Err(Stop::Trapped(later)) = call(thread, 6) else { panic!("the isolate runs on") };
        assert_eq!(later.registers[7], 5);
    }
}

#[test]
fn a_pointer_to_an_empty_slot_of_the_table_traps() {
    let function = code!(
        "mov %rdi, %r11; test $0xffffe007, %r11d; jne 1f; call *0x40000000(%r11d); ret",
        "1: ud1 %ecx, %eax"
    );
    let functions = [function, code!("mov $3, %eax; ret")];
    assert_eq!(call(&mut thread(&functions), stockade_image::abi::function_pointer(1)).unwrap(), 3);
    for pointer in [0, 0x1000, 0x1018, 0x1011, 0x2000] {
        assert_eq!(trap_of(call(&mut thread(&functions), pointer)), TrapKind::BadFunctionPointer);
    }
}

#[test]
fn cpuid_shows_only_what_the_verifier_allows() {
    let edx_of_leaf_1 = code!("mov $1, %eax; ud1 %ebx, %eax; mov %edx, %eax; ret");
    let ebx_of_leaf_7 = code!("mov $7, %eax; ud1 %ebx, %eax; mov %ebx, %eax; ret");
    let enabled_state = code!("ud1 %esp, %eax; ret");
    let [basic, extended, state] =
        [edx_of_leaf_1, ebx_of_leaf_7, enabled_state].map(|it| call(&mut thread(&[it]), 0).unwrap());
    let (sse2, fsgsbase, avx2) = (basic >> 26 & 1, extended & 1, extended >> 5 & 1);
    assert_eq!((sse2, fsgsbase, avx2 == 1, state & 3), (1, 0, is_x86_feature_detected!("avx2"), 3));
}

#[test]
fn a_jump_goes_only_to_a_return_point_of_a_live_frame() {
    // Saves a point, lets the host change it, and jumps there with the value 9.
    let function = code!(
        "push %rbx; mov %rdi, %rbx; call 8b-32; test %eax, %eax; jnz 1f",
        "call 8b-16; mov %rbx, %rdi; mov $9, %esi; xor %edx, %edx; call 8b-48",
        "1: pop %rbx; ret",
    );
    let other = code!("push %rbx; call 8b; pop %rbx; ret");
    let jump_after = |field: u64, change: i32| {
        let mut thread = thread(&[function, other]);
        let point = variables(&thread);
        call_with(&mut thread, point, |caller| {
            let memory = caller.isolate().memory();
            let value = memory.read_value::<i32>(point + field).unwrap().wrapping_add(change);
            memory.write_value(point + field, &value).map_err(Stop::failed)
        })
    };
    let (stack, offset) = (48, 56);
    assert_eq!(jump_after(offset, 0).unwrap(), 9);
    let return_point_of_other = function.len() as i32 + 6 - 9;
    for (field, change) in
        [(offset, 1), (offset, 2), (offset, return_point_of_other), (stack, 8), (stack, -16), (stack + 4, 1)]
    {
        assert_eq!(trap_of(jump_after(field, change)), TrapKind::DeadFrame, "{field} {change}");
    }
}
