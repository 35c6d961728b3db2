//! The parts of a value: the tree that a debugger expands, and the steps of an expression.

use std::ops::Range;

use super::shape::View;
use super::{Reader, Value, rust};
use crate::Kind;

const MAX_CHILDREN: usize = 10_000;
const MAX_READS: u64 = 1 << 20;
/// References can form a cycle.
const MAX_INDIRECTIONS: usize = 16;
const MAX_KEY_LENGTH: usize = 60;

impl Reader<'_> {
    /// How many [`Reader::children`] it has.
    pub fn child_count(&self, value: &Value) -> u64 {
        match self.with_budget(MAX_READS).contents(value) {
            View::Elements(elements) => elements.length,
            View::Fields(_, fields) => fields.len() as u64,
            _ => 0,
        }
    }

    /// Whether its children have positions or keys rather than names.
    pub fn has_elements(&self, value: &Value) -> bool {
        matches!(self.with_budget(MAX_READS).contents(value), View::Elements(_))
    }

    /// Members, elements, or the entries of a map, with their labels. A pointer has the children of its
    /// target, or else that target as `*`. One call gives at most 10,000.
    pub fn children(&self, value: &Value, range: Range<u64>) -> Vec<(String, Value)> {
        let count = MAX_CHILDREN.min(range.end.saturating_sub(range.start) as usize);
        let reader = self.with_budget(MAX_READS);
        match reader.contents(value) {
            View::Elements(elements) => {
                let label = |((key, element), index): ((Option<Value>, Value), u64)| {
                    let key = key
                        .map_or_else(|| index.to_string(), |key| reader.short_summary(&key, MAX_KEY_LENGTH));
                    (format!("[{key}]"), element)
                };
                elements.starting_at(range.start).take(count).zip(range.start..=u64::MAX).map(label).collect()
            }
            View::Fields(_, fields) => fields.into_iter().skip(range.start as usize).take(count).collect(),
            _ => Vec::new(),
        }
    }

    /// C's `value.name`. It looks through references, `Box` and the like, and into a Rust enum's case.
    pub fn member(&self, value: &Value, name: &str) -> Option<Value> {
        let reader = self.with_budget(MAX_READS);
        let mut value = value.clone();
        for _ in 0..MAX_INDIRECTIONS {
            if let Some(member) = self.debug.member(value.ty, name) {
                return Some(self.field(&value, &member));
            }
            let fields = match reader.view(&value) {
                View::Same(inner) => {
                    value = inner;
                    continue;
                }
                View::Owner(pointer) => {
                    value = self.element(&pointer, 0)?;
                    continue;
                }
                View::Fields(_, fields) => fields,
                _ => self.fields(&value),
            };
            return fields
                .into_iter()
                .find(|(label, _)| label == rust::field_name(name))
                .map(|(_, field)| field);
        }
        None
    }

    /// C's `value[index]`. Only a container's index is checked.
    pub fn element(&self, value: &Value, index: i64) -> Option<Value> {
        let reader = self.with_budget(MAX_READS);
        let (value, view) = reader.resolve(value);
        let step =
            |whole: &Value, ty| self.part(whole, ty, self.debug[ty].size.wrapping_mul(index.cast_unsigned()));
        match (self.debug[value.ty].kind(), view) {
            (_, View::Owner(pointer)) => self.element(&pointer, index),
            (&Kind::Array { element, .. }, _) => Some(step(&value, element)),
            (&Kind::Pointer { target, .. }, _) => {
                Some(step(&Value::at_pointer(target, self.word(&value, 0)?), target))
            }
            (_, View::Elements(elements)) => Some(elements.starting_at(index.try_into().ok()?).next()?.1),
            (_, View::Text(text)) => {
                (index.cast_unsigned() < text.length).then(|| step(&text.first, text.first.ty))
            }
            _ => None,
        }
    }

    /// C's `*value`, for references and smart pointers too.
    pub fn dereference(&self, value: &Value) -> Option<Value> {
        let ty = &self.debug[value.ty];
        match (self.with_budget(MAX_READS).view(value), ty.kind()) {
            // A reference of C++ is not written with a star.
            (View::Same(inner), Kind::Pointer { .. }) if !ty.is_rust() => {
                self.element(&inner, 0).or(Some(inner))
            }
            (View::Same(inner), _) => Some(inner),
            _ => self.element(value, 0),
        }
    }

    /// The value that it stands for in the end.
    pub(super) fn resolve(&self, value: &Value) -> (Value, View<'_>) {
        let mut value = value.clone();
        for _ in 0..MAX_INDIRECTIONS {
            match self.view(&value) {
                View::Same(inner) => value = inner,
                view => return (value, view),
            }
        }
        (value, View::Word("..."))
    }

    /// The target of a pointer, if there is anything to read there.
    pub(super) fn target(&self, pointer: &Value) -> Option<Value> {
        let Kind::Pointer { target, .. } = *self.debug[pointer.ty].kind() else { return None };
        let target = Value::at_pointer(target, self.word(pointer, 0)?);
        (self.debug[target.ty].size > 0).then(|| self.read(&target, 0, 1))?.map(|_| target)
    }

    fn contents(&self, value: &Value) -> View<'_> {
        let pointer = match self.with_fields(value) {
            (_, View::Owner(pointer)) | (pointer, View::Plain) => pointer,
            (_, view) => return view,
        };
        let Some(target) = self.target(&pointer) else { return View::Plain };
        match self.with_fields(&target).1 {
            view @ (View::Elements(_) | View::Fields(..)) => view,
            _ => View::Fields("", vec![("*".to_owned(), target)]),
        }
    }

    fn with_fields(&self, value: &Value) -> (Value, View<'_>) {
        match self.resolve(value) {
            (value, View::Plain) if matches!(self.debug[value.ty].kind(), Kind::Record(_)) => {
                let fields = self.fields(&value);
                (value, View::Fields("", fields))
            }
            other => other,
        }
    }
}
