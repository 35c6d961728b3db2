//! One guest thread, as the host sees it between calls and during a call back.
//!
//! Every call into a library passes [`Context::call_raw`] or [`Context::call_with_care`], and every call out of a guest passes [`Server`].

#![allow(unsafe_code)]

use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;
use std::sync::Arc;
use std::time::Duration;

use stockade_image::{Callee, GateIndex};
use stockade_linux::{CallingThread, GuestThread};
use stockade_vm::{Attempt, Caller, Deadline, Host, Memory, Meter, Registers, Slots, Stop, Thread, TrapKind};

use crate::builder::Binding;
use crate::isolate::Shared;
use crate::profiler::{self, Span};
use crate::{Error, Module, Pointer, Result, services};

pub(crate) use crate::calls::Target;

/// A host function that reads the guest's registers itself, and sets the results.
pub(crate) type HostFunction = Arc<dyn Fn(&mut Context) -> Result<()> + Send + Sync>;

/// The way into an isolate: to its functions, its memory and its handles.
///
/// An [`crate::Isolate`] and an [`crate::IsolateThread`] dereference to one, and a host function gets one if
/// it takes `&mut Context` first. So the same code works from outside and inside a call.
///
/// ```
/// use stockade::{Context, Isolate, Module, Result};
///
/// fn twice(context: &mut Context, number: i32) -> Result<i32> {
///     context.export::<(i32, i32), i32>("add")?.call(context, (number, number))
/// }
///
/// let module = Module::load("examples/guests/ticker.c")?;
/// let mut isolate = Isolate::builder(&module).import("tick", twice).build()?;
/// assert_eq!(twice(&mut isolate, 4)?, 8);
/// assert_eq!(isolate.export::<(i32,), i32>("tick_twice")?.call(&mut isolate, (4,))?, 16);
/// # Ok::<(), stockade::Error>(())
/// ```
#[repr(C)]
pub struct Context {
    core: Core,
    /// Safe code cannot swap or replace what has no size, so a context stays where its callers left it.
    _unsized: [()],
}

/// A [`Context`] of one's own.
#[repr(transparent)]
pub(crate) struct OwnedContext(Core);

/// Whoever calls the guest takes `thread` or `caller` out, and puts it back unless a panic passes.
#[repr(C)]
struct Core {
    _before: Spacer,
    /// Present between calls. A program has none, and its threads get contexts of their own.
    thread: Option<Box<Thread>>,
    /// Present while the guest waits for a host function.
    caller: Option<NonNull<Caller<'static>>>,
    guest: Option<GuestThread>,
    deadline: Option<Deadline>,
    heartbeat: Option<stockade_vm::Heartbeat>,
    /// Never replaced.
    shared: Arc<Shared>,
    /// Those of `shared`, two loads nearer.
    bindings: NonNull<[Binding]>,
    /// That of `shared`, one load nearer.
    process: NonNull<stockade_linux::Process>,
    /// Whether calls need no deadline and no heartbeat.
    is_unwatched: bool,
    timeout_has_changed: bool,
    has_reported_stop: bool,
    _after: Spacer,
}

/// Each call writes to its context. Those of other threads must not share a cache line with it, even in one `Vec`.
type Spacer = std::mem::MaybeUninit<[u8; 64]>;

// SAFETY: only `caller` is tied to a host thread, and it is absent whenever the owner is not borrowed.
unsafe impl Send for OwnedContext {}
// SAFETY: as above; and through `&Context` one reaches only `shared` and copies of the thread's plain data.
unsafe impl Sync for OwnedContext {}

impl Context {
    /// The code that runs here.
    ///
    /// ```
    /// # let module = stockade::Module::load("examples/guests/toolbox.c")?;
    /// let isolate = stockade::Isolate::builder(&module).build()?;
    /// assert!(isolate.module().exports().any(|name| name == "add"));
    /// # Ok::<(), stockade::Error>(())
    /// ```
    #[inline]
    pub fn module(&self) -> &Module {
        &self.core.shared.settings.module
    }

    /// Changes the time limit of each later call on this thread. Calls back into the guest share the
    /// limit of the call around them.
    ///
    /// ```
    /// # let module = stockade::Module::load("examples/guests/toolbox.c")?;
    /// # let mut isolate = stockade::Isolate::builder(&module).build()?;
    /// isolate.set_timeout(Some(std::time::Duration::from_millis(10)));
    /// let error = isolate.export::<(), ()>("spin")?.call(&mut isolate, ()).unwrap_err();
    /// assert_eq!(error.status(), 124);
    /// # Ok::<(), stockade::Error>(())
    /// ```
    pub fn set_timeout(&mut self, timeout: Option<Duration>) {
        self.core.deadline = timeout.map(|timeout| Deadline::new(self.shared().process.isolate(), timeout));
        self.core.timeout_has_changed = true;
        self.core.is_unwatched = timeout.is_none() && self.core.heartbeat.is_none();
    }

