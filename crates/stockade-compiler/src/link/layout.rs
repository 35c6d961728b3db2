//! Gives each section its place.

use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::{Context as _, Result, ensure};
use object::{Object as _, ObjectSymbol as _, SymbolKind};
use rustc_hash::FxHashMap;
use stockade_image::layout::{MAX_DATA_ALIGNMENT, PAGE_SIZE, READ_ONLY_START};
use stockade_image::{DataSymbol, FunctionIndex, GuestAddress, MemoryLayout, Symbols};

use super::objects::{Class, Object, SectionId};
use super::reach::Reached;
use super::symbols::{Definition, definition};
use crate::prepare::names::{UNNAMED_PREFIX, unescape};

/// Four words: see [`Layout::thread_block_description`].
const THREAD_BLOCK_DESCRIPTION_SIZE: u64 = 32;

#[derive(Default)]
pub struct Layout<'a> {
    /// An offset in the code, the constants, the jump targets, the thread's block or a debug section,
    /// or else a guest address, as the section's class says.
    pub positions: FxHashMap<SectionId, u64>,
    /// The guest addresses of the constants that have one.
    pub guest_constants: FxHashMap<SectionId, u64>,
    /// In the order of the code.
    pub functions: Vec<SectionId>,
    /// The offset of a function that only traps, for calls of what is not a function. It is the last.
    pub missing_function: u64,
    pub constants_size: u64,
    pub jumps_size: u64,
    pub read_only: Range<u64>,
    pub writable: Range<u64>,
    pub end: u64,
    pub arrays: FxHashMap<&'a str, Range<u64>>,
    /// The initial values of the thread-locals, in constant data.
    pub thread_image: Range<u64>,
    pub thread_block_size: u64,
    thread_block_alignment: u64,
    pub debug_sizes: BTreeMap<&'a str, u64>,
}

