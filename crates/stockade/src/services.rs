//! The parts of the guest's runtime that this crate serves.

use crate::{Context, Result};

/// What a builder collects for the services.
#[derive(Clone, Default)]
pub(crate) struct Grants {}

/// What the services keep for one isolate.
#[derive(Default)]
pub(crate) struct State {}

impl State {
    /// For a snapshot, or for an isolate that starts from one.
    pub(crate) fn copy(&self) -> Self {
        Self {}
    }
}

/// The function behind `__stockade_service_NAME`.
pub(crate) fn service(_name: &str) -> Option<fn(&mut Context) -> Result<()>> {
    None
}