    /// In a host function: brings the next beat of [`crate::IsolateBuilder::heartbeat`] as soon as a call's first.
    pub fn restart_heartbeat(&self) {
        if let Some(heartbeat) = &self.core.heartbeat {
            let outer = heartbeat.begin();
            heartbeat.end(outer);
        }
    }

    /// Calls `target`. The arguments beyond `registers` are the block that was reserved last. The results
    /// come back in the first two registers of each kind.
    #[inline(always)]
    pub(crate) fn call_raw(&mut self, target: &Target, registers: &mut Registers) -> Result<()> {
        if self.core.is_unwatched
            && !Meter::is_on()
            && target.handle.is_null()
            && let Some(mut thread) = self.core.thread.take()
        {
            let attempt = thread.try_call(self.server(), target.entry, registers);
            // Nothing took its place, so there is nothing to drop.
            std::mem::forget(self.core.thread.replace(thread));
            if attempt == Attempt::Returned && self.is_flushed() {
                return Ok(());
            }
            if attempt != Attempt::Declined {
                self.finish_call()?;
                return Ok(());
            }
        }
        std::hint::cold_path();
        // A copy, so that the path above can keep the originals in the processor's own registers.
        let mut copy = *registers;
        self.call_with_care(target, &mut copy)?;
        registers.integer[..2].copy_from_slice(&copy.integer[..2]);
        registers.vector[..2].copy_from_slice(&copy.vector[..2]);
        Ok(())
    }

    /// Like [`Context::call_raw`], for a function that returns one or two `long double`s.
    pub(crate) fn call_for_x87(&mut self, target: Target, registers: &mut Registers) -> Result<[u8; 32]> {
        let keep = |context: &mut Self, keeps| match &mut context.core.thread {
            Some(thread) => thread.keep_x87_results(keeps),
            None => context.caller_mut().map(|caller| caller.keep_x87_results(keeps)).unwrap_or_default(),
        };
        let (was_keeping, _) = keep(self, true);
        let outcome = self.call_raw(&target, registers);
        let (_, results) = keep(self, was_keeping);
        outcome.map(|()| bytemuck::cast(results))
    }

    /// Runs the whole life of a thread that the guest made, or of a program's first.
    pub(crate) fn run_thread(&mut self, start: Callee, registers: &mut Registers) {
        let _span = self
            .interrupter()
            .filter(|_| Meter::is_on())
            .and_then(|guest| Span::thread(self.module(), start, guest));
        // The isolate keeps the reason, if it stopped.
        let _ = self.cross(start, registers);
    }

    /// Whether the guest waits for the host function that has this context.
    #[inline]
    pub(crate) fn is_in_callback(&self) -> bool {
        self.core.caller.is_some()
    }

    /// The registers with which the guest called the current host function.
    #[inline]
    pub(crate) fn arguments(&self) -> &Registers {
        const NONE: Registers = Registers { integer: [0; 6], vector: [[0; 2]; 8] };
        self.caller().map_or(&NONE, Caller::arguments)
    }

    /// Sets what the current host function returns.
    #[inline]
    pub(crate) fn set_results(&mut self, integer: [u64; 2], vector: [[u64; 2]; 2]) {
        if let Some(caller) = self.caller_mut() {
            caller.set_integer_results(integer);
            caller.set_vector_results(vector);
        }
    }

    /// Like [`Context::set_results`], for one integer or pointer.
    #[inline]
    pub(crate) fn set_integer_result(&mut self, result: u64) {
        if let Some(caller) = self.caller_mut() {
            caller.set_integer_results([result, 0]);
        }
    }

    /// Stops the isolate for what the guest asked of the current host function. Outside of one, the
    /// mistake is the host's, and the isolate lives on.
    #[cold]
    pub(crate) fn trap(&self, kind: TrapKind) -> Error {
        match self.caller() {
            Some(caller) => self.shared().error_of(caller.isolate().stop(caller.trap(kind))),
            None => Error::new(Error::Host, kind),
        }
    }

    /// Where the arguments beyond the registers start.
    #[inline]
    pub(crate) fn stack_pointer(&self) -> Pointer {
        Pointer(self.slots().stack_pointer)
    }

    /// Gives back all that `act` reserves on the guest's stack.
    #[inline]
    pub(crate) fn with_stack<T>(&mut self, act: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer = self.stack_pointer();
        let outcome = act(self);
        self.set_stack_pointer(outer);
        outcome
    }

