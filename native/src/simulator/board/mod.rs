//! Runs an executable that was linked elsewhere: a Linux program, or firmware.
//!
//! The executor and the meter are those of every run. What they do not know, such as a control
//! register or a device, stops a straight run, and is dealt with here. So our own builds pay nothing
//! for it. Interrupts are taken between straight runs, and so never within a wide instruction.

mod calls;
mod clock;
mod htif;
mod machine;
mod semihosting;
mod stack;
mod timer;

use super::code::Code;
use super::hart::{Hart, Threaded};
use super::kind::{DISCARD, Decoded, FIRST_FLOAT, Kind};
use super::memory::{Access, END, Memory, STACK, narrowed};
use super::meter::Meter;
use super::timing::Category;
use super::{Fault, Outcome, Setup, Stop, isa, outcome};
use calls::Calls;
use clock::Clock;
use htif::Htif;
use machine::{COMPRESSED_EBREAK, Cause, EBREAK, ECALL, MRET, Machine, WFI};
use semihosting::Semihosting;

/// From an address up to another.
type Span = (u32, u32);

/// An executable in its memory. `autoise/simulator/board.py` lays it out, and documents the fields.
#[cfg_attr(feature = "python", derive(pyo3::FromPyObject))]
pub struct Board {
    pub machine: u16,
    pub word_bits: u32,
    pub entry: u32,
    pub code: Vec<(u32, Vec<u8>)>,
    pub contents: Vec<(u32, Vec<u8>)>,
    pub read_only: Vec<Span>,
    pub writable: Vec<Span>,
    pub stack_top: u32,
    pub program_break: Span,
    pub headers: (u32, u32),
    pub tohost: Option<Span>,
    pub fromhost: Option<Span>,
    pub command_line: Vec<u8>,
    pub measured: Vec<u32>,
}

/// What a run on a board tells, besides its `Outcome`.
#[cfg_attr(feature = "python", derive(pyo3::IntoPyObject))]
pub struct Ending {
    pub address: u32,
    pub illegal_word: Option<u32>,
    pub invalid_address: Option<u64>,
    pub is_endless: bool,
    pub calls: u64,
    pub interrupts: u64,
    pub last_exception: Option<(u32, u32)>,
}

impl Board {
    fn memory(&self, traps_misaligned: bool) -> Memory {
        let mut memory = Memory::ending_at(END, traps_misaligned);
        let stack = [(self.stack_top - STACK.len() as u32, self.stack_top)];
        for (spans, access) in [
            (&self.read_only[..], Access::Read),
            (&self.writable[..], Access::Write),
            (&stack[..], Access::Write),
        ] {
            spans.iter().for_each(|&(start, end)| memory.protect(start..end, access));
        }
        self.contents.iter().for_each(|(address, bytes)| memory.initialise(*address, bytes));
        memory
    }
}

/// A run in progress.
struct System<'a> {
    board: &'a Board,
    code: &'a Code,
    hart: Hart<'a>,
    meter: Meter,
    clock: Clock,
    calls: Calls,
    machine: Machine,
    htif: Option<Htif>,
    semihosting: Semihosting,
    /// Whether it can print and exit without system calls.
    has_host: bool,
    /// Going to a trap's handler costs as much as a jump.
    trap_cycles: u64,
    /// Where the latest instruction that ran starts.
    last: usize,
    interrupts: u64,
    last_exception: Option<(u32, u32)>,
}

pub fn run(board: &Board, mut setup: Setup) -> Result<(Outcome, Ending), &'static str> {
    let isa = isa::of_machine(object::elf::Machine(board.machine), board.word_bits / 8)?;
    let regions: Vec<_> =
        board.code.iter().map(|(address, bytes)| (*address, &bytes[..])).collect();
    let code = Code::decode_regions(isa, &regions, &setup);
    let (mut meter, jump) = (Meter::new(&code, &setup), setup.timing.cycles.jump);
    for (price, &word) in meter.prices.iter_mut().zip(&code.words) {
        if isa.has_machine_mode && word == MRET {
            (price.category, price.cycles, price.if_taken) = (Category::Jump, jump, jump);
        }
    }
    let memory = board.memory(setup.timing.traps_misaligned);
    let mut hart = Hart::in_memory(memory, board.stack_top, board.headers, &code, &mut setup);
    hart.process.serves_libgloss = isa.has_machine_mode;
    hart.process.mappings.allow_break(board.program_break.0..board.program_break.1);
    let mut system = System {
        board,
        code: &code,
        hart,
        clock: Clock::new(&meter),
        meter,
        calls: Calls::new(&code, &board.measured),
        machine: Machine::new(&code, &setup.variant),
        htif: board.tohost.map(|tohost| Htif {
            tohost,
            fromhost: board.fromhost,
            word_mask: isa.word_mask(),
        }),
        semihosting: Semihosting::new(board.command_line.clone(), isa.word_bytes()),
        has_host: board.tohost.is_some()
            || (0..code.words.len()).any(|index| semihosting::is_call(&code, index)),
        trap_cycles: jump.into(),
        last: code.index(board.entry).unwrap_or(0),
        interrupts: 0,
        last_exception: None,
    };
    let Err(stop) = system.run();
    let (stop, address) = match system.changed_code() {
        Some(address) => (Fault::ChangedCode.into(), address),
        None => (system.cause_of(stop), code.address_of(system.last)),
    };
    let fault = if let Stop::Fault(fault) = stop { Some(fault) } else { None };
    let ending = Ending {
        address,
        illegal_word: match fault {
            Some(Fault::IllegalInstruction(word)) => Some(word),
            _ => None,
        },
        invalid_address: match fault {
            Some(Fault::Read(at) | Fault::Write(at) | Fault::Jump(at)) => Some(at),
            _ => None,
        },
        is_endless: fault == Some(Fault::EndlessLoop),
        calls: system.calls.count,
        interrupts: system.interrupts,
        last_exception: system.last_exception,
    };
    Ok((outcome(stop, &code, system.hart, system.meter), ending))
}

