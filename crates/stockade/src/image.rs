//! Compiled code that has not been verified yet.

use std::path::{Path, PathBuf};

use stockade_image::{FunctionIndex, Gate, ImageError, Kind};
use stockade_toolchain::Input;
use stockade_verifier::Rejection;

use crate::{Error, Result, text};

/// The contents of a `.stk` file. Nothing in it is trusted until a [`crate::Module`] is made of it.
///
/// ```
/// use stockade::{Compiler, Image};
///
/// let path = std::env::temp_dir().join(format!("count-{}.stk", std::process::id()));
/// Compiler::new().file("examples/guests/count.c")?.processor("x86-64-v3").compile()?.write(&path)?;
///
/// let image = Image::read(&path)?;
/// image.verify()?;
/// assert!(!image.is_library() && image.sizes().code > 0);
/// assert!(image.required_features().any(|feature| feature == "avx2"));
/// let main = image.functions().find(|function| function.name() == "main").unwrap();
/// assert!(main.instructions().iter().any(|instruction| instruction.text.starts_with("ret")));
/// # std::fs::remove_file(path)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Image {
    /// The file to name in messages.
    pub(crate) name: PathBuf,
    pub(crate) contents: stockade_image::Image,
    /// What crash reports may quote. Only a compile in this process gives any.
    pub(crate) sources: std::sync::Arc<stockade_inspect::report::Sources>,
}

/// The parts of an [`Image`], in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Sizes {
    /// Machine code, with the constants beside it.
    pub code: usize,
    /// Data that the guest can only read.
    pub constant_data: usize,
    /// Variables with an initial value.
    pub initialised_data: usize,
    /// Variables that start as zero, and take no room in the file.
    pub zeroed_data: usize,
    /// What the image can be rebuilt from.
    pub bitcode: usize,
    /// DWARF.
    pub debug_information: usize,
}

/// A function of an [`Image`].
#[derive(Clone, Copy, Debug)]
pub struct Function<'a> {
    image: &'a stockade_image::Image,
    index: FunctionIndex,
    extent: stockade_image::Function,
}

/// One line of a [`Function`]'s disassembly.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Instruction {
    /// From the start of the image's code.
    pub offset: u32,
    /// In AT&T syntax, and safe to print.
    pub text: String,
}

