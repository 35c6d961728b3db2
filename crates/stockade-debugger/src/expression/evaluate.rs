//! Walks the tree of an expression.

use stockade_image::GuestAddress;
use stockade_inspect::{DebugInfo, Kind, TypeId};

use super::Node;
use super::arithmetic::{self, Number, builtin, integer_value};
use crate::Result;
use crate::values::{Reader, Value, Viewpoint, unreadable};

const MAX_STRING_LENGTH: usize = 1 << 20;

pub struct Evaluator<'a> {
    pub reader: &'a Reader<'a>,
    pub viewpoint: Viewpoint,
}

impl Evaluator<'_> {
    pub fn value(&self, node: &Node) -> Result<Value> {
        let value = match node {
            Node::Constant(value) => value.clone(),
            Node::Local(storage, ty) => self.reader.local(storage, *ty, self.viewpoint)?,
            Node::Variable(variable) => self.reader.variable(variable, self.viewpoint)?,
            Node::Member(owner, name) => self.member(&self.value(owner)?, name)?,
            Node::Cast(ty, operand) => self.convert(&self.value(operand)?, *ty)?,
            Node::Unary(operator, operand) => self.unary(operator, &self.value(operand)?)?,
            Node::Binary("&&", both) => self.truth(self.is_true(&both[0])? && self.is_true(&both[1])?),
            Node::Binary("||", both) => self.truth(self.is_true(&both[0])? || self.is_true(&both[1])?),
            Node::Binary(operator, both) => {
                self.binary(operator, self.value(&both[0])?, &self.value(&both[1])?)?
            }
            Node::Update(operator, both) => {
                let target = self.value(&both[0])?;
                let result = self.binary(operator, target.clone(), &self.value(&both[1])?)?;
                self.binary("=", target, &result)?
            }
            Node::Choice(parts) => self.value(&parts[if self.is_true(&parts[0])? { 1 } else { 2 }])?,
        };
        // A reference of C++ stands for its target.
        let ty = &self.debug()[value.ty];
        match ty.kind() {
            Kind::Pointer { is_reference: true, target } if !ty.is_rust() => self.at(*target, &value),
            _ => Ok(value),
        }
    }

    pub fn is_true(&self, node: &Node) -> Result<bool> {
        Ok(self.number(&self.value(node)?)?.is_true())
    }

    pub fn assign(&self, target: &Value, source: &Value) -> Result<()> {
        let (debug, size) = (self.debug(), self.debug()[target.ty].size as usize);
        let bytes = match (debug[target.ty].kind(), debug[source.ty].kind()) {
            (&Kind::Array { element, .. }, Kind::Array { .. }) if debug[element].size == 1 => {
                let bytes = self.reader.bytes(source)?;
                (bytes.len() <= size).then_some(bytes).ok_or(format!("that does not fit in {size} bytes"))?
            }
            _ => self.reader.bytes(&self.convert(source, target.ty)?)?,
        };
        self.reader.store(target, &bytes)
    }

    fn debug(&self) -> &DebugInfo {
        &self.reader.program.debug
    }

    fn member(&self, owner: &Value, name: &str) -> Result<Value> {
        let inspect = self.reader.inspect();
        // As in gdb, `.` and `->` both do what fits.
        let member =
            inspect.member(owner, name).or_else(|| inspect.member(&inspect.dereference(owner)?, name));
        member.ok_or_else(|| format!("`{}` has no member called `{name}`", self.debug().spell(owner.ty)))
    }

    fn unary(&self, operator: &str, operand: &Value) -> Result<Value> {
        let debug = self.debug();
        let size = |size: u64| integer_value(debug, builtin(debug, "unsigned long"), size.into());
        Ok(match operator {
            "sizeof" => size(debug[operand.ty].size),
            "strlen" => size(self.string(operand)?.len() as u64),
            "*" => {
                let target = self
                    .reader
                    .inspect()
                    .dereference(operand)
                    .filter(|it| *debug[it.ty].kind() != Kind::Void);
                target.ok_or_else(|| {
                    format!("`{}` points at nothing with a type; cast it", debug.spell(operand.ty))
                })?
            }
            "&" => {
                let address = operand.address().ok_or("that has no address")?;
                integer_value(debug, debug.pointer_to(operand.ty), address.0.into())
            }
            "!" => self.truth(!self.number(operand)?.is_true()),
            _ => arithmetic::unary(debug, operator, self.number(operand)?)?,
        })
    }

    fn binary(&self, operator: &str, left: Value, right: &Value) -> Result<Value> {
        let debug = self.debug();
        match operator {
            "=" => self.assign(&left, right).map(|()| left),
            "[" => {
                let index = self.integer(right)?;
                let element = self.reader.inspect().element(&left, index as i64);
                element.ok_or_else(|| format!("`{}` has no element {index}", debug.spell(left.ty)))
            }
            "@" => {
                let address = left.address().ok_or("`@` needs something in memory on its left")?;
                let length =
                    u32::try_from(self.integer(right)?).map_err(|_| "`@` needs a length on its right")?;
                Ok(Value::at(debug.array_of(left.ty, length.into()), address))
            }
            "strcmp" => {
                let order = self.string(&left)?.cmp(&self.string(right)?);
                Ok(integer_value(debug, builtin(debug, "int"), order as i128))
            }
            "==" | "!=" if [&left, right].into_iter().any(|it| self.is_literal_text(it)) => {
                Ok(self.truth((self.string(&left)? == self.string(right)?) == (operator == "==")))
            }
            _ => arithmetic::binary(debug, operator, self.number(&left)?, self.number(right)?),
        }
    }

    fn convert(&self, value: &Value, ty: TypeId) -> Result<Value> {
        if self.debug().is_same_type(value.ty, ty)
            && matches!(self.debug()[ty].kind(), Kind::Record(_) | Kind::Array { .. })
        {
            return Ok(Value { ty, ..value.clone() });
        }
        arithmetic::convert(self.debug(), self.number(value)?, ty)
    }

    /// An array counts as a pointer to its first element, and a reference of Rust as its target.
    fn number(&self, value: &Value) -> Result<Number> {
        let (ty, inspect) = (&self.debug()[value.ty], self.reader.inspect());
        let integer = || inspect.integer(value).ok_or_else(|| unreadable(value));
        match *ty.kind() {
            Kind::Float(_) => {
                Ok(Number::Float(inspect.float(value).ok_or_else(|| unreadable(value))?, value.ty))
            }
            Kind::Pointer { target, is_reference: true } if self.is_number(target) => {
                self.number(&self.at(target, value)?)
            }
            Kind::Pointer { target, .. } => Ok(Number::Pointer(integer()? as u64, target)),
            Kind::Array { element, .. } if let Some(address) = value.address() => {
                Ok(Number::Pointer(address.0.into(), element))
            }
            Kind::Bool | Kind::Integer { .. } | Kind::Enum(_) => Ok(Number::Integer(integer()?, value.ty)),
            _ => Err(format!("`{}` is neither a number nor a pointer", self.debug().spell(value.ty))),
        }
    }

    fn is_number(&self, ty: TypeId) -> bool {
        matches!(self.debug()[ty].kind(), Kind::Bool | Kind::Integer { .. } | Kind::Enum(_) | Kind::Float(_))
    }

    fn integer(&self, value: &Value) -> Result<i128> {
        match self.number(value)? {
            Number::Integer(number, _) => Ok(number),
            _ => Err(format!("`{}` is not an integer", self.debug().spell(value.ty))),
        }
    }

    fn at(&self, target: TypeId, pointer: &Value) -> Result<Value> {
        let address = self.reader.inspect().integer(pointer).ok_or_else(|| unreadable(pointer))?;
        Ok(Value::at(target, GuestAddress::of_pointer(address as u64)))
    }

    fn is_literal_text(&self, value: &Value) -> bool {
        value.address().is_none() && matches!(self.debug()[value.ty].kind(), Kind::Array { .. })
    }

    /// The bytes of a C string, or of one of C++ or Rust.
    fn string(&self, value: &Value) -> Result<Vec<u8>> {
        let (inspect, ty) = (self.reader.inspect(), &self.debug()[value.ty]);
        let ends_at_zero =
            matches!(ty.kind(), Kind::Array { .. } | Kind::Pointer { is_reference: false, .. });
        let length =
            if let &Kind::Array { length: Some(length), .. } = ty.kind() { length } else { u64::MAX };
        let mut bytes = Vec::new();
        for element in
            (0..length.min(MAX_STRING_LENGTH as u64)).map_while(|index| inspect.element(value, index as i64))
        {
            match self.reader.bytes(&element)?[..] {
                [0] if ends_at_zero => break,
                [byte] => bytes.push(byte),
                _ => return Err(format!("`{}` is not a string", self.debug().spell(value.ty))),
            }
        }
        Ok(bytes)
    }

    fn truth(&self, holds: bool) -> Value {
        arithmetic::truth(self.debug(), holds)
    }
}
