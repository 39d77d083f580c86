//! The datapath model, for Python. `autoise/hardware/netlist.py` describes these records.

use pyo3::prelude::*;

use super::instruction::{PyDatapath, PyOperand};
use super::on_deep_stack;
use crate::datapath::{Factor, Logic, Netlist, NetlistNode, Slot, Summand};
use crate::instruction::Operand;
use crate::search::{Overheads, Pricing};

#[derive(IntoPyObject)]
pub struct PyNetlist {
    nodes: Vec<PyNetlistNode>,
    outputs: Vec<PyOperand>,
    delay: f64,
    register_area: f64,
    multiplier_size: usize,
    result_bits: Vec<u32>,
}

#[derive(IntoPyObject)]
struct PyNetlistNode {
    op: &'static str,
    args: Vec<PyOperand>,
    terms: Vec<PySummand>,
    bits: u32,
    word_bits: u32,
    area: f64,
    delay: f64,
    first_stage: u32,
    stage: u32,
    cuts: Vec<u32>,
    cut_bits: u32,
    tail: f64,
    live: u64,
    signed_bits: u32,
}

/// Its factors, each an operand with its width and signedness; its shift; whether it subtracts.
type PySummand = (Vec<(PyOperand, u32, bool)>, u32, bool);

fn python_term(term: &Summand) -> PySummand {
    let factor = |factor: &Factor| (factor.operand.into(), factor.bits, factor.signed);
    (term.factors.iter().map(factor).collect(), term.shift, term.negative)
}

fn python_node((node, slot): (&NetlistNode, Slot)) -> PyNetlistNode {
    let (bits, word_bits) = match &node.logic {
        Logic::Operator(step) => (step.op.width(), step.op.width()),
        Logic::Sum(sum) | Logic::Product(sum) => (sum.bits(), sum.word_bits),
        &Logic::Word { bits, .. } => (bits, bits),
    };
    let base = PyNetlistNode {
        op: "sum",
        args: Vec::new(),
        terms: Vec::new(),
        bits,
        word_bits,
        area: node.cost.area,
        delay: node.cost.delay,
        first_stage: slot.first,
        stage: slot.last,
        cuts: slot.cuts,
        cut_bits: slot.cut_bits,
        tail: slot.tail,
        live: node.live,
        signed_bits: node.signed_bits(),
    };
    match &node.logic {
        Logic::Operator(step) => {
            let args = step.used().iter().map(|&operand| operand.into()).collect();
            PyNetlistNode { op: step.op.into(), args, ..base }
        }
        Logic::Sum(sum) | Logic::Product(sum) => {
            let op = if matches!(node.logic, Logic::Sum(_)) { "sum" } else { "product" };
            let terms = sum.terms.iter().map(python_term).collect();
            PyNetlistNode { op, terms, ..base }
        }
        &Logic::Word { sum, word, .. } => {
            let args = vec![Operand::Step(sum).into(), PyOperand::Constant(word.into())];
            PyNetlistNode { op: "word", args, ..base }
        }
    }
}

fn scheduled(netlist: &Netlist, latency: u32, clock: f64) -> PyNetlist {
    let slots = netlist.schedule(latency, clock);
    PyNetlist {
        register_area: netlist.register_area(&slots, latency),
        multiplier_size: netlist.multiplier_size(),
        result_bits: netlist.result_bits().collect(),
        nodes: netlist.nodes.iter().zip(slots).map(python_node).collect(),
        outputs: netlist.outputs.iter().map(|&output| output.into()).collect(),
        delay: netlist.delay(),
    }
}

fn pricing(datapath: &PyDatapath, cycle_delay: f64) -> Pricing {
    Pricing::new(&datapath.tables, Overheads { cycle_delay, ..Overheads::default() }, None)
}

#[pyfunction]
pub fn netlist(
    python: Python,
    datapath: PyDatapath,
    latency: u32,
    cycle_delay: f64,
    shares_multiplier: bool,
) -> PyNetlist {
    let (instruction, pricing) = (datapath.instruction(), pricing(&datapath, cycle_delay));
    let netlist = on_deep_stack(python, instruction.steps.len(), || {
        pricing.netlist(&instruction, datapath.immediate_bits, shares_multiplier)
    });
    scheduled(&netlist, latency, cycle_delay)
}

#[pyfunction]
pub fn multiplier(size: usize, cycle_delay: f64) -> (PyNetlist, u32) {
    let netlist = Netlist::multiplier(size);
    let latency = netlist.latency(cycle_delay).max(Netlist::multiplier(2).latency(cycle_delay));
    (scheduled(&netlist, latency, cycle_delay), latency)
}

#[pyfunction]
#[pyo3(signature = (datapath, cycle_delay, shares_multiplier = false))]
pub fn price(
    python: Python,
    datapath: PyDatapath,
    cycle_delay: f64,
    shares_multiplier: bool,
) -> (u32, i64) {
    let (instruction, pricing) = (datapath.instruction(), pricing(&datapath, cycle_delay));
    let point = on_deep_stack(python, instruction.steps.len(), || {
        pricing.price(&instruction, datapath.immediate_bits, shares_multiplier)
    });
    (point.latency, point.logic_area)
}
