//! Signals that the program sends to itself. A fault always ends the run, whatever handles it.

use std::collections::VecDeque;

use super::{Caller, Errno, Failure, PROCESS_ID, Reply, USER_ID};
use crate::simulator::Fault;

pub const SIGABRT: u32 = 6;
const SIGKILL: u32 = 9;
const FIRST_REAL_TIME: u32 = 32;
const MAX_PENDING: usize = 1024;

/// Values of `si_code`.
pub const BY_KILL: i32 = 0;
pub const BY_TKILL: i32 = -6;

const SIG_DFL: u32 = 0;
const SIG_IGN: u32 = 1;
const SA_NODEFER: u32 = 0x4000_0000;
const SA_RESETHAND: u32 = 0x8000_0000;

/// The numbers and layouts of signals that differ between ISAs.
pub struct SignalAbi {
    /// The size of a set of signals.
    pub words: u32,
    /// In a `struct sigaction` the handler and the flags are the first two `long`s.
    pub handler_word: usize,
    /// Of a `siginfo_t`.
    pub code_word: usize,
    /// `SIG_BLOCK`, which `SIG_UNBLOCK` and `SIG_SETMASK` follow.
    pub block: u32,
    pub stop: u32,
    pub ignored_by_default: [u32; 4],
}

#[derive(Clone, Copy, Default)]
struct Action {
    handler: u32,
    flags: u32,
    mask: u128,
}

/// A handler that is to run now.
pub struct Delivery {
    pub handler: u32,
    /// The start of a `siginfo_t`, whose first word is the signal.
    pub information: [u32; 6],
    /// To be put back when it returns.
    pub mask: u128,
}

/// A process's handlers, mask and pending signals.
pub struct Signals {
    /// Whether any handler has run.
    pub has_delivered: bool,
    abi: &'static SignalAbi,
    actions: [Action; 129],
    blocked: u128,
    /// Each with its `si_code`, lowest signal first.
    pending: VecDeque<(u32, i32)>,
}

fn bit(signal: u32) -> u128 {
    1 << (signal - 1)
}

impl Signals {
    pub fn new(abi: &'static SignalAbi) -> Self {
        let actions = [Action::default(); 129];
        Signals { has_delivered: false, abi, actions, blocked: 0, pending: VecDeque::new() }
    }

    fn unstoppable(&self) -> u128 {
        bit(SIGKILL) | bit(self.abi.stop)
    }

    fn exists(&self, signal: u32) -> bool {
        (1..=32 * self.abi.words).contains(&signal)
    }

    fn is_ignored(&self, signal: u32) -> bool {
        match self.actions[signal as usize].handler {
            SIG_DFL => self.abi.ignored_by_default.contains(&signal),
            handler => handler == SIG_IGN,
        }
    }

    fn read_set(&self, caller: &Caller, at: u32) -> Result<u128, Errno> {
        let bytes = caller.read(at, 4 * self.abi.words)?;
        Ok(bytes.iter().rev().fold(0, |set, &byte| set << 8 | u128::from(byte)))
    }

    fn write_set(&self, caller: &mut Caller, at: u32, set: u128) -> Result<(), Errno> {
        caller.write(at, &set.to_le_bytes()[..4 * self.abi.words as usize])
    }

    fn check_size(&self, size: u32) -> Result<(), Errno> {
        if size == 4 * self.abi.words { Ok(()) } else { Err(Errno::Invalid) }
    }

    pub(super) fn set_action(
        &mut self,
        caller: &mut Caller,
        signal: u32,
        new: u32,
        old: u32,
        size: u32,
    ) -> Reply {
        self.check_size(size)?;
        if !self.exists(signal) || new != 0 && bit(signal) & self.unstoppable() != 0 {
            return Err(Errno::Invalid.into());
        }
        let (before, handler_word) = (self.actions[signal as usize], self.abi.handler_word);
        let mask_at = 2 * caller.word_bytes;
        if new != 0 {
            let (words, mask) = (caller.longs(new, 2)?, self.read_set(caller, new + mask_at)?);
            self.actions[signal as usize] =
                Action { handler: words[handler_word], flags: words[1 - handler_word], mask };
            if self.is_ignored(signal) {
                self.pending.retain(|&(pending, _)| pending != signal);
            }
        }
        if old != 0 {
            let mut words = [before.flags; 2];
            words[handler_word] = before.handler;
            caller.write_longs(old, &words)?;
            self.write_set(caller, old + mask_at, before.mask)?;
        }
        Ok(0)
    }

    pub(super) fn set_mask(
        &mut self,
        caller: &mut Caller,
        how: u32,
        new: u32,
        old: u32,
        size: u32,
    ) -> Reply {
        self.check_size(size)?;
        let before = self.blocked;
        if new != 0 {
            let set = self.read_set(caller, new)?;
            self.block(match how.wrapping_sub(self.abi.block) {
                0 => before | set,
                1 => before & !set,
                2 => set,
                _ => return Err(Errno::Invalid.into()),
            });
        }
        if old != 0 {
            self.write_set(caller, old, before)?;
        }
        Ok(0)
    }

    /// These and no others.
    pub fn block(&mut self, set: u128) {
        self.blocked = set & !self.unstoppable();
    }

    pub(super) fn list_pending(&self, caller: &mut Caller, at: u32, size: u32) -> Reply {
        self.check_size(size)?;
        let set = self.pending.iter().fold(0, |set, &(signal, _)| set | bit(signal));
        self.write_set(caller, at, set)?;
        Ok(0)
    }

    pub(super) fn raise(&mut self, signal: u32, code: i32) -> Reply {
        if signal == 0 {
            return Ok(0);
        } else if !self.exists(signal) {
            return Err(Errno::Invalid.into());
        } else if self.pending.len() == MAX_PENDING {
            return Err(Failure::Unsupported);
        }
        if signal >= FIRST_REAL_TIME || self.pending.iter().all(|&(other, _)| other != signal) {
            let place = self.pending.partition_point(|&(other, _)| other <= signal);
            self.pending.insert(place, (signal, code));
        }
        Ok(0)
    }

    fn next_due(&self) -> Option<usize> {
        self.pending.iter().position(|&(signal, _)| self.blocked & bit(signal) == 0)
    }

    pub fn are_due(&self) -> bool {
        self.next_due().is_some()
    }

    /// Acts on the signals that are due, up to the first that has a handler.
    pub fn deliver(&mut self, word_bytes: u32) -> Result<Option<Delivery>, Fault> {
        while let Some((signal, code)) = self.next_due().and_then(|at| self.pending.remove(at)) {
            let Action { handler, flags, mask } = self.actions[signal as usize];
            if self.is_ignored(signal) {
                continue;
            } else if handler == SIG_DFL {
                return Err(Fault::Signal(signal));
            }
            let before = self.blocked;
            self.block(before | mask | if flags & SA_NODEFER == 0 { bit(signal) } else { 0 });
            if flags & SA_RESETHAND != 0 {
                self.actions[signal as usize].handler = SIG_DFL;
            }
            let mut information = match word_bytes {
                4 => [signal, 0, 0, PROCESS_ID, USER_ID, 0],
                _ => [signal, 0, 0, 0, PROCESS_ID, USER_ID],
            };
            information[self.abi.code_word] = code as u32;
            self.has_delivered = true;
            return Ok(Some(Delivery { handler, information, mask: before }));
        }
        Ok(None)
    }
}
