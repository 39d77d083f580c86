//! Running totals for the counters and the timer. The meter itself adds up only after a run.

use crate::simulator::meter::Meter;

/// What the code before a word adds up to, if it all runs and no jump is taken.
#[derive(Clone, Copy, Default)]
struct Sums {
    cycles: u64,
    instructions: u64,
    /// The cycles if the word before jumps.
    if_taken: u64,
}

/// The prices and the number of the instructions that have run.
pub struct Clock {
    before: Vec<Sums>,
    pub priced: u64,
    pub retired: u64,
}

impl Clock {
    pub fn new(meter: &Meter) -> Self {
        let (mut sums, mut next_instruction) = (Sums::default(), 0);
        let mut before = vec![sums];
        for (index, price) in meter.prices.iter().enumerate() {
            if index >= next_instruction {
                next_instruction = index + price.words;
                let stalled = sums.cycles + u64::from(meter.stall(index));
                sums = Sums {
                    cycles: stalled + u64::from(price.cycles),
                    instructions: sums.instructions + 1,
                    if_taken: stalled + u64::from(price.if_taken),
                };
            }
            before.push(sums);
        }
        Clock { before, priced: 0, retired: 0 }
    }

    #[inline(always)]
    pub fn ran(&mut self, first: usize, last: usize) {
        let (start, end) = (&self.before[first], &self.before[last + 1]);
        self.priced += end.if_taken.saturating_sub(start.cycles);
        self.retired += end.instructions - start.instructions;
    }
}
