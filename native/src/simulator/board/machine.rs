//! RISC-V's machine mode, the only mode here: control registers, counters and traps.

use super::timer::{Timer, half, with_half};
use crate::simulator::code::{field, written};

pub const ECALL: u32 = 0x0000_0073;
pub const EBREAK: u32 = 0x0010_0073;
pub const MRET: u32 = 0x3020_0073;
pub const WFI: u32 = 0x1050_0073;

const MSTATUS: u32 = 0x300;
const MISA: u32 = 0x301;
const MIE: u32 = 0x304;
const MTVEC: u32 = 0x305;
const MCOUNTINHIBIT: u32 = 0x320;
const MSCRATCH: u32 = 0x340;
const MEPC: u32 = 0x341;
const MCAUSE: u32 = 0x342;
const MTVAL: u32 = 0x343;
const MIP: u32 = 0x344;
const MCYCLE: u32 = 0xb00;
const MINSTRET: u32 = 0xb02;
const CYCLE: u32 = 0xc00;
const TIME: u32 = 0xc01;
const INSTRET: u32 = 0xc02;
/// Added to a counter's number, for its upper word.
const HIGH: u32 = 0x80;

// Of `mstatus`.
const ENABLED: u32 = 1 << 3;
const WAS_ENABLED: u32 = 1 << 7;
const WAS_MACHINE_MODE: u32 = 3 << 11;
// Of `mie` and `mip`.
const SOFTWARE: u32 = 1 << 3;
const TIMER: u32 = 1 << 7;
const EXTERNAL: u32 = 1 << 11;

const RV32IM: u32 = 1 << 30 | 1 << 12 | 1 << 8;
/// A timer that is set further off than this has been switched off.
const LONGEST_SLEEP: u64 = 1 << 40;

/// The values of `mcause`.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u32)]
pub enum Cause {
    IllegalInstruction = 2,
    Breakpoint = 3,
    Ecall = 11,
    SoftwareInterrupt = 1 << 31 | 3,
    TimerInterrupt = 1 << 31 | 7,
}

/// `mcycle` or `minstret`, which follows a count of the simulator's.
#[derive(Default)]
struct Counter {
    offset: u64,
    is_stopped: bool,
}

impl Counter {
    fn read(&self, count: u64) -> u64 {
        self.offset.wrapping_add(if self.is_stopped { 0 } else { count })
    }

    fn write(&mut self, count: u64, value: u64) {
        self.offset = value.wrapping_sub(if self.is_stopped { 0 } else { count });
    }
}

/// The control registers.
#[derive(Default)]
pub struct Machine {
    pub timer: Timer,
    status: u32,
    enabled: u32,
    /// None until the program writes `mtvec`.
    vector: Option<u32>,
    scratch: u32,
    return_address: u32,
    cause: u32,
    value: u32,
    /// Of cycles and of instructions.
    counters: [Counter; 2],
}

/// Whether a word is for machine mode to execute or to trap on: one in the SYSTEM opcode, or one of
/// the two that are illegal on every core.
pub fn is_its_own(word: u32) -> bool {
    field(word, 0, 7) == 0x73 || word == 0 || word == u32::MAX
}

/// Registers of features that the core lacks, which start-up code clears all the same.
fn is_always_zero(number: u32) -> bool {
    const SATP: u32 = 0x180;
    let delegation = matches!(number, 0x302 | 0x303 | 0x306 | 0x30a | 0x310 | 0x31a | SATP);
    let event_counters = matches!(number & !HIGH, 0xb03..=0xb1f | 0xc03..=0xc1f);
    let (events, protection, identity) = (0x323..=0x33f, 0x3a0..=0x3ef, 0xf11..=0xf15);
    delegation
        || event_counters
        || [events, protection, identity].iter().any(|r| r.contains(&number))
}

impl Machine {
    /// A Zicsr instruction, given the cycles and the instructions so far. None if it is illegal.
    pub fn execute(
        &mut self,
        word: u32,
        registers: &mut [u32; 256],
        counts: [u64; 2],
    ) -> Option<()> {
        let (number, operation, source) = (word >> 20, field(word, 12, 2), field(word, 15, 5));
        if field(word, 0, 7) != 0x73 || operation == 0 {
            return None;
        }
        let operand = if field(word, 14, 1) == 1 { source } else { registers[source as usize] };
        let old = self.read(number, counts)?;
        if operation == 1 || source != 0 {
            let is_read_only = number >> 10 == 3;
            if is_read_only {
                return None;
            }
            self.write(
                number,
                [operand, old | operand, old & !operand][operation as usize - 1],
                counts,
            );
        }
        registers[written(field(word, 7, 5) as u8) as usize] = old;
        Some(())
    }

