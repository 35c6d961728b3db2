//! Runs `bench/embedding`, a package of its own because it alone needs Wasmtime.

use std::process::Command;

use anyhow::{Result, ensure};
use stockade_bench::Project;

use crate::Settings;

pub fn names() -> Vec<&'static str> {
    vec!["crossings", "scaling", "density", "leaks"]
}

pub fn run(project: &Project, rows: &[&str], _: &Settings) -> Result<()> {
    let status = Command::new(env!("CARGO"))
        .current_dir(&project.root)
        .args([
            "run",
            "--release",
            "--manifest-path=bench/embedding/Cargo.toml",
            "--target-dir=target/embedding",
            "--",
        ])
        .args(rows)
        .status()?;
    ensure!(status.success(), "the embedding benchmarks failed");
    Ok(())
}
