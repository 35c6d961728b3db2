//! A guest as a Linux process: its start and end, threads, signals, timers and mappings.
//!
//! None of these reaches the host's kernel as what it is. A guest's signals and timers exist only
//! here, and a guest thread is a host thread that waits inside a call to the guest.

mod delivery;
mod forward;
mod futex;
mod library;
mod mappings;
mod output;
mod signal_calls;
mod signals;
mod start;
mod task;
mod threads;
mod timers;

use std::collections::BTreeMap;
use std::ffi::{OsStr, c_long};
use std::sync::{Arc, Condvar, OnceLock, PoisonError, Weak};

use stockade_image::{Gate, GateIndex, Kind};
use stockade_vm::{Isolate, IsolateError, Limits, Lock, Module, Stop};

pub use self::forward::forward_signals;
pub use self::library::{CallingThread, Embedder, SaveError, SavedProcess};
use self::output::OutputWatch;
use self::signals::{Action, Pending, Recipient, SignalInfo};
pub use self::task::GuestThread;
pub(crate) use self::task::Task;
use self::threads::ThreadEntry;
use self::timers::Timers;
use crate::Linux;
use crate::errno::Result;

/// An isolate, with the Linux that it sees.
pub struct Process {
    isolate: Arc<Isolate>,
    linux: Linux,
    /// The host's own, so that names made from it differ between runs, and `kill` finds the guest.
    id: i32,
    system_call_gate: Option<GateIndex>,
    state: Lock<State>,
    thread_ended: Condvar,
    is_library: bool,
    embedder: OnceLock<Weak<dyn Embedder>>,
    output: OutputWatch,
}

/// Why a guest cannot start.
#[derive(Debug, thiserror::Error)]
pub enum ProcessError {
    /// There is no room for it.
    #[error(transparent)]
    Isolate(#[from] IsolateError),
    /// The image has no `main`.
    #[error("the image is a library and not a program; build it again without --library")]
    NotAProgram,
    /// The arguments do not fit on the stack.
    #[error("the arguments and the environment take more than 6 MiB; pass the data in a file")]
    ArgumentsTooLong,
    /// C has no way to pass such an argument.
    #[error("argument {0} holds a NUL byte; pass binary data in a file or on standard input")]
    NulInArgument(usize),
    /// The guest called something that nothing provides.
    #[error("the guest called `{}`, which this host does not provide", .0.escape_debug())]
    MissingFunction(String),
    /// The guest called `pthread_exit` in a call from the host.
    #[error("the guest ended a thread that belongs to the host; make the function return instead")]
    HostThreadEnded,
}

/// What the threads share.
#[derive(Default)]
struct State {
    threads: BTreeMap<i32, ThreadEntry>,
    last_thread_id: i32,
    /// The main thread's status, which counts if no thread calls `exit`.
    exit_status: i32,
    /// Signals that are absent have their default action.
    actions: BTreeMap<i32, Action>,
    /// Signals that any thread may take.
    pending: Pending,
    timers: Timers,
}

impl Process {
    /// Makes an isolate for `module`. No guest code runs.
    pub fn new(
        module: Arc<Module>,
        linux: Linux,
        limits: Limits,
    ) -> std::result::Result<Arc<Self>, ProcessError> {
        Ok(Self::around(Isolate::new(module, limits)?, linux, std::process::id() as i32))
    }

    fn around(isolate: Arc<Isolate>, linux: Linux, id: i32) -> Arc<Self> {
        let module = isolate.module();
        let is_system_call =
            |gate: &Gate| matches!(gate, Gate::Service(name) if name == crate::SYSTEM_CALL_SERVICE);
        let system_call_gate = module.code().gates.iter().position(is_system_call);
        Arc::new(Self {
            is_library: module.image().recipe.kind == Kind::Library,
            embedder: OnceLock::new(),
            output: OutputWatch::default(),
            isolate,
            linux,
            id,
            system_call_gate: system_call_gate.map(|index| GateIndex(index as u32)),
            state: Lock::default(),
            thread_ended: Condvar::new(),
        })
    }

    /// Where the guest runs.
    pub fn isolate(&self) -> &Arc<Isolate> {
        &self.isolate
    }

    /// The guest's files and grants.
    pub fn linux(&self) -> &Linux {
        &self.linux
    }

