//! The commands and their options.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::{Args, CommandFactory, FromArgMatches, Parser, Subcommand, ValueEnum};
use stockade::{Error, Language, text};

use crate::spelling;

const BUILD_TOOLS_HELP: &str = "\
Stand-ins for build tools:
  cc, c++     Compile to bitcode and link images, as in CC=\"stockade cc\"
  ar, ranlib  Make archives of bitcode
  cargo       Build, run or test a Cargo project

The programs that these link can be executed directly. Their grants come from STOCKADE_OPTIONS.";

const CLANG_FLAGS_HELP: &str = "\
Flags for clang:
  -I FOLDER, -D NAME[=VALUE], -U NAME, -std=STANDARD, -f..., -W..., -m..., -g, -w, -pthread, -pedantic,
  -include FILE, -isystem FOLDER, -iquote FOLDER, -idirafter FOLDER";

/// Runs C, C++ and Rust in a sandbox, at native speed.
#[derive(Parser)]
#[command(name = "stockade", version, after_help = BUILD_TOOLS_HELP)]
struct CommandLine {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run a program: source, bitcode or an image
    #[command(after_help = CLANG_FLAGS_HELP, args_override_self = true)]
    Run(Run),
    /// Compile and link inputs into an image
    #[command(after_help = CLANG_FLAGS_HELP, args_override_self = true)]
    Build(Build),
    /// Call one function of a library, and print its result
    #[command(after_help = CLANG_FLAGS_HELP, args_override_self = true)]
    Call(Call),
    /// Write typed Rust wrappers for a library's exports
    #[command(after_help = CLANG_FLAGS_HELP, args_override_self = true)]
    Bindgen(Bindgen),
    /// Debug a program in the terminal, with gdb's commands
    #[command(after_help = CLANG_FLAGS_HELP, args_override_self = true)]
    Debug(Debug),
    /// Serve an editor's debugger: the Debug Adapter Protocol on standard input and output
    Dap,
    /// Check that an image's machine code keeps the sandbox's rules
    Verify(Verify),
    /// Show an image's sizes, processor features, functions and disassembly
    Inspect(Inspect),
    /// Check the installation, and say how to mend it
    Doctor,
}

#[derive(Args)]
pub struct Run {
    /// A .c, .cpp, .rs, .ll or .bc file, an archive, an image, or - for standard input
    pub program: PathBuf,
    /// For the guest: all that follows PROGRAM
    #[arg(value_name = "ARGS")]
    pub arguments: Vec<OsString>,
    /// The name that the guest sees as its own [default: PROGRAM]
    #[arg(long, value_name = "NAME", alias = "fake-argv0")]
    pub argv0: Option<OsString>,
    #[command(flatten, next_help_heading = "Grants and limits")]
    pub grants: Grants,
    #[command(flatten, next_help_heading = "Compiling")]
    pub compiling: Compiling,
}

#[derive(Args)]
pub struct Build {
    /// The image to write
    #[arg(short, long, value_name = "IMAGE")]
    pub output: PathBuf,
    /// Source, bitcode, archives or images, or - for standard input
    #[arg(required = true)]
    pub inputs: Vec<PathBuf>,
    /// Make a library: it needs no main, exports its visible symbols, and imports undefined functions
    #[arg(long, conflicts_with = "entry_function")]
    pub library: bool,
    /// Make a library that exports only these symbols; can be repeated, or be a list with commas
    #[arg(long, value_name = "NAME", value_delimiter = ',', conflicts_with = "entry_function")]
    pub export: Vec<String>,
    #[command(flatten, next_help_heading = "Compiling")]
    pub compiling: Compiling,
}

#[derive(Args)]
pub struct Call {
    /// A library: an image, source or bitcode
    pub image: PathBuf,
    /// An exported function, a packed function, or a variable to print
    pub function: String,
    /// Numbers, strings, constants, null, [lists] and {name: value}
    #[arg(value_name = "ARGS")]
    pub arguments: Vec<OsString>,
    #[command(flatten, next_help_heading = "Grants and limits")]
    pub grants: Grants,
    #[command(flatten, next_help_heading = "Compiling")]
    pub compiling: Compiling,
}

