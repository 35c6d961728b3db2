//! Compiling with options.

use std::ffi::{c_char, c_uint, c_void};

use stockade::{Checks, Event, Image, Module, Result};

use crate::abi::{Array, Data, Out, Text, c_string};
use crate::error::{Status, catching, create, free, guard};

pub type LineFunction = extern "C" fn(data: *mut c_void, line: *const c_char);

/// The steps that describe a compile. They are kept, because Rust's compiler serves only once.
#[derive(Default)]
pub struct Compiler(Vec<Result<Box<Step>>>);

type Step = dyn Fn(Inner) -> Result<Inner>;
type Inner = stockade::Compiler<'static>;

impl Compiler {
    fn compile(&self) -> Result<Image> {
        let start = Inner::new().as_library_without_main();
        let apply = |compiler, step: &Result<Box<Step>>| step.as_ref().map_err(Clone::clone)?(compiler);
        self.0.iter().try_fold(start, apply)?.compile_if_needed()
    }
}

fn add<F: Fn(Inner) -> Result<Inner> + 'static>(
    compiler: Option<&mut Compiler>,
    step: impl FnOnce() -> Result<F>,
) {
    if let Some(Compiler(steps)) = compiler {
        steps.push(catching(step).map(|step| Box::new(step) as _));
    }
}

fn add_named(compiler: Option<&mut Compiler>, name: Option<Text>, step: fn(Inner, String) -> Inner) {
    add(compiler, || {
        let name = required!(name).str()?.to_owned();
        Ok(move |compiler| Ok(step(compiler, name.clone())))
    });
}

fn add_plain(compiler: Option<&mut Compiler>, step: impl Fn(Inner) -> Inner + 'static) {
    add(compiler, || Ok(move |compiler| Ok(step(compiler))));
}

#[unsafe(no_mangle)]
extern "C" fn stockade_compiler_new() -> Box<Compiler> {
    Box::default()
}

#[unsafe(no_mangle)]
extern "C" fn stockade_compiler_free(compiler: Option<Box<Compiler>>) {
    free(compiler);
}

#[unsafe(no_mangle)]
extern "C" fn stockade_compiler_file(compiler: Option<&mut Compiler>, path: Option<Text>) {
    add(compiler, || {
        let path = required!(path).os_str().to_owned();
        Ok(move |compiler: Inner| compiler.file(&path))
    });
}

#[unsafe(no_mangle)]
extern "C" fn stockade_compiler_bytes(
    compiler: Option<&mut Compiler>,
    name: Option<Text>,
    bytes: Array<u8>,
    length: usize,
) {
    add(compiler, || {
        let (name, bytes) = (required!(name).os_str().to_owned(), bytes.slice(length)?.to_vec());
        Ok(move |compiler: Inner| compiler.stream(&name, &bytes[..], None))
    });
}

#[unsafe(no_mangle)]
extern "C" fn stockade_compiler_flag(compiler: Option<&mut Compiler>, flag: Option<Text>) {
    add(compiler, || {
        let flag = required!(flag).os_str().to_owned();
        Ok(move |compiler: Inner| Ok(compiler.flag(&flag)))
    });
}

#[unsafe(no_mangle)]
extern "C" fn stockade_compiler_optimisation_level(compiler: Option<&mut Compiler>, level: c_uint) {
    add_plain(compiler, move |compiler| compiler.optimisation_level(level.try_into().unwrap_or(u8::MAX)));
}

#[unsafe(no_mangle)]
extern "C" fn stockade_compiler_processor(compiler: Option<&mut Compiler>, name: Option<Text>) {
    add_named(compiler, name, Inner::processor);
}

#[unsafe(no_mangle)]
extern "C" fn stockade_compiler_edition(compiler: Option<&mut Compiler>, name: Option<Text>) {
    add_named(compiler, name, Inner::edition);
}

#[unsafe(no_mangle)]
extern "C" fn stockade_compiler_entry_function(compiler: Option<&mut Compiler>, name: Option<Text>) {
    add_named(compiler, name, Inner::entry_function);
}

#[unsafe(no_mangle)]
extern "C" fn stockade_compiler_export(compiler: Option<&mut Compiler>, name: Option<Text>) {
    add_named(compiler, name, Inner::export);
}

#[unsafe(no_mangle)]
extern "C" fn stockade_compiler_import(compiler: Option<&mut Compiler>, name: Option<Text>) {
    add_named(compiler, name, Inner::import);
}

#[unsafe(no_mangle)]
extern "C" fn stockade_compiler_as_library(compiler: Option<&mut Compiler>) {
    add_plain(compiler, Inner::as_library);
}

#[unsafe(no_mangle)]
extern "C" fn stockade_compiler_checked(compiler: Option<&mut Compiler>, lists_leaks: bool) {
    add_plain(compiler, move |compiler| compiler.checks(Checks::of(true, lists_leaks)));
}

#[unsafe(no_mangle)]
extern "C" fn stockade_compiler_for_debugging(compiler: Option<&mut Compiler>) {
    add_plain(compiler, Inner::for_debugging);
}

#[unsafe(no_mangle)]
extern "C" fn stockade_compiler_without_cache(compiler: Option<&mut Compiler>) {
    add_plain(compiler, Inner::without_cache);
}

#[unsafe(no_mangle)]
extern "C" fn stockade_compiler_on_warning(
    compiler: Option<&mut Compiler>,
    function: Option<LineFunction>,
    data: Data,
) {
    add(compiler, || {
        let function = required!(function);
        let observer = move |event: Event| {
            if let Event::Warning(warning) = event {
                function(data.get(), c_string(warning).as_ptr());
            }
        };
        Ok(move |compiler: Inner| Ok(compiler.on_event(observer)))
    });
}

#[unsafe(no_mangle)]
extern "C" fn stockade_compiler_load(
    compiler: Option<&Compiler>,
    result: Option<Out<Option<Box<Module>>>>,
) -> Status {
    create(result, || Module::new(required!(compiler).compile()?))
}

#[unsafe(no_mangle)]
extern "C" fn stockade_compiler_write(compiler: Option<&Compiler>, path: Option<Text>) -> Status {
    guard(|| {
        let path = required!(path);
        required!(compiler).compile()?.write(path.os_str())
    })
}
