//! The executor: what each instruction does.
//!
//! The code is threaded: each instruction holds the function that executes it, which ends by
//! jumping to the next one's. That is about twice as fast as one large `match`.

use std::mem::take;
use std::ops::RangeInclusive;

use super::accelerator::Bus;
use super::code::{Code, Custom, Decoded, Extension, HI, Kind, LO, NOP, address_from};
use super::footprint::Footprint;
use super::linux::Process;
use super::memory::{Memory, STACK};
use super::meter::{Meter, Transfer};
use super::multiplier::Job;
use super::sequencer::{Issued, Touch, Work};
use super::{Fault, Program, Setup, Stop, interruption};

/// A hardware thread: the architectural state of a running program.
pub struct Hart<'a> {
    /// Any `u8` indexes this without a bounds check.
    pub registers: [u32; 256],
    pub memory: Memory,
    pub process: Process,
    pub extensions: Vec<Extension>,
    pub bus: Bus,
    code: &'a Code,
    /// That of the region of the code which is running.
    pub origin: u32,
    /// Of a stack that the program set up itself, or zero.
    pub stack_top: u32,
    pub stop: Option<Stop>,
    /// The current run's addresses, and the operands that time its multiplier's jobs, if the meter
    /// wants to know.
    noted: Vec<u32>,
    /// The current run's new instructions that access memory or repeat.
    issued: Vec<Issued>,
    /// Their accesses, if the meter wants to know.
    touches: Option<Vec<Touch>>,
    /// One for each word, if the meter schedules.
    pub footprints: Vec<Footprint>,
}

/// Executes an instruction and those after it, up to the first taken branch or jump.
type Handler = fn(&mut Hart, &Threaded, &[Threaded]) -> RunEnd;

/// An instruction, with the function that executes it.
pub struct Threaded {
    handler: Handler,
    decoded: Decoded,
}

struct RunEnd {
    /// How many words follow the last one that ran.
    following: usize,
    target: u32,
}

#[inline(always)]
fn proceed(hart: &mut Hart, code: &[Threaded]) -> RunEnd {
    let (next, rest) = code.split_first().expect("the code ends in an illegal instruction");
    (next.handler)(hart, next, rest)
}

/// Executes the delay slot, which is the first of `rest`, and ends the run.
#[inline(always)]
fn after_slot(hart: &mut Hart, target: u32, rest: &[Threaded]) -> RunEnd {
    const END: Threaded =
        Threaded { handler: |_, _, _| RunEnd { following: 0, target: 0 }, decoded: NOP };
    (rest[0].handler)(hart, &rest[0], &[END]);
    RunEnd { following: rest.len() - 1, target }
}

/// Apart from the handlers, so that they need no stack frame.
#[inline(never)]
fn access_slowly(hart: &mut Hart, threaded: &Threaded, rest: &[Threaded]) -> RunEnd {
    if hart.access(&threaded.decoded) {
        proceed(hart, rest)
    } else {
        RunEnd { following: rest.len(), target: 0 }
    }
}

/// Notes what an instruction's timing depends on, and then executes it.
fn noting_handler(kind: Kind) -> Handler {
    use Kind::*;
    match kind {
        Lb | Lh | Lw | Lbu | Lhu | Sb | Sh | Sw | Lwl | Lwr | Swl | Swr | StoreConditional
        | Atomic => |hart, this, rest| {
            let (base, _, offset) = hart.operands(&this.decoded);
            let offset = if this.decoded.kind == Atomic { 0 } else { offset };
            hart.noted.push(base.wrapping_add(offset));
            handler(this.decoded.kind)(hart, this, rest)
        },
        _ if Job::of(kind).is_some() => |hart, this, rest| {
            let (a, b, _) = hart.operands(&this.decoded);
            hart.noted.push(if matches!(this.decoded.kind, DivRem | DivRemu) { a } else { b });
            handler(this.decoded.kind)(hart, this, rest)
        },
        _ => handler(kind),
    }
}

