//! The guest's calls to the host's packed functions, and the errors that pass both ways.

use std::sync::Arc;

use stockade_vm::TrapKind;

use super::abi::{self, Any, ErrorCell, Span};
use super::decode::{Holding, Reader, hosted, read_arguments};
use super::encode::Slot;
use crate::data::staging::{Lifetime, Staging};
use crate::data::within;
use crate::{Callback, Context, Error, Handle, IsolateBuilder, Pointer, Result, Source, text};

/// How many of the host's functions and errors a guest may hold at once.
const MAX_WRAPPED: usize = 1 << 20;
/// Of a guest's error, in bytes.
const MAX_MESSAGE: u64 = 64 << 10;

/// The object of a handle that a function object of the guest's owns.
pub(super) struct Wrapped<T>(pub T);

impl IsolateBuilder {
    /// Offers the guest a packed function. If it fails, the guest gets an error that it can handle or pass
    /// on; one that it passes on reaches the host's caller unchanged.
    ///
    /// ```
    /// use stockade::{Callback, Isolate, Module};
    ///
    /// let count = Callback::new(|_, arguments| Ok(arguments.len().into()));
    /// let mut isolate = Isolate::builder(&Module::load("examples/guests/plugin.c")?)
    ///     .packed("host.log", &count)
    ///     .on_registration(|id, name| println!("{name} has the id {id}"))
    ///     .build()?;
    /// assert_eq!(isolate.packed("report").unwrap().call(&mut isolate, (1, "two", 3.0))?, 3.into());
    /// # Ok::<(), stockade::Error>(())
    /// ```
    pub fn packed(mut self, name: &str, function: &Callback) -> Self {
        let functions = &mut self.settings.grants.packed_functions;
        match functions.iter_mut().find(|(other, _)| other == name) {
            // An isolate that starts from a snapshot can have functions of its own, as it can have imports.
            Some((_, old)) if self.origin.is_some() => *old = function.clone(),
            Some(_) => {
                return self.fail(Error::new(
                    Error::Grant,
                    format_args!("the packed function `{name}` is given twice"),
                ));
            }
            None => functions.push((name.into(), function.clone())),
        }
        self
    }

    /// Tells `observer` the id and the name each time that the guest registers or overrides a packed
    /// function, in its constructors too. See [`IsolateBuilder::packed`].
    pub fn on_registration(mut self, observer: impl Fn(u32, &str) + Send + Sync + 'static) -> Self {
        self.settings.grants.on_registration = Some(Arc::new(observer));
        self
    }
}

/// A new function object in the guest, which owns a handle to `object`.
pub(super) fn wrap<T: Send + Sync + 'static>(context: &mut Context, object: T) -> Result<u64> {
    let mut registry = context.state().packed.lock();
    if registry.wrapped >= MAX_WRAPPED {
        return Err(Error::Host(format!(
            "the guest holds {MAX_WRAPPED} of the host's functions; it must release some"
        )));
    }
    registry.wrapped += 1;
    drop(registry);
    let handle = context.handle(Wrapped(object));
    context.make_object(|runtime| runtime.wrap, &[handle.pointer().0])
}

/// The guest has released the last reference to what [`wrap`] made.
pub(super) fn forget(context: &mut Context, [handle, ..]: [u64; 6]) -> Result<u64> {
    let handle = Handle::from(Pointer(handle));
    let object = context.object_raw(handle)?;
    if !object.is::<Wrapped<Callback>>() && !object.is::<Wrapped<Error>>() {
        return Err(context.trap(TrapKind::BadHandle));
    }
    context.release(handle)?;
    context.state().packed.lock().wrapped -= 1;
    Ok(0)
}

pub(super) fn call(context: &mut Context, [handle, arguments, count, result, ..]: [u64; 6]) -> Result<u64> {
    let function = context.object::<Wrapped<Callback>>(Pointer(handle).into())?;
    if crate::Profiler::is_running() {
        let granted = context.grants().packed_functions.iter().find(|(_, granted)| *granted == function.0);
        crate::profiler::name_host_call(None, granted.map_or("(packed function)", |(name, _)| name));
    }
    let outcome = crate::profiler::converting(|| read_arguments(context, arguments, (count as u32).into()))
        .and_then(|arguments| function.0.call(context, &arguments))
        .and_then(|value| store(context, &value, Pointer(result)));
    match outcome {
        Ok(()) => Ok(0),
        // These stop the isolate, or have stopped it.
        Err(error @ (Error::Trap(_) | Error::Stopped(_) | Error::Exited(_))) => Err(error),
        Err(error) => raise(context, error).map(|()| u64::MAX),
    }
}

/// Moves out the error that this thread of the guest has raised.
pub(super) fn take_error(context: &mut Context) -> Result<Option<Error>> {
    if context.state().packed.lock().runtime.is_none() {
        return Ok(None);
    }
    let object = Pointer(context.call_runtime(|runtime| runtime.take_error, &[])?);
    if object.is_null() {
        return Ok(None);
    }
    let cell: ErrorCell = context.read_value(object.offset(abi::HEADER_SIZE))?;
    let mut reader = Reader::new(context, Holding::Copies);
    let mut read = |span: Span| {
        let bytes = reader.bytes(Span { size: span.size.min(MAX_MESSAGE), ..span })?;
        Ok::<_, Error>(text::printable(&String::from_utf8_lossy(&bytes)))
    };
    let raised = Error::Raised { kind: read(cell.kind)?, message: read(cell.message)? };
    let error = hosted(context, cell.context).unwrap_or(raised);
    context.release_value(Any::new(abi::ERROR, object.0)).map(|()| Some(error))
}

/// Leaves a value that the guest owns at `result`.
fn store(context: &mut Context, source: &dyn Source, result: Pointer) -> Result<()> {
    let debug = Arc::clone(context.module().debug_info());
    Staging::scope(context, &debug, Lifetime::Call, |staging| {
        let mut value = Any::default();
        source
            .offer(&mut Slot { staging, value: &mut value })
            .map_err(|error| within("the result", error))?;
        staging.context.write_value(result, &value)?;
        if matches!(value.tag, abi::C_STRING | abi::BYTES_VIEW | abi::TENSOR_VIEW) {
            staging.context.make_object(|runtime| runtime.own, &[result.0])?;
        }
        Ok(())
    })
}

fn raise(context: &mut Context, error: Error) -> Result<()> {
    let (kind, message) = match &error {
        Error::Raised { kind, message } => (kind.as_str(), message.clone()),
        Error::Signature(_) => ("TypeError", error.to_string()),
        Error::Range(_) => ("ValueError", error.to_string()),
        _ => ("RuntimeError", error.to_string()),
    };
    let debug = Arc::clone(context.module().debug_info());
    Staging::scope(context, &debug, Lifetime::Call, |staging| {
        let (kind, message) = (staging.copy(kind.as_bytes(), 16)?, staging.copy(message.as_bytes(), 16)?);
        let original = wrap(staging.context, error.clone())?;
        staging.context.call_runtime(|runtime| runtime.raise, &[kind.0, message.0, original]).map(drop)
    })
}
