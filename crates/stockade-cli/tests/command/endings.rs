//! What the user reads when a guest does not exit.

use crate::workspace::Workspace;

const ENDINGS: &str = r#"
#include <stdio.h>
#include <stdlib.h>
volatile int zero;
#define CASE(name) __attribute__((noinline, disable_tail_calls)) void name(void)
CASE(read_null) { zero = *(int *)0; }
CASE(divide) { zero = 7 / zero; }
CASE(trap) { __builtin_trap(); }
void disguised(void) __asm__("evil\033[2J");
CASE(disguised) { __builtin_trap(); }
int main(int argc, char **argv) {
    switch (argv[1][0]) {
    case 'n': read_null(); break;
    case 'd': divide(); break;
    case 't': trap(); break;
    case 'e': disguised(); break;
    case 'a': abort();
    case 'y': for (;;) puts("y");
    }
    return 300;
}
"#;

#[test]
fn each_ending_has_its_status_and_one_line() {
    let workspace = Workspace::new(&[("end.c", ENDINGS)]);
    for (argument, status, phrases) in [
        ("null", 139, &["null", "in read_null, called from main\n"][..]),
        ("divide", 136, &["divi", "in divide"]),
        ("trap", 132, &["trap", "in trap"]),
        ("escape", 132, &["in evil\\u{1b}[2J"]),
        ("abort", 134, &["abort"]),
    ] {
        let outcome = workspace.run(&format!("stockade run -w end.c {argument}"));
        let reason = outcome.stderr.split_inclusive('\n').next().unwrap();
        assert!(reason.starts_with("stockade: "), "{outcome:?}");
        assert!(phrases.iter().all(|phrase| reason.contains(phrase)), "{outcome:?}");
        outcome.says(status, phrases);
    }
    workspace.run("stockade run -w end.c return").gives(300 % 256, "");
    workspace.run("set -o pipefail; stockade run -w end.c yes | head -n 1").gives(141, "y\n");
}
