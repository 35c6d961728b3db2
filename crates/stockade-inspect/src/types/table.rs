//! Gives each type an id, and builds it once.

use std::collections::HashMap;
use std::ops::Index;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use stockade_image::layout::MEMORY_SIZE;

use super::{Form, Kind, Type, TypeId};
use crate::DebugInfo;
use crate::dwarf::Offset;
use crate::values::Shape;

const MAX_DEPTH: u32 = 200;
const MAX_WEIGHT: u64 = 1 << 20;

/// What a type is made from.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Origin {
    Entry(Offset),
    Builtin(&'static str),
    Const(TypeId),
    Pointer(TypeId),
    Array(TypeId, Option<u64>),
}

pub(crate) struct Table {
    slots: boxcar::Vec<Slot>,
    ids: Mutex<HashMap<Origin, TypeId>>,
}

struct Slot {
    origin: Origin,
    ty: OnceLock<Type>,
    shape: OnceLock<Option<Shape>>,
}

impl Table {
    pub fn new() -> Self {
        let table = Self { slots: boxcar::Vec::new(), ids: Mutex::default() };
        table.id(Origin::Builtin("void"));
        table
    }

    pub(super) fn id(&self, origin: Origin) -> TypeId {
        let mut ids = self.ids.lock().unwrap_or_else(PoisonError::into_inner);
        let slot = || Slot { origin, ty: OnceLock::new(), shape: OnceLock::new() };
        *ids.entry(origin).or_insert_with(|| TypeId(self.slots.push(slot())))
    }

    pub fn shape(&self, id: TypeId) -> &OnceLock<Option<Shape>> {
        &self.slots[id.0].shape
    }
}

impl Index<TypeId> for DebugInfo {
    type Output = Type;

    #[inline]
    fn index(&self, id: TypeId) -> &Type {
        self.types.slots[id.0].ty.get().unwrap_or_else(|| self.build(id, 0))
    }
}

impl DebugInfo {
    /// The type `target *`.
    pub fn pointer_to(&self, target: TypeId) -> TypeId {
        self.types.id(Origin::Pointer(target))
    }

    /// The type `element[length]`.
    pub fn array_of(&self, element: TypeId, length: u64) -> TypeId {
        self.types.id(Origin::Array(element, Some(length)))
    }

    /// The type `const plain`.
    pub fn const_of(&self, plain: TypeId) -> TypeId {
        self.types.id(Origin::Const(plain))
    }

    /// DWARF leaves out a reference to `void`.
    pub(crate) fn type_at(&self, entry: Option<Offset>) -> TypeId {
        entry.map_or(TypeId::VOID, |offset| self.types.id(Origin::Entry(offset)))
    }

    /// A type is stored only after all that it holds by value, so those cannot form a cycle. In DWARF that
    /// has one, the innermost visit stores an opaque type, and that one stays.
    pub(super) fn build(&self, id: TypeId, depth: u32) -> &Type {
        let Slot { origin, ty: slot, .. } = &self.types.slots[id.0];
        if let Some(built) = slot.get() {
            return built;
        }
        let builder = Builder { debug: self, id, depth: depth + 1 };
        let built = (depth < MAX_DEPTH).then(|| builder.build(*origin)).flatten();
        let is_bounded =
            |ty: &Type| ty.depth < MAX_DEPTH && ty.weight <= MAX_WEIGHT && ty.size <= MEMORY_SIZE;
        let built = built.filter(is_bounded).unwrap_or_else(|| builder.plain(Kind::Opaque, 0));
        slot.get_or_init(|| built)
    }
}

/// Builds the type `id`.
pub(super) struct Builder<'a> {
    pub debug: &'a DebugInfo,
    id: TypeId,
    depth: u32,
}

impl Builder<'_> {
    /// A type that this one holds by value.
    pub fn part(&self, id: TypeId) -> &Type {
        self.debug.build(id, self.depth)
    }

    /// Aligned as a scalar of that size is.
    pub fn plain(&self, kind: Kind, size: u64) -> Type {
        Type {
            size,
            align: size.min(MEMORY_SIZE).next_power_of_two(),
            is_const: false,
            underlying: self.id,
            kind: Arc::new(kind),
            name: None,
            form: Form::Plain,
            is_rust: false,
            depth: 0,
            weight: 1,
        }
    }

    pub fn alias(&self, target: TypeId, form: Form) -> Type {
        let target = self.part(target);
        let is_const = target.is_const || matches!(form, Form::Qualified("const", _));
        Type { form, is_const, depth: target.depth + 1, ..target.clone() }
    }

    pub fn array(&self, element: TypeId, length: Option<u64>, is_vector: bool) -> Option<Type> {
        let part = self.part(element);
        let size = part.size.checked_mul(length.unwrap_or(0))?;
        let plain = self.plain(Kind::Array { element, length, is_vector }, size);
        Some(Type {
            // A vector of three takes the room of four.
            size: if is_vector { plain.align } else { size },
            align: if is_vector { plain.align } else { part.align },
            is_const: part.is_const,
            is_rust: part.is_rust,
            depth: part.depth + 1,
            weight: part.weight,
            ..plain
        })
    }

    fn build(&self, origin: Origin) -> Option<Type> {
        match origin {
            Origin::Entry(offset) => self.read(offset),
            Origin::Builtin(name) => self.builtin(name),
            Origin::Const(plain) => Some(self.alias(plain, Form::Qualified("const", plain))),
            Origin::Pointer(target) => Some(self.plain(Kind::Pointer { target, is_reference: false }, 8)),
            Origin::Array(element, length) => self.array(element, length, false),
        }
    }
}
