//! The multiplier that a set's instructions share, and how a sum is spread over its passes.
//!
//! In one pass it gives `a * b + addend + carry`. The addend is as wide as the result, and the carry
//! is one word, which only a multiplier of two words or more has.
//!
//! Its sizes are in order, and each can do the work of those before it. Sizes 1 to 4 have 32-bit
//! factors and so many 32-bit words. The last has 64-bit factors and two 64-bit words.

use super::bits::{Range, constant, low_bits};
use super::costs;
use super::{Cost, Factor, Logic, Netlist, Sum, Summand};
use crate::instruction::Operand;
use crate::operation::Op;

/// A leg of an operand's multiplexer merges with the others, as a share of a whole one.
const OPERAND_LEG: f64 = 0.5;
const WIDE_SIZE: usize = 5;

impl Netlist {
    /// Its inputs are `a`, `b`, the carry, and then the addend's words.
    pub fn multiplier(size: usize) -> Self {
        let (words, width) = if size == WIDE_SIZE { (2, 64) } else { (size, 32) };
        let input = |index: usize| word(Operand::Input(index as u32), width);
        let product = Summand { factors: [input(0), input(1)].into(), shift: 0, negative: false };
        let carry = (words > 1).then(|| term(input(2), 0));
        let addend = (0..words).map(|index| term(input(3 + index), width * index as u32));
        let mut netlist = Netlist::default();
        netlist.wide_inputs.extend((0..3 + words as u32).filter(|_| width == 64));
        let terms = [product].into_iter().chain(carry).chain(addend).collect();
        let whole = netlist.add_sum(sum_of(terms, words, width));
        netlist.outputs =
            netlist.words_of(whole, words, width).map(|word| word.factors[0].operand).collect();
        netlist
    }

    pub fn products(&self) -> impl Iterator<Item = &Sum> {
        self.nodes.iter().filter_map(|node| match &node.logic {
            Logic::Product(sum) => Some(sum),
            _ => None,
        })
    }

    /// The size of shared multiplier that it needs, or 0.
    pub fn multiplier_size(&self) -> usize {
        let is_narrow = |sum: &Sum| sum.terms[0].factors.iter().all(|factor| factor.bits <= 32);
        let sizes = self.products().map(|sum| match (sum.word_bits, sum.words.len()) {
            (32, words) => words,
            (_, 1) if is_narrow(sum) => 2,
            _ => WIDE_SIZE,
        });
        sizes.max().unwrap_or(0)
    }

    /// The node for a sum whose products each take one pass. Each adds in all that went before.
    pub(super) fn add_passes(&mut self, sum: Sum) -> Operand {
        let (words, width) = (sum.words.len(), sum.word_bits);
        let (products, mut addends): (Vec<_>, Vec<_>) = sum.terms.into_iter().partition(is_product);
        let (plain, others): (Vec<_>, Vec<_>) =
            products.into_iter().partition(|term| term.shift == 0 && !term.negative);
        for Summand { factors, shift, negative } in others {
            let room = words - (shift / width) as usize;
            let own = if factors.iter().any(|factor| factor.signed) { room } else { room.min(2) };
            let product = Summand { factors, shift: 0, negative: false };
            let pass = self.add_pass(product, sum_of(Vec::new(), own, width));
            let placed = |word: Summand| Summand { shift: shift + word.shift, negative, ..word };
            addends.extend(self.words_of(pass, own, width).map(placed));
        }
        let mut whole = None;
        for product in plain {
            addends.extend(whole.into_iter().flat_map(|pass| self.words_of(pass, words, width)));
            whole =
                Some(self.add_pass(product, sum_of(std::mem::take(&mut addends), words, width)));
        }
        whole.unwrap_or_else(|| self.add_sum(sum_of(addends, words, width)))
    }

    /// Adds `product` to `sum`, which is added up first unless the multiplier takes it as it is.
    fn add_pass(&mut self, product: Summand, mut sum: Sum) -> Operand {
        let (words, width) = (sum.words.len(), sum.word_bits);
        let in_word =
            |word: usize| sum.terms.iter().filter(|term| term.shift == width * word as u32).count();
        let is_placed = |term: &Summand| !term.negative && term.shift.is_multiple_of(width);
        let fit = (0..words).all(|word| in_word(word) <= 1 + usize::from(word == 0 && words > 1));
        if !(fit && sum.terms.iter().all(is_placed)) {
            let total = self.add_sum(sum);
            sum = sum_of(self.words_of(total, words, width).collect(), words, width);
        }
        sum.terms.insert(0, product);
        let factors = sum.terms.iter().flat_map(|term| &term.factors);
        let bits: u32 = factors.map(|factor| factor.bits).sum();
        let area = OPERAND_LEG * Op::Select.row().cost.area * f64::from(bits) / 32.0;
        let cost = Cost { area, delay: costs::sum(&sum, all_of(&sum)).delay };
        self.add(Logic::Product(sum), cost, Range::any(width), low_bits(width))
    }

    fn add_sum(&mut self, sum: Sum) -> Operand {
        let (cost, width) = (costs::sum(&sum, all_of(&sum)), sum.word_bits);
        self.add(Logic::Sum(sum), cost, Range::any(width), low_bits(width))
    }

    /// A sum's words, as the terms that make it up.
    fn words_of(&mut self, whole: Operand, words: usize, bits: u32) -> std::vec::IntoIter<Summand> {
        let Operand::Step(sum) = whole else { unreachable!("a sum is a node") };
        let mut part = |word| match words {
            1 => whole,
            _ => self.add(
                Logic::Word { sum, word, bits },
                Cost::default(),
                Range::any(bits),
                low_bits(bits),
            ),
        };
        Vec::from_iter((0..words as u32).map(|index| term(word(part(index), bits), bits * index)))
            .into_iter()
    }
}

/// Of two variables. One by a constant is a few rows of a sum.
pub fn is_product(term: &Summand) -> bool {
    term.factors.len() > 1 && term.factors.iter().all(|factor| constant(factor.operand).is_none())
}

fn word(operand: Operand, bits: u32) -> Factor {
    Factor { operand, bits, signed: false, ones: low_bits(bits) }
}

fn term(factor: Factor, shift: u32) -> Summand {
    Summand { factors: [factor].into_iter().collect(), shift, negative: false }
}

/// One whose words are no step's.
fn sum_of(terms: Vec<Summand>, words: usize, word_bits: u32) -> Sum {
    Sum { terms, words: (0..words).map(|_| None).collect(), word_bits }
}

fn all_of(sum: &Sum) -> u128 {
    u128::MAX >> (128 - sum.bits())
}
