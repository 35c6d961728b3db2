use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use rustix::io::Errno;
use stockade_image::{GateIndex, abi};
use stockade_vm::{Caller, Host, Registers, Stop, Thread};

use crate::{FIRST, call, call_with, code, thread, thread_in, variables};

fn time_out_soon(thread: &Thread, microseconds: u64) -> stockade_vm::Timer {
    thread.isolate().stop_at(Instant::now() + Duration::from_micros(microseconds), Stop::TimedOut).unwrap()
}

#[test]
fn a_deadline_stops_all_threads_whether_they_spin_or_block() {
    let mut spinner = thread(&[code!("1: test %edi, %edi; jz 1b; call 8b-16; jmp 1b")]);
    let mut sleeper = thread_in(spinner.isolate());
    let _timer = time_out_soon(&spinner, 20_000);
    let pause = |caller: Caller<'_>| {
        // SAFETY: `pause` takes no arguments.
        assert_eq!(unsafe { caller.blocking_syscall(libc::SYS_pause, [0; 6]) }, Err(Errno::INTR));
        Ok(())
    };
    let sleeping = std::thread::spawn(move || call_with(&mut sleeper, 1, pause));
    assert!(matches!(call(&mut spinner, 0), Err(Stop::TimedOut)));
    assert!(matches!(sleeping.join().unwrap(), Err(Stop::TimedOut)));
}

#[test]
fn a_stop_that_races_with_crossings_is_never_lost() {
    // It crosses a number of times, and then spins.
    let function = code!("mov %edi, %ebx; 1: call 8b-16; dec %ebx; jnz 1b; 2: jmp 2b");
    for round in 1..100 {
        let mut thread = thread(&[function]);
        let _timer = time_out_soon(&thread, round * 3);
        assert!(matches!(call(&mut thread, round * 50), Err(Stop::TimedOut)));
    }
}

#[test]
fn a_dropped_timer_does_nothing() {
    let mut spared = thread(&[code!("mov $1, %eax; ret")]);
    let mut stopped = thread(&[code!("1: jmp 1b")]);
    let deadline = Instant::now() + Duration::from_millis(300);
    drop(spared.isolate().stop_at(deadline, Stop::TimedOut).unwrap());
    let _timer = stopped.isolate().stop_at(deadline, Stop::Cancelled).unwrap();
    assert!(matches!(call(&mut stopped, 0), Err(Stop::Cancelled)));
    assert_eq!(call(&mut spared, 0).unwrap(), 1);
}

struct Diverter {
    counter: u64,
    returns: u64,
}

impl Host for Diverter {
    fn call(&mut self, _: Caller<'_>, _: GateIndex) -> Result<(), Stop> {
        Ok(())
    }

    fn interrupted(&mut self, mut caller: Caller<'_>) -> Result<(), Stop> {
        caller.divert(abi::function_pointer(1), [0, 0, self.counter], caller.slots(), 1)
    }

    fn diversion_returned(&mut self, _: Caller<'_>, token: u64) -> Result<(), Stop> {
        self.returns += token;
        Ok(())
    }
}

#[test]
fn a_diversion_keeps_every_register_and_the_flags() {
    let keeper = code!(
        ".irp r, rax,rbx,rcx,rdx,rsi,rbp,r8,r9,r10,r11,r12,r13,r14,r15; mov %rdi, %\\r; .endr",
        "movq %rdi, %xmm9; fld1",
        "1: .irp r, rax,rbx,rcx,rdx,rsi,rbp,r8,r9,r10,r11,r12,r13,r14,r15; cmp %rdi, %\\r; jne 2f; .endr",
        "movq %xmm9, %rax; fld1; fcomip; jp 2f; cmpq $50, %gs:(%edi); jb 1b; ret",
        "2: ud2",
    );
    let spoiler = code!(
        "incq %gs:(%edx); pxor %xmm9, %xmm9",
        ".irp r, rax,rbx,rcx,rdx,rsi,rdi,rbp,r8,r9,r10,r11,r12,r13,r14,r15; or $-1, %\\r; .endr; ret",
    );
    let mut thread = thread(&[keeper, spoiler]);
    let mut host = Diverter { counter: variables(&thread) + 8, returns: 0 };
    let (interrupter, is_done) = (thread.interrupter().clone(), AtomicBool::new(false));
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(Ordering::Relaxed) {
                interrupter.interrupt();
                std::thread::sleep(Duration::from_micros(100));
            }
        });
        let mut registers = Registers { integer: [host.counter; 6], ..Registers::default() };
        let result = thread.call(&mut host, FIRST, &mut registers);
        is_done.store(true, Ordering::Relaxed);
        result.unwrap();
    });
    assert_eq!(thread.isolate().memory().read_value(host.counter), Ok(host.returns));
}

#[test]
fn a_handler_that_interrupts_integer_code_finds_no_vector_of_the_host() {
    // The first is entered without the clearing of vector registers, as it cannot name one.
    let waiter = code!("1: mov %gs:(%edi), %rax; test %rax, %rax; jz 1b; ret");
    let handler = code!("movq %xmm9, %rax; inc %rax; mov %rax, %gs:(%edx); ret");
    let mut thread = thread(&[waiter, handler]);
    let mut host = Diverter { counter: variables(&thread) + 8, returns: 0 };
    let mut registers = Registers { integer: [host.counter; 6], ..Registers::default() };
    let interrupter = thread.interrupter().clone();
    let soon = Instant::now() + Duration::from_millis(20);
    let _timer = stockade_vm::Timer::new(soon, move || interrupter.interrupt()).unwrap();
    // SAFETY: the register is declared as changed.
    unsafe {
        std::arch::asm!("movq {:r}, %xmm9", in(reg) 77_u64, out("xmm9") _, options(att_syntax, nostack))
    };
    thread.call(&mut host, FIRST, &mut registers).unwrap();
    assert_eq!(registers.integer[0], 1);
}
