//! The C prototypes that a host writes, over C's own types.

use crate::ScalarType;

#[derive(Clone, Debug)]
pub(crate) struct Prototype {
    pub name: String,
    pub result: Declaration,
    pub parameters: Vec<Declaration>,
}

#[derive(Clone, Debug)]
pub(crate) struct Declaration {
    /// The type, in keywords alone.
    pub spelling: String,
    pub passing: Passing,
    /// Among the registers of its kind.
    pub register: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Passing {
    Scalar(ScalarType),
    String,
    Array {
        element_size: u8,
        length: Length,
        is_const: bool,
    },
    /// To who knows how much.
    Pointer,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Length {
    Constant(u32),
    Parameter(usize),
}

/// A declaration, taken apart.
struct Words<'a> {
    text: &'a str,
    scalar: ScalarType,
    base: String,
    is_const: bool,
    stars: usize,
    name: Option<&'a str>,
    length: Option<&'a str>,
}

const KEYWORDS: [&str; 10] =
    ["void", "bool", "char", "short", "int", "long", "signed", "unsigned", "float", "double"];

impl Prototype {
    pub fn parse(text: &str) -> Result<Self, String> {
        let parts = text
            .trim()
            .trim_end_matches(';')
            .trim_end()
            .strip_suffix(')')
            .and_then(|rest| rest.split_once('('));
        let (head, list) = parts.ok_or("a prototype looks like `double cbrt(double)`")?;
        let head = Words::parse(head)?;
        let list = if matches!(list.trim(), "" | "void") { Vec::new() } else { list.split(',').collect() };
        let list = list.into_iter().map(Words::parse).collect::<Result<Vec<_>, _>>()?;
        let (mut integers, mut vectors, mut parameters) = (0, 0, Vec::new());
        for words in &list {
            let passing = words.passing(&list)?;
            let used = match passing {
                Passing::Scalar(ScalarType::Void) => return Err("a parameter cannot be void".into()),
                Passing::Scalar(ScalarType::Float | ScalarType::Double) => &mut vectors,
                _ => &mut integers,
            };
            parameters.push(Declaration { spelling: words.spelling(), passing, register: *used });
            *used += 1;
        }
        let result = Declaration { spelling: head.spelling(), passing: head.passing(&[])?, register: 0 };
        Ok(Self { name: head.name.unwrap_or_default().into(), result, parameters })
    }

    pub fn check_for_native_call(&self) -> Result<(), String> {
        let is_real =
            |it: &Declaration| matches!(it.passing, Passing::Scalar(ScalarType::Float | ScalarType::Double));
        Err(if self.name.is_empty() {
            "the prototype must name the function"
        } else if !matches!(self.result.passing, Passing::Scalar(_)) {
            "a native function cannot give the guest a pointer; declare its result void"
        } else if self.parameters.iter().any(|it| it.passing == Passing::Pointer) {
            "a pointer needs a length; write it as an array, such as `char buffer[size]` or `int out[1]`"
        } else if self.parameters.iter().any(|it| it.register >= if is_real(it) { 8 } else { 6 }) {
            "a native function takes at most six integers and buffers, and eight floating-point numbers"
        } else {
            return Ok(());
        }
        .into())
    }
}

impl<'a> Words<'a> {
    fn parse(text: &'a str) -> Result<Self, String> {
        let text = text.trim();
        let (declaration, length) = match text.strip_suffix(']').and_then(|rest| rest.split_once('[')) {
            Some((declaration, length)) => (declaration, Some(length.trim())),
            None => (text, None),
        };
        let (mut keywords, mut is_const, mut name) = (Vec::new(), false, None);
        let unknown =
            || format!("cannot read `{text}`; use C's own number types or those of <stdint.h>, and no `...`");
        let before_star = declaration.split('*').next().unwrap_or_default().split_whitespace().count();
        for (position, word) in
            declaration.split(['*', ' ', '\t', '\n']).filter(|word| !word.is_empty()).enumerate()
        {
            match word {
                "const" => is_const |= position < before_star,
                "restrict" | "__restrict" | "extern" => {}
                _ if KEYWORDS.contains(&word) => keywords.push(word),
                _ if let Some(spelling) = standard_name(word) => keywords.extend(spelling.split(' ')),
                _ if name.is_none()
                    && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') =>
                {
                    name = Some(word);
                }
                _ => return Err(unknown()),
            }
        }
        let scalar = scalar_of(&keywords).ok_or_else(unknown)?;
        Ok(Self {
            text,
            scalar,
            base: keywords.join(" "),
            is_const,
            stars: declaration.matches('*').count(),
            name,
            length,
        })
    }

    fn spelling(&self) -> String {
        let stars = "*".repeat(self.stars + usize::from(self.length.is_some()));
        format!("{}{} {stars}", if self.is_const { "const " } else { "" }, self.base)
    }

    fn passing(&self, parameters: &[Self]) -> Result<Passing, String> {
        let length = match (self.stars, self.length) {
            (0, None) => return Ok(Passing::Scalar(self.scalar)),
            (1, None) if self.is_const && self.base == "char" => return Ok(Passing::String),
            (0, Some(length)) if !length.is_empty() => length.trim_start_matches('.'),
            _ => return Ok(Passing::Pointer),
        };
        let is_integer =
            |it: &Self| (it.stars, it.length) == (0, None) && matches!(it.scalar, ScalarType::Integer { .. });
        let parameter = parameters.iter().position(|it| it.name == Some(length) && is_integer(it));
        let length = (length.parse().ok().map(Length::Constant).or(parameter.map(Length::Parameter)))
            .ok_or_else(|| {
                format!("the length in `{}` is neither a number nor an integer parameter", self.text)
            })?;
        let element_size = match self.scalar {
            ScalarType::Void | ScalarType::Bool => 1,
            ScalarType::Integer { bits, .. } => bits / 8,
            ScalarType::Float => 4,
            ScalarType::Double => 8,
        };
        Ok(Passing::Array { element_size, length, is_const: self.is_const })
    }
}

fn scalar_of(keywords: &[&str]) -> Option<ScalarType> {
    let is_signed = !keywords.contains(&"unsigned");
    let size: Vec<_> =
        keywords.iter().copied().filter(|word| !matches!(*word, "signed" | "unsigned" | "int")).collect();
    let bits = match (keywords, &size[..]) {
        (["void"], _) => return Some(ScalarType::Void),
        (["bool"], _) => return Some(ScalarType::Bool),
        (["float"], _) => return Some(ScalarType::Float),
        (["double"], _) => return Some(ScalarType::Double),
        (_, ["char"]) => 8,
        (_, ["short"]) => 16,
        ([_, ..], []) => 32,
        (_, ["long"] | ["long", "long"]) => 64,
        _ => return None,
    };
    Some(ScalarType::Integer { bits, is_signed })
}

fn standard_name(name: &str) -> Option<&'static str> {
    Some(match name {
        "_Bool" => "bool",
        "int8_t" => "signed char",
        "uint8_t" => "unsigned char",
        "int16_t" => "short",
        "uint16_t" => "unsigned short",
        "int32_t" | "pid_t" => "int",
        "uint32_t" | "uid_t" | "gid_t" => "unsigned int",
        "int64_t" | "ssize_t" | "intptr_t" | "ptrdiff_t" | "off_t" | "time_t" => "long",
        "uint64_t" | "size_t" | "uintptr_t" => "unsigned long",
        _ => return None,
    })
}
