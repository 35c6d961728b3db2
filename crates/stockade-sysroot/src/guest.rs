//! Our own sources, and the directives in their comments. `guest/README.md` explains those.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::files::{self, Key};

/// The content of `guest/`, read once.
pub struct GuestTree {
    files: Vec<GuestFile>,
    by_file_name: HashMap<String, String>,
}

pub struct GuestFile {
    /// The path below `guest/`.
    pub name: String,
    pub path: PathBuf,
    pub text: String,
}

impl GuestTree {
    pub fn read(root: &Path) -> Result<Self> {
        let mut tree = Self { files: Vec::new(), by_file_name: HashMap::new() };
        for name in files::list(root)? {
            let path = root.join(&name);
            let text = fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
            let keys = tree.by_file_name.entry(file_name(&name).into()).or_default();
            keys.push_str(&format!("{name} {}\n", Key::of(&text)));
            tree.files.push(GuestFile { name, path, text: String::from_utf8_lossy(&text).into_owned() });
        }
        Ok(tree)
    }

    pub fn key(&self) -> Key {
        self.key_of_namesakes(self.files.iter().map(|file| file.name.as_str()))
    }

    /// Covers each of our files that is named like one of `paths`, whatever its folder. So the key of a
    /// source's includes also changes when a new header of ours comes to shadow one of them.
    pub fn key_of_namesakes<'a>(&self, paths: impl Iterator<Item = &'a str>) -> Key {
        let keys = paths.filter_map(|path| self.by_file_name.get(file_name(path)));
        Key::of(keys.map(String::as_str).collect::<String>())
    }

    /// The files below `folder`, each with the rest of its name.
    pub fn below<'a>(&'a self, folder: &'a str) -> impl Iterator<Item = (&'a str, &'a GuestFile)> {
        self.files.iter().filter_map(move |file| Some((file.name.strip_prefix(folder)?, file)))
    }
}

impl GuestFile {
    /// The words of all lines that start with `// NAME: `.
    pub fn directive<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        let value = move |line: &'a str| line.strip_prefix("// ")?.strip_prefix(name)?.strip_prefix(": ");
        self.text.lines().filter_map(value).flat_map(str::split_whitespace)
    }
}

fn file_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}
