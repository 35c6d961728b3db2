//! Evaluates a constant expression by C's rules.

use rustc_apfloat::Float as _;
use rustc_apfloat::ieee::Double;

use super::Constant;
use super::tokens::{self, Token};
use crate::types::sign_extend;
use crate::{DebugInfo, FloatFormat, Kind, TypeId};

const MAX_DEPTH: usize = 128;

/// Loosest first.
const BINARY_OPERATORS: [&[&str]; 10] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", ">", "<=", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

pub fn evaluate(debug: &DebugInfo, tokens: &[Token]) -> Option<Constant> {
    let mut parser = Parser { debug, rest: tokens, depth: 0 };
    Some(match parser.conditional().filter(|_| parser.rest.is_empty())? {
        Operand::Integer(value, _) => Constant::Integer(value),
        Operand::Float(value, _) => Constant::Float(value),
        Operand::String(bytes) => Constant::String(bytes),
    })
}

/// Ordered so that C's usual conversions choose the greater of two.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Integer {
    width: u32,
    is_unsigned: bool,
}

const INT: Integer = Integer { width: 32, is_unsigned: false };
const SIZE: Integer = Integer { width: 64, is_unsigned: true };

impl Integer {
    fn wrap(self, value: i128) -> i128 {
        sign_extend(value.cast_unsigned(), self.width, !self.is_unsigned)
    }

    /// Converted to this type, and then promoted.
    fn of(self, value: i128) -> Operand {
        Operand::Integer(self.wrap(value), self.max(INT))
    }
}

enum Operand {
    Integer(i128, Integer),
    /// With whether it is a `float`.
    Float(f64, bool),
    String(Vec<u8>),
}

impl Operand {
    fn float(value: f64, is_single: bool) -> Self {
        Self::Float(if is_single { f64::from(value as f32) } else { value }, is_single)
    }

    /// An integer does not make an operation wider than `float`.
    fn as_float(&self) -> Option<(f64, bool)> {
        match *self {
            Self::Integer(value, _) => Some((value as f64, true)),
            Self::Float(value, is_single) => Some((value, is_single)),
            Self::String(_) => None,
        }
    }

    fn is_true(&self) -> Option<bool> {
        Some(self.as_float()?.0 != 0.0)
    }
}

struct Parser<'a> {
    debug: &'a DebugInfo,
    rest: &'a [Token],
    depth: usize,
}