/// Adds a load's or store's address to its footprint, and then executes it.
fn tracking_handler<const IS_ON_A_BOARD: bool>(kind: Kind) -> Handler {
    use Kind::*;
    match kind {
        Lb | Lh | Lw | Lbu | Lhu | Sb | Sh | Sw => |hart, this, rest| {
            let (base, _, offset) = hart.operands(&this.decoded);
            let stack_pointer = hart.registers[hart.code.isa.stack as usize];
            let index = hart.footprints.len() - 1 - rest.len();
            hart.footprints[index].include(
                base.wrapping_add(offset),
                stack_pointer,
                if IS_ON_A_BOARD { hart.stack_top } else { 0 },
            );
            handler(this.decoded.kind)(hart, this, rest)
        },
        _ => handler(kind),
    }
}

fn handler(kind: Kind) -> Handler {
    /// Writes `rd` and goes on. The value may use `?` to stop the program.
    macro_rules! writes {
        (|$hart:pat_param, $a:pat_param, $b:pat_param, $immediate:pat_param| $value:expr) => {
            |hart, Threaded { decoded, .. }, rest| {
                #[inline(always)]
                fn value(
                    $hart: &mut Hart,
                    ($a, $b, $immediate): (u32, u32, u32),
                ) -> Result<u32, Stop> {
                    Ok($value)
                }
                let operands = hart.operands(decoded);
                match value(hart, operands) {
                    Ok(value) => hart.registers[decoded.rd as usize] = value,
                    Err(stop) => return hart.halt(stop, rest),
                }
                proceed(hart, rest)
            }
        };
    }
    macro_rules! registers {
        (|$a:ident, $b:pat_param| $value:expr) => {
            writes!(|_, $a, $b, _| ($value) as u32)
        };
    }
    macro_rules! immediate {
        (|$a:ident, $immediate:ident| $value:expr) => {
            writes!(|_, $a, _, $immediate| ($value) as u32)
        };
    }
    macro_rules! load {
        ($type:ty) => {
            |hart, threaded, rest| {
                let (base, _, offset) = hart.operands(&threaded.decoded);
                let Some(bytes) = hart.memory.try_load(base.wrapping_add(offset)) else {
                    return access_slowly(hart, threaded, rest);
                };
                hart.registers[threaded.decoded.rd as usize] = <$type>::from_le_bytes(bytes) as u32;
                proceed(hart, rest)
            }
        };
    }
    macro_rules! store {
        ($type:ty) => {
            |hart, threaded, rest| {
                let (base, value, offset) = hart.operands(&threaded.decoded);
                let bytes = (value as $type).to_le_bytes();
                match hart.memory.try_store(base.wrapping_add(offset), bytes) {
                    Some(()) => proceed(hart, rest),
                    None => access_slowly(hart, threaded, rest),
                }
            }
        };
    }
    macro_rules! branch {
        (|$a:ident, $b:ident| $taken:expr) => {
            |hart, Threaded { decoded, .. }, rest| {
                let ($a, $b, target) = hart.operands(decoded);
                if $taken { RunEnd { following: rest.len(), target } } else { proceed(hart, rest) }
            }
        };
    }
    /// A "likely" branch that is not taken skips its delay slot.
    macro_rules! delayed {
        (likely: $is_likely:literal, |$a:ident, $b:ident| $taken:expr) => {
            |hart, Threaded { decoded, .. }, rest| {
                let ($a, $b, target) = hart.operands(decoded);
                let past_slot = hart.link_past_slot(decoded, rest);
                match $taken {
                    true => after_slot(hart, target, rest),
                    false if $is_likely => RunEnd { following: rest.len(), target: past_slot },
                    false => proceed(hart, rest),
                }
            }
        };
    }
    macro_rules! hi_lo {
        (|$old:pat_param, $a:ident, $b:ident| $value:expr) => {
            writes!(|hart, $a, $b, _| {
                let [high, low] = [HI, LO].map(|half| u64::from(hart.registers[half as usize]));
                let $old = high << 32 | low;
                let value: u64 = $value;
                hart.registers[HI as usize] = (value >> 32) as u32;
                hart.registers[LO as usize] = value as u32;
                0
            })
        };
    }
    macro_rules! move_if {
        (|$b:ident| $moves:expr) => {
            |hart, Threaded { decoded, .. }, rest| {
                let (a, $b, _) = hart.operands(decoded);
                if $moves {
                    hart.registers[decoded.rd as usize] = a;
                }
                proceed(hart, rest)
            }
        };
    }
    fn signed(word: u32) -> i64 {
        i64::from(word as i32)
    }
    fn product(a: u32, b: u32) -> u64 {
        u64::from(a) * u64::from(b)
    }
    fn signed_product(a: u32, b: u32) -> u64 {
        (signed(a) * signed(b)) as u64
    }
    fn checked(sum: i64) -> Result<u32, Fault> {
        i32::try_from(sum).map(|sum| sum as u32).map_err(|_| Fault::Trap)
    }

    use Kind::*;
    match kind {
        Add => registers!(|a, b| a.wrapping_add(b)),
        Sub => registers!(|a, b| a.wrapping_sub(b)),
        Sll => registers!(|a, b| a.wrapping_shl(b)),
        Slt => registers!(|a, b| (a as i32) < b as i32),
        Sltu => registers!(|a, b| a < b),
        Xor => registers!(|a, b| a ^ b),
        Srl => registers!(|a, b| a.wrapping_shr(b)),
        Sra => registers!(|a, b| (a as i32).wrapping_shr(b)),
        Or => registers!(|a, b| a | b),
        And => registers!(|a, b| a & b),

        Addi | FromHiLo | ToHiLo | FenceI => immediate!(|a, i| a.wrapping_add(i)),
        Slli => immediate!(|a, i| a.wrapping_shl(i)),
        Slti => immediate!(|a, i| (a as i32) < i as i32),
        Sltiu => immediate!(|a, i| a < i),
        Xori => immediate!(|a, i| a ^ i),
        Srli => immediate!(|a, i| a.wrapping_shr(i)),
        Srai => immediate!(|a, i| (a as i32).wrapping_shr(i)),
        Ori => immediate!(|a, i| a | i),
        Andi => immediate!(|a, i| a & i),

        Mul | HeldMul => registers!(|a, b| a.wrapping_mul(b)),
        Mulh => registers!(|a, b| (i64::from(a as i32) * i64::from(b as i32)) >> 32),
        Mulhsu => registers!(|a, b| (i64::from(a as i32) * i64::from(b)) >> 32),
        Mulhu => registers!(|a, b| (u64::from(a) * u64::from(b)) >> 32),
        Div => registers!(|a, b| if b == 0 { -1 } else { (a as i32).wrapping_div(b as i32) }),
        Divu => registers!(|a, b| a.checked_div(b).unwrap_or(u32::MAX)),
        Rem => registers!(|a, b| if b == 0 { a as i32 } else { (a as i32).wrapping_rem(b as i32) }),
        Remu => registers!(|a, b| a.checked_rem(b).unwrap_or(a)),

        Andn => registers!(|a, b| a & !b),
        Orn => registers!(|a, b| a | !b),
        Xnor => registers!(|a, b| !(a ^ b)),
        Min => registers!(|a, b| (a as i32).min(b as i32)),
        Minu => registers!(|a, b| a.min(b)),
        Max => registers!(|a, b| (a as i32).max(b as i32)),
        Maxu => registers!(|a, b| a.max(b)),
        Rol => registers!(|a, b| a.rotate_left(b)),
        Ror => registers!(|a, b| a.rotate_right(b)),
        Rori => immediate!(|a, i| a.rotate_right(i)),
        Clz => registers!(|a, _| a.leading_zeros()),
        Ctz => registers!(|a, _| a.trailing_zeros()),
        Cpop => registers!(|a, _| a.count_ones()),
        SextB => registers!(|a, _| a as i8),
        SextH => registers!(|a, _| a as i16),
        ZextH => registers!(|a, _| a as u16),
        OrcB => {
            registers!(|a, _| u32::from_le_bytes(a.to_le_bytes().map(|byte| byte.min(1) * 0xff)))
        }
        Rev8 => registers!(|a, _| a.swap_bytes()),

        Lb => load!(i8),
        Lh => load!(i16),
        Lw => load!(u32),
        Lbu => load!(u8),
        Lhu => load!(u16),
        Sb => store!(u8),
        Sh => store!(u16),
        Sw => store!(u32),
        Atomic => writes!(|hart, a, b, word| hart.atomic(word, a, b)?),
        SystemCall => |hart, _, rest| match hart.system_call(rest) {
            Some(target) => RunEnd { following: rest.len(), target },
            None => proceed(hart, rest),
        },

        Beq => branch!(|a, b| a == b),
        Bne => branch!(|a, b| a != b),
        Blt => branch!(|a, b| (a as i32) < b as i32),
        Bge => branch!(|a, b| a as i32 >= b as i32),
        Bltu => branch!(|a, b| a < b),
        Bgeu => branch!(|a, b| a >= b),
        Jal => |hart, this, rest| hart.jump(&this.decoded, this.decoded.immediate, rest),
        Jalr => |hart, this, rest| {
            let (base, _, offset) = hart.operands(&this.decoded);
            hart.jump(&this.decoded, base.wrapping_add(offset) & !1, rest)
        },

        Nor => registers!(|a, b| !(a | b)),
        Clo => registers!(|a, _| a.leading_ones()),
        Movz => move_if!(|b| b == 0),
        Movn => move_if!(|b| b != 0),
        CheckedAdd => writes!(|_, a, b, i| checked(signed(a) + signed(b) + signed(i))?),
        CheckedSub => writes!(|_, a, b, _| checked(signed(a) - signed(b))?),
        TrapIf => writes!(|_, a, b, condition| trap_if(condition, a, b)?),
        // The operand is in the upper half, and the condition in the lower.
        TrapIfImmediate => writes!(|_, a, _, i| trap_if(i, a, (i as i32 >> 16) as u32)?),

        Mult => hi_lo!(|_, a, b| signed_product(a, b)),
        Multu => hi_lo!(|_, a, b| product(a, b)),
        Madd => hi_lo!(|sum, a, b| sum.wrapping_add(signed_product(a, b))),
        Maddu => hi_lo!(|sum, a, b| sum.wrapping_add(product(a, b))),
        Msub => hi_lo!(|sum, a, b| sum.wrapping_sub(signed_product(a, b))),
        Msubu => hi_lo!(|sum, a, b| sum.wrapping_sub(product(a, b))),
        DivRem => hi_lo!(|_, a, b| divide(signed(a), signed(b))),
        DivRemu => hi_lo!(|_, a, b| divide(a.into(), b.into())),

        Lwl | Lwr | Swl | Swr => |hart, this, rest| match hart.part_of_word(&this.decoded) {
            Ok(()) => proceed(hart, rest),
            Err(fault) => hart.halt(fault.into(), rest),
        },
        StoreConditional => writes!(|hart, a, b, offset| {
            hart.store(a.wrapping_add(offset), b.to_le_bytes())?;
            1
        }),

        DelayedBeq => delayed!(likely: false, |a, b| a == b),
        DelayedBne => delayed!(likely: false, |a, b| a != b),
        DelayedBlt => delayed!(likely: false, |a, b| signed(a) < signed(b)),
        DelayedBge => delayed!(likely: false, |a, b| signed(a) >= signed(b)),
        LikelyBeq => delayed!(likely: true, |a, b| a == b),
        LikelyBne => delayed!(likely: true, |a, b| a != b),
        LikelyBlt => delayed!(likely: true, |a, b| signed(a) < signed(b)),
        LikelyBge => delayed!(likely: true, |a, b| signed(a) >= signed(b)),
        DelayedJal | DelayedJalr => |hart, this, rest| {
            let (base, _, address) = hart.operands(&this.decoded);
            hart.link_past_slot(&this.decoded, rest);
            after_slot(hart, base | address, rest)
        },

        Custom => |hart, this, rest| {
            let words = hart.custom(this.decoded.immediate as usize);
            proceed(hart, &rest[words - 1..])
        },
        Sequenced => |hart, this, rest| {
            let custom = &hart.code.customs[this.decoded.immediate as usize];
            match hart.sequenced(custom, hart.code.words.len() - 1 - rest.len()) {
                Ok(()) => proceed(hart, &rest[custom.words - 1..]),
                Err(fault) => hart.halt(fault.into(), &rest[custom.words - 1..]),
            }
        },
        Trap => |hart, _, rest| hart.halt(Fault::Trap.into(), rest),
        Illegal => |hart, this, rest| {
            hart.halt(Fault::IllegalInstruction(this.decoded.immediate).into(), rest)
        },
    }
}

