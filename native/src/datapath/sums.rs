//! Gathers additions, products and the carries between their words into wide sums.
//!
//! Software spells `x * y + z` in 64 bits as two products, two additions and a comparison. Hardware
//! needs one carry-save tree and one adder, but a synthesiser only builds that from one expression.

use arrayvec::ArrayVec;

use super::bits::{
    Range, Ranges, bit_length, constant, disjoint_copies, low_bits, set_bits, sign_extended,
};
use crate::instruction::{Instruction, Operand, Step};
use crate::operation::Op;

/// So that a sum's columns fit a `u128`.
const MAX_BITS: u32 = 128;
const MAX_WORDS: usize = MAX_BITS as usize / 32;

/// The low `bits` of a word, extended with zeros or with their sign.
#[derive(Clone, Copy)]
pub struct Factor {
    pub operand: Operand,
    pub bits: u32,
    pub signed: bool,
    /// Those of its bits that can be 1.
    pub ones: u64,
}

/// One factor or the product of two, shifted left.
#[derive(Clone)]
pub struct Summand {
    pub factors: ArrayVec<Factor, 2>,
    pub shift: u32,
    pub negative: bool,
}

/// A sum of several terms over one or more words, which is built as one carry-save tree.
#[derive(Clone)]
pub struct Sum {
    pub terms: Vec<Summand>,
    /// From the lowest, each word of the sum, as the step that has its value if there is one.
    pub words: ArrayVec<Option<u32>, MAX_WORDS>,
    /// The width of each of those, and of the steps that it is made of.
    pub word_bits: u32,
}

impl Sum {
    pub fn bits(&self) -> u32 {
        self.word_bits * self.words.len() as u32
    }
}

/// What a step's value is the overflow of.
#[derive(Clone, Copy, PartialEq)]
enum Overflow {
    /// The carry out of an addition.
    Carry(u32),
    /// The carry out of an addition of two words and a bit, whose first half is `inner`.
    CarryOfThree {
        outer: u32,
        inner: u32,
    },
    /// The borrow of a subtraction.
    Borrow(u32),
    HighProduct,
}

/// A summand of one word.
#[derive(Clone, Copy)]
struct Part {
    value: PartValue,
    negative: bool,
}

#[derive(Clone, Copy)]
enum PartValue {
    Word(Operand),
    /// The product of a step's operands, of which only the word that it is in counts.
    LowProduct(u32),
    /// The same, in full.
    WholeProduct(u32),
}

/// The summands of one word of a sum.
struct Level {
    parts: Vec<Part>,
    /// The sum's own step, if this is its top word.
    top: Option<u32>,
    width: u32,
}

/// The wide sums in an instruction.
pub struct Sums<'a> {
    steps: &'a [Step],
    ranges: &'a Ranges,
    overflows: Vec<Option<Overflow>>,
    /// How often each step's value is used, other than to find a carry.
    pub uses: Vec<u32>,
}

impl<'a> Sums<'a> {
    pub fn new(instruction: &'a Instruction, ranges: &'a Ranges) -> Self {
        let steps = &instruction.steps;
        let (overflows, uses) = (Vec::with_capacity(steps.len()), vec![0; steps.len()]);
        let mut sums = Sums { steps, ranges, overflows, uses };
        for step in steps {
            sums.overflows.push(sums.overflow(step));
        }
        instruction.outputs.iter().for_each(|&output| sums.uses[output as usize] += 1);
        let mut carries = vec![false; steps.len()];
        for (index, step) in steps.iter().enumerate().rev() {
            if sums.uses[index] == 0 && !carries[index] {
                continue;
            }
            if let Some(addition) = sums.overflowing_step(index as u32) {
                carries[addition as usize] = true;
                continue;
            }
            for &operand in step.used() {
                if let Operand::Step(source) = operand {
                    sums.uses[source as usize] += 1;
                }
            }
        }
        sums
    }

