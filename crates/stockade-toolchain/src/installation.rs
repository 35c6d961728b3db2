//! Where the compiler, the sysroot and the front ends are.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;
use std::{env, fs};

use crate::{Error, Language, Result};

const LLVM_VERSION: u32 = 22;

/// The script that builds the tools of this source, and their folder. `build.rs` says when they are known.
const SOURCE_TOOLS: Option<(&str, &str)> =
    match (option_env!("STOCKADE_TOOLS_SCRIPT"), option_env!("STOCKADE_TOOLS_HOME")) {
        (Some(script), Some(home)) => Some((script, home)),
        _ => None,
    };

/// The folder `lib/stockade`.
#[derive(Clone, Debug)]
pub struct Installation {
    home: PathBuf,
}

impl Installation {
    /// Takes the first of these:
    /// 1. `STOCKADE_HOME`;
    /// 2. the tools of the source, if this is a Cargo dependency or came from `cargo install`;
    /// 3. the nearest above the executable or shared library that holds this code;
    /// 4. the tools of that source, after building them;
    /// 5. the nearest above the `stockade` on the path, which serves hosts with the static library.
    pub fn find() -> Result<Self> {
        if let Some(home) = variable("STOCKADE_HOME") {
            let home = std::path::absolute(&home).map_err(Error::file("find", home.as_ref()))?;
            return Ok(Self { home });
        }
        let of_source = SOURCE_TOOLS.map(|(script, home)| (Path::new(script), Self { home: home.into() }));
        if let Some((_, built)) = of_source.as_ref().filter(|(_, tools)| tools.sysroot_id().is_ok()) {
            return Ok(built.clone());
        }
        let own_file = own_file()?;
        match (Self::above(own_file), of_source) {
            (Some(found), _) => Ok(found),
            (None, Some((script, unbuilt))) if script.exists() => unbuilt.build_with(script),
            (None, _) => on_path("stockade")
                .and_then(|command| Self::above(&command.canonicalize().ok()?))
                .ok_or_else(|| Error::NotInstalled(own_file.into())),
        }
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
        let linked = existing(self.home.join("llvm/bin").join(name)).ok();
        linked.or_else(|| on_path(&versioned)).ok_or_else(|| llvm_missing(versioned))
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

    fn above(file: &Path) -> Option<Self> {
        let mut homes = file.ancestors().map(|folder| folder.join("lib/stockade"));
        homes.find(|home| home.is_dir()).map(|home| Self { home })
    }

    /// The script shows its progress on standard error, for it takes minutes.
    fn build_with(self, script: &Path) -> Result<Self> {
        let status = Command::new(script).arg(&self.home).stdin(Stdio::null()).status();
        let is_built = status.map_err(Error::file("start", script))?.success();
        if is_built { Ok(self) } else { Err(Error::ToolsNotBuilt(self.home)) }
    }
}

/// The error for a part of LLVM that the machine lacks.
pub(crate) fn llvm_missing(name: String) -> Error {
    let remedy = format!("run `sudo apt-get install clang-{LLVM_VERSION} llvm-{LLVM_VERSION}`");
    Error::ToolMissing { name, remedy }
}

/// The value of an environment variable, unless it is unset or empty.
pub(crate) fn variable(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

pub(crate) fn own_executable() -> Result<PathBuf> {
    env::current_exe().map_err(Error::file("read", "/proc/self/exe".as_ref()))
}

pub(crate) fn joined(first: impl Into<OsString>, second: impl AsRef<OsStr>) -> OsString {
    let mut text = first.into();
    text.push(second);
    text
}

/// The executable or shared library that holds this code. `dladdr` would give the name that it was
/// loaded by, which may be relative to an earlier working folder.
fn own_file() -> Result<&'static Path> {
    static FILE: OnceLock<PathBuf> = OnceLock::new();
    if let Some(file) = FILE.get() {
        return Ok(file);
    }
    let path = Path::new("/proc/self/maps");
    let maps = fs::read(path).map_err(Error::file("read", path))?;
    let file = maps.split(|&byte| byte == b'\n').find_map(|line| {
        let (fields, name) = line.split_at(line.iter().position(|&byte| byte == b'/')?);
        let mut bounds =
            str::from_utf8(fields).ok()?.split(['-', ' ']).map(|hex| usize::from_str_radix(hex, 16));
        let range = bounds.next()?.ok()?..bounds.next()?.ok()?;
        range.contains(&(own_file as *const ()).addr()).then(|| OsStr::from_bytes(name).into())
    });
    let file = file.map_or_else(own_executable, Ok)?;
    Ok(FILE.get_or_init(|| file))
}

fn existing(path: PathBuf) -> Result<PathBuf> {
    if path.is_file() { Ok(path) } else { Err(Error::PartMissing(path)) }
}

/// Joining an absolute `program` gives that path itself.
fn on_path(program: impl AsRef<Path>) -> Option<PathBuf> {
    let folders = variable("PATH").unwrap_or_else(|| "/usr/bin".into());
    env::split_paths(&folders).map(|folder| folder.join(&program)).find(|path| path.is_file())
}
