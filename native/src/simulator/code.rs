//! Machine code, decoded once before the run into operations that the instruction sets share.

use std::ops::Range;

use super::Setup;
use super::accelerator;
use super::isa::Isa;
use super::sequencer::Sequencer;
use crate::instruction::Evaluator;

/// A new instruction, as a run of words that `autoise/targets/encoding.py` describes.
pub struct Extension {
    pub evaluator: Evaluator,
    /// General registers. The datapath's further inputs and outputs are state, then accesses.
    pub inputs: usize,
    pub outputs: usize,
    pub state_reads: Vec<u8>,
    /// Each with the mask of its bits.
    pub state_writes: Vec<(u8, u32)>,
    /// Of one iteration, if it repeats.
    pub latency: u32,
    pub sequencer: Option<Sequencer>,
    /// The result that its last cycle does nothing but wait for, as it comes from memory.
    pub trailing_load: Option<usize>,
    /// Each word's function number. The immediate is added to the first.
    pub functions: Vec<u32>,
    pub immediate_bits: u32,
}

impl Extension {
    pub fn reading_words(&self) -> usize {
        self.inputs.div_ceil(2).max(1)
    }
}

/// What a machine instruction does, whichever ISA it came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd)]
#[rustfmt::skip]
pub enum Kind {
    Add, Sub, Sll, Slt, Sltu, Xor, Srl, Sra, Or, And,
    Addi, Slli, Slti, Sltiu, Xori, Srli, Srai, Ori, Andi,
    Mul, Mulh, Mulhsu, Mulhu, Div, Divu, Rem, Remu,
    Andn, Orn, Xnor, Min, Minu, Max, Maxu, Rol, Ror, Rori,
    Clz, Ctz, Cpop, SextB, SextH, ZextH, OrcB, Rev8,
    Lb, Lh, Lw, Lbu, Lhu, Sb, Sh, Sw,
    Beq, Bne, Blt, Bge, Bltu, Bgeu, Jal, Jalr,
    Atomic, FenceI, SystemCall, Trap, Custom, Sequenced, Illegal,

    Nor, Clo, Movz, Movn, CheckedAdd, CheckedSub, TrapIf, TrapIfImmediate,
    Mult, Multu, Madd, Maddu, Msub, Msubu, DivRem, DivRemu, HeldMul, FromHiLo, ToHiLo,
    Lwl, Lwr, Swl, Swr, StoreConditional,
    DelayedBeq, DelayedBne, DelayedBlt, DelayedBge, DelayedJal, DelayedJalr,
    LikelyBeq, LikelyBne, LikelyBlt, LikelyBge,
}

impl Kind {
    /// Whether it is a new instruction. One that accesses memory or repeats is `Sequenced`.
    pub fn is_custom(self) -> bool {
        matches!(self, Kind::Custom | Kind::Sequenced)
    }

    pub fn has_delay_slot(self) -> bool {
        use Kind::*;
        matches!(self, DelayedBeq | DelayedBne | DelayedBlt | DelayedBge | DelayedJal | DelayedJalr)
            || matches!(self, LikelyBeq | LikelyBne | LikelyBlt | LikelyBge)
    }
}

/// Writes to register zero go to this extra register, so that no instruction has to test for them.
pub const DISCARD: u8 = 32;
/// The two words of the accumulator that `Mult`, `DivRem` and their like write.
pub const HI: u8 = 33;
pub const LO: u8 = 34;
/// The state registers are numbered from here, among the general ones.
pub const FIRST_STATE: u8 = 48;

/// One machine instruction.
#[derive(Clone, Copy, Debug)]
pub struct Decoded {
    pub kind: Kind,
    pub rd: u8,
    /// Zero where the instruction has no such operand.
    pub rs1: u8,
    pub rs2: u8,
    /// For branches and `jal` the target's address; for a new instruction an index into
    /// `Code::customs`;
    /// for `Atomic` and `Illegal` the whole word.
    pub immediate: u32,
}

/// One use of an extension.
pub struct Custom {
    pub extension: usize,
    pub sources: Vec<u8>,
    pub destinations: Vec<u8>,
    /// The bits that each destination keeps.
    pub masks: Vec<u32>,
    pub immediate: u32,
    pub words: usize,
}

/// A program's code, decoded.
pub struct Code {
    pub isa: &'static Isa,
    /// The region that is quickest to find.
    first: Region,
    others: Vec<Region>,
    pub words: Vec<u32>,
    /// One for each word, and an illegal one after each region.
    pub instructions: Vec<Decoded>,
    pub customs: Vec<Custom>,
    /// The accelerators' addresses.
    pub bus: Range<u32>,
}

/// Words of the code that follow each other in memory.
struct Region {
    /// The address that word 0 would have, if the region reached back to it.
    origin: u32,
    words: Range<usize>,
}

impl Region {
    #[inline(always)]
    fn index(&self, address: u32) -> usize {
        // Rotating sends a misaligned address out of range.
        address.wrapping_sub(self.origin).rotate_right(2) as usize
    }
}

#[inline(always)]
pub fn address_from(origin: u32, index: usize) -> u32 {
    origin.wrapping_add(4 * index as u32)
}

