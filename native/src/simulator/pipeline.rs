//! The stalls of an in-order pipeline that depend on what ran before: caches, and slow results.

use std::ops::Range;

use super::cache::Cache;
use super::code::{Code, address_from};
use super::multiplier::Job;
use super::sequencer::Touch;
use super::timing::{Category, Price, Timing};

/// A load this many cycles or fewer after a store to its bytes must wait for the store.
const STORE_IN_FLIGHT: u64 = 2;

/// The scoreboard and the caches of an in-order core.
pub struct Pipeline {
    timing: Timing,
    /// The logarithm of a parcel's bytes.
    pub shift: u32,
    instructions: Option<Cache>,
    /// Stores write through it and bring in no line.
    data: Option<Cache>,
    /// The accelerators' addresses, which bypass it.
    bus: Range<u32>,
    /// When the next instruction can issue, if nothing makes it wait.
    pub now: u64,
    /// When its fetch starts. A miss overlaps with the later cycles of the one before.
    fetching: u64,
    /// When each register can be read.
    ready: [u64; 64],
    /// The registers that may not be ready yet.
    pending: u64,
    /// When the latest instruction that could trap lets a new instruction issue.
    past_traps: u64,
    /// When a multiplier beside the pipeline can take its next job.
    multiplier_free: u64,
    /// The bytes and the time of the latest stores.
    stores: [(Range<u32>, u64); STORE_IN_FLIGHT as usize],
}

impl Pipeline {
    pub fn new(timing: Timing, code: &Code) -> Self {
        Pipeline {
            timing,
            shift: code.shift,
            instructions: timing.instruction_cache.map(Cache::new),
            data: timing.data_cache.map(Cache::new),
            bus: code.bus.clone(),
            now: 0,
            fetching: 0,
            ready: [0; 64],
            pending: 0,
            past_traps: 0,
            multiplier_free: 0,
            stores: Default::default(),
        }
    }

    /// Issues the instruction at `address`, whose `note` is the address that it loads from or stores
    /// to, or the operand that times its job. Returns how long it waited.
    #[inline(always)]
    pub fn issue(&mut self, price: &Price, address: u32, note: u32, jumps: bool) -> u64 {
        let mut fetched = self.fetching;
        if let Some(cache) = &mut self.instructions {
            for parcel in 0..price.parcels {
                fetched += u64::from(cache.read(address_from(address, parcel, self.shift)));
            }
        }
        let operands = members(price.reads & self.pending).map(|register| self.ready[register]);
        let mut start = operands.fold(fetched.max(self.now), u64::max);
        let bytes = note..note.saturating_add(price.bytes);
        match price.category {
            Category::Load => start += u64::from(self.load_stall(bytes, start)),
            Category::Store => self.store(bytes, start),
            _ => {}
        }
        if let Some(job) = price.job {
            let latency = job.latency(note, &self.timing.cycles, self.timing.multiplier);
            start = start.max(self.multiplier_free);
            self.multiplier_free = start + u64::from(latency);
            if job == Job::HeldMultiply {
                start = self.multiplier_free;
            }
        }
        self.fetching = start + u64::from(if jumps { price.if_taken } else { 1 });
        if price.category == Category::Custom {
            start = start.max(self.past_traps);
        }
        let waited = start - self.now;
        self.now = start + u64::from(if jumps { price.if_taken } else { price.cycles });
        if matches!(
            price.category,
            Category::Load | Category::Store | Category::Branch | Category::Jump
        ) {
            self.past_traps = start + 1 + u64::from(self.timing.cycles.trap_custom_stall);
        }
        self.pending &= !price.writes;
        if price.use_stall > 0 {
            self.pending |= price.late;
            let ready = self.now + u64::from(price.use_stall);
            members(price.late).for_each(|register| self.ready[register] = ready);
        }
        waited
    }

    /// Follows `issue` for an instruction that accesses memory or repeats, and so may take
    /// `further_cycles`. Returns how long its loads froze it.
    pub fn hold(&mut self, price: &Price, further_cycles: u64, touches: &[Touch]) -> u64 {
        let (start, mut frozen) = (self.now - u64::from(price.cycles), 0);
        for touch in touches {
            let bytes = touch.address..touch.address + touch.bytes;
            let time = start + frozen + u64::from(touch.cycle);
            if touch.stores {
                self.store(bytes, time);
            } else {
                frozen += u64::from(self.load_stall(bytes, time));
            }
        }
        self.now += further_cycles + frozen;
        members(price.late).for_each(|register| self.ready[register] += further_cycles + frozen);
        if !touches.is_empty() {
            self.past_traps = self.now + u64::from(self.timing.cycles.trap_custom_stall);
        }
        frozen
    }

    /// Whether the next instruction could have to wait for a result.
    pub fn awaits_a_result(&self) -> bool {
        members(self.pending).any(|register| self.ready[register] > self.now)
    }

    #[inline]
    fn store(&mut self, bytes: Range<u32>, start: u64) {
        self.stores.rotate_right(1);
        self.stores[0] = (bytes, start);
    }

    fn load_stall(&mut self, loaded: Range<u32>, start: u64) -> u32 {
        if self.bus.contains(&loaded.start) {
            return 0;
        }
        let collides = |(stored, time): &(Range<u32>, u64)| {
            start.saturating_sub(*time) <= STORE_IN_FLIGHT
                && stored.start < loaded.end
                && loaded.start < stored.end
        };
        match self.data.as_mut().map_or(0, |cache| cache.read(loaded.start)) {
            0 if self.stores.iter().any(collides) => self.timing.cycles.store_load_stall,
            miss => miss,
        }
    }
}

fn members(mut set: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (set != 0).then_some(set.trailing_zeros() as usize);
        set &= set.wrapping_sub(1);
        lowest
    })
}
