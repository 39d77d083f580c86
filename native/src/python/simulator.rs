use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::instruction::PyDatapath;
use crate::simulator::{self, Accelerator, Answer, Extension, Fault, Setup, Stop, Timing};

#[pyclass(frozen)]
pub struct Program(simulator::Program);

#[pymethods]
impl Program {
    #[new]
    fn new(elf: &[u8]) -> PyResult<Self> {
        simulator::Program::parse(elf).map(Program).map_err(PyValueError::new_err)
    }

    fn symbols(&self) -> Vec<(&str, bool, u32, u32)> {
        self.0.symbols.iter().map(|it| (&*it.name, it.is_local, it.address, it.size)).collect()
    }

    fn run(&self, python: Python, setup: PySetup) -> PyResult<Outcome> {
        let extensions = setup.extensions.into_iter().map(|(instruction, functions)| {
            let PyInstruction { datapath, latency, state_reads, state_writes } = instruction;
            Ok(Extension {
                evaluator: datapath.evaluator()?,
                inputs: datapath.inputs - state_reads.len(),
                outputs: datapath.outputs.len() - state_writes.len(),
                state_reads: state_reads.iter().map(|it| it.number).collect(),
                state_writes: state_writes.iter().map(|it| (it.number, it.mask)).collect(),
                immediate_bits: datapath.immediate_bits,
                latency,
                functions,
            })
        });
        let accelerators = setup.accelerators.into_iter().map(|it| {
            let (evaluator, inputs) = (it.datapath.evaluator()?, vec![0; it.datapath.inputs]);
            Ok(Accelerator { evaluator, inputs, latency: it.latency })
        });
        let setup = Setup {
            accelerators: accelerators.collect::<PyResult<_>>()?,
            timing: setup.core,
            extensions: extensions.collect::<PyResult<_>>()?,
            arguments: setup.arguments,
            stdin: setup.stdin,
            measured: setup.measured,
            own_code: setup.own_code.0..setup.own_code.1,
            instruction_limit: setup.instruction_limit,
            keeps_journal: setup.keeps_journal,
        };
        Ok(Outcome(python.detach(|| simulator::run(&self.0, setup))))
    }
}

#[derive(FromPyObject)]
struct PySetup {
    core: Timing,
    extensions: Vec<(PyInstruction, Vec<u32>)>,
    accelerators: Vec<PyInstruction>,
    arguments: Vec<Vec<u8>>,
    stdin: Vec<u8>,
    measured: Option<u32>,
    own_code: (u32, u32),
    instruction_limit: u64,
    keeps_journal: bool,
}

#[derive(FromPyObject)]
struct PyInstruction {
    datapath: PyDatapath,
    latency: u32,
    state_reads: Vec<PyStateRegister>,
    state_writes: Vec<PyStateRegister>,
}

#[derive(FromPyObject)]
struct PyStateRegister {
    number: u8,
    mask: u32,
}

#[pyclass(frozen)]
pub struct Outcome(simulator::Outcome);

#[pymethods]
impl Outcome {
    #[getter]
    fn exit_code(&self) -> Option<u8> {
        match self.0.stop {
            Stop::Exit(code) => Some(code),
            Stop::Fault(_) => None,
        }
    }

    #[getter]
    fn fault(&self) -> Option<String> {
        match self.0.stop {
            Stop::Exit(_) => None,
            Stop::Fault(fault) => Some(fault.to_string()),
        }
    }

    #[getter]
    fn reached_limit(&self) -> bool {
        self.0.stop == Stop::Fault(Fault::InstructionLimit)
    }

    #[getter]
    fn last_own_address(&self) -> Option<u32> {
        self.0.last_own_address
    }

    #[getter]
    fn stdout(&self) -> &[u8] {
        &self.0.stdout
    }

    #[getter]
    fn stderr(&self) -> &[u8] {
        &self.0.stderr
    }

    #[getter]
    fn total_cycles(&self) -> u64 {
        self.0.total_cycles
    }

    #[getter]
    fn total_retired(&self) -> u64 {
        self.0.total_retired
    }

    fn tallies(&self) -> Vec<(u32, u32, &'static str, u64, u64)> {
        self.0
            .tallies
            .iter()
            .map(|t| (t.address, t.word, t.category, t.executions, t.cycles))
            .collect()
    }

    fn journal(&self) -> &[Answer] {
        self.0.journal.as_deref().unwrap_or_default()
    }

    fn read(&self, address: u32, length: u32) -> Option<Vec<u8>> {
        self.0.read(address, length)
    }
}
