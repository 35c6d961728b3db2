//! The ways to make a library.

use stockade::{Isolate, Module};

use crate::workspace::Workspace;

const SOURCES: [(&str, &str); 2] = [
    ("add.c", "int add(int a, int b) { return a + b; }"),
    (
        "relay.c",
        "int tick(int); __attribute__((visibility(\"hidden\"))) int hidden; int relay(int x) { return tick(x); }",
    ),
];

/// Calls `add`, which the image must describe, and returns the exports.
fn try_library(workspace: &Workspace, name: &str) -> Vec<String> {
    let module = Module::load(workspace.path(name)).unwrap();
    let mut isolate = Isolate::builder(&module).import("tick", |x: i32| x).build().unwrap();
    assert_eq!(isolate.export::<_, i32>("add").unwrap().call(&mut isolate, (1, 2)).unwrap(), 3);
    let mistyped = isolate.export::<(), ()>("add").unwrap_err().to_string();
    assert!(mistyped.contains(" a, ") && mistyped.contains(" b)"), "{name}: {mistyped}");
    module.exports().map(str::to_owned).collect()
}

#[test]
fn build_and_cc_make_libraries_with_types() {
    let workspace = Workspace::new(&SOURCES);
    let script = "stockade cc -O2 -fPIC -c add.c relay.c && stockade ar rc both.a add.o relay.o \
        && stockade build --library both.a -o archive.stk && stockade cc -shared add.o relay.o -o objects.so \
        && stockade cc -shared add.c relay.c -o sources.so && stockade build --export add add.c relay.c -o narrow.stk";
    workspace.run(script).succeeds();
    for name in ["archive.stk", "objects.so", "sources.so"] {
        assert_eq!(try_library(&workspace, name), ["add", "relay"]);
    }
    assert_eq!(try_library(&workspace, "narrow.stk"), ["add"]);
    workspace.run("stockade build --export absent add.c -o a.stk").refuses(&["cannot export `absent`"]);
}

#[test]
fn a_cdylib_is_a_library_with_types() {
    let manifest = "package = { name = 'adder', edition = '2024' }\nlib = { path = 'lib.rs', crate-type = ['cdylib'] }\n[workspace]";
    let source = "#[unsafe(no_mangle)] pub extern \"C\" fn add(a: i32, b: i32) -> i32 { a + b }";
    let workspace = Workspace::new(&[("Cargo.toml", manifest), ("lib.rs", source)]);
    workspace.run("stockade cargo build --quiet --release --target-dir out").succeeds();
    assert_eq!(try_library(&workspace, "out/x86_64-unknown-linux-gnu/release/libadder.so"), ["add"]);
}

#[test]
fn a_library_is_the_same_file_wherever_it_is_built() {
    let build = |folder: &str| {
        let workspace = Workspace::new(&SOURCES);
        let script = format!(
            "mkdir '{folder}' && cp *.c '{folder}' && cd '{folder}' && stockade build --library add.c relay.c -o ../a.stk"
        );
        workspace.run(&script).succeeds();
        let measurement = Module::load(workspace.path("a.stk")).unwrap().measurement();
        assert!(
            workspace
                .run("stockade inspect --summary a.stk")
                .stdout
                .contains(&format!("measurement: {measurement}\n"))
        );
        workspace.read("a.stk")
    };
    assert!(build("here") == build("some other place"));
}
