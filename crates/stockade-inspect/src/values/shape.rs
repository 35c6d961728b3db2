//! What a value means, where that differs from what its members say.

use stockade_image::layout::MEMORY_SIZE;

use super::{Reader, Value, cxx, rust};
use crate::{DebugInfo, Kind, Member, TypeId, Variants};

/// How to read a library's type. It is worked out once for each.
pub(crate) enum Shape {
    Cxx(cxx::Shape),
    Rust(rust::Shape),
}

pub(super) enum View<'a> {
    /// Its kind says all.
    Plain,
    Text(Text),
    Elements(Elements<'a>),
    /// It stands for another value, as a cell or a reference does.
    Same(Value),
    /// It owns what this pointer leads to.
    Owner(Value),
    /// Members that are chosen at run time, with a label before them.
    Fields(&'a str, Vec<(String, Value)>),
    /// There is nothing in it, or nothing that makes sense.
    Word(&'static str),
}

pub(super) struct Text {
    pub first: Value,
    /// In characters.
    pub length: u64,
    /// Whether a zero ends it sooner.
    pub ends_at_zero: bool,
}

/// With its key, in a map.
pub(super) type Element = (Option<Value>, Value);

pub(super) struct Elements<'a> {
    pub length: u64,
    pub source: Source<'a>,
}

pub(super) enum Source<'a> {
    Indexed(Box<dyn Fn(u64) -> Option<Value> + 'a>),
    Linked(Box<dyn Iterator<Item = Element> + 'a>),
}

impl<'a> Elements<'a> {
    pub fn starting_at(self, start: u64) -> Box<dyn Iterator<Item = Element> + 'a> {
        match self.source {
            Source::Indexed(get) => {
                Box::new((start..self.length).map_while(move |index| Some((None, get(index)?))))
            }
            Source::Linked(elements) => Box::new(elements.take(self.length as usize).skip(start as usize)),
        }
    }
}

impl<'a> View<'a> {
    /// `None` if so many cannot exist.
    pub fn indexed(length: u64, get: impl Fn(u64) -> Option<Value> + 'a) -> Option<Self> {
        (length < MEMORY_SIZE)
            .then(|| Self::Elements(Elements { length, source: Source::Indexed(Box::new(get)) }))
    }

    pub fn linked(length: u64, elements: impl Iterator<Item = Element> + 'a) -> Option<Self> {
        (length < MEMORY_SIZE)
            .then(|| Self::Elements(Elements { length, source: Source::Linked(Box::new(elements)) }))
    }

    pub fn text(first: Value, length: u64) -> Option<Self> {
        (length < MEMORY_SIZE).then_some(Self::Text(Text { first, length, ends_at_zero: false }))
    }
}

impl Reader<'_> {
    pub(super) fn view(&self, value: &Value) -> View<'_> {
        let view = match (self.debug.shape(value.ty), self.debug[value.ty].kind()) {
            (Some(Shape::Cxx(shape)), _) => self.view_cxx(shape, value),
            (Some(Shape::Rust(shape)), _) => self.view_rust(shape, value),
            (None, &Kind::Array { element, length, .. }) => {
                self.slice(element, value.clone(), length.unwrap_or(0))
            }
            (None, &Kind::Pointer { target, is_reference: true })
                if !matches!(self.debug[target].kind(), Kind::Function(_)) =>
            {
                self.word(value, 0).map(|pointer| View::Same(Value::at_pointer(target, pointer)))
            }
            (None, Kind::Record(record)) => match &record.variants {
                Some(variants) => self.current_case(variants, value).map(|case| {
                    View::Fields(
                        case.name.as_deref().unwrap_or_default(),
                        self.fields(&self.field(value, case)),
                    )
                }),
                None => Some(View::Plain),
            },
            _ => Some(View::Plain),
        };
        view.unwrap_or(View::Word("(invalid)"))
    }

    /// The members of a record and of its anonymous members, and its bases that hold anything.
    pub(super) fn fields(&self, value: &Value) -> Vec<(String, Value)> {
        let ty = &self.debug[value.ty];
        let Kind::Record(record) = ty.kind() else { return Vec::new() };
        let mut fields = Vec::new();
        for member in &record.members {
            let field = self.field(value, member);
            match &member.name {
                Some(name) if ty.is_rust() => fields.push((rust::field_name(name).to_owned(), field)),
                Some(name) if name.starts_with("_vptr$") => {}
                Some(name) => fields.push((name.clone(), field)),
                None if !member.is_base => fields.extend(self.fields(&field)),
                None if self.debug.is_empty(member.ty) => {}
                None => fields.push((self.debug.spell(member.ty), field)),
            }
        }
        fields
    }

    /// `length` elements from `pointer` on.
    pub(super) fn slice_at(&self, element: TypeId, pointer: u64, length: u64) -> Option<View<'_>> {
        self.slice(element, Value::at_pointer(element, pointer), length)
    }

    /// A value of the type `target *` that is not in the guest.
    pub(super) fn pointer(&self, target: TypeId, pointer: u64) -> Value {
        Value::of_bytes(self.debug.pointer_to(target), &pointer.to_le_bytes())
    }

    fn slice(&self, element: TypeId, whole: Value, length: u64) -> Option<View<'_>> {
        let size = self.debug[element].size;
        length.checked_mul(size).filter(|&total| total <= MEMORY_SIZE)?;
        View::indexed(length, move |index| Some(self.part(&whole, element, index * size)))
    }

    fn current_case<'v>(&self, variants: &'v Variants, value: &Value) -> Option<&'v Member> {
        let tag = match &variants.tag {
            Some(tag) => Some(crate::types::little_endian(&self.read(value, tag.offset, tag.size)?)),
            None => None,
        };
        let with_tag = |tag| variants.cases.iter().find(|case| case.tag == tag);
        // Without a tag, the other cases hold a type that has no values.
        let only = || {
            variants
                .cases
                .iter()
                .filter(|_| tag.is_none())
                .rev()
                .max_by_key(|case| self.debug.is_inhabited(case.member.ty))
        };
        only().or_else(|| with_tag(tag)).or_else(|| with_tag(None)).map(|case| &case.member)
    }
}

