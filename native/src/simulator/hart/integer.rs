//! Integer arithmetic, at any width.

use super::Hart;
use super::threaded::{Handler, Threaded, proceed};
use crate::simulator::kind::{Decoded, Kind};

/// The low `BITS` of a value.
#[inline(always)]
pub fn unsigned<const BITS: u32>(value: u64) -> u64 {
    value & u64::MAX >> (64 - BITS)
}

#[inline(always)]
pub fn signed<const BITS: u32>(value: u64) -> i64 {
    (value << (64 - BITS)) as i64 >> (64 - BITS)
}

impl Hart<'_> {
    /// The two registers and the sign-extended immediate, each as an unsigned number of `BITS`.
    #[inline(always)]
    pub(super) fn operands<const BITS: u32>(&self, decoded: &Decoded) -> (u64, u64, u64) {
        (
            unsigned::<BITS>(self.registers[decoded.rs1 as usize]),
            unsigned::<BITS>(self.registers[decoded.rs2 as usize]),
            unsigned::<BITS>(decoded.immediate as i32 as u64),
        )
    }
}

/// Of a shift, or the number of a bit.
#[inline(always)]
fn amount<const BITS: u32>(value: u64) -> u64 {
    value % u64::from(BITS)
}

#[inline(always)]
fn rotated_right<const BITS: u32>(value: u64, amount: u64) -> u64 {
    match BITS {
        32 => (value as u32).rotate_right(amount as u32).into(),
        _ => value.rotate_right(amount as u32),
    }
}

#[inline(always)]
fn high_half<const BITS: u32>(a: i128, b: i128) -> u64 {
    (a.wrapping_mul(b) >> BITS) as u64
}

/// It computes with `BITS`, and sign-extends the result to the `REGISTER_BITS`.
pub fn handler<const BITS: u32, const REGISTER_BITS: u32, const PARCELS: usize>(
    kind: Kind,
) -> Handler {
    macro_rules! writes {
        (|$a:pat_param, $b:pat_param, $immediate:pat_param| $value:expr) => {
            |hart, Threaded { decoded, .. }, rest| {
                let ($a, $b, $immediate) = hart.operands::<BITS>(decoded);
                let extended = signed::<BITS>(($value) as u64) as u64;
                hart.registers[decoded.rd as usize] = unsigned::<REGISTER_BITS>(extended);
                proceed::<PARCELS>(hart, rest)
            }
        };
    }
    macro_rules! signed {
        ($value:expr) => {
            signed::<BITS>($value)
        };
    }

    use Kind::*;
    match kind {
        Add => writes!(|a, b, _| a.wrapping_add(b)),
        Sub => writes!(|a, b, _| a.wrapping_sub(b)),
        Sll => writes!(|a, b, _| a << amount::<BITS>(b)),
        Slt => writes!(|a, b, _| signed!(a) < signed!(b)),
        Sltu => writes!(|a, b, _| a < b),
        Xor => writes!(|a, b, _| a ^ b),
        Srl => writes!(|a, b, _| a >> amount::<BITS>(b)),
        Sra => writes!(|a, b, _| signed!(a) >> amount::<BITS>(b)),
        Or => writes!(|a, b, _| a | b),
        And => writes!(|a, b, _| a & b),

        Addi => writes!(|a, _, i| a.wrapping_add(i)),
        Slli => writes!(|a, _, i| a << amount::<BITS>(i)),
        Slti => writes!(|a, _, i| signed!(a) < signed!(i)),
        Sltiu => writes!(|a, _, i| a < i),
        Xori => writes!(|a, _, i| a ^ i),
        Srli => writes!(|a, _, i| a >> amount::<BITS>(i)),
        Srai => writes!(|a, _, i| signed!(a) >> amount::<BITS>(i)),
        Ori => writes!(|a, _, i| a | i),
        Andi => writes!(|a, _, i| a & i),

        Mul => writes!(|a, b, _| a.wrapping_mul(b)),
        Mulh => writes!(|a, b, _| high_half::<BITS>(signed!(a).into(), signed!(b).into())),
        Mulhsu => writes!(|a, b, _| high_half::<BITS>(signed!(a).into(), b.into())),
        Mulhu => writes!(|a, b, _| high_half::<BITS>(a.into(), b.into())),
        Div => writes!(|a, b, _| if b == 0 { -1 } else { signed!(a).wrapping_div(signed!(b)) }),
        Divu => writes!(|a, b, _| a.checked_div(b).unwrap_or(u64::MAX)),
        Rem => {
            writes!(|a, b, _| if b == 0 { signed!(a) } else { signed!(a).wrapping_rem(signed!(b)) })
        }
        Remu => writes!(|a, b, _| a.checked_rem(b).unwrap_or(a)),

        Andn => writes!(|a, b, _| a & !b),
        Orn => writes!(|a, b, _| a | !b),
        Xnor => writes!(|a, b, _| !(a ^ b)),
        Min => writes!(|a, b, _| signed!(a).min(signed!(b))),
        Minu => writes!(|a, b, _| a.min(b)),
        Max => writes!(|a, b, _| signed!(a).max(signed!(b))),
        Maxu => writes!(|a, b, _| a.max(b)),
        Rol => writes!(|a, b, _| rotated_right::<BITS>(a, b.wrapping_neg())),
        Ror => writes!(|a, b, _| rotated_right::<BITS>(a, b)),
        Rori => writes!(|a, _, i| rotated_right::<BITS>(a, i)),
        Clz => writes!(|a, _, _| a.leading_zeros() - (64 - BITS)),
        Ctz => writes!(|a, _, _| a.trailing_zeros().min(BITS)),
        Cpop => writes!(|a, _, _| a.count_ones()),
        SextB => writes!(|a, _, _| a as i8),
        SextH => writes!(|a, _, _| a as i16),
        ZextH => writes!(|a, _, _| a as u16),
        OrcB => writes!(|a, _, _| u64::from_le_bytes(a.to_le_bytes().map(|b| b.min(1) * 0xff))),
        Rev8 => writes!(|a, _, _| a.swap_bytes() >> (64 - BITS)),

        ShiftAdd => writes!(|a, b, i| b.wrapping_add(a << amount::<BITS>(i))),
        ShiftAddUw => writes!(|a, b, i| b.wrapping_add(unsigned::<32>(a) << amount::<BITS>(i))),
        SlliUw => writes!(|a, _, i| unsigned::<32>(a) << amount::<BITS>(i)),
        // The bit's number is in a register or in the immediate, and the other is zero.
        Bclr => writes!(|a, b, i| a & !(1 << amount::<BITS>(b | i))),
        Bext => writes!(|a, b, i| a >> amount::<BITS>(b | i) & 1),
        Binv => writes!(|a, b, i| a ^ 1 << amount::<BITS>(b | i)),
        Bset => writes!(|a, b, i| a | 1 << amount::<BITS>(b | i)),
        _ => unreachable!("{kind:?} is not integer arithmetic"),
    }
}
