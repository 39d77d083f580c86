//! The files that every run of a program starts with.

use std::collections::BTreeSet;

use super::{Folder, Inode, Node, ROOT, SharedBytes, components};

/// What a path in a snapshot names. `autoise/model/snapshot.py` describes each.
#[derive(Clone, Copy, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum EntryKind {
    File,
    Folder,
    Link,
    Withheld,
    New,
    Passage,
}

/// A tree of files, in which the user's lie at their own absolute paths.
pub struct Snapshot {
    pub(super) nodes: Vec<Node>,
    pub(super) working_folder: Inode,
    /// Those that were given and do not exist, each with its folder.
    pub(super) new_names: BTreeSet<(Inode, Vec<u8>)>,
}

fn passage(parent: Inode, name: &[u8]) -> Node {
    let given_names = Some(BTreeSet::new());
    Node::Folder(Folder { parent, name: name.to_vec(), given_names, ..Folder::default() })
}

impl Snapshot {
    /// Paths are absolute, and have no `.` or `..`. A later entry takes the place of an earlier.
    pub fn new<Path: AsRef<[u8]>>(
        working_folder: &[u8],
        entries: impl IntoIterator<Item = (Path, EntryKind, SharedBytes)>,
    ) -> Self {
        let nodes = vec![passage(ROOT, b"")];
        let mut snapshot = Snapshot { nodes, working_folder: ROOT, new_names: BTreeSet::new() };
        for (path, kind, data) in entries {
            snapshot.insert(path.as_ref(), kind, data);
        }
        snapshot.working_folder = snapshot.descend(components(working_folder));
        snapshot
    }

    fn insert(&mut self, path: &[u8], kind: EntryKind, data: SharedBytes) {
        let mut names = components(path);
        let name = names.next_back();
        let parent = self.descend(names);
        let node = match kind {
            EntryKind::Passage => {
                self.descend(components(path));
                return;
            }
            EntryKind::Folder => {
                let inode = self.descend(components(path));
                self.folder(inode).given_names = None;
                None
            }
            EntryKind::New => {
                self.new_names.extend(name.map(|name| (parent, name.to_vec())));
                None
            }
            EntryKind::File => Some(Node::Given(data)),
            EntryKind::Link => Some(Node::Link((*data).as_ref().to_vec())),
            EntryKind::Withheld => Some(Node::Withheld),
        };
        let Some(name) = name else { return };
        if let Some(given) = &mut self.folder(parent).given_names {
            given.insert(name.to_vec());
        }
        if let Some(node) = node {
            self.put(parent, name, node);
        }
    }

    fn folder(&mut self, inode: Inode) -> &mut Folder {
        match &mut self.nodes[inode] {
            Node::Folder(folder) => folder,
            _ => unreachable!("`descend` gives a folder"),
        }
    }

    fn put(&mut self, parent: Inode, name: &[u8], node: Node) -> Inode {
        let inode = self.nodes.len();
        self.nodes.push(node);
        self.folder(parent).entries.insert(name.to_vec(), inode);
        inode
    }

    /// From the root, with a passage in place of whatever is no folder.
    fn descend<'a>(&mut self, names: impl Iterator<Item = &'a [u8]>) -> Inode {
        names.fold(ROOT, |parent, name| match self.folder(parent).entries.get(name).copied() {
            Some(inode) if matches!(self.nodes[inode], Node::Folder(_)) => inode,
            _ => self.put(parent, name, passage(parent, name)),
        })
    }
}
