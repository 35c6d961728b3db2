//! `stockade doctor`: finds each part of the installation, then builds and runs a guest in each language.

use std::path::PathBuf;
use std::process::ExitCode;

use stockade::{Compiler, Error, Isolate, Module, Result};
use stockade_toolchain::{Cache, Installation};

use crate::{failure, print_with};

/// Each exits with [`TRIAL_STATUS`] if all is well.
const TRIALS: [(&str, &str, &str); 3] = [
    ("C", "trial.c", "#include <dirent.h>\nint main(void) { return opendir(\"/granted\") ? 42 : 1; }"),
    (
        "C++",
        "trial.cpp",
        "#include <new>\nint main() { try { throw 42; } catch (int status) { return status; } }",
    ),
    ("Rust", "trial.rs", "fn main() { std::process::exit(42) }"),
];
const TRIAL_STATUS: u8 = 42;

pub fn examine() -> Result<ExitCode> {
    let installation = Installation::find()?;
    let place = |path: stockade_toolchain::Result<PathBuf>| Ok(path?.display().to_string());
    let cache = Cache::from_environment()?.writable_folder().map(PathBuf::from);
    let mut findings = vec![
        ("compiler", place(installation.compiler())),
        ("sysroot", place(installation.sysroot_id().map(|_| installation.sysroot()))),
        ("clang", place(installation.llvm_tool("clang"))),
        ("llvm-ar", place(installation.llvm_tool("llvm-ar"))),
    ];
    if findings.iter().all(|(_, finding)| finding.is_ok()) {
        for (language, name, source) in TRIALS {
            findings.push(match installation.rust_tool("rustc") {
                Err(cause) if language == "Rust" => (language, Ok(format!("not tried, because {cause}"))),
                _ => (language, try_guest(&installation, name, source)),
            });
        }
    }
    findings.push((
        "cache",
        place(cache).map_err(|cause: Error| failure(format!("{cause}, or set STOCKADE_CACHE"))),
    ));
    let status = print_with(|output| {
        findings.iter().try_for_each(|(part, finding)| match finding {
            Ok(detail) => writeln!(output, "ok      {part}: {detail}"),
            Err(cause) => writeln!(output, "FAILED  {part}: {cause}"),
        })
    })?;
    match findings.iter().filter(|(_, finding)| finding.is_err()).map(|(part, _)| *part).collect::<Vec<_>>() {
        failed if failed.is_empty() => Ok(status),
        failed => Err(failure(format!("the installation needs mending: {}", failed.join(", ")))),
    }
}

fn try_guest(installation: &Installation, name: &str, source: &str) -> Result<String> {
    let image = Compiler::new().stream(name, source.as_bytes(), None)?.without_cache().compile()?;
    let processor = image.processor();
    let grant = stockade::FolderGrant {
        host: installation.sysroot(),
        guest: Some("/granted".into()),
        access: stockade::Access::ReadOnly,
    };
    match Isolate::builder(&Module::new(image)?).folder(&grant).build()?.run(&[name])? {
        TRIAL_STATUS => Ok(format!("compiles for {processor}, verifies and runs")),
        status => Err(failure(format!(
            "the guest exited with {status}; check that Linux is 6.1 or later, and run `make build` again"
        ))),
    }
}
