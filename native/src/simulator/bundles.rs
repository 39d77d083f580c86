//! The cycles of a core that issues several instructions at once: each block's schedule, as often
//! as the block ran.

use super::code::Code;
use super::dependences;
use super::footprint::Footprint;
use super::kind::Kind;
use super::meter::{Ends, Tally};
use super::timing::{Category, Price};
use crate::issue::Issue;

/// A program's code, cut into basic blocks to be scheduled.
pub struct Bundles<'a> {
    code: &'a Code,
    prices: &'a [Price],
    footprints: &'a [Footprint],
    ends: &'a [[Ends; 2]],
    issue: Issue,
    /// For each parcel, whether a block starts there.
    leaders: Vec<bool>,
}

impl<'a> Bundles<'a> {
    pub fn new(
        code: &'a Code,
        prices: &'a [Price],
        footprints: &'a [Footprint],
        ends: &'a [[Ends; 2]],
        issue: Issue,
    ) -> Self {
        let (mut leaders, mut next) = (vec![false; ends.len() + 1], 0);
        for (index, instruction) in code.instructions.iter().enumerate() {
            let is_entered = ends[index].iter().any(|runs| runs.started > 0);
            // The second half of a word is not the branch that it may look like.
            if index < next && !is_entered {
                continue;
            }
            let category = prices[index].category;
            next = index + code.parcels(index);
            // These touch registers or memory that their operands do not name.
            let is_alone =
                matches!(instruction.kind, Kind::SystemCall | Kind::Atomic | Kind::FloatControl);
            leaders[index] |= is_alone || is_entered;
            leaders[next] = leaders[next]
                || is_alone
                || matches!(category, Category::Branch | Category::Jump)
                || ends[index].iter().any(|runs| runs.ended > 0);
            if (category == Category::Branch || instruction.kind == Kind::Jal)
                && let Some(target) = code.index(instruction.immediate)
            {
                leaders[target] = true;
            }
        }
        Bundles { code, prices, footprints, ends, issue, leaders }
    }

    /// Replaces the cycles of instructions' tallies, which are in the order of their addresses.
    /// A block's cycles are shared out in proportion to its instructions' own.
    pub fn retime(&self, tallies: &mut [Tally], measured: bool) {
        let index = |tally: &Tally| self.code.index(tally.address).expect("it ran");
        let continues = |tally: &Tally, next: &Tally| {
            let (at, next) = (index(tally), index(next));
            !self.leaders[next] && next == at + self.prices[at].parcels
        };
        for tallies in tallies.chunk_by_mut(continues) {
            let members: Vec<usize> = tallies.iter().map(index).collect();
            let block = dependences::block(self.code, self.prices, self.footprints, &members);
            let total = u128::from(tallies[0].executions) * u128::from(block.length(&self.issue));
            let whole: u128 = block.tasks().iter().map(|task| u128::from(task.cycles)).sum();
            let (mut part, mut shared) = (0, 0);
            for ((tally, task), &index) in tallies.iter_mut().zip(block.tasks()).zip(&members) {
                part += u128::from(task.cycles);
                let share = (total * part / whole) as u64 - shared;
                shared += share;
                let (price, taken) = (&self.prices[index], self.ends[index][usize::from(measured)]);
                tally.cycles = share
                    + taken.ended * u64::from(price.if_taken - task.cycles)
                    + (tally.executions - taken.ended) * u64::from(price.cycles - task.cycles);
            }
        }
    }
}
