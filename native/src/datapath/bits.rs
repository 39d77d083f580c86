//! Which bits of each value can vary, and which of them matter.

use super::TableShape;
use crate::instruction::{Instruction, Operand, Step};
use crate::operation::Op;

/// What holds for a value whatever the inputs are. The Verilog's correctness rests on it.
#[derive(Clone, Copy)]
pub struct Range {
    /// The bits that can be 1.
    pub ones: u32,
    pub max: u32,
    /// The value is the sign extension of this many low bits.
    pub signed_bits: u32,
}

impl Range {
    pub fn within(ones: u32) -> Self {
        Range { ones, max: ones, signed_bits: (bit_length(ones) + 1).min(32) }
    }

    /// Saturates, since a value that has wrapped can be anything.
    fn up_to(max: u64) -> Self {
        let max = u32::try_from(max).unwrap_or(u32::MAX);
        Range { max, ..Range::within(fill_down(max)) }
    }

    fn signed(self, bits: u32) -> Self {
        Range { signed_bits: self.signed_bits.min(bits), ..self }
    }

    pub fn of_step(step: &Step, [a, b, c]: [Range; 3], tables: &[TableShape]) -> Self {
        let on_masks =
            || Range::within(step.op.apply([a.ones, b.ones, c.ones].map(u64::from), &[]) as u32);
        let wider = a.signed_bits.max(b.signed_bits);
        match (step.op, fixed_shift(step)) {
            (Op::Ashr, Some(by)) => on_masks().signed(a.signed_bits.saturating_sub(by).max(1)),
            (Op::Shl, Some(by)) => on_masks().signed(a.signed_bits + by),
            (_, Some(_)) | (Op::Const | Op::Bswap | Op::Bitreverse, _) => on_masks(),
            (Op::And | Op::Or, _) => on_masks().signed(wider),
            (Op::Xor | Op::Umin | Op::Umax | Op::Smin | Op::Smax, _) => {
                Range::within(a.ones | b.ones).signed(wider)
            }
            (Op::Add, _) if a.ones & b.ones == 0 => Range::within(a.ones | b.ones),
            (Op::Add, _) => Range::up_to(u64::from(a.max) + u64::from(b.max)).signed(wider + 1),
            (Op::Sub, _) if a.max == 0 && b.max <= 1 => Range::within(u32::MAX).signed(1),
            (Op::Sub, _) => Range::within(u32::MAX).signed(wider + 1),
            (Op::Mul, _) => match disjoint_copies(a.ones, b.ones) {
                Some(ones) => Range::within(ones),
                None => Range::up_to(u64::from(a.max) * u64::from(b.max))
                    .signed(a.signed_bits + b.signed_bits),
            },
            (Op::Mulhu, _) => Range::up_to((u64::from(a.max) * u64::from(b.max)) >> 32),
            (Op::Lshr, _) => Range::up_to(a.max.into()),
            (Op::Eq | Op::Ne | Op::Ult | Op::Uge | Op::Slt | Op::Sge, _) => Range::within(1),
            (Op::Select, _) => {
                Range::within(b.ones | c.ones).signed(b.signed_bits.max(c.signed_bits))
            }
            (Op::Abs, _) => Range::up_to(1 << (a.signed_bits - 1)),
            (Op::Popcount | Op::Clz | Op::Ctz, _) => Range::up_to(32),
            (Op::Lookup, _) => Range::within(tables[b.ones as usize].ones),
            // Of any other row nothing is assumed.
            _ => Range::within(u32::MAX),
        }
    }
}

/// The range of everything that an instruction's steps can read.
pub struct Ranges {
    steps: Vec<Range>,
    immediate_bits: u32,
}

impl Ranges {
    pub fn new(instruction: &Instruction, immediate_bits: u32, tables: &[TableShape]) -> Self {
        let steps = Vec::with_capacity(instruction.steps.len());
        let mut ranges = Ranges { steps, immediate_bits };
        for step in &instruction.steps {
            let operands = step.operands.map(|operand| ranges.of(operand));
            ranges.steps.push(Range::of_step(step, operands, tables));
        }
        ranges
    }

    pub fn of(&self, operand: Operand) -> Range {
        match operand {
            Operand::Input(_) => Range::within(u32::MAX),
            Operand::Immediate => Range::within(low_bits(self.immediate_bits)),
            Operand::Constant(value) => {
                Range::within(value as u32).signed(signed_length(value as u32))
            }
            Operand::Step(index) => self.steps[index as usize],
        }
    }
}

/// For each step, the bits that can reach an output.
pub fn wanted_bits(instruction: &Instruction) -> Vec<u32> {
    let mut wanted = vec![0; instruction.steps.len()];
    instruction.outputs.iter().for_each(|&step| wanted[step as usize] = u32::MAX);
    for (index, step) in instruction.steps.iter().enumerate().rev() {
        let result = wanted[index];
        let operand_bits = match (step.op, fixed_shift(step)) {
            (Op::Shl, Some(by)) => [result >> by; 3],
            (Op::Lshr, Some(by)) => [result << by; 3],
            (Op::Ashr, Some(by)) => {
                [result << by | u32::from(result.leading_zeros() < by) << 31; 3]
            }
            (Op::Funnel, Some(by)) => [result >> by, result.unbounded_shl(32 - by), 0],
            (Op::Shl, None) => [fill_down(result), 31, 0],
            (Op::Lshr | Op::Ashr, None) => [u32::MAX, 31, 0],
            (Op::And, _) => {
                [step.used().iter().filter_map(|&arg| constant(arg)).fold(result, |a, b| a & b); 3]
            }
            (Op::Or | Op::Xor, _) => [result; 3],
            (Op::Add | Op::Sub | Op::Mul, _) => [fill_down(result); 3],
            (Op::Select, _) => [u32::MAX, result, result],
            (Op::Bswap | Op::Bitreverse, _) => [step.op.apply([result.into(); 3], &[]) as u32; 3],
            _ => [u32::MAX; 3],
        };
        for (operand, bits) in step.used().iter().zip(operand_bits) {
            if let Operand::Step(source) = *operand {
                wanted[source as usize] |= bits;
            }
        }
    }
    wanted
}

/// The bits of a product whose rows never overlap, so that it needs no adder.
pub fn disjoint_copies(a: u32, b: u32) -> Option<u32> {
    let mut copies = set_bits(b).map(|position| a << position);
    copies.try_fold(0, |all, copy| (all & copy == 0).then_some(all | copy))
}

pub fn set_bits(mask: u32) -> impl Iterator<Item = u32> {
    (0..bit_length(mask)).filter(move |position| mask >> position & 1 == 1)
}

pub fn constant(operand: Operand) -> Option<u32> {
    match operand {
        Operand::Constant(value) => Some(value as u32),
        _ => None,
    }
}

pub fn fixed_shift(step: &Step) -> Option<u32> {
    Some(constant(step.operands[step.op.row().shift_operand?])? % 32)
}

pub fn bit_length(mask: u32) -> u32 {
    32 - mask.leading_zeros()
}

fn signed_length(value: u32) -> u32 {
    33 - value.leading_zeros().max(value.leading_ones())
}

pub fn low_bits(count: u32) -> u32 {
    u32::MAX.unbounded_shr(32u32.saturating_sub(count))
}

/// `mask` and every bit below its highest.
pub fn fill_down(mask: u32) -> u32 {
    low_bits(bit_length(mask))
}
