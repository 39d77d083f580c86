//! The multiplier that a set's instructions share, and how a sum is spread over its passes.
//!
//! In one pass it gives `a * b + addend + carry`. The addend is as wide as the result, and the carry
//! is one word, which only a multiplier of two words or more has.

use super::bits::{Range, constant};
use super::costs;
use super::{Cost, Factor, Logic, Netlist, Sum, Summand};
use crate::instruction::Operand;
use crate::operation::Op;

/// A leg of an operand's multiplexer merges with the others, as a share of a whole one.
const OPERAND_LEG: f64 = 0.5;

impl Netlist {
    /// Its inputs are `a`, `b`, the carry, and then the addend's words.
    pub fn multiplier(words: usize) -> Self {
        let input = |index: usize| word(Operand::Input(index as u32));
        let product = Summand { factors: [input(0), input(1)].into(), shift: 0, negative: false };
        let carry = (words > 1).then(|| term(input(2), 0));
        let addend = (0..words).map(|index| term(input(3 + index), 32 * index as u32));
        let mut netlist = Netlist::default();
        let whole =
            netlist.add_sum([product].into_iter().chain(carry).chain(addend).collect(), words);
        netlist.outputs =
            netlist.words_of(whole, words).map(|word| word.factors[0].operand).collect();
        netlist
    }

    pub fn products(&self) -> impl Iterator<Item = &Sum> {
        self.nodes.iter().filter_map(|node| match &node.logic {
            Logic::Product(sum) => Some(sum),
            _ => None,
        })
    }

    /// How wide a shared multiplier it needs, or 0.
    pub fn multiplier_words(&self) -> usize {
        self.products().map(|sum| sum.words.len()).max().unwrap_or(0)
    }

    /// The node for a sum whose products each take one pass. Each adds in all that went before.
    pub(super) fn add_passes(&mut self, sum: Sum) -> Operand {
        let words = sum.words.len();
        let (products, mut addends): (Vec<_>, Vec<_>) = sum.terms.into_iter().partition(is_product);
        let (plain, others): (Vec<_>, Vec<_>) =
            products.into_iter().partition(|term| term.shift == 0 && !term.negative);
        for Summand { factors, shift, negative } in others {
            let room = words - shift as usize / 32;
            let own = if factors.iter().any(|factor| factor.signed) { room } else { room.min(2) };
            let pass =
                self.add_pass(Summand { factors, shift: 0, negative: false }, Vec::new(), own);
            let placed = |word: Summand| Summand { shift: shift + word.shift, negative, ..word };
            addends.extend(self.words_of(pass, own).map(placed));
        }
        let mut whole = None;
        for product in plain {
            addends.extend(whole.into_iter().flat_map(|pass| self.words_of(pass, words)));
            whole = Some(self.add_pass(product, std::mem::take(&mut addends), words));
        }
        whole.unwrap_or_else(|| self.add_sum(addends, words))
    }

    fn add_pass(&mut self, product: Summand, mut addends: Vec<Summand>, words: usize) -> Operand {
        let in_word =
            |word: usize| addends.iter().filter(|term| term.shift == 32 * word as u32).count();
        let is_placed = |term: &Summand| !term.negative && term.shift.is_multiple_of(32);
        let fit = (0..words).all(|word| in_word(word) <= 1 + usize::from(word == 0 && words > 1));
        if !(fit && addends.iter().all(is_placed)) {
            let total = self.add_sum(addends, words);
            addends = self.words_of(total, words).collect();
        }
        let terms: Vec<Summand> = [product].into_iter().chain(addends).collect();
        let bits: u32 = terms.iter().flat_map(|term| &term.factors).map(|factor| factor.bits).sum();
        let area = OPERAND_LEG * Op::Select.row().cost.area * f64::from(bits) / 32.0;
        let sum = Sum { terms, words: (0..words).map(|_| None).collect() };
        let cost = Cost { area, delay: costs::sum(&sum, all_of(words)).delay };
        self.add(Logic::Product(sum), cost, Range::within(u32::MAX), u32::MAX)
    }

    fn add_sum(&mut self, terms: Vec<Summand>, words: usize) -> Operand {
        let sum = Sum { terms, words: (0..words).map(|_| None).collect() };
        let cost = costs::sum(&sum, all_of(words));
        self.add(Logic::Sum(sum), cost, Range::within(u32::MAX), u32::MAX)
    }

    /// A sum's words, as the terms that make it up.
    fn words_of(&mut self, whole: Operand, words: usize) -> std::vec::IntoIter<Summand> {
        let Operand::Step(sum) = whole else { unreachable!("a sum is a node") };
        let mut part = |word| match words {
            1 => whole,
            _ => self.add(
                Logic::Word { sum, word },
                Cost::default(),
                Range::within(u32::MAX),
                u32::MAX,
            ),
        };
        Vec::from_iter((0..words as u32).map(|index| term(word(part(index)), 32 * index)))
            .into_iter()
    }
}

/// Of two variables. One by a constant is a few rows of a sum.
pub fn is_product(term: &Summand) -> bool {
    term.factors.len() > 1 && term.factors.iter().all(|factor| constant(factor.operand).is_none())
}

fn word(operand: Operand) -> Factor {
    Factor { operand, bits: 32, signed: false, ones: u32::MAX }
}

fn term(factor: Factor, shift: u32) -> Summand {
    Summand { factors: [factor].into_iter().collect(), shift, negative: false }
}

fn all_of(words: usize) -> u128 {
    u128::MAX >> (128 - 32 * words)
}
