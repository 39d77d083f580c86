//! Machine code, decoded once before the run into operations that the instruction sets share.
//!
//! Code is cut into *parcels*: words, or half-words on a core with compressed instructions. An
//! instruction is decoded at every parcel, since nothing tells where data ends and a jump may land.

use std::ops::Range;

use super::Setup;
use super::accelerator;
use super::isa::Isa;
use super::kind::{Decoded, FIRST_STATE, Kind, NOP};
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
    pub state_writes: Vec<(u8, u64)>,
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

/// One use of an extension.
pub struct Custom {
    pub extension: usize,
    pub sources: Vec<u8>,
    pub destinations: Vec<u8>,
    /// The bits that each destination keeps.
    pub masks: Vec<u64>,
    pub immediate: u32,
    pub words: usize,
    pub parcels: usize,
}

/// A program's code, decoded.
pub struct Code {
    pub isa: &'static Isa,
    /// The logarithm of a parcel's bytes.
    pub shift: u32,
    /// The region that is quickest to find.
    first: Region,
    others: Vec<Region>,
    /// The word that starts at each parcel, or the half-word if that is an instruction.
    pub words: Vec<u32>,
    /// One for each parcel, and an illegal word's after each region.
    pub instructions: Vec<Decoded>,
    pub customs: Vec<Custom>,
    /// The accelerators' addresses.
    pub bus: Range<u32>,
}

/// Parcels that follow each other in memory.
struct Region {
    /// The address that parcel 0 would have, if the region reached back to it.
    origin: u32,
    parcels: Range<usize>,
}

impl Region {
    #[inline(always)]
    fn index(&self, address: u32, shift: u32) -> usize {
        // Rotating sends a misaligned address out of range.
        address.wrapping_sub(self.origin).rotate_right(shift) as usize
    }
}

#[inline(always)]
pub fn address_from(origin: u32, index: usize, shift: u32) -> u32 {
    origin.wrapping_add((index as u32) << shift)
}

fn is_half_word(word: u32) -> bool {
    word & 3 != 3
}

fn words_at_half_words(bytes: &[u8]) -> impl Iterator<Item = u32> {
    let halves = bytes.as_chunks().0.iter().map(|&half| u32::from(u16::from_le_bytes(half)));
    let following = halves.clone().skip(1).chain([0]);
    halves.zip(following).map(|(low, high)| if is_half_word(low) { low } else { high << 16 | low })
}

impl Code {
    pub fn decode(isa: &'static Isa, address: u32, bytes: &[u8], setup: &Setup) -> Self {
        Self::decode_regions(isa, &[(address, bytes)], setup)
    }