/// `condition` is the low three bits of a conditional trap's function code.
fn trap_if(condition: u32, a: u32, b: u32) -> Result<u32, Fault> {
    let holds = match condition & 7 {
        0 => a as i32 >= b as i32,
        1 => a >= b,
        2 => (a as i32) < b as i32,
        3 => a < b,
        4 => a == b,
        _ => a != b,
    };
    if holds { Err(Fault::Trap) } else { Ok(0) }
}

/// The remainder above the quotient. The result for a zero divisor is unpredictable; this is QEMU's.
fn divide(dividend: i64, divisor: i64) -> u64 {
    let divisor = if divisor == 0 { 1 } else { divisor };
    ((dividend % divisor) as u64) << 32 | u64::from((dividend / divisor) as u32)
}

impl<'a> Hart<'a> {
    /// With the program loaded. It takes the parts of `setup` that a run uses up.
    pub fn new(program: &Program, code: &'a Code, setup: &mut Setup) -> Self {
        let mut memory = Memory::new(setup.timing.traps_misaligned);
        program.load_into(&mut memory);
        Self::in_memory(memory, STACK.end, program.headers, code, setup)
    }

    /// The program's arguments go below `stack`.
    pub fn in_memory(
        mut memory: Memory,
        stack: u32,
        headers: (u32, u32),
        code: &'a Code,
        setup: &mut Setup,
    ) -> Self {
        let mut process =
            Process::new(&code.isa.linux, take(&mut setup.stdin), setup.keeps_journal);
        let mut registers = [0; 256];
        registers[code.isa.stack as usize] =
            process.start(&mut memory, stack, headers, &setup.arguments);
        Hart {
            registers,
            memory,
            process,
            extensions: take(&mut setup.extensions),
            bus: Bus { accelerators: take(&mut setup.accelerators), started: Vec::new() },
            code,
            origin: code.origin(0),
            stack_top: 0,
            stop: None,
            noted: Vec::new(),
            issued: Vec::new(),
            touches: None,
            footprints: Vec::new(),
        }
    }

