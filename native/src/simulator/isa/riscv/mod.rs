//! RISC-V at 32 and 64 bits, and Linux's conventions for it.
//!
//! The atomic instructions run in the C library on every core, since its locks use them.

mod compressed;
mod float;
mod integer;

use super::{Isa, Variant};
use crate::simulator::Stop;
use crate::simulator::kind::{DISCARD, Decoded, ILLEGAL, Registers, field, written};
use crate::simulator::linux::{Abi, FileAbi, Process, SignalAbi};
use crate::simulator::memory::Memory;

pub const RV32: Isa = Isa {
    machine: object::elf::EM_RISCV,
    link: 1,
    stack: 2,
    callee: DISCARD,
    arguments: 10..18,
    stack_arguments: 0,
    result: 10,
    thread_pointer: (4, 0),
    has_delay_slots: false,
    has_machine_mode: true,
    may_be_compressed: true,
    decode: decode::<32>,
    function_number,
    registers,
    is_control: |word| field(word, 0, 7) == 0x73,
    linux: Abi {
        word_bytes: 4,
        call_name: |number| syscalls::riscv32::Sysno::new(number as usize).map(|call| call.name()),
        enosys: 38,
        map_anonymous: 0x20,
        files: FileAbi::RISCV32,
        signals: SignalAbi {
            words: 2,
            handler_word: 0,
            code_word: 2,
            block: 0,
            stop: 19,
            ignored_by_default: [17, 18, 23, 28],
        },
    },
    system_call: system_call::<32>,
};

pub const RV64: Isa = Isa {
    decode: decode::<64>,
    linux: Abi {
        word_bytes: 8,
        call_name: |number| syscalls::riscv64::Sysno::new(number as usize).map(|call| call.name()),
        files: FileAbi::RISCV64,
        ..RV32.linux
    },
    system_call: system_call::<64>,
    ..RV32
};

fn registers(word: u32) -> (u8, u8, u8) {
    let [rd, rs1, rs2] = [7, 15, 20].map(|low| field(word, low, 5) as u8);
    (written(rd), rs1, rs2)
}

fn decode<const BITS: u32>(word: u32, address: u32, variant: &Variant) -> Decoded {
    let is_wide = BITS == 64;
    let whole = match word & 3 {
        3 => Some(word),
        _ => variant.c.then(|| compressed::expand(word, is_wide)).flatten(),
    };
    let decoded = whole.and_then(|word| {
        integer::decode(word, address, is_wide, variant)
            .or_else(|| float::decode(word, is_wide, variant))
    });
    decoded.unwrap_or(ILLEGAL)
}

/// The offset of a load, which is also any other I-type immediate.
fn load_offset(word: u32) -> u32 {
    (word as i32 >> 20) as u32
}

fn store_offset(word: u32) -> u32 {
    load_offset(word) & !31 | field(word, 7, 5)
}

/// The four custom opcodes, funct7 and funct3, as one number.
fn function_number(word: u32) -> Option<u32> {
    let opcode = [0x0b, 0x2b, 0x5b, 0x7b].iter().position(|&opcode| opcode == word & 0x7f)?;
    Some((opcode as u32) << 10 | (word >> 25) << 3 | field(word, 12, 3))
}

fn system_call<const BITS: u32>(
    registers: &mut Registers,
    process: &mut Process,
    memory: &mut Memory,
) -> Result<(), Stop> {
    const A0: usize = 10;
    const A7: usize = 17;
    let arguments = std::array::from_fn(|index| registers[A0 + index]);
    let result = process.call(memory, registers[A7] as u32, arguments)?;
    registers[A0] = result as u64 & u64::MAX >> (64 - BITS);
    Ok(())
}
