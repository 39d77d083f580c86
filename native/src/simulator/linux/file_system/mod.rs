//! One run's private files: a snapshot of those that the user gave, and what the run has changed.
//!
//! It is all in memory. It knows neither the host's files nor the program's memory.

mod changes;
mod snapshot;

pub use changes::Changes;
pub use snapshot::{EntryKind, Snapshot};

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Errno, Failure};
use crate::simulator::Fault;

/// For all the files that a run has written to, together.
pub const WRITING_LIMIT: usize = 256 << 20;
pub const CREATION_LIMIT: usize = 100_000;

const ROOT: Inode = 0;
const NAME_MAX: usize = 255;
const MAX_LINKS_FOLLOWED: usize = 40;

pub type Inode = usize;
/// Bytes that every run shares, wherever they are kept.
pub type SharedBytes = Arc<dyn AsRef<[u8]> + Send + Sync>;

#[derive(Clone)]
enum Node {
    Given(SharedBytes),
    Written(Vec<u8>),
    Folder(Folder),
    Link(Vec<u8>),
    /// The host has something of this name that is not in the snapshot, such as a device.
    Withheld,
}

#[derive(Clone, Default)]
struct Folder {
    parent: Inode,
    name: Vec<u8>,
    entries: BTreeMap<Vec<u8>, Inode>,
    /// If the folder only leads to what was given, the names in it that were.
    given_names: Option<BTreeSet<Vec<u8>>>,
    is_removed: bool,
}

impl Folder {
    fn grants(&self, name: &[u8]) -> bool {
        self.given_names.as_ref().is_none_or(|names| names.contains(name))
    }
}

