//! The runtime by itself, on machine code that is written by hand.

mod crossings;
mod host_signals;
mod interruptions;
mod memory;
mod pool;
mod traps;

use std::sync::Arc;

use stockade_image::{Callee, Code, CodeOffset, Function, FunctionIndex, Gate, GateIndex, Image};
use stockade_vm::{Caller, Host, Isolate, Limits, Module, Registers, Slots, Stop, Thread, TrapKind};

/// The bytes of one function. It calls gate `n` as `8b-16*(n+1)` if it comes first in its module.
#[macro_export]
macro_rules! code {
    ($($line:literal),* $(,)?) => {{
        let (start, end): (*const u8, *const u8);
        // SAFETY: the lines are assembled as constant data, between the two labels.
        unsafe {
            std::arch::asm!(
                ".pushsection .rodata", "8:", $($line,)* "9:", ".popsection",
                "lea 8b(%rip), {}", "lea 9b(%rip), {}", out(reg) start, out(reg) end,
                options(att_syntax, nomem, nostack),
            );
            std::slice::from_raw_parts(start, end.offset_from_unsigned(start))
        }
    }};
}

const FIRST: Callee = Callee::Function(FunctionIndex(0));
const SECOND: Callee = Callee::Function(FunctionIndex(1));

/// Gate 0 is an import, 1 is `save` and 2 is `jump`. Each function is in the function table.
fn module(functions: &[&[u8]]) -> Arc<Module> {
    let gates = vec![Gate::Import("host".into()), Gate::Service("save".into()), Gate::Service("jump".into())];
    let mut code = Code { gates, ..Code::default() };
    for (bytes, index) in functions.iter().zip(0..) {
        code.functions
            .push(Function { start: CodeOffset(code.bytes.len() as u32), size: bytes.len() as u32 });
        code.function_table.push(Callee::Function(FunctionIndex(index)));
        code.bytes.extend(*bytes);
    }
    let mut image = Image { code, ..Image::default() };
    image.data.read_only = b"constant".to_vec();
    image.data.writable = b"variable".to_vec();
    Module::new(image).unwrap()
}

fn thread_in(isolate: &Arc<Isolate>) -> Thread {
    Thread::new(isolate, Slots::default(), 64 << 10).unwrap()
}

fn thread(functions: &[&[u8]]) -> Thread {
    thread_in(&Isolate::new(module(functions), Limits::default()).unwrap())
}

fn variables(thread: &Thread) -> u64 {
    thread.isolate().module().layout().writable_start.0.into()
}

/// A host whose only import is a closure.
struct Import<F>(F);

impl<F: FnMut(Caller<'_>) -> Result<(), Stop>> Host for Import<F> {
    fn call(&mut self, caller: Caller<'_>, _: GateIndex) -> Result<(), Stop> {
        (self.0)(caller)
    }
}

fn call_with(
    thread: &mut Thread,
    argument: u64,
    import: impl FnMut(Caller<'_>) -> Result<(), Stop>,
) -> Result<u64, Stop> {
    let mut registers = Registers { integer: [argument, 0, 0, 0, 0, 0], ..Registers::default() };
    thread.call(&mut Import(import), FIRST, &mut registers).map(|()| registers.integer[0])
}

fn call(thread: &mut Thread, argument: u64) -> Result<u64, Stop> {
    call_with(thread, argument, |_| Ok(()))
}

fn trap_of(result: Result<u64, Stop>) -> TrapKind {
    match result {
        Err(Stop::Trapped(trap)) => trap.kind,
        other => panic!("no trap: {other:?}"),
    }
}