    /// Room on the guest's stack, until the enclosing [`Context::with_stack`] ends.
    #[inline]
    pub(crate) fn reserve(&mut self, size: u64) -> Result<Pointer> {
        let Slots { stack_pointer, stack_limit, .. } = self.slots();
        match stack_pointer.checked_sub(size).map(|pointer| pointer & !15) {
            Some(pointer) if pointer >= stack_limit => {
                self.set_stack_pointer(Pointer(pointer));
                Ok(Pointer(pointer))
            }
            _ => Err(Error::Memory(format!(
                "the guest's stack has no room for {size} bytes; pass them by pointer"
            ))),
        }
    }

    #[inline]
    pub(crate) fn memory(&self) -> &Memory {
        self.shared().process.isolate().memory()
    }

    #[inline]
    pub(crate) fn grants(&self) -> &services::Grants {
        &self.shared().settings.grants
    }

    #[inline]
    pub(crate) fn state(&self) -> &services::State {
        &self.shared().state
    }

    #[inline]
    pub(crate) fn shared(&self) -> &Arc<Shared> {
        &self.core.shared
    }

    /// Both halves of the thread, unless it is in a call.
    pub(crate) fn idle_thread(&self) -> Option<(&Thread, &GuestThread)> {
        self.core.thread.as_deref().zip(self.core.guest.as_ref())
    }

    pub(crate) fn thread_state(&self) -> Option<stockade_vm::ThreadState> {
        self.core.thread.as_deref().map(Thread::state).or_else(|| self.caller().map(Caller::state))
    }

    pub(crate) fn guest_thread(&mut self) -> Option<&mut GuestThread> {
        self.core.guest.as_mut()
    }

    /// Any call: also with a deadline or a heartbeat, from a host function, or of a handle.
    #[inline(never)]
    pub(crate) fn call_with_care(&mut self, target: &Target, registers: &mut Registers) -> Result<()> {
        // The way to a handle is only a trampoline; the host function at its end has a row of its own.
        let is_recorded = Meter::is_on() && target.handle.is_null();
        let _span = if is_recorded {
            self.interrupter().and_then(|guest| Span::call(self.module(), target.callee, guest))
        } else {
            None
        };
        self.call_unrecorded(target, registers)
    }

    #[inline(always)]
    pub(crate) fn call_unrecorded(&mut self, target: &Target, registers: &mut Registers) -> Result<()> {
        self.aim(target)?;
        let outer = self.core.heartbeat.as_ref().map(|heartbeat| heartbeat.begin());
        let outcome = self.within_deadline(|context| {
            context.cross_quickly(target, registers).and_then(|()| context.flush())
        });
        self.core.heartbeat.iter().zip(outer).for_each(|(heartbeat, outer)| heartbeat.end(outer));
        outcome.map_err(|stop| self.report(stop))
    }

    /// [`Context::call_raw`] for a host whose calls all have a heartbeat.
    #[inline(always)]
    pub(crate) fn call_watched(&mut self, target: &Target, registers: &mut Registers) -> Result<()> {
        if self.core.deadline.is_none()
            && !Meter::is_on()
            && target.handle.is_null()
            && let Some(heartbeat) = &self.core.heartbeat
            && let Some(mut thread) = self.core.thread.take()
        {
            let outer = heartbeat.begin();
            let attempt = thread.try_call(self.server(), target.entry, registers);
            std::mem::forget(self.core.thread.replace(thread));
            let is_plain = attempt == Attempt::Returned && self.is_flushed();
            let outcome = if is_plain || attempt == Attempt::Declined { Ok(()) } else { self.finish_call() };
            self.core.heartbeat.iter().for_each(|heartbeat| heartbeat.end(outer));
            if is_plain {
                return Ok(());
            } else if attempt != Attempt::Declined {
                return outcome;
            }
        }
        self.call_with_care(target, registers)
    }

    #[cold]
    fn finish_call(&mut self) -> Result<()> {
        // Taken out, as a host function's panic may go on from here.
        if let Some(mut thread) = self.core.thread.take() {
            let outcome = thread.finish_attempt();
            self.core.thread = Some(thread);
            outcome.and_then(|()| self.flush()).map_err(|stop| self.report(stop))?;
        }
        Ok(())
    }

    #[inline(always)]
    fn server(&mut self) -> &mut Server {
        // SAFETY: a server is a context's core under another name.
        unsafe { &mut *std::ptr::from_mut(self).cast() }
    }

