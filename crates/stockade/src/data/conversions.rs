//! Rust's own types as sources and as results.

use std::any::type_name;
use std::ffi::{CStr, CString};

use super::{mistyped, out_of_range, within};
use crate::{
    Buffer, Callback, Change, Handle, Number, Object, Offer, PackedFunction, Pointer, Record, Result, Sink,
    Source, Step, Tensor, TypedPointer, Value,
};

/// A type that a [`Value`] converts to, by [`Value::to`].
///
/// ```
/// struct Metres(f64);
///
/// impl stockade::FromValue for Metres {
///     fn from_value(value: stockade::Value) -> stockade::Result<Self> {
///         value.to().map(Self)
///     }
/// }
///
/// assert_eq!(stockade::Value::from(2).to::<Metres>()?.0, 2.0);
/// # Ok::<(), stockade::Error>(())
/// ```
pub trait FromValue: Sized {
    /// Fails if `value` is of another kind, or does not fit.
    fn from_value(value: Value) -> Result<Self>;
}

/// What generated bindings take for a pointer to `T`: a slice, `&mut T`, or memory in the guest.
///
/// ```
/// fn takes_ints(_: impl stockade::PointsTo<i32>) {}
///
/// takes_ints(&[1, 2, 3]);
/// takes_ints(&mut 0);
/// takes_ints(stockade::Pointer::NULL);
/// ```
pub trait PointsTo<T>: Source {}

impl<T: Source> PointsTo<T> for &[T] {}
impl<T: Source> PointsTo<T> for &mut [T] {}
impl<T: Source, const N: usize> PointsTo<T> for &[T; N] {}
impl<T: Source, const N: usize> PointsTo<T> for &mut [T; N] {}
impl<T: Source> PointsTo<T> for &Vec<T> {}
impl<T: Source> PointsTo<T> for &mut Vec<T> {}
impl<T: Source> PointsTo<T> for &mut T {}
impl<T, P: PointsTo<T>> PointsTo<T> for Option<P> {}
impl<T> PointsTo<T> for Pointer {}
impl<T> PointsTo<T> for TypedPointer {}
impl<T> PointsTo<T> for &TypedPointer {}
impl<T> PointsTo<T> for &Buffer {}
impl PointsTo<u8> for &str {}
impl PointsTo<u8> for &String {}
impl PointsTo<u8> for &CStr {}

#[cold]
fn unlike<T>(value: &Value) -> crate::Error {
    let name = type_name::<T>();
    let shown: String = value.to_string().chars().take(60).collect();
    mistyped(format_args!("expected {}, found {shown}", name.rsplit("::").next().unwrap_or(name)))
}

/// The methods of [`Source`] that make a slice of numbers, or one behind `&mut`, a buffer.
macro_rules! as_buffer {
    () => {
        fn offer_writable(&self, sink: &mut dyn Sink) -> Result<()> {
            Self::offer_slice(std::slice::from_ref(self), true, sink)
        }

        fn update(&mut self, path: &[Step], change: Change) -> Result<()> {
            match change {
                Change::Value(value) => value.to().map(|value| *self = value),
                bytes => Self::update_slice(std::slice::from_mut(self), path, bytes),
            }
        }

        fn offer_slice(slice: &[Self], is_writable: bool, sink: &mut dyn Sink) -> Result<()> {
            sink.put(Offer::Buffer {
                bytes: bytemuck::cast_slice(slice),
                element: Self::ELEMENT,
                is_writable,
            })
        }

        fn update_slice(slice: &mut [Self], _: &[Step], change: Change) -> Result<()> {
            change.copy_to(bytemuck::cast_slice_mut(slice))
        }
    };
}

macro_rules! integers {
    ($($integer:ty)*) => {$(
        impl From<$integer> for Value {
            #[inline]
            fn from(value: $integer) -> Self {
                i128::try_from(value).map_or(Self::Huge(value as u128), Self::Integer)
            }
        }

        impl Source for $integer {
            fn offer(&self, sink: &mut dyn Sink) -> Result<()> {
                sink.put(i128::try_from(*self).map_or(Offer::Huge(*self as u128), Offer::Integer))
            }

            #[inline]
            fn integer(&self) -> Option<i64> {
                i64::try_from(*self).ok()
            }

            as_buffer!();
        }

        impl FromValue for $integer {
            #[inline]
            fn from_value(value: Value) -> Result<Self> {
                let fitting = match &value {
                    Value::Integer(integer) => Self::try_from(*integer).ok(),
                    Value::Huge(integer) => Self::try_from(*integer).ok(),
                    Value::Enum(enumerator) => Self::try_from(enumerator.value()).ok(),
                    other => return Err(unlike::<Self>(other)),
                };
                fitting.ok_or_else(|| out_of_range(format_args!("{value} does not fit in {}", type_name::<Self>())))
            }
        }
    )*};
}

