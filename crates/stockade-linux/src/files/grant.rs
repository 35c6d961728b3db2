//! A granted folder, opened, with the way that the user's path took to it.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use rustix::fs::{self, Mode, OFlags};

use super::beneath;
use super::resolve::MOST_LINKS;
use crate::errno::Errno;
use crate::{Access, FolderGrant, PolicyError};

#[derive(Clone)]
pub struct GrantedFolder {
    /// The host's path, with no link in it.
    pub host: PathBuf,
    pub guest: PathBuf,
    pub descriptor: Arc<OwnedFd>,
    pub access: Access,
    /// What else the guest must see for the path to work as the user typed it.
    pub detours: Vec<Detour>,
}

#[derive(Clone)]
pub enum Detour {
    Link {
        path: PathBuf,
        target: PathBuf,
    },
    /// A folder that the path left again through `..`.
    Folder(PathBuf),
}

#[derive(Clone)]
pub struct MemoryFileGrant {
    pub path: PathBuf,
    pub contents: Arc<[u8]>,
    pub access: Access,
}

impl GrantedFolder {
    pub fn open(grant: &FolderGrant) -> Result<Self, PolicyError> {
        let failed = |error: io::Error| match error.kind() {
            io::ErrorKind::NotADirectory => PolicyError::NotAFolder(grant.host.clone()),
            _ => PolicyError::Unopenable(grant.host.clone(), error),
        };
        let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
        let descriptor = fs::open(&grant.host, flags, Mode::empty()).map_err(|error| failed(error.into()))?;
        if beneath::is_part_of_the_kernel(descriptor.as_fd()).map_err(|error| failed(error.into()))? {
            return Err(PolicyError::KernelFolder(grant.host.clone()));
        }
        let (mut host, mut detours) = (PathBuf::new(), Vec::new());
        follow(&mut host, &std::path::absolute(&grant.host).map_err(failed)?, &mut detours)
            .map_err(failed)?;
        let guest = match &grant.guest {
            Some(guest) => {
                detours.clear();
                simplified(&std::path::absolute(guest).map_err(failed)?)
            }
            None => host.clone(),
        };
        Ok(Self { host, guest, descriptor: Arc::new(descriptor), access: grant.access, detours })
    }

    /// Takes in a second grant of the same folder under the same name. The stricter one counts.
    pub fn merge(&mut self, other: Self) {
        self.access = self.access.min(other.access);
        self.detours.extend(other.detours);
    }
}

/// An absolute path without `.` and `..`.
pub fn simplified(path: &Path) -> PathBuf {
    let mut result = PathBuf::from("/");
    for component in path.components() {
        match component {
            Component::Normal(name) => result.push(name),
            Component::ParentDir => drop(result.pop()),
            _ => {}
        }
    }
    result
}

/// Moves `at` along `path` as the kernel would, and notes what it passes.
fn follow(at: &mut PathBuf, path: &Path, detours: &mut Vec<Detour>) -> io::Result<()> {
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => {
                detours.push(Detour::Folder(at.clone()));
                at.pop();
            }
            _ => {
                at.push(component);
                let Ok(target) = at.read_link() else { continue };
                if detours.iter().filter(|detour| matches!(detour, Detour::Link { .. })).count() == MOST_LINKS
                {
                    return Err(Errno::LOOP.into());
                }
                detours.push(Detour::Link { path: at.clone(), target: target.clone() });
                at.pop();
                follow(at, &target, detours)?;
            }
        }
    }
    Ok(())
}
