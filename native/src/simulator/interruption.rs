//! Into and out of a signal's handler. What it interrupted waits on the program's stack, as on
//! Linux, so a handler may leave by `siglongjmp`.

use super::Fault;
use super::isa::Isa;
use super::kind::{FIRST_STATE, Registers};
use super::linux::{Delivery, Process, bytes_of};
use super::memory::Memory;

/// Where a handler returns to. No code lies there.
pub const RETURN: u32 = 0xffff_fff0;

// A frame's parts, in bytes. On MIPS a callee may store its arguments in the first 16.
const RESUMING: usize = 16;
const MASK: usize = 24;
const REGISTERS: std::ops::Range<usize> = 40..40 + 8 * FIRST_STATE as usize;
const INFORMATION: usize = REGISTERS.end.next_multiple_of(16);
/// A `ucontext_t`, which is left zero.
const CONTEXT: usize = INFORMATION + 128;
const BYTES: usize = CONTEXT + 960;

/// Returns where to go on: in the next handler that is due, or else at `resuming`.
pub fn enter(
    isa: &Isa,
    registers: &mut Registers,
    process: &mut Process,
    memory: &mut Memory,
    resuming: u32,
) -> Result<u32, Fault> {
    let Some(Delivery { handler, information, mask }) =
        process.signals.deliver(isa.word_bytes())?
    else {
        return Ok(resuming);
    };
    let mut frame = [0; BYTES];
    let mut put = |at: usize, bytes: &[u8]| frame[at..][..bytes.len()].copy_from_slice(bytes);
    put(RESUMING, &resuming.to_le_bytes());
    put(MASK, &mask.to_le_bytes());
    put(REGISTERS.start, &registers.map(u64::to_le_bytes).as_flattened()[..REGISTERS.len()]);
    put(INFORMATION, &bytes_of(&information));
    let start = (registers[isa.stack as usize] as u32).wrapping_sub(BYTES as u32) & !15;
    memory.write(start, &frame).map_err(|_| Fault::StackOverflow)?;
    let arguments = [information[0], start + INFORMATION as u32, start + CONTEXT as u32];
    registers[isa.arguments.start..][..3].copy_from_slice(&arguments.map(u64::from));
    registers[isa.stack as usize] = start.into();
    registers[isa.link as usize] = RETURN.into();
    registers[isa.callee as usize] = handler.into();
    Ok(handler)
}

/// Returns where the program was interrupted.
pub fn leave(
    isa: &Isa,
    registers: &mut Registers,
    process: &mut Process,
    memory: &Memory,
) -> Result<u32, Fault> {
    let start = registers[isa.stack as usize] as u32;
    let frame = memory.read(start, REGISTERS.end as u32)?;
    for (register, saved) in registers.iter_mut().zip(frame[REGISTERS].as_chunks().0).skip(1) {
        *register = u64::from_le_bytes(*saved);
    }
    process.signals.block(u128::from_le_bytes(memory.bytes(start + MASK as u32)));
    Ok(memory.word(start + RESUMING as u32))
}
