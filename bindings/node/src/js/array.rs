//! Typed arrays, over the host's memory or the guest's.

use std::any::Any;
use std::cell::RefCell;
use std::ffi::c_void;
use std::ptr::{NonNull, null_mut};
use std::rc::Rc;

use napi_sys::*;
use stockade::{Buffer, Element, Error, Result};

use super::{Env, Js, check, create, drop_box, get};

/// A typed array.
#[derive(Clone, Copy)]
pub struct Array<'a>(Js<'a>);

/// The guest memory behind an `ArrayBuffer`, until that is freed or collected.
type Pages = RefCell<Option<Buffer>>;

impl<'a> Array<'a> {
    pub fn of(value: Js<'a>) -> Result<Option<Self>> {
        // SAFETY: the handle is live.
        Ok(unsafe { get!(napi_is_typedarray(value.env, value.raw)) }?.then_some(Self(value)))
    }

    /// For a value that JavaScript has checked. With any other, its methods fail.
    #[inline]
    pub fn assumed(value: Js<'a>) -> Self {
        Self(value)
    }

    /// Where the bytes are now, and what they hold. JavaScript can detach or resize them whenever it runs.
    #[inline]
    pub fn extent(self) -> Result<(NonNull<[u8]>, Element)> {
        let (mut kind, mut length, mut data) = (0, 0, null_mut());
        // SAFETY: the handle is live, and the other pointers are valid or null.
        check(unsafe {
            napi_get_typedarray_info(
                self.0.env.0,
                self.0.raw,
                &mut kind,
                &mut length,
                &mut data,
                null_mut(),
                null_mut(),
            )
        })?;
        let (code, bits) = match kind {
            TypedarrayType::int8_array => (Element::SIGNED, 8),
            TypedarrayType::uint8_array | TypedarrayType::uint8_clamped_array => (Element::UNSIGNED, 8),
            TypedarrayType::int16_array => (Element::SIGNED, 16),
            TypedarrayType::uint16_array => (Element::UNSIGNED, 16),
            TypedarrayType::int32_array => (Element::SIGNED, 32),
            TypedarrayType::uint32_array => (Element::UNSIGNED, 32),
            TypedarrayType::bigint64_array => (Element::SIGNED, 64),
            TypedarrayType::biguint64_array => (Element::UNSIGNED, 64),
            TypedarrayType::float32_array => (Element::FLOAT, 32),
            TypedarrayType::float64_array => (Element::FLOAT, 64),
            _ => {
                return Err(Error::Signature("this kind of typed array cannot cross; pass its bytes".into()));
            }
        };
        let start = NonNull::new(data.cast()).unwrap_or(NonNull::dangling());
        Ok((NonNull::slice_from_raw_parts(start, length * usize::from(bits / 8)), Element::new(code, bits)))
    }

    /// # Safety
    /// No JavaScript may run, and no other slice of these bytes be used, while the result lives.
    #[inline]
    pub unsafe fn bytes(self) -> Result<(&'a mut [u8], Element)> {
        // SAFETY: the handle keeps the array alive, and only JavaScript could take its bytes away.
        self.extent().map(|(mut bytes, element)| (unsafe { bytes.as_mut() }, element))
    }

    pub fn to_vec(self) -> Result<Vec<u8>> {
        // SAFETY: the slice is only copied.
        Ok(unsafe { self.bytes() }?.0.to_vec())
    }
}

impl<'a> Env<'a> {
    /// An `ArrayBuffer` over `buffer`, and the external with which [`Js::free_pages`] ends it early.
    pub fn guest_array_buffer(self, buffer: Buffer) -> Result<[Js<'a>; 2]> {
        if !buffer.is_writable() {
            return Err(Error::Memory(
                "the memory is read-only, and a typed array is not; copy it with `bytes`".into(),
            ));
        }
        let (start, length) = (buffer.as_ptr(), buffer.len());
        let pages = Rc::new(Pages::new(Some(buffer)));
        // SAFETY: the bytes stay mapped until the pages are dropped, or `free_pages` has detached them.
        Ok([unsafe { self.array_buffer(start, length, pages.clone()) }?, self.external(pages)?])
    }

    /// # Safety
    /// JavaScript must be able to write any value to the bytes, for as long as `owner` lives.
    pub unsafe fn array_buffer(self, start: *mut u8, length: usize, owner: Rc<dyn Any>) -> Result<Js<'a>> {
        unsafe extern "C" fn release(env: napi_env, _: *mut c_void, owner: *mut c_void) {
            // SAFETY: this is the box that was leaked below, and Node calls once.
            unsafe { drop_box::<Rc<dyn Any>>(env, owner, null_mut()) };
        }
        let owner = Box::into_raw(Box::new(owner)).cast();
        create!(napi_create_external_arraybuffer(self, start.cast(), length, Some(release), owner))
    }
}

impl Js<'_> {
    /// Empties this result of [`Env::guest_array_buffer`], and gives its `pages` back to the guest.
    pub fn free_pages(self, pages: Self) -> Result<()> {
        // SAFETY: the handle is live.
        if unsafe { get!(napi_is_detached_arraybuffer(self.env, self.raw)) }? {
            // It was freed, or else another `ArrayBuffer` has taken the bytes over.
            return Ok(());
        }
        // SAFETY: the handle is live.
        check(unsafe { napi_detach_arraybuffer(self.env.0, self.raw) })?;
        pages.external::<Pages>().map(|pages| drop(pages.take()))
    }
}
