//! `stockade debug` in a real terminal, and attached to a host. `tests/debugger` has the editor's side.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::process::Child;

use rustix::fs::{Mode, OFlags};
use rustix::pty::{self, OpenptFlags};
use stockade::{Compiler, Isolate, Module};

use crate::workspace::{Workspace, repository};

const PROMPT: &str = "(stockade) ";

/// A debugger that has a pseudo-terminal as its controlling terminal.
struct Terminal {
    controller: File,
    debugger: Child,
}

impl Terminal {
    fn open(workspace: &Workspace, arguments: &str) -> Self {
        let controller = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
        pty::unlockpt(&controller).unwrap();
        let name = pty::ptsname(&controller, Vec::new()).unwrap();
        let end =
            rustix::fs::open(name, OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC, Mode::empty()).unwrap();
        let mut command = workspace.shell(&format!("exec setsid --ctty stockade debug {arguments} 2>&1"));
        command.env("TERM", "xterm").env("XDG_STATE_HOME", workspace.path("state"));
        let debugger = command.stdin(end.try_clone().unwrap()).stdout(end).spawn().unwrap();
        drop(command);
        let mut terminal = Self { controller: controller.into(), debugger };
        terminal.press("", PROMPT);
        terminal
    }

    /// Types `keys`, and returns what appears up to `awaited`.
    #[track_caller]
    fn press(&mut self, keys: &str, awaited: &str) -> String {
        self.controller.write_all(keys.as_bytes()).unwrap();
        let mut shown = Vec::new();
        while !shown.ends_with(awaited.as_bytes()) {
            let mut byte = [0];
            let outcome = self.controller.read_exact(&mut byte);
            assert!(outcome.is_ok(), "{awaited:?} is missing from {:?}", String::from_utf8_lossy(&shown));
            shown.extend(byte.into_iter().filter(|&byte| byte != b'\r'));
        }
        String::from_utf8(shown).unwrap()
    }

    /// Types a line, and expects `answer` before the next prompt.
    #[track_caller]
    fn enter(&mut self, line: &str, answer: &str) {
        self.press(&format!("{line}\r"), "\n");
        let shown = self.press("", PROMPT);
        assert!(shown.contains(answer), "{line:?} gave {shown:?}");
    }

    fn leave(mut self, keys: &str) {
        self.controller.write_all(keys.as_bytes()).unwrap();
        assert!(self.debugger.wait().unwrap().success());
    }
}

fn workspace_with(name: &str) -> Workspace {
    let source = fs::read_to_string(repository().join("tests/debugger/programs").join(name)).unwrap();
    Workspace::new(&[(name, &source)])
}

#[test]
fn gdbs_everyday_commands_work() {
    let workspace = workspace_with("list.c");
    let mut terminal = Terminal::open(&workspace, "list.c one");
    for (line, answer) in [
        ("next", "not being run"),
        ("list square", "16\tstatic int square(int n) {"),
        ("b square if n == 3", "Breakpoint 1 at list.c:17 in square."),
        ("tbreak list.c:24", "Temporary breakpoint 2"),
        ("r", "Breakpoint 1, square (n=3) at list.c:17\n17\t    int result = n * n;"),
        ("bt", "#1  main (count=2, arguments="),
        ("display result", "1: result = "),
        ("n", "18\t    return result; // [return]\n1: result = 9"),
        ("set var result = 100", ""),
        ("up", "38\t        total += square(a[i]);"),
        ("p n->next->value", "$1 = 20"),
        ("p/x $1 + 6", "$2 = 0x1a"),
        ("p/t a[0]", "$3 = 101"),
        ("x/3dw a", "\t5\t4\t3\n"),
        ("x/s title", "\"sums\""),
        ("whatis n", "type = struct node *"),
        ("ptype struct node", "    struct node *next;"),
        ("info locals", "a = {5, 4, 3, 2, 1, 6}"),
        ("info thread-locals", "depth = 3"),
        ("down", "#0  square"),
        ("finish", "Value returned is $4 = 100"),
        ("watch total", "Watchpoint 3: total"),
        ("c", "Old value = 41\nNew value = 141"),
        ("", "Old value = 141\nNew value = 145"),
        ("delete 3", ""),
        ("info b", "stop only if n == 3\n\talready hit 1 time(s)"),
        ("c", "sums 182\n\nTemporary breakpoint 2, factorial (n=2)"),
        ("log compare {*(int *)left > 0}", "Log point 4"),
        ("until 43", "true\ntrue\n"),
        ("clear compare", "Deleted breakpoint 4."),
        ("frobnicate", "no command `frobnicate`"),
        ("c", "one\n[The program exited with status 1]"),
        ("condition 1", ""),
        ("ignore 1 3", ""),
        ("run", "square (n=2)"),
        ("disable", ""),
        ("run two three", "two\n[The program exited with status 2]"),
        ("start", "32\t    struct node second"),
        ("step 2", "34\t    enum colour shade"),
        ("help until", "Go on to a place"),
    ] {
        terminal.enter(line, answer);
    }
    terminal.leave("quit\r");
}

