//! Guests are compiled against glibc's headers and run on musl. This compares every constant, size and
//! field offset that the two sets of headers share, and holds the differences to a list that says how each
//! is bridged. It reads the sources that `make build` unpacks.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use regex_lite::Regex;

#[test]
fn every_difference_between_glibc_and_musl_is_accounted_for() {
    let includes = shared_headers();
    let probes = probes(&includes);
    let (musl, glibc) =
        (facts("musl-headers", &includes, &probes), facts("glibc-headers", &includes, &probes));
    let shared: Vec<_> =
        musl.iter().filter_map(|(name, value)| Some((name, value, glibc.get(name)?))).collect();
    assert!(shared.len() > 5000, "only {} facts were compared", shared.len());

    let listed = include_str!("abi_differences.txt").lines().filter(|line| !line.starts_with('#'));
    let mut unused: BTreeSet<_> = listed.flat_map(str::split_whitespace).collect();
    let listed = unused.clone();
    let mut unlisted = String::new();
    for (name, in_musl, in_glibc) in shared.iter().filter(|(_, left, right)| left != right) {
        // A type's entry covers its fields.
        let entry = name.split('.').next().unwrap();
        unused.remove(entry);
        if !listed.contains(entry) {
            writeln!(unlisted, "{name}: musl {in_musl}, glibc {in_glibc}").unwrap();
        }
    }
    assert!(unlisted.is_empty(), "bridge these in guest/libc, and list them:\n{unlisted}");
    assert!(unused.is_empty(), "listed, but the same in both: {unused:?}");
}

fn source(folder: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join("../sysroot-work/source").join(folder);
    assert!(path.exists(), "{} is missing: run `make build`", path.display());
    path
}

/// An `#include` line for each header that both libraries have.
fn shared_headers() -> String {
    let mut includes = String::new();
    for folder in ["", "arpa/", "net/", "netinet/", "sys/"] {
        let entries = fs::read_dir(source("musl-headers").join(folder)).unwrap();
        let names: BTreeSet<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        // These only describe devices, which no guest can open, or hide functions behind macros.
        let skipped = ["tgmath.h", "io.h", "kd.h", "vt.h", "soundcard.h", "mtio.h", "reg.h", "cachectl.h"];
        for name in names.iter().filter(|name| !skipped.contains(&name.as_str())) {
            if source("glibc-headers").join(folder).join(name).is_file() {
                writeln!(includes, "#include <{folder}{name}>").unwrap();
            }
        }
    }
    includes
}

fn clang(headers: &str, text: &str, arguments: &[&str]) -> Output {
    let file = Path::new(env!("CARGO_TARGET_TMPDIR")).join("abi-probe.c");
    fs::write(&file, text).unwrap();
    let mut clang =
        Command::new(Path::new(env!("CARGO_TARGET_TMPDIR")).join("../lib/stockade/llvm/bin/clang"));
    clang.args(["-nostdlibinc", "-w", "-ferror-limit=0", "-D_GNU_SOURCE", "-D__GLIBC_MINOR__=36"]);
    clang.arg("-isystem").arg(source(headers)).arg("-isystem").arg(source("linux-headers"));
    clang.args(arguments).arg(file).output().unwrap()
}

/// One definition for each macro and type that musl has. Many of them will not compile.
fn probes(includes: &str) -> Vec<String> {
    let text = String::from_utf8(clang("musl-headers", includes, &["-E", "-dD"]).stdout).unwrap();
    let matches = |pattern| -> BTreeSet<_> {
        Regex::new(pattern).unwrap().captures_iter(&text).map(|found| found.extract::<1>().1[0]).collect()
    };
    let constants =
        matches(r"(?m)^#define (_?[A-Z]\w+) [^{\n]+$").into_iter().map(|name| (name, name.into()));
    let types = matches(r"\b([a-z]\w+_t|\w+_buf|fd_set)\b").into_iter().chain(matches(r"\b(struct \w+) ?\{"));
    let sizes = types.map(|name| (name.trim_start_matches("struct "), format!("sizeof({name})")));
    let probes: BTreeMap<_, String> = constants.chain(sizes).collect();
    probes.iter().map(|(name, value)| format!("const long probe_{name} = (long)({value});")).collect()
}

/// The value of each probe that compiles, and the offset of each field of those types.
fn facts(headers: &str, includes: &str, probes: &[String]) -> BTreeMap<String, String> {
    let arguments = ["-S", "-emit-llvm", "-o", "-", "-Xclang", "-fdump-record-layouts"];
    let error = Regex::new(r"(?m)^probes:(\d+):\d+: error").unwrap();
    let mut probes = probes.to_vec();
    let text = loop {
        let output =
            clang(headers, &format!("{includes}#line 1 \"probes\"\n{}", probes.join("\n")), &arguments);
        if output.status.success() {
            break String::from_utf8(output.stdout).unwrap();
        }
        let errors = String::from_utf8(output.stderr).unwrap();
        let lines: Vec<usize> = error.captures_iter(&errors).map(|found| found[1].parse().unwrap()).collect();
        assert!(!lines.is_empty(), "{errors}");
        lines.into_iter().for_each(|line| probes[line - 1].clear());
    };

    let value = Regex::new(r"^@probe_(\w+) = .*constant i64 (-?\d+)").unwrap();
    let field = Regex::new(r"^ *(\S+) \|   \S.* ([a-z]\w+)$").unwrap();
    let record = Regex::new(r"^ *0 \| (?:struct |union )?(\S+)").unwrap();
    let (mut facts, mut current) = (BTreeMap::new(), String::new());
    for line in text.lines() {
        if let Some(found) = value.captures(line) {
            facts.insert(found[1].into(), found[2].into());
        } else if let Some(found) = record.captures(line) {
            current = found[1].into();
        } else if let Some(found) = field.captures(line).filter(|_| !current.contains('(')) {
            facts.insert(format!("{current}.{}", &found[2]), found[1].into());
        }
    }
    facts
}
