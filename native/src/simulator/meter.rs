//! Counts each instruction's executions and cycles.
//!
//! On a simple core an instruction always costs the same, apart from taken branches: a load is
//! never a jump, so the instruction that might stall after it is the next in memory. So it is enough
//! to mark the two ends of each straight run, and to work out the rest afterwards. Only a core whose
//! stalls depend on history has every instruction go through the `pipeline`; on others, only
//! the runs do in which a slow floating-point result is on its way. A core that issues
//! several at once has its counts retimed by `bundles`.

use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};

use super::bundles::Bundles;
use super::code::{Code, address_from};
use super::footprint::Footprint;
use super::pipeline::Pipeline;
use super::sequencer::{Issued, Touch, Work};
use super::timing::{Category, Price};
use super::{Fault, Setup};
use crate::issue::Issue;

/// What one instruction contributed to the measurement.
pub struct Tally {
    pub address: u32,
    pub word: u32,
    pub category: &'static str,
    pub executions: u64,
    pub cycles: u64,
}

/// A taken branch or jump, and the registers that tell calls from returns.
#[derive(Clone, Copy)]
pub struct Transfer {
    pub target: u32,
    pub link: u32,
    pub stack: u32,
}

impl Transfer {
    /// Whether it leaves a call that was made with the stack pointer at `frame`. A return jumps to
    /// the link register, and so does a `longjmp`, perhaps to another place in the caller.
    #[inline(always)]
    pub fn leaves(self, frame: u32) -> bool {
        self.stack.wrapping_add(u32::from(self.target == self.link)) > frame
    }
}

/// How often straight runs started and ended at one parcel.
#[derive(Clone, Copy, Default)]
pub struct Ends {
    pub started: u64,
    pub ended: u64,
}

/// The timing side of a run.
pub struct Meter {
    /// For each parcel, while not measuring and while measuring.
    ends: Vec<[Ends; 2]>,
    pub measuring: bool,
    pub prices: Vec<Price>,
    pipeline: Option<Pipeline>,
    /// Whether it must be told of each run, with its loads and stores, through `follow`.
    pub follows_history: bool,
    issue: Option<Issue>,
    /// For each parcel, the cycles that it waited in the pipeline or went on repeating; indexed like `ends`.
    waits: Vec<[u64; 2]>,
    /// The cycles spent waiting, by whether measuring, the run's first parcel and the accelerator.
    accelerating: BTreeMap<(bool, usize, usize), u64>,
    /// All the cycles for which the core was held, and all in which instructions went on repeating.
    held: u64,
    repeating: u64,
    /// For each extension, while measuring.
    pub work: Vec<Work>,
    /// Parcels of code that may still run. Each further iteration of a loop instruction is one.
    allowance: u64,
    /// Of instructions, if a word has two parcels and so the allowance runs out too soon.
    limit: Option<u64>,
    /// The allowance at which it next looks whether to go on.
    next_look: u64,
    function: Option<u32>,
    /// Jumping here starts the measurement, or may end it.
    watched: u32,
    /// The stack pointer at the call that started the measurement.
    frame: u32,
    own_code: Range<usize>,
    last_own: Option<usize>,
}

fn stall_after(prices: &[Price], index: usize) -> u32 {
    let price = &prices[index];
    let is_needed =
        prices.get(index + price.parcels).is_some_and(|next| next.reads & price.late != 0);
    if is_needed { price.use_stall } else { 0 }
}

impl Meter {
    pub fn new(code: &Code, setup: &Setup) -> Self {
        let index = |address| code.index(address).unwrap_or(0);
        // After a delay slot, the next instruction is not the next in memory.
        let has_history = setup.timing.has_history() || code.isa.has_delay_slots;
        let issue = setup.timing.issue;
        Meter {
            ends: vec![Default::default(); code.instructions.len()],
            measuring: setup.measured.is_none(),
            prices: setup.timing.prices(code, &setup.extensions),
            pipeline: (issue.is_none() && (has_history || setup.timing.has_slow_floats()))
                .then(|| Pipeline::new(setup.timing, code)),
            follows_history: issue.is_none() && has_history,
            issue,
            waits: vec![[0; 2]; code.instructions.len()],
            accelerating: BTreeMap::new(),
            held: 0,
            repeating: 0,
            work: vec![Work::default(); setup.extensions.len()],
            allowance: setup.instruction_limit,
            limit: (code.parcels_per_word() > 1).then_some(setup.instruction_limit),
            next_look: setup.instruction_limit,
            function: setup.measured,
            watched: setup.measured.unwrap_or(u32::MAX),
            frame: u32::MAX,
            own_code: index(setup.own_code.start)..index(setup.own_code.end),
            last_own: None,
        }
    }

