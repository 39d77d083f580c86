//! Finds where a given instruction fits in a graph.

use arrayvec::ArrayVec;

use super::Boundary;
use super::dataflow::{Dataflow, Source};
use crate::instruction::{Instruction, Operand};
use crate::operation::Op;

/// Symmetric instructions can fail late in very many ways; this bounds the tries at one place.
const TRIES_PER_STEP: usize = 200;

/// One place where the instruction fits.
pub struct Match {
    pub boundary: Boundary,
    pub immediate: u32,
    /// Ascending.
    pub members: Vec<u32>,
}

pub fn find(dataflow: &Dataflow, instruction: &Instruction, immediate_bits: u32) -> Vec<Match> {
    let Some(plan) = plan(instruction) else { return Vec::new() };
    let mut matcher = Matcher {
        dataflow,
        instruction,
        immediate_bits,
        plan,
        bound: vec![None; instruction.inputs + instruction.steps.len() + 1],
        trail: Vec::new(),
        tries: 0,
        found: Vec::new(),
    };
    for node in 0..dataflow.nodes.len() as u32 {
        crate::stopping::check();
        matcher.tries = TRIES_PER_STEP * instruction.steps.len();
        matcher.place(0, node);
    }
    matcher.found
}

/// A step to match. If no earlier one reads it, it is sought among the users of `anchor`.
#[derive(Clone, Copy)]
struct Goal {
    step: u32,
    anchor: Option<Operand>,
}

/// Starts at the first output, and always goes on to a step next to what is already matched.
fn plan(instruction: &Instruction) -> Option<Vec<Goal>> {
    let mut plan: Vec<Goal> = Vec::new();
    let mut known = vec![Operand::Step(instruction.outputs[0])];
    let mut pending = vec![Goal { step: instruction.outputs[0], anchor: None }];
    while plan.len() < instruction.steps.len() {
        let goal = pending.pop().or_else(|| {
            let unknown = (0..)
                .zip(&instruction.steps)
                .filter(|(at, _)| !known.contains(&Operand::Step(*at)));
            let mut anchored = unknown.filter_map(|(step, reader)| {
                let anchor = *reader.used().iter().find(|arg| known.contains(arg))?;
                Some(Goal { step, anchor: Some(anchor) })
            });
            let goal = anchored.next()?;
            known.push(Operand::Step(goal.step));
            Some(goal)
        })?;
        for &operand in instruction.steps[goal.step as usize].used() {
            if matches!(operand, Operand::Input(_) | Operand::Step(_)) && !known.contains(&operand)
            {
                known.push(operand);
                if let Operand::Step(step) = operand {
                    pending.push(Goal { step, anchor: None });
                }
            }
        }
        plan.push(goal);
    }
    Some(plan)
}

struct Matcher<'a> {
    dataflow: &'a Dataflow,
    instruction: &'a Instruction,
    immediate_bits: u32,
    plan: Vec<Goal>,
    /// The node of each input and each step, then the immediate's value.
    bound: Vec<Option<u32>>,
    trail: Vec<usize>,
    tries: usize,
    found: Vec<Match>,
}

impl Matcher<'_> {
    fn slot(&self, operand: Operand) -> usize {
        match operand {
            Operand::Input(index) => index as usize,
            Operand::Step(index) => self.instruction.inputs + index as usize,
            Operand::Constant(_) | Operand::Immediate => self.bound.len() - 1,
        }
    }

    fn node_of(&self, operand: Operand) -> u32 {
        self.bound[self.slot(operand)].expect("the plan has bound it")
    }

    fn advance(&mut self, goal: usize) {
        match self.plan.get(goal) {
            None => self.record(),
            Some(&Goal { step, anchor: None }) => {
                self.place(goal, self.node_of(Operand::Step(step)))
            }
            Some(&Goal { anchor: Some(anchor), .. }) => {
                let users = &self.dataflow.users[self.node_of(anchor) as usize];
                users.iter().for_each(|&user| self.place(goal, user));
            }
        }
    }

    /// Tries `node` as the goal's step, with its operands in each order that the operation allows.
    fn place(&mut self, goal: usize, node: u32) {
        let index = self.plan[goal].step;
        let (step, sources) =
            (&self.instruction.steps[index as usize], &self.dataflow.node(node).sources);
        if self.dataflow.node(node).op != Some(step.op) || self.tries == 0 {
            return;
        }
        self.tries -= 1;
        for swap in 0..=usize::from(step.op.row().commutes) {
            let mark = self.trail.len();
            let mut operands = step.used().iter().enumerate();
            if self.bind(step.op, Operand::Step(index), Source::Node(node))
                && operands
                    .all(|(place, &operand)| self.bind(step.op, operand, sources[place ^ swap]))
            {
                self.advance(goal + 1);
            }
            self.trail.drain(mark..).for_each(|slot| self.bound[slot] = None);
        }
    }

    fn bind(&mut self, reader: Op, operand: Operand, source: Source) -> bool {
        let constant = self.dataflow.constant(source).map(|value| reader.reads_of(value));
        let value = match (operand, source, constant) {
            (Operand::Constant(wanted), _, constant) => return constant == Some(wanted),
            (Operand::Immediate, _, Some(value)) if value >> self.immediate_bits == 0 => {
                value as u32
            }
            (Operand::Input(_) | Operand::Step(_), Source::Node(node), _) => node,
            _ => return false,
        };
        let slot = self.slot(operand);
        if self.bound[slot].is_none() {
            self.bound[slot] = Some(value);
            self.trail.push(slot);
        }
        self.bound[slot] == Some(value)
    }

    fn record(&mut self) {
        let (dataflow, instruction) = (self.dataflow, self.instruction);
        let inputs: Option<ArrayVec<_, _>> =
            self.bound[..instruction.inputs].iter().copied().collect();
        let Some(inputs) = inputs else { return };
        let outputs = instruction.outputs.iter().map(|&step| self.node_of(Operand::Step(step)));
        let boundary = Boundary { inputs, outputs: outputs.collect() };
        let immediate = self.bound[self.slot(Operand::Immediate)].unwrap_or(0);

        let sorted =
            |nodes: &[u32]| nodes.iter().copied().collect::<std::collections::BTreeSet<_>>();
        let block = |&node: &u32| dataflow.node(node).block;
        let is_repeat = self.found.iter().rev().take(64).any(|other| {
            sorted(&other.boundary.outputs) == sorted(&boundary.outputs)
                && sorted(&other.boundary.inputs) == sorted(&boundary.inputs)
        });
        if is_repeat
            || sorted(&boundary.outputs).len() < boundary.outputs.len()
            || boundary.outputs.iter().any(|output| block(output) != block(&boundary.outputs[0]))
            || !dataflow.is_convex(&boundary, &mut 0)
        {
            return;
        }
        let steps =
            (0..instruction.steps.len() as u32).map(|step| self.node_of(Operand::Step(step)));
        let mut members: Vec<u32> = steps.collect();
        // A site's nodes are traced back to its inputs, so none of those may be a step too.
        if members.iter().any(|member| boundary.inputs.contains(member)) {
            return;
        }
        let operands = members.iter().flat_map(|&node| &dataflow.operands[node as usize]).copied();
        let constants =
            operands.filter(|&node| dataflow.is_constant(node) && !boundary.inputs.contains(&node));
        members.extend(constants.collect::<Vec<_>>());
        members.sort_unstable();
        members.dedup();
        self.found.push(Match { boundary, immediate, members });
    }
}
