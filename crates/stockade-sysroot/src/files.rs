//! Content keys, stamps, child processes and the parallel loop that the steps share.

use std::fmt;
use std::fs::{self, File};
use std::io::{ErrorKind, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;

use anyhow::{Context, Result, ensure};
use walkdir::WalkDir;

/// A hash of content.
#[derive(Clone, Copy, Debug)]
pub struct Key(blake3::Hash);

impl Key {
    pub fn of(content: impl AsRef<[u8]>) -> Self {
        Self(blake3::hash(content.as_ref()))
    }

    pub fn of_file(path: &Path) -> Result<Self> {
        let hash = |file| Ok(Self(blake3::Hasher::new().update_reader(file)?.finalize()));
        File::open(path).and_then(hash).with_context(|| format!("cannot read {}", path.display()))
    }
}

impl fmt::Display for Key {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// Remembers the key of the inputs from which a file or folder was made.
pub struct Stamp {
    product: PathBuf,
    path: PathBuf,
}

impl Stamp {
    pub fn beside(product: &Path) -> Self {
        Self { product: product.into(), path: product.with_added_extension("key") }
    }

    /// Whether the product exists and was made from `key`.
    pub fn holds(&self, key: Key) -> bool {
        self.product.exists() && fs::read_to_string(&self.path).is_ok_and(|text| text == key.to_string())
    }

    /// Call this before touching the product, so that an interrupted step is done again.
    pub fn clear(&self) -> Result<()> {
        create_parent(&self.path)?;
        remove(&self.path)
    }

    pub fn record(&self, key: Key) -> Result<()> {
        write_atomically(&self.path, key.to_string())
    }
}

/// The files below `root`, relative to it and sorted.
pub fn list(root: &Path) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in WalkDir::new(root).sort_by_file_name() {
        let entry = entry?;
        if entry.file_type().is_file() {
            names.push(entry.path().strip_prefix(root)?.to_string_lossy().into_owned());
        }
    }
    Ok(names)
}

pub fn create_parent(path: &Path) -> Result<()> {
    let parent = path.parent().context("a file needs a folder")?;
    fs::create_dir_all(parent).with_context(|| format!("cannot create {}", parent.display()))
}

/// Readers of the sysroot take no lock, so they must never see half a file.
pub fn write_atomically(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    create_parent(path)?;
    let partial = path.with_added_extension("partial");
    fs::write(&partial, content)
        .and_then(|()| fs::rename(&partial, path))
        .with_context(|| format!("cannot write {}", path.display()))
}

/// Removes a file or folder, if there is one.
pub fn remove(path: &Path) -> Result<()> {
    match if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) } {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        result => result.with_context(|| format!("cannot remove {}", path.display())),
    }
}

/// Runs `command` and returns its output. A failure carries the command's own message.
pub fn run(command: &mut Command) -> Result<Vec<u8>> {
    let program = command.get_program().to_string_lossy().into_owned();
    let output = command.output().with_context(|| format!("cannot run {program}"))?;
    let message = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{program} failed ({}):\n{}", output.status, message.trim_end());
    Ok(output.stdout)
}

/// Does `job` for each item on all processors. It goes on past failures, and prints each.
pub fn in_parallel<T: Sync>(verb: &str, items: &[T], job: impl Fn(&T) -> Result<()> + Sync) -> Result<()> {
    if items.is_empty() {
        return Ok(());
    }
    eprintln!("sysroot: {verb} {} files", items.len());
    let (next, failures) = (AtomicUsize::new(0), AtomicUsize::new(0));
    let work = || {
        loop {
            let index = next.fetch_add(1, Relaxed);
            let Some(item) = items.get(index) else { break };
            if std::io::stderr().is_terminal() {
                eprint!("{index}/{}\r", items.len());
            }
            if let Err(error) = job(item) {
                eprintln!("{error:#}");
                failures.fetch_add(1, Relaxed);
            }
        }
    };
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(work);
        }
    });
    let failures = failures.into_inner();
    ensure!(failures == 0, "{verb} failed for {failures} of {} files", items.len());
    Ok(())
}
