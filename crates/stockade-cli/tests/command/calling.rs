//! `call`, `bindgen` and native grants.

use crate::workspace::{Workspace, repository};

const LIBRARY: (&str, &str) = (
    "library.c",
    r#"#include <stdio.h>
       #include <stdlib.h>
       struct item { const char *name; unsigned counts[2]; } first = {"one", {1, 2}};
       struct item same(struct item item) { return item; }
       long negate(long x) { return -x; }
       const char *echo(const char *text) { return text; }
       void say(int x) { printf("said %d\n", x); }
       void quit(int status) { exit(status); }
       int crash(int *pointer) { return *pointer; }"#,
);

#[test]
fn call_reads_each_kind_of_argument() {
    let workspace = Workspace::new(&[LIBRARY]);
    workspace.run("stockade build --library -o library.stk library.c").gives(0, "");
    let call = |words: &str| workspace.run(&format!("stockade call library.stk {words}"));
    call("negate -0x10").gives(0, "16\n");
    call("echo 12").gives(0, "12\n");
    call("echo --help").gives(0, "--help\n");
    call("echo null").gives(0, "null\n");
    call("say 3").gives(0, "said 3\n");
    call("first").gives(0, "{name: \"one\", counts: [1, 2]}\n");
    call(r#"same '{"name": "a, b", "counts": [3]}'"#).gives(0, "{name: \"a, b\", counts: [3, 0]}\n");
    call("same '{two, {4, 5},}'").gives(0, "{name: \"two\", counts: [4, 5]}\n");
    call("quit 3").gives(3, "");
    call("crash null").says(139, &["crash"]);
    call("negate 1.5").refuses(&["argument 1", "long"]);
    call("same '{name: '").refuses(&["cannot read"]);
    call("same '{counts: [-1]}'").refuses(&["member counts: element 0", "does not fit"]);
    call("other").refuses(&["exports no function `other`"]);
}

#[test]
fn bindgen_does_not_overwrite_its_input() {
    let workspace = Workspace::new(&[LIBRARY]);
    workspace.run("stockade bindgen library.c -o library.c").refuses(&["also the input"]);
}

#[test]
fn an_image_gets_a_native_function_only_by_a_grant() {
    let source = "int ffs(int); int (*volatile function)(int) = ffs; int main(void) { return function(8); }";
    let workspace = Workspace::new(&[("main.c", source)]);
    workspace
        .run("stockade build --import ffs -o main.stk main.c && stockade run main.stk")
        .refuses(&["imports `ffs`"]);
    workspace.run("stockade run --allow-native 'libc.so.6:int ffs(int)' main.stk").gives(4, "");
    workspace
        .run("stockade run --allow-native 'libc.so.6:int ffs(void *)' main.stk")
        .refuses(&["needs a length"]);
}

#[test]
fn a_cargo_library_registers_packed_functions() {
    let manifest = format!(
        "package = {{ name = 'plug', edition = '2024' }}
         lib = {{ path = 'plug.rs', crate-type = ['cdylib'] }}
         dependencies.stockade-guest.path = {:?}",
        repository().join("crates/stockade-guest")
    );
    let source = r#"stockade_guest::register!("double", |arguments| Ok(2 * arguments.integer(0)?));"#;
    let workspace = Workspace::new(&[("Cargo.toml", &manifest), ("plug.rs", source)]);
    workspace.run("stockade cargo build --quiet --offline && stockade call $(find . -name libplug.so | head -n 1) double 21").gives(0, "42\n");
}
