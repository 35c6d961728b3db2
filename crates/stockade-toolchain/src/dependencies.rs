//! What a compile saw of the file system, so that a later run can tell that it would see the same.
//!
//! That covers the files that it read, and also the places where it looked, or might have looked, and
//! found nothing: a header that appears there would shadow the one that was used.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use borsh::{BorshDeserialize, BorshSerialize};

use crate::cache::{self, Digest};

/// Facts about paths. A relative path stays relative, as it was for the compile.
#[derive(BorshSerialize, BorshDeserialize, Debug, Default)]
pub(crate) struct Dependencies {
    facts: BTreeMap<Vec<u8>, Fact>,
}

#[derive(BorshSerialize, BorshDeserialize, Debug)]
enum Fact {
    Contents(Digest),
    /// `None` if nothing is there.
    Stamp(Option<Digest>),
}

impl Dependencies {
    pub(crate) fn still_hold(&self) -> bool {
        self.facts.iter().all(|(path, fact)| {
            let path = Path::new(OsStr::from_bytes(path));
            match fact {
                Fact::Contents(digest) => fs::read(path).is_ok_and(|bytes| Digest::of(&bytes) == *digest),
                Fact::Stamp(stamp) => cache::stamp(path) == *stamp,
            }
        })
    }

    /// Records a file that a compile read after `start`, and returns its contents. `None` if they may
    /// not be what the compile saw.
    pub(crate) fn add_file(&mut self, path: &Path, start: SystemTime) -> Option<Vec<u8>> {
        let contents = read_if_unchanged(path, start)?;
        self.insert(path, Fact::Contents(Digest::of(&contents)));
        Some(contents)
    }

    /// Records the version of an installed file, or its absence.
    pub(crate) fn add_stamp(&mut self, path: &Path) {
        self.insert(path, Fact::Stamp(cache::stamp(path)));
    }

    /// Records the version or absence of each of `names` in each of `folders`, where it is not recorded
    /// yet. `None` if one appeared after `start`, perhaps too late for the compile.
    pub(crate) fn add_lookups(
        &mut self,
        folders: &BTreeSet<PathBuf>,
        names: &BTreeSet<PathBuf>,
        start: SystemTime,
    ) -> Option<()> {
        for (folder, name) in folders.iter().flat_map(|folder| names.iter().map(move |name| (folder, name))) {
            // One missing folder stands for all that might be below it.
            let mut path = folder.clone();
            for part in name.components() {
                path.push(part);
                if self.facts.contains_key(path.as_os_str().as_bytes()) {
                    break;
                }
                match fs::metadata(&path) {
                    Ok(metadata) if metadata.is_dir() => continue,
                    Ok(metadata) if has_changed(&metadata, start) => return None,
                    _ => self.add_stamp(&path),
                }
                break;
            }
        }
        Some(())
    }

    fn insert(&mut self, path: &Path, fact: Fact) {
        self.facts.insert(path.as_os_str().as_bytes().to_vec(), fact);
    }
}

/// The contents of a regular file that has not changed since `start`.
pub(crate) fn read_if_unchanged(path: &Path, start: SystemTime) -> Option<Vec<u8>> {
    let contents = path.is_file().then(|| fs::read(path).ok())??;
    (!has_changed(&fs::metadata(path).ok()?, start)).then_some(contents)
}

fn has_changed(file: &fs::Metadata, since: SystemTime) -> bool {
    SystemTime::UNIX_EPOCH + Duration::new(file.ctime().max(0) as u64, file.ctime_nsec() as u32) > since
}

/// The prerequisites of the first rule in a dependency file for Make.
pub(crate) fn prerequisites(rule: &[u8]) -> Vec<PathBuf> {
    let mut rest = rule.windows(2).position(|pair| pair == b": ").map_or(&[][..], |colon| &rule[colon + 2..]);
    let mut names = vec![Vec::new()];
    loop {
        let (byte, after) = match rest {
            [] | [b'\n', ..] => break,
            [b'\\', b'\n', after @ ..] | [b' ', after @ ..] => (None, after),
            [b'\\', byte @ (b' ' | b'#'), after @ ..] | [b'$', byte @ b'$', after @ ..] => {
                (Some(*byte), after)
            }
            [byte, after @ ..] => (Some(*byte), after),
        };
        match (byte, names.last_mut()) {
            (Some(byte), Some(name)) => name.push(byte),
            _ => names.push(Vec::new()),
        }
        rest = after;
    }
    names.into_iter().filter(|name| !name.is_empty()).map(|name| OsString::from_vec(name).into()).collect()
}

/// The files that `source` asks about with `__has_include` or `__has_embed`; no dependency file lists
/// those that were not found. `None` if a macro hides a name.
pub(crate) fn probed_names(source: &[u8]) -> Option<Vec<PathBuf>> {
    let source = String::from_utf8_lossy(source);
    let mut names = Vec::new();
    for (at, word) in source.match_indices("__has_include").chain(source.match_indices("__has_embed")) {
        let rest = &source[at + word.len()..];
        let Some(argument) = rest.strip_prefix("_next").unwrap_or(rest).trim_start().strip_prefix('(') else {
            continue;
        };
        if !source[..at].trim_end().ends_with("define") {
            let name = argument.trim_start().strip_prefix(['<', '"'])?.split(['>', '"']).next()?;
            names.push(name.into());
        }
    }
    Some(names)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_escaped_names_from_the_first_rule() {
        let rule = b"out: a.c my\\ dir/b\\#1.h \\\n  $$c.h\n\nother: d.h\n";
        assert_eq!(prerequisites(rule), ["a.c", "my dir/b#1.h", "$c.h"].map(PathBuf::from));
    }

    #[test]
    fn finds_probed_names_unless_a_macro_hides_them() {
        let source = b"#ifndef __has_include\n#define __has_include(x) 0\n#endif\n\
            #if __has_include( <a/b.h> ) || __has_include_next(\"c.h\")\n#endif";
        assert_eq!(probed_names(source), Some(vec!["a/b.h".into(), "c.h".into()]));
        assert_eq!(probed_names(b"#define HAS(x) __has_include(x)"), None);
    }

    #[test]
    fn distrusts_a_file_that_changed_during_the_compile() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let second = Duration::from_secs(1);
        assert_eq!(read_if_unchanged(file.path(), SystemTime::now() + second), Some(Vec::new()));
        assert_eq!(read_if_unchanged(file.path(), SystemTime::now() - second), None);
    }
}
