//! A value of any type.

use smol_str::SmolStr;
use stockade_inspect::Kind;

use super::{mistyped, within};
use crate::{
    Callback, Change, FromValue, Handle, Object, Offer, PackedFunction, Result, Sink, Source, Step, Tensor,
    Type, TypedPointer, Visit,
};

/// A value that came from a guest, or can go to one. It is the host's own copy.
///
/// ```
/// use stockade::{Isolate, Module, Value};
///
/// let module = Module::load("examples/guests/geometry.c")?;
/// let mut isolate = Isolate::builder(&module).build()?;
/// let name = module.function("colour_name")?.call(&mut isolate, ("GREEN",))?;
/// assert_eq!(name, Value::Text("green".into()));
/// # Ok::<(), stockade::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Value {
    /// The result of a function that has none.
    Void,
    /// A null pointer, or a packed function's "none".
    #[default]
    Null,
    /// A truth value.
    Bool(bool),
    /// Of any width.
    Integer(i128),
    /// An integer above `i128::MAX`.
    Huge(u128),
    /// A `long double` is rounded to this.
    Float(f64),
    /// The real part and the imaginary one.
    Complex(f64, f64),
    /// A `const char *`, or an array of `char` as far as its first NUL.
    Text(String),
    /// An array of bytes, or a string that is not UTF-8.
    Bytes(Vec<u8>),
    /// A value of an enum, which need not have a name.
    Enum(Enumerator),
    /// An array.
    List(Vec<Value>),
    /// A struct or union.
    Record(Record),
    /// For packed functions.
    Tensor(Box<Tensor>),
    /// Any other pointer.
    Pointer(TypedPointer),
    /// A pointer that is a live handle.
    Handle(Handle),
    /// A function of the host's.
    Callback(Callback),
    /// An object of the host's.
    Object(Object),
    /// A packed function of the guest's.
    Packed(PackedFunction),
}

/// A struct or a union, by the names of its members.
///
/// Those of base classes and of anonymous members count as its own. A union has each of its readings.
/// A Rust enum has one member, named for its variant.
///
/// ```
/// use stockade::{Isolate, Module, Record};
///
/// let module = Module::load("examples/guests/geometry.c")?;
/// let mut isolate = Isolate::builder(&module).build()?;
/// let point = Record::new().with("x", 2).with("y", 1.5);
/// let mut scaled: Record = module.function("scale")?.call(&mut isolate, (point, 2))?.to()?;
/// assert_eq!(scaled.get("x"), Some(&4.0.into()));
/// assert_eq!(scaled.take::<f64>("y")?, 3.0);
/// assert_eq!(scaled.ty().unwrap().to_string(), "struct point");
/// # Ok::<(), stockade::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Record {
    pub(crate) ty: Option<Type>,
    pub(crate) members: Vec<(SmolStr, Value)>,
}

/// A value of an enum.
///
/// ```
/// let module = stockade::Module::load("examples/guests/geometry.c")?;
/// let Some(stockade::Value::Enum(green)) = module.constant("GREEN") else { panic!() };
/// assert_eq!((green.name(), green.value()), (Some("GREEN"), 1));
/// assert_eq!(green.ty().to_string(), "enum colour");
/// # Ok::<(), stockade::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Enumerator {
    pub(crate) ty: Type,
    pub(crate) value: i128,
}

impl Value {
    /// Converts to a Rust type, if nothing is lost but a float's precision.
    ///
    /// ```
    /// assert_eq!(stockade::Value::from(255).to::<u8>()?, 255);
    /// assert!(stockade::Value::from(256).to::<u8>().is_err());
    /// # Ok::<(), stockade::Error>(())
    /// ```
    #[inline]
    pub fn to<T: FromValue>(self) -> Result<T> {
        T::from_value(self)
    }

    /// Text if it is UTF-8.
    pub(crate) fn of_string(bytes: Vec<u8>) -> Self {
        String::from_utf8(bytes).map_or_else(|other| Self::Bytes(other.into_bytes()), Self::Text)
    }

    fn offer_as(&self, is_writable: bool, sink: &mut dyn Sink) -> Result<()> {
        sink.put(match self {
            Self::Void | Self::Null => Offer::Null,
            Self::Bool(value) => Offer::Bool(*value),
            Self::Integer(value) | Self::Enum(Enumerator { value, .. }) => Offer::Integer(*value),
            Self::Huge(value) => Offer::Huge(*value),
            Self::Float(value) => Offer::Float(*value),
            Self::Complex(real, imaginary) => Offer::Complex(*real, *imaginary),
            Self::Text(text) => Offer::Text(text.as_bytes()),
            Self::Bytes(bytes) => return u8::offer_slice(bytes, is_writable, sink),
            Self::List(values) => return Self::offer_slice(values, is_writable, sink),
            Self::Record(record) => return record.offer_as(is_writable, sink),
            Self::Tensor(tensor) if is_writable => return tensor.offer_writable(sink),
            Self::Tensor(tensor) => return tensor.offer(sink),
            Self::Pointer(pointer) => Offer::Pointer(pointer),
            Self::Handle(handle) => Offer::Address(handle.pointer()),
            Self::Callback(callback) => Offer::Callback(callback),
            Self::Object(object) => Offer::Object(object),
            Self::Packed(function) => Offer::Packed(function),
        })
    }
}

