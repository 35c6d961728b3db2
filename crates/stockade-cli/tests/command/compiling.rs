//! The inputs and flags of `run` and `build`, and the errors for bad ones.

use crate::workspace::{ECHO, EXIT_WITH_STATUS, Workspace};

const RETURN_7: &str = "define i32 @main() {\n  ret i32 7\n}\n";
const CALLS_SEVEN: &str = "int seven(void); int main(void) { return seven(); }";
const SEVEN: &str = "int seven(void) { return 7; }";

#[test]
fn takes_a_program_in_each_form() {
    let workspace = Workspace::new(&[("seven.ll", RETURN_7), ("seven.txt", "int main() { return 7; }")]);
    workspace
        .run("llvm-as seven.ll && cp seven.bc nameless && stockade build -o seven.stk seven.bc")
        .gives(0, "");
    for program in [
        "seven.ll",
        "seven.bc",
        "nameless",
        "seven.stk",
        "- <seven.ll",
        "- <seven.bc",
        "- <seven.stk",
        "- <seven.txt",
        "<(cat seven.txt)",
        "-x c++ seven.txt",
    ] {
        workspace.run(&format!("stockade run {program}")).gives(7, "");
    }
}

#[test]
fn takes_files_as_people_save_them() {
    let saved_on_windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let workspace = Workspace::new(&[
        ("my écho, #1.c", &saved_on_windows(ECHO)),
        ("SEVEN.LL", &saved_on_windows(RETURN_7)),
        ("Seven.CPP", "int main() { return int{7}; }"),
    ]);
    workspace.run("stockade run 'my écho, #1.c' hi").gives(1, "hi\n");
    workspace.run("stockade run SEVEN.LL").gives(7, "");
    workspace.run("stockade run Seven.CPP").gives(7, "");
}

#[test]
fn passes_flags_to_clang() {
    let workspace = Workspace::new(&[
        ("exit.c", EXIT_WITH_STATUS),
        ("include/status.h", "#define STATUS 3"),
        ("level.c", "int main(void) {\n#ifdef __OPTIMIZE__\nreturn 1;\n#endif\n}"),
    ]);
    for (flags, status) in [
        ("-Iinclude", 3),
        ("-I include -DSTATUS=4 -U STATUS", 3),
        ("-isystem include -pthread -lm -g -Wall -Werror -Wl,-s -static", 3),
        ("-include include/status.h", 3),
        ("-std=c11 -D 'STATUS=__STDC_VERSION__ % 100'", 12),
        ("-funsigned-char '-DSTATUS=((char)-1 > 0)'", 1),
    ] {
        workspace.run(&format!("stockade run {flags} exit.c")).gives(status, "");
    }
    workspace.run("for o in -O0 '' -Os; do stockade run $o level.c; echo $?; done").gives(0, "0\n1\n1\n");
}

#[test]
fn links_three_languages() {
    let workspace = Workspace::new(&[
        ("main.c", "int two(void), three(void); int main(void) { return two() * three(); }"),
        ("two.cpp", "consteval int f() { return 2; } extern \"C\" int two() { return f(); }"),
        (
            "3 old-style.rs",
            "#[no_mangle] pub extern \"C\" fn three() -> i32 { let gen = vec![1, 2]; gen.iter().sum() }",
        ),
    ]);
    workspace.run("stockade run 3*.rs").refuses(&["rustc could not compile 3 old-style.rs", "gen"]);
    let build = "stockade build main.c two.cpp 3*.rs -std=c17 -std=c++20 --edition 2021 -o six.stk";
    workspace.run(&format!("{build} && stockade run six.stk")).gives(6, "");
}

#[test]
fn adds_std_to_rust_bitcode_that_lacks_it() {
    let workspace = Workspace::new(&[
        ("plain.rs", "fn main() { println!(\"{:?}\", vec![1, 2]); }"),
        ("needy.rs", "unsafe extern \"C\" { safe fn absent(); } fn main() { absent() }"),
    ]);
    workspace.run("rustc -O --emit=llvm-bc plain.rs && stockade run plain.bc").gives(0, "[1, 2]\n");
    workspace
        .run("rustc --emit=llvm-ir needy.rs && stockade run -O0 needy.ll")
        .refuses(&["absent", "stockade cargo"]);
}

#[test]
fn keeps_the_habits_of_lli_and_sulong() {
    let workspace = Workspace::new(&[("main.c", CALLS_SEVEN), ("seven.c", SEVEN)]);
    workspace
        .run(
            "mkdir lib; stockade cc -c seven.c -o lib/seven.bc && stockade ar rc lib/libseven.a lib/seven.bc",
        )
        .gives(0, "");
    for arguments in [
        "--entry-function seven seven.c",
        "-entry-function=seven -O=1 -mcpu=x86-64 lib/seven.bc",
        "--extra-module seven.c main.c",
        "-extra-archive=lib/libseven.a main.c",
        "--lib m:lib/seven.bc main.c",
        "-L absent:lib --lib seven.bc main.c",
        "-Llib -lseven main.c",
    ] {
        workspace.run(&format!("stockade run {arguments}")).gives(7, "");
    }
    workspace.run("stockade run --entry-function eight seven.c").refuses(&["eight"]);
    workspace.run("stockade run -lseven main.c").refuses(&["-lseven", "-L"]);
}

#[test]
fn warnings_show_as_text_and_do_not_fail_the_build() {
    let workspace = Workspace::new(&[("warn.c", "#warning look \x1b[2J\nint main(void) { return 5; }")]);
    workspace.run("stockade run warn.c").says(5, &["warn.c:1", "warning: look"]);
    workspace.run("stockade run -Werror warn.c").refuses(&["clang could not compile warn.c", "look"]);
}

