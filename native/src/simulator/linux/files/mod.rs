//! A process's open files. The three standard streams act as pipes, and there are a few devices.
//! All else is in the run's own `FileSystem`.

mod mapped;
mod paths;
mod transfers;

pub use paths::Opening;
pub use transfers::spans;

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use super::file_calls::{FileAbi, O_CLOEXEC};
use super::file_system::{FileSystem, Inode, Kind, Snapshot};
use super::{Caller, Errno, Failure, Reply};
use crate::simulator::Fault;
use mapped::View;

pub const OUTPUT_LIMIT: usize = 64 << 20;
// One call can take millions of steps, so the instruction limit would not end a loop of them.
pub const RANDOM_LIMIT: u64 = 1 << 30;
pub const TRANSFER_LIMIT: u64 = 64 << 30;

const MAX_DESCRIPTORS: u32 = 1024;
pub const O_RDONLY: u32 = 0;
pub const O_WRONLY: u32 = 1;
pub const O_RDWR: u32 = 2;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Special {
    Stdin,
    Stdout,
    Stderr,
    Null,
    Zero,
    Random,
    Urandom,
}

impl Special {
    /// A device's number, among those whose major number is 1.
    fn minor(self) -> Option<u32> {
        match self {
            Special::Stdin | Special::Stdout | Special::Stderr => None,
            Special::Null => Some(3),
            Special::Zero => Some(5),
            Special::Random => Some(8),
            Special::Urandom => Some(9),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum File {
    Special(Special),
    Stored(Inode),
}

impl File {
    fn inode(self) -> Option<Inode> {
        match self {
            File::Special(_) => None,
            File::Stored(inode) => Some(inode),
        }
    }

    fn is_stream(self) -> bool {
        matches!(self, File::Special(special) if special.minor().is_none())
    }
}

/// What copies of a descriptor share.
struct OpenFile {
    file: File,
    mode: u32,
    appends: Cell<bool>,
    position: Cell<u64>,
    /// A folder's entries, as they were when it was last read from its start.
    listing: RefCell<Vec<(Vec<u8>, Inode)>>,
}

impl OpenFile {
    fn new(file: File, mode: u32, appends: bool) -> Rc<Self> {
        let (appends, position) = (appends.into(), 0.into());
        Rc::new(OpenFile { file, mode, appends, position, listing: RefCell::default() })
    }

    fn is_readable(&self) -> bool {
        matches!(self.mode, O_RDONLY | O_RDWR)
    }

    fn is_writable(&self) -> bool {
        matches!(self.mode, O_WRONLY | O_RDWR)
    }
}

struct Descriptor {
    open: Rc<OpenFile>,
    closes_on_exec: bool,
}

/// A process's file descriptors, and its input and output.
pub struct Files {
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    pub tree: FileSystem,
    stdin: std::vec::IntoIter<u8>,
    descriptors: BTreeMap<u32, Descriptor>,
    /// The shared mappings of files.
    views: Vec<View>,
    /// The name that `tmpfile` has just asked for, and is about to remove.
    temporary: Option<Vec<u8>>,
    random_state: u32,
    random_bytes: u64,
    transferred_bytes: u64,
}

impl Files {
    pub fn new(stdin: Vec<u8>, snapshot: Arc<Snapshot>) -> Self {
        let modes =
            [(Special::Stdin, O_RDONLY), (Special::Stdout, O_WRONLY), (Special::Stderr, O_WRONLY)];
        let streams = modes.map(|(stream, mode)| Descriptor {
            open: OpenFile::new(File::Special(stream), mode, false),
            closes_on_exec: false,
        });
        Files {
            stdout: Vec::new(),
            stderr: Vec::new(),
            tree: FileSystem::new(snapshot),
            stdin: stdin.into_iter(),
            descriptors: (0..).zip(streams).collect(),
            views: Vec::new(),
            temporary: None,
            random_state: 1,
            random_bytes: 0,
            transferred_bytes: 0,
        }
    }

    /// For a console, which needs no descriptor.
    pub fn print(&mut self, bytes: &[u8]) -> Result<(), Fault> {
        if self.stdout.len() + bytes.len() > OUTPUT_LIMIT {
            return Err(Fault::OutputLimit);
        }
        self.stdout.extend(bytes);
        Ok(())
    }

    pub fn next_input(&mut self) -> Option<u8> {
        self.stdin.next()
    }

    fn open_file(&self, number: u32) -> Result<Rc<OpenFile>, Errno> {
        Ok(self.descriptors.get(&number).ok_or(Errno::BadDescriptor)?.open.clone())
    }

    pub(super) fn file(&self, number: u32) -> Result<File, Errno> {
        Ok(self.open_file(number)?.file)
    }

    fn free_number(&self, lowest: u32) -> Result<u32, Errno> {
        let free = (lowest..MAX_DESCRIPTORS).find(|number| !self.descriptors.contains_key(number));
        free.ok_or(Errno::TooManyFiles)
    }

    fn collect(&mut self) {
        self.tree.collect(|inode| {
            self.descriptors.values().any(|own| own.open.file == File::Stored(inode))
                || self.views.iter().any(|view| view.inode == inode)
        });
    }

    pub(super) fn close(&mut self, number: u32) -> Reply {
        self.descriptors.remove(&number).ok_or(Errno::BadDescriptor)?;
        self.collect();
        Ok(0)
    }

    pub(super) fn duplicate(&mut self, number: u32, lowest: u32, closes_on_exec: bool) -> Reply {
        let (open, copy) = (self.open_file(number)?, self.free_number(lowest)?);
        self.descriptors.insert(copy, Descriptor { open, closes_on_exec });
        Ok(copy)
    }

    pub(super) fn replace(&mut self, old: u32, new: u32, flags: u32) -> Reply {
        let open = self.open_file(old)?;
        if flags & !O_CLOEXEC != 0 {
            return Err(Errno::Invalid.into());
        } else if new >= MAX_DESCRIPTORS {
            return Err(Errno::BadDescriptor.into());
        } else if new != old {
            self.descriptors.insert(new, Descriptor { open, closes_on_exec: flags != 0 });
            self.collect();
        }
        Ok(new)
    }

    pub(super) fn control(
        &mut self,
        number: u32,
        command: u32,
        value: u32,
        abi: &FileAbi,
    ) -> Reply {
        const F_DUPFD: u32 = 0;
        const F_GETFD: u32 = 1;
        const F_SETFD: u32 = 2;
        const F_GETFL: u32 = 3;
        const F_SETFL: u32 = 4;
        const F_DUPFD_CLOEXEC: u32 = 1030;
        let Descriptor { open, closes_on_exec } =
            self.descriptors.get_mut(&number).ok_or(Errno::BadDescriptor)?;
        match command {
            F_DUPFD | F_DUPFD_CLOEXEC if value >= MAX_DESCRIPTORS => Err(Errno::Invalid.into()),
            F_DUPFD | F_DUPFD_CLOEXEC => self.duplicate(number, value, command != F_DUPFD),
            F_GETFD => Ok((*closes_on_exec).into()),
            F_SETFD => {
                *closes_on_exec = value & 1 != 0;
                Ok(0)
            }
            F_GETFL => Ok(open.mode | if open.appends.get() { abi.append } else { 0 }),
            F_SETFL => {
                open.appends.set(value & abi.append != 0);
                Ok(0)
            }
            // No other process holds a lock.
            _ if abi.locking.contains(&command) => Ok(0),
            _ => Err(Failure::Unsupported),
        }
    }

    /// The C library asks whether a file is a terminal, and for a terminal's settings.
    pub(super) fn control_device(&self, number: u32, request: u32) -> Reply {
        const TIOCGWINSZ: [u32; 2] = [0x5413, 0x4008_7468];
        const TCGETS: [u32; 2] = [0x5401, 0x540d];
        match self.file(number)? {
            _ if !TIOCGWINSZ.contains(&request) && !TCGETS.contains(&request) => {
                Err(Failure::Unsupported)
            }
            File::Special(Special::Random | Special::Urandom) => Err(Errno::Invalid.into()),
            _ => Err(Errno::NotTerminal.into()),
        }
    }

    /// Returns the new position.
    pub(super) fn seek(&self, number: u32, offset: i64, whence: u32) -> Result<u64, Failure> {
        let open = self.open_file(number)?;
        let start = match (open.file, whence) {
            (_, 5..) => return Err(Errno::Invalid.into()),
            (file, _) if file.is_stream() => return Err(Errno::CannotSeek.into()),
            (File::Special(_), _) => return Ok(0),
            (_, 0) => 0,
            (_, 1) => open.position.get(),
            (File::Stored(inode), 2) => self.tree.contents(inode).len() as u64,
            _ => return Err(Failure::Unsupported),
        };
        let position = (start as i64).checked_add(offset).filter(|&position| position >= 0);
        open.position.set(position.ok_or(Errno::Invalid)? as u64);
        Ok(open.position.get())
    }

    /// Offers a folder's next entries, each with its serial number and the position after it, for
    /// as long as they are taken.
    pub(super) fn list(
        &mut self,
        number: u32,
        mut take: impl FnMut(&[u8], u32, Kind, u64) -> bool,
    ) -> Result<(), Failure> {
        let open = self.open_file(number)?;
        if open.position.get() == 0 || open.listing.borrow().is_empty() {
            let entries = self.tree.list(open.file.inode().ok_or(Errno::NotFolder)?)?;
            self.count(entries.iter().map(|(name, _)| 256 + name.len() as u64).sum())?;
            open.listing.replace(entries);
        }
        for (name, inode) in open.listing.borrow().iter().skip(open.position.get() as usize) {
            let next = open.position.get() + 1;
            if !take(name, paths::serial_number(*inode), self.tree.kind(*inode), next) {
                break;
            }
            open.position.set(next);
        }
        Ok(())
    }

    pub(super) fn truncate(&mut self, caller: &mut Caller, number: u32, size: u64) -> Reply {
        let open = self.open_file(number)?;
        let inode = open.file.inode().filter(|_| open.is_writable()).ok_or(Errno::Invalid)?;
        self.resize(caller, inode, size)?;
        Ok(0)
    }

    fn resize(&mut self, caller: &mut Caller, inode: Inode, size: u64) -> Result<(), Fault> {
        let before = self.tree.contents(inode).len() as u64;
        self.tree.resize(inode, size)?;
        self.refresh(caller, inode, size..before);
        self.count(size.abs_diff(before))
    }

    fn count(&mut self, bytes: u64) -> Result<(), Fault> {
        self.transferred_bytes += bytes;
        if self.transferred_bytes > TRANSFER_LIMIT { Err(Fault::TransferLimit) } else { Ok(()) }
    }
}
