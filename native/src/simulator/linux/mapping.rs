//! Mappings, which all lie in the heap; and the program break.

use std::ops::Range;

use super::files::Files;
use super::{Abi, Caller, Errno, Failure, Reply};
use crate::simulator::Fault;
use crate::simulator::memory::{Access, HEAP, PAGE};

// One call can take millions of steps, so the instruction limit would not end a loop of them.
pub const UNMAPPING_LIMIT: u64 = 256 << 30;

/// The system calls that map and unmap memory, with a count of what they have freed.
#[derive(Default)]
pub struct Mappings {
    unmapped_bytes: u64,
    /// Where the break is and how far it may go, if the program has one.
    program_break: Option<(u32, Range<u32>)>,
}

fn access_of(protection: u32) -> Result<Access, Failure> {
    match protection {
        0 => Ok(Access::None),
        1 => Ok(Access::Read),
        2 | 3 => Ok(Access::Write),
        // Only the program's own code can run.
        _ => Err(Failure::Unsupported),
    }
}

pub(super) fn whole_pages(address: u32, length: u32) -> Result<Range<u32>, Errno> {
    let end = address.checked_add(length).and_then(|end| end.checked_next_multiple_of(PAGE));
    Ok(address..end.filter(|_| address.is_multiple_of(PAGE)).ok_or(Errno::Invalid)?)
}

fn in_heap(pages: Range<u32>) -> Result<Range<u32>, Failure> {
    let is_inside = HEAP.start <= pages.start && pages.end <= HEAP.end;
    if is_inside { Ok(pages) } else { Err(Failure::Unsupported) }
}

impl Mappings {
    pub fn allow_break(&mut self, room: Range<u32>) {
        self.program_break = Some((room.start, room));
    }

    /// As on Linux, it fails by returning the old break. Memory that is given back stays mapped.
    pub(super) fn move_break(&mut self, caller: &mut Caller, to: u32) -> Reply {
        let (current, room) = self.program_break.clone().ok_or(Failure::Unsupported)?;
        if !(room.start..=room.end).contains(&to) {
            return Ok(current);
        } else if to > current {
            caller.memory.protect(current..to, Access::Write);
        } else {
            self.count(&(to..current))?;
            caller.memory.fill(to, current - to, 0);
        }
        self.program_break = Some((to, room));
        Ok(to)
    }

    fn is_below_break(&self, address: u32, length: u32) -> bool {
        self.program_break.as_ref().is_some_and(|(current, room)| {
            (room.start..*current).contains(&address) && length <= current - address
        })
    }

    /// The offset in a file counts so many bytes as `unit` says.
    pub(super) fn map(
        &mut self,
        caller: &mut Caller,
        [address, length, protection, flags, descriptor, offset]: [u32; 6],
        unit: u32,
        files: &mut Files,
        abi: &Abi,
    ) -> Reply {
        const SHARED_OR_PRIVATE: u32 = 3;
        const FIXED_PLACE: u32 = 0x10 | 0x10_0000;
        const SHARED: u32 = 1;
        let offset = u64::from(offset) * u64::from(unit);
        let view = if flags & abi.map_anonymous == 0 {
            let part = (offset, whole_pages(0, length).map_err(|_| Errno::NoMemory)?.end);
            files.view(descriptor, part, access_of(protection)?, flags & SHARED != 0)?
        } else {
            None
        };
        if length == 0 || !offset.is_multiple_of(PAGE.into()) || flags & SHARED_OR_PRIVATE == 0 {
            return Err(Errno::Invalid.into());
        } else if flags & FIXED_PLACE != 0
            && protection == 0
            && self.is_below_break(address, length)
        {
            // musl's `malloc` puts a guard page there.
            return self.protect(caller, address, length, protection).map(|_| address);
        } else if flags & FIXED_PLACE != 0 {
            return Err(Failure::Unsupported);
        }
        let access = access_of(protection)?;
        let start = caller.memory.map(length).ok_or(Errno::NoMemory)?;
        if let Some(view) = view {
            files.show(caller, view, start)?;
        }
        caller.memory.protect(start..start + length, access);
        Ok(start)
    }

    pub(super) fn unmap(
        &mut self,
        caller: &mut Caller,
        address: u32,
        length: u32,
        files: &mut Files,
    ) -> Reply {
        if length == 0 {
            return Err(Errno::Invalid.into());
        }
        let pages = in_heap(whole_pages(address, length)?)?;
        self.count(&pages)?;
        files.stop_showing(caller, pages.clone())?;
        caller.memory.unmap(pages);
        Ok(0)
    }

    pub(super) fn protect(&mut self, caller: &mut Caller, at: u32, length: u32, to: u32) -> Reply {
        let pages = whole_pages(at, length)?;
        self.count(&pages)?;
        if !caller.memory.allows(at, length, Access::None) {
            return Err(Failure::Unsupported);
        } else if length > 0 {
            caller.memory.protect(pages, access_of(to)?);
        }
        Ok(0)
    }

    pub(super) fn resize(
        &mut self,
        caller: &mut Caller,
        address: u32,
        length: u32,
        new_length: u32,
        flags: u32,
    ) -> Reply {
        const MAY_MOVE: u32 = 1;
        let old = in_heap(whole_pages(address, length)?)?;
        if length == 0 || new_length == 0 {
            return Err(Errno::Invalid.into());
        } else if flags > MAY_MOVE || !caller.memory.allows(address, length, Access::Write) {
            return Err(Failure::Unsupported);
        }
        let end = whole_pages(address, new_length).map_err(|_| Errno::NoMemory)?.end;
        if end <= old.end {
            self.release(caller, end..old.end)?;
        } else if caller.memory.is_free(old.end..end) {
            caller.memory.protect(old.end..end, Access::Write);
        } else if flags == MAY_MOVE {
            let start = caller.memory.map(new_length).ok_or(Errno::NoMemory)?;
            caller.write(start, &caller.read(address, old.len() as u32)?)?;
            self.release(caller, old)?;
            return Ok(start);
        } else {
            return Err(Errno::NoMemory.into());
        }
        Ok(address)
    }

    /// A simulator that follows the journal has no pages, and must be told to clear them.
    fn release(&mut self, caller: &mut Caller, pages: Range<u32>) -> Result<(), Fault> {
        self.count(&pages)?;
        if let Some(answer) = &mut caller.answer {
            answer.stores.push((pages.start, vec![0; pages.len()]));
        }
        caller.memory.unmap(pages);
        Ok(())
    }

    fn count(&mut self, pages: &Range<u32>) -> Result<(), Fault> {
        self.unmapped_bytes += pages.len() as u64;
        if self.unmapped_bytes > UNMAPPING_LIMIT { Err(Fault::UnmappingLimit) } else { Ok(()) }
    }
}
