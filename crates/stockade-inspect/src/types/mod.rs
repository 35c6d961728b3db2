//! The types of C, C++ and Rust, in one model.

mod builtin;
mod lookup;
mod read;
mod record;
mod scalars;
mod spelling;
mod table;

use std::sync::Arc;

pub(crate) use builtin::builtin_named;
pub use scalars::FloatFormat;
pub(crate) use scalars::{little_endian, sign_extend};
pub(crate) use table::Table;

/// Names a [`Type`] of one [`crate::DebugInfo`], which it indexes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TypeId(usize);

impl TypeId {
    /// C's `void`.
    pub const VOID: Self = Self(0);
}

/// A type, with typedefs and qualifiers seen through.
///
/// Whatever the DWARF says, members lie inside their record, and an array's elements fill it. What a type
/// holds by value is acyclic, at most 200 levels deep and at most a million members in all, so plain
/// recursion over it is safe. Through pointers and signatures, types can be cyclic.
#[derive(Clone, Debug)]
pub struct Type {
    /// In bytes; at most 4 GiB.
    pub size: u64,
    /// A power of two. DWARF omits a packed struct's, so that is the greatest that its layout allows.
    pub align: u64,
    /// Whether it is `const`, or the target of a Rust pointer that cannot write.
    pub is_const: bool,
    /// This type without typedefs and qualifiers.
    pub underlying: TypeId,
    kind: Arc<Kind>,
    name: Option<Arc<str>>,
    form: Form,
    is_rust: bool,
    /// Levels of nesting by value.
    depth: u32,
    /// Members by value, at all levels.
    weight: u64,
}

impl Type {
    /// What it is.
    pub fn kind(&self) -> &Kind {
        &self.kind
    }

    /// With its namespaces, and safe to print. A qualified type has the name of the plain one.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// Whether Rust defines it.
    pub fn is_rust(&self) -> bool {
        self.is_rust
    }
}

/// How the source writes a type, where its kind does not say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Form {
    Plain,
    /// After `struct`, `union` or `enum`, which only C requires.
    Tagged(&'static str),
    Qualified(&'static str, TypeId),
    RvalueReference,
}

/// The kinds of [`Type`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Also Rust's `()` and `!`.
    Void,
    /// One byte.
    Bool,
    /// Of 1 to 16 bytes.
    Integer {
        /// In two's complement.
        is_signed: bool,
        /// A character type of C or C++, or Rust's `char`.
        is_character: bool,
    },
    /// A real number.
    Float(FloatFormat),
    /// A real part, and then an imaginary one.
    Complex(FloatFormat),
    /// Eight bytes, whose low half is the address.
    Pointer {
        /// What it points at.
        target: TypeId,
        /// A reference of C++ or Rust.
        is_reference: bool,
    },
    /// An array of several dimensions is an array of arrays.
    Array {
        /// The type of each.
        element: TypeId,
        /// `None` if it is only known at run time.
        length: Option<u64>,
        /// A SIMD vector, which is passed in registers.
        is_vector: bool,
    },
    /// An integer with named values.
    Enum(Enum),
    /// A struct, class, union, tuple or Rust enum with data.
    Record(Record),
    /// The target of a function pointer.
    Function(Signature),
    /// Declared but nowhere defined, or not understood.
    Opaque,
}

/// See [`Kind::Enum`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Enum {
    /// Of the integer that holds it.
    pub is_signed: bool,
    /// In the order of the source.
    pub enumerators: Vec<Enumerator>,
}

/// A named value of an [`Enum`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Enumerator {
    /// Without its scope.
    pub name: String,
    /// Its value.
    pub value: i128,
}

/// See [`Kind::Record`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Record {
    /// Whether the members overlap.
    pub is_union: bool,
    /// Base classes first. Virtual bases have no fixed offset, and are left out.
    pub members: Vec<Member>,
    /// Only for a Rust enum.
    pub variants: Option<Variants>,
    /// Whether C++ passes and returns it through a hidden pointer, however small it is.
    pub is_passed_by_reference: bool,
    /// Those that are types.
    pub template_arguments: Vec<TypeId>,
}

/// A field or a base class.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Member {
    /// `None` for a base class and for an anonymous struct or union.
    pub name: Option<String>,
    /// Its type.
    pub ty: TypeId,
    /// In bytes, from the start of the record.
    pub offset: u64,
    /// Only for a bit-field.
    pub bits: Option<BitField>,
    /// Whether it is a base class.
    pub is_base: bool,
    /// The bytes that hold it.
    pub size: u64,
}

/// Which bits hold a bit-field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BitField {
    /// Below 8, from the lowest bit of the first byte.
    pub shift: u8,
    /// At least 1, and with `shift` at most 128.
    pub width: u8,
}

/// The cases of a Rust enum.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variants {
    /// The integer that tells them apart, if more than one can exist.
    pub tag: Option<Member>,
    /// In the order of the source.
    pub cases: Vec<Variant>,
}

/// One of [`Variants`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variant {
    /// The tag's bits, or `None` for every value that no other case has.
    pub tag: Option<u128>,
    /// Has the case's name, and a record of its fields as its type.
    pub member: Member,
}

/// What a function takes and returns.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signature {
    /// Its kind is [`Kind::Void`] if there is none.
    pub result: TypeId,
    /// The fixed ones.
    pub parameters: Vec<Parameter>,
    /// Whether more can follow.
    pub is_variadic: bool,
}

/// One of a [`Signature`]'s.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parameter {
    /// Only a definition names its parameters.
    pub name: Option<String>,
    /// Its type.
    pub ty: TypeId,
}
