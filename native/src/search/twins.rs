//! Large candidates with several results, found from cones that have the same inputs.
//!
//! The two halves of a wide product are such twins. They are found in blocks of any size, and even
//! where the compiler shared their inner nodes with other code.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::cones::{Cuts, Leaves};
use super::dataflow::{Dataflow, Tracer};
use super::{Boundary, CLASSIFY_WORK};
use crate::convex::Ports;

/// How many of the operations that consume their results twins may take in.
const GROWTH_STEPS: usize = 4;

pub fn enumerate(
    dataflow: &Dataflow,
    cuts: &Cuts,
    block: usize,
    ports: Ports,
    mut work: u64,
) -> Vec<Boundary> {
    let mut tracer = Tracer::new(dataflow);
    let mut seen = FxHashSet::default();
    let mut found = Vec::new();
    for seed in seeds(dataflow, cuts, block, ports) {
        crate::stopping::check();
        let mut pending = vec![(seed, GROWTH_STEPS)];
        while let Some((twins, steps)) = pending.pop() {
            if !seen.insert(twins.clone()) || !dataflow.is_convex(&twins, &mut work) {
                continue;
            }
            let Some(members) = tracer.trace(dataflow, &twins) else { continue };
            match work.checked_sub(members.len() as u64 * CLASSIFY_WORK) {
                Some(left) => work = left,
                None => return found,
            }
            if steps > 0 {
                let grown =
                    twins.outputs.iter().map(|&end| grow(dataflow, &twins, members, end, ports));
                pending.extend(grown.flatten().map(|larger| (larger, steps - 1)));
            }
            found.push(twins);
        }
    }
    found
}

/// For each set of inputs, fewest first, the last values that can be computed from them alone.
fn seeds(dataflow: &Dataflow, cuts: &Cuts, block: usize, ports: Ports) -> Vec<Boundary> {
    let mut roots: BTreeMap<(usize, &Leaves), Vec<u32>> = BTreeMap::new();
    for node in dataflow.block(block).filter(|&node| dataflow.computes(node)) {
        for cut in cuts.of(node) {
            roots.entry((cut.leaves.len(), &cut.leaves)).or_default().push(node);
        }
    }
    let twins = roots.into_iter().filter_map(|((_, leaves), roots)| {
        let leads_on = |root: u32| {
            dataflow.users[root as usize].iter().all(|user| roots.binary_search(user).is_ok())
        };
        let last: Vec<u32> = roots.iter().copied().filter(|&root| !leads_on(root)).collect();
        let fits = (2..=ports.outputs).contains(&last.len());
        fits.then(|| Boundary { inputs: leaves.clone(), outputs: last.into_iter().collect() })
    });
    twins.collect()
}

/// Takes in the only user of the output `end`.
fn grow(
    dataflow: &Dataflow,
    twins: &Boundary,
    members: &[u32],
    end: u32,
    ports: Ports,
) -> Option<Boundary> {
    let &[user] = dataflow.users[end as usize].as_slice() else { return None };
    let same_block = dataflow.node(user).block == dataflow.node(end).block;
    if !dataflow.computes(user) || !same_block || members.contains(&user) {
        return None;
    }
    let mut grown = twins.clone();
    grown.outputs.retain(|output| *output != end);
    grown.outputs.push(user);
    for &operand in &dataflow.operands[user as usize] {
        let known = members.contains(&operand) || grown.inputs.contains(&operand);
        if !known && !dataflow.is_constant(operand) {
            grown.inputs.try_push(operand).ok()?;
        }
    }
    grown.inputs.sort_unstable();
    grown.outputs.sort_unstable();
    (grown.inputs.len() <= ports.inputs).then_some(grown)
}
