//! Host functions whose values are converted by the guest's types.

use std::sync::{Arc, Mutex};

use stockade::{Callback, Error, Isolate, Record, TypedPointer, Value};

use crate::values::{call, shown};
use crate::{assert_fails_with, library, start};

const SOURCE: &str = r#"
    #include <stdlib.h>
    #include <string.h>
    void sort(int *values, size_t count, int (*compare)(const int *, const int *)) {
        qsort(values, count, sizeof *values, (int (*)(const void *, const void *))compare);
    }
    int (*stored)(int);
    void *store(int (*function)(int)) { return stored = function; }
    int run(int x) { return stored(x); }
    int joined(const char *(*name)(int)) { const char *a = name(1), *b = name(22); return 10 * strlen(a) + strlen(b); }
    int emit(int (*write)(const char *data, int size)) { return write("a\0b", 3); }
    long double nested(long double x, double (*host)(void)) { return x + host(); }"#;

fn increment() -> Callback {
    Callback::new(|_, arguments| Ok((arguments[0].clone().to::<i64>()? + 1).into()))
}

#[test]
fn a_callback_reads_through_typed_pointers() {
    let descending = Callback::new(|context, arguments| {
        let read = |index: usize| arguments[index].clone().to::<TypedPointer>()?.read(context)?.to::<i32>();
        Ok((read(1)? - read(0)?).into())
    });
    let mut values = [2, 3, 1];
    call(&mut start(&library(SOURCE)), "sort", (&mut values, 3, descending)).unwrap();
    assert_eq!(values, [3, 2, 1]);
}

#[test]
fn a_callback_lives_as_long_as_a_clone_or_its_place_in_the_guest() {
    let module = library(SOURCE);
    let isolate = &mut start(&module);
    let kept = increment();
    assert_eq!(call(isolate, "store", (&kept,)).unwrap(), call(isolate, "store", (kept.clone(),)).unwrap());
    assert_eq!(shown(isolate, "run", (1,)), "2");

    let first = call(isolate, "store", (increment(),)).unwrap().to().unwrap();
    (0..100).for_each(|_| drop(call(isolate, "store", (increment(),)).unwrap()));
    assert_eq!(isolate.type_of_handle(first), None);
    assert_fails_with(call(isolate, "run", (1,)), "keep a clone");

    isolate.reset().unwrap();
    module.global("stored").unwrap().write(isolate, increment()).unwrap();
    let copy = &mut isolate.snapshot().unwrap().builder().build().unwrap();
    assert_eq!(shown(copy, "run", (5,)), "6");
    assert_fails_with(
        call(copy, "run", (i32::MAX,)),
        "the result of a callback: 2147483648 does not fit in int",
    );
}

#[test]
fn strings_cross_a_callback_both_ways() {
    let isolate = &mut start(&library(SOURCE));
    let name = Callback::new(|_, arguments| Ok(arguments[0].to_string().into()));
    assert_eq!(shown(isolate, "joined", (name,)), "12");
    let write = Callback::new(|context, arguments| {
        let data: TypedPointer = arguments[0].clone().to()?;
        Ok((data.bytes(context, arguments[1].clone().to()?)? == b"a\0b").into())
    });
    assert_eq!(shown(isolate, "emit", (write.keeping_pointers(),)), "1");
}

#[test]
fn calls_nest_and_errors_come_out_whole() {
    let isolate = &mut start(&library(SOURCE));
    let inner =
        Callback::new(|context, _| call(context, "nested", (0.25, Callback::new(|_, _| Ok(1.into())))));
    assert_eq!(shown(isolate, "nested", (10, inner)), "11.25");
    let failing = Callback::new(|_, _| Err(Error::Callback(Arc::new(std::fmt::Error))));
    let outcome = call(isolate, "nested", (0, failing));
    assert!(matches!(outcome, Err(Error::Callback(cause)) if cause.is::<std::fmt::Error>()));
}

#[test]
fn an_import_is_converted_by_its_declaration() {
    let module = library(
        "struct size { long width, height, depth; };
         struct size measure(const char *name, struct size limit);
         long volume(void) { struct size it = measure(\"box\", (struct size){1, 2, 3}); return it.width * it.height * it.depth; }",
    );
    let seen = Arc::new(Mutex::new(String::new()));
    let sink = Arc::clone(&seen);
    let measure = Callback::new(move |_, arguments| {
        *sink.lock().unwrap() = Value::List(arguments.into()).to_string();
        Ok(Record::new().with("width", 2).with("height", 3).with("depth", 4).into())
    });
    let isolate = &mut Isolate::builder(&module).import_callback("measure", &measure).build().unwrap();
    assert_eq!(shown(isolate, "volume", ()), "24");
    assert_eq!(*seen.lock().unwrap(), r#"["box", {width: 1, height: 2, depth: 3}]"#);
}

#[test]
fn an_undescribed_import_takes_a_prototype() {
    let compiler = stockade::Compiler::new().stream(
        "guest.c",
        &b"int next(int); int run(void) { return next(1); }"[..],
        None,
    );
    let module =
        stockade::Module::new(compiler.unwrap().flag("-g0").as_library().compile().unwrap()).unwrap();
    assert_fails_with(
        Isolate::builder(&module).import_callback("next", &increment()).build(),
        "no debug information",
    );
    let next = increment().with_prototype("int next(int)").unwrap();
    let isolate = &mut Isolate::builder(&module).import_callback("next", &next).build().unwrap();
    assert_eq!(crate::call::<(), i32>(isolate, "run", ()).unwrap(), 2);
}
