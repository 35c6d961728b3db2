//! The hint about a missing grant, and `--trace-syscalls`.

use crate::probe::Scratch;

#[test]
fn a_failure_after_a_refusal_gets_one_line_about_the_grant() {
    let scratch = Scratch::with(&["data/input"]);
    let after = |options, script, status| scratch.probe(options).expect(script).exit(status);
    let hint = after("", "read /etc/localtime => ENOENT \n read data/input => ENOENT", 1);
    assert_eq!(hint, "stockade: the guest was refused @/data/input; grant it with --dir @/data\n");
    assert!(after("", "list . => EACCES", 1).ends_with("--dir @\n"));
    assert!(after("--read-only-dir .", "write data/new x => EROFS", 1).contains("may only read @/data/new"));
    assert!(after("--read-only-dir .::/in", "mkdir /in/new => EROFS", 1).ends_with("--dir HOST::/in\n"));
    assert!(after("", "bind 127.0.0.1 0 => EACCES", 1).ends_with("--net 127.0.0.1\n"));
    assert_eq!(after("", "read data/input => ENOENT", 0), "");
    assert_eq!(after("--dir data", "read data/missing => ENOENT", 1), "");
}

#[test]
fn a_trace_has_each_call_its_result_and_the_missing_grant() {
    let scratch = Scratch::with(&["in/file"]);
    let script = "read in/file => file \n read out/\x1b[2J => ENOENT \n bind 127.0.0.1 0 => EACCES";
    let trace = scratch.probe("--trace-syscalls --dir in").expect(script).exit(0);
    let has = |start: &str, end: &str| trace.lines().any(|line| line.contains(start) && line.ends_with(end));
    assert!(has(r#""in/file", "#, ") = 3") && has("close(3)", " = 0") && has("exit_group(0)", ""), "{trace}");
    assert!(has(r#""out/\x1b[2J""#, "= -1 ENOENT (missing grant: --dir @/out)"), "{trace}");
    assert!(
        has("bind(3, ", "= -1 EACCES (missing grant: --net 127.0.0.1)") && !trace.contains('\x1b'),
        "{trace}"
    );
}
