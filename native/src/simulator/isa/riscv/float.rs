//! Decodes F and D, and the instructions of Zicsr that use their control registers.

use super::{load_offset, registers, store_offset};
use crate::simulator::isa::Variant;
use crate::simulator::kind::Kind::*;
use crate::simulator::kind::{DISCARD, Decoded, FIRST_FLOAT, field};

/// None if the word is in none of those that the core has. The executor checks a rounding mode.
pub fn decode(word: u32, is_wide: bool, variant: &Variant) -> Option<Decoded> {
    let (xd, x1, selector) = registers(word);
    let [fd, f1, f2] = [7, 15, 20].map(|low| FIRST_FLOAT + field(word, low, 5) as u8);
    let (opcode, funct3, format) = (word & 0x7f, field(word, 12, 3), field(word, 25, 2));
    let has = |format| format == 0 || format == 1 && variant.d;
    let of = |kind, rd, rs1, rs2| Decoded { kind, rd, rs1, rs2, immediate: word };
    let load = |kind| Decoded { immediate: load_offset(word), ..of(kind, fd, x1, 0) };
    let store = |kind| Decoded { immediate: store_offset(word), ..of(kind, DISCARD, x1, f2) };
    let (integer_formats, fits_integer) = (if is_wide { 4 } else { 2 }, is_wide || format == 0);
    Some(match (opcode, funct3) {
        _ if !variant.f => return None,
        (0x07, 2) => load(Flw),
        (0x07, 3) if variant.d => load(Ld),
        (0x27, 2) => store(Sw),
        (0x27, 3) if variant.d => store(Sd),
        (0x73, 1..=3 | 5..) if matches!(word >> 20, 1..=3) => {
            of(FloatControl, xd, if funct3 < 4 { x1 } else { 0 }, 0)
        }
        (0x43 | 0x47 | 0x4b | 0x4f, _) if has(format) => of(FloatFused, fd, f1, f2),
        (0x53, _) if has(format) => match (word >> 27, selector, funct3) {
            (funct5 @ ..4, ..) => {
                of([FloatAdd, FloatSub, FloatMul, FloatDiv][funct5 as usize], fd, f1, f2)
            }
            (0x0b, 0, _) => of(FloatSqrt, fd, f1, 0),
            (0x04, _, ..3) => of(FloatSign, fd, f1, f2),
            (0x05, _, ..2) => of(FloatMinMax, fd, f1, f2),
            (0x14, _, ..3) => of(FloatCompare, xd, f1, f2),
            (0x08, ..) if variant.d && u32::from(selector) == 1 - format => {
                of(FloatResize, fd, f1, 0)
            }
            (0x18, ..) if selector < integer_formats => of(FloatToInteger, xd, f1, 0),
            (0x1a, ..) if selector < integer_formats => of(FloatFromInteger, fd, x1, 0),
            (0x1c, 0, 0) if fits_integer => of(FloatToBits, xd, f1, 0),
            (0x1c, 0, 1) => of(FloatClass, xd, f1, 0),
            (0x1e, 0, 0) if fits_integer => of(FloatFromBits, fd, x1, 0),
            _ => return None,
        },
        _ => return None,
    })
}
