//! The part of Node-API that this addon uses, behind safe types.
//!
//! A failed call leaves a JavaScript exception pending, and gives [`Thrown`].

mod array;
mod value;
mod waker;

use std::any::Any;
use std::ffi::c_void;
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::null_mut;
use std::rc::Rc;
use std::sync::Arc;

use napi_sys::*;
use stockade::{Error, Result};

pub use array::Array;
pub use value::{Js, Type};
pub use waker::Waker;

/// The most arguments that a function of this addon takes.
pub const MAX_ARGUMENTS: usize = 6;

/// A JavaScript thread's engine, for as long as the current handle scope is open.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Env<'a>(napi_env, PhantomData<&'a ()>);

/// A reference that does not keep its object alive.
pub struct Weak {
    env: napi_env,
    reference: napi_ref,
}

/// JavaScript threw something, with this text.
#[derive(Debug)]
pub struct Thrown(pub String);

/// What JavaScript can call. It is a trait, and no closure, so that the call is direct.
pub trait Function: 'static {
    /// How many arguments it reads. Each costs time.
    const ARITY: usize;

    /// `None` is `undefined`.
    fn call<'a>(&self, env: Env<'a>, arguments: &[Js<'a>]) -> Result<Option<Js<'a>>>;
}

/// Calls a Node-API function on an [`Env`], and returns what it wrote to its last argument.
macro_rules! get {
    ($function:ident($env:expr $(, $argument:expr)*)) => {{
        let mut result = std::mem::MaybeUninit::uninit();
        let env: $crate::js::Env = $env;
        $crate::js::check(napi_sys::$function(env.0, $($argument,)* result.as_mut_ptr())).map(|()| result.assume_init())
    }};
}
use get;

/// Makes a [`Js`] with a Node-API function whose arguments are numbers, live handles or whole slices.
macro_rules! create {
    ($function:ident($env:expr $(, $argument:expr)*)) => {
        // SAFETY: the engine is live, and the arguments are as this macro demands.
        unsafe { get!($function($env $(, $argument)*)) }.map(|raw| Js::new($env, raw))
    };
}
use create;

impl<'a> Env<'a> {
    /// # Safety
    /// Node must have passed `raw` to the running function, which must outlive the result.
    pub unsafe fn new(raw: napi_env) -> Self {
        Self(raw, PhantomData)
    }

    #[inline]
    pub fn undefined(self) -> Result<Js<'a>> {
        create!(napi_get_undefined(self))
    }

    pub fn null(self) -> Result<Js<'a>> {
        create!(napi_get_null(self))
    }

    pub fn boolean(self, value: bool) -> Result<Js<'a>> {
        create!(napi_get_boolean(self, value))
    }

    #[inline]
    pub fn number(self, value: f64) -> Result<Js<'a>> {
        create!(napi_create_double(self, value))
    }

    /// Quicker than [`Env::number`].
    #[inline]
    pub fn int32(self, value: i32) -> Result<Js<'a>> {
        create!(napi_create_int32(self, value))
    }

    pub fn bigint(self, is_negative: bool, magnitude: u128) -> Result<Js<'a>> {
        let words = [magnitude as u64, (magnitude >> 64) as u64];
        create!(napi_create_bigint_words(self, is_negative.into(), words.len(), words.as_ptr()))
    }

    #[inline]
    pub fn string(self, text: &str) -> Result<Js<'a>> {
        /// V8's limit, past which some releases end the process.
        const MAX_LENGTH: usize = (1 << 29) - 24;
        if text.len() > MAX_LENGTH {
            return Err(Error::Range(
                "the string is longer than JavaScript's can be; read it as bytes".into(),
            ));
        }
        create!(napi_create_string_utf8(self, text.as_ptr().cast(), text.len().cast_signed()))
    }

    pub fn buffer(self, bytes: &[u8]) -> Result<Js<'a>> {
        create!(napi_create_buffer_copy(self, bytes.len(), bytes.as_ptr().cast(), null_mut()))
    }

    pub fn list(self, elements: impl IntoIterator<Item = Result<Js<'a>>>) -> Result<Js<'a>> {
        let list = create!(napi_create_array(self))?;
        for (element, index) in elements.into_iter().zip(0..) {
            let element = element?.raw;
            // SAFETY: the handles are live.
            check(unsafe { napi_set_element(self.0, list.raw, index, element) })?;
        }
        Ok(list)
    }

    /// The members are defined, not assigned, so `__proto__` is a name like any other.
    pub fn object<'n>(self, members: impl IntoIterator<Item = (&'n str, Result<Js<'a>>)>) -> Result<Js<'a>> {
        let object = create!(napi_create_object(self))?;
        for (name, value) in members {
            let property = napi_property_descriptor {
                utf8name: std::ptr::null(),
                name: self.string(name)?.raw,
                method: None,
                getter: None,
                setter: None,
                value: value?.raw,
                attributes: PropertyAttributes::writable
                    | PropertyAttributes::enumerable
                    | PropertyAttributes::configurable,
                data: null_mut(),
            };
            // SAFETY: the handles are live.
            check(unsafe { napi_define_properties(self.0, object.raw, 1, &property) })?;
        }
        Ok(object)
    }

    /// An opaque value that keeps `content` until it is collected.
    pub fn external(self, content: Rc<dyn Any>) -> Result<Js<'a>> {
        let content = Box::into_raw(Box::new(content)).cast();
        create!(napi_create_external(self, content, Some(drop_box::<Rc<dyn Any>>), null_mut()))
    }

    pub fn function<F: Function>(self, function: F) -> Result<Js<'a>> {
        let data = Box::into_raw(Box::new(function)).cast();
        let function = create!(napi_create_function(self, c"".as_ptr(), 0, Some(call::<F>), data))?;
        // SAFETY: the box is freed only when the function can no longer be called.
        check(unsafe {
            napi_add_finalizer(self.0, function.raw, data, Some(drop_box::<F>), null_mut(), null_mut())
        })?;
        Ok(function)
    }

    /// Clears the pending exception, and returns it.
    pub fn catch(self) -> Result<Option<Js<'a>>> {
        // SAFETY: the engine is live.
        let is_pending = unsafe { get!(napi_is_exception_pending(self)) }?;
        is_pending.then(|| create!(napi_get_and_clear_last_exception(self))).transpose()
    }

    /// Throws a plain error, unless an exception is pending already.
    #[cold]
    fn throw_message(self, message: &str) {
        if let Ok(error) =
            self.string(message).and_then(|text| create!(napi_create_error(self, null_mut(), text.raw)))
        {
            error.throw();
        }
    }

    /// Keeps panics and errors from reaching Node as anything but an exception.
    #[inline]
    pub fn guard(self, work: impl FnOnce() -> Result<Option<Js<'a>>>) -> napi_value {
        let work = || match work() {
            Ok(value) => value.map_or(null_mut(), |value| value.raw),
            Err(error) => {
                self.throw_error(error);
                null_mut()
            }
        };
        catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| {
            self.throw_message("Stockade failed inside; please report the message above");
            null_mut()
        })
    }

    #[cold]
    fn throw_error(self, error: Error) {
        self.throw_message(&error.to_string());
    }
}

