//! List scheduling of one basic block on a core that issues several operations in a cycle.

use std::cmp::Reverse;

/// How many operations may be under way at once: in all, and of each scarcer kind.
#[derive(Clone, Copy)]
#[cfg_attr(feature = "python", derive(pyo3::FromPyObject))]
pub struct Issue {
    pub width: u32,
    pub multipliers: u32,
    pub memory_ports: u32,
    pub custom: u32,
}

/// A kind of functional unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Unit {
    Alu,
    Multiplier,
    Memory,
    Custom,
}

const UNITS: usize = 4;
/// Every slot has an ALU, so that unit's count is the count of slots.
const SLOT: usize = Unit::Alu as usize;

impl Issue {
    fn capacities(&self) -> [u32; UNITS] {
        [self.width, self.multipliers, self.memory_ports, self.custom]
    }
}

/// One machine instruction, as the scheduler sees it.
#[derive(Clone, Copy)]
#[cfg_attr(feature = "python", derive(pyo3::FromPyObject))]
pub struct Task {
    pub unit: Unit,
    /// How long it holds its slot and its unit. A task of no cycles only joins dependences.
    pub cycles: u32,
    /// From its start until its result can be read.
    pub latency: u32,
}

/// An earlier task, and the least number of cycles from its start to that of the dependent one.
pub type Dependence = (u32, u32);

/// A basic block: its tasks, and the dependences between them.
#[derive(Default)]
pub struct Block {
    tasks: Vec<Task>,
    dependences: Vec<Dependence>,
    /// Where each task's dependences end.
    ends: Vec<usize>,
}

impl Block {
    pub fn push(&mut self, task: Task, after: impl IntoIterator<Item = Dependence>) -> u32 {
        self.tasks.push(task);
        self.dependences.extend(after);
        self.ends.push(self.dependences.len());
        self.tasks.len() as u32 - 1
    }

    /// Adds a branch or a call, which issues in the last cycle of the others or later.
    pub fn close(&mut self, task: Task, after: impl IntoIterator<Item = Dependence>) -> u32 {
        let issuing = (0..).zip(&self.tasks).filter(|(_, task)| task.cycles > 0);
        self.dependences.extend(issuing.map(|(at, task)| (at, task.cycles - 1)));
        self.push(task, after)
    }

    pub fn tasks(&self) -> &[Task] {
        &self.tasks
    }

    fn after(&self, task: usize) -> &[Dependence] {
        &self.dependences
            [task.checked_sub(1).map_or(0, |earlier| self.ends[earlier])..self.ends[task]]
    }

    /// For each task, the longest chain from its start to the block's end.
    fn heights(&self) -> Vec<u32> {
        let mut heights: Vec<u32> = self.tasks.iter().map(|task| task.latency).collect();
        for task in (0..heights.len()).rev() {
            for &(earlier, delay) in self.after(task) {
                heights[earlier as usize] = heights[earlier as usize].max(heights[task] + delay);
            }
        }
        heights
    }

    /// For each unit, the cycles for which it is held. Every task holds a slot.
    fn loads(&self) -> [u32; UNITS] {
        let mut loads = [0; UNITS];
        self.tasks.iter().for_each(|task| held(task).for_each(|unit| loads[unit] += task.cycles));
        loads
    }

    /// The cycles until every task has issued and every result is ready.
    ///
    /// Two orders are tried: longest chain first, and as written. Each schedule is then packed
    /// against its end and against its start again, which closes most of the holes that it left.
    pub fn length(&self, issue: &Issue) -> u32 {
        let heights = self.heights();
        let busy = self.loads().into_iter().zip(issue.capacities()).map(|(a, b)| a.div_ceil(b));
        let bound = busy.chain(heights.iter().copied()).max().unwrap_or(0);
        let written: Vec<usize> = (0..self.tasks.len()).collect();
        let mut urgent = written.clone();
        urgent.sort_by_key(|&task| Reverse(heights[task]));
        let mut best = u32::MAX;
        for mut order in [urgent, written] {
            for is_packed in [false, true] {
                let (starts, length) = self.forwards(&order, issue);
                best = best.min(length);
                if best == bound {
                    return best;
                }
                if !is_packed {
                    order.sort_by_key(|&task| Reverse((starts[task], task)));
                    let leads = self.backwards(&order, issue);
                    order.sort_by_key(|&task| (Reverse(leads[task]), task));
                }
            }
        }
        best
    }

    /// Starts each task in turn as early as it can. Gives the starts and the length.
    fn forwards(&self, order: &[usize], issue: &Issue) -> (Vec<u32>, u32) {
        let (mut table, mut starts, mut length) =
            (ReservationTable::new(issue), vec![0; order.len()], 0);
        for &task in order {
            let ready =
                self.after(task).iter().map(|&(earlier, delay)| starts[earlier as usize] + delay);
            starts[task] = table.reserve(&self.tasks[task], ready.max().unwrap_or(0));
            length = length.max(starts[task] + self.tasks[task].latency);
        }
        (starts, length)
    }

    /// Starts each task in turn as late as it can. Gives how long before the end that is.
    fn backwards(&self, order: &[usize], issue: &Issue) -> Vec<u32> {
        let mut table = ReservationTable::new(issue);
        let mut leads: Vec<u32> = self.tasks.iter().map(|task| task.latency).collect();
        for &index in order {
            let task = &self.tasks[index];
            leads[index] = table.reserve(task, leads[index] - task.cycles) + task.cycles;
            for &(earlier, delay) in self.after(index) {
                leads[earlier as usize] = leads[earlier as usize].max(leads[index] + delay);
            }
        }
        leads
    }
}

fn held(task: &Task) -> impl Iterator<Item = usize> {
    std::iter::once(SLOT).chain((task.unit != Unit::Alu).then_some(task.unit as usize))
}

/// What is still free in each cycle.
struct ReservationTable {
    capacities: [u32; UNITS],
    free: Vec<[u32; UNITS]>,
    /// For each cycle and unit: itself if the unit can be had then, or else a later cycle to try.
    next: Vec<[u32; UNITS]>,
}

impl ReservationTable {
    fn new(issue: &Issue) -> Self {
        ReservationTable { capacities: issue.capacities(), free: Vec::new(), next: Vec::new() }
    }

    fn first_open(&mut self, unit: usize, from: u32) -> u32 {
        let mut cycle = from;
        while let Some(next) = self.next.get(cycle as usize).filter(|row| row[unit] != cycle) {
            let later = self.next.get(next[unit] as usize).map_or(next[unit], |row| row[unit]);
            self.next[cycle as usize][unit] = later;
            cycle = later;
        }
        cycle
    }

    fn reserve(&mut self, task: &Task, earliest: u32) -> u32 {
        if task.cycles == 0 {
            return earliest;
        }
        let unit = task.unit as usize;
        let mut start = self.first_open(unit, earliest);
        while let Some(full) =
            (start + 1..start + task.cycles).find(|&cycle| self.first_open(unit, cycle) != cycle)
        {
            start = self.first_open(unit, full);
        }
        for cycle in self.free.len() as u32..start + task.cycles {
            self.free.push(self.capacities);
            self.next.push([cycle; UNITS]);
        }
        for cycle in start..start + task.cycles {
            let (free, next) = (&mut self.free[cycle as usize], &mut self.next[cycle as usize]);
            held(task).for_each(|unit| free[unit] -= 1);
            for unit in (0..UNITS).filter(|&unit| free[unit] == 0 || free[SLOT] == 0) {
                next[unit] = next[unit].max(cycle + 1);
            }
        }
        start
    }
}
