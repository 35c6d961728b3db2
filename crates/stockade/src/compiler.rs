//! From source or bitcode to an image.

use std::ffi::OsString;
use std::io::Read;
use std::path::{Path, PathBuf};

use stockade_image::Checks;
use stockade_image::Kind;
use stockade_inspect::report::Sources;
use stockade_toolchain::{Cache, Input, Options};

use crate::{Error, Event, Image, Language, Result, text};

/// Collects inputs and options, and makes an [`Image`] of them. Results are cached by content.
///
/// ```
/// use stockade::{Compiler, Isolate, Language, Module};
///
/// let image = Compiler::new()
///     .stream("answer", "int main(void) { return ANSWER; }".as_bytes(), Some(Language::C))?
///     .flag("-DANSWER=42")
///     .optimisation_level(1)
///     .processor("x86-64-v2")
///     .on_event(|event| eprintln!("{event:?}"))
///     .compile()?;
/// assert_eq!(image.processor(), "x86-64-v2");
/// assert_eq!(Isolate::builder(&Module::new(image)?).build()?.run(&["answer"])?, 42);
/// # Ok::<(), stockade::Error>(())
/// ```
#[derive(Default)]
pub struct Compiler<'a> {
    inputs: Vec<Input>,
    options: Options,
    /// Whether an option asks for other code than an image already has.
    rebuilds_image: bool,
    skips_cache: bool,
    /// Whether the inputs decide between a program and a library.
    finds_kind: bool,
    observer: Option<Observer<'a>>,
}

type Observer<'a> = Box<dyn Fn(Event) + Send + Sync + 'a>;

impl<'a> Compiler<'a> {
    /// No inputs yet; `-O2`, for this machine's processor.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads C, C++, Rust, LLVM IR, bitcode, an archive of bitcode, or an image.
    ///
    /// ```
    /// let image = stockade::Compiler::new().file("examples/guests/count.c")?.compile()?;
    /// assert!(image.functions().any(|function| function.name() == "main"));
    /// # Ok::<(), stockade::Error>(())
    /// ```
    pub fn file(self, path: impl AsRef<Path>) -> Result<Self> {
        self.file_in(path, None)
    }

    /// Like [`Compiler::file`], for source whose name may not tell its language.
    pub fn file_in(mut self, path: impl AsRef<Path>, language: Option<Language>) -> Result<Self> {
        self.inputs.push(Input::read(path.as_ref(), language)?);
        Ok(self)
    }

    /// Reads an input from memory or a pipe, and calls it `name` in messages. Without a `language` or a
    /// telling name, text is LLVM IR if it looks like it, and C otherwise.
    pub fn stream(
        mut self,
        name: impl AsRef<Path>,
        stream: impl Read,
        language: Option<Language>,
    ) -> Result<Self> {
        self.inputs.push(Input::read_stream(name.as_ref(), stream, language)?);
        Ok(self)
    }

    /// Reads the library that `-lNAME` would find in `folders`. Those of the sysroot are always there.
    ///
    /// ```
    /// assert!(stockade::Compiler::new().library("m", &[]).is_ok());
    /// assert!(stockade::Compiler::new().library("z", &["examples".into()]).is_err());
    /// ```
    pub fn library(mut self, name: &str, folders: &[PathBuf]) -> Result<Self> {
        self.inputs.extend(stockade_toolchain::find_library(name, folders)?);
        Ok(self)
    }

    /// Adds one argument for clang, such as `-Iinclude` or `-std=c++23`.
    pub fn flag(mut self, flag: impl Into<OsString>) -> Self {
        self.options.flags.push(flag.into());
        self
    }

    /// 0 to 3; a higher level means 3.
    pub fn optimisation_level(mut self, level: u8) -> Self {
        self.options.optimisation_level = if self.options.is_for_debugging { 0 } else { level.min(3) };
        self.options.overrides_optnone = level > 0;
        self
    }

    /// The processor to compile for, by LLVM's name, such as `x86-64-v3` or `znver4`.
    pub fn processor(mut self, name: impl Into<String>) -> Self {
        self.options.processor = name.into();
        self.rebuilds_image = true;
        self
    }

    /// The edition of Rust sources. The default is 2024.
    pub fn edition(mut self, edition: impl Into<String>) -> Self {
        self.options.edition = edition.into();
        self
    }

    /// Runs the function `name` in place of `main`.
    ///
    /// ```
    /// use stockade::{Compiler, Isolate, Module};
    ///
    /// let compiler = Compiler::new().stream("seven.c", "int seven(void) { return 7; }".as_bytes(), None)?;
    /// let module = Module::new(compiler.entry_function("seven").compile()?)?;
    /// assert_eq!(Isolate::builder(&module).build()?.run(&["seven"])?, 7);
    /// # Ok::<(), stockade::Error>(())
    /// ```
    pub fn entry_function(mut self, name: impl Into<String>) -> Self {
        self.options.entry_function = Some(name.into());
        self.rebuilds_image = true;
        self
    }

    /// Makes a library, which needs no `main`. Its visible functions and variables are its exports, and the
    /// functions that nothing defines are its imports. Sources get debug information, unless a flag is `-g0`.
    ///
    /// ```
    /// let source = "int one(void) { return 1; } int two(void) { return 2; }";
    /// let compiler = stockade::Compiler::new().stream("numbers.c", source.as_bytes(), None)?;
    /// let module = stockade::Module::new(compiler.as_library().export("two").compile()?)?;
    /// assert!(module.exports().eq(["two"]));
    /// # Ok::<(), stockade::Error>(())
    /// ```
    pub fn as_library(mut self) -> Self {
        self.options.kind = Kind::Library;
        self
    }

