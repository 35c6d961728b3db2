//! Keeps the guest's symbol names from meaning anything to the assembler, and shows them to people.

use crate::llvm::{Linkage, Module};

const ESCAPED_PREFIX: &str = "__escaped_";
/// What LLVM itself calls a symbol that has no name.
pub const UNNAMED_PREFIX: &str = "__unnamed_";

pub fn make_safe(module: &Module) {
    for symbol in module.symbols() {
        if symbol.linkage() == Linkage::LLVMPrivateLinkage {
            if symbol.is_variable() {
                symbol.set_name("");
                continue;
            }
            symbol.set_linkage(Linkage::LLVMInternalLinkage);
        }
        let name = symbol.name();
        let safe = escape(&name);
        if safe != name {
            symbol.set_name(&safe);
        }
    }
}

pub fn is_symbol_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || "_.$".contains(character)
}

pub fn escape(name: &str) -> String {
    let is_plain = name.chars().all(is_symbol_character)
        && !name.starts_with(|first: char| first.is_ascii_digit() || first == '.' || first == '$')
        && !name.starts_with(ESCAPED_PREFIX);
    if is_plain { name.to_owned() } else { format!("{ESCAPED_PREFIX}{}", hex::encode(name)) }
}

/// The inverse of [`escape`]. The optimiser may have added a suffix that starts with a dot.
pub fn unescape(symbol: &str) -> String {
    let decoded = symbol.strip_prefix(ESCAPED_PREFIX).and_then(|rest| {
        let (digits, suffix) = rest.split_at(rest.find('.').unwrap_or(rest.len()));
        Some(String::from_utf8(hex::decode(digits).ok()?).ok()? + suffix)
    });
    decoded.unwrap_or_else(|| symbol.to_owned())
}

/// The name as the source spells it.
pub fn readable(symbol: &str) -> String {
    let name = unescape(symbol);
    if let Ok(rust) = rustc_demangle::try_demangle(&name) {
        return format!("{rust:#}");
    }
    let cxx = name.starts_with("_Z").then(|| cpp_demangle::Symbol::new(&name).ok()?.demangle().ok());
    cxx.flatten().unwrap_or(name)
}

/// How every refusal of a function starts.
pub fn cannot_confine(symbol: &str) -> String {
    format!("cannot confine function `{}`", readable(symbol))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn awkward_names_become_plain_and_come_back() {
        for name in [".incbin", "a\n.byte 1", "café", "1st", "$x", "a\"b", "f@V1", "__escaped_41"] {
            let symbol = escape(name);
            assert!(
                symbol.starts_with(ESCAPED_PREFIX) && symbol.chars().all(is_symbol_character),
                "{symbol}"
            );
            assert_eq!(unescape(&symbol), name);
        }
        assert_eq!(escape("_ZN3a$b.1"), "_ZN3a$b.1");
    }
}
