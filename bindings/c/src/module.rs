//! Loading a module, and what it says about itself.

use std::ffi::c_char;

use stockade::{Error, Module, Pointer};

use crate::abi::{Out, Text};
use crate::error::{Status, create, free, produce};
use crate::value::Value;

#[unsafe(no_mangle)]
extern "C" fn stockade_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

#[unsafe(no_mangle)]
extern "C" fn stockade_module_load(path: Option<Text>, result: Option<Out<Option<Box<Module>>>>) -> Status {
    create(result, || Module::load(required!(path).os_str()))
}

#[unsafe(no_mangle)]
extern "C" fn stockade_module_load_measured(
    path: Option<Text>,
    measurement: Option<Text>,
    result: Option<Out<Option<Box<Module>>>>,
) -> Status {
    create(result, || {
        Module::load_measured(required!(path).os_str(), &required!(measurement).str()?.parse()?)
    })
}

#[unsafe(no_mangle)]
extern "C" fn stockade_module_free(module: Option<Box<Module>>) {
    free(module);
}

#[unsafe(no_mangle)]
extern "C" fn stockade_module_is_library(module: Option<&Module>) -> bool {
    module.is_some_and(Module::is_library)
}

#[unsafe(no_mangle)]
extern "C" fn stockade_module_measurement(module: Option<&Module>, result: Option<Out<Value>>) -> Status {
    produce(result, || Ok(Value::owning(required!(module).measurement().to_string())))
}

#[unsafe(no_mangle)]
extern "C" fn stockade_module_exports(module: Option<&Module>, result: Option<Out<Value>>) -> Status {
    produce(result, || Ok(Value::list(required!(module).exports())))
}

#[unsafe(no_mangle)]
extern "C" fn stockade_module_imports(module: Option<&Module>, result: Option<Out<Value>>) -> Status {
    produce(result, || Ok(Value::list(required!(module).imports())))
}

#[unsafe(no_mangle)]
extern "C" fn stockade_module_constant(
    module: Option<&Module>,
    name: Option<Text>,
    result: Option<Out<Value>>,
) -> Status {
    produce(result, || {
        let name = required!(name);
        let unknown =
            || Error::Signature(format!("the guest has no constant {:?}; check its spelling", name.os_str()));
        required!(module).constant(name.str()?).map(Value::owning).ok_or_else(unknown)
    })
}

#[unsafe(no_mangle)]
extern "C" fn stockade_module_global(
    module: Option<&Module>,
    name: Option<Text>,
    result: Option<Out<Pointer>>,
) -> Status {
    produce(result, || Ok(required!(module).global(required!(name).str()?)?.address()))
}
