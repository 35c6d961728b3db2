//! Packed functions, from C, C++ and Rust.

use std::sync::{Arc, Mutex};

use stockade::{
    Arguments, Callback, Context, Error, Isolate, Module, Number, Object, PackedFunction, Result, Tensor,
    TensorLayout, Value,
};

use crate::values::{call, shown};
use crate::{assert_fails_with, library, library_named, start};

const SOURCE: &str = r#"
    #include <stockade/packed.h>
    #define PACKED(name) static int name(void *self, const stockade_value *in, int32_t count, stockade_value *out)
    PACKED(stale) { *out = stockade_integer(-1); return 0; }
    PACKED(echo) { *out = stockade_retain(in[0]); return 0; }
    PACKED(apply) { return stockade_call(in[0], in + 1, count - 1, out); }
    PACKED(by_name) { return stockade_call_named(stockade_as_string(in).data, in + 1, count - 1, out); }
    PACKED(constant) { *out = stockade_integer((long)self); return 0; }
    int released;
    static void count_release(void *self) { released++; }
    PACKED(make) { *out = stockade_function(constant, (void *)in[0].integer, count_release); return 0; }
    PACKED(forge) { *out = stockade_tagged(in[0].integer, in[1].integer); out->short_length = 200; return 0; }
    PACKED(fail) { return count ? 3 : stockade_raise("ValueError", "bad \033[2J%d", 7); }
    PACKED(forge_tensor) {
        static int64_t shape[1], strides[1];
        static stockade_tensor tensor = {shape, 1, 0, 1, {0, 64, 1}, shape, strides};
        shape[0] = in[0].integer, strides[0] = in[1].integer;
        return *out = stockade_tensor_view(&tensor), 0;
    }
    STOCKADE_REGISTER("echo", stale);
    STOCKADE_REGISTER("apply", apply);
    STOCKADE_REGISTER("echo", echo);
    STOCKADE_REGISTER("by_name", by_name);
    STOCKADE_REGISTER("make", make);
    STOCKADE_REGISTER("forge", forge);
    STOCKADE_REGISTER("fail", fail);
    STOCKADE_REGISTER("forge_tensor", forge_tensor);
    int add(const char *name, long value, bool override) {
        stockade_value function = stockade_function(constant, (void *)value, count_release);
        int id = stockade_register(name, function, override);
        return stockade_release(function), id;
    }
    int take_away(const char *name, bool by_none) { return by_none ? stockade_register(name, stockade_none(), true) : stockade_remove(name); }
    const char *error(void) { return stockade_error_message(stockade_take_error()); }
    long __stockade_service_packed_register(const char *, size_t, long, long, void **);
    long add_forged(long address) { void *old; return __stockade_service_packed_register("forged", 6, address, 1, &old); }"#;

const NAMES: [&str; 7] = ["echo", "apply", "by_name", "make", "forge", "fail", "forge_tensor"];

fn packed(context: &mut Context, name: &str, arguments: impl Arguments) -> Result<Value> {
    context.packed(name).unwrap().call(context, arguments)
}

fn with_host(module: &Module, name: &str, function: &Callback) -> Isolate {
    Isolate::builder(module).packed(name, function).build().unwrap()
}

#[test]
fn ids_are_dense_and_stable() {
    let told = Arc::new(Mutex::new(Vec::new()));
    let sink = Arc::clone(&told);
    let builder = Isolate::builder(&library(SOURCE));
    let isolate = &mut builder
        .on_registration(move |id, name| sink.lock().unwrap().push(format!("{id} {name}")))
        .build()
        .unwrap();
    assert_eq!(told.lock().unwrap()[..4], ["0 echo", "1 apply", "0 echo", "2 by_name"]);
    assert_eq!(isolate.packed_names(), NAMES);
    assert_eq!((isolate.packed("other"), isolate.packed_by_id(7)), (None, None));

    assert_eq!(shown(isolate, "add", ("late", 1, false)), "7");
    let late = isolate.packed_by_id(7).unwrap();
    assert_eq!(shown(isolate, "add", ("late", 2, false)), "-1");
    assert!(shown(isolate, "error", ()).contains("the name is taken"));
    assert_eq!(late.call(isolate, ()).unwrap(), 1.into());
    assert_eq!(shown(isolate, "add", ("late", 3, true)), "7");
    for by_none in [false, true] {
        assert_eq!(shown(isolate, "take_away", ("late", by_none)), "-1");
        assert!(shown(isolate, "error", ()).contains("remove"));
    }
    assert_eq!(late.call(isolate, ()).unwrap(), 3.into());
    assert_eq!(isolate.module().global("released").unwrap().read(isolate).unwrap(), 2.into());
    for name in ["", "two\nlines", &"x".repeat(1025)] {
        assert_eq!(shown(isolate, "add", (name, 0, false)), "-1");
    }
    assert_eq!(told.lock().unwrap().last().unwrap(), "7 late");
}