#[derive(Args)]
pub struct Bindgen {
    /// A library: an image, source or bitcode
    pub image: PathBuf,
    /// The file to write [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Write Python type stubs instead of Rust, as for a FILE that ends in .pyi or .py
    #[arg(long)]
    pub python: bool,
    #[command(flatten, next_help_heading = "Compiling")]
    pub compiling: Compiling,
}

#[derive(Args)]
pub struct Debug {
    /// Source, or bitcode or an image that has debug information
    #[arg(required_unless_present = "attach")]
    pub program: Option<PathBuf>,
    /// For the guest: all that follows PROGRAM
    #[arg(value_name = "ARGS")]
    pub arguments: Vec<OsString>,
    /// The name that the guest sees as its own [default: PROGRAM]
    #[arg(long, value_name = "NAME")]
    pub argv0: Option<OsString>,
    /// Attach to the isolate of a host that listens on this socket
    #[arg(long, value_name = "SOCKET", conflicts_with = "program")]
    pub attach: Option<PathBuf>,
    /// Run this command first; can be repeated
    #[arg(long = "ex", value_name = "COMMAND")]
    pub commands: Vec<String>,
    /// Leave after those commands
    #[arg(long)]
    pub batch: bool,
    #[command(flatten, next_help_heading = "Grants and limits")]
    pub grants: Grants,
    #[command(flatten, next_help_heading = "Compiling")]
    pub compiling: Compiling,
}

#[derive(Args)]
pub struct Verify {
    /// Judge bare machine code, as one function with no data
    #[arg(long)]
    pub raw: bool,
    /// The file to judge
    pub image: PathBuf,
}

#[derive(Args)]
pub struct Inspect {
    /// Show only this function; can be repeated
    #[arg(long, value_name = "NAME")]
    pub function: Vec<String>,
    /// Leave out the disassembly
    #[arg(long)]
    pub summary: bool,
    /// The file to show
    pub image: PathBuf,
}

/// All that `STOCKADE_OPTIONS` can hold.
#[derive(Parser)]
#[command(no_binary_name = true, disable_help_flag = true, args_override_self = true)]
pub struct EnvironmentOptions {
    #[command(flatten)]
    pub grants: Grants,
}

#[derive(Args)]
pub struct Grants {
    /// Grant a folder under its own path; HOST::GUEST renames it
    #[arg(long, value_name = "PATH")]
    pub dir: Vec<OsString>,
    /// Grant a folder to read only
    #[arg(long, value_name = "PATH")]
    pub read_only_dir: Vec<OsString>,
    /// Grant an environment variable, or set one
    #[arg(long, value_name = "NAME[=VALUE]")]
    pub env: Vec<OsString>,
    /// Grant TCP and UDP to or on an address, by number or by name
    #[arg(long, value_name = "ADDRESS[:PORT]")]
    pub net: Vec<String>,
    /// Grant a native function, which runs OUTSIDE the sandbox: 'libm.so.6:double cbrt(double)'
    #[arg(long, value_name = "LIB:PROTOTYPE")]
    pub allow_native: Vec<stockade::NativeGrant>,
    /// Stop the guest after a time such as 500ms, 1s or 2m
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    pub timeout: Option<Duration>,
    /// Make malloc return null beyond a size such as 64M
    #[arg(long, value_name = "SIZE", value_parser = stockade_toolchain::parse_size)]
    pub max_memory: Option<u64>,
    /// Print each system call, its result, and any grant that it lacked
    #[arg(long)]
    pub trace_syscalls: bool,
    /// If the guest crashes or times out, write the full report there as JSON
    #[arg(long, value_name = "FILE")]
    pub crash_report: Option<PathBuf>,
    /// Show where the time goes: as a table, or in a .json, .html, .pftrace or .folded file
    #[arg(long, value_name = "FILE", require_equals = true)]
    pub profile: Option<Option<PathBuf>>,
    /// Let Linux perf name the guest's functions
    #[arg(long)]
    pub perf_map: bool,
}

