//! The handles behind which an isolate holds [`Value`]s, and how long each lives.
//!
//! A guest has no garbage collector. So a value that it asks for stays among the recent ones for a while,
//! and `create_handle` keeps it for longer.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use rustc_hash::FxHashMap;
use stockade_vm::TrapKind;

use crate::data::leases::Leases;
use crate::{Context, Error, Handle, Object, Pointer, Result, Value};

const MAX_RECENT: usize = 1 << 16;
const MAX_RECENT_SIZE: usize = 64 << 20;
/// The host memory that a guest can tie up, in bytes.
const MAX_SIZE: usize = 512 << 20;
/// About what the tables spend on one value.
const ENTRY_SIZE: usize = 256;

#[derive(Clone, Default)]
pub(crate) struct Held {
    entries: FxHashMap<Handle, Entry>,
    by_identity: Leases<(bool, usize), Handle>,
    recent: VecDeque<(Handle, usize)>,
    recent_size: usize,
    size: usize,
    /// The values of `polyglot_import`, each of which has a reference. Those that the guest did not export
    /// have their grant, since an isolate that starts from a snapshot can have another.
    bindings: BTreeMap<String, (Pointer, Option<Arc<Value>>)>,
}

#[derive(Clone)]
struct Entry {
    /// From `create_handle`, the recent values and the bindings.
    references: u64,
    /// Whether the host passed it as an argument, which counts as one more.
    is_kept: bool,
    identity: Option<(bool, usize)>,
    size: usize,
}

struct Boxed(Value);

impl Context {
    /// Makes the handle of `object` stale, and says whether it had one. See [`Object`].
    pub fn release_object(&self, object: &Object) -> bool {
        let mut held = self.state().objects.lock();
        let Some(&mut handle) = held.by_identity.get_mut(&object.identity()) else { return false };
        held.remove(handle);
        drop(held);
        self.is_live(handle) && self.release(handle).is_ok()
    }

    /// What the guest gave to `polyglot_export`, or the host to the builder. See [`crate::HostObject`].
    pub fn polyglot_value(&self, name: &str) -> Option<Value> {
        let bound = self.state().objects.lock().bindings.get(name).cloned();
        match bound {
            Some((pointer, None)) => Some(value_of(self, pointer).unwrap_or(pointer.into())),
            _ => granted(self, name).map(|value| Value::clone(value)),
        }
    }
}

fn granted<'a>(context: &'a Context, name: &str) -> Option<&'a Arc<Value>> {
    context.grants().polyglot_values.iter().find(|(other, _)| other == name).map(|(_, value)| value)
}

/// What `polyglot_import` gives.
pub(super) fn bound(context: &Context, name: String) -> Result<Pointer> {
    let known = context.state().objects.lock().bindings.get(&name).cloned();
    match (known, granted(context, &name)) {
        (Some((pointer, None)), _) => Ok(pointer),
        (Some((pointer, Some(old))), Some(grant)) if Arc::ptr_eq(&old, grant) => Ok(pointer),
        (_, Some(grant)) => bind(context, name, Value::clone(grant), Some(Arc::clone(grant))),
        (_, None) => Ok(Pointer::NULL),
    }
}

/// What a live handle stands for.
pub(crate) fn value_of(context: &Context, pointer: Pointer) -> Option<Value> {
    with_value(context, pointer, Value::clone)
}

pub(super) fn with_value<T>(
    context: &Context,
    pointer: Pointer,
    look: impl FnOnce(&Value) -> T,
) -> Option<T> {
    Some(look(shared(context, pointer)?.value()))
}

/// A handle's value, without a copy.
pub(super) enum Shared {
    Boxed(Arc<dyn std::any::Any + Send + Sync>),
    Plain(Value),
}

impl Shared {
    pub fn value(&self) -> &Value {
        match self {
            Self::Boxed(object) => object.downcast_ref::<Boxed>().map_or(&Value::Null, |boxed| &boxed.0),
            Self::Plain(value) => value,
        }
    }
}

pub(super) fn shared(context: &Context, pointer: Pointer) -> Option<Shared> {
    let handle =
        Some(Handle::from(pointer)).filter(|&handle| pointer.is_handle() && context.is_live(handle))?;
    let object = context.object_raw(handle).ok()?;
    Some(if object.is::<Boxed>() { Shared::Boxed(object) } else { Shared::Plain(Value::Handle(handle)) })
}

/// A pointer for `value` that lives until it is released.
pub(crate) fn keep(context: &Context, value: Value) -> Result<Pointer> {
    hold(context, value, |held, handle| {
        held.entries.entry(handle).and_modify(|entry| entry.is_kept = true);
    })
}

/// A pointer for `value` that lives while it is among the recent ones.
pub(super) fn lend(context: &Context, value: Value) -> Result<Pointer> {
    let pointer = hold(context, value, |held, handle| {
        let size = held.add_reference(handle);
        held.recent.push_back((handle, size));
        held.recent_size += size;
    })?;
    loop {
        let mut held = context.state().objects.lock();
        let is_full =
            held.recent.len() > MAX_RECENT || held.recent_size > MAX_RECENT_SIZE && held.recent.len() > 16;
        let Some((oldest, size)) = held.recent.pop_front_if(|_| is_full) else { return Ok(pointer) };
        held.recent_size -= size;
        drop(held);
        drop_reference(context, oldest)?;
    }
}

