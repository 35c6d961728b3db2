//! A user's file, read once, and what it holds.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use stockade_image::{Image, ImageError};

use crate::{Error, Result, archive};

pub(crate) const BITCODE_MAGIC: &[u8] = b"BC\xc0\xde";

const SIZE_LIMIT: u64 = 2 << 30;
const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

/// Bitcode, bitcode in a wrapper, ELF (for the bitcode inside it), and archives.
const COMPILED_MAGIC: [&[u8]; 5] =
    [BITCODE_MAGIC, b"\xde\xc0\x17\x0b", b"\x7fELF", &object::archive::MAGIC, &object::archive::THIN_MAGIC];

/// Source, bitcode, an archive or an image.
#[derive(Clone, Debug)]
pub struct Input {
    pub(crate) name: PathBuf,
    pub(crate) bytes: Vec<u8>,
    pub(crate) language: Language,
    /// Whether a front end can read it again under its name.
    pub(crate) is_file: bool,
}

/// What an input is written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Language {
    /// Goes through clang.
    C,
    /// Goes through clang.
    Cxx,
    /// Goes through rustc.
    Rust,
    /// LLVM IR in any form that the compiler reads: text, bitcode, an archive or an image.
    Llvm,
}

impl Input {
    /// Reads a file. Without a `language`, its first bytes decide, and then its name.
    pub fn read(path: &Path, language: Option<Language>) -> Result<Self> {
        let file = File::open(path).map_err(Error::file("read", path))?;
        let metadata = file.metadata().map_err(Error::file("read", path))?;
        let bytes = read_limited(path, file, metadata.len())?;
        Self::new(path, bytes, language, metadata.is_file())
    }

    /// Reads a stream, such as standard input, and calls it `name`. Text with no `language` and no
    /// telling name is LLVM IR if it looks like it, and C otherwise.
    pub fn read_stream(name: &Path, stream: impl Read, language: Option<Language>) -> Result<Self> {
        Self::new(name, read_limited(name, stream, 0)?, language, false)
    }

    /// The name in messages.
    pub fn name(&self) -> &Path {
        &self.name
    }

    /// If it is source: its name, whether that is a file's, and its text.
    pub fn into_source(self) -> Option<(PathBuf, bool, Vec<u8>)> {
        (self.language != Language::Llvm).then_some((self.name, self.is_file, self.bytes))
    }

    /// The image that this input is, if it is one.
    pub fn image(&self) -> Option<Result<Image>> {
        Image::is_image(&self.bytes).then(|| {
            Image::from_bytes(&self.bytes).map_err(|cause| Error::Image { path: self.name.clone(), cause })
        })
    }

    /// Whether naming it twice in one link is the same as naming it once.
    pub(crate) fn is_library(&self) -> bool {
        self.bytes.starts_with(&object::archive::MAGIC) || Image::is_image(&self.bytes)
    }

    /// Something that the compiler reads as it is.
    pub(crate) fn compiled(name: PathBuf, bytes: Vec<u8>) -> Self {
        Self { name, bytes, language: Language::Llvm, is_file: false }
    }

    fn new(name: &Path, mut bytes: Vec<u8>, language: Option<Language>, is_file: bool) -> Result<Self> {
        if Image::is_image(&bytes) || COMPILED_MAGIC.iter().any(|magic| bytes.starts_with(magic)) {
            return archive::self_contained(Self::compiled(name.to_owned(), bytes));
        }
        let language = match language.or_else(|| Language::of_name(name)) {
            Some(language) => language,
            None => language_of_text(name, &bytes, is_file)?,
        };
        if language == Language::Llvm {
            if bytes.starts_with(BYTE_ORDER_MARK) {
                bytes.drain(..BYTE_ORDER_MARK.len());
            }
            if bytes.is_empty() {
                return Err(Error::Empty(name.to_owned()));
            }
        }
        Ok(Self { name: name.to_owned(), bytes, language, is_file })
    }
}

impl Language {
    /// By the ending of a file's name, in any letter case, except that `.C` is C++ as it is for clang.
    pub(crate) fn of_name(name: &Path) -> Option<Self> {
        if name.extension()? == "C" {
            return Some(Self::Cxx);
        }
        match extension(name).as_str() {
            "c" | "i" => Some(Self::C),
            "cpp" | "cc" | "cxx" | "c++" | "cp" | "ii" => Some(Self::Cxx),
            "rs" => Some(Self::Rust),
            "ll" => Some(Self::Llvm),
            _ => None,
        }
    }
}

/// The ending of a file's name in lower case, or nothing.
pub(crate) fn extension(name: &Path) -> String {
    name.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

pub(crate) fn is_assembly_name(name: &Path) -> bool {
    matches!(extension(name).as_str(), "s" | "sx" | "asm")
}

pub(crate) fn looks_like_llvm_text(bytes: &[u8]) -> bool {
    let openings: [&[u8]; 3] = [b"; ModuleID", b"target triple", b"define "];
    let lines = bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes).split(|&byte| byte == b'\n');
    lines.into_iter().any(|line| openings.iter().any(|opening| line.trim_ascii_start().starts_with(opening)))
}

fn language_of_text(name: &Path, bytes: &[u8], is_file: bool) -> Result<Language> {
    let path = name.to_owned();
    if bytes.is_empty() {
        Err(Error::Empty(path))
    } else if extension(name) == "stk" {
        Err(Error::Image { path, cause: ImageError::NotAnImage })
    } else if bytes.contains(&0) {
        Err(Error::UnknownFormat(path))
    } else if looks_like_llvm_text(bytes) {
        Ok(Language::Llvm)
    } else if is_assembly_name(name) {
        Err(Error::Assembly(path))
    } else if is_file {
        Err(Error::UnknownFormat(path))
    } else {
        Ok(Language::C)
    }
}

fn read_limited(path: &Path, stream: impl Read, expected_size: u64) -> Result<Vec<u8>> {
    let too_large = || Error::TooLarge { path: path.to_owned(), limit: SIZE_LIMIT };
    if expected_size > SIZE_LIMIT {
        return Err(too_large());
    }
    let mut bytes = Vec::with_capacity(expected_size as usize);
    let size = stream.take(SIZE_LIMIT + 1).read_to_end(&mut bytes).map_err(Error::file("read", path))?;
    if size as u64 > SIZE_LIMIT { Err(too_large()) } else { Ok(bytes) }
}
