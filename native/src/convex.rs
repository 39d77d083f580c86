//! Exact enumeration of the convex subgraphs of a DAG under input and output limits.
//!
//! Nodes are decided from the last to the first. The *frontier* holds the undecided nodes that
//! feed the subgraph so far. Its highest node is either absorbed or fixed as an input; before
//! that, any higher node may start a new output. Every subgraph arises from exactly one sequence
//! of such decisions.
//!
//! A subgraph is convex exactly when none of its nodes is an ancestor of one of its inputs. So
//! fixing an input forces its ancestors on the frontier to be inputs too, which both guarantees
//! convexity and runs into the input limit early.

use fixedbitset::FixedBitSet;

use crate::stopping;

/// A limit on inputs and outputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ports {
    pub inputs: usize,
    pub outputs: usize,
}

/// A graph whose nodes are numbered in topological order.
pub struct Dag {
    predecessors: Vec<Vec<u32>>,
    successor_count: Vec<u32>,
    /// `u32::MAX` for a node that escapes.
    last_successor: Vec<u32>,
    /// One bit for the forbidden node at the end of a fixed path back from each node. Paths to
    /// different bits never meet, and each path from a subgraph crosses one of its inputs.
    anchor: Vec<u64>,
    allowed: FixedBitSet,
    ancestors: Vec<FixedBitSet>,
}

impl Dag {
    /// A node that is not `allowed` joins no subgraph. One that `escapes` has a use outside the
    /// graph. Every allowed node must escape or have a successor.
    pub fn new(mut predecessors: Vec<Vec<u32>>, allowed: &[bool], escapes: &[bool]) -> Self {
        let size = predecessors.len();
        let mut successor_count: Vec<u32> = escapes.iter().map(|&used| used.into()).collect();
        let mut last_successor: Vec<u32> =
            escapes.iter().map(|&used| if used { u32::MAX } else { 0 }).collect();
        let mut ancestors: Vec<FixedBitSet> = Vec::with_capacity(size);
        for (node, direct) in predecessors.iter_mut().enumerate() {
            direct.sort_unstable();
            direct.dedup();
            let mut all = FixedBitSet::with_capacity(node);
            for &predecessor in direct.iter() {
                successor_count[predecessor as usize] += 1;
                let last = &mut last_successor[predecessor as usize];
                *last = (node as u32).max(*last);
                all.insert(predecessor as usize);
                all.union_with(&ancestors[predecessor as usize]);
            }
            ancestors.push(all);
        }
        let anchor = anchors(&predecessors, allowed);
        let mut allowed: FixedBitSet = (0..size).filter(|&node| allowed[node]).collect();
        allowed.grow(size);
        Dag { predecessors, successor_count, last_successor, anchor, allowed, ancestors }
    }

    pub fn predecessors(&self, node: u32) -> &[u32] {
        &self.predecessors[node as usize]
    }

    fn is_ancestor(&self, ancestor: u32, node: u32) -> bool {
        self.ancestors[node as usize].contains(ancestor as usize)
    }
}

/// Each node continues the path of the predecessor that has passed it on the least, which spreads
/// the anchors out.
fn anchors(predecessors: &[Vec<u32>], allowed: &[bool]) -> Vec<u64> {
    let mut anchor: Vec<u64> = Vec::with_capacity(allowed.len());
    let mut branches = vec![0u32; allowed.len()];
    let mut fresh = 1u64;
    for (node, direct) in predecessors.iter().enumerate() {
        let parent = direct
            .iter()
            .map(|&source| source as usize)
            .min_by_key(|&source| (anchor[source] == 0, branches[source]));
        anchor.push(match parent {
            _ if !allowed[node] => {
                fresh = fresh.rotate_left(1);
                fresh
            }
            Some(parent) => {
                branches[node] = branches[parent];
                branches[parent] += 1;
                anchor[parent]
            }
            None => 0,
        });
    }
    anchor
}

/// A convex subgraph, as the enumeration reports it.
#[derive(Clone, Default)]
pub struct Subgraph {
    /// In descending order.
    pub nodes: Vec<u32>,
    pub inputs: Vec<u32>,
    pub outputs: Vec<u32>,
}

