//! Which bits of each value can vary, and which of them matter.

use super::TableShape;
use crate::instruction::{Instruction, Operand, Step};
use crate::operation::Op;

/// What holds for a value whatever the inputs are. The Verilog's correctness rests on it.
#[derive(Clone, Copy)]
pub struct Range {
    /// The bits that can be 1.
    pub ones: u64,
    pub max: u64,
    /// The value, at its own width, is the sign extension of this many low bits.
    pub signed_bits: u32,
}

impl Range {
    pub fn any(width: u32) -> Self {
        Range::within(low_bits(width), width)
    }

    fn within(ones: u64, width: u32) -> Self {
        Range { ones, max: ones, signed_bits: (bit_length(ones) + 1).min(width) }
    }

    /// Saturates, since a value that has wrapped can be anything.
    fn up_to(max: u128, width: u32) -> Self {
        let max = max.min(low_bits(width).into()) as u64;
        Range { max, ..Range::within(fill_down(max), width) }
    }

    fn signed(self, bits: u32) -> Self {
        Range { signed_bits: self.signed_bits.min(bits), ..self }
    }

    /// That of the value's low bits.
    pub fn cut_to(self, width: u32) -> Self {
        if self.ones <= low_bits(width) {
            return self.signed(width);
        }
        Range::within(self.ones & low_bits(width), width).signed(self.signed_bits)
    }

    /// The operands' ranges are those of the bits that the step reads.
    pub fn of_step(step: &Step, [a, b, c]: [Range; 3], tables: &[TableShape]) -> Self {
        let width = step.op.width();
        let within = |ones| Range::within(ones, width);
        let up_to = |max| Range::up_to(max, width);
        let on_masks = || within(step.op.apply([a.ones, b.ones, c.ones], &[]));
        let wider = a.signed_bits.max(b.signed_bits);
        let [max_a, max_b] = [a.max, b.max].map(u128::from);
        match (step.op.family(), fixed_shift(step)) {
            (Op::Ashr, Some(by)) => on_masks().signed(a.signed_bits.saturating_sub(by).max(1)),
            (Op::Shl, Some(by)) => on_masks().signed(a.signed_bits + by),
            (_, Some(_)) | (Op::Const | Op::Bswap | Op::Bitreverse, _) => on_masks(),
            (Op::Zext64, _) => Range { max: a.max, ..on_masks() },
            (Op::Sext64, _) => on_masks().signed(a.signed_bits),
            (Op::And | Op::Or, _) => on_masks().signed(wider),
            (Op::Xor | Op::Umin | Op::Umax | Op::Smin | Op::Smax, _) => {
                within(a.ones | b.ones).signed(wider)
            }
            (Op::Add, _) if a.ones & b.ones == 0 => within(a.ones | b.ones),
            (Op::Add, _) => up_to(max_a + max_b).signed(wider + 1),
            (Op::Sub, _) if a.max == 0 && b.max <= 1 => Range::any(width).signed(1),
            (Op::Sub, _) => Range::any(width).signed(wider + 1),
            (Op::Mul, _) => match disjoint_copies(a.ones, b.ones, width) {
                Some(ones) => within(ones),
                None => up_to(max_a * max_b).signed(a.signed_bits + b.signed_bits),
            },
            (Op::Mulhu, _) => up_to((max_a * max_b) >> width),
            (Op::Lshr, _) => up_to(max_a),
            (Op::Eq | Op::Ne | Op::Ult | Op::Uge | Op::Slt | Op::Sge, _) => within(1),
            (Op::Select, _) => within(b.ones | c.ones).signed(b.signed_bits.max(c.signed_bits)),
            (Op::Abs, _) => up_to(1 << (a.signed_bits - 1)),
            (Op::Popcount | Op::Clz | Op::Ctz, _) => up_to(width.into()),
            (Op::Lookup, _) => within(tables[b.ones as usize].ones),
            // Of any other row nothing is assumed.
            _ => Range::any(width),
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
            let width = step.op.row().operand_width;
            let operands = step.operands.map(|operand| ranges.of(operand, width));
            ranges.steps.push(Range::of_step(step, operands, tables));
        }
        ranges
    }

