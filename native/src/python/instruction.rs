//! Instructions as Python holds them: operands are constants or the names `x0`, `t0` and `imm`.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::instruction::{Evaluator, Instruction, Operand, Step};
use crate::operation::{Op, Table};

#[derive(IntoPyObject)]
pub enum PyOperand {
    Constant(u64),
    Name(String),
}

impl From<Operand> for PyOperand {
    fn from(operand: Operand) -> Self {
        match operand {
            Operand::Constant(value) => PyOperand::Constant(value),
            Operand::Input(index) => PyOperand::Name(format!("x{index}")),
            Operand::Step(index) => PyOperand::Name(format!("t{index}")),
            Operand::Immediate => PyOperand::Name("imm".into()),
        }
    }
}

impl FromPyObject<'_, '_> for Operand {
    type Error = PyErr;

    fn extract(arg: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let Ok(name) = arg.extract::<&str>() else { return arg.extract().map(Operand::Constant) };
        match name.split_at_checked(1) {
            Some(("x", index)) => Ok(Operand::Input(index.parse()?)),
            Some(("t", index)) => Ok(Operand::Step(index.parse()?)),
            _ if name == "imm" => Ok(Operand::Immediate),
            _ => Err(PyValueError::new_err(format!("unknown operand {name:?}"))),
        }
    }
}

#[derive(FromPyObject)]
pub struct PyStep {
    op: Op,
    args: Vec<Operand>,
}

#[derive(FromPyObject)]
pub struct PyDatapath {
    pub inputs: usize,
    pub immediate_bits: u32,
    steps: Vec<PyStep>,
    pub outputs: Vec<u32>,
    pub tables: Vec<Table>,
}

impl PyDatapath {
    pub fn instruction(&self) -> Instruction {
        let steps = self.steps.iter().map(|step| Step::new(step.op, step.args.iter().copied()));
        Instruction { inputs: self.inputs, steps: steps.collect(), outputs: self.outputs.clone() }
    }

    /// With its own tables replaced by their places in `tables`, or by a place past the end.
    pub fn instruction_reading(&self, tables: &[Table]) -> Instruction {
        let mut instruction = self.instruction();
        for step in &mut instruction.steps {
            if let (Op::Lookup, Operand::Constant(table)) =
                (step.op.family(), &mut step.operands[1])
            {
                let place = tables.iter().position(|other| *other == self.tables[*table as usize]);
                *table = place.unwrap_or(tables.len()) as u64;
            }
        }
        instruction
    }

    pub fn evaluator(&self) -> Evaluator {
        Evaluator::new(&self.instruction(), self.tables.clone())
    }
}

#[pyfunction]
pub fn apply(op: Op, mut operands: Vec<u64>) -> u64 {
    operands.resize(3, 0);
    op.apply([operands[0], operands[1], operands[2]], &[])
}

#[pyfunction]
pub fn evaluate(datapath: PyDatapath, cases: Vec<Vec<u64>>, immediate: u32) -> Vec<Vec<u64>> {
    let mut evaluator = datapath.evaluator();
    let run = |inputs: Vec<u64>| {
        evaluator.run(inputs, immediate);
        evaluator.step_values().to_vec()
    };
    cases.into_iter().map(run).collect()
}