/// Ways to enumerate less than everything.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub max_size: usize,
    /// For each node, the only nodes that may start a further output beside it.
    pub partners: Option<&'a [FixedBitSet]>,
    /// How many nodes may be visited, and listed in subgraphs, before giving up.
    pub work: u64,
}

impl Scope<'_> {
    pub const EVERYTHING: Scope<'static> =
        Scope { max_size: usize::MAX, partners: None, work: u64::MAX };
}

/// The enumeration reached its limit on work.
#[derive(Debug, PartialEq, Eq)]
pub struct OutOfWork;

/// Calls `visit` on each convex subgraph. It returns the work that it wants charged.
/// The result is the work that is left.
pub fn enumerate(
    dag: &Dag,
    ports: Ports,
    mut scope: Scope,
    visit: impl FnMut(&Subgraph) -> u64,
) -> Result<u64, OutOfWork> {
    let mut cones = vec![Vec::new(); dag.predecessors.len()];
    if ports.outputs > 1 {
        let keep = |cone: &Subgraph| {
            cones[cone.outputs[0] as usize].push(cone.clone());
            cone.nodes.len() as u64
        };
        scope.work = Walk::run(dag, Ports { outputs: 1, ..ports }, scope, &[], keep)?;
    }
    Walk::run(dag, ports, scope, &cones, visit)
}

pub fn count(dag: &Dag, ports: Ports) -> u64 {
    let mut total = 0;
    let tally = |_: &Subgraph| {
        total += 1;
        0
    };
    enumerate(dag, ports, Scope::EVERYTHING, tally).expect("the work is unlimited");
    total
}

const WORD: usize = usize::BITS as usize;

#[derive(Clone, Copy)]
struct Undecided {
    node: u32,
    /// It has a successor outside, so it will be an input or an output.
    needs_port: bool,
}

struct Walk<'a, Visit> {
    dag: &'a Dag,
    ports: Ports,
    scope: Scope<'a>,
    /// For each node, the subgraphs whose only output it is.
    cones: &'a [Vec<Subgraph>],
    visit: Visit,
    subgraph: Subgraph,
    /// The frontier of each level of recursion, ascending, one after the other.
    frontiers: Vec<Undecided>,
    uses_inside: Vec<u32>,
}

impl<'a, Visit: FnMut(&Subgraph) -> u64> Walk<'a, Visit> {
    fn run(
        dag: &'a Dag,
        ports: Ports,
        scope: Scope<'a>,
        cones: &'a [Vec<Subgraph>],
        visit: Visit,
    ) -> Result<u64, OutOfWork> {
        let size = dag.predecessors.len();
        let (subgraph, frontiers, uses_inside) = (Subgraph::default(), Vec::new(), vec![0; size]);
        let mut walk = Walk { dag, ports, scope, cones, visit, subgraph, frontiers, uses_inside };
        walk.extend(0, size as u32)?;
        Ok(walk.scope.work)
    }

    /// Makes every further decision, given `frontiers[start..]` and that all nodes from `decided`
    /// up are settled.
    fn extend(&mut self, start: usize, decided: u32) -> Result<(), OutOfWork> {
        let highest = self.frontiers[start..].last().copied();
        let has_room = self.subgraph.nodes.len() < self.scope.max_size;
        if has_room && self.subgraph.outputs.len() < self.ports.outputs {
            self.start_outputs(start, highest.map_or(0, |output| output.node + 1), decided)?;
        }
        let Some(highest @ Undecided { node, .. }) = highest else {
            if self.subgraph.nodes.is_empty() {
                return Ok(());
            }
            let work = (self.visit)(&self.subgraph);
            return self.charge(work);
        };
        self.frontiers.pop();
        if has_room {
            self.absorb(start, node)?;
        }
        if self.subgraph.inputs.len() < self.ports.inputs {
            let checkpoint = self.copy_frontier(start);
            if self.fix_input(checkpoint.0, node) && self.has_ports(checkpoint.0) {
                self.extend(checkpoint.0, node)?;
            }
            self.roll_back(checkpoint);
        }
        self.frontiers.push(highest);
        Ok(())
    }

