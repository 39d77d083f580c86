//! The primitives in which `autoise/ir/operations.txt` writes what an operation means.
//!
//! A width is a type parameter, so a row whose widths disagree does not compile.

/// A vector of `N` bits, for `N` up to 64. The bits above them are zero.
#[derive(Clone, Copy)]
pub struct Bits<const N: u32>(u64);

pub type Word = Bits<32>;

impl<const N: u32> Bits<N> {
    pub fn new(value: u64) -> Self {
        Bits(value & u64::MAX >> (64 - N))
    }

    pub fn zext<const FROM: u32>(value: Bits<FROM>) -> Self {
        Self::new(value.0)
    }

    pub fn sext<const FROM: u32>(value: Bits<FROM>) -> Self {
        Self::new(value.signed() as u64)
    }

    pub fn trunc<const FROM: u32>(value: Bits<FROM>) -> Self {
        Self::new(value.0)
    }

    pub fn word(self) -> u32 {
        self.0 as u32
    }

    fn signed(self) -> i64 {
        (self.0 << (64 - N)) as i64 >> (64 - N)
    }
}

/// Defines each as a function of vectors of one type, whose value is cut to the result's width.
macro_rules! primitives {
    ($($name:ident $(<$width:ident>)? ($($operand:ident),+: $type:ty) -> $result:ty = $value:expr;)*) => {
        $(#[inline(always)]
        pub fn $name $(<const $width: u32>)? ($($operand: $type),+) -> $result {
            <$result>::new($value as u64)
        })*
    };
}

primitives! {
    add<N>(a, b: Bits<N>) -> Bits<N> = a.0.wrapping_add(b.0);
    sub<N>(a, b: Bits<N>) -> Bits<N> = a.0.wrapping_sub(b.0);
    mul<N>(a, b: Bits<N>) -> Bits<N> = a.0.wrapping_mul(b.0);
    and<N>(a, b: Bits<N>) -> Bits<N> = a.0 & b.0;
    or<N>(a, b: Bits<N>) -> Bits<N> = a.0 | b.0;
    xor<N>(a, b: Bits<N>) -> Bits<N> = a.0 ^ b.0;
    umin<N>(a, b: Bits<N>) -> Bits<N> = a.0.min(b.0);
    umax<N>(a, b: Bits<N>) -> Bits<N> = a.0.max(b.0);
    smin<N>(a, b: Bits<N>) -> Bits<N> = a.signed().min(b.signed());
    smax<N>(a, b: Bits<N>) -> Bits<N> = a.signed().max(b.signed());
    shl<N>(a, b: Bits<N>) -> Bits<N> = a.0 << b.0;
    lshr<N>(a, b: Bits<N>) -> Bits<N> = a.0 >> b.0;
    ashr<N>(a, b: Bits<N>) -> Bits<N> = a.signed() >> b.0;
    eq<N>(a, b: Bits<N>) -> Bits<1> = a.0 == b.0;
    ne<N>(a, b: Bits<N>) -> Bits<1> = a.0 != b.0;
    ult<N>(a, b: Bits<N>) -> Bits<1> = a.0 < b.0;
    uge<N>(a, b: Bits<N>) -> Bits<1> = a.0 >= b.0;
    slt<N>(a, b: Bits<N>) -> Bits<1> = a.signed() < b.signed();
    sge<N>(a, b: Bits<N>) -> Bits<1> = a.signed() >= b.signed();
    abs(a: Word) -> Word = a.signed().unsigned_abs();
    ctpop(a: Word) -> Word = a.word().count_ones();
    ctlz(a: Word) -> Word = a.word().leading_zeros();
    cttz(a: Word) -> Word = a.word().trailing_zeros();
    bswap(a: Word) -> Word = a.word().swap_bytes();
    bitreverse(a: Word) -> Word = a.word().reverse_bits();
    fshl(high, low, amount: Word) -> Word = (high.0 << 32 | low.0) << (amount.0 % 32) >> 32;
}

pub fn select<const N: u32>(condition: Bits<1>, if_set: Bits<N>, if_clear: Bits<N>) -> Bits<N> {
    if condition.0 == 1 { if_set } else { if_clear }
}
