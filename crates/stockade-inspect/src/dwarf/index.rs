//! One pass over all entries, which finds types, functions and variables by name and by address.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};

use gimli::{AttributeValue, DwTag, Operation};
use stockade_image::CodeOffset;

use super::{Dwarf, Entry, Offset, Unit};
use crate::text::MAX_NAME_LENGTH;

/// Reading an entry's children passes over all below them, so depth multiplies that work.
pub const MAX_DEPTH: usize = 256;

/// Names in different spaces do not clash.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Space {
    /// Definitions outside functions, by qualified name.
    Type,
    /// Definitions inside functions.
    LocalType,
    /// By symbol.
    Function,
}

/// Where a variable with static or thread storage lies.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Position {
    Global(u64),
    InThreadBlock(u64),
}

#[derive(Default)]
pub struct Index {
    /// Every type entry, in order.
    pub types: Vec<Offset>,
    /// The named definitions among them that are outside functions.
    pub named_types: Vec<Offset>,
    /// Every enumeration, in order.
    pub enumerations: Vec<Offset>,
    /// Sorted.
    pub variables: Vec<(Position, Offset)>,
    pub functions: HashMap<CodeOffset, Offset>,
    /// By the offset of the unit.
    units_with_types: HashSet<usize>,
    /// Hashes stand for names, which can be far longer than the entries that share them. Sorted.
    names: Vec<(u64, Offset)>,
    hasher: RandomState,
    /// Each ends with "::".
    prefixes: Vec<String>,
    /// An index into `prefixes` for each entry that has one. Sorted.
    scopes: Vec<(Offset, usize)>,
}

/// What an entry's children are inside.
#[derive(Clone, Copy, Default)]
struct Scope {
    prefix: Option<usize>,
    is_local: bool,
}

impl Index {
    pub fn new(dwarf: &Dwarf) -> Self {
        let mut index = Self::default();
        for unit in &dwarf.units {
            index.add_unit(dwarf, unit);
        }
        index.names.sort_unstable();
        index.variables.sort_unstable();
        index
    }