    /// The code for `run_straight`.
    pub fn timed<const IS_ON_A_BOARD: bool>(&mut self, meter: &Meter) -> Vec<Threaded> {
        let follows_history = meter.follows_history();
        let handler = if meter.schedules() {
            self.footprints = vec![Footprint::EMPTY; self.code.instructions.len()];
            tracking_handler::<IS_ON_A_BOARD>
        } else if follows_history {
            noting_handler
        } else {
            handler
        };
        self.touches = follows_history.then(Vec::new);
        // In machine mode an `ecall` may be for the program's own handler, so it stops the run.
        let traps = IS_ON_A_BOARD && self.code.isa.has_machine_mode;
        self.thread(|kind| {
            handler(if traps && kind == Kind::SystemCall { Kind::Trap } else { kind })
        })
    }

    /// Runs from the word `first` to a taken jump or a stop, and tells the meter.
    /// Returns the last word that ran, and the jump's target.
    #[inline(always)]
    pub fn run_straight(
        &mut self,
        threaded: &[Threaded],
        first: usize,
        meter: &mut Meter,
        follows_history: bool,
    ) -> (usize, u32) {
        let end = proceed(self, &threaded[first..]);
        let last = threaded.len() - 1 - end.following;
        meter.ran(first, last);
        if !self.issued.is_empty() {
            self.report_issued(meter, first..=last);
        } else if follows_history {
            meter.follow(self.origin, first..=last, &self.noted, &[], &[]);
            self.noted.clear();
        }
        while let Some(which) = self.bus.started.pop() {
            meter.accelerated(first, which, self.bus.accelerators[which].latency);
        }
        (last, end.target)
    }

