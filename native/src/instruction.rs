//! An instruction as data: a small dataflow graph, with no encoding.

use crate::operation::{Op, Table};

/// What a step reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    Input(u32),
    Step(u32),
    Constant(u64),
    Immediate,
}

/// One operation, with its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Step {
    pub op: Op,
    /// Those past the operation's arity are zero constants.
    pub operands: [Operand; 3],
}

impl Step {
    #[inline]
    pub fn new(op: Op, given: impl IntoIterator<Item = Operand>) -> Self {
        let mut given = given.into_iter();
        let mut next = || given.next().unwrap_or(Operand::Constant(0));
        Step { op, operands: [next(), next(), next()] }
    }

    pub fn used(&self) -> &[Operand] {
        &self.operands[..self.op.row().arity]
    }
}

/// A datapath, without its tables or the width of its immediate.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Instruction {
    pub inputs: usize,
    /// Each step reads only earlier ones.
    pub steps: Vec<Step>,
    /// The steps whose values are written to registers.
    pub outputs: Vec<u32>,
}

impl Instruction {
    /// Those that a step reads in full, with repeats. The others are 32 bits wide.
    pub fn wide_inputs(&self) -> impl Iterator<Item = u32> {
        let wide = self.steps.iter().filter(|step| step.op.row().operand_width == 64);
        wide.flat_map(Step::used).filter_map(|operand| match *operand {
            Operand::Input(index) => Some(index),
            _ => None,
        })
    }
}

/// An instruction laid out to run: every operand is an index into one array of values.
#[derive(Clone, Debug)]
pub struct Evaluator {
    /// The inputs, the immediate, each step's result, then the constants.
    values: Vec<u64>,
    first_step: usize,
    steps: Vec<(Op, [u32; 3])>,
    /// The index of each, and by how many bits it is narrower than a `u64`.
    outputs: Vec<(u32, u32)>,
    tables: Vec<Table>,
}

impl Evaluator {
    pub fn new(instruction: &Instruction, tables: Vec<Table>) -> Self {
        let first_step = instruction.inputs + 1;
        let mut values = vec![0; first_step + instruction.steps.len()];
        let mut slot = |operand| match operand {
            Operand::Input(index) => index,
            Operand::Immediate => instruction.inputs as u32,
            Operand::Step(index) => first_step as u32 + index,
            Operand::Constant(value) => {
                values.push(value);
                values.len() as u32 - 1
            }
        };
        let steps =
            instruction.steps.iter().map(|step| (step.op, step.operands.map(&mut slot))).collect();
        let output = |&step: &u32| {
            (first_step as u32 + step, 64 - instruction.steps[step as usize].op.width())
        };
        let outputs = instruction.outputs.iter().map(output).collect();
        Evaluator { values, first_step, steps, outputs, tables }
    }

    /// The first inputs, as many as are given.
    #[inline]
    pub fn set_inputs(&mut self, inputs: impl IntoIterator<Item = impl Into<u64>>, immediate: u32) {
        let slots = self.values[..self.first_step - 1].iter_mut();
        slots.zip(inputs).for_each(|(slot, value)| *slot = value.into());
        self.values[self.first_step - 1] = immediate.into();
    }

    pub fn set_input(&mut self, index: usize, value: u64) {
        self.values[index] = value;
    }

    /// The steps that need none of the last `late` inputs, then those that each of them completes.
    pub fn stages(&self, late: usize) -> Vec<Vec<u32>> {
        let (mut stages, mut stage_of) = (vec![Vec::new(); late + 1], vec![0; self.values.len()]);
        for stage in 1..=late {
            stage_of[self.first_step + stage - late - 2] = stage;
        }
        for (index, (_, slots)) in self.steps.iter().enumerate() {
            let stage = slots.iter().map(|&slot| stage_of[slot as usize]).fold(0, usize::max);
            stage_of[self.first_step + index] = stage;
            stages[stage].push(index as u32);
        }
        stages
    }

    pub fn run_steps(&mut self, indices: &[u32]) {
        for &index in indices {
            let (op, slots) = &self.steps[index as usize];
            let operands = slots.map(|slot| self.values[slot as usize]);
            self.values[self.first_step + index as usize] = op.apply(operands, &self.tables);
        }
    }

    /// As a 64-bit register gets it: a 32-bit result is sign-extended.
    #[inline]
    pub fn output(&self, index: usize) -> u64 {
        let (slot, spare) = self.outputs[index];
        ((self.values[slot as usize] << spare) as i64 >> spare) as u64
    }

    pub fn run(&mut self, inputs: impl IntoIterator<Item = impl Into<u64>>, immediate: u32) {
        self.set_inputs(inputs, immediate);
        for (index, (op, slots)) in self.steps.iter().enumerate() {
            let operands = slots.map(|slot| self.values[slot as usize]);
            self.values[self.first_step + index] = op.apply(operands, &self.tables);
        }
    }

    /// The value of every step in the latest run.
    pub fn step_values(&self) -> &[u64] {
        &self.values[self.first_step..][..self.steps.len()]
    }

    pub fn outputs(&self) -> impl Iterator<Item = u64> {
        (0..self.outputs.len()).map(|index| self.output(index))
    }
}
