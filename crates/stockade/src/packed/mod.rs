//! Packed functions: any number of tagged values in, one out.
//!
//! The ABI is that of Apache TVM's FFI. `guest/packed` is the other half. The table of names lives here,
//! out of the guest's reach, and all that it holds of the guest's are addresses, which are never trusted.

mod abi;
mod decode;
mod encode;
mod function;
mod host;
mod registry;

pub(crate) use decode::read_arguments;
pub use function::PackedFunction;
pub(crate) use registry::{Observer, Registry};

use crate::services::{Service, serve};

pub(crate) fn service(name: &str) -> Option<Service> {
    Some(match name {
        "packed_attach" => |context| serve(context, registry::attach),
        "packed_register" => |context| serve(context, registry::register),
        "packed_find" => |context| serve(context, registry::find),
        "packed_at" => |context| serve(context, registry::at),
        "packed_call" => |context| serve(context, host::call),
        "packed_forget" => |context| serve(context, host::forget),
        _ => return None,
    })
}
