//! The primitives in which `autoise/ir/operations.txt` writes what an operation means.
//!
//! A width is a type parameter, so a row whose widths disagree does not compile.

/// A vector of `N` bits, for `N` up to 128. The bits above them are zero.
#[derive(Clone, Copy)]
pub struct Bits<const N: u32>(u128);

impl<const N: u32> Bits<N> {
    pub fn new(value: u128) -> Self {
        Bits(value & u128::MAX >> (128 - N))
    }

    pub fn zext<const FROM: u32>(value: Bits<FROM>) -> Self {
        Self::new(value.0)
    }

    pub fn sext<const FROM: u32>(value: Bits<FROM>) -> Self {
        Self::new(value.signed() as u128)
    }

    pub fn trunc<const FROM: u32>(value: Bits<FROM>) -> Self {
        Self::new(value.0)
    }

    pub fn word(self) -> u64 {
        self.0 as u64
    }

    fn signed(self) -> i128 {
        (self.0 << (128 - N)) as i128 >> (128 - N)
    }
}

/// Defines each as a function of vectors of one type, whose value is cut to the result's width.
macro_rules! primitives {
    ($($name:ident<$width:ident>($($operand:ident),+: $type:ty) -> $result:ty = $value:expr;)*) => {
        $(#[inline(always)]
        pub fn $name<const $width: u32>($($operand: $type),+) -> $result {
            <$result>::new($value as u128)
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
    abs<N>(a: Bits<N>) -> Bits<N> = a.signed().unsigned_abs();
    ctpop<N>(a: Bits<N>) -> Bits<N> = a.word().count_ones();
    ctlz<N>(a: Bits<N>) -> Bits<N> = a.word().leading_zeros() - (64 - N);
    cttz<N>(a: Bits<N>) -> Bits<N> = a.word().trailing_zeros().min(N);
    bswap<N>(a: Bits<N>) -> Bits<N> = a.word().swap_bytes() >> (64 - N);
    bitreverse<N>(a: Bits<N>) -> Bits<N> = a.word().reverse_bits() >> (64 - N);
    fshl<N>(high, low, amount: Bits<N>) -> Bits<N> = (high.0 << N | low.0) << (amount.0 as u32 % N) >> N;
}

pub fn select<const N: u32>(condition: Bits<1>, if_set: Bits<N>, if_clear: Bits<N>) -> Bits<N> {
    if condition.0 == 1 { if_set } else { if_clear }
}
