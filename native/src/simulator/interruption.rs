//! Into and out of a signal's handler. What it interrupted waits on the program's stack, as on
//! Linux, so a handler may leave by `siglongjmp`.

use super::Fault;
use super::isa::Isa;
use super::linux::{Delivery, Process, bytes_of};
use super::memory::Memory;

/// Where a handler returns to. No code lies there.
pub const RETURN: u32 = 0xffff_fff0;

// A frame's parts, in words. On MIPS a callee may store its arguments in the first four.
const REGISTERS: std::ops::Range<usize> = 4..40;
const RESUMING: usize = 40;
const MASK: std::ops::Range<usize> = 41..45;
const INFORMATION: usize = 48;
/// A `ucontext_t`, which is left zero.
const CONTEXT: usize = 80;
const WORDS: usize = 320;

/// Returns where to go on: in the next handler that is due, or else at `resuming`.
pub fn enter(
    isa: &Isa,
    registers: &mut [u32; 256],
    process: &mut Process,
    memory: &mut Memory,
    resuming: u32,
) -> Result<u32, Fault> {
    let Some(Delivery { handler, information, mask }) = process.signals.deliver()? else {
        return Ok(resuming);
    };
    let mut frame = [0; WORDS];
    frame[REGISTERS].copy_from_slice(&registers[..REGISTERS.len()]);
    frame[RESUMING] = resuming;
    frame[MASK].copy_from_slice(&[0, 32, 64, 96].map(|shift| (mask >> shift) as u32));
    frame[INFORMATION..][..information.len()].copy_from_slice(&information);
    let start = registers[isa.stack as usize].wrapping_sub(4 * WORDS as u32) & !15;
    memory.write(start, &bytes_of(&frame)).map_err(|_| Fault::StackOverflow)?;
    let arguments = [information[0], start + 4 * INFORMATION as u32, start + 4 * CONTEXT as u32];
    registers[isa.arguments.start..][..3].copy_from_slice(&arguments);
    registers[isa.stack as usize] = start;
    registers[isa.link as usize] = RETURN;
    registers[isa.callee as usize] = handler;
    Ok(handler)
}

/// Returns where the program was interrupted.
pub fn leave(
    isa: &Isa,
    registers: &mut [u32; 256],
    process: &mut Process,
    memory: &Memory,
) -> Result<u32, Fault> {
    let bytes = memory.read(registers[isa.stack as usize], 4 * MASK.end as u32)?;
    let frame: Vec<u32> = bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
    registers[1..REGISTERS.len()].copy_from_slice(&frame[REGISTERS][1..]);
    process.signals.block(frame[MASK].iter().rev().fold(0, |set, &word| set << 32 | word as u128));
    Ok(frame[RESUMING])
}