    /// Tries each node in `from..to` as a new output.
    fn start_outputs(&mut self, start: usize, from: u32, to: u32) -> Result<(), OutOfWork> {
        let (from, to) = (from as usize, to as usize);
        let words = from / WORD..to.div_ceil(WORD);
        self.charge(words.len() as u64 / 4)?;
        let is_last =
            self.ports.outputs > 1 && self.subgraph.outputs.len() + 1 == self.ports.outputs;
        let stands_apart = is_last && self.frontiers.len() == start;
        for word in words {
            let mut open = self.open_nodes(word);
            while open != 0 {
                let node = word * WORD + open.trailing_zeros() as usize;
                open &= open - 1;
                // With no frontier there, a node that is used inside is an input.
                if !(from..to).contains(&node) || self.uses_inside[node] > 0 {
                    continue;
                }
                if stands_apart {
                    self.finish_with_cones(node as u32)?;
                } else {
                    self.absorb(start, node as u32)?;
                }
            }
        }
        Ok(())
    }

    /// With an empty frontier and one output left, the rest can only be one of `output`'s cones.
    /// Most subgraphs end this way, and the list is several times quicker than the walk.
    #[inline(always)]
    fn finish_with_cones(&mut self, output: u32) -> Result<(), OutOfWork> {
        let (nodes, inputs) = (self.subgraph.nodes.len(), self.subgraph.inputs.len());
        let cones = &self.cones[output as usize];
        let mut work = 1 + cones.len() as u64 / 2;
        self.subgraph.outputs.push(output);
        for cone in cones {
            let fresh =
                || cone.inputs.iter().filter(|&&input| self.uses_inside[input as usize] == 0);
            if inputs + fresh().count() <= self.ports.inputs
                && nodes + cone.nodes.len() <= self.scope.max_size
            {
                self.subgraph.inputs.extend(fresh());
                cone.nodes.iter().for_each(|&node| self.subgraph.nodes.push(node));
                work += (self.visit)(&self.subgraph);
                self.subgraph.nodes.truncate(nodes);
                self.subgraph.inputs.truncate(inputs);
            }
        }
        self.subgraph.outputs.pop();
        self.charge(work)
    }

    /// One word of the set of nodes that could still join without breaking convexity.
    fn open_nodes(&self, word: usize) -> usize {
        let bits = |set: &FixedBitSet| set.as_slice().get(word).copied().unwrap_or(0);
        let union = |sets: &[FixedBitSet], nodes: &[u32]| {
            nodes.iter().fold(0, |all, &node| all | bits(&sets[node as usize]))
        };
        let near = match self.scope.partners {
            Some(partners) if !self.subgraph.outputs.is_empty() => {
                union(partners, &self.subgraph.outputs)
            }
            _ => usize::MAX,
        };
        bits(&self.dag.allowed) & near & !union(&self.dag.ancestors, &self.subgraph.inputs)
    }

    fn absorb(&mut self, start: usize, node: u32) -> Result<(), OutOfWork> {
        self.charge(2)?;
        // All its successors are settled, so whether it is an output is known for good.
        let is_output = self.uses_inside[node as usize] < self.dag.successor_count[node as usize];
        if is_output && self.subgraph.outputs.len() == self.ports.outputs {
            return Ok(());
        }
        self.subgraph.outputs.extend(is_output.then_some(node));
        let predecessors = self.dag.predecessors(node);
        let checkpoint = self.copy_frontier(start);
        self.charge((checkpoint.0 - start) as u64 / 2)?;
        if predecessors.iter().rev().all(|&source| self.meet(checkpoint.0, source, node))
            && self.has_ports(checkpoint.0)
        {
            predecessors.iter().for_each(|&used| self.uses_inside[used as usize] += 1);
            self.subgraph.nodes.push(node);
            self.extend(checkpoint.0, node)?;
            self.subgraph.nodes.pop();
            predecessors.iter().for_each(|&used| self.uses_inside[used as usize] -= 1);
        }
        self.subgraph.outputs.pop_if(|_| is_output);
        self.roll_back(checkpoint);
        Ok(())
    }

