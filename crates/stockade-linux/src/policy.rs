//! What a guest is granted.

use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use crate::errno;
use crate::files::{GrantedFolder, MemoryFileGrant, Tree};
use crate::net::NetworkGrants;

const DEFAULT_DESCRIPTOR_LIMIT: u32 = 1024;

/// The files, addresses and variables that a guest may use. The default grants nothing.
///
/// Any number of isolates can share one policy, and with it the descriptors that it holds.
#[derive(Clone, Default)]
pub struct Policy {
    pub(crate) folders: Vec<GrantedFolder>,
    pub(crate) memory_files: Vec<MemoryFileGrant>,
    pub(crate) current_folder: Option<PathBuf>,
    pub(crate) network: NetworkGrants,
    pub(crate) trace: Option<TraceSink>,
    pub(crate) host_takes_no_file_locks: bool,
    descriptor_limit: Option<u32>,
    variables: Vec<Vec<u8>>,
    /// Built when a guest first names a path.
    tree: OnceLock<Arc<Tree>>,
}

type TraceSink = Arc<dyn Fn(&str) + Send + Sync>;

/// A folder of the host, and where the guest finds it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FolderGrant {
    /// The folder.
    pub host: PathBuf,
    /// The guest's path for it, if that is not the host's.
    pub guest: Option<PathBuf>,
    /// Whether the guest may change what is in it.
    pub access: Access,
}

/// What a guest may do with a granted file or folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    /// Read it and list it.
    ReadOnly,
    /// Also change, create and remove.
    ReadWrite,
}

/// Why something cannot be granted.
#[derive(Debug, thiserror::Error)]
pub enum PolicyError {
    /// The folder is missing, or closed to this user.
    #[error("cannot grant the folder {0:?}: {1}; name a folder that exists and that you can enter")]
    Unopenable(PathBuf, io::Error),
    /// The path names a file.
    #[error("cannot grant {0:?}: it is not a folder; grant the folder that holds it")]
    NotAFolder(PathBuf),
    /// The folder is a view of the kernel.
    #[error(
        "cannot grant {0:?}: no grant reaches procfs, sysfs or the host's devices; leave it out (/dev/null, /dev/zero and /dev/urandom need no grant)"
    )]
    KernelFolder(PathBuf),
    /// Two folders claim one path of the guest.
    #[error("two different folders are granted as {0:?}; give one of them another name with HOST::GUEST")]
    PathTaken(PathBuf),
    /// The text is not an address.
    #[error(
        "cannot grant {0:?}: write ADDRESS or ADDRESS:PORT, such as 127.0.0.1, example.org:443 or [::1]:80"
    )]
    MalformedAddress(String),
    /// The host could not look the name up.
    #[error("cannot grant {0:?}: {1}; check the name, or give the address as a number")]
    UnknownName(String, io::Error),
    /// The name is empty or holds `=`, or there is a NUL.
    #[error("cannot grant the variable {0:?}: write NAME or NAME=VALUE, with no NUL in either")]
    MalformedVariable(String),
}

impl FolderGrant {
    /// Reads `PATH` or `HOST::GUEST`. A folder whose own name holds `::` is taken whole.
    pub fn parse(text: &OsStr, access: Access) -> Self {
        let bytes = text.as_bytes();
        let separator = bytes.windows(2).rposition(|pair| pair == b"::");
        let halves = separator.and_then(|at| bytes.get(..at).zip(bytes.get(at + 2..)));
        match halves.filter(|_| !Path::new(text).is_dir()) {
            Some((host, guest)) => Self {
                host: OsStr::from_bytes(host).into(),
                guest: (!guest.is_empty()).then(|| OsStr::from_bytes(guest).into()),
                access,
            },
            None => Self { host: text.into(), guest: None, access },
        }
    }
}

impl Policy {
    /// Opens a folder now, and grants all that is in it. Of two nested grants, the inner one counts.
    pub fn grant_folder(&mut self, grant: &FolderGrant) -> Result<(), PolicyError> {
        let folder = GrantedFolder::open(grant)?;
        match self.folders.iter_mut().find(|other| other.guest == folder.guest) {
            Some(other) if other.host != folder.host => return Err(PolicyError::PathTaken(folder.guest)),
            Some(other) => other.merge(folder),
            None => self.folders.push(folder),
        }
        self.tree.take();
        Ok(())
    }

    /// Adds a file that lives in memory. Each isolate changes a copy of its own.
    pub fn add_file(&mut self, guest_path: impl AsRef<Path>, contents: impl Into<Arc<[u8]>>, access: Access) {
        let path = guest_path.as_ref().into();
        self.memory_files.push(MemoryFileGrant { path, contents: contents.into(), access });
        self.tree.take();
    }

    /// Starts the guest in this folder, and not in the host's current one.
    pub fn set_current_folder(&mut self, guest_path: impl AsRef<Path>) {
        self.current_folder = Some(guest_path.as_ref().into());
        self.tree.take();
    }