impl Image {
    /// Reads a `.stk` file, or a program that `stockade cc` linked.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let not_an_image =
            stockade_toolchain::Error::Image { path: path.to_owned(), cause: ImageError::NotAnImage };
        let contents = Input::read(path, Some(crate::Language::Llvm))?.image().ok_or(not_an_image)??;
        Ok(Self::named(path, contents))
    }

    /// Writes a `.stk` file. A failure leaves what was there.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<()> {
        Ok(stockade_toolchain::write_image(path.as_ref(), &self.contents.to_bytes())?)
    }

    /// The contents of a `.stk` file, which [`crate::Compiler::stream`] reads.
    ///
    /// ```
    /// use stockade::Compiler;
    ///
    /// let bytes = Compiler::new().file("examples/guests/count.c")?.compile()?.to_bytes();
    /// assert_eq!(Compiler::new().stream("count", &bytes[..], None)?.compile_if_needed()?.to_bytes(), bytes);
    /// # Ok::<(), stockade::Error>(())
    /// ```
    pub fn to_bytes(&self) -> Vec<u8> {
        self.contents.to_bytes()
    }

    /// Judges the machine code, whichever processor it is for. The error gives the offset, the
    /// instruction and the rule that it breaks.
    pub fn verify(&self) -> Result<()> {
        let Err(rejection) = stockade_verifier::verify(self.contents.code.clone()) else { return Ok(()) };
        let function =
            rejection.place.as_ref().and_then(|place| self.functions().nth(place.function.0 as usize));
        Err(rejected(&self.name, function.map(|function| function.name()), &rejection))
    }

    /// Whether it has exports and imports instead of `main`.
    pub fn is_library(&self) -> bool {
        self.contents.recipe.kind == Kind::Library
    }

    /// What the guest checks of itself.
    pub fn checks(&self) -> crate::Checks {
        self.contents.recipe.checks
    }

    /// The symbols that a library offers its host. Safe to print.
    pub fn exports(&self) -> impl Iterator<Item = String> {
        self.contents.exports.iter().map(|export| text::printable_line(&export.name))
    }

    /// The functions that a library needs from its host. Safe to print.
    pub fn imports(&self) -> impl Iterator<Item = String> {
        self.contents.code.gates.iter().filter_map(|gate| match gate {
            Gate::Import(name) => Some(text::printable_line(name)),
            Gate::Service(_) => None,
        })
    }

    /// The processor that it was compiled for. Safe to print.
    pub fn processor(&self) -> String {
        text::printable_line(&self.contents.processor)
    }

    /// The extensions that a processor must have to run it. Safe to print.
    pub fn required_features(&self) -> impl Iterator<Item = String> {
        self.contents.required_features.iter().map(|feature| text::printable_line(feature))
    }

    /// How large its parts are.
    pub fn sizes(&self) -> Sizes {
        let stockade_image::Image { code, data, recipe, debug_sections, .. } = &self.contents;
        Sizes {
            code: code.bytes.len() + code.constants.len(),
            constant_data: data.read_only.len(),
            initialised_data: data.writable.len(),
            zeroed_data: data.zeroed_size as usize,
            bitcode: recipe.bitcode.len(),
            debug_information: debug_sections.iter().map(|section| section.bytes.len()).sum(),
        }
    }

    /// The user's functions and those of the sysroot that they reach, in the order of their code.
    pub fn functions(&self) -> impl Iterator<Item = Function<'_>> {
        let image = &self.contents;
        image.code.functions.iter().zip(0..).map(move |(&extent, index)| Function {
            image,
            index: FunctionIndex(index),
            extent,
        })
    }

    pub(crate) fn named(name: &Path, contents: stockade_image::Image) -> Self {
        Self { name: name.to_owned(), contents, sources: Default::default() }
    }
}

impl Function<'_> {
    /// Demangled, and safe to print.
    pub fn name(&self) -> String {
        text::function_name(
            self.image.symbols.functions.get(self.index.0 as usize).map_or("?", String::as_str),
        )
    }

    /// From the start of the image's code.
    pub fn offset(&self) -> u32 {
        self.extent.start.0
    }

    /// In bytes.
    pub fn size(&self) -> u32 {
        self.extent.size
    }

    /// Its disassembly.
    pub fn instructions(&self) -> Vec<Instruction> {
        let lines =
            stockade_verifier::disassemble(&self.image.code, self.index, &self.image.symbols.functions);
        lines
            .into_iter()
            .map(|line| Instruction { offset: line.offset.0, text: text::printable_line(&line.text) })
            .collect()
    }
}

/// Judges bare machine code as one function with no data.
///
/// ```
/// assert!(stockade::verify_machine_code(&[0xc3]).is_ok());
/// let error = stockade::verify_machine_code(&[0x0f, 0x05, 0xc3]).unwrap_err();
/// assert!(error.to_string().contains("syscall"));
/// ```
pub fn verify_machine_code(bytes: &[u8]) -> Result<()> {
    stockade_verifier::verify_raw(bytes).map(drop).map_err(|rejection| Error::new(Error::Load, rejection))
}

pub(crate) fn rejected(image: &Path, function: Option<String>, rejection: &Rejection) -> Error {
    let part = function.map_or("the code".into(), |name| format!("the function {name}"));
    let way_out = "build the image again, and look at any inline assembly there";
    Error::new(
        Error::Load,
        format!("{}: the verifier rejects {part} {rejection}; {way_out}", image.display()),
    )
}