integers!(i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize);

macro_rules! floats {
    ($($float:ty)*) => {$(
        impl From<$float> for Value {
            #[inline]
            fn from(value: $float) -> Self {
                Self::Float(value.into())
            }
        }

        impl Source for $float {
            fn offer(&self, sink: &mut dyn Sink) -> Result<()> {
                sink.put(Offer::Float((*self).into()))
            }

            #[inline]
            fn float(&self) -> Option<f64> {
                Some((*self).into())
            }

            as_buffer!();
        }

        impl FromValue for $float {
            #[inline]
            fn from_value(value: Value) -> Result<Self> {
                match value {
                    Value::Float(float) if float.is_finite() && !(float as Self).is_finite() => {
                        Err(out_of_range(format_args!("{float:e} does not fit in {}", type_name::<Self>())))
                    }
                    Value::Float(float) => Ok(float as Self),
                    Value::Integer(integer) => Ok(integer as Self),
                    other => Err(unlike::<Self>(&other)),
                }
            }
        }
    )*};
}

floats!(f32 f64);

/// Types that are one variant of [`Value`].
macro_rules! variants {
    ($($variant:ident($type:ty))*) => {$(
        impl From<$type> for Value {
            #[inline]
            fn from(value: $type) -> Self {
                Self::$variant(value.into())
            }
        }

        impl FromValue for $type {
            #[inline]
            fn from_value(value: Value) -> Result<Self> {
                match value {
                    Value::$variant(inner) => Ok(inner.into()),
                    other => Err(unlike::<Self>(&other)),
                }
            }
        }
    )*};
}

variants!(Bool(bool) Text(String) Record(Record) Tensor(Tensor) Pointer(TypedPointer) Handle(Handle));
variants!(Callback(Callback) Object(Object) Packed(PackedFunction));

/// Types that make one [`Offer`]. Those marked `replaceable` serve as out-parameters.
macro_rules! offers {
    ($($type:ty $(: $replaceable:ident)?, |$this:ident| $offer:expr;)*) => {$(
        impl Source for $type {
            fn offer(&self, sink: &mut dyn Sink) -> Result<()> {
                let $this = self;
                sink.put($offer)
            }

            $($replaceable!();)?
        }
    )*};
}

macro_rules! replaceable {
    () => {
        fn update(&mut self, _: &[Step], change: Change) -> Result<()> {
            change.into_value()?.to().map(|value| *self = value)
        }
    };
}

offers! {
    bool: replaceable, |value| Offer::Bool(*value);
    str, |text| Offer::Text(text.as_bytes());
    String: replaceable, |text| Offer::Text(text.as_bytes());
    CStr, |text| Offer::Text(text.to_bytes());
    CString, |text| Offer::Text(text.to_bytes());
    Pointer: replaceable, |pointer| Offer::Address(*pointer);
    Handle: replaceable, |handle| Offer::Address(handle.pointer());
    Buffer, |buffer| Offer::Address(buffer.pointer());
    TypedPointer: replaceable, |pointer| Offer::Pointer(pointer);
    Callback, |callback| Offer::Callback(callback);
    Object, |object| Offer::Object(object);
    PackedFunction, |function| Offer::Packed(function);
}

impl<T: Source + ?Sized> Source for &T {
    fn offer(&self, sink: &mut dyn Sink) -> Result<()> {
        T::offer(self, sink)
    }

    // The default would need this trait for ever longer chains of references.
    fn offer_writable(&self, sink: &mut dyn Sink) -> Result<()> {
        sink.put(Offer::Reference(self))
    }

    #[inline]
    fn integer(&self) -> Option<i64> {
        T::integer(self)
    }

    #[inline]
    fn float(&self) -> Option<f64> {
        T::float(self)
    }
}

