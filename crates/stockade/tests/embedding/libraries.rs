//! How libraries are built and measured, what they print, and how they fail.

use stockade::{Access, Capture, Compiler, Error, Input, Isolate, Module, Output, Pointer};

use crate::{assert_fails_with, call, library, library_named, start};

const PRINTER: &str = r#"
    #include <assert.h>
    #include <stdio.h>
    #include <stdlib.h>
    void greet(int x) { printf("%d,", x); }
    void complain(void) { fputs("long ago\n", stderr); }
    void crash(void) { abort(); }
    void insist(int x) { assert(x > 0); }
    int next(void) { return getchar(); }
    int first_of(const char *path) { FILE *file = fopen(path, "r"); return file ? fgetc(file) : -2; }
"#;

fn message_of(outcome: stockade::Result<()>) -> Option<String> {
    let Err(Error::Trap(trap)) = outcome else { panic!("{outcome:?}") };
    trap.message().map(str::to_owned)
}

fn quiet(module: &Module) -> Isolate {
    Isolate::builder(module).stderr(Output::Discard).build().unwrap()
}

#[test]
fn output_has_arrived_when_a_call_returns() {
    let output = Capture::new(100);
    let mut isolate =
        Isolate::builder(&library(PRINTER)).stdout(Output::Capture(output.clone())).build().unwrap();
    let mut thread = isolate.thread().unwrap();
    for number in 0..3 {
        call::<_, ()>(&mut isolate, "greet", (number,)).unwrap();
        assert_eq!(output.take(), format!("{number},").as_bytes());
        call::<_, ()>(&mut thread, "greet", (-1,)).unwrap();
        assert_eq!(output.take(), b"-1,");
    }
}

#[test]
fn input_is_empty_unless_given_and_files_can_be_in_memory() {
    let module = library(PRINTER);
    assert_eq!(call::<_, i32>(&mut start(&module), "next", ()).unwrap(), -1);
    let builder = Isolate::builder(&module).stdin(Input::Bytes(b"x".as_slice().into()));
    let mut isolate = builder.file("/data/a", b"A".as_slice(), Access::ReadOnly).build().unwrap();
    assert_eq!(call::<_, i32>(&mut isolate, "next", ()).unwrap(), i32::from(b'x'));
    for (path, first) in [(c"/data/a", 65), (c"/data/b", -2)] {
        let path = isolate.copy_in(path.to_bytes_with_nul()).unwrap();
        assert_eq!(call::<(Pointer,), i32>(&mut isolate, "first_of", (path,)).unwrap(), first);
    }
}

#[test]
fn an_abort_has_the_message_of_its_own_call_only() {
    let mut isolate = quiet(&library(PRINTER));
    assert!(message_of(call(&mut isolate, "insist", (0,))).unwrap().contains("x > 0"));
    isolate.reset().unwrap();
    call::<_, ()>(&mut isolate, "complain", ()).unwrap();
    assert_eq!(message_of(call(&mut isolate, "crash", ())), None);
}

#[test]
fn an_uncaught_exception_arrives_with_its_message() {
    let source = r#"
        #include <stdexcept>
        extern "C" void fail() { throw std::out_of_range("no such \x1b row"); }
        int mangled(int x) { return x; }"#;
    let mut isolate = quiet(&library_named("guest.cpp", source));
    assert_fails_with(isolate.export::<(i32,), i32>("mangled"), "`_Z7mangledi`");
    let message = message_of(call(&mut isolate, "fail", ())).unwrap();
    assert!(message.starts_with("uncaught exception of type std::out_of_range: no such "), "{message}");
    assert!(message.ends_with(" row") && !message.contains('\x1b'));
}

#[test]
fn a_rust_panic_arrives_with_its_message() {
    let source = r#"
        #[unsafe(no_mangle)] pub extern "C" fn fail(x: i32) { panic!("bad number {x}") }
        #[unsafe(no_mangle)] pub extern "C-unwind" fn unwind(x: i32) { panic!("bad number {x}") }
        #[unsafe(no_mangle)] pub extern "C" fn or_zero(x: Option<&u8>) -> u8 { x.map_or(0, |x| *x) }"#;
    let mut isolate = quiet(&library_named("guest.rs", source));
    assert_eq!(call::<_, u8>(&mut isolate, "or_zero", (Pointer::NULL,)).unwrap(), 0);
    for name in ["fail", "unwind"] {
        let message = message_of(call(&mut isolate, name, (7,))).unwrap();
        assert!(message.starts_with("panicked at ") && message.ends_with(": bad number 7"), "{message}");
        isolate.reset().unwrap();
    }
}

#[test]
fn main_decides_between_a_program_and_a_library_however_it_is_spelled() {
    for (source, is_library) in [
        ("// Not int main(void).\nint one(void) { return 1; }", true),
        ("#define START main\nint START(void) { return 0; }", false),
    ] {
        let compiler = Compiler::new().stream("guest.c", source.as_bytes(), None).unwrap();
        let module = Module::new(compiler.as_library_without_main().compile().unwrap()).unwrap();
        assert_eq!(module.is_library(), is_library);
        assert_eq!(start(&module).run(&["guest"]).is_err(), is_library);
        assert_eq!(start(&module).malloc(1).is_ok(), is_library);
    }
}

#[test]
fn builds_are_reproducible_and_each_change_shows_in_the_measurement() {
    let build = |source: &str| {
        let compiler = Compiler::new().stream("guest.c", source.as_bytes(), None).unwrap();
        compiler.as_library().without_cache().compile().unwrap()
    };
    let source =
        "int limit = 5; struct box { int low; }; int get(struct box *box) { return box->low + limit; }";
    let measurement = build(source).measurement();
    assert_eq!(Module::new(build(source)).unwrap().measurement(), measurement);
    for (old, new) in [("= 5", "= 6"), ("+ limit", "- limit"), ("low", "top")] {
        assert_ne!(build(&source.replace(old, new)).measurement(), measurement, "{new}");
    }
}
