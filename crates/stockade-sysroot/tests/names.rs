//! Every function and variable of this machine's glibc, up to the version that guests see, is in the
//! sysroot or on a list of names that it lacks. Run `make build` first.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use regex_lite::Regex;

const GUEST_GLIBC_MINOR: u32 = 36;

#[test]
fn the_sysroot_has_glibcs_names() {
    let tools = Path::new(env!("CARGO_TARGET_TMPDIR")).join("../lib/stockade");
    let output = |command: &mut Command| {
        let output = command.output().unwrap();
        assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    };
    let nm = || {
        let mut nm = Command::new(tools.join("llvm/bin/llvm-nm"));
        nm.args(["--defined-only", "--extern-only", "--just-symbol-name"]);
        nm
    };
    let objects = tools.join("sysroot/lib/c").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let ours = output(nm().args(objects.filter(|path| path.extension().is_some_and(|kind| kind == "o"))));
    let ours: BTreeSet<_> = ours.lines().collect();

    let libraries = ["libc.so.6", "libm.so.6"].map(|name| {
        output(Command::new(tools.join("llvm/bin/clang")).arg(format!("-print-file-name={name}")))
    });
    let theirs = output(nm().arg("--dynamic").args(libraries.iter().map(|path| path.trim_end())));
    let current = Regex::new(r"(?m)^(\w+)@@GLIBC_2\.(\d+)").unwrap();
    let theirs: BTreeSet<_> = (current.captures_iter(&theirs).map(|found| found.extract().1))
        .filter_map(|[name, minor]| (minor.parse::<u32>().unwrap() <= GUEST_GLIBC_MINOR).then_some(name))
        .collect();
    assert!(theirs.contains("printf") && theirs.contains("cos"), "glibc's names were not read");

    let listed = include_str!("missing_names.txt").lines().filter(|line| !line.starts_with('#'));
    let patterns: Vec<_> = listed.flat_map(str::split_whitespace).collect();
    let listed = Regex::new(&format!("^({})$", patterns.join("|").replace('*', ".*"))).unwrap();
    let unlisted: Vec<_> = theirs.difference(&ours).filter(|name| !listed.is_match(name)).collect();
    assert!(unlisted.is_empty(), "add these to guest/libc, or list them: {unlisted:?}");
}
