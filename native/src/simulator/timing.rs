//! What a core's profile says that each instruction costs. `autoise/model/core.py` has the keys.

use super::cache::Geometry;
use super::code::{Code, Extension};
use super::kind::{DISCARD, Decoded, Kind};
use super::multiplier::{Job, Multiplier};
use crate::issue::Issue;

/// The `[cycles]` table of a profile.
#[derive(Clone, Copy)]
#[cfg_attr(feature = "python", derive(pyo3::FromPyObject))]
pub struct Cycles {
    pub alu: u32,
    pub multiply: u32,
    pub multiply_high: Option<u32>,
    pub divide: u32,
    pub load: u32,
    pub store: u32,
    pub branch: u32,
    pub taken_branch: u32,
    pub backward_branch: Option<u32>,
    pub taken_backward_branch: Option<u32>,
    pub jump: u32,
    pub indirect_jump: Option<u32>,
    pub custom: u32,
    pub load_use_stall: u32,
    pub multiply_use_stall: u32,
    pub divide_use_stall: u32,
    pub shift_use_stall: u32,
    pub custom_use_stall: u32,
    pub trap_custom_stall: u32,
    pub store_load_stall: u32,
    /// Of single precision, and of double.
    pub floats: [FloatCycles; 2],
}

/// Those of one floating-point format.
#[derive(Clone, Copy)]
#[cfg_attr(feature = "python", derive(pyo3::FromPyObject))]
pub struct FloatCycles {
    pub add: u32,
    pub multiply: u32,
    pub fused: u32,
    pub divide: u32,
    pub sqrt: u32,
    pub convert: u32,
    pub compare: u32,
    pub use_stall: u32,
}

impl Cycles {
    /// An instruction's cycles and its use stall.
    fn of_float(&self, instruction: &Decoded) -> (u32, u32) {
        use Kind::*;
        let costs = &self.floats[usize::from(instruction.is_double())];
        let cycles = match instruction.kind {
            FloatAdd | FloatSub => costs.add,
            FloatMul => costs.multiply,
            FloatFused => costs.fused,
            FloatDiv => costs.divide,
            FloatSqrt => costs.sqrt,
            FloatResize | FloatToInteger | FloatFromInteger => costs.convert,
            FloatMinMax | FloatCompare => return (costs.compare, 0),
            _ => return (self.alu, 0),
        };
        (cycles, costs.use_stall)
    }
}

/// The part of a profile that decides how long a program takes.
#[derive(Clone, Copy)]
#[cfg_attr(feature = "python", derive(pyo3::FromPyObject))]
pub struct Timing {
    pub cycles: Cycles,
    /// Whether each word of a wide instruction issues by itself.
    pub fixed_ports: bool,
    pub traps_misaligned: bool,
    pub traps_fence_i: bool,
    pub instruction_cache: Option<Geometry>,
    pub data_cache: Option<Geometry>,
    pub multiplier: Option<Multiplier>,
    pub issue: Option<Issue>,
}

/// A kind of instruction, as reports count them.
#[derive(Clone, Copy, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Category {
    Alu,
    Multiply,
    Divide,
    Float,
    Load,
    Store,
    Branch,
    Jump,
    Custom,
}

/// What issues at one parcel of the code, and what that costs if nothing makes it wait.
#[derive(Clone, Copy)]
pub struct Price {
    pub category: Category,
    pub parcels: usize,
    pub cycles: u32,
    /// Its cycles when it jumps.
    pub if_taken: u32,
    /// How long the next instruction would wait for its result.
    pub use_stall: u32,
    /// The registers that it would wait for so.
    pub late: u64,
    /// Whether it sets a sequencer going.
    pub is_sequenced: bool,
    /// How many it loads or stores.
    pub bytes: u32,
    pub job: Option<Job>,
    /// Registers, as sets of bits.
    pub reads: u64,
    pub writes: u64,
}

impl Timing {
    /// Whether any stall depends on more than an instruction and the next one in memory, apart from
    /// those of floating point.
    pub fn has_history(&self) -> bool {
        let costs = self.cycles;
        let longest = [costs.load_use_stall, costs.multiply_use_stall, costs.divide_use_stall]
            .into_iter()
            .fold(costs.shift_use_stall.max(costs.custom_use_stall), u32::max);
        longest > 1
            || costs.trap_custom_stall + costs.store_load_stall > 0
            || self.instruction_cache.or(self.data_cache).is_some()
    }

    /// Whether a floating-point result can keep a later instruction than the next waiting.
    pub fn has_slow_floats(&self) -> bool {
        self.cycles.floats.iter().any(|costs| costs.use_stall > 1)
    }