    fn read(&self, number: u32, counts: [u64; 2]) -> Option<u32> {
        let ([cycles, instructions], is_high) = (&self.counters, number & HIGH != 0);
        Some(match number {
            MSTATUS => self.status | WAS_MACHINE_MODE,
            MISA => RV32IM,
            MIE => self.enabled,
            MTVEC => self.vector.unwrap_or(0),
            MCOUNTINHIBIT => u32::from(cycles.is_stopped) | u32::from(instructions.is_stopped) << 2,
            MSCRATCH => self.scratch,
            MEPC => self.return_address,
            MCAUSE => self.cause,
            MTVAL => self.value,
            MIP => self.pending(counts[0]),
            _ => match number & !HIGH {
                MCYCLE | CYCLE => half(cycles.read(counts[0]), is_high),
                MINSTRET | INSTRET => half(instructions.read(counts[1]), is_high),
                TIME => half(self.timer.time(counts[0]), is_high),
                _ => is_always_zero(number).then_some(0)?,
            },
        })
    }

    fn write(&mut self, number: u32, value: u32, counts: [u64; 2]) {
        match number {
            MSTATUS => self.status = value & (ENABLED | WAS_ENABLED),
            MIE => self.enabled = value & (SOFTWARE | TIMER | EXTERNAL),
            MTVEC => self.vector = Some(value & !2),
            MSCRATCH => self.scratch = value,
            MEPC => self.return_address = value & !3,
            MCAUSE => self.cause = value,
            MTVAL => self.value = value,
            MCOUNTINHIBIT => {
                for ((counter, count), bit) in self.counters.iter_mut().zip(counts).zip([1, 4]) {
                    let reading = counter.read(count);
                    counter.is_stopped = value & bit != 0;
                    counter.write(count, reading);
                }
            }
            _ if matches!(number & !HIGH, MCYCLE | MINSTRET) => {
                let which = usize::from(number & !HIGH == MINSTRET);
                let (counter, count) = (&mut self.counters[which], counts[which]);
                // The instruction that writes a counter does not add to it.
                counter.write(count + 1, with_half(counter.read(count), number & HIGH != 0, value));
            }
            _ => {}
        }
    }

    fn pending(&self, now: u64) -> u32 {
        let software = if self.timer.has_software_interrupt { SOFTWARE } else { 0 };
        software | if self.timer.remaining(now) == 0 { TIMER } else { 0 }
    }

    #[inline(always)]
    pub fn may_be_interrupted(&self) -> bool {
        self.status & ENABLED != 0 && self.enabled & (SOFTWARE | TIMER) != 0
    }

    /// The one that is due, if `may_be_interrupted`.
    pub fn interrupt(&self, now: u64) -> Option<Cause> {
        match self.pending(now) & self.enabled {
            0 => None,
            TIMER => Some(Cause::TimerInterrupt),
            _ => Some(Cause::SoftwareInterrupt),
        }
    }

    /// How long `wfi` waits. If nothing could end the wait it does not begin, as the ISA allows.
    pub fn sleep(&self, now: u64) -> u64 {
        let is_timed = self.enabled & TIMER != 0 && self.interrupt(now).is_none();
        Some(self.timer.remaining(now))
            .filter(|&left| is_timed && left <= LONGEST_SLEEP)
            .unwrap_or(0)
    }

    /// That of exceptions.
    pub fn handler(&self) -> Option<u32> {
        self.vector.map(|vector| vector & !1)
    }

    /// Takes a trap at `address`. Returns its handler.
    pub fn enter(&mut self, cause: Cause, address: u32, value: u32) -> u32 {
        (self.cause, self.return_address, self.value) = (cause as u32, address, value);
        self.status = if self.status & ENABLED != 0 { WAS_ENABLED } else { 0 };
        let vector = self.vector.unwrap_or(0);
        let is_vectored = vector & 1 != 0 && self.cause >> 31 != 0;
        (vector & !1).wrapping_add(if is_vectored { self.cause << 2 } else { 0 })
    }

    /// Does `mret`, and returns where it goes.
    pub fn leave(&mut self) -> u32 {
        self.status = WAS_ENABLED | if self.status & WAS_ENABLED != 0 { ENABLED } else { 0 };
        self.return_address
    }
}
