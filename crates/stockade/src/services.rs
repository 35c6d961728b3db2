//! The parts of the guest's runtime that this crate serves.

use std::sync::Arc;

use stockade_vm::Lock;

use crate::data::CallbackPointers;
use crate::data::staging::InternedStrings;
use crate::{Callback, Context, Result, Value, objects, packed};

/// What a builder collects for the services.
#[derive(Clone, Default)]
pub(crate) struct Grants {
    pub packed_functions: Vec<(String, Callback)>,
    pub on_registration: Option<Arc<packed::Observer>>,
    pub polyglot_values: Vec<(String, Arc<Value>)>,
}

/// What the services keep for one isolate.
#[derive(Default)]
pub(crate) struct State {
    pub strings: Lock<InternedStrings>,
    pub callbacks: Lock<CallbackPointers>,
    pub packed: Lock<packed::Registry>,
    pub objects: Lock<objects::Held>,
}

impl State {
    /// For a snapshot, or for an isolate that starts from one.
    pub(crate) fn copy(&self) -> Self {
        fn copy<T: Clone>(part: &Lock<T>) -> Lock<T> {
            Lock::new(part.lock().clone())
        }
        let Self { strings, callbacks, packed, objects } = self;
        Self {
            strings: copy(strings),
            callbacks: copy(callbacks),
            packed: copy(packed),
            objects: copy(objects),
        }
    }
}

pub(crate) type Service = fn(&mut Context) -> Result<()>;

/// The function behind `__stockade_service_NAME`.
pub(crate) fn service(name: &str) -> Option<Service> {
    packed::service(name).or_else(|| objects::service(name))
}

/// Serves a call whose arguments and result are integers.
pub(crate) fn serve(
    context: &mut Context,
    service: impl FnOnce(&mut Context, [u64; 6]) -> Result<u64>,
) -> Result<()> {
    let result = service(context, context.arguments().integer)?;
    context.set_results([result, 0], [[0; 2]; 2]);
    Ok(())
}
