//! Compares the confined assembly of each `generated/NAME.ll` with `generated/NAME.s`.
//! `STOCKADE_BLESS=1` writes the `.s` files anew.

use std::fs;
use std::path::Path;
use std::process::Command;

#[test]
fn generated_code_is_as_recorded() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/generated");
    let mut inputs: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    inputs.retain(|path| path.extension().unwrap() == "ll");
    assert!(!inputs.is_empty());
    for input in inputs {
        let (actual, recorded) = (instructions_of(&input), input.with_extension("s"));
        if std::env::var_os("STOCKADE_BLESS").is_some() {
            fs::write(&recorded, &actual).unwrap();
        }
        assert_eq!(actual, fs::read_to_string(&recorded).unwrap(), "{}", input.display());
    }
}

fn instructions_of(input: &Path) -> String {
    let output = Command::new(env!("CARGO_BIN_EXE_stockade-compiler"))
        .args(["assembly", "--cpu", "x86-64-v3", "-o", "/dev/stdout"])
        .arg(input)
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let format = |line: &str| match line {
        _ if line.starts_with(".Lfunc_") => None,
        _ if line.ends_with(':') => Some(format!("{line}\n")),
        _ if line.starts_with('.') && !line.starts_with(".byte ") && !line.starts_with(".quad") => None,
        _ => Some(format!("    {}\n", line.replace('\t', " "))),
    };
    String::from_utf8(output.stdout).unwrap().lines().filter_map(format).collect()
}
