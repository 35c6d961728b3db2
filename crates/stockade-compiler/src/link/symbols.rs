//! Finds what a symbol names. The sysroot behaves as shared libraries do.

use anyhow::Result;
use object::read::elf::ElfSymbol64;
use object::{LittleEndian, Object as _, ObjectSymbol as _, SymbolIndex};
use rustc_hash::{FxHashMap, FxHashSet};
use stockade_image::Kind;
use stockade_image::abi::{ENTRY_PREFIX, SERVICE_PREFIX, UNCHECKED_PREFIX};

use super::objects::{CHECKED_TIER, Class, Object, START_UP_ARRAYS, Section, SectionId, SysrootFile};
use super::{FUNCTION_MASK_SYMBOL, Interface};

/// With C++'s functions, these are all that a program replaces for the sysroot too. As with glibc,
/// a program's own `read` or `index` leaves the library's calls alone.
const REPLACEABLE_FUNCTIONS: &[&str] = &[
    "aligned_alloc",
    "calloc",
    "free",
    "malloc",
    "malloc_usable_size",
    "memalign",
    "posix_memalign",
    "pvalloc",
    "realloc",
    "reallocarray",
    "valloc",
];

pub struct Sysroot<'a> {
    objects: Vec<Object<'a>>,
    definitions: FxHashMap<&'a str, Definition>,
    /// Those that the checked tier hides.
    hidden: FxHashMap<&'a str, Definition>,
    references: FxHashSet<&'a str>,
}

#[derive(Clone, Copy)]
pub struct Definition {
    pub section: SectionId,
    pub offset: u64,
    pub size: u64,
    is_weak: bool,
}

