//! Instructions as Python holds them: operands are constants or the names `x0`, `t0` and `imm`.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::instruction::{Evaluator, Instruction, Operand, Step};
use crate::operation::{Op, Table};

#[derive(FromPyObject, IntoPyObject)]
pub enum PyOperand {
    Constant(u32),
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

impl PyOperand {
    fn parse(&self) -> PyResult<Operand> {
        match self {
            PyOperand::Constant(value) => Ok(Operand::Constant(*value)),
            PyOperand::Name(name) => match name.split_at_checked(1) {
                Some(("x", index)) => Ok(Operand::Input(index.parse()?)),
                Some(("t", index)) => Ok(Operand::Step(index.parse()?)),
                _ if name == "imm" => Ok(Operand::Immediate),
                _ => Err(PyValueError::new_err(format!("unknown operand {name:?}"))),
            },
        }
    }
}

#[derive(FromPyObject)]
pub struct PyStep {
    op: String,
    args: Vec<PyOperand>,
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
    pub fn instruction(&self) -> PyResult<Instruction> {
        let steps = self.steps.iter().map(|step| {
            let operands: PyResult<Vec<_>> = step.args.iter().map(PyOperand::parse).collect();
            Ok(Step::new(parse_op(&step.op)?, operands?))
        });
        let steps = steps.collect::<PyResult<_>>()?;
        Ok(Instruction { inputs: self.inputs, steps, outputs: self.outputs.clone() })
    }

    /// With its own tables replaced by their places in `tables`, or by a place past the end.
    pub fn instruction_reading(&self, tables: &[Table]) -> PyResult<Instruction> {
        let mut instruction = self.instruction()?;
        for step in &mut instruction.steps {
            if let (Op::Lookup, Operand::Constant(table)) = (step.op, &mut step.operands[1]) {
                let place = tables.iter().position(|other| *other == self.tables[*table as usize]);
                *table = place.unwrap_or(tables.len()) as u32;
            }
        }
        Ok(instruction)
    }

    pub fn evaluator(&self) -> PyResult<Evaluator> {
        Ok(Evaluator::new(&self.instruction()?, self.tables.clone()))
    }
}

pub fn parse_op(name: &str) -> PyResult<Op> {
    name.parse().map_err(|_| PyValueError::new_err(format!("unknown operation {name:?}")))
}

#[pyfunction]
pub fn apply(op: &str, mut operands: Vec<u32>) -> PyResult<u32> {
    operands.resize(3, 0);
    Ok(parse_op(op)?.apply([operands[0], operands[1], operands[2]], &[]))
}

#[pyfunction]
pub fn evaluate(
    datapath: PyDatapath,
    cases: Vec<Vec<u32>>,
    immediate: u32,
) -> PyResult<Vec<Vec<u32>>> {
    let mut evaluator = datapath.evaluator()?;
    let run = |inputs| {
        evaluator.run(inputs, immediate);
        evaluator.step_values().to_vec()
    };
    Ok(cases.into_iter().map(run).collect())
}
