//! From inputs to an image: each source to bitcode, then all the bitcode through the compiler.

use std::borrow::Cow;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use stockade_image::{Kind, processor};
use tempfile::TempDir;

use crate::cache::{self, Digest};
use crate::dependencies::Dependencies;
use crate::frontend::Frontend;
use crate::installation::{llvm_missing, variable};
use crate::{Cache, Error, Input, Installation, Language, Options, Result, parallel, process, rust_std};

/// News from a compile. A result from the cache brings none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event<'a> {
    /// A step begins, such as "compiling main.c".
    Step(&'a str),
    /// What a tool printed though it succeeded: one or more lines.
    Warning(&'a str),
}

/// Compiles and links `inputs`, and returns the bytes of the image. If the cache has it, no child
/// process starts.
pub fn compile(
    inputs: &[Input],
    options: &Options,
    cache: &Cache,
    report: &(dyn Fn(Event) + Sync),
) -> Result<Vec<u8>> {
    match inputs {
        [] => return Err(Error::Usage("there is nothing to compile; name at least one file".into())),
        [only] if only.bytes.is_empty() => return Err(Error::Empty(only.name.clone())),
        _ => {}
    }
    if let Some(damage) = inputs.iter().find_map(|input| input.image()?.err()) {
        return Err(damage);
    }
    let installation = Installation::find()?;
    let common_key = Digest::of(&(
        env!("CARGO_PKG_VERSION"),
        cache::stamp(&installation.compiler()?),
        installation.sysroot_id()?,
        (options.processor == Options::THIS_PROCESSOR).then(processor_identity),
    ));
    let build = Build { inputs, options, cache, report, installation, common_key, scratch: Mutex::default() };
    let sources = inputs.iter().filter(|input| input.language != Language::Llvm).count();
    let image =
        parallel::map(inputs, sources, |input| build.bitcode(input)).and_then(|bitcode| build.link(&bitcode));
    if build.scratch.into_inner().is_ok_and(|folders| !folders.is_empty()) {
        cache.trim();
    }
    image
}

struct Build<'a> {
    inputs: &'a [Input],
    options: &'a Options,
    cache: &'a Cache,
    report: &'a (dyn Fn(Event) + Sync),
    installation: Installation,
    common_key: Digest,
    /// One folder for each step that the cache could not answer.
    scratch: Mutex<Vec<TempDir>>,
}

