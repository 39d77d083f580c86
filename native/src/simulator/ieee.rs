//! IEEE 754 arithmetic with its rounding modes and exceptions, as RISC-V has it: tininess is
//! detected after rounding, and every NaN that it makes is the canonical one.
//!
//! `rustc_apfloat` rounds. It has no square root, and its overflow and underflow differ from the
//! standard's at the ends of the range, so those are worked out here. The host's own arithmetic,
//! which is much faster, serves wherever it cannot miss an exception.

use std::cmp::Ordering;
use std::num::FpCategory;
use std::ops::{Add, Div, Mul, Neg};

use rustc_apfloat::ieee::{DoubleS, IeeeFloat, QuadS, Semantics, SingleS};
use rustc_apfloat::{Float, FloatConvert, Round, Status, StatusAnd};

// The exceptions, as in `fflags`.
const INEXACT: u8 = 1;
const UNDERFLOW: u8 = 2;
const OVERFLOW: u8 = 4;
const DIVIDE_BY_ZERO: u8 = 8;
const INVALID: u8 = 16;

/// A format of so many significant bits, whose exponent no one operation can exhaust.
pub struct Unbounded<const PRECISION: usize>;

impl<const PRECISION: usize> Semantics for Unbounded<PRECISION> {
    const BITS: usize = PRECISION + Self::EXP_BITS;
    const EXP_BITS: usize = 15;
}

/// Single or double precision.
pub trait Format:
    Copy
    + PartialOrd
    + Into<f64>
    + Neg<Output = Self>
    + Add<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
{
    type Soft: Semantics;
    type Unbounded: Semantics;
    const BITS: u32;
    const SIGN: u64 = 1 << (Self::BITS - 1);
    const CANONICAL_NAN: Self;
    const SMALLEST_NORMAL: Self;

    /// Any higher ones are ignored.
    fn of_bits(bits: u64) -> Self;
    fn bits(self) -> u64;
    fn nearest(value: f64) -> Self;
    fn classify(self) -> FpCategory;
    fn mul_add(self, factor: Self, addend: Self) -> Self;
    fn sqrt(self) -> Self;

    fn is_nan(self) -> bool {
        self.classify() == FpCategory::Nan
    }

    fn is_signaling(self) -> bool {
        self.is_nan() && soft(self).is_signaling()
    }

    fn is_zero(self) -> bool {
        self.bits() & !Self::SIGN == 0
    }

    fn is_negative(self) -> bool {
        self.bits() & Self::SIGN != 0
    }

    /// Whether it is finite, and nothing tiny can have been rounded to it.
    fn is_ordinary(self) -> bool {
        self.classify() == FpCategory::Normal
            && self.bits() & !Self::SIGN != Self::SMALLEST_NORMAL.bits()
    }
}

macro_rules! format {
    ($float:ident, $bits:ident, $soft:ident, $canonical_nan:literal) => {
        impl Format for $float {
            type Soft = $soft;
            type Unbounded = Unbounded<{ $float::MANTISSA_DIGITS as usize }>;
            const BITS: u32 = $bits::BITS;
            const CANONICAL_NAN: Self = $float::from_bits($canonical_nan);
            const SMALLEST_NORMAL: Self = $float::MIN_POSITIVE;

            #[inline]
            fn of_bits(bits: u64) -> Self {
                $float::from_bits(bits as $bits)
            }
            #[inline]
            fn bits(self) -> u64 {
                self.to_bits().into()
            }
            #[inline]
            fn nearest(value: f64) -> Self {
                value as $float
            }
            #[inline]
            fn classify(self) -> FpCategory {
                $float::classify(self)
            }
            #[inline]
            fn mul_add(self, factor: Self, addend: Self) -> Self {
                $float::mul_add(self, factor, addend)
            }
            #[inline]
            fn sqrt(self) -> Self {
                $float::sqrt(self)
            }
        }
    };
}

format!(f32, u32, SingleS, 0x7fc0_0000);
format!(f64, u64, DoubleS, 0x7ff8_0000_0000_0000);