impl<'a> Layout<'a> {
    pub fn new(objects: &[Object<'a>], reached: &Reached) -> Result<Self> {
        let section = |id: SectionId| objects[id.object].sections[id.index];
        let of = |class| reached.sections.keys().copied().filter(move |&id| section(id).class == class);
        let mut layout = Self::default();
        let largest = reached.sections.keys().map(|&id| section(id).alignment).max().unwrap_or(1);
        ensure!(
            largest <= MAX_DATA_ALIGNMENT.into(),
            "an alignment of {largest} bytes is above the limit of {MAX_DATA_ALIGNMENT}; use aligned_alloc"
        );
        let place_in =
            |positions: &mut FxHashMap<_, _>, ids: &mut dyn Iterator<Item = SectionId>, start: u64| {
                ids.fold(start, |end, id| {
                    let limit = if section(id).class == Class::Code { PAGE_SIZE.into() } else { u64::MAX };
                    let position = end.next_multiple_of(section(id).alignment.min(limit));
                    positions.insert(id, position);
                    position.saturating_add(section(id).size).min(1 << 48)
                })
            };
        let mut place =
            |ids: &mut dyn Iterator<Item = SectionId>, start| place_in(&mut layout.positions, ids, start);

        layout.functions = of(Class::Code).collect();
        layout.missing_function = place(&mut of(Class::Code), 0);
        layout.jumps_size = place(&mut of(Class::Jumps), 0);

        let thread_image_size = place(&mut of(Class::ThreadData), 0);
        layout.thread_block_alignment = of(Class::ThreadData)
            .chain(of(Class::ThreadZeroed))
            .map(|id| section(id).alignment)
            .fold(8, u64::max);
        layout.thread_block_size = place(&mut of(Class::ThreadZeroed), thread_image_size)
            .next_multiple_of(layout.thread_block_alignment);

        let start = u64::from(READ_ONLY_START.0);
        layout.thread_image =
            start + THREAD_BLOCK_DESCRIPTION_SIZE..start + THREAD_BLOCK_DESCRIPTION_SIZE + thread_image_size;
        let end = place(&mut of(Class::ReadOnly), layout.thread_image.end);
        let mut copied = of(Class::Constant).filter(|id| reached.guest_constants.contains(id));
        layout.read_only = start..place_in(&mut layout.guest_constants, &mut copied, end);

        const TOO_LARGE: &str =
            "the program's static data is above the limit of 2 GiB; allocate large arrays with malloc";
        let start = u64::from(
            MemoryLayout::new(layout.read_only.end - start, 0).context(TOO_LARGE)?.writable_start.0,
        );
        let mut end = start;
        let mut parts: Vec<_> = of(Class::Array).collect();
        parts.sort_by_key(|&id| section(id).array());
        for array in parts.chunk_by(|&left, &right| section(left).array().0 == section(right).array().0) {
            let first = end.next_multiple_of(section(array[0]).alignment);
            end = place(&mut array.iter().copied(), first);
            layout.arrays.insert(section(array[0]).array().0, first..end);
        }
        // Small variables come first and last, so that they share few pages.
        let by_size = |class| {
            let mut ids: Vec<_> = of(class).collect();
            ids.sort_by_key(|&id| section(id).size > PAGE_SIZE.into());
            ids
        };
        layout.writable = start..place(&mut by_size(Class::Writable).into_iter(), end);
        layout.end = place(&mut by_size(Class::Zeroed).into_iter(), layout.writable.end);
        MemoryLayout::new(layout.read_only.end - layout.read_only.start, layout.end - start)
            .context(TOO_LARGE)?;

        layout.place_constants(objects, reached);
        layout.place_debug_sections(objects);
        Ok(layout)
    }

    /// Many functions have the same constants.
    fn place_constants(&mut self, objects: &[Object<'a>], reached: &Reached) {
        let mut known = FxHashMap::default();
        for (&id, relocations) in &reached.sections {
            let section = objects[id.object].sections[id.index];
            if section.class == Class::Constant {
                let identity = (section.bytes, section.alignment, (!relocations.is_empty()).then_some(id));
                let position = *known.entry(identity).or_insert_with(|| {
                    self.constants_size =
                        self.constants_size.next_multiple_of(section.alignment) + section.size;
                    self.constants_size - section.size
                });
                self.positions.insert(id, position);
            }
        }
    }

    fn place_debug_sections(&mut self, objects: &[Object<'a>]) {
        for (object, contents) in objects.iter().enumerate().filter(|(_, object)| object.tier.is_none()) {
            for (index, section) in
                contents.sections.iter().enumerate().filter(|(_, section)| section.class == Class::Debug)
            {
                let size = self.debug_sizes.entry(section.name).or_default();
                self.positions.insert(SectionId { object, index }, *size);
                *size += section.size;
            }
        }
    }

    pub fn function(&self, section: SectionId) -> Option<FunctionIndex> {
        self.functions.binary_search(&section).ok().map(|index| FunctionIndex(index as u32))
    }

    pub fn guest_address(&self, variable: Definition) -> GuestAddress {
        GuestAddress((self.positions[&variable.section] + variable.offset) as u32)
    }

    /// What the guest reads as `__stockade_tls`, at the start of constant data.
    pub fn thread_block_description(&self) -> [u64; 4] {
        [
            self.thread_image.start,
            self.thread_image.end - self.thread_image.start,
            self.thread_block_size,
            self.thread_block_alignment,
        ]
    }

    pub fn symbols(&self, objects: &[Object]) -> Symbols {
        let mut symbols = Symbols { thread_local_size: self.thread_block_size as u32, ..Symbols::default() };
        symbols.functions = vec![String::new(); self.functions.len()];
        let first_of_user = self.functions.iter().find(|id| objects[id.object].tier.is_none());
        symbols.user_code.0 = first_of_user.map_or(self.missing_function, |id| self.positions[id]) as u32;
        for (index, object) in objects.iter().enumerate() {
            for symbol in object.file.symbols().filter(|symbol| {
                matches!(symbol.kind(), SymbolKind::Text | SymbolKind::Data | SymbolKind::Tls)
            }) {
                let Some(found) =
                    definition(&symbol, index).filter(|found| self.positions.contains_key(&found.section))
                else {
                    continue;
                };
                let Some(name) =
                    symbol.name().ok().filter(|name| !name.starts_with(UNNAMED_PREFIX)).map(unescape)
                else {
                    continue;
                };
                let (position, size) = (self.guest_address(found).0, found.size as u32);
                let variable =
                    |name| DataSymbol { name, position, size, from_sysroot: object.tier.is_some() };
                match (self.function(found.section), object.sections[found.section.index].class) {
                    (Some(function), _) => keep_plainer(&mut symbols.functions[function.0 as usize], name),
                    (_, Class::ThreadData | Class::ThreadZeroed) => {
                        symbols.thread_locals.push(variable(name))
                    }
                    (_, Class::ReadOnly | Class::Array | Class::Writable | Class::Zeroed) => {
                        symbols.variables.push(variable(name))
                    }
                    _ => {}
                }
            }
        }
        symbols.functions.push("<not a function>".to_owned());
        symbols.variables.sort_by_key(|variable| variable.position);
        symbols.thread_locals.sort_by_key(|variable| variable.position);
        symbols
    }
}

/// Of a function's aliases, people know the one with the fewest underscores in front.
fn keep_plainer(kept: &mut String, name: String) {
    let rank = |name: &str| (name.is_empty(), name.len() - name.trim_start_matches('_').len(), name.len());
    if rank(&name) < rank(kept) {
        *kept = name;
    }
}
