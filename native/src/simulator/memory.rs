//! The program's address space: its image, then the heap, then the stack.
//!
//! An executable that was linked elsewhere may lie anywhere in the first 4 GiB, which is all
//! that a 64-bit program has too.
//! A page takes room on the host only once it is written.

use std::collections::BTreeMap;
use std::ops::Range;

use fixedbitset::FixedBitSet;

use super::Fault;
use super::trace::Trace;

pub const PAGE: u32 = 4096;
pub const HEAP: Range<u32> = 0x2000_0000..0x3800_0000;
pub const STACK: Range<u32> = 0x3f00_0000..0x4000_0000;
/// The last page is never mapped, so that no span of memory wraps round.
pub const END: u32 = PAGE.wrapping_neg();
const ALL_PAGES: usize = page_of(END) + 1;
const STACK_TOP_BYTE: u8 = (STACK.start >> 24) as u8;
/// Below the program's image, where a null pointer and a small offset lead.
const NEAR_NULL: Range<u32> = 0..0x1_0000;

/// What a page allows.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    Unmapped,
    None,
    Read,
    Write,
}

type Frame = [u8; PAGE as usize];
/// The frame that stands for every page that has not been written.
const ZEROS: u32 = 0;

/// For each page, its frame's number plus one, or zero if an access must take the slow way.
struct Shortcuts(Box<[u32; ALL_PAGES]>);

impl Shortcuts {
    fn new() -> Self {
        Shortcuts(vec![0; ALL_PAGES].try_into().expect("the lengths agree"))
    }

    /// An aligned access stays within its page.
    #[inline(always)]
    fn frame<const N: usize>(&self, address: u64) -> Option<usize> {
        let is_plain = address & (u64::MAX << 32 | (N as u64 - 1)) == 0;
        is_plain.then(|| (self.0[page_of(address as u32)] as usize).wrapping_sub(1))
    }
}

/// A paged address space.
pub struct Memory {
    frames: Vec<Frame>,
    spare_frames: Vec<u32>,
    /// For each page that may be mapped, as is `access`.
    frame_of: Vec<u32>,
    access: Vec<Access>,
    readable: Shortcuts,
    writable: Shortcuts,
    /// The pages that may have a shortcut, as a set and as a list.
    opened: FixedBitSet,
    opened_pages: Vec<usize>,
    trace: Trace,
    is_tracing: bool,
    traps_misaligned: bool,
    /// No heap page below this one is free.
    first_free: usize,
    has_refused: bool,
    /// An access here has run off the stack.
    below_stack: Range<u32>,
    /// No page of the stack below this address has been written.
    deepest: u32,
}

/// An address or a size. One that needs more than 32 bits becomes one that nothing allows.
pub fn narrowed(value: impl Into<u64>) -> u32 {
    u32::try_from(value.into()).unwrap_or(u32::MAX)
}

#[inline(always)]
const fn page_of(address: u32) -> usize {
    (address / PAGE) as usize
}

fn pages(range: Range<u32>) -> Range<usize> {
    page_of(range.start)..range.end.div_ceil(PAGE) as usize
}

/// A span as its parts in each page: the page, and the offsets there.
fn pieces(address: u32, length: u32) -> impl Iterator<Item = (usize, Range<usize>)> {
    let (start, end, size) = (address as usize, address as usize + length as usize, PAGE as usize);
    (start / size..end.div_ceil(size))
        .map(move |page| (page, start.saturating_sub(page * size)..size.min(end - page * size)))
        .filter(|(_, offsets)| !offsets.is_empty())
}

impl Memory {
    pub fn new(traps_misaligned: bool) -> Self {
        let mut memory = Self::ending_at(STACK.end, traps_misaligned);
        memory.below_stack = HEAP.end..STACK.start;
        memory.protect(STACK, Access::Write);
        memory
    }

    /// With nothing mapped.
    pub fn ending_at(end: u32, traps_misaligned: bool) -> Self {
        Memory {
            frames: vec![[0; PAGE as usize]],
            spare_frames: Vec::new(),
            frame_of: vec![ZEROS; page_of(end)],
            access: vec![Access::Unmapped; page_of(end)],
            readable: Shortcuts::new(),
            writable: Shortcuts::new(),
            opened: FixedBitSet::with_capacity(page_of(end)),
            opened_pages: Vec::new(),
            trace: Trace::default(),
            is_tracing: false,
            traps_misaligned,
            first_free: pages(HEAP).start,
            has_refused: false,
            below_stack: 0..0,
            deepest: STACK.end,
        }
    }

