//! The area and delay of one node, from the bits that it really handles.
//!
//! The constants are fitted to the flow in `autoise/hardware/yosys.py`.

use super::bits::{Range, bit_length, constant, fixed_shift, set_bits};
use super::sums::{Factor, Sum, Summand};
use super::{Cost, TableShape};
use crate::instruction::Step;
use crate::operation::Op;

const FULL_ADDER: Cost = Cost { area: 14.3, delay: 0.24 };
/// The AND gate of one bit of a partial product.
const PARTIAL_PRODUCT_AREA: f64 = 1.3;
/// The share of a full adder that a constant bit needs, and that a copy of a sign bit needs.
const CONSTANT_BIT: f64 = 0.4;
const SIGN_BIT: f64 = 0.3;
/// The share of an adder's column that is for its carry, and that is for its sum: in any column
/// that a carry passes, and in addition where two variable bits meet.
const PASSING_COLUMN: [f64; 2] = [0.1, 0.15];
const PAIRED_COLUMN: [f64; 2] = [0.17, 0.58];
/// Mapping for delay picks larger gates for an operator that is part of a longer path: the factor
/// for a first XOR, for one that follows other logic, and for a shifter.
const FIRST_XOR_AREA: f64 = 1.4;
const LATER_XOR: Cost = Cost { area: 2.1, delay: 1.3 };
const CHAINED_SHIFTER_AREA: f64 = 1.5;
/// The decision diagram of 256 random bytes, which is what `Op::Lookup` is priced for.
const TABLE_MULTIPLEXERS: f64 = 410.0;
/// What doubling a table's logic adds to its delay, as a share.
const TABLE_LOAD_DELAY: f64 = 0.045;
/// What doubling a wire's load adds.
const FAN_OUT_DELAY: f64 = 0.045;
/// What doubling an adder's width adds.
const PREFIX_LEVEL_DELAY: f64 = 0.15;
/// What both words of a 64-bit product take beyond their levels of logic.
const WIDE_PRODUCT_DELAY: f64 = 0.15;

/// A flip-flop without an enable.
pub const FLIP_FLOP: f64 = 4.0;
/// From a multiplier's operands to its partial products.
const PARTIAL_PRODUCT_DELAY: f64 = 0.3;
/// A rank of registers makes a tree's early bits wait for its late ones.
const CUT_DELAY: f64 = 0.1;

const WIRE: Cost = Cost { area: 0.0, delay: 0.0 };

fn log2(count: u32) -> f64 {
    f64::from(count.max(1)).log2()
}

/// Of a 32-bit word, for which the table gives each cost. So 64 bits are a share of 2.
fn share(bits: u64) -> f64 {
    f64::from(bits.count_ones()) / 32.0
}

/// With the time that it takes to drive several users.
pub fn driving(cost: Cost, uses: u32) -> Cost {
    Cost { delay: cost.delay + FAN_OUT_DELAY * log2(uses), ..cost }
}

/// Where an operator is on the instruction's paths.
#[derive(Clone, Copy)]
pub enum Position {
    Alone,
    First,
    AfterLogic,
}

