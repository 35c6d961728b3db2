//! The link step of `stockade cc`, which takes the arguments of GNU `ld`.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use stockade_image::{Gate, Image, Kind};

use super::cc_arguments::optimisation_level;
use super::object_file;
use crate::libraries::{find_library_ending_in, stands_for_sysroot};
use crate::output::{write_executable_image, write_output};
use crate::{Cache, Error, Event, Input, Installation, Options, Result, archive, compile, process};

/// Flags whose value may be the next argument, without their dashes.
const TAKES_VALUE: &[&str] = &[
    "L",
    "Map",
    "R",
    "dependency-file",
    "dynamic-linker",
    "dynamic-list",
    "exclude-libs",
    "export-dynamic-symbol",
    "h",
    "hash-style",
    "l",
    "library",
    "library-path",
    "m",
    "plugin",
    "plugin-opt",
    "retain-symbols-file",
    "rpath",
    "rpath-link",
    "soname",
    "u",
    "undefined",
    "version-script",
    "y",
    "z",
];

/// Flags that change what a program means in a way that an image cannot follow. All other flags that
/// [`Link::flag`] does not name only shape a native file.
const UNSUPPORTED: &[&str] = &[
    "T",
    "b",
    "defsym",
    "e",
    "entry",
    "fini",
    "format",
    "init",
    "just-symbols",
    "script",
    "section-start",
    "wrap",
];

pub(super) enum Argument {
    /// A flag, its value, or a file.
    Word(OsString),
    /// A source of the same command line, now compiled.
    Compiled { source: PathBuf, object: PathBuf },
}

pub(super) fn link(arguments: Vec<Argument>, options: Options, output: &Path) -> Result<()> {
    let mut link = Link { options, ..Link::default() };
    let mut arguments = arguments.into_iter();
    while let Some(argument) = arguments.next() {
        match argument {
            Argument::Compiled { source, object } => {
                let bytes = fs::read(&object).map_err(Error::file("read the bitcode for", &source))?;
                link.request(Wanted::Ready(Input::compiled(source, bytes)));
            }
            Argument::Word(word) if word.as_bytes().starts_with(b"-") => {
                let (name, attached) = split_flag(&word);
                let next = (attached.is_none() && TAKES_VALUE.contains(&&*name)).then(|| arguments.next());
                let value = match (attached, next) {
                    (Some(value), _) | (_, Some(Some(Argument::Word(value)))) => value,
                    (None, None) => OsString::new(),
                    _ => {
                        return Err(Error::Usage(format!(
                            "the linker flag {} needs a value",
                            word.display()
                        )));
                    }
                };
                if matches!(&*name, "version" | "v" | "V") {
                    // Build systems pick the flags that they pass by this line.
                    println!("Stockade {} (compatible with GNU linkers)", env!("CARGO_PKG_VERSION"));
                    if name == "version" || (link.requests.is_empty() && arguments.len() == 0) {
                        return Ok(());
                    }
                }
                link.flag(&name, value)?;
            }
            Argument::Word(path) => link.request(Wanted::File(path.into())),
        }
    }
    link.finish(output)
}

#[derive(Default)]
struct Link {
    options: Options,
    requests: Vec<Request>,
    /// `-L` applies to each `-l`, wherever it stands.
    folders: Vec<PathBuf>,
    whole_archives: bool,
    static_libraries: bool,
    is_partial: bool,
    refuses_imports: bool,
    version_script: Option<PathBuf>,
}

struct Request {
    wanted: Wanted,
    is_whole: bool,
}

enum Wanted {
    Ready(Input),
    File(PathBuf),
    Library { name: String, is_static: bool },
}

impl Link {
    fn request(&mut self, wanted: Wanted) {
        self.requests.push(Request { wanted, is_whole: self.whole_archives });
    }

    fn flag(&mut self, name: &str, value: OsString) -> Result<()> {
        let text = value.to_string_lossy().into_owned();
        match name {
            "L" | "library-path" => self.folders.push(value.into()),
            "l" | "library" => self.request(Wanted::Library { name: text, is_static: self.static_libraries }),
            "u" | "undefined" => self.request(Wanted::Ready(reference_to(&value))),
            "shared" | "Bshareable" => self.options.kind = Kind::Library,
            "r" | "relocatable" => self.is_partial = true,
            "whole-archive" | "no-whole-archive" => self.whole_archives = name == "whole-archive",
            "static" | "Bstatic" | "Bdynamic" => self.static_libraries = name != "Bdynamic",
            "no-undefined" => self.refuses_imports = true,
            "z" if text == "defs" => self.refuses_imports = true,
            "version-script" => self.version_script = Some(value.into()),
            "plugin-opt" => {
                if let Some(level) = text.strip_prefix('O') {
                    self.options.optimisation_level = optimisation_level(level);
                } else if let Some(processor) = text.strip_prefix("mcpu=") {
                    self.options.processor = processor.to_owned();
                }
            }
            _ if UNSUPPORTED.contains(&name) => {
                let dashes = if name.len() == 1 { "-" } else { "--" };
                return Err(Error::Usage(format!(
                    "an image cannot be linked with {dashes}{name}; build without it"
                )));
            }
            _ => {}
        }
        Ok(())
    }

