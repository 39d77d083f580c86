//! The word operations, which `build.rs` compiles from the rows of `autoise/ir/operations.txt`.

use crate::bit_vector::*;
use crate::datapath::Cost;

/// The entries of a constant array that `Op::Lookup` reads.
pub type Table = Vec<u32>;

/// The columns of a row other than its meaning, and what follows from that meaning.
pub struct Row {
    /// At the full 32 bits.
    pub cost: Cost,
    pub commutes: bool,
    pub arity: usize,
    /// Which operand is the amount, if the operation is a shift and nothing more.
    pub shift_operand: Option<usize>,
}

macro_rules! operations {
    (|$a:ident, $b:ident, $c:ident, $lookup:ident| $($name:ident:
        $area:expr, $delay:expr, $commutes:expr, $arity:expr, $shift:expr, $meaning:expr;)*) => {
        /// An operation on 32-bit words. Each is total: shift amounts wrap, and nothing traps.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::EnumString, strum::IntoStaticStr)]
        #[strum(serialize_all = "lowercase")]
        #[allow(non_camel_case_types)]
        pub enum Op { $($name),* }

        const ROWS: &[Row] = &[$(Row {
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
            pub fn apply(self, operands: [u32; 3], tables: &[Table]) -> u32 {
                let [$a, $b, $c] = operands.map(|word| Word::new(word.into()));
                let $lookup = |index: Word, table: Word| {
                    let entry = tables[table.word() as usize].get(index.word() as usize);
                    Word::new(entry.map_or(0, |&entry| entry.into()))
                };
                Word::word(match self { $(Op::$name => $meaning),* })
            }
        }
    };
}

include!(concat!(env!("OUT_DIR"), "/operations.rs"));
