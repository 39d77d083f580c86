use std::collections::HashSet;
use std::sync::Arc;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use super::instruction::PyDatapath;
use crate::simulator::board::{self, Board, Ending};
use crate::simulator::effects::{self, Build, Object, Signature};
use crate::simulator::{
    self, Accelerator, Access, Answer, EntryKind, Extension, Fault, Repetition, Sequencer, Setup,
    SharedBytes, Snapshot, Stop, Timing, Variant,
};

#[pyclass(frozen)]
pub struct Program(simulator::Program);

#[pymethods]
impl Program {
    #[new]
    fn new(elf: &[u8]) -> PyResult<Self> {
        simulator::Program::parse(elf).map(Program).map_err(PyValueError::new_err)
    }

    fn symbols(&self) -> Vec<(&str, bool, u32, u32)> {
        let sized = self.0.symbols.iter().filter(|symbol| symbol.size > 0);
        sized.map(|symbol| (&*symbol.name, symbol.is_local, symbol.address, symbol.size)).collect()
    }

    fn run(&self, python: Python, setup: PySetup) -> Outcome {
        Outcome(python.detach(|| simulator::run(&self.0, setup.native())))
    }
}

#[pyclass(frozen)]
pub struct FileTree(Arc<Snapshot>);

#[pymethods]
impl FileTree {
    #[new]
    fn new(working_folder: &[u8], entries: Vec<(PyBackedBytes, EntryKind, PyBackedBytes)>) -> Self {
        let entries = entries
            .into_iter()
            .map(|(path, kind, data)| (path, kind, Arc::new(data) as SharedBytes));
        FileTree(Arc::new(Snapshot::new(working_folder, entries)))
    }
}

#[pyfunction]
pub fn first_difference(
    python: Python,
    builds: Vec<(Bound<Program>, PySetup, Vec<Object>, u8)>,
    signature: Option<Signature>,
) -> Option<String> {
    let programs: Vec<_> = builds.iter().map(|(program, ..)| program.clone()).collect();
    let builds =
        builds.into_iter().zip(&programs).map(|((_, setup, objects, filling), program)| Build {
            program: &program.get().0,
            setup: setup.native(),
            objects,
            filling,
        });
    let (builds, signature) = (builds.collect(), signature.unwrap_or_default());
    let difference = python.detach(|| effects::first_difference(builds, &signature));
    difference.map(|difference| difference.to_string())
}

#[pyfunction]
pub fn run_on_board(python: Python, board: Board, setup: PySetup) -> PyResult<(Outcome, Ending)> {
    let run = python.detach(|| board::run(&board, setup.native()));
    run.map(|(outcome, ending)| (Outcome(outcome), ending)).map_err(PyValueError::new_err)
}

#[derive(FromPyObject)]
pub struct PySetup {
    isa_extensions: HashSet<String>,
    #[pyo3(attribute("core"))]
    timing: Timing,
    extensions: Vec<(PyInstruction, Vec<u32>)>,
    accelerators: Vec<PyAccelerator>,
    arguments: Vec<Vec<u8>>,
    stdin: Vec<u8>,
    file_tree: Py<FileTree>,
    measured: Option<u32>,
    own_code: (u32, u32),
    own_functions: Vec<(u32, u32)>,
    instruction_limit: u64,
    keeps_journal: bool,
}

impl PySetup {
    fn native(self) -> Setup {
        let extensions = self.extensions.into_iter().map(|(instruction, functions)| {
            let PyInstruction { datapath, ports, state_reads, state_writes, .. } = instruction;
            let accesses = instruction.access_ports.into_iter().map(
                |((stores, bytes), address, condition, data)| Access {
                    stores,
                    bytes,
                    address,
                    condition,
                    data,
                },
            );
            let evaluator = datapath.evaluator();
            Extension {
                sequencer: Sequencer::new(accesses.collect(), instruction.repetition, &evaluator),
                evaluator,
                inputs: ports.inputs,
                outputs: ports.outputs,
                state_reads: state_reads.iter().map(|state| state.number).collect(),
                state_writes: state_writes.iter().map(|state| (state.number, state.mask)).collect(),
                immediate_bits: datapath.immediate_bits,
                latency: instruction.depth,
                trailing_load: instruction.trailing_load,
                functions,
            }
        });
        let accelerators = self.accelerators.into_iter().map(|unit| {
            let PyWidths { input_widths, output_widths } = &unit.widths;
            Accelerator::new(unit.datapath.evaluator(), input_widths, output_widths, unit.depth)
        });
        Setup {
            accelerators: accelerators.collect(),
            variant: Variant::with(|name| self.isa_extensions.contains(name)),
            timing: self.timing,
            own_functions: self.own_functions,
            extensions: extensions.collect(),
            arguments: self.arguments,
            stdin: self.stdin,
            files: self.file_tree.get().0.clone(),
            measured: self.measured,
            own_code: self.own_code.0..self.own_code.1,
            instruction_limit: self.instruction_limit,
            keeps_journal: self.keeps_journal,
        }
    }
}

#[derive(FromPyObject)]
struct PyInstruction {
    datapath: PyDatapath,
    depth: u32,
    ports: PyPorts,
    access_ports: Vec<((bool, u32), usize, usize, usize)>,
    repetition: Option<Repetition>,
    trailing_load: Option<usize>,
    state_reads: Vec<PyStateRegister>,
    state_writes: Vec<PyStateRegister>,
}

#[derive(FromPyObject)]
struct PyAccelerator {
    datapath: PyDatapath,
    #[pyo3(attribute("datapath"))]
    widths: PyWidths,
    depth: u32,
}

#[derive(FromPyObject)]
struct PyWidths {
    input_widths: Vec<u32>,
    output_widths: Vec<u32>,
}

#[derive(FromPyObject)]
struct PyPorts {
    inputs: usize,
    outputs: usize,
}

#[derive(FromPyObject)]
struct PyStateRegister {
    number: u8,
    mask: u64,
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

    #[getter]
    fn refusals(&self) -> &[String] {
        &self.0.refusals
    }

    #[getter]
    fn ran_signal_handler(&self) -> bool {
        self.0.ran_signal_handler
    }

    #[getter]
    fn never_created(&self) -> &[Vec<u8>] {
        &self.0.files.never_created
    }

    fn changed_files(&self) -> Vec<(&[u8], &'static str, &[u8])> {
        self.0.files.iter().collect()
    }

    fn tallies(&self) -> Vec<(u32, u32, &'static str, u64, u64)> {
        self.0
            .tallies
            .iter()
            .map(|t| (t.address, t.word, t.category, t.executions, t.cycles))
            .collect()
    }

    fn work(&self) -> Vec<(u64, u64, u64)> {
        self.0.work.iter().map(|work| (work.iterations, work.loads, work.stores)).collect()
    }

    fn journal(&self) -> &[Answer] {
        self.0.journal.as_deref().unwrap_or_default()
    }

    fn read(&self, address: u32, length: u32) -> Option<Vec<u8>> {
        self.0.read(address, length)
    }
}
