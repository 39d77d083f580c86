//! The only files are the three standard streams, which act as pipes, and a few devices.

use std::collections::BTreeMap;

use super::{Abi, Caller, Errno, Failure, Reply, USER_ID};
use crate::simulator::Fault;
use crate::simulator::memory::Access;

pub const OUTPUT_LIMIT: usize = 64 << 20;
// One call can take millions of steps, so the instruction limit would not end a loop of them.
pub const RANDOM_LIMIT: u64 = 1 << 30;
pub const TRANSFER_LIMIT: u64 = 64 << 30;

const MAX_DESCRIPTORS: u32 = 1024;
const PATH_MAX: u32 = 4096;
const O_RDONLY: u32 = 0;
const O_WRONLY: u32 = 1;
const O_RDWR: u32 = 2;
const O_DIRECTORY: u32 = 0x1_0000;
const O_CLOEXEC: u32 = 0x8_0000;
const CHARACTER_DEVICE: u32 = 0o020_666;
const PIPE: u32 = 0o010_600;

#[derive(Clone, Copy, PartialEq, Eq)]
enum File {
    Stdin,
    Stdout,
    Stderr,
    Null,
    Zero,
    Random,
    Urandom,
}

impl File {
    /// A device's number, among those whose major number is 1.
    fn minor(self) -> Option<u32> {
        match self {
            File::Stdin | File::Stdout | File::Stderr => None,
            File::Null => Some(3),
            File::Zero => Some(5),
            File::Random => Some(8),
            File::Urandom => Some(9),
        }
    }
}

#[derive(Clone, Copy)]
struct Descriptor {
    file: File,
    mode: u32,
    closes_on_exec: bool,
}

/// A process's file descriptors, and its input and output.
pub struct Files {
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    stdin: std::vec::IntoIter<u8>,
    descriptors: BTreeMap<u32, Descriptor>,
    random_state: u32,
    random_bytes: u64,
    transferred_bytes: u64,
}

/// The addresses and lengths in an array of `iovec`.
pub(super) fn spans(caller: &Caller, at: u32, count: u32) -> Result<Vec<[u32; 2]>, Errno> {
    const IOV_MAX: u32 = 1024;
    if count > IOV_MAX {
        return Err(Errno::Invalid);
    }
    Ok(caller.longs(at, 2 * count)?.as_chunks().0.to_vec())
}

fn path_at(caller: &Caller, at: u32) -> Result<Vec<u8>, Failure> {
    let mut path = Vec::new();
    for offset in 0..PATH_MAX {
        match caller.read(at.wrapping_add(offset), 1)?[0] {
            0 => return Ok(path),
            byte => path.push(byte),
        }
    }
    Err(Failure::NoSuchFile(path))
}

