use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::issue::{Issue, Task};
use crate::search::{Timetable, Way, Work};

#[derive(FromPyObject)]
struct PyStage {
    unit: String,
    cycles: u32,
    latency: u32,
    copies: u32,
}

impl PyStage {
    fn parse(self) -> PyResult<(Task, u32)> {
        let unknown = |_| PyValueError::new_err(format!("no unit is called {}", self.unit));
        let unit = self.unit.parse().map_err(unknown)?;
        Ok((Task { unit, cycles: self.cycles, latency: self.latency }, self.copies))
    }
}

#[derive(FromPyObject)]
struct PyWork {
    stages: Vec<PyStage>,
    branch: u32,
    extra: f64,
    selects: bool,
}

#[derive(FromPyObject)]
pub struct PyTimetable {
    issue: Issue,
    custom: PyStage,
    works: Vec<PyWork>,
    work_of: Vec<u32>,
    waits: Vec<Vec<u32>>,
    block_ends: Vec<u32>,
    cycle_costs: Vec<i64>,
}

impl PyTimetable {
    pub fn parse(self) -> PyResult<Timetable> {
        let PyTimetable { issue, custom, works, work_of, waits, block_ends, cycle_costs } = self;
        let works = works.into_iter().map(|PyWork { stages, branch, extra, selects }| {
            let stages = stages.into_iter().map(PyStage::parse).collect::<PyResult<_>>()?;
            Ok(Work { stages, branch, extra, selects })
        });
        let (works, (custom, _)) = (works.collect::<PyResult<_>>()?, custom.parse()?);
        Ok(Timetable { issue, custom, works, work_of, waits, block_ends, cycle_costs })
    }
}

#[pyfunction]
pub fn block_cycles(
    timetable: PyTimetable,
    software: Vec<u32>,
    sites: Vec<(Vec<u32>, Vec<u32>, u32)>,
) -> PyResult<Vec<f64>> {
    let timetable = timetable.parse()?;
    let mut ways = vec![Way::Unneeded; timetable.waits.len()];
    software.iter().for_each(|&node| ways[node as usize] = Way::Software);
    for (inputs, outputs, latency) in &sites {
        let way = Way::Site { inputs, outputs, latency: *latency };
        outputs.iter().for_each(|&output| ways[output as usize] = way);
    }
    let lengths = (0..timetable.block_ends.len())
        .map(|block| Some(timetable.length(block, |node| ways[node as usize])?.cycles));
    let cyclic = || PyValueError::new_err("the sites depend on each other in a cycle");
    lengths.collect::<Option<_>>().ok_or_else(cyclic)
}
