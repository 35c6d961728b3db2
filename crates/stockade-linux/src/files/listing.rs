//! Lists folders.

use std::sync::Mutex;

use rustix::fs::{Dir, FileType, SeekFrom};

use super::status::virtual_node;
use super::tree::{NodeId, Tree};
use crate::descriptors::{Kind, OpenFile};
use crate::errno::{Errno, Result};
use crate::guest::Buffer;
use crate::process::Task;
use crate::{host, lock};

/// How far a guest has read a node's folder.
#[derive(Default)]
pub struct Listing(Mutex<Progress>);

#[derive(Default)]
struct Progress {
    position: usize,
    /// As they were when the guest began to read.
    entries: Vec<Entry>,
}

struct Entry {
    inode: u64,
    kind: FileType,
    name: Vec<u8>,
}

pub fn getdents(task: &Task, descriptor: i32, pointer: u64, size: u32) -> Result {
    let folder = task.linux().descriptors.get(descriptor)?;
    match (&folder.kind, folder.host()) {
        _ if !folder.is_readable() => Err(Errno::BADF),
        (Kind::Granted { .. }, Some(host)) => {
            host::read_folder(task, host, Buffer { pointer, length: size.into() })
        }
        (Kind::Node(id, listing), _) => {
            let mut progress = lock(&listing.0);
            if progress.position == 0 || progress.entries.is_empty() {
                progress.entries = entries(task.linux().policy.tree()?, *id, &folder)?;
            }
            let (bytes, position) = progress.encode(size as usize)?;
            task.put_bytes(pointer, &bytes)?;
            progress.position = position;
            Ok(bytes.len() as u64)
        }
        _ => Err(Errno::NOTDIR),
    }
}

impl Listing {
    pub fn seek(&self, target: SeekFrom) -> Result {
        let mut progress = lock(&self.0);
        match target {
            SeekFrom::Start(position) if position as i64 >= 0 => progress.position = position as usize,
            SeekFrom::Current(0) => {}
            _ => return Err(Errno::INVAL),
        }
        Ok(progress.position as u64)
    }
}

impl Progress {
    /// As many `struct linux_dirent64` as fit, and the position after them.
    fn encode(&self, room: usize) -> Result<(Vec<u8>, usize)> {
        const HEADER_SIZE: usize = 19;
        let (mut bytes, mut position) = (Vec::new(), self.position);
        while let Some(entry) = self.entries.get(position) {
            let size = (HEADER_SIZE + entry.name.len() + 1).next_multiple_of(8);
            let end = bytes.len() + size;
            if end > room {
                return if bytes.is_empty() { Err(Errno::INVAL) } else { Ok((bytes, position)) };
            }
            position += 1;
            bytes.extend(entry.inode.to_ne_bytes());
            bytes.extend(position.to_ne_bytes());
            bytes.extend((size as u16).to_ne_bytes());
            bytes.push(if entry.kind == FileType::Unknown {
                libc::DT_UNKNOWN
            } else {
                (entry.kind.as_raw_mode() >> 12) as u8
            });
            bytes.extend(&entry.name);
            bytes.resize(end, 0);
        }
        Ok((bytes, position))
    }
}

/// The host's entries, if there is a folder behind the node, with the node's children in front of them.
fn entries(tree: &Tree, id: NodeId, folder: &OpenFile) -> Result<Vec<Entry>> {
    let node = tree.node(id);
    let entry = |name: &[u8], id| {
        let status = virtual_node(tree, id);
        let inode = tree.node(id).backing().map_or(status.inode, |backing| backing.id.inode);
        Entry { inode, kind: FileType::from_raw_mode(status.mode), name: name.into() }
    };
    let mut entries = vec![entry(b".", id), entry(b"..", node.parent)];
    let listed = node.children.iter().filter(|&(_, &child)| tree.node(child).is_listed);
    entries.extend(listed.map(|(name, &child)| entry(name, child)));
    for found in folder.host().map(Dir::read_from).transpose()?.into_iter().flatten() {
        let found = found?;
        match (found.file_name().to_bytes(), node.children.get(found.file_name().to_bytes())) {
            (b"." | b"..", _) => {}
            (_, Some(&child)) if tree.node(child).is_listed => {}
            (name, Some(&child)) => entries.push(entry(name, child)),
            (name, None) => {
                entries.push(Entry { inode: found.ino(), kind: found.file_type(), name: name.into() })
            }
        }
    }
    Ok(entries)
}
