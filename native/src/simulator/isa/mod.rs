//! The instruction sets. Each is one module here, which the rest knows only as an `Isa`.

mod mips;
mod riscv;

use std::ops::Range;

use super::Stop;
use super::code::{Decoded, Kind};
use super::linux::{Abi, Process};
use super::memory::Memory;

const ALL: &[Isa] = &[riscv::RV32, mips::MIPS32];

/// The one that an ELF header names.
pub fn of_machine(machine: object::elf::Machine) -> Result<&'static Isa, &'static str> {
    let found = ALL.iter().find(|isa| isa.machine == machine);
    found.ok_or("it is for an ISA that the simulator does not have")
}

/// An instruction set, with its calling conventions.
pub struct Isa {
    pub machine: object::elf::Machine,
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
    /// Given a word and its address.
    pub decode: fn(u32, u32) -> Decoded,
    /// Whether a variant, by its name in a core's profile, has an operation that `decode` gives.
    pub variant_has: fn(&str, Kind) -> bool,
    /// Of a word in the opcodes that are left for new instructions.
    pub function_number: fn(u32) -> Option<u32>,
    /// Such a word's destination and two sources.
    pub registers: fn(u32) -> (u8, u8, u8),
    /// Whether a word that does not decode uses a counter or another control register.
    pub is_control: fn(u32) -> bool,
    pub linux: Abi,
    pub system_call: fn(&mut [u32; 256], &mut Process, &mut Memory) -> Result<(), Stop>,
}
