//! `stockade cc` and `stockade c++`: objects hold bitcode, and programs are images.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSection, ObjectSymbol, SectionKind};
use stockade_image::Checks;
use stockade_image::abi::CHECKED_ATTRIBUTE;

use super::cc_arguments::{Arguments, Operand, Source, Stage};
use super::{linker, object_file, replace_process};
use crate::frontend::CHECKED_CLANG_FLAGS;
use crate::frontend::LIBRARY_FLAGS;
use crate::input::looks_like_llvm_text;
use crate::{Cache, Error, Installation, Language, Options, Result, parallel};

/// The macros by which libraries that always build their assembly files are told to use C instead.
const PORTABLE_CODE_MACROS: [&str; 1] = ["-DZSTD_DISABLE_ASM"];

pub(super) fn run(language: Language, arguments: &[OsString]) -> Result<ExitCode> {
    let arguments = Arguments::parse(arguments)?;
    let driver = Driver { installation: Installation::find()?, language, arguments: &arguments };
    let sources: Vec<_> = arguments.sources().collect();
    let succeeded = match arguments.stage {
        Stage::Link => driver.compile_and_link()?,
        _ if arguments.stage == Stage::Answer || sources.is_empty() => return driver.leave_to_clang(),
        _ if sources.len() > 1 && arguments.output.is_some() => {
            return Err(Error::Usage(
                "-o names one file, but there are several sources; compile them one by one".into(),
            ));
        }
        _ => sources.iter().try_fold(true, |all, source| Ok(driver.compile_only(source)? && all))?,
    };
    Ok(if succeeded { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

struct Driver<'a> {
    installation: Installation,
    /// Whether this is `cc` or `c++`.
    language: Language,
    arguments: &'a Arguments,
}

impl Driver<'_> {
    /// Returns whether clang accepted every source. It reports their errors itself.
    fn compile_and_link(&self) -> Result<bool> {
        let scratch = Cache::disabled().scratch_folder()?;
        let operands: Vec<_> = self.arguments.operands.iter().enumerate().collect();
        let compiled =
            parallel::map(&operands, self.arguments.sources().count(), |&(index, operand)| match operand {
                Operand::Linker(argument) => Ok(Some(linker::Argument::Word(argument.clone()))),
                Operand::Source(source) => {
                    let object = scratch.path().join(index.to_string());
                    let succeeded = self.compile(source, Some(&object))?;
                    Ok(succeeded.then(|| linker::Argument::Compiled { source: source.path.clone(), object }))
                }
            })?;
        let Some(linker_arguments) = compiled.into_iter().collect() else { return Ok(false) };
        let defaults = Options::default();
        let options = Options {
            // Objects that were compiled without optimisation say so themselves.
            optimisation_level: self.arguments.optimisation_level.unwrap_or(defaults.optimisation_level),
            processor: self.arguments.processor.clone().unwrap_or(defaults.processor),
            checks: self.arguments.checks,
            ..defaults
        };
        linker::link(
            linker_arguments,
            options,
            self.arguments.output.as_deref().unwrap_or("a.out".as_ref()),
        )?;
        Ok(true)
    }

    /// Returns whether clang accepted the source.
    fn compile_only(&self, source: &Source) -> Result<bool> {
        let Arguments { stage, flags, output, .. } = self.arguments;
        let has = |wanted| flags.iter().any(|flag| flag == wanted);
        if *stage != Stage::Compile || !has("-c") || has("-S") || has("-emit-llvm") || source.is_header() {
            return self.compile(source, output.as_deref());
        }
        let default_output = || Path::new(source.path.file_name().unwrap_or_default()).with_extension("o");
        let output = output.clone().unwrap_or_else(default_output);
        let succeeded = self.compile(source, Some(&output))?;
        if succeeded && output.extension().is_none_or(|ending| ending != "bc") {
            object_file::wrap(&self.installation, &output)?;
        }
        Ok(succeeded)
    }

    fn compile(&self, source: &Source, output: Option<&Path>) -> Result<bool> {
        if !source.is_assembly() || self.arguments.stage == Stage::Preprocess {
            return self.run_clang(source, output, &[]);
        }
        // What `-S` writes is LLVM IR.
        if fs::read(&source.path).is_ok_and(|text| looks_like_llvm_text(&text)) {
            return self.run_clang(
                &Source { path: source.path.clone(), language: Some("ir".into()) },
                output,
                &[],
            );
        }
        // Projects build an assembly file even when its conditions leave nothing of it.
        let scratch = Cache::disabled().scratch_folder()?;
        let native = scratch.path().join("native.o");
        if !self.run_clang(source, Some(&native), &[])? {
            return Ok(false);
        }
        if fs::read(&native).is_ok_and(|object| defines_something(&object)) {
            return Err(Error::Assembly(source.path.clone()));
        }
        let nothing = Source { path: PathBuf::from("/dev/null"), language: Some("ir".into()) };
        self.run_clang(&nothing, output, &["-w"])
    }

    fn run_clang(&self, source: &Source, output: Option<&Path>, extra_flags: &[&str]) -> Result<bool> {
        let mut command =
            self.clang(if source.is_cxx(self.language) { Language::Cxx } else { Language::C })?;
        command.args(extra_flags).args((self.arguments.stage == Stage::Link).then_some("-c"));
        command.args(output.iter().flat_map(|output| ["-o".as_ref(), output.as_os_str()]));
        command.args(source.language.iter().flat_map(|name| ["-x", name])).arg(&source.path);
        Ok(command.status().map_err(Error::file("start", command.get_program().as_ref()))?.success())
    }

    /// With no source of a known kind there is nothing for the guest to make.
    fn leave_to_clang(&self) -> Result<ExitCode> {
        let mut command = self.clang(self.language)?;
        if self.arguments.stage != Stage::Answer {
            command.args(self.arguments.operands.iter().filter_map(|operand| match operand {
                Operand::Linker(argument) => Some(argument),
                Operand::Source(_) => None,
            }));
            command.args(self.arguments.output.iter().flat_map(|output| ["-o".as_ref(), output.as_os_str()]));
        }
        replace_process(&mut command)
    }

    fn clang(&self, language: Language) -> Result<Command> {
        let mut command = Command::new(self.installation.llvm_tool("clang")?);
        command.args((self.language == Language::Cxx).then_some("--driver-mode=g++"));
        // A flag that the user did not give must not draw a warning.
        let quietly = |command: &mut Command, flags: Vec<OsString>| {
            command.arg("--start-no-unused-arguments").args(flags).arg("--end-no-unused-arguments");
        };
        let mut defaults = self.installation.clang_flags(language);
        defaults.extend(PORTABLE_CODE_MACROS.map(OsString::from));
        if self.arguments.processor.is_none() {
            // This processor's speed, with the rounding of the baseline one that `cc` would assume.
            defaults.extend(["-march=native", "-ffp-contract=off"].map(OsString::from));
        }
        if self.arguments.checks != Checks::None {
            let mark = ["-Xclang", "-default-function-attr", "-Xclang", CHECKED_ATTRIBUTE];
            defaults.extend(CHECKED_CLANG_FLAGS.iter().chain(&mark).map(OsString::from));
        }
        // A library's host needs its types. Only these flags say, when compiling, that one is being made.
        let is_shared = |operand: &Operand| matches!(operand, Operand::Linker(word) if word == "-shared");
        let is_position_independent =
            self.arguments.flags.iter().any(|flag| flag.eq_ignore_ascii_case("-fPIC"));
        let makes_code = matches!(self.arguments.stage, Stage::Compile | Stage::Link);
        if makes_code && (is_position_independent || self.arguments.operands.iter().any(is_shared)) {
            defaults.extend(LIBRARY_FLAGS.map(OsString::from));
        }
        quietly(&mut command, defaults);
        command.args(&self.arguments.flags);
        quietly(&mut command, vec!["-flto=full".into(), "-fno-fat-lto-objects".into()]);
        Ok(command)
    }
}

fn defines_something(native_object: &[u8]) -> bool {
    ElfFile64::<Endianness>::parse(native_object).is_ok_and(|file| {
        let is_only_a_remark = |kind| {
            matches!(
                kind,
                SectionKind::Note
                    | SectionKind::Metadata
                    | SectionKind::Other
                    | SectionKind::OtherString
                    | SectionKind::Debug
            )
        };
        file.symbols().any(|symbol| symbol.is_global() && !symbol.is_undefined())
            || file.sections().any(|section| section.size() > 0 && !is_only_a_remark(section.kind()))
    })
}
