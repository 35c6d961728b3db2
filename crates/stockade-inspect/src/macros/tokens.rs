//! C's tokens, and the values of its literals.

/// Longer ones first.
const SYMBOLS: [&str; 35] = [
    "->", "::", "##", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "#", "(", ")", ",", "+", "-", "*", "/",
    "%", "~", "!", "&", "|", "^", "<", ">", "?", ":", ".", "[", "]", "=", "@", "$",
];

/// One piece of an expression.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Token {
    /// A name or a keyword.
    Word(String),
    /// With any suffix.
    Number(String),
    /// A string or a character, with its quotes.
    Quoted(String),
    /// An operator or a bracket.
    Symbol(&'static str),
}

impl Token {
    /// As it was written.
    pub fn text(&self) -> &str {
        match self {
            Self::Word(text) | Self::Number(text) | Self::Quoted(text) => text,
            Self::Symbol(text) => text,
        }
    }
}

/// Whether a name can hold it.
pub fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// `None` if `text` has a token that no expression has.
pub fn split(text: &str) -> Option<Vec<Token>> {
    let (mut rest, mut tokens) = (text.trim_start(), Vec::new());
    while let Some(first) = rest.chars().next() {
        let prefix = |length: Option<usize>| rest[..length.unwrap_or(rest.len())].to_owned();
        let token = if rest.strip_prefix('.').unwrap_or(rest).starts_with(|next: char| next.is_ascii_digit())
        {
            let mut previous = first;
            Token::Number(prefix(rest.find(|next: char| {
                let is_exponent_sign =
                    "eEpP".contains(std::mem::replace(&mut previous, next)) && "+-".contains(next);
                !(is_word_character(next) || ".'".contains(next) || is_exponent_sign)
            })))
        } else if is_word_character(first) {
            Token::Word(prefix(rest.find(|next| !is_word_character(next))))
        } else if first == '"' || first == '\'' {
            let mut is_escaped = false;
            let end = rest[1..].find(|next| {
                let was_escaped = is_escaped;
                is_escaped = next == '\\' && !was_escaped;
                next == first && !was_escaped
            })?;
            Token::Quoted(prefix(Some(end + 2)))
        } else {
            Token::Symbol(SYMBOLS.into_iter().find(|symbol| rest.starts_with(symbol))?)
        };
        rest = rest[token.text().len()..].trim_start();
        tokens.push(token);
    }
    Some(tokens)
}

/// The bytes that a [`Token::Quoted`] stands for.
pub(super) fn unquote(quoted: &str) -> Option<Vec<u8>> {
    let (mut rest, mut bytes) = (quoted.get(1..quoted.len() - 1)?, Vec::new());
    while let Some((plain, escape)) = rest.split_once('\\') {
        bytes.extend(plain.bytes());
        let kind = escape.chars().next()?;
        let after_kind = &escape[kind.len_utf8()..];
        let mut number = |text, radix, limit| {
            let digits = str::chars(text).take(limit).take_while(|digit| digit.is_digit(radix)).count();
            let (digits, after) = str::split_at(text, digits);
            rest = after;
            u32::from_str_radix(digits, radix).ok()
        };
        match kind {
            '0'..='7' => bytes.push(number(escape, 8, 3)?.try_into().ok()?),
            'x' => bytes.push(number(after_kind, 16, usize::MAX)?.try_into().ok()?),
            'u' | 'U' => {
                let character = char::from_u32(number(after_kind, 16, if kind == 'u' { 4 } else { 8 })?)?;
                bytes.extend(character.encode_utf8(&mut [0; 4]).bytes());
            }
            _ => {
                bytes.push(b"\x07\x08\x1b\x0c\n\r\t\x0b\\'\"?"["abefnrtv\\'\"?".find(kind)?]);
                rest = after_kind;
            }
        }
    }
    bytes.extend(rest.bytes());
    Some(bytes)
}
