//! Host objects, through the headers that have Sulong's names.

use std::sync::{Arc, Mutex};

use stockade::{
    Callback, Context, Error, HostObject, Isolate, Listed, Module, Object, Record, Result, TrapKind,
    TypedPointer, Value,
};

use crate::values::{call, shown};
use crate::{assert_fails_with, fault_of, library, library_named, start};

/// Valid as C and as C++.
const SOURCE: &str = r#"
    #include <graalvm/llvm/handles.h>
    #include <graalvm/llvm/polyglot.h>
    #include <string.h>
    #include <wchar.h>
    void *get(void *object, const char *name) { return polyglot_get_member(object, name); }
    void put(void *object, const char *name, double value) { polyglot_put_member(object, name, value); }
    void *invoke(void *object, const char *name) { return polyglot_invoke(object, name, -1, 2.5f, "text", (bool)1, object); }
    void *invoke_bare(void *object, const char *name) { return polyglot_invoke(object, name); }
    int has(void *object, const char *name) { return polyglot_has_member(object, name); }
    int peek(void *object) { return *(volatile int *)object; }
    long sum(void *array) {
        long sum = 0;
        for (int index = 0; index < (int)polyglot_get_array_size(array); index++) sum += polyglot_as_i32(polyglot_get_array_element(array, index));
        return sum;
    }
    void set(void *array, int index) { polyglot_set_array_element(array, index, 9); }
    int fits(const char *name) {
        void *value = polyglot_import(name);
        return polyglot_fits_in_i8(value) + 10 * polyglot_fits_in_i32(value) + 100 * polyglot_fits_in_float(value);
    }
    int narrow(const char *name) { return polyglot_as_i8(polyglot_import(name)); }
    int cast_and_call(void) { return ((int (*)(int, double))polyglot_import("add"))(5, 3.5); }
    int execute(void) { return polyglot_as_i32(polyglot_execute(polyglot_import("add"), 5, 3.5)); }
    void *evaluate(void) { return polyglot_eval("js", "1"); }
    int strings(void) {
        void *text = polyglot_from_string((const char *)L"é😀!", POLYGLOT_WCHAR_ENCODING);
        char narrow[5];
        polyglot_export("text", text);
        return polyglot_get_string_size(text) == 3 && polyglot_as_string(text, narrow, 5, "UTF-8") == 2 && !strcmp(narrow, "é") &&
               polyglot_as_string(text, narrow, 5, "ascii") == 3 && !strcmp(narrow, "??!");
    }
    static void *kept;
    void keep(void *value) { kept = create_handle(value); }
    void *recall(void) { return resolve_handle(kept); }
    int let_go(void) { return release_handle(kept), is_handle(kept); }
    int outlives(int others, bool keeps) {
        void *value = polyglot_from_double(0.5);
        if (keeps) create_handle(value);
        while (others--) polyglot_from_i32(others);
        return is_handle(value);
    }
    struct point { int x; double y; };
    POLYGLOT_DECLARE_STRUCT(point)
    static struct point points[2] = {{1, 2}, {3, 4}};
    void *share(void) { return polyglot_from_point_array(points, 2); }
    int round_trip(void) { return polyglot_as_point(polyglot_from_point(points + 1)) == points + 1; }
    double view(const char *name, bool writes) {
        struct point *point = polyglot_as_point(polyglot_import(name));
        if (writes) *(volatile int *)&point->x = 0;
        return point->x + point->y;
    }
    int second(void *array) { return polyglot_as_i32_array(array)[1]; }"#;

#[derive(Default)]
struct Account(Mutex<(f64, Vec<i32>)>);

impl HostObject for Account {
    fn listed(&self, name: &str) -> Option<Listed> {
        [
            ("y", Listed::Writable),
            ("x", Listed::Readable),
            ("owner", Listed::Readable),
            ("describe", Listed::Method),
        ]
        .into_iter()
        .find_map(|(listed, access)| (listed == name).then_some(access))
    }