    pub fn protect(&mut self, range: Range<u32>, access: Access) {
        self.access[pages(range.clone())].fill(access);
        self.readable.0[pages(range.clone())].fill(0);
        self.writable.0[pages(range)].fill(0);
    }

    /// Writes whatever the pages' protection.
    pub fn initialise(&mut self, address: u32, mut data: &[u8]) {
        for (page, offsets) in pieces(address, data.len() as u32) {
            let piece = data.split_off(..offsets.len()).expect("the pieces add up");
            self.frame_to_write(page)[offsets].copy_from_slice(piece);
        }
    }

    #[inline(always)]
    fn frame_to_write(&mut self, page: usize) -> &mut Frame {
        if self.frame_of[page] == ZEROS {
            self.frame_of[page] = self.spare_frames.pop().unwrap_or_else(|| {
                self.frames.push([0; PAGE as usize]);
                self.frames.len() as u32 - 1
            });
            self.readable.0[page] = 0;
            if page >= page_of(STACK.start) {
                self.deepest = self.deepest.min(page as u32 * PAGE);
            }
        }
        &mut self.frames[self.frame_of[page] as usize]
    }

    /// Maps zeroed heap pages at the lowest place where they fit.
    pub fn map(&mut self, length: u32) -> Option<u32> {
        let (wanted, end) = (length.div_ceil(PAGE) as usize, pages(HEAP).end);
        let is_free = |page: usize| self.access[page] == Access::Unmapped;
        self.first_free = (self.first_free..end).find(|&page| is_free(page)).unwrap_or(end);
        let fits = wanted <= end - self.first_free;
        let mut free = 0;
        let last = (self.first_free..end).take_while(|_| fits).find(|&page| {
            free = if is_free(page) { free + 1 } else { 0 };
            free >= wanted
        });
        self.has_refused |= last.is_none();
        let start = (last? + 1 - wanted) as u32 * PAGE;
        self.protect(start..start + length, Access::Write);
        Some(start)
    }

    /// Whether these pages are all in the heap, and unmapped.
    pub fn is_free(&self, range: Range<u32>) -> bool {
        range.end <= HEAP.end && pages(range).all(|page| self.access[page] == Access::Unmapped)
    }

    /// Of pages in the heap.
    pub fn unmap(&mut self, range: Range<u32>) {
        self.protect(range.clone(), Access::Unmapped);
        for page in pages(range) {
            self.first_free = self.first_free.min(page);
            let frame = std::mem::replace(&mut self.frame_of[page], ZEROS);
            if frame != ZEROS {
                self.frames[frame as usize].fill(0);
                self.spare_frames.push(frame);
            }
        }
    }

    /// Tells an invalid access that comes of running out of heap or stack from any other.
    pub fn cause_of(&self, fault: Fault, stack_pointer: u32) -> Fault {
        let (Fault::Read(address) | Fault::Write(address)) = fault else { return fault };
        let address = narrowed(address);
        let has_left_stack = !self.allows(stack_pointer, 1, Access::Write);
        if self.has_refused && NEAR_NULL.contains(&address) {
            Fault::HeapOverflow
        } else if has_left_stack && (stack_pointer..STACK.start).contains(&address) {
            Fault::StackOverflow
        } else {
            fault
        }
    }

    pub fn allows(&self, address: u32, length: u32, needed: Access) -> bool {
        pieces(address, length).all(|(page, _)| self.access.get(page) >= Some(&needed))
    }

    /// The quick way to `load`, where that is open.
    #[inline(always)]
    pub fn try_load<const N: usize>(&self, address: u64) -> Option<[u8; N]> {
        let frame = self.frames.get(self.readable.frame::<N>(address)?)?;
        Some(frame.as_chunks().0[(address as u32 % PAGE) as usize / N])
    }

    /// The quick way to `store`, where that is open.
    #[inline(always)]
    pub fn try_store<const N: usize>(&mut self, address: u64, value: [u8; N]) -> Option<()> {
        let frame = self.frames.get_mut(self.writable.frame::<N>(address)?)?;
        frame.as_chunks_mut().0[(address as u32 % PAGE) as usize / N] = value;
        Some(())
    }

