//! Random programs from Csmith, run from source. Each prints a checksum of its variables.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::SystemTime;

use anyhow::{Result, bail};
use stockade_bench::{Project, output_of};

use crate::Settings;
use crate::case::{Case, native_output};

const PROGRAMS: u64 = 1000;
/// About one program in eight never ends, so each case has several seeds to try.
const SEEDS_PER_CASE: u64 = 20;
const COMPILE_ARGUMENTS: [&str; 3] = ["-Wno-everything", "-I/usr/include/csmith", "program.c"];

pub fn cases(folder: &Path, settings: &Settings) -> Result<Vec<Case>> {
    let record = folder.join("first-seed");
    let first_seed = match settings.seed.or_else(|| fs::read_to_string(&record).ok()?.parse().ok()) {
        Some(seed) => seed,
        None => u64::from(SystemTime::UNIX_EPOCH.elapsed()?.subsec_nanos()),
    };
    fs::write(record, first_seed.to_string())?;
    let case = |index| {
        let seed = first_seed.wrapping_add(index * SEEDS_PER_CASE);
        Case {
            name: format!("csmith/{seed}"),
            folder: folder.join(seed.to_string()),
            arguments: COMPILE_ARGUMENTS.map(String::from).into(),
            prepare: Box::new(move |project, folder| generate(project, folder, seed).map(Ok)),
        }
    };
    Ok((0..PROGRAMS).map(case).collect())
}

/// Writes the first program from `first_seed` on that ends natively, and returns its output.
fn generate(project: &Project, folder: &Path, first_seed: u64) -> Result<String> {
    for attempt in 0..SEEDS_PER_CASE {
        let seed = first_seed.wrapping_add(attempt).to_string();
        output_of(
            Command::new("csmith").args(["--seed", &seed, "--output", "program.c"]).current_dir(folder),
        )?;
        let mut clang = project.llvm_tool("clang")?;
        if let Ok(output) = native_output(clang.arg("-O0").args(COMPILE_ARGUMENTS), folder, "1s") {
            return Ok(output);
        }
    }
    bail!("none of {SEEDS_PER_CASE} programs builds and ends natively; is libcsmith-dev installed?")
}
