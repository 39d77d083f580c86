//! A memory-mapped accelerator. `autoise/model/instruction.py` has the addresses.

use std::ops::Range;

use crate::instruction::Evaluator;

const FIRST_ADDRESS: u32 = 0x8000_0000;
const WINDOW: u32 = 0x1000;
const OUTPUTS: u32 = 0x800;

/// Those that so many accelerators take.
pub fn addresses(count: usize) -> Range<u32> {
    FIRST_ADDRESS..FIRST_ADDRESS.saturating_add(WINDOW.saturating_mul(count as u32))
}

/// A datapath, with the registers that hold its inputs.
pub struct Accelerator {
    pub evaluator: Evaluator,
    pub inputs: Vec<u32>,
    pub latency: u32,
}

/// The accelerators, by their addresses.
#[derive(Default)]
pub struct Bus {
    pub accelerators: Vec<Accelerator>,
    /// Which were started since the meter last looked.
    pub started: Vec<usize>,
}

impl Bus {
    #[cold]
    pub fn load(&self, address: u32) -> Option<u32> {
        let (which, offset) = place(address)?;
        let word = offset.checked_sub(OUTPUTS)? as usize / 4;
        self.accelerators.get(which)?.evaluator.outputs().nth(word).map(|value| value as u32)
    }

    /// Writing the last input starts the work.
    #[cold]
    pub fn store(&mut self, address: u32, value: u32) -> Option<()> {
        let (which, offset) = place(address)?;
        let (accelerator, word) = (self.accelerators.get_mut(which)?, offset as usize / 4);
        *accelerator.inputs.get_mut(word)? = value;
        if word + 1 == accelerator.inputs.len() {
            accelerator.evaluator.run(accelerator.inputs.iter().copied(), 0);
            self.started.push(which);
        }
        Some(())
    }
}

fn place(address: u32) -> Option<(usize, u32)> {
    let offset = address.checked_sub(FIRST_ADDRESS).filter(|offset| offset % 4 == 0)?;
    Some(((offset / WINDOW) as usize, offset % WINDOW))
}
