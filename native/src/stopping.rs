//! Lets another thread end a long job, as after Ctrl-C.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// A request to stop, shared between threads.
#[derive(Clone, Default)]
pub struct Flag(Arc<AtomicBool>);

thread_local! {
    static WATCHED: RefCell<Flag> = RefCell::default();
}

impl Flag {
    /// The one that this thread watches.
    pub fn watched() -> Flag {
        WATCHED.with_borrow(Flag::clone)
    }

    pub fn watch(&self) {
        WATCHED.set(self.clone());
    }

    pub fn raise(&self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

/// Unwinds, without a panic's message, if this thread's flag is raised. Nobody wants the result
/// then, so the loops that call this need no way to return early.
#[inline(never)]
pub fn check() {
    if WATCHED.with_borrow(|flag| flag.0.load(Ordering::Relaxed)) {
        std::panic::resume_unwind(Box::new("the work was stopped"));
    }
}