    fn finish(mut self, output: &Path) -> Result<()> {
        let is_rust = self
            .requests
            .iter()
            .any(|request| matches!(&request.wanted, Wanted::File(path) if is_from_rustc(path)));
        // A Rust library has no other way to say what it exports. C has visibility.
        if let Some(script) = self.version_script.as_ref().filter(|_| is_rust) {
            self.options.exports =
                global_names(&fs::read_to_string(script).map_err(Error::file("read", script))?);
        }
        let inputs = self.read_inputs()?;
        if self.is_partial {
            write_output(output, &merge(&inputs)?, 0o666)?;
            return object_file::wrap(&Installation::find()?, output);
        }
        let report = |event: Event| {
            if let Event::Warning(text) = event {
                eprintln!("{text}");
            }
        };
        let image = compile(&inputs, &self.options, &Cache::disabled(), &report)?;
        match self.options.kind {
            Kind::Program => write_executable_image(output, &image),
            Kind::Library => match first_import(&image).filter(|_| self.refuses_imports) {
                Some(name) => Err(Error::Refused(format!(
                    "undefined symbol {name}; link what defines it, or drop --no-undefined to make it an import"
                ))),
                None => write_output(output, &image, 0o666),
            },
        }
    }

    fn read_inputs(&mut self) -> Result<Vec<Input>> {
        let mut inputs: Vec<Input> = Vec::new();
        for Request { wanted, is_whole } in std::mem::take(&mut self.requests) {
            let input = match wanted {
                Wanted::Ready(input) => Some(input),
                Wanted::File(path) if is_from_rustc(&path) || stands_for_sysroot(&path) => None,
                Wanted::File(path) => Some(Input::read(&path, None)?),
                Wanted::Library { name, is_static } => find_library_ending_in(
                    if is_static { &["a"] } else { &["so", "a"] },
                    &name,
                    &self.folders,
                )?,
            };
            match input {
                Some(input) if is_whole => inputs.extend(archive::whole(input)?),
                // Build systems name a library again for each of its users.
                Some(input)
                    if input.is_library() && inputs.iter().any(|earlier| earlier.bytes == input.bytes) => {}
                input => inputs.extend(input),
            }
        }
        Ok(inputs)
    }
}

/// The name without dashes, and any value that is attached to it.
fn split_flag(word: &OsStr) -> (String, Option<OsString>) {
    let (name, value) = match word.as_bytes() {
        [b'-', letter @ (b'l' | b'L' | b'T' | b'z'), value @ ..] if !value.is_empty() => {
            (&[*letter][..], Some(value))
        }
        flag => {
            let mut parts = flag.splitn(2, |&byte| byte == b'=');
            (parts.next().unwrap_or_default(), parts.next())
        }
    };
    let name = String::from_utf8_lossy(name).trim_start_matches('-').to_owned();
    (name, value.map(|value| OsStr::from_bytes(value).to_owned()))
}

/// The machine code that rustc adds to each link. The sysroot has the builtins, and `symbols.o` only keeps
/// alive what link-time optimisation has kept already.
fn is_from_rustc(path: &Path) -> bool {
    let name = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let is_temporary = path.parent().is_some_and(|folder| name(folder).starts_with("rustc"));
    name(path).starts_with("libcompiler_builtins-") || (is_temporary && name(path) == "symbols.o")
}

/// A module that needs `symbol`, and so pulls its definition out of an archive.
fn reference_to(symbol: &OsStr) -> Input {
    let name: String = symbol.as_bytes().iter().map(|byte| format!("\\{byte:02x}")).collect();
    let text = format!("@\"{name}\" = external global i8\n@reference = private constant ptr @\"{name}\"\n");
    Input::compiled(format!("-u {}", symbol.display()).into(), text.into_bytes())
}

/// The names between `global:` and `local:`.
fn global_names(script: &str) -> Vec<String> {
    let list =
        script.split_once("global:").and_then(|(_, rest)| rest.split("local:").next()).unwrap_or_default();
    list.split(';').map(str::trim).filter(|name| !name.is_empty()).map(str::to_owned).collect()
}

fn first_import(image: &[u8]) -> Option<String> {
    Image::from_bytes(image).ok()?.code.gates.into_iter().find_map(|gate| match gate {
        Gate::Import(name) => Some(name),
        Gate::Service(_) => None,
    })
}

/// One module of bitcode with all that `inputs` define.
fn merge(inputs: &[Input]) -> Result<Vec<u8>> {
    let scratch = Cache::disabled().scratch_folder()?;
    let mut command = Command::new(Installation::find()?.llvm_tool("llvm-link")?);
    let members = inputs.iter().map(|input| archive::whole(input.clone())).collect::<Result<Vec<_>>>()?;
    for (index, input) in members.iter().flatten().enumerate() {
        let copy = scratch.path().join(index.to_string());
        fs::write(&copy, archive::unwrapped(&input.bytes)).map_err(Error::file("write", &copy))?;
        command.arg(copy);
    }
    let output = process::run(&mut command)?;
    if output.status.success() {
        Ok(output.stdout)
    } else {
        Err(Error::Refused(process::diagnostics(&output)))
    }
}
