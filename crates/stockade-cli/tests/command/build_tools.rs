//! `cc`, `c++`, `ar` and `cargo`, alone and under the build systems that call them.

use crate::workspace::{ECHO, Workspace, repository};

const MAIN: (&str, &str) = ("main.c", "int seven(void); int main(void) { return seven(); }\n");
const SEVEN: (&str, &str) = ("seven.c", "int seven(void) { return 7; }\n");
const ANNOUNCE: (&str, &str) = (
    "announce.c",
    "int puts(const char *); __attribute__((constructor)) void announce(void) { puts(\"linked\"); }",
);

#[test]
fn objects_hold_bitcode_and_programs_can_be_executed() {
    let workspace = Workspace::new(&[("echo.c", ECHO)]);
    workspace.run("stockade cc -c echo.c -o echo.bc && head -c 2 echo.bc").gives(0, "BC");
    workspace.run("stockade cc -Wall -Werror -fno-lto -c echo.c").gives(0, "");
    workspace.run("readelf -Ws echo.o | grep -c 'FUNC .* main$\\|UND puts$'").gives(0, "2\n");
    workspace.run("cc echo.o").says(1, &["main"]);
    workspace.run("stockade cc echo.o && ./a.out --dir /").gives(2, "--dir\n/\n");
    workspace.run("stockade run a.out hi").gives(1, "hi\n");
    workspace.run("stockade cc -x c - -o /dev/null <echo.c && test -c /dev/null").gives(0, "");
    workspace
        .run("stockade cc --cpu x86-64 echo.c && stockade inspect a.out | grep ^processor")
        .gives(0, "processor: x86-64\n");
}

