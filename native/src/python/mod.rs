//! The module `autoise._native`. `autoise/_native.pyi` documents it.

mod batches;
mod instruction;
mod netlist;
mod search;
mod simulator;
mod stopping;
mod timetable;

use pyo3::prelude::*;

use crate::stopping::Flag;

/// Runs `job` without the interpreter's lock, and with stack for one frame per node of a graph.
/// The stack counts towards a limit on address space, so a small graph gets a small one.
fn on_deep_stack<T: Send>(python: Python, nodes: usize, job: impl FnOnce() -> T + Send) -> T {
    let stack_size = (16 << 20) + (5 << 10) * nodes.min(100_000);
    let flag = Flag::watched();
    let job = move || {
        flag.watch();
        job()
    };
    python.detach(|| {
        std::thread::scope(|scope| {
            let thread =
                std::thread::Builder::new().stack_size(stack_size).spawn_scoped(scope, job);
            let result = thread.expect("a thread can be started").join();
            result.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    })
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::batches::schedule_batches;
    #[pymodule_export]
    use super::instruction::{apply, evaluate};
    #[pymodule_export]
    use super::netlist::{netlist, price};
    #[pymodule_export]
    use super::search::{Choice, Search, Shortlist, Site, count_convex};
    #[pymodule_export]
    use super::simulator::{Outcome, Program, first_difference};
    #[pymodule_export]
    use super::stopping::StopFlag;
    #[pymodule_export]
    use super::timetable::block_cycles;

    #[pymodule_export]
    const SOURCE_DIGEST: &str = env!("SOURCE_DIGEST");
}