    #[inline(never)]
    pub fn run(&mut self, entry: u32, meter: &mut Meter) -> Stop {
        let (threaded, follows_history) = (self.timed::<false>(meter), meter.follows_history());
        let (ra, sp) = (self.code.isa.link as usize, self.code.isa.stack as usize);
        let mut target = entry;
        loop {
            let first = match self.word_at(target) {
                Ok(first) => first,
                Err(fault) => return fault.into(),
            };
            (_, target) = self.run_straight(&threaded, first, meter, follows_history);
            if let Some(stop) = self.stop {
                return stop;
            }
            let (link, stack) = (self.registers[ra], self.registers[sp]);
            if let Err(fault) = meter.jumped(Transfer { target, link, stack }) {
                return fault.into();
            }
        }
    }

    /// The word at which a jump goes on.
    #[inline(always)]
    pub fn word_at(&mut self, target: u32) -> Result<usize, Fault> {
        self.code.index_in_first(target).map_or_else(|| self.resume(target), Ok)
    }

    /// Apart from `run`, so that a run without such instructions pays only for one test.
    #[inline(never)]
    fn report_issued(&mut self, meter: &mut Meter, run: RangeInclusive<usize>) {
        if let Some(touches) = &mut self.touches {
            meter.follow(self.origin, run, &self.noted, &self.issued, touches);
            self.noted.clear();
            touches.clear();
        }
        self.issued.drain(..).for_each(|issued| meter.sequenced(&issued));
    }