#[test]
fn an_executed_program_takes_its_grants_from_the_environment() {
    let show = include_str!("../../../stockade/examples/guests/show.c");
    let workspace = Workspace::new(&[("show.c", show), ("my data/note", "hello\n")]);
    workspace.run("stockade cc show.c -o show").gives(0, "");
    workspace.run("./show my*/note").says(1, &["STOCKADE_OPTIONS='--dir .'"]);
    workspace.run(r#"STOCKADE_OPTIONS="--dir 'my data'" ./show my*/note"#).gives(0, "hello\n");
    workspace.run("STOCKADE_OPTIONS=--dri ./show").refuses(&["STOCKADE_OPTIONS", "--dri"]);
    workspace.run("STOCKADE_OPTIONS=\"'\" ./show").refuses(&["STOCKADE_OPTIONS", "quote"]);
    workspace.run("sed -i '1s/exec$/exec --dir ./' show && ./show my*/note").refuses(&[]);
}

#[test]
fn answers_what_build_systems_ask() {
    let workspace = Workspace::new(&[("a.c", "#include \"a.h\"\nint a = A;\n"), ("a.h", "#define A 5\n")]);
    workspace.run("stockade cc -E -P a.c").gives(0, "int a = 5;\n");
    workspace.run("echo __cplusplus | stockade c++ -std=c++17 -E -P -x c++ -").gives(0, "201703L\n");
    workspace.run("stockade cc -MM a.c").gives(0, "a.o: a.c a.h\n");
    workspace.run("stockade cc -MMD -c a.c -o b.o && cat b.d").gives(0, "b.o: a.c a.h\n");
    workspace.run("stockade cc -S a.c && stockade cc -c a.s && llvm-nm -j a.o").gives(0, "a\n");
    workspace.run("stockade cc -dumpmachine").gives(0, "x86_64-unknown-linux-gnu\n");
    workspace.run("stockade cc --version | grep -c 'clang version'").gives(0, "1\n");
    workspace.run("stockade cc -Wl,--version | grep -c GNU").gives(0, "1\n");
    workspace.run("test -d \"$(stockade cc -print-resource-dir)\"").gives(0, "");
    workspace.run("stockade cc").says(1, &["no input files"]);
}

#[test]
fn links_archives_in_each_form() {
    let workspace = Workspace::new(&[MAIN, SEVEN, ANNOUNCE, ("arguments", "main.o\r\n'-L.' -l parts\r\n")]);
    let archives = "stockade cc -c *.c && stockade ar rc libparts.a seven.o announce.o && stockade ranlib libparts.a \
        && ar rcS libplain.a seven.o && mkdir thin && stockade ar rcT thin/libthin.a seven.o announce.o";
    workspace.run(archives).gives(0, "");
    for (arguments, output) in [
        ("main.o -lparts -L . -lm -lpthread -lparts -Wl,-rpath,/x,-z,now -static", ""),
        ("@arguments", ""),
        ("main.o libplain.a /usr/lib/x86_64-linux-gnu/libm.so", ""),
        ("main.o thin/libthin.a", ""),
        ("main.o -Wl,--whole-archive thin/libthin.a -Wl,--no-whole-archive", "linked\n"),
        ("main.o -u announce -L. -l:libparts.a", "linked\n"),
    ] {
        workspace.run(&format!("stockade cc {arguments} && ./a.out")).gives(7, output);
    }
    workspace.run("stockade cc -r main.o seven.o -o both.o && stockade run both.o").gives(7, "");
}

#[test]
fn a_shared_library_is_an_input_of_later_links() {
    let own = ("own.c", "int seven(void) { return 8; }");
    let workspace = Workspace::new(&[MAIN, SEVEN, ANNOUNCE, own]);
    let link = "stockade cc -shared -fPIC seven.c announce.c -Wl,-soname,libs.so.1 -o libs.so.1 && ln -s libs.so.1 libs.so";
    workspace.run(link).gives(0, "");
    workspace.run("stockade cc main.c -L. -ls libs.so.1 && ./a.out").gives(7, "linked\n");
    workspace.run("stockade cc main.c own.c libs.so && ./a.out").gives(8, "linked\n");
    workspace.run("stockade run libs.so").refuses(&["libs.so", "library"]);
    workspace.run("stockade cc -shared main.c -Wl,--no-undefined").refuses(&["seven", "--no-undefined"]);
}

#[test]
fn a_symbols_default_version_is_linked() {
    let versions = "__asm__(\".symver old,seven@V1\\n.symver new,seven@@V2\");\n\
        int old(void) { return 1; } int new(void) { return 7; }";
    let workspace = Workspace::new(&[MAIN, ("versions.c", versions)]);
    workspace
        .run("stockade cc -shared versions.c -o libv.so && stockade cc main.c libv.so && ./a.out")
        .gives(7, "");
}

#[test]
fn probes_fail_honestly() {
    let workspace = Workspace::new(&[MAIN, SEVEN, ("bad.c", "}"), ("loop", "@loop")]);
    workspace.run("clang -c seven.c && ar rc libnative.a seven.o").gives(0, "");
    workspace.run("stockade cc main.c").refuses(&["seven"]);
    workspace.run("stockade cc main.c seven.c -labsent").refuses(&["-labsent"]);
    workspace.run("stockade cc main.c -L. -lnative").refuses(&["-lnative", "stockade cc"]);
    workspace.run("stockade cc main.c seven.c -Wl,--wrap=malloc").refuses(&["--wrap"]);
    workspace.run("stockade cc @loop").refuses(&["loop", "itself"]);
    workspace.run("stockade cc bad.c main.c seven.c").says(1, &["bad.c:1"]);
    workspace.run("stockade cc -c -fno-such-flag main.c").says(1, &["-fno-such-flag"]);
    assert!(!workspace.path("a.out").exists());
}

#[test]
fn assembly_is_refused_unless_nothing_is_left_of_it() {
    let assembly = "#ifdef FAST\n.globl seven\nseven: ret\n#endif\n.section .note.GNU-stack,\"\",@progbits\n";
    let workspace = Workspace::new(&[MAIN, SEVEN, ("fast.S", assembly)]);
    workspace.run("stockade cc -DFAST -c fast.S").refuses(&["fast.S", "assembly", "portable C"]);
    workspace.run("stockade cc -c fast.S && stockade cc main.c seven.c fast.o && ./a.out").gives(7, "");
}

#[test]
fn builds_a_cmake_project() {
    let workspace = Workspace::new(&[]);
    let project = repository().join("tests/projects/cmake");
    workspace
        .run(&format!("CC='stockade cc' CXX='stockade c++' cmake -S {project:?} -B . && make"))
        .succeeds();
    workspace.run("stockade run shapes").gives(0, "7\nnegative area\n");
}

#[test]
fn builds_runs_and_tests_a_cargo_project() {
    let workspace = Workspace::new(&[]);
    workspace.run(&format!("cp -r {:?}/. .", repository().join("tests/projects/cargo-with-c"))).succeeds();
    workspace.run("stockade cargo run --quiet --locked -- abc").gives(0, "294 528 true\nconfined: true\n");
    workspace
        .run("STOCKADE_OPTIONS='--dir .' stockade cargo run --quiet | tail -n 1")
        .gives(0, "confined: false\n");
    workspace.run("stockade cargo test --lib 2>&1 | grep -c 'ok. 1 passed'").gives(0, "1\n");
    workspace.run("stockade cargo test --doc 2>&1 | grep -c 'ok. 1 passed'").gives(0, "1\n");
    workspace.run("stockade cargo build --target wasm32-wasip1").refuses(&["wasm32-wasip1", "--target"]);
    workspace.run("cd / && stockade cargo build").refuses(&["Cargo.toml"]);
}
