//! The executor: what each instruction does. This file has its state, and runs it.

mod accesses;
mod float;
mod flow;
mod integer;
mod mips;
mod threaded;

pub use threaded::Threaded;

use std::mem::take;
use std::ops::RangeInclusive;

use super::accelerator::Bus;
use super::code::{Code, Extension, address_from};
use super::footprint::Footprint;
use super::kind::{DISCARD, Decoded, FIRST_FLOAT, Kind, Registers};
use super::linux::Process;
use super::memory::{Memory, STACK};
use super::meter::{Meter, Transfer};
use super::sequencer::{Issued, Touch};
use super::{Fault, Program, Setup, Stop, interruption};
use threaded::{RunEnd, Watching, proceed, thread};

/// A hardware thread: the architectural state of a running program.
pub struct Hart<'a> {
    pub registers: Registers,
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
    /// The address and the value of the latest load-reserved, until a store-conditional.
    reservation: Option<(u64, u64)>,
    /// Whether the meter needs more than the ends of the current run.
    has_news: bool,
    /// The current run's addresses, and the operands that time its multiplier's jobs, if the meter
    /// wants to know.
    noted: Vec<u32>,
    /// The current run's new instructions that access memory or repeat.
    issued: Vec<Issued>,
    /// Their accesses, if the meter wants to know.
    touches: Option<Vec<Touch>>,
    /// One for each parcel, if the meter schedules.
    pub footprints: Vec<Footprint>,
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
        let mut process = Process::new(
            &code.isa.linux,
            take(&mut setup.stdin),
            setup.files.clone(),
            setup.keeps_journal,
        );
        let mut registers = [0; 256];
        registers[code.isa.stack as usize] =
            process.start(&mut memory, stack, headers, &setup.arguments).into();
        if setup.variant.f && !setup.variant.d {
            registers[FIRST_FLOAT as usize..DISCARD as usize].fill(float::BOX);
        }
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
            reservation: None,
            has_news: false,
            noted: Vec::new(),
            issued: Vec::new(),
            touches: None,
            footprints: Vec::new(),
        }
    }

    /// The code for `run_straight`. Whatever `stops` becomes a trap or an illegal instruction.
    pub fn timed(
        &mut self,
        meter: &Meter,
        is_on_a_board: bool,
        stops: impl Fn(&Decoded) -> Option<Kind>,
    ) -> Vec<Threaded> {
        let watching = if meter.schedules() {
            self.footprints.resize(self.code.instructions.len(), Footprint::EMPTY);
            Watching::Footprints(is_on_a_board)
        } else if meter.follows_history {
            (self.touches, self.has_news) = (Some(Vec::new()), true);
            Watching::History
        } else {
            Watching::Nothing
        };
        thread(self.code, watching, stops)
    }

    /// Runs from the parcel `first` to a taken jump or a stop, and tells the meter.
    /// Returns where the last instruction that ran starts, and the jump's target.
    #[inline(always)]
    pub fn run_straight(
        &mut self,
        threaded: &[Threaded],
        first: usize,
        meter: &mut Meter,
    ) -> (usize, u32) {
        let end = proceed::<1>(self, &threaded[first..]);
        let last = threaded.len() - 1 - end.following;
        meter.ran(first, last);
        if self.has_news {
            self.report(meter, first..=last);
        }
        (last, end.target)
    }

    #[inline(never)]
    pub fn run(&mut self, entry: u32, meter: &mut Meter) -> Stop {
        let threaded = self.timed(meter, false, |_| None);
        let (ra, sp) = (self.code.isa.link as usize, self.code.isa.stack as usize);
        let mut target = entry;
        loop {
            let first = match self.parcel_at(target) {
                Ok(first) => first,
                Err(fault) => return fault.into(),
            };
            (_, target) = self.run_straight(&threaded, first, meter);
            if let Some(stop) = self.stop {
                return stop;
            }
            let (link, stack) = (self.registers[ra] as u32, self.registers[sp] as u32);
            if let Err(fault) = meter.jumped(Transfer { target, link, stack }) {
                return fault.into();
            }
        }
    }

    /// The parcel at which a jump goes on.
    #[inline(always)]
    pub fn parcel_at(&mut self, target: u32) -> Result<usize, Fault> {
        self.code.index_in_first(target).map_or_else(|| self.resume(target), Ok)
    }

    /// Apart from `run`, so that a plain run on a simple core pays only for one test.
    #[inline(never)]
    fn report(&mut self, meter: &mut Meter, run: RangeInclusive<usize>) {
        let first = *run.start();
        match &mut self.touches {
            Some(_) if self.issued.is_empty() => {
                meter.follow(self.origin, run, &self.noted, &[], &[])
            }
            Some(touches) => {
                meter.follow(self.origin, run, &self.noted, &self.issued, touches);
                touches.clear();
            }
            None => self.has_news = meter.await_floats(run, &self.issued),
        }
        self.noted.clear();
        while let Some(issued) = self.issued.pop() {
            meter.sequenced(&issued);
        }
        while let Some(which) = self.bus.started.pop() {
            meter.accelerated(first, which, self.bus.accelerators[which].latency);
        }
    }

    /// The code for `run_until`.
    pub fn untimed(&self) -> Vec<Threaded> {
        thread(self.code, Watching::Nothing, |_| None)
    }

    /// Runs without a meter up to a jump that `is_notable`.
    /// Returns that jump, unless the program stops first or uses up its `allowance` of parcels.
    pub fn run_until(
        &mut self,
        threaded: &[Threaded],
        mut target: u32,
        allowance: &mut u64,
        is_notable: impl Fn(Transfer) -> bool,
    ) -> Option<Transfer> {
        loop {
            let first = self.parcel_at(target).ok()?;
            let end = proceed::<1>(self, &threaded[first..]);
            let mut parcels = (threaded.len() - end.following - first) as u64;
            while let Some(issued) = self.issued.pop() {
                parcels += issued.work.iterations - 1;
            }
            let left = allowance.checked_sub(parcels)?;
            if (left ^ *allowance) >> 14 != 0 {
                crate::stopping::check();
                self.bus.started.clear();
            }
            (target, *allowance) = (end.target, left);
            let transfer = self.transfer(target);
            if self.stop.is_some() {
                return None;
            } else if is_notable(transfer) {
                return Some(transfer);
            }
        }
    }

    #[inline(always)]
    pub fn transfer(&self, target: u32) -> Transfer {
        let link = self.registers[self.code.isa.link as usize] as u32;
        Transfer { target, link, stack: self.stack_pointer() }
    }

    #[inline(always)]
    pub fn stack_pointer(&self) -> u32 {
        self.registers[self.code.isa.stack as usize] as u32
    }

    /// So many parcels on from the start of the instruction that `rest` follows.
    #[inline(always)]
    fn address_at(&self, parcels: usize, rest: &[Threaded]) -> u32 {
        address_from(self.origin, self.code.words.len() - 1 - rest.len() + parcels, self.code.shift)
    }

    #[inline(always)]
    fn halt(&mut self, stop: Stop, rest: &[Threaded]) -> RunEnd {
        self.stop = Some(stop);
        RunEnd { following: rest.len(), target: 0 }
    }

    /// The parcel at which to go on after a jump out of the code's first region: into another, or
    /// from a signal's handler.
    #[cold]
    fn resume(&mut self, mut target: u32) -> Result<usize, Fault> {
        let Hart { registers, process, memory, code, .. } = self;
        if target == interruption::RETURN {
            let interrupted = interruption::leave(code.isa, registers, process, memory)?;
            target = interruption::enter(code.isa, registers, process, memory, interrupted)?;
        }
        code.index(target).ok_or(Fault::Jump(target.into()))
    }
}
