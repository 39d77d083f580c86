//! The C extension, each of whose instructions is short for a whole word.

use crate::simulator::kind::field;

const LOAD: u32 = 0x03;
const LOAD_FLOAT: u32 = 0x07;
const IMMEDIATE: u32 = 0x13;
const IMMEDIATE_ON_WORDS: u32 = 0x1b;
const REGISTERS: u32 = 0x33;
const REGISTERS_ON_WORDS: u32 = 0x3b;
const LUI: u32 = 0x37;
const JALR: u32 = 0x67;
const EBREAK: u32 = 0x0010_0073;
const UNIMP: u32 = 0xc000_1073;
/// Added to a load's opcode, for that of the store.
const STORING: u32 = 0x20;

const RA: u32 = 1;
const SP: u32 = 2;

/// None if the encoding is reserved.
pub fn expand(half: u32, is_wide: bool) -> Option<u32> {
    // Bit `from` of the half-word and those below it, each to its place in an immediate.
    let scattered = |from: u32, places: &[u32]| {
        (0..).zip(places).fold(0, |sum, (down, place)| sum | field(half, from - down, 1) << place)
    };
    let sign = |place: u32| field(half, 12, 1).wrapping_neg() << place;
    let (funct3, rd, rs2) = (half >> 13, field(half, 7, 5), field(half, 2, 5));
    let (upper, lower) = (8 + rd % 8, 8 + rs2 % 8);
    let (small, amount) = (sign(5) | rs2, field(half, 12, 1) << 5 | rs2);
    let (opcode, size) = match funct3 % 4 {
        1 => (LOAD_FLOAT, 3),
        3 if is_wide => (LOAD, 3),
        3 => (LOAD_FLOAT, 2),
        _ => (LOAD, 2),
    };
    let by_size = |word: &'static [u32], double| if size == 2 { word } else { double };
    let offset = || scattered(12, &[5, 4, 3]) | scattered(6, by_size(&[2, 6], &[7, 6]));
    let jump = |rd| jal(rd, sign(11) | scattered(11, &[4, 9, 8, 10, 6, 7, 3, 2, 1, 5]));
    Some(match (half & 3, funct3) {
        _ if half == 0 => UNIMP,
        (0, 0) => {
            let offset = scattered(12, &[5, 4, 9, 8, 7, 6, 2, 3]);
            (offset != 0).then(|| i_type(IMMEDIATE, 0, lower, SP, offset))?
        }
        (0, 1..=3) => i_type(opcode, size, lower, upper, offset()),
        (0, 5..) => s_type(opcode + STORING, size, upper, lower, offset()),

        (1, 0) => i_type(IMMEDIATE, 0, rd, rd, small),
        (1, 1) if is_wide => (rd != 0).then(|| i_type(IMMEDIATE_ON_WORDS, 0, rd, rd, small))?,
        (1, 1) => jump(RA),
        (1, 2) => i_type(IMMEDIATE, 0, rd, 0, small),
        (1, 3) if small == 0 => return None,
        (1, 3) if rd == SP => {
            i_type(IMMEDIATE, 0, SP, SP, sign(9) | scattered(6, &[4, 6, 8, 7, 5]))
        }
        (1, 3) => small << 12 | rd << 7 | LUI,
        (1, 4) => match (field(half, 10, 2), field(half, 12, 1), field(half, 5, 2)) {
            (is_signed @ ..2, ..) => i_type(IMMEDIATE, 5, upper, upper, is_signed << 10 | amount),
            (2, ..) => i_type(IMMEDIATE, 7, upper, upper, small),
            (_, 1, 2..) => return None,
            (_, on_words, which) => {
                let opcode = [REGISTERS, REGISTERS_ON_WORDS][on_words as usize];
                let funct3 = if on_words == 1 { 0 } else { [0, 4, 6, 7][which as usize] };
                let subtracts = u32::from(which == 0);
                i_type(opcode, funct3, upper, upper, subtracts << 10 | lower)
            }
        },
        (1, 5) => jump(0),
        (1, _) => {
            let offset = sign(8) | scattered(11, &[4, 3]) | scattered(6, &[7, 6, 2, 1, 5]);
            branch(funct3 - 6, upper, offset)
        }

        (2, 0) => i_type(IMMEDIATE, 1, rd, rd, amount),
        (2, 1..=3) if opcode == LOAD && rd == 0 => return None,
        (2, 1..=3) => {
            let low = scattered(6, by_size(&[4, 3, 2, 7, 6], &[4, 3, 8, 7, 6]));
            i_type(opcode, size, rd, SP, scattered(12, &[5]) | low)
        }
        (2, 4) => match (field(half, 12, 1), rd, rs2) {
            (0, 0, 0) => return None,
            (1, 0, 0) => EBREAK,
            (links, _, 0) => i_type(JALR, 0, links * RA, rd, 0),
            // A move is `addi`, as in uncompressed code, so that schedules can follow addresses.
            (0, ..) => i_type(IMMEDIATE, 0, rd, rs2, 0),
            _ => i_type(REGISTERS, 0, rd, rd, rs2),
        },
        (2, _) => {
            let offset = scattered(12, by_size(&[5, 4, 3, 2, 7, 6], &[5, 4, 3, 8, 7, 6]));
            s_type(opcode + STORING, size, SP, rs2, offset)
        }
        _ => return None,
    })
}

/// An R-type word has funct7 and its second source in the immediate's place.
fn i_type(opcode: u32, funct3: u32, rd: u32, rs1: u32, immediate: u32) -> u32 {
    immediate << 20 | rs1 << 15 | funct3 << 12 | rd << 7 | opcode
}

fn s_type(opcode: u32, funct3: u32, rs1: u32, rs2: u32, offset: u32) -> u32 {
    i_type(opcode, funct3, offset & 31, rs1, offset & !31 | rs2)
}

/// It compares with zero.
fn branch(funct3: u32, rs1: u32, offset: u32) -> u32 {
    let reordered = field(offset, 12, 1) << 11 | offset & 0x7fe | field(offset, 11, 1);
    s_type(0x63, funct3, rs1, 0, reordered)
}

fn jal(rd: u32, offset: u32) -> u32 {
    let high = field(offset, 20, 1) << 11 | offset & 0x7fe | field(offset, 11, 1);
    high << 20 | offset & 0xff000 | rd << 7 | 0x6f
}