impl Code {
    pub fn decode(isa: &'static Isa, address: u32, bytes: &[u8], setup: &Setup) -> Self {
        Self::decode_regions(isa, &[(address, bytes)], setup)
    }

    /// There is at least one, and no two touch.
    pub fn decode_regions(isa: &'static Isa, pieces: &[(u32, &[u8])], setup: &Setup) -> Self {
        let extensions = &setup.extensions;
        let (mut words, mut regions) = (Vec::new(), Vec::new());
        for (address, bytes) in pieces {
            let start = words.len();
            words.extend(bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes));
            words.push(0);
            let origin = address.wrapping_sub(4 * start as u32);
            regions.push(Region { origin, words: start..words.len() });
        }
        let placed = || {
            regions.iter().flat_map(|region| {
                region.words.clone().map(|index| (index, address_from(region.origin, index)))
            })
        };
        let mut customs = Vec::new();
        let mut instructions = Vec::with_capacity(words.len());
        instructions.extend(placed().map(|(index, address)| {
            match custom(isa, &words[index..], extensions) {
                Some(found) => {
                    let is_plain = extensions[found.extension].sequencer.is_none();
                    let kind = if is_plain { Kind::Custom } else { Kind::Sequenced };
                    customs.push(found);
                    Decoded { kind, immediate: customs.len() as u32 - 1, ..NOP }
                }
                None => (isa.decode)(words[index], address),
            }
        }));
        for region in &regions {
            instructions[region.words.end - 1].kind = Kind::Illegal;
        }
        for ((index, address), &word) in placed().zip(&words) {
            // A delay slot holds one word, and what a branch would do there is unpredictable.
            let misfits = |slot: &Decoded| {
                slot.kind.has_delay_slot()
                    || slot.kind.is_custom() && customs[slot.immediate as usize].words > 1
            };
            let kind = instructions[index].kind;
            let is_lacking = match kind {
                Kind::Atomic => setup.is_own(address),
                Kind::FenceI => setup.timing.traps_fence_i,
                _ => kind == Kind::Illegal || !(isa.variant_has)(&setup.isa, kind),
            };
            if is_lacking || kind.has_delay_slot() && misfits(&instructions[index + 1]) {
                instructions[index] = Decoded { kind: Kind::Illegal, immediate: word, ..NOP };
            }
        }
        let (first, bus) = (regions.remove(0), accelerator::addresses(setup.accelerators.len()));
        Code { isa, first, others: regions, instructions, customs, words, bus }
    }

    #[inline(always)]
    pub fn index_in_first(&self, address: u32) -> Option<usize> {
        let index = self.first.index(address);
        (index < self.first.words.end).then_some(index)
    }

    pub fn index(&self, address: u32) -> Option<usize> {
        let within =
            |region: &Region| Some(region.index(address)).filter(|at| region.words.contains(at));
        std::iter::once(&self.first).chain(&self.others).find_map(within)
    }

    /// That of the region which has this word, for `address_from`.
    #[inline(always)]
    pub fn origin(&self, index: usize) -> u32 {
        let other = self.others.iter().rfind(|region| region.words.start <= index);
        other.unwrap_or(&self.first).origin
    }

    #[inline(always)]
    pub fn address_of(&self, index: usize) -> u32 {
        address_from(self.origin(index), index)
    }

    pub fn custom(&self, instruction: &Decoded) -> Option<&Custom> {
        instruction.kind.is_custom().then(|| &self.customs[instruction.immediate as usize])
    }
}

pub const NOP: Decoded = Decoded { kind: Kind::Addi, rd: DISCARD, rs1: 0, rs2: 0, immediate: 0 };

pub fn field(word: u32, low: u32, width: u32) -> u32 {
    (word >> low) & ((1 << width) - 1)
}

pub fn written(register: u8) -> u8 {
    if register == 0 { DISCARD } else { register }
}

fn custom(isa: &Isa, words: &[u32], extensions: &[Extension]) -> Option<Custom> {
    let Isa { function_number, registers, .. } = isa;
    let first = function_number(words[0])?;
    let index = extensions.iter().position(|extension| {
        first.wrapping_sub(extension.functions[0]) >> extension.immediate_bits == 0
    })?;
    let extension = &extensions[index];
    let words = words.get(..extension.functions.len())?;
    let mut later = words.iter().zip(&extension.functions).skip(1);
    if !later.all(|(&word, &number)| function_number(word) == Some(number)) {
        return None;
    }
    let fields = || words.iter().map(|&word| registers(word));
    let sources = fields().flat_map(|(_, rs1, rs2)| [rs1, rs2]).take(extension.inputs);
    let destinations = fields().skip(extension.reading_words() - 1).take(extension.outputs);
    let state = extension.state_writes.iter().map(|&(number, mask)| (FIRST_STATE + number, mask));
    let (destinations, masks) = destinations.map(|(rd, ..)| (rd, u32::MAX)).chain(state).unzip();
    Some(Custom {
        extension: index,
        sources: sources
            .chain(extension.state_reads.iter().map(|number| FIRST_STATE + number))
            .collect(),
        destinations,
        masks,
        immediate: first - extension.functions[0],
        words: words.len(),
    })
}
