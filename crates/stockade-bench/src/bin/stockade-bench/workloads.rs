//! The programs in `bench/`, and how each is built.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use stockade_bench::{Project, c_files, output_of};

/// Workloads that are judged together, with their targets as ratios of native time.
pub struct Group {
    pub title: &'static str,
    pub highest_mean: f64,
    pub highest_single: f64,
    pub workloads: &'static [Workload],
}

pub const GROUPS: &[Group] = &[
    Group {
        title: "C libraries",
        highest_mean: 1.10,
        highest_single: 1.30,
        workloads: &[
            Workload::alone("kernels.c"),
            Workload { driver: "lua.c", library: &["lua-src/lua-5.4.9"], flags: &[] },
            Workload { driver: "sqlite.c", library: &["libsqlite3-sys/sqlite3/sqlite3.c"], flags: &[] },
            Workload { driver: "zlib.c", library: &["libz-sys/src/zlib"], flags: &["-DHAVE_UNISTD_H"] },
            Workload {
                driver: "zstd.c",
                library: &[
                    "zstd-sys/zstd/lib",
                    "zstd-sys/zstd/lib/common",
                    "zstd-sys/zstd/lib/compress",
                    "zstd-sys/zstd/lib/decompress",
                ],
                // Its one assembly file has no bitcode, so both builds take the C version.
                flags: &["-DZSTD_DISABLE_ASM"],
            },
        ],
    },
    Group {
        title: "Languages and system",
        highest_mean: 1.15,
        highest_single: 1.50,
        workloads: &[
            Workload::alone("containers.cpp"),
            Workload::alone("collections.rs"),
            Workload::alone("throwing.cpp"),
            Workload::alone("threads.c"),
            Workload::alone("files.c"),
            Workload::alone("syscalls.c"),
        ],
    },
];

pub struct Workload {
    /// A file in `bench/`.
    driver: &'static str,
    /// C files in `target/sources`, or folders of them. The headers beside them can be included.
    library: &'static [&'static str],
    flags: &'static [&'static str],
}

#[derive(Clone, Copy, PartialEq)]
pub enum Variant {
    Plain,
    /// `--checked` for an image, and AddressSanitizer for a native build.
    Checked,
    /// `--debug` for an image, and `-O0 -g` for a native build.
    Debug,
}

/// The command that compiles and links sources in the language of `file`, as one optimised whole.
pub fn native_compiler(project: &Project, file: &str, level: u8, variant: Variant) -> Result<Command> {
    const CLANG_FLAGS: [&str; 5] = ["-march=native", "-flto", "-fuse-ld=lld", "-Wall", "-Werror"];
    const RUSTC_FLAGS: [&str; 3] = ["-Ctarget-cpu=native", "-Clto=fat", "-Ccodegen-units=1"];
    let is_sanitized = variant == Variant::Checked;
    if file.ends_with(".rs") {
        let mut command = project.rustc()?;
        command.arg("--edition=2024").arg(format!("-Copt-level={level}")).args(RUSTC_FLAGS);
        if is_sanitized {
            // The option is unstable, and a stable toolchain has no runtime for it, so clang links its own.
            command.env("RUSTC_BOOTSTRAP", "1").args(["-Zsanitizer=address", "-Zexternal-clangrt"]);
            command.args(["-Cunsafe-allow-abi-mismatch=sanitizer", "-Clink-arg=-fsanitize=address"]);
            command.arg(format!("-Clinker={}", project.llvm_tool("clang")?.get_program().display()));
        }
        return Ok(command);
    }
    let mut command = project.llvm_tool(if file.ends_with(".cpp") { "clang++" } else { "clang" })?;
    command.arg(format!("-O{level}")).args(CLANG_FLAGS).args(is_sanitized.then_some("-fsanitize=address"));
    if file.ends_with(".cpp") {
        // The system's shared libc++ may be older than its headers.
        command.args(["-stdlib=libc++", "-static-libstdc++", "-l:libc++abi.a"]);
    } else {
        command.arg("-lm");
    }
    Ok(command)
}

impl Workload {
    pub const fn alone(driver: &'static str) -> Self {
        Self { driver, library: &[], flags: &[] }
    }

    pub fn name(&self) -> &'static str {
        self.driver.split_once('.').map_or(self.driver, |(name, _)| name)
    }

    /// Builds an image in `folder`. Stockade's own cache makes that quick when nothing has changed.
    pub fn build_image(&self, project: &Project, folder: &Path, variant: Variant) -> Result<PathBuf> {
        let image = self.path(folder, variant).with_extension("stk");
        let mut command = project.stockade(&folder.join("cache"));
        command.arg("build").arg(format!("-O{}", self.level()));
        command.args((variant == Variant::Checked).then_some("--checked"));
        command.args((variant == Variant::Debug).then_some("--debug"));
        self.add_sources(project, command.arg("-o").arg(&image))?;
        output_of(&mut command)?;
        Ok(image)
    }

    /// Builds a native executable in `folder`, unless the same tool has built it from the same sources.
    pub fn build_native(&self, project: &Project, folder: &Path, variant: Variant) -> Result<PathBuf> {
        let is_debug = variant == Variant::Debug;
        let mut command =
            native_compiler(project, self.driver, if is_debug { 0 } else { self.level() }, variant)?;
        command.args(is_debug.then_some("-g"));
        let executable = self.path(folder, variant);
        self.add_sources(project, command.arg("-o").arg(&executable))?;

        let mut hasher = DefaultHasher::new();
        format!("{command:?}").hash(&mut hasher);
        output_of(Command::new(command.get_program()).arg("--version"))?.hash(&mut hasher);
        for file in [self.driver, "text.h", "sources/Cargo.lock"] {
            fs::read(project.root.join("bench").join(file))?.hash(&mut hasher);
        }
        let (stamp, fingerprint) = (executable.with_extension("stamp"), hasher.finish().to_string());
        if !executable.exists() || fs::read_to_string(&stamp).ok().as_ref() != Some(&fingerprint) {
            output_of(&mut command)?;
            fs::write(stamp, fingerprint)?;
        }
        Ok(executable)
    }

    fn level(&self) -> u8 {
        if self.driver.ends_with(".rs") { 3 } else { 2 }
    }

    fn path(&self, folder: &Path, variant: Variant) -> PathBuf {
        let ending = match variant {
            Variant::Plain => "",
            Variant::Checked => "-checked",
            Variant::Debug => "-debug",
        };
        folder.join(format!("{}{ending}", self.name()))
    }

    fn add_sources(&self, project: &Project, command: &mut Command) -> Result<()> {
        let mut sources = vec![project.root.join("bench").join(self.driver)];
        for part in self.library {
            let mut path = project.root.join("target/sources").join(part);
            if part.ends_with(".c") {
                sources.push(path.clone());
                path.pop();
            } else {
                sources.extend(c_files(&path)?);
            }
            command.arg("-I").arg(path);
        }
        command.args(self.flags).args(sources);
        Ok(())
    }
}
