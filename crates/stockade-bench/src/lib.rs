//! What `make bench` and `make conformance` share: where things are, and how to run a tool.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use stockade_toolchain::Installation;

/// The checkout, and the tools that were built from it.
pub struct Project {
    /// The top folder of the checkout.
    pub root: PathBuf,
    installation: Installation,
    stockade: PathBuf,
}

impl Project {
    /// Uses the `stockade` command that lies beside the running executable.
    pub fn find() -> Result<Self> {
        let stockade = std::env::current_exe()?.with_file_name("stockade");
        ensure!(stockade.is_file(), "{} is missing; run `make build`", stockade.display());
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize()?;
        Ok(Self { root, installation: Installation::find()?, stockade })
    }

    /// The `stockade` command, with its cache in `cache` and not in the user's.
    pub fn stockade(&self, cache: &Path) -> Command {
        let mut command = Command::new(&self.stockade);
        command.env("STOCKADE_CACHE", cache);
        command
    }

    /// A program such as `clang`, from the LLVM that Stockade uses.
    pub fn llvm_tool(&self, name: &str) -> Result<Command> {
        Ok(Command::new(self.installation.llvm_tool(name)?))
    }

    /// The Rust compiler that Stockade uses.
    pub fn rustc(&self) -> Result<Command> {
        Ok(Command::new(self.installation.rust_tool("rustc")?))
    }
}

/// Runs `command` and returns what it printed. A failure is an error that quotes its messages.
pub fn output_of(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output = command.output().with_context(|| format!("cannot start {program}"))?;
    let messages = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{program} failed ({}): {}", output.status, messages.trim_end());
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// The C files in `folder`, in order.
pub fn c_files(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in folder.read_dir().with_context(|| format!("cannot list {}", folder.display()))? {
        files.push(entry?.path());
    }
    files.retain(|file| file.extension().is_some_and(|extension| extension == "c"));
    files.sort();
    Ok(files)
}
