//! Holds that `stockade.h` agrees with the library. The Rust declarations are spelled in C, and the C
//! compiler compares them with the header's.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::fs;

use regex_lite::Regex;
use tempfile::TempDir;

use crate::{PACKAGE, shell};

#[test]
fn it_compiles_as_c_and_as_cxx() {
    for compiler in ["cc -std=c11 -x c", "c++ -std=c++11 -x c++"] {
        shell(
            PACKAGE.as_ref(),
            &format!("{compiler} -fsyntax-only -Wall -Wextra -pedantic -Werror include/stockade.h"),
        );
    }
}

#[test]
fn it_declares_exactly_the_symbols_of_the_library() {
    let header = shell(
        PACKAGE.as_ref(),
        "cc -E -P include/stockade.h | grep -v 'static inline\\|typedef\\|^ *return'",
    );
    let symbols = shell(PACKAGE.as_ref(), r#"nm --dynamic --defined-only "$ROOT/target/lib/libstockade.so""#);
    let names = |pattern, text| matches(pattern, text).map(|[name]| name).collect::<BTreeSet<_>>();
    let (declared, defined) = (names(r"(stockade_\w+)\(", &header), names(r"(?m) T (\w+)$", &symbols));
    assert!(declared.contains("stockade_call"));
    assert_eq!(declared.symmetric_difference(&defined).count(), 0, "{:?}", &declared ^ &defined);
}

#[test]
fn its_types_and_constants_are_the_librarys() {
    let files = fs::read_dir(format!("{PACKAGE}/src")).unwrap();
    let rust: String = files.map(|file| fs::read_to_string(file.unwrap().path()).unwrap()).collect();
    let mut c = String::from("#include <stockade.h>\n#define SAME(a, b) _Static_assert((a) == (b), #a);\n");

    let mut functions = 0;
    for [name, parameters, result] in matches(r#"extern "C" fn (\w+)\(([^{]*?)\)(?: -> ([^{]+))? \{"#, &rust)
    {
        writeln!(c, "{} {name}({});", c_type(result), c_parameters(parameters)).unwrap();
        functions += 1;
    }
    assert_eq!(functions, rust.matches("no_mangle").count());
    for [name, parameters, result] in
        matches(r#"type (\w+) =\s+extern "C" fn\(([^;]*?)\)(?: -> ([^;]+))?;"#, &rust)
    {
        writeln!(c, "typedef {} {}({});", c_type(result), c_name(name), c_parameters(parameters)).unwrap();
    }
    for [name, value] in matches(r"const (\w+): Kind = (\d+);", &rust) {
        writeln!(c, "SAME(STOCKADE_{name}, {value})").unwrap();
    }
    for [variants] in matches(r"#\[repr\(C\)\]\s+pub enum \w+ \{([^}]*)\}", &rust) {
        for (value, [name]) in matches(r"(\w+),", variants).enumerate() {
            writeln!(c, "SAME({}, {value})", c_name(name).to_uppercase()).unwrap();
        }
    }
    c += "typedef union { uint64_t halves[2]; } stockade_payload;\n";
    c += "typedef void stockade_storage;\n#define payload halves\n";
    for [name, fields] in matches(r"#\[repr\(C\)\]\s+pub struct (\w+) \{([^}]*)\}", &rust) {
        let (theirs, fields): (_, Vec<_>) = (c_name(name), matches(r"pub (\w+): (.+),", fields).collect());
        let members: String = fields.iter().map(|[field, ty]| format!("{} {field}; ", c_type(ty))).collect();
        writeln!(c, "struct {name} {{ {members} }}; SAME(sizeof(struct {name}), sizeof({theirs}))").unwrap();
        for [field, _] in fields {
            writeln!(c, "SAME(offsetof(struct {name}, {field}), offsetof({theirs}, {field}))").unwrap();
        }
    }

    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("rust.c"), c).unwrap();
    shell(folder.path(), "cc -std=c11 -fsyntax-only -Werror $(pkg-config --cflags stockade) rust.c");
}

/// The groups of each match. One that took no part is empty.
fn matches<'a, const N: usize>(
    pattern: &str,
    text: &'a str,
) -> impl Iterator<Item = [&'a str; N]> + use<'a, N> {
    let groups = |found: regex_lite::Captures<'a>| {
        std::array::from_fn(|index| found.get(index + 1).map_or("", |group| group.as_str()))
    };
    Regex::new(pattern).unwrap().captures_iter(text).map(groups).collect::<Vec<_>>().into_iter()
}

fn c_parameters(parameters: &str) -> String {
    let types: Vec<_> = matches(r"\w+: ([^,]+)", parameters).map(|[ty]| c_type(ty)).collect();
    if types.is_empty() { "void".into() } else { types.join(", ") }
}

fn c_type(rust: &str) -> String {
    let rust = rust.trim();
    let inside = |wrapper: &str| rust.strip_prefix(wrapper)?.strip_prefix('<')?.strip_suffix('>');
    let after = |prefixes: [&str; 3]| prefixes.into_iter().find_map(|prefix| rust.strip_prefix(prefix));
    if let Some(inner) = inside("Option") {
        return c_type(inner);
    }
    let writable = ["Box", "NonNull", "Out", "Room"].into_iter().find_map(inside);
    if let Some(target) = writable.or_else(|| after(["&mut ", "*mut ", "&'static mut "])) {
        return format!("{} *", c_type(target));
    }
    if let Some(target) = inside("Array").or_else(|| after(["&'static ", "&", "*const "])) {
        // An isolate changes behind a shared reference.
        return format!("{} {} *", c_type(target), if target == "Isolate" { "" } else { "const" });
    }
    let scalar = match rust {
        "" | "c_void" | "u8" => "void",
        "bool" => "bool",
        "c_char" => "char",
        "c_int" => "int",
        "c_uint" => "unsigned",
        "u32" => "uint32_t",
        "u64" => "uint64_t",
        "i64" => "int64_t",
        "usize" => "size_t",
        "isize" => "ptrdiff_t",
        "f64" => "double",
        "Text" => "const char *",
        "Data" => "void *",
        "Status" => "stockade_error *",
        _ if rust.ends_with("Function") && rust != "Function" => return format!("{} *", c_name(rust)),
        _ => return c_name(rust),
    };
    scalar.into()
}

fn c_name(rust: &str) -> String {
    format!("stockade{}", Regex::new("[A-Z]").unwrap().replace_all(rust, "_$0").to_lowercase())
}