    /// There is at least one, and no two touch.
    pub fn decode_regions(isa: &'static Isa, pieces: &[(u32, &[u8])], setup: &Setup) -> Self {
        let (extensions, variant) = (&setup.extensions, &setup.variant);
        let is_compressed = variant.c && isa.may_be_compressed;
        let (shift, per_word) = if is_compressed { (1, 2) } else { (2, 1) };
        let (mut words, mut regions) = (Vec::new(), Vec::new());
        for (address, bytes) in pieces {
            let start = words.len();
            if is_compressed {
                words.extend(words_at_half_words(bytes));
            } else {
                words.extend(bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes));
            }
            words.resize(words.len() + per_word, 0);
            let origin = address.wrapping_sub((start as u32) << shift);
            regions.push(Region { origin, parcels: start..words.len() });
        }
        let placed = || {
            regions.iter().flat_map(|Region { origin, parcels }| {
                parcels.clone().map(|index| (index, address_from(*origin, index, shift)))
            })
        };
        let mut customs = Vec::new();
        let mut instructions = Vec::with_capacity(words.len());
        instructions.extend(placed().map(|(index, address)| {
            match custom(isa, &words[index..], per_word, extensions) {
                Some(found) => {
                    let is_plain = extensions[found.extension].sequencer.is_none();
                    let kind = if is_plain { Kind::Custom } else { Kind::Sequenced };
                    customs.push(found);
                    Decoded { kind, immediate: customs.len() as u32 - 1, ..NOP }
                }
                None => (isa.decode)(words[index], address, variant),
            }
        }));
        for Region { parcels: Range { end, .. }, .. } in &regions {
            instructions[end - per_word..*end].iter_mut().for_each(|one| one.kind = Kind::Illegal);
        }
        for ((index, address), &word) in placed().zip(&words) {
            // A delay slot holds one word, and what a branch would do there is unpredictable.
            let misfits = |slot: &Decoded| {
                slot.kind.has_delay_slot()
                    || slot.kind.is_custom() && customs[slot.immediate as usize].words > 1
            };
            let kind = instructions[index].kind;
            let is_lacking = match kind {
                Kind::Atomic => !variant.a && setup.is_own(address),
                Kind::FenceI => setup.timing.traps_fence_i,
                _ => kind == Kind::Illegal,
            };
            if is_lacking || kind.has_delay_slot() && misfits(&instructions[index + 1]) {
                instructions[index] = Decoded { kind: Kind::Illegal, immediate: word, ..NOP };
            }
        }
        let (first, bus) = (regions.remove(0), accelerator::addresses(setup.accelerators.len()));
        Code { isa, shift, first, others: regions, instructions, customs, words, bus }
    }

    pub fn parcels_per_word(&self) -> usize {
        4 >> self.shift
    }

    /// Of the word or the compressed instruction at a parcel.
    pub fn parcels(&self, index: usize) -> usize {
        if is_half_word(self.words[index]) { 1 } else { self.parcels_per_word() }
    }

    /// In bytes, likewise.
    pub fn length(&self, index: usize) -> u32 {
        (self.parcels(index) as u32) << self.shift
    }

    #[inline(always)]
    pub fn index_in_first(&self, address: u32) -> Option<usize> {
        let index = self.first.index(address, self.shift);
        (index < self.first.parcels.end).then_some(index)
    }

    pub fn index(&self, address: u32) -> Option<usize> {
        let within = |region: &Region| {
            Some(region.index(address, self.shift)).filter(|at| region.parcels.contains(at))
        };
        std::iter::once(&self.first).chain(&self.others).find_map(within)
    }

    /// That of the region which has this parcel, for `address_from`.
    #[inline(always)]
    pub fn origin(&self, index: usize) -> u32 {
        let other = self.others.iter().rfind(|region| region.parcels.start <= index);
        other.unwrap_or(&self.first).origin
    }

    #[inline(always)]
    pub fn address_of(&self, index: usize) -> u32 {
        address_from(self.origin(index), index, self.shift)
    }

    pub fn custom(&self, instruction: &Decoded) -> Option<&Custom> {
        instruction.kind.is_custom().then(|| &self.customs[instruction.immediate as usize])
    }
}

fn custom(isa: &Isa, words: &[u32], per_word: usize, extensions: &[Extension]) -> Option<Custom> {
    let Isa { function_number, registers, .. } = isa;
    let first = function_number(words[0])?;
    let index = extensions.iter().position(|extension| {
        first.wrapping_sub(extension.functions[0]) >> extension.immediate_bits == 0
    })?;
    let extension = &extensions[index];
    let parcels = extension.functions.len() * per_word;
    let words = words.get(..parcels)?.iter().step_by(per_word);
    let mut later = words.clone().zip(&extension.functions).skip(1);
    if !later.all(|(&word, &number)| function_number(word) == Some(number)) {
        return None;
    }
    let fields = || words.clone().map(|&word| registers(word));
    let sources = fields().flat_map(|(_, rs1, rs2)| [rs1, rs2]).take(extension.inputs);
    let results = fields().skip(extension.reading_words() - 1).take(extension.outputs);
    let state = extension.state_writes.iter().map(|&(number, mask)| (FIRST_STATE + number, mask));
    let (destinations, masks) = results.map(|(rd, ..)| (rd, isa.word_mask())).chain(state).unzip();
    Some(Custom {
        extension: index,
        sources: sources
            .chain(extension.state_reads.iter().map(|number| FIRST_STATE + number))
            .collect(),
        destinations,
        masks,
        immediate: first - extension.functions[0],
        words: extension.functions.len(),
        parcels,
    })
}