    /// In the order of the section.
    pub fn find(&self, space: Space, name: &str) -> impl Iterator<Item = Offset> + use<'_> {
        let key = self.hasher.hash_one((space, name));
        let first = self.names.partition_point(|&(hash, _)| hash < key);
        self.names[first..].iter().take_while(move |(hash, _)| *hash == key).map(|&(_, offset)| offset)
    }

    /// Puts the scope of the entry at `offset` before `name`.
    pub fn qualify(&self, offset: Offset, name: &str) -> String {
        let position = self.scopes.binary_search_by_key(&offset, |&(offset, _)| offset).ok();
        self.prefixed(position.map(|position| self.scopes[position].1), name)
    }

    pub fn has_types(&self, unit: &Unit) -> bool {
        self.units_with_types.contains(&unit.raw.offset().0)
    }

    fn prefixed(&self, prefix: Option<usize>, name: &str) -> String {
        [prefix.map_or("", |prefix| &self.prefixes[prefix]), name].concat()
    }

    /// Keeps what it found before any damage.
    fn add_unit(&mut self, dwarf: &Dwarf, unit: &Unit) -> Option<()> {
        let mut walk = Entry::root(dwarf, unit)?.walk()?;
        let mut scopes = Vec::new();
        let wants = |tag| {
            is_nameable_type(tag)
                || matches!(tag, gimli::DW_TAG_namespace | gimli::DW_TAG_subprogram | gimli::DW_TAG_variable)
        };
        while let Some(entry) = walk.next(|tag, _| wants(tag)).filter(|entry| entry.depth() < MAX_DEPTH) {
            scopes.truncate(entry.depth());
            let outer: Scope = scopes.last().copied().unwrap_or_default();
            if let (true, Some(prefix)) = (wants(entry.tag()), outer.prefix) {
                self.scopes.push((entry.offset(), prefix));
            }
            scopes.push(self.add_entry(dwarf, entry, outer));
        }
        Some(())
    }

    fn add_entry(&mut self, dwarf: &Dwarf, entry: &Entry, outer: Scope) -> Scope {
        match entry.tag() {
            gimli::DW_TAG_namespace => match entry.name().as_deref() {
                Some("__1") => outer,
                name => self.enter(outer, name.unwrap_or("(anonymous namespace)")),
            },
            gimli::DW_TAG_subprogram => {
                if let Some(symbol) = entry.linkage_name().or_else(|| entry.name()) {
                    self.add_name(Space::Function, &symbol, entry);
                }
                self.functions.extend(entry.code_start().map(|start| (start, entry.offset())));
                Scope { prefix: None, is_local: true }
            }
            gimli::DW_TAG_variable => {
                self.variables.extend(position(dwarf, entry).map(|position| (position, entry.offset())));
                outer
            }
            tag if is_nameable_type(tag) || is_derived_type(tag) => self.add_type(entry, outer),
            _ => outer,
        }
    }

    fn add_type(&mut self, entry: &Entry, outer: Scope) -> Scope {
        self.types.push(entry.offset());
        self.units_with_types.insert(entry.unit.raw.offset().0);
        if entry.tag() == gimli::DW_TAG_enumeration_type {
            self.enumerations.push(entry.offset());
        }
        let Some(name) = entry.name() else { return outer };
        if !entry.flag(gimli::DW_AT_declaration) {
            let space = if outer.is_local { Space::LocalType } else { Space::Type };
            self.add_name(space, &self.prefixed(outer.prefix, &name), entry);
            self.named_types.extend((!outer.is_local).then_some(entry.offset()));
        }
        if is_record(entry.tag()) { self.enter(outer, &name) } else { outer }
    }

    fn add_name(&mut self, space: Space, name: &str, entry: &Entry) {
        self.names.push((self.hasher.hash_one((space, name)), entry.offset()));
    }

    fn enter(&mut self, outer: Scope, name: &str) -> Scope {
        let mut prefix = self.prefixed(outer.prefix, name);
        prefix.truncate(prefix.floor_char_boundary(MAX_NAME_LENGTH));
        self.prefixes.push(prefix + "::");
        Scope { prefix: Some(self.prefixes.len() - 1), ..outer }
    }
}

pub fn is_record(tag: DwTag) -> bool {
    matches!(tag, gimli::DW_TAG_structure_type | gimli::DW_TAG_class_type | gimli::DW_TAG_union_type)
}

fn is_nameable_type(tag: DwTag) -> bool {
    is_record(tag)
        || matches!(
            tag,
            gimli::DW_TAG_base_type
                | gimli::DW_TAG_typedef
                | gimli::DW_TAG_template_alias
                | gimli::DW_TAG_enumeration_type
                | gimli::DW_TAG_unspecified_type
        )
}

fn is_derived_type(tag: DwTag) -> bool {
    matches!(
        tag,
        gimli::DW_TAG_pointer_type
            | gimli::DW_TAG_reference_type
            | gimli::DW_TAG_rvalue_reference_type
            | gimli::DW_TAG_ptr_to_member_type
            | gimli::DW_TAG_array_type
            | gimli::DW_TAG_subroutine_type
            | gimli::DW_TAG_const_type
            | gimli::DW_TAG_volatile_type
            | gimli::DW_TAG_restrict_type
            | gimli::DW_TAG_atomic_type
    )
}

/// `None` too for a variable that the optimiser split or shrank, which its type no longer describes.
fn position(dwarf: &Dwarf, entry: &Entry) -> Option<Position> {
    let AttributeValue::Exprloc(expression) = entry.value(gimli::DW_AT_location)? else { return None };
    let operations: Result<Vec<_>, _> = expression.operations(entry.unit.raw.encoding()).take(3).collect();
    match operations.ok()?[..] {
        [Operation::Address { address }] => Some(Position::Global(address)),
        [Operation::AddressIndex { index }] => {
            dwarf.sections.address(&entry.unit.raw, index).ok().map(Position::Global)
        }
        [Operation::UnsignedConstant { value }, Operation::TLS] => Some(Position::InThreadBlock(value)),
        _ => None,
    }
}
