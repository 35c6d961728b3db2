//! A cached program is used exactly when a new compile would give the same.

use std::fs;

use crate::workspace::{EXIT_WITH_STATUS, Workspace};

/// Counts the runs of clang and of the compiler.
struct Counted {
    workspace: Workspace,
}

impl Counted {
    fn new(files: &[(&str, &str)]) -> Self {
        let workspace = Workspace::new(files);
        workspace.intercept("llvm/bin/clang", r#"printf 'clang ' >>"$workspace/log""#);
        workspace.intercept("stockade-compiler", r#"printf 'compiler ' >>"$workspace/log""#);
        Self { workspace }
    }

    #[track_caller]
    fn expect(&self, arguments: &str, status: i32, tools: &str) {
        let script = format!(": >log; STOCKADE_HOME=home stockade run {arguments}; echo $? $(<log)");
        self.workspace.run(&script).gives(0, &(format!("{status} {tools}").trim_end().to_owned() + "\n"));
    }
}

#[test]
fn the_key_covers_sources_headers_flags_and_tools() {
    let counted = Counted::new(&[
        ("exit.c", EXIT_WITH_STATUS),
        ("status.h", "#define STATUS 1"),
        ("other.c", "int x;"),
    ]);
    counted.expect("exit.c", 1, "clang compiler");
    counted.expect("exit.c", 1, "");
    counted.workspace.run("touch exit.c status.h new.txt").succeeds();
    counted.expect("--dir . exit.c", 1, "");
    counted
        .workspace
        .run("cp -p status.h old; echo -n '#define STATUS 2' >status.h; touch -r old status.h")
        .succeeds();
    counted.expect("exit.c", 2, "clang compiler");
    // Line tables hold a checksum of the source. Without them, a remark leaves the bitcode as it was.
    counted.expect("-g0 exit.c", 2, "clang compiler");
    counted.workspace.write("exit.c", format!("{EXIT_WITH_STATUS}// A remark.\n"));
    counted.expect("-g0 exit.c", 2, "clang");
    counted.expect("exit.c", 2, "clang compiler");
    counted.expect("-DSTATUS=3 exit.c", 3, "clang compiler");
    counted.expect("--cpu x86-64 exit.c", 2, "clang compiler");
    counted.expect("--extra-module other.c exit.c", 2, "clang clang compiler");
    counted.workspace.write("other.c", "int y;");
    counted.expect("--extra-module other.c exit.c", 2, "clang compiler");
    counted.workspace.run("echo >>home/stockade-compiler").succeeds();
    counted.expect("exit.c", 2, "clang compiler");
}

#[test]
fn a_header_that_appears_is_noticed() {
    let source = "#include <sys/param.h>\n#include \"status.h\"\n\
        #if __has_include(<extra/bonus.h>)\n#define BONUS 100\n#else\n#define BONUS 0\n#endif\n\
        int main(void) { return STATUS + BONUS + NBBY; }";
    let workspace = Workspace::new(&[("src/main.c", source), ("second/status.h", "#define STATUS 1")]);
    let run = "stockade run -I ./first -Isecond src/main.c";
    workspace.run(run).gives(9, "");
    for (header, contents, status) in [
        ("first/status.h", "#define STATUS 2", 10),
        ("src/status.h", "#define STATUS 3", 11),
        ("second/sys/param.h", "#define NBBY 20", 23),
        ("first/extra/bonus.h", "", 123),
    ] {
        workspace.write(header, contents);
        workspace.run(run).gives(status, "");
    }
    workspace.run(&format!("rm first/extra/bonus.h src/status.h; {run}")).gives(22, "");
}

#[test]
fn a_header_that_changes_during_the_compile_is_read_again() {
    let workspace = Workspace::new(&[("exit.c", EXIT_WITH_STATUS), ("status.h", "#define STATUS 1")]);
    let edit_afterwards =
        r#"[ "$AGAIN" ] || { AGAIN=1 "$0" "$@"; echo '#define STATUS 2' >status.h; exit; }"#;
    workspace.intercept("llvm/bin/clang", edit_afterwards);
    workspace
        .run("for _ in 1 2; do STOCKADE_HOME=home stockade run exit.c; echo $?; done")
        .gives(0, "1\n2\n");
}

#[test]
fn a_rust_module_is_a_dependency() {
    let main = "mod part; fn main() { std::process::exit(part::STATUS) }";
    let counted = Counted::new(&[("main.rs", main), ("part.rs", "pub const STATUS: i32 = 1;")]);
    counted.expect("main.rs", 1, "compiler");
    let entries = || {
        fs::read_dir(counted.workspace.path(".cache"))
            .unwrap()
            .map(|entry| std::os::unix::fs::DirEntryExt::ino(&entry.unwrap()))
            .collect::<Vec<_>>()
    };
    let before = entries();
    counted.expect("main.rs", 1, "");
    assert_eq!(entries(), before);
    counted.workspace.write("part.rs", "pub const STATUS: i32 = 2;");
    counted.expect("main.rs", 2, "compiler");
}

#[test]
fn a_damaged_cache_is_repaired() {
    let counted = Counted::new(&[("exit.c", EXIT_WITH_STATUS)]);
    counted.expect("-DSTATUS=4 exit.c", 4, "clang compiler");
    for damage in ["truncate -s -9 $f", ": >$f", "printf XXXX | dd of=$f bs=1 seek=999 conv=notrunc"] {
        counted.workspace.run(&format!("for f in .cache/*; do {damage}; done")).succeeds();
        counted.expect("-DSTATUS=4 exit.c", 4, "clang compiler");
    }
    counted.expect("-DSTATUS=4 exit.c", 4, "");
}

#[test]
fn the_folder_and_its_size_can_be_chosen() {
    let workspace = Workspace::new(&[("exit.c", EXIT_WITH_STATUS), ("mine/notes", "keep")]);
    let run = "stockade run -DSTATUS=0 exit.c";
    workspace.run(&format!("STOCKADE_CACHE=exit.c/unwritable {run}")).gives(0, "");
    workspace
        .run(&format!("STOCKADE_CACHE= XDG_CACHE_HOME=$PWD/xdg {run} && ls xdg/stockade | wc -l"))
        .gives(0, "2\n");
    workspace
        .run(&format!("STOCKADE_CACHE=mine STOCKADE_CACHE_SIZE=1K {run} && ls -A mine"))
        .gives(0, "notes\n");
    workspace.run(&format!("STOCKADE_CACHE_SIZE=big {run}")).refuses(&["STOCKADE_CACHE_SIZE", "big"]);
}

#[test]
fn survives_concurrent_and_killed_runs() {
    let workspace = Workspace::new(&[("exit.c", EXIT_WITH_STATUS)]);
    workspace.intercept(
        "stockade-compiler",
        r#"[ -e "$workspace/killed" ] || { : >"$workspace/killed"; kill -9 $PPID; }"#,
    );
    let run = "STOCKADE_HOME=home stockade run -DSTATUS=6 exit.c";
    workspace.run(&format!("{run}; exit $?")).says(137, &[]);
    workspace.run(&format!("for _ in 1 2 3 4; do ({run}; echo $?) & done; wait")).gives(0, "6\n6\n6\n6\n");
}