#[derive(Args)]
pub struct Compiling {
    /// The optimisation level, 0 to 3 [default: 2]
    #[arg(short = 'O', value_name = "LEVEL", value_parser = clap::value_parser!(u8).range(..=3))]
    pub optimisation_level: Option<u8>,
    /// The processor to compile for, such as x86-64-v3 [default: this machine's]
    #[arg(long, value_name = "NAME", aliases = ["march", "mcpu"])]
    pub cpu: Option<String>,
    /// Make a debug image: not optimised, and ready for a debugger to attach
    #[arg(long)]
    pub debug: bool,
    /// Trap at an access outside its object, a use after free or return, or a bad free
    #[arg(long)]
    pub checked: bool,
    /// As --checked, and list the unreachable heap blocks at exit
    #[arg(long)]
    pub leaks: bool,
    /// The edition of Rust sources [default: 2024]
    #[arg(long, value_name = "YEAR", value_parser = ["2015", "2018", "2021", "2024"], hide_possible_values = true)]
    pub edition: Option<String>,
    /// The language of sources whose names do not tell it
    #[arg(short = 'x', value_name = "LANGUAGE")]
    pub language: Option<LanguageName>,
    /// Run this function in place of main
    #[arg(long, value_name = "NAME")]
    pub entry_function: Option<String>,
    /// Take this function from the host, even in a program, and even if the C library has one
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    pub import: Vec<String>,
    /// Link another input: source, bitcode, an archive or an image
    #[arg(long, value_name = "FILE", aliases = ["extra-object", "extra-archive"])]
    pub extra_module: Vec<PathBuf>,
    /// Link bitcode libraries, by path or by name; a colon separates several
    #[arg(short, long, value_name = "LIBRARY")]
    pub lib: Vec<String>,
    /// Look for libraries in this folder
    #[arg(short = 'L', value_name = "FOLDER", value_delimiter = ':')]
    pub library_folders: Vec<PathBuf>,
    #[arg(long = spelling::CLANG_FLAG, hide = true)]
    pub clang_flags: Vec<OsString>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum LanguageName {
    C,
    #[value(name = "c++")]
    Cxx,
    Rust,
    Ir,
}

impl From<LanguageName> for Language {
    fn from(name: LanguageName) -> Self {
        match name {
            LanguageName::C => Self::C,
            LanguageName::Cxx => Self::Cxx,
            LanguageName::Rust => Self::Rust,
            LanguageName::Ir => Self::Llvm,
        }
    }
}

/// Reads all that follows the executable's name.
pub fn parse(arguments: &[OsString]) -> Result<Command, clap::Error> {
    let definition = CommandLine::command();
    let mut words = vec![OsString::from("stockade")];
    match arguments.split_first() {
        Some((name, rest)) if let Some(command) = definition.find_subcommand(name) => {
            words.push(name.clone());
            words.extend(spelling::normalise(command, rest));
        }
        _ => words.extend_from_slice(arguments),
    }
    Ok(CommandLine::from_arg_matches_mut(&mut definition.try_get_matches_from(words)?)?.command)
}

/// Prints the help that was asked for, or what is wrong with the command line.
pub fn report(mut usage: clap::Error) -> stockade::Result<ExitCode> {
    // This tip is to put `--` before a mistyped option, which would make it the program's name.
    usage.remove(clap::error::ContextKind::Suggested);
    let message = text::printable(&usage.to_string());
    if !usage.use_stderr() {
        return crate::print_with(|output| output.write_all(message.as_bytes()));
    }
    match message.trim_end().strip_prefix("error: ") {
        Some(cause) => crate::say(cause),
        None => crate::print_error_line(message.trim_end()),
    }
    Ok(Error::STATUS.into())
}

/// A bare number counts seconds, as it does for `timeout` and `sleep`.
fn parse_time(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let time = seconds.or_else(|| humantime::parse_duration(text).ok());
    time.filter(|time| !time.is_zero()).ok_or("write a time above zero, like 500ms, 1s or 2m")
}
