//! GCC's `gcc.c-torture/execute`, as the bitcode of a plain clang. Each program checks itself.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use stockade_bench::{Project, c_files, output_of};

use crate::Settings;
use crate::case::{Case, native_output};

/// Where Debian's `gcc-12-source` puts its archive.
const ARCHIVE_FOLDER: &str = "/usr/src/gcc-12";

/// Flags that a test may ask for, and that change the meaning of its source.
const MEANINGFUL_FLAGS: [&str; 7] =
    ["-std=", "-fwrapv", "-fno-strict-", "-fgnu89-inline", "-fno-builtin", "-fsigned-", "-fno-common"];

pub fn cases(folder: &Path, settings: &Settings) -> Result<Vec<Case>> {
    let root = unpack(folder)?;
    let level = settings.level;
    let mut cases = Vec::new();
    for part in ["", "ieee", "builtins"] {
        for source in c_files(&root.join(part))? {
            let name = source.strip_prefix(&root)?.with_extension("").display().to_string();
            if name.ends_with("-lib") {
                continue;
            }
            let mut sources = vec![source];
            if part == "builtins" {
                sources.extend([root.join(format!("{name}-lib.c")), root.join("builtins/lib/main.c")]);
            }
            let mut arguments: Vec<_> =
                (1..sources.len()).map(|index| format!("--extra-module={index}.bc")).collect();
            arguments.push("0.bc".into());
            cases.push(Case {
                name: format!("torture/{name}"),
                folder: folder.join(format!("O{level}/{name}")),
                arguments,
                prepare: Box::new(move |project, folder| prepare(project, folder, &sources, level)),
            });
        }
    }
    Ok(cases)
}

fn unpack(folder: &Path) -> Result<PathBuf> {
    let (root, partial) = (folder.join("source"), folder.join("source.partial"));
    if !root.exists() {
        let entries = fs::read_dir(ARCHIVE_FOLDER).into_iter().flatten().flatten();
        let archive = entries
            .filter(|entry| entry.file_name().to_string_lossy().starts_with("gcc-"))
            .last()
            .context("GCC's source is missing; run `make conformance`, which installs gcc-12-source")?;
        fs::create_dir_all(&partial)?;
        let members = ["--strip-components=5", "--wildcards", "*/gcc/testsuite/gcc.c-torture/execute"];
        output_of(Command::new("tar").arg("-xf").arg(archive.path()).args(members).current_dir(&partial))?;
        fs::rename(partial, &root)?;
    }
    Ok(root)
}

fn prepare(project: &Project, folder: &Path, sources: &[PathBuf], level: u8) -> Result<Result<String>> {
    let text = String::from_utf8_lossy(&fs::read(&sources[0])?).into_owned();
    let requested = text
        .lines()
        .filter(|line| line.contains("dg-options") || line.contains("dg-additional-options"))
        .flat_map(|line| line.split([' ', '"']))
        .filter(|word| MEANINGFUL_FLAGS.iter().any(|flag| word.starts_with(flag)));
    let level = format!("-O{level}");
    let mut link = project.llvm_tool("clang")?;
    for (index, source) in sources.iter().enumerate() {
        let bitcode = folder.join(format!("{index}.bc"));
        let mut clang = project.llvm_tool("clang")?;
        // Much of the suite is older than C99, which clang takes for errors unless told otherwise.
        clang.args([&level, "-Wno-everything", "-c", "-emit-llvm"]).args(requested.clone());
        if let Err(error) = output_of(clang.arg(source).arg("-o").arg(&bitcode)) {
            return Ok(Err(error));
        }
        link.arg(bitcode);
    }
    Ok(native_output(link.arg(level), folder, "20s"))
}
