//! `--profile`, `--perf-map` and `STOCKADE_PROFILE`.

use crate::workspace::Workspace;

const PROGRAM: &str = r#"
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>
static void *talk(void *unused) {
    for (int round = 0; round < 5; round++) write(1, "x", 1);
    return unused;
}
int main(int count, char **arguments) {
    pthread_t thread;
    pthread_create(&thread, 0, talk, 0);
    talk(0), pthread_join(thread, 0);
    switch (arguments[1][0]) {
    case 't': return *(volatile int *)0;
    case 'e': exit(7);
    case 's': for (write(2, "\n", 1);;) __asm__("");
    }
}"#;

fn calls(workspace: &Workspace, name: &str, direction: &str) -> u64 {
    let profile: serde_json::Value = serde_json::from_slice(&workspace.read("p.json")).unwrap();
    let rows = profile["crossings"].as_array().unwrap();
    let row = rows.iter().find(|row| row["name"] == name && row["direction"] == direction).unwrap();
    assert!(row["total_ns"].as_u64().unwrap() > 0);
    row["calls"].as_u64().unwrap()
}

#[test]
fn the_profile_is_written_however_the_guest_ends() {
    let workspace = Workspace::new(&[("talk.c", PROGRAM)]);
    workspace.run("stockade build -o talk.stk talk.c").succeeds();
    // The guest says when it spins. Job control keeps the shell from ignoring SIGINT for it.
    let interrupt =
        |command: &str| format!("set -m; mkfifo f; {command} 2>f & read <f; rm f; kill -INT $!; wait $!");
    for (script, status, writes) in [
        ("stockade run --profile=p.json talk.stk return".to_owned(), 0, 10),
        ("stockade run --profile=p.json talk.stk trap".to_owned(), 139, 10),
        ("stockade run --profile=p.json talk.stk exit".to_owned(), 7, 10),
        ("stockade run --profile=p.json --timeout 1s talk.stk spin".to_owned(), 124, 11),
        ("STOCKADE_PROFILE=p.json stockade run talk.stk trap".to_owned(), 139, 10),
        (interrupt("stockade run --profile=p.json talk.stk spin"), 130, 11),
    ] {
        workspace.run(&format!("rm -f p.json; ({script}) 2>/dev/null")).gives(status, "xxxxxxxxxx");
        assert_eq!(calls(&workspace, "write", "guest-to-host"), writes, "{script}");
        assert_eq!(calls(&workspace, "main", "host-to-guest"), 1, "{script}");
    }
}

#[test]
fn the_table_names_the_guests_line_and_other_forms_go_by_extension() {
    let workspace = Workspace::new(&[("talk.c", PROGRAM)]);
    workspace.run("stockade run --profile talk.c r").says(0, &["calls", "write, from talk at", "talk.c:6"]);
    workspace
        .run("stockade run --profile=p.HTML talk.c r >/dev/null; head -c 15 p.HTML")
        .gives(0, "<!doctype html>");
    let folded = "stockade run --profile=p.folded --timeout 300ms talk.c spin &>/dev/null; grep -c ';main [0-9]*$' p.folded";
    workspace.run(folded).gives(0, "1\n");
    workspace.run("stockade run --profile=p.svg talk.c r").refuses(&["p.svg", ".pftrace"]);
    workspace.run("stockade run --profile=missing/p.json talk.c r").refuses(&["missing/p.json"]);
    workspace.run("STOCKADE_PROFILE=p.svg stockade run talk.c r").refuses(&["STOCKADE_PROFILE", "p.svg"]);
}

#[test]
fn a_guest_cannot_send_the_profile_to_another_file() {
    let guest = "#include <unistd.h>\nint main(void) { unlink(\"out/p.json\"); return symlink(\"../kept\", \"out/p.json\"); }";
    let workspace = Workspace::new(&[("link.c", guest), ("kept", "mine")]);
    workspace
        .run("mkdir out; stockade run --dir out --profile=out/p.json link.c && cat kept")
        .gives(0, "mine");
}

#[test]
fn the_perf_map_lists_guest_functions() {
    let workspace = Workspace::new(&[("talk.c", PROGRAM)]);
    let script = "stockade run --perf-map talk.c r >/dev/null & wait $!; grep -cE '^[0-9a-f]+ [0-9a-f]+ talk$' /tmp/perf-$!.map; rm /tmp/perf-$!.map";
    workspace.run(script).gives(0, "1\n");
}