#[derive(Clone, Copy)]
pub enum Target<'a> {
    Defined(Definition),
    Service(&'a str),
    Import(&'a str),
    Made(Made<'a>),
    /// A weak reference that nothing defines.
    Null,
    Undefined(&'a str),
}

/// A symbol that the linker defines.
#[derive(Clone, Copy)]
pub enum Made<'a> {
    FunctionMask,
    ArrayStart(&'a str),
    ArrayEnd(&'a str),
    ThreadBlockDescription,
    CodeEnd,
    DataEnd,
    End,
}

impl<'a> Sysroot<'a> {
    pub fn index(files: &'a [SysrootFile]) -> Result<Self> {
        let objects = files
            .iter()
            .map(|file| Object::parse(&file.bytes, Some(file.tier)))
            .collect::<Result<Vec<_>>>()?;
        let (mut definitions, mut references) = (FxHashMap::<_, Definition>::default(), FxHashSet::default());
        let mut hidden = FxHashMap::default();
        for (index, object) in objects.iter().enumerate() {
            for (name, definition) in global_symbols(object, index) {
                let Some(definition) = definition else {
                    references.insert(name);
                    continue;
                };
                let known = definitions.entry(name).or_insert(definition);
                if known.is_weak && !definition.is_weak && objects[known.section.object].tier == object.tier {
                    *known = definition;
                }
                if objects[known.section.object].tier == Some(CHECKED_TIER)
                    && object.tier != Some(CHECKED_TIER)
                {
                    hidden.entry(name).or_insert(definition);
                }
            }
        }
        Ok(Self { objects, definitions, hidden, references })
    }

    /// Whether the sysroot's own references to `name` go to a definition of the user's.
    pub fn defers_to_user(&self, name: &str, is_function: bool) -> bool {
        let Some(own) = self.definitions.get(name) else {
            return name != "main" && self.references.contains(name);
        };
        let own_is_function =
            self.objects[own.section.object].sections[own.section.index].class == Class::Code;
        let is_replaceable =
            REPLACEABLE_FUNCTIONS.contains(&name) || name.starts_with("_Z") || name.starts_with("__cxa_");
        own_is_function == is_function && (is_replaceable || !is_function)
    }
}

pub struct Resolver<'a> {
    /// The sysroot's, then the user's.
    pub objects: Vec<Object<'a>>,
    sysroot: FxHashMap<&'a str, Definition>,
    hidden: FxHashMap<&'a str, Definition>,
    user: FxHashMap<&'a str, Definition>,
    arrays: FxHashSet<&'a str>,
    interface: &'a Interface,
    kind: Kind,
}

impl<'a> Resolver<'a> {
    pub fn new(
        user_objects: Vec<Object<'a>>,
        sysroot: Sysroot<'a>,
        interface: &'a Interface,
        kind: Kind,
    ) -> Self {
        let (mut objects, mut user) = (sysroot.objects, FxHashMap::default());
        for object in user_objects {
            user.extend(
                global_symbols(&object, objects.len())
                    .filter_map(|(name, definition)| Some((name, definition?))),
            );
            objects.push(object);
        }
        let sections = objects.iter().flat_map(|object| &object.sections);
        let arrays =
            sections.filter(|section| section.class == Class::Array).map(|section| section.name).collect();
        Self { objects, sysroot: sysroot.definitions, hidden: sysroot.hidden, user, arrays, interface, kind }
    }

    pub fn section(&self, id: SectionId) -> &Section<'a> {
        &self.objects[id.object].sections[id.index]
    }

    pub fn user_definition(&self, name: &str) -> Option<Definition> {
        self.user.get(name).copied()
    }

    /// The runtime's ways into this kind of image, sorted by name.
    pub fn entries(&self) -> Vec<(&'a str, Definition)> {
        let other_kind = if self.kind == Kind::Program { "library_" } else { "program_" };
        let entries = self
            .sysroot
            .iter()
            .filter_map(|(name, &definition)| Some((name.strip_prefix(ENTRY_PREFIX)?, definition)));
        let mut entries: Vec<_> = entries.filter(|(name, _)| !name.starts_with(other_kind)).collect();
        entries.sort_by_key(|&(name, _)| name);
        entries
    }

    pub fn resolve(&self, object_index: usize, symbol: SymbolIndex) -> Result<Target<'a>> {
        let object = &self.objects[object_index];
        let symbol = object.file.symbol_by_index(symbol)?;
        if let Some(definition) = definition(&symbol, object_index).filter(|_| symbol.is_local()) {
            return Ok(Target::Defined(definition));
        }
        let (name, is_user) = (symbol.name()?, object.tier.is_none());
        if let Some(name) = name.strip_prefix(UNCHECKED_PREFIX) {
            let own = self.hidden.get(name).copied().map(Target::Defined);
            return Ok(own
                .or(name.strip_prefix(SERVICE_PREFIX).map(Target::Service))
                .unwrap_or(Target::Undefined(name)));
        }
        if is_user && !self.user.contains_key(name) && self.interface.imports.iter().any(|it| it == name) {
            return Ok(Target::Import(name));
        }
        let users_name = match &self.interface.main {
            Some(main) if !is_user && name == "main" => Some(main.as_str()),
            _ => (is_user || self.interface.interposed.contains(name)).then_some(name),
        };
        if let Some(&definition) =
            users_name.and_then(|name| self.user.get(name)).or_else(|| self.sysroot.get(name))
        {
            return Ok(Target::Defined(definition));
        }
        Ok(if let Some(made) = self.made(name) {
            Target::Made(made)
        } else if let Some(service) = name.strip_prefix(SERVICE_PREFIX) {
            Target::Service(service)
        } else if symbol.is_weak() {
            Target::Null
        } else if self.kind == Kind::Library && is_user && self.interface.declared_functions.contains(name) {
            Target::Import(name)
        } else {
            Target::Undefined(name)
        })
    }

    fn made(&self, name: &'a str) -> Option<Made<'a>> {
        let array = |found: Option<&'a str>| found.filter(|array| self.arrays.contains(array));
        let start_up = |suffix| {
            let stem = name.strip_prefix("__")?.strip_suffix(suffix)?;
            START_UP_ARRAYS.into_iter().find(|array| array[1..] == *stem)
        };
        match name {
            FUNCTION_MASK_SYMBOL => Some(Made::FunctionMask),
            "__stockade_tls" => Some(Made::ThreadBlockDescription),
            "etext" | "_etext" | "__etext" => Some(Made::CodeEnd),
            "edata" | "_edata" | "__bss_start" => Some(Made::DataEnd),
            "end" | "_end" => Some(Made::End),
            _ => (array(name.strip_prefix("__start_")).or_else(|| start_up("_start")).map(Made::ArrayStart))
                .or_else(|| {
                    array(name.strip_prefix("__stop_")).or_else(|| start_up("_end")).map(Made::ArrayEnd)
                }),
        }
    }
}

fn global_symbols<'a, 'o>(
    object: &'o Object<'a>,
    index: usize,
) -> impl Iterator<Item = (&'a str, Option<Definition>)> + use<'a, 'o> {
    let symbols = object.file.symbols().filter(|symbol| symbol.is_global());
    symbols.filter_map(move |symbol| Some((symbol.name().ok()?, definition(&symbol, index))))
}

pub fn definition(symbol: &ElfSymbol64<'_, '_, LittleEndian>, object: usize) -> Option<Definition> {
    let section = SectionId { object, index: symbol.section_index()?.0 };
    Some(Definition { section, offset: symbol.address(), size: symbol.size(), is_weak: symbol.is_weak() })
}