    fn thread(&self, handler: impl Fn(Kind) -> Handler) -> Vec<Threaded> {
        let thread = |&decoded: &Decoded| Threaded { handler: handler(decoded.kind), decoded };
        self.code.instructions.iter().map(thread).collect()
    }

    /// The code for `run_until`.
    pub fn untimed(&self) -> Vec<Threaded> {
        self.thread(handler)
    }

    /// Runs without a meter up to a jump that `is_notable`.
    /// Returns that jump, unless the program stops first or uses up its `allowance` of words.
    pub fn run_until(
        &mut self,
        threaded: &[Threaded],
        mut target: u32,
        allowance: &mut u64,
        is_notable: impl Fn(Transfer) -> bool,
    ) -> Option<Transfer> {
        loop {
            let first = self.word_at(target).ok()?;
            let end = proceed(self, &threaded[first..]);
            let mut words = (threaded.len() - end.following - first) as u64;
            while let Some(issued) = self.issued.pop() {
                words += issued.work.iterations - 1;
            }
            let left = allowance.checked_sub(words)?;
            if (left ^ *allowance) >> 14 != 0 {
                crate::stopping::check();
                self.bus.started.clear();
            }
            (target, *allowance) = (end.target, left);
            let link = self.registers[self.code.isa.link as usize];
            let transfer = Transfer { target, link, stack: self.stack_pointer() };
            if self.stop.is_some() {
                return None;
            } else if is_notable(transfer) {
                return Some(transfer);
            }
        }
    }

