//! `verify`, `inspect` and `doctor`.

use stockade_image::Image;

use crate::workspace::{ECHO, Workspace};

fn with_image() -> (Workspace, Image) {
    let workspace = Workspace::new(&[("echo.c", ECHO)]);
    workspace.run("stockade build --cpu x86-64-v2 -o echo.stk echo.c").gives(0, "");
    let image = Image::from_bytes(&workspace.read("echo.stk")).unwrap();
    (workspace, image)
}

#[test]
fn verify_and_run_reject_the_same_changed_code() {
    let (workspace, mut image) = with_image();
    workspace.run("stockade verify echo.stk").gives(0, "echo.stk: verified\n");
    let main = image.symbols.functions.iter().position(|name| name == "main").unwrap();
    let start = image.code.functions[main].start.0 as usize;
    image.code.bytes[start..][..2].copy_from_slice(&[0x0f, 0x05]);
    workspace.write("changed.stk", image.to_bytes());
    for command in ["verify", "run"] {
        let phrases = ["changed.stk", "function main", &format!("{start:#x}"), "syscall"];
        workspace.run(&format!("stockade {command} changed.stk")).refuses(&phrases);
    }
}

#[test]
fn a_damaged_image_is_refused_by_each_command() {
    let (workspace, _) = with_image();
    workspace.run("head -c -1 echo.stk >cut.stk; : >empty.stk").succeeds();
    for command in ["run", "verify", "inspect", "exec", "build -o new.stk"] {
        workspace.run(&format!("stockade {command} cut.stk")).refuses(&["cut.stk", "damaged"]);
        workspace.run(&format!("stockade {command} empty.stk")).refuses(&["empty.stk", "empty"]);
    }
    workspace.run("stockade verify echo.c").refuses(&["echo.c", "stockade build"]);
}

#[test]
fn an_image_runs_without_an_installation() {
    let (workspace, _) = with_image();
    workspace.run("STOCKADE_HOME=absent stockade run echo.stk hi").gives(1, "hi\n");
    workspace.run("STOCKADE_HOME=absent stockade run echo.c").refuses(&["stockade-compiler", "make build"]);
}

#[test]
fn verify_judges_bare_machine_code() {
    let workspace = Workspace::new(&[("empty", "")]);
    workspace.write("good", [0x31, 0xc0, 0xc3]);
    workspace.write("bad", [0x90, 0x8b, 0x07, 0xc3]);
    workspace.run("stockade verify --raw good").gives(0, "good: verified\n");
    workspace.run("stockade verify --raw bad").refuses(&["bad", "0x1", "(%rdi)", "%gs"]);
    workspace.run("stockade verify --raw empty").refuses(&["empty"]);
    workspace.run("stockade verify --raw absent").refuses(&["absent"]);
}

#[test]
fn inspect_shows_what_an_image_holds() {
    let (workspace, mut image) = with_image();
    let shown = workspace.run("stockade inspect echo.stk").stdout;
    let code_size = format!(" {}  code\n", image.code.bytes.len() + image.code.constants.len());
    for part in ["processor: x86-64-v2\n", " sse4.2", &code_size, "  main\n", "\nputs:\n", "%gs:"] {
        assert!(shown.contains(part), "{part:?} is missing");
    }
    assert!(!workspace.run("stockade inspect --summary echo.stk").stdout.contains("%gs:"));
    workspace.run("stockade inspect --function main echo.stk | grep -E '^(main|puts):'").gives(0, "main:\n");
    workspace.run("stockade inspect --function absent echo.stk").refuses(&["absent"]);
    workspace.run("stockade inspect echo.stk >/dev/full").refuses(&["standard output"]);

    image.processor = "\x1b[2J".into();
    image.required_features.push("\x1b[2J".into());
    image.symbols.functions.fill("\x1b[2J".into());
    workspace.write("hostile.stk", image.to_bytes());
    let shown = workspace.run("stockade inspect hostile.stk").stdout;
    assert!(shown.contains("\\u{1b}[2J") && !shown.contains('\x1b'));
    workspace.run("stockade run hostile.stk").refuses(&["hostile.stk"]);
}

#[test]
fn doctor_tries_each_language_and_says_how_to_mend() {
    let workspace = Workspace::new(&[("file", "")]);
    workspace.run("set -o pipefail; stockade doctor | grep -c '^ok.*verifies and runs'").gives(0, "3\n");
    workspace.run("STOCKADE_HOME=absent STOCKADE_CACHE=file stockade doctor >&2").refuses(&[
        "FAILED  compiler",
        "FAILED  sysroot",
        "make build",
        "FAILED  cache",
        "STOCKADE_CACHE",
    ]);
}
