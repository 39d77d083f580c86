//! What is done to a file by its name.

use super::{Descriptor, File, Files, O_RDONLY, O_WRONLY, OpenFile, Special};
use crate::simulator::linux::file_calls::{AT_FDCWD, AT_SYMLINK_NOFOLLOW};
use crate::simulator::linux::file_system::{Inode, Kind, Place};
use crate::simulator::linux::{Caller, Errno, Failure, Reply, USER_ID};

/// musl's `tmpfile` makes a file of such a name, and removes it at once.
const TMPFILE: &[u8] = b"/tmp/tmpfile_";

/// The flags of `open`.
#[derive(Clone, Copy, Default)]
pub struct Opening {
    pub mode: u32,
    pub creates: bool,
    pub is_exclusive: bool,
    pub truncates: bool,
    pub appends: bool,
    pub wants_folder: bool,
    pub stops_at_link: bool,
    pub closes_on_exec: bool,
    pub is_nameless: bool,
}

/// What `stat` says of a file.
pub struct Status {
    pub mode: u32,
    pub links: u32,
    pub owner: u32,
    pub inode: u32,
    pub size: u32,
    /// Major and minor.
    pub device: [u32; 2],
}

/// The special files have the first numbers.
pub(super) fn serial_number(inode: Inode) -> u32 {
    inode as u32 + Special::Urandom as u32 + 2
}

impl Files {
    fn special(&self, path: &[u8]) -> Option<Result<File, Errno>> {
        let behind = |number| Some(self.file(number).map_err(|_| Errno::NoFile));
        Some(Ok(File::Special(match path {
            b"/dev/null" => Special::Null,
            b"/dev/zero" => Special::Zero,
            b"/dev/random" => Special::Random,
            b"/dev/urandom" => Special::Urandom,
            b"/dev/stdin" => return behind(0),
            b"/dev/stdout" => return behind(1),
            b"/dev/stderr" => return behind(2),
            _ => return None,
        })))
    }

    /// A relative path starts at the descriptor `folder`.
    fn locate(&self, folder: u32, path: &[u8], follows: bool) -> Result<Place, Failure> {
        let start = if folder == AT_FDCWD || path.starts_with(b"/") {
            self.tree.working_folder
        } else {
            self.file(folder)?.inode().ok_or(Errno::NotFolder)?
        };
        self.tree.locate(start, path, follows)
    }

    pub fn named(&self, folder: u32, path: &[u8], follows: bool) -> Result<File, Failure> {
        match self.special(path) {
            Some(file) => Ok(file?),
            None => {
                Ok(File::Stored(self.locate(folder, path, follows)?.node.ok_or(Errno::NoFile)?))
            }
        }
    }

    /// As the flags of `statx` have it.
    pub fn named_or_open(&self, number: u32, path: &[u8], flags: u32) -> Result<File, Failure> {
        const AT_EMPTY_PATH: u32 = 0x1000;
        if path.is_empty() && flags & AT_EMPTY_PATH != 0 {
            return Ok(self.file(number)?);
        }
        self.named(number, path, flags & AT_SYMLINK_NOFOLLOW == 0)
    }

    pub fn open(&mut self, caller: &mut Caller, folder: u32, path: &[u8], how: Opening) -> Reply {
        let number = self.free_number(0)?;
        let (file, is_new) = self.found_or_created(folder, path, how)?;
        let kind = file.inode().map(|inode| self.tree.kind(inode));
        let natural_mode = if file == File::Special(Special::Stdin) { O_RDONLY } else { O_WRONLY };
        match (file, kind) {
            _ if is_new => (),
            _ if how.is_exclusive => return Err(Errno::Exists.into()),
            (_, Some(Kind::Folder)) if how.mode != O_RDONLY || how.creates || how.truncates => {
                return Err(Errno::IsFolder.into());
            }
            (_, Some(Kind::Folder)) => (),
            _ if how.wants_folder => return Err(Errno::NotFolder.into()),
            (_, Some(Kind::Link)) => return Err(Errno::Loop.into()),
            (File::Stored(inode), _) if how.truncates => self.resize(caller, inode, 0)?,
            _ if file.is_stream() && how.mode != natural_mode => return Err(Failure::Unsupported),
            _ => (),
        }
        let open = OpenFile::new(file, how.mode, how.appends);
        self.descriptors.insert(number, Descriptor { open, closes_on_exec: how.closes_on_exec });
        Ok(number)
    }