impl<T: Source + ?Sized> Source for &mut T {
    fn offer(&self, sink: &mut dyn Sink) -> Result<()> {
        T::offer_writable(self, sink)
    }

    fn update(&mut self, path: &[Step], change: Change) -> Result<()> {
        T::update(self, path, change)
    }
}

impl<T: Source> Source for Option<T> {
    fn offer(&self, sink: &mut dyn Sink) -> Result<()> {
        match self {
            Some(value) => value.offer(sink),
            None => sink.put(Offer::Null),
        }
    }

    fn update(&mut self, path: &[Step], change: Change) -> Result<()> {
        match self {
            Some(value) => value.update(path, change),
            None => {
                Err(mistyped("an Option cannot be an out-parameter; pass `&mut Value` or `&mut Pointer`"))
            }
        }
    }
}

macro_rules! slices {
    ($([$($generics:tt)*] $type:ty;)*) => {$(
        impl<T: Source, $($generics)*> Source for $type {
            fn offer(&self, sink: &mut dyn Sink) -> Result<()> {
                T::offer_slice(self, false, sink)
            }

            fn offer_writable(&self, sink: &mut dyn Sink) -> Result<()> {
                T::offer_slice(self, true, sink)
            }

            fn update(&mut self, path: &[Step], change: Change) -> Result<()> {
                match (path, change) {
                    // A row of a writable array of arrays.
                    ([], Change::Value(row)) => self.iter_mut().zip(row.to::<Vec<Value>>()?).try_for_each(
                        |(element, value)| element.update(&[], Change::Value(value)),
                    ),
                    (_, change) => T::update_slice(self, path, change),
                }
            }
        }
    )*};
}

slices! {
    [] [T];
    [] Vec<T>;
    [const N: usize] [T; N];
}

impl From<()> for Value {
    fn from((): ()) -> Self {
        Self::Void
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<&[u8]> for Value {
    fn from(bytes: &[u8]) -> Self {
        Self::Bytes(bytes.into())
    }
}

impl From<Vec<Value>> for Value {
    fn from(values: Vec<Self>) -> Self {
        Self::List(values)
    }
}

impl From<Pointer> for Value {
    fn from(pointer: Pointer) -> Self {
        match pointer {
            Pointer::NULL => Self::Null,
            _ if pointer.is_handle() => Self::Handle(pointer.into()),
            _ => Self::Pointer(TypedPointer::untyped(pointer)),
        }
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, T::into)
    }
}

impl From<Box<Tensor>> for Tensor {
    fn from(tensor: Box<Self>) -> Self {
        *tensor
    }
}

impl FromValue for Value {
    #[inline]
    fn from_value(value: Value) -> Result<Self> {
        Ok(value)
    }
}

impl FromValue for () {
    #[inline]
    fn from_value(_: Value) -> Result<Self> {
        Ok(())
    }
}

impl FromValue for Pointer {
    fn from_value(value: Value) -> Result<Self> {
        match value {
            Value::Null => Ok(Self::NULL),
            Value::Pointer(pointer) => Ok(pointer.address()),
            Value::Handle(handle) => Ok(handle.pointer()),
            other => Err(unlike::<Self>(&other)),
        }
    }
}

impl<T: FromValue> FromValue for Option<T> {
    fn from_value(value: Value) -> Result<Self> {
        if matches!(value, Value::Null) { Ok(None) } else { value.to().map(Some) }
    }
}

impl<T: FromValue> FromValue for Vec<T> {
    fn from_value(value: Value) -> Result<Self> {
        let element =
            |(index, value): (usize, Value)| value.to().map_err(|error| within(Step::Index(index), error));
        match value {
            Value::List(values) => values.into_iter().enumerate().map(element).collect(),
            Value::Bytes(bytes) => bytes.into_iter().map(Value::from).enumerate().map(element).collect(),
            Value::Text(text) => text.bytes().map(Value::from).enumerate().map(element).collect(),
            other => Err(unlike::<Self>(&other)),
        }
    }
}

impl<T: FromValue, const N: usize> FromValue for [T; N] {
    fn from_value(value: Value) -> Result<Self> {
        let wrong_length =
            |found: Vec<T>| out_of_range(format_args!("expected {N} elements, found {}", found.len()));
        value.to::<Vec<T>>()?.try_into().map_err(wrong_length)
    }
}
