//! Records the IR's types of a library's exports and imports, so that a host's can be checked against
//! them even without debug information.

use std::collections::BTreeMap;

use stockade_image::{Gate, Image, Scalar, Signature};

use crate::llvm::{Module, Place, Type, TypeKind, Value};
use crate::prepare::names;

/// The signature of each function that is visible outside `module`, by name.
pub fn of_module(module: &Module) -> BTreeMap<String, Signature> {
    let visible = module.symbols().into_iter().filter(|symbol| !symbol.is_local());
    let functions = visible.filter(|symbol| symbol.aliased_object().is_function());
    functions.map(|symbol| (names::unescape(&symbol.name()), of_function(symbol.aliased_object()))).collect()
}

/// Keeps those of `signatures` that the image exports or imports.
pub fn record(mut signatures: BTreeMap<String, Signature>, image: &mut Image) {
    let imports = image.code.gates.iter().filter_map(|gate| match gate {
        Gate::Import(name) => Some(name),
        Gate::Service(_) => None,
    });
    let names = image.exports.iter().map(|export| &export.name).chain(imports);
    image.signatures = names.filter_map(|name| signatures.remove_entry(name)).collect();
}

fn of_function(function: Value) -> Signature {
    let (ty, parameters) = (function.content_type(), function.parameters().into_iter().enumerate());
    Signature {
        parameters: parameters
            .map(|(index, parameter)| scalar(function, Place::Parameter(index), parameter.value_type()))
            .collect(),
        result: (!ty.result().is_void()).then(|| scalar(function, Place::Result, ty.result())),
        is_variadic: ty.is_variadic(),
    }
}

fn scalar(function: Value, place: Place, ty: Type) -> Scalar {
    let has = |keyword| function.attribute(place, keyword).is_some();
    match (ty.kind(), ty.integer_bits()) {
        (_, Some(1)) => Scalar::Bool,
        (_, Some(bits @ (8 | 16 | 32 | 64))) => Scalar::Integer {
            bits: bits as u8,
            is_signed: (has("signext") || has("zeroext")).then(|| has("signext")),
        },
        (TypeKind::LLVMPointerTypeKind, _) if !has("byval") && !has("sret") => Scalar::Pointer,
        (TypeKind::LLVMFloatTypeKind, _) => Scalar::Float,
        (TypeKind::LLVMDoubleTypeKind, _) => Scalar::Double,
        _ => Scalar::Other,
    }
}
