//! Values that cross the boundary, converted by the guest's own types.
//!
//! A [`Source`] offers a host value, `encode` lays it out as the guest's type says, `staging` holds what
//! it points at, and `convention` says where it travels. `decode` makes a [`Value`] of what comes back.

mod arguments;
mod callback;
mod collect;
mod convention;
mod conversions;
pub(crate) mod decode;
mod display;
pub(crate) mod encode;
mod encode_pointer;
mod encode_record;
pub mod flat;
mod function;
pub(crate) mod leases;
mod pointer;
mod scalars;
mod source;
pub(crate) mod staging;
mod tensor;
pub(crate) mod types;
mod value;

pub use arguments::{Arguments, Chain};
pub use callback::Callback;
pub(crate) use callback::{CallbackPointers, LeaseKey};
pub use conversions::{FromValue, PointsTo};
pub use function::DynamicFunction;
pub use pointer::TypedPointer;
pub use scalars::ScalarType;
pub use source::{Change, Offer, Sink, Source, Step, Visit, Written};
pub use tensor::{Element, Number, Tensor, TensorLayout};
pub use types::Type;
pub use value::{Enumerator, Record, Value};

use std::fmt::Display;

use crate::Error;

/// A value is of the wrong kind.
#[cold]
pub(crate) fn mistyped(cause: impl Display) -> Error {
    Error::new(Error::Signature, cause)
}

/// A value is of the right kind, and does not fit.
#[cold]
pub(crate) fn out_of_range(cause: impl Display) -> Error {
    Error::new(Error::Range, cause)
}

/// Says where a conversion failed. Other errors stay as they are.
#[cold]
pub(crate) fn within(place: impl Display, error: Error) -> Error {
    match error {
        Error::Signature(cause) => mistyped(format_args!("{place}: {cause}")),
        Error::Range(cause) => out_of_range(format_args!("{place}: {cause}")),
        other => other,
    }
}