impl Parser<'_> {
    fn conditional(&mut self) -> Option<Operand> {
        let condition = self.binary(0)?;
        if !self.take("?") {
            return Some(condition);
        }
        let yes = self.nested(Self::conditional).filter(|_| self.take(":"))?;
        let no = self.nested(Self::conditional)?;
        Some(match if condition.is_true()? { (yes, no) } else { (no, yes) } {
            (Operand::Integer(value, own), Operand::Integer(_, other)) => own.max(other).of(value),
            (Operand::Integer(value, _), Operand::Float(_, is_single)) => {
                Operand::float(value as f64, is_single)
            }
            (chosen, _) => chosen,
        })
    }

    fn binary(&mut self, loosest: usize) -> Option<Operand> {
        let mut left = self.nested(Self::unary)?;
        while let Some(&Token::Symbol(operator)) = self.rest.first() {
            let level = BINARY_OPERATORS.iter().position(|operators| operators.contains(&operator));
            let Some(level) = level.filter(|&level| level >= loosest) else { break };
            self.take(operator);
            left = apply(operator, &left, &self.nested(|parser| parser.binary(level + 1))?)?;
        }
        Some(left)
    }

    fn unary(&mut self) -> Option<Operand> {
        if let Some(ty) = self.type_in_parentheses() {
            let operand = self.nested(Self::unary)?;
            return cast(self.debug, operand, ty);
        }
        match self.rest.split_off_first()? {
            Token::Symbol("(") => self.conditional().filter(|_| self.take(")")),
            Token::Symbol(operator) => match (*operator, self.nested(Self::unary)?) {
                ("!", operand) => Some(INT.of((!operand.is_true()?).into())),
                ("+", operand) => operand.as_float().map(|_| operand),
                ("-", Operand::Integer(value, ty)) => Some(ty.of(value.wrapping_neg())),
                ("-", Operand::Float(value, is_single)) => Some(Operand::Float(-value, is_single)),
                ("~", Operand::Integer(value, ty)) => Some(ty.of(!value)),
                _ => None,
            },
            Token::Number(text) => number(&text.to_lowercase().replace('\'', "")),
            Token::Quoted(text) if text.starts_with('\'') => match tokens::unquote(text)?[..] {
                [byte] => Some(INT.of(byte.cast_signed().into())),
                _ => None,
            },
            Token::Quoted(text) => {
                let mut bytes = tokens::unquote(text)?;
                while let [Token::Quoted(next), rest @ ..] = self.rest {
                    bytes.extend(tokens::unquote(next)?);
                    self.rest = rest;
                }
                Some(Operand::String(bytes))
            }
            Token::Word(word) => self.word(word),
        }
    }

    fn word(&mut self, word: &str) -> Option<Operand> {
        match word {
            "true" | "false" => Some(INT.of((word == "true").into())),
            "sizeof" => {
                let size = self.debug[self.type_in_parentheses()?].size;
                (size > 0).then(|| SIZE.of(size.into()))
            }
            _ => {
                let (ty, value) = self.debug.enumerator(word)?;
                if INT.wrap(value) == value {
                    Some(INT.of(value))
                } else {
                    cast(self.debug, Operand::Integer(value, SIZE), ty)
                }
            }
        }
    }

    fn type_in_parentheses(&mut self) -> Option<TypeId> {
        let [Token::Symbol("("), inside @ ..] = self.rest else { return None };
        let length = inside.iter().position(|token| !matches!(token, Token::Word(_) | Token::Symbol("*")))?;
        let (words, [Token::Symbol(")"), rest @ ..]) = inside.split_at(length) else { return None };
        let name = words.iter().map(Token::text).collect::<Vec<_>>().join(" ");
        let ty = self.debug.type_named(&name).or_else(|| self.debug.type_named(standard_type(&name)?))?;
        self.rest = rest;
        Some(ty)
    }

    fn take(&mut self, symbol: &'static str) -> bool {
        let rest = self.rest.strip_prefix(&[Token::Symbol(symbol)]);
        rest.inspect(|rest| self.rest = rest).is_some()
    }

    fn nested(&mut self, parse: impl FnOnce(&mut Self) -> Option<Operand>) -> Option<Operand> {
        self.depth += 1;
        let operand = if self.depth > MAX_DEPTH { None } else { parse(self) };
        self.depth -= 1;
        operand
    }
}

/// DWARF lacks a typedef that only macros use.
fn standard_type(name: &str) -> Option<&'static str> {
    Some(match name {
        "int8_t" => "signed char",
        "uint8_t" => "unsigned char",
        "int16_t" => "short",
        "uint16_t" => "unsigned short",
        "int32_t" => "int",
        "uint32_t" => "unsigned",
        "int64_t" | "intptr_t" | "ptrdiff_t" | "ssize_t" => "long",
        "uint64_t" | "uintptr_t" | "size_t" => "unsigned long",
        _ => return None,
    })
}