    /// Runs a program on the calling thread, and returns when all of its threads have ended. The first
    /// argument is the program's name.
    pub fn run(self: &Arc<Self>, arguments: &[impl AsRef<OsStr>]) -> Stop {
        let arguments: Vec<&OsStr> = arguments.iter().map(AsRef::as_ref).collect();
        if let Err(error) = start::run_main_thread(self, &arguments) {
            self.isolate.stop(Stop::failed(error));
        }
        let waited = self.thread_ended.wait_while(self.state.lock(), |state| !state.threads.is_empty());
        let mut state = waited.unwrap_or_else(PoisonError::into_inner);
        state.timers = Timers::default();
        self.linux.close_all();
        self.isolate.stop(Stop::Exited(state.exit_status))
    }

    /// Sends the guest a signal, as `kill` would from outside. A number that is no signal does nothing.
    pub fn send_signal(&self, signal: i32) {
        let _ =
            self.send(&mut self.state.lock(), Recipient::Process, SignalInfo::new(signal, libc::SI_KERNEL));
    }
}

/// Serves a system call, if it is one of this module's.
pub(crate) fn dispatch(task: &mut Task, number: u64, arguments: [u64; 6]) -> Option<Result> {
    let [a, b, c, d, e, f] = arguments;
    Some(match number as c_long {
        libc::SYS_futex => futex::futex(task, arguments),

        libc::SYS_mmap => mappings::mmap(task, a, b, c as i32, d as i32, e as i32, f),
        libc::SYS_munmap => mappings::munmap(task, a, b),
        libc::SYS_mprotect => mappings::mprotect(task, a, b, c as i32),
        libc::SYS_mremap => mappings::mremap(task, a, b, c, d as i32, e),
        libc::SYS_madvise => mappings::madvise(task, a, b, c as i32),
        libc::SYS_msync => mappings::msync(task, a, b, c as i32),

        libc::SYS_getpid => Ok(task.process_id() as u64),
        libc::SYS_gettid => Ok(task.thread_id() as u64),
        libc::SYS_clone3 => threads::clone3(task, a, c, d),
        libc::SYS_exit => threads::exit(task, a as i32),
        libc::SYS_exit_group => threads::exit_group(task, a as i32),
        libc::SYS_set_tid_address => threads::set_tid_address(task, a),
        libc::SYS_prctl => threads::prctl(task, a as i32, b),

        libc::SYS_rt_sigaction => signal_calls::sigaction(task, a as i32, b, c),
        libc::SYS_rt_sigprocmask => signal_calls::sigprocmask(task, a as i32, b, c),
        libc::SYS_rt_sigpending => signal_calls::sigpending(task, a),
        libc::SYS_rt_sigsuspend => signal_calls::sigsuspend(task, a),
        libc::SYS_rt_sigtimedwait => signal_calls::sigtimedwait(task, a, b, c),
        libc::SYS_pause => signal_calls::pause(task),
        libc::SYS_sigaltstack => delivery::sigaltstack(task, a, b),
        libc::SYS_kill => signal_calls::kill(task, a as i32, b as i32),
        libc::SYS_tkill => signal_calls::tgkill(task, task.process_id(), a as i32, b as i32),
        libc::SYS_tgkill => signal_calls::tgkill(task, a as i32, b as i32, c as i32),
        libc::SYS_rt_sigqueueinfo => signal_calls::sigqueue(task, a as i32, Recipient::Process, b as i32, c),
        libc::SYS_rt_tgsigqueueinfo => {
            signal_calls::sigqueue(task, a as i32, Recipient::Thread(b as i32), c as i32, d)
        }

        libc::SYS_alarm => timers::alarm(task, a as u32),
        libc::SYS_setitimer => timers::setitimer(task, a as i32, b, c),
        libc::SYS_getitimer => timers::getitimer(task, a as i32, b),
        libc::SYS_timer_create => timers::create(task, a as i32, b, c),
        libc::SYS_timer_settime => timers::settime(task, a as i32, b as i32, c, d),
        libc::SYS_timer_gettime => timers::gettime(task, a as i32, b),
        libc::SYS_timer_getoverrun => timers::getoverrun(task, a as i32),
        libc::SYS_timer_delete => timers::delete(task, a as i32),
        _ => return None,
    })
}
