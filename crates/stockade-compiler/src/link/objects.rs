//! The linker's view of an ELF object.

use std::path::Path;

use anyhow::{Context as _, Result, bail};
use object::elf;
use object::read::elf::{ElfFile64, ElfSection64};
use object::{
    LittleEndian, Object as _, ObjectSection as _, RelocationFlags, RelocationTarget, SectionIndex,
    SymbolIndex,
};
use rustc_hash::FxHashMap;

use super::{CONSTANTS_SECTION, JUMPS_SECTION, UNWIND_SECTION};
use crate::processor::Processor;

/// The arrays that the guest's start-up code walks. A priority may follow the name.
pub const START_UP_ARRAYS: [&str; 3] = [".preinit_array", ".init_array", ".fini_array"];

pub struct SysrootFile {
    /// The position of its folder in the search order.
    pub tier: usize,
    pub bytes: Vec<u8>,
}

pub struct Object<'a> {
    pub file: ElfFile64<'a, LittleEndian>,
    /// `None` for the user's.
    pub tier: Option<usize>,
    /// By section index.
    pub sections: Vec<Section<'a>>,
    /// From a function's section to the one that describes its unwinding.
    pub unwind_sections: FxHashMap<usize, usize>,
}

#[derive(Clone, Copy, Default)]
pub struct Section<'a> {
    pub name: &'a str,
    pub class: Class,
    /// Empty for zeroed data.
    pub bytes: &'a [u8],
    pub size: u64,
    pub alignment: u64,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Class {
    /// One function.
    Code,
    /// A constant of the code. It is copied to guest memory if its address is taken.
    Constant,
    Jumps,
    Unwind,
    ReadOnly,
    /// Joined with the sections of the same name, and never dropped on its own.
    Array,
    Writable,
    Zeroed,
    ThreadData,
    ThreadZeroed,
    Debug,
    #[default]
    Ignored,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SectionId {
    pub object: usize,
    pub index: usize,
}

pub struct Relocation {
    pub offset: u64,
    pub symbol: SymbolIndex,
    pub addend: i64,
    pub form: Form,
    /// In bytes.
    pub width: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Absolute,
    Relative,
    FromThreadPointer,
    /// From the start of the thread's block, as DWARF counts.
    InThreadBlock,
}

/// The tier that only checked images have.
pub const CHECKED_TIER: usize = 0;

/// In the order of the search: checked routines, tuned ones, then C, then C++.
pub fn read_sysroot(sysroot: &Path, processor: &Processor, is_checked: bool) -> Result<Vec<SysrootFile>> {
    let mut files = Vec::new();
    let folders = [&["checked"], processor.levels(), &["c", "c++"]].concat();
    for (tier, folder) in
        folders.into_iter().enumerate().filter(|&(tier, _)| is_checked || tier != CHECKED_TIER)
    {
        // A checked copy takes the very place of its original, so that the same weak symbols win.
        let copies = sysroot.join("lib/checked").join(folder);
        let read = |path: &Path| match path.file_name().map(|name| copies.join(name)) {
            Some(copy) if is_checked && copy.exists() => std::fs::read(copy),
            _ => std::fs::read(path),
        };
        let folder = sysroot.join("lib").join(folder);
        let read_folder = || -> std::io::Result<Vec<SysrootFile>> {
            let mut paths =
                folder.read_dir()?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
            paths.retain(|path| path.extension().is_some_and(|extension| extension == "o"));
            paths.sort();
            paths.iter().map(|path| Ok(SysrootFile { tier, bytes: read(path)? })).collect()
        };
        files.extend(read_folder().with_context(|| {
            format!("cannot read the sysroot's {}; run `stockade doctor`", folder.display())
        })?);
    }
    Ok(files)
}

/// Whether code finds the variables of this section by walking it, from `__start_NAME` or at start-up.
pub fn is_array_section(name: &str) -> bool {
    let is_identifier = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    let is_start_up = |array: &&str| {
        name.strip_prefix(array).is_some_and(|rest| rest.is_empty() || priority(rest).is_some())
    };
    (is_identifier && name.starts_with(|first: char| !first.is_ascii_digit()))
        || START_UP_ARRAYS.iter().any(is_start_up)
}

fn priority(suffix: &str) -> Option<u32> {
    suffix.strip_prefix('.')?.parse().ok()
}

impl<'a> Section<'a> {
    /// The array that it is part of, and its rank there.
    pub fn array(&self) -> (&'a str, u32) {
        let start_up =
            START_UP_ARRAYS.into_iter().find_map(|array| Some((array, self.name.strip_prefix(array)?)));
        start_up.map_or((self.name, 0), |(array, suffix)| (array, priority(suffix).unwrap_or(u32::MAX)))
    }
}

impl<'a> Object<'a> {
    pub fn parse(bytes: &'a [u8], tier: Option<usize>) -> Result<Self> {
        let file = ElfFile64::parse(bytes).context("an object is damaged; run `stockade doctor`")?;
        let mut sections = vec![Section::default()];
        for section in file.sections() {
            sections.push(describe(&section)?);
        }
        let named = |class| sections.iter().enumerate().filter(move |(_, section)| section.class == class);
        let unwind: FxHashMap<_, _> = named(Class::Unwind)
            .map(|(index, section)| (&section.name[UNWIND_SECTION.len()..], index))
            .collect();
        let unwind_sections = named(Class::Code)
            .filter_map(|(index, section)| Some((index, *unwind.get(section.name)?)))
            .collect();
        Ok(Self { file, tier, sections, unwind_sections })
    }

    pub fn relocations(&self, section: usize) -> Result<Vec<Relocation>> {
        let convert = |(offset, relocation): (u64, object::Relocation)| {
            let (RelocationFlags::Elf { r_type }, RelocationTarget::Symbol(symbol)) =
                (relocation.flags(), relocation.target())
            else {
                bail!("cannot link a reference to a fixed address; call through a function pointer");
            };
            let (form, width) = match r_type {
                elf::R_X86_64_64 => (Form::Absolute, 8),
                elf::R_X86_64_32 | elf::R_X86_64_32S => (Form::Absolute, 4),
                elf::R_X86_64_16 => (Form::Absolute, 2),
                elf::R_X86_64_8 => (Form::Absolute, 1),
                elf::R_X86_64_PC64 => (Form::Relative, 8),
                elf::R_X86_64_PC32 | elf::R_X86_64_PLT32 => (Form::Relative, 4),
                elf::R_X86_64_TPOFF64 => (Form::FromThreadPointer, 8),
                elf::R_X86_64_TPOFF32 => (Form::FromThreadPointer, 4),
                elf::R_X86_64_DTPOFF64 => (Form::InThreadBlock, 8),
                elf::R_X86_64_DTPOFF32 => (Form::InThreadBlock, 4),
                other => bail!(
                    "cannot link a relocation of type {other:?}; in inline assembly, name the symbol directly"
                ),
            };
            Ok(Relocation { offset, symbol, addend: relocation.addend(), form, width })
        };
        self.file.section_by_index(SectionIndex(section))?.relocations().map(convert).collect()
    }
}

fn describe<'a>(section: &ElfSection64<'a, '_, LittleEndian>) -> Result<Section<'a>> {
    const CLASSES: &[(&str, Class)] = &[
        (".text", Class::Code),
        (CONSTANTS_SECTION, Class::Constant),
        (JUMPS_SECTION, Class::Jumps),
        (UNWIND_SECTION, Class::Unwind),
        (".rodata", Class::ReadOnly),
        (".data", Class::Writable),
        (".bss", Class::Zeroed),
        (".tdata", Class::ThreadData),
        (".tbss", Class::ThreadZeroed),
        (".debug_", Class::Debug),
    ];
    let name = section.name()?;
    let by_name = CLASSES.iter().find(|(start, _)| name.starts_with(start)).map(|&(_, class)| class);
    let class = by_name.unwrap_or(if is_array_section(name) { Class::Array } else { Class::Ignored });
    Ok(Section {
        name,
        class,
        bytes: section.data()?,
        size: section.size(),
        alignment: section.align().max(1),
    })
}
