//! A stack that start-up code sets up. No segment need describe it, but it shows that RAM is there.

use super::timer;
use crate::simulator::hart::Hart;
use crate::simulator::memory::{Access, END, PAGE, STACK};

/// A bank of memory is taken to lie within one aligned block of this size.
const BANK: u32 = 256 << 20;
/// The most that one instruction adds to the stack pointer.
const REACH: u32 = 2048;

/// Once the stack pointer has left the stack that ends at `given`, maps the memory below it: down to
/// the program's own, if that is in the same bank.
#[inline(always)]
pub fn adopt(hart: &mut Hart, given: u32) {
    let (top, size) = (hart.stack_pointer(), STACK.len() as u32);
    if top == 0 || top > END || given.wrapping_sub(top) <= 2 * size {
        return;
    }
    hart.stack_top = top;
    let (memory, last) = (&mut hart.memory, top - 1);
    let is_mapped = |&page: &u32| memory.allows(page, 1, Access::None);
    let below = (last - last % BANK..top).step_by(PAGE as usize).rfind(is_mapped);
    let bottom = match below {
        _ if memory.allows(last, 1, Access::Write) => return,
        Some(page) if page + PAGE < top => page + PAGE,
        _ => last - last % size,
    };
    for page in (bottom..top).step_by(PAGE as usize) {
        if !timer::ADDRESSES.contains(&page) {
            memory.protect(page..page + PAGE, Access::Write);
        }
    }
}

/// Whether an invalid access comes of a stack pointer that has run out of memory.
pub fn has_overflowed(hart: &Hart, address: u32) -> bool {
    let pointer = hart.stack_pointer();
    pointer != hart.stack_top
        && address.wrapping_sub(pointer) < REACH
        && !hart.memory.allows(pointer, 1, Access::Write)
}
