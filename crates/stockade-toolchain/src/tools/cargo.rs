//! `stockade cargo`: Cargo, with our wrappers around rustc and the C compiler.
//!
//! Cargo is told to cross-compile, though to the host's own target. That makes it build scripts and
//! macros apart from the program, and the wrappers leave those native.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{fs, io};

use stockade_image::Checks;

use super::{cc, replace_process};
use crate::frontend::CHECKED_RUSTC_FLAGS;
use crate::installation::{joined, own_executable, variable};
use crate::{Error, Installation, Language, Result, process};

pub(super) const RUSTC: &str = "cargo-rustc";
pub(super) const RUSTDOC: &str = "cargo-rustdoc";
pub(super) const CC: &str = "cargo-cc";
pub(super) const CXX: &str = "cargo-c++";

const TARGET: &str = "x86_64-unknown-linux-gnu";
/// Tells the wrappers where the linker is.
const LINKER_VARIABLE: &str = "STOCKADE_CARGO_LINKER";
/// Hands `--checked` or `--leaks` to the wrappers.
const CHECKS_VARIABLE: &str = "STOCKADE_CARGO_CHECKS";

pub(super) fn run(arguments: &[OsString]) -> Result<ExitCode> {
    let (checks, arguments) = &take_checks(arguments);
    if let Some(other) = values_of("--target", arguments).find(|&target| target != TARGET) {
        let other = other.display();
        return Err(Error::Usage(format!("a guest is built for {TARGET}, not {other}; leave out --target")));
    }
    let cargo = Installation::find()?.rust_tool("cargo")?;
    let mut command = Command::new(&cargo);
    command.args(arguments);
    if arguments.iter().all(|argument| argument.as_bytes().starts_with(b"-")) {
        return replace_process(&mut command);
    }
    let mut folder = target_folder(&cargo, arguments)?;
    folder.extend(checks.option().map(|option| option.trim_start_matches('-')));
    let tools = folder.join("tools");
    let tool = |name: &str| link_to_self(&tools, name).map_err(Error::file("write in", &tools));
    command
        .env("CARGO_BUILD_TARGET", TARGET)
        .env(CHECKS_VARIABLE, checks.option().unwrap_or_default())
        .env("CARGO_TARGET_DIR", &folder)
        .env("RUSTC_WRAPPER", tool(RUSTC)?)
        .env("RUSTDOC", tool(RUSTDOC)?)
        .env(LINKER_VARIABLE, tool("cc")?)
        .env(format!("CC_{TARGET}"), tool(CC)?)
        .env(format!("CXX_{TARGET}"), tool(CXX)?);
    if variable("PKG_CONFIG_LIBDIR").is_none() {
        // The host's libraries are machine code. A crate that finds none builds its own copy.
        command.env(format!("PKG_CONFIG_LIBDIR_{TARGET}"), &tools);
    }
    replace_process(&mut command)
}

/// The first argument is the real rustc.
pub(super) fn run_rustc(arguments: &[OsString]) -> Result<ExitCode> {
    let (rustc, arguments) =
        arguments.split_first().ok_or_else(|| Error::Usage("rustc is not named".into()))?;
    run_rust_tool(rustc.as_ref(), arguments)
}

pub(super) fn run_rustdoc(arguments: &[OsString]) -> Result<ExitCode> {
    run_rust_tool("rustdoc".as_ref(), arguments)
}

/// A build script compiles C either for the guest, or for another build script.
pub(super) fn run_cc(language: Language, arguments: &[OsString]) -> Result<ExitCode> {
    if variable("OUT_DIR").is_none_or(|folder| Path::new(&folder).iter().any(|part| part == TARGET)) {
        return cc::run(language, &[arguments, variable(CHECKS_VARIABLE).as_slice()].concat());
    }
    replace_process(Command::new(if language == Language::Cxx { "c++" } else { "cc" }).args(arguments))
}

