//! The object files of `stockade cc`: bitcode inside an ELF file that lists its symbols.
//!
//! Build systems pick `ar` and `nm` by themselves, and one from an older LLVM fails on bare bitcode. They
//! all read ELF.

use std::fs;
use std::path::Path;
use std::process::Command;

use object::write::{Object, Symbol, SymbolSection};
use object::{
    Architecture, BinaryFormat, Endianness, SectionFlags, SectionKind, SymbolFlags, SymbolKind, SymbolScope,
    elf,
};
use stockade_image::abi::BITCODE_SECTIONS;

use crate::input::BITCODE_MAGIC;
use crate::output::write_output;
use crate::{Error, Installation, Result, process};

/// Replaces the file at `path` by an object file, if it is bitcode.
pub(super) fn wrap(installation: &Installation, path: &Path) -> Result<()> {
    let contents = path.is_file().then(|| fs::read(path)).transpose().map_err(Error::file("read", path))?;
    let Some(bitcode) = contents.filter(|contents| contents.starts_with(BITCODE_MAGIC)) else {
        return Ok(());
    };
    let mut command = Command::new(installation.llvm_tool("llvm-nm")?);
    let file = fs::File::open(path).map_err(Error::file("read", path))?;
    let listing = process::run(command.args(["--extern-only", "--format=posix", "-"]).stdin(file))?;
    if !listing.status.success() {
        return Err(process::crash("llvm-nm", path.display().to_string(), &listing));
    }
    let mut object = Object::new(BinaryFormat::Elf, Architecture::X86_64, Endianness::Little);
    let section = object.add_section(Vec::new(), BITCODE_SECTIONS[0].into(), SectionKind::Other);
    object.set_section_data(section, bitcode, 4);
    // Excluded, so that a native linker refuses these symbols, which have nothing behind them.
    let [code, data] =
        [(".text", SectionKind::Text, elf::SHF_EXECINSTR), (".data", SectionKind::Data, elf::SHF_WRITE)].map(
            |(name, kind, access)| {
                let section = object.add_section(Vec::new(), name.into(), kind);
                object.section_mut(section).flags = SectionFlags::Elf {
                    sh_type: elf::SHT_PROGBITS,
                    sh_flags: elf::SHF_ALLOC | elf::SHF_EXCLUDE | access,
                };
                section
            },
        );
    for line in listing.stdout.split(|&byte| byte == b'\n') {
        // NAME LETTER VALUE SIZE
        let [_, _, &[letter], name] = line.rsplitn(4, |&byte| byte == b' ').collect::<Vec<_>>()[..] else {
            continue;
        };
        let (kind, section) = match letter {
            b'U' | b'w' | b'v' => (SymbolKind::Unknown, SymbolSection::Undefined),
            b'T' | b'W' => (SymbolKind::Text, SymbolSection::Section(code)),
            _ => (SymbolKind::Data, SymbolSection::Section(data)),
        };
        let (weak, scope, flags) = (b"WwVv".contains(&letter), SymbolScope::Dynamic, SymbolFlags::None);
        object.add_symbol(Symbol {
            name: name.to_vec(),
            value: 0,
            size: 0,
            kind,
            scope,
            weak,
            section,
            flags,
        });
    }
    write_output(
        path,
        &object.write().map_err(|cause| Error::file("write", path)(std::io::Error::other(cause)))?,
        0o666,
    )
}