    /// Makes a library that exports only the symbols that are named so.
    pub fn export(mut self, name: impl Into<String>) -> Self {
        self.options.exports.push(name.into());
        self.rebuilds_image = true;
        self.as_library()
    }

    /// Takes the function `name` from the host, even in a program, and even if the C library has one.
    /// See [`crate::IsolateBuilder::allow_native`].
    pub fn import(mut self, name: impl Into<String>) -> Self {
        self.options.imports.push(name.into());
        self
    }

    /// Makes a program if the inputs define `main`, and else a library.
    ///
    /// ```
    /// let compile = |path| stockade::Compiler::new().file(path)?.as_library_without_main().compile();
    /// assert!(compile("examples/guests/ticker.c")?.is_library());
    /// assert!(!compile("examples/guests/count.c")?.is_library());
    /// # Ok::<(), stockade::Error>(())
    /// ```
    pub fn as_library_without_main(mut self) -> Self {
        self.finds_kind = true;
        self
    }

    /// Makes the guest look for memory bugs in itself. Each is a [`crate::Trap`] that says what was done to
    /// which object.
    ///
    /// ```
    /// use stockade::{Checks, Compiler, Isolate, Module};
    ///
    /// let source = "char name[13]; int main(int count, char **) { name[12 + count] = 1; }";
    /// let compiler = Compiler::new().stream("overrun.cpp", source.as_bytes(), None)?;
    /// let module = Module::new(compiler.checks(Checks::Memory).compile()?)?;
    /// let finding = Isolate::builder(&module).build()?.run(&["overrun"]).unwrap_err();
    /// assert!(finding.to_string().contains("write of 1 byte, 0 bytes past a global of 13 bytes"));
    /// # Ok::<(), stockade::Error>(())
    /// ```
    pub fn checks(mut self, checks: Checks) -> Self {
        self.options.checks = checks;
        self
    }

    /// Makes a debug image, which is not optimised. See [`crate::Isolate::listen_for_debugger`].
    pub fn for_debugging(mut self) -> Self {
        (self.options.is_for_debugging, self.options.optimisation_level) = (true, 0);
        self
    }

    /// Neither reads nor writes the cache.
    pub fn without_cache(mut self) -> Self {
        self.skips_cache = true;
        self
    }

    /// Tells `observer` of each step and warning, from any thread. Their text is safe to print.
    pub fn on_event(mut self, observer: impl Fn(Event) + Send + Sync + 'a) -> Self {
        self.observer = Some(Box::new(observer));
        self
    }

    /// Compiles and links the inputs. An image among them is rebuilt from the bitcode inside it.
    pub fn compile(self) -> Result<Image> {
        let report = |event: Event| match (&self.observer, event) {
            (Some(observer), Event::Step(step)) => observer(Event::Step(&text::printable_line(step))),
            (Some(observer), Event::Warning(warning)) => observer(Event::Warning(&text::printable(warning))),
            (None, _) => {}
        };
        let cache = if self.skips_cache { Cache::disabled() } else { Cache::from_environment()? };
        let compile = if self.finds_kind {
            stockade_toolchain::compile_either_kind
        } else {
            stockade_toolchain::compile
        };
        let bytes = compile(&self.inputs, &self.options, &cache, &report)?;
        let contents =
            stockade_image::Image::from_bytes(&bytes).map_err(|cause| Error::new(Error::Compile, cause))?;
        let image = Image::named(self.inputs.first().map_or("".as_ref(), Input::name), contents);
        let sources = self.inputs.into_iter().filter_map(Input::into_source);
        Ok(Image {
            sources: Sources::new(std::env::current_dir().unwrap_or_default(), sources).into(),
            ..image
        })
    }

    /// Like [`Compiler::compile`], but takes an image that is the only input as it is, with no compiler,
    /// unless a processor or an entry function was named.
    pub fn compile_if_needed(self) -> Result<Image> {
        match &self.inputs[..] {
            [only] if !self.rebuilds_image => match only.image() {
                Some(Ok(program))
                    if self.options.kind == Kind::Library && program.recipe.kind == Kind::Program =>
                {
                    self.compile()
                }
                Some(Ok(image)) if image.recipe.checks < self.options.checks => self.compile(),
                Some(Ok(image)) if self.options.is_for_debugging && !image.recipe.is_for_debugging => {
                    self.compile()
                }
                Some(contents) => Ok(Image::named(only.name(), contents?)),
                None => self.compile(),
            },
            _ => self.compile(),
        }
    }
}

impl Image {
    /// This image, or if this processor lacks a feature that it needs, one that is built from its bitcode.
    ///
    /// ```
    /// let foreign = stockade::Compiler::new().file("examples/guests/count.c")?.processor("sapphirerapids").compile()?;
    /// assert!(stockade::Module::new(foreign.for_this_processor()?).is_ok());
    /// # Ok::<(), stockade::Error>(())
    /// ```
    pub fn for_this_processor(self) -> Result<Self> {
        if self.contents.required_features.iter().all(|feature| stockade_image::processor::host_has(feature))
        {
            return Ok(self);
        }
        let recipe = &self.contents.recipe;
        let options = Options {
            optimisation_level: recipe.optimisation_level.min(3),
            is_for_debugging: recipe.is_for_debugging,
            checks: recipe.checks,
            kind: recipe.kind,
            exports: recipe.exports.clone(),
            entry_function: recipe.entry_function.clone(),
            ..Options::default()
        };
        Compiler { options, ..Compiler::new() }.stream(&self.name, &self.to_bytes()[..], None)?.compile()
    }
}
