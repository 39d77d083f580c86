//! Wide candidates, grown one operation at a time from the best classes so far.
//!
//! Enumeration with many ports is cut short at a few operations. An accumulator's step is larger,
//! but it recurs, so a beam over classes reaches it.

use rustc_hash::FxHashSet;

use super::catalogue::Catalogue;
use super::dataflow::{Dataflow, Tracer};
use super::{Boundary, CLASSIFY_WORK};
use crate::convex::Ports;

const BEAM: usize = 40;
const ROUNDS: usize = 12;
/// What a port is taken to cost, in cycles, so that tidy classes come first.
const PORT_CYCLES: f64 = 0.3;

/// On the way, a class may have a few more ports than `ports`.
pub fn grow(dataflow: &Dataflow, catalogue: &mut Catalogue, ports: Ports, work: u64) {
    let mut tracer = Tracer::new(dataflow);
    let (mut seen, mut grown) = (FxHashSet::default(), FxHashSet::default());
    for _ in 0..ROUNDS {
        let fresh = (0..catalogue.classes.len() as u32).filter(|class| !grown.contains(class));
        let mut found = Vec::new();
        let mut left = work / ROUNDS as u64;
        for class in best(dataflow, catalogue, fresh, BEAM) {
            if left == 0 {
                break;
            }
            grown.insert(class);
            for &site in &catalogue.class(class).sites {
                crate::stopping::check();
                let boundary = &catalogue.site(site).boundary;
                let Some(members) = tracer.trace(dataflow, boundary) else { continue };
                for node in neighbours(dataflow, boundary, members) {
                    let Some(larger) = with(dataflow, boundary, members, node) else { continue };
                    if larger.inputs.len() <= ports.inputs + 1
                        && larger.outputs.len() <= ports.outputs + 2
                        && seen.insert(larger.clone())
                        && dataflow.is_convex(&larger, &mut left)
                    {
                        left = left.saturating_sub(members.len() as u64 * CLASSIFY_WORK);
                        found.push(larger);
                    }
                }
            }
        }
        found.retain(|boundary| tracer.trace(dataflow, boundary).is_some());
        catalogue.add(dataflow, found);
    }
}

/// The `count` classes that save most, at sites that share no result.
pub fn best(
    dataflow: &Dataflow,
    catalogue: &Catalogue,
    classes: impl Iterator<Item = u32>,
    count: usize,
) -> Vec<u32> {
    let mut taken = vec![u32::MAX; dataflow.nodes.len()];
    let mut saving = |class: u32| {
        let mut total = 0.0;
        for site in catalogue.class(class).sites.iter().map(|&site| catalogue.site(site)) {
            let whole = || catalogue.shares(site).iter().filter(|share| share.fraction == 1.0);
            if whole().all(|share| taken[share.node as usize] != class) {
                whole().for_each(|share| taken[share.node as usize] = class);
                let Boundary { inputs, outputs } = &site.boundary;
                let weight = dataflow.block_weights[dataflow.node(outputs[0]).block] as f64;
                total +=
                    site.benefit - PORT_CYCLES * weight * (inputs.len() + outputs.len()) as f64;
            }
        }
        total
    };
    let placed = classes.filter(|&class| !catalogue.class(class).sites.is_empty());
    let mut ranked: Vec<(f64, u32)> = placed.map(|class| (saving(class), class)).collect();
    ranked.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
    ranked.into_iter().take(count).map(|(_, class)| class).collect()
}

/// The operations in the block that make an input or use a result.
fn neighbours(dataflow: &Dataflow, boundary: &Boundary, members: &[u32]) -> Vec<u32> {
    let block = dataflow.node(boundary.outputs[0]).block;
    let users = boundary.outputs.iter().flat_map(|&output| &dataflow.users[output as usize]);
    let joins = |node: &u32| {
        dataflow.computes(*node) && dataflow.node(*node).block == block && !members.contains(node)
    };
    users.chain(&boundary.inputs).copied().filter(joins).collect()
}

fn with(dataflow: &Dataflow, boundary: &Boundary, members: &[u32], node: u32) -> Option<Boundary> {
    let is_inside = |other: &u32| *other == node || members.contains(other);
    let mut larger = Boundary { inputs: Default::default(), outputs: Default::default() };
    for &input in boundary.inputs.iter().chain(&dataflow.operands[node as usize]) {
        let is_absorbed = dataflow.is_constant(input) && !boundary.inputs.contains(&input);
        if !is_inside(&input) && !is_absorbed && !larger.inputs.contains(&input) {
            larger.inputs.try_push(input).ok()?;
        }
    }
    for &output in boundary.outputs.iter().chain([&node]) {
        if !dataflow.users[output as usize].iter().all(is_inside) {
            larger.outputs.try_push(output).ok()?;
        }
    }
    larger.inputs.sort_unstable();
    larger.outputs.sort_unstable();
    (!larger.outputs.is_empty()).then_some(larger)
}
