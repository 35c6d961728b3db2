//! Python type stubs.

use std::collections::{BTreeMap, HashSet};
use std::fmt::Write;

use stockade_inspect::{DebugInfo, Kind, TypeId};

use crate::data::decode::is_string_view;
use crate::data::types::{fields, optional_pointer};
use crate::{DynamicFunction, Module, TypedPointer, Value, text};

/// Keywords, and the names that annotations rely on. A member that has one of these is left out.
const RESERVED: &str = "False None True and as assert async await break class continue def del elif else except \
    finally for from global if import in is lambda nonlocal not or pass raise return try while with yield self mro \
    bool bytes complex float int list object str tuple type stockade Any Callable Final Iterator Mapping Sequence";
/// Function types can nest without end.
const MAX_DEPTH: u32 = 4;

const HEADER: &str = r#"# Type stubs for a guest library, written by `stockade bindgen`.
# mypy: disable-error-code="assignment,empty-body,misc"
# ruff: noqa
# fmt: off

from __future__ import annotations

import enum
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Final, Protocol, TypeAlias

import stockade

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

class _Tensor(Protocol):
    def __dlpack__(self) -> Any: ...

class _Struct(Protocol):
    def __getitem__(self, name: str, /) -> Any: ...
    def __iter__(self) -> Iterator[tuple[str, Any]]: ...

_Elements: TypeAlias = "stockade.Pointer | ReadableBuffer | _Tensor | Sequence[Any]"
_Text: TypeAlias = "str | os.PathLike[str] | stockade.Pointer | ReadableBuffer | _Tensor"
_Members: TypeAlias = "stockade.Struct | stockade.Pointer | Mapping[str, Any] | Sequence[Any]"
"#;

/// A `.pyi` or `.py` file whose class `Library` is a `stockade.Library` with the guest's names and their types.
///
/// ```
/// let stubs = stockade::bindgen::python(&stockade::Module::load("examples/guests/geometry.c")?);
/// assert!(stubs.contains("def add(self, a: int, b: int) -> int:"));
/// # Ok::<(), stockade::Error>(())
/// ```
pub fn python(module: &Module) -> String {
    let mut stubs = Stubs { debug: module.debug_info(), classes: BTreeMap::new(), pending: Vec::new() };
    let mut members: Vec<(String, String)> = Vec::new();
    for symbol in module.exports() {
        if let Some(name) = symbol.strip_prefix("__tvm_ffi_") {
            members.push((name.into(), format!("def {name}(self, *arguments: object) -> Any: ...")));
        } else if let Ok(variable) = module.global(symbol) {
            members.push((symbol.into(), format!("{symbol}: {}", stubs.variable(&variable))));
        } else if let Ok(function) = module.function(symbol) {
            // An overloaded name is no attribute.
            let name = if symbol.starts_with("_Z") { function.name() } else { symbol };
            members
                .extend(module.function(name).is_ok().then(|| (name.into(), stubs.method(name, &function))));
        }
    }
    for (name, value) in module.constants() {
        let ty = match value {
            Value::Enum(enumerator) => stubs.result(enumerator.ty().id(), 0),
            Value::Float(_) => "float".into(),
            Value::Text(_) => "str".into(),
            Value::Bytes(_) => "bytes".into(),
            _ => "int".into(),
        };
        members.push((name.clone(), format!("{name}: Final[{ty}]")));
    }
    for name in module.type_names().into_iter().filter(|name| is_usable(name)) {
        let made = module.type_named(&name).ok().and_then(|ty| match ty.kind() {
            Kind::Enum(_) => Some(format!("type[{}]", stubs.class(ty.id())?)),
            Kind::Record(_) => Some(format!("Callable[..., {}]", stubs.class(ty.id())?)),
            _ => None,
        });
        members.extend(made.map(|made| (name.clone(), format!("{name}: {made}"))));
    }
    let mut text = HEADER.to_owned();
    while let Some((name, ty)) = stubs.pending.pop() {
        text += &stubs.definition(&name, ty);
    }
    text + "\nclass Library(stockade.Library):\n    __getattr__: None\n" + &body(members)
}

struct Stubs<'a> {
    debug: &'a DebugInfo,
    /// Different units can describe one type, or give one name to several.
    classes: BTreeMap<String, TypeId>,
    pending: Vec<(String, TypeId)>,
}