    fn get(&self, _: &mut Context, name: &str) -> Result<Value> {
        Ok(match name {
            "x" => 7.into(),
            "y" => self.0.lock().unwrap().0.into(),
            _ => Object::opaque(name.to_owned()).into(),
        })
    }

    fn set(&self, _: &mut Context, _: &str, value: Value) -> Result<()> {
        value.to().map(|value| self.0.lock().unwrap().0 = value)
    }

    fn invoke(&self, _: &mut Context, _: &str, arguments: &[Value]) -> Result<Value> {
        Ok(Value::List(arguments.into()).to_string().into())
    }

    fn length(&self) -> Option<usize> {
        Some(self.0.lock().unwrap().1.len())
    }

    fn element(&self, _: &mut Context, index: usize) -> Result<Value> {
        Ok(self.0.lock().unwrap().1[index].into())
    }

    fn set_element(&self, _: &mut Context, index: usize, value: Value) -> Result<()> {
        value.to().map(|value| self.0.lock().unwrap().1[index] = value)
    }
}

fn account() -> Object {
    Object::new(Account(Mutex::new((0.0, vec![1, 2, 3]))))
}

fn with_value(module: &Module, name: &str, value: impl Into<Value>) -> Isolate {
    Isolate::builder(module).polyglot_value(name, value).build().unwrap()
}

#[test]
fn listed_members_elements_and_methods_work_from_c_and_cxx() {
    for name in ["guest.c", "guest.cpp"] {
        let (isolate, account) = (&mut start(&library_named(name, SOURCE)), &account());
        call(isolate, "put", (account, "y", 1.5)).unwrap();
        assert_eq!(shown(isolate, "get", (account, "y")), "1.5");
        assert_eq!(
            call(isolate, "invoke", (account, "describe")).unwrap(),
            r#"[-1, 2.5, "text", true, <host object>]"#.into()
        );
        assert_eq!(call(isolate, "invoke_bare", (account, "describe")).unwrap(), "[]".into());
        call(isolate, "set", (account, 1)).unwrap();
        assert_eq!(
            (shown(isolate, "sum", (account,)), shown(isolate, "second", (account,))),
            ("13".into(), "9".into())
        );
        assert_eq!(
            (shown(isolate, "has", (account, "x")), shown(isolate, "has", (account, "secret"))),
            ("1".into(), "0".into())
        );
    }
}

#[test]
fn all_else_is_out_of_reach() {
    let (isolate, account) = (&mut start(&library(SOURCE)), &account());
    let owner = call(isolate, "get", (account, "owner")).unwrap();
    type Attempt<'a> = &'a dyn Fn(&mut Context) -> Result<Value>;
    let attempts: [(Attempt, &str); 8] = [
        (&|context| call(context, "get", (account, "secret")), "tried to read the member `secret`"),
        (&|context| call(context, "put", (account, "x", 1)), "tried to write"),
        (&|context| call(context, "invoke", (account, "y")), "tried to call"),
        (&|context| call(context, "get", (&owner, "x")), "does not list"),
        (&|context| call(context, "get", (context.handle(1), "x")), "does not list"),
        (&|context| call(context, "sum", (&owner,)), "for an array"),
        (&|context| call(context, "set", (account, 3)), "element 3 among 3"),
        (&|context| call(context, "set", (account, -1)), "element -1 among 3"),
    ];
    for (attempt, words) in attempts {
        assert_fails_with(attempt(isolate), words);
        isolate.reset().unwrap();
    }
    assert!(matches!(call(isolate, "peek", (account,)), Err(Error::Trap(_))));
    let foreign = start(isolate.module()).handle(1);
    for pointer in [foreign.pointer(), stockade::Pointer(16 << 20), stockade::Pointer::NULL] {
        isolate.reset().unwrap();
        assert_eq!(fault_of(call(isolate, "get", (pointer, "x"))), TrapKind::BadHandle);
    }
}

