//! Sorts the command line of `cc` into what is for clang and what is for the linker.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use stockade_image::Checks;

use crate::input::{extension, is_assembly_name};
use crate::installation::joined;
use crate::{Error, Language, Result};

/// Flags for clang whose value is the next argument.
const TAKES_VALUE: &[&str] = &[
    "--param",
    "--serialize-diagnostics",
    "--sysroot",
    "-B",
    "-D",
    "-I",
    "-MF",
    "-MJ",
    "-MQ",
    "-MT",
    "-U",
    "-Xassembler",
    "-Xclang",
    "-Xpreprocessor",
    "-idirafter",
    "-imacros",
    "-include",
    "-include-pch",
    "-iprefix",
    "-iquote",
    "-isysroot",
    "-isystem",
    "-iwithprefix",
    "-iwithprefixbefore",
    "-mllvm",
    "-target",
];

/// Flags about native linking that mean nothing for an image.
const WITHOUT_EFFECT: &[&str] = &[
    "-no-pie",
    "-nodefaultlibs",
    "-nostartfiles",
    "-nostdlib",
    "-nostdlib++",
    "-pie",
    "-rdynamic",
    "-s",
    "-shared-libgcc",
    "-static-libgcc",
    "-static-libstdc++",
    "-static-pie",
];
const PREFIXES_WITHOUT_EFFECT: &[&str] = &["-fuse-ld=", "--ld-path=", "-stdlib=", "-rtlib=", "-unwindlib="];

const STOPS_BEFORE_COMPILING: &[&str] = &["-E", "-M", "-MM", "-###"];
const STOPS_BEFORE_LINKING: &[&str] = &["-c", "-S", "-fsyntax-only", "--precompile"];
const QUESTIONS: &[&str] = &["--version", "--help", "-dumpversion", "-dumpfullversion", "-dumpmachine"];

const MAX_RESPONSE_FILE_DEPTH: usize = 16;

#[derive(Debug, Default)]
pub(super) struct Arguments {
    pub(super) stage: Stage,
    /// For clang, without inputs and output.
    pub(super) flags: Vec<OsString>,
    /// In the order given, which matters to the linker.
    pub(super) operands: Vec<Operand>,
    pub(super) output: Option<PathBuf>,
    /// The value of `-march=`.
    pub(super) processor: Option<String>,
    pub(super) optimisation_level: Option<u8>,
    pub(super) checks: Checks,
}

/// The last step to take.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Stage {
    /// Print a fact about the compiler.
    Answer,
    Preprocess,
    Compile,
    #[default]
    Link,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Operand {
    Source(Source),
    /// An argument as `ld` would get it: a flag, its value, an object or a library.
    Linker(OsString),
}

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Source {
    pub(super) path: PathBuf,
    /// The value of `-x`.
    pub(super) language: Option<String>,
}

impl Arguments {
    pub(super) fn parse(arguments: &[OsString]) -> Result<Self> {
        let mut parsed = Self::default();
        let mut language = None;
        let mut arguments = expand_response_files(arguments, 0)?.into_iter();
        while let Some(argument) = arguments.next() {
            let text = argument.to_string_lossy().into_owned();
            let missing = || Error::Usage(format!("{text} needs a value"));
            // The value of a flag that is `length` bytes long: the rest of it, or else the next argument.
            let mut value = |length: usize| match &argument.as_bytes()[length..] {
                [] => arguments.next().ok_or_else(missing),
                attached => Ok(OsStr::from_bytes(attached).to_owned()),
            };
            match text.as_str() {
                "-Xlinker" => parsed.for_linker([value(text.len())?]),
                "-z" | "-u" | "-e" | "-T" | "-rpath" => {
                    parsed.for_linker([argument.clone(), value(text.len())?])
                }
                "-shared" | "-static" | "-r" => parsed.for_linker([argument]),
                "--checked" => parsed.checks = parsed.checks.max(Checks::Memory),
                "--leaks" => parsed.checks = Checks::MemoryAndLeaks,
                "--cpu" => parsed.for_clang(joined("-march=", value(text.len())?)),
                flag if TAKES_VALUE.contains(&flag) => {
                    parsed.flags.extend([argument.clone(), value(text.len())?])
                }
                flag if WITHOUT_EFFECT.contains(&flag) => {}
                flag if PREFIXES_WITHOUT_EFFECT.iter().any(|prefix| flag.starts_with(prefix)) => {}
                flag if flag.starts_with("--cpu=") => {
                    parsed.for_clang(joined("-march=", value("--cpu=".len())?))
                }
                flag if flag.starts_with("-o") => parsed.output = Some(value(2)?.into()),
                flag if flag.starts_with("-x") => {
                    language = Some(value(2)?.to_string_lossy().into_owned()).filter(|name| name != "none");
                }
                flag if flag.starts_with("-l") || flag.starts_with("-L") => {
                    parsed.for_linker([joined(&flag[..2], value(2)?)]);
                }
                flag if flag.starts_with("-Wl,") => {
                    let parts = argument.as_bytes().split(|&byte| byte == b',').skip(1);
                    let parts: Vec<_> = parts.map(|part| OsStr::from_bytes(part).to_owned()).collect();
                    parsed.for_linker(expand_response_files(&parts, 0)?);
                }
                flag if flag.starts_with('-') && flag != "-" => parsed.for_clang(argument),
                _ if language.is_some() || is_source_name(argument.as_ref()) => {
                    let source = Source { path: argument.into(), language: language.clone() };
                    parsed.operands.push(Operand::Source(source));
                }
                _ => parsed.for_linker([argument]),
            }
        }
        if parsed.operands.is_empty() {
            parsed.stage = Stage::Answer;
        } else if parsed.sources().any(Source::is_header) {
            parsed.stage = parsed.stage.min(Stage::Compile);
        }
        Ok(parsed)
    }

