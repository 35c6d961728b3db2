//! What `-lNAME` means.

use std::path::{Path, PathBuf};

use crate::{Error, Input, Result, archive};

/// Every image can use these without naming them.
const IN_SYSROOT: &[&str] = &[
    "anl", "atomic", "c", "c++", "c++abi", "c++fs", "dl", "gcc", "gcc_eh", "gcc_s", "m", "pthread", "resolv",
    "rt", "stdc++", "stdc++fs", "supc++", "unwind", "util",
];

/// Reads the library for `-lNAME` or `-l:FILE` from the first of `folders` that has it. Returns `None`
/// for a part of the sysroot. The host's own library folders are never searched.
pub fn find_library(name: &str, folders: &[PathBuf]) -> Result<Option<Input>> {
    find_library_ending_in(&["so", "a"], name, folders)
}

pub(crate) fn find_library_ending_in(
    endings: &[&str],
    name: &str,
    folders: &[PathBuf],
) -> Result<Option<Input>> {
    let file_names = match name.strip_prefix(':') {
        Some(file_name) => vec![file_name.to_owned()],
        None => endings.iter().map(|ending| format!("lib{name}.{ending}")).collect(),
    };
    let candidates = folders.iter().flat_map(|folder| file_names.iter().map(|file| folder.join(file)));
    for path in candidates.filter(|path| path.is_file()) {
        // A linker passes over a library for another machine. The host's are ELF files or linker scripts.
        match Input::read(&path, None) {
            Ok(input) if !archive::is_native(&input) => return Ok(Some(input)),
            Ok(_) | Err(Error::UnknownFormat(_)) => {}
            Err(error) => return Err(error),
        }
    }
    if IN_SYSROOT.contains(&name) { Ok(None) } else { Err(Error::LibraryNotFound(name.to_owned())) }
}

/// Whether `path` is the host's copy of a library that the sysroot has, as CMake and Meson name `libm`.
pub(crate) fn stands_for_sysroot(path: &Path) -> bool {
    let name = path.file_name().and_then(|name| name.to_str()?.strip_prefix("lib")?.split('.').next());
    let is_the_hosts =
        ["/lib", "/lib64", "/usr/lib", "/usr/lib64"].iter().any(|folder| path.starts_with(folder));
    is_the_hosts && name.is_some_and(|name| IN_SYSROOT.contains(&name))
}
