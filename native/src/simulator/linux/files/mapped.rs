//! Files in memory. A mapping is a copy, and a shared one is kept in step with its file whenever
//! the program could tell the difference.

use std::ops::Range;

use super::{File, Files, O_RDWR, Special};
use crate::simulator::linux::file_system::{Inode, Kind};
use crate::simulator::linux::{Caller, Errno, Failure};
use crate::simulator::memory::Access;

/// Pages that show a part of a file.
#[derive(Clone)]
pub struct View {
    pub(super) inode: Inode,
    offset: u64,
    pages: Range<u32>,
    is_shared: bool,
    /// Whether what is stored in the pages goes to the file.
    writes: bool,
}

impl View {
    /// Those bytes of a file that it shows: their address, their offset and their number.
    fn showing(&self, inode: Inode, bytes: &Range<u64>) -> Option<(u32, u64, u32)> {
        let start = bytes.start.max(self.offset);
        let end = bytes.end.min(self.offset + self.pages.len() as u64);
        let address = || self.pages.start + (start - self.offset) as u32;
        (inode == self.inode && start < end).then(|| (address(), start, (end - start) as u32))
    }

    fn within(&self, pages: Range<u32>) -> Option<View> {
        let pages = pages.start.max(self.pages.start)..pages.end.min(self.pages.end);
        let offset = self.offset + u64::from(pages.start - self.pages.start);
        (!pages.is_empty()).then_some(View { offset, pages, ..*self })
    }

    fn bytes(&self) -> Range<u64> {
        self.offset..self.offset + self.pages.len() as u64
    }
}

impl Files {
    /// What `mmap` is to show, so far at address zero. `/dev/zero` needs nothing shown.
    pub fn view(
        &self,
        number: u32,
        (offset, length): (u64, u32),
        access: Access,
        is_shared: bool,
    ) -> Result<Option<View>, Failure> {
        let open = self.open_file(number)?;
        let inode = match open.file {
            File::Special(Special::Zero) if open.is_readable() => return Ok(None),
            File::Stored(inode) if self.tree.kind(inode) == Kind::File => inode,
            _ => return Err(Failure::Unsupported),
        };
        let writes = is_shared && open.mode == O_RDWR;
        if !open.is_readable() || is_shared && access == Access::Write && !writes {
            return Err(Errno::Denied.into());
        }
        let view = View { inode, offset, pages: 0..length, is_shared, writes };
        let mut overlapping =
            self.views.iter().filter(|v| v.showing(inode, &view.bytes()).is_some());
        if is_shared && overlapping.any(|other| writes || other.writes) {
            return Err(Failure::Unsupported);
        }
        Ok(Some(view))
    }

    /// In new pages, from `start` on.
    pub fn show(&mut self, caller: &mut Caller, view: View, start: u32) -> Result<(), Failure> {
        self.write_back(caller, view.inode, view.bytes())?;
        let bytes = self.tree.read(view.inode, view.offset, view.pages.len());
        caller.initialise(start, bytes);
        self.count(bytes.len() as u64)?;
        if view.is_shared {
            self.views.push(View { pages: start..start + view.pages.end, ..view });
        }
        Ok(())
    }

    pub fn is_shown_in(&self, pages: &Range<u32>) -> bool {
        self.views.iter().any(|view| view.within(pages.clone()).is_some())
    }

    /// Brings the files that these pages show up to date.
    pub fn flush(&mut self, caller: &mut Caller, pages: Range<u32>) -> Result<(), Failure> {
        let views: Vec<_> = self.views.iter().filter_map(|v| v.within(pages.clone())).collect();
        views.iter().try_for_each(|view| self.write_back(caller, view.inode, view.bytes()))
    }

    /// Before these pages are unmapped.
    pub fn stop_showing(&mut self, caller: &mut Caller, pages: Range<u32>) -> Result<(), Failure> {
        self.flush(caller, pages.clone())?;
        let around = |view: &View| [view.within(0..pages.start), view.within(pages.end..u32::MAX)];
        self.views = self.views.iter().flat_map(around).flatten().collect();
        self.collect();
        Ok(())
    }

    /// Brings these bytes of a file up to date.
    pub(super) fn write_back(
        &mut self,
        caller: &mut Caller,
        inode: Inode,
        bytes: Range<u64>,
    ) -> Result<(), Failure> {
        let bytes = bytes.start..bytes.end.min(self.tree.contents(inode).len() as u64);
        let writing = self.views.iter().filter(|view| view.writes);
        let parts: Vec<_> = writing.filter_map(|view| view.showing(inode, &bytes)).collect();
        for (address, offset, length) in parts {
            self.count(length.into())?;
            // Pages that the program cannot read give nothing.
            let stored = caller.bytes_for_a_file(address, length).unwrap_or_default();
            self.tree.write(inode, offset, &stored)?;
        }
        Ok(())
    }

    /// After these bytes of a file have changed, or have been cut off.
    pub(super) fn refresh(&self, caller: &mut Caller, inode: Inode, bytes: Range<u64>) {
        for (address, offset, length) in self.views.iter().filter_map(|v| v.showing(inode, &bytes))
        {
            let mut shown = self.tree.read(inode, offset, length as usize).to_vec();
            shown.resize(length as usize, 0);
            caller.initialise(address, &shown);
        }
    }
}
