//! What the crossings call. Each first checks [`Meter::is_on`], and comes here only if so.

use std::num::NonZeroU64;
use std::sync::atomic::Ordering::Relaxed;

use stockade_image::{Callee, CodeOffset, Gate, GateIndex};
use stockade_vm::{Caller, Interrupter, Meter};

use super::label::Label;
use super::log::Log;
use super::session::{Recorder, with_log};
use crate::Module;
use crate::profile::{Direction, Kind};

/// A deeper stack keeps its innermost frames.
const MAX_SAMPLED_DEPTH: usize = 256;
/// Linux has fewer, so all from here on share a row.
const SYSTEM_CALLS: u32 = 1024;

/// A crossing under way. Dropping it ends the crossing, so every way out does.
pub(crate) struct Span {
    serial: NonZeroU64,
    depth: usize,
}

impl Span {
    /// A call into the guest.
    #[inline(always)]
    pub fn call(module: &Module, callee: Callee, guest: &Interrupter) -> Option<Self> {
        with_log(
            #[inline(always)]
            |recorder, log| {
                let label = log.next_call.take().unwrap_or(Label::Call(callee));
                // The runtime's own functions, such as `malloc`, only help to convert for another.
                let claims =
                    log.is_converting() && (matches!(label, Label::Given(_)) || is_users(module, callee));
                let span = Self::open(recorder, log, module, label, None, Some(guest));
                if claims {
                    log.claim_conversion();
                }
                span
            },
        )?
    }

    /// The life of a thread that starts at `start`.
    pub fn thread(module: &Module, start: Callee, guest: &Interrupter) -> Option<Self> {
        with_log(|recorder, log| Self::open(recorder, log, module, Label::Thread(start), None, Some(guest)))?
    }

    /// An import, a service or a system call.
    #[inline(always)]
    pub fn gate(module: &Module, caller: &Caller, gate: GateIndex) -> Option<Self> {
        let label = match module.inner.code().gates.get(gate.0 as usize) {
            Some(Gate::Service(name)) if name == stockade_linux::SYSTEM_CALL_SERVICE => {
                Label::SystemCall(stockade_linux::system_call_number(caller).min(SYSTEM_CALLS))
            }
            _ => Label::Gate(gate),
        };
        let site = caller.call_site();
        with_log(
            #[inline(always)]
            |recorder, log| Self::open(recorder, log, module, label, site, None),
        )?
    }

    /// A host function behind a function pointer.
    pub fn callback(module: &Module, caller: &Caller, name: &str) -> Option<Self> {
        with_log(|recorder, log| {
            let label = log.given_label(name, Direction::GuestToHost, Kind::Callback);
            Self::open(recorder, log, module, label, caller.call_site(), None)
        })?
    }

    #[inline(always)]
    fn open(
        recorder: &Recorder,
        log: &mut Log,
        module: &Module,
        label: Label,
        site: Option<CodeOffset>,
        guest: Option<&Interrupter>,
    ) -> Option<Self> {
        let serial = NonZeroU64::new(recorder.serial)?;
        if let Some(guest) = guest {
            log.enter_guest(guest);
            tell_sampler(recorder, log);
        }
        recorder.is_in_guest.store(guest.is_some(), Relaxed);
        Some(Self { serial, depth: log.begin(module, label, site, guest.is_some(), &recorder.event_budget) })
    }
}

impl Drop for Span {
    #[inline(always)]
    fn drop(&mut self) {
        let now = Meter::read();
        with_log(
            #[inline(always)]
            |recorder, log| {
                // Otherwise its session has ended.
                if recorder.serial == self.serial.get() {
                    log.end(self.depth, now);
                    let is_in_guest = log.is_in_guest();
                    recorder.is_in_guest.store(is_in_guest, Relaxed);
                    // Only the end of a call into a guest can change which one is innermost.
                    if !is_in_guest {
                        tell_sampler(recorder, log);
                    }
                }
            },
        );
    }
}

#[inline(always)]
fn tell_sampler(recorder: &Recorder, log: &mut Log) {
    if let Some(guest) = log.newly_running_guest() {
        std::hint::cold_path();
        *recorder.guest.lock() = Some(guest.clone());
    }
}

/// Counts the time of `convert`, less the crossings in it, as conversion.
#[inline(always)]
pub(crate) fn converting<T>(convert: impl FnOnce() -> T) -> T {
    struct Conversion(u64, (Meter, Meter));
    impl Drop for Conversion {
        #[cold]
        fn drop(&mut self) {
            with_log(|recorder, log| (recorder.serial == self.0).then(|| log.end_conversion(self.1)));
        }
    }
    #[cold]
    fn begin() -> Option<Conversion> {
        with_log(|recorder, log| Some(Conversion(recorder.serial, log.begin_conversion()?)))?
    }
    let _conversion = if Meter::is_on() { begin() } else { None };
    convert()
}

/// Names the current call to the host for what it really calls. Without a `kind`, it keeps its own.
#[cold]
pub(crate) fn name_host_call(kind: Option<Kind>, name: &str) {
    with_log(|_, log| log.rename(kind, name));
}

/// Names the next call into the guest, which goes through the runtime.
#[cold]
pub(crate) fn name_next_call(kind: Kind, name: &str) {
    with_log(|_, log| {
        log.next_call = Some(log.given_label(name, Direction::HostToGuest, kind));
    });
}

/// Records where an interrupted guest is, if the sampler asked.
#[cold]
pub(crate) fn sample(module: &Module, caller: &Caller) {
    with_log(|recorder, log| {
        if recorder.is_sample_due.swap(false, Relaxed) {
            log.add_sample(module, caller.backtrace().take(MAX_SAMPLED_DEPTH).collect());
        }
    });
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
