use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::search::{Producer, ScheduleModel, Stage};

impl FromPyObject<'_, '_> for Stage {
    type Error = PyErr;

    fn extract(stage: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        Ok(Stage { task: stage.extract()?, copies: stage.getattr("copies")?.extract()? })
    }
}

#[pyfunction]
pub fn block_cycles(
    model: ScheduleModel,
    software: Vec<u32>,
    sites: Vec<(Vec<u32>, Vec<u32>, u32)>,
) -> PyResult<Vec<f64>> {
    let mut producers = vec![Producer::Unneeded; model.waits.len()];
    software.iter().for_each(|&node| producers[node as usize] = Producer::Software);
    for (inputs, outputs, latency) in &sites {
        let producer = Producer::Site { inputs, outputs, latency: *latency };
        outputs.iter().for_each(|&output| producers[output as usize] = producer);
    }
    let lengths = (0..model.block_ends.len())
        .map(|block| Some(model.length(block, |node| producers[node as usize])?.cycles));
    let cyclic = || PyValueError::new_err("the sites depend on each other in a cycle");
    lengths.collect::<Option<_>>().ok_or_else(cyclic)
}
