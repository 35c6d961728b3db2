//! Values converted by the guest's types.

use stockade::{Arguments, Context, Error, Pointer, Record, Result, TypedPointer, Value};

use crate::{assert_fails_with, library, library_named, start};

pub fn call(context: &mut Context, name: &str, arguments: impl Arguments) -> Result<Value> {
    context.module().function(name)?.call(context, arguments)
}

#[track_caller]
pub fn shown(context: &mut Context, name: &str, arguments: impl Arguments) -> String {
    call(context, name, arguments).unwrap_or_else(|error| panic!("{error}")).to_string()
}

const NUMBERS: &str = "
    #include <complex.h>
    #include <stdint.h>
    #include <stdio.h>
    #define SAME(type, name) type name(type value) { return value; }
    SAME(int8_t, i8) SAME(uint8_t, u8) SAME(int16_t, i16) SAME(uint16_t, u16) SAME(int32_t, i32) SAME(uint32_t, u32)
    SAME(int64_t, i64) SAME(uint64_t, u64) SAME(__int128, i128) SAME(unsigned __int128, u128) SAME(_Bool, truth)
    SAME(float, single) SAME(_Float16, half) SAME(__float128, quad) SAME(char, letter)
    long widen(int8_t a, int16_t b, const char *unused) { return a + b; }
    long double halve(int before, long double x) { printf(\"%s\", before ? \"\\n\" : \"\"); return x / 2; }
    int is_odd(long double x) { return (uint64_t)x & 1; }
    long double complex conjugate(long double complex z) { return conjl(z); }
    float complex square(float complex z) { return z * z; }
    struct wrapped { long double x; } wrap(double x) { return (struct wrapped){x}; }
    enum level { LOW = -1, HIGH = 7 };
    enum level next(enum level level) { return level == LOW ? HIGH : level + 1; }";

#[test]
fn an_integer_fits_or_is_refused() {
    let isolate = &mut start(&library(NUMBERS));
    for bits in [8, 16, 32, 64] {
        for (name, least, most) in [
            (format!("i{bits}"), -1 << (bits - 1), (1 << (bits - 1)) - 1),
            (format!("u{bits}"), 0, (1 << bits) - 1),
        ] {
            for fitting in [least, most, 0_i128] {
                assert_eq!(call(isolate, &name, (fitting,)).unwrap(), fitting.into());
            }
            for outside in [least - 1, most + 1] {
                assert!(
                    matches!(call(isolate, &name, (outside,)), Err(Error::Range(_))),
                    "{name}({outside})"
                );
            }
        }
    }
    assert_eq!(call(isolate, "i128", (i128::MIN,)).unwrap(), i128::MIN.into());
    assert_eq!(call(isolate, "u128", (u128::MAX,)).unwrap(), Value::Huge(u128::MAX));
    assert_fails_with(call(isolate, "i128", (u128::MAX,)), "does not fit in __int128");
    assert_fails_with(call(isolate, "u128", (-1,)), "does not fit");
    assert_fails_with(call(isolate, "truth", (2,)), "does not fit");
    assert_fails_with(
        call(isolate, "i32", (1.0,)),
        "i32: argument 1 (value): expected int32_t, found the number 1.0",
    );
    assert_fails_with(call(isolate, "i32", (1, 2)), "`int32_t i32(int32_t value)` takes 1 argument, not 2");
    assert_eq!(shown(isolate, "truth", (true,)), "true");
    assert_eq!(shown(isolate, "letter", ("A",)), "65");
    assert_eq!(shown(isolate, "widen", (-1, -2, "")), "-3");
}

#[test]
fn real_and_complex_numbers_of_each_width() {
    let isolate = &mut start(&library(NUMBERS));
    for name in ["single", "half", "quad"] {
        assert_eq!(shown(isolate, name, (-1.5,)), "-1.5");
        assert_eq!(shown(isolate, name, (3,)), "3.0");
    }
    assert_fails_with(call(isolate, "single", (1e300,)), "does not fit in float");
    assert_eq!(shown(isolate, "single", (f64::INFINITY,)), "inf");
    // Flushing the output is a second call, which must not disturb the result.
    for prints in [0, 1] {
        assert_eq!(shown(isolate, "halve", (prints, 5.0)), "2.5");
    }
    assert_eq!(shown(isolate, "is_odd", (u64::MAX,)), "1");
    assert_eq!(shown(isolate, "conjugate", (Value::Complex(1.0, 2.0),)), "1.0-2.0i");
    assert_eq!(shown(isolate, "square", (Value::Complex(1.0, 2.0),)), "-3.0+4.0i");
    assert_eq!(shown(isolate, "wrap", (0.25,)), "{x: 0.25}");
}

#[test]
fn enums_go_by_name_or_by_number() {
    let isolate = &mut start(&library(NUMBERS));
    assert_eq!(shown(isolate, "next", ("LOW",)), "HIGH");
    assert_eq!(shown(isolate, "next", (-2,)), "LOW");
    assert_eq!(shown(isolate, "next", (7,)), "8");
    assert_fails_with(call(isolate, "next", ("MIDDLE",)), "has no enumerator `MIDDLE`; it has LOW, HIGH");
}

const POINTERS: &str = r#"
    #include <stdarg.h>
    #include <stdio.h>
    #include <stdlib.h>
    #include <string.h>
    #include <sys/uio.h>
    #include <wchar.h>
    size_t length(const char *text) { return text ? strlen(text) : 99; }
    size_t wide_length(const wchar_t *text) { return wcslen(text); }
    const char *after(const char *text, int letter) { return strchr(text, letter); }
    char *inside(char *text) { return text + 1; }
    const char *at(long address) { return (const char *)address; }
    const char *latin(void) { return "caf\xe9"; }
    long parse(const char *text, char **end) { return strtol(text, end, 10); }
    void add_to(int *to, const int *from, size_t count) { while (count--) to[count] += from[count]; }
    int are_same(void *a, const void *b) { return a == b; }
    void fill(unsigned char *bytes, size_t size) { memset(bytes, 7, size); }
    size_t total(const char **words) { return *words ? strlen(*words) + total(words + 1) : 0; }
    void scatter(const struct iovec *parts, int count) { while (count--) memset(parts[count].iov_base, 'a' + count, parts[count].iov_len); }
    struct node { int value; struct node *next; };
    int sum(const struct node *node) { return node ? node->value + sum(node->next) : 0; }
    void bump(struct node *nodes, int count) { while (count--) nodes[count].value++; }
    int open_node(struct node **out) { *out = calloc(1, sizeof **out); return (*out)->value = 5; }
    struct span { const short *data; size_t size; };
    int last(struct span span) { return span.data[span.size - 1]; }
    int format(char *out, size_t size, const char *format, ...) {
        va_list more; va_start(more, format); return vsnprintf(out, size, format, more);
    }
    int scan(const char *text, const char *format, ...) { va_list more; va_start(more, format); return vsscanf(text, format, more); }"#;

#[test]
fn strings_go_both_ways() {
    let isolate = &mut start(&library(POINTERS));
    assert_eq!(shown(isolate, "length", ("naïve",)), "6");
    assert_eq!(shown(isolate, "length", (Value::Null,)), "99");
    assert_eq!(shown(isolate, "length", ("x".repeat(1 << 20),)), "1048576");
    assert_eq!(shown(isolate, "wide_length", ("naïve",)), "5");
    assert_eq!(shown(isolate, "after", ("one two", b' ')), r#"" two""#);
    assert_eq!(shown(isolate, "after", ("one", b' ')), "null");
    assert_eq!(shown(isolate, "inside", ("one",)), r#""ne""#);
    assert_eq!(call(isolate, "latin", ()).unwrap(), Value::Bytes(b"caf\xe9".into()));
    assert_eq!(shown(isolate, "total", (&[Some("a"), Some("bcd"), None],)), "4");
    assert_fails_with(call(isolate, "length", ("a\0b",)), "would cut it short");
    assert_fails_with(call(isolate, "length", (5,)), "expected const char *, found the integer 5");
    assert!(matches!(call(isolate, "at", (8,)), Err(Error::Memory(_))));
    assert_eq!(shown(isolate, "length", ("",)), "0");
}

#[test]
fn writes_come_back() {
    let isolate = &mut start(&library(POINTERS));
    let mut numbers = [1, 2, 3];
    call(isolate, "add_to", (&mut numbers, &[10, 20, 30], 3)).unwrap();
    assert_eq!(numbers, [11, 22, 33]);
    assert_fails_with(
        call(isolate, "add_to", (&mut [1.0_f32], &[1], 1)),
        "expected int *, found a buffer of float32",
    );
    assert_fails_with(call(isolate, "add_to", (&mut [1_i64], &[1], 1)), "a buffer of int64");

    let mut end = Value::Null;
    assert_eq!(shown(isolate, "parse", ("12 apples", &mut end)), "12");
    assert_eq!(end, " apples".into());

    let mut nodes = Value::List(vec![Record::new().with("value", 1).into(), Record::new().into()]);
    call(isolate, "bump", (&mut nodes, 2)).unwrap();
    assert_eq!(nodes.to_string(), "[{value: 2, next: null}, {value: 1, next: null}]");
    let mut node = Record::new();
    call(isolate, "bump", (&mut node, 1)).unwrap();
    assert_eq!(node.to_string(), "{value: 1, next: null}");

    let part = |size: usize| Record::new().with("iov_base", &vec![0; size][..]).with("iov_len", size).into();
    let mut parts = Value::List(vec![part(1), part(2)]);
    call(isolate, "scatter", (&mut parts, 2)).unwrap();
    assert_eq!(parts.to_string(), r#"[{iov_base: b"a", iov_len: 1}, {iov_base: b"bb", iov_len: 2}]"#);
}

#[test]
fn temporaries_are_given_back() {
    let module = library(POINTERS);
    let isolate = &mut stockade::Isolate::builder(&module).max_memory(32 << 20).build().unwrap();
    let mut bytes = vec![0_u8; 4 << 20];
    for _ in 0..20 {
        call(isolate, "fill", (&mut bytes, 4 << 20)).unwrap();
        assert!(call(isolate, "fill", (&mut bytes, -1)).is_err());
    }
    assert_eq!((bytes[0], bytes[bytes.len() - 1]), (7, 7));
    assert_fails_with(call(isolate, "fill", (&mut vec![0_u8; 64 << 20], 1)), "no room");
    let (length, text) = (module.function("length").unwrap(), "x".repeat(60_000));
    assert!((0..200).all(|_| length.call(isolate, (&text,)).unwrap() == 60_000.into()));
}

#[test]
fn what_lives_in_the_guest_is_not_copied() {
    let isolate = &mut start(&library(POINTERS));
    let buffer = isolate.buffer(16).unwrap();
    assert_eq!(shown(isolate, "are_same", (&buffer, buffer.pointer())), "1");
    let mut opened = Value::Null;
    call(isolate, "open_node", (&mut opened,)).unwrap();
    let node: TypedPointer = opened.to().unwrap();
    call(isolate, "bump", (&node, 1)).unwrap();
    assert_eq!(node.member("value").unwrap().read(isolate).unwrap(), 6.into());
    assert_fails_with(
        call(isolate, "add_to", (&node, &node, 1)),
        "expected int *, found a pointer to struct node",
    );

    let other = &mut start(&library(NUMBERS));
    assert_fails_with(node.read(other), "another module");
    assert_fails_with(isolate.module().function("length").unwrap().call(other, ("",)), "another module");
}

#[test]
fn records_nest_through_pointers() {
    let isolate = &mut start(&library(POINTERS));
    let chain = |length| {
        (1..=length)
            .fold(Value::Null, |next, value| Record::new().with("value", value).with("next", next).into())
    };
    assert_eq!(shown(isolate, "sum", (chain(90),)), "4095");
    assert_fails_with(call(isolate, "sum", (chain(300),)), "levels deep");
    let misspelt = Record::new().with("next", Record::new().with("valeu", 1));
    assert_fails_with(
        call(isolate, "sum", (misspelt,)),
        "member next: struct node has no member `valeu`; it has value, next",
    );
    assert_eq!(shown(isolate, "last", (&[1_i16, 2, 3],)), "3");
}

#[test]
fn variadic_arguments_spill_past_the_registers() {
    let isolate = &mut start(&library(POINTERS));
    let character = isolate.module().type_named("char").unwrap();
    let out = isolate.allocate_array(&character, 200).unwrap();
    let mut arguments =
        vec![out.clone().into(), 200.into(), Value::from("%s %lu ".to_owned() + &"%d %.1f ".repeat(10))];
    arguments.extend(["text".into(), u64::MAX.into()]);
    arguments.extend((0..10).flat_map(|number| [(-number).into(), (f64::from(number) + 0.5).into()]));
    call(isolate, "format", &arguments[..]).unwrap();
    let numbers: String = (0..10).map(|number| format!("{} {number}.5 ", -number)).collect();
    assert_eq!(out.text(isolate).unwrap(), format!("text {} {numbers}", u64::MAX));

    let (mut integer, mut real) = (0_i32, 0_f64);
    assert_eq!(shown(isolate, "scan", ("4 2.5", "%d %lf", &mut integer, &mut real)), "2");
    assert_eq!((integer, real), (4, 2.5));
    assert_fails_with(call(isolate, "scan", ("",)), "at least 2 arguments");
}

const RECORDS: &str = r#"
    #include <string.h>
    #define LIMIT (1 << 4)
    #define GREETING "hello"
    #define RATIO 0.5f
    struct flags { unsigned low : 3; int middle : 5; _Bool on : 1; unsigned long long wide : 40; } flags = {1, -2, 1, 3};
    struct flags same_flags(struct flags value) { return value; }
    union number { int whole; _Bool truth; float real; char text[4]; const char *name; };
    union number same_number(union number value) { return value; }
    struct tagged { int kind; union { int whole; struct { short low, high; }; }; char name[6]; int grid[2][2]; };
    struct tagged same_tagged(struct tagged value) { return value; }
    int table[3] = {1, 2, 3};
    const int fixed = 1;
    const char *label = "old";
    size_t label_length(void) { return strlen(label); }
    struct aligned { _Alignas(64) int value; };
    int misalignment(char first, struct aligned value, struct aligned *pointer) { volatile long a = (long)&value, b = (long)pointer; return (a | b) % 64 + value.value; }
    struct enormous { int values[200 << 20]; } *nowhere = (void *)(16 << 20);"#;

#[test]
fn bit_fields_keep_their_neighbours() {
    let module = library(RECORDS);
    let isolate = &mut start(&module);
    assert_eq!(
        shown(isolate, "same_flags", ([7, -16, 1, 1_i64 << 39].map(Value::from),)),
        "{low: 7, middle: -16, on: true, wide: 549755813888}"
    );
    assert_fails_with(
        call(isolate, "same_flags", (Record::new().with("low", 8),)),
        "8 does not fit in 3 bits",
    );
    assert_fails_with(call(isolate, "same_flags", (Record::new().with("middle", 16),)), "5 bits");
    let flags = module.global("flags").unwrap();
    flags.member("middle").unwrap().write(isolate, -9).unwrap();
    assert_eq!(flags.member("middle").unwrap().read(isolate).unwrap(), (-9).into());
    assert_eq!(shown(isolate, "same_flags", (flags,)), "{low: 1, middle: -9, on: true, wide: 3}");
}

#[test]
fn a_union_goes_back_as_it_came() {
    let isolate = &mut start(&library(RECORDS));
    // As a float this is a signalling NaN, and as text it ends early.
    let bits = 0x7f80_0005;
    let number: Record =
        call(isolate, "same_number", (Record::new().with("whole", bits),)).unwrap().to().unwrap();
    let mut again: Record = call(isolate, "same_number", (&number,)).unwrap().to().unwrap();
    assert_eq!(again.get("whole"), Some(&bits.into()));
    again.set("real", 1.0);
    let mut changed: Record = call(isolate, "same_number", (again,)).unwrap().to().unwrap();
    assert_eq!(changed.take::<u32>("whole").unwrap(), 1_f32.to_bits());
    let both = Record::new().with("whole", 1).with("real", 2.0);
    assert_fails_with(call(isolate, "same_number", (both,)), "give only the one that counts");

    let grid = Value::of(&[[1, 2].map(Value::from), [3, 4].map(Value::from)]).unwrap();
    let tagged = Record::new().with("low", 1).with("high", 2).with("name", "abc").with("grid", grid);
    let expected = r#"{kind: 0, whole: 131073, low: 1, high: 2, name: "abc", grid: [[1, 2], [3, 4]]}"#;
    assert_eq!(shown(isolate, "same_tagged", (tagged,)), expected);
    assert_fails_with(
        call(isolate, "same_tagged", (Record::new().with("name", "too long"),)),
        "8 elements do not fit in 6",
    );
}

#[test]
fn globals_and_constants() {
    let module = library(RECORDS);
    let isolate = &mut start(&module);
    let constants = ["LIMIT", "GREETING", "RATIO"].map(|name| module.constant(name).unwrap());
    assert_eq!(constants, [16.into(), "hello".into(), 0.5.into()]);

    let table = module.global("table").unwrap();
    table.at(1).unwrap().write(isolate, 20).unwrap();
    assert_eq!(table.read(isolate).unwrap().to::<[i32; 3]>().unwrap(), [1, 20, 3]);
    assert!(table.at(3).is_err() && table.at(-1).is_err() && table.write(isolate, [0; 4]).is_err());
    assert!(matches!(module.global("fixed").unwrap().write(isolate, 2), Err(Error::Memory(_))));
    assert_fails_with(module.global("same_flags"), "no variable");

    let (label, mut addresses) = (module.global("label").unwrap(), Vec::new());
    for _ in 0..2 {
        label.write(isolate, "renamed").unwrap();
        addresses.push(isolate.read_value::<Pointer>(label.address()).unwrap());
    }
    assert_eq!((shown(isolate, "label_length", ()), addresses[0]), ("7".into(), addresses[1]));

    let aligned = isolate.allocate(&module.type_named("struct aligned").unwrap()).unwrap();
    assert_eq!(shown(isolate, "misalignment", (0, Record::new().with("value", 3), aligned)), "3");
    assert_eq!(shown(isolate, "misalignment", (0, Record::new(), Record::new())), "0");
    let nowhere: TypedPointer = module.global("nowhere").unwrap().read(isolate).unwrap().to().unwrap();
    assert!(nowhere.read(isolate).is_err() && nowhere.at(6).is_err());
}

#[test]
fn cxx_needs_no_extern_c() {
    let source = r#"
        #include <string>
        #include <string_view>
        namespace geo {
        struct Base { int id; };
        struct Box : Base { double side; };
        enum class Unit : unsigned char { Metre, Foot };
        double area(const Box &box, Unit unit) { return box.side * box.side * (unit == Unit::Foot ? 0.09 : 1) + box.id; }
        void grow(Box &box, const double &by) { box.side += by; }
        int id_of(const Base *base) { return base->id; }
        int twice(int x) { return 2 * x; }
        double twice(double x) { return 2 * x; }
        std::string_view tail(std::string_view text) { return text.substr(1); }
        std::string name() { return "x"; }
        }"#;
    let module = library_named("guest.cpp", source);
    let isolate = &mut start(&module);
    let mut shape = Record::new().with("id", 1).with("side", 2);
    call(isolate, "geo::grow", (&mut shape, 1)).unwrap();
    assert_eq!(shown(isolate, "geo::area", (&shape, "Metre")), "10.0");
    let stored = isolate.allocate(&module.type_named("geo::Box").unwrap()).unwrap();
    stored.write(isolate, &shape).unwrap();
    assert_eq!(shown(isolate, "geo::id_of", (stored,)), "1");
    assert_eq!(shown(isolate, "geo::twice(double)", (2,)), "4.0");
    assert_eq!(shown(isolate, "geo::tail", ("a\0bc",)), r#""\0bc""#);
    assert_fails_with(module.function("geo::twice"), "is overloaded");
    assert_fails_with(module.function("geo::name"), "needs a C++ constructor or destructor");
    assert_fails_with(call(isolate, "geo::grow", (Value::Null, 1)), "found null");
}

#[test]
fn rust_enums_options_and_slices() {
    let source = r#"
        #![allow(improper_ctypes_definitions)]
        #[repr(C)] pub enum Shape { Empty, Circle { radius: f64 }, Pair(u8, u8) }
        #[unsafe(no_mangle)] pub extern "C" fn grow(shape: Shape) -> Shape {
            match shape { Shape::Circle { radius } => Shape::Circle { radius: 2.0 * radius }, Shape::Empty => Shape::Pair(1, 2), _ => Shape::Empty }
        }
        #[unsafe(no_mangle)] pub extern "C" fn or_zero(value: Option<&i32>) -> i32 { value.copied().unwrap_or(0) }
        #[unsafe(no_mangle)] pub extern "C" fn trim(text: &str) -> &str { text.trim() }
        #[unsafe(no_mangle)] pub extern "C" fn sort(values: &mut [u32]) { values.reverse() }"#;
    let isolate = &mut start(&library_named("guest.rs", source));
    assert_eq!(
        shown(isolate, "grow", (Record::new().with("Circle", Record::new().with("radius", 1.5)),)),
        "{Circle: {radius: 3.0}}"
    );
    assert_eq!(shown(isolate, "grow", ("Empty",)), "{Pair: {__0: 1, __1: 2}}");
    assert_eq!(
        (shown(isolate, "or_zero", (4,)), shown(isolate, "or_zero", (Value::Null,))),
        ("4".into(), "0".into())
    );
    assert_eq!(shown(isolate, "trim", (" a b ",)), r#""a b""#);
    let mut values = [3_u32, 2, 1];
    call(isolate, "sort", (&mut values,)).unwrap();
    assert_eq!(values, [1, 2, 3]);
}

#[test]
fn a_library_without_debug_information_says_so() {
    let compiler =
        stockade::Compiler::new().stream("guest.c", &b"int one(void) { return 1; }"[..], None).unwrap();
    let module = stockade::Module::new(compiler.flag("-g0").as_library().compile().unwrap()).unwrap();
    assert_fails_with(module.function("one"), "compile its source with -g");
}

#[test]
fn unoptimised_code_has_its_signatures_too() {
    let rust = "#[unsafe(no_mangle)] pub extern \"C\" fn first(a: i32, _: f64) -> i32 { a }";
    let cxx = "extern \"C\" int first(int a, double) { int b = a; return b; }";
    for (name, source) in [("guest.rs", rust), ("guest.cpp", cxx)] {
        let compiler = stockade::Compiler::new().stream(name, source.as_bytes(), None).unwrap();
        let image = compiler.optimisation_level(0).as_library().compile().unwrap();
        assert_eq!(shown(&mut start(&stockade::Module::new(image).unwrap()), "first", (4, 0.5)), "4");
    }
}
