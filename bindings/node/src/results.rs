//! From the guest's values to JavaScript's.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::atomic::{AtomicU32, Ordering};

use stockade::types::{Kind, TypeId};
use stockade::{Pointer, Result, Step, Type, TypedPointer, Value};

use crate::arguments::type_of_part;
use crate::calls::Callable;
use crate::js::{Env, Js};
use crate::session::Session;
use crate::{kept, library};

pub const MAX_SAFE_INTEGER: u64 = (1 << 53) - 1;

/// Small numbers for types, by which generated code checks a pointer. No two libraries have one in common.
#[derive(Default)]
pub struct TypeNumbers(RefCell<HashMap<TypeId, (Type, u32)>>);

impl TypeNumbers {
    pub fn of(&self, ty: &Type) -> f64 {
        static NUMBERS: AtomicU32 = AtomicU32::new(0);
        let mut known = self.0.borrow_mut();
        if let Some(&(_, number)) = known.get(&ty.id()) {
            return number.into();
        }
        let same = known.values().find(|(other, _)| other == ty).map(|&(_, number)| number);
        let number = same.unwrap_or_else(|| NUMBERS.fetch_add(1, Ordering::Relaxed));
        known.insert(ty.id(), (ty.clone(), number));
        number.into()
    }
}

/// An integer is a BigInt if `ty` has 64 bits or more, or if it has no type and a number would lose digits.
#[inline]
pub fn to_js<'a>(session: &Rc<Session>, env: Env<'a>, value: &Value, ty: Option<TypeId>) -> Result<Js<'a>> {
    match *value {
        Value::Integer(value) => integer(session, env, value, ty),
        Value::Float(value) => env.number(value),
        _ => other(session, env, value, ty),
    }
}

pub fn pointer<'a>(session: &Session, env: Env<'a>, pointer: TypedPointer) -> Result<Js<'a>> {
    let maker =
        if matches!(pointer.target().kind(), Kind::Function(_)) { "functionPointer" } else { "pointer" };
    let address = env.bigint(false, pointer.address().0.into())?;
    // A bit-field has no address that the guest could use.
    let number =
        env.number(if pointer.is_bit_field() { -1.0 } else { session.type_numbers.of(pointer.target()) })?;
    session.host(env)?.invoke(maker, &[env.external(Rc::new(pointer))?, address, number])
}

#[inline]
fn integer<'a>(session: &Session, env: Env<'a>, value: i128, ty: Option<TypeId>) -> Result<Js<'a>> {
    let is_wide = ty.is_some_and(|ty| session.module.debug_info()[ty].size >= 8);
    if is_wide || value.unsigned_abs() > MAX_SAFE_INTEGER.into() {
        env.bigint(value < 0, value.unsigned_abs())
    } else {
        i32::try_from(value).map_or_else(|_| env.number(value as i64 as f64), |small| env.int32(small))
    }
}

fn other<'a>(session: &Rc<Session>, env: Env<'a>, value: &Value, ty: Option<TypeId>) -> Result<Js<'a>> {
    let debug = session.module.debug_info();
    let part = |value, ty: Option<TypeId>, step| {
        to_js(session, env, value, ty.and_then(|ty| type_of_part(debug, ty, &step)))
    };
    let untyped =
        |address: Pointer| pointer(session, env, TypedPointer::new(address, Type::new(debug, TypeId::VOID)));
    match value {
        Value::Integer(_) | Value::Float(_) => to_js(session, env, value, ty),
        Value::Void => env.undefined(),
        Value::Null => env.null(),
        Value::Bool(value) => env.boolean(*value),
        Value::Huge(value) => env.bigint(false, *value),
        Value::Complex(real, imaginary) => env.list([env.number(*real), env.number(*imaginary)]),
        Value::Text(text) => env.string(text),
        Value::Bytes(bytes) => env.buffer(bytes),
        Value::Enum(enumerator) => integer(session, env, enumerator.value(), Some(enumerator.ty().id())),
        Value::List(values) => env.list(values.iter().map(|value| part(value, ty, Step::Index(0)))),
        Value::Record(record) => {
            let ty = record.ty().map(Type::id);
            env.object(
                record.members().map(|(name, value)| (name, part(value, ty, Step::Member(name.into())))),
            )
        }
        Value::Tensor(tensor) => {
            let numbers = |numbers: &[u64]| env.list(numbers.iter().map(|&number| env.number(number as f64)));
            env.object([
                ("dtype", env.string(&tensor.layout.element.to_string())),
                ("shape", numbers(&tensor.layout.shape)),
                ("strides", tensor.layout.strides.as_deref().map_or_else(|| env.null(), numbers)),
                ("data", to_js(session, env, &tensor.data, None)),
            ])
        }
        Value::Pointer(typed) => pointer(session, env, typed.clone()),
        Value::Handle(handle) => untyped(handle.pointer()),
        Value::Callback(_) | Value::Object(_) => kept::original(session, env, value),
        Value::Packed(function) => library::function(session, env, Callable::Packed(function.clone())),
    }
}
