//! How the files that a run leaves differ from its snapshot.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use super::{FileSystem, Inode, Node, ROOT};
use crate::simulator::shared;

/// A program can nest folders to any depth. A longer path loses its start.
const KEPT_OF_A_PATH: usize = 4096;

/// What a run has done to the files.
#[derive(Default)]
pub struct Changes {
    /// Each path that differs, what it is now, and where its bytes are in `contents`.
    entries: Vec<(Vec<u8>, &'static str, Range<usize>)>,
    contents: Arc<Vec<u8>>,
    /// The paths that were given, did not exist, and were never created.
    pub never_created: Vec<Vec<u8>>,
}

impl Changes {
    /// In the order of a walk by name. The kind is `file`, `folder`, `link` or `removed`.
    pub fn iter(&self) -> impl Iterator<Item = (&[u8], &'static str, &[u8])> {
        self.entries.iter().map(|(path, kind, at)| (&path[..], *kind, &self.contents[at.clone()]))
    }
}

fn described(node: Option<&Node>) -> (&'static str, &[u8]) {
    match node {
        None => ("removed", &[]),
        Some(Node::Folder(_)) => ("folder", &[]),
        Some(Node::Link(target)) => ("link", target),
        Some(file) => ("file", file.contents().unwrap_or_default()),
    }
}

fn joined(folder: &[u8], name: &[u8]) -> Vec<u8> {
    [&folder[folder.len().saturating_sub(KEPT_OF_A_PATH)..], b"/", name].concat()
}

impl FileSystem {
    pub fn changes(&self) -> Changes {
        let (mut entries, mut contents) = (Vec::new(), Vec::new());
        let mut pending: Vec<(Vec<u8>, Option<Inode>, Option<Inode>)> = Vec::new();
        pending.extend((!self.changed.is_empty()).then(|| (Vec::new(), Some(ROOT), Some(ROOT))));
        while let Some((path, old, new)) = pending.pop() {
            let is_untouched = old == new && new.is_some_and(|at| !self.changed.contains_key(&at));
            let (old, new) = (old.map(|at| &self.snapshot.nodes[at]), new.map(|at| self.node(at)));
            let [before, after] = [old, new].map(|node| match node {
                Some(Node::Folder(folder)) => Some(&folder.entries),
                _ => None,
            });
            let names: BTreeSet<_> = before.iter().chain(&after).flat_map(|at| at.keys()).collect();
            pending.extend(names.into_iter().rev().map(|name| {
                let [old, new] = [before, after].map(|at| at?.get(name).copied());
                (joined(&path, name), old, new)
            }));
            let (kind, bytes) = described(new);
            if !is_untouched && described(old) != (kind, bytes) {
                entries.push((path, kind, contents.len()..contents.len() + bytes.len()));
                contents.extend(bytes);
            }
        }
        let untouched = FileSystem::new(self.snapshot.clone());
        let never_created = self
            .unused_names
            .iter()
            .map(|(folder, name)| joined(&untouched.path_of(*folder).unwrap_or_default(), name));
        Changes { entries, contents: shared(contents), never_created: never_created.collect() }
    }
}