    /// With whether it is new.
    fn found_or_created(
        &mut self,
        folder: u32,
        path: &[u8],
        how: Opening,
    ) -> Result<(File, bool), Failure> {
        if let Some(file) = self.special(path) {
            return Ok((file?, false));
        } else if how.is_nameless || how.is_exclusive && path.starts_with(TMPFILE) {
            self.temporary = Some(path.to_vec()).filter(|_| !how.is_nameless);
            return Ok((File::Stored(self.tree.create_nameless()?), true));
        }
        let place = self.locate(folder, path, !how.stops_at_link && !how.is_exclusive)?;
        match place.node {
            // A list of only some of its files would pass for all of them.
            Some(inode) if self.tree.is_passage(inode) => Err(place.refused()),
            Some(inode) => Ok((File::Stored(inode), false)),
            None if how.creates => Ok((File::Stored(self.tree.create_file(&place)?), true)),
            None => Err(Errno::NoFile.into()),
        }
    }

    pub fn access(&self, folder: u32, path: &[u8], mode: u32) -> Reply {
        const X_OK: u32 = 1;
        let status = self.status(self.named(folder, path, true)?);
        match mode {
            8.. => Err(Errno::Invalid.into()),
            _ if mode & X_OK > status.mode & X_OK => Err(Errno::Denied.into()),
            _ => Ok(0),
        }
    }

    /// The host's owners, permissions and times are not in the snapshot.
    pub fn status(&self, file: File) -> Status {
        let plain = Status { mode: 0, links: 1, owner: USER_ID, inode: 0, size: 0, device: [0; 2] };
        match file {
            File::Special(special) => {
                let inode = special as u32 + 1;
                match special.minor() {
                    Some(minor) => {
                        Status { mode: 0o020_666, owner: 0, inode, device: [1, minor], ..plain }
                    }
                    None => Status { mode: 0o010_600, inode, ..plain },
                }
            }
            File::Stored(inode) => Status {
                mode: match self.tree.kind(inode) {
                    Kind::Folder => 0o040_755,
                    Kind::Link => 0o120_777,
                    Kind::File | Kind::Withheld => 0o100_644,
                },
                links: self.tree.has_name(inode).into(),
                inode: serial_number(inode),
                size: self.tree.contents(inode).len() as u32,
                ..plain
            },
        }
    }

    pub fn make_folder(&mut self, folder: u32, path: &[u8]) -> Reply {
        self.tree.create_folder(&self.locate(folder, path, false)?).map(|_| 0)
    }

    pub fn make_link(&mut self, folder: u32, path: &[u8], target: Vec<u8>) -> Reply {
        self.tree.create_link(&self.locate(folder, path, false)?, target).map(|_| 0)
    }

    pub fn link_target(&self, folder: u32, path: &[u8]) -> Result<Vec<u8>, Failure> {
        let inode = self.named(folder, path, false)?.inode();
        let link = inode.filter(|&inode| self.tree.kind(inode) == Kind::Link);
        Ok(self.tree.contents(link.ok_or(Errno::Invalid)?).to_vec())
    }

    pub fn remove(&mut self, folder: u32, path: &[u8], is_folder: bool) -> Reply {
        if self.temporary.take_if(|name| name == path).is_none() {
            self.tree.remove(&self.locate(folder, path, false)?, is_folder)?;
            self.collect();
        }
        Ok(0)
    }

    /// Each is a folder's descriptor and a path.
    pub fn rename(&mut self, from: (u32, &[u8]), to: (u32, &[u8])) -> Reply {
        let (from, to) = (self.locate(from.0, from.1, false)?, self.locate(to.0, to.1, false)?);
        self.tree.rename(&from, &to)?;
        self.collect();
        Ok(0)
    }

    pub fn enter(&mut self, folder: File) -> Reply {
        let inode = folder.inode().filter(|&inode| self.tree.kind(inode) == Kind::Folder);
        self.tree.working_folder = inode.ok_or(Errno::NotFolder)?;
        Ok(0)
    }
}
