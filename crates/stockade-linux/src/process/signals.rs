//! Which signals wait, and which thread is to take them.

use std::collections::{BTreeMap, VecDeque};

use bytemuck::{Pod, Zeroable};
use stockade_vm::Stop;

use super::threads::ThreadEntry;
use super::{Process, State};
use crate::errno::{Errno, Result};
use crate::system::user_id;

pub(super) const SIGNALS: std::ops::RangeInclusive<i32> = 1..=64;
pub(super) const UNBLOCKABLE: u64 = bit(libc::SIGKILL) | bit(libc::SIGSTOP);
/// From here on, signals queue. Below, a signal that already waits absorbs the next.
const FIRST_REAL_TIME: i32 = 32;
const MAX_QUEUED: usize = 16_384;
/// A guest cannot suspend its host, so the signals that would do that are ignored too.
const IGNORED_BY_DEFAULT: u64 = bit(libc::SIGCHLD)
    | bit(libc::SIGURG)
    | bit(libc::SIGWINCH)
    | bit(libc::SIGCONT)
    | bit(libc::SIGSTOP)
    | bit(libc::SIGTSTP)
    | bit(libc::SIGTTIN)
    | bit(libc::SIGTTOU);

/// The place of a signal in a mask.
pub(super) const fn bit(signal: i32) -> u64 {
    1 << (signal - 1)
}

/// The kernel's `struct sigaction`.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Action {
    pub handler: u64,
    flags: u64,
    restorer: u64,
    pub mask: u64,
}

impl Action {
    pub(super) fn has(&self, flag: i32) -> bool {
        self.flags & u64::from(flag as u32) != 0
    }

    pub(super) fn has_handler(&self) -> bool {
        !matches!(self.handler as usize, libc::SIG_DFL | libc::SIG_IGN)
    }

    pub(super) fn ignores(&self, signal: i32) -> bool {
        match self.handler as usize {
            libc::SIG_DFL => IGNORED_BY_DEFAULT & bit(signal) != 0,
            handler => handler == libc::SIG_IGN,
        }
    }
}

/// `siginfo_t`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct SignalInfo {
    pub signal: i32,
    error: i32,
    pub code: i32,
    padding: i32,
    /// A sender's process and user, a timer and its overruns, or the halves of an address.
    pub source: [u32; 2],
    pub value: u64,
    rest: [u64; 12],
}

impl SignalInfo {
    pub(super) fn new(signal: i32, code: i32) -> Self {
        Self { signal, code, ..Self::zeroed() }
    }

