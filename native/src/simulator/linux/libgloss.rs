//! The calls that newlib's libgloss makes on RISC-V, and that 32-bit Linux does not have.

use super::files::Files;
use super::{Caller, Reply, SECOND};

pub fn call_name(number: u32) -> Option<&'static str> {
    match number {
        80 => Some("fstat"),
        169 => Some("gettimeofday"),
        1024 => Some("open"),
        _ => None,
    }
}

/// Fills in a `struct kernel_stat`, as far as every version of it goes.
pub(super) fn describe(files: &Files, caller: &mut Caller, number: u32, at: u32) -> Reply {
    const MODE: usize = 4;
    const LINKS: usize = 5;
    const BLOCK_SIZE: usize = 14;
    let mut fields = [0; 26];
    (fields[MODE], fields[LINKS], fields[BLOCK_SIZE]) = (files.mode(number)?, 1, 4096);
    caller.write_words(at, &fields)?;
    Ok(0)
}

/// Newlib's `struct timeval` has 64 bits for the seconds, as has that of 64-bit Linux.
pub(super) fn time_of_day(nanoseconds: u128, caller: &mut Caller, at: u32) -> Reply {
    let (seconds, microseconds) = (nanoseconds / SECOND, nanoseconds % SECOND / 1000);
    if at != 0 {
        caller.write(at, &(seconds as u64).to_le_bytes())?;
        caller.write_longs(at.wrapping_add(8), &[microseconds as u32])?;
    }
    Ok(0)
}