    /// Grants TCP and UDP to and on `ADDRESS` or `ADDRESS:PORT`. A name is looked up now.
    pub fn grant_network(&mut self, address: &str) -> Result<(), PolicyError> {
        self.tree.take();
        self.network.grant(address)
    }

    /// Grants `NAME=VALUE`, or `NAME` with the host's value if it has one.
    pub fn grant_variable(&mut self, text: &OsStr) -> Result<(), PolicyError> {
        let mut halves = text.as_bytes().splitn(2, |&byte| byte == b'=').map(OsStr::from_bytes);
        let name = halves.next().unwrap_or_default();
        if name.is_empty() {
            return Err(PolicyError::MalformedVariable(text.to_string_lossy().into()));
        }
        let value = halves.next().map(OsStr::to_owned).or_else(|| std::env::var_os(name));
        value.map_or(Ok(()), |value| self.set_variable(name, value))
    }

    /// Sets a variable of the guest's environment.
    pub fn set_variable(
        &mut self,
        name: impl AsRef<OsStr>,
        value: impl AsRef<OsStr>,
    ) -> Result<(), PolicyError> {
        let (name, value) = (name.as_ref().as_bytes(), value.as_ref().as_bytes());
        if name.is_empty() || name.contains(&b'=') || name.contains(&0) || value.contains(&0) {
            return Err(PolicyError::MalformedVariable(String::from_utf8_lossy(name).into()));
        }
        let prefix = [name, b"="].concat();
        self.variables.retain(|variable| !variable.starts_with(&prefix));
        self.variables.push([&prefix, value].concat());
        Ok(())
    }

    /// Sets how many descriptors a guest can have open. The default is 1,024.
    pub fn set_descriptor_limit(&mut self, limit: u32) {
        self.descriptor_limit = Some(limit);
    }

    /// Gives `sink` one line for each system call, with the guest's text escaped.
    pub fn trace_system_calls(&mut self, sink: impl Fn(&str) + Send + Sync + 'static) {
        self.trace = Some(Arc::new(sink));
    }

    /// Promises that the host never takes a POSIX lock, which spares each `close` the search for one.
    pub fn host_takes_no_file_locks(&mut self) {
        self.host_takes_no_file_locks = true;
    }

    /// The guest's environment, as `NAME=VALUE`.
    pub(crate) fn variables(&self) -> &[Vec<u8>] {
        &self.variables
    }

    pub(crate) fn descriptor_limit(&self) -> u32 {
        self.descriptor_limit.unwrap_or(DEFAULT_DESCRIPTOR_LIMIT).min(i32::MAX as u32)
    }

    pub(crate) fn tree(&self) -> errno::Result<&Tree> {
        if let Some(tree) = self.tree.get() {
            return Ok(tree);
        }
        let tree = Tree::build(self)?;
        Ok(self.tree.get_or_init(|| Arc::new(tree)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn grant(text: &str) -> FolderGrant {
        FolderGrant::parse(text.as_ref(), Access::ReadWrite)
    }

    #[test]
    fn splits_a_renamed_folder_unless_the_whole_is_a_folder() {
        assert_eq!((grant("a:b").host, grant("a:b").guest), ("a:b".into(), None));
        assert_eq!((grant("a::/b").host, grant("a::/b").guest), ("a".into(), Some("/b".into())));
        let folder = tempfile::Builder::new().prefix("std::vector").tempdir().unwrap();
        assert_eq!(grant(folder.path().to_str().unwrap()).host, folder.path());
    }

    #[test]
    fn refuses_what_is_not_an_ordinary_folder() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let refusal = |text: &str| Policy::default().grant_folder(&grant(text)).unwrap_err();
        assert!(matches!(refusal(file.path().to_str().unwrap()), PolicyError::NotAFolder(_)));
        assert!(matches!(refusal("/no/such/folder"), PolicyError::Unopenable(..)));
        assert!(matches!(refusal(""), PolicyError::Unopenable(..)));
        for kernel in ["/proc", "/proc/self", "/sys", "/dev"] {
            assert!(matches!(refusal(kernel), PolicyError::KernelFolder(_)), "{kernel}");
        }
    }

    #[test]
    fn refuses_two_folders_under_one_name() {
        let (first, second) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let as_data = |folder: &Path| grant(&format!("{}::/data", folder.display()));
        let mut policy = Policy::default();
        policy.grant_folder(&as_data(first.path())).unwrap();
        policy.grant_folder(&as_data(first.path())).unwrap();
        assert!(matches!(policy.grant_folder(&as_data(second.path())), Err(PolicyError::PathTaken(_))));
    }

    #[test]
    fn a_later_variable_replaces_an_earlier_one() {
        let mut policy = Policy::default();
        for text in ["A=1", "AB=x=y", "A=", "STOCKADE_NEVER_SET", "CARGO_PKG_NAME"] {
            policy.grant_variable(text.as_ref()).unwrap();
        }
        assert_eq!(policy.variables(), [&b"AB=x=y"[..], b"A=", b"CARGO_PKG_NAME=stockade-linux"]);
        assert!(policy.grant_variable("=1".as_ref()).is_err());
        assert!(policy.set_variable("A", "\0").is_err());
    }
}
