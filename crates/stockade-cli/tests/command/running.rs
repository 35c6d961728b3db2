//! The command line of `run`, and what passes between the user and the guest.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};

use crate::workspace::{ECHO, Workspace};

const SHOW: &str = include_str!("../../../stockade/examples/guests/show.c");

#[test]
fn all_that_follows_the_program_is_the_guests() {
    let workspace = Workspace::new(&[("echo.c", ECHO), ("-odd.c", ECHO)]);
    workspace.run("stockade run -O1 echo.c --help -- -O9 '' --dir").gives(5, "--help\n--\n-O9\n\n--dir\n");
    workspace.run("stockade run -- -odd.c x").gives(1, "x\n");
    workspace.run(r"stockade run echo.c $'\xff' | od -An -tx1").gives(0, " ff 0a\n");
}

#[test]
fn the_guest_sees_its_name_as_typed() {
    let workspace =
        Workspace::new(&[("name.c", "int puts(char *); int main(int n, char **v) { puts(*v); }")]);
    workspace
        .run("stockade run ./name.c; stockade run -fake-argv0=other name.c")
        .gives(0, "./name.c\nother\n");
}

#[test]
fn standard_streams_pass_through() {
    let workspace = Workspace::new(&[("show.c", SHOW)]);
    workspace.run("echo piped | stockade run show.c /dev/stdin").gives(0, "piped\n");
}

#[test]
fn a_refused_path_brings_one_hint_if_the_guest_fails() {
    let carries_on = "#include <stdio.h>\nint main(void) { return fopen(\"data/note\", \"r\") != 0; }";
    let workspace =
        Workspace::new(&[("show.c", SHOW), ("data/note", "hello\n"), ("carries-on.c", carries_on)]);
    let refused = workspace.run("stockade run show.c data/note");
    assert_eq!(refused.stderr.matches("stockade: ").count(), 1, "{refused:?}");
    refused.says(1, &["data/note", "--dir"]);
    workspace.run("stockade run carries-on.c").gives(0, "");
    workspace.run("stockade run --dir data show.c data/note").gives(0, "hello\n");
    workspace.run("stockade run --read-only-dir=data::/in show.c /in/note").gives(0, "hello\n");
    workspace.run("stockade run --trace-syscalls show.c data/note").says(1, &["open", "data/note", "--dir"]);
    workspace.run(r"stockade run show.c $'\e[2J' 2>&1 | grep stockade: >&2").says(0, &["--dir"]);
}

#[test]
fn variables_are_granted_one_by_one() {
    let source = "int puts(char *); int main(int n, char **v, char **e) { while (*e) puts(*e++); }";
    let workspace = Workspace::new(&[("env.c", source)]);
    workspace.run("STOCKADE_OPTIONS='--env HOME' stockade run env.c").gives(0, "");
    workspace.run("A=1 C=3 stockade run --env A --env B=x=y --env UNSET env.c").gives(0, "A=1\nB=x=y\n");
}

#[test]
fn limits_take_the_usual_spellings() {
    let allocate =
        "#include <stdlib.h>\nvoid *volatile p; int main(void) { return !(p = malloc(100 << 20)); }";
    let workspace = Workspace::new(&[("allocate.c", allocate), ("spin.c", "int main(void) { for (;;); }")]);
    workspace.run("stockade run --max-memory 64M allocate.c").gives(1, "");
    workspace.run("stockade run --max-memory 1MB --max-memory=1GiB --timeout 1h allocate.c").gives(0, "");
    for time in ["50ms", "0.05", "0.05s"] {
        workspace.run(&format!("stockade run --timeout {time} spin.c")).says(124, &["stockade: ", "time"]);
    }
}

#[test]
fn a_wrong_command_line_is_stockades_own_error() {
    let workspace = Workspace::new(&[("echo.c", ECHO)]);
    for (arguments, phrases) in [
        ("", &["Usage:"][..]),
        ("rum echo.c", &["rum", "'run'"]),
        ("run", &["PROGRAM"]),
        ("run --timout 1 echo.c", &["--timout", "--timeout"]),
        ("run --dir", &["--dir"]),
        ("run -I", &["-I"]),
        ("run -O7 echo.c", &["7", "3"]),
        ("run --timeout soon echo.c", &["soon", "500ms"]),
        ("run --timeout 0 echo.c", &["above zero"]),
        ("run --max-memory lots echo.c", &["lots", "64M"]),
        ("run --edition 2030 echo.c", &["2030"]),
        ("run --dir absent echo.c", &["absent"]),
        ("run --net 127.0.0.1:99999 echo.c", &["99999"]),
        ("run --cpu abacus echo.c", &["abacus"]),
        (r"run $'--\e[2J' echo.c", &[]),
        ("build echo.c", &["--output"]),
        ("build -o echo.stk", &["INPUTS"]),
        ("exec", &["program"]),
    ] {
        workspace.run(&format!("stockade {arguments}")).refuses(phrases);
    }
}

#[test]
fn help_and_version_go_to_standard_output() {
    let workspace = Workspace::new(&[]);
    workspace.run("stockade --version").gives(0, concat!("stockade ", env!("CARGO_PKG_VERSION"), "\n"));
    workspace.run("stockade --help | grep -c '^  \\(run\\|cargo\\) '").gives(0, "2\n");
}

#[test]
fn signals_reach_the_guest() {
    let source = "#include <signal.h>\n#include <unistd.h>\n\
        static void leave(int number) { _exit(number); }\n\
        int main(int n, char **v) {\n\
            if (n > 1) signal(SIGINT, leave), signal(SIGTERM, leave), signal(SIGWINCH, leave);\n\
            for (write(1, \"\\n\", 1);;) pause();\n\
        }";
    let workspace = Workspace::new(&[("wait.c", source)]);
    let cases = [
        ("handle", Signal::INT, 2),
        ("handle", Signal::TERM, 15),
        ("handle", Signal::WINCH, 28),
        ("", Signal::TERM, 143),
    ];
    for (argument, signal, status) in cases {
        let mut command = workspace.shell(&format!("exec stockade run --timeout 1m wait.c {argument}"));
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
        kill_process(Pid::from_child(&child), signal).unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!((output.status.code(), &output.stderr[..]), (Some(status), &b""[..]), "{signal:?}");
    }
}
