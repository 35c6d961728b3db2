//! Pointers, and arrays that live in the guest.

use std::cell::Cell;
use std::ptr::NonNull;
use std::rc::Rc;

use stockade::types::Kind;
use stockade::{Buffer, Error, Pointer, Result, TypedPointer};

use crate::arguments::{Collector, Copied};
use crate::js::{self, Env, Js};
use crate::results::{self, to_js};
use crate::session::Session;

/// Tells the typed arrays that need no copy from the others.
#[derive(Default)]
pub struct GuestPages {
    /// The host's address of the guest's first byte, once an array has been made there.
    base: Cell<Option<usize>>,
}

impl GuestPages {
    #[inline]
    pub fn pointer_to(&self, bytes: NonNull<[u8]>) -> Option<Pointer> {
        let offset = u32::try_from(bytes.addr().get().checked_sub(self.base.get()?)?).ok()?;
        Some(Pointer(offset.into()))
    }

    /// After a reset, the old arrays have memory of their own.
    pub fn forget(&self) {
        self.base.set(None);
    }

    /// `[arrayBuffer, pages]`.
    fn lend<'a>(&self, env: Env<'a>, buffer: Buffer) -> Result<Js<'a>> {
        self.base.set(Some(buffer.as_ptr().addr() - buffer.pointer().0 as u32 as usize));
        env.list(env.guest_array_buffer(buffer)?.map(Ok))
    }
}

/// `(type, count?)`.
pub fn allocate<'a>(session: &Rc<Session>, arguments: &[Js<'a>]) -> Result<Js<'a>> {
    let ty = session.module.type_named(&arguments[0].string()?)?;
    let count = arguments[1].defined()?.map(size).transpose()?;
    let pointer = session.anywhere(move |context| match count {
        Some(count) => context.allocate_array(&ty, count),
        None => context.allocate(&ty),
    });
    results::pointer(session, arguments[0].env, pointer?)
}

pub fn free<'a>(session: &Rc<Session>, arguments: &[Js<'a>]) -> Result<Js<'a>> {
    let address = pointer(arguments[0])?.address();
    session.anywhere(move |context| context.free(address))?;
    arguments[0].env.undefined()
}

pub fn size_of<'a>(session: &Rc<Session>, arguments: &[Js<'a>]) -> Result<Js<'a>> {
    arguments[0].env.number(session.module.type_named(&arguments[0].string()?)?.size() as f64)
}

/// `(pointer, "int *", length?)`.
pub fn cast<'a>(session: &Rc<Session>, arguments: &[Js<'a>]) -> Result<Js<'a>> {
    let ty = session.module.type_named(&arguments[1].string()?)?;
    let target = ty
        .pointee()
        .ok_or_else(|| Error::Signature(format!("{ty} is no pointer; cast to `{}`", ty.pointer())))?;
    let cast = TypedPointer::new(pointer(arguments[0])?.address(), target);
    let length = arguments[2].defined()?.map(size).transpose()?;
    results::pointer(
        session,
        arguments[0].env,
        length.into_iter().fold(cast, |cast, length| cast.with_length(length as u32)),
    )
}

pub fn describe<'a>(_: &Rc<Session>, arguments: &[Js<'a>]) -> Result<Js<'a>> {
    let (env, pointer) = (arguments[0].env, pointer(arguments[0])?);
    env.object([
        ("text", env.string(&pointer.to_string())),
        ("members", env.list(pointer.target().member_names().into_iter().map(|name| env.string(name)))),
        ("length", pointer.length().map_or_else(|| env.undefined(), |length| env.number(length.into()))),
    ])
}

/// `(pointer, key)`: a pointer to an element or a member.
pub fn locate<'a>(session: &Rc<Session>, arguments: &[Js<'a>]) -> Result<Js<'a>> {
    results::pointer(session, arguments[0].env, part(arguments)?)
}

