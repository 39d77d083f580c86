//! Arranges an instruction's steps as hardware would have them: wide sums, and balanced trees.

use super::bits::{Range, Ranges, low_bits, wanted_bits};
use super::costs::{self, Position};
use super::multiplier::is_product;
use super::sums::{Sum, Sums};
use super::{Cost, TableShape};
use crate::instruction::{Instruction, Operand, Step};
use crate::operation::Op;

/// Here `Operand::Step` is the number of an earlier node.
pub enum Logic {
    Operator(Step),
    Sum(Sum),
    /// One pass of the shared multiplier: a product, and then its addends.
    Product(Sum),
    /// One word of a sum that has several.
    Word {
        sum: u32,
        word: u32,
        bits: u32,
    },
}

/// One block of logic, with its area and delay.
pub struct NetlistNode {
    pub logic: Logic,
    pub cost: Cost,
    /// The bits that a register for it holds.
    pub live: u64,
    range: Range,
    ready: f64,
}

impl NetlistNode {
    /// Its value is the sign extension of this many low bits.
    pub fn signed_bits(&self) -> u32 {
        self.range.signed_bits
    }
}

impl Logic {
    pub fn fold_operands<T>(&self, start: T, mut fold: impl FnMut(T, Operand) -> T) -> T {
        match self {
            Logic::Operator(step) => step.operands.into_iter().fold(start, fold),
            Logic::Sum(sum) | Logic::Product(sum) => {
                let factors = sum.terms.iter().flat_map(|term| &term.factors);
                factors.map(|factor| factor.operand).fold(start, fold)
            }
            Logic::Word { sum, .. } => fold(start, Operand::Step(*sum)),
        }
    }

    /// Folds over the nodes that it reads.
    pub fn fold_sources<T>(&self, start: T, mut fold: impl FnMut(T, usize) -> T) -> T {
        self.fold_operands(start, |folded, operand| match operand {
            Operand::Step(node) => fold(folded, node as usize),
            _ => folded,
        })
    }
}

/// A datapath as blocks of logic, each of which reads only earlier ones.
#[derive(Default)]
pub struct Netlist {
    pub nodes: Vec<NetlistNode>,
    pub outputs: Vec<Operand>,
    /// The latency of the shared multiplier, if its products are made there.
    pub multiplier_cycles: Option<u32>,
    /// The inputs of which more than 32 bits are read.
    pub(super) wide_inputs: Vec<u32>,
}

impl Netlist {
    pub fn new(
        instruction: &Instruction,
        immediate_bits: u32,
        tables: &[TableShape],
        multiplier_cycles: Option<u32>,
    ) -> Self {
        let count = instruction.steps.len();
        let ranges = Ranges::new(instruction, immediate_bits, tables);
        let sums = Sums::new(instruction, &ranges);
        let mut builder = Builder {
            steps: &instruction.steps,
            tables,
            ranges: &ranges,
            wanted: wanted_bits(instruction),
            wider_sum: wider_sums(instruction, &sums),
            sums,
            built: vec![None; count],
            netlist: Netlist {
                nodes: Vec::with_capacity(count),
                outputs: Vec::new(),
                multiplier_cycles,
                wide_inputs: instruction.wide_inputs().collect(),
            },
        };
        let outputs = instruction.outputs.iter().map(|&step| builder.build(Operand::Step(step)));
        let outputs = outputs.collect();
        Netlist { outputs, ..builder.netlist }
    }

    pub(super) fn add(&mut self, logic: Logic, cost: Cost, range: Range, live: u64) -> Operand {
        let start = logic.fold_sources(0.0, |start: f64, node| start.max(self.nodes[node].ready));
        self.nodes.push(NetlistNode { logic, cost, live, range, ready: start + cost.delay });
        Operand::Step(self.nodes.len() as u32 - 1)
    }

    pub fn area(&self) -> f64 {
        self.nodes.iter().map(|node| node.cost.area).sum()
    }

    /// For each output, 32 if the rest is zeros or copies of its sign, and otherwise 64.
    pub fn result_bits(&self) -> impl Iterator<Item = u32> {
        self.outputs.iter().map(|&output| match output {
            Operand::Step(node) => {
                let Range { ones, signed_bits, .. } = self.nodes[node as usize].range;
                if ones >> 32 == 0 || signed_bits <= 32 { 32 } else { 64 }
            }
            _ => unreachable!("every output is a node"),
        })
    }

    /// The longest path, without registers.
    pub fn delay(&self) -> f64 {
        self.nodes.iter().map(|node| node.ready).fold(0.0, f64::max)
    }
}

/// For each step that is a lower word of a sum that is needed anyway, that sum's top step.
fn wider_sums(instruction: &Instruction, sums: &Sums) -> Vec<Option<u32>> {
    let mut wider = vec![None; instruction.steps.len()];
    if !sums.has_overflows() {
        return wider;
    }
    let mut needed = vec![false; wider.len()];
    instruction.outputs.iter().for_each(|&step| needed[step as usize] = true);
    for (index, step) in instruction.steps.iter().enumerate().rev() {
        if needed[index] && wider[index].is_none() {
            let logic = sums.ending_in(index as u32).map_or(Logic::Operator(*step), Logic::Sum);
            logic.fold_sources((), |(), source| needed[source] = true);
            if let Logic::Sum(sum) = logic {
                for &word in sum.words.iter().rev().skip(1).flatten() {
                    wider[word as usize].get_or_insert(index as u32);
                }
            }
        }
    }
    wider
}

