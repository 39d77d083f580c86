//! The instruction sets. Each is one module here, which the rest knows only as an `Isa`.

mod mips;
mod riscv;

use std::ops::Range;

use object::elf::Machine;

use super::Stop;
use super::kind::{Decoded, Registers};
use super::linux::{Abi, Process};
use super::memory::Memory;

const ALL: &[Isa] = &[riscv::RV32, riscv::RV64, mips::MIPS32];

/// The one that an ELF header names.
pub fn of_machine(machine: Machine, word_bytes: u32) -> Result<&'static Isa, &'static str> {
    let found = ALL.iter().find(|isa| (isa.machine, isa.word_bytes()) == (machine, word_bytes));
    found.ok_or("it is for an ISA that the simulator does not have")
}

/// Which of RISC-V's standard extensions a core has.
#[derive(Clone, Copy, Default)]
pub struct Variant {
    pub m: bool,
    pub a: bool,
    pub f: bool,
    pub d: bool,
    pub c: bool,
    pub zba: bool,
    pub zbb: bool,
    pub zbs: bool,
}

impl Variant {
    /// Given their names in lower case.
    pub fn with(has: impl Fn(&str) -> bool) -> Self {
        let [m, a, f, d, c, zba, zbb, zbs] =
            ["m", "a", "f", "d", "c", "zba", "zbb", "zbs"].map(has);
        Variant { m, a, f, d, c, zba, zbb, zbs }
    }
}

/// An instruction set, with its calling conventions.
pub struct Isa {
    pub machine: Machine,
    /// The registers that hold the return address and the stack pointer.
    pub link: u8,
    pub stack: u8,
    /// The one in which a function may expect its own address.
    pub callee: u8,
    pub arguments: Range<usize>,
    /// How far above the stack pointer the further arguments start.
    pub stack_arguments: u32,
    /// The first of the registers that hold a result.
    pub result: usize,
    /// Its register, and how far that points past the start of the thread's variables.
    pub thread_pointer: (u8, u32),
    pub has_delay_slots: bool,
    /// Whether firmware gets RISC-V's machine mode, and the hosts that go with it.
    pub has_machine_mode: bool,
    pub may_be_compressed: bool,
    /// Given a word or a compressed instruction, and its address.
    pub decode: fn(u32, u32, &Variant) -> Decoded,
    /// Of a word in the opcodes that are left for new instructions.
    pub function_number: fn(u32) -> Option<u32>,
    /// Such a word's destination and two sources.
    pub registers: fn(u32) -> (u8, u8, u8),
    /// Whether a word that does not decode uses a counter or another control register.
    pub is_control: fn(u32) -> bool,
    pub linux: Abi,
    pub system_call: fn(&mut Registers, &mut Process, &mut Memory) -> Result<(), Stop>,
}

impl Isa {
    /// Of an integer register, and of a pointer.
    pub fn word_bytes(&self) -> u32 {
        self.linux.word_bytes
    }

    #[inline]
    pub fn word_mask(&self) -> u64 {
        u64::MAX >> (64 - 8 * self.word_bytes())
    }
}