#[test]
fn numbers_and_strings_convert_without_loss() {
    let module = library(SOURCE);
    for (value, fits) in [
        (Value::from(-128), 111),
        (128.into(), 110),
        (2.0.into(), 111),
        (0.1.into(), 0),
        (16_777_217.into(), 10),
        ("1".into(), 0),
    ] {
        assert_eq!(call(&mut with_value(&module, "it", value), "fits", ("it",)).unwrap(), fits.into());
    }
    let isolate = &mut with_value(&module, "it", 128);
    assert_eq!(
        (shown(isolate, "strings", ()), isolate.polyglot_value("text")),
        ("1".into(), Some("é😀!".into()))
    );
    assert_fails_with(call(isolate, "narrow", ("it",)), "does not fit");
}

#[test]
fn a_callable_value_is_a_function_pointer() {
    let module = library(SOURCE);
    let add = Callback::new(|_, arguments| {
        Ok(((arguments[0].clone().to::<f64>()? + arguments[1].clone().to::<f64>()?) as i32).into())
    });
    let isolate = &mut with_value(&module, "add", add.clone().with_prototype("int (int, double)").unwrap());
    assert_eq!(
        (shown(isolate, "cast_and_call", ()), shown(isolate, "execute", ())),
        ("8".into(), "8".into())
    );
    assert_fails_with(call(isolate, "evaluate", ()), "abort");
    assert_eq!(
        fault_of(call(&mut with_value(&module, "add", add), "cast_and_call", ())),
        TrapKind::BadFunctionPointer
    );
    let evaluate = Callback::new(|_, arguments| Ok(arguments[0].clone()));
    assert_eq!(shown(&mut with_value(&module, "polyglot_eval", evaluate), "evaluate", ()), r#""js""#);
}

#[test]
fn handles_live_until_released() {
    let isolate = &mut start(&library(SOURCE));
    let token = Arc::new(());
    let object = Object::opaque(Arc::clone(&token));
    call(isolate, "keep", (&object,)).unwrap();
    assert_eq!(shown(isolate, "let_go", ()), "1");
    assert_eq!(call(isolate, "recall", ()).unwrap(), object.clone().into());
    assert!(isolate.release_object(&object) && !isolate.release_object(&object));
    drop(object);
    assert_eq!(Arc::strong_count(&token), 1);
    assert_eq!(fault_of(call(isolate, "recall", ())), TrapKind::BadHandle);

    isolate.reset().unwrap();
    for (others, keeps, is_live) in [(1000, false, 1), (1 << 16, false, 0), (1 << 16, true, 1)] {
        assert_eq!(call(isolate, "outlives", (others, keeps)).unwrap(), is_live.into());
    }
}

#[test]
fn declared_structs_cross_with_their_types() {
    let builder = Isolate::builder(&library(SOURCE))
        .polyglot_value("record", Record::new().with("x", 1).with("y", 0.5));
    let isolate = &mut builder.polyglot_value("object", account()).build().unwrap();
    let points: TypedPointer = call(isolate, "share", ()).unwrap().to().unwrap();
    assert_eq!(points.read(isolate).unwrap().to_string(), "[{x: 1, y: 2.0}, {x: 3, y: 4.0}]");
    assert_eq!(shown(isolate, "round_trip", ()), "1");
    assert_eq!(
        (shown(isolate, "view", ("record", false)), shown(isolate, "view", ("object", false))),
        ("1.5".into(), "7.0".into())
    );
    assert!(matches!(call(isolate, "view", ("object", true)), Err(Error::Trap(_))));
}

#[test]
fn an_isolate_from_a_snapshot_imports_its_own_values() {
    let first = &mut with_value(&library(SOURCE), "it", 1);
    assert_eq!(shown(first, "narrow", ("it",)), "1");
    let second = &mut first.snapshot().unwrap().builder().polyglot_value("it", 2).build().unwrap();
    assert_eq!(shown(second, "narrow", ("it",)), "2");
}