#[test]
fn each_kind_of_value_crosses_both_ways() {
    let identity = Callback::new(|_, arguments| Ok(arguments[0].clone()));
    let isolate = &mut with_host(&library(SOURCE), "host.echo", &identity);
    let values = [
        Value::Null,
        true.into(),
        i64::MIN.into(),
        (-0.5).into(),
        "".into(),
        "with\0NUL".into(),
        "long ".repeat(50_000).into(),
        b"\0\xff"[..].into(),
        Tensor::new(&[2, 3], &[1_i16, 2, 3, 4, 5, 6]).into(),
        isolate.handle(7).into(),
        Object::opaque(7).into(),
        identity.clone().into(),
    ];
    for value in values {
        assert_eq!(packed(isolate, "echo", (&value,)).unwrap(), value);
        assert_eq!(packed(isolate, "by_name", ("host.echo", &value)).unwrap(), value);
    }
    assert_fails_with(
        packed(isolate, "echo", (u64::MAX,)),
        "echo: argument 1: the integer 18446744073709551615 does not fit",
    );
    assert_fails_with(
        packed(isolate, "by_name", ("host.other",)),
        "KeyError: there is no packed function `host.other`",
    );

    let mut column = Tensor::new(&[6], &[1_i32, 2, 3, 4, 5, 6]);
    column.layout = TensorLayout { element: i32::ELEMENT, shape: vec![2], strides: Some(vec![3]) };
    assert_eq!(column.to_vec::<i32>(isolate).unwrap(), [1, 4]);
    assert_eq!(packed(isolate, "echo", (&column,)).unwrap(), Tensor::new(&[2], &[1, 4]).into());
    column.layout.shape[0] = 3;
    assert_fails_with(packed(isolate, "echo", (&column,)), "its shape needs 28");
}

#[test]
fn functions_are_values_and_are_released() {
    let isolate = &mut start(&library(SOURCE));
    let five: PackedFunction = packed(isolate, "make", (5,)).unwrap().to().unwrap();
    (0..100).for_each(|number| drop(packed(isolate, "make", (number,)).unwrap()));
    assert!(isolate.module().global("released").unwrap().read(isolate).unwrap().to::<i32>().unwrap() > 80);
    assert_eq!(packed(isolate, "apply", (&five,)).unwrap(), 5.into());

    let token = Arc::new(());
    let held = Arc::clone(&token);
    let count = Callback::new(move |_, _| Ok(Arc::strong_count(&held).into()));
    assert_eq!(packed(isolate, "apply", (count,)).unwrap(), 2.into());
    assert_eq!(Arc::strong_count(&token), 1);
}

#[test]
fn errors_leave_the_isolate_running() {
    let failing = Callback::new(|_, _| Err(Error::Callback(Arc::new(std::fmt::Error))));
    let isolate = &mut with_host(&library(SOURCE), "host.fail", &failing);
    let Err(Error::Raised { kind, message }) = packed(isolate, "fail", ()) else { panic!() };
    assert!(kind == "ValueError" && message.ends_with("[2J7") && !message.contains('\x1b'), "{message}");
    assert_fails_with(packed(isolate, "fail", (1,)), "failed with status 3");
    let outcome = packed(isolate, "by_name", ("host.fail",));
    assert!(matches!(outcome, Err(Error::Callback(cause)) if cause.is::<std::fmt::Error>()));
    assert_eq!(packed(isolate, "echo", (1,)).unwrap(), 1.into());
    let twice = Isolate::builder(isolate.module()).packed("f", &failing).packed("f", &failing);
    assert_fails_with(twice.build(), "given twice");
}

#[test]
fn nothing_of_the_guests_is_trusted() {
    let isolate = &mut start(&library(SOURCE));
    for tag in [-1, 5, 7, 8, 9, 11, 12, 64, 65, 66, 67, 68, 70, 1000] {
        assert!(packed(isolate, "forge", (tag, 8)).is_err(), "tag {tag}");
        isolate.reset().unwrap();
    }
    assert!(packed(isolate, "forge", (4, 0x1234_0000_1000_i64)).is_err());
    for (length, stride) in [(-1, 1), (2, -1), (i64::MAX, i64::MAX), (1 << 28, 1)] {
        assert!(packed(isolate, "forge_tensor", (length, stride)).is_err());
    }
    let endless: Tensor = packed(isolate, "forge_tensor", (i64::MAX, 0)).unwrap().to().unwrap();
    assert!(endless.to_vec::<i64>(isolate).is_err());
    call(isolate, "add_forged", (8,)).unwrap();
    assert!(matches!(packed(isolate, "forged", ()), Err(Error::Trap(_))));
}

