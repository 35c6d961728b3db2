//! Cargo cannot install or depend on another package's executable. So where Cargo alone builds Stockade,
//! this records the source and the place of its compiler and sysroot, for `installation.rs`.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

const SCRIPT: &str = "scripts/build-tools.sh";

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-env-changed=XDG_DATA_HOME");
    let package = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default());
    let Some(source) = package.ancestors().nth(2).filter(|source| source.join(SCRIPT).is_file()) else {
        return;
    };
    let is_fetched = source.join(".cargo-ok").exists();
    // Cargo names a file from the root of the workspace that it builds.
    let is_own_workspace = Path::new(file!()).starts_with("crates/stockade-toolchain");
    let home = match (is_fetched, is_own_workspace) {
        (true, _) => data_folder(source),
        (false, false) => Some(source.join("target/lib/stockade")),
        // These executables lie below their tools, or go into packages, which must not name the source.
        (false, true) => None,
    };
    let Some(home) = home else { return };
    let script = source.join(SCRIPT);
    println!("cargo::rustc-env=STOCKADE_TOOLS_SCRIPT={}", script.display());
    println!("cargo::rustc-env=STOCKADE_TOOLS_HOME={}", home.display());

    // Now is when the user expects to wait. A host that only runs images needs no LLVM, so this may fail.
    if is_fetched && env::var_os("STOCKADE_HOME").is_none() {
        let status = Command::new(script).arg(home).status();
        if !status.is_ok_and(|status| status.success()) {
            println!("cargo::warning=Stockade's compiler is not built yet; the first compile will say why");
        }
    }
}

/// One for each commit, after which Cargo names `source`. All of a user's projects share it.
fn data_folder(source: &Path) -> Option<PathBuf> {
    let chosen = env::var_os("XDG_DATA_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    let data = chosen.or_else(|| Some(env::home_dir()?.join(".local/share")))?;
    Some(data.join("stockade").join(source.file_name()?))
}
