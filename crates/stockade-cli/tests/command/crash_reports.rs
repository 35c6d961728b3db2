//! What follows the one-line reason, and the same as JSON.

use serde_json::{Value, json};

use crate::workspace::Workspace;

/// Each argument of the crashing guests, with its status and a part of its reason.
const ENDINGS: [(&str, i32, &str); 10] = [
    ("null", 139, "write through a null pointer"),
    ("unmapped", 139, "read in unmapped memory"),
    ("constant", 139, "write to constant data"),
    ("overflow", 139, "stack overflow"),
    ("pointer", 139, "bad function pointer"),
    ("division", 136, "division by zero"),
    ("trap", 132, "trap instruction"),
    ("breakpoint", 133, "breakpoint"),
    ("abort", 134, "aborted"),
    ("timeout", 124, "timed out"),
];

fn report_of(workspace: &Workspace) -> Value {
    serde_json::from_slice(&workspace.read("report.json")).unwrap()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

/// `names` are those of the inner function, the outer one and the thread-local.
fn check_each_ending(file: &str, source: &str, [inner, outer, visits]: [&str; 3]) {
    let workspace = Workspace::new(&[(file, source)]);
    let line =
        |mark: &str| source.lines().zip(1..).find(|(text, _)| text.ends_with(&format!("// {mark}"))).unwrap();
    for (how, status, reason) in ENDINGS {
        let timeout = if how == "timeout" { "1s" } else { "1m" };
        let outcome = workspace
            .run(&format!("stockade run -O2 --timeout {timeout} --crash-report report.json {file} {how}"));
        let (report, text) = (report_of(&workspace), &outcome.stderr);
        assert_eq!((outcome.status, &report["status"]), (status, &json!(status)), "{text}");
        assert!(report["reason"].as_str().unwrap().contains(reason), "{text}");
        assert!(text.contains(&format!("stockade: {}\n", report["reason"].as_str().unwrap())), "{text}");
        assert!(text.lines().count() < 100, "{text}");

        let thread =
            |number: u32| list(&report["threads"]).iter().find(|it| it["number"] == number).expect(text);
        assert_eq!(thread(2)["has_crashed"], how != "timeout", "{text}");
        for (number, function, mark) in [(2, inner, how), (2, outer, "outer"), (1, "main", "main")] {
            let (source_line, line) = line(mark);
            let is_it = |frame: &&Value| {
                frame["function"].as_str().is_some_and(|name| name.contains(function))
                    && frame["line"] == line
            };
            let frame = list(&thread(number)["backtrace"]).iter().find(is_it);
            let frame = frame.unwrap_or_else(|| panic!("no {function} at line {line} in {text}"));
            assert_eq!((&frame["file"], &frame["source"]), (&json!(file), &json!(source_line.trim())));
            assert!(text.contains(&format!("at {file}:{line}\n")), "{text}");
        }
        let local = &thread(2)["thread_locals"][0];
        assert_eq!(
            [&local["name"], &local["size"], &local["value"]],
            [&json!(visits), &json!(4), &json!("42 (0x2a)")]
        );
        if how != "timeout" {
            let row = text.lines().find(|row| row.contains(visits)).expect(text);
            assert!(
                row.contains("4 bytes") && row.ends_with("42 (0x2a)") && text.contains(line(how).0.trim()),
                "{text}"
            );
        }
        assert_eq!(text.contains("this frame repeats"), how == "overflow", "{text}");
    }
}

#[test]
fn reports_each_ending_of_c() {
    check_each_ending("crash.c", include_str!("../guests/crash.c"), ["inner", "outer", "visits"]);
}

#[test]
fn reports_each_ending_of_cxx() {
    check_each_ending(
        "crash.cpp",
        include_str!("../guests/crash.cpp"),
        ["work::inner(", "work::outer(char const*)", "work::visits"],
    );
}

#[test]
fn reports_each_ending_of_rust() {
    check_each_ending(
        "crash.rs",
        include_str!("../guests/crash.rs"),
        ["crash::inner", "crash::outer", "crash::VISITS"],
    );
}

#[test]
fn the_full_report_has_registers_the_memory_map_and_the_measurement() {
    let workspace = Workspace::new(&[("crash.c", include_str!("../guests/crash.c"))]);
    let outcome = workspace.run(
        "stockade build -O0 -o crash.stk crash.c; stockade run --crash-report report.json crash.stk constant",
    );
    let report = report_of(&workspace);
    assert!(
        workspace.run("stockade inspect crash.stk").stdout.contains(report["measurement"].as_str().unwrap())
    );
    let (crashed, address) = (&report["threads"][0], &report["fault"]["address"]);
    assert!(crashed["registers"].as_object().unwrap().values().any(|value| value == address), "{report:#}");
    let map: Vec<_> =
        list(&report["memory_map"]).iter().map(|pages| [&pages["region"], &pages["protection"]]).collect();
    assert_eq!(
        json!(map[..3]),
        json!([["constant data", "r-"], ["stack of thread 1", "rw"], ["static data", "rw"]])
    );

    let library = list(&crashed["thread_locals"]).last().unwrap();
    assert_eq!(library["is_from_library"], true);
    assert!(!outcome.stderr.contains(&format!(" {} ", library["name"].as_str().unwrap())), "{outcome:?}");
    outcome.says(139, &["global constant\n", "inner at crash.c:21\n"]);
}

#[test]
fn shows_thread_locals_of_each_sort_though_a_header_hides_the_keyword() {
    let source = r#"#include "local.h"
        LOCAL struct { unsigned flag : 1, level : 3; int *place; } state;
        LOCAL unsigned char block[20] = {0xde, 0xad, 'h', 'i'};
        LOCAL char name[8] = "\033[2J";
        static LOCAL long unread;
        int main(void) { int here; state.level = 5; state.place = &here; unread = -1; __builtin_trap(); }"#;
    let workspace = Workspace::new(&[("a.c", source), ("local.h", "#define LOCAL __thread")]);
    let mut outcome = workspace.run("stockade run a.c");
    outcome.stderr = outcome.stderr.split(' ').filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
    let rows = [
        "1 bit .flag unsigned int 0 (0x0)",
        "3 bits .level unsigned int 5 (0x5)",
        "(stack)",
        "20 bytes block unsigned char[20]\n 0000 de ad 68 69 00",
        r#"name char[8] "\u{1b}[2J""#,
        "8 bytes unread long -1 (0xffffffffffffffff)",
    ];
    outcome.says(132, &rows);
}

#[test]
fn bitcode_without_debug_information_still_gives_names() {
    let workspace = Workspace::new(&[("crash.c", include_str!("../guests/crash.c"))]);
    let outcome = workspace.run("clang -c -emit-llvm crash.c && stockade run -O0 crash.bc null");
    outcome.says(139, &["#0  inner\n  #1  outer\n", "4 bytes  visits  ?     42 (0x2a)"]);
}

#[test]
fn quotes_only_what_was_compiled_and_escapes_it() {
    let source = "\u{feff}void leak(void); int main(void) { leak(); return 1; } // \x1b[2J\r\n\
        #line 1 \"secret.txt\"\r\nvoid leak(void) { __builtin_trap(); }\r\n";
    let workspace = Workspace::new(&[("my sourcé.c", source), ("secret.txt", "the secret")]);
    for command in ["run -O0 './my sourcé.c'", "run -O0 \"$PWD/my sourcé.c\"", "run -O0 - < my*.c"] {
        let outcome = workspace.run(&format!("stockade {command}"));
        assert!(!outcome.stderr.contains("the secret"), "{outcome:?}");
        outcome.says(
            132,
            &[
                "leak at secret.txt:1\n  #1",
                "| void leak(void); int main(void) { leak(); return 1; } // \\u{1b}[2J\n",
            ],
        );
    }
}

#[test]
fn the_report_goes_only_where_the_user_said() {
    let source = "#include <unistd.h>\nint main(int n, char **v) { return n > 1 && !symlink(v[1], \"report.json\") ? *(volatile int *)0 : 0; }";
    let workspace = Workspace::new(&[("inside/a.c", source), ("precious", "kept")]);
    let run =
        |arguments| workspace.run(&format!("cd inside; stockade run --dir . --crash-report {arguments}"));
    run("report.json a.c").gives(0, "");
    assert!(!workspace.path("inside/report.json").exists());
    run("report.json a.c ../precious").says(139, &["null"]);
    assert!(workspace.read("precious") == b"kept" && workspace.read("inside/report.json").starts_with(b"{"));
    run("absent/report.json a.c").refuses(&["absent/report.json", "--crash-report"]);
    run("a.c a.c").refuses(&["a name for a program"]);
}
