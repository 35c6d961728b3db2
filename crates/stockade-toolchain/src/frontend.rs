//! One source to bitcode, by clang or rustc.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::SystemTime;

use crate::dependencies::{self, Dependencies};
use crate::installation::{joined, variable};
use crate::{Error, Input, Installation, Language, Options, Result, debug_flags, process};

/// The flags that add a folder to the search for headers, with the folder attached or next.
const SEARCH_FLAGS: [&str; 5] = ["-I", "-iquote", "-isystem", "-idirafter", "--embed-dir="];

/// A library's host learns its types and constants from these.
pub(crate) const LIBRARY_FLAGS: [&str; 3] = ["-g", "-fstandalone-debug", "-fdebug-macro"];

/// A checked image needs lines for its reports, and code from which no faulty access was optimised away.
pub(crate) const CHECKED_CLANG_FLAGS: [&str; 4] =
    ["-gline-tables-only", "-fdebug-info-for-profiling", "-Xclang", "-disable-llvm-passes"];
pub(crate) const CHECKED_RUSTC_FLAGS: [&str; 2] = ["-Cdebuginfo=line-tables-only", "-Cno-prepopulate-passes"];

/// The compile of one source.
pub(crate) struct Frontend<'a> {
    pub(crate) installation: &'a Installation,
    pub(crate) options: &'a Options,
    pub(crate) source: &'a Input,
    /// Whether `main` may be somewhere else.
    pub(crate) is_part: bool,
}

pub(crate) struct Translation {
    pub(crate) bitcode: Vec<u8>,
    pub(crate) warnings: String,
    /// `None` if they cannot be known, and the result must not be cached.
    pub(crate) dependencies: Option<Dependencies>,
}

