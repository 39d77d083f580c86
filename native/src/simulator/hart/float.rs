//! RISC-V's floating-point instructions: their registers, rounding modes and accrued exceptions.

use std::cmp::Ordering;

use super::Hart;
use super::integer::signed;
use super::threaded::{Handler, RunEnd, proceed};
use crate::simulator::Fault;
use crate::simulator::ieee::{Environment, Format, Operation};
use crate::simulator::kind::{Decoded, FCSR, Kind, field};

/// Above a single in its register. With anything else there, it is read as a NaN.
pub const BOX: u64 = u64::MAX << 32;
/// The rounding mode that stands for the one in `fcsr`.
const DYNAMIC: u32 = 7;

pub fn handler<const PARCELS: usize>(decoded: &Decoded) -> Handler {
    macro_rules! by {
        ($($method:tt)*) => {
            |hart, this, rest| {
                if hart.$($method)*(&this.decoded) {
                    proceed::<PARCELS>(hart, rest)
                } else {
                    RunEnd { following: rest.len(), target: 0 }
                }
            }
        };
    }
    match decoded.kind {
        Kind::FloatControl => by!(control_floats),
        _ if decoded.is_double() => by!(compute::<f64>),
        _ => by!(compute::<f32>),
    }
}

fn boxed<F: Format>(value: F) -> u64 {
    value.bits() | if F::BITS == 32 { BOX } else { 0 }
}

fn unboxed<F: Format>(register: u64) -> F {
    if F::BITS == 32 && register < BOX { F::CANONICAL_NAN } else { F::of_bits(register) }
}

impl Hart<'_> {
    /// Returns whether the program goes on.
    #[inline(never)]
    fn compute<F: Format>(&mut self, decoded: &Decoded) -> bool {
        use Kind::*;
        let (word, fcsr) = (decoded.immediate, self.registers[FCSR as usize] as u32);
        // Where funct3 is no rounding mode, the decoder has seen to it that it would be a valid one.
        let funct3 = field(word, 12, 3);
        let mode = if funct3 == DYNAMIC { field(fcsr, 5, 3) } else { funct3 };
        let Some(mut unit) = Environment::new(mode, fcsr as u8) else {
            self.stop = Some(Fault::RoundingMode.into());
            return false;
        };
        let sources = decoded.sources().map(|source| self.registers[source as usize]);
        let ([a, b, c], raw, mask) = (sources.map(unboxed::<F>), sources[0], self.word_mask());
        // Of a conversion's integer.
        let (is_signed, is_long) = (field(word, 20, 1) == 0, field(word, 21, 1) == 1);
        self.registers[decoded.rd as usize] = match decoded.kind {
            FloatAdd => boxed(unit.apply(Operation::Add, [a, b, b])),
            FloatSub => boxed(unit.apply(Operation::Add, [a, -b, b])),
            FloatMul => boxed(unit.apply(Operation::Multiply, [a, b, b])),
            FloatDiv => boxed(unit.apply(Operation::Divide, [a, b, b])),
            FloatFused => {
                let negated = |value: F, bit| if field(word, bit, 1) == 1 { -value } else { value };
                boxed(unit.apply(Operation::MultiplyAdd, [negated(a, 3), b, negated(c, 2)]))
            }
            FloatSqrt => boxed(unit.square_root(a)),
            FloatResize if F::BITS == 32 => boxed(unit.resize::<f64, F>(unboxed(raw))),
            FloatResize => boxed(unit.resize::<f32, F>(unboxed(raw))),
            FloatToInteger if is_long => unit.round_to_integer(a, 64, is_signed),
            FloatToInteger => signed::<32>(unit.round_to_integer(a, 32, is_signed)) as u64 & mask,
            FloatFromInteger => boxed(unit.convert_integer::<F>(match (is_long, is_signed) {
                (false, true) => (raw as i32).into(),
                (false, false) => (raw as u32).into(),
                (true, true) => (raw as i64).into(),
                (true, false) => raw.into(),
            })),
            FloatSign => {
                let sign = [b.bits(), !b.bits(), a.bits() ^ b.bits()][funct3 as usize];
                boxed(F::of_bits(a.bits() & !F::SIGN | sign & F::SIGN))
            }
            FloatMinMax => boxed(unit.extreme(a, b, funct3 == 1)),
            FloatCompare => {
                let holds = [Ordering::is_le, Ordering::is_lt, Ordering::is_eq][funct3 as usize];
                unit.compare(a, b, funct3 == 2).is_some_and(holds).into()
            }
            FloatClass => class(a),
            FloatToBits if F::BITS == 32 => signed::<32>(raw) as u64 & mask,
            FloatToBits => raw,
            _ => boxed(F::of_bits(raw)),
        };
        self.registers[FCSR as usize] |= u64::from(unit.flags);
        self.has_news |= decoded.kind.rounds();
        true
    }

    fn word_mask(&self) -> u64 {
        self.code.isa.word_mask()
    }

    /// An instruction of Zicsr on `fflags`, `frm` or `fcsr`. The program always goes on.
    #[inline(never)]
    fn control_floats(&mut self, decoded: &Decoded) -> bool {
        let (word, fcsr) = (decoded.immediate, self.registers[FCSR as usize]);
        let (low, mask) = [(0, 0x1f), (5, 7), (0, 0xff)][field(word, 20, 2) as usize - 1];
        let operand = match field(word, 14, 1) {
            0 => self.registers[decoded.rs1 as usize],
            _ => field(word, 15, 5).into(),
        };
        let old = fcsr >> low & mask;
        let new = [operand, old | operand, old & !operand][field(word, 12, 2) as usize - 1];
        self.registers[FCSR as usize] = fcsr & !(mask << low) | (new & mask) << low;
        self.registers[decoded.rd as usize] = old;
        true
    }
}

/// The one bit that `fclass` sets.
fn class<F: Format>(value: F) -> u64 {
    use std::num::FpCategory::*;
    let from_zero = match value.classify() {
        Nan => return if value.is_signaling() { 1 << 8 } else { 1 << 9 },
        Zero => 0,
        Subnormal => 1,
        Normal => 2,
        Infinite => 3,
    };
    if value.is_negative() { 8 >> from_zero } else { 16 << from_zero }
}
