//! The host's half of `guest/polyglot/polyglot.c`, which names the same numbers.

use std::sync::Arc;

use stockade_vm::TrapKind;

use super::held::{Shared, bind, bound, lend, shared, with_value};
use crate::data::{mistyped, out_of_range};
use crate::packed::read_arguments;
use crate::{Callback, Context, Listed, Pointer, Result, TypedPointer, Value};

const MAX_NAME_LENGTH: usize = 4096;

const HAS: u64 = 0;
const GET: u64 = 1;
const SET: u64 = 2;
const REMOVE: u64 = 3;

/// Whether `value` has the trait with this number. It never traps.
pub(super) fn traits(context: &mut Context, [value, number, ..]: [u64; 6]) -> Result<u64> {
    let has_trait = |value: &Value| match number {
        0 => true,
        1 => matches!(value, Value::Integer(_) | Value::Huge(_) | Value::Float(_) | Value::Enum(_)),
        2 => matches!(value, Value::Bool(_)),
        3 => matches!(value, Value::Text(_)),
        4 => matches!(value, Value::Object(_) | Value::Record(_)),
        5 => length(value).is_some(),
        6 => match value {
            Value::Handle(handle) => context.shared().handles.function(*handle).is_ok(),
            _ => matches!(value, Value::Callback(_) | Value::Packed(_)),
        },
        primitive => as_primitive(value, primitive).is_some(),
    };
    Ok((with_value(context, Pointer(value), has_trait) == Some(true)).into())
}

/// The bits of `value` as the primitive type that [`traits`] has this number for.
pub(super) fn unbox(context: &mut Context, [value, primitive, ..]: [u64; 6]) -> Result<u64> {
    let value = operand(context, value)?;
    as_primitive(value.value(), primitive).ok_or_else(|| {
        let shown: String = value.value().to_string().chars().take(60).collect();
        out_of_range(format_args!(
            "the polyglot value {shown} is not of the type that the guest asked for, or does not fit"
        ))
    })
}

pub(super) fn make(context: &mut Context, [value, ..]: [u64; 6]) -> Result<u64> {
    let value = one_argument(context, value)?;
    Ok(lend(context, value)?.0)
}

pub(super) fn import(context: &mut Context, [name, ..]: [u64; 6]) -> Result<u64> {
    Ok(bound(context, read_name(context, name)?)?.0)
}

pub(super) fn export(context: &mut Context, [name, value, ..]: [u64; 6]) -> Result<u64> {
    let (name, value) = (read_name(context, name)?, one_argument(context, value)?);
    bind(context, name, value, None).map(|_| 0)
}

/// Any other operation than the four above calls a method.
pub(super) fn member(
    context: &mut Context,
    [operation, owner, name, arguments, count, _]: [u64; 6],
) -> Result<u64> {
    let (owner, name) = (operand(context, owner)?, read_name(context, name)?);
    let (object, stored) = match owner.value() {
        Value::Object(object) => (Some(&object.0), None),
        Value::Record(record) => (None, record.get(&name)),
        _ => (None, None),
    };
    let listed = object.and_then(|object| Some((object, object.listed(&name)?)));
    let result = match (operation, listed, stored) {
        (HAS, ..) => return Ok((listed.is_some() || stored.is_some()).into()),
        (REMOVE, ..) => {
            return Ok(matches!(listed, Some((object, Listed::Writable)) if object.remove(&name)).into());
        }
        (GET, Some((object, Listed::Method)), _) => {
            let object = Arc::clone(object);
            Callback::new(move |context, arguments| object.invoke(context, &name, arguments)).into()
        }
        (GET, Some((object, _)), _) => object.get(context, &name)?,
        (GET, _, Some(value)) => value.clone(),
        (SET, Some((object, Listed::Writable)), _) => {
            let value = one_argument(context, arguments)?;
            object.set(context, &name, value)?.into()
        }
        (REMOVE.., Some((object, Listed::Method)), _) => {
            let arguments = read_arguments(context, arguments, count)?;
            object.invoke(context, &name, &arguments)?
        }
        (REMOVE.., _, Some(function)) => call(context, function, arguments, count)?,
        _ => {
            let verb = ["read", "write"].get(operation as usize - 1).unwrap_or(&"call");
            return Err(mistyped(format_args!(
                "the guest tried to {verb} the member `{name}`, which the host does not list for that"
            )));
        }
    };
    Ok(lend(context, result)?.0)
}

/// `HAS` gives the length.
pub(super) fn element(context: &mut Context, [operation, array, index, value, ..]: [u64; 6]) -> Result<u64> {
    let (array, index) = (operand(context, array)?, index as usize);
    let length = length(array.value())
        .ok_or_else(|| mistyped("the guest took a polyglot value for an array, which it is not"))?;
    let result = match (operation, array.value()) {
        (HAS, _) => return Ok(length as u64),
        (REMOVE, array) => {
            return Ok(
                matches!(array, Value::Object(object) if index < length && object.0.remove_element(index))
                    .into(),
            );
        }
        _ if index >= length => {
            return Err(out_of_range(format_args!(
                "the guest asked for element {} among {length}",
                index.cast_signed()
            )));
        }
        (GET, array) => element_of(context, array, index)?,
        (_, Value::Object(object)) => {
            let value = one_argument(context, value)?;
            object.0.set_element(context, index, value)?.into()
        }
        (_, Value::Pointer(pointer)) => {
            let value = one_argument(context, value)?;
            pointer.at(index as i64)?.write(context, value)?.into()
        }
        _ => return Err(mistyped("the guest tried to write to a list that the host gave as a plain value")),
    };
    Ok(lend(context, result)?.0)
}

