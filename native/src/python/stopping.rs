use pyo3::prelude::*;

use crate::stopping::Flag;

#[pyclass(frozen)]
pub struct StopFlag(Flag);

#[pymethods]
impl StopFlag {
    #[new]
    fn new() -> Self {
        StopFlag(Flag::default())
    }

    fn watch(&self) {
        self.0.watch();
    }

    fn set(&self) {
        self.0.raise();
    }
}