    /// The instructions from the parcel `first` to `last` ran, and the last one jumped or stopped the program.
    #[inline(always)]
    pub fn ran(&mut self, first: usize, last: usize) {
        self.ends[first][usize::from(self.measuring)].started += 1;
        self.ends[last][usize::from(self.measuring)].ended += 1;
        self.allowance = self.allowance.saturating_sub((last + 1 - first) as u64);
        if self.own_code.contains(&last) {
            self.last_own = Some(last);
        }
    }

    /// The store that starts an accelerator holds the core until it is done.
    #[cold]
    pub fn accelerated(&mut self, first: usize, which: usize, latency: u32) {
        *self.accelerating.entry((self.measuring, first, which)).or_default() += u64::from(latency);
        self.held += u64::from(latency);
    }

    /// The core waits at an instruction, or flushes its pipeline there.
    pub fn hold(&mut self, index: usize, cycles: u64) {
        self.waits[index][usize::from(self.measuring)] += cycles;
        self.held += cycles;
    }

    /// The cycles so far, given the sum of the prices and the `stall`s of all that ran.
    pub fn elapsed(&self, priced: u64) -> u64 {
        let pipeline = self.pipeline.as_ref().filter(|_| self.follows_history);
        self.held + pipeline.map_or(priced + self.repeating, |pipeline| pipeline.now)
    }

    /// How long the next instruction waits for this one, unless the meter `follows_history`.
    pub fn stall(&self, index: usize) -> u32 {
        if self.follows_history { 0 } else { stall_after(&self.prices, index) }
    }

    pub fn sequenced(&mut self, issued: &Issued) {
        self.waits[issued.index][usize::from(self.measuring)] += issued.further_cycles;
        self.repeating += issued.further_cycles;
        self.allowance = self.allowance.saturating_sub(issued.work.iterations - 1);
        self.limit = self.limit.map(|limit| limit.saturating_sub(issued.work.iterations - 1));
        if self.measuring {
            self.work[issued.extension] += issued.work;
        }
    }

    /// Whether `tallies` needs the footprints of loads and stores.
    pub fn schedules(&self) -> bool {
        self.issue.is_some()
    }

    /// `noted` has the run's addresses and the operands of its multiplier's jobs, in their order.
    /// `touches` are the accesses of those `issued`, and `origin` is that of the run's region.
    #[inline(always)]
    pub fn follow(
        &mut self,
        origin: u32,
        run: RangeInclusive<usize>,
        noted: &[u32],
        mut issued: &[Issued],
        mut touches: &[Touch],
    ) {
        let Some(pipeline) = &mut self.pipeline else { return };
        let ((mut index, last), mut noted) = (run.into_inner(), noted.iter().copied());
        while index <= last {
            let price = &self.prices[index];
            let is_access = matches!(price.category, Category::Load | Category::Store);
            let note = if is_access || price.job.is_some() { noted.next().unwrap_or(0) } else { 0 };
            self.waits[index][usize::from(self.measuring)] += pipeline.issue(
                price,
                address_from(origin, index, pipeline.shift),
                note,
                index == last,
            );
            if !issued.is_empty()
                && price.is_sequenced
                && let Some(one) = issued.split_off_first()
            {
                let own = touches.split_off(..(one.work.loads + one.work.stores) as usize);
                self.waits[index][usize::from(self.measuring)] +=
                    pipeline.hold(price, one.further_cycles, own.unwrap_or_default());
            }
            index += price.parcels;
        }
    }