/// `(pointer, key?)`. A struct or an array stays where it is, so that writing to its parts has an effect.
pub fn get<'a>(session: &Rc<Session>, arguments: &[Js<'a>]) -> Result<Js<'a>> {
    let (env, part, debug) = (arguments[0].env, part(arguments)?, session.module.debug_info());
    let is_in_place = match part.target().kind() {
        _ if !part.is_single() => part.length().is_none() || !debug.is_text(part.target().id()),
        Kind::Record(record) => record.variants.is_none(),
        _ => false,
    };
    if is_in_place { results::pointer(session, env, part) } else { copy(session, env, part) }
}

pub fn read<'a>(session: &Rc<Session>, arguments: &[Js<'a>]) -> Result<Js<'a>> {
    copy(session, arguments[0].env, pointer(arguments[0])?)
}

/// `(pointer, key?, value)`.
pub fn write<'a>(session: &Rc<Session>, arguments: &[Js<'a>]) -> Result<Js<'a>> {
    let part = part(arguments)?;
    let value = Collector::<Copied>::new(session).passed(arguments[2], Some(type_of_whole(&part)))?;
    session.anywhere(move |context| part.write(context, value))?;
    arguments[0].env.undefined()
}

pub fn string<'a>(session: &Rc<Session>, arguments: &[Js<'a>]) -> Result<Js<'a>> {
    let pointer = pointer(arguments[0])?;
    arguments[0].env.string(&session.anywhere(move |context| pointer.text(context))?)
}

/// `(pointer, length)`.
pub fn bytes<'a>(session: &Rc<Session>, arguments: &[Js<'a>]) -> Result<Js<'a>> {
    let (pointer, length) = (pointer(arguments[0])?, size(arguments[1])?);
    arguments[0].env.buffer(&session.anywhere(move |context| pointer.bytes(context, length))?)
}

pub fn buffer<'a>(session: &Rc<Session>, arguments: &[Js<'a>]) -> Result<Js<'a>> {
    let length = size(arguments[0])?;
    session.pages.lend(arguments[0].env, session.anywhere(move |context| context.buffer(length))?)
}

/// `(pointer, length)`.
pub fn view<'a>(session: &Rc<Session>, arguments: &[Js<'a>]) -> Result<Js<'a>> {
    let (address, length) = (pointer(arguments[0])?.address(), size(arguments[1])?);
    session.pages.lend(arguments[0].env, session.anywhere(move |context| context.view(address, length))?)
}

/// `(arrayBuffer, pages)`.
pub fn free_pages<'a>(_: &Rc<Session>, arguments: &[Js<'a>]) -> Result<Js<'a>> {
    arguments[0].free_pages(arguments[1])?;
    arguments[0].env.undefined()
}

fn copy<'a>(session: &Rc<Session>, env: Env<'a>, pointer: TypedPointer) -> Result<Js<'a>> {
    let ty = type_of_whole(&pointer);
    to_js(session, env, &session.anywhere(move |context| pointer.read(context))?, Some(ty))
}

fn type_of_whole(pointer: &TypedPointer) -> stockade::types::TypeId {
    if pointer.length().is_some() { pointer.target().pointer().id() } else { pointer.target().id() }
}

fn part(arguments: &[Js]) -> Result<TypedPointer> {
    let (whole, key) = (pointer(arguments[0])?, arguments[1]);
    match key.ty()? {
        js::Type::Undefined => Ok(whole),
        js::Type::Number => whole.at(key.number()? as i64),
        _ => whole.member(&key.string()?),
    }
}

fn pointer(external: Js) -> Result<TypedPointer> {
    external.external().map(Rc::unwrap_or_clone)
}

fn size(value: Js) -> Result<usize> {
    match value.number()? {
        size if f64::from(size as u32) == size => Ok(size as usize),
        size => Err(Error::Range(format!("{size} is no size that fits in a guest"))),
    }
}
