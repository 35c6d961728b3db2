//! The containers of libc++.
//!
//! Their members change name between releases, and their nodes often have no debug information. The
//! offsets here are fixed by libc++'s stable ABI.

use std::iter::successors;

use super::shape::{Element, View};
use super::{Reader, Value};
use crate::{DebugInfo, Kind, Member, TypeId};

/// Three links and a colour. The value shares the padding after them.
const TREE_NODE_SIZE: u64 = 25;
/// Two links, or a link and a hash.
const LIST_NODE_SIZE: u64 = 16;
const DEQUE_BLOCK_SIZE: u64 = 4096;
const STRING_SIZE: u64 = 24;

pub(crate) enum Shape {
    String(TypeId),
    StringView(TypeId),
    Vector(TypeId),
    BitVector(TypeId),
    Span { element: TypeId, length: u64 },
    Deque(TypeId),
    List(TypeId),
    ForwardList(TypeId),
    Tree { entry: Entry, size: u64 },
    HashTable { entry: Entry, first: u64, size: u64 },
    SmartPointer(TypeId),
    Optional { value: Member, is_engaged: Member },
    Variant { index: Member, cases: Vec<Member> },
    Tuple(Vec<Member>),
    Wrapper(Member),
}

/// What a node of a set or a map holds.
#[derive(Clone, Copy)]
pub(crate) struct Entry {
    key: TypeId,
    mapped: Option<TypeId>,
}

pub(super) fn shape(debug: &DebugInfo, ty: TypeId) -> Option<Shape> {
    let (name, arguments) = debug.template(ty)?;
    let full_name = debug[ty].name()?;
    // A nested class, such as a vector's iterator, starts like its template.
    let name = name.strip_prefix("std::").filter(|_| full_name.ends_with('>') && is_outermost(full_name))?;
    let first = arguments.first().copied();
    let member = |path: &[&str]| debug.member_at(ty, path);
    let entry =
        || Some(Entry { key: first?, mapped: arguments.get(1).copied().filter(|_| name.ends_with("map")) });
    let character = || first.or_else(|| character_named(debug, full_name.split(['<', ',']).nth(1)?));
    Some(match name {
        "basic_string" => Shape::String(character().filter(|&unit| (1..=4).contains(&debug[unit].size))?),
        "basic_string_view" => {
            Shape::StringView(character().filter(|&unit| (1..=4).contains(&debug[unit].size))?)
        }
        "vector" if *debug[first?].kind() == Kind::Bool => Shape::BitVector(first?),
        "vector" => Shape::Vector(first?),
        "span" | "initializer_list" => Shape::Span { element: first?, length: member(&["__size_"])?.offset },
        "deque" => Shape::Deque(first?),
        "list" => Shape::List(first?),
        "forward_list" => Shape::ForwardList(first?),
        "map" | "multimap" | "set" | "multiset" => Shape::Tree {
            entry: entry()?,
            size: member(&["__tree_", "__size_"]).map_or(16, |size| size.offset),
        },
        "unordered_map" | "unordered_multimap" | "unordered_set" | "unordered_multiset" => {
            let first = member(&["__table_", "__first_node_"]).map_or(16, |node| node.offset);
            let size = member(&["__table_", "__size_"]).map_or(24, |size| size.offset);
            Shape::HashTable { entry: entry()?, first, size }
        }
        "unique_ptr" | "shared_ptr" | "weak_ptr" => Shape::SmartPointer(match *debug[first?].kind() {
            Kind::Array { element, .. } => element,
            _ => first?,
        }),
        "optional" => Shape::Optional { value: member(&["__val_"])?, is_engaged: member(&["__engaged_"])? },
        "variant" => variant(debug, &member(&["__impl_"])?)?,
        "tuple" => Shape::Tuple(tuple_members(debug, &member(&["__base_"])?)?),
        "array" => Shape::Wrapper(member(&["__elems_"])?),
        "atomic" => Shape::Wrapper(member(&["__a_", "__a_value"])?),
        "stack" | "queue" | "priority_queue" => Shape::Wrapper(member(&["c"])?),
        _ => return None,
    })
}

/// Whether the first `<` is closed only at the end.
fn is_outermost(name: &str) -> bool {
    let mut depth = 0;
    let closings = name.chars().filter(|&character| {
        depth += i32::from(character == '<') - i32::from(character == '>');
        character == '>' && depth == 0
    });
    closings.count() == 1
}

/// A string that is only declared has no template arguments but those in its name.
fn character_named(debug: &DebugInfo, name: &str) -> Option<TypeId> {
    debug.type_named(match name {
        "char" | "char8_t" => "char",
        "char16_t" => "unsigned short",
        _ => "unsigned int",
    })
}

/// Each union holds one alternative, and the union of the rest.
fn variant(debug: &DebugInfo, inner: &Member) -> Option<Shape> {
    let within = |outer: &Member, path: &[&str]| {
        debug
            .member_at(outer.ty, path)
            .map(|member| Member { offset: outer.offset + member.offset, ..member })
    };
    let unions = successors(within(inner, &["__data"]), |union| within(union, &["__tail"]));
    let cases = unions.map_while(|union| within(&union, &["__head", "__value"])).collect();
    Some(Shape::Variant { index: within(inner, &["__index"])?, cases })
}

