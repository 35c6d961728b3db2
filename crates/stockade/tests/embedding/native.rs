//! Granted functions of the host's own C library.

use stockade::{Compiler, Isolate, Module, NativeGrant, Result};

use crate::assert_fails_with;
use crate::values::{call, shown};

const SOURCE: &str = "
    #include <stddef.h>
    double frexp(double, int *);
    float fmaf(float, float, float);
    long atol(const char *);
    void swab(const void *, void *, long);
    int exponent(double x) { int result; double (*volatile indirect)(double, int *) = frexp; indirect(x, &result); return result; }
    float fused(float a, float b, float c) { return fmaf(a, b, c); }
    long number(const char *text) { return atol(text); }
    void swap(const void *from, void *to, long size) { swab(from, to, size); }";

const GRANTS: [&str; 4] = [
    "libm.so.6:double frexp(double x, int exponent[1])",
    "libm.so.6:float fmaf(float, float, float);",
    "libc.so.6: long int atol(const char *text)",
    "libc.so.6:void swab(const uint8_t from[size], uint8_t to[size], ssize_t size)",
];

fn granted(grants: &[&str]) -> Result<Isolate> {
    let compiler =
        Compiler::new().stream("guest.c", SOURCE.as_bytes(), None)?.flag("-fno-builtin").as_library();
    let module = Module::new(
        ["frexp", "fmaf", "atol", "swab"].into_iter().fold(compiler, Compiler::import).compile()?,
    )?;
    // SAFETY: these functions touch only the buffers that their prototypes state.
    let grant =
        |builder: stockade::IsolateBuilder, text: &&str| Ok(unsafe { builder.allow_native(&text.parse()?) });
    grants.iter().try_fold(Isolate::builder(&module), grant).and_then(stockade::IsolateBuilder::build)
}

#[test]
fn numbers_strings_and_buffers_cross() {
    let isolate = &mut granted(&GRANTS).unwrap();
    assert_eq!(shown(isolate, "exponent", (8.0,)), "4");
    assert_eq!(shown(isolate, "fused", (2, 3, 0.5)), "6.5");
    assert_eq!(shown(isolate, "number", ("-42",)), "-42");
    let mut swapped = *b"......";
    call(isolate, "swap", ("abcdef", &mut swapped, 4)).unwrap();
    assert_eq!(&swapped, b"badc..");
}

#[test]
fn a_length_or_a_pointer_outside_the_guest_stops_it() {
    for size in [-1, 1 << 31, i64::MAX] {
        assert!(call(&mut granted(&GRANTS).unwrap(), "swap", ("ab", "cd", size)).is_err());
    }
    assert_fails_with(call(&mut granted(&GRANTS).unwrap(), "number", (stockade::Value::Null,)), "no string");
}

#[test]
fn a_grant_states_all_that_is_needed() {
    assert_fails_with(granted(&GRANTS[1..]), "imports `frexp`");
    assert_fails_with(granted(&["libnowhere.so:int f(void)"]), "libnowhere.so");
    assert_fails_with(granted(&["libm.so.6:int nothing_like_it(void)"]), "nothing_like_it");
    for (text, words) in [
        ("int f(void)", "LIBRARY:PROTOTYPE"),
        ("a.so:f", "looks like"),
        ("a.so:int (int)", "name the function"),
        ("a.so:int f(char *)", "needs a length"),
        ("a.so:int f(int values[])", "needs a length"),
        ("a.so:int f(char *const text)", "needs a length"),
        ("a.so:int f(char a[n], double n)", "neither a number nor an integer parameter"),
        ("a.so:char *f(void)", "cannot give the guest a pointer"),
        ("a.so:int f(const char *, ...)", "cannot read"),
        ("a.so:int f(struct point p)", "cannot read"),
        ("a.so:int f(long double x)", "cannot read"),
        ("a.so:int f(int, int, int, int, int, int, int)", "at most six"),
    ] {
        assert_fails_with(text.parse::<NativeGrant>(), words);
    }
}
