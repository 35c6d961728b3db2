//! The JavaScript functions and objects that a guest has been given.
//!
//! The library's host holds them, and this side knows each by a number and a weak reference. So a callback
//! that mentions its own library does not keep that from being collected.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::Arc;

use smallvec::SmallVec;
use stockade::types::{Kind, Signature, TypeId};
use stockade::{Callback, Context, Error, Object, Pointer, Result, Value};

use crate::arguments::{self, Collector, Copied};
use crate::errors;
use crate::js::{Env, Js, Weak};
use crate::results::to_js;
use crate::session::Session;

#[derive(Default)]
pub struct Kept {
    entries: BTreeMap<Id, Entry>,
}

/// The host's number for a function or an object. None is used twice.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Id(pub u64);

struct Entry {
    original: Weak,
    /// Whether it is an import, or a snapshot may hold it.
    is_pinned: bool,
    object: Option<Object>,
    /// One for each type of function that it has stood for.
    callbacks: Vec<(Option<TypeId>, Callback)>,
    /// The last that the guest was given for one of those.
    address: Cell<Option<(TypeId, Pointer)>>,
}

/// One JavaScript function, as a function of one type.
struct Target {
    id: Id,
    signature: Option<Signature>,
    returns_nothing: bool,
}

impl Kept {
    /// The guest's pointer for a callback that [`callback`] has made before, which `find` finds once.
    #[inline]
    pub fn address(
        &self,
        id: Id,
        ty: TypeId,
        find: impl FnOnce(&Callback) -> Result<Pointer>,
    ) -> Result<Option<Pointer>> {
        let Some(Entry { callbacks, address, .. }) = self.entries.get(&id) else { return Ok(None) };
        if address.get().is_none_or(|(other, _)| other != ty) {
            let callback = callbacks.iter().find(|(other, _)| *other == Some(ty));
            address.set(callback.map(|(_, callback)| find(callback)).transpose()?.map(|found| (ty, found)));
        }
        Ok(address.get().map(|(_, address)| address))
    }

    /// A reset makes them stale.
    pub fn forget_addresses(&self) {
        self.entries.values().for_each(|entry| entry.address.set(None));
    }

    pub fn pin_all(&mut self) {
        self.entries.values_mut().for_each(|entry| entry.is_pinned = true);
    }

    #[inline]
    fn original<'a>(&self, env: Env<'a>, id: Id) -> Result<Js<'a>> {
        let released = || Error::Host("the guest used a function or an object that has been released".into());
        self.entries.get(&id).ok_or_else(released)?.original.get(env)
    }
}

/// `ty` is the type of the function, if the guest says.
pub fn callback(session: &Rc<Session>, function: Js, ty: Option<TypeId>) -> Result<Callback> {
    let signature = match ty.map(|ty| session.module.debug_info()[ty].kind()) {
        Some(Kind::Function(signature)) => Some(signature),
        _ => None,
    };
    let name = name_of(function)?;
    with_entry(session, function, |id, entry| match entry.callbacks.iter().find(|(other, _)| *other == ty) {
        Some((_, known)) => known.clone(),
        None => entry.callbacks.push_mut((ty, bind(session, id, name, signature.cloned()))).1.clone(),
    })
}

/// For a function that lasts as long as the library.
pub fn import(session: &Rc<Session>, function: Js, signature: Option<Signature>) -> Result<Callback> {
    let name = name_of(function)?;
    with_entry(session, function, |id, entry| {
        entry.is_pinned = true;
        bind(session, id, name, signature)
    })
}

pub fn object(session: &Rc<Session>, object: Js) -> Result<Object> {
    with_entry(session, object, |id, entry| entry.object.get_or_insert_with(|| Object::opaque(id)).clone())
}

/// The JavaScript behind a callback or an object that comes back.
pub fn original<'a>(session: &Session, env: Env<'a>, value: &Value) -> Result<Js<'a>> {
    let kept = session.kept.borrow();
    let id = match value {
        Value::Object(object) => object.downcast_ref().copied(),
        Value::Callback(callback) => {
            let has_it = |entry: &Entry| entry.callbacks.iter().any(|(_, other)| other == callback);
            kept.entries.iter().rev().find(|(_, entry)| has_it(entry)).map(|(id, _)| *id)
        }
        _ => None,
    };
    kept.original(env, id.unwrap_or(Id(0)))
}

/// Takes back what has the host's number `arguments[0]`.
pub fn release<'a>(session: &Rc<Session>, arguments: &[Js<'a>]) -> Result<Js<'a>> {
    let id = Id(arguments[0].number()? as u64);
    let values = Vec::from_iter(session.kept.borrow().entries.get(&id).into_iter().flat_map(Entry::values));
    session.anywhere(move |context| {
        context.revoke(&values);
        Ok(())
    })?;
    session.kept.borrow_mut().entries.remove(&id);
    arguments[0].env.undefined()
}

