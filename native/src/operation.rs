//! What each word operation computes. `autoise/ir/operations.py` holds its other properties.

use strum::{EnumString, IntoStaticStr};

/// An operation on 32-bit words. Each is total: shift amounts wrap, and nothing traps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumString, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Op {
    Const,
    Add,
    Sub,
    Mul,
    Mulhu,
    Mulhs,
    And,
    Or,
    Xor,
    Shl,
    Lshr,
    Ashr,
    Funnel,
    Eq,
    Ne,
    Ult,
    Uge,
    Slt,
    Sge,
    Select,
    Umin,
    Umax,
    Smin,
    Smax,
    Abs,
    Popcount,
    Clz,
    Ctz,
    Bswap,
    Bitreverse,
    /// Entry `a` of table number `b`; zero past its end.
    Lookup,
}

pub type Table = Vec<u32>;

impl Op {
    pub fn arity(self) -> usize {
        use Op::*;
        match self {
            Const | Abs | Popcount | Clz | Ctz | Bswap | Bitreverse => 1,
            Funnel | Select => 3,
            _ => 2,
        }
    }

    pub fn commutes(self) -> bool {
        use Op::*;
        matches!(self, Add | Mul | Mulhu | Mulhs | And | Or | Xor | Eq | Ne)
            || matches!(self, Umin | Umax | Smin | Smax)
    }

    /// Which operand is a shift amount, if any.
    pub fn shift_operand(self) -> Option<usize> {
        match self {
            Op::Shl | Op::Lshr | Op::Ashr => Some(1),
            Op::Funnel => Some(2),
            _ => None,
        }
    }

    #[inline]
    pub fn apply(self, [a, b, c]: [u32; 3], tables: &[Table]) -> u32 {
        let (signed_a, signed_b) = (a as i32, b as i32);
        match self {
            Op::Const => a,
            Op::Add => a.wrapping_add(b),
            Op::Sub => a.wrapping_sub(b),
            Op::Mul => a.wrapping_mul(b),
            Op::Mulhu => ((u64::from(a) * u64::from(b)) >> 32) as u32,
            Op::Mulhs => ((i64::from(signed_a) * i64::from(signed_b)) >> 32) as u32,
            Op::And => a & b,
            Op::Or => a | b,
            Op::Xor => a ^ b,
            Op::Shl => a.wrapping_shl(b),
            Op::Lshr => a.wrapping_shr(b),
            Op::Ashr => signed_a.wrapping_shr(b) as u32,
            Op::Funnel => (((u64::from(a) << 32 | u64::from(b)) << (c & 31)) >> 32) as u32,
            Op::Eq => u32::from(a == b),
            Op::Ne => u32::from(a != b),
            Op::Ult => u32::from(a < b),
            Op::Uge => u32::from(a >= b),
            Op::Slt => u32::from(signed_a < signed_b),
            Op::Sge => u32::from(signed_a >= signed_b),
            Op::Select if a != 0 => b,
            Op::Select => c,
            Op::Umin => a.min(b),
            Op::Umax => a.max(b),
            Op::Smin => signed_a.min(signed_b) as u32,
            Op::Smax => signed_a.max(signed_b) as u32,
            Op::Abs => signed_a.unsigned_abs(),
            Op::Popcount => a.count_ones(),
            Op::Clz => a.leading_zeros(),
            Op::Ctz => a.trailing_zeros(),
            Op::Bswap => a.swap_bytes(),
            Op::Bitreverse => a.reverse_bits(),
            Op::Lookup => tables[b as usize].get(a as usize).copied().unwrap_or(0),
        }
    }
}
