//! How a host's own objects become the guest's values, with no copy in between.

use std::fmt;

use stockade_inspect::{DebugInfo, TypeId};

use super::{mistyped, out_of_range};
use crate::{
    Callback, Context, Element, Object, PackedFunction, Pointer, Result, TensorLayout, TypedPointer, Value,
};

/// Anything that can be given to a guest: numbers, strings, slices, [`Value`]s, and your own types.
///
/// ```
/// use stockade::{Isolate, Module, Offer, Result, Sink, Source};
///
/// struct Point(f64, f64);
///
/// impl Source for Point {
///     fn offer(&self, sink: &mut dyn Sink) -> Result<()> {
///         let members = &|visit: &mut stockade::Visit| visit("x", &self.0).and_then(|()| visit("y", &self.1));
///         sink.put(Offer::Record { members, is_writable: false })
///     }
/// }
///
/// let module = Module::load("examples/guests/geometry.c")?;
/// let mut isolate = Isolate::builder(&module).build()?;
/// let scaled = module.function("scale")?.call(&mut isolate, (Point(2.0, 1.5), 2))?;
/// assert_eq!(scaled.to_string(), "{x: 4.0, y: 3.0}");
/// # Ok::<(), stockade::Error>(())
/// ```
pub trait Source {
    /// Puts this value into `sink`, once.
    fn offer(&self, sink: &mut dyn Sink) -> Result<()>;

    /// The integer that this is. A function of numbers alone is called through this and
    /// [`Source::float`], which is much faster. `None` is always a correct answer.
    #[inline]
    fn integer(&self) -> Option<i64> {
        None
    }

    /// The floating-point number that this is.
    #[inline]
    fn float(&self) -> Option<f64> {
        None
    }

    /// Takes what the guest wrote to something that was offered as writable. `path` leads from this value
    /// to the part that changed.
    fn update(&mut self, _path: &[Step], _change: Change) -> Result<()> {
        Err(mistyped("it was offered as writable, but cannot take the guest's writes"))
    }

    /// What `&mut self` offers.
    fn offer_writable(&self, sink: &mut dyn Sink) -> Result<()> {
        sink.put(Offer::Reference(&self))
    }

    /// What a slice of these offers.
    fn offer_slice(slice: &[Self], is_writable: bool, sink: &mut dyn Sink) -> Result<()>
    where
        Self: Sized,
    {
        let element = &|index: usize, sink: &mut dyn Sink| slice[index].offer(sink);
        sink.put(Offer::List { length: slice.len(), element, is_writable })
    }

    /// [`Source::update`] for a slice of these.
    fn update_slice(slice: &mut [Self], path: &[Step], change: Change) -> Result<()>
    where
        Self: Sized,
    {
        match path {
            [Step::Index(index), rest @ ..] if *index < slice.len() => slice[*index].update(rest, change),
            _ => Err(mistyped("the guest wrote to a part that the list does not have")),
        }
    }
}

/// A place that takes one value from a [`Source`], whose example shows its use.
pub trait Sink {
    /// Converts `offer`, or says why it does not fit.
    fn put(&mut self, offer: Offer) -> Result<()>;

    /// The guest's type for this place, if it has one. A source may use it as a hint.
    fn expected(&self) -> Option<(&DebugInfo, TypeId)> {
        None
    }
}

/// Takes one member of an [`Offer::Record`].
pub type Visit<'a> = dyn FnMut(&str, &dyn Source) -> Result<()> + 'a;

