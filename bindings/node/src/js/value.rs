//! Reading and calling JavaScript values.

use std::any::Any;
use std::ptr::null_mut;
use std::rc::Rc;

use napi_sys::*;
use stockade::{Error, Result};

use super::{Env, check, create, get};

/// A JavaScript value in the current handle scope.
#[derive(Clone, Copy)]
pub struct Js<'a> {
    pub env: Env<'a>,
    pub(super) raw: napi_value,
}

/// What `typeof` tells apart, and null and externals.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Type {
    Undefined,
    Null,
    Boolean,
    Number,
    String,
    Symbol,
    Object,
    Function,
    External,
    BigInt,
}

/// Reads something of a [`Js`] with a Node-API function that takes nothing else.
macro_rules! read {
    ($function:ident($value:expr)) => {
        // SAFETY: the engine and the handle are live.
        unsafe { get!($function($value.env, $value.raw)) }
    };
}

impl<'a> Js<'a> {
    #[inline]
    pub(super) fn new(env: Env<'a>, raw: napi_value) -> Self {
        Self { env, raw }
    }

    #[inline]
    pub fn ty(self) -> Result<Type> {
        Ok(match read!(napi_typeof(self))? {
            ValueType::napi_undefined => Type::Undefined,
            ValueType::napi_null => Type::Null,
            ValueType::napi_boolean => Type::Boolean,
            ValueType::napi_number => Type::Number,
            ValueType::napi_string => Type::String,
            ValueType::napi_symbol => Type::Symbol,
            ValueType::napi_function => Type::Function,
            ValueType::napi_external => Type::External,
            ValueType::napi_bigint => Type::BigInt,
            _ => Type::Object,
        })
    }

    /// `None` for `undefined`.
    pub fn defined(self) -> Result<Option<Self>> {
        Ok((self.ty()? != Type::Undefined).then_some(self))
    }

    pub fn boolean(self) -> Result<bool> {
        read!(napi_get_value_bool(self))
    }

    #[inline]
    pub fn number(self) -> Result<f64> {
        read!(napi_get_value_double(self))
    }

    /// `None` for any other type.
    #[inline]
    pub fn try_number(self) -> Option<f64> {
        let mut number = 0.0;
        // SAFETY: the engine and the handle are live.
        (unsafe { napi_get_value_double(self.env.0, self.raw, &mut number) } == Status::napi_ok)
            .then_some(number)
    }

    /// Whether it is negative, and its magnitude. `None` if that has more than 128 bits.
    pub fn bigint(self) -> Result<Option<(bool, u128)>> {
        let (mut sign, mut words) = (0, [0_u64; 2]);
        let mut count = words.len();
        // SAFETY: Node writes at most `count` words, and then says how many the number has.
        check(unsafe {
            napi_get_value_bigint_words(self.env.0, self.raw, &mut sign, &mut count, words.as_mut_ptr())
        })?;
        Ok((count <= words.len()).then_some((sign != 0, u128::from(words[1]) << 64 | u128::from(words[0]))))
    }

    pub fn string(self) -> Result<String> {
        // SAFETY: with no buffer, Node only measures.
        let length = unsafe { get!(napi_get_value_string_utf8(self.env, self.raw, null_mut(), 0)) }?;
        let mut bytes = vec![0_u8; length + 1];
        // SAFETY: Node writes no more than the buffer's length.
        unsafe {
            get!(napi_get_value_string_utf8(self.env, self.raw, bytes.as_mut_ptr().cast(), bytes.len()))
        }?;
        bytes.truncate(length);
        String::from_utf8(bytes).map_err(|cause| Error::Signature(cause.to_string()))
    }

    /// What [`Env::external`] was given. The package's own JavaScript passes no other external here.
    pub fn external<T: Any>(self) -> Result<Rc<T>> {
        let content = read!(napi_get_value_external(self))?;
        // SAFETY: it is one of ours, and the handle keeps it from being finalised.
        let content = unsafe { &*content.cast::<Rc<dyn Any>>() };
        Rc::clone(content)
            .downcast()
            .map_err(|_| Error::Signature("it is another kind of guest value".into()))
    }

    pub fn is_list(self) -> Result<bool> {
        read!(napi_is_array(self))
    }

    pub fn elements(self) -> Result<impl ExactSizeIterator<Item = Result<Self>>> {
        let length = read!(napi_get_array_length(self))?;
        Ok((0..length).map(move |index| create!(napi_get_element(self.env, self.raw, index))))
    }

    /// What `Object.entries` gives.
    pub fn entries(self) -> Result<impl Iterator<Item = Result<(String, Self)>>> {
        let filter = KeyFilter::enumerable | KeyFilter::skip_symbols;
        let (mode, conversion) = (KeyCollectionMode::own_only, KeyConversion::numbers_to_strings);
        let names = create!(napi_get_all_property_names(self.env, self.raw, mode, filter, conversion))?;
        Ok(names
            .elements()?
            .map(move |name| name.and_then(|name| Ok((name.string()?, self.property(name)?)))))
    }

    pub fn get(self, name: &str) -> Result<Self> {
        self.property(self.env.string(name)?)
    }

    /// `None` if the property is `undefined`.
    pub fn option(self, name: &str) -> Result<Option<Self>> {
        self.get(name)?.defined()
    }

    #[inline]
    pub fn call(self, this: Self, arguments: &[Self]) -> Result<Self> {
        let mut handles = smallvec::SmallVec::<[_; 8]>::new();
        arguments.iter().for_each(|argument| handles.push(argument.raw));
        create!(napi_call_function(self.env, this.raw, self.raw, handles.len(), handles.as_ptr()))
    }

    pub fn invoke(self, method: &str, arguments: &[Self]) -> Result<Self> {
        self.get(method)?.call(self, arguments)
    }

    /// Does nothing if an exception is pending already.
    pub fn throw(self) {
        // SAFETY: the handle is live.
        unsafe { napi_throw(self.env.0, self.raw) };
    }

    fn property(self, key: Self) -> Result<Self> {
        create!(napi_get_property(self.env, self.raw, key.raw))
    }
}
