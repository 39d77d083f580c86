//! How much a site would shorten the longest chains of dependences in its block.

use super::catalogue::{Catalogue, Site};
use super::dataflow::Dataflow;
use super::schedule_model::ScheduleModel;

/// How steeply a chain matters less as it falls short of its block's schedule.
const STEEPNESS: i32 = 3;

/// How near each node is to its block's critical path.
pub struct CriticalPaths<'a> {
    dataflow: &'a Dataflow,
    catalogue: &'a Catalogue,
    model: &'a ScheduleModel,
    /// For each node, when its value would be ready on a core of unlimited width.
    ready: Vec<u32>,
    /// For each node, the cost of a cycle in its longest chain.
    urgency: Vec<f64>,
}

impl<'a> CriticalPaths<'a> {
    /// `lengths` are the blocks' cycles in software.
    pub fn new(
        dataflow: &'a Dataflow,
        catalogue: &'a Catalogue,
        model: &'a ScheduleModel,
        lengths: &[f64],
    ) -> Self {
        let count = dataflow.nodes.len();
        let latency = |node: usize| model.expansion(node as u32).latency();
        let sources = |node: usize| {
            let waits = model.waits[node].iter().map(|&source| source as usize);
            waits.filter(move |&source| dataflow.nodes[source].block == dataflow.nodes[node].block)
        };
        let (mut ready, mut remaining) = (vec![0; count], vec![0; count]);
        for node in 0..count {
            ready[node] =
                sources(node).map(|source| ready[source]).max().unwrap_or(0) + latency(node);
        }
        for node in (0..count).rev() {
            let chain = remaining[node] + latency(node);
            sources(node).for_each(|source| remaining[source] = chain.max(remaining[source]));
        }
        let urgency = dataflow.nodes.iter().enumerate().map(|(index, node)| {
            let share = f64::from(ready[index] + remaining[index]) / lengths[node.block].max(1.0);
            share.min(1.0).powi(STEEPNESS) * model.cycle_costs[node.block] as f64
        });
        CriticalPaths { dataflow, catalogue, model, urgency: urgency.collect(), ready }
    }

    /// As a cost. It is negative if the site makes an urgent result wait for a late input.
    pub fn gain(&self, site: &Site) -> f64 {
        let block = |node: u32| self.dataflow.node(node).block;
        let (inputs, outputs) = (&site.boundary.inputs, &site.boundary.outputs);
        let local = inputs.iter().filter(|&&input| block(input) == block(outputs[0]));
        let start = local.map(|&input| self.ready[input as usize]).max().unwrap_or(0);
        let task = self.model.custom_task(self.catalogue.class(site.class).point.latency);
        let gains = outputs.iter().map(|&output| {
            let sooner = f64::from(self.ready[output as usize]) - f64::from(start + task.latency);
            sooner * self.urgency[output as usize]
        });
        gains.sum::<f64>() / outputs.len() as f64
    }
}
