//! Builds C hosts against the library that `make build` lays out under `target/`, and runs them.

mod header;

use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

const PACKAGE: &str = env!("CARGO_MANIFEST_DIR");

#[test]
fn the_api_works_through_the_shared_library() {
    // The sanitizer finds what the library leaks, or frees twice.
    run_api_tests("stockade", "-fsanitize=leak");
}

#[test]
fn the_api_works_through_the_static_library() {
    run_api_tests("stockade-static", "-O2");
}

#[test]
fn cmake_builds_the_example_with_each_library() {
    let folder = TempDir::new().unwrap();
    let build =
        r#"cmake -S "$ROOT/examples/c-host" -B . -DCMAKE_PREFIX_PATH="$ROOT/target" && cmake --build ."#;
    shell(folder.path(), &format!("CFLAGS='-Wall -Wextra -Werror' {build}"));
    for (host, is_shared) in [("./host", true), ("./host-static", false)] {
        let printed =
            shell(folder.path(), &format!(r#"{host} "$ROOT/examples/c-host/settings.c" a=1 oops b=2"#));
        let lines: Vec<_> = printed.lines().collect();
        assert_eq!(lines[..2], ["a is 1", "{lines: 1, total: 1}"]);
        assert!(lines[2].starts_with("refused: ") && lines[2].contains("in parse"), "{printed}");
        assert_eq!(lines[3..], ["b is 2", "{lines: 1, total: 2}"]);
        assert_eq!(shell(folder.path(), &format!("ldd {host}")).contains("libstockade.so"), is_shared);
    }
}

#[test]
fn the_shared_library_is_never_unloaded_and_needs_no_llvm() {
    let dynamic = shell(PACKAGE.as_ref(), r#"readelf --dynamic "$ROOT/target/lib/libstockade.so""#);
    assert!(dynamic.contains("NODELETE") && !dynamic.contains("LLVM"), "{dynamic}");
}

fn run_api_tests(package: &str, flag: &str) {
    let folder = TempDir::new().unwrap();
    let flags = format!("-std=gnu17 -Wall -Wextra -Werror -Wno-unused-parameter -pthread {flag}");
    let sources = r#""$ROOT"/bindings/c/tests/api/*.c"#;
    shell(folder.path(), &format!("cc {flags} -o api {sources} $(pkg-config --cflags --libs {package})"));
    let printed = shell(folder.path(), r#"cp "$ROOT"/bindings/c/tests/guests/* . && timeout 300 ./api"#);
    assert!(printed.ends_with("all passed\n"), "{printed}");
}

/// Runs `script`, which must succeed, and returns its output.
#[track_caller]
fn shell(folder: &Path, script: &str) -> String {
    let root = Path::new(PACKAGE).join("../..");
    let mut command = Command::new("bash");
    command.args(["-c", script]).current_dir(folder).env("ROOT", &root);
    command.env("PKG_CONFIG_PATH", root.join("target/lib/pkgconfig")).env_remove("LD_LIBRARY_PATH");
    let output = command.output().unwrap();
    let [printed, errors] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success(), "{script}: {}\n{printed}{errors}", output.status);
    printed.into_owned()
}
