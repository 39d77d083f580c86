//! Loads, stores and atomic instructions.

use super::Hart;
use super::float::BOX;
use super::integer::{signed, unsigned};
use super::threaded::{Handler, RunEnd, Threaded, proceed};
use crate::simulator::Fault;
use crate::simulator::kind::{Decoded, Kind};

/// What a load of `kind` makes of the bytes that it read, on a core whose integers have `mask`.
#[inline(always)]
fn extended(kind: Kind, bytes: u64, mask: u64) -> u64 {
    match kind {
        Kind::Lb => bytes as i8 as u64 & mask,
        Kind::Lh => bytes as i16 as u64 & mask,
        Kind::Lw => bytes as i32 as u64 & mask,
        Kind::Flw => bytes | BOX,
        _ => bytes,
    }
}

#[inline(always)]
pub fn handler<const BITS: u32, const PARCELS: usize>(kind: Kind) -> Handler {
    macro_rules! load {
        ($kind:ident, $type:ty) => {
            |hart, this, rest| {
                let Some(bytes) = hart.memory.try_load(hart.address::<BITS>(&this.decoded)) else {
                    return access_slowly::<PARCELS>(hart, this, rest);
                };
                let (bytes, mask) = (<$type>::from_le_bytes(bytes), unsigned::<BITS>(u64::MAX));
                hart.registers[this.decoded.rd as usize] = extended($kind, bytes.into(), mask);
                proceed::<PARCELS>(hart, rest)
            }
        };
    }
    macro_rules! store {
        ($type:ty) => {
            |hart, this, rest| {
                let bytes = (hart.registers[this.decoded.rs2 as usize] as $type).to_le_bytes();
                match hart.memory.try_store(hart.address::<BITS>(&this.decoded), bytes) {
                    Some(()) => proceed::<PARCELS>(hart, rest),
                    None => access_slowly::<PARCELS>(hart, this, rest),
                }
            }
        };
    }

    use Kind::*;
    match kind {
        Lb => load!(Lb, u8),
        Lh => load!(Lh, u16),
        Lw => load!(Lw, u32),
        Ld => load!(Ld, u64),
        Lbu => load!(Lbu, u8),
        Lhu => load!(Lhu, u16),
        Lwu => load!(Lwu, u32),
        Flw => load!(Flw, u32),
        Sb => store!(u8),
        Sh => store!(u16),
        Sw => store!(u32),
        Sd => store!(u64),
        _ => access_slowly::<PARCELS>,
    }
}

/// Apart from the handlers, so that they need no stack frame.
#[inline(never)]
fn access_slowly<const PARCELS: usize>(
    hart: &mut Hart,
    this: &Threaded,
    rest: &[Threaded],
) -> RunEnd {
    if hart.access(&this.decoded) {
        proceed::<PARCELS>(hart, rest)
    } else {
        RunEnd { following: rest.len(), target: 0 }
    }
}

impl Hart<'_> {
    /// Of a load or a store.
    #[inline(always)]
    pub(super) fn address<const BITS: u32>(&self, decoded: &Decoded) -> u64 {
        let (base, _, offset) = self.operands::<BITS>(decoded);
        unsigned::<BITS>(base.wrapping_add(offset))
    }

    /// Any load, store or atomic instruction. Returns whether the program goes on.
    #[inline(never)]
    pub fn access(&mut self, decoded: &Decoded) -> bool {
        let loaded = match decoded.bytes() {
            4 if decoded.kind == Kind::Atomic => self.atomic::<32>(decoded),
            _ if decoded.kind == Kind::Atomic => self.atomic::<64>(decoded),
            _ => self.load_or_store(decoded),
        };
        match loaded {
            Ok(bytes) => self.finish_load(decoded, bytes),
            Err(fault) => self.stop = Some(fault.into()),
        }
        loaded.is_ok()
    }

    pub fn finish_load(&mut self, decoded: &Decoded, bytes: u64) {
        let is_atomic_word = decoded.kind == Kind::Atomic && decoded.bytes() == 4;
        let kind = if is_atomic_word { Kind::Lw } else { decoded.kind };
        self.registers[decoded.rd as usize] = extended(kind, bytes, self.code.isa.word_mask());
    }

    fn load_or_store(&mut self, decoded: &Decoded) -> Result<u64, Fault> {
        let address = self.address::<64>(decoded) & self.code.isa.word_mask();
        let (bytes, value) = (decoded.bytes(), self.registers[decoded.rs2 as usize]);
        if decoded.kind < Kind::Sb {
            let loaded = self.memory.load_sized(address, bytes);
            return loaded.or_else(|fault| self.bus.load(address, bytes).ok_or(fault));
        }
        self.memory.store_sized(address, bytes, value).or_else(|fault| {
            self.has_news = true;
            self.bus.store(address, bytes, value).ok_or(fault)
        })?;
        Ok(0)
    }

    /// On a number of `BITS`. Returns the bytes for its destination.
    #[cold]
    fn atomic<const BITS: u32>(&mut self, decoded: &Decoded) -> Result<u64, Fault> {
        const STORE_CONDITIONAL: u32 = 0x03;
        let (word, address, bytes) =
            (decoded.immediate, self.registers[decoded.rs1 as usize], BITS / 8);
        let (_, value, _) = self.operands::<BITS>(decoded);
        if !address.is_multiple_of(bytes.into()) {
            return Err(Fault::Misaligned { address: address as u32, bytes: bytes as u8 });
        }
        let old = self.memory.load_sized(address, bytes)?;
        let by_sign = |value: &u64| signed::<BITS>(*value);
        let new = match word >> 27 {
            0x00 => old.wrapping_add(value),
            0x01 => value,
            0x02 if decoded.rs2 == 0 => {
                self.reservation = Some((address, old));
                return Ok(old);
            }
            STORE_CONDITIONAL if self.reservation.take() != Some((address, old)) => return Ok(1),
            STORE_CONDITIONAL => value,
            0x04 => old ^ value,
            0x08 => old | value,
            0x0c => old & value,
            0x10 => std::cmp::min_by_key(old, value, by_sign),
            0x14 => std::cmp::max_by_key(old, value, by_sign),
            0x18 => old.min(value),
            0x1c => old.max(value),
            _ => return Err(Fault::IllegalInstruction(word)),
        };
        self.memory.store_sized(address, bytes, new)?;
        Ok(if word >> 27 == STORE_CONDITIONAL { 0 } else { old })
    }
}
