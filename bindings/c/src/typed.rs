//! Calls in both directions whose types the host states once, in a prototype.

use std::ffi::c_void;

use stockade::{Context, Pointer, Result, WordExport};

use crate::abi::{Array, Data, Out, Text};
use crate::builder::{Builder, change};
use crate::error::{Status, create, free, offer, outcome, produce};
use crate::isolate::Isolate;

/// C's union of all that fits a register.
pub type Word = u64;
pub type Export = WordExport;
pub type TypedFunction =
    extern "C" fn(isolate: &Isolate, data: *mut c_void, arguments: *const Word, result: &mut Word) -> Status;

fn closure(function: TypedFunction, data: Data) -> impl Fn(&mut Context, &[Word]) -> Result<Word> {
    move |context, arguments| {
        let mut result = 0;
        outcome(function(&Isolate::lent(context), data.get(), arguments.as_ptr(), &mut result))
            .map(|()| result)
    }
}

#[unsafe(no_mangle)]
extern "C" fn stockade_export_find(
    isolate: Option<&Isolate>,
    prototype: Option<Text>,
    result: Option<Out<Option<Box<Export>>>>,
) -> Status {
    create(result, || required!(isolate).enter(|context| context.word_export(required!(prototype).str()?)))
}

#[unsafe(no_mangle)]
extern "C" fn stockade_export_at(
    isolate: Option<&Isolate>,
    pointer: Pointer,
    prototype: Option<Text>,
    result: Option<Out<Option<Box<Export>>>>,
) -> Status {
    create(result, || {
        required!(isolate)
            .enter(|context| context.word_function_pointer(pointer, required!(prototype).str()?))
    })
}

#[unsafe(no_mangle)]
extern "C" fn stockade_export_free(function: Option<Box<Export>>) {
    free(function);
}

#[unsafe(no_mangle)]
extern "C" fn stockade_export_call(
    isolate: Option<&Isolate>,
    function: Option<&Export>,
    arguments: Array<Word>,
    count: usize,
    result: Option<Out<Word>>,
) -> Status {
    offer(result, || {
        let (function, arguments) = (required!(function), arguments.slice(count)?);
        required!(isolate).enter(|context| function.call(context, arguments))
    })
}

#[unsafe(no_mangle)]
extern "C" fn stockade_builder_import_typed(
    builder: Option<&mut Builder>,
    prototype: Option<Text>,
    function: Option<TypedFunction>,
    data: Data,
) {
    change(builder, |builder| {
        Ok(builder.word_import(required!(prototype).str()?, closure(required!(function), data)))
    });
}

#[unsafe(no_mangle)]
extern "C" fn stockade_handle_callback(
    isolate: Option<&Isolate>,
    prototype: Option<Text>,
    function: Option<TypedFunction>,
    data: Data,
    result: Option<Out<Pointer>>,
) -> Status {
    produce(result, || {
        let (prototype, closure) = (required!(prototype), closure(required!(function), data));
        required!(isolate).enter(|context| Ok(context.word_callback(prototype.str()?, closure)?.pointer()))
    })
}
