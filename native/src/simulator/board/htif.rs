//! The host-target interface of Spike and riscv-tests: commands in `tohost`, answers in `fromhost`.

use super::Span;
use crate::simulator::Stop;
use crate::simulator::hart::Hart;
use crate::simulator::memory::{Memory, narrowed};

// A device, and one of its commands.
const SYSTEM_CALL: u64 = 0x0000;
const READ_CONSOLE: u64 = 0x0100;
const WRITE_CONSOLE: u64 = 0x0101;

const PAYLOAD: u64 = (1 << 48) - 1;

/// Where the two variables are. Each has one word or two.
pub struct Htif {
    pub tohost: Span,
    pub fromhost: Option<Span>,
    /// The bits of a register. A 32-bit program may have sign-extended its pointers.
    pub word_mask: u64,
}

fn store(memory: &mut Memory, (start, end): Span, value: u64) {
    memory.initialise(start, &value.to_le_bytes()[..(end - start) as usize]);
}

impl Htif {
    /// The host polls, as Spike's does. By the next jump a program has stored both words.
    #[inline(always)]
    pub fn serve(&self, hart: &mut Hart) -> Result<(), Stop> {
        let (start, end) = self.tohost;
        let high = if end - start > 4 { hart.memory.word(start + 4) } else { 0 };
        match u64::from(high) << 32 | u64::from(hart.memory.word(start)) {
            0 => Ok(()),
            request => self.obey(hart, request >> 48, request & PAYLOAD),
        }
    }

    #[cold]
    fn obey(&self, hart: &mut Hart, command: u64, payload: u64) -> Result<(), Stop> {
        let Hart { memory, process, .. } = hart;
        store(memory, self.tohost, 0);
        let answer = match command {
            SYSTEM_CALL if payload & 1 != 0 => return Err(Stop::Exit((payload >> 1) as u8)),
            SYSTEM_CALL => {
                // The number and the arguments have 64 bits each, and the result replaces the number.
                let (at, mask) = (narrowed(payload & self.word_mask), self.word_mask);
                let slot = |index: usize| {
                    u64::from_le_bytes(memory.bytes(at.wrapping_add(8 * index as u32))) & mask
                };
                let (number, arguments) = (slot(0), std::array::from_fn(|index| slot(index + 1)));
                memory.read(at, 8)?;
                let result = process.call(memory, number as u32, arguments)?;
                memory.write(at, &result.to_le_bytes())?;
                Some(1)
            }
            READ_CONSOLE => process.files.next_input().map(|byte| 0x100 | u64::from(byte)),
            WRITE_CONSOLE => process.files.print(&[payload as u8]).map(|()| None)?,
            _ => {
                process.refuse(format!(
                    "command {} of HTIF device {}",
                    command & 0xff,
                    command >> 8
                ));
                None
            }
        };
        if let (Some(answer), Some(fromhost)) = (answer, self.fromhost) {
            store(memory, fromhost, command << 48 | answer);
        }
        Ok(())
    }
}