    pub fn stack_pointer(&self) -> u32 {
        self.registers[self.code.isa.stack as usize]
    }

    #[inline(always)]
    pub fn operands(&self, decoded: &Decoded) -> (u32, u32, u32) {
        (
            self.registers[decoded.rs1 as usize],
            self.registers[decoded.rs2 as usize],
            decoded.immediate,
        )
    }

    #[inline(always)]
    fn jump(&mut self, decoded: &Decoded, target: u32, rest: &[Threaded]) -> RunEnd {
        self.registers[decoded.rd as usize] =
            address_from(self.origin, self.code.words.len() - rest.len());
        RunEnd { following: rest.len(), target }
    }

    #[inline(always)]
    fn link_past_slot(&mut self, decoded: &Decoded, rest: &[Threaded]) -> u32 {
        let address = address_from(self.origin, self.code.words.len() - rest.len() + 1);
        self.registers[decoded.rd as usize] = address;
        address
    }

    /// Any plain load or store. Returns whether the program goes on.
    #[inline(never)]
    pub fn access(&mut self, decoded: &Decoded) -> bool {
        let (base, value, offset) = self.operands(decoded);
        let (address, memory, bus) = (base.wrapping_add(offset), &mut self.memory, &mut self.bus);
        let loaded = match decoded.kind {
            Kind::Lb => memory.load(address).map(|bytes| i8::from_le_bytes(bytes) as u32),
            Kind::Lh => memory.load(address).map(|bytes| i16::from_le_bytes(bytes) as u32),
            Kind::Lbu => memory.load(address).map(|bytes| u8::from_le_bytes(bytes).into()),
            Kind::Lhu => memory.load(address).map(|bytes| u16::from_le_bytes(bytes).into()),
            Kind::Lw => memory.load_word(address).or_else(|fault| bus.load(address).ok_or(fault)),
            Kind::Sb => self.store(address, [value as u8]),
            Kind::Sh => self.store(address, (value as u16).to_le_bytes()),
            _ => memory
                .store(address, value.to_le_bytes())
                .or_else(|fault| bus.store(address, value).ok_or(fault))
                .map(|()| 0),
        };
        match loaded {
            Ok(value) => self.registers[decoded.rd as usize] = value,
            Err(fault) => self.stop = Some(fault.into()),
        }
        loaded.is_ok()
    }

    /// Moves the bytes between an address and one end of its aligned word.
    fn part_of_word(&mut self, decoded: &Decoded) -> Result<(), Fault> {
        let (base, stored, offset) = self.operands(decoded);
        let address = base.wrapping_add(offset);
        let (right, left) = (address % 4 * 8, 24 - address % 4 * 8);
        let word = self.memory.load_word(address & !3)?;
        let loaded = &mut self.registers[decoded.rd as usize];
        let bytes = stored.to_le_bytes();
        match decoded.kind {
            Kind::Lwl => *loaded = *loaded & !(u32::MAX << left) | word << left,
            Kind::Lwr => *loaded = *loaded & !(u32::MAX >> right) | word >> right,
            Kind::Swl => self.memory.write(address & !3, &bytes[left as usize / 8..])?,
            _ => self.memory.write(address, &bytes[..4 - right as usize / 8])?,
        }
        Ok(())
    }

    #[inline(always)]
    fn halt(&mut self, stop: Stop, rest: &[Threaded]) -> RunEnd {
        self.stop = Some(stop);
        RunEnd { following: rest.len(), target: 0 }
    }

