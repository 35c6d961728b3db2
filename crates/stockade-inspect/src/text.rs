//! Makes text that a guest chose safe to show.

use std::fmt::{self, Write};

/// A short mangled name can stand for a huge one.
pub(crate) const MAX_NAME_LENGTH: usize = 1024;

/// Escapes all that a terminal would obey, except line ends and tabs.
///
/// ```
/// # use stockade_inspect::text::printable;
/// assert_eq!(printable("a\n\x1b[2J"), "a\n\\u{1b}[2J");
/// ```
pub fn printable(text: &str) -> String {
    escape(text, &['\n', '\t'])
}

/// Like [`printable`], but the result is one line.
///
/// ```
/// # use stockade_inspect::text::printable_line;
/// assert_eq!(printable_line("é\n"), "é\\n");
/// ```
pub fn printable_line(text: &str) -> String {
    escape(text, &[])
}

/// A symbol's name as its source spells it, on one printable line.
///
/// ```
/// # use stockade_inspect::text::demangle;
/// assert_eq!(demangle("_ZN5shape4areaEi"), "shape::area(int)");
/// ```
pub fn demangle(symbol: &str) -> String {
    let mut name = Bounded::new(MAX_NAME_LENGTH);
    // A name that is cut short is still the best that there is.
    let _ = if let Ok(rust) = rustc_demangle::try_demangle(symbol) {
        write!(name, "{rust:#}")
    } else if let Some(Ok(cxx)) = symbol.starts_with("_Z").then(|| cpp_demangle::Symbol::new(symbol)) {
        cxx.structured_demangle(&mut name, &cpp_demangle::DemangleOptions::new())
    } else {
        Ok(())
    };
    tidy_name(if name.text.is_empty() { symbol } else { &name.text })
}

/// A size in bytes if it is a whole number of them, and else in bits.
///
/// ```
/// # use stockade_inspect::text::size_in_words;
/// assert_eq!([0, 1, 3, 8, 32].map(size_in_words), ["0 bits", "1 bit", "3 bits", "1 byte", "4 bytes"]);
/// ```
pub fn size_in_words(bits: u64) -> String {
    if bits > 0 && bits.is_multiple_of(8) { count(bits / 8, "byte") } else { count(bits, "bit") }
}

/// Whether a source file belongs to a compiler or to a language's own library.
pub(crate) fn is_system_path(path: &str) -> bool {
    const FOLDERS: [&str; 5] =
        ["/usr/include/", "/sysroot/include/", "/include/c++/", "/lib/clang/", "/rustlib/"];
    ["/rustc/", "/rust/deps/"].iter().any(|root| path.starts_with(root))
        || FOLDERS.iter().any(|folder| path.contains(folder))
}

pub(crate) fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Bounded, printable, and without libc++'s version namespace, which no source spells.
pub(crate) fn tidy_name(name: &str) -> String {
    let name = printable_line(&name[..name.floor_char_boundary(MAX_NAME_LENGTH)]);
    if name.contains("std::__1::") { name.replace("std::__1::", "std::") } else { name }
}

/// Text that refuses to grow past a limit, so that `?` ends the work of whoever writes it.
pub(crate) struct Bounded {
    pub text: String,
    limit: usize,
}

impl Bounded {
    pub fn new(limit: usize) -> Self {
        Self { text: String::new(), limit }
    }

    /// What `write` writes, with "..." in place of what does not fit.
    pub fn collect(limit: usize, write: impl FnOnce(&mut Self) -> fmt::Result) -> String {
        let mut bounded = Self::new(limit);
        if write(&mut bounded).is_err() {
            bounded.text.push_str("...");
        }
        bounded.text
    }
}

impl Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let fitting = &text[..text.floor_char_boundary(self.limit - self.text.len())];
        self.text.push_str(fitting);
        if fitting.len() == text.len() { Ok(()) } else { Err(fmt::Error) }
    }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_functions_of_each_language() {
        assert_eq!(demangle("f"), "f");
        assert_eq!(demangle("_ZNSt3__16thread4joinEv"), "std::thread::join()");
        assert_eq!(demangle("_ZN4demo4main17h0123456789abcdefE"), "demo::main");
        assert_eq!(demangle("_RNvCs1234_4demo4main"), "demo::main");
    }

    #[test]
    fn bounds_and_escapes_a_name() {
        assert_eq!(demangle(&"é".repeat(5000)).len(), MAX_NAME_LENGTH);
        assert_eq!(demangle("a\u{9b}\r\n\u{202e}"), "a\\u{9b}\\r\\n\\u{202e}");
    }
}
