//! One guest thread as the host of its calls, and one system call as its handlers see it.

#![allow(unsafe_code)]

use std::ffi::c_long;
use std::sync::atomic::AtomicU32;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use stockade_image::{Callee, Gate, GateIndex};
use stockade_vm::{Caller, Host, Memory, Registers, Stop, Thread, TrapKind};

use super::delivery::AlternateStack;
use super::library::{CallingThread, Owner};
use super::signals::{Recipient, SignalInfo};
use super::{Process, ProcessError, State, futex, threads, timers};
use crate::Linux;
use crate::errno::{Errno, Result};

/// Tells `guest/runtime/include/syscall_arch.h` to make the call again, once the signal's handler has run.
const RESTART: i64 = -512;

/// The part of a thread's state that no other thread needs.
pub struct GuestThread {
    pub(super) process: Arc<Process>,
    pub(super) state: ThreadState,
}

#[derive(Default)]
pub(super) struct ThreadState {
    pub id: i32,
    /// A futex to clear and wake when the thread has ended.
    pub exit_futex: u64,
    pub alternate_stack: AlternateStack,
    /// The mask to go back to after `sigsuspend` or its like.
    pub saved_mask: Option<u64>,
    /// What ends the guest if the handler of a trap that cannot be retried returns.
    pub fatal_trap: Option<Stop>,
    pub owner: Owner,
    /// The end of what a library's thread has written to its standard error in this call.
    pub error_output: Vec<u8>,
}

impl GuestThread {
    /// Adds `thread` to the process, until the result is dropped.
    pub(super) fn register(
        process: &Arc<Process>,
        state: &mut State,
        thread: &Thread,
        parent: Option<i32>,
    ) -> Self {
        let id = state.add_thread(process.id, thread.interrupter().clone(), parent);
        Self { process: Arc::clone(process), state: ThreadState { id, ..ThreadState::default() } }
    }

    /// Runs the thread from its start to its end.
    pub(super) fn run(mut self, mut thread: Thread, start: Callee, [a, b, c]: [u64; 3]) {
        self.process.state.lock().start_thread(self.state.id);
        let mut registers = Registers { integer: [a, b, c, 0, 0, 0], ..Registers::default() };
        if let Some(embedder) = self.process.embedder.get().and_then(Weak::upgrade) {
            return embedder.run_thread(CallingThread { thread, guest: self }, start, registers);
        }
        // The isolate keeps the reason, if it stopped.
        let _ = thread.call(&mut self, start, &mut registers);
        // Its native stack must be free before a joining thread starts the next.
        drop(thread);
    }

    fn task<'a>(&'a mut self, caller: Caller<'a>) -> Task<'a> {
        Task { process: &self.process, thread: &mut self.state, caller }
    }
}

impl Drop for GuestThread {
    fn drop(&mut self) {
        // Under the lock, as whoever finds the thread gone may hold a reference to guest memory.
        let mut state = self.process.state.lock();
        state.remove_thread(self.state.id);
        // A library's first thread ends with its isolate, so nothing waits for it.
        if !self.process.is_library || self.state.id != self.process.id {
            futex::clear_and_wake(self.process.isolate.memory(), self.state.exit_futex);
            self.process.thread_ended.notify_all();
        }
    }
}

impl Host for GuestThread {
    #[inline(always)]
    fn call(&mut self, caller: Caller<'_>, gate: GateIndex) -> std::result::Result<(), Stop> {
        let mut task = self.task(caller);
        let result = match task.process.system_call_gate {
            Some(system_call) if system_call == gate => task.system_call(),
            _ => task.other_call(gate)?,
        };
        task.caller.set_integer_results([result as u64, 0]);
        Ok(())
    }

    fn interrupted(&mut self, caller: Caller<'_>) -> std::result::Result<(), Stop> {
        self.task(caller).deliver_signal()
    }

    fn trapped(&mut self, caller: Caller<'_>, kind: TrapKind) -> std::result::Result<(), Stop> {
        self.task(caller).deliver_trap(kind)
    }

    fn diversion_returned(&mut self, caller: Caller<'_>, token: u64) -> std::result::Result<(), Stop> {
        self.task(caller).finish_handler(token)
    }
}

/// One call of one guest thread.
pub(crate) struct Task<'a> {
    pub(super) process: &'a Arc<Process>,
    pub(super) thread: &'a mut ThreadState,
    pub(super) caller: Caller<'a>,
}

