//! What only MIPS has: delay slots, the accumulator, trapping arithmetic and parts of words.

use super::threaded::{Handler, RunEnd, Threaded, proceed};
use super::{Hart, integer};
use crate::simulator::Fault;
use crate::simulator::kind::{Decoded, HI, Kind, LO, NOP};

/// Executes the delay slot, which is the first of `rest`, and ends the run.
#[inline(always)]
fn after_slot(hart: &mut Hart, target: u32, rest: &[Threaded]) -> RunEnd {
    const END: Threaded =
        Threaded { handler: |_, _, _| RunEnd { following: 0, target: 0 }, decoded: NOP };
    (rest[0].handler)(hart, &rest[0], &[END]);
    RunEnd { following: rest.len() - 1, target }
}

#[inline(always)]
pub fn handler(kind: Kind) -> Handler {
    /// Writes `rd` and goes on. The value may use `?` to stop the program.
    macro_rules! writes {
        (|$hart:pat_param, $a:pat_param, $b:pat_param, $immediate:pat_param| $value:expr) => {
            |hart, Threaded { decoded, .. }, rest| {
                #[inline(always)]
                fn value(
                    $hart: &mut Hart,
                    ($a, $b, $immediate): (u32, u32, u32),
                ) -> Result<u32, Fault> {
                    Ok($value)
                }
                let operands = hart.words(decoded);
                match value(hart, operands) {
                    Ok(value) => hart.registers[decoded.rd as usize] = value.into(),
                    Err(fault) => return hart.halt(fault.into(), rest),
                }
                proceed::<1>(hart, rest)
            }
        };
    }
    /// A "likely" branch that is not taken skips its delay slot.
    macro_rules! delayed {
        (likely: $is_likely:literal, |$a:ident, $b:ident| $taken:expr) => {
            |hart, Threaded { decoded, .. }, rest| {
                let ($a, $b, target) = hart.words(decoded);
                let past_slot = hart.link_past_slot(decoded, rest);
                match $taken {
                    true => after_slot(hart, target, rest),
                    false if $is_likely => RunEnd { following: rest.len(), target: past_slot },
                    false => proceed::<1>(hart, rest),
                }
            }
        };
    }
    macro_rules! hi_lo {
        (|$old:pat_param, $a:ident, $b:ident| $value:expr) => {
            writes!(|hart, $a, $b, _| {
                let $old = hart.registers[HI as usize] << 32 | hart.registers[LO as usize];
                let value: u64 = $value;
                hart.registers[HI as usize] = value >> 32;
                hart.registers[LO as usize] = integer::unsigned::<32>(value);
                0
            })
        };
    }
    macro_rules! move_if {
        (|$b:ident| $moves:expr) => {
            |hart, Threaded { decoded, .. }, rest| {
                let (a, $b, _) = hart.operands::<32>(decoded);
                if $moves {
                    hart.registers[decoded.rd as usize] = a;
                }
                proceed::<1>(hart, rest)
            }
        };
    }
    fn signed(word: u32) -> i64 {
        i64::from(word as i32)
    }
    fn product(a: u32, b: u32) -> u64 {
        u64::from(a) * u64::from(b)
    }
    fn signed_product(a: u32, b: u32) -> u64 {
        (signed(a) * signed(b)) as u64
    }
    fn checked(sum: i64) -> Result<u32, Fault> {
        i32::try_from(sum).map(|sum| sum as u32).map_err(|_| Fault::Trap)
    }

    use Kind::*;
    match kind {
        Nor => writes!(|_, a, b, _| !(a | b)),
        Clo => writes!(|_, a, _, _| a.leading_ones()),
        Movz => move_if!(|b| b == 0),
        Movn => move_if!(|b| b != 0),
        CheckedAdd => writes!(|_, a, b, i| checked(signed(a) + signed(b) + signed(i))?),
        CheckedSub => writes!(|_, a, b, _| checked(signed(a) - signed(b))?),
        TrapIf => writes!(|_, a, b, condition| trap_if(condition, a, b)?),
        // The operand is in the upper half, and the condition in the lower.
        TrapIfImmediate => writes!(|_, a, _, i| trap_if(i, a, (i as i32 >> 16) as u32)?),

        HeldMul => writes!(|_, a, b, _| a.wrapping_mul(b)),
        FromHiLo | ToHiLo => writes!(|_, a, _, _| a),
        Mult => hi_lo!(|_, a, b| signed_product(a, b)),
        Multu => hi_lo!(|_, a, b| product(a, b)),
        Madd => hi_lo!(|sum, a, b| sum.wrapping_add(signed_product(a, b))),
        Maddu => hi_lo!(|sum, a, b| sum.wrapping_add(product(a, b))),
        Msub => hi_lo!(|sum, a, b| sum.wrapping_sub(signed_product(a, b))),
        Msubu => hi_lo!(|sum, a, b| sum.wrapping_sub(product(a, b))),
        DivRem => hi_lo!(|_, a, b| divide(signed(a), signed(b))),
        DivRemu => hi_lo!(|_, a, b| divide(a.into(), b.into())),

        Lwl | Lwr | Swl | Swr => |hart, this, rest| match hart.part_of_word(&this.decoded) {
            Ok(()) => proceed::<1>(hart, rest),
            Err(fault) => hart.halt(fault.into(), rest),
        },
        StoreConditional => writes!(|hart, a, b, offset| {
            hart.memory.store(a.wrapping_add(offset).into(), b.to_le_bytes())?;
            1
        }),

        DelayedBeq => delayed!(likely: false, |a, b| a == b),
        DelayedBne => delayed!(likely: false, |a, b| a != b),
        DelayedBlt => delayed!(likely: false, |a, b| signed(a) < signed(b)),
        DelayedBge => delayed!(likely: false, |a, b| signed(a) >= signed(b)),
        LikelyBeq => delayed!(likely: true, |a, b| a == b),
        LikelyBne => delayed!(likely: true, |a, b| a != b),
        LikelyBlt => delayed!(likely: true, |a, b| signed(a) < signed(b)),
        LikelyBge => delayed!(likely: true, |a, b| signed(a) >= signed(b)),
        DelayedJal | DelayedJalr => |hart, this, rest| {
            let (base, _, address) = hart.words(&this.decoded);
            hart.link_past_slot(&this.decoded, rest);
            after_slot(hart, base | address, rest)
        },
        _ => unreachable!("other ISAs have it too"),
    }
}

