//! Where one load or store went over a whole run, which stands in for a compiler's alias analysis.

use std::ops::Range;

use super::memory::STACK;

/// From the lowest address to the highest.
#[derive(Clone, Copy)]
struct Span {
    low: i64,
    high: i64,
}

impl Span {
    const EMPTY: Span = Span { low: 1 << 40, high: -(1 << 40) };

    fn include(&mut self, address: i64) {
        (self.low, self.high) = (self.low.min(address), self.high.max(address));
    }

    fn is_empty(self) -> bool {
        self.low > self.high
    }

    fn meets(self, other: Span) -> bool {
        self.low <= other.high && other.low <= self.high
    }
}

/// The addresses that one load or store touched.
#[derive(Clone, Copy)]
pub struct Footprint {
    /// From the stack pointer, so that a frame is one place however deep the call.
    stack: Span,
    elsewhere: Span,
}

impl Footprint {
    pub const EMPTY: Footprint = Footprint { stack: Span::EMPTY, elsewhere: Span::EMPTY };

    /// `stack_top` is that of a stack which the program set up itself, or zero.
    #[inline(always)]
    pub fn include(&mut self, address: u32, stack_pointer: u32, stack_top: u32) {
        if STACK.contains(&address) || (stack_pointer..stack_top).contains(&address) {
            self.stack.include(i64::from(address) - i64::from(stack_pointer));
        } else {
            self.elsewhere.include(address.into());
        }
    }

    /// With all of an access's `bytes`, and from where the stack pointer was before it `moved`.
    pub fn of_access(mut self, bytes: u32, moved: i32) -> Self {
        self.stack.low += i64::from(moved);
        self.stack.high += i64::from(moved) + i64::from(bytes) - 1;
        self.elsewhere.high += i64::from(bytes) - 1;
        self
    }

    pub fn reaches(&self, addresses: &Range<u32>) -> bool {
        let span = Span { low: addresses.start.into(), high: i64::from(addresses.end) - 1 };
        !span.is_empty() && self.elsewhere.meets(span)
    }

    /// Places on the stack can be told apart only if they are measured from the same pointer.
    pub fn meets(&self, other: &Footprint, same_stack_pointer: bool) -> bool {
        let on_stack = match same_stack_pointer {
            true => self.stack.meets(other.stack),
            false => !self.stack.is_empty() && !other.stack.is_empty(),
        };
        on_stack || self.elsewhere.meets(other.elsewhere)
    }
}