impl Weak {
    pub fn new(object: Js) -> Result<Self> {
        // SAFETY: the handle is live.
        let reference = unsafe { get!(napi_create_reference(object.env, object.raw, 0)) }?;
        Ok(Self { env: object.env.0, reference })
    }

    #[inline]
    pub fn get<'a>(&self, env: Env<'a>) -> Result<Js<'a>> {
        let object = create!(napi_get_reference_value(env, self.reference))?;
        if object.raw.is_null() {
            Err(Error::Stopped("the library has been collected".into()))
        } else {
            Ok(object)
        }
    }

    /// Runs `work` in a handle scope of its own, from code that Node did not hand an [`Env`].
    #[inline]
    pub fn in_scope<T>(&self, work: impl FnOnce(Env<'_>) -> Result<T>) -> Result<T> {
        let env = Env(self.env, PhantomData);
        // SAFETY: a reference cannot leave its thread, and its owner is finalised before the engine ends.
        let scope = unsafe { get!(napi_open_handle_scope(env)) }?;
        let result = work(env);
        // SAFETY: the scope is the innermost, and `T` cannot hold one of its handles.
        unsafe { napi_close_handle_scope(self.env, scope) };
        result
    }
}

impl Drop for Weak {
    fn drop(&mut self) {
        // SAFETY: as in `in_scope`. Nothing else deletes the reference.
        unsafe { napi_delete_reference(self.env, self.reference) };
    }
}

impl std::fmt::Display for Thrown {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for Thrown {}

impl From<Thrown> for Error {
    fn from(thrown: Thrown) -> Self {
        Self::Callback(Arc::new(thrown))
    }
}

#[inline]
fn check(status: napi_status) -> Result<()> {
    if status == Status::napi_ok { Ok(()) } else { Err(failure(status)) }
}

#[cold]
fn failure(status: napi_status) -> Error {
    match status {
        Status::napi_pending_exception => Thrown("JavaScript threw".into()).into(),
        _ => Error::Host(format!("Node-API failed with status {status}")),
    }
}

unsafe extern "C" fn call<F: Function>(raw: napi_env, info: napi_callback_info) -> napi_value {
    let env = Env(raw, PhantomData);
    let (mut count, mut data) = (F::ARITY, null_mut());
    let mut handles = [MaybeUninit::<napi_value>::uninit(); MAX_ARGUMENTS];
    let handles = &mut handles[..F::ARITY];
    // SAFETY: Node fills all the handles, with `undefined` if need be. The data is the box of `function`.
    unsafe {
        if F::ARITY == 0 {
            napi_get_cb_info(raw, info, null_mut(), null_mut(), null_mut(), &mut data);
        } else {
            napi_get_cb_info(raw, info, &mut count, handles.as_mut_ptr().cast(), null_mut(), &mut data);
        }
        let argument =
            |index: usize| Js::new(env, handles.get(index).map_or(null_mut(), |raw| raw.assume_init()));
        let arguments: [Js; MAX_ARGUMENTS] = std::array::from_fn(argument);
        env.guard(|| (*data.cast::<F>()).call(env, &arguments[..F::ARITY]))
    }
}

unsafe extern "C" fn drop_box<T>(_: napi_env, data: *mut c_void, _: *mut c_void) {
    // SAFETY: each user registers this once, for a `Box<T>` that it has leaked.
    drop(unsafe { Box::from_raw(data.cast::<T>()) });
}
