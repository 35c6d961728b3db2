//! The guest's types and constants.

use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;

use smallvec::SmallVec;
use stockade_inspect::{Constant, DebugInfo, Kind, Member, TypeId};

use super::{mistyped, out_of_range};
use crate::{Enumerator, Module, Result, Value};

/// The most that the host builds or takes apart as one value. Larger data goes in a buffer.
const MAX_VALUE_SIZE: u64 = 1 << 30;

/// One of a module's types. It displays as the source spells it.
///
/// ```
/// let module = stockade::Module::load("examples/guests/geometry.c")?;
/// let point = module.type_named("struct point")?;
/// assert_eq!(point.size(), 16);
/// assert!(matches!(point.kind(), stockade::types::Kind::Record(_)));
/// assert_eq!(point.pointer().to_string(), "struct point *");
/// # Ok::<(), stockade::Error>(())
/// ```
#[derive(Clone)]
pub struct Type {
    pub(crate) debug: Arc<DebugInfo>,
    pub(crate) id: TypeId,
}

impl Type {
    /// The type that `id` names in [`Module::debug_info`].
    pub fn new(debug: &Arc<DebugInfo>, id: TypeId) -> Self {
        Self { debug: Arc::clone(debug), id }
    }

    /// All the types of its module.
    pub fn debug_info(&self) -> &DebugInfo {
        &self.debug
    }

    /// Its index there.
    pub fn id(&self) -> TypeId {
        self.id
    }

    /// In bytes.
    pub fn size(&self) -> u64 {
        self.debug[self.id].size
    }

    /// What it is, without typedefs and qualifiers.
    pub fn kind(&self) -> &Kind {
        self.debug[self.id].kind()
    }

    /// The type of a pointer to this.
    pub fn pointer(&self) -> Self {
        self.other(self.debug.pointer_to(self.id))
    }

    /// What it points at, if it is a pointer, a reference, or Rust's `Option` of one.
    pub fn pointee(&self) -> Option<Self> {
        match *self.debug[optional_pointer(&self.debug, self.id).unwrap_or(self.id)].kind() {
            Kind::Pointer { target, .. } => Some(self.other(target)),
            _ => None,
        }
    }

    /// The names of a struct's or union's members, as a [`crate::Record`] has them.
    pub fn member_names(&self) -> Vec<&str> {
        fields(&self.debug, self.id).iter().map(|field| field.name).collect()
    }

    /// The other members that share bytes with `name`, as those of a union do.
    pub fn members_overlapping(&self, name: &str) -> Vec<&str> {
        let fields = fields(&self.debug, self.id);
        let own = fields.iter().find(|field| field.name == name && field.is_shared);
        let others =
            fields.iter().filter(|field| field.name != name && own.is_some_and(|own| field.overlaps(own)));
        others.map(|field| field.name).collect()
    }

    /// Another type of the same module, such as one that [`Type::kind`] names.
    pub fn other(&self, id: TypeId) -> Self {
        Self::new(&self.debug, id)
    }
}

impl PartialEq for Type {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.debug, &other.debug) && is_same(&self.debug, self.id, other.id)
    }
}

impl fmt::Display for Type {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.debug.spell(self.id))
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "Type({self})")
    }
}

impl Module {
    /// Takes `point`, `struct point`, `geo::Point`, `unsigned long` or `const char *`. See [`Type`].
    pub fn type_named(&self, name: &str) -> Result<Type> {
        let debug = self.debug_info();
        let unknown = || mistyped(format_args!("the guest's debug information has no type `{name}`"));
        Ok(Type::new(debug, debug.type_named(name).ok_or_else(unknown)?))
    }

    /// The names that [`Module::type_named`] finds among the guest's own types.
    pub fn type_names(&self) -> Vec<String> {
        self.debug_info().type_names()
    }

    /// An enumerator, or a `#define` that is a number or a string.
    ///
    /// ```
    /// let module = stockade::Module::load("examples/guests/geometry.c")?;
    /// assert_eq!(module.constant("MAX_SIDES"), Some(12.into()));
    /// assert_eq!(module.constant("MIN_SIDES"), None);
    /// assert!(module.constants().iter().any(|(name, _)| name == "GREEN"));
    /// # Ok::<(), stockade::Error>(())
    /// ```
    pub fn constant(&self, name: &str) -> Option<Value> {
        let debug = self.debug_info();
        let enumerator = || debug.enumerator(name).map(|(ty, value)| enumerator(debug, ty, value));
        debug.macro_value(name).map(value_of_macro).or_else(enumerator)
    }

    /// Each [`Module::constant`], except for the macros of system headers.
    pub fn constants(&self) -> Vec<(String, Value)> {
        let debug = self.debug_info();
        let macros = debug.macros().into_iter().map(|(name, value)| (name.into(), value_of_macro(value)));
        let enumerators = debug.enumerators().into_iter();
        macros.chain(enumerators.map(|(name, ty, value)| (name, enumerator(debug, ty, value)))).collect()
    }
}