    /// Whether there are ports for all that is sure to need one.
    #[inline(always)]
    fn has_ports(&self, start: usize) -> bool {
        let Subgraph { inputs, outputs, .. } = &self.subgraph;
        let (mut promised, mut anchors) = (0, 0);
        for undecided in &self.frontiers[start..] {
            promised += usize::from(undecided.needs_port);
            anchors |= self.dag.anchor[undecided.node as usize];
        }
        if anchors != 0 {
            inputs.iter().for_each(|&input| anchors &= !self.dag.anchor[input as usize]);
        }
        inputs.len() + anchors.count_ones() as usize <= self.ports.inputs
            && inputs.len() + outputs.len() + promised <= self.ports.inputs + self.ports.outputs
    }

    /// Records that `node` feeds the subgraph at `user`. False if that needs too many inputs.
    #[inline(always)]
    fn meet(&mut self, start: usize, node: u32, user: u32) -> bool {
        if self.uses_inside[node as usize] > 0 {
            return true;
        }
        // This is its first use inside, so any higher successor has been left out.
        let needs_port = self.dag.last_successor[node as usize] > user;
        if !self.dag.allowed.contains(node as usize)
            || needs_port && self.subgraph.outputs.len() == self.ports.outputs
            || self.subgraph.inputs.iter().any(|&input| self.dag.is_ancestor(node, input))
        {
            return self.subgraph.inputs.len() < self.ports.inputs && self.fix_input(start, node);
        }
        let mut place = self.frontiers.len();
        self.frontiers.push(Undecided { node, needs_port });
        while place > start && self.frontiers[place - 1].node > node {
            self.frontiers.swap(place - 1, place);
            place -= 1;
        }
        true
    }

    /// Starts the next level's frontier as a copy. Returns what `roll_back` needs.
    #[inline(always)]
    fn copy_frontier(&mut self, start: usize) -> (usize, usize) {
        let end = self.frontiers.len();
        // A frontier is a few nodes, for which a loop beats `memcpy`.
        for index in start..end {
            self.frontiers.push(self.frontiers[index]);
        }
        (end, self.subgraph.inputs.len())
    }

    /// Makes inputs of `node` and of its ancestors on the frontier. False if they are too many.
    #[inline(always)]
    fn fix_input(&mut self, start: usize, node: u32) -> bool {
        self.subgraph.inputs.push(node);
        let mut kept = start;
        for index in start..self.frontiers.len() {
            let other = self.frontiers[index];
            if self.dag.is_ancestor(other.node, node) {
                self.subgraph.inputs.push(other.node);
            } else {
                self.frontiers[kept] = other;
                kept += 1;
            }
        }
        self.frontiers.truncate(kept);
        self.subgraph.inputs.len() <= self.ports.inputs
    }

    fn roll_back(&mut self, (frontiers, inputs): (usize, usize)) {
        self.frontiers.truncate(frontiers);
        self.subgraph.inputs.truncate(inputs);
    }

    fn charge(&mut self, work: u64) -> Result<(), OutOfWork> {
        let left = self.scope.work.checked_sub(work).ok_or(OutOfWork)?;
        if (left ^ self.scope.work) >> 16 != 0 {
            stopping::check();
        }
        self.scope.work = left;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A source, `length` allowed nodes in a row, and a sink.
    fn chain(length: u32) -> Dag {
        let predecessors = (0..length + 2).map(|node| node.checked_sub(1).into_iter().collect());
        let allowed: Vec<bool> = (0..length + 2).map(|node| (1..=length).contains(&node)).collect();
        Dag::new(predecessors.collect(), &allowed, &vec![false; allowed.len()])
    }

    #[test]
    fn a_chain_has_one_subgraph_per_interval() {
        // Two separate intervals are not convex, however many ports there are.
        assert_eq!(count(&chain(100), Ports { inputs: 4, outputs: 2 }), 100 * 101 / 2);
    }

    #[test]
    fn running_out_of_work_is_reported() {
        let scope = Scope { work: 50, ..Scope::EVERYTHING };
        let ports = Ports { inputs: 2, outputs: 1 };
        assert_eq!(enumerate(&chain(100), ports, scope, |_| 0), Err(OutOfWork));
    }
}
