//! Finds what the image needs: sections, gates, and functions whose address is taken.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use object::{Object as _, ObjectSymbol as _};
use rustc_hash::{FxHashMap, FxHashSet};
use stockade_image::Gate;

use super::objects::{Class, Form, Relocation, SectionId};
use super::symbols::{Resolver, Target};
use crate::prepare::names;

/// How many undefined symbols a message lists.
const UNDEFINED_SHOWN: usize = 10;

#[derive(Default)]
pub struct Reached<'a> {
    /// Each with its relocations, in the order of the objects.
    pub sections: BTreeMap<SectionId, Vec<(Relocation, Target<'a>)>>,
    /// The constants whose address is taken.
    pub guest_constants: FxHashSet<SectionId>,
    pub gates: Numbering<Gate>,
    pub address_taken: Numbering<Callable>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Callable {
    Function(SectionId),
    Gate(Gate),
}

/// Items in the order in which they were first seen.
pub struct Numbering<T> {
    pub items: Vec<T>,
    numbers: FxHashMap<T, usize>,
}

/// Whether a relocation is the operand of a direct call or jump, or reads a constant.
pub fn stays_in_code(from: Class, relocation: &Relocation) -> bool {
    from == Class::Code && relocation.form == Form::Relative
}

impl Target<'_> {
    pub fn gate(&self) -> Option<Gate> {
        match self {
            Target::Service(name) => Some(Gate::Service((*name).to_owned())),
            Target::Import(name) => Some(Gate::Import(names::unescape(name))),
            _ => None,
        }
    }
}

pub fn reach<'a>(resolver: &Resolver<'a>, roots: impl Iterator<Item = SectionId>) -> Result<Reached<'a>> {
    let (mut reached, mut undefined) = (Reached::default(), BTreeMap::new());
    let mut used_objects = FxHashSet::default();
    let mut pending: Vec<_> = roots.collect();
    let mut use_object = |object: usize, pending: &mut Vec<_>| {
        if used_objects.insert(object) {
            let arrays = resolver.objects[object]
                .sections
                .iter()
                .enumerate()
                .filter(|(_, section)| section.class == Class::Array);
            pending.extend(arrays.map(|(index, _)| SectionId { object, index }));
        }
    };
    for object in (0..resolver.objects.len()).filter(|&object| resolver.objects[object].tier.is_none()) {
        use_object(object, &mut pending);
    }
    while let Some(id) = pending.pop() {
        if reached.sections.contains_key(&id) {
            continue;
        }
        use_object(id.object, &mut pending);
        let (object, class) = (&resolver.objects[id.object], resolver.section(id).class);
        pending.extend(object.unwind_sections.get(&id.index).map(|&index| SectionId { index, ..id }));
        let mut references = Vec::new();
        for relocation in object.relocations(id.index)? {
            let target = resolver.resolve(id.object, relocation.symbol)?;
            let takes_address = !stays_in_code(class, &relocation) && class != Class::Jumps;
            reached.note(resolver, target, takes_address);
            match target {
                Target::Defined(definition) => pending.push(definition.section),
                Target::Undefined(name) => drop(undefined.entry(name).or_insert(id)),
                _ => {}
            }
            references.push((relocation, target));
        }
        reached.sections.insert(id, references);
    }
    refuse_undefined(resolver, &undefined)?;
    Ok(reached)
}

impl Reached<'_> {
    fn note(&mut self, resolver: &Resolver, target: Target, takes_address: bool) {
        if let Some(gate) = target.gate() {
            self.gates.add(gate.clone());
            if takes_address {
                self.address_taken.add(Callable::Gate(gate));
            }
        } else if takes_address && let Target::Defined(definition) = target {
            match resolver.section(definition.section).class {
                Class::Code => self.address_taken.add(Callable::Function(definition.section)),
                Class::Constant => drop(self.guest_constants.insert(definition.section)),
                _ => {}
            }
        }
    }
}

fn refuse_undefined(resolver: &Resolver, undefined: &BTreeMap<&str, SectionId>) -> Result<()> {
    if undefined.is_empty() {
        return Ok(());
    }
    let describe = |(name, user): (&&str, &SectionId)| {
        let mut symbols = resolver.objects[user.object].file.symbols();
        let is_user = |symbol: &object::read::elf::ElfSymbol64<_>| {
            symbol.section_index().is_some_and(|at| at.0 == user.index) && symbol.size() > 0
        };
        let user = symbols
            .find(is_user)
            .and_then(|symbol| symbol.name().ok())
            .filter(|name| !name.starts_with(names::UNNAMED_PREFIX));
        let used_by = user.map(|user| format!(" (used by `{}`)", names::readable(user))).unwrap_or_default();
        format!("`{}`{used_by}", names::readable(name))
    };
    let mut list = undefined.iter().take(UNDEFINED_SHOWN).map(describe).collect::<Vec<_>>().join(", ");
    if undefined.len() > UNDEFINED_SHOWN {
        list += &format!(" and {} more", undefined.len() - UNDEFINED_SHOWN);
    }
    if undefined.keys().any(|name| is_from_libstdcxx(name)) {
        bail!("undefined symbol {list}: this was compiled against libstdc++; compile it with -stdlib=libc++");
    }
    bail!(
        "undefined symbol {list}: no input defines it, and neither do the guest's libraries; add the source or bitcode that does"
    )
}

/// libc++ keeps nearly all of its names in `std::__1`.
fn is_from_libstdcxx(symbol: &str) -> bool {
    let name = names::readable(symbol);
    symbol.starts_with("_Z")
        && (name.contains("std::") || name.contains("__gnu_cxx::"))
        && !name.contains("std::__1")
}

impl<T: Clone + Eq + std::hash::Hash> Numbering<T> {
    fn add(&mut self, item: T) {
        self.numbers.entry(item).or_insert_with_key(|item| {
            self.items.push(item.clone());
            self.items.len() - 1
        });
    }

    pub fn number(&self, item: &T) -> Option<usize> {
        self.numbers.get(item).copied()
    }
}

impl<T> Default for Numbering<T> {
    fn default() -> Self {
        Self { items: Vec::new(), numbers: FxHashMap::default() }
    }
}
