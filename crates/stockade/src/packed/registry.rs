//! An isolate's table of packed functions.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use super::abi::Runtime;
use super::host;
use crate::data::leases::Leases;
use crate::{Context, Pointer, Result};

const MAX_FUNCTIONS: usize = 1 << 16;
const MAX_NAME_LENGTH: u64 = 1024;

// The refusals, as `guest/packed/registry.c` words them.
const TAKEN: i64 = -1;
const REMOVAL: i64 = -2;
const BAD_NAME: i64 = -3;
const FULL: i64 = -4;

pub(crate) type Observer = dyn Fn(u32, &str) + Send + Sync;

#[derive(Clone, Default)]
pub(crate) struct Registry {
    pub(super) runtime: Option<Runtime>,
    /// Each name and function object, by id.
    pub(super) entries: Vec<(Arc<str>, Pointer)>,
    pub(super) ids: HashMap<Arc<str>, u32>,
    /// The function objects that the guest gave to the host, by the address of a token that their
    /// [`crate::PackedFunction`]s share.
    pub(super) held: Leases<usize, (Weak<()>, Pointer)>,
    /// How many function objects of the guest hold something of the host's.
    pub(super) wrapped: usize,
}

pub(super) fn attach(context: &mut Context, [runtime, ..]: [u64; 6]) -> Result<u64> {
    context.state().packed.lock().runtime = Some(context.read_value(Pointer(runtime))?);
    Ok(0)
}

/// Returns the id or a refusal, and stores the function that was overridden at `replaced`.
pub(super) fn register(
    context: &mut Context,
    [name, length, function, overrides, replaced, _]: [u64; 6],
) -> Result<u64> {
    let Some(name) = read_name(context, name, length)? else { return Ok(BAD_NAME.cast_unsigned()) };
    let added = context.state().packed.lock().add(&name, Pointer(function), overrides != 0);
    let (id, old) = match added {
        Ok(added) => added,
        Err(refusal) => return Ok(refusal.cast_unsigned()),
    };
    context.write_value(Pointer(replaced), &old)?;
    if let Some(observer) = &context.grants().on_registration {
        observer(id, &name);
    }
    Ok(id.into())
}

/// Returns a new reference to the guest's function of that name, or else to the host's, or null.
pub(super) fn find(context: &mut Context, [name, length, ..]: [u64; 6]) -> Result<u64> {
    let Some(name) = read_name(context, name, length)? else { return Ok(0) };
    let id = context.state().packed.lock().ids.get(&*name).copied();
    if let Some(id) = id {
        return at(context, [id.into(); 6]);
    }
    let granted = context.grants().packed_functions.iter().find(|(other, _)| *other == name);
    granted.map(|(_, callback)| callback.clone()).map_or(Ok(0), |callback| host::wrap(context, callback))
}

/// Returns a new reference to the function with that id, or null.
pub(super) fn at(context: &mut Context, [id, ..]: [u64; 6]) -> Result<u64> {
    let function = context.state().packed.lock().entries.get(id as usize).map(|&(_, function)| function);
    function.map_or(Ok(0), |function| context.call_runtime(|runtime| runtime.retain, &[function.0]))
}

impl Registry {
    fn add(&mut self, name: &str, function: Pointer, overrides: bool) -> Result<(u32, Pointer), i64> {
        match self.ids.get(name) {
            _ if function.is_null() => Err(REMOVAL),
            Some(&id) if overrides => Ok((id, std::mem::replace(&mut self.entries[id as usize].1, function))),
            Some(_) => Err(TAKEN),
            None if self.entries.len() == MAX_FUNCTIONS => Err(FULL),
            None => {
                let (name, id) = (Arc::<str>::from(name), self.entries.len() as u32);
                self.entries.push((Arc::clone(&name), function));
                self.ids.insert(name, id);
                Ok((id, Pointer::NULL))
            }
        }
    }
}

/// Hosts print names, so they are held to printable text.
fn read_name(context: &Context, name: u64, length: u64) -> Result<Option<String>> {
    if !(1..=MAX_NAME_LENGTH).contains(&length) {
        return Ok(None);
    }
    let name = String::from_utf8(context.read_bytes(Pointer(name), length as usize)?).ok();
    Ok(name.filter(|name| crate::text::printable_line(name) == *name))
}
