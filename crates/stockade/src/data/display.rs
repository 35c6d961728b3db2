//! Values as text that is safe to print.

use std::fmt::{self, Display, Formatter};

use crate::{Record, Value, text};

impl Display for Value {
    fn fmt(&self, formatter: &mut Formatter) -> fmt::Result {
        match self {
            Self::Void => formatter.write_str("void"),
            Self::Null => formatter.write_str("null"),
            Self::Bool(value) => value.fmt(formatter),
            Self::Integer(value) => value.fmt(formatter),
            Self::Huge(value) => value.fmt(formatter),
            Self::Float(value) => write!(formatter, "{value:?}"),
            Self::Complex(real, imaginary) => write!(formatter, "{real:?}{imaginary:+?}i"),
            Self::Text(text) => write!(formatter, "{text:?}"),
            Self::Bytes(bytes) => write!(formatter, "b\"{}\"", bytes.escape_ascii()),
            Self::Enum(enumerator) => match enumerator.name() {
                Some(name) => formatter.write_str(name),
                None => enumerator.value().fmt(formatter),
            },
            Self::List(values) => {
                formatter.write_str("[")?;
                for (position, value) in values.iter().enumerate() {
                    write!(formatter, "{}{value}", separator(position))?;
                }
                formatter.write_str("]")
            }
            Self::Record(record) => record.fmt(formatter),
            Self::Tensor(tensor) => {
                write!(formatter, "<tensor of {} {:?}>", tensor.layout.element, tensor.layout.shape)
            }
            Self::Pointer(pointer) => pointer.fmt(formatter),
            Self::Handle(_) => formatter.write_str("<handle>"),
            Self::Callback(_) => formatter.write_str("<callback>"),
            Self::Object(_) => formatter.write_str("<host object>"),
            Self::Packed(function) => function.fmt(formatter),
        }
    }
}

impl Display for Record {
    fn fmt(&self, formatter: &mut Formatter) -> fmt::Result {
        formatter.write_str("{")?;
        for (position, (name, value)) in self.members().enumerate() {
            write!(formatter, "{}{}: {value}", separator(position), text::printable_line(name))?;
        }
        formatter.write_str("}")
    }
}

fn separator(position: usize) -> &'static str {
    if position == 0 { "" } else { ", " }
}