    #[inline(always)]
    fn store<const N: usize>(&mut self, address: u32, value: [u8; N]) -> Result<u32, Fault> {
        self.memory.store(address, value).map(|()| 0)
    }

    /// Returns how many words the instruction has.
    #[inline(never)]
    fn custom(&mut self, which: usize) -> usize {
        let custom = &self.code.customs[which];
        let evaluator = &mut self.extensions[custom.extension].evaluator;
        let inputs = custom.sources.iter().map(|&source| self.registers[source as usize]);
        evaluator.run(inputs, custom.immediate);
        let destinations = custom.destinations.iter().zip(&custom.masks);
        for ((&destination, mask), value) in destinations.zip(evaluator.outputs()) {
            self.registers[destination as usize] = value as u32 & mask;
        }
        custom.words
    }

    /// An instruction that accesses memory or repeats, whose first word is at `index`.
    #[inline(never)]
    fn sequenced(&mut self, custom: &Custom, index: usize) -> Result<(), Fault> {
        let Hart { registers, memory, touches, .. } = self;
        let Extension { evaluator, sequencer, outputs, .. } =
            &mut self.extensions[custom.extension];
        let sequencer = sequencer.as_mut().expect("it was decoded as one that has a sequencer");
        let mut work = Work::default();
        let touches = touches.as_mut();
        let ended =
            sequencer.run(evaluator, custom, *outputs, registers, memory, &mut work, touches);
        let further_cycles = (work.iterations - 1) * u64::from(sequencer.interval());
        self.issued.push(Issued { extension: custom.extension, word: index, work, further_cycles });
        ended
    }

    /// Returns where to go, if not to the next instruction.
    #[cold]
    fn system_call(&mut self, rest: &[Threaded]) -> Option<u32> {
        self.call_system(address_from(self.origin, self.code.words.len() - rest.len()))
    }

    /// Returns where to go, if not to `next`.
    pub fn call_system(&mut self, next: u32) -> Option<u32> {
        let Hart { registers, process, memory, code, .. } = self;
        let target = match (code.isa.system_call)(registers, process, memory) {
            Ok(()) if !process.signals.are_due() => return None,
            Ok(()) => {
                interruption::enter(code.isa, registers, process, memory, next).map_err(Stop::from)
            }
            Err(stop) => Err(stop),
        };
        self.stop = target.err();
        Some(target.unwrap_or(0))
    }

    /// The word at which to go on after a jump out of the code's first region: into another, or
    /// from a signal's handler.
    #[cold]
    fn resume(&mut self, target: u32) -> Result<usize, Fault> {
        if target != interruption::RETURN {
            return self.code.index(target).ok_or(Fault::Jump(target));
        }
        let Hart { registers, process, memory, code, .. } = self;
        let interrupted = interruption::leave(code.isa, registers, process, memory)?;
        let target = interruption::enter(code.isa, registers, process, memory, interrupted)?;
        code.index(target).ok_or(Fault::Jump(target))
    }

    #[cold]
    fn atomic(&mut self, word: u32, address: u32, value: u32) -> Result<u32, Fault> {
        if !address.is_multiple_of(4) {
            return Err(Fault::Misaligned { address, bytes: 4 });
        }
        let old = self.memory.load_word(address)?;
        let new = match word >> 27 {
            0x00 => old.wrapping_add(value),
            0x01 => value,
            0x02 => return Ok(old),
            // With one hart, a store-conditional always succeeds.
            0x03 => return self.store(address, value.to_le_bytes()),
            0x04 => old ^ value,
            0x08 => old | value,
            0x0c => old & value,
            0x10 => (old as i32).min(value as i32) as u32,
            0x14 => (old as i32).max(value as i32) as u32,
            0x18 => old.min(value),
            0x1c => old.max(value),
            _ => return Err(Fault::IllegalInstruction(word)),
        };
        self.store(address, new.to_le_bytes()).map(|_| old)
    }
}
