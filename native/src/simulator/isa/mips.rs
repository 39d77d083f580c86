//! Little-endian MIPS32, release 1, without a floating-point unit, and Linux's o32 conventions.

use super::Isa;
use crate::simulator::Stop;
use crate::simulator::kind::{
    DISCARD, Decoded, HI, ILLEGAL, Kind, LO, NOP, Registers, field, written,
};
use crate::simulator::linux::{Abi, FileAbi, Process, SignalAbi};
use crate::simulator::memory::Memory;

const THREAD_POINTER: u8 = 35;
const SP: u8 = 29;
const RA: u8 = 31;

pub const MIPS32: Isa = Isa {
    machine: object::elf::EM_MIPS,
    link: RA,
    stack: SP,
    callee: 25,
    arguments: 4..8,
    stack_arguments: 16,
    result: 2,
    thread_pointer: (THREAD_POINTER, 0x7000),
    has_delay_slots: true,
    has_machine_mode: false,
    may_be_compressed: false,
    decode: |word, address, _| decode(word, address),
    function_number,
    registers,
    is_control: |word| field(word, 26, 6) == COP0,
    linux: Abi {
        word_bytes: 4,
        call_name: |number| syscalls::mips::Sysno::new(number as usize).map(|call| call.name()),
        enosys: 89,
        map_anonymous: 0x800,
        files: FileAbi::MIPS,
        signals: SignalAbi {
            words: 4,
            handler_word: 1,
            code_word: 1,
            block: 1,
            stop: 23,
            ignored_by_default: [18, 20, 21, 25],
        },
    },
    system_call,
};

const SPECIAL: u32 = 0;
const REGIMM: u32 = 1;
const COP0: u32 = 0x10;
const SPECIAL2: u32 = 0x1c;
const SPECIAL3: u32 = 0x1f;

fn registers(word: u32) -> (u8, u8, u8) {
    let [rd, rs, rt] = [11, 21, 16].map(|low| field(word, low, 5) as u8);
    (written(rd), rs, rt)
}

/// The `sa` field, then the low four bits of a user-defined SPECIAL2 function code.
fn function_number(word: u32) -> Option<u32> {
    (word >> 26 == SPECIAL2 && field(word, 4, 2) == 1).then(|| field(word, 6, 5) << 4 | word & 15)
}