fn number(text: &str) -> Option<Operand> {
    let (radix, digits) = match (text.strip_prefix("0x"), text.strip_prefix("0b")) {
        (Some(digits), _) => (16, digits),
        (_, Some(digits)) => (2, digits),
        _ => (if text.starts_with('0') { 8 } else { 10 }, text),
    };
    if digits.contains(['.', if radix == 16 { 'p' } else { 'e' }]) {
        let plain = text.strip_suffix(['f', 'l']).unwrap_or(text);
        let value = if radix == 16 {
            f64::from_bits(plain.parse::<Double>().ok()?.to_bits() as u64)
        } else {
            plain.parse().ok()?
        };
        return Some(Operand::float(value, text.ends_with('f')));
    }
    let (digits, suffix) = digits.split_at(digits.trim_end_matches(['u', 'l']).len());
    let value = i128::from(u64::from_str_radix(digits, radix).ok()?);
    let allowed = |ty: &Integer| {
        let sign_fits = if suffix.contains('u') {
            ty.is_unsigned
        } else {
            !ty.is_unsigned || radix != 10 || ty.width == 64
        };
        sign_fits && (ty.width == 64 || !suffix.contains('l')) && ty.wrap(value) == value
    };
    let types = [32, 64]
        .into_iter()
        .flat_map(|width| [false, true].map(|is_unsigned| Integer { width, is_unsigned }));
    types.into_iter().find(allowed).map(|ty| ty.of(value))
}

fn cast(debug: &DebugInfo, operand: Operand, ty: TypeId) -> Option<Operand> {
    let is_signed = match *debug[ty].kind() {
        Kind::Bool => return Some(INT.of(operand.is_true()?.into())),
        Kind::Float(format) => {
            return Some(Operand::float(operand.as_float()?.0, format == FloatFormat::Single));
        }
        Kind::Pointer { .. } if matches!(operand, Operand::String(_)) => return Some(operand),
        Kind::Pointer { .. } => true,
        Kind::Integer { is_signed, .. } | Kind::Enum(crate::Enum { is_signed, .. }) => is_signed,
        _ => return None,
    };
    let target = Integer { width: debug[ty].size as u32 * 8, is_unsigned: !is_signed };
    match operand {
        _ if target.width > 64 => None,
        Operand::Integer(value, _) => Some(target.of(value)),
        Operand::Float(value, _) => Some(target.of(value as i128)),
        Operand::String(_) => None,
    }
}

fn apply(operator: &str, left: &Operand, right: &Operand) -> Option<Operand> {
    let order = match (operator, left, right) {
        ("||", ..) => return Some(INT.of((left.is_true()? || right.is_true()?).into())),
        ("&&", ..) => return Some(INT.of((left.is_true()? && right.is_true()?).into())),
        ("<<" | ">>", &Operand::Integer(value, ty), &Operand::Integer(count, _)) => {
            let count = u32::try_from(count).ok().filter(|&count| count < ty.width)?;
            return Some(ty.of(if operator == "<<" { value << count } else { value >> count }));
        }
        (_, &Operand::Integer(left, left_type), &Operand::Integer(right, right_type)) => {
            let ty = left_type.max(right_type);
            let (left, right) = (ty.wrap(left), ty.wrap(right));
            let value = match operator {
                "+" => Some(left + right),
                "-" => Some(left - right),
                "*" => Some(left.wrapping_mul(right)),
                "/" => Some(left.checked_div(right)?),
                "%" => Some(left.checked_rem(right)?),
                "&" => Some(left & right),
                "|" => Some(left | right),
                "^" => Some(left ^ right),
                _ => None,
            };
            match value {
                Some(value) => return Some(ty.of(value)),
                None => left.cmp(&right),
            }
        }
        _ => {
            let ((left, left_is_single), (right, right_is_single)) = (left.as_float()?, right.as_float()?);
            let float = |value| Some(Operand::float(value, left_is_single && right_is_single));
            match operator {
                "+" => return float(left + right),
                "-" => return float(left - right),
                "*" => return float(left * right),
                "/" => return float(left / right),
                _ => left.partial_cmp(&right)?,
            }
        }
    };
    let holds = match operator {
        "==" => order.is_eq(),
        "!=" => order.is_ne(),
        "<" => order.is_lt(),
        ">" => order.is_gt(),
        "<=" => order.is_le(),
        ">=" => order.is_ge(),
        _ => return None,
    };
    Some(INT.of(holds.into()))
}
