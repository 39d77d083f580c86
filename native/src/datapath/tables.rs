//! How much logic a constant table is.

use rustc_hash::FxHashMap;

use super::bits::set_bits;
use crate::operation::Table;

/// What the price of a constant table depends on.
#[derive(Clone, Copy)]
pub struct TableShape {
    pub entries: u32,
    /// The bits that any entry has set.
    pub ones: u64,
    /// The nodes of its decision diagram. A table with a pattern, such as a CRC's, has few.
    pub multiplexers: u32,
}

impl TableShape {
    pub fn of(table: &Table) -> Self {
        // Functions of the index's low bits are numbered; 0 and 1 are the constants.
        let mut numbers = FxHashMap::default();
        let ones = table.iter().fold(0, |all, entry| all | entry);
        for bit in set_bits(ones) {
            let mut functions: Vec<usize> =
                table.iter().map(|&entry| (entry >> bit & 1) as usize).collect();
            for level in 0..table.len().next_power_of_two().ilog2() {
                let choose = |pair: &[usize]| match (pair[0], pair.get(1).copied().unwrap_or(0)) {
                    (low, high) if low == high => low,
                    (low, high) => {
                        let next = numbers.len() + 2;
                        *numbers.entry((level, low, high)).or_insert(next)
                    }
                };
                functions = functions.chunks(2).map(choose).collect();
            }
        }
        TableShape { entries: table.len() as u32, ones, multiplexers: numbers.len() as u32 }
    }
}
