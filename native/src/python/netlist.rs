//! The datapath model, for Python. `autoise/hardware/netlist.py` describes these records.

use pyo3::prelude::*;

use super::instruction::{PyDatapath, PyOperand};
use super::on_deep_stack;
use crate::datapath::{Factor, Logic, Netlist, NetlistNode, Summand, TableShape};
use crate::instruction::Operand;
use crate::search::Pricing;

#[derive(IntoPyObject)]
pub struct PyNetlist {
    nodes: Vec<PyNetlistNode>,
    outputs: Vec<PyOperand>,
    delay: f64,
}

#[derive(IntoPyObject)]
struct PyNetlistNode {
    op: &'static str,
    args: Vec<PyOperand>,
    terms: Vec<PySummand>,
    bits: usize,
    area: f64,
    stage: u32,
}

/// Its factors, each an operand with its width and signedness; its shift; whether it subtracts.
type PySummand = (Vec<(PyOperand, u32, bool)>, u32, bool);

fn python_term(term: &Summand) -> PySummand {
    let factor = |factor: &Factor| (factor.operand.into(), factor.bits, factor.signed);
    (term.factors.iter().map(factor).collect(), term.shift, term.negative)
}

fn python_node((node, stage): (&NetlistNode, u32)) -> PyNetlistNode {
    let area = node.cost.area;
    let base =
        PyNetlistNode { op: "sum", args: Vec::new(), terms: Vec::new(), bits: 32, area, stage };
    match &node.logic {
        Logic::Operator(step) => {
            let args = step.used().iter().map(|&operand| operand.into()).collect();
            PyNetlistNode { op: step.op.into(), args, ..base }
        }
        Logic::Sum(sum) => {
            let terms = sum.terms.iter().map(python_term).collect();
            PyNetlistNode { terms, bits: 32 * sum.words.len(), ..base }
        }
        &Logic::Word { sum, word } => {
            let args = vec![Operand::Step(sum).into(), PyOperand::Constant(word)];
            PyNetlistNode { op: "word", args, ..base }
        }
    }
}

#[pyfunction]
pub fn netlist(python: Python, datapath: PyDatapath, latency: u32) -> PyNetlist {
    let tables = Vec::from_iter(datapath.tables.iter().map(TableShape::of));
    let instruction = datapath.instruction();
    let netlist = on_deep_stack(python, instruction.steps.len(), || {
        Netlist::new(&instruction, datapath.immediate_bits, &tables)
    });
    PyNetlist {
        nodes: netlist.nodes.iter().zip(netlist.stages(latency)).map(python_node).collect(),
        outputs: netlist.outputs.iter().map(|&output| output.into()).collect(),
        delay: netlist.delay(),
    }
}

#[pyfunction]
pub fn price(python: Python, datapath: PyDatapath, cycle_delay: f64) -> (u32, i64) {
    let pricing = Pricing::new(&datapath.tables, cycle_delay, None);
    let instruction = datapath.instruction();
    on_deep_stack(python, instruction.steps.len(), || {
        pricing.price(&instruction, datapath.immediate_bits)
    })
}