    pub(super) fn sources(&self) -> impl Iterator<Item = &Source> {
        self.operands.iter().filter_map(|operand| match operand {
            Operand::Source(source) => Some(source),
            Operand::Linker(_) => None,
        })
    }

    fn for_linker(&mut self, arguments: impl IntoIterator<Item = OsString>) {
        self.operands.extend(arguments.into_iter().filter(|text| !text.is_empty()).map(Operand::Linker));
    }

    fn for_clang(&mut self, flag: OsString) {
        let text = &*flag.to_string_lossy();
        if let Some(processor) = text.strip_prefix("-march=") {
            self.processor = Some(processor.to_owned());
        } else if let Some(level) = text.strip_prefix("-O") {
            self.optimisation_level = Some(optimisation_level(level));
        } else if QUESTIONS.contains(&text) || text.trim_start_matches('-').starts_with("print-") {
            self.stage = Stage::Answer;
        } else if STOPS_BEFORE_COMPILING.contains(&text) {
            self.stage = self.stage.min(Stage::Preprocess);
        } else if STOPS_BEFORE_LINKING.contains(&text) {
            self.stage = self.stage.min(Stage::Compile);
        }
        self.flags.push(flag);
    }
}

impl Source {
    pub(super) fn is_assembly(&self) -> bool {
        self.language.as_ref().map_or(is_assembly_name(&self.path), |name| name.starts_with("assembler"))
    }

    pub(super) fn is_cxx(&self, driver: Language) -> bool {
        match &self.language {
            Some(name) => name.contains("c++"),
            None => {
                driver == Language::Cxx
                    || Language::of_name(&self.path) == Some(Language::Cxx)
                    || matches!(extension(&self.path).as_str(), "hh" | "hpp" | "hxx" | "cppm")
            }
        }
    }

    pub(super) fn is_header(&self) -> bool {
        self.language.as_ref().map_or(is_header_name(&self.path), |name| name.ends_with("-header"))
    }
}

/// From what follows `-O`.
pub(super) fn optimisation_level(level: &str) -> u8 {
    match level {
        "0" => 0,
        "" | "1" | "g" => 1,
        "2" | "s" | "z" => 2,
        _ => 3,
    }
}

fn is_source_name(path: &Path) -> bool {
    let is_for_clang = Language::of_name(path).is_some_and(|language| language != Language::Rust);
    path == "-" || is_for_clang || is_assembly_name(path) || is_header_name(path) || extension(path) == "cppm"
}

fn is_header_name(path: &Path) -> bool {
    matches!(extension(path).as_str(), "h" | "hh" | "hpp" | "hxx")
}

/// Replaces each `@FILE` by the words in it.
fn expand_response_files(arguments: &[OsString], depth: usize) -> Result<Vec<OsString>> {
    let mut expanded = Vec::new();
    for argument in arguments {
        let path = argument.as_bytes().strip_prefix(b"@").map(|path| Path::new(OsStr::from_bytes(path)));
        let Some((path, Ok(text))) = path.map(|path| (path, fs::read(path))) else {
            expanded.push(argument.clone());
            continue;
        };
        let invalid = |cause| Error::Usage(format!("the response file {} {cause}", path.display()));
        if depth == MAX_RESPONSE_FILE_DEPTH {
            return Err(invalid("includes itself"));
        }
        let text: Vec<u8> = text.into_iter().filter(|&byte| byte != b'\r').collect();
        let words = shlex::bytes::split(&text).ok_or_else(|| invalid("has a quote that is never closed"))?;
        let words: Vec<_> = words.into_iter().map(OsString::from_vec).collect();
        expanded.extend(expand_response_files(&words, depth + 1)?);
    }
    Ok(expanded)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Arguments {
        Arguments::parse(&line.split(' ').map(OsString::from).collect::<Vec<_>>()).unwrap()
    }

    #[test]
    fn keeps_the_order_of_sources_and_linker_arguments() {
        let parsed = parse("-include a.h -L lib a.o -x c b -x none -Wl,-z,now -l m -Os -pie -oout");
        let linker = |text: &str| Operand::Linker(text.into());
        let source = Operand::Source(Source { path: "b".into(), language: Some("c".into()) });
        let expected = [linker("-Llib"), linker("a.o"), source, linker("-z"), linker("now"), linker("-lm")];
        assert_eq!(parsed.operands, expected);
        assert_eq!(parsed.flags, ["-include", "a.h", "-Os"]);
        assert_eq!((parsed.output, parsed.optimisation_level), (Some("out".into()), Some(2)));
    }

    #[test]
    fn stops_at_the_earliest_stage_asked_for() {
        let lines = ["-v", "--version a.c", "-c -E a.c", "-MD -c a.c", "a.h", "-MD a.c", "-Wl,--version"];
        let expected = [
            Stage::Answer,
            Stage::Answer,
            Stage::Preprocess,
            Stage::Compile,
            Stage::Compile,
            Stage::Link,
            Stage::Link,
        ];
        assert_eq!(lines.map(|line| parse(line).stage), expected);
    }
}
