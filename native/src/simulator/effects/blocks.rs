//! The heap blocks that are in use, as the calls of the C library's allocator tell them.

use std::collections::BTreeMap;

use crate::simulator::memory::{HEAP, Memory};

/// One of the C library's functions that manage the heap.
#[derive(Clone, Copy, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Allocator {
    #[strum(serialize = "malloc", serialize = "valloc")]
    Malloc,
    Calloc,
    #[strum(serialize = "memalign", serialize = "aligned_alloc")]
    Memalign,
    PosixMemalign,
    Realloc,
    Reallocarray,
    Free,
    Mmap,
    Mremap,
    Munmap,
}

/// One allocation.
#[derive(Clone, Copy)]
pub struct HeapBlock {
    /// They are numbered as they are allocated. One that is resized keeps its number.
    pub number: u64,
    pub start: u32,
    pub size: u32,
}

/// The allocations that are live.
#[derive(Default)]
pub struct HeapBlocks {
    by_start: BTreeMap<u32, HeapBlock>,
    pub by_number: BTreeMap<u64, HeapBlock>,
    pub next_number: u64,
    /// A hash of every address given out. It differs where a build has optimised a block away.
    pub history: u64,
    /// Of all that were ever given out.
    pub highest_end: u32,
}

impl HeapBlocks {
    /// The one that `address` points into, or just past.
    pub fn at(&self, address: u32) -> Option<HeapBlock> {
        if !(HEAP.start..=self.highest_end).contains(&address) {
            return None;
        }
        let (_, &block) = self.by_start.range(..=address).next_back()?;
        (address - block.start <= block.size).then_some(block)
    }

    fn remove(&mut self, start: u32) -> Option<HeapBlock> {
        self.by_number.remove(&self.by_start.remove(&start)?.number)
    }

    /// Notes a finished call. New bytes that may hold anything get `filling`.
    pub fn note(
        &mut self,
        allocator: Allocator,
        [first, second, third]: [u32; 3],
        result: u32,
        memory: &mut Memory,
        filling: u8,
    ) {
        use Allocator::*;
        let (start, size) = match allocator {
            Malloc => (result, first),
            Calloc => (result, first.wrapping_mul(second)),
            Memalign | Realloc | Mmap => (result, second),
            PosixMemalign => (if result == 0 { memory.word(first) } else { 0 }, third),
            Reallocarray => (result, second.saturating_mul(third)),
            Mremap => (result, third),
            Free | Munmap => (0, 0),
        };
        let has_given = HEAP.contains(&start) && size <= HEAP.end - start;
        let takes_back = matches!(allocator, Realloc | Reallocarray | Mremap | Free | Munmap);
        let old = (takes_back && (has_given || size == 0)).then(|| self.remove(first)).flatten();
        if !has_given {
            return;
        }
        let kept = old.map_or(0, |old| old.size.min(size));
        if !matches!(allocator, Calloc | Mmap | Mremap) {
            memory.fill(start + kept, size - kept, filling);
        }
        self.remove(start);
        let block =
            HeapBlock { number: old.map_or(self.next_number, |old| old.number), start, size };
        self.by_start.insert(start, block);
        self.by_number.insert(block.number, block);
        self.next_number += 1;
        self.history = (self.history ^ u64::from(start)).wrapping_mul(0x100_0000_01b3);
        self.highest_end = self.highest_end.max(start + size);
    }
}