/// `condition` is the low three bits of a conditional trap's function code.
fn trap_if(condition: u32, a: u32, b: u32) -> Result<u32, Fault> {
    let holds = match condition & 7 {
        0 => a as i32 >= b as i32,
        1 => a >= b,
        2 => (a as i32) < b as i32,
        3 => a < b,
        4 => a == b,
        _ => a != b,
    };
    if holds { Err(Fault::Trap) } else { Ok(0) }
}

/// The remainder above the quotient. The result for a zero divisor is unpredictable; this is QEMU's.
fn divide(dividend: i64, divisor: i64) -> u64 {
    let divisor = if divisor == 0 { 1 } else { divisor };
    ((dividend % divisor) as u64) << 32 | u64::from((dividend / divisor) as u32)
}

impl Hart<'_> {
    #[inline(always)]
    fn words(&self, decoded: &Decoded) -> (u32, u32, u32) {
        let (a, b, immediate) = self.operands::<32>(decoded);
        (a as u32, b as u32, immediate as u32)
    }

    #[inline(always)]
    fn link_past_slot(&mut self, decoded: &Decoded, rest: &[Threaded]) -> u32 {
        let address = self.address_at(2, rest);
        self.registers[decoded.rd as usize] = address.into();
        address
    }

    /// Moves the bytes between an address and one end of its aligned word.
    fn part_of_word(&mut self, decoded: &Decoded) -> Result<(), Fault> {
        let (base, stored, offset) = self.words(decoded);
        let address = base.wrapping_add(offset);
        let (right, left) = (address % 4 * 8, 24 - address % 4 * 8);
        let word = u32::from_le_bytes(self.memory.load((address & !3).into())?);
        let loaded = &mut self.registers[decoded.rd as usize];
        let (old, bytes) = (*loaded as u32, stored.to_le_bytes());
        match decoded.kind {
            Kind::Lwl => *loaded = (old & !(u32::MAX << left) | word << left).into(),
            Kind::Lwr => *loaded = (old & !(u32::MAX >> right) | word >> right).into(),
            Kind::Swl => self.memory.write(address & !3, &bytes[left as usize / 8..])?,
            _ => self.memory.write(address, &bytes[..4 - right as usize / 8])?,
        }
        Ok(())
    }
}
