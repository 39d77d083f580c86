//! An instruction as hardware: its netlist, and the area and delay of that.
//!
//! The Verilog is written from the same netlist, so what is priced is what is synthesised.

mod bits;
mod costs;
mod multiplier;
mod netlist;
mod pipeline;
mod sums;
mod tables;

pub use netlist::{Logic, Netlist, NetlistNode};
pub use pipeline::Slot;
pub use sums::{Factor, Sum, Summand};
pub use tables::TableShape;

/// Area in NAND2 gate equivalents; delay in 32-bit adders.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cost {
    pub area: f64,
    pub delay: f64,
}
