//! Polyglot strings, in the character sets that C code asks for.

use super::held::lend;
use super::operations::{operand, read_name};
use crate::data::{mistyped, out_of_range};
use crate::{Context, Pointer, Result, Value};

const MAX_SIZE: u64 = 256 << 20;

#[derive(Clone, Copy)]
enum Charset {
    Utf8,
    /// One byte for each character up to this one.
    Bytes(u32),
    /// UTF-16 or UTF-32.
    Wide {
        width: usize,
        is_big_endian: bool,
    },
}

/// Returns the bytes that were written, less the terminator.
pub(super) fn as_string(context: &mut Context, [value, buffer, size, charset, ..]: [u64; 6]) -> Result<u64> {
    let (value, charset) = (operand(context, value)?, Charset::named(context, charset)?);
    let Value::Text(text) = value.value() else {
        return Err(mistyped("the guest took a polyglot value for a string, which it is not"));
    };
    let mut bytes = Vec::new();
    for character in text.chars() {
        let before = bytes.len();
        charset.append(character, &mut bytes);
        if bytes.len() as u64 > size {
            bytes.truncate(before);
            break;
        }
    }
    let length = bytes.len();
    bytes.resize((length + charset.width()).min(size as usize), 0);
    context.write(Pointer(buffer), &bytes).map(|()| length as u64)
}

/// A negative size means as far as the terminator.
pub(super) fn from_string(context: &mut Context, [start, size, charset, ..]: [u64; 6]) -> Result<u64> {
    let (start, charset) = (Pointer(start), Charset::named(context, charset)?);
    let size = if size.cast_signed() < 0 { charset.measure(context, start)? } else { size };
    if size > MAX_SIZE {
        return Err(out_of_range("a polyglot string has at most 256 MiB"));
    }
    Ok(lend(context, charset.decode(&context.read_bytes(start, size as usize)?).into())?.0)
}

impl Charset {
    fn named(context: &Context, name: u64) -> Result<Self> {
        let name = read_name(context, name)?;
        Ok(match name.to_ascii_lowercase().replace(['-', '_'], "").as_str() {
            "utf8" => Self::Utf8,
            "ascii" | "usascii" => Self::Bytes(0x7f),
            "latin1" | "iso88591" => Self::Bytes(0xff),
            "utf16le" => Self::Wide { width: 2, is_big_endian: false },
            "utf16be" => Self::Wide { width: 2, is_big_endian: true },
            "utf32le" => Self::Wide { width: 4, is_big_endian: false },
            "utf32be" | "utf32" => Self::Wide { width: 4, is_big_endian: true },
            _ => {
                let known = "UTF-8, ASCII, ISO-8859-1, UTF-16LE, UTF-16BE, UTF-32LE or UTF-32BE";
                return Err(mistyped(format_args!(
                    "the guest asked for the character set `{name}`; use {known}"
                )));
            }
        })
    }

    fn width(self) -> usize {
        if let Self::Wide { width, .. } = self { width } else { 1 }
    }

    fn measure(self, context: &Context, start: Pointer) -> Result<u64> {
        let mut unit = [0; 4];
        for size in (0..=MAX_SIZE).step_by(self.width()) {
            context.read(start.offset(size as i64), &mut unit[..self.width()])?;
            if unit == [0; 4] {
                return Ok(size);
            }
        }
        Ok(u64::MAX)
    }

    fn append(self, character: char, bytes: &mut Vec<u8>) {
        match self {
            Self::Utf8 => bytes.extend(character.encode_utf8(&mut [0; 4]).bytes()),
            Self::Bytes(last) => {
                bytes.push(if u32::from(character) <= last { character as u8 } else { b'?' })
            }
            Self::Wide { width, is_big_endian } => {
                let mut append = |unit: u32| match is_big_endian {
                    true => bytes.extend(&unit.to_be_bytes()[4 - width..]),
                    false => bytes.extend(&unit.to_le_bytes()[..width]),
                };
                match width {
                    2 => character.encode_utf16(&mut [0; 2]).iter().for_each(|&unit| append(unit.into())),
                    _ => append(character.into()),
                }
            }
        }
    }

    fn decode(self, bytes: &[u8]) -> String {
        let is_big_endian = matches!(self, Self::Wide { is_big_endian: true, .. });
        let units = bytes.chunks(self.width()).map(|unit| {
            let push = |sum: u32, &byte: &u8| sum << 8 | u32::from(byte);
            if is_big_endian { unit.iter().fold(0, push) } else { unit.iter().rev().fold(0, push) }
        });
        let or_replacement = |character: Option<char>| character.unwrap_or(char::REPLACEMENT_CHARACTER);
        match self {
            Self::Utf8 => String::from_utf8_lossy(bytes).into(),
            Self::Bytes(last) => {
                units.map(|unit| or_replacement(char::from_u32(unit).filter(|_| unit <= last))).collect()
            }
            Self::Wide { width: 2, .. } => {
                char::decode_utf16(units.map(|unit| unit as u16)).map(|it| or_replacement(it.ok())).collect()
            }
            Self::Wide { .. } => units.map(|unit| or_replacement(char::from_u32(unit))).collect(),
        }
    }
}