    #[inline]
    fn within_deadline(&mut self, act: impl FnOnce(&mut Self) -> Result<(), Stop>) -> Result<(), Stop> {
        // Taken out, so that nested calls leave it alone.
        let Some(mut deadline) = self.core.deadline.take_if(|_| self.core.caller.is_none()) else {
            return act(self);
        };
        self.core.timeout_has_changed = false;
        let outcome = deadline.start().map_err(Stop::failed).and_then(|()| act(self)).and(deadline.end());
        // A host function may have changed the timeout meanwhile.
        if !self.core.timeout_has_changed {
            self.core.deadline = Some(deadline);
        }
        outcome
    }

    #[inline]
    fn cross_quickly(&mut self, target: &Target, registers: &mut Registers) -> Result<(), Stop> {
        // The first call sets the thread pointer, which a quick one would forget.
        if let Some(mut thread) = self.core.thread.take_if(|thread| thread.slots().thread_pointer != 0) {
            let attempt = thread.try_call(self.server(), target.entry, registers);
            let outcome = if attempt == Attempt::Departed { thread.finish_attempt() } else { Ok(()) };
            std::mem::forget(self.core.thread.replace(thread));
            if attempt != Attempt::Declined {
                return outcome;
            }
        }
        self.cross(target.callee, registers)
    }

    fn cross(&mut self, callee: Callee, registers: &mut Registers) -> Result<(), Stop> {
        if let Some(mut caller) = self.core.caller.take() {
            // SAFETY: see `caller_mut`. The context no longer has the pointer, so this is its only user.
            let outcome = unsafe { caller.as_mut() }.call(self.server(), callee, registers);
            self.core.caller = Some(caller);
            outcome
        } else if let Some(mut thread) = self.core.thread.take() {
            let outcome = thread.call(self.server(), callee, registers);
            self.core.thread = Some(thread);
            outcome
        } else {
            // A panic took the thread, and that was reported.
            self.core.has_reported_stop = true;
            let stop = self.shared().process.isolate().stopped().cloned();
            Err(stop.unwrap_or_else(|| Stop::failed("a program takes no calls; build it with --library")))
        }
    }

    #[inline]
    fn flush(&mut self) -> Result<(), Stop> {
        let Some(output) = self.shared().process.unflushed_output() else { return Ok(()) };
        if let Ok(flush) = self.module().entry("library_flush") {
            self.cross(flush.callee, &mut Registers::default())?;
        }
        self.core.guest.iter_mut().for_each(|guest| guest.note_flush(output));
        Ok(())
    }

    #[cold]
    fn report(&mut self, stop: Stop) -> Error {
        let error = self.shared().error_of(stop);
        let is_stopped = self.shared().process.isolate().stopped().is_some();
        if is_stopped && !self.is_in_callback() && std::mem::replace(&mut self.core.has_reported_stop, true) {
            return Error::stopped(&error);
        }
        error
    }

    #[inline]
    fn interrupter(&self) -> Option<&stockade_vm::Interrupter> {
        self.core
            .thread
            .as_deref()
            .map(Thread::interrupter)
            .or_else(|| self.caller().map(Caller::interrupter))
    }

    #[inline]
    fn is_flushed(&self) -> bool {
        // SAFETY: the context keeps `shared`, and so its process, for as long as it lives.
        unsafe { self.core.process.as_ref() }.unflushed_output().is_none()
    }

    #[inline]
    fn slots(&self) -> Slots {
        match (&self.core.thread, self.caller()) {
            (Some(thread), _) => thread.slots(),
            (None, Some(caller)) => caller.slots(),
            (None, None) => Slots::default(),
        }
    }

    #[inline]
    fn set_stack_pointer(&mut self, Pointer(pointer): Pointer) {
        if let Some(thread) = &mut self.core.thread {
            thread.set_stack_pointer(pointer);
        } else if let Some(caller) = self.caller_mut() {
            caller.set_stack_pointer(pointer);
        }
    }

    #[inline]
    pub(crate) fn caller(&self) -> Option<&Caller<'_>> {
        // SAFETY: see `caller_mut`.
        self.core.caller.map(|caller| unsafe { caller.as_ref() })
    }

    #[inline]
    fn caller_mut(&mut self) -> Option<&mut Caller<'static>> {
        // SAFETY: `Server::serve` owns the caller, does not use it meanwhile, and removes the pointer
        // before it returns or unwinds. A context cannot move, and cannot be sent to another thread.
        self.core.caller.map(|mut caller| unsafe { caller.as_mut() })
    }
}

