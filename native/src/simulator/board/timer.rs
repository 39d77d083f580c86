//! The core-local interruptor (CLINT) of Spike and of QEMU's `virt` board. It ticks once a cycle.

use std::ops::Range;

use crate::simulator::kind::with_half;

pub const ADDRESSES: Range<u32> = 0x0200_0000..0x0201_0000;
const MSIP: u32 = 0x0200_0000;
const MTIMECMP: u32 = 0x0200_4000;
const MTIME: u32 = 0x0200_bff8;

/// The registers of one hart.
#[derive(Default)]
pub struct Timer {
    pub has_software_interrupt: bool,
    compare: u64,
    /// `mtime` less the cycles.
    offset: u64,
}

pub fn half(value: u64, is_high: bool) -> u32 {
    (value >> (32 * u32::from(is_high))) as u32
}

impl Timer {
    pub fn time(&self, now: u64) -> u64 {
        now.wrapping_add(self.offset)
    }

    /// The cycles until its interrupt is pending.
    pub fn remaining(&self, now: u64) -> u64 {
        self.compare.saturating_sub(self.time(now))
    }

    /// Of one word or two.
    pub fn load(&self, address: u32, bytes: u32, now: u64) -> Option<u64> {
        let high = if bytes == 8 { self.load_word(address + 4, now)? } else { 0 };
        Some(with_half(self.load_word(address, now)?.into(), true, high))
    }

    /// Likewise.
    pub fn store(&mut self, address: u32, bytes: u32, value: u64, now: u64) -> Option<()> {
        (0..bytes / 4)
            .try_for_each(|word| self.store_word(address + 4 * word, half(value, word == 1), now))
    }

    fn load_word(&self, address: u32, now: u64) -> Option<u32> {
        match (address & !4, address & 4 != 0) {
            (MSIP, false) => Some(self.has_software_interrupt.into()),
            (MTIMECMP, is_high) => Some(half(self.compare, is_high)),
            (MTIME, is_high) => Some(half(self.time(now), is_high)),
            _ => None,
        }
    }

    fn store_word(&mut self, address: u32, value: u32, now: u64) -> Option<()> {
        match (address & !4, address & 4 != 0) {
            (MSIP, false) => self.has_software_interrupt = value & 1 != 0,
            (MTIMECMP, is_high) => self.compare = with_half(self.compare, is_high, value),
            (MTIME, is_high) => {
                self.offset = with_half(self.time(now), is_high, value).wrapping_sub(now);
            }
            _ => return None,
        }
        Some(())
    }
}