impl DebugInfo {
    fn shape(&self, ty: TypeId) -> Option<&Shape> {
        let ty = self[ty].underlying;
        let find = || {
            if self[ty].is_rust() {
                rust::shape(self, ty).map(Shape::Rust)
            } else {
                cxx::shape(self, ty).map(Shape::Cxx)
            }
        };
        self.types.shape(ty).get_or_init(find).as_ref()
    }

    /// The name of a template without its arguments, and those that are types.
    pub(super) fn template(&self, ty: TypeId) -> Option<(&str, &[TypeId])> {
        let ty = &self[self[ty].underlying];
        let arguments =
            if let Kind::Record(record) = ty.kind() { &record.template_arguments[..] } else { &[] };
        Some((ty.name()?.split('<').next()?, arguments))
    }

    /// The member at the end of a path of names, with its offset from the start of `record`.
    pub(super) fn member_at(&self, record: TypeId, path: &[&str]) -> Option<Member> {
        let (first, rest) = path.split_first()?;
        let outer = self.member(record, first)?;
        if rest.is_empty() {
            return Some(outer);
        }
        self.member_at(outer.ty, rest).map(|inner| Member { offset: outer.offset + inner.offset, ..inner })
    }

    fn is_empty(&self, ty: TypeId) -> bool {
        match self[ty].kind() {
            Kind::Record(record) => {
                record.members.iter().all(|member| member.is_base && self.is_empty(member.ty))
            }
            _ => false,
        }
    }

    fn is_inhabited(&self, ty: TypeId) -> bool {
        let Kind::Record(record) = self[ty].kind() else { return self[ty].name() != Some("!") };
        record.variants.as_ref().is_none_or(|variants| !variants.cases.is_empty())
            && record.members.iter().all(|member| self.is_inhabited(member.ty))
    }
}
