//! Typed Rust wrappers.

use std::fmt::Write;

use super::rust_types::{Names, Types};
use crate::{DynamicFunction, Module, Value, text};

/// The longest tuple that is [`crate::Arguments`].
const TUPLE_LENGTH: usize = 12;

const HEADER: &str = "\
// Typed wrappers for a guest library, written by `stockade bindgen`.

#[allow(unused, missing_docs, non_camel_case_types, non_snake_case, non_upper_case_globals, clippy::all)]
#[rustfmt::skip]
mod generated {
";

/// A file for `mod` or `include!`: the guest's constants, enums and structs, and a `Library` with a method for
/// each export. Each call is still checked against the module that is loaded.
///
/// ```
/// let source = stockade::bindgen::rust(&stockade::Module::load("examples/guests/geometry.c")?);
/// assert!(source.contains("pub fn add(&self, context: &mut ::stockade::Context, a: i32, b: i32)"));
/// # Ok::<(), stockade::Error>(())
/// ```
pub fn rust(module: &Module) -> String {
    let (mut types, mut names) = (Types::new(module), Names::reserving(&["new"]));
    let (mut fields, mut look_ups, mut methods) = (String::new(), String::new(), String::new());
    for symbol in module.exports() {
        let wrapped = match module.exported_variable(symbol) {
            Some(_) => module.global(symbol).map(|variable| {
                let name = names.unique(&text::function_name(symbol));
                let method = format!(
                    "    /// A pointer to `{}`.\n    pub fn {name}(&self) -> &::stockade::TypedPointer {{ &self.{name} }}\n",
                    comment(variable.target())
                );
                (name, "TypedPointer", "global", method)
            }),
            None => module.function(symbol).map(|function| {
                let name = names.unique(function.name());
                let method = method(&name, &function, &mut types);
                (name, "DynamicFunction", "function", method)
            }),
        };
        match wrapped {
            Ok((name, ty, look_up, method)) => {
                let _ = writeln!(fields, "    {name}: ::stockade::{ty},");
                let _ = writeln!(look_ups, "            {name}: module.{look_up}({symbol:?})?,");
                let _ = write!(methods, "\n{method}");
            }
            Err(cause) => drop(writeln!(methods, "\n    // Left out: {}", comment(cause))),
        }
    }
    let constants = constants(module, &mut types);
    format!(
        "{HEADER}{constants}{}
/// The exports of one module, for all its isolates.
#[derive(Clone, Debug)]
pub struct Library {{
{fields}}}

impl Library {{
    /// Looks up each export.
    pub fn new(module: &::stockade::Module) -> ::stockade::Result<Self> {{
        ::stockade::Result::Ok(Self {{
{look_ups}        }})
    }}
{methods}}}
}}

pub use generated::*;
",
        types.definitions()
    )
}

/// The guest's text, on one line and unable to end a comment or start a code block.
pub(super) fn comment(text: impl ToString) -> String {
    text::printable_line(&text.to_string()).replace("```", "'''")
}

fn method(name: &str, function: &DynamicFunction, types: &mut Types) -> String {
    let (mut names, mut parameters, mut arguments) =
        (Names::reserving(&["context", "more"]), String::new(), Vec::new());
    for (position, (given, ty)) in function.parameters().enumerate() {
        let mut name =
            names.unique(&given.map_or_else(|| format!("argument{}", position + 1), str::to_owned));
        // A parameter cannot share a name with a constant or a tuple struct.
        while types.is_value_name(&name) {
            name = names.unique(&format!("{name}_"));
        }
        let _ = write!(parameters, ", {name}: {}", types.parameter(ty.id()));
        arguments.push(format!("{name},"));
    }
    let mut lists: Vec<_> =
        arguments.chunks(TUPLE_LENGTH).map(|chunk| format!("({})", chunk.join(" "))).collect();
    if function.is_variadic() {
        parameters += ", more: impl ::stockade::Arguments";
        lists.push("more".into());
    }
    let arguments = lists.into_iter().reduce(|first, rest| format!("::stockade::Chain({first}, {rest})"));
    format!(
        "    /// `{}`
    pub fn {name}(&self, context: &mut ::stockade::Context{parameters}) -> ::stockade::Result<{}> {{
        self.{name}.call(context, {})?.to()
    }}\n",
        comment(function),
        types.value(function.result().id()),
        arguments.unwrap_or_else(|| "()".into()),
    )
}

fn constants(module: &Module, types: &mut Types) -> String {
    let mut text = String::new();
    for (name, value) in module.constants() {
        let (ty, literal) = match value {
            Value::Integer(value) => {
                let ranges = [("i32", i32::MIN.into(), i32::MAX.into()), ("u32", 0, u32::MAX.into())];
                let wider = [("i64", i64::MIN.into(), i64::MAX.into()), ("u64", 0, u64::MAX.into())];
                let fitting =
                    ranges.into_iter().chain(wider).find(|&(_, least, most)| (least..=most).contains(&value));
                (fitting.map_or("i128", |(ty, ..)| ty).into(), value.to_string())
            }
            Value::Float(value) if value.is_finite() => ("f64".into(), format!("{value:?}")),
            Value::Text(text) => ("&str".into(), format!("{text:?}")),
            // Those of a named enum are among its definition.
            Value::Enum(it)
                if it.ty().debug_info()[it.ty().id()].name().is_none() && !name.contains("::") =>
            {
                (types.integer(it.ty().id()), it.value().to_string())
            }
            _ => continue,
        };
        if let Some(name) = types.constant_name(&name) {
            let _ = writeln!(text, "pub const {name}: {ty} = {literal};");
        }
    }
    text
}
