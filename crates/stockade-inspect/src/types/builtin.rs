//! C's own types, which exist whether or not the guest mentions them.

use super::table::Builder;
use super::{FloatFormat, Kind, Type};

const SIGNED: Kind = Kind::Integer { is_signed: true, is_character: false };
const UNSIGNED: Kind = Kind::Integer { is_signed: false, is_character: false };

static BUILTINS: [(&str, Kind, u64); 18] = [
    ("void", Kind::Void, 0),
    ("bool", Kind::Bool, 1),
    ("char", Kind::Integer { is_signed: true, is_character: true }, 1),
    ("signed char", Kind::Integer { is_signed: true, is_character: true }, 1),
    ("unsigned char", Kind::Integer { is_signed: false, is_character: true }, 1),
    ("short", SIGNED, 2),
    ("unsigned short", UNSIGNED, 2),
    ("int", SIGNED, 4),
    ("unsigned int", UNSIGNED, 4),
    ("long", SIGNED, 8),
    ("unsigned long", UNSIGNED, 8),
    ("long long", SIGNED, 8),
    ("unsigned long long", UNSIGNED, 8),
    ("__int128", SIGNED, 16),
    ("unsigned __int128", UNSIGNED, 16),
    ("float", Kind::Float(FloatFormat::Single), 4),
    ("double", Kind::Float(FloatFormat::Double), 8),
    ("long double", Kind::Float(FloatFormat::Extended), 16),
];

/// The usual spelling of the type that C calls `words`, in any order.
pub(crate) fn builtin_named(words: &[&str]) -> Option<&'static str> {
    let has = |word| words.contains(&word);
    let mut kept: Vec<_> =
        words.iter().copied().filter(|word| !matches!(*word, "int" | "signed" | "unsigned")).collect();
    kept.sort_by_key(|&word| word != "long");
    let base = match kept[..] {
        [] if !words.is_empty() => "int".to_owned(),
        ["_Bool"] => "bool".to_owned(),
        ["char"] if has("signed") => "signed char".to_owned(),
        _ => kept.join(" "),
    };
    let name = if has("unsigned") { format!("unsigned {base}") } else { base };
    BUILTINS.iter().map(|(builtin, ..)| *builtin).find(|builtin| *builtin == name)
}

impl Builder<'_> {
    pub fn builtin(&self, name: &str) -> Option<Type> {
        let (_, kind, size) = BUILTINS.iter().find(|(builtin, ..)| *builtin == name)?;
        Some(Type { name: Some(name.into()), ..self.plain(kind.clone(), *size) })
    }
}