    /// As one instruction does.
    pub fn load<const N: usize>(&mut self, address: u64) -> Result<[u8; N], Fault> {
        let address = self.check::<N>(address, Access::Read, Fault::Read)?;
        let bytes = self.bytes(address);
        if self.is_traced(address) {
            // However a pointer into the stack is loaded, its top byte is.
            for (at, _) in (address..).zip(bytes).filter(|&(_, byte)| byte == STACK_TOP_BYTE) {
                let holder = at.wrapping_sub(3);
                self.trace.load(holder, self.word(holder));
            }
        } else {
            self.open(address);
        }
        Ok(bytes)
    }

    /// As one instruction does.
    pub fn store<const N: usize>(&mut self, address: u64, value: [u8; N]) -> Result<(), Fault> {
        let address = self.check::<N>(address, Access::Write, Fault::Write)?;
        if self.is_traced(address) {
            self.store_traced(address, &value);
        } else {
            self.initialise(address, &value);
            self.open(address);
        }
        Ok(())
    }

    /// As one instruction does, of 1, 2, 4 or 8 bytes.
    #[inline]
    pub fn load_sized(&mut self, address: u64, bytes: u32) -> Result<u64, Fault> {
        fn sized<const N: usize>(memory: &mut Memory, at: u64) -> Result<u64, Fault> {
            let mut value = [0; 8];
            value[..N]
                .copy_from_slice(&memory.try_load::<N>(at).map_or_else(|| memory.load(at), Ok)?);
            Ok(u64::from_le_bytes(value))
        }
        match bytes {
            1 => sized::<1>(self, address),
            2 => sized::<2>(self, address),
            4 => sized::<4>(self, address),
            _ => sized::<8>(self, address),
        }
    }

    /// Likewise.
    #[inline]
    pub fn store_sized(&mut self, address: u64, bytes: u32, value: u64) -> Result<(), Fault> {
        fn sized<const N: usize>(memory: &mut Memory, at: u64, value: u64) -> Result<(), Fault> {
            let bytes: [u8; N] = std::array::from_fn(|index| value.to_le_bytes()[index]);
            memory.try_store(at, bytes).map_or_else(|| memory.store(at, bytes), Ok)
        }
        match bytes {
            1 => sized::<1>(self, address, value),
            2 => sized::<2>(self, address, value),
            4 => sized::<4>(self, address, value),
            _ => sized::<8>(self, address, value),
        }
    }

    /// Until `end_trace`, it notes what a function that was called with this stack pointer does.
    pub fn start_trace(&mut self, frame: u32) {
        for page in self.opened_pages.drain(..) {
            self.opened.remove(page);
            (self.readable.0[page], self.writable.0[page]) = (0, 0);
        }
        self.trace.restart(frame);
        self.deepest = self.deepest.min(self.trace.frame);
        self.is_tracing = true;
    }

    pub fn end_trace(&mut self) {
        self.trace.written.sort_unstable();
        self.is_tracing = false;
    }

    pub fn used_stack(&self) -> Range<u32> {
        self.deepest..STACK.end
    }

    /// The latest.
    pub fn trace(&self) -> &Trace {
        &self.trace
    }

    /// Whether accesses to an address's page must all take the slow way.
    #[inline(always)]
    fn is_traced(&self, address: u32) -> bool {
        self.is_tracing
            && self.access[page_of(address)] == Access::Write
            && !self.trace.is_own((address | (PAGE - 1)) + 3)
    }

    #[inline(always)]
    fn store_traced(&mut self, address: u32, data: &[u8]) {
        let size = data.len() as u32;
        if matches!(size, 4 | 8) && address.is_multiple_of(size) && address < STACK.start {
            self.frame_to_write(page_of(address))[(address % PAGE) as usize..][..data.len()]
                .copy_from_slice(data);
            return (0..size / 4).for_each(|word| self.trace.store_word(address + 4 * word));
        }
        for (at, &byte) in (address..).zip(data) {
            let old = std::mem::replace(
                &mut self.frame_to_write(page_of(at))[(at % PAGE) as usize],
                byte,
            );
            if !self.trace.is_own(at) {
                self.trace.store(at, old);
            }
        }
    }

    fn open(&mut self, address: u32) {
        let page = page_of(address);
        let frame = self.frame_of[page];
        if !self.opened.put(page) {
            self.opened_pages.push(page);
        }
        self.readable.0[page] = frame + 1;
        if self.access[page] == Access::Write && frame != ZEROS {
            self.writable.0[page] = frame + 1;
        }
    }

    /// Whatever the pages' protection.
    pub fn fill(&mut self, address: u32, length: u32, byte: u8) {
        for (page, offsets) in pieces(address, length) {
            if byte != 0 || self.frame_of[page] != ZEROS {
                self.frame_to_write(page)[offsets].fill(byte);
            }
        }
    }

