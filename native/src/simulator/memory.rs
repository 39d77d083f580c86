//! The program's address space: its image, then the heap, then the stack.

use std::ops::Range;

use super::Fault;

pub const PAGE: u32 = 4096;
pub const HEAP: Range<u32> = 0x2000_0000..0x3800_0000;
pub const STACK: Range<u32> = 0x3f00_0000..0x4000_0000;
/// Below the program's image, where a null pointer and a small offset lead.
const NEAR_NULL: Range<u32> = 0..0x1_0000;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    None,
    Read,
    Write,
}

pub struct Memory {
    /// The host commits these pages only once they are touched.
    bytes: Vec<u8>,
    access: Box<[Access; 1 << 20]>,
    /// No heap page below this one is free.
    first_free: usize,
    has_refused: bool,
}

fn pages(range: Range<u32>) -> Range<usize> {
    (range.start / PAGE) as usize..range.end.div_ceil(PAGE) as usize
}

impl Memory {
    pub fn new() -> Self {
        let access = vec![Access::None; 1 << 20].try_into().ok().expect("the lengths agree");
        let bytes = vec![0; STACK.end as usize];
        let mut memory =
            Memory { bytes, access, first_free: pages(HEAP).start, has_refused: false };
        memory.protect(STACK, Access::Write);
        memory
    }

    pub fn protect(&mut self, range: Range<u32>, access: Access) {
        self.access[pages(range)].fill(access);
    }

    /// Writes whatever the pages' protection.
    pub fn initialise(&mut self, address: u32, data: &[u8]) {
        self.bytes[address as usize..][..data.len()].copy_from_slice(data);
    }

    /// Maps zeroed heap pages at the lowest place where they fit.
    pub fn map(&mut self, length: u32) -> Option<u32> {
        let wanted = length.div_ceil(PAGE) as usize;
        let (end, is_free) = (pages(HEAP).end, |page: usize| self.access[page] == Access::None);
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

    /// Returns how many bytes of the heap that covered.
    pub fn unmap(&mut self, address: u32, length: u32) -> u64 {
        let freed = pages(address.max(HEAP.start)..address.saturating_add(length).min(HEAP.end));
        for page in freed.clone() {
            self.first_free = self.first_free.min(page);
            self.access[page] = Access::None;
            let bytes = &mut self.bytes[page * PAGE as usize..][..PAGE as usize];
            // Reading first keeps pages that were never touched uncommitted.
            if *bytes != [0; PAGE as usize] {
                bytes.fill(0);
            }
        }
        freed.len() as u64 * u64::from(PAGE)
    }

    /// Tells an invalid access that comes of running out of heap or stack from any other.
    pub fn cause_of(&self, fault: Fault, stack_pointer: u32) -> Fault {
        let (Fault::Read(address) | Fault::Write(address)) = fault else { return fault };
        let has_left_stack = !self.allows::<1>(stack_pointer, Access::Write);
        if self.has_refused && NEAR_NULL.contains(&address) {
            Fault::HeapOverflow
        } else if has_left_stack && (stack_pointer..STACK.start).contains(&address) {
            Fault::StackOverflow
        } else {
            fault
        }
    }

    #[inline(always)]
    fn allows<const N: usize>(&self, address: u32, needed: Access) -> bool {
        let page = |address: u32| self.access[(address / PAGE) as usize];
        page(address) >= needed && page(address.wrapping_add(N as u32 - 1)) >= needed
    }

    #[inline(always)]
    pub fn load<const N: usize>(&self, address: u32) -> Result<[u8; N], Fault> {
        match self.bytes.get(address as usize..).and_then(<[u8]>::first_chunk) {
            Some(bytes) if self.allows::<N>(address, Access::Read) => Ok(*bytes),
            _ => Err(fault(address, Fault::Read)),
        }
    }

    #[inline(always)]
    pub fn store<const N: usize>(&mut self, address: u32, value: [u8; N]) -> Result<(), Fault> {
        let allowed = self.allows::<N>(address, Access::Write);
        match self.bytes.get_mut(address as usize..).and_then(<[u8]>::first_chunk_mut) {
            Some(bytes) if allowed => *bytes = value,
            _ => return Err(fault(address, Fault::Write)),
        }
        Ok(())
    }

    pub fn load_word(&self, address: u32) -> Result<u32, Fault> {
        self.load(address).map(u32::from_le_bytes)
    }

    fn span(&self, address: u32, length: u32, needed: Access) -> Option<Range<usize>> {
        if length == 0 {
            return Some(0..0);
        }
        let end = address.checked_add(length)?;
        let allowed = self.access[pages(address..end)].iter().all(|&access| access >= needed);
        allowed.then_some(address as usize..end as usize)
    }

    pub fn slice(&self, address: u32, length: u32) -> Result<&[u8], Fault> {
        Ok(&self.bytes[self.span(address, length, Access::Read).ok_or(Fault::Read(address))?])
    }

    pub fn slice_mut(&mut self, address: u32, length: u32) -> Result<&mut [u8], Fault> {
        let span = self.span(address, length, Access::Write).ok_or(Fault::Write(address))?;
        Ok(&mut self.bytes[span])
    }
}

#[inline(always)]
fn fault(address: u32, otherwise: fn(u32) -> Fault) -> Fault {
    if (HEAP.end..STACK.start).contains(&address) {
        Fault::StackOverflow
    } else {
        otherwise(address)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_access_that_straddles_an_unmapped_page_faults() {
        let mut memory = Memory::new();
        let edge = memory.map(PAGE).unwrap() + PAGE - 2;
        assert_eq!(memory.store(edge, [1, 2]), Ok(()));
        assert_eq!(memory.load_word(edge), Err(Fault::Read(edge)));
        assert_eq!(memory.load_word(u32::MAX), Err(Fault::Read(u32::MAX)));
    }

    #[test]
    fn pages_come_back_zeroed() {
        let mut memory = Memory::new();
        let first = memory.map(2 * PAGE).unwrap();
        memory.store(first + PAGE, [7]).unwrap();
        memory.unmap(first, 2 * PAGE);
        assert_eq!(memory.map(2 * PAGE), Some(first));
        assert_eq!(memory.load(first + PAGE), Ok([0]));
        assert_eq!(memory.map(u32::MAX), None);
    }
}