    pub fn has_overflows(&self) -> bool {
        self.overflows.iter().any(Option::is_some)
    }

    /// The sum whose top word is this step's value, if the step is arithmetic.
    pub fn ending_in(&self, index: u32) -> Option<Sum> {
        let mut parts = Vec::new();
        let op = self.steps[index as usize].op;
        match (op.family(), self.overflows[index as usize]) {
            (Op::Add | Op::Sub | Op::Mul, _) => self.gather(index, false, &mut parts),
            (_, None | Some(Overflow::Borrow(_))) => return None,
            _ => parts.push(Part { value: PartValue::Word(Operand::Step(index)), negative: false }),
        }
        let (words, width) = ([Some(index)].into_iter().collect(), op.width());
        let mut sum = Sum { terms: Vec::new(), words, word_bits: width };
        let mut level = Level { parts, top: Some(index), width };
        loop {
            let lower = if sum.bits() == MAX_BITS { None } else { self.widen(&mut level) };
            for &part in &level.parts {
                self.add_terms(part, &level, &mut sum.terms);
            }
            let Some((word, parts)) = lower else { return Some(sum) };
            sum.terms.iter_mut().for_each(|term| term.shift += width);
            sum.words.insert(0, word);
            level = Level { parts, top: None, width };
        }
    }

    /// The summands of a step, modulo a word.
    fn gather(&self, index: u32, negative: bool, parts: &mut Vec<Part>) {
        let step = &self.steps[index as usize];
        if step.op.family() == Op::Mul {
            return parts.push(Part { value: PartValue::LowProduct(index), negative });
        }
        let signs = [negative, negative != (step.op.family() == Op::Sub)];
        for (&operand, negative) in step.used().iter().zip(signs) {
            match self.sole_use(operand, step.op.width()) {
                Some((inner, Op::Add | Op::Sub)) => self.gather(inner, negative, parts),
                // A product's low word is better taken from the multiplier of its high word.
                Some((inner, Op::Mul)) if self.same_operands(inner, is_high_product).is_none() => {
                    self.gather(inner, negative, parts);
                }
                _ => parts.push(Part { value: PartValue::Word(operand), negative }),
            }
        }
    }

    /// Trades the overflows in `upper` for the word that they come from, and its summands.
    ///
    /// A word with its overflows above it is exactly the sum of its summands. So adding the word
    /// below `upper` changes none of its bits, and the overflows need not be computed.
    fn widen(&self, upper: &mut Level) -> Option<(Option<u32>, Vec<Part>)> {
        let overflows = upper.parts.iter().enumerate().filter_map(|(place, part)| {
            let index = self.tradable(part, upper, false)?;
            Some((self.overflowing_step(index), place, index))
        });
        let (word, place, index) = overflows.max()?;
        let mut lower = Vec::new();
        let Some(word) = word else {
            upper.parts.remove(place);
            lower.push(Part { value: PartValue::WholeProduct(index), negative: false });
            return Some((self.same_operands(index, |op| op == Op::Mul), lower));
        };
        self.trade(word, false, upper, &mut lower);
        Some((Some(word), lower))
    }

    /// The step of a part that nothing else needs, if it is the overflow of a value of this sign.
    fn tradable(&self, part: &Part, level: &Level, negative: bool) -> Option<u32> {
        let PartValue::Word(Operand::Step(index)) = part.value else { return None };
        let is_borrow = matches!(self.overflows[index as usize]?, Overflow::Borrow(_));
        let op = self.steps[index as usize].op;
        // A signed high word is the overflow only modulo a word.
        let is_exact =
            op.width() == level.width && (level.top.is_some() || op.family() != Op::Mulhs);
        let is_private = level.top == Some(index) || self.uses[index as usize] == 1;
        (part.negative == (is_borrow != negative) && is_exact && is_private).then_some(index)
    }