/// Takes back all that the guest has not stored, and returns it for the host to forget.
pub fn sweep<'a>(session: &Rc<Session>, arguments: &[Js<'a>]) -> Result<Js<'a>> {
    let (env, mut kept) = (arguments[0].env, session.kept.borrow_mut());
    let loose = || kept.entries.iter().filter(|(_, entry)| !entry.is_pinned);
    let (ids, values): (Vec<Id>, Vec<Value>) =
        loose().flat_map(|(&id, entry)| entry.values().map(move |value| (id, value))).unzip();
    let unused = session.here(|context| {
        let are_stored = context.are_stored(&values, 0)?;
        let stored: BTreeSet<_> =
            ids.iter().zip(are_stored).filter_map(|(id, is_stored)| is_stored.then_some(id)).collect();
        let unused = loose().filter(|(id, _)| !stored.contains(id));
        context.revoke(&Vec::from_iter(unused.clone().flat_map(|(_, entry)| entry.values())));
        Some(Vec::from_iter(unused.map(|(&id, _)| id)))
    });
    let entries = unused.into_iter().flatten().flatten().filter_map(|id| kept.entries.remove(&id));
    env.list(entries.map(|entry| entry.original.get(env)))
}

fn with_entry<T>(session: &Session, original: Js, work: impl FnOnce(Id, &mut Entry) -> T) -> Result<T> {
    let id = Id(session.host(original.env)?.invoke("keep", &[original])?.number()? as u64);
    let mut kept = session.kept.borrow_mut();
    if let Some(entry) = kept.entries.get_mut(&id) {
        return Ok(work(id, entry));
    }
    let entry = Entry {
        original: Weak::new(original)?,
        is_pinned: false,
        object: None,
        callbacks: Vec::new(),
        address: Cell::new(None),
    };
    Ok(work(id, kept.entries.entry(id).or_insert(entry)))
}

fn name_of(function: Js) -> Result<String> {
    let name = function.get("name")?.string().ok().filter(|name| !name.is_empty());
    Ok(name.unwrap_or_else(|| "(anonymous)".into()))
}

fn bind(session: &Session, id: Id, name: String, signature: Option<Signature>) -> Callback {
    let returns_nothing =
        signature.as_ref().is_some_and(|it| *session.module.debug_info()[it.result].kind() == Kind::Void);
    let (link, target) = (Arc::clone(&session.link), Arc::new(Target { id, signature, returns_nothing }));
    Callback::new(move |context: &mut Context, arguments: &[Value]| {
        context.profile_as(|| &name);
        match link.session() {
            Some(session) => session.serve(Some(context), |env| target.call(&session, env, arguments)),
            None => {
                let (target, arguments) = (Arc::clone(&target), arguments.to_vec());
                link.call_from_afar(context, move |session, env| target.call(session, env, &arguments))
            }
        }
    })
}

impl Entry {
    fn values(&self) -> impl Iterator<Item = Value> {
        let callbacks = self.callbacks.iter().map(|(_, callback)| Value::Callback(callback.clone()));
        callbacks.chain(self.object.clone().map(Value::Object))
    }
}

impl Target {
    #[inline]
    fn call(&self, session: &Rc<Session>, env: Env, arguments: &[Value]) -> Result<Value> {
        self.try_call(session, env, arguments).or_else(|error| Err(errors::stash(session.host(env)?, error)))
    }

    #[inline]
    fn try_call(&self, session: &Rc<Session>, env: Env, values: &[Value]) -> Result<Value> {
        let function = session.kept.borrow().original(env, self.id)?;
        let mut arguments = SmallVec::<[Js; 4]>::new();
        for (position, value) in values.iter().enumerate() {
            let parameter = self.signature.as_ref().and_then(|signature| signature.parameters.get(position));
            arguments.push(to_js(session, env, value, parameter.map(|parameter| parameter.ty))?);
        }
        let result = function.call(env.undefined()?, &arguments)?;
        let ty = self.signature.as_ref().map(|signature| signature.result);
        if let Some(integer) =
            result.try_number().and_then(arguments::small_integer).filter(|_| !self.returns_nothing)
        {
            return Ok(Value::Integer(integer.into()));
        }
        if self.returns_nothing || ty.is_none() && result.defined()?.is_none() {
            return Ok(Value::Void);
        }
        let result = Collector::<Copied>::new(session).passed(result, ty).map_err(|error| match error {
            Error::Signature(cause) => Error::Signature(format!("the result of a callback: {cause}")),
            other => other,
        });
        result?.into_plain().or_else(|passed| Value::of(&passed))
    }
}
