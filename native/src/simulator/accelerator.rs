//! A memory-mapped accelerator. `autoise/model/instruction.py` has the addresses.

use std::ops::Range;

use super::kind::with_half;
use crate::instruction::Evaluator;

const FIRST_ADDRESS: u32 = 0x8000_0000;
const WINDOW: u32 = 0x1000;
const OUTPUTS: u32 = 0x800;

/// Those that so many accelerators take.
pub fn addresses(count: usize) -> Range<u32> {
    FIRST_ADDRESS..FIRST_ADDRESS.saturating_add(WINDOW.saturating_mul(count as u32))
}

/// One word of the bus: which value it belongs to, and where in that it starts.
type Word = (usize, u32);

/// A datapath, with the registers that hold its inputs.
pub struct Accelerator {
    evaluator: Evaluator,
    inputs: Vec<u64>,
    input_words: Vec<Word>,
    output_words: Vec<Word>,
    pub latency: u32,
}

impl Accelerator {
    /// Given the widths of its values. One of 64 bits takes two words, the low one first.
    pub fn new(evaluator: Evaluator, inputs: &[u32], outputs: &[u32], latency: u32) -> Self {
        let [input_words, output_words] = [inputs, outputs].map(|widths| {
            let words = |(value, &bits)| (0..bits).step_by(32).map(move |low| (value, low));
            widths.iter().enumerate().flat_map(words).collect()
        });
        Accelerator { evaluator, inputs: vec![0; inputs.len()], input_words, output_words, latency }
    }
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
    pub fn load(&self, address: u64, bytes: u32) -> Option<u64> {
        let (which, words) = place(address, bytes)?;
        let Accelerator { evaluator, output_words, .. } = self.accelerators.get(which)?;
        words.rev().try_fold(0, |loaded, word| {
            let &(output, low) = output_words.get(word.checked_sub(OUTPUTS as usize / 4)?)?;
            Some(loaded << 32 | u64::from((evaluator.output(output) >> low) as u32))
        })
    }

    /// Writing the last input starts the work.
    #[cold]
    pub fn store(&mut self, address: u64, bytes: u32, value: u64) -> Option<()> {
        let (which, words) = place(address, bytes)?;
        let Accelerator { evaluator, inputs, input_words, .. } =
            self.accelerators.get_mut(which)?;
        for (&(input, low), half) in
            input_words.get(words.clone())?.iter().zip([value, value >> 32])
        {
            inputs[input] = with_half(inputs[input], low > 0, half as u32);
        }
        if words.end == input_words.len() {
            evaluator.run(inputs.iter().copied(), 0);
            self.started.push(which);
        }
        Some(())
    }
}

/// The accelerator, and the one or two words of its window that an aligned access reaches.
fn place(address: u64, bytes: u32) -> Option<(usize, Range<usize>)> {
    let offset = u32::try_from(address).ok()?.checked_sub(FIRST_ADDRESS)?;
    let first = (offset % WINDOW / 4) as usize;
    let is_whole = bytes >= 4 && offset.is_multiple_of(bytes);
    is_whole.then(|| ((offset / WINDOW) as usize, first..first + bytes as usize / 4))
}