    /// Returns the address, which has 32 bits if it is valid.
    #[inline(always)]
    fn check<const N: usize>(
        &self,
        given: u64,
        needed: Access,
        invalid: fn(u64) -> Fault,
    ) -> Result<u32, Fault> {
        let address = narrowed(given);
        let allows = |address| self.access.get(page_of(address)) >= Some(&needed);
        if !allows(address) || !allows(address + (N as u32 - 1)) {
            let is_overflow = self.below_stack.contains(&address);
            Err(if is_overflow { Fault::StackOverflow } else { invalid(given) })
        } else if self.traps_misaligned && !address.is_multiple_of(N as u32) {
            Err(Fault::Misaligned { address, bytes: N as u8 })
        } else {
            Ok(address)
        }
    }

    /// Whatever the page's protection; zero if there is no page.
    #[inline(always)]
    pub fn byte(&self, address: u32) -> u8 {
        let frame = self.frame_of.get(page_of(address)).copied().unwrap_or(ZEROS);
        self.frames[frame as usize][(address % PAGE) as usize]
    }

    /// As `byte`, at any alignment.
    #[inline(always)]
    pub fn word(&self, address: u32) -> u32 {
        u32::from_le_bytes(self.bytes(address))
    }

    /// Likewise.
    #[inline(always)]
    pub fn bytes<const N: usize>(&self, address: u32) -> [u8; N] {
        let frame = self.frame_of.get(page_of(address)).copied().unwrap_or(ZEROS);
        let within = self.frames[frame as usize][(address % PAGE) as usize..].first_chunk();
        let across = || std::array::from_fn(|index| self.byte(address.wrapping_add(index as u32)));
        within.copied().unwrap_or_else(across)
    }

    /// As the system does, at any alignment.
    pub fn read(&self, address: u32, length: u32) -> Result<Vec<u8>, Fault> {
        if !self.allows(address, length, Access::Read) {
            return Err(Fault::Read(address.into()));
        }
        let mut bytes = Vec::with_capacity(length as usize);
        for (page, offsets) in pieces(address, length) {
            bytes.extend_from_slice(&self.frames[self.frame_of[page] as usize][offsets]);
        }
        Ok(bytes)
    }

    /// As the system does, at any alignment.
    pub fn write(&mut self, address: u32, data: &[u8]) -> Result<(), Fault> {
        if !self.allows(address, data.len() as u32, Access::Write) {
            return Err(Fault::Write(address.into()));
        }
        if self.is_tracing {
            self.store_traced(address, data);
        } else {
            self.initialise(address, data);
        }
        Ok(())
    }

    /// The constants and globals, without the heap and the stack.
    pub fn image(&self) -> Image {
        let mapped = (0..page_of(HEAP.start)).filter(|&page| self.access[page] >= Access::Read);
        let written = |frame| (frame != ZEROS).then(|| Box::new(self.frames[frame as usize]));
        Image(mapped.map(|page| (page, written(self.frame_of[page]))).collect())
    }
}

/// The pages of a program's image, with the contents of those that were written.
pub struct Image(BTreeMap<usize, Option<Box<Frame>>>);

impl Image {
    pub fn read(&self, address: u32, length: u32) -> Option<Vec<u8>> {
        let mut bytes = Vec::new();
        for (page, offsets) in pieces(address, length) {
            let frame = self.0.get(&page)?.as_deref().unwrap_or(&[0; PAGE as usize]);
            bytes.extend_from_slice(&frame[offsets]);
        }
        Some(bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_access_that_straddles_an_unmapped_page_faults() {
        let mut memory = Memory::new(false);
        let edge = u64::from(memory.map(PAGE).unwrap() + PAGE - 2);
        assert_eq!(memory.store(edge, [1, 2]), Ok(()));
        for address in [edge, u32::MAX.into(), (1 << 32) + edge - 2] {
            assert_eq!(memory.load_sized(address, 4), Err(Fault::Read(address)));
        }
    }

    #[test]
    fn pages_come_back_zeroed() {
        let mut memory = Memory::new(false);
        let first = memory.map(2 * PAGE).unwrap();
        memory.store((first + PAGE).into(), [7]).unwrap();
        memory.unmap(first..first + 2 * PAGE);
        assert_eq!(memory.map(2 * PAGE), Some(first));
        assert_eq!(memory.load((first + PAGE).into()), Ok([0]));
        assert_eq!(memory.map(u32::MAX), None);
    }
}
