//! What one call of a function does to the memory outside its own frames.

use rustc_hash::FxHashMap;

use super::memory::{PAGE, STACK};

/// For one word, a bit for each byte that was written.
type Marks = u8;

/// The loads and stores of one call.
#[derive(Default)]
pub struct Trace {
    /// The stack pointer at the call.
    pub frame: u32,
    /// The address of each word that it wrote.
    pub written: Vec<u32>,
    /// Where it loaded pointers into its callers' stack from, in order.
    pub holders: Vec<u32>,
    /// Those pointers, by where they were.
    pub received: FxHashMap<u32, u32>,
    /// What the written bytes of its callers' stack held before, from the frame up.
    overwritten: Vec<u8>,
    marks: Vec<Option<Box<[Marks; PAGE as usize / 4]>>>,
}

impl Trace {
    pub fn restart(&mut self, frame: u32) {
        self.marks.resize((STACK.end / PAGE) as usize, None);
        for word in self.written.drain(..) {
            if let Some(page) = &mut self.marks[(word / PAGE) as usize] {
                page[(word % PAGE / 4) as usize] = 0;
            }
        }
        for holder in self.holders.drain(..) {
            self.received.remove(&holder);
        }
        self.frame = frame.clamp(STACK.start, STACK.end);
        let length = self.overwritten.len().max((STACK.end - self.frame) as usize);
        self.overwritten.resize(length, 0);
    }

    #[inline(always)]
    pub fn is_own(&self, address: u32) -> bool {
        (STACK.start..self.frame).contains(&address)
    }

    pub fn is_callers(&self, address: u32) -> bool {
        (self.frame..=STACK.end).contains(&address)
    }

    /// Of a word that is about to be written.
    #[inline(always)]
    fn marks_mut(&mut self, address: u32) -> &mut Marks {
        let page = self.marks[(address / PAGE) as usize].get_or_insert_with(|| Box::new([0; _]));
        let marks = &mut page[(address % PAGE / 4) as usize];
        if *marks == 0 {
            self.written.push(address & !3);
        }
        marks
    }

    /// Of one byte, which held `old`.
    #[inline(always)]
    pub fn store(&mut self, address: u32, old: u8) {
        let (marks, mark) = (self.marks_mut(address), 1 << (address % 4));
        let is_first = *marks & mark == 0;
        *marks |= mark;
        if is_first && address >= self.frame {
            self.overwritten[(address - self.frame) as usize] = old;
        }
    }

    /// Of an aligned word outside the stack.
    #[inline(always)]
    pub fn store_word(&mut self, address: u32) {
        *self.marks_mut(address) = 15;
    }

    pub fn load(&mut self, holder: u32, value: u32) {
        if self.is_callers(value) && !self.received.contains_key(&holder) {
            self.received.insert(holder, value);
            self.holders.push(holder);
        }
    }

    fn marks(&self, address: u32) -> Marks {
        let page = self.marks.get((address / PAGE) as usize).and_then(Option::as_ref);
        page.map_or(0, |page| page[(address % PAGE / 4) as usize])
    }

    /// A bit for each of the four bytes from `address` on.
    pub fn written_bytes(&self, address: u32) -> u8 {
        let (first, second) = (self.marks(address), self.marks(address.wrapping_add(3)));
        (first | second << 4) >> (address % 4) & 15
    }

    /// Of a word on its callers' stack, which now holds `value`.
    pub fn changed_bytes(&self, word: u32, value: u32) -> u8 {
        let written = (0..4).filter(|byte| self.marks(word) >> byte & 1 != 0);
        let old = |byte: u32| self.overwritten[(word + byte - self.frame) as usize];
        let changed = written.filter(|&byte| old(byte) != (value >> (8 * byte)) as u8);
        changed.fold(0, |bytes, byte| bytes | 1 << byte)
    }
}