fn soft<F: Format>(value: F) -> IeeeFloat<F::Soft> {
    IeeeFloat::from_bits(value.bits().into())
}

fn hard<F: Format>(value: IeeeFloat<F::Soft>) -> F {
    F::of_bits(value.to_bits() as u64)
}

/// Into a format that holds it exactly.
fn widened<S: Semantics, Wider: Semantics>(value: IeeeFloat<S>) -> IeeeFloat<Wider> {
    value.convert(&mut false).value
}

/// One that rounds once. Only the last has three operands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operation {
    Add,
    Multiply,
    Divide,
    MultiplyAdd,
}

impl Operation {
    fn apply<T: Float>(self, [a, b, c]: [T; 3], round: Round) -> StatusAnd<T> {
        match self {
            Operation::Add => a.add_r(b, round),
            Operation::Multiply => a.mul_r(b, round),
            Operation::Divide => a.div_r(b, round),
            Operation::MultiplyAdd => a.mul_add_r(b, c, round),
        }
    }
}

/// The rounding mode, and the exceptions that have accrued.
pub struct Environment {
    round: Round,
    pub flags: u8,
}

impl Environment {
    /// Given RISC-V's number for the mode. None if that is reserved.
    #[inline]
    pub fn new(mode: u32, flags: u8) -> Option<Self> {
        use Round::*;
        const MODES: [Round; 5] =
            [NearestTiesToEven, TowardZero, TowardNegative, TowardPositive, NearestTiesToAway];
        Some(Environment { round: *MODES.get(mode as usize)?, flags })
    }

    /// Whether the host rounds alike, and it no longer matters if a result is exact.
    #[inline]
    fn suits_the_host(&self) -> bool {
        self.round == Round::NearestTiesToEven && self.flags & INEXACT != 0
    }

    fn raise(&mut self, exception: u8, is_raised: bool) {
        self.flags |= exception * u8::from(is_raised);
    }

    /// Whether any is a NaN. A signalling one is invalid.
    fn meets_nan<F: Format>(&mut self, operands: &[F]) -> bool {
        self.raise(INVALID, operands.iter().any(|operand| operand.is_signaling()));
        operands.iter().any(|operand| operand.is_nan())
    }

    /// With two operands, the third repeats one of them.
    #[inline(always)]
    pub fn apply<F: Format>(&mut self, operation: Operation, [a, b, c]: [F; 3]) -> F {
        let result = match operation {
            Operation::Add => a + b,
            Operation::Multiply => a * b,
            Operation::Divide => a / b,
            Operation::MultiplyAdd => a.mul_add(b, c),
        };
        let cannot_underflow = || operation == Operation::Add || a.is_zero() || b.is_zero();
        if self.suits_the_host() && (result.is_ordinary() || result.is_zero() && cannot_underflow())
        {
            return result;
        }
        self.apply_in_software(operation, [a, b, c])
    }

    #[inline(never)]
    fn apply_in_software<F: Format>(&mut self, operation: Operation, operands: [F; 3]) -> F {
        if self.meets_nan(&operands) {
            // Zero times infinity is invalid even if a quiet NaN is added to it.
            let [a, b, _] = operands;
            let is_product_invalid = !a.is_nan() && !b.is_nan() && (a * b).is_nan();
            self.raise(INVALID, operation == Operation::MultiplyAdd && is_product_invalid);
            return F::CANONICAL_NAN;
        }
        let (operands, round) = (operands.map(soft), self.round);
        let unbounded = || operation.apply(operands.map(widened), round).value;
        self.settle(operation.apply(operands, round), unbounded)
    }

    /// Raises a result's exceptions. `unbounded` gives what it would be with any exponent.
    fn settle<F: Format>(
        &mut self,
        StatusAnd { status, value }: StatusAnd<IeeeFloat<F::Soft>>,
        unbounded: impl FnOnce() -> IeeeFloat<F::Unbounded>,
    ) -> F {
        if value.is_nan() {
            self.flags |= INVALID;
            return F::CANONICAL_NAN;
        }
        self.raise(DIVIDE_BY_ZERO, status.contains(Status::DIV_BY_ZERO));
        if status.contains(Status::INEXACT) {
            let is_at_an_end = value.is_largest() || value.is_smallest_normalized();
            let beyond = is_at_an_end.then(|| unbounded().abs().partial_cmp(&widened(value.abs())));
            let beyond = beyond.flatten();
            self.flags |= INEXACT;
            self.raise(OVERFLOW, value.is_infinite() || beyond == Some(Ordering::Greater));
            let is_tiny = value.is_zero() || value.is_denormal();
            self.raise(UNDERFLOW, is_tiny || beyond == Some(Ordering::Less));
        }
        hard(value)
    }