fn run_rust_tool(program: &Path, arguments: &[OsString]) -> Result<ExitCode> {
    let mut command = Command::new(program);
    let expanded: Vec<_> = arguments.iter().flat_map(expand_argument_file).collect();
    if values_of("--target", &expanded).next().is_none() {
        return replace_process(command.args(arguments));
    }
    // The project's own flags can name another processor, but not another linker.
    command.arg("-Ctarget-cpu=native").args(arguments).args(["-Clinker-plugin-lto", "-Clinker-flavor=gcc"]);
    command.arg(joined("-Clinker=", variable(LINKER_VARIABLE).unwrap_or_else(|| "stockade-cc".into())));
    if let Some(option) = variable(CHECKS_VARIABLE) {
        let [lines, unoptimised] = CHECKED_RUSTC_FLAGS;
        let has_lines = expanded.iter().any(|argument| argument.as_bytes().starts_with(b"debuginfo="));
        command.args((!has_lines).then_some(lines)).arg(unoptimised).arg(joined("-Clink-arg=", option));
        // Cargo would have the linker drop the lines from a release build.
        command.arg("-Cstrip=none");
    }
    let is_test = expanded.iter().any(|argument| argument == "--test");
    let crate_types: Vec<_> = values_of("--crate-type", &expanded).collect();
    let is_final = |crate_type: &&OsStr| ["bin", "cdylib", "staticlib"].iter().any(|name| crate_type == name);
    if crate_types.iter().any(|&crate_type| crate_type == "cdylib") {
        // A library's host needs its types.
        command.arg("-Cdebuginfo=2");
    }
    if is_test || (!crate_types.is_empty() && crate_types.iter().all(is_final)) {
        // Only rustc knows which of its libraries' symbols must stay though nothing names them.
        command.args(["-Cembed-bitcode=yes", "-Clto=fat"]);
    }
    replace_process(&mut command)
}

/// Returns what our own options ask for, and Cargo's arguments.
fn take_checks(arguments: &[OsString]) -> (Checks, Vec<OsString>) {
    let (own, programs) =
        arguments.split_at(arguments.iter().take_while(|&argument| argument != "--").count());
    let [checked, leaks] =
        ["--checked", "--leaks"].map(|option| own.iter().any(|argument| argument == option));
    let cargos = own.iter().filter(|&argument| argument != "--checked" && argument != "--leaks");
    (Checks::of(checked, leaks), cargos.chain(programs).cloned().collect())
}

/// Cargo moves a very long command line into a file, with one argument on each line.
fn expand_argument_file(argument: &OsString) -> Vec<OsString> {
    match argument.as_bytes().strip_prefix(b"@").map(|path| fs::read_to_string(OsStr::from_bytes(path))) {
        Some(Ok(text)) => text.lines().map(OsString::from).collect(),
        _ => vec![argument.clone()],
    }
}

/// The values of `FLAG VALUE` and `FLAG=VALUE`, up to any `--`.
fn values_of<'a>(flag: &'a str, arguments: &'a [OsString]) -> impl Iterator<Item = &'a OsStr> {
    let own = arguments.iter().take_while(|&argument| argument != "--");
    own.enumerate().filter_map(move |(index, argument)| {
        match argument.as_bytes().strip_prefix(flag.as_bytes())? {
            [] => arguments.get(index + 1).map(OsString::as_os_str),
            [b'=', value @ ..] => Some(OsStr::from_bytes(value)),
            _ => None,
        }
    })
}

/// Cargo cannot tell a native build from ours, so ours has a folder of its own.
fn target_folder(cargo: &Path, arguments: &[OsString]) -> Result<PathBuf> {
    let chosen = values_of("--target-dir", arguments).last().map(PathBuf::from);
    if let Some(folder) = chosen.or_else(|| Some(Path::new(&variable("CARGO_TARGET_DIR")?).join("stockade")))
    {
        return std::path::absolute(&folder).map_err(Error::file("find", &folder));
    }
    let mut command = Command::new(cargo);
    command.args(["locate-project", "--workspace", "--message-format=plain"]);
    command.args(values_of("--manifest-path", arguments).map(|path| joined("--manifest-path=", path)));
    let output = process::run(&mut command)?;
    if !output.status.success() {
        return Err(Error::Refused(process::diagnostics(&output)));
    }
    Ok(Path::new(OsStr::from_bytes(output.stdout.trim_ascii_end())).with_file_name("target/stockade"))
}

/// Cargo names each tool by one path, with no arguments.
fn link_to_self(folder: &Path, name: &str) -> io::Result<PathBuf> {
    let (link, executable) =
        (folder.join(format!("stockade-{name}")), own_executable().map_err(io::Error::other)?);
    if fs::read_link(&link).ok().as_ref() != Some(&executable) {
        fs::create_dir_all(folder)?;
        tempfile::Builder::new()
            .make_in(folder, |path| std::os::unix::fs::symlink(&executable, path))?
            .persist(&link)?;
    }
    Ok(link)
}