impl Frontend<'_> {
    /// The executable that does the work.
    pub(crate) fn tool(&self) -> Result<PathBuf> {
        match self.source.language {
            Language::Rust => self.installation.rust_tool("rustc"),
            _ => self.installation.llvm_tool("clang"),
        }
    }

    /// Compiles, with its files in the empty folder `scratch`.
    pub(crate) fn run(&self, scratch: &Path) -> Result<Translation> {
        let start = SystemTime::now();
        // These are the names that rustc picks.
        let [bitcode, rule] =
            ["bc", "d"].map(|ending| scratch.join(crate_name(&self.source.name)).with_extension(ending));
        let is_rust = self.source.language == Language::Rust;
        let mut dependencies = Dependencies::default();
        let output = if is_rust {
            let rustc = real_rustc(self.installation)?;
            record_choice_of(&rustc, &mut dependencies);
            self.run_rustc(&rustc, scratch)?
        } else {
            let run = |flags| self.run_on_source(self.clang(scratch, &bitcode, &rule, flags)?, scratch);
            let guess = debug_flags::guess(self.options, self.source);
            let output = run(guess)?;
            debug_flags::correct(guess, &fs::read(&bitcode).unwrap_or_default()).map_or(Ok(output), run)?
        };
        let (tool, input) = (if is_rust { "rustc" } else { "clang" }, self.source.name.display().to_string());
        let diagnostics = process::diagnostics(&output);
        match output.status.code() {
            Some(0) => {}
            Some(1) => return Err(Error::Source { tool, input, diagnostics }),
            _ => return Err(process::crash(tool, input, &output)),
        }
        let files = fs::read(&rule).ok().map(|rule| dependencies::prerequisites(&rule));
        let is_known = files.and_then(|files| self.record(&files, start, &mut dependencies)).is_some();
        Ok(Translation {
            bitcode: fs::read(&bitcode).map_err(Error::file("read the bitcode for", &self.source.name))?,
            warnings: diagnostics,
            dependencies: is_known.then_some(dependencies),
        })
    }

    fn clang(&self, scratch: &Path, bitcode: &Path, rule: &Path, debug_flags: &[&str]) -> Result<Command> {
        let is_cxx = self.source.language == Language::Cxx;
        // One command line can serve sources in both languages.
        let applies = |flag: &&OsString| {
            let standard = flag.as_bytes().strip_prefix(b"-std=");
            standard.is_none_or(|standard| standard.contains(&b'+') == is_cxx)
        };
        let mut command = process::isolated_command(&self.tool()?, scratch);
        command
            .args(self.installation.clang_flags(self.source.language))
            .arg(format!("-O{}", self.options.optimisation_level))
            .arg(format!("-march={}", self.options.processor))
            .args(["-ffile-compilation-dir=.", "-fno-crash-diagnostics", "-Qunused-arguments"])
            .args(CHECKED_CLANG_FLAGS.iter().filter(|_| self.options.is_checked()))
            .args(debug_flags)
            .args(LIBRARY_FLAGS.iter().filter(|_| self.options.describes_types()))
            .args(debug_flags::for_imports(self.options))
            .args(self.options.flags.iter().filter(applies))
            .args(["-flto=full", "-c", "-MD", "-MT", "bitcode", "-MF"])
            .args([rule, "-o".as_ref(), bitcode])
            .args(["-x", if is_cxx { "c++" } else { "c" }]);
        Ok(command)
    }

    fn run_rustc(&self, rustc: &Path, scratch: &Path) -> Result<Output> {
        let guest_crate = self.guest_crate(rustc, scratch)?;
        let run_as = |crate_type| {
            let mut command = process::isolated_command(rustc, scratch);
            command
                .args(["--crate-type", crate_type, "--crate-name", &crate_name(&self.source.name)])
                .args(["--edition", &self.options.edition])
                .arg(format!("-Copt-level={}", self.options.optimisation_level))
                .arg(format!("-Ctarget-cpu={}", self.options.processor))
                // rustc takes `std` in only when it links, so let it link with a program that does nothing.
                .args(["-Clto=fat", "-Ccodegen-units=1", "-Clinker-plugin-lto", "-Clinker=/bin/true"])
                .args(["-Cpanic=unwind", "--emit=link,llvm-bc,dep-info"])
                .arg(joined("--out-dir=", scratch))
                .args(&guest_crate)
                .args(CHECKED_RUSTC_FLAGS.iter().filter(|_| self.options.is_checked()))
                // Less would leave out the names of inlined functions. Most of the time goes to `std` anyway.
                .args(self.options.flags.iter().all(|flag| flag != "-g0").then_some("-Cdebuginfo=2"));
            if let Ok(folder) = std::env::current_dir() {
                command.arg(joined(joined("--remap-path-prefix=", folder), "=."));
            }
            self.run_on_source(command, scratch)
        };
        if !self.options.uses_main() {
            return run_as("cdylib");
        }
        let output = run_as("bin")?;
        let lacks_main = !output.status.success() && process::diagnostics(&output).contains("error[E0601]");
        if lacks_main && self.is_part { run_as("cdylib") } else { Ok(output) }
    }

    /// Builds the sysroot's crate for a source that names it, and returns the flag that supplies it.
    fn guest_crate(&self, rustc: &Path, scratch: &Path) -> Result<Option<OsString>> {
        const NAME: &str = "stockade_guest";
        if !self.source.bytes.windows(NAME.len()).any(|word| word == NAME.as_bytes()) {
            return Ok(None);
        }
        let (sysroot, library) = (self.installation.sysroot(), scratch.join(format!("lib{NAME}.rlib")));
        let mut command = process::isolated_command(rustc, scratch);
        command
            .args(["--crate-type", "rlib", "--crate-name", NAME, "--edition", "2024", "-Copt-level=2", "-o"])
            .args([&library, &sysroot.join("include/stockade/guest.rs")])
            .arg(joined(joined("--remap-path-prefix=", &sysroot), "=sysroot"));
        let output = process::run(&mut command)?;
        if !output.status.success() {
            return Err(process::crash("rustc", NAME.into(), &output));
        }
        Ok(Some(joined(format!("--extern={NAME}="), library)))
    }

    fn run_on_source(&self, mut command: Command, scratch: &Path) -> Result<Output> {
        let name = &self.source.name;
        if !self.source.is_file {
            let copy = scratch.join("source");
            let file = fs::write(&copy, &self.source.bytes).and_then(|()| File::open(&copy));
            command.arg("-").stdin(file.map_err(Error::file("write", &copy))?);
        } else if matches!(name.as_os_str().as_bytes(), [b'-' | b'@', ..]) {
            command.arg(Path::new(".").join(name));
        } else {
            command.arg(name);
        }
        process::run(&mut command)
    }

    /// Adds the `files` that the compile read, and each place where another file would have been preferred.
    fn record(&self, files: &[PathBuf], start: SystemTime, dependencies: &mut Dependencies) -> Option<()> {
        let source = self.source;
        // The source is part of the key, so it only has to be the one that the tool saw.
        if source.is_file && dependencies::read_if_unchanged(&source.name, start)? != source.bytes {
            return None;
        }
        let installed = [
            self.installation.sysroot(),
            fs::canonicalize(self.tool().ok()?).ok()?.parent()?.parent()?.join("lib/clang"),
        ];
        let mut folders = search_folders(&self.options.flags);
        folders.extend([PathBuf::new(), source.name.parent()?.to_owned()]);
        let mut names = BTreeSet::from_iter(dependencies::probed_names(&source.bytes)?);
        for file in files.iter().filter(|&file| !source.is_file || *file != source.name) {
            if installed.iter().any(|folder| file.starts_with(folder)) {
                names.insert(installed_header_name(file));
            } else {
                names.extend(dependencies::probed_names(&dependencies.add_file(file, start)?)?);
                folders.insert(file.parent()?.to_owned());
            }
        }
        if source.language != Language::Rust {
            // A header may have been asked for by its path below any of the folders.
            let below = |file: &PathBuf| {
                folders
                    .iter()
                    .filter_map(|folder| file.strip_prefix(folder).ok().map(PathBuf::from))
                    .collect::<Vec<_>>()
            };
            names.extend(
                files
                    .iter()
                    .filter(|&file| *file != source.name)
                    .flat_map(below)
                    .filter(|name| name.is_relative()),
            );
            dependencies.add_lookups(&folders, &names, start)?;
        }
        Some(())
    }
}