/// `live` has the result's bits that can be 1 and are needed.
pub fn operator(
    tables: &[TableShape],
    step: &Step,
    [a, b, c]: [Range; 3],
    live: u64,
    position: Position,
) -> Cost {
    let (unit, width, family) = (step.op.row().cost, step.op.width(), step.op.family());
    let scaled = |area: f64, delay: f64| Cost { area: unit.area * area, delay: unit.delay * delay };
    let has_constant = step.used().iter().any(|&operand| constant(operand).is_some());
    match (family, fixed_shift(step)) {
        (Op::Ashr, Some(by)) if a.ones >> (width - 1) == 1 => {
            driving(WIRE, (live >> (width - 1 - by)).count_ones())
        }
        (Op::Sext64, _) => driving(WIRE, (live >> 31).count_ones()),
        (_, Some(_)) | (Op::Const | Op::Zext64 | Op::Bswap | Op::Bitreverse, _) => WIRE,
        (Op::And | Op::Or, _) if has_constant => WIRE,
        (Op::And | Op::Or | Op::Xor, _) if a.ones & b.ones & live == 0 => WIRE,
        (Op::Xor, _) if has_constant => scaled(share(a.ones & b.ones & live) / 4.0, 0.3),
        (Op::And | Op::Or, _) => scaled(share(a.ones & b.ones & live), 1.0),
        (Op::Xor, _) => {
            let gates = share(a.ones & b.ones & live);
            match position {
                Position::Alone => scaled(gates, 1.0),
                Position::First => scaled(gates * FIRST_XOR_AREA, 1.0),
                Position::AfterLogic => scaled(gates * LATER_XOR.area, LATER_XOR.delay),
            }
        }
        (Op::Shl | Op::Lshr | Op::Ashr | Op::Funnel, _) => {
            let amount = if family == Op::Funnel { c } else { b };
            let levels = f64::from((amount.ones & u64::from(width - 1)).count_ones()) / 5.0;
            let is_rotation = family == Op::Funnel && step.operands[0] == step.operands[1];
            let size = match (position, family) {
                _ if constant(step.operands[0]).is_some() && family != Op::Funnel => 0.3,
                // A rotation's two halves are the same multiplexers.
                (Position::Alone, _) if is_rotation => 0.6,
                (Position::Alone, _) => 1.0,
                (_, Op::Funnel) if !is_rotation => 1.0,
                _ => CHAINED_SHIFTER_AREA,
            };
            // Part of a shifter stays whichever of its results are needed.
            let moved = a.ones | live | if family == Op::Funnel { b.ones } else { 0 };
            let span = f64::from(bit_length(moved).max(32)) / 32.0;
            scaled(size * levels * (0.3 * span + 0.7 * share(live)), 0.3 + 0.7 * levels)
        }
        (Op::Eq | Op::Ne | Op::Ult | Op::Uge | Op::Slt | Op::Sge, _) => {
            let bits = a.ones | b.ones;
            let (gates, time) = if has_constant { (0.3, 0.7) } else { (1.0, 1.0) };
            scaled(share(bits) * gates, time * (1.0 + log2(bits.count_ones())) / 6.0)
        }
        (Op::Select, _) => {
            let is_variable = |place: usize| constant(step.operands[place]).is_none();
            let varying =
                [(1, b), (2, c)].map(|(place, leg)| leg.ones * u64::from(is_variable(place)));
            let test = Op::Ne.row().cost;
            let legs = (share(varying[0] & live) + share(varying[1] & live)) / 2.0;
            Cost {
                area: unit.area * legs + test.area * 0.4 * (share(a.ones) - share(1)).max(0.0),
                delay: unit.delay * (2.0 + log2(live.count_ones())) / 7.0
                    + test.delay * log2(a.ones.count_ones()) / 6.0,
            }
        }
        (Op::Umin | Op::Umax | Op::Smin | Op::Smax | Op::Abs, _) => {
            let bits = bit_length(a.ones | b.ones).min(a.signed_bits.max(b.signed_bits));
            let (gates, time) = if has_constant { (0.3, 0.7) } else { (1.0, 1.0) };
            scaled(f64::from(bits) / 32.0 * gates, time * (2.0 + log2(bits)) / 7.0)
        }
        (Op::Lookup, _) => {
            let table = tables[b.ones as usize];
            let reached = u64::from(table.entries).min(a.max.saturating_add(1)) as u32;
            let part = f64::from(reached) / f64::from(table.entries.max(1)) * share(live)
                / share(table.ones | 1);
            let size = f64::from(table.multiplexers) * part.powf(0.85) / TABLE_MULTIPLEXERS;
            let levels = log2(reached) / 8.0;
            let time = 0.3 + 0.7 * levels + TABLE_LOAD_DELAY * size.max(0.01).log2();
            scaled(size, time.min(1.5 * levels))
        }
        // Any other row is priced for the bits that its operands can set, and at its full delay.
        // Beyond 32 bits it is taken for a tree, which has one more level.
        _ => {
            let bits = a.ones | b.ones | c.ones;
            scaled(share(bits), log2(bits.count_ones().max(32)) / 5.0)
        }
    }
}

/// How many bits a sum has in each column, as binary counters with one column in each bit.
#[derive(Default)]
struct Columns {
    digits: [u128; 16],
}

impl Columns {
    fn add(&mut self, mut row: u128) {
        for digit in &mut self.digits {
            (*digit, row) = (*digit ^ row, *digit & row);
            if row == 0 {
                break;
            }
        }
    }

