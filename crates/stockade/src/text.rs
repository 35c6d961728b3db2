//! Makes text that a guest chose safe to show.

use std::fmt::Write;

/// A short mangled name can stand for a huge one.
const MAX_NAME_LENGTH: usize = 1024;

/// Escapes all that a terminal would obey, except line ends and tabs.
///
/// ```
/// assert_eq!(stockade::text::printable("a\n\x1b[2J"), "a\n\\u{1b}[2J");
/// ```
pub fn printable(text: &str) -> String {
    escape(text, &['\n', '\t'])
}

/// Like [`printable`], but the result is one line.
///
/// ```
/// assert_eq!(stockade::text::printable_line("é\n"), "é\\n");
/// ```
pub fn printable_line(text: &str) -> String {
    escape(text, &[])
}

/// A symbol's name as its source spells it, on one printable line.
pub(crate) fn function_name(symbol: &str) -> String {
    let mut name = Bounded(String::new());
    // A name that is cut short is still the best that there is.
    let _ = if let Ok(rust) = rustc_demangle::try_demangle(symbol) {
        write!(name, "{rust:#}")
    } else if let Some(Ok(cxx)) = symbol.starts_with("_Z").then(|| cpp_demangle::Symbol::new(symbol)) {
        cxx.structured_demangle(&mut name, &cpp_demangle::DemangleOptions::new())
    } else {
        name.write_str(symbol)
    };
    printable_line(if name.0.is_empty() { symbol } else { &name.0 })
}

fn escape(text: &str, kept: &[char]) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        let reorders_text = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if (character.is_control() || reorders_text) && !kept.contains(&character) {
            escaped.extend(character.escape_default());
        } else {
            escaped.push(character);
        }
    }
    escaped
}

struct Bounded(String);

impl Write for Bounded {
    fn write_str(&mut self, text: &str) -> std::fmt::Result {
        let fitting = &text[..text.floor_char_boundary(MAX_NAME_LENGTH - self.0.len())];
        self.0.push_str(fitting);
        if fitting.len() == text.len() { Ok(()) } else { Err(std::fmt::Error) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_functions_of_each_language() {
        assert_eq!(function_name("f"), "f");
        assert_eq!(function_name("_ZN5shape4areaEi"), "shape::area(int)");
        assert_eq!(function_name("_ZN4demo4main17h0123456789abcdefE"), "demo::main");
        assert_eq!(function_name("_RNvCs1234_4demo4main"), "demo::main");
    }

    #[test]
    fn bounds_and_escapes_a_name() {
        assert_eq!(function_name(&"é".repeat(5000)).len(), MAX_NAME_LENGTH);
        assert_eq!(function_name("a\u{9b}\r\n\u{202e}"), "a\\u{9b}\\r\\n\\u{202e}");
    }
}
