//! Finds types, enumerators and members by name, and compares types.

use std::collections::{BTreeMap, BTreeSet};

use super::read::keyword;
use super::table::Origin;
use super::{Kind, Member, TypeId, builtin_named};
use crate::DebugInfo;
use crate::dwarf::Space;

/// Of pairs of types, in one comparison.
const MAX_COMPARISONS: usize = 10_000;

impl DebugInfo {
    /// Takes `point`, `struct point`, `geo::Point`, `unsigned long` or `const char *`.
    pub fn type_named(&self, name: &str) -> Option<TypeId> {
        let base = name.trim_end_matches(['*', ' ']);
        let stars = name[base.len()..].matches('*').count();
        let words: Vec<_> =
            base.split_whitespace().filter(|word| !matches!(*word, "const" | "volatile")).collect();
        let plain = match (builtin_named(&words), &words[..]) {
            (Some(builtin), _) => self.types.id(Origin::Builtin(builtin)),
            (None, [tag @ ("struct" | "class" | "union" | "enum"), rest @ ..]) => {
                self.defined_type(&rest.join(" "), Some(tag))?
            }
            (None, _) => {
                self.defined_type(base.trim(), None).or_else(|| self.defined_type(&words.join(" "), None))?
            }
        };
        let is_const = base.starts_with("const ") || base.ends_with(" const");
        let base = if is_const { self.const_of(plain) } else { plain };
        Some((0..stars).fold(base, |target, _| self.pointer_to(target)))
    }

    /// The qualified names of all types that are defined outside functions, sorted.
    pub fn type_names(&self) -> Vec<String> {
        let dwarf = self.dwarf();
        let names =
            dwarf.index.named_types.iter().filter_map(|&offset| dwarf.entry(offset)?.qualified_name());
        names.collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// The type and value of `RED`, or of `geo::Colour::Red`.
    pub fn enumerator(&self, name: &str) -> Option<(TypeId, i128)> {
        self.enumerator_table().get(name).copied()
    }

    /// Each enumerator's qualified name, type and value, sorted by name.
    pub fn enumerators(&self) -> Vec<(String, TypeId, i128)> {
        self.enumerator_table().iter().map(|(name, &(ty, value))| (name.clone(), ty, value)).collect()
    }

    /// Looks in anonymous members and base classes too. The offset counts from the start of `record`.
    pub fn member(&self, record: TypeId, name: &str) -> Option<Member> {
        let Kind::Record(record) = self[record].kind() else { return None };
        let own = record.members.iter().find(|member| member.name.as_deref() == Some(name));
        own.cloned().or_else(|| {
            record.members.iter().rev().filter(|outer| outer.name.is_none()).find_map(|outer| {
                self.member(outer.ty, name)
                    .map(|inner| Member { offset: outer.offset + inner.offset, ..inner })
            })
        })
    }

    /// Whether a pointer to this type is usually a string: plain `char`, `char8_t` or Rust's `c_char`.
    pub fn is_text(&self, ty: TypeId) -> bool {
        let plain = &self[self[ty].underlying];
        plain.size == 1
            && matches!(plain.kind(), Kind::Integer { .. })
            && matches!((plain.name(), plain.is_rust), (Some("char" | "char8_t"), false) | (Some("i8"), true))
    }

    /// Whether two types are the same but for typedefs and qualifiers, even if two units describe them.
    pub fn is_same_type(&self, left: TypeId, right: TypeId) -> bool {
        let mut pending = vec![(left, right)];
        for _ in 0..MAX_COMPARISONS {
            let Some((left, right)) = pending.pop() else { return true };
            let (left, right) = (&self[self[left].underlying], &self[self[right].underlying]);
            let mut compare = |pairs: &mut dyn Iterator<Item = (TypeId, TypeId)>| {
                pending.extend(pairs.take(MAX_COMPARISONS));
                true
            };
            let is_same = match (left.kind(), right.kind()) {
                _ if left.underlying == right.underlying => true,
                (Kind::Pointer { target: a, .. }, Kind::Pointer { target: b, .. }) => {
                    compare(&mut [(*a, *b)].into_iter())
                }
                _ if left.size != right.size => false,
                (Kind::Array { element: a, .. }, Kind::Array { element: b, .. }) => {
                    compare(&mut [(*a, *b)].into_iter())
                }
                (Kind::Function(a), Kind::Function(b)) => {
                    let parameters = a.parameters.iter().zip(&b.parameters).map(|(a, b)| (a.ty, b.ty));
                    (a.parameters.len(), a.is_variadic) == (b.parameters.len(), b.is_variadic)
                        && compare(&mut parameters.chain([(a.result, b.result)]))
                }
                (Kind::Record(a), Kind::Record(b)) => {
                    let members = || a.members.iter().zip(&b.members);
                    (&left.name, a.members.len()) == (&right.name, b.members.len())
                        && members().all(|(a, b)| (&a.name, a.offset, a.bits) == (&b.name, b.offset, b.bits))
                        && members().all(|(a, b)| self.is_alike(a.ty, b.ty))
                }
                (Kind::Opaque, Kind::Opaque) => left.name == right.name,
                (a, b) => a == b,
            };
            if !is_same || pending.len() > MAX_COMPARISONS {
                return false;
            }
        }
        false
    }

    /// Looks no deeper, because members can lead back to their record.
    fn is_alike(&self, left: TypeId, right: TypeId) -> bool {
        let outline = |id: TypeId| (self[id].size, std::mem::discriminant(self[id].kind()));
        outline(left) == outline(right)
    }

    /// Without a tag, a typedef comes before a struct of the same name.
    fn defined_type(&self, name: &str, tag: Option<&str>) -> Option<TypeId> {
        let dwarf = self.dwarf();
        let offsets = dwarf.index.find(Space::Type, name).chain(dwarf.index.find(Space::LocalType, name));
        let as_struct = |tag| if tag == "class" { "struct" } else { tag };
        let entry = offsets
            .filter_map(|offset| dwarf.entry(offset))
            .filter(|entry| tag.is_none_or(|tag| keyword(entry).map(as_struct) == Some(as_struct(tag))))
            .min_by_key(|entry| keyword(entry).is_some())?;
        Some(self.type_at(Some(entry.offset())))
    }

    fn enumerator_table(&self) -> &BTreeMap<String, (TypeId, i128)> {
        self.enumerators.get_or_init(|| {
            let (dwarf, mut table) = (self.dwarf(), BTreeMap::new());
            for entry in dwarf.index.enumerations.iter().filter_map(|&offset| dwarf.entry(offset)) {
                let ty = self.type_at(Some(entry.offset()));
                let Kind::Enum(enumeration) = self[ty].kind() else { continue };
                let scope =
                    entry.name().filter(|_| entry.flag(gimli::DW_AT_enum_class)).map(|name| name + "::");
                let prefix = dwarf.index.qualify(entry.offset(), &scope.unwrap_or_default());
                for enumerator in &enumeration.enumerators {
                    table.entry(prefix.clone() + &enumerator.name).or_insert((ty, enumerator.value));
                }
            }
            table
        })
    }
}