    /// Adds a step's exact summands to `lower`, if it never overflows or `upper` has its overflow.
    fn trade(&self, index: u32, negative: bool, upper: &mut Level, lower: &mut Vec<Part>) -> bool {
        let step = &self.steps[index as usize];
        let ([a, b, _], family, width) = (step.operands, step.op.family(), upper.width);
        let found = upper.parts.iter().enumerate().find_map(|(place, part)| {
            let overflow = self.tradable(part, upper, negative)?;
            let matches = match self.overflowing_step(overflow) {
                Some(source) => source == index,
                None => family == Op::Mul && reads(&self.steps[overflow as usize], a, b),
            };
            matches.then_some((place, overflow))
        });
        let [max_a, max_b] = [a, b].map(|operand| self.ranges.of(operand, width).max);
        let mut summands: ArrayVec<Operand, 3> = [a, b].into_iter().collect();
        match found {
            Some((place, overflow)) => {
                upper.parts.remove(place);
                match self.overflows[overflow as usize] {
                    Some(Overflow::CarryOfThree { outer, inner }) => {
                        summands = self.three_summands(outer, inner).into();
                    }
                    Some(Overflow::HighProduct) => {
                        lower.push(Part { value: PartValue::WholeProduct(overflow), negative });
                        return true;
                    }
                    _ => {}
                }
            }
            None if family == Op::Add && max_a <= low_bits(width) - max_b => {}
            None => return false,
        }
        for (place, operand) in summands.into_iter().enumerate() {
            let negative = negative != (family == Op::Sub && place == 1);
            let inner = self.sole_use(operand, width);
            if !inner.is_some_and(|(inner, _)| self.trade(inner, negative, upper, lower)) {
                lower.push(Part { value: PartValue::Word(operand), negative });
            }
        }
        true
    }

    fn add_terms(&self, Part { value, negative }: Part, level: &Level, terms: &mut Vec<Summand>) {
        let width = level.width;
        let mut push = |factors: &[Factor], shift, flipped| {
            let factors = factors.iter().copied().collect();
            terms.push(Summand { factors, shift, negative: negative != flipped });
        };
        let (index, wraps) = match value {
            PartValue::Word(Operand::Constant(0)) => return,
            PartValue::Word(operand) => {
                return push(&[self.factor(operand, width, level.top.is_some(), false)], 0, false);
            }
            PartValue::LowProduct(index) => (index, true),
            PartValue::WholeProduct(index) => (index, false),
        };
        let Step { op, operands: [mut a, mut b, _] } = self.steps[index as usize];
        if constant(a).is_some() {
            (a, b) = (b, a);
        }
        let is_signed = op.family() == Op::Mulhs;
        let factor = self.factor(a, width, wraps, is_signed);
        let Some(multiplier) = constant(b) else {
            return push(&[factor, self.factor(b, width, wraps, is_signed)], 0, false);
        };
        if wraps && disjoint_copies(self.ranges.of(a, width).ones, multiplier, width).is_some() {
            return set_bits(multiplier).for_each(|shift| push(&[factor], shift, false));
        }
        let multiplier = if wraps || is_signed {
            sign_extended(multiplier, width).into()
        } else {
            multiplier.into()
        };
        signed_digits(multiplier).for_each(|(shift, minus)| push(&[factor], shift, minus));
    }

    /// Where only a word of the result counts, either extension is right, so the narrower is used.
    fn factor(&self, operand: Operand, width: u32, wraps: bool, signed: bool) -> Factor {
        let Range { ones, signed_bits, .. } = self.ranges.of(operand, width);
        let signed =
            (signed && ones >> (width - 1) == 1) || (wraps && signed_bits < bit_length(ones));
        let bits = if signed { signed_bits } else { bit_length(ones).max(1) };
        Factor { operand, bits, signed, ones: ones & low_bits(bits) }
    }

