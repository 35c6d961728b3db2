//! Runs `bindings/node/bench`, which times calls from Node beside koffi.

use std::process::Command;

use anyhow::{Result, ensure};
use stockade_bench::{Project, output_of};

use crate::Settings;

pub fn names() -> Vec<&'static str> {
    vec!["node-calls"]
}

pub fn run(project: &Project, _: &[&str], settings: &Settings) -> Result<()> {
    let (sources, folder) = (project.root.join("bindings/node/bench"), project.root.join("target/bench"));
    std::fs::create_dir_all(&folder)?;
    let native = folder.join("node-calls.so");
    let mut clang = project.llvm_tool("clang")?;
    clang
        .args(["-O2", "-march=native", "-shared", "-fPIC"])
        .arg(sources.join("calls.c"))
        .arg("-o")
        .arg(&native);
    output_of(&mut clang)?;
    let status = Command::new("node")
        .arg(sources.join("calls.mjs"))
        .arg(native)
        .arg(settings.rounds.to_string())
        .status()?;
    ensure!(status.success(), "the Node benchmarks failed");
    Ok(())
}
