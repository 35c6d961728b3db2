//! Host objects that a guest reaches through handles, by `<graalvm/llvm/polyglot.h>`.

mod by_handle;
mod held;
mod object;
mod operations;
mod strings;

pub(crate) use held::{Held, keep, value_of};
pub use object::{HostObject, Listed, Object};

use crate::services::{Service, serve};

pub(crate) fn service(name: &str) -> Option<Service> {
    Some(match name {
        "handle_retain" => |context| serve(context, held::retain),
        "handle_release" => |context| serve(context, held::release),
        "polyglot_traits" => |context| serve(context, operations::traits),
        "polyglot_box" => |context| serve(context, operations::make),
        "polyglot_unbox" => |context| serve(context, operations::unbox),
        "polyglot_import" => |context| serve(context, operations::import),
        "polyglot_export" => |context| serve(context, operations::export),
        "polyglot_member" => |context| serve(context, operations::member),
        "polyglot_element" => |context| serve(context, operations::element),
        "polyglot_execute" => |context| serve(context, operations::execute),
        "polyglot_from_typed" => |context| serve(context, operations::from_typed),
        "polyglot_as_typed" => |context| serve(context, operations::as_typed),
        "polyglot_as_string" => |context| serve(context, strings::as_string),
        "polyglot_from_string" => |context| serve(context, strings::from_string),
        _ => return None,
    })
}
