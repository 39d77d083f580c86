//! The word operations, which `build.rs` compiles from the rows of `autoise/ir/operations.txt`.

use crate::bit_vector::*;
use crate::datapath::Cost;

/// The entries of a constant array that `Op::Lookup` reads.
pub type Table = Vec<u64>;

/// The columns of a row other than its meaning, and what follows from that meaning.
pub struct Row {
    /// The same row's operation on 32-bit words. One that widens is its own.
    pub family: Op,
    /// Of its result.
    pub width: u32,
    /// How many bits it reads of each operand.
    pub operand_width: u32,
    /// At 32 bits, whatever its width.
    pub cost: Cost,
    pub commutes: bool,
    pub arity: usize,
    /// Which operand is the amount, if the operation is a shift and nothing more.
    pub shift_operand: Option<usize>,
}

macro_rules! operations {
    (|$a:ident, $b:ident, $c:ident, $lookup:ident| $($name:ident: $family:ident, $width:expr, $read:expr,
        $area:expr, $delay:expr, $commutes:expr, $arity:expr, $shift:expr, $meaning:expr;)*) => {
        /// An operation on words. Each is total: shift amounts wrap, and nothing traps.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::EnumString, strum::IntoStaticStr)]
        #[strum(serialize_all = "lowercase")]
        #[allow(non_camel_case_types)]
        pub enum Op { $($name),* }

        const ROWS: &[Row] = &[$(Row {
            family: Op::$family,
            width: $width,
            operand_width: $read,
            cost: Cost { area: $area, delay: $delay },
            commutes: $commutes,
            arity: $arity,
            shift_operand: $shift,
        }),*];

        impl Op {
            pub fn row(self) -> &'static Row {
                &ROWS[self as usize]
            }

            #[inline]
            pub fn family(self) -> Op {
                self.row().family
            }

            #[inline]
            pub fn width(self) -> u32 {
                self.row().width
            }

            /// The part of an operand that it reads.
            pub fn reads_of(self, operand: u64) -> u64 {
                operand & u64::MAX >> (64 - self.row().operand_width)
            }

            /// The bits of the result above its width are zero.
            #[inline]
            #[allow(unused_variables)]
            pub fn apply(self, operands: [u64; 3], tables: &[Table]) -> u64 {
                match self {
                    $(Op::$name => {
                        let [$a, $b, $c] = operands.map(|word| Bits::<$read>::new(word.into()));
                        let $lookup = |index: Bits<$read>, table: Bits<$read>| {
                            let entry = tables[table.word() as usize].get(index.word() as usize);
                            Bits::<$width>::new(entry.map_or(0, |&entry| entry.into()))
                        };
                        Bits::<$width>::word($meaning)
                    })*
                }
            }
        }
    };
}

include!(concat!(env!("OUT_DIR"), "/operations.rs"));