#[test]
fn snapshots_and_resets_keep_the_table_right() {
    let isolate = &mut start(&library(SOURCE));
    call(isolate, "add", ("early", 1, false)).unwrap();
    let before: PackedFunction = packed(isolate, "make", (5,)).unwrap().to().unwrap();
    let snapshot = isolate.snapshot().unwrap();
    call(isolate, "add", ("late", 2, false)).unwrap();
    call(isolate, "add", ("early", 3, true)).unwrap();
    let (early, late) = (isolate.packed("early").unwrap(), isolate.packed("late").unwrap());
    let after: PackedFunction = packed(isolate, "make", (6,)).unwrap().to().unwrap();
    isolate.reset().unwrap();
    for isolate in [isolate, &mut snapshot.builder().build().unwrap()] {
        assert_eq!(
            (early.call(isolate, ()).unwrap(), before.call(isolate, ()).unwrap()),
            (1.into(), 5.into())
        );
        assert_eq!(shown(isolate, "add", ("other", 4, false)), late.id().unwrap().to_string());
        assert_fails_with(late.call(isolate, ()), "this isolate has no");
        assert_fails_with(after.call(isolate, ()), "from before a reset");
    }
}

/// Each of these guests registers the same functions.
fn check_language(module: &Module) {
    let double = Callback::new(|_, arguments| Ok((2 * arguments[0].clone().to::<i64>()?).into()));
    let isolate = &mut with_host(module, "host.double", &double);
    assert_eq!(packed(isolate, "repeat", ("ab", 2)).unwrap(), "abab".into());
    assert_eq!(packed(isolate, "count", (1, "two", 3.0)).unwrap(), 3.into());
    let add_two: PackedFunction = packed(isolate, "adder", (2,)).unwrap().to().unwrap();
    assert_eq!(add_two.call(isolate, (3,)).unwrap(), 5.into());
    assert_eq!(packed(isolate, "ask", (21,)).unwrap(), 42.into());
    assert!(matches!(packed(isolate, "ask", ("text",)), Err(Error::Signature(_))));
    assert_fails_with(packed(isolate, "repeat", (1, 2)), "TypeError");
    assert_fails_with(packed(isolate, "repeat", ("a",)), "TypeError");
    assert_fails_with(packed(isolate, "explode", ()), "RuntimeError: boom");
    assert_eq!(packed(isolate, "count", ()).unwrap(), 0.into());
}

#[test]
fn cxx_registers_lambdas() {
    let source = r#"
        #include <stockade/packed.h>
        using namespace stockade;
        static std::string repeat(std::string_view text, unsigned char times) { std::string all; while (times--) all += text; return all; }
        STOCKADE_REGISTER("repeat", repeat);
        STOCKADE_REGISTER("count", [](Arguments all) { return all.size(); });
        STOCKADE_REGISTER("adder", [](int first) { return Function([first](int second) { return first + second; }); });
        STOCKADE_REGISTER("ask", [](Value value) { return Function::find("host.double")(value).as<int>(); });
        STOCKADE_REGISTER("explode", [] { throw std::runtime_error("boom"); });"#;
    let module = library_named("guest.cpp", source);
    check_language(&module);
    assert_fails_with(packed(&mut start(&module), "repeat", ("a", 256)), "256 does not fit");
}

#[test]
fn rust_registers_closures() {
    let source = r#"
        use stockade_guest::{Value, find, register};
        register!("repeat", |arguments| Ok(arguments.text(0)?.repeat(arguments.integer(1)?.try_into()?)));
        register!("count", |arguments| Ok(arguments.len() as i64));
        register!("adder", |arguments| {
            let first = arguments.integer(0)?;
            Ok(Value::function(move |more| Ok(first + more.integer(0)?)))
        });
        register!("ask", |arguments| find("host.double").unwrap().call(arguments));
        register!("explode", |_| -> stockade_guest::Result<()> { panic!("boom") });"#;
    check_language(&library_named("guest.rs", source));
}

#[test]
fn a_program_has_a_table_too() {
    let source = format!(
        "{SOURCE} int main(void) {{ stockade_value in[] = {{stockade_c_string(\"host.length\"), stockade_c_string(\"four\")}}, out;
         return stockade_call_named(\"by_name\", in, 2, &out) ?: out.integer; }}"
    );
    let image =
        stockade::Compiler::new().stream("guest.c", source.as_bytes(), None).unwrap().compile().unwrap();
    let length = Callback::new(|_, arguments| Ok(arguments[0].clone().to::<String>()?.len().into()));
    assert_eq!(with_host(&Module::new(image).unwrap(), "host.length", &length).run(&["guest"]).unwrap(), 4);
}

#[test]
fn a_tvm_kernel_is_found_by_its_export() {
    let source = r#"
        #include <stdint.h>
        typedef struct { int32_t type_index, padding; int64_t value; } Any;
        void TVMFFIErrorSetRaisedFromCStrParts(const char *, const char **, int32_t);
        int __tvm_ffi_negate(void *self, const Any *in, int32_t count, Any *out) {
            if (count == 1) return *out = (Any){1, 0, -in->value}, 0;
            return TVMFFIErrorSetRaisedFromCStrParts("TypeError", (const char *[]){"one ", 0, "argument"}, 3), -1;
        }"#;
    let isolate = &mut start(&library(source));
    assert_eq!(packed(isolate, "negate", (4,)).unwrap(), (-4).into());
    assert_fails_with(packed(isolate, "negate", ()), "TypeError: one argument");
}
