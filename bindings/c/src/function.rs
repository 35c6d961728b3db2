//! Calls in both directions whose values are converted by the guest's types, and packed functions.

use std::ffi::c_void;

use stockade::{Callback, Context, DynamicFunction, Error, Module, PackedFunction, Result, TypedPointer};

use crate::abi::{Array, Data, Out, Text};
use crate::error::{Status, create, free, guard, offer, outcome, produce};
use crate::isolate::Isolate;
use crate::source::Arguments;
use crate::value::Value;

pub type HostFunction = extern "C" fn(
    isolate: &Isolate,
    data: *mut c_void,
    arguments: *const Value,
    count: usize,
    result: &mut Value,
) -> Status;

#[derive(Clone)]
pub enum Function {
    Export(DynamicFunction),
    Pointer(TypedPointer),
    Packed(PackedFunction),
    Host(Callback),
}

impl Function {
    pub fn callback(&self) -> Result<&Callback> {
        let Self::Host(callback) = self else {
            return Err(Error::Signature(
                "this needs a function of the host's, from stockade_function_new".into(),
            ));
        };
        Ok(callback)
    }

    #[inline]
    fn call(&self, context: &mut Context, values: &[Value]) -> Result<stockade::Value> {
        let arguments = Arguments::new(values);
        match self {
            Self::Export(function) => function.call(context, arguments),
            Self::Pointer(pointer) => pointer.function(context)?.call(context, arguments),
            Self::Packed(function) => function.call(context, arguments),
            Self::Host(callback) => {
                let copies: Vec<_> = values.iter().map(stockade::Value::of).collect::<Result<_>>()?;
                callback.call(context, &copies)
            }
        }
    }
}

/// Lends `arguments` to a function of the host's, and copies its result.
pub fn call_host(
    function: HostFunction,
    data: Data,
    context: &mut Context,
    arguments: &[stockade::Value],
) -> Result<stockade::Value> {
    let mut storage = Default::default();
    let arguments: Vec<_> =
        arguments.iter().map(|value| Value::stored(value.clone(), &mut storage)).collect();
    let mut result = Value::default();
    let status =
        function(&Isolate::lent(context), data.get(), arguments.as_ptr(), arguments.len(), &mut result);
    outcome(status).and_then(|()| stockade::Value::of(&result))
}

#[inline]
fn call(
    isolate: Option<&Isolate>,
    arguments: Array<Value>,
    count: usize,
    result: Option<Out<Value>>,
    call: impl FnOnce(&mut Context, &[Value]) -> Result<stockade::Value>,
) -> Status {
    offer(result, || {
        required!(isolate).enter(|context| call(context, arguments.slice(count)?)).map(Value::owning)
    })
}

#[unsafe(no_mangle)]
extern "C" fn stockade_call(
    isolate: Option<&Isolate>,
    name: Option<Text>,
    arguments: Array<Value>,
    count: usize,
    result: Option<Out<Value>>,
) -> Status {
    call(isolate, arguments, count, result, |context, arguments| {
        Function::Export(context.module().function(required!(name).str()?)?).call(context, arguments)
    })
}

#[unsafe(no_mangle)]
extern "C" fn stockade_function_call(
    isolate: Option<&Isolate>,
    function: Option<&Function>,
    arguments: Array<Value>,
    count: usize,
    result: Option<Out<Value>>,
) -> Status {
    call(isolate, arguments, count, result, |context, arguments| required!(function).call(context, arguments))
}

#[unsafe(no_mangle)]
extern "C" fn stockade_function_find(
    module: Option<&Module>,
    name: Option<Text>,
    result: Option<Out<Option<Box<Function>>>>,
) -> Status {
    create(result, || required!(module).function(required!(name).str()?).map(Function::Export))
}

#[unsafe(no_mangle)]
extern "C" fn stockade_function_new(function: Option<HostFunction>, data: Data) -> Option<Box<Function>> {
    let function = function?;
    Some(Box::new(Function::Host(Callback::new(move |context, arguments| {
        call_host(function, data, context, arguments)
    }))))
}

#[unsafe(no_mangle)]
extern "C" fn stockade_function_free(function: Option<Box<Function>>) {
    free(function);
}

#[unsafe(no_mangle)]
extern "C" fn stockade_function_keep_pointers(function: Option<&mut Function>) -> Status {
    guard(|| {
        let function = required!(function);
        *function = match &*function {
            Function::Export(export) => Function::Export(export.clone().keeping_pointers()),
            other => Function::Host(other.callback()?.clone().keeping_pointers()),
        };
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn stockade_function_set_prototype(
    function: Option<&mut Function>,
    prototype: Option<Text>,
) -> Status {
    guard(|| {
        let function = required!(function);
        *function = Function::Host(function.callback()?.clone().with_prototype(required!(prototype).str()?)?);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn stockade_packed_names(isolate: Option<&Isolate>, result: Option<Out<Value>>) -> Status {
    produce(result, || required!(isolate).enter(|context| Ok(Value::list(context.packed_names()))))
}

#[unsafe(no_mangle)]
extern "C" fn stockade_packed_find(
    isolate: Option<&Isolate>,
    name: Option<Text>,
    result: Option<Out<Option<Box<Function>>>>,
) -> Status {
    let find = |context: &mut Context| Ok(context.packed(required!(name).str()?));
    produce(result, || Ok(required!(isolate).enter(find)?.map(Function::Packed).map(Box::new)))
}

#[unsafe(no_mangle)]
extern "C" fn stockade_packed_by_id(
    isolate: Option<&Isolate>,
    id: u32,
    result: Option<Out<Option<Box<Function>>>>,
) -> Status {
    let find = |context: &mut Context| Ok(context.packed_by_id(id));
    produce(result, || Ok(required!(isolate).enter(find)?.map(Function::Packed).map(Box::new)))
}
