//! Schedules a netlist over clock cycles, and counts the registers between them.
//!
//! Registers go between nodes. Only a sum that is longer than a cycle has some inside its tree.

use super::costs::{self, FLIP_FLOP};
use super::{Logic, Netlist};
use crate::instruction::Operand;
use crate::operation::Op;

/// Keeps rounding errors from costing a cycle.
const SLACK: f64 = 1e-9;
/// A long sum that is ready this early in a cycle starts there. Later, most of its rows would
/// need registers.
const EARLY: f64 = 0.5;
const BISECTIONS: u32 = 12;

/// When one node runs.
#[derive(Default)]
pub struct Slot {
    /// The cycle in which it reads its operands.
    pub first: u32,
    /// The cycle in which it gives its result.
    pub last: u32,
    /// Of a sum: how many levels of its tree come before each rank of registers.
    pub cuts: Vec<u32>,
    /// The bits in those ranks.
    pub cut_bits: u32,
    /// The delay after the last of them.
    pub tail: f64,
}

impl Netlist {
    pub fn latency(&self, period: f64) -> u32 {
        if self.delay() <= period && self.multiplier_cycles.is_none() {
            return 1;
        }
        self.slots(period).iter().map(|slot| slot.last).max().unwrap_or(0).saturating_add(1)
    }

    /// The schedule of this latency whose slowest stage is the fastest, cutting no needless sum.
    pub fn schedule(&self, latency: u32, clock: f64) -> Vec<Slot> {
        let longest = self.nodes.iter().map(|node| node.cost.delay).fold(SLACK, f64::max);
        let is_tight = longest > clock || self.multiplier_cycles.is_some();
        if is_tight && self.latency(clock) <= latency {
            return self.slots(clock);
        }
        let (mut too_short, mut enough) = (longest, self.delay().max(longest));
        if self.latency(clock) <= latency {
            enough = enough.min(clock);
        }
        for _ in 0..if latency > 1 { BISECTIONS } else { 0 } {
            let period = (too_short + enough) / 2.0;
            *if self.latency(period) <= latency { &mut enough } else { &mut too_short } = period;
        }
        self.slots(enough)
    }

    /// The area of the flip-flops that carry values from cycle to cycle.
    ///
    /// A pipeline takes new inputs in every cycle, so it has a register in each rank. With the
    /// shared multiplier the inputs are held, and one register serves each value.
    pub fn register_area(&self, slots: &[Slot], latency: u32) -> f64 {
        let mut last_read = vec![0; self.nodes.len()];
        let mut input_read = rustc_hash::FxHashMap::default();
        let mut read = |operand: Operand, cycle: u32| match operand {
            Operand::Step(node) => last_read[node as usize] = cycle.max(last_read[node as usize]),
            Operand::Input(input) => {
                let last = input_read.entry(input).or_insert(0);
                *last = cycle.max(*last);
            }
            _ => {}
        };
        let mut inside = 0;
        for (node, slot) in self.nodes.iter().zip(slots) {
            node.logic.fold_operands((), |(), operand| read(operand, slot.first));
            inside += slot.cut_bits;
        }
        self.outputs.iter().for_each(|&output| read(output, latency - 1));
        let most = if self.multiplier_cycles.is_some() { 1 } else { u32::MAX };
        let carried = self.nodes.iter().zip(slots).zip(last_read).map(|((node, slot), read)| {
            f64::from(node.live.count_ones()) * f64::from(read.saturating_sub(slot.last).min(most))
        });
        let width = |input| if self.wide_inputs.contains(input) { 64.0 } else { 32.0 };
        let input_bits = input_read.iter().map(|(input, &ranks)| width(input) * f64::from(ranks));
        let inputs = if most > 1 { input_bits.sum() } else { 0.0 };
        // Another product follows on the same wires, so each register must hold its value.
        let holding =
            if self.products().count() > 1 { Op::Select.row().cost.area / 32.0 } else { 0.0 };
        carried.sum::<f64>() * (FLIP_FLOP + holding) + (inputs + f64::from(inside)) * FLIP_FLOP
    }

    /// As soon as possible. A node that would straddle a clock edge waits for it.
    fn slots(&self, period: f64) -> Vec<Slot> {
        let (mut ends, mut slots) = (Vec::<f64>::new(), Vec::<Slot>::new());
        let mut busy = Vec::new();
        for node in &self.nodes {
            let start = node.logic.fold_sources(0.0, |start: f64, source| start.max(ends[source]));
            let is_wire = self.multiplier_cycles.is_some() && node.cost.area == 0.0;
            let length = if is_wire { 0.0 } else { node.cost.delay / period };
            let (edge, mut slot) = ((start - SLACK).ceil().max(0.0), Slot::default());
            let spent = (start + 1.0 - edge) * period;
            let (begin, spent) =
                if spent < EARLY.min(period / 2.0) { (edge - 1.0, spent) } else { (edge, 0.0) };
            let cut = match &node.logic {
                Logic::Sum(sum) if length > 1.0 + SLACK => costs::cut_tree(sum, period, spent),
                _ => None,
            };
            let (end, span) = match (&node.logic, cut) {
                (Logic::Product(_), _) => {
                    let cycle =
                        (edge as u32..).find(|cycle| !busy.contains(cycle)).expect("endless");
                    busy.push(cycle);
                    let cycles = self.multiplier_cycles.expect("a product has a multiplier");
                    (f64::from(cycle + cycles), cycles - 1)
                }
                (Logic::Sum(sum), Some((cuts, rest))) => {
                    slot.cut_bits = cuts.iter().map(|&levels| costs::bits_after(sum, levels)).sum();
                    (slot.cuts, slot.tail) = (cuts, rest);
                    (begin + slot.cuts.len() as f64 + rest / period, slot.cuts.len() as u32)
                }
                // Only retiming can place the registers of one that is longer than a cycle.
                _ if length > 1.0 + SLACK || start + length <= edge + SLACK => (start + length, 0),
                _ => (edge + length.min(1.0), 0),
            };
            slot.last = ((end - SLACK).ceil() as u32).saturating_sub(1);
            slot.first = slot.last - span;
            ends.push(end);
            slots.push(slot);
        }
        slots
    }
}
