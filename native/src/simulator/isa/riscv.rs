//! RV32IM and Zbb, and Linux's conventions for them.
//!
//! No core has the atomic instructions. They run in the C library alone, whose locks use them.

use std::ops::RangeInclusive;

use super::Isa;
use crate::simulator::Stop;
use crate::simulator::code::{DISCARD, Decoded, Kind, NOP, field, written};
use crate::simulator::linux::{Abi, Process, SignalAbi};
use crate::simulator::memory::Memory;

const ZBB: RangeInclusive<Kind> = Kind::Andn..=Kind::Rev8;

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
    decode,
    variant_has: |variant, kind| variant.ends_with("_zbb") || !ZBB.contains(&kind),
    function_number,
    registers,
    is_control: |word| field(word, 0, 7) == 0x73,
    linux: Abi {
        call_name: |number| syscalls::riscv32::Sysno::new(number as usize).map(|call| call.name()),
        enosys: 38,
        map_anonymous: 0x20,
        create_anew: 0xc0,
        signals: SignalAbi {
            words: 2,
            handler_word: 0,
            code_word: 2,
            block: 0,
            stop: 19,
            ignored_by_default: [17, 18, 23, 28],
        },
    },
    system_call,
};

fn registers(word: u32) -> (u8, u8, u8) {
    let [rd, rs1, rs2] = [7, 15, 20].map(|low| field(word, low, 5) as u8);
    (written(rd), rs1, rs2)
}

fn decode(word: u32, address: u32) -> Decoded {
    use Kind::*;
    let (rd, rs1, rs2) = registers(word);
    let (funct3, funct7) = (field(word, 12, 3) as usize, word >> 25);
    let sign = ((word as i32) >> 31) as u32;
    let i_type = |kind| Decoded { kind, rd, rs1, rs2: 0, immediate: sign << 12 | word >> 20 };
    let r_type = |kind| Decoded { kind, rd, rs1, rs2, immediate: 0 };
    let two_sources = |kind, immediate| Decoded { kind, rd: DISCARD, rs1, rs2, immediate };
    let illegal = Decoded { kind: Illegal, ..NOP };
    match (word & 0x7f, funct3, funct7) {
        (0x37, ..) => Decoded { rd, immediate: word & !0xfff, ..NOP },
        (0x17, ..) => Decoded { rd, immediate: address.wrapping_add(word & !0xfff), ..NOP },
        (0x6f, ..) => {
            let high = sign << 20 | field(word, 12, 8) << 12 | field(word, 20, 1) << 11;
            let immediate = address.wrapping_add(high | field(word, 21, 10) << 1);
            Decoded { kind: Jal, rd, immediate, ..NOP }
        }
        (0x67, 0, _) => i_type(Jalr),
        (0x63, ..) => {
            let high = sign << 12 | field(word, 7, 1) << 11 | field(word, 25, 6) << 5;
            let kind = [Beq, Bne, Illegal, Illegal, Blt, Bge, Bltu, Bgeu][funct3];
            two_sources(kind, address.wrapping_add(high | field(word, 8, 4) << 1))
        }
        (0x03, ..) => i_type([Lb, Lh, Lw, Illegal, Lbu, Lhu, Illegal, Illegal][funct3]),
        (0x23, 0..=2, _) => {
            two_sources([Sb, Sh, Sw][funct3], sign << 12 | funct7 << 5 | field(word, 7, 5))
        }
        (0x13, 5, 0x20) => i_type(Srai),
        (0x13, 5, 0x30) => i_type(Rori),
        (0x13, 1, 0x30) if rs2 < 6 => i_type([Clz, Ctz, Cpop, Illegal, SextB, SextH][rs2 as usize]),
        (0x13, 5, 0x14) if rs2 == 7 => i_type(OrcB),
        (0x13, 5, 0x34) if rs2 == 24 => i_type(Rev8),
        (0x13, 1 | 5, 1..) => illegal,
        (0x13, ..) => i_type([Addi, Slli, Slti, Sltiu, Xori, Srli, Ori, Andi][funct3]),
        (0x33, _, 0) => r_type([Add, Sll, Slt, Sltu, Xor, Srl, Or, And][funct3]),
        (0x33, _, 1) => r_type([Mul, Mulh, Mulhsu, Mulhu, Div, Divu, Rem, Remu][funct3]),
        (0x33, _, 0x20) => r_type([Sub, Illegal, Illegal, Illegal, Xnor, Sra, Orn, Andn][funct3]),
        (0x33, 4.., 0x05) => r_type([Min, Minu, Max, Maxu][funct3 - 4]),
        (0x33, 1, 0x30) => r_type(Rol),
        (0x33, 5, 0x30) => r_type(Ror),
        (0x33, 4, 0x04) if rs2 == 0 => r_type(ZextH),
        (0x2f, 2, _) => Decoded { immediate: word, ..r_type(Atomic) },
        (0x0f, 0, _) => NOP,
        (0x0f, 1, _) => Decoded { kind: FenceI, ..NOP },
        _ if word == 0x0000_0073 => Decoded { kind: SystemCall, ..NOP },
        // `ebreak` and `unimp`
        _ if word == 0x0010_0073 || word == 0xc000_1073 => Decoded { kind: Trap, ..NOP },
        _ => illegal,
    }
}

/// The four custom opcodes, funct7 and funct3, as one number.
fn function_number(word: u32) -> Option<u32> {
    let opcode = [0x0b, 0x2b, 0x5b, 0x7b].iter().position(|&opcode| opcode == word & 0x7f)?;
    Some((opcode as u32) << 10 | (word >> 25) << 3 | field(word, 12, 3))
}

fn system_call(
    registers: &mut [u32; 256],
    process: &mut Process,
    memory: &mut Memory,
) -> Result<(), Stop> {
    const A0: usize = 10;
    const A7: usize = 17;
    let arguments = std::array::from_fn(|index| registers[A0 + index]);
    registers[A0] = process.call(memory, registers[A7], arguments)? as u32;
    Ok(())
}