    fn tallest(&self, mut among: u128) -> u32 {
        self.digits.iter().rev().fold(0, |height, digit| {
            let is_set = among & digit != 0;
            among &= if is_set { *digit } else { u128::MAX };
            2 * height + u32::from(is_set)
        })
    }

    /// The columns that have at least `2^digit` bits.
    fn at_least(&self, digit: usize) -> u128 {
        self.digits[digit..].iter().fold(0, |all, digit| all | digit)
    }

    fn bits_in(&self, among: u128) -> f64 {
        let counts = self.digits.iter().rev().map(|digit| (digit & among).count_ones());
        counts.fold(0, |total, count| 2 * total + count).into()
    }

    /// The columns that the count of a lower column's own bits extends into.
    fn carried_into(&self) -> u128 {
        (1..self.digits.len()).fold(0, |all, digit| all | self.at_least(digit) << digit)
    }
}

/// The bits that a sum adds up.
#[derive(Default)]
struct Rows {
    columns: Columns,
    /// How many need adders of their own. Constants and copies of a sign need only parts of one.
    bits: f64,
    /// How many of those are partial products.
    product_bits: f64,
    /// The most rows that one wire drives.
    widest_load: u32,
    variable: u32,
    subtracts: bool,
}

impl Rows {
    fn new(sum: &Sum, kept: u128) -> Self {
        let mut rows = Rows { widest_load: sum.terms.len() as u32 / 2, ..Rows::default() };
        for term in &sum.terms {
            if let [a, b] = &term.factors[..] {
                let (long, short) = if a.bits < b.bits { (b, a) } else { (a, b) };
                for row in set_bits(short.ones) {
                    let is_sign = short.signed && row == short.bits - 1;
                    let negative = term.negative != is_sign;
                    rows.product_bits += rows.add(long, term.shift + row, negative, kept);
                }
                rows.widest_load = rows.widest_load.max(long.ones.count_ones());
            } else {
                rows.add(&term.factors[0], term.shift, term.negative, kept);
                if term.factors[0].signed && sum.words.len() > 1 {
                    rows.widest_load = rows.widest_load.max(sum.word_bits);
                }
            }
        }
        rows
    }

    fn add(&mut self, factor: &Factor, shift: u32, negative: bool, kept: u128) -> f64 {
        let own = u128::from(factor.ones).unbounded_shl(shift) & kept;
        let extension = u128::MAX.unbounded_shl(shift + factor.bits) & kept;
        self.columns.add(own | if factor.signed || negative { extension } else { 0 });
        self.subtracts |= negative;
        let (own, extension) = (f64::from(own.count_ones()), f64::from(extension.count_ones()));
        let bits = match constant(factor.operand) {
            Some(_) => CONSTANT_BIT * own,
            None if factor.signed => own + SIGN_BIT * extension,
            None => own,
        };
        self.variable += u32::from(constant(factor.operand).is_none());
        self.bits += bits;
        bits
    }
}

/// How many levels of full adders bring `height` rows down to two.
fn tree_levels(height: u32) -> f64 {
    let capacities = std::iter::successors(Some(2), |rows| Some(rows * 3 / 2));
    capacities.take_while(|&rows| rows < height).count() as f64
}

