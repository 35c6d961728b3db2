//! A bounded folder of results, each named for a hash of all that went into it.
//!
//! There are no locks. An entry appears by a rename and carries a checksum, so a reader sees a whole one
//! or none. The cache only ever saves time: each of its failures counts as a miss.

use std::fs::{self, DirBuilder, File};
use std::hash::{Hash, Hasher};
use std::io::{self, Read};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use sha2::{Digest as _, Sha256};
use tempfile::TempDir;

use crate::installation::variable;
use crate::output::{self, TEMPORARY_PREFIX};
use crate::{Error, Result};

const DEFAULT_SIZE_LIMIT: u64 = 1 << 30;
const ENTRY_ENDING: &str = ".stockade-entry";
/// No build takes this long, so a temporary file of this age was left by one that was killed.
const ABANDONED_AFTER: Duration = Duration::from_secs(6 * 60 * 60);

/// Compiled sources and images.
#[derive(Clone, Debug)]
pub struct Cache {
    folder: Option<PathBuf>,
    size_limit: u64,
}

impl Cache {
    /// In `STOCKADE_CACHE` or the XDG cache folder, and no larger than `STOCKADE_CACHE_SIZE`.
    pub fn from_environment() -> Result<Self> {
        let user_folder = || {
            let xdg = variable("XDG_CACHE_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
            Some(xdg.or_else(|| Some(std::env::home_dir()?.join(".cache")))?.join("stockade"))
        };
        let size_limit = match variable("STOCKADE_CACHE_SIZE") {
            Some(text) => crate::parse_size(&text.to_string_lossy())
                .map_err(|cause| Error::Usage(format!("STOCKADE_CACHE_SIZE: {cause}")))?,
            None => DEFAULT_SIZE_LIMIT,
        };
        Ok(Self { folder: variable("STOCKADE_CACHE").map(PathBuf::from).or_else(user_folder), size_limit })
    }

    /// A cache that holds nothing.
    pub fn disabled() -> Self {
        Self { folder: None, size_limit: 0 }
    }

    /// The cache's folder, once it is known to take new files.
    pub fn writable_folder(&self) -> Result<&Path> {
        let folder = self.folder.as_deref().ok_or_else(|| Error::Usage("there is no home folder".into()))?;
        self.new_scratch_folder().map_err(Error::file("write in", folder))?;
        Ok(folder)
    }

    pub(crate) fn get(&self, key: Digest) -> Option<Vec<u8>> {
        let mut file = File::open(self.path(key)?).ok()?;
        let mut contents = Vec::new();
        file.read_to_end(&mut contents).ok()?;
        let (value, stored_checksum) = contents.split_last_chunk()?;
        if checksum(key, value) != *stored_checksum {
            return None;
        }
        contents.truncate(value.len());
        // The time of the last use orders eviction.
        let _ = file.set_modified(SystemTime::now());
        Some(contents)
    }

    pub(crate) fn put(&self, key: Digest, value: &[u8]) {
        if let Some(path) = self.path(key) {
            let _ = output::replace(&path, &[value, &checksum(key, value)], 0o666);
        }
    }

    /// A folder for one build. Inside the cache, a later build removes it if this one is killed.
    pub(crate) fn scratch_folder(&self) -> Result<TempDir> {
        self.new_scratch_folder()
            .or_else(|_| temporary_folder(&std::env::temp_dir()))
            .map_err(Error::file("write in", &std::env::temp_dir()))
    }

    /// Removes what killed builds left, and the entries unused for longest until the rest fit. It
    /// touches no other file, because the user may have named a folder that has other uses.
    pub(crate) fn trim(&self) {
        let Some(Ok(listing)) = self.folder.as_ref().map(fs::read_dir) else { return };
        let mut entries = Vec::new();
        for item in listing.flatten() {
            let Ok(metadata) = item.metadata() else { continue };
            let Ok(last_use) = metadata.modified() else { continue };
            let name = item.file_name();
            let name = name.to_string_lossy();
            if name.ends_with(ENTRY_ENDING) {
                entries.push((last_use, metadata.len().max(metadata.blocks() * 512), item.path()));
            } else if name.starts_with(TEMPORARY_PREFIX)
                && last_use.elapsed().is_ok_and(|age| age > ABANDONED_AFTER)
            {
                let _ = fs::remove_file(item.path()).or_else(|_| fs::remove_dir_all(item.path()));
            }
        }
        entries.sort_unstable();
        let mut kept = 0;
        for (_, size, path) in entries.into_iter().rev() {
            if kept + size <= self.size_limit {
                kept += size;
            } else {
                let _ = fs::remove_file(path);
            }
        }
    }

    fn new_scratch_folder(&self) -> io::Result<TempDir> {
        let folder = self.folder.as_ref().ok_or(io::ErrorKind::NotFound)?;
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        temporary_folder(folder)
    }

    fn path(&self, key: Digest) -> Option<PathBuf> {
        let name: String = key.0.iter().map(|byte| format!("{byte:02x}")).collect();
        Some(self.folder.as_ref()?.join(name + ENTRY_ENDING))
    }
}

/// A SHA-256.
#[derive(borsh::BorshSerialize, borsh::BorshDeserialize, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Digest([u8; 32]);

impl Digest {
    pub(crate) fn of(value: &(impl Hash + ?Sized)) -> Self {
        let mut hasher = DigestHasher(Sha256::new());
        value.hash(&mut hasher);
        Self(hasher.0.finalize().into())
    }
}

/// Tells one version of an installed file from another, without reading it.
pub(crate) fn stamp(path: &Path) -> Option<Digest> {
    let metadata = fs::metadata(path).ok()?;
    Some(Digest::of(&(metadata.ino(), metadata.len(), metadata.mtime(), metadata.mtime_nsec())))
}

struct DigestHasher(Sha256);

impl Hasher for DigestHasher {
    fn write(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    fn finish(&self) -> u64 {
        self.0.clone().finalize().iter().fold(0, |word, &byte| word << 8 | u64::from(byte))
    }
}

/// Covers the key, so that an entry is worthless under another name.
fn checksum(key: Digest, value: &[u8]) -> [u8; 4] {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(&key.0);
    hasher.update(value);
    hasher.finalize().to_le_bytes()
}

fn temporary_folder(parent: &Path) -> io::Result<TempDir> {
    use std::os::unix::fs::PermissionsExt;
    tempfile::Builder::new()
        .prefix(TEMPORARY_PREFIX)
        .permissions(fs::Permissions::from_mode(0o700))
        .tempdir_in(parent)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cache_in(folder: &TempDir, size_limit: u64) -> Cache {
        Cache { folder: Some(folder.path().to_owned()), size_limit }
    }

    fn age(path: &Path, by: Duration) {
        File::open(path).unwrap().set_modified(SystemTime::now() - by).unwrap();
    }

    #[test]
    fn evicts_the_entry_that_was_unused_for_longest() {
        let folder = TempDir::new().unwrap();
        let cache = cache_in(&folder, 250_000);
        let keys = [1, 2, 3].map(|number| Digest::of(&number));
        for (key, minutes) in keys.into_iter().zip([30, 20, 10]) {
            cache.put(key, &[7; 100_000]);
            age(&cache.path(key).unwrap(), Duration::from_mins(minutes));
        }
        cache.get(keys[0]).unwrap();
        cache.trim();
        assert_eq!(keys.map(|key| cache.get(key).is_some()), [true, false, true]);
    }

    #[test]
    fn removes_abandoned_folders_and_nothing_of_the_users() {
        let folder = TempDir::new().unwrap();
        let cache = cache_in(&folder, 0);
        let [abandoned, in_use] = [(); 2].map(|()| cache.scratch_folder().unwrap());
        let notes = folder.path().join("notes.txt");
        fs::write(&notes, "mine").unwrap();
        age(abandoned.path(), 2 * ABANDONED_AFTER);
        age(&notes, 2 * ABANDONED_AFTER);
        cache.trim();
        assert_eq!([abandoned.path(), in_use.path(), &notes].map(Path::exists), [false, true, true]);
    }

    #[test]
    fn misses_an_entry_that_was_moved_to_another_key() {
        let folder = TempDir::new().unwrap();
        let cache = cache_in(&folder, 0);
        let [first, second] = [1, 2].map(|number| Digest::of(&number));
        cache.put(first, b"value");
        fs::copy(cache.path(first).unwrap(), cache.path(second).unwrap()).unwrap();
        assert_eq!([cache.get(first), cache.get(second)], [Some(b"value".to_vec()), None]);
    }
}
