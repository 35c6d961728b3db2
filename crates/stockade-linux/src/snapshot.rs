//! Saves an isolate's descriptors and files, so that other isolates can start from them.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use rustix::fs::{self, OFlags, SeekFrom};

use crate::descriptors::{Kind, OpenFile, Slot};
use crate::errno::{Errno, Result};
use crate::files::defaults::Defaults;
use crate::files::{NodeId, reopen};
use crate::{Access, Linux, Policy, Streams, lock};

/// The state of a guest's Linux at one moment. Isolates that start from it share no open file.
pub struct Snapshot {
    policy: Arc<Policy>,
    /// `None` if the guest had used no descriptor.
    slots: Option<Vec<Option<SavedSlot>>>,
    files: Vec<SavedFile>,
    memory_files: Vec<(NodeId, Vec<u8>, Access)>,
    defaults: Defaults,
    descriptor_limit: u32,
}

/// Why a guest's state cannot be saved.
#[derive(Debug, thiserror::Error)]
pub enum SnapshotError {
    /// Two isolates that shared this could reach each other.
    #[error(
        "the guest's descriptor {0} is a pipe, socket, timer or the like, which cannot be copied; close it before the snapshot"
    )]
    Uncopyable(usize),
    /// Only one isolate can hold a lock.
    #[error("the guest has locked a file that it still has open; close it before the snapshot")]
    Locked,
    /// The host failed.
    #[error("cannot copy the guest's files: {0}")]
    Host(#[from] Errno),
}

struct SavedSlot {
    /// A position in [`Snapshot::files`].
    file: usize,
    closes_on_exec: bool,
}

struct SavedFile {
    origin: Origin,
    flags: OFlags,
    position: u64,
}

enum Origin {
    Stream(i32),
    Memory(NodeId),
    /// The same file, opened only as a location.
    Location(Arc<OpenFile>),
}

impl Linux {
    /// Saves the state. No guest thread may be running.
    pub fn snapshot(&self) -> std::result::Result<Snapshot, SnapshotError> {
        if !self.locks.is_empty() {
            return Err(SnapshotError::Locked);
        }
        let (mut files, mut positions) = (Vec::new(), BTreeMap::new());
        let mut save = |number, slot: &Slot| {
            let file = *positions.entry(Arc::as_ptr(&slot.file)).or_insert(files.len());
            if file == files.len() {
                files.push(self.save_file(&slot.file, number)?);
            }
            Ok::<_, SnapshotError>(SavedSlot { file, closes_on_exec: slot.closes_on_exec })
        };
        let save_all = |slots: Vec<Option<Slot>>| {
            slots
                .iter()
                .enumerate()
                .map(|(number, slot)| slot.as_ref().map(|slot| save(number, slot)).transpose())
                .collect()
        };
        let slots = self.descriptors.slots().map(save_all).transpose()?;
        Ok(Snapshot {
            policy: self.policy.clone(),
            slots,
            files,
            memory_files: self.memory_files.save()?,
            defaults: lock(&self.defaults).clone(),
            descriptor_limit: self.descriptors.limit(),
        })
    }

    /// The saved state, with its own position in each file and its own copy of each file in memory.
    pub fn from_snapshot(snapshot: &Snapshot, streams: Streams) -> io::Result<Self> {
        let linux = Self::new(snapshot.policy.clone(), streams);
        let mut memory_files = BTreeMap::new();
        for (id, contents, access) in &snapshot.memory_files {
            memory_files.insert(*id, linux.memory_files.named(*id, contents, *access)?);
        }
        let files: Vec<_> = snapshot
            .files
            .iter()
            .map(|file| linux.restore_file(file, &memory_files))
            .collect::<Result<_>>()?;
        let slot = |saved: &Option<SavedSlot>| {
            let saved = saved.as_ref()?;
            Some(Slot { file: files.get(saved.file)?.clone(), closes_on_exec: saved.closes_on_exec })
        };
        linux.descriptors.set_slots(snapshot.slots.as_ref().map(|slots| slots.iter().map(slot).collect()));
        linux.descriptors.set_limit(snapshot.descriptor_limit);
        *lock(&linux.defaults) = snapshot.defaults.clone();
        Ok(linux)
    }

    fn save_file(&self, file: &OpenFile, number: usize) -> std::result::Result<SavedFile, SnapshotError> {
        let origin = match file.kind {
            Kind::Stream(number, _) => Origin::Stream(number),
            Kind::Memory { node: Some(id), .. } => Origin::Memory(id),
            Kind::Granted { is_fifo: false, .. } | Kind::Node(..) | Kind::Device(_) => {
                Origin::Location(reopen(&self.policy, file, OFlags::PATH)?)
            }
            _ => return Err(SnapshotError::Uncopyable(number)),
        };
        let has_position = !file.flags().contains(OFlags::PATH) && !file.is_inherited();
        let position = file.host().filter(|_| has_position).map_or(Ok(0), fs::tell)?;
        Ok(SavedFile { origin, flags: file.flags(), position })
    }

    fn restore_file(
        &self,
        saved: &SavedFile,
        memory_files: &BTreeMap<NodeId, Arc<OpenFile>>,
    ) -> Result<Arc<OpenFile>> {
        let file = match &saved.origin {
            Origin::Stream(number) => Arc::new(OpenFile::standard_stream(&self.descriptors.streams, *number)),
            Origin::Memory(id) => {
                reopen(&self.policy, memory_files.get(id).ok_or(Errno::NOENT)?, saved.flags)?
            }
            Origin::Location(location) => reopen(&self.policy, location, saved.flags)?,
        };
        file.set_flags(saved.flags);
        if let Some(host) = file.host().filter(|_| saved.position != 0) {
            fs::seek(host, SeekFrom::Start(saved.position))?;
        }
        Ok(file)
    }
}
