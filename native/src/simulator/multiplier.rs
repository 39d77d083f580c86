//! MIPS's multiply/divide unit, which works beside the integer pipeline on one job at a time.

use super::kind::Kind;
use super::timing::Cycles;

/// How small operands shorten a job, and a sign lengthens it. `autoise/model/core.py` has the keys.
#[derive(Clone, Copy)]
#[cfg_attr(feature = "python", derive(pyo3::FromPyObject))]
pub struct Multiplier {
    pub short_multiply: Option<u32>,
    pub divide_byte_saving: u32,
    pub signed_divide_stall: u32,
}

/// What one instruction asks of the unit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Job {
    /// To or from HI or LO.
    Move,
    Multiply {
        is_signed: bool,
    },
    /// `mul`, which holds the integer pipeline until it has its product.
    HeldMultiply,
    Divide {
        is_signed: bool,
    },
}

impl Job {
    pub fn of(kind: Kind) -> Option<Job> {
        use Kind::*;
        Some(match kind {
            FromHiLo | ToHiLo => Job::Move,
            Mult | Madd | Msub => Job::Multiply { is_signed: true },
            Multu | Maddu | Msubu => Job::Multiply { is_signed: false },
            HeldMul => Job::HeldMultiply,
            DivRem => Job::Divide { is_signed: true },
            DivRemu => Job::Divide { is_signed: false },
            _ => return None,
        })
    }

    /// `operand` is a multiplication's second, or a division's first.
    pub fn latency(self, operand: u32, cycles: &Cycles, unit: Option<Multiplier>) -> u32 {
        let bits = |is_signed| match is_signed {
            true => 33 - (operand ^ (operand as i32 >> 31) as u32).leading_zeros(),
            false => 32 - operand.leading_zeros(),
        };
        let multiply = |is_signed| {
            let short = unit.and_then(|unit| unit.short_multiply);
            short.filter(|_| bits(is_signed) <= 16).unwrap_or(cycles.multiply)
        };
        match (self, unit) {
            (Job::Move, _) => 1,
            (Job::Multiply { is_signed }, _) => multiply(is_signed),
            (Job::HeldMultiply, _) => multiply(true),
            (Job::Divide { .. }, None) => cycles.divide,
            (Job::Divide { is_signed }, Some(unit)) => {
                let skipped = 4 - bits(is_signed).div_ceil(8).max(1);
                cycles.divide.saturating_sub(skipped * unit.divide_byte_saving)
                    + u32::from(is_signed) * unit.signed_divide_stall
            }
        }
    }
}
