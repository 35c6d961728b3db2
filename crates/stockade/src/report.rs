//! Crash reports, and the same view of a guest that is still running.

use std::sync::{Arc, Weak};

use stockade_image::{Gate, GuestAddress};
pub use stockade_inspect::report::{
    CrashReport, Fault, GuestFrame, Mapping, Step, ThreadLocal, ThreadReport,
};
use stockade_inspect::report::{RawCall, RawThread, Reporter};
use stockade_inspect::{GuestMemory, Region, Storage};
use stockade_vm::{GuestCall, HostCall, Protection, Stop, ThreadState, TrapKind};

use crate::isolate::Shared;
use crate::{Context, Module, Pointer};

/// Shows what an isolate's threads are doing, from any thread, until the isolate is reset or dropped.
///
/// ```
/// use stockade::{Isolate, Module};
///
/// let mut isolate = Isolate::builder(&Module::load("examples/guests/toolbox.c")?).build()?;
/// let (inspector, canceller) = (isolate.inspector(), isolate.canceller());
/// let spin = isolate.export::<(), ()>("spin")?;
/// let guest = std::thread::spawn(move || spin.call(&mut isolate, ()));
/// let thread = std::iter::repeat_with(|| inspector.threads().pop()).flatten().next().unwrap();
/// assert_eq!(thread.frames().next().unwrap().function, "spin");
/// canceller.cancel();
/// assert!(guest.join().unwrap().is_err());
/// # Ok::<(), stockade::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Inspector(Weak<Shared>);

impl Inspector {
    /// Each thread that is running guest code or is blocked in a system call. They pause only while their
    /// stacks are read. One that is in a host function can use [`Context::thread_report`].
    pub fn threads(&self) -> Vec<ThreadReport> {
        let threads = |shared: Arc<Shared>| {
            shared.report(shared.process.isolate().thread_states(), |reporter| reporter.threads())
        };
        self.0.upgrade().map(threads).unwrap_or_default()
    }
}

impl Context {
    /// The way to look at this isolate from another thread. See [`Inspector`].
    pub fn inspector(&self) -> Inspector {
        Inspector(Arc::downgrade(self.shared()))
    }

    /// This thread's thread-locals, and in a host function its backtrace. `None` for a program's isolate,
    /// whose threads are its own.
    ///
    /// ```
    /// use stockade::{Context, Isolate, Module};
    ///
    /// let tick = |context: &mut Context, _: i32| {
    ///     let thread = context.thread_report().unwrap();
    ///     i32::from(thread.to_string().contains("[host] tick"))
    /// };
    /// let mut isolate = Isolate::builder(&Module::load("examples/guests/ticker.c")?).import("tick", tick).build()?;
    /// assert_eq!(isolate.export::<(i32,), i32>("tick_twice")?.call(&mut isolate, (0,))?, 1);
    /// # Ok::<(), stockade::Error>(())
    /// ```
    pub fn thread_report(&self) -> Option<ThreadReport> {
        self.shared().report(vec![self.thread_state()?], |reporter| reporter.threads().pop())
    }

    /// Where this thread's copy of a thread-local is.
    ///
    /// ```
    /// let compiler = stockade::Compiler::new().stream("a.c", "_Thread_local int depth = 7;".as_bytes(), None)?;
    /// let module = stockade::Module::new(compiler.as_library().compile()?)?;
    /// assert!(module.thread_local_offset("depth").unwrap() < 0);
    /// let isolate = stockade::Isolate::builder(&module).build()?;
    /// assert_eq!(isolate.read_value::<i32>(isolate.thread_local("depth").unwrap())?, 7);
    /// # Ok::<(), stockade::Error>(())
    /// ```
    pub fn thread_local(&self, name: &str) -> Option<Pointer> {
        let offset = self.module().thread_local_offset(name)?;
        Some(Pointer(self.thread_state()?.slots.thread_pointer.wrapping_add_signed(offset)))
    }
}

impl Module {
    /// How far a thread-local is from each thread's thread pointer. See [`Context::thread_local`].
    pub fn thread_local_offset(&self, name: &str) -> Option<i64> {
        match self.debug_info().thread_local(name)?.storage {
            Storage::ThreadLocal(offset) => Some(offset),
            Storage::Global(_) => None,
        }
    }
}

impl Shared {
    /// All but the reason. It is read now, because a reset takes the memory away.
    pub(crate) fn crash_report(&self, stop: &Stop) -> CrashReport {
        let isolate = self.process.isolate();
        let fault = match stop {
            Stop::Trapped(trap) if let TrapKind::MemoryFault { address, .. } = trap.kind => Some(address),
            _ => None,
        };
        let letters = |protection| match protection {
            Protection::None => "--",
            Protection::Read => "r-",
            Protection::ReadWrite => "rw",
        };
        let pages = isolate.memory().mapped_pages().into_iter();
        let pages: Vec<_> = pages.map(|(range, protection)| (range, letters(protection))).collect();
        let mut report = self.report(isolate.thread_states(), |reporter| reporter.crash(fault, &pages));
        report.status = stop.status();
        report.measurement = self.settings.module.measurement().to_string();
        report
    }

    fn report<T>(&self, states: Vec<ThreadState>, make: impl FnOnce(&Reporter) -> T) -> T {
        let module = &self.settings.module;
        let call = |GuestCall { waits_for, frames }| RawCall {
            host_function: waits_for.and_then(|call| self.name_of(call)),
            frames,
        };
        let thread = |state: ThreadState| RawThread {
            number: state.number,
            has_crashed: state.is_culprit,
            is_waiting: state.calls.first().is_none_or(|call| call.waits_for.is_some()),
            calls: state.calls.into_iter().map(call).collect(),
            stack_limit: GuestAddress::of_pointer(state.slots.stack_limit),
            thread_pointer: GuestAddress::of_pointer(state.slots.thread_pointer),
            registers: state.registers,
        };
        let threads: Vec<_> = states.into_iter().map(thread).collect();
        make(&Reporter {
            debug: module.debug_info(),
            sources: &module.sources,
            memory: self,
            threads: &threads,
        })
    }

    /// The C library's own frame names a system call.
    fn name_of(&self, call: HostCall) -> Option<String> {
        match call {
            HostCall::Gate(gate) => match self.settings.module.inner.code().gates.get(gate.0 as usize)? {
                Gate::Service(name) if name == stockade_linux::SYSTEM_CALL_SERVICE => None,
                Gate::Service(name) | Gate::Import(name) => Some(name.clone()),
            },
            HostCall::Pointer(pointer) => self.handles.type_name(Pointer(pointer).into()).map(str::to_owned),
        }
    }
}

impl GuestMemory for Shared {
    fn read(&self, address: GuestAddress, into: &mut [u8]) -> bool {
        self.process.isolate().memory().read(address.0.into(), into).is_ok()
    }

    fn region(&self, pointer: u64) -> Option<Region> {
        self.handles.type_name(Pointer(pointer).into()).map(|name| Region::Handle(name.to_owned()))
    }
}
