//! What the crossings call. Each first checks [`Meter::is_on`], and comes here only if so.

use stockade_image::{Callee, CodeOffset, Gate, GateIndex};
use stockade_vm::{Caller, Interrupter, Meter};

use super::label::Label;
use super::log::Log;
use super::session::with_recorder;
use crate::Module;
use crate::profile::{Direction, Kind};

/// A deeper stack keeps its innermost frames.
const MAX_SAMPLED_DEPTH: usize = 256;
/// Linux has fewer, so all from here on share a row.
const SYSTEM_CALLS: u32 = 1024;

/// A crossing under way. Dropping it ends the crossing, so every way out does.
pub(crate) struct Span {
    serial: u64,
    depth: usize,
}

impl Span {
    /// A call into the guest.
    #[inline]
    pub fn call(module: &Module, callee: Callee, guest: &Interrupter) -> Option<Self> {
        with_recorder(|recorder| {
            let mut log = recorder.log.lock();
            let label = log.next_call.take().unwrap_or(Label::Call(callee));
            let depth = log.begin(module, label, None, Some(guest), &recorder.event_budget);
            // The runtime's own functions, such as `malloc`, only help to convert for another.
            if log.is_within_conversion() && (matches!(label, Label::Given(_)) || is_users(module, callee)) {
                log.claim_conversion();
            }
            Self { serial: recorder.serial, depth }
        })
    }

    /// The life of a thread that starts at `start`.
    pub fn thread(module: &Module, start: Callee, guest: &Interrupter) -> Option<Self> {
        Self::begin(module, |_| Label::Thread(start), None, Some(guest))
    }

    /// An import, a service or a system call.
    #[inline]
    pub fn gate(module: &Module, caller: &Caller, gate: GateIndex) -> Option<Self> {
        let label = match module.inner.code().gates.get(gate.0 as usize) {
            Some(Gate::Service(name)) if name == stockade_linux::SYSTEM_CALL_SERVICE => {
                Label::SystemCall(stockade_linux::system_call_number(caller).min(SYSTEM_CALLS))
            }
            _ => Label::Gate(gate),
        };
        Self::begin(module, |_| label, caller.call_site(), None)
    }

    /// A host function behind a function pointer.
    pub fn callback(module: &Module, caller: &Caller, name: &str) -> Option<Self> {
        Self::begin(
            module,
            |log| log.given_label(name, Direction::GuestToHost, Kind::Callback),
            caller.call_site(),
            None,
        )
    }

    #[inline]
    fn begin(
        module: &Module,
        label: impl FnOnce(&mut Log) -> Label,
        site: Option<CodeOffset>,
        guest: Option<&Interrupter>,
    ) -> Option<Self> {
        with_recorder(|recorder| {
            let mut log = recorder.log.lock();
            let label = label(&mut log);
            Self {
                serial: recorder.serial,
                depth: log.begin(module, label, site, guest, &recorder.event_budget),
            }
        })
    }
}

impl Drop for Span {
    #[inline]
    fn drop(&mut self) {
        let now = Meter::read();
        with_log_of(self.serial, |log| log.end(self.depth, now));
    }
}

/// Counts the time of `convert`, less the crossings in it, as conversion.
#[inline(always)]
pub(crate) fn converting<T>(convert: impl FnOnce() -> T) -> T {
    struct Conversion(u64, (Meter, Meter));
    impl Drop for Conversion {
        #[cold]
        fn drop(&mut self) {
            with_log_of(self.0, |log| log.end_conversion(self.1));
        }
    }
    #[cold]
    fn begin() -> Option<Conversion> {
        with_recorder(|recorder| Some(Conversion(recorder.serial, recorder.log.lock().begin_conversion()?)))?
    }
    let _conversion = if Meter::is_on() { begin() } else { None };
    convert()
}

/// Names the current call to the host for what it really calls. Without a `kind`, it keeps its own.
#[cold]
pub(crate) fn name_host_call(kind: Option<Kind>, name: &str) {
    with_recorder(|recorder| recorder.log.lock().rename(kind, name));
}

/// Names the next call into the guest, which goes through the runtime.
#[cold]
pub(crate) fn name_next_call(kind: Kind, name: &str) {
    with_recorder(|recorder| {
        let mut log = recorder.log.lock();
        log.next_call = Some(log.given_label(name, Direction::HostToGuest, kind));
    });
}

/// Records where an interrupted guest is, if the sampler asked.
#[cold]
pub(crate) fn sample(module: &Module, caller: &Caller) {
    with_recorder(|recorder| {
        let mut log = recorder.log.lock();
        if std::mem::take(&mut log.is_sample_due) {
            log.add_sample(module, caller.backtrace().take(MAX_SAMPLED_DEPTH).collect());
        }
    });
}

/// Does nothing if the session `serial` has ended.
#[inline]
fn with_log_of(serial: u64, act: impl FnOnce(&mut Log)) {
    with_recorder(|recorder| (recorder.serial == serial).then(|| act(&mut recorder.log.lock())));
}

fn is_users(module: &Module, callee: Callee) -> bool {
    let Callee::Function(index) = callee else { return false };
    module
        .inner
        .code()
        .functions
        .get(index.0 as usize)
        .is_some_and(|function| function.start >= module.inner.image().symbols.user_code)
}