    pub(super) fn from_process(signal: i32, code: i32, process_id: i32) -> Self {
        Self { source: [process_id as u32, user_id()], ..Self::new(signal, code) }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Recipient {
    Process,
    Thread(i32),
}

/// Signals that have been sent and not taken.
#[derive(Default)]
pub(super) struct Pending {
    set: u64,
    queues: BTreeMap<i32, VecDeque<SignalInfo>>,
}

impl Pending {
    pub(super) fn set(&self) -> u64 {
        self.set
    }

    /// The signal that a timer has sent, if it still waits.
    pub(super) fn sent_by_timer(&mut self, signal: i32, timer: u32) -> Option<&mut SignalInfo> {
        let is_its = |it: &&mut SignalInfo| it.code == libc::SI_TIMER && it.source[0] == timer;
        self.queues.get_mut(&signal)?.iter_mut().find(is_its)
    }

    pub(super) fn discard(&mut self, signal: i32) {
        self.set &= !bit(signal);
        self.queues.remove(&signal);
    }

    fn push(&mut self, information: SignalInfo) {
        let queue = self.queues.entry(information.signal).or_default();
        if information.signal >= FIRST_REAL_TIME || queue.is_empty() {
            queue.push_back(information);
        }
        self.set |= bit(information.signal);
    }

    /// The lowest signal of `wanted` that waits.
    fn first(&self, wanted: u64) -> Option<i32> {
        Some(self.set & wanted).filter(|&set| set != 0).map(|set| set.trailing_zeros() as i32 + 1)
    }

    fn take(&mut self, wanted: u64) -> Option<SignalInfo> {
        let signal = self.first(wanted)?;
        let queue = self.queues.get_mut(&signal)?;
        let information = queue.pop_front();
        if queue.is_empty() {
            self.discard(signal);
        }
        information
    }

    fn count(&self) -> usize {
        self.queues.values().map(VecDeque::len).sum()
    }
}

impl ThreadEntry {
    /// The signals that the thread would act on now.
    fn accepted(&self) -> u64 {
        !self.mask | self.awaited
    }
}

impl Process {
    /// Signal zero only checks the recipient.
    pub(super) fn send(
        &self,
        state: &mut State,
        recipient: Recipient,
        information: SignalInfo,
    ) -> Result<()> {
        let signal = information.signal;
        if signal != 0 && !SIGNALS.contains(&signal) {
            return Err(Errno::INVAL);
        }
        let first_choice = match recipient {
            Recipient::Process => state.threads.values().next(),
            Recipient::Thread(id) => Some(state.threads.get(&id).ok_or(Errno::SRCH)?),
        };
        // The action for a blocked signal may change before it is unblocked.
        let is_blocked = || first_choice.is_some_and(|thread| thread.mask & bit(signal) != 0);
        if signal == 0 || (state.action(signal).ignores(signal) && !is_blocked()) {
            return Ok(());
        }
        if signal == libc::SIGKILL {
            self.isolate.stop(Stop::Signalled(signal));
            return Ok(());
        }
        let queued = || state.threads.values().map(|thread| thread.pending.count()).sum::<usize>();
        if signal >= FIRST_REAL_TIME && state.pending.count() + queued() >= MAX_QUEUED {
            return Err(Errno::AGAIN);
        }
        state.queue_of(recipient).ok_or(Errno::SRCH)?.push(information);
        match recipient {
            Recipient::Process => state.find_takers(),
            Recipient::Thread(id) => state.interrupt_if_signalled(id),
        }
        Ok(())
    }
}

impl State {
    pub(super) fn action(&self, signal: i32) -> Action {
        self.actions.get(&signal).copied().unwrap_or_default()
    }

    pub(super) fn queue_of(&mut self, recipient: Recipient) -> Option<&mut Pending> {
        match recipient {
            Recipient::Process => Some(&mut self.pending),
            Recipient::Thread(id) => self.threads.get_mut(&id).map(|thread| &mut thread.pending),
        }
    }

    pub(super) fn mask(&self, id: i32) -> u64 {
        self.threads.get(&id).map_or(0, |thread| thread.mask)
    }

    /// Returns the old mask. Called on the thread itself.
    pub(super) fn change_mask(&mut self, id: i32, change: impl FnOnce(u64) -> u64) -> u64 {
        let Some(thread) = self.threads.get_mut(&id) else { return 0 };
        let old = thread.mask;
        thread.mask = change(old) & !UNBLOCKABLE;
        let newly_blocked = thread.mask & !old;
        self.interrupt_if_signalled(id);
        if self.pending.set & newly_blocked != 0 {
            self.find_takers();
        }
        old
    }

    /// Takes the next of the signals in `wanted`.
    pub(super) fn take_signal(&mut self, id: i32, wanted: u64) -> Option<SignalInfo> {
        let information =
            self.threads.get_mut(&id)?.pending.take(wanted).or_else(|| self.pending.take(wanted))?;
        self.timers.note_delivery(&information);
        Some(information)
    }

    /// Whether the thread has a signal to act on. If so, no other thread can take that any more, so a
    /// call never ends with `EINTR` for nothing.
    pub(super) fn claim_signal(&mut self, id: i32) -> bool {
        loop {
            let Some(thread) = self.threads.get_mut(&id) else { return false };
            if thread.pending.first(thread.accepted()).is_none() {
                let Some(information) = self.pending.take(thread.accepted()) else { return false };
                thread.pending.push(information);
            }
            let Some(signal) = thread.pending.first(thread.accepted()) else { return false };
            let action = self.actions.get(&signal).copied().unwrap_or_default();
            if thread.awaited & bit(signal) != 0 || !action.ignores(signal) {
                return true;
            }
            thread.pending.discard(signal);
        }
    }

    /// Whether the signal that interrupted a call lets it start again.
    pub(super) fn restarts(&self, id: i32) -> bool {
        let signal = self.threads.get(&id).and_then(|thread| thread.pending.first(!thread.mask));
        signal
            .map(|signal| self.action(signal))
            .is_none_or(|it| !it.has_handler() || it.has(libc::SA_RESTART))
    }

    pub(super) fn interrupt_if_signalled(&self, id: i32) {
        let is_signalled = |it: &&ThreadEntry| (it.pending.set | self.pending.set) & it.accepted() != 0;
        if let Some(thread) = self.threads.get(&id).filter(is_signalled) {
            thread.interrupter.interrupt();
        }
    }

    /// Interrupts, for each signal that waits for the process, the oldest thread that accepts it.
    pub(super) fn find_takers(&self) {
        let mut left = self.pending.set;
        for thread in self.threads.values() {
            if left == 0 {
                break;
            }
            if left & thread.accepted() != 0 {
                thread.interrupter.interrupt();
                left &= !thread.accepted();
            }
        }
    }
}