/// Makes `value` what `polyglot_import` gives for `name`.
pub(super) fn bind(
    context: &Context,
    name: String,
    value: Value,
    grant: Option<Arc<Value>>,
) -> Result<Pointer> {
    let pointer = hold(context, value, |held, handle| {
        held.add_reference(handle);
    })?;
    let (mut held, size) = (context.state().objects.lock(), ENTRY_SIZE + name.len());
    let old = held.bindings.insert(name, (pointer, grant));
    if old.is_none() {
        held.charge(size)?;
    }
    drop(held);
    old.map_or(Ok(()), |(old, _)| drop_reference(context, old.into())).map(|()| pointer)
}

/// `create_handle`. A handle that the host made itself is the host's to release, so it is not counted.
pub(super) fn retain(context: &mut Context, [pointer, ..]: [u64; 6]) -> Result<u64> {
    context.object_raw(Pointer(pointer).into())?;
    context.state().objects.lock().add_reference(Pointer(pointer).into());
    Ok(pointer)
}

pub(super) fn release(context: &mut Context, [pointer, ..]: [u64; 6]) -> Result<u64> {
    let handle = Handle::from(Pointer(pointer));
    if context.is_live(handle) {
        drop_reference(context, handle).map(|()| 0)
    } else {
        Err(context.trap(TrapKind::BadHandle))
    }
}

fn hold(context: &Context, value: Value, count: impl FnOnce(&mut Held, Handle)) -> Result<Pointer> {
    let (identity, function) = match &value {
        Value::Void | Value::Null => return Ok(Pointer::NULL),
        Value::Handle(handle) => return Ok(handle.pointer()),
        Value::Pointer(pointer) if pointer.target().id() == stockade_inspect::TypeId::VOID => {
            return Ok(pointer.address());
        }
        Value::Object(object) => (Some(object.identity()), None),
        Value::Callback(callback) => (
            Some((false, callback.identity())),
            callback.by_prototype(context.module().debug_info()).transpose()?,
        ),
        _ => (None, None),
    };
    let mut held = context.state().objects.lock();
    let known = identity.and_then(|identity| held.by_identity.get_mut(&identity).copied());
    let handle = match known.filter(|&handle| context.is_live(handle)) {
        Some(handle) => handle,
        None => {
            known.into_iter().for_each(|stale| held.remove(stale));
            let size = ENTRY_SIZE + size_of_contents(&value);
            held.charge(size)?;
            let handle = context.handle_raw(Arc::new(Boxed(value)), "stockade::Value", function);
            held.entries.insert(handle, Entry { references: 0, is_kept: false, identity, size });
            // The host can release a handle behind this table's back.
            let stale = identity
                .map(|identity| held.by_identity.insert(identity, handle, |&it| !context.is_live(it)));
            stale.into_iter().flatten().for_each(|stale| held.remove(stale));
            handle
        }
    };
    count(&mut held, handle);
    drop(held);
    Ok(handle.pointer())
}

fn drop_reference(context: &Context, handle: Handle) -> Result<()> {
    let mut held = context.state().objects.lock();
    let Some(entry) = held.entries.get_mut(&handle) else { return Ok(()) };
    match entry.references.checked_sub(1) {
        Some(fewer) => entry.references = fewer,
        None => entry.is_kept = false,
    }
    if entry.references > 0 || entry.is_kept {
        return Ok(());
    }
    held.remove(handle);
    drop(held);
    if context.is_live(handle) { context.release(handle) } else { Ok(()) }
}

impl Held {
    pub(crate) fn handle_of(&mut self, value: &Value) -> Option<Handle> {
        let identity = match value {
            Value::Object(object) => object.identity(),
            Value::Callback(callback) => (false, callback.identity()),
            _ => return None,
        };
        self.by_identity.get_mut(&identity).copied()
    }

    /// Returns the value's size.
    fn add_reference(&mut self, handle: Handle) -> usize {
        self.entries.get_mut(&handle).map_or(0, |entry| {
            entry.references += 1;
            entry.size
        })
    }

    pub(crate) fn remove(&mut self, handle: Handle) {
        if let Some(Entry { identity, size, .. }) = self.entries.remove(&handle) {
            self.size -= size;
            identity.and_then(|identity| self.by_identity.remove(&identity));
        }
    }

    fn charge(&mut self, size: usize) -> Result<()> {
        if self.size + size > MAX_SIZE {
            return Err(Error::Host(
                "the guest's handles hold more than 512 MiB of the host's; release some".into(),
            ));
        }
        self.size += size;
        Ok(())
    }
}

fn size_of_contents(value: &Value) -> usize {
    let part = |value| size_of::<Value>() + size_of_contents(value);
    match value {
        Value::Text(text) => text.len(),
        Value::Bytes(bytes) => bytes.len(),
        Value::List(values) => values.iter().map(part).sum(),
        Value::Record(record) => record.members().map(|(_, value)| part(value)).sum(),
        Value::Tensor(tensor) => 16 * tensor.layout.shape.len() + part(&tensor.data),
        _ => 0,
    }
}
