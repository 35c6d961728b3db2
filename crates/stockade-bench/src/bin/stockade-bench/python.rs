//! Runs `bench/python`, which times calls from Python beside its peers.

use std::process::Command;

use anyhow::{Result, ensure};
use stockade_bench::Project;

use crate::Settings;

pub fn names() -> Vec<&'static str> {
    vec!["python-calls"]
}

pub fn run(project: &Project, _: &[&str], settings: &Settings) -> Result<()> {
    let status = Command::new(project.root.join("target/python/venv/bin/python"))
        .arg(project.root.join("bench/python/calls.py"))
        .arg(project.llvm_tool("clang")?.get_program())
        .arg(format!("--rounds={}", settings.rounds))
        .status()?;
    ensure!(status.success(), "the Python benchmarks failed");
    Ok(())
}