impl Files {
    pub fn new(stdin: Vec<u8>) -> Self {
        let streams = [(File::Stdin, O_RDONLY), (File::Stdout, O_WRONLY), (File::Stderr, O_WRONLY)]
            .map(|(file, mode)| Descriptor { file, mode, closes_on_exec: false });
        Files {
            stdout: Vec::new(),
            stderr: Vec::new(),
            stdin: stdin.into_iter(),
            descriptors: (0..).zip(streams).collect(),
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

    /// Its type and permissions, as in `st_mode`.
    pub(super) fn mode(&self, number: u32) -> Result<u32, Errno> {
        Ok(self.descriptor(number)?.file.minor().map_or(PIPE, |_| CHARACTER_DEVICE))
    }

    fn descriptor(&self, number: u32) -> Result<Descriptor, Errno> {
        self.descriptors.get(&number).copied().ok_or(Errno::BadDescriptor)
    }

    fn named(&self, path: Vec<u8>) -> Result<File, Failure> {
        let behind = |number| Ok(self.descriptor(number).map_err(|_| Errno::NoFile)?.file);
        match &path[..] {
            b"" => Err(Errno::NoFile.into()),
            b"/dev/null" => Ok(File::Null),
            b"/dev/zero" => Ok(File::Zero),
            b"/dev/random" => Ok(File::Random),
            b"/dev/urandom" => Ok(File::Urandom),
            b"/dev/stdin" => behind(0),
            b"/dev/stdout" => behind(1),
            b"/dev/stderr" => behind(2),
            _ => Err(Failure::NoSuchFile(path)),
        }
    }

    fn add(&mut self, descriptor: Descriptor, lowest: u32) -> Reply {
        let free = (lowest..MAX_DESCRIPTORS).find(|number| !self.descriptors.contains_key(number));
        let number = free.ok_or(Errno::TooManyFiles)?;
        self.descriptors.insert(number, descriptor);
        Ok(number)
    }

    pub(super) fn open(&mut self, caller: &Caller, path: u32, flags: u32, abi: &Abi) -> Reply {
        let (file, mode) = (self.named(path_at(caller, path)?)?, flags & 3);
        let natural_mode = if file == File::Stdin { O_RDONLY } else { O_WRONLY };
        if flags & abi.create_anew == abi.create_anew {
            Err(Errno::Exists.into())
        } else if flags & O_DIRECTORY != 0 {
            Err(Errno::NotFolder.into())
        } else if file.minor().is_none() && mode != natural_mode {
            Err(Failure::Unsupported)
        } else {
            self.add(Descriptor { file, mode, closes_on_exec: flags & O_CLOEXEC != 0 }, 0)
        }
    }

    pub(super) fn access(&self, caller: &Caller, path: u32, mode: u32) -> Reply {
        const X_OK: u32 = 1;
        self.named(path_at(caller, path)?)?;
        match mode {
            8.. => Err(Errno::Invalid.into()),
            _ if mode & X_OK != 0 => Err(Errno::Denied.into()),
            _ => Ok(0),
        }
    }

    /// Fills in a `struct statx`.
    pub(super) fn describe(
        &self,
        caller: &mut Caller,
        number: u32,
        path: u32,
        flags: u32,
        at: u32,
    ) -> Reply {
        const AT_EMPTY_PATH: u32 = 0x1000;
        const BASIC_FIELDS: u32 = 0x7ff;
        let file = match path_at(caller, path)? {
            path if path.is_empty() && flags & AT_EMPTY_PATH != 0 => self.descriptor(number)?.file,
            path => self.named(path)?,
        };
        let (owner, mode, device) = match file.minor() {
            Some(minor) => (0, CHARACTER_DEVICE, [1, minor]),
            None => (USER_ID, PIPE, [0, 0]),
        };
        let (block_size, links, inode) = (4096, 1, file as u32 + 1);
        let mut fields = [0; 64];
        fields[..9].copy_from_slice(&[
            BASIC_FIELDS,
            block_size,
            0,
            0,
            links,
            owner,
            owner,
            mode,
            inode,
        ]);
        fields[32..34].copy_from_slice(&device);
        caller.write_words(at, &fields)?;
        Ok(0)
    }

    pub(super) fn close(&mut self, number: u32) -> Reply {
        self.descriptors.remove(&number).ok_or(Errno::BadDescriptor)?;
        Ok(0)
    }

    pub(super) fn duplicate(&mut self, number: u32, lowest: u32, closes_on_exec: bool) -> Reply {
        self.add(Descriptor { closes_on_exec, ..self.descriptor(number)? }, lowest)
    }

    pub(super) fn replace(&mut self, old: u32, new: u32, flags: u32) -> Reply {
        let descriptor = self.descriptor(old)?;
        if flags & !O_CLOEXEC != 0 {
            return Err(Errno::Invalid.into());
        } else if new >= MAX_DESCRIPTORS {
            return Err(Errno::BadDescriptor.into());
        } else if new != old {
            self.descriptors.insert(new, Descriptor { closes_on_exec: flags != 0, ..descriptor });
        }
        Ok(new)
    }

    pub(super) fn control(&mut self, number: u32, command: u32, argument: u32) -> Reply {
        const F_DUPFD: u32 = 0;
        const F_GETFD: u32 = 1;
        const F_SETFD: u32 = 2;
        const F_DUPFD_CLOEXEC: u32 = 1030;
        let descriptor = self.descriptor(number)?;
        match command {
            F_DUPFD | F_DUPFD_CLOEXEC if argument >= MAX_DESCRIPTORS => Err(Errno::Invalid.into()),
            F_DUPFD | F_DUPFD_CLOEXEC => self.duplicate(number, argument, command != F_DUPFD),
            F_GETFD => Ok(descriptor.closes_on_exec.into()),
            F_SETFD => {
                let closes_on_exec = argument & 1 != 0;
                self.descriptors.insert(number, Descriptor { closes_on_exec, ..descriptor });
                Ok(0)
            }
            _ => Err(Failure::Unsupported),
        }
    }

    /// The C library asks whether a file is a terminal, and for a terminal's settings.
    pub(super) fn control_device(&self, number: u32, request: u32) -> Reply {
        const TIOCGWINSZ: [u32; 2] = [0x5413, 0x4008_7468];
        const TCGETS: [u32; 2] = [0x5401, 0x540d];
        match self.descriptor(number)?.file {
            _ if !TIOCGWINSZ.contains(&request) && !TCGETS.contains(&request) => {
                Err(Failure::Unsupported)
            }
            File::Random | File::Urandom => Err(Errno::Invalid.into()),
            _ => Err(Errno::NotTerminal.into()),
        }
    }

    pub(super) fn seek(&self, caller: &mut Caller, number: u32, at: u32, whence: u32) -> Reply {
        let file = self.descriptor(number)?.file;
        if whence > 4 {
            return Err(Errno::Invalid.into());
        }
        file.minor().ok_or(Errno::CannotSeek)?;
        caller.write_words(at, &[0, 0])?;
        Ok(0)
    }

    /// Only a private mapping of `/dev/zero` is served.
    pub(super) fn check_mappable(&self, number: u32) -> Result<(), Failure> {
        match self.descriptor(number)? {
            Descriptor { file: File::Zero, mode: O_RDONLY | O_RDWR, .. } => Ok(()),
            _ => Err(Failure::Unsupported),
        }
    }

    /// Returns how many bytes the spans hold, if the program may use them all.
    fn check(&mut self, caller: &Caller, spans: &[[u32; 2]], needed: Access) -> Reply {
        let total: u64 = spans.iter().map(|&[_, length]| u64::from(length)).sum();
        self.transferred_bytes += total;
        if self.transferred_bytes > TRANSFER_LIMIT {
            return Err(Fault::TransferLimit.into());
        }
        if !spans.iter().all(|&[at, length]| caller.memory.allows(at, length, needed)) {
            return Err(Errno::BadAddress.into());
        }
        Ok(i32::try_from(total).map_err(|_| Errno::Invalid)? as u32)
    }

    pub(super) fn read(&mut self, caller: &mut Caller, number: u32, spans: &[[u32; 2]]) -> Reply {
        match self.descriptor(number)? {
            Descriptor { file, mode: O_RDONLY | O_RDWR, .. } => self.fill(caller, file, spans),
            _ => Err(Errno::BadDescriptor.into()),
        }
    }

    pub(super) fn random(
        &mut self,
        caller: &mut Caller,
        at: u32,
        length: u32,
        flags: u32,
    ) -> Reply {
        if flags >= 6 {
            return Err(Errno::Invalid.into());
        }
        self.fill(caller, File::Urandom, &[[at, length]])
    }

    fn fill(&mut self, caller: &mut Caller, file: File, spans: &[[u32; 2]]) -> Reply {
        self.check(caller, spans, Access::Write)?;
        let mut total = 0;
        for &[at, length] in spans {
            let bytes = match file {
                File::Stdin => self.stdin.by_ref().take(length as usize).collect(),
                File::Zero => vec![0; length as usize],
                File::Random | File::Urandom => self.random_bytes(length)?,
                File::Null | File::Stdout | File::Stderr => Vec::new(),
            };
            caller.write(at, &bytes)?;
            total += bytes.len() as u32;
        }
        Ok(total)
    }

    fn random_bytes(&mut self, count: u32) -> Result<Vec<u8>, Fault> {
        self.random_bytes += u64::from(count);
        if self.random_bytes > RANDOM_LIMIT {
            return Err(Fault::RandomLimit);
        }
        let state = &mut self.random_state;
        let byte = |_| {
            *state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            (*state >> 24) as u8
        };
        Ok((0..count).map(byte).collect())
    }

    pub(super) fn write(&mut self, caller: &mut Caller, number: u32, spans: &[[u32; 2]]) -> Reply {
        let Descriptor { file, mode: O_WRONLY | O_RDWR, .. } = self.descriptor(number)? else {
            return Err(Errno::BadDescriptor.into());
        };
        let total = self.check(caller, spans, Access::Read)?;
        let (stream, printed) = match file {
            File::Stdout => (1, &mut self.stdout),
            File::Stderr => (2, &mut self.stderr),
            _ => return Ok(total),
        };
        if printed.len() + total as usize > OUTPUT_LIMIT {
            return Err(Fault::OutputLimit.into());
        }
        for &[at, length] in spans {
            printed.extend(caller.read(at, length)?);
        }
        if let Some(answer) = &mut caller.answer {
            answer.stream = stream;
        }
        Ok(total)
    }
}