#[test]
fn the_prompt_completes_and_remembers() {
    let workspace = workspace_with("list.c");
    let mut terminal = Terminal::open(&workspace, "list.c");
    terminal.enter("tb\t fact\t", "in factorial");
    terminal.enter("run", "factorial (n=4)");
    terminal.enter("up", "main");
    terminal.enter("p fir\t.ne\t->va\t", "$1 = 20");
    terminal.enter("\x1b[A + 1", "$2 = 21");
    terminal.leave("\x04");

    let mut terminal = Terminal::open(&workspace, "--ex 'break 40' --ex run list.c");
    terminal.enter("\x1b[A", "$1 = 21");
    terminal.leave("q\r");
}

#[test]
fn control_c_stops_all_threads_and_a_watchpoint_names_the_writer() {
    let workspace = workspace_with("threads.c");
    let mut terminal = Terminal::open(&workspace, "threads.c");
    terminal.press("run\r", "running\n");
    assert!(terminal.press("\x03", PROMPT).contains("Interrupted."));
    terminal.enter("info threads", "spinner");
    terminal.enter("thread apply all p own", "Thread 3 (sleeper):\n$3 = 200");
    terminal.enter("thread 2", "work (argument=0x64");
    terminal.enter("watch spins", "Watchpoint 1");
    terminal.enter("thread 3", "work (argument=0xc8");
    terminal.enter("continue", "[Switching to thread 2]");
    terminal.enter("delete", "");
    terminal.enter("set var done = 1", "");
    terminal.enter("continue", "exited normally");
    terminal.leave("q\r");
}

#[test]
fn the_guest_reads_the_terminal_and_a_trap_stops_it() {
    let source = "#include <stdio.h>\nint main(void) {\n int n; puts(\"divisor?\"); scanf(\"%d\", &n);\n return 7 / n; /* \x1b[2J */ }";
    let workspace = Workspace::new(&[("divide.c", source)]);
    let mut terminal = Terminal::open(&workspace, "divide.c");
    terminal.press("run\r", "divisor?\n");
    terminal.enter("0", "4\t return 7 / n; /* \\u{1b}[2J */");
    terminal.enter("print n", "$1 = 0");
    terminal.enter("continue", "exited with status 136");
    terminal.leave("q\r");
}

#[test]
fn a_name_means_the_static_variable_of_the_current_file() {
    let workspace = Workspace::new(&[
        ("main.c", "static int count = 1;\nint other(void);\nint main(void) { return count + other(); }"),
        ("other.c", "static int count = 2;\nint other(void) { return count; }"),
    ]);
    let commands = "--ex 'b other' --ex run --ex 'p count' --ex up --ex 'p count'";
    let outcome = workspace.run(&format!("stockade debug --batch {commands} --extra-module other.c main.c"));
    assert!(outcome.stdout.contains("$1 = 2") && outcome.stdout.contains("$2 = 1"), "{outcome:?}");
}

#[test]
fn debug_information_cannot_make_it_show_other_files() {
    let source = "int main(void) {\n#line 1 \"notes.txt\"\nreturn 0; }";
    let workspace = Workspace::new(&[("main.c", source), ("notes.txt", "private")]);
    let outcome = workspace.run("stockade debug --batch --ex start --ex list main.c");
    assert!(outcome.stdout.contains("notes.txt:1") && !outcome.stdout.contains("private"), "{outcome:?}");
}

#[test]
fn it_attaches_to_a_host_that_waits_for_it() {
    let workspace = workspace_with("library.c");
    let (socket, source) = (workspace.path("socket"), workspace.path("library.c"));
    let build = |compiler: Compiler| {
        let module = Module::new(compiler.file(&source).unwrap().as_library().compile().unwrap()).unwrap();
        Isolate::builder(&module).import("relay", |number: i32| number).build().unwrap()
    };
    let refusal = build(Compiler::new()).listen_for_debugger(&socket, false).unwrap_err();
    assert!(refusal.to_string().contains("not a debug image") && !socket.exists());
    workspace.run("stockade debug --attach socket").refuses(&["cannot attach to socket"]);

    let mut isolate = build(Compiler::new().for_debugging());
    assert!(isolate.listen_for_debugger(&source, false).is_err() && source.is_file());
    std::thread::scope(|scope| {
        let script = "until [ -S socket ]; do sleep 0.01; done; \
            printf 'b add\\nc\\np b = a\\ndetach\\n' | stockade debug --attach socket";
        let debugger = scope.spawn(|| workspace.run(script));
        isolate.listen_for_debugger(&socket, true).unwrap();
        let add = isolate.export::<(i32, i32), i32>("add").unwrap();
        assert_eq!(add.call(&mut isolate, (4, 1)).unwrap(), 8);
        assert!(debugger.join().unwrap().stdout.contains("Breakpoint 1, add (a=4, b=1)"));
        assert_eq!(add.call(&mut isolate, (4, 1)).unwrap(), 5);
    });
}