struct Builder<'a> {
    steps: &'a [Step],
    tables: &'a [TableShape],
    ranges: &'a Ranges,
    sums: Sums<'a>,
    wanted: Vec<u64>,
    wider_sum: Vec<Option<u32>>,
    built: Vec<Option<Operand>>,
    netlist: Netlist,
}

impl Builder<'_> {
    /// The node for an operand of the instruction.
    fn build(&mut self, operand: Operand) -> Operand {
        let Operand::Step(index) = operand else { return operand };
        let at = index as usize;
        // Tried once only: if the wider sum needs this very word, the word gets logic of its own.
        if let Some(top) = self.wider_sum[at].take() {
            self.build(Operand::Step(top));
        }
        if let Some(node) = self.built[at] {
            return node;
        }
        let step = self.steps[at];
        let node = match self.sums.ending_in(index) {
            Some(sum) => self.build_sum(sum, at),
            None if matches!(step.op.family(), Op::And | Op::Or | Op::Xor) => self.build_tree(at),
            None => {
                let operands = step.operands.map(|operand| self.build(operand));
                self.built[at]
                    .unwrap_or_else(|| self.add_operator(Step { operands, ..step }, at, true))
            }
        };
        *self.built[at].get_or_insert(node)
    }

    fn build_sum(&mut self, mut sum: Sum, top: usize) -> Operand {
        for factor in sum.terms.iter_mut().flat_map(|term| &mut term.factors) {
            factor.operand = self.build(factor.operand);
        }
        if let Some(node) = self.built[top] {
            return node;
        }
        let (words, range) = (sum.words.clone(), self.ranges.of_step(top as u32));
        let width = sum.word_bits;
        let uses = words.iter().flatten().map(|&step| self.sums.uses[step as usize]).max();
        let live = words.iter().rev().fold(0, |above, step| {
            above << width | u128::from(step.map_or(0, |step| self.live(step)))
        });
        let whole = if self.netlist.multiplier_cycles.is_some() && sum.terms.iter().any(is_product)
        {
            self.netlist.add_passes(sum)
        } else {
            let cost = costs::driving(costs::sum(&sum, live), uses.unwrap_or(1));
            self.netlist.add(Logic::Sum(sum), cost, range, 0)
        };
        let last = self.netlist.nodes.last_mut().expect("it was just added");
        (last.range, last.live) = (range, live as u64 & low_bits(width));
        if words.len() == 1 {
            return whole;
        }
        let sum = self.netlist.nodes.len() as u32 - 1;
        for (word, step) in (0..).zip(words) {
            if let Some(step) = step.filter(|&step| self.built[step as usize].is_none()) {
                let range = self.ranges.of_step(step);
                let node = self.netlist.add(
                    Logic::Word { sum, word, bits: width },
                    Cost::default(),
                    range,
                    self.live(step),
                );
                self.built[step as usize] = Some(node);
            }
        }
        self.built[top].expect("a sum's top word is its step")
    }

    /// Joins the two earliest terms until one is left, which gives the fastest tree.
    fn build_tree(&mut self, root: usize) -> Operand {
        let op = self.steps[root].op;
        let (mut pending, mut terms) = (self.steps[root].used().to_vec(), Vec::new());
        while let Some(operand) = pending.pop() {
            match self.sums.sole_use(operand, op.width()) {
                Some((inner, same)) if same == op.family() => {
                    pending.extend(self.steps[inner as usize].used())
                }
                _ => terms.push(self.build(operand)),
            }
        }
        if let Some(node) = self.built[root] {
            return node;
        }
        terms.sort_by(|&a, &b| self.ready(b).total_cmp(&self.ready(a)));
        while let [.., second, first] = terms[..] {
            terms.truncate(terms.len() - 2);
            let joined = self.add_operator(Step::new(op, [first, second]), root, terms.is_empty());
            let place = terms.partition_point(|&term| self.ready(term) >= self.ready(joined));
            terms.insert(place, joined);
        }
        terms[0]
    }

    /// Adds an operator that yields step `index`, or else a part of it.
    fn add_operator(&mut self, step: Step, index: usize, is_whole: bool) -> Operand {
        let width = step.op.row().operand_width;
        let operands = step.operands.map(|operand| match operand {
            Operand::Step(node) => self.netlist.nodes[node as usize].range.cut_to(width),
            _ => self.ranges.of(operand, width),
        });
        let range = Range::of_step(&step, operands, self.tables);
        let is_logic = |&operand| self.ready(operand) > Op::And.row().cost.delay;
        let position = match self.steps.len() {
            1 => Position::Alone,
            _ if step.used().iter().any(is_logic) => Position::AfterLogic,
            _ => Position::First,
        };
        let live = self.wanted[index] & range.ones;
        let cost = costs::operator(self.tables, &step, operands, live, position);
        let uses = if is_whole { self.sums.uses[index] } else { 1 };
        self.netlist.add(Logic::Operator(step), costs::driving(cost, uses), range, live)
    }

    /// The bits of a step that can be 1 and that something other than a carry needs.
    fn live(&self, step: u32) -> u64 {
        let bits = self.wanted[step as usize] & self.ranges.of_step(step).ones;
        if self.sums.uses[step as usize] > 0 { bits } else { 0 }
    }

    fn ready(&self, operand: Operand) -> f64 {
        match operand {
            Operand::Step(node) => self.netlist.nodes[node as usize].ready,
            _ => 0.0,
        }
    }
}