impl Build<'_> {
    fn bitcode<'i>(&self, source: &'i Input) -> Result<Cow<'i, [u8]>> {
        if source.language == Language::Llvm {
            return Ok(Cow::Borrowed(&source.bytes));
        }
        let is_part = self.inputs.len() > 1;
        let frontend = Frontend { installation: &self.installation, options: self.options, source, is_part };
        let Options { optimisation_level, processor, flags, edition, .. } = self.options;
        let key = Digest::of(&(
            (
                self.common_key,
                optimisation_level,
                processor,
                flags,
                edition,
                self.options.uses_main(),
                self.options.describes_types(),
                self.options.is_checked(),
                is_part,
            ),
            (
                cache::stamp(&frontend.tool()?),
                ["RUSTUP_TOOLCHAIN", "RUSTUP_HOME", process::DATE_VARIABLE].map(variable),
            ),
            (source.name.as_os_str(), source.is_file, source.language, &source.bytes),
        ));
        let entry =
            self.cache.get(key).and_then(|entry| borsh::from_slice::<(Dependencies, Vec<u8>)>(&entry).ok());
        if let Some((_, bitcode)) = entry.filter(|(dependencies, _)| dependencies.still_hold()) {
            return Ok(Cow::Owned(bitcode));
        }
        let translation = frontend.run(&self.begin(&format!("compiling {}", source.name.display()))?)?;
        self.warn(&translation.warnings);
        if let Some(Ok(entry)) =
            translation.dependencies.map(|known| borsh::to_vec(&(known, &translation.bitcode)))
        {
            self.cache.put(key, &entry);
        }
        Ok(Cow::Owned(translation.bitcode))
    }

    fn link(&self, bitcode: &[Cow<[u8]>]) -> Result<Vec<u8>> {
        let arguments = compiler_arguments(self.options);
        let key = Digest::of(&(self.common_key, &arguments, bitcode));
        if let Some(image) = self.cache.get(key) {
            return Ok(image);
        }
        let mut units: Vec<_> =
            self.inputs.iter().zip(bitcode).map(|(input, bytes)| (input.name(), &bytes[..])).collect();
        let image = match self.run_compiler(&arguments, &units) {
            Err(Error::Refused(refusal))
                if bitcode.iter().any(|bytes| rust_std::may_be_missing(&refusal, bytes)) =>
            {
                // Its symbols' names hold a hash of its version, so the key need not.
                let library = rust_std::archive(&self.installation, &self.begin("adding Rust's std")?)?;
                units.push((library.name(), &library.bytes));
                self.run_compiler(&arguments, &units).map_err(|error| match error {
                    Error::Refused(refusal) => Error::Refused(format!("{refusal}; {}", rust_std::ADVICE)),
                    other => other,
                })
            }
            result => result,
        }?;
        self.cache.put(key, &image);
        Ok(image)
    }

    /// Each of `units` is a name for messages, and the bytes of an input.
    fn run_compiler(&self, arguments: &[OsString], units: &[(&Path, &[u8])]) -> Result<Vec<u8>> {
        let scratch = self.begin("generating code")?;
        let mut command = process::isolated_command(&self.installation.compiler()?, &scratch);
        command.current_dir(&scratch).args(["image", "-o", "image"]).args(arguments);
        command.arg("--sysroot").arg(self.installation.sysroot());
        // The compiler gets copies, so that it sees exactly the bytes that the key covers.
        for (index, (name, bytes)) in units.iter().enumerate() {
            let copy = scratch.join(index.to_string());
            fs::write(&copy, bytes).map_err(Error::file("write", &copy))?;
            command.arg("--label").arg(format!("{index}={}", name.display())).arg(index.to_string());
        }
        let output = process::run(&mut command)?;
        match output.status.code() {
            Some(0) => self.warn(&process::diagnostics(&output)),
            Some(1) => return Err(Error::Refused(process::diagnostics(&output))),
            // The dynamic loader's status for a missing library.
            Some(127) => return Err(llvm_missing("LLVM's library".into())),
            _ => return Err(process::crash("the compiler", self.describe_inputs(), &output)),
        }
        let path = scratch.join("image");
        fs::read(&path).map_err(Error::file("read", &path))
    }

    /// Announces a step, and returns an empty folder for it.
    fn begin(&self, step: &str) -> Result<PathBuf> {
        (self.report)(Event::Step(step));
        let folder = self.cache.scratch_folder()?;
        let path = Path::to_owned(folder.path());
        self.scratch.lock().unwrap_or_else(|poisoned| poisoned.into_inner()).push(folder);
        Ok(path)
    }

    fn warn(&self, warnings: &str) {
        if !warnings.is_empty() {
            (self.report)(Event::Warning(warnings));
        }
    }

    fn describe_inputs(&self) -> String {
        let mut names: Vec<_> =
            self.inputs.iter().take(3).map(|input| input.name.display().to_string()).collect();
        names.extend((self.inputs.len() > names.len()).then(|| "...".to_owned()));
        names.join(", ")
    }
}

fn compiler_arguments(options: &Options) -> Vec<OsString> {
    let level = format!("-O{}", options.optimisation_level);
    let mut arguments = vec![level.into(), "--cpu".into(), (&options.processor).into()];
    arguments.extend(options.overrides_optnone.then(|| "--override-optnone".into()));
    arguments.extend(options.checks.option().map(Into::into));
    arguments.extend(options.is_for_debugging.then(|| "--debug".into()));
    arguments.extend((options.kind == Kind::Library).then(|| "--library".into()));
    arguments.extend(options.exports.iter().flat_map(|name| ["--export".into(), name.into()]));
    arguments.extend(options.imports.iter().flat_map(|name| ["--import".into(), name.into()]));
    arguments.extend(options.entry_function.iter().flat_map(|name| ["--entry-function".into(), name.into()]));
    arguments
}

/// The model and the extensions of this machine's processor. Machines may share a home folder.
fn processor_identity() -> impl std::hash::Hash {
    let features: Vec<_> = processor::FEATURES.iter().filter(|name| processor::host_has(name)).collect();
    (std::arch::x86_64::__cpuid(1).eax, features)
}