fn decode(word: u32, address: u32) -> Decoded {
    use Kind::*;
    let (rd, rs, rt) = registers(word);
    let (opcode, function, sa) = (word >> 26, word & 0x3f, field(word, 6, 5));
    let (signed, unsigned, slot) = (word as i16 as u32, word & 0xffff, address.wrapping_add(4));
    let r_type = |kind| Decoded { kind, rd, rs1: rs, rs2: rt, immediate: 0 };
    let i_type = |kind, immediate| Decoded { kind, rd: written(rt), rs1: rs, rs2: 0, immediate };
    let shift = |kind, rs2| Decoded { kind, rd, rs1: rt, rs2, immediate: sa };
    let reads = |kind, immediate| Decoded { kind, rd: DISCARD, rs1: rs, rs2: rt, immediate };
    let branch = |kind| reads(kind, slot.wrapping_add(signed << 2));
    let copy = |kind, rd, rs1| Decoded { kind, rd, rs1, ..NOP };
    let jump = |rd| {
        let immediate = slot & 0xf000_0000 | field(word, 0, 26) << 2;
        Decoded { kind: DelayedJal, rd, immediate, ..NOP }
    };
    let is_likely = opcode >= 0x14;
    // The guards on unused fields keep release 2's instructions, such as `rotr`, illegal.
    match (opcode, function) {
        (SPECIAL, 0 | 2 | 3) if rs == 0 => shift([Slli, Illegal, Srli, Srai][function as usize], 0),
        (SPECIAL, 0x0c) => Decoded { kind: SystemCall, ..NOP },
        (SPECIAL, 0x0d) => Decoded { kind: Trap, ..NOP },
        (SPECIAL, 0x0f) => NOP,
        (SPECIAL, 0x30..=0x34 | 0x36) => reads(TrapIf, function & 7),
        (SPECIAL | SPECIAL2, _) if sa != 0 => ILLEGAL,
        (SPECIAL, 4 | 6 | 7) => shift([Sll, Illegal, Srl, Sra][function as usize - 4], rs),
        (SPECIAL, 8 | 9) => copy(DelayedJalr, if function == 9 { rd } else { DISCARD }, rs),
        (SPECIAL, 0x0a) => r_type(Movz),
        (SPECIAL, 0x0b) => r_type(Movn),
        (SPECIAL, 0x10) => copy(FromHiLo, rd, HI),
        (SPECIAL, 0x11) => copy(ToHiLo, HI, rs),
        (SPECIAL, 0x12) => copy(FromHiLo, rd, LO),
        (SPECIAL, 0x13) => copy(ToHiLo, LO, rs),
        (SPECIAL, 0x18..=0x1b) => reads([Mult, Multu, DivRem, DivRemu][function as usize & 3], 0),
        (SPECIAL, 0x20..=0x27) => {
            r_type([CheckedAdd, Add, CheckedSub, Sub, And, Or, Xor, Nor][function as usize & 7])
        }
        (SPECIAL, 0x2a) => r_type(Slt),
        (SPECIAL, 0x2b) => r_type(Sltu),

        // `rt` has one bit for the condition, one for "likely" and one for linking.
        (REGIMM, _) if rt & !0x13 == 0 => {
            let kind = [DelayedBlt, DelayedBge, LikelyBlt, LikelyBge][rt as usize & 3];
            Decoded { rd: if rt >= 0x10 { RA } else { DISCARD }, rs2: 0, ..branch(kind) }
        }
        (REGIMM, _) if matches!(rt, 8..=12 | 14) => {
            Decoded { rs2: 0, ..reads(TrapIfImmediate, signed << 16 | u32::from(rt & 7)) }
        }
        (2, _) => jump(DISCARD),
        (3, _) => jump(RA),
        (4 | 0x14, _) => branch(if is_likely { LikelyBeq } else { DelayedBeq }),
        (5 | 0x15, _) => branch(if is_likely { LikelyBne } else { DelayedBne }),
        // `blez` and `bgtz` compare zero with the register.
        (6 | 7 | 0x16 | 0x17, _) if rt == 0 => {
            let kinds = if is_likely { [LikelyBge, LikelyBlt] } else { [DelayedBge, DelayedBlt] };
            Decoded { rs1: 0, rs2: rs, ..branch(kinds[opcode as usize & 1]) }
        }

        (8..=11, _) => i_type([CheckedAdd, Addi, Slti, Sltiu][opcode as usize & 3], signed),
        (12..=14, _) => i_type([Andi, Ori, Xori][opcode as usize & 3], unsigned),
        (15, _) if rs == 0 => i_type(Addi, unsigned << 16),

        (SPECIAL2, 0 | 1) => reads([Madd, Maddu][function as usize], 0),
        (SPECIAL2, 2) => r_type(HeldMul),
        (SPECIAL2, 4 | 5) => reads([Msub, Msubu][function as usize & 1], 0),
        (SPECIAL2, 0x20) => copy(Clz, rd, rs),
        (SPECIAL2, 0x21) => copy(Clo, rd, rs),
        // `rdhwr` of the thread pointer, which Linux emulates on release 1.
        (SPECIAL3, 0x3b) if rd == 29 => copy(Addi, written(rt), THREAD_POINTER),

        (0x20..=0x26, _) => i_type([Lb, Lh, Lwl, Lw, Lbu, Lhu, Lwr][opcode as usize & 7], signed),
        (0x28..=0x2b, _) => reads([Sb, Sh, Swl, Sw][opcode as usize & 3], signed),
        (0x2e, _) => reads(Swr, signed),
        // With one thread, `ll` is a plain load, and `sc` always succeeds.
        (0x30, _) => i_type(Lw, signed),
        (0x38, _) => Decoded { rd: written(rt), ..reads(StoreConditional, signed) },
        // `pref`
        (0x33, _) => NOP,
        _ => ILLEGAL,
    }
}

fn system_call(
    registers: &mut Registers,
    process: &mut Process,
    memory: &mut Memory,
) -> Result<(), Stop> {
    const V0: usize = 2;
    const A0: usize = 4;
    const A3: usize = 7;
    const SET_THREAD_AREA: u64 = 4283;
    // The fifth and sixth are on the stack, after room for the first four.
    let arguments = std::array::from_fn(|index| match index {
        0..4 => registers[A0 + index],
        _ => memory.word((registers[SP as usize] as u32).wrapping_add(4 * index as u32)).into(),
    });
    let result = if registers[V0] == SET_THREAD_AREA {
        registers[THREAD_POINTER as usize] = arguments[0];
        0
    } else {
        process.call(memory, registers[V0] as u32, arguments)?
    };
    registers[V0] = result.unsigned_abs();
    registers[A3] = u64::from(result < 0);
    Ok(())
}
