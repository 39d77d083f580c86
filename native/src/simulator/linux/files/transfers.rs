//! Reading and writing.

use super::{File, Files, OUTPUT_LIMIT, OpenFile, RANDOM_LIMIT, Special};
use crate::simulator::Fault;
use crate::simulator::linux::file_system::{Inode, Kind};
use crate::simulator::linux::{Caller, Errno, Failure, Reply};
use crate::simulator::memory::Access;

/// The addresses and lengths in an array of `iovec`.
pub fn spans(caller: &Caller, at: u32, count: u32) -> Result<Vec<[u32; 2]>, Errno> {
    const IOV_MAX: u32 = 1024;
    if count > IOV_MAX {
        return Err(Errno::Invalid);
    }
    Ok(caller.longs(at, 2 * count)?.as_chunks().0.to_vec())
}

impl Files {
    /// Returns how many bytes the spans hold, if the program may use them all.
    fn check(&mut self, caller: &Caller, spans: &[[u32; 2]], needed: Access) -> Reply {
        let total: u64 = spans.iter().map(|&[_, length]| u64::from(length)).sum();
        self.count(total)?;
        if !spans.iter().all(|&[at, length]| caller.memory.allows(at, length, needed)) {
            return Err(Errno::BadAddress.into());
        }
        Ok(i32::try_from(total).map_err(|_| Errno::Invalid)? as u32)
    }

    /// With an `offset`, the file's position is neither used nor moved.
    pub fn read(
        &mut self,
        caller: &mut Caller,
        number: u32,
        spans: &[[u32; 2]],
        offset: Option<u64>,
    ) -> Reply {
        let open = self.open_file(number)?;
        let inode = match open.file {
            file if file.is_stream() && offset.is_some() => return Err(Errno::CannotSeek.into()),
            _ if !open.is_readable() => return Err(Errno::BadDescriptor.into()),
            File::Special(special) => return self.fill(caller, special, spans),
            File::Stored(inode) if self.tree.kind(inode) == Kind::File => inode,
            File::Stored(_) => return Err(Errno::IsFolder.into()),
        };
        let wanted = self.check(caller, spans, Access::Write)?;
        let start = offset.unwrap_or(open.position.get());
        self.write_back(caller, inode, start..start + u64::from(wanted))?;
        let mut position = start;
        for &[at, length] in spans {
            let bytes = self.tree.read(inode, position, length as usize);
            caller.write(at, bytes)?;
            position += bytes.len() as u64;
        }
        if offset.is_none() {
            open.position.set(position);
        }
        Ok((position - start) as u32)
    }

    pub fn random(&mut self, caller: &mut Caller, at: u32, length: u32, flags: u32) -> Reply {
        if flags >= 6 {
            return Err(Errno::Invalid.into());
        }
        self.fill(caller, Special::Urandom, &[[at, length]])
    }

    fn fill(&mut self, caller: &mut Caller, file: Special, spans: &[[u32; 2]]) -> Reply {
        self.check(caller, spans, Access::Write)?;
        let mut total = 0;
        for &[at, length] in spans {
            let bytes = match file {
                Special::Stdin => self.stdin.by_ref().take(length as usize).collect(),
                Special::Zero => vec![0; length as usize],
                Special::Random | Special::Urandom => self.random_bytes(length)?,
                Special::Null | Special::Stdout | Special::Stderr => Vec::new(),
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

    pub fn write(
        &mut self,
        caller: &mut Caller,
        number: u32,
        spans: &[[u32; 2]],
        offset: Option<u64>,
    ) -> Reply {
        let open = self.open_file(number)?;
        if open.file.is_stream() && offset.is_some() {
            return Err(Errno::CannotSeek.into());
        } else if !open.is_writable() {
            return Err(Errno::BadDescriptor.into());
        }
        let total = self.check(caller, spans, Access::Read)?;
        let (stream, printed) = match open.file {
            File::Special(Special::Stdout) => (1, &mut self.stdout),
            File::Special(Special::Stderr) => (2, &mut self.stderr),
            File::Special(_) => return Ok(total),
            File::Stored(inode) => {
                let start = offset.unwrap_or(open.position.get());
                let end =
                    self.store(caller, inode, spans, (!open.appends.get()).then_some(start))?;
                if offset.is_none() && total > 0 {
                    open.position.set(end);
                }
                return Ok(total);
            }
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

    /// From one file to another. Each has the address of its offset, or zero to use its position.
    pub fn copy(
        &mut self,
        caller: &mut Caller,
        [from, to]: [u32; 2],
        offsets: [u32; 2],
        length: u32,
    ) -> Reply {
        let (from, to) = (self.open_file(from)?, self.open_file(to)?);
        let plain =
            |open: &OpenFile| open.file.inode().filter(|&at| self.tree.kind(at) == Kind::File);
        let (source, target) = plain(&from).zip(plain(&to)).ok_or(Errno::Invalid)?;
        if !from.is_readable() || !to.is_writable() || to.appends.get() {
            return Err(Errno::BadDescriptor.into());
        }
        let offset = |open: &OpenFile, at| match at {
            0 => Ok(open.position.get()),
            _ => match caller.words(at, 2)?[..] {
                [low, high @ ..0x8000_0000] => Ok(u64::from(high) << 32 | u64::from(low)),
                _ => Err(Errno::Invalid),
            },
        };
        let (start, place) = (offset(&from, offsets[0])?, offset(&to, offsets[1])?);
        self.write_back(caller, source, start..start + u64::from(length))?;
        let bytes = self.tree.read(source, start, length as usize).to_vec();
        let (copied, size) = (bytes.len() as u64, self.tree.contents(target).len() as u64);
        self.tree.write(target, place, &bytes)?;
        self.refresh(caller, target, place..place + copied);
        self.count(copied.max(self.tree.contents(target).len() as u64 - size))?;
        for (open, at, end) in
            [(from, offsets[0], start + copied), (to, offsets[1], place + copied)]
        {
            match at {
                0 => open.position.set(end),
                _ => caller.write(at, &end.to_le_bytes())?,
            }
        }
        Ok(copied as u32)
    }

    /// From `start` on, or else at the file's end. Returns where the bytes end.
    fn store(
        &mut self,
        caller: &mut Caller,
        inode: Inode,
        spans: &[[u32; 2]],
        start: Option<u64>,
    ) -> Result<u64, Failure> {
        let size = self.tree.contents(inode).len() as u64;
        let start = start.unwrap_or(size);
        let mut end = start;
        for &[at, length] in spans {
            self.tree.write(inode, end, &caller.bytes_for_a_file(at, length)?)?;
            end += u64::from(length);
        }
        self.refresh(caller, inode, start..end);
        self.count((self.tree.contents(inode).len() as u64 - size).saturating_sub(end - start))?;
        Ok(end)
    }
}