impl Source for Value {
    fn offer(&self, sink: &mut dyn Sink) -> Result<()> {
        self.offer_as(false, sink)
    }

    #[inline]
    fn integer(&self) -> Option<i64> {
        if let Self::Integer(value) = self { i64::try_from(*value).ok() } else { None }
    }

    #[inline]
    fn float(&self) -> Option<f64> {
        if let Self::Float(value) = self { Some(*value) } else { None }
    }

    fn update(&mut self, path: &[Step], change: Change) -> Result<()> {
        match (self, path, change) {
            (this, [], Change::Value(value)) => {
                *this = value;
                Ok(())
            }
            (Self::Bytes(bytes), _, change) => change.copy_to(bytes),
            (Self::List(values), _, change) => values.update(path, change),
            (Self::Record(record), _, change) => record.update(path, change),
            (Self::Tensor(tensor), _, change) => tensor.update(path, change),
            _ => Err(mistyped("the guest wrote to a part that the value does not have")),
        }
    }

    fn offer_writable(&self, sink: &mut dyn Sink) -> Result<()> {
        match self {
            Self::Bytes(_) | Self::List(_) | Self::Record(_) | Self::Tensor(_) => self.offer_as(true, sink),
            _ => sink.put(Offer::Reference(self)),
        }
    }

    fn offer_slice(slice: &[Self], is_writable: bool, sink: &mut dyn Sink) -> Result<()> {
        let element = &|index: usize, sink: &mut dyn Sink| slice[index].offer_as(is_writable, sink);
        sink.put(Offer::List { length: slice.len(), element, is_writable })
    }
}

impl Record {
    /// Has no members.
    pub fn new() -> Self {
        Self::default()
    }

    /// [`Record::set`], for chaining.
    #[must_use]
    pub fn with(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.set(name, value);
        self
    }

    /// One member.
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.members.iter().find(|(other, _)| other == name).map(|(_, value)| value)
    }

    /// Moves one member out, as a Rust type.
    pub fn take<T: FromValue>(&mut self, name: &str) -> Result<T> {
        let value = self.get_mut(name).ok_or_else(|| mistyped(format_args!("there is no member {name}")))?;
        std::mem::take(value).to().map_err(|error| within(format_args!("member {name}"), error))
    }

    /// Adds or replaces a member. In a union that came from the guest, the members that it overlaps go.
    pub fn set(&mut self, name: &str, value: impl Into<Value>) {
        if let Some(ty) = &self.ty {
            let stale = ty.members_overlapping(name);
            self.members.retain(|(other, _)| !stale.contains(&other.as_str()));
        }
        *self.entry(name) = value.into();
    }

    /// The names and values, in order.
    pub fn members(&self) -> impl ExactSizeIterator<Item = (&str, &Value)> {
        self.members.iter().map(|(name, value)| (name.as_str(), value))
    }

    /// The guest's type, if it came from the guest.
    pub fn ty(&self) -> Option<&Type> {
        self.ty.as_ref()
    }

    fn get_mut(&mut self, name: &str) -> Option<&mut Value> {
        self.members.iter_mut().find(|(other, _)| other == name).map(|(_, value)| value)
    }

    fn entry(&mut self, name: &str) -> &mut Value {
        match self.members.iter().position(|(other, _)| other == name) {
            Some(position) => &mut self.members[position].1,
            None => &mut self.members.push_mut((name.into(), Value::Null)).1,
        }
    }

    fn offer_as(&self, is_writable: bool, sink: &mut dyn Sink) -> Result<()> {
        let members = &|visit: &mut Visit| {
            self.members().try_for_each(|(name, value)| visit(name, &Part { value, is_writable }))
        };
        sink.put(Offer::Record { members, is_writable })
    }
}

impl PartialEq for Record {
    fn eq(&self, other: &Self) -> bool {
        self.members.len() == other.members.len()
            && self.members().all(|(name, value)| other.get(name) == Some(value))
    }
}

impl Source for Record {
    fn offer(&self, sink: &mut dyn Sink) -> Result<()> {
        self.offer_as(false, sink)
    }

    fn offer_writable(&self, sink: &mut dyn Sink) -> Result<()> {
        self.offer_as(true, sink)
    }

    fn update(&mut self, path: &[Step], change: Change) -> Result<()> {
        match path {
            [Step::Member(name), rest @ ..] => self.entry(name).update(rest, change),
            _ => change.into_value()?.to().map(|record| *self = record),
        }
    }
}

/// A member that is as writable as its record.
struct Part<'a> {
    value: &'a Value,
    is_writable: bool,
}

impl Source for Part<'_> {
    fn offer(&self, sink: &mut dyn Sink) -> Result<()> {
        self.value.offer_as(self.is_writable, sink)
    }
}

impl Enumerator {
    /// The first name that has this value.
    pub fn name(&self) -> Option<&str> {
        let Kind::Enum(enumeration) = self.ty.kind() else { return None };
        enumeration
            .enumerators
            .iter()
            .find(|known| known.value == self.value)
            .map(|known| known.name.as_str())
    }

    /// The integer.
    pub fn value(&self) -> i128 {
        self.value
    }

    /// The enum.
    pub fn ty(&self) -> &Type {
        &self.ty
    }
}