    /// As an operation that reads `width` bits sees it.
    pub fn of(&self, operand: Operand, width: u32) -> Range {
        match operand {
            Operand::Input(_) => Range::any(width),
            Operand::Immediate => Range::within(low_bits(self.immediate_bits), width),
            Operand::Constant(value) => {
                Range::within(value, width).signed(signed_length(sign_extended(value, width)))
            }
            Operand::Step(index) => self.of_step(index).cut_to(width),
        }
    }

    pub fn of_step(&self, index: u32) -> Range {
        self.steps[index as usize]
    }
}

/// For each step, the bits that can reach an output.
pub fn wanted_bits(instruction: &Instruction) -> Vec<u64> {
    let mut wanted = vec![0; instruction.steps.len()];
    for &output in &instruction.outputs {
        wanted[output as usize] = low_bits(instruction.steps[output as usize].op.width());
    }
    for (index, step) in instruction.steps.iter().enumerate().rev() {
        let (result, width) = (wanted[index], step.op.row().operand_width);
        let (all, amount) = (low_bits(width), u64::from(width - 1));
        let sign_if = |is_wanted: bool| u64::from(is_wanted) << (width - 1);
        let operand_bits = match (step.op.family(), fixed_shift(step)) {
            (Op::Shl, Some(by)) => [result >> by; 3],
            (Op::Lshr, Some(by)) => [result << by; 3],
            (Op::Ashr, Some(by)) => [result << by | sign_if(bit_length(result) + by > width); 3],
            (Op::Funnel, Some(by)) => [result >> by, result.unbounded_shl(width - by), 0],
            (Op::Shl, None) => [fill_down(result), amount, 0],
            (Op::Lshr | Op::Ashr, None) => [all, amount, 0],
            (Op::And, _) => {
                [step.used().iter().filter_map(|&arg| constant(arg)).fold(result, |a, b| a & b); 3]
            }
            (Op::Or | Op::Xor | Op::Zext64, _) => [result; 3],
            (Op::Sext64, _) => [result | sign_if(result > all); 3],
            (Op::Add | Op::Sub | Op::Mul, _) => [fill_down(result); 3],
            (Op::Select, _) => [all, result, result],
            (Op::Bswap | Op::Bitreverse, _) => [step.op.apply([result; 3], &[]); 3],
            _ => [all; 3],
        };
        for (operand, bits) in step.used().iter().zip(operand_bits) {
            if let Operand::Step(source) = *operand {
                wanted[source as usize] |= bits & all;
            }
        }
    }
    wanted
}

/// The bits of a product whose rows never overlap, so that it needs no adder.
pub fn disjoint_copies(a: u64, b: u64, width: u32) -> Option<u64> {
    let mut copies = set_bits(b).map(|position| a << position & low_bits(width));
    copies.try_fold(0, |all, copy| (all & copy == 0).then_some(all | copy))
}

pub fn set_bits(mask: u64) -> impl Iterator<Item = u32> {
    (0..bit_length(mask)).filter(move |position| mask >> position & 1 == 1)
}

pub fn constant(operand: Operand) -> Option<u64> {
    match operand {
        Operand::Constant(value) => Some(value),
        _ => None,
    }
}

pub fn fixed_shift(step: &Step) -> Option<u32> {
    let row = step.op.row();
    Some(constant(step.operands[row.shift_operand?])? as u32 & (row.width - 1))
}

pub fn bit_length(mask: u64) -> u32 {
    64 - mask.leading_zeros()
}

pub fn sign_extended(value: u64, width: u32) -> i64 {
    (value << (64 - width)) as i64 >> (64 - width)
}

fn signed_length(value: i64) -> u32 {
    65 - value.leading_zeros().max(value.leading_ones())
}

pub fn low_bits(count: u32) -> u64 {
    u64::MAX.unbounded_shr(64 - count)
}

/// `mask` and every bit below its highest.
pub fn fill_down(mask: u64) -> u64 {
    low_bits(bit_length(mask))
}
