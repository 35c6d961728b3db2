//! Finds the source files that a debug image names, often by paths relative to a folder that it does not.

use std::path::{Path, PathBuf};

use stockade_vm::Lock;

/// Debug information can name any file, and only these are ever shown.
const SOURCE_ENDINGS: [&str; 16] =
    ["c", "c++", "cc", "cpp", "cxx", "def", "h", "h++", "hh", "hpp", "hxx", "inc", "inl", "ipp", "rs", "tcc"];
const MAX_SOURCE_SIZE: u64 = 256 << 20;

pub struct Sources {
    recorded: Vec<PathBuf>,
    /// Where each file has been found.
    found: Lock<Vec<Option<PathBuf>>>,
}

impl Sources {
    pub fn new(files: &[String]) -> Self {
        let sources = Self {
            recorded: files.iter().map(PathBuf::from).collect(),
            found: Lock::new(vec![None; files.len()]),
        };
        sources.search(Path::new("."));
        sources
    }

    /// Looks for the files that are still missing, from `folder` and from each folder above it.
    pub fn search(&self, folder: &Path) {
        let Ok(folder) = std::path::absolute(folder) else { return };
        for (recorded, found) in
            self.recorded.iter().zip(&mut *self.found.lock()).filter(|(_, found)| found.is_none())
        {
            *found = folder.ancestors().map(|start| start.join(recorded)).find(|path| path.is_file());
        }
    }

    pub fn path(&self, file: u32) -> PathBuf {
        self.found.lock()[file as usize].clone().unwrap_or_else(|| self.recorded[file as usize].clone())
    }

    /// The files that a user means by `path`. From now on they are spelt that way, if it is absolute.
    pub fn files_named(&self, path: &Path) -> Vec<u32> {
        let (real, mut found) = (path.canonicalize().ok(), self.found.lock());
        let likeness = |(recorded, found): (&PathBuf, &Option<PathBuf>)| match found {
            Some(found) if real.is_some() && found.canonicalize().ok() == real => usize::MAX,
            Some(found) => usize::from(path.is_relative() && found.ends_with(path)),
            // It was compiled somewhere else.
            None => {
                recorded.iter().rev().zip(path.iter().rev()).take_while(|(left, right)| left == right).count()
            }
        };
        let likenesses: Vec<_> = self.recorded.iter().zip(&*found).map(likeness).collect();
        let best = likenesses.iter().copied().max().filter(|&best| best > 0);
        let files: Vec<_> =
            (0..).zip(likenesses).filter(|&(_, it)| Some(it) == best).map(|(file, _)| file).collect();
        for &file in files.iter().filter(|_| path.is_absolute() && real.is_some()) {
            found[file as usize] = Some(path.to_owned());
        }
        files
    }
}

/// The lines of a source file, ready for a terminal. There are none if it cannot be read.
pub fn lines_of(path: &Path) -> Vec<String> {
    let is_source = |real: &PathBuf| {
        real.extension()
            .is_some_and(|ending| SOURCE_ENDINGS.iter().any(|known| ending.eq_ignore_ascii_case(known)))
            && real.metadata().is_ok_and(|file| file.is_file() && file.len() <= MAX_SOURCE_SIZE)
    };
    let bytes = path.canonicalize().ok().filter(is_source).and_then(|real| std::fs::read(real).ok());
    let text = String::from_utf8_lossy(bytes.as_deref().unwrap_or_default());
    text.trim_start_matches('\u{feff}').lines().map(stockade_inspect::text::printable).collect()
}
