//! Compiles each source file to bitcode.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};

use crate::files::{self, Key, Stamp};
use crate::guest::GuestTree;
use crate::options::Options;
use crate::recipe::Object;

/// One source file, and how it becomes bitcode.
#[derive(Clone, Debug)]
pub struct Unit {
    pub source: PathBuf,
    pub tool: Tool,
    /// Patterns of the only symbols to keep visible. All stay if there is none.
    pub exports: Vec<String>,
    /// The bitcode.
    pub output: PathBuf,
}

#[derive(Clone, Debug)]
pub enum Tool {
    Clang { flags: Vec<String> },
    Zig { executable: PathBuf },
}

/// Brings the bitcode of `objects` up to date. `tools` covers the compilers and the pinned sources.
pub fn compile(options: &Options, guest: &GuestTree, tools: Key, objects: &[&Object]) -> Result<()> {
    let key = |unit: &Unit| {
        let includes = fs::read_to_string(unit.dependency_file()).unwrap_or_default();
        Key::of(format!("{tools} {unit:?} {}", guest.key_of_namesakes(includes.split_whitespace())))
    };
    let units = objects.iter().filter(|object| !object.is_instrumented()).flat_map(|object| &object.units);
    let stale: Vec<_> = units.filter(|unit| !Stamp::beside(&unit.output).holds(key(unit))).collect();
    files::in_parallel("compiling", &stale, |unit| {
        let stamp = Stamp::beside(&unit.output);
        stamp.clear()?;
        files::remove(&unit.output)?;
        unit.compile(options).with_context(|| unit.source.display().to_string())?;
        stamp.record(key(unit))
    })
}

impl Unit {
    fn compile(&self, options: &Options) -> Result<()> {
        match &self.tool {
            Tool::Clang { flags } => {
                let mut clang = Command::new(options.llvm.join("clang"));
                clang.args(["-c", "-O2", "-flto", "-fno-pic", "-fno-stack-protector", "-fexceptions"]);
                for root in [&options.work, &options.guest] {
                    clang.arg(format!("-ffile-prefix-map={}/=", root.display()));
                }
                clang.args(flags).args(["-MD", "-MF"]).arg(self.dependency_file());
                files::run(clang.arg(&self.source).arg("-o").arg(&self.output))?;
            }
            Tool::Zig { executable } => {
                let cache = options.work.join("zig-cache");
                let mut zig = Command::new(executable);
                zig.args(["build-obj", "-target", "x86_64-linux-gnu", "-mcpu", "x86_64", "-OReleaseFast"]);
                zig.args(["-fllvm", "-fstrip", "-fno-builtin", "-fno-compiler-rt", "-fno-emit-bin"]);
                zig.arg("--cache-dir").arg(&cache).arg("--global-cache-dir").arg(&cache);
                files::run(zig.arg(format!("-femit-llvm-bc={}", self.output.display())).arg(&self.source))?;
            }
        }
        if !self.exports.is_empty() {
            let mut opt = Command::new(options.llvm.join("opt"));
            opt.args(["-mtriple=x86_64-unknown-linux-gnu", "-passes=internalize,lto-pre-link<O2>"]);
            opt.arg(format!("-internalize-public-api-list={}", self.exports.join(",")));
            files::run(opt.arg(&self.output).arg("-o").arg(&self.output))?;
        }
        Ok(())
    }

    fn dependency_file(&self) -> PathBuf {
        self.output.with_extension("d")
    }
}
