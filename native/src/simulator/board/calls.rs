//! Tells when the measured function or one of its callees is running.
//!
//! A function may have several entries, as compilers clone it. A trap suspends a call, and the
//! `mret` that comes back to its stack resumes it. So handlers and other threads do not count.

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use crate::simulator::code::Code;
use crate::simulator::meter::Transfer;

/// The outermost call: where it returns to, and the stack pointer that it was made with.
#[derive(Clone, Copy)]
struct Call {
    link: u32,
    frame: u32,
}

/// The calls of the measured function.
pub struct Calls {
    entries: FixedBitSet,
    measures_all: bool,
    current: Option<Call>,
    /// By the stack pointer at the trap.
    suspended: FxHashMap<u32, Call>,
    /// Whether the next instruction is reached by a reset or a trap, which has no frame to return to.
    is_vectored: bool,
    /// Not counting recursive ones.
    pub count: u64,
}

impl Calls {
    pub fn new(code: &Code, addresses: &[u32]) -> Self {
        let mut entries = FixedBitSet::with_capacity(code.words.len());
        entries.extend(addresses.iter().filter_map(|&address| code.index(address)));
        Calls {
            entries,
            measures_all: addresses.is_empty(),
            current: None,
            suspended: FxHashMap::default(),
            is_vectored: true,
            count: 0,
        }
    }

    /// A jump has led to the parcel `first`. Returns whether to measure from there.
    #[inline(always)]
    pub fn arrive(&mut self, first: usize, jump: Transfer) -> bool {
        if self.measures_all {
            return true;
        }
        // A recursive call returns with a deeper stack; a `longjmp` leaves with a shallower one.
        self.current.take_if(|call| {
            jump.leaves(call.frame) || jump.target == call.link && jump.stack == call.frame
        });
        if self.current.is_none() && self.entries.contains(first) {
            let frame = if self.is_vectored { u32::MAX } else { jump.stack };
            self.current = Some(Call { link: jump.link, frame });
            self.count += 1;
        }
        self.is_vectored = false;
        self.current.is_some()
    }

    pub fn enter_handler(&mut self, stack_pointer: u32) {
        match self.current.take() {
            Some(call) => self.suspended.insert(stack_pointer, call),
            None => self.suspended.remove(&stack_pointer),
        };
        self.is_vectored = true;
    }

    pub fn leave_handler(&mut self, stack_pointer: u32) {
        self.current = self.suspended.remove(&stack_pointer);
    }
}
