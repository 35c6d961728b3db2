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

impl Workload {
    const fn alone(driver: &'static str) -> Self {
        Self { driver, library: &[], flags: &[] }
    }

    pub fn name(&self) -> &'static str {
        self.driver.split_once('.').map_or(self.driver, |(name, _)| name)
    }

    /// Builds an image in `folder`. Stockade's own cache makes that quick when nothing has changed.
    pub fn build_image(&self, project: &Project, folder: &Path) -> Result<PathBuf> {
        let image = folder.join(self.name()).with_extension("stk");
        let mut command = project.stockade(&folder.join("cache"));
        command.arg("build").arg(if self.driver.ends_with(".rs") { "-O3" } else { "-O2" });
        self.add_sources(project, command.arg("-o").arg(&image))?;
        output_of(&mut command)?;
        Ok(image)
    }

    /// Builds a native executable in `folder`, unless the same tool has built it from the same sources.
    pub fn build_native(&self, project: &Project, folder: &Path) -> Result<PathBuf> {
        const CLANG_FLAGS: [&str; 6] = ["-O2", "-march=native", "-flto", "-fuse-ld=lld", "-Wall", "-Werror"];
        let mut command;
        if self.driver.ends_with(".rs") {
            command = project.rustc()?;
            command.args([
                "--edition=2024",
                "-Copt-level=3",
                "-Ctarget-cpu=native",
                "-Clto=fat",
                "-Ccodegen-units=1",
            ]);
        } else if self.driver.ends_with(".cpp") {
            command = project.llvm_tool("clang++")?;
            // The system's shared libc++ may be older than its headers.
            command.args(CLANG_FLAGS).args(["-stdlib=libc++", "-static-libstdc++", "-l:libc++abi.a"]);
        } else {
            command = project.llvm_tool("clang")?;
            command.args(CLANG_FLAGS).arg("-lm");
        }
        let executable = folder.join(self.name());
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
