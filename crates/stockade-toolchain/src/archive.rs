//! The members of `ar` archives.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use object::archive::{MAGIC, THIN_MAGIC};
use object::read::archive::ArchiveFile;
use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSection};
use stockade_image::abi::BITCODE_SECTIONS;

use crate::installation::joined;
use crate::{Error, Input, Result};

/// A thin archive only names its members. The compiler and the cache need their contents.
pub(crate) fn self_contained(input: Input) -> Result<Input> {
    if !input.bytes.starts_with(&THIN_MAGIC) {
        return Ok(input);
    }
    let bytes = pack(members(&input)?);
    Ok(Input::compiled(input.name, bytes))
}

/// An archive with no index, which the compiler does not need.
pub(crate) fn pack<'a>(members: impl IntoIterator<Item = (&'a OsStr, Vec<u8>)>) -> Vec<u8> {
    let mut bytes = MAGIC.to_vec();
    for (name, contents) in members {
        // The BSD form, in which a name of any length precedes the contents.
        let (name_field, size) = (format!("#1/{}", name.len()), name.len() + contents.len());
        bytes.extend(format!("{name_field:<16}{:<12}{:<6}{:<6}{:<8}{size:<10}`\n", 0, 0, 0, 644).bytes());
        bytes.extend(name.as_bytes());
        bytes.extend(contents);
        bytes.resize(bytes.len().next_multiple_of(2), b'\n');
    }
    bytes
}

/// Each member as an input of its own, so that it is linked whether or not something needs it.
pub(crate) fn whole(input: Input) -> Result<Vec<Input>> {
    if !input.bytes.starts_with(&MAGIC) {
        return Ok(vec![input]);
    }
    let named = |name: &OsStr| joined(&input.name, format!("({})", name.display())).into();
    // A Rust library keeps its metadata in a member.
    let objects = members(&input)?.into_iter().filter(|(name, _)| !name.as_bytes().ends_with(b".rmeta"));
    Ok(objects.map(|(name, contents)| Input::compiled(named(name), contents)).collect())
}

/// Whether an object, or each member of an archive, is machine code with no bitcode beside it.
pub(crate) fn is_native(input: &Input) -> bool {
    let is_native_object = |bytes: &[u8]| {
        ElfFile64::<Endianness>::parse(bytes).is_ok_and(|file| embedded_bitcode(&file).is_none())
    };
    match members(input) {
        Ok(members) => !members.is_empty() && members.iter().all(|(_, contents)| is_native_object(contents)),
        Err(_) => is_native_object(&input.bytes),
    }
}

/// The bitcode inside an object file, or else all of `bytes`.
pub(crate) fn unwrapped(bytes: &[u8]) -> &[u8] {
    let file = ElfFile64::<Endianness>::parse(bytes).ok();
    file.and_then(|file| embedded_bitcode(&file)).unwrap_or(bytes)
}

/// Their names and contents.
pub(crate) fn members(input: &Input) -> Result<Vec<(&OsStr, Vec<u8>)>> {
    let damaged = |cause| Error::Archive { path: input.name.clone(), cause };
    let mut members = Vec::new();
    for member in ArchiveFile::parse(&input.bytes[..]).map_err(damaged)?.members() {
        let member = member.map_err(damaged)?;
        let name = OsStr::from_bytes(member.name());
        let contents = if member.is_thin() {
            let path = input.name.parent().unwrap_or(Path::new("")).join(name);
            fs::read(&path).map_err(Error::file("read the archive member", &path))?
        } else {
            member.data(&input.bytes[..]).map_err(damaged)?.to_vec()
        };
        members.push((name, contents));
    }
    Ok(members)
}

fn embedded_bitcode<'a>(file: &ElfFile64<'a>) -> Option<&'a [u8]> {
    BITCODE_SECTIONS.iter().find_map(|name| file.section_by_name(name))?.data().ok()
}