#[test]
fn bad_input_is_named_with_its_cause() {
    let workspace = Workspace::new(&[
        ("empty.c", ""),
        ("empty.bc", ""),
        ("notes.txt", "hello"),
        ("text.stk", "hello"),
        ("fast.S", "ret"),
        ("typo.c", "int main(void) { return x; }"),
        ("typo.ll", "define i32 @main() { ret }"),
        ("undefined.c", CALLS_SEVEN),
        ("seven.c", SEVEN),
        ("seven.ll", RETURN_7),
        ("folder.c/file", ""),
    ]);
    let prepare = "llvm-as seven.ll && head -c 200 seven.bc >cut.bc && clang -c seven.c -o native.o \
        && clang --target=aarch64-linux-gnu -c -emit-llvm undefined.c -o arm.bc && truncate -s 3G huge.bc";
    workspace.run(prepare).gives(0, "");
    for (file, cause) in [
        ("absent.c", "No such file"),
        ("empty.c", "empty"),
        ("empty.bc", "empty"),
        ("folder.c", "not a folder"),
        ("huge.bc", "limit"),
        ("notes.txt", "-x"),
        ("text.stk", "not a Stockade image"),
        ("fast.S", "assembly"),
        ("typo.c", "undeclared"),
        ("typo.ll", "expected"),
        ("cut.bc", "damaged"),
        ("native.o", "bitcode"),
        ("arm.bc", "aarch64"),
    ] {
        workspace.run(&format!("stockade run {file}")).refuses(&[file, cause]);
    }
    workspace.run("stockade run undefined.c").refuses(&["undefined", "seven"]);
    workspace.run("stockade run seven.c").refuses(&["main"]);
}

#[test]
fn a_crash_of_the_compiler_is_an_error() {
    let workspace = Workspace::new(&[("seven.ll", RETURN_7)]);
    workspace.intercept("stockade-compiler", "kill -SEGV $$");
    workspace.run("STOCKADE_HOME=home stockade run seven.ll").refuses(&["crashed on seven.ll", "SIGSEGV"]);
}

#[test]
fn a_build_never_costs_the_user_a_file() {
    let workspace =
        Workspace::new(&[("echo.c", ECHO), ("bad.c", "}"), ("out.stk", "old"), ("seven", RETURN_7)]);
    workspace.run("stockade build -o out.stk bad.c").refuses(&["bad.c"]);
    workspace.run("stockade build -o bad.c echo.c").refuses(&["bad.c", "-o"]);
    workspace.run("stockade build -o ./seven seven").refuses(&["also an input"]);
    workspace.run("stockade build -o absent/out.stk echo.c").refuses(&["cannot write absent/out.stk"]);
    assert_eq!(
        ["out.stk", "bad.c", "seven"].map(|name| workspace.read(name)),
        ["old", "}", RETURN_7].map(str::as_bytes)
    );
    workspace
        .run("set -o pipefail; stockade build -o /dev/stdout echo.c | stockade run - hi")
        .gives(1, "hi\n");
}

#[test]
fn builds_are_reproducible() {
    let source = "#include <assert.h>\nint main(int n, char **v) { assert(n); return __TIME__[7]; }";
    let workspace = Workspace::new(&[("a/x.c", source), ("b/deeper/x.c", source)]);
    let build = "SOURCE_DATE_EPOCH=5 STOCKADE_CACHE=cache stockade build -g -o x.stk x.c";
    workspace
        .run(&format!("(cd a && {build}) && (cd b/deeper && {build}) && cmp {{a,b/deeper}}/x.stk"))
        .gives(0, "");
    workspace.run("stockade run a/x.stk").gives('5' as i32, "");
}

#[test]
fn a_long_compile_shows_progress_on_a_terminal_only() {
    let workspace = Workspace::new(&[("seven.ll", RETURN_7)]);
    workspace.intercept("stockade-compiler", "/bin/sleep 1.5");
    let build = "STOCKADE_HOME=home TERM=xterm stockade build -o seven.stk seven.ll";
    let shown = workspace.run(&format!("script -qec '{build}' /dev/null")).stdout;
    assert!(shown.contains("stockade: generating code (1 s)") && shown.ends_with("\r\x1b[K"), "{shown:?}");
    workspace.run(&format!("{build} -O1")).gives(0, "");
}

#[test]
fn bitcode_from_clang_o0_is_optimised_only_on_request() {
    const IR: &str = "define internal i32 @helper() noinline optnone { ret i32 3 }\n\
                      define i32 @main() noinline optnone { %status = call i32 @helper() ret i32 %status }";
    let workspace = Workspace::new(&[("plain.ll", IR)]);
    let has_helper = |flags| {
        format!("stockade build {flags} -o x.stk plain.ll; stockade inspect x.stk | grep -c '^helper:'")
    };
    workspace.run(&has_helper("")).gives(0, "1\n");
    workspace.run(&has_helper("-O2")).gives(1, "0\n");
}

#[test]
fn processors_with_refused_extensions_get_code_without_them() {
    let source = "unsigned v[64]; int main(int n, char **a) { for (int i = 0; i < 64; i++) v[i] = v[i] << n | v[i] >> (32 - n);\n\
                  return __builtin_printf(\"%p %u\", v, n & (n + 1)); }";
    let workspace = Workspace::new(&[("rotate.c", source)]);
    for processor in ["bdver2", "diamondrapids"] {
        workspace.run(&format!("stockade build --cpu {processor} -o x.stk rotate.c")).succeeds();
    }
}
