//! The direction of the dependencies between crates, which keeps the trusted code small.

use std::collections::BTreeSet;
use std::process::Command;

use crate::workspace::{STOCKADE, Workspace, repository};

/// Each crate, and those of ours that it may use directly. Names lack the `stockade-` prefix.
const LAYERS: &[(&str, &[&str])] = &[
    ("image", &[]),
    ("guest", &[]),
    ("compiler", &["image", "verifier"]),
    ("sysroot", &["image"]),
    ("toolchain", &["image"]),
    ("verifier", &["image"]),
    ("vm", &["image", "verifier"]),
    ("linux", &["image", "verifier", "vm"]),
    ("inspect", &["image"]),
    ("profile", &["inspect"]),
    ("debugger", &["image", "inspect", "vm", "linux"]),
    ("stockade", &["debugger", "image", "inspect", "profile", "toolchain", "verifier", "vm", "linux"]),
    ("c", &["stockade"]),
    ("node", &["stockade"]),
    ("python", &["stockade"]),
    ("cli", &["debugger", "stockade", "toolchain"]),
    ("bench", &["image", "stockade", "toolchain"]),
];

/// Each of our crates with its direct dependencies, leaving out those of tests.
fn direct_dependencies() -> Vec<(String, Vec<String>)> {
    let arguments = [
        "tree",
        "--workspace",
        "--frozen",
        "--edges=normal,build",
        "--depth=1",
        "--prefix=none",
        "--no-dedupe",
    ];
    let output = Command::new(env!("CARGO")).args(arguments).current_dir(repository()).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let name = |line: &str| line.split(' ').next().unwrap().trim_start_matches("stockade-").to_owned();
    let tree = |text: &str| (name(text), text.lines().skip(1).map(name).collect());
    String::from_utf8(output.stdout).unwrap().split("\n\n").map(tree).collect()
}

#[test]
fn crates_use_only_the_layers_below_them() {
    let crates = direct_dependencies();
    let ours: BTreeSet<_> = crates.iter().map(|(name, _)| name).collect();
    for (name, dependencies) in &crates {
        let (_, allowed) =
            LAYERS.iter().find(|(layer, _)| layer == name).unwrap_or_else(|| panic!("{name} has no layer"));
        for dependency in dependencies.iter().filter(|dependency| ours.contains(dependency)) {
            assert!(allowed.contains(&dependency.as_str()), "{name} may not use {dependency}");
        }
    }
    let uses_llvm = |dependencies: &[String]| dependencies.iter().any(|name| name.contains("llvm"));
    let llvm_users: Vec<_> =
        crates.iter().filter(|(_, dependencies)| uses_llvm(dependencies)).map(|(name, _)| name).collect();
    assert_eq!(llvm_users, ["compiler"]);
}

#[test]
fn the_command_does_not_link_llvm() {
    let libraries = Workspace::new(&[]).run(&format!("ldd {STOCKADE:?}")).stdout;
    assert!(libraries.contains("libc.so") && !libraries.contains("LLVM"), "{libraries}");
}
