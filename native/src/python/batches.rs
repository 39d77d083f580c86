use pyo3::prelude::*;

use crate::batches::{self, Batch, Problem};

type PyBatch = (Vec<usize>, Vec<usize>);

#[pyfunction]
pub fn schedule_batches(
    python: Python,
    problem: Problem,
    start: Vec<PyBatch>,
    work: u64,
) -> (Vec<PyBatch>, bool, bool) {
    let start = start.into_iter().map(|(products, sums)| Batch {
        products: products.iter().fold(0, |set, at| set | 1 << at),
        sums,
    });
    let found = python.detach(|| batches::solve(&problem, start.collect(), work));
    let listed = |batch: Batch| (batches::members(batch.products).collect(), batch.sums);
    (found.batches.into_iter().map(listed).collect(), found.fewest_cycles, found.fewest_locations)
}