/// Each is in a base of its own, or is that base's base if it is empty.
fn tuple_members(debug: &DebugInfo, inner: &Member) -> Option<Vec<Member>> {
    let members =
        |ty: TypeId| if let Kind::Record(record) = debug[ty].kind() { Some(&record.members) } else { None };
    let leaf = |base: &Member| {
        let member = members(base.ty)?.first()?.clone();
        Some(Member { offset: inner.offset + base.offset + member.offset, ..member })
    };
    members(inner.ty)?.iter().map(leaf).collect()
}

impl Reader<'_> {
    pub(super) fn view_cxx(&self, shape: &Shape, value: &Value) -> Option<View<'_>> {
        let word = |offset| self.word(value, offset);
        let link = move |node: u64, offset| self.word_at(node, offset).filter(|&next| next != 0);
        let single = |key| Entry { key, mapped: None };
        match *shape {
            Shape::String(unit) => {
                let short_length = u64::from(*self.read(value, 0, 1)?.first()?);
                let size = self.debug[unit].size;
                if short_length & 1 == 1 {
                    return View::text(Value::at_pointer(unit, word(16)?), word(8)?);
                }
                let characters = self.read(value, size, STRING_SIZE - size)?;
                let length = Some(short_length / 2).filter(|length| length * size < STRING_SIZE)?;
                View::text(Value::of_bytes(unit, &characters), length)
            }
            Shape::StringView(unit) => View::text(Value::at_pointer(unit, word(0)?), word(8)?),
            Shape::Vector(element) => {
                let length = word(8)?.checked_sub(word(0)?)?.checked_div(self.debug[element].size)?;
                self.slice_at(element, word(0)?, length)
            }
            Shape::BitVector(element) => {
                let words = word(0)?;
                View::indexed(word(8)?, move |index| {
                    let bits = crate::BitField { shift: (index % 8) as u8, width: 1 };
                    let byte = stockade_image::GuestAddress::of_pointer(words.wrapping_add(index / 8));
                    Some(Value { ty: element, place: super::Place::Bits(byte, bits) })
                })
            }
            Shape::Span { element, length } => self.slice_at(element, word(0)?, word(length)?),
            Shape::Deque(element) => {
                let size = self.debug[element].size;
                let per_block = DEQUE_BLOCK_SIZE.checked_div(size)?.max(16);
                let (blocks, start) = (word(8)?, word(32)?);
                View::indexed(word(40)?, move |index| {
                    let position = start.checked_add(index)?;
                    let block = self.word_at(blocks, position / per_block * 8)?;
                    Some(Value::at_pointer(element, block.wrapping_add(position % per_block * size)))
                })
            }
            Shape::List(element) => {
                let nodes = successors(word(8), move |&node| link(node, 8));
                View::linked(
                    word(16)?,
                    nodes.map(move |node| self.entry(single(element), node, LIST_NODE_SIZE)),
                )
            }
            Shape::ForwardList(element) => {
                let first = Some(word(0)?).filter(|&node| node != 0);
                let nodes = move || successors(first, move |&node| link(node, 0));
                // Half of the reads are kept for the elements.
                let length = nodes().take((self.reads_left.get() / 2) as usize).count() as u64;
                View::linked(length, nodes().map(move |node| self.entry(single(element), node, 8)))
            }
            Shape::Tree { entry, size } => {
                let nodes = successors(word(0), move |&node| self.next_in_tree(node));
                View::linked(word(size)?, nodes.map(move |node| self.entry(entry, node, TREE_NODE_SIZE)))
            }
            Shape::HashTable { entry, first, size } => {
                let nodes = successors(word(first), move |&node| link(node, 0));
                View::linked(word(size)?, nodes.map(move |node| self.entry(entry, node, LIST_NODE_SIZE)))
            }
            Shape::SmartPointer(target) => Some(View::Owner(self.pointer(target, word(0)?))),
            Shape::Optional { value: ref inner, ref is_engaged } => {
                let is_engaged = self.integer(&self.field(value, is_engaged))? != 0;
                Some(if is_engaged { View::Same(self.field(value, inner)) } else { View::Word("nullopt") })
            }
            Shape::Variant { ref index, ref cases } => {
                let case = cases.get(usize::try_from(self.integer(&self.field(value, index))?).ok()?)?;
                Some(View::Same(self.field(value, case)))
            }
            Shape::Tuple(ref members) => {
                let field = |(index, member)| (format!("{index}"), self.field(value, member));
                Some(View::Fields("", members.iter().enumerate().map(field).collect()))
            }
            Shape::Wrapper(ref inner) => Some(View::Same(self.field(value, inner))),
        }
    }

    fn entry(&self, Entry { key, mapped }: Entry, node: u64, links_size: u64) -> Element {
        let align = mapped.map_or(1, |mapped| self.debug[mapped].align);
        let start = node.wrapping_add(links_size.next_multiple_of(self.debug[key].align.max(align)));
        let first = Value::at_pointer(key, start);
        match mapped {
            Some(mapped) => {
                let second = self.part(&first, mapped, self.debug[key].size.next_multiple_of(align));
                (Some(first), second)
            }
            None => (None, first),
        }
    }

    fn next_in_tree(&self, mut node: u64) -> Option<u64> {
        const LEFT: u64 = 0;
        const RIGHT: u64 = 8;
        const PARENT: u64 = 16;
        if let right @ 1.. = self.word_at(node, RIGHT)? {
            node = right;
            while let left @ 1.. = self.word_at(node, LEFT)? {
                node = left;
            }
            return Some(node);
        }
        loop {
            let parent = self.word_at(node, PARENT)?;
            if self.word_at(parent, LEFT)? == std::mem::replace(&mut node, parent) {
                return Some(parent);
            }
        }
    }
}
