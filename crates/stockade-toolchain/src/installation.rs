//! Where the compiler, the sysroot and the front ends are.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::{Error, Language, Result};

const LLVM_VERSION: u32 = 22;

/// The folder `lib/stockade`.
#[derive(Clone, Debug)]
pub struct Installation {
    home: PathBuf,
}

impl Installation {
    /// Takes `STOCKADE_HOME`, or else looks in each folder above the running executable.
    pub fn find() -> Result<Self> {
        if let Some(home) = variable("STOCKADE_HOME") {
            let home = std::path::absolute(&home).map_err(Error::file("find", home.as_ref()))?;
            return Ok(Self { home });
        }
        let executable = own_executable()?;
        let home =
            executable.ancestors().map(|folder| folder.join("lib/stockade")).find(|home| home.is_dir());
        home.map(|home| Self { home }).ok_or(Error::NotInstalled(executable))
    }

    /// The folder itself.
    pub fn home(&self) -> &Path {
        &self.home
    }

    /// The executable that makes images of bitcode.
    pub fn compiler(&self) -> Result<PathBuf> {
        existing(self.home.join("stockade-compiler"))
    }

    /// The guest's headers and libraries.
    pub fn sysroot(&self) -> PathBuf {
        self.home.join("sysroot")
    }

    /// A hash of the sysroot's contents.
    pub fn sysroot_id(&self) -> Result<String> {
        let path = existing(self.sysroot().join("id"))?;
        Ok(fs::read_to_string(&path).map_err(Error::file("read", &path))?.trim().to_owned())
    }

    /// A program such as `clang` or `llvm-ar`, from the LLVM that the compiler was built with.
    pub fn llvm_tool(&self, name: &str) -> Result<PathBuf> {
        let versioned = format!("{name}-{LLVM_VERSION}");
        existing(self.home.join("llvm/bin").join(name)).ok().or_else(|| on_path(&versioned)).ok_or_else(
            || {
                let remedy = format!("run `sudo apt-get install clang-{LLVM_VERSION} llvm-{LLVM_VERSION}`");
                Error::ToolMissing { name: versioned, remedy }
            },
        )
    }

    /// `rustc` or `cargo`: the one that `RUSTC` or `CARGO` names, or else the one on the path.
    pub fn rust_tool(&self, name: &str) -> Result<PathBuf> {
        on_path(variable(&name.to_uppercase()).unwrap_or_else(|| name.into())).ok_or_else(|| {
            Error::ToolMissing { name: name.into(), remedy: "get Rust from https://rustup.rs".into() }
        })
    }

    /// The flags that make clang compile `language` for the guest. The user's own come after them.
    pub(crate) fn clang_flags(&self, language: Language) -> Vec<OsString> {
        let sysroot = self.sysroot();
        let configuration = sysroot.join(if language == Language::Cxx { "c++.cfg" } else { "c.cfg" });
        let mut flags = vec![
            "--no-default-config".into(),
            joined("--config=", configuration),
            // The output must not depend on where Stockade is installed.
            joined(joined("-ffile-prefix-map=", sysroot), "=/sysroot"),
        ];
        if language == Language::C {
            // An access through null must fault, not vanish.
            flags.push("-fno-delete-null-pointer-checks".into());
        }
        flags
    }
}

/// The value of an environment variable, unless it is unset or empty.
pub(crate) fn variable(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

pub(crate) fn own_executable() -> Result<PathBuf> {
    env::current_exe().map_err(Error::file("read", "/proc/self/exe".as_ref()))
}

pub(crate) fn joined(first: impl Into<OsString>, second: impl AsRef<std::ffi::OsStr>) -> OsString {
    let mut text = first.into();
    text.push(second);
    text
}

fn existing(path: PathBuf) -> Result<PathBuf> {
    if path.is_file() { Ok(path) } else { Err(Error::PartMissing(path)) }
}

/// Joining an absolute `program` gives that path itself.
fn on_path(program: impl AsRef<Path>) -> Option<PathBuf> {
    let folders = variable("PATH").unwrap_or_else(|| "/usr/bin".into());
    env::split_paths(&folders).map(|folder| folder.join(&program)).find(|path| path.is_file())
}