    /// The host's is the nearest, and no root lies halfway. Its square shows which way it erred.
    pub fn square_root<F: Format>(&mut self, value: F) -> F {
        let root = value.sqrt();
        if root.is_nan() {
            let is_negative = !self.meets_nan(&[value]);
            self.raise(INVALID, is_negative);
            return F::CANONICAL_NAN;
        } else if self.suits_the_host() {
            return root;
        }
        let [wide_root, wide] = [root, value].map(|number| widened::<_, QuadS>(soft(number)));
        let error = (wide_root * wide_root).value.partial_cmp(&wide);
        self.raise(INEXACT, error != Some(Ordering::Equal));
        match (error, self.round) {
            (Some(Ordering::Greater), Round::TowardZero | Round::TowardNegative) => {
                F::of_bits(root.bits() - 1)
            }
            (Some(Ordering::Less), Round::TowardPositive) => F::of_bits(root.bits() + 1),
            _ => root,
        }
    }

    pub fn resize<From: Format, F: Format>(&mut self, value: From) -> F {
        if self.meets_nan(&[value]) {
            return F::CANONICAL_NAN;
        }
        let (nearest, round) = (F::nearest(value.into()), self.round);
        if nearest.into() == value.into() || self.suits_the_host() && nearest.is_ordinary() {
            return nearest;
        }
        let unbounded = || soft(value).convert_r(round, &mut false).value;
        self.settle(soft(value).convert_r(round, &mut false), unbounded)
    }

    pub fn convert_integer<F: Format>(&mut self, integer: i128) -> F {
        if integer.unsigned_abs() >> F::Soft::PRECISION == 0 {
            return F::nearest(integer as i64 as f64);
        }
        let StatusAnd { status, value } = IeeeFloat::from_i128_r(integer, self.round);
        self.raise(INEXACT, status.contains(Status::INEXACT));
        hard(value)
    }

    /// It saturates, and takes a NaN for the largest.
    pub fn round_to_integer<F: Format>(&mut self, value: F, bits: u32, is_signed: bool) -> u64 {
        let value: f64 = value.into();
        let rounded = match self.round {
            Round::NearestTiesToEven => value.round_ties_even(),
            Round::TowardZero => value.trunc(),
            Round::TowardNegative => value.floor(),
            Round::TowardPositive => value.ceil(),
            Round::NearestTiesToAway => value.round(),
        };
        let least = if is_signed { -1 << (bits - 1) } else { 0 };
        let integer = if value.is_nan() { i128::MAX } else { rounded as i128 };
        let fitting = integer.clamp(least, least + (1 << bits) - 1);
        self.raise(INVALID, fitting != integer);
        self.raise(INEXACT, fitting == integer && rounded != value);
        fitting as u64
    }

    /// A number wins over a NaN, and -0 is less than +0.
    pub fn extreme<F: Format>(&mut self, a: F, b: F, is_maximum: bool) -> F {
        if self.meets_nan(&[a, b]) {
            return [a, b].into_iter().find(|one| !one.is_nan()).unwrap_or(F::CANONICAL_NAN);
        }
        let is_less = a < b || a == b && a.is_negative();
        if is_less == is_maximum { b } else { a }
    }

    /// Unless it `is_quiet`, any NaN is invalid.
    pub fn compare<F: Format>(&mut self, a: F, b: F, is_quiet: bool) -> Option<Ordering> {
        let is_unordered = self.meets_nan(&[a, b]);
        self.raise(INVALID, is_unordered && !is_quiet);
        a.partial_cmp(&b)
    }
}
