//! Finds the bitcode in a file.

use anyhow::{Context as _, Result, bail};
use object::read::archive::ArchiveFile;
use object::{Object as _, ObjectSection as _};
use stockade_image::abi::BITCODE_SECTIONS;
use stockade_image::{Image, Kind};

const BITCODE_MAGIC: &[u8] = b"BC\xc0\xde";
const WRAPPED_BITCODE_MAGIC: &[u8] = b"\xde\xc0\x17\x0b";
const ARCHIVE_MAGIC: &[u8] = b"!<arch>\n";
const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

/// One module, as bitcode or text.
pub struct Piece {
    pub label: String,
    pub bytes: Vec<u8>,
    pub role: Role,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Object,
    /// Linked only if it defines a symbol that is needed.
    ArchiveMember,
    /// From a library image. It acts as a shared library does: others' definitions win over its own.
    Library,
}

#[derive(Default)]
pub struct Contents {
    pub pieces: Vec<Piece>,
    /// Archive members that hold machine code only.
    pub native_members: Vec<String>,
}

impl Contents {
    pub fn add_file(&mut self, label: &str, bytes: &[u8]) -> Result<()> {
        if bytes.is_empty() {
            bail!("the file is empty; compile it again");
        } else if Image::is_image(bytes) {
            let recipe = Image::from_bytes(bytes)?.recipe;
            self.add(
                label,
                &recipe.bitcode,
                if recipe.kind == Kind::Library { Role::Library } else { Role::Object },
            );
        } else if bytes.starts_with(ARCHIVE_MAGIC) {
            self.add_archive(label, bytes).context("the archive is damaged; make it again")?;
        } else if bytes.starts_with(&object::elf::ELFMAG) {
            let modules = embedded_modules(bytes)?;
            if modules.is_empty() {
                bail!(
                    "it holds machine code and no bitcode; compile it with `stockade cc`, or with clang's -fembed-bitcode"
                );
            }
            modules.into_iter().for_each(|module| self.add(label, module, Role::Object));
        } else {
            self.add(label, bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes), Role::Object);
        }
        Ok(())
    }

    fn add_archive(&mut self, label: &str, bytes: &[u8]) -> Result<()> {
        for member in ArchiveFile::parse(bytes)?.members() {
            let member = member?;
            let (name, data) = (String::from_utf8_lossy(member.name()), member.data(bytes)?);
            let label = format!("{label}({name})");
            if is_bitcode(data) {
                self.add(&label, data, Role::ArchiveMember);
            } else if data.starts_with(&object::elf::ELFMAG) && !name.ends_with(".rmeta") {
                let modules = embedded_modules(data)?;
                if modules.is_empty() {
                    self.native_members.push(label.clone());
                }
                modules.into_iter().for_each(|module| self.add(&label, module, Role::ArchiveMember));
            }
        }
        Ok(())
    }

    fn add(&mut self, label: &str, bytes: &[u8], role: Role) {
        self.pieces.push(Piece { label: label.to_owned(), bytes: bytes.to_vec(), role });
    }
}

pub fn is_bitcode(bytes: &[u8]) -> bool {
    bytes.starts_with(BITCODE_MAGIC) || bytes.starts_with(WRAPPED_BITCODE_MAGIC)
}

/// A native linker joins the sections of its inputs, so one section can hold many modules.
fn embedded_modules(elf: &[u8]) -> Result<Vec<&[u8]>> {
    const DAMAGED: &str = "the ELF file is damaged; build it again";
    let file = object::File::parse(elf).context(DAMAGED)?;
    let Some(section) = BITCODE_SECTIONS.iter().find_map(|name| file.section_by_name(name)) else {
        return Ok(Vec::new());
    };
    let (mut rest, mut modules) = (section.data().context(DAMAGED)?, Vec::new());
    while rest.starts_with(BITCODE_MAGIC) {
        let (module, after) = rest.split_at_checked(bitcode_length(rest)).context(DAMAGED)?;
        modules.push(module);
        rest = &after[after.iter().take_while(|&&byte| byte == 0).count()..];
    }
    Ok(modules)
}

/// After the magic number come blocks: a word whose low two bits are 1, a length in words, and that many words.
fn bitcode_length(bytes: &[u8]) -> usize {
    let mut at = BITCODE_MAGIC.len();
    while let Some(&[opening, _, _, _, a, b, c, d]) = bytes.get(at..at + 8)
        && opening & 3 == 1
    {
        at += 8 + 4 * u32::from_le_bytes([a, b, c, d]) as usize;
    }
    at
}