impl Stubs<'_> {
    fn method(&mut self, name: &str, function: &DynamicFunction) -> String {
        let (mut parameters, mut taken) = (String::new(), HashSet::new());
        for (position, (given, ty)) in function.parameters().enumerate() {
            let given = given.filter(|name| is_usable(name) && !name.starts_with('_') && taken.insert(*name));
            let name = given.map_or_else(|| format!("_{position}"), String::from);
            let _ = write!(parameters, ", {name}: {}", self.parameter(ty.id(), 0));
        }
        let more = if function.is_variadic() { ", *_arguments: object" } else { "" };
        let prototype = text::printable_line(&function.to_string()).replace(['\\', '"'], "?");
        let result = self.result(function.result().id(), 0);
        format!("def {name}(self{parameters}{more}) -> {result}:\n        \"\"\"{prototype}\"\"\"")
    }

    /// A struct or an array stays in the guest.
    fn variable(&mut self, variable: &TypedPointer) -> String {
        let ty = variable.target();
        match variable.is_single() {
            true if !matches!(ty.kind(), Kind::Record(_)) => self.result(ty.id(), 0),
            false if variable.length().is_some() && self.debug.is_text(ty.id()) => "str".into(),
            _ => "stockade.Pointer".into(),
        }
    }

    fn parameter(&mut self, ty: TypeId, depth: u32) -> String {
        let debug = self.debug;
        match *debug[optional_pointer(debug, ty).unwrap_or(ty)].kind() {
            Kind::Integer { is_character: true, .. } | Kind::Enum(_) => "int | str".into(),
            Kind::Record(_) => self.class(ty).map_or("Any".into(), |class| format!("{class} | _Members")),
            Kind::Array { .. } => "_Elements".into(),
            Kind::Pointer { is_reference: true, .. } | Kind::Void => "object".into(),
            Kind::Pointer { target, .. } => match debug[target].kind() {
                Kind::Void | Kind::Opaque => "object".into(),
                Kind::Function(signature) if depth < MAX_DEPTH => {
                    let parameters: Vec<_> =
                        signature.parameters.iter().map(|it| self.result(it.ty, depth + 1)).collect();
                    let result = self.parameter(signature.result, depth + 1);
                    format!("Callable[[{}], {result}] | stockade.Pointer | None", parameters.join(", "))
                }
                Kind::Function(_) => "Any".into(),
                Kind::Record(_) => format!("{} | _Elements | None", self.parameter(target, depth)),
                _ if debug.is_text(target) => "_Text | None".into(),
                _ => "_Elements | None".into(),
            },
            _ => self.result(ty, depth),
        }
    }

    /// `| Any` stands for `None`, without making each caller test for it.
    fn result(&mut self, ty: TypeId, depth: u32) -> String {
        let debug = self.debug;
        match *debug[optional_pointer(debug, ty).unwrap_or(ty)].kind() {
            Kind::Void => "None".into(),
            Kind::Bool => "bool".into(),
            Kind::Integer { .. } => "int".into(),
            Kind::Float(_) => "float".into(),
            Kind::Complex(_) => "complex".into(),
            Kind::Enum(_) => self.class(ty).map_or("int".into(), |class| format!("{class} | int")),
            Kind::Record(_) if is_string_view(debug, ty) => "str".into(),
            Kind::Record(_) => self.class(ty).unwrap_or("stockade.Struct".into()),
            Kind::Array { element, .. } if debug.is_text(element) => "str".into(),
            Kind::Array { element, .. } if debug[element].size > 1 && depth < MAX_DEPTH => {
                format!("list[{}]", self.result(element, depth + 1))
            }
            Kind::Pointer { target, .. } if debug.is_text(target) && debug[target].is_const => {
                "str | Any".into()
            }
            Kind::Pointer { target, .. } if !matches!(debug[target].kind(), Kind::Void | Kind::Opaque) => {
                "stockade.Pointer | Any".into()
            }
            _ => "Any".into(),
        }
    }

    /// The class for a struct or an enum, unless its name will not do.
    fn class(&mut self, ty: TypeId) -> Option<String> {
        let (debug, underlying) = (self.debug, self.debug[ty].underlying);
        let prefix = if matches!(debug[ty].kind(), Kind::Enum(_)) { "Enum_" } else { "Struct_" };
        let name = Some(format!("{prefix}{}", debug[underlying].name().or(debug[ty].name())?))
            .filter(|it| is_usable(it))?;
        let known = *self.classes.entry(name.clone()).or_insert_with(|| {
            self.pending.push((name.clone(), underlying));
            underlying
        });
        (known == underlying || debug.is_same_type(known, underlying)).then_some(name)
    }

    fn definition(&mut self, name: &str, ty: TypeId) -> String {
        let debug = self.debug;
        if let Kind::Enum(enumeration) = debug[ty].kind() {
            let members = enumeration
                .enumerators
                .iter()
                .map(|it| (it.name.clone(), format!("{} = {}", it.name, it.value)));
            return format!("\nclass {name}(enum.IntEnum):\n{}", body(members.collect()));
        }
        let member = |name: &str, ty: String| (name.to_owned(), format!("{name}: {ty}"));
        let members = fields(debug, ty)
            .iter()
            .map(|field| member(field.name, self.result(field.member.ty, 0)))
            .collect();
        format!("\nclass {name}(_Struct, Protocol):\n{}", body(members))
    }
}

/// The first of each name counts, as it does at run time.
fn body(members: Vec<(String, String)>) -> String {
    let mut taken = HashSet::new();
    let usable = members.into_iter().filter(|(name, _)| is_usable(name) && taken.insert(name.clone()));
    let text: String = usable.map(|(_, line)| format!("    {line}\n")).collect();
    if text.is_empty() { "    ...\n".into() } else { text }
}

/// Whether the guest's `name` can stand in the stubs as it is.
fn is_usable(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit())
        && !name.starts_with("__")
        && name.chars().all(|character| character.is_ascii_alphanumeric() || character == '_')
        && RESERVED.split_whitespace().all(|word| word != name)
}