    pub fn prices(&self, code: &Code, extensions: &[Extension]) -> Vec<Price> {
        let mut prices: Vec<Price> = (0..code.words.len()).map(|at| self.price(code, at)).collect();
        for (index, instruction) in code.instructions.iter().enumerate() {
            let Some(custom) = code.custom(instruction) else { continue };
            let (extension, per_word) = (&extensions[custom.extension], code.parcels_per_word());
            let word = |reads: &[u8], writes: &[u8], cycles, words: usize| Price {
                category: Category::Custom,
                parcels: words * per_word,
                cycles,
                if_taken: cycles,
                use_stall: self.cycles.custom_use_stall,
                bytes: 0,
                late: set_of(writes),
                is_sequenced: false,
                job: None,
                reads: set_of(reads),
                writes: set_of(writes),
            };
            let reads = &custom.sources[..extension.inputs];
            let writes = &custom.destinations[..extension.outputs];
            let computing = |reads: &[u8], writes: &[u8], words| {
                let mut price =
                    word(reads, writes, self.cycles.custom + extension.latency - 1, words);
                price.is_sequenced = extension.sequencer.is_some();
                // A core that goes on while its own load's data arrives does the same for this one.
                let loaded = extension.trailing_load.and_then(|result| writes.get(result..=result));
                if let Some(loaded) = loaded.filter(|_| self.cycles.load_use_stall > 0) {
                    price.late = if price.use_stall > 0 { price.late } else { set_of(loaded) };
                    price.use_stall = price.use_stall.max(self.cycles.load_use_stall);
                    price.cycles -= 1;
                    price.if_taken -= 1;
                }
                price
            };
            if !self.fixed_ports {
                prices[index] = computing(reads, writes, custom.words);
                continue;
            }
            let last_reading = extension.reading_words() - 1;
            for place in 0..custom.words {
                let output = place.checked_sub(last_reading);
                let reads = reads.chunks(2).nth(place).unwrap_or_default();
                let writes = output.and_then(|at| writes.get(at..=at)).unwrap_or_default();
                prices[index + place * per_word] = match output {
                    Some(0) => computing(reads, writes, 1),
                    _ => word(reads, writes, self.cycles.custom, 1),
                };
            }
        }
        for (index, instruction) in code.instructions.iter().enumerate() {
            if instruction.kind.has_delay_slot() {
                // A taken branch's run ends with its slot. It ends at the branch if that skips it.
                let Price { cycles, if_taken, .. } = prices[index];
                let slot = &mut prices[index + 1];
                slot.if_taken = (slot.cycles + if_taken).saturating_sub(cycles);
                prices[index].if_taken = cycles + self.cycles.alu;
            }
        }
        prices
    }

    fn price(&self, code: &Code, index: usize) -> Price {
        use Kind::*;
        let (costs, instruction) = (self.cycles, &code.instructions[index]);
        let (kind, mut if_taken) = (instruction.kind.on_words().unwrap_or(instruction.kind), None);
        let (category, cycles, use_stall) = match kind {
            _ if kind.is_float() => {
                let (cycles, use_stall) = costs.of_float(instruction);
                (Category::Float, cycles, use_stall)
            }
            Mul => (Category::Multiply, costs.multiply, costs.multiply_use_stall),
            Mulh | Mulhsu | Mulhu => (
                Category::Multiply,
                costs.multiply_high.unwrap_or(costs.multiply),
                costs.multiply_use_stall,
            ),
            Div | Divu | Rem | Remu => (Category::Divide, costs.divide, costs.divide_use_stall),
            // These only issue here. The pipeline times the multiplier.
            Mult | Multu | Madd | Maddu | Msub | Msubu | ToHiLo => {
                (Category::Multiply, costs.alu, 0)
            }
            HeldMul | FromHiLo => (Category::Multiply, costs.alu, costs.multiply_use_stall),
            DivRem | DivRemu => (Category::Divide, costs.alu, 0),
            Lb | Lh | Lw | Ld | Lbu | Lhu | Lwu | Flw | Lwl | Lwr | Atomic => {
                (Category::Load, costs.load, costs.load_use_stall)
            }
            Sb | Sh | Sw | Sd | Swl | Swr | StoreConditional => (Category::Store, costs.store, 0),
            Sll | Srl | Sra | Slli | Srli | Srai | SlliUw => {
                (Category::Alu, costs.alu, costs.shift_use_stall)
            }
            Beq | Bne | Blt | Bge | Bltu | Bgeu | DelayedBeq | DelayedBne | DelayedBlt
            | DelayedBge | LikelyBeq | LikelyBne | LikelyBlt | LikelyBge => {
                let is_backward = instruction.immediate < code.address_of(index);
                let if_backward = |cycles: Option<u32>| cycles.filter(|_| is_backward);
                if_taken =
                    Some(if_backward(costs.taken_backward_branch).unwrap_or(costs.taken_branch));
                (Category::Branch, if_backward(costs.backward_branch).unwrap_or(costs.branch), 0)
            }
            Jal | DelayedJal => (Category::Jump, costs.jump, 0),
            Jalr | DelayedJalr => (Category::Jump, costs.indirect_jump.unwrap_or(costs.jump), 0),
            _ => (Category::Alu, costs.alu, 0),
        };
        Price {
            category,
            parcels: code.parcels(index),
            cycles,
            if_taken: if_taken.unwrap_or(cycles),
            use_stall,
            bytes: instruction.bytes(),
            late: set_of(&[instruction.rd]),
            is_sequenced: false,
            job: Job::of(instruction.kind),
            reads: set_of(&instruction.sources()),
            writes: set_of(&[instruction.rd]),
        }
    }
}

fn set_of(registers: &[u8]) -> u64 {
    registers
        .iter()
        .filter(|&&register| register < DISCARD)
        .fold(0, |set, register| set | 1 << register)
}
