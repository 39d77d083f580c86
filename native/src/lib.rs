//! The hot loops of autoise: finding candidate instructions, and running programs that use them.

pub mod batches;
mod bit_vector;
pub mod convex;
pub mod datapath;
pub mod instruction;
pub mod issue;
pub mod operation;
pub mod search;
pub mod simulator;
pub mod stopping;

#[cfg(feature = "python")]
mod python;
