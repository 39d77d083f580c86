//! RISC-V's machine mode, the only mode here: control registers, counters and traps.

use super::timer::{Timer, half};
use crate::simulator::Variant;
use crate::simulator::code::Code;
use crate::simulator::kind::{Registers, field, with_half, written};
use crate::simulator::memory::narrowed;

pub const ECALL: u32 = 0x0000_0073;
pub const EBREAK: u32 = 0x0010_0073;
pub const COMPRESSED_EBREAK: u32 = 0x9002;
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
/// Added to a counter's number, for its upper word at 32 bits.
const HIGH: u32 = 0x80;

// Of `mstatus`.
const ENABLED: u64 = 1 << 3;
const WAS_ENABLED: u64 = 1 << 7;
const WAS_MACHINE_MODE: u64 = 3 << 11;
/// The FS field, which is off or dirty.
const FLOATS: u64 = 3 << 13;
// Of `mie` and `mip`.
const SOFTWARE: u64 = 1 << 3;
const TIMER: u64 = 1 << 7;
const EXTERNAL: u64 = 1 << 11;

/// A timer that is set further off than this has been switched off.
const LONGEST_SLEEP: u64 = 1 << 40;

/// The values of `mcause` at 32 bits.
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
    /// The highest bit of a register.
    top_bit: u64,
    /// `misa`
    isa: u64,
    /// The bits of `mstatus` that can be set.
    writable_status: u64,
    /// Of any instruction.
    alignment: u64,
    status: u64,
    /// Whether the program has written `mstatus` or `mtvec`, which one for Linux never does.
    is_firmware: bool,
    enabled: u64,
    /// None until the program writes `mtvec`.
    vector: Option<u64>,
    scratch: u64,
    return_address: u64,
    cause: u64,
    value: u64,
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
    pub fn new(code: &Code, &Variant { m, a, f, d, c, .. }: &Variant) -> Self {
        let bits = 8 * code.isa.word_bytes();
        let letters = b"imafdc".iter().zip([true, m, a, f, d, c]);
        let extensions: u64 = letters.map(|(letter, has)| u64::from(has) << (letter - b'a')).sum();
        Machine {
            top_bit: 1 << (bits - 1),
            isa: u64::from(bits / 32) << (bits - 2) | extensions,
            writable_status: ENABLED | WAS_ENABLED | if f { FLOATS } else { 0 },
            alignment: 1 << code.shift,
            ..Machine::default()
        }
    }

    fn is_wide(&self) -> bool {
        self.top_bit > 1 << 31
    }

    /// A program for Linux finds floating point switched on.
    pub fn has_floats_off(&self) -> bool {
        self.is_firmware && self.status & FLOATS != self.writable_status & FLOATS
    }

    /// A Zicsr instruction, given the cycles and the instructions so far. None if it is illegal.
    pub fn execute(
        &mut self,
        word: u32,
        registers: &mut Registers,
        counts: [u64; 2],
    ) -> Option<()> {
        let (number, operation, source) = (word >> 20, field(word, 12, 2), field(word, 15, 5));
        if field(word, 0, 7) != 0x73 || operation == 0 {
            return None;
        }
        let operand =
            if field(word, 14, 1) == 1 { source.into() } else { registers[source as usize] };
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

    fn read(&self, number: u32, counts: [u64; 2]) -> Option<u64> {
        let ([cycles, instructions], is_high) = (&self.counters, number & HIGH != 0);
        let part = |count| match self.is_wide() {
            true => (!is_high).then_some(count),
            false => Some(half(count, is_high).into()),
        };
        Some(match number {
            MSTATUS if self.status & FLOATS != 0 => self.status | WAS_MACHINE_MODE | self.top_bit,
            MSTATUS => self.status | WAS_MACHINE_MODE,
            MISA => self.isa,
            MIE => self.enabled,
            MTVEC => self.vector.unwrap_or(0),
            MCOUNTINHIBIT => u64::from(cycles.is_stopped) | u64::from(instructions.is_stopped) << 2,
            MSCRATCH => self.scratch,
            MEPC => self.return_address,
            MCAUSE => self.cause,
            MTVAL => self.value,
            MIP => self.pending(counts[0]),
            _ => match number & !HIGH {
                MCYCLE | CYCLE => part(cycles.read(counts[0]))?,
                MINSTRET | INSTRET => part(instructions.read(counts[1]))?,
                TIME => part(self.timer.time(counts[0]))?,
                _ => is_always_zero(number).then_some(0)?,
            },
        })
    }

    fn write(&mut self, number: u32, value: u64, counts: [u64; 2]) {
        self.is_firmware |= matches!(number, MSTATUS | MTVEC);
        match number {
            MSTATUS => {
                let floats = if value & FLOATS != 0 { FLOATS } else { 0 };
                self.status = (value | floats) & self.writable_status;
            }
            MIE => self.enabled = value & (SOFTWARE | TIMER | EXTERNAL),
            MTVEC => self.vector = Some(value & !2),
            MSCRATCH => self.scratch = value,
            MEPC => self.return_address = value & self.alignment.wrapping_neg(),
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
                let old = self.counters[which].read(counts[which]);
                let new = match self.is_wide() {
                    true => value,
                    false => with_half(old, number & HIGH != 0, value as u32),
                };
                // The instruction that writes a counter does not add to it.
                self.counters[which].write(counts[which] + 1, new);
            }
            _ => {}
        }
    }

    fn pending(&self, now: u64) -> u64 {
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
        self.vector.map(|vector| narrowed(vector & !1))
    }

    /// Takes a trap at `address`. Returns its handler.
    pub fn enter(&mut self, cause: Cause, address: u32, value: u32) -> u32 {
        let (is_interrupt, number) = (cause as u32 >> 31 != 0, cause as u32 & 31);
        self.cause = u64::from(number) | if is_interrupt { self.top_bit } else { 0 };
        (self.return_address, self.value) = (address.into(), value.into());
        self.status =
            self.status & FLOATS | if self.status & ENABLED != 0 { WAS_ENABLED } else { 0 };
        let is_vectored = is_interrupt && self.vector.is_some_and(|vector| vector & 1 != 0);
        self.handler().unwrap_or(0).wrapping_add(if is_vectored { 4 * number } else { 0 })
    }

    /// Does `mret`, and returns where it goes.
    pub fn leave(&mut self) -> u32 {
        let enabled = if self.status & WAS_ENABLED != 0 { ENABLED } else { 0 };
        self.status = self.status & FLOATS | WAS_ENABLED | enabled;
        narrowed(self.return_address)
    }
}
