//! Threaded code: each instruction holds the function that executes it, which ends by jumping to
//! the next one's. That is about twice as fast as one large `match`.
//!
//! Each handler is compiled for the `BITS` of a register and for the instruction's own `PARCELS`,
//! so that neither costs anything in a run.

use super::{Hart, accesses, float, flow, integer, mips};
use crate::simulator::code::Code;
use crate::simulator::kind::{Decoded, Kind};
use crate::simulator::multiplier::Job;

/// Executes an instruction and those after it, up to the first taken branch or jump.
/// It is given all the parcels that follow its first.
pub type Handler = fn(&mut Hart, &Threaded, &[Threaded]) -> RunEnd;

/// An instruction, with the function that executes it.
pub struct Threaded {
    pub(super) handler: Handler,
    pub(super) decoded: Decoded,
}

/// Where a straight run ended.
pub struct RunEnd {
    /// How many parcels follow the first of the last instruction that ran.
    pub following: usize,
    pub target: u32,
}

/// What the meter needs to know of a run, besides its ends.
#[derive(Clone, Copy)]
pub enum Watching {
    Nothing,
    /// Each address, and each operand that times a job of the multiplier.
    History,
    /// Where each load and store goes, on a board or not.
    Footprints(bool),
}

#[inline(always)]
pub fn proceed<const PARCELS: usize>(hart: &mut Hart, rest: &[Threaded]) -> RunEnd {
    // The code ends in an illegal instruction, so there is a next one.
    let next = &rest[PARCELS - 1];
    (next.handler)(hart, next, &rest[PARCELS..])
}

/// Whatever `stops` is executed as an illegal instruction or a trap, for the caller to deal with.
pub fn thread(
    code: &Code,
    watching: Watching,
    stops: impl Fn(&Decoded) -> Option<Kind>,
) -> Vec<Threaded> {
    let thread = |(index, decoded): (usize, &Decoded)| {
        let stopping = |kind| Decoded { kind, immediate: code.words[index], ..*decoded };
        let decoded = stops(decoded).map_or(*decoded, stopping);
        let handler = match (code.isa.word_bytes(), code.parcels(index)) {
            (4, 1) => watching_handler::<32, 1>(&decoded, watching),
            (4, _) => watching_handler::<32, 2>(&decoded, watching),
            (_, 1) => watching_handler::<64, 1>(&decoded, watching),
            _ => watching_handler::<64, 2>(&decoded, watching),
        };
        Threaded { handler, decoded }
    };
    code.instructions.iter().enumerate().map(thread).collect()
}

fn watching_handler<const BITS: u32, const PARCELS: usize>(
    decoded: &Decoded,
    watching: Watching,
) -> Handler {
    use Kind::*;
    let kind = decoded.kind;
    match (watching, kind) {
        (Watching::History, _) if kind.is_load_or_store() => |hart, this, rest| {
            hart.noted.push(hart.address::<BITS>(&this.decoded) as u32);
            accesses::handler::<BITS, PARCELS>(this.decoded.kind)(hart, this, rest)
        },
        (Watching::History, Atomic) => |hart, this, rest| {
            hart.noted.push(hart.registers[this.decoded.rs1 as usize] as u32);
            accesses::handler::<BITS, PARCELS>(Atomic)(hart, this, rest)
        },
        (Watching::History, Lwl | Lwr | Swl | Swr | StoreConditional) => |hart, this, rest| {
            hart.noted.push(hart.address::<32>(&this.decoded) as u32);
            mips::handler(this.decoded.kind)(hart, this, rest)
        },
        (Watching::History, _) if Job::of(kind).is_some() => |hart, this, rest| {
            let Decoded { kind, rs1, rs2, .. } = this.decoded;
            let operand = if matches!(kind, DivRem | DivRemu) { rs1 } else { rs2 };
            hart.noted.push(hart.registers[operand as usize] as u32);
            mips::handler(kind)(hart, this, rest)
        },
        (Watching::Footprints(true), _) if kind.is_load_or_store() => {
            tracking::<BITS, PARCELS, true>
        }
        (Watching::Footprints(false), _) if kind.is_load_or_store() => {
            tracking::<BITS, PARCELS, false>
        }
        _ => handler::<BITS, PARCELS>(decoded),
    }
}

/// Adds a load's or store's address to its footprint, and then executes it.
fn tracking<const BITS: u32, const PARCELS: usize, const IS_ON_A_BOARD: bool>(
    hart: &mut Hart,
    this: &Threaded,
    rest: &[Threaded],
) -> RunEnd {
    let (address, stack_pointer) = (hart.address::<BITS>(&this.decoded), hart.stack_pointer());
    let index = hart.footprints.len() - 1 - rest.len();
    let stack_top = if IS_ON_A_BOARD { hart.stack_top } else { 0 };
    hart.footprints[index].include(address as u32, stack_pointer, stack_top);
    accesses::handler::<BITS, PARCELS>(this.decoded.kind)(hart, this, rest)
}

fn handler<const BITS: u32, const PARCELS: usize>(decoded: &Decoded) -> Handler {
    let kind = decoded.kind;
    if kind.is_integer() {
        integer::handler::<BITS, BITS, PARCELS>(kind)
    } else if let Some(operation) = kind.on_words() {
        integer::handler::<32, 64, PARCELS>(operation)
    } else if kind.is_load_or_store() || kind == Kind::Atomic {
        accesses::handler::<BITS, PARCELS>(kind)
    } else if kind.is_float() {
        float::handler::<PARCELS>(decoded)
    } else if kind.is_only_in_mips() {
        mips::handler(kind)
    } else {
        flow::handler::<BITS, PARCELS>(kind)
    }
}