/// A carry-save tree and one adder. `live` is as for `operator`, over all of the sum's words.
pub fn sum(sum: &Sum, live: u128) -> Cost {
    // Negating one bit only copies it to all.
    if let [Summand { factors, negative: true, .. }] = &sum.terms[..]
        && matches!(factors[..], [Factor { ones: 1, .. }])
    {
        return driving(WIRE, live.count_ones());
    }
    let kept = u128::MAX.unbounded_shr(live.leading_zeros());
    let rows = Rows::new(sum, kept);
    let columns = &rows.columns;
    let products = Cost {
        area: PARTIAL_PRODUCT_AREA * rows.product_bits,
        delay: if rows.product_bits > 0.0 { Op::And.row().cost.delay } else { 0.0 },
    };
    let products = driving(products, rows.widest_load);

    // With gaps between its columns and no use for their carries, a sum is only their parities.
    if !rows.subtracts && columns.carried_into() & (columns.at_least(0) | live) == 0 {
        let xor = Op::Xor.row().cost;
        let gates = columns.bits_in(live) - f64::from((columns.at_least(0) & live).count_ones());
        return Cost {
            area: products.area + gates * xor.area * FIRST_XOR_AREA / 32.0,
            delay: products.delay + 2.0 * xor.delay * log2(columns.tallest(live)),
        };
    }

    // The adder's carry input takes one bit of the lowest column.
    let height = columns.tallest(kept & !1).max(columns.tallest(1).saturating_sub(1));
    let mut levels = tree_levels(height);
    if sum.terms.iter().any(|term| term.factors.len() > 1 && term.shift > 0) {
        // The zeros below a product in an upper word still take up rows, and scatter the others.
        levels += 2.0;
    } else if rows.product_bits > 0.0 {
        // A truncated product is tallest in its top columns, whose way through the adder is short.
        levels = (levels + tree_levels(columns.tallest(kept >> 8)).max(levels - 1.0)) / 2.0;
    }
    let crowded = columns.at_least(1) | u128::from(rows.subtracts);
    let left_to_adder = columns.at_least(0).count_ones() + crowded.count_ones();
    let full_adders = (rows.bits - f64::from(left_to_adder)).max(0.0);

    let carrying = kept & u128::MAX.unbounded_shl(crowded.trailing_zeros());
    let paired = if rows.variable > 1 { crowded } else { 0 };
    let priced = |[carry, sum]: [f64; 2], among: u128| {
        carry * f64::from(among.count_ones()) + sum * f64::from((among & live).count_ones())
    };
    let adder_bits = priced(PASSING_COLUMN, carrying) + priced(PAIRED_COLUMN, paired);
    let adder = Op::Add.row().cost;
    let is_wide_product = sum.word_bits == 64 && kept >> 64 != 0 && rows.product_bits > 0.0;
    Cost {
        area: products.area + FULL_ADDER.area * full_adders + adder.area * adder_bits / 32.0,
        delay: products.delay
            + FULL_ADDER.delay * levels
            + adder.delay
            + PREFIX_LEVEL_DELAY * (log2(carrying.count_ones()) - 5.0)
            + if is_wide_product { WIDE_PRODUCT_DELAY } else { 0.0 },
    }
}

/// The rows of a sum whose tree is spelt out, after so many levels. A sign adds a constant one.
fn rows_after(sum: &Sum, levels: u32) -> u32 {
    let rows = |term: &Summand| match &term.factors[..] {
        [a, b] => a.bits.min(b.bits),
        _ => 1,
    };
    let is_signed =
        |term: &Summand| term.negative || term.factors.iter().any(|factor| factor.signed);
    let rows = sum.terms.iter().map(rows).sum::<u32>() + u32::from(sum.terms.iter().any(is_signed));
    (0..levels).fold(rows, |rows, _| rows - rows / 3)
}

/// What a rank of registers there holds. Each row spans more columns as they grow fewer.
pub fn bits_after(sum: &Sum, levels: u32) -> u32 {
    let (rows, width) = (rows_after(sum, levels), sum.bits());
    rows * width.min(width.min(2 * sum.word_bits) / 2 + width / rows.max(1))
}

/// The levels of a long sum's tree before each rank of registers, and the delay after the last rank.
/// Of its first cycle, `spent` has gone. `None` if even its adder is longer than the period.
pub fn cut_tree(sum: &Sum, period: f64, spent: f64) -> Option<(Vec<u32>, f64)> {
    let adder = Op::Add.row().cost.delay + PREFIX_LEVEL_DELAY * (log2(sum.bits()) - 5.0);
    let levels = (0..).find(|&levels| rows_after(sum, levels) <= 2).expect("rows grow fewer");
    let (mut cuts, mut done, mut time) = (Vec::new(), 0, spent + PARTIAL_PRODUCT_DELAY);
    if adder > period || levels == 0 {
        return None;
    }
    loop {
        let fitting = (((period - CUT_DELAY - time) / FULL_ADDER.delay) as u32).min(levels - done);
        (done, time) = (done + fitting, time + f64::from(fitting) * FULL_ADDER.delay);
        if done == levels && time + adder <= period && !cuts.is_empty() {
            return Some((cuts, time + adder));
        }
        cuts.push(done);
        time = 0.0;
    }
}
