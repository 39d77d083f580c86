//! Decodes I, M, A, Zba, Zbb and Zbs.

use super::{load_offset, registers, store_offset};
use crate::simulator::isa::Variant;
use crate::simulator::kind::Kind::{self, *};
use crate::simulator::kind::{DISCARD, Decoded, NOP, field};

/// None if the word is in none of those that the core has.
pub fn decode(word: u32, address: u32, is_wide: bool, variant: &Variant) -> Option<Decoded> {
    let (rd, rs1, rs2) = registers(word);
    let (opcode, funct3) = (word & 0x7f, field(word, 12, 3) as usize);
    let (sign, upper) = ((word as i32 >> 31) as u32, word & !0xfff);
    let i_type = |kind| Decoded { kind, rd, rs1, rs2: 0, immediate: load_offset(word) };
    let r_type = |kind, immediate| Decoded { kind, rd, rs1, rs2, immediate };
    let two_sources = |kind, immediate| Decoded { rd: DISCARD, ..r_type(kind, immediate) };
    Some(match (opcode, funct3) {
        (0x37, _) => Decoded { rd, immediate: upper, ..NOP },
        // At 64 bits the sum may not fit an immediate.
        (0x17, _) if is_wide => Decoded { kind: Auipc, rd, immediate: upper, ..NOP },
        (0x17, _) => Decoded { rd, immediate: address.wrapping_add(upper), ..NOP },
        (0x6f, _) => {
            let high = sign << 20 | field(word, 12, 8) << 12 | field(word, 20, 1) << 11;
            let immediate = address.wrapping_add(high | field(word, 21, 10) << 1);
            Decoded { kind: Jal, rd, immediate, ..NOP }
        }
        (0x67, 0) => i_type(Jalr),
        (0x63, _) => {
            let high = sign << 12 | field(word, 7, 1) << 11 | field(word, 25, 6) << 5;
            let kind = [Beq, Bne, Illegal, Illegal, Blt, Bge, Bltu, Bgeu][funct3];
            two_sources(kind, address.wrapping_add(high | field(word, 8, 4) << 1))
        }
        (0x03, 3 | 6) | (0x23 | 0x2f, 3) | (0x1b | 0x3b, _) if !is_wide => return None,
        (0x03, ..7) => i_type([Lb, Lh, Lw, Ld, Lbu, Lhu, Lwu][funct3]),
        (0x23, ..4) => two_sources([Sb, Sh, Sw, Sd][funct3], store_offset(word)),
        (0x13 | 0x1b, 1 | 5) => i_type(with_an_amount(word, is_wide, variant)?),
        (0x13, _) => i_type([Addi, Illegal, Slti, Sltiu, Xori, Illegal, Ori, Andi][funct3]),
        (0x1b, 0) => i_type(Addiw),
        (0x33 | 0x3b, _) => match of_registers(word, is_wide, variant)? {
            kind @ (ShiftAdd | ShiftAddUw) => r_type(kind, funct3 as u32 / 2),
            kind => r_type(kind, 0),
        },
        (0x2f, 2 | 3) => r_type(Atomic, word),
        (0x0f, 0) => NOP,
        (0x0f, 1) => Decoded { kind: FenceI, ..NOP },
        _ if word == 0x0000_0073 => Decoded { kind: SystemCall, ..NOP },
        // `ebreak` and `unimp`
        _ if word == 0x0010_0073 || word == 0xc000_1073 => Decoded { kind: Trap, ..NOP },
        _ => return None,
    })
}

/// The shifts by an immediate, and what shares their encodings.
fn with_an_amount(word: u32, is_wide: bool, variant: &Variant) -> Option<Kind> {
    let &Variant { zba, zbb, zbs, .. } = variant;
    let (on_words, is_left) = (word & 0x7f == 0x1b, field(word, 12, 3) == 1);
    let (funct6, amount) = (word >> 26, field(word, 20, 6) as usize);
    let bits = if is_wide && !on_words { 64 } else { 32 };
    Some(match (on_words, is_left, funct6) {
        (true, true, 0x02) if zba => SlliUw,
        _ if amount >= bits => return None,
        (false, true, 0) => Slli,
        (false, true, 0x18) if zbb => *[Clz, Ctz, Cpop, Illegal, SextB, SextH].get(amount)?,
        (false, true, 0x0a) if zbs => Bset,
        (false, true, 0x12) if zbs => Bclr,
        (false, true, 0x1a) if zbs => Binv,
        (false, false, 0) => Srli,
        (false, false, 0x10) => Srai,
        (false, false, 0x18) if zbb => Rori,
        (false, false, 0x0a) if zbb && amount == 7 => OrcB,
        (false, false, 0x1a) if zbb && amount == bits - 8 => Rev8,
        (false, false, 0x12) if zbs => Bext,
        (true, true, 0) => Slliw,
        (true, true, 0x18) if zbb => *[Clzw, Ctzw, Cpopw].get(amount)?,
        (true, false, 0) => Srliw,
        (true, false, 0x10) => Sraiw,
        (true, false, 0x18) if zbb => Roriw,
        _ => return None,
    })
}

fn of_registers(word: u32, is_wide: bool, variant: &Variant) -> Option<Kind> {
    let &Variant { m, zba, zbb, zbs, .. } = variant;
    let (on_words, funct3) = (word & 0x7f == 0x3b, field(word, 12, 3) as usize);
    Some(match (on_words, word >> 25, funct3) {
        (_, 0x04, 4) if zbb && on_words == is_wide && field(word, 20, 5) == 0 => ZextH,
        (false, 0, _) => [Add, Sll, Slt, Sltu, Xor, Srl, Or, And][funct3],
        (false, 0x20, 0) => Sub,
        (false, 0x20, 5) => Sra,
        (false, 1, _) if m => [Mul, Mulh, Mulhsu, Mulhu, Div, Divu, Rem, Remu][funct3],
        (false, 0x10, 2 | 4 | 6) if zba => ShiftAdd,
        (false, 0x20, 4..) if zbb => [Xnor, Illegal, Orn, Andn][funct3 - 4],
        (false, 0x05, 4..) if zbb => [Min, Minu, Max, Maxu][funct3 - 4],
        (false, 0x30, 1) if zbb => Rol,
        (false, 0x30, 5) if zbb => Ror,
        (false, 0x14, 1) if zbs => Bset,
        (false, 0x24, 1) if zbs => Bclr,
        (false, 0x24, 5) if zbs => Bext,
        (false, 0x34, 1) if zbs => Binv,
        (true, 0, 0) => Addw,
        (true, 0, 1) => Sllw,
        (true, 0, 5) => Srlw,
        (true, 0x20, 0) => Subw,
        (true, 0x20, 5) => Sraw,
        (true, 1, 0) if m => Mulw,
        (true, 1, 4..) if m => [Divw, Divuw, Remw, Remuw][funct3 - 4],
        (true, 0x04, 0) | (true, 0x10, 2 | 4 | 6) if zba => ShiftAddUw,
        (true, 0x30, 1) if zbb => Rolw,
        (true, 0x30, 5) if zbb => Rorw,
        _ => return None,
    })
}