/// The `rustc` on the path is usually a proxy, which needs the user's environment.
pub(crate) fn real_rustc(installation: &Installation) -> Result<PathBuf> {
    let output = process::run(Command::new(installation.rust_tool("rustc")?).args(["--print", "sysroot"]))?;
    if !output.status.success() {
        return Err(Error::Refused(format!("rustc does not start:\n{}", process::diagnostics(&output))));
    }
    Ok(Path::new(OsStr::from_bytes(output.stdout.trim_ascii_end())).join("bin/rustc"))
}

/// Adds the files by which the proxy picked `rustc`.
fn record_choice_of(rustc: &Path, dependencies: &mut Dependencies) {
    dependencies.add_stamp(rustc);
    let rustup =
        variable("RUSTUP_HOME").map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(".rustup")));
    dependencies.add_stamp(&rustup.unwrap_or_default().join("settings.toml"));
    let depth = std::env::current_dir().map_or(0, |folder| folder.components().count());
    for folder in (0..depth).map(|levels| PathBuf::from("../".repeat(levels))) {
        dependencies.add_stamp(&folder.join("rust-toolchain"));
        dependencies.add_stamp(&folder.join("rust-toolchain.toml"));
    }
}

/// Without any leading `./`, as clang spells them in a dependency file.
fn search_folders(flags: &[OsString]) -> BTreeSet<PathBuf> {
    let mut folders = BTreeSet::new();
    let mut flags = flags.iter().map(|flag| flag.as_bytes());
    while let Some(flag) = flags.next() {
        let attached = SEARCH_FLAGS.iter().find_map(|name| flag.strip_prefix(name.as_bytes()));
        if let Some(folder) =
            attached.and_then(|folder| if folder.is_empty() { flags.next() } else { Some(folder) })
        {
            let folder = Path::new(OsStr::from_bytes(folder));
            folders.insert(folder.strip_prefix(".").unwrap_or(folder).to_owned());
        }
    }
    folders
}

/// What stands between the brackets of an `#include` that finds this header of the sysroot or of clang.
fn installed_header_name(header: &Path) -> PathBuf {
    let is_searched = |folder: &&Path| folder.ends_with("include") || folder.ends_with("c++/v1");
    let folder = header.ancestors().find(is_searched).unwrap_or(header);
    header.strip_prefix(folder).unwrap_or(header).to_owned()
}

/// rustc refuses names that a file may well have.
fn crate_name(file: &Path) -> String {
    let stem = file.file_stem().unwrap_or("main".as_ref()).to_string_lossy();
    stem.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}