fn uses_floats(instruction: &Decoded) -> bool {
    let is_float = |register| (FIRST_FLOAT..DISCARD).contains(register);
    instruction.kind.is_float() || [instruction.rd, instruction.rs2].iter().any(is_float)
}

impl System<'_> {
    fn run(&mut self) -> Result<std::convert::Infallible, Stop> {
        let (threaded, mut without_floats) = (self.threaded(false), None);
        let mut running = &threaded;
        let mut target = self.board.entry;
        loop {
            let first = self.hart.parcel_at(target)?;
            self.hart.origin = self.code.origin(first);
            self.meter.measuring = self.calls.arrive(first, self.hart.transfer(target));
            if self.machine.may_be_interrupted()
                && let Some(cause) = self.machine.interrupt(self.cycles())
            {
                self.interrupts += 1;
                target = self.enter_handler(cause, target, 0);
                continue;
            }
            (self.last, target) = self.hart.run_straight(running, first, &mut self.meter);
            self.clock.ran(first, self.last);
            if self.hart.stack_top == 0 {
                stack::adopt(&mut self.hart, self.board.stack_top);
            }
            if let Some(htif) = &self.htif {
                htif.serve(&mut self.hart)?;
            }
            match self.hart.stop.take() {
                Some(Stop::Fault(fault)) if self.code.isa.has_machine_mode => {
                    target = self.complete(fault)?;
                    running = match self.machine.has_floats_off() {
                        true => without_floats.get_or_insert_with(|| self.threaded(true)),
                        false => &threaded,
                    };
                }
                Some(stop) => return Err(stop),
                None if self.is_endless(target) => return Err(Fault::EndlessLoop.into()),
                None => {}
            }
            self.meter.jumped(self.hart.transfer(target))?;
        }
    }

    fn threaded(&mut self, has_floats_off: bool) -> Vec<Threaded> {
        let has_machine_mode = self.code.isa.has_machine_mode;
        self.hart.timed(&self.meter, true, |instruction| match instruction.kind {
            // It may be for the program's own handler.
            Kind::SystemCall if has_machine_mode => Some(Kind::Trap),
            _ => (has_floats_off && uses_floats(instruction)).then_some(Kind::Illegal),
        })
    }

    fn cycles(&self) -> u64 {
        self.meter.elapsed(self.clock.priced)
    }

    /// Whether the jump was to itself, or to a `wfi` just before it, for good.
    #[inline(always)]
    fn is_endless(&self, target: u32) -> bool {
        let loops = match self.code.address_of(self.last).wrapping_sub(target) {
            0 => self.code.instructions[self.last].kind != Kind::Jalr,
            4 => self.code.words[self.last.saturating_sub(self.code.parcels_per_word())] == WFI,
            _ => false,
        };
        loops && self.code.isa.has_machine_mode && !self.machine.may_be_interrupted()
    }

    /// Does the work of the instruction at which the executor gave up. Returns where to go on.
    ///
    /// A missing device or instruction is never a trap: a handler would hide what went wrong.
    #[cold]
    fn complete(&mut self, fault: Fault) -> Result<u32, Stop> {
        let (address, word) = (self.code.address_of(self.last), self.code.words[self.last]);
        let next = address.wrapping_add(self.code.length(self.last));
        match fault {
            Fault::Read(at) | Fault::Write(at) => self.access(narrowed(at)).ok_or(fault)?,
            Fault::Trap if word == ECALL => {
                let trapped =
                    if self.is_system_call() { None } else { self.raise(Cause::Ecall, 0) };
                let target = trapped.or_else(|| self.hart.call_system(next)).unwrap_or(next);
                return self.hart.stop.map_or(Ok(target), Err);
            }
            Fault::Trap if semihosting::is_call(self.code, self.last) => {
                self.semihosting.serve(&mut self.hart)?;
            }
            Fault::Trap if word == EBREAK || word == COMPRESSED_EBREAK => {
                return Ok(self.raise(Cause::Breakpoint, address).ok_or(fault)?);
            }
            Fault::IllegalInstruction(MRET) => {
                self.calls.leave_handler(self.hart.stack_pointer());
                return Ok(self.machine.leave());
            }
            Fault::IllegalInstruction(WFI) => {
                let cycles = self.machine.sleep(self.cycles());
                self.meter.hold(self.last, cycles);
            }
            Fault::IllegalInstruction(_)
                if self.machine.has_floats_off()
                    && uses_floats(&self.code.instructions[self.last]) =>
            {
                return Ok(self.raise(Cause::IllegalInstruction, word).ok_or(Fault::FloatsOff)?);
            }
            Fault::RoundingMode => {
                return Ok(self.raise(Cause::IllegalInstruction, word).ok_or(fault)?);
            }
            Fault::Trap | Fault::IllegalInstruction(_) if machine::is_its_own(word) => {
                // The counters stand as they did before this instruction.
                let own = u64::from(self.meter.prices[self.last].cycles);
                let counts = [self.cycles() - own, self.clock.retired - 1];
                if self.machine.execute(word, &mut self.hart.registers, counts).is_none() {
                    return Ok(self.raise(Cause::IllegalInstruction, word).ok_or(fault)?);
                }
            }
            _ => return Err(fault.into()),
        }
        Ok(next)
    }

    /// Whether an `ecall` is ours to serve even if the program has a handler. A program with no other
    /// way to exit must mean it so, if it has just put the number of a C library's call in `a7`.
    fn is_system_call(&self) -> bool {
        const A7: u8 = 17;
        const LIBRARY_CALLS: [u64; 12] = [56, 57, 62, 63, 64, 66, 80, 93, 94, 169, 214, 403];
        let (mut index, mut before) =
            (self.last.saturating_sub(256 * self.code.parcels_per_word()), vec![]);
        // Decoding from any parcel falls into step with the real instructions within a few.
        while index < self.last {
            before.push(&self.code.instructions[index]);
            index += self.code.parcels(index);
        }
        let is_call =
            |one: &Decoded| one.kind == Kind::Jalr || one.kind == Kind::Jal && one.rd != DISCARD;
        let mut since_a_call = before.into_iter().rev().take_while(|one| !is_call(one));
        !self.has_host
            && LIBRARY_CALLS.contains(&self.hart.registers[A7 as usize])
            && since_a_call.any(|one| one.rd == A7)
    }

    /// A load or store that reaches the timer, or a stack that has only just been adopted.
    fn access(&mut self, address: u32) -> Option<()> {
        let (decoded, now) = (self.code.instructions[self.last], self.cycles());
        let (timer, stored) = (&mut self.machine.timer, self.hart.registers[decoded.rs2 as usize]);
        let (is_timer, bytes) = (timer::ADDRESSES.contains(&address), decoded.bytes());
        match decoded.kind {
            Kind::Lw | Kind::Lwu | Kind::Ld if is_timer => timer
                .load(address, bytes, now)
                .map(|loaded| self.hart.finish_load(&decoded, loaded)),
            Kind::Sw | Kind::Sd if is_timer => timer.store(address, bytes, stored, now),
            kind if kind.is_load_or_store() => self.hart.access(&decoded).then_some(()),
            _ => None,
        }
    }

    /// Returns the handler, if the program has one.
    fn raise(&mut self, cause: Cause, value: u32) -> Option<u32> {
        // With the program at address 0, clearing `mtvec` does not make its start a handler.
        let is_handler = |&at: &u32| at != self.board.entry && self.code.index(at).is_some();
        self.machine.handler().filter(is_handler)?;
        let address = self.code.address_of(self.last);
        if cause != Cause::Ecall {
            self.last_exception = Some((cause as u32, address));
        }
        Some(self.enter_handler(cause, address, value))
    }

    fn enter_handler(&mut self, cause: Cause, address: u32, value: u32) -> u32 {
        let handler = self.machine.enter(cause, address, value);
        self.calls.enter_handler(self.hart.stack_pointer());
        if let Some(first) = self.code.index(handler) {
            self.meter.measuring = self.calls.arrive(first, self.hart.transfer(handler));
            self.meter.hold(first, self.trap_cycles);
        }
        handler
    }

    /// The code was decoded before the run, so the run counts only if memory still holds it.
    fn changed_code(&self) -> Option<u32> {
        let code = self.code;
        let words = self.meter.all_executions().flat_map(|(index, _)| {
            (index..index + self.meter.prices[index].parcels).step_by(code.parcels_per_word())
        });
        let differs = |&index: &usize| {
            let held = self.hart.memory.word(code.address_of(index));
            code.words[index] != 0
                && (held ^ code.words[index]) << (32 - 8 * code.length(index)) != 0
        };
        words.filter(differs).min().map(|index| code.address_of(index))
    }

    fn cause_of(&self, stop: Stop) -> Stop {
        match stop {
            Stop::Fault(Fault::Read(at) | Fault::Write(at))
                if stack::has_overflowed(&self.hart, narrowed(at)) =>
            {
                Fault::OutOfStack(at as u32).into()
            }
            _ => stop,
        }
    }
}