/// What a [`Source`] is, in terms that do not depend on the guest's type. See that trait's example.
///
/// What is writable gets [`Source::update`] after the call, if the guest had a pointer to it that is not
/// `const`.
#[derive(Clone, Copy)]
pub enum Offer<'a> {
    /// A null pointer.
    Null,
    /// Also an integer, 0 or 1.
    Bool(bool),
    /// For any type of number that it fits.
    Integer(i128),
    /// An integer above `i128::MAX`.
    Huge(u128),
    /// Rounded if the guest's type is narrower.
    Float(f64),
    /// The real part and the imaginary one.
    Complex(f64, f64),
    /// A string, a character, or the name of an enumerator.
    Text(&'a [u8]),
    /// Numbers side by side in the host's memory, which are copied.
    Buffer {
        /// All of them.
        bytes: &'a [u8],
        /// What each is.
        element: Element,
        /// Whether it takes [`Change::Bytes`].
        is_writable: bool,
    },
    /// An array, or a struct's members in order.
    List {
        /// The number of elements.
        length: usize,
        /// Offers one.
        element: &'a dyn Fn(usize, &mut dyn Sink) -> Result<()>,
        /// Whether it takes a new value for each [`Step::Index`] that changed.
        is_writable: bool,
    },
    /// A struct or union. Members that it does not name are zero.
    Record {
        /// Visits each member.
        members: &'a dyn Fn(&mut Visit) -> Result<()>,
        /// Whether it takes a new value for each [`Step::Member`] that changed or was zero.
        is_writable: bool,
    },
    /// An out-parameter: a pointer to this one value, which is always updated. Null stands for zero.
    Reference(&'a dyn Source),
    /// For a packed function.
    Tensor {
        /// Its shape.
        layout: &'a TensorLayout,
        /// Offers a buffer, or a pointer if it lives in the guest already.
        data: &'a dyn Source,
    },
    /// Guest memory, which is not copied. Its type must be the one that the guest expects.
    Pointer(&'a TypedPointer),
    /// Guest memory or a handle, for a pointer of any type.
    Address(Pointer),
    /// A function pointer, or a packed function.
    Callback(&'a Callback),
    /// Becomes a handle.
    Object(&'a Object),
    /// One of the guest's packed functions.
    Packed(&'a PackedFunction),
}

impl Offer<'_> {
    /// For messages.
    pub(crate) fn describe(&self) -> String {
        match self {
            Self::Null => "null".into(),
            Self::Bool(value) => value.to_string(),
            Self::Integer(value) => format!("the integer {value}"),
            Self::Huge(value) => format!("the integer {value}"),
            Self::Float(value) => format!("the number {value:?}"),
            Self::Complex(..) => "a complex number".into(),
            Self::Text(_) => "a string".into(),
            Self::Buffer { element, .. } => format!("a buffer of {element}"),
            Self::List { .. } => "a list".into(),
            Self::Record { .. } => "a record".into(),
            Self::Reference(_) => "an out-parameter".into(),
            Self::Tensor { .. } => "a tensor".into(),
            Self::Pointer(pointer) => format!("a pointer to {}", pointer.target()),
            Self::Address(pointer) if pointer.is_handle() => "a handle".into(),
            Self::Address(_) => "a pointer".into(),
            Self::Callback(_) => "a callback".into(),
            Self::Object(_) => "a host object".into(),
            Self::Packed(_) => "a packed function".into(),
        }
    }
}

/// One step from a value to a part of it, for [`Source::update`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    /// Into a list.
    Index(usize),
    /// Into a record.
    Member(String),
}

impl fmt::Display for Step {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Index(index) => write!(formatter, "element {index}"),
            Self::Member(name) => write!(formatter, "member {name}"),
        }
    }
}

/// What the guest left in something writable.
///
/// ```
/// use stockade::{Change, Element, Isolate, Module, Offer, Result, Sink, Source, Step};
///
/// struct Page([u8; 3]);
///
/// impl Source for Page {
///     fn offer(&self, sink: &mut dyn Sink) -> Result<()> {
///         sink.put(Offer::Buffer { bytes: &self.0, element: Element::BYTE, is_writable: true })
///     }
///
///     fn update(&mut self, _: &[Step], change: Change) -> Result<()> {
///         change.copy_to(&mut self.0)
///     }
/// }
///
/// let module = Module::load("examples/guests/geometry.c")?;
/// let mut pages = [Page(*b"abc")];
/// module.function("shout")?.call(&mut Isolate::builder(&module).build()?, &mut pages[..])?;
/// assert_eq!(&pages[0].0, b"ABC");
/// # Ok::<(), stockade::Error>(())
/// ```
pub enum Change<'a> {
    /// For an element, a member or an out-parameter.
    Value(Value),
    /// For a buffer.
    Bytes(Written<'a>),
}

/// The guest's copy of a buffer. [`Change::copy_to`] reads it.
pub struct Written<'a> {
    pub(crate) context: &'a Context,
    pub(crate) address: Pointer,
    pub(crate) length: usize,
}

impl Change<'_> {
    /// Brings a buffer's bytes back. `buffer` must be as long as it was.
    pub fn copy_to(self, buffer: &mut [u8]) -> Result<()> {
        match self {
            Self::Bytes(written) if written.length == buffer.len() => {
                written.context.read(written.address, buffer)
            }
            _ => Err(out_of_range("the buffer changed during the call")),
        }
    }

    /// The new value of an element, a member or an out-parameter.
    pub fn into_value(self) -> Result<Value> {
        match self {
            Self::Value(value) => Ok(value),
            Self::Bytes(Written { context, address, length }) => {
                Ok(Value::Bytes(context.read_bytes(address, length)?))
            }
        }
    }
}
