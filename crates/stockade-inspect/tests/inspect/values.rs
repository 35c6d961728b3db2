//! Summaries, children and the steps of expressions.

use stockade_inspect::{Place, Radix, Value};

use crate::{C, CXX, Guest, RUST};

/// With `0x_` for each address.
fn summary(guest: &Guest, value: &Value) -> String {
    let summary = guest.reader().summary(value);
    let parts = summary.split("0x").enumerate();
    let parts = parts.map(|(index, part)| {
        if index == 0 { part } else { part.trim_start_matches(|digit: char| digit.is_ascii_hexdigit()) }
    });
    parts.collect::<Vec<_>>().join("0x_")
}

#[track_caller]
fn assert_summaries(guest: &Guest, find: impl Fn(&str) -> Value, expected: &[(&str, &str)]) {
    let found = expected.iter().map(|&(name, text)| (name, text, summary(guest, &find(name))));
    let wrong: Vec<_> = found.filter(|(_, expected, found)| expected != found).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

fn children(guest: &Guest, value: &Value, range: std::ops::Range<u64>) -> Vec<String> {
    let children = guest.reader().children(value, range);
    children.iter().map(|(name, child)| format!("{name} {}", summary(guest, child))).collect()
}

fn rust_sample(name: &str) -> Value {
    let reader = RUST.reader();
    reader.member(&reader.dereference(&RUST.global("SAMPLES")).unwrap(), name).expect(name)
}

#[test]
fn summarises_c() {
    let expected = [
        ("origin", "{x = -1, y = 2.5}"),
        ("packed", "{tag = 112 'p', count = -3, wide = 536870912, after = 7}"),
        ("ring", "{next = 0x_ (global ring), number = 258, bytes = {2, 1}}"),
        ("grid", "{{1, 2, 3}, {4, 5, 6}}"),
        ("colour", "BLUE"),
        ("rights", "READ | RUN"),
        ("tenth", "0.1"),
        ("turn", "1 - 2i"),
        ("huge", "340282366920938463463374607431768211455"),
        ("lanes", "{1, 2, 3, 4.5}"),
        ("word", r#""a\u{1b}\xff\"""#),
        ("greeting", "0x_ (constant data) \"héllo\""),
        ("inside", "0x_ (global grid + 16)"),
        ("wild", "0x_ (invalid)"),
        ("table", "{0x_ (function tick), 0x_ (null)}"),
        ("on_heap", "0x_ (heap)"),
    ];
    assert_summaries(&C, |name| C.global(name), &expected);
    let origin = C.global("origin");
    assert_eq!(C.reader().with_radix(Radix::Hexadecimal).summary(&origin), "{x = 0xffffffff, y = 2.5}");
    assert_eq!(C.reader().with_radix(Radix::Both).summary(&origin), "{x = -1 (0xffffffff), y = 2.5}");
}

#[test]
fn summarises_cxx() {
    let circle = "{geo::Shape = {id = 1}, radius = 2, corner = Last}";
    let expected = [
        ("circle", circle),
        ("same_circle", circle),
        ("short_text", "\"short\""),
        ("long_text", "\"xxxxxxxxxxxxxxxxxxxxxxxxxxxxxx\""),
        ("wide_text", "\"wide é\""),
        ("view", "\"view\""),
        ("words", r#"size=2 {"a", "b"}"#),
        ("bits", "size=3 {true, false, true}"),
        ("span", "size=2 {7, 7}"),
        ("array", "{1, 2}"),
        ("list", "size=3 {1, 2, 3}"),
        ("forward_list", "size=2 {4, 5}"),
        ("squares", "size=5 {1: 1, 2: 4, 3: 9, 4: 16, 5: 25}"),
        ("prices", r#"size=1 {"tea": 1.5}"#),
        ("letters", "size=2 {97 'a', 98 'b'}"),
        ("names", r#"size=1 {7: "seven"}"#),
        ("unique", "0x_ (heap) -> {x = 8}"),
        ("empty", "0x_ (null)"),
        ("shared", "0x_ (heap) -> 9"),
        ("some", "3"),
        ("none", "nullopt"),
        ("variant", "\"two\""),
        ("tuple", "{1, true}"),
        ("pair", "{first = 1, second = 0.1}"),
        ("atomic", "6"),
    ];
    assert_summaries(&CXX, |name| CXX.global(name), &expected);
}

#[test]
fn summarises_rust() {
    let expected = [
        ("shapes", "[Empty, Circle(2), Frame {width: 3, corner: Point {x: -4, y: 0.5}}]"),
        ("side", "Right"),
        ("niche", "(Some('é'), Some(-1), None)"),
        ("result", "Ok(340282366920938463463374607431768211455)"),
        ("text", "\"text\""),
        ("slice", "size=2 [1, 2]"),
        ("reference", "Point {x: 1, y: 2}"),
        ("string", r#""a\0b""#),
        ("path", "\"/tmp\""),
        ("vector", "size=2 [Some(true), None]"),
        ("boxed", "size=2 [5, 6]"),
        ("deque", "size=3 [1, 2, 3]"),
        ("hash_map", r#"size=1 {"one": 1}"#),
        ("tree_set", "size=2 [-3, 3]"),
        ("empty_tree", "size=0 []"),
        ("counted", "7"),
        ("shared", "size=2 [(), ()]"),
        ("atomic", "8"),
    ];
    assert_summaries(&RUST, rust_sample, &expected);
}

#[test]
fn expands_large_containers_in_parts() {
    let many = CXX.global("many");
    assert!(
        summary(&CXX, &many).starts_with("size=100000 {7, 7, ") && summary(&CXX, &many).ends_with("7, ...}")
    );
    assert_eq!(children(&CXX, &many, 99_999..u64::MAX), ["[99999] 7"]);
    let deque: Vec<_> = (0..90).map(|index| format!("[{index}] {}", 599 - index)).collect();
    assert_eq!(children(&CXX, &CXX.global("deque"), 0..100), deque);
    assert_eq!(children(&CXX, &CXX.global("squares"), 3..9), ["[4] 16", "[5] 25"]);

    let doubles: Vec<_> = (100..500).map(|key| format!("[{key}] {}", 2 * key)).collect();
    assert_eq!(children(&RUST, &rust_sample("tree_map"), 100..600), doubles);
    let (reader, set) = (RUST.reader(), rust_sample("hash_set"));
    let mut numbers: Vec<_> =
        reader.children(&set, 0..200).iter().filter_map(|(_, it)| reader.integer(it)).collect();
    numbers.sort_unstable();
    assert_eq!((reader.child_count(&set), numbers), (100, (0..100).collect()));
}

#[test]
fn follows_the_steps_of_an_expression() {
    let reader = C.reader();
    let next = reader.member(&C.global("ring"), "next").unwrap();
    assert_eq!(children(&C, &next, 1..2), ["number 258"]);
    assert_eq!(reader.dereference(&next).unwrap().address(), C.global("ring").address());
    assert_eq!(children(&C, &C.global("inside"), 0..9), ["* 5"]);
    assert_eq!(reader.child_count(&C.global("wild")), 0);
    assert_eq!(reader.integer(&reader.element(&C.global("inside"), -2).unwrap()), Some(3));
    assert!(matches!(reader.member(&C.global("packed"), "wide").unwrap().place, Place::Bits(..)));

    let packed = C.global("packed");
    let copy = Value::of_bytes(packed.ty, &reader.bytes(&packed, u64::MAX).unwrap());
    assert_eq!(reader.summary(&copy), reader.summary(&packed));

    let reader = CXX.reader();
    assert_eq!(reader.integer(&reader.member(&CXX.global("same_circle"), "id").unwrap()), Some(1));
    assert_eq!(reader.element(&CXX.global("list"), 3), None);

    let reader = RUST.reader();
    let frame = reader.element(&rust_sample("shapes"), 2).unwrap();
    assert_eq!(
        reader.float(&reader.member(&reader.member(&frame, "corner").unwrap(), "y").unwrap()),
        Some(0.5)
    );
}
