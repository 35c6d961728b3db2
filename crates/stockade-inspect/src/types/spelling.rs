//! Writes types and prototypes as their source would.

use std::fmt::{self, Write};

use super::{Form, Kind, Signature, TypeId};
use crate::text::{Bounded, MAX_NAME_LENGTH};
use crate::{DebugInfo, Function};

/// Pointers and signatures can form a cycle with no name in it.
const MAX_DEPTH: usize = 32;

impl DebugInfo {
    /// Such as `const char *` or `int (*)(int)`.
    pub fn spell(&self, ty: TypeId) -> String {
        self.declare(ty, "")
    }

    /// Such as `int (*compare)(int)`.
    pub fn declare(&self, ty: TypeId, name: &str) -> String {
        Bounded::collect(2 * MAX_NAME_LENGTH, |out| Speller { debug: self, out, depth: 0 }.declare(ty, name))
    }

    /// Such as `int add(int a, int b)`.
    pub fn prototype(&self, function: &Function) -> String {
        Bounded::collect(8 * MAX_NAME_LENGTH, |out| {
            let (mut speller, signature) = (Speller { debug: self, out, depth: 0 }, &function.signature);
            speller.before(signature.result)?;
            speller.word(&function.name)?;
            speller.parameters(signature)?;
            speller.after(signature.result)
        })
    }
}

/// C puts a part of a type before the declared name, and a part after it.
struct Speller<'a> {
    debug: &'a DebugInfo,
    out: &'a mut Bounded,
    depth: usize,
}

impl Speller<'_> {
    fn declare(&mut self, ty: TypeId, name: &str) -> fmt::Result {
        self.before(ty)?;
        self.word(name)?;
        self.after(ty)
    }

    fn before(&mut self, id: TypeId) -> fmt::Result {
        let ty = &self.debug[id];
        self.nested(|this| match (ty.form, ty.name(), ty.kind()) {
            (Form::Qualified(keyword, plain), None, Kind::Pointer { .. }) => {
                this.before(plain)?;
                this.word(keyword)
            }
            (Form::Qualified(keyword, plain), ..) => {
                this.word(keyword)?;
                this.before(plain)
            }
            (Form::Tagged(keyword), name, _) => {
                this.word(keyword)?;
                this.word(name.unwrap_or("{...}"))
            }
            (_, Some(name), _) => this.word(name),
            (_, None, &Kind::Pointer { target, is_reference }) => {
                this.before(target)?;
                this.word(if this.binds_tighter(target) { "(" } else { "" })?;
                this.word(match ty.form {
                    Form::RvalueReference => "&&",
                    _ if is_reference => "&",
                    _ => "*",
                })
            }
            (_, None, &Kind::Array { element, length, .. }) if ty.is_rust => {
                this.word("[")?;
                this.declare(element, "")?;
                write!(this.out, "; {}]", length.unwrap_or(0))
            }
            (_, None, &Kind::Array { element, .. }) => this.before(element),
            (_, None, Kind::Function(signature)) => this.before(signature.result),
            _ => this.word("(unknown type)"),
        })
    }

    fn after(&mut self, id: TypeId) -> fmt::Result {
        let ty = &self.debug[id];
        self.nested(|this| match *ty.kind() {
            _ if ty.name.is_some() => Ok(()),
            Kind::Pointer { target, .. } => {
                this.out.write_str(if this.binds_tighter(target) { ")" } else { "" })?;
                this.after(target)
            }
            Kind::Array { element, length, .. } if !ty.is_rust => {
                write!(this.out, "[{}]", length.map(|length| length.to_string()).unwrap_or_default())?;
                this.after(element)
            }
            Kind::Function(ref signature) => {
                this.parameters(signature)?;
                this.after(signature.result)
            }
            _ => Ok(()),
        })
    }

    fn parameters(&mut self, signature: &Signature) -> fmt::Result {
        self.out.write_str("(")?;
        for (position, parameter) in signature.parameters.iter().enumerate() {
            self.out.write_str(if position == 0 { "" } else { ", " })?;
            self.declare(parameter.ty, parameter.name.as_deref().unwrap_or_default())?;
        }
        self.out.write_str(match (signature.parameters.is_empty(), signature.is_variadic) {
            (true, true) => "...)",
            (true, false) => "void)",
            (false, true) => ", ...)",
            (false, false) => ")",
        })
    }

    fn binds_tighter(&self, id: TypeId) -> bool {
        let ty = &self.debug[id];
        ty.name.is_none() && !ty.is_rust && matches!(ty.kind(), Kind::Array { .. } | Kind::Function(_))
    }

    /// With a space before it where C's usual style has one.
    fn word(&mut self, word: &str) -> fmt::Result {
        let joins =
            word.is_empty() || self.out.text.chars().next_back().is_none_or(|last| " *&([".contains(last));
        write!(self.out, "{}{word}", if joins { "" } else { " " })
    }

    fn nested(&mut self, write: impl FnOnce(&mut Self) -> fmt::Result) -> fmt::Result {
        self.depth += 1;
        let result = if self.depth > MAX_DEPTH { Err(fmt::Error) } else { write(self) };
        self.depth -= 1;
        result
    }
}