    fn overflow(&self, step: &Step) -> Option<Overflow> {
        let ([a, b, c], width) = (step.operands, step.op.width());
        let step_of = |operand, family| self.step(operand, family, width);
        match step.op.family() {
            Op::Mulhu | Op::Mulhs => Some(Overflow::HighProduct),
            Op::Ult => match step_of(a, Op::Add) {
                Some((index, sum)) if sum.used().contains(&b) => Some(Overflow::Carry(index)),
                _ => {
                    let subtracts =
                        |other: &Step| is(other, Op::Sub, width) && other.used() == [a, b];
                    let index = self.steps.iter().position(subtracts)?;
                    Some(Overflow::Borrow(index as u32))
                }
            },
            // `sum == x ? bit : sum < x`, where `sum` is `x + y + bit`.
            Op::Select if self.ranges.of(b, width).max <= 1 => {
                let [sum, x, _] = step_of(c, Op::Ult)?.1.operands;
                let (outer, addition) = step_of(sum, Op::Add)?;
                let compares = reads(step_of(a, Op::Eq)?.1, sum, x);
                addition.used().iter().find_map(|&operand| {
                    let (inner, _) = step_of(operand, Op::Add)?;
                    let summands = self.three_summands(outer, inner);
                    let fits = compares && x != b && summands.contains(&x) && summands.contains(&b);
                    fits.then_some(Overflow::CarryOfThree { outer, inner })
                })
            }
            _ => None,
        }
    }

    fn three_summands(&self, outer: u32, inner: u32) -> [Operand; 3] {
        let [first, second, _] = self.steps[outer as usize].operands;
        let [a, b, _] = self.steps[inner as usize].operands;
        [a, b, if first == Operand::Step(inner) { second } else { first }]
    }

    /// The addition or subtraction whose carry this step is.
    fn overflowing_step(&self, index: u32) -> Option<u32> {
        match self.overflows[index as usize]? {
            Overflow::Carry(step) | Overflow::Borrow(step) => Some(step),
            Overflow::CarryOfThree { outer, .. } => Some(outer),
            Overflow::HighProduct => None,
        }
    }

    fn step(&self, operand: Operand, family: Op, width: u32) -> Option<(u32, &Step)> {
        let Operand::Step(index) = operand else { return None };
        Some((index, &self.steps[index as usize])).filter(|(_, step)| is(step, family, width))
    }

    /// The step of this width that `operand` is, and its family, unless something else uses it too.
    pub fn sole_use(&self, operand: Operand, width: u32) -> Option<(u32, Op)> {
        let Operand::Step(index) = operand else { return None };
        let op = self.steps[index as usize].op;
        (self.uses[index as usize] == 1 && op.width() == width).then_some((index, op.family()))
    }

    fn same_operands(&self, index: u32, is_wanted: impl Fn(Op) -> bool) -> Option<u32> {
        let Step { op, operands: [a, b, _] } = self.steps[index as usize];
        let place = self.steps.iter().position(|step| {
            is_wanted(step.op.family()) && step.op.width() == op.width() && reads(step, a, b)
        })?;
        Some(place as u32)
    }
}

fn is(step: &Step, family: Op, width: u32) -> bool {
    step.op.family() == family && step.op.width() == width
}

fn is_high_product(op: Op) -> bool {
    matches!(op, Op::Mulhu | Op::Mulhs)
}

fn reads(step: &Step, a: Operand, b: Operand) -> bool {
    step.used() == [a, b] || step.used() == [b, a]
}

/// The canonical signed-digit form, which has the fewest rows: each position, and if it subtracts.
fn signed_digits(value: i128) -> impl Iterator<Item = (u32, bool)> {
    let (thrice, once) = ((3 * value) >> 1, value >> 1);
    let digits = thrice ^ once;
    let positions = (0..i128::BITS - digits.leading_zeros())
        .rev()
        .filter(move |position| digits >> position & 1 == 1);
    positions.map(move |position| (position, once >> position & 1 == 1))
}