pub(super) fn execute(context: &mut Context, [function, arguments, count, ..]: [u64; 6]) -> Result<u64> {
    let function = operand(context, function)?;
    let result = call(context, function.value(), arguments, count)?;
    Ok(lend(context, result)?.0)
}

/// A negative length means one value.
pub(super) fn from_typed(context: &mut Context, [address, type_name, length, ..]: [u64; 6]) -> Result<u64> {
    let pointer = typed(context, address, type_name, length)?;
    Ok(lend(context, pointer.into())?.0)
}

/// Returns the address behind what [`from_typed`] made. Any other value is copied to `room`, if there is any.
pub(super) fn as_typed(context: &mut Context, [value, room, type_name, length, ..]: [u64; 6]) -> Result<u64> {
    let value = operand(context, value)?;
    match value.value() {
        Value::Pointer(pointer) => return Ok(pointer.address().0),
        value if room != 0 => {
            let pointer = typed(context, room, type_name, length)?;
            let value = plain(context, value, &pointer)?;
            pointer.write(context, value)?;
        }
        _ => {}
    }
    Ok(room)
}

pub(super) fn operand(context: &Context, pointer: u64) -> Result<Shared> {
    shared(context, Pointer(pointer)).ok_or_else(|| context.trap(TrapKind::BadHandle))
}

pub(super) fn read_name(context: &Context, name: u64) -> Result<String> {
    let bytes = context.memory().read_string(name, MAX_NAME_LENGTH).ok().flatten();
    let name = bytes.and_then(|bytes| String::from_utf8(bytes).ok());
    name.ok_or_else(|| {
        mistyped(format_args!("the guest's name is not UTF-8 of less than {MAX_NAME_LENGTH} bytes"))
    })
}

fn one_argument(context: &mut Context, value: u64) -> Result<Value> {
    Ok(read_arguments(context, value, 1)?.pop().unwrap_or_default())
}

fn call(context: &mut Context, function: &Value, arguments: u64, count: u64) -> Result<Value> {
    let arguments = read_arguments(context, arguments, count)?;
    match function {
        Value::Callback(callback) => callback.call(context, &arguments),
        Value::Packed(function) => function.call(context, &arguments[..]),
        _ => Err(mistyped("the guest tried to call a polyglot value that is no `Callback`")),
    }
}

fn length(value: &Value) -> Option<usize> {
    match value {
        Value::Object(object) => object.0.length(),
        Value::List(values) => Some(values.len()),
        Value::Bytes(bytes) => Some(bytes.len()),
        Value::Pointer(pointer) => pointer.length().map(|length| length as usize),
        _ => None,
    }
}

/// `index` is below the [`length`].
fn element_of(context: &mut Context, array: &Value, index: usize) -> Result<Value> {
    match array {
        Value::Object(object) => object.0.element(context, index),
        Value::List(values) => Ok(values[index].clone()),
        Value::Bytes(bytes) => Ok(bytes[index].cast_signed().into()),
        Value::Pointer(pointer) => pointer.at(index as i64)?.read(context),
        _ => Ok(Value::Null),
    }
}

fn typed(context: &Context, address: u64, type_name: u64, length: u64) -> Result<TypedPointer> {
    let pointer =
        TypedPointer::new(Pointer(address), context.module().type_named(&read_name(context, type_name)?)?);
    match u32::try_from(length) {
        Ok(length) => Ok(pointer.with_length(length)),
        Err(_) if length.cast_signed() < 0 => Ok(pointer),
        Err(_) => Err(out_of_range(format_args!("an array of {length} elements does not fit in a guest"))),
    }
}

/// Reads what an object lists, as far as the type of `place` has room for it.
fn plain(context: &mut Context, value: &Value, place: &TypedPointer) -> Result<Value> {
    let Value::Object(object) = value else { return Ok(value.clone()) };
    if let (Some(room), Some(length)) = (place.length(), object.0.length()) {
        let element = |index| {
            let element = object.0.element(context, index)?;
            plain(context, &element, &place.at(index as i64)?)
        };
        return (0..length.min(room as usize)).map(element).collect::<Result<_>>().map(Value::List);
    }
    let (names, mut record) = (place.target().member_names(), crate::Record::new());
    for &name in &names {
        if !matches!(object.0.listed(name), Some(Listed::Readable | Listed::Writable)) {
            return Err(mistyped(format_args!(
                "{} has the member `{name}`, which the host does not list",
                place.target()
            )));
        }
        let member = object.0.get(context, name)?;
        record.set(name, plain(context, &member, &place.member(name)?)?);
    }
    Ok(if names.is_empty() { value.clone() } else { record.into() })
}

/// 7 to 10 are the integers from `int8_t` up, 11 is `float`, 12 is `double`, 13 is `bool`, and 14 is the size
/// of a string. A real number comes as the bits of a `double`.
fn as_primitive(value: &Value, primitive: u64) -> Option<u64> {
    let (integer, real) = match value {
        Value::Bool(value) => return (primitive == 13).then_some((*value).into()),
        Value::Text(text) => return (primitive == 14).then(|| text.chars().count() as u64),
        Value::Enum(enumerator) => return as_primitive(&enumerator.value().into(), primitive),
        &Value::Integer(integer) => {
            (Some(integer), Some(integer as f64).filter(|&real| real as i128 == integer))
        }
        &Value::Float(real) => (Some(real as i128).filter(|&integer| integer as f64 == real), Some(real)),
        _ => return None,
    };
    match primitive {
        7..=10 => integer
            .filter(|integer| matches!(integer >> ((8 << (primitive - 7)) - 1), 0 | -1))
            .map(|it| it as u64),
        11 => real.filter(|&real| f64::from(real as f32) == real || real.is_nan()).map(f64::to_bits),
        12 => real.map(f64::to_bits),
        _ => None,
    }
}