fn enumerator(debug: &Arc<DebugInfo>, ty: TypeId, value: i128) -> Value {
    Value::Enum(Enumerator { ty: Type::new(debug, ty), value })
}

fn value_of_macro(constant: Constant) -> Value {
    match constant {
        Constant::Integer(value) => Value::Integer(value),
        Constant::Float(value) => Value::Float(value),
        Constant::String(bytes) => Value::of_string(bytes),
    }
}

/// A named member of a record, or of its bases and anonymous members.
pub(crate) struct Field<'a> {
    pub name: &'a str,
    /// Nameless, with its offset from the start of the outermost record.
    pub member: Member,
    /// Whether it is part of a union.
    pub is_shared: bool,
}

pub(crate) type Fields<'a> = SmallVec<[Field<'a>; 6]>;

impl Field<'_> {
    pub fn overlaps(&self, other: &Self) -> bool {
        let bits = |Member { offset, size, bits, .. }: &Member| {
            let start = 8 * offset + bits.map_or(0, |bits| bits.shift.into());
            start..start + bits.map_or(8 * size, |bits| bits.width.into())
        };
        let (own, other) = (bits(&self.member), bits(&other.member));
        own.start < other.end && other.start < own.end
    }
}

/// The bytes of its record that hold `member`.
pub(crate) fn extent(member: &Member) -> std::ops::Range<usize> {
    member.offset as usize..(member.offset + member.size) as usize
}

/// Empty if `record` is none.
pub(crate) fn fields(debug: &DebugInfo, record: TypeId) -> Fields<'_> {
    let mut fields = Fields::new();
    if add_fields(debug, record, 0, false, &mut fields) {
        // A class's own member hides its base's.
        let mut seen = HashSet::new();
        fields.reverse();
        fields.retain(|field| seen.insert(field.name));
        fields.reverse();
    }
    fields
}

/// Returns whether there was a base class.
fn add_fields<'a>(
    debug: &'a DebugInfo,
    ty: TypeId,
    start: u64,
    is_shared: bool,
    fields: &mut Fields<'a>,
) -> bool {
    let Kind::Record(record) = debug[ty].kind() else { return false };
    let (is_shared, mut has_base) = (is_shared || record.is_union, false);
    for member in &record.members {
        let offset = start + member.offset;
        match &member.name {
            Some(name) => {
                fields.push(Field { name, member: Member { name: None, offset, ..*member }, is_shared })
            }
            None => has_base |= add_fields(debug, member.ty, offset, is_shared, fields) | member.is_base,
        }
    }
    has_base
}

/// A whole value of type `ty`, as a member at offset zero.
pub(crate) fn whole(debug: &DebugInfo, ty: TypeId) -> Member {
    Member { name: None, ty, offset: 0, bits: None, is_base: false, size: debug[ty].size }
}

/// The pointer inside Rust's `Option<&T>` or `Option<extern "C" fn()>`, whose `None` is null.
pub(crate) fn optional_pointer(debug: &DebugInfo, ty: TypeId) -> Option<TypeId> {
    let Kind::Record(record) = debug[ty].kind() else { return None };
    let some = &record.variants.as_ref()?.cases.last()?.member;
    let inner = fields(debug, some.ty).first()?.member.ty;
    let is_option = debug[ty].size == 8 && debug[ty].name()?.starts_with("core::option::Option<");
    (is_option && matches!(debug[inner].kind(), Kind::Pointer { .. })).then_some(inner)
}

/// The pointer and the length of a struct that has nothing else, such as `std::string_view` or `&[T]`.
pub(crate) fn slice_parts(debug: &DebugInfo, fields: &[Field]) -> Option<(Member, Member, TypeId)> {
    let [first, second] = fields else { return None };
    [(first, second), (second, first)].into_iter().find_map(|(data, length)| {
        match (debug[data.member.ty].kind(), debug[length.member.ty].kind()) {
            (&Kind::Pointer { target, .. }, Kind::Integer { is_character: false, .. }) if !data.is_shared => {
                Some((data.member.clone(), length.member.clone(), target))
            }
            _ => None,
        }
    })
}

pub(crate) fn is_same(debug: &DebugInfo, left: TypeId, right: TypeId) -> bool {
    debug[left].underlying == debug[right].underlying || debug.is_same_type(left, right)
}

/// The bytes of `count` values of type `ty`, all zero.
pub(crate) fn blank(debug: &DebugInfo, ty: TypeId, count: u64) -> Result<SmallVec<[u8; 64]>> {
    match debug[ty].size.checked_mul(count).filter(|&size| size <= MAX_VALUE_SIZE) {
        Some(size) => Ok(SmallVec::from_elem(0, size as usize)),
        None => Err(out_of_range(format_args!(
            "{count} of {} take more than 1 GiB; use a buffer, or one element at a time",
            debug.spell(ty)
        ))),
    }
}
