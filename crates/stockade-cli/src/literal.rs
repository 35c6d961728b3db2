//! The arguments of `stockade call`: numbers, strings, `[lists]`, `{name: value}`, `null`, and constants.

use std::cell::OnceCell;
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;

use stockade::types::Kind;
use stockade::{Change, Module, Offer, Record, Result, Sink, Source, Step, Value};

use crate::failure;

const MAX_DEPTH: usize = 100;

/// One word of the command line. Where the guest wants a string, it is one, whatever it looks like.
pub struct Argument<'a> {
    module: &'a Module,
    text: OsString,
    value: OnceCell<Value>,
    has_changed: bool,
}

struct Parser<'a> {
    module: &'a Module,
    rest: &'a str,
}

impl<'a> Argument<'a> {
    pub fn new(module: &'a Module, text: OsString) -> Self {
        Self { module, text, value: OnceCell::new(), has_changed: false }
    }

    /// What the guest left in it, if it wrote there.
    pub fn changed(&self) -> Option<&Value> {
        self.value.get().filter(|_| self.has_changed)
    }
}

impl Source for Argument<'_> {
    fn offer(&self, sink: &mut dyn Sink) -> Result<()> {
        let text = self.text.to_string_lossy();
        let is_compound = text.starts_with(['[', '{']);
        let wants_string = sink.expected().is_some_and(|(debug, ty)| match *debug[ty].kind() {
            Kind::Pointer { target, .. } if debug.is_text(target) && debug[target].is_const => true,
            Kind::Pointer { target, .. } => debug[target].size <= 1 && !is_compound,
            _ => false,
        });
        let mut parser = Parser { module: self.module, rest: &text };
        match parser.value(0).filter(|_| parser.rest.trim().is_empty()) {
            Some(Value::Null) => sink.put(Offer::Null),
            Some(value @ (Value::List(_) | Value::Record(_))) if !wants_string => {
                self.value.get_or_init(|| value).offer_writable(sink)
            }
            Some(value) if !wants_string => value.offer(sink),
            None if is_compound && sink.expected().is_some() && !wants_string => Err(failure(format!(
                "cannot read `{text}`; write a list as [1, 2] and a struct as {{x: 1, y: 2}}"
            ))),
            _ => sink.put(Offer::Text(self.text.as_bytes())),
        }
    }

    fn update(&mut self, path: &[Step], change: Change) -> Result<()> {
        self.has_changed = true;
        self.value.get_mut().map_or(Ok(()), |value| value.update(path, change))
    }
}

impl Parser<'_> {
    fn value(&mut self, depth: usize) -> Option<Value> {
        let closing = match self.rest.trim_start().chars().next().filter(|_| depth < MAX_DEPTH)? {
            '[' => ']',
            '{' => '}',
            '"' => return self.quoted().map(Value::Text),
            _ => return self.word().map(|word| self.scalar(&word)),
        };
        self.rest = &self.rest.trim_start()[1..];
        let (mut list, mut record) = (Vec::new(), Record::new());
        while !self.takes(closing) {
            let start = self.rest;
            match self.quoted().or_else(|| self.word()).filter(|_| self.takes(':') || self.takes('=')) {
                Some(name) => record.set(name.trim_start_matches('.'), self.value(depth + 1)?),
                None => {
                    self.rest = start;
                    list.push(self.value(depth + 1)?);
                }
            }
            (self.takes(',') || self.rest.trim_start().starts_with(closing)).then_some(())?;
        }
        let named = record.members().len();
        match (list.is_empty(), named) {
            (true, _) if closing == '}' => Some(record.into()),
            (_, 0) => Some(list.into()),
            _ => None,
        }
    }

    fn takes(&mut self, mark: char) -> bool {
        self.rest.trim_start().strip_prefix(mark).map(|rest| self.rest = rest).is_some()
    }

    fn quoted(&mut self) -> Option<String> {
        let (mut characters, mut text) = (self.rest.trim_start().strip_prefix('"')?.chars(), String::new());
        loop {
            text.push(match characters.next()? {
                '"' => break,
                '\\' => match characters.next()? {
                    'n' => '\n',
                    't' => '\t',
                    same @ ('"' | '\\' | '/') => same,
                    _ => return None,
                },
                other => other,
            });
        }
        self.rest = characters.as_str();
        Some(text)
    }

    fn word(&mut self) -> Option<String> {
        // A C++ name keeps its double colons.
        let end = self
            .rest
            .replace("::", "__")
            .find([',', ':', '=', '[', ']', '{', '}'])
            .unwrap_or(self.rest.len());
        let (word, rest) = self.rest.split_at(end);
        self.rest = rest;
        Some(word.trim().to_owned()).filter(|word| !word.is_empty())
    }

    fn scalar(&self, word: &str) -> Value {
        let (is_negative, digits) = word.strip_prefix('-').map_or((false, word), |digits| (true, digits));
        let magnitude = match digits.get(..2) {
            Some("0x" | "0X") => u128::from_str_radix(&digits[2..], 16),
            Some("0b") => u128::from_str_radix(&digits[2..], 2),
            _ => digits.parse(),
        };
        match (word, magnitude) {
            ("null" | "NULL" | "nullptr", _) => Value::Null,
            ("true" | "false", _) => Value::Bool(word == "true"),
            (_, Ok(magnitude)) if !is_negative => magnitude.into(),
            (_, Ok(magnitude)) if let Some(negative) = 0_i128.checked_sub_unsigned(magnitude) => {
                negative.into()
            }
            _ if let Ok(real) = word.parse::<f64>() => real.into(),
            _ => self.module.constant(word).unwrap_or_else(|| word.into()),
        }
    }
}
