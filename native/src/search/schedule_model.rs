//! How long the dataflow graph's blocks take on a multi-issue core, with some sites in use.
//! `autoise/model/schedule_model.py` describes the input.

use std::ops::Range;

use crate::issue::{Block, Dependence, Issue, Task, Unit};

/// Machine instructions of one kind that do not depend on each other.
pub struct Stage {
    pub task: Task,
    pub copies: u32,
}

/// The machine instructions for one node in software.
#[cfg_attr(feature = "python", derive(pyo3::FromPyObject))]
pub struct Expansion {
    /// Each waits for the one before.
    pub stages: Vec<Stage>,
    /// The cycles of a branch or call after them, which ends a block of machine code; or 0.
    pub branch: u32,
    /// The branch's further cycles, on average.
    pub extra: f64,
    /// Whether it branches on its first operand, as a select does. A run of those shares one branch.
    pub selects: bool,
}

impl Expansion {
    pub fn latency(&self) -> u32 {
        self.stages.iter().map(|stage| stage.task.latency).sum::<u32>() + self.branch
    }
}

/// What the graph's nodes ask of a multi-issue core, so that its blocks can be scheduled.
#[cfg_attr(feature = "python", derive(pyo3::FromPyObject))]
pub struct ScheduleModel {
    pub issue: Issue,
    /// A new instruction of latency 1.
    pub custom: Task,
    pub works: Vec<Expansion>,
    /// For each node, its place in `works`, and the nodes that it waits for.
    pub work_of: Vec<u32>,
    pub waits: Vec<Vec<u32>>,
    /// For each block, where its nodes end, and what one cycle in it costs over the whole run.
    pub block_ends: Vec<u32>,
    pub cycle_costs: Vec<i64>,
}

/// How a node gets its value.
#[derive(Clone, Copy)]
pub enum Producer<'a> {
    Unneeded,
    Software,
    Site { inputs: &'a [u32], outputs: &'a [u32], latency: u32 },
}

/// The length of one block's schedule.
pub struct BlockLength {
    pub cycles: f64,
    /// How many of them the units for new instructions need.
    pub custom: f64,
}

#[derive(Clone, Copy)]
enum Progress {
    Unseen,
    AwaitingSources,
    /// With the number of its machine block, and the task that gives its value, if any does.
    Issued(Option<(u32, Dependence)>),
}

impl ScheduleModel {
    pub fn nodes(&self, block: usize) -> Range<u32> {
        block.checked_sub(1).map_or(0, |before| self.block_ends[before])..self.block_ends[block]
    }

    pub fn expansion(&self, node: u32) -> &Expansion {
        &self.works[self.work_of[node as usize] as usize]
    }

    pub fn custom_task(&self, latency: u32) -> Task {
        let Task { unit, cycles, latency: least } = self.custom;
        Task { unit, cycles: cycles + latency - 1, latency: least + latency - 1 }
    }

    /// `None` if the sites depend on each other in a cycle.
    pub fn length<'a>(
        &'a self,
        block: usize,
        producer: impl Fn(u32) -> Producer<'a>,
    ) -> Option<BlockLength> {
        let nodes = self.nodes(block);
        let local = |node: &u32| nodes.contains(node).then(|| (node - nodes.start) as usize);
        let mut progress = vec![Progress::Unseen; nodes.len()];
        let mut code = MachineCode::new(self.issue);
        let (mut pending, mut after): (Vec<u32>, _) = (nodes.clone().rev().collect(), Vec::new());
        while let Some(&node) = pending.last() {
            let (producer, at) = (producer(node), (node - nodes.start) as usize);
            let sources = match (producer, progress[at]) {
                (Producer::Unneeded, _) | (_, Progress::Issued(_)) => {
                    pending.pop();
                    continue;
                }
                (Producer::Software, _) => &self.waits[node as usize],
                (Producer::Site { inputs, .. }, _) => inputs,
            };
            // A site with several results may read a node that comes after the first of them.
            let mut is_ready = true;
            after.clear();
            for source in sources.iter().filter_map(local) {
                match progress[source] {
                    Progress::Issued(Some((number, task))) if number == code.number => {
                        after.push(task)
                    }
                    Progress::Issued(_) => {}
                    Progress::Unseen if matches!(progress[at], Progress::Unseen) => {
                        pending.push(nodes.start + source as u32);
                        is_ready = false;
                    }
                    _ => return None,
                }
            }
            progress[at] = Progress::AwaitingSources;
            if !is_ready {
                continue;
            }
            if let Producer::Site { outputs, latency, .. } = producer {
                let result = code.add_custom(self.custom_task(latency), &after);
                for output in outputs.iter().filter_map(local) {
                    progress[output] = Progress::Issued(Some((code.number, result)));
                }
            } else {
                let result = code.add(self.expansion(node), sources.first().copied(), &mut after);
                progress[at] = Progress::Issued(result.map(|result| (code.number, result)));
            }
        }
        code.end_block();
        Some(code.length)
    }
}

/// The blocks of machine code that one block of the graph becomes: selects and calls split it.
struct MachineCode {
    issue: Issue,
    block: Block,
    number: u32,
    /// What the latest branch tested, if it was a select's.
    condition: Option<u32>,
    length: BlockLength,
}

impl MachineCode {
    fn new(issue: Issue) -> Self {
        let length = BlockLength { cycles: 0.0, custom: 0.0 };
        MachineCode { issue, block: Block::default(), number: 0, condition: None, length }
    }

    fn add_custom(&mut self, task: Task, after: &[Dependence]) -> Dependence {
        self.length.custom += f64::from(task.cycles) / f64::from(self.issue.custom);
        (self.block.push(task, after.iter().copied()), task.latency)
    }

    fn add(
        &mut self,
        expansion: &Expansion,
        first_operand: Option<u32>,
        after: &mut Vec<Dependence>,
    ) -> Option<Dependence> {
        for &Stage { task, copies } in &expansion.stages {
            let first = self.block.tasks().len() as u32;
            (0..copies).for_each(|_| _ = self.block.push(task, after.iter().copied()));
            after.clear();
            after.extend((first..first + copies).map(|copy| (copy, task.latency)));
        }
        let plain = |cycles| Task { unit: Unit::Alu, cycles, latency: cycles };
        let condition = first_operand.filter(|_| expansion.selects);
        let shares_branch = condition.is_some() && condition == self.condition;
        if expansion.branch > 0 && !(shares_branch && self.block.tasks().is_empty()) {
            self.condition = condition;
            self.length.cycles += expansion.extra;
            self.block.close(plain(expansion.branch), after.drain(..));
            self.end_block();
        }
        match after[..] {
            [] => None,
            [only] => Some(only),
            _ => Some((self.block.push(plain(0), after.drain(..)), 0)),
        }
    }

    fn end_block(&mut self) {
        self.length.cycles += f64::from(std::mem::take(&mut self.block).length(&self.issue));
        self.number += 1;
    }
}