    /// Adds to a run's `stall`s the rest of its waits for floating-point results, on a core that
    /// has no other history. Returns whether the next run may have to wait too.
    #[inline(always)]
    pub fn await_floats(&mut self, run: RangeInclusive<usize>, mut issued: &[Issued]) -> bool {
        let Some(pipeline) = &mut self.pipeline else { return false };
        let ((mut index, last), mut stall) = (run.into_inner(), 0);
        while index <= last {
            let price = &self.prices[index];
            let waited = pipeline.issue(price, 0, 0, index == last).saturating_sub(stall);
            self.waits[index][usize::from(self.measuring)] += waited;
            self.held += waited;
            if price.is_sequenced
                && let Some(one) = issued.split_off_first()
            {
                pipeline.hold(price, one.further_cycles, &[]);
            }
            stall = stall_after(&self.prices, index).into();
            index += price.parcels;
        }
        pipeline.awaits_a_result()
    }

    #[inline(always)]
    pub fn jumped(&mut self, transfer: Transfer) -> Result<(), Fault> {
        if transfer.target == self.watched || transfer.leaves(self.frame) {
            self.enter_or_leave(transfer);
        }
        if self.allowance <= self.next_look { self.go_on() } else { Ok(()) }
    }

    #[cold]
    fn go_on(&mut self) -> Result<(), Fault> {
        crate::stopping::check();
        if let (0, Some(limit)) = (self.allowance, self.limit) {
            let retired: u64 = self.all_executions().map(|(_, count)| count).sum();
            self.allowance = limit.saturating_sub(retired);
        }
        self.next_look = self.allowance.saturating_sub(1 << 14);
        if self.allowance == 0 { Err(Fault::InstructionLimit) } else { Ok(()) }
    }

    /// A recursive call returns with a deeper stack; a `longjmp` leaves with a shallower one.
    fn enter_or_leave(&mut self, transfer: Transfer) {
        let Some(function) = self.function else { return };
        if !self.measuring {
            (self.measuring, self.watched, self.frame) = (true, transfer.link, transfer.stack);
        } else if transfer.stack >= self.frame {
            (self.measuring, self.watched, self.frame) = (false, function, u32::MAX);
        }
    }

    /// Where each instruction starts that ran while measuring, or else while not; and how often.
    fn executions(&self, measured: bool) -> impl Iterator<Item = (usize, u64)> {
        let mut falling_through = vec![0; self.ends.len()];
        self.ends.iter().enumerate().filter_map(move |(index, ends)| {
            let Ends { started, ended } = ends[usize::from(measured)];
            let executions = started + falling_through[index];
            if executions > ended {
                falling_through[index + self.prices[index].parcels] += executions - ended;
            }
            (executions > 0).then_some((index, executions))
        })
    }

    /// An instruction that ran both while measuring and while not comes twice.
    pub fn all_executions(&self) -> impl Iterator<Item = (usize, u64)> {
        self.executions(false).chain(self.executions(true))
    }

    pub fn last_own_address(&self, code: &Code) -> Option<u32> {
        self.last_own.map(|index| code.address_of(index))
    }

    /// Each instruction that ran while measuring, or else while not.
    pub fn tallies(&self, code: &Code, footprints: &[Footprint], measured: bool) -> Vec<Tally> {
        let tally = |(index, executions): (usize, u64)| {
            let (price, taken) =
                (&self.prices[index], self.ends[index][usize::from(measured)].ended);
            let stalls = executions * u64::from(self.stall(index));
            let issuing =
                (executions - taken) * u64::from(price.cycles) + taken * u64::from(price.if_taken);
            Tally {
                address: code.address_of(index),
                word: code.words[index],
                category: price.category.into(),
                executions,
                cycles: issuing + stalls + self.waits[index][usize::from(measured)],
            }
        };
        let mut tallies: Vec<Tally> = self.executions(measured).map(tally).collect();
        if let Some(issue) = self.issue {
            Bundles::new(code, &self.prices, footprints, &self.ends, issue)
                .retime(&mut tallies, measured);
            // No schedule knows of the cycles for which the core was held.
            for tally in &mut tallies {
                let index = code.index(tally.address).expect("it ran");
                tally.cycles += self.waits[index][usize::from(measured)];
            }
        }
        let accelerating = self.accelerating.iter().filter(|(key, _)| key.0 == measured);
        tallies.extend(accelerating.map(|(&(_, first, which), &cycles)| Tally {
            address: code.address_of(first),
            word: which as u32,
            category: "accelerator",
            executions: 0,
            cycles,
        }));
        tallies
    }
}