impl OwnedContext {
    pub(crate) fn new(shared: Arc<Shared>, thread: Option<CallingThread>) -> Self {
        let (mut thread, guest) = thread.map(|it| (Box::new(it.thread), it.guest)).unzip();
        let heartbeat = (thread.as_mut().zip(shared.settings.heartbeat))
            .map(|(thread, action)| thread.start_heartbeat(move || action().map_err(Error::into_stop)));
        let is_unwatched = heartbeat.is_none();
        Self(Core {
            thread,
            caller: None,
            guest,
            deadline: None,
            heartbeat,
            bindings: shared.settings.bindings.as_slice().into(),
            process: NonNull::from(&*shared.process),
            shared,
            is_unwatched,
            timeout_has_changed: false,
            has_reported_stop: false,
            _before: Spacer::uninit(),
            _after: Spacer::uninit(),
        })
    }
}

impl Deref for OwnedContext {
    type Target = Context;

    #[inline]
    fn deref(&self) -> &Context {
        // SAFETY: a context is a core, followed by nothing.
        unsafe { &*(std::ptr::slice_from_raw_parts((&raw const self.0).cast::<()>(), 0) as *const Context) }
    }
}

impl DerefMut for OwnedContext {
    #[inline]
    fn deref_mut(&mut self) -> &mut Context {
        // SAFETY: a context is a core, followed by nothing.
        unsafe {
            &mut *(std::ptr::slice_from_raw_parts_mut((&raw mut self.0).cast::<()>(), 0) as *mut Context)
        }
    }
}

/// Serves the calls that leave the guest.
#[repr(transparent)]
struct Server(OwnedContext);

impl Server {
    #[inline(always)]
    fn serve(
        &mut self,
        mut caller: Caller<'_>,
        function: impl FnOnce(&mut Context) -> Result<()>,
    ) -> Result<(), Stop> {
        struct Lent<'a>(&'a mut Context);
        impl Drop for Lent<'_> {
            #[inline]
            fn drop(&mut self) {
                self.0.core.caller = None;
            }
        }
        self.0.core.caller = Some(NonNull::from(&mut caller).cast());
        let lent = Lent(&mut self.0);
        function(lent.0).map_err(Error::into_stop)
    }

    #[inline(always)]
    fn dispatch(&mut self, caller: Caller<'_>, gate: GateIndex) -> Result<(), Stop> {
        // SAFETY: the context keeps `shared` for as long as it lives, which is longer than this call. A
        // clone would make all threads of the isolate write to one counter.
        let bindings = unsafe { self.0.core.bindings.as_ref() };
        match bindings.get(gate.0 as usize) {
            Some(Binding::Import(function)) => self.serve(caller, &**function),
            Some(Binding::Service(function)) => self.serve(caller, function),
            _ => self.system_call(caller, gate),
        }
    }

    #[cold]
    #[inline(never)]
    fn dispatch_recorded(&mut self, caller: Caller<'_>, gate: GateIndex) -> Result<(), Stop> {
        let _span = Span::gate(self.0.module(), &caller, gate);
        self.dispatch(caller, gate)
    }

    #[inline(never)]
    fn system_call(&mut self, caller: Caller<'_>, gate: GateIndex) -> Result<(), Stop> {
        self.linux()?.call(caller, gate)
    }

    fn linux(&mut self) -> Result<&mut GuestThread, Stop> {
        self.0.core.guest.as_mut().ok_or(Stop::Cancelled)
    }
}

impl Host for Server {
    #[inline(always)]
    fn call(&mut self, caller: Caller<'_>, gate: GateIndex) -> Result<(), Stop> {
        if Meter::is_on() { self.dispatch_recorded(caller, gate) } else { self.dispatch(caller, gate) }
    }

    fn call_pointer(&mut self, caller: Caller<'_>, pointer: u64) -> Result<(), Stop> {
        let function =
            self.0.shared().handles.function(Pointer(pointer).into()).map_err(|kind| caller.trap(kind))?;
        let name = Meter::is_on().then(|| self.0.type_of_handle(Pointer(pointer).into())).flatten();
        let _span = name.and_then(|name| Span::callback(self.0.module(), &caller, name));
        self.serve(caller, &*function)
    }

    fn interrupted(&mut self, caller: Caller<'_>) -> Result<(), Stop> {
        if Meter::is_on() {
            profiler::sample(self.0.module(), &caller);
        }
        self.linux()?.interrupted(caller)
    }

    fn trapped(&mut self, caller: Caller<'_>, kind: TrapKind) -> Result<(), Stop> {
        self.linux()?.trapped(caller, kind)
    }

    fn diversion_returned(&mut self, caller: Caller<'_>, token: u64) -> Result<(), Stop> {
        self.linux()?.diversion_returned(caller, token)
    }
}