impl Node {
    fn contents(&self) -> Option<&[u8]> {
        match self {
            Node::Given(bytes) => Some((**bytes).as_ref()),
            Node::Written(bytes) => Some(bytes),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    File,
    Folder,
    Link,
    Withheld,
}

/// Where a path leads: a name in a folder, and what has that name.
pub struct Place {
    folder: Inode,
    name: Vec<u8>,
    pub node: Option<Inode>,
    /// As the program wrote it.
    path: Vec<u8>,
}

impl Place {
    fn is_dot(&self) -> bool {
        self.name == b"." || self.name == b".."
    }

    fn names_a_folder(&self) -> bool {
        self.path.ends_with(b"/")
    }

    pub fn refused(&self) -> Failure {
        Failure::NoSuchFile(self.path.clone(), String::new())
    }
}

/// The files as one run sees them.
pub struct FileSystem {
    snapshot: Arc<Snapshot>,
    /// The nodes that differ from the snapshot's, and those that it does not have.
    changed: FxHashMap<Inode, Node>,
    pub working_folder: Inode,
    created: usize,
    written_bytes: usize,
    /// Files without a name, which last while they are open.
    nameless: Vec<Inode>,
    /// The given names that did not exist, and that nothing has had since.
    unused_names: BTreeSet<(Inode, Vec<u8>)>,
}

fn components(path: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    path.split(|&byte| byte == b'/').filter(|name| !name.is_empty())
}

impl FileSystem {
    pub(super) fn new(snapshot: Arc<Snapshot>) -> Self {
        FileSystem {
            changed: FxHashMap::default(),
            working_folder: snapshot.working_folder,
            created: 0,
            written_bytes: 0,
            nameless: Vec::new(),
            unused_names: snapshot.new_names.clone(),
            snapshot,
        }
    }

    fn node(&self, inode: Inode) -> &Node {
        self.changed.get(&inode).unwrap_or_else(|| &self.snapshot.nodes[inode])
    }

    fn folder(&self, inode: Inode) -> Result<&Folder, Errno> {
        match self.node(inode) {
            Node::Folder(folder) => Ok(folder),
            _ => Err(Errno::NotFolder),
        }
    }

    fn folder_mut(&mut self, inode: Inode) -> &mut Folder {
        match self.changed.entry(inode).or_insert_with(|| self.snapshot.nodes[inode].clone()) {
            Node::Folder(folder) => folder,
            _ => unreachable!("a place is in a folder"),
        }
    }

    pub(super) fn kind(&self, inode: Inode) -> Kind {
        match self.node(inode) {
            Node::Given(_) | Node::Written(_) => Kind::File,
            Node::Folder(_) => Kind::Folder,
            Node::Link(_) => Kind::Link,
            Node::Withheld => Kind::Withheld,
        }
    }

    /// A file's bytes, or a link's target.
    pub(super) fn contents(&self, inode: Inode) -> &[u8] {
        match self.node(inode) {
            Node::Link(target) => target,
            node => node.contents().unwrap_or_default(),
        }
    }

    /// As many of these bytes as the file has.
    pub(super) fn read(&self, inode: Inode, offset: u64, length: usize) -> &[u8] {
        let rest = self.contents(inode).get(offset as usize..).unwrap_or_default();
        &rest[..rest.len().min(length)]
    }

    /// Whether it is a folder that only leads to what was given.
    pub(super) fn is_passage(&self, inode: Inode) -> bool {
        self.folder(inode).is_ok_and(|folder| folder.given_names.is_some())
    }

    pub(super) fn has_name(&self, inode: Inode) -> bool {
        !self.nameless.contains(&inode)
    }

    /// A relative path starts at the folder `start`. `follows` is about a link at its end.
    pub(super) fn locate(
        &self,
        start: Inode,
        path: &[u8],
        follows: bool,
    ) -> Result<Place, Failure> {
        if path.is_empty() {
            return Err(Errno::NoFile.into());
        }
        let wants_folder = path.ends_with(b"/");
        let mut inode = if path.starts_with(b"/") { ROOT } else { start };
        let mut pending: Vec<&[u8]> = components(path).rev().collect();
        let mut links: Vec<&[u8]> = Vec::new();
        loop {
            let (folder, name) = (self.folder(inode)?, pending.pop().unwrap_or(b"."));
            let found = match name {
                b"." => Some(inode),
                b".." => Some(folder.parent),
                _ if name.len() > NAME_MAX => return Err(Errno::NameTooLong.into()),
                _ => folder.entries.get(name).copied(),
            };
            let is_last = pending.is_empty();
            match found.map(|found| (found, self.node(found))) {
                None if !folder.grants(name) => {
                    let target = links.last().map(|target| String::from_utf8_lossy(target));
                    let cause = target.map(|target| format!("by a link to '{target}'"));
                    return Err(Failure::NoSuchFile(path.to_vec(), cause.unwrap_or_default()));
                }
                None if !is_last => return Err(Errno::NoFile.into()),
                Some((_, Node::Link(target))) if !is_last || follows || wants_folder => {
                    if links.len() == MAX_LINKS_FOLLOWED {
                        return Err(Errno::Loop.into());
                    }
                    links.push(target);
                    inode = if target.starts_with(b"/") { ROOT } else { inode };
                    pending.extend(components(target).rev());
                }
                Some((_, Node::Withheld)) => {
                    let cause = "a device, a pipe or something unreadable";
                    return Err(Failure::NoSuchFile(path.to_vec(), cause.into()));
                }
                Some((found, _)) if !is_last => inode = found,
                Some((found, _)) if wants_folder && self.kind(found) != Kind::Folder => {
                    return Err(Errno::NotFolder.into());
                }
                _ => {
                    let (name, path) = (name.to_vec(), path.to_vec());
                    return Ok(Place { folder: inode, name, node: found, path });
                }
            }
        }
    }

    /// The folder and those around it, but for the root.
    fn lineage(&self, inode: Inode) -> impl Iterator<Item = (Inode, &Folder)> {
        let with_folder = |inode| Some((inode, self.folder(inode).ok().filter(|_| inode != ROOT)?));
        std::iter::successors(with_folder(inode), move |(_, folder)| with_folder(folder.parent))
    }

    /// A folder's absolute path, which is empty for the root.
    pub(super) fn path_of(&self, inode: Inode) -> Result<Vec<u8>, Errno> {
        if self.folder(inode)?.is_removed {
            return Err(Errno::NoFile);
        }
        let names: Vec<_> = self.lineage(inode).map(|(_, folder)| &folder.name).collect();
        Ok(names.iter().rev().flat_map(|name| b"/".iter().chain(*name)).copied().collect())
    }

    /// In the order of the names, after `.` and `..`.
    pub(super) fn list(&self, inode: Inode) -> Result<Vec<(Vec<u8>, Inode)>, Errno> {
        let folder = self.folder(inode)?;
        let dots = [(b".".to_vec(), inode), (b"..".to_vec(), folder.parent)];
        Ok(dots.into_iter().chain(folder.entries.clone()).collect())
    }

    fn add(&mut self, node: Node) -> Result<Inode, Fault> {
        if self.created == CREATION_LIMIT {
            return Err(Fault::CreationLimit);
        }
        let inode = self.snapshot.nodes.len() + self.created;
        self.created += 1;
        self.changed.insert(inode, node);
        Ok(inode)
    }

    fn check_changeable(&self, place: &Place) -> Result<(), Failure> {
        match self.folder(place.folder)? {
            folder if folder.is_removed => Err(Errno::NoFile.into()),
            folder if !folder.grants(&place.name) => Err(place.refused()),
            _ => Ok(()),
        }
    }

    fn name(&mut self, place: &Place, inode: Inode) {
        self.unused_names.remove(&(place.folder, place.name.clone()));
        self.folder_mut(place.folder).entries.insert(place.name.clone(), inode);
        if self.kind(inode) == Kind::Folder {
            let folder = self.folder_mut(inode);
            (folder.parent, folder.name) = (place.folder, place.name.clone());
        }
    }

    fn create(&mut self, place: &Place, node: Node) -> Result<Inode, Failure> {
        if place.node.is_some() {
            return Err(Errno::Exists.into());
        }
        self.check_changeable(place)?;
        let inode = self.add(node)?;
        self.name(place, inode);
        Ok(inode)
    }

    pub(super) fn create_file(&mut self, place: &Place) -> Result<Inode, Failure> {
        if place.names_a_folder() {
            return Err(Errno::IsFolder.into());
        }
        self.create(place, Node::Written(Vec::new()))
    }

    pub(super) fn create_folder(&mut self, place: &Place) -> Result<Inode, Failure> {
        self.create(place, Node::Folder(Folder::default()))
    }

    pub(super) fn create_link(&mut self, place: &Place, target: Vec<u8>) -> Result<Inode, Failure> {
        if target.is_empty() {
            return Err(Errno::NoFile.into());
        }
        self.create(place, Node::Link(target))
    }

    pub(super) fn create_nameless(&mut self) -> Result<Inode, Fault> {
        let inode = self.add(Node::Written(Vec::new()))?;
        self.nameless.push(inode);
        Ok(inode)
    }

    /// `is_folder` is what the caller takes it for.
    pub(super) fn remove(&mut self, place: &Place, is_folder: bool) -> Result<(), Failure> {
        let inode = place.node.ok_or(Errno::NoFile)?;
        match self.folder(inode) {
            Ok(_) if !is_folder => return Err(Errno::IsFolder.into()),
            Ok(_) if place.name == b"." => return Err(Errno::Invalid.into()),
            Ok(_) if self.is_passage(inode) => return Err(place.refused()),
            Ok(folder) if place.is_dot() || !folder.entries.is_empty() => {
                return Err(Errno::NotEmpty.into());
            }
            Err(errno) if is_folder => return Err(errno.into()),
            _ => self.check_changeable(place)?,
        }
        self.folder_mut(place.folder).entries.remove(&place.name);
        match self.kind(inode) {
            Kind::Folder => self.folder_mut(inode).is_removed = true,
            Kind::File => self.nameless.push(inode),
            Kind::Link | Kind::Withheld => (),
        }
        Ok(())
    }

    pub(super) fn rename(&mut self, from: &Place, to: &Place) -> Result<(), Failure> {
        let inode = from.node.ok_or(Errno::NoFile)?;
        let is_folder = self.kind(inode) == Kind::Folder;
        if from.is_dot() || to.is_dot() {
            return Err(Errno::Busy.into());
        } else if to.names_a_folder() && !is_folder {
            return Err(Errno::NotFolder.into());
        } else if self.lineage(to.folder).any(|(around, _)| around == inode) {
            return Err(Errno::Invalid.into());
        } else if to.node == from.node {
            return Ok(());
        }
        self.check_changeable(from)?;
        self.check_changeable(to)?;
        if to.node.is_some() {
            self.remove(to, is_folder)?;
        }
        self.folder_mut(from.folder).entries.remove(&from.name);
        self.name(to, inode);
        Ok(())
    }

    /// Gives back the room of the nameless files that are no longer open.
    pub(super) fn collect(&mut self, is_open: impl Fn(Inode) -> bool) {
        for inode in self.nameless.extract_if(.., |inode| !is_open(*inode)) {
            if let Some(Node::Written(bytes)) = self.changed.insert(inode, Node::Withheld) {
                self.written_bytes -= bytes.len();
            }
        }
    }

    /// Makes it the run's own copy, of this size.
    pub(super) fn resize(&mut self, inode: Inode, size: u64) -> Result<&mut [u8], Fault> {
        let held = match self.node(inode) {
            Node::Written(bytes) => Some(bytes.len()),
            _ => None,
        };
        let others = self.written_bytes - held.unwrap_or(0);
        if size > (WRITING_LIMIT - others) as u64 {
            return Err(Fault::WritingLimit);
        }
        let size = size as usize;
        self.written_bytes = others + size;
        if held.is_none() {
            self.changed.insert(inode, Node::Written(self.read(inode, 0, size).to_vec()));
        }
        let Some(Node::Written(bytes)) = self.changed.get_mut(&inode) else {
            unreachable!("it has just been copied")
        };
        bytes.resize(size, 0);
        bytes.shrink_to(2 * size);
        Ok(bytes)
    }

    pub(super) fn write(&mut self, inode: Inode, offset: u64, bytes: &[u8]) -> Result<(), Fault> {
        if !bytes.is_empty() {
            let size = (offset + bytes.len() as u64).max(self.contents(inode).len() as u64);
            self.resize(inode, size)?[offset as usize..][..bytes.len()].copy_from_slice(bytes);
        }
        Ok(())
    }
}
