//! Files that live in memory. Each is a memfd, so that it can be mapped, locked and cut like any other.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use rustix::fs::{self, MemfdFlags, OFlags};
use stockade_image::layout::MEMORY_SIZE;

use super::tree::{Content, NodeId};
use crate::descriptors::{Host, Kind, OpenFile};
use crate::errno::{self, Errno, Result};
use crate::process::Task;
use crate::{Access, Linux, host, lock};

/// One isolate's files in memory.
#[derive(Default)]
pub struct MemoryFiles {
    /// The isolate's copy of each file of the policy that it has named.
    named: Mutex<BTreeMap<NodeId, Arc<OpenFile>>>,
    total_size: OnceLock<Arc<AtomicU64>>,
}

/// A file's share of the isolate's memory limit: the largest size that the guest has given it.
pub struct Charge {
    total: Arc<AtomicU64>,
    own: AtomicU64,
    is_kept: AtomicBool,
}

impl Linux {
    /// What a file from [`crate::Policy::add_file`] holds now, for this isolate.
    pub fn file_contents(&self, guest_path: impl AsRef<Path>) -> std::io::Result<Vec<u8>> {
        let tree = self.policy.tree()?;
        let id = tree.find(guest_path.as_ref()).ok_or(Errno::NOENT)?;
        match (lock(&self.memory_files.named).get(&id), &tree.node(id).content) {
            (Some(file), _) => Ok(contents(file)?),
            (None, Content::Memory(contents, _)) => Ok(contents.to_vec()),
            _ => Err(Errno::NOENT.into()),
        }
    }
}

impl MemoryFiles {
    pub fn unnamed(&self, may_seal: bool) -> Result<Arc<OpenFile>> {
        let flags = if may_seal { MemfdFlags::ALLOW_SEALING } else { MemfdFlags::empty() };
        self.create(None, &[], flags, Access::ReadWrite)
    }

    /// The isolate's copy, which is made from `contents` the first time.
    pub fn named(&self, id: NodeId, contents: &[u8], access: Access) -> Result<Arc<OpenFile>> {
        let mut named = lock(&self.named);
        if let Some(file) = named.get(&id) {
            return Ok(file.clone());
        }
        let file = self.create(Some(id), contents, MemfdFlags::empty(), access)?;
        named.insert(id, file.clone());
        Ok(file)
    }

    /// The arguments of [`Self::named`] that would make each copy again.
    pub fn save(&self) -> Result<Vec<(NodeId, Vec<u8>, Access)>> {
        lock(&self.named).iter().map(|(&id, file)| Ok((id, contents(file)?, file.access))).collect()
    }

    fn create(
        &self,
        node: Option<NodeId>,
        contents: &[u8],
        flags: MemfdFlags,
        access: Access,
    ) -> Result<Arc<OpenFile>> {
        let mut file = File::from(fs::memfd_create("stockade guest", flags | MemfdFlags::CLOEXEC)?);
        file.write_all(contents).map_err(errno::of_io_error)?;
        let total = self.total_size.get_or_init(Arc::default).clone();
        let charge = Arc::new(Charge { total, own: AtomicU64::new(0), is_kept: AtomicBool::new(false) });
        Ok(Arc::new(OpenFile::new(
            Kind::Memory { node, charge },
            Host::Owned(file.into()),
            OFlags::RDWR,
            access,
        )))
    }
}

impl Charge {
    pub fn before_write(&self, task: &Task, file: &OpenFile, offset: Option<u64>, length: u64) -> Result<()> {
        let host = file.host().ok_or(Errno::BADF)?;
        let size = host::stat(host, c"")?.size;
        let start = match offset {
            _ if file.flags().contains(OFlags::APPEND) => size,
            Some(offset) => offset,
            None => fs::tell(host)?,
        };
        // Counting the present size too catches up with a write that another thread's seek had moved.
        self.raise_to(task, start.saturating_add(length).max(size))
    }

    pub fn raise_to(&self, task: &Task, size: u64) -> Result<()> {
        let limit = task.memory().limit().unwrap_or(MEMORY_SIZE);
        let growth = size.saturating_sub(self.own.load(Relaxed));
        let within_limit = |total: u64| total.checked_add(growth).filter(|&total| total <= limit);
        self.total.fetch_update(Relaxed, Relaxed, within_limit).map_err(|_| Errno::NOSPC)?;
        self.own.fetch_add(growth, Relaxed);
        Ok(())
    }

    /// A mapping keeps the whole file alive after its last descriptor, so its share is never given back.
    pub fn keep(&self) {
        self.is_kept.store(true, Relaxed);
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        if !*self.is_kept.get_mut() {
            self.total.fetch_sub(*self.own.get_mut(), Relaxed);
        }
    }
}

fn contents(file: &OpenFile) -> Result<Vec<u8>> {
    let host = file.host().ok_or(Errno::BADF)?;
    let mut bytes = vec![0; host::stat(host, c"")?.size as usize];
    let read = host.try_clone_to_owned().and_then(|copy| File::from(copy).read_exact_at(&mut bytes, 0));
    read.map(|()| bytes).map_err(errno::of_io_error)
}
