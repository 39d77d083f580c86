//! Running totals for the counters and the timer. The meter itself adds up only after a run.

use crate::simulator::meter::Meter;

/// What the code from a parcel on adds up to, if it all runs and no jump is taken.
#[derive(Clone, Copy, Default)]
struct Sums {
    cycles: u64,
    instructions: u64,
    /// The cycles of its first instruction, if that jumps.
    if_taken: u64,
}

/// The prices and the number of the instructions that have run.
pub struct Clock {
    onwards: Vec<Sums>,
    pub priced: u64,
    pub retired: u64,
}

impl Clock {
    pub fn new(meter: &Meter) -> Self {
        let mut onwards = vec![Sums::default(); meter.prices.len()];
        for (index, price) in meter.prices.iter().enumerate().rev() {
            let (later, stall) = (onwards.get(index + price.parcels), meter.stall(index));
            let later = later.copied().unwrap_or_default();
            onwards[index] = Sums {
                cycles: later.cycles + u64::from(price.cycles + stall),
                instructions: later.instructions + 1,
                if_taken: (price.if_taken + stall).into(),
            };
        }
        Clock { onwards, priced: 0, retired: 0 }
    }

    #[inline(always)]
    pub fn ran(&mut self, first: usize, last: usize) {
        let (start, end) = (&self.onwards[first], &self.onwards[last]);
        self.priced += start.cycles.saturating_sub(end.cycles) + end.if_taken;
        self.retired += start.instructions.saturating_sub(end.instructions) + 1;
    }
}
