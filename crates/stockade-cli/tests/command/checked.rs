//! Checked mode: the table of bugs in `tests/checked`, and the ways to ask for it.

use std::fs;

use crate::workspace::{Workspace, repository};

const OVERRUN: &str = "#include <stdlib.h>\n\
    int main(int count, char **arguments) {\n\
    char *name = malloc(13);\n\
    name[12 + count] = 0;\n\
    }\n";
const FINDING: [&str; 3] =
    ["write of 1 byte, 0 bytes past a heap block of 13 bytes", "overrun.c:4", "allocated at overrun.c:3"];

#[test]
fn bugs_in_c() {
    check_table("bugs.c", "-w", 60);
}

#[test]
fn bugs_in_cxx() {
    check_table("bugs.cpp", "-w -std=c++20", 10);
}

#[test]
fn bugs_in_rust() {
    check_table("bugs.rs", "", 8);
}

#[test]
fn only_a_checked_guest_traps() {
    let workspace = Workspace::new(&[("overrun.c", OVERRUN)]);
    workspace.run("stockade run overrun.c").gives(0, "");
    workspace.run("stockade run --checked overrun.c").says(139, &FINDING);
}

#[test]
fn an_image_is_rebuilt_with_checks_and_keeps_them() {
    let workspace = Workspace::new(&[("overrun.c", OVERRUN)]);
    workspace.run("stockade build -O0 -g -o plain.stk overrun.c").succeeds();
    workspace.run("stockade run --checked plain.stk").says(139, &FINDING);
    workspace.run("stockade build --checked -o checked.stk overrun.c").succeeds();
    workspace.run("stockade run --cpu x86-64-v2 checked.stk").says(139, &FINDING);
    assert!(workspace.run("stockade inspect --summary checked.stk").stdout.contains("--checked"));
}

#[test]
fn one_checked_object_makes_a_program_checked() {
    let workspace = Workspace::new(&[("overrun.c", OVERRUN)]);
    let outcome = workspace.run("stockade cc --checked -O2 -c overrun.c && stockade cc overrun.o && ./a.out");
    outcome.says(139, &[FINDING[0], FINDING[1], "overrun.c:3"]);
}

#[test]
fn cargo_builds_checked_programs_apart() {
    let manifest = "[package]\nname = \"overrun\"\nedition = \"2024\"\n";
    let source = "fn main() {\n\
        let name = vec![0_u8; 13];\n\
        std::hint::black_box(unsafe { *name.as_ptr().add(13) });\n\
        }\n";
    let workspace = Workspace::new(&[("Cargo.toml", manifest), ("src/main.rs", source)]);
    let outcome = workspace.run("stockade cargo run --checked --release --offline");
    outcome.says(139, &["read of 1 byte, 0 bytes past a heap block of 13 bytes", "main.rs:3", "main.rs:2"]);
    assert!(workspace.path("target/stockade/checked").is_dir());
}

#[test]
fn leaks_are_the_blocks_that_nothing_reaches() {
    let source = "#include <stdlib.h>\n\
        void **volatile list; _Thread_local char *volatile inside;\n\
        int main(void) {\n\
        for (int round = 0; round < 3; round++) list = malloc(10);\n\
        list = malloc(1 << 20);\n\
        list = calloc(1, 1 << 20);\n\
        *list = malloc(7);\n\
        inside = (char *)malloc(50) + 20;\n\
        free(malloc(5));\n\
        return 3;\n\
        }\n";
    let outcome = Workspace::new(&[("leaky.c", source)]).run("stockade run --leaks leaky.c");
    let mut lines: Vec<_> = outcome.stderr.lines().collect();
    lines.sort_unstable();
    let expected = [
        "stockade: leak of 1048576 bytes in 1 block, allocated at leaky.c:5",
        "stockade: leak of 30 bytes in 3 blocks, allocated at leaky.c:4",
    ];
    assert_eq!((outcome.status, &lines[..]), (3, &expected[..]));
}

/// Runs each bug and its twin, at both levels, and lists all that went wrong.
fn check_table(file: &str, flags: &str, least_count: usize) {
    let read = |name| fs::read_to_string(repository().join("tests/checked").join(name)).unwrap();
    let source = read(file);
    let workspace = Workspace::new(&[(file, &source), ("table.h", &read("table.h"))]);
    let (cases, mut faults) = (expectations(file, &source), Vec::new());
    assert!(cases.len() >= least_count);
    for level in ["-O0", "-O2"] {
        workspace.run(&format!("stockade build --checked {level} {flags} -o table.stk {file}")).succeeds();
        assert_eq!(workspace.run("stockade run table.stk").stdout.lines().count(), cases.len());
        for (name, phrases) in &cases {
            let [bug, twin] = ["bug", "twin"]
                .map(|version| workspace.run(&format!("stockade run table.stk {name} {version}")));
            if bug.status != 139
                || phrases.is_empty()
                || !phrases.iter().all(|phrase| says(&bug.stderr, phrase))
            {
                faults.push(format!(
                    "{name} {level}: expected {phrases:?}, got {}: {}",
                    bug.status, bug.stderr
                ));
            }
            if twin.status != 0 || !twin.stderr.is_empty() {
                faults.push(format!("the twin of {name} {level}: {}: {}", twin.status, twin.stderr));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

/// The line of the access must be the first that the backtrace has in the table's file.
fn says(report: &str, phrase: &Phrase) -> bool {
    match phrase {
        Phrase::Words(words) => report.contains(words),
        Phrase::Access { file, line } => {
            let places = report
                .match_indices(&format!("{file}:"))
                .map(|(at, _)| report.split_at(at))
                .collect::<Vec<_>>();
            let is_of_object = |before: &str| {
                let clause = before.rsplit([';', '\n']).next().unwrap_or_default();
                ["allocated ", "freed at", "declared "].iter().any(|verb| clause.contains(verb))
            };
            let first = places.into_iter().find(|(before, _)| !is_of_object(before));
            first.and_then(|(_, place)| place[file.len() + 1..].split(|c: char| !c.is_ascii_digit()).next())
                == Some(&line.to_string())
        }
    }
}

#[derive(Debug)]
enum Phrase {
    Words(String),
    Access { file: String, line: usize },
}

/// Each case's name, and what its report must say. A case and its helpers are one paragraph.
fn expectations(file: &str, source: &str) -> Vec<(String, Vec<Phrase>)> {
    let lines: Vec<_> = (1..).zip(source.lines()).collect();
    let read = |paragraph: &[(usize, &str)]| {
        let name = paragraph.iter().find_map(|(_, text)| {
            text.strip_prefix("CASE(").or_else(|| text.strip_prefix("unsafe fn "))?.split([')', '<']).next()
        })?;
        let phrases = paragraph.iter().flat_map(|&(line, text)| match text.split_once("//: ") {
            Some((_, verb @ ("allocated" | "freed"))) => {
                vec![Phrase::Words(format!("{verb} at {file}:{line}"))]
            }
            Some((_, words)) => vec![Phrase::Words(words.into()), Phrase::Access { file: file.into(), line }],
            None => Vec::new(),
        });
        Some((name.to_owned(), phrases.collect()))
    };
    lines.split(|(_, text)| text.is_empty()).filter_map(read).collect()
}