impl<'a> Task<'a> {
    pub(crate) fn linux(&self) -> &'a Linux {
        &self.process.linux
    }

    pub(crate) fn memory(&self) -> &'a Memory {
        self.process.isolate.memory()
    }

    pub(crate) fn process_id(&self) -> i32 {
        self.process.id
    }

    pub(crate) fn thread_id(&self) -> i32 {
        self.thread.id
    }

    /// The host's clock for the processor time of one of the guest's threads.
    pub(crate) fn thread_clock(&self, thread_id: i32) -> Option<libc::clockid_t> {
        // A thread that the host owns has no fixed one.
        if thread_id == self.thread.id {
            return timers::processor_clock(None);
        }
        self.process.state.lock().threads.get(&thread_id)?.clock
    }

    /// Sends this thread a signal.
    pub(crate) fn raise(&self, signal: i32) {
        let information = SignalInfo::from_process(signal, libc::SI_USER, self.process.id);
        let _ =
            self.process.send(&mut self.process.state.lock(), Recipient::Thread(self.thread.id), information);
    }

    /// Whether a signal or a stop waits for this call to end.
    pub(crate) fn is_interrupted(&self) -> bool {
        self.caller.is_interrupted(|| self.process.state.lock().claim_signal(self.thread.id))
    }

    /// Makes a system call of the host's that may block. It fails with `EINTR` exactly if the task is
    /// interrupted; after any other signal it is made again, with the same arguments.
    ///
    /// # Safety
    /// As for the system call itself.
    #[inline(always)]
    pub(crate) unsafe fn blocking_syscall(&self, number: c_long, arguments: [u64; 6]) -> Result {
        loop {
            // SAFETY: the caller vouches for the call.
            match unsafe { self.caller.blocking_syscall(number, arguments) } {
                Err(Errno::INTR) if !self.is_interrupted() => {}
                result => return result,
            }
        }
    }

    /// Waits for a private futex wake on `word`, unless it differs from `expected`.
    pub(crate) fn wait(&self, word: &AtomicU32, expected: u32, deadline: Option<Instant>) -> Result<()> {
        let timeout = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        match futex::wait_for(self, word.as_ptr(), libc::FUTEX_PRIVATE_FLAG, expected, timeout) {
            Ok(_) | Err(Errno::AGAIN) => Ok(()),
            Err(error) => Err(error),
        }
    }

    /// Waits until the task is interrupted, which is `EINTR`, or the time is up, which is `ETIMEDOUT`.
    pub(super) fn wait_for_signal(&self, timeout: Option<Duration>) -> Errno {
        let deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        loop {
            if let Err(error) = self.wait(&AtomicU32::new(0), 0, deadline) {
                return error;
            }
        }
    }

    /// Replaces the signal mask until this call ends, or until the handler that ends it has returned.
    pub(crate) fn set_temporary_mask(&mut self, mask: u64) {
        let old = self.process.state.lock().change_mask(self.thread.id, |_| mask);
        self.thread.saved_mask.get_or_insert(old);
    }

    /// The seventh argument travels in a vector register. Its low half is the number of the call. Its
    /// high half may point at a word that cancels the call if it is set.
    #[inline(always)]
    fn system_call(&mut self) -> i64 {
        let Registers { integer: arguments, vector: [[selector, _], ..] } = *self.caller.arguments();
        let (number, cancelled) = (selector & u64::from(u32::MAX), selector >> 32);
        // From here on, the signal that comes with a cancellation interrupts the call.
        if cancelled != 0 && self.get::<u32>(cancelled).is_ok_and(|word| word != 0) {
            return RESTART;
        }
        if stockade_vm::Meter::is_on() && cancelled != 0 {
            stockade_vm::Meter::discount_copy(size_of::<u32>());
        }
        self.watch_output(number, arguments);
        let result = crate::dispatch::system_call(self, number, arguments);
        if result == -i64::from(libc::EINTR) {
            let restarts =
                is_restartable(number, arguments) && self.process.state.lock().restarts(self.thread.id);
            return if restarts { RESTART } else { result };
        }
        self.restore_saved_mask();
        result
    }

    #[cold]
    fn other_call(&mut self, gate: GateIndex) -> std::result::Result<i64, Stop> {
        let [a, b, c, ..] = self.caller.arguments().integer;
        let result = match self.process.isolate.module().code().gates.get(gate.0 as usize) {
            Some(Gate::Service(name)) if name == "default_stack_size" => {
                Ok(threads::default_stack_size(self))
            }
            Some(Gate::Service(name)) if name == "thread_name" => {
                threads::exchange_name(self, a as i32, b, c)
            }
            Some(Gate::Service(name)) if name == "output_begins" => {
                self.note_output();
                Ok(0)
            }
            Some(Gate::Service(name) | Gate::Import(name)) => {
                return Err(Stop::failed(ProcessError::MissingFunction(name.clone())));
            }
            None => Err(Errno::NOSYS),
        };
        Ok(result.map_or_else(|error| -i64::from(error.raw_os_error()), |value| value as i64))
    }

    #[inline]
    pub(super) fn restore_saved_mask(&mut self) {
        if let Some(mask) = self.thread.saved_mask.take() {
            self.process.state.lock().change_mask(self.thread.id, |_| mask);
        }
    }
}

/// Whether `SA_RESTART` applies to a call. See signal(7).
fn is_restartable(number: u64, [_, _, _, timeout, ..]: [u64; 6]) -> bool {
    match number as c_long {
        libc::SYS_futex => timeout == 0,
        libc::SYS_pause
        | libc::SYS_rt_sigsuspend
        | libc::SYS_rt_sigtimedwait
        | libc::SYS_nanosleep
        | libc::SYS_clock_nanosleep
        | libc::SYS_poll
        | libc::SYS_ppoll
        | libc::SYS_select
        | libc::SYS_pselect6
        | libc::SYS_epoll_wait
        | libc::SYS_epoll_pwait
        | libc::SYS_epoll_pwait2 => false,
        _ => true,
    }
}
