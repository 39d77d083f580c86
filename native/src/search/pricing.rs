//! The points of a candidate's area-latency curve, and the area that a set of them adds.

use crate::datapath::{Netlist, TableShape};
use crate::instruction::Instruction;
use crate::operation::{Op, Table};

/// How much an instruction needs of each thing that a set has only once: inputs, outputs, the size
/// of the shared multiplier, bits of the cycle counter, the memory port, and the upper halves of
/// inputs and of outputs.
pub type Needs = [u8; 7];

/// What the core and the unit around the instructions cost. `autoise/hardware/area.py` has the model.
#[derive(Clone, Default)]
#[cfg_attr(feature = "python", derive(pyo3::FromPyObject))]
pub struct Overheads {
    /// The clock period, in adder delays.
    pub cycle_delay: f64,
    /// For each of the `Needs`, the area at each level. An instruction that needs more is left out.
    /// The last ones may be missing, and are then free.
    pub charges: Vec<Vec<i64>>,
    /// An instruction's part of the decoder, by its numbers of inputs and outputs.
    pub decoding: Vec<Vec<i64>>,
}

/// One way to build an instruction.
#[derive(Clone, Copy, Default)]
pub struct Point {
    pub latency: u32,
    /// Of its logic.
    pub logic_area: i64,
    /// With its registers and its decoding.
    pub area: i64,
    pub needs: Needs,
}

/// An instruction's own hardware.
#[derive(Clone, Copy)]
pub struct Built {
    pub latency: u32,
    pub logic_area: i64,
    pub register_area: i64,
}

/// What gives a candidate its points.
pub struct Pricing {
    pub tables: Vec<TableShape>,
    pub overheads: Overheads,
    pub max_latency: u32,
    multiplier_cycles: u32,
}

impl Pricing {
    pub fn new(tables: &[Table], overheads: Overheads, max_latency: Option<u32>) -> Self {
        let tables = tables.iter().map(TableShape::of).collect();
        let multiplier_cycles = Netlist::multiplier(2).latency(overheads.cycle_delay);
        Pricing {
            tables,
            overheads,
            max_latency: max_latency.unwrap_or(u32::MAX),
            multiplier_cycles,
        }
    }

    pub fn netlist(&self, instruction: &Instruction, immediate_bits: u32, shares: bool) -> Netlist {
        Netlist::new(
            instruction,
            immediate_bits,
            &self.tables,
            shares.then_some(self.multiplier_cycles),
        )
    }

    /// With its own logic throughout, or with its products on the shared multiplier.
    pub fn price(&self, instruction: &Instruction, immediate_bits: u32, shares: bool) -> Point {
        let netlist = self.netlist(instruction, immediate_bits, shares);
        let clock = self.overheads.cycle_delay;
        let latency = netlist.latency(clock);
        // Even mere wiring needs one more leg on the multiplexer of each result.
        let legs = netlist.result_bits().sum::<u32>() / 32;
        let logic_area =
            (netlist.area() + f64::from(legs) * Op::Select.row().cost.area).round() as i64;
        let registers = match latency {
            1 => 0.0,
            _ => netlist.register_area(&netlist.schedule(latency, clock), latency),
        };
        let built = Built { latency, logic_area, register_area: registers.round() as i64 };
        self.point(instruction, built, netlist.multiplier_size())
    }

    /// Adds what the unit needs for an instruction that is built in this way.
    pub fn point(&self, instruction: &Instruction, built: Built, multiplier_size: usize) -> Point {
        let Built { latency, logic_area, register_area } = built;
        let (inputs, outputs) = (instruction.inputs, instruction.outputs.len());
        let decoding = self.overheads.decoding.get(inputs).and_then(|row| row.get(outputs));
        let counter_bits = u32::BITS - (latency - 1).leading_zeros();
        let is_wide = |&step: &u32| instruction.steps[step as usize].op.width() == 64;
        let wide_inputs = if instruction.wide_inputs().next().is_some() { inputs + 1 } else { 0 };
        let wide_outputs = if instruction.outputs.iter().any(is_wide) { outputs } else { 0 };
        let needs = [
            inputs + 1,
            outputs,
            multiplier_size,
            counter_bits as usize,
            0,
            wide_inputs,
            wide_outputs,
        ];
        let area = logic_area + register_area + decoding.unwrap_or(&0);
        Point { latency, logic_area, area, needs: needs.map(|need| need.min(255) as u8) }
    }

    pub fn admits(&self, point: &Point) -> bool {
        let mut levels = point.needs.iter().zip(&self.overheads.charges);
        point.latency <= self.max_latency
            && levels.all(|(&need, areas)| usize::from(need) < areas.len())
    }

    /// Their own areas, and once the most that any of them needs.
    pub fn area_of(&self, points: impl Iterator<Item = Point>) -> i64 {
        let (own, needs) = points.fold((0, Needs::default()), |(area, needs), point| {
            (area + point.area, std::array::from_fn(|kind| needs[kind].max(point.needs[kind])))
        });
        let shared = needs.iter().zip(&self.overheads.charges);
        own + shared.map(|(&need, areas)| areas.get(usize::from(need)).unwrap_or(&0)).sum::<i64>()
    }
}
