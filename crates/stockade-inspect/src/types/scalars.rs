//! The bits of integers, bit-fields and floating-point numbers.

use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, X87DoubleExtended};
use rustc_apfloat::{Float, FloatConvert};

use super::{BitField, Member};

/// How a floating-point number is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatFormat {
    /// `_Float16`.
    Half,
    /// `__bf16`.
    Brain,
    /// `float`.
    Single,
    /// `double`.
    Double,
    /// `long double`: 80 bits in 16 bytes.
    Extended,
    /// `__float128`.
    Quad,
}

impl FloatFormat {
    /// The bytes that one number takes.
    pub fn size(self) -> u64 {
        match self {
            Self::Half | Self::Brain => 2,
            Self::Single => 4,
            Self::Double => 8,
            Self::Extended | Self::Quad => 16,
        }
    }

    /// The `f64` nearest to the number that `bytes` starts with.
    pub fn decode(self, bytes: &[u8]) -> f64 {
        let bits = little_endian(bytes);
        match self {
            Self::Half => nearest_double(Half::from_bits(bits & mask(16))),
            Self::Brain => f32::from_bits((bits as u32) << 16).into(),
            Self::Single => f32::from_bits(bits as u32).into(),
            Self::Double => f64::from_bits(bits as u64),
            Self::Extended => nearest_double(X87DoubleExtended::from_bits(bits & mask(80))),
            Self::Quad => nearest_double(Quad::from_bits(bits)),
        }
    }

    /// The bits of the number nearest to `value`, of which the low [`Self::size`] bytes count.
    pub fn encode(self, value: f64) -> u128 {
        match self {
            Self::Half => nearest::<Half>(value),
            Self::Brain => nearest::<BFloat>(value),
            Self::Single => (value as f32).to_bits().into(),
            Self::Double => value.to_bits().into(),
            Self::Extended => nearest::<X87DoubleExtended>(value),
            Self::Quad => nearest::<Quad>(value),
        }
    }

    /// In decimal, with the digits that it takes to tell this number from its neighbours.
    pub fn spell(self, bytes: &[u8]) -> String {
        let (bits, double) = (little_endian(bytes), self.decode(bytes));
        let is_exact = double.is_nan()
            || self.encode(double) == bits & mask(if self == Self::Extended { 80 } else { 128 });
        let text = match self {
            Self::Half | Self::Brain | Self::Single => format!("{:?}", double as f32),
            Self::Extended if !is_exact => shortest(X87DoubleExtended::from_bits(bits & mask(80))),
            Self::Quad if !is_exact => shortest(Quad::from_bits(bits)),
            _ => format!("{double:?}"),
        };
        text.strip_suffix(".0").unwrap_or(&text).to_lowercase()
    }

    pub(super) fn of(size: u64, name: &str) -> Option<Self> {
        match size {
            2 if name.contains("bf16") => Some(Self::Brain),
            2 => Some(Self::Half),
            4 => Some(Self::Single),
            8 => Some(Self::Double),
            16 if name.contains("128") => Some(Self::Quad),
            16 => Some(Self::Extended),
            _ => None,
        }
    }
}

impl Member {
    /// The bits of an integer member, without a sign. Bytes that `record` lacks count as zero.
    pub fn read_bits(&self, record: &[u8]) -> u128 {
        self.bit_field().read(record.get(self.offset as usize..).unwrap_or_default())
    }

    /// Stores the low bits of `value` in an integer member, and leaves its neighbours alone.
    pub fn write_bits(&self, record: &mut [u8], value: u128) {
        self.bit_field().write(record.get_mut(self.offset as usize..).unwrap_or_default(), value);
    }

    /// The number of bits in an integer member.
    pub fn width(&self) -> u32 {
        self.bit_field().width.into()
    }

    fn bit_field(&self) -> BitField {
        self.bits.unwrap_or(BitField { shift: 0, width: self.size.min(16) as u8 * 8 })
    }
}

impl BitField {
    /// The bytes that hold it.
    pub fn size(self) -> u64 {
        (u64::from(self.shift) + u64::from(self.width)).div_ceil(8)
    }

    /// Its bits, without a sign. It starts in the first of `bytes`.
    pub fn read(self, bytes: &[u8]) -> u128 {
        little_endian(bytes) >> self.shift & mask(self.width.into())
    }

    /// Stores the low bits of `value`, and leaves its neighbours alone.
    pub fn write(self, bytes: &mut [u8], value: u128) {
        let mask = mask(self.width.into()) << self.shift;
        let word = little_endian(bytes) & !mask | value << self.shift & mask;
        bytes.iter_mut().zip(word.to_le_bytes()).for_each(|(byte, new)| *byte = new);
    }
}

/// Of the first 16 bytes.
pub(crate) fn little_endian(bytes: &[u8]) -> u128 {
    let mut word = [0; 16];
    word.iter_mut().zip(bytes).for_each(|(slot, byte)| *slot = *byte);
    u128::from_le_bytes(word)
}

/// The integer in the low `width` bits.
pub(crate) fn sign_extend(bits: u128, width: u32, is_signed: bool) -> i128 {
    let is_negative = is_signed && width > 0 && bits >> (width.min(128) - 1) & 1 == 1;
    (if is_negative { bits | !mask(width) } else { bits & mask(width) }).cast_signed()
}

fn mask(width: u32) -> u128 {
    !u128::MAX.unbounded_shl(width)
}

fn nearest_double(number: impl FloatConvert<Double>) -> f64 {
    f64::from_bits(number.convert(&mut false).value.to_bits() as u64)
}

fn nearest<F: Float>(value: f64) -> u128
where
    Double: FloatConvert<F>,
{
    Double::from_bits(value.to_bits().into()).convert(&mut false).value.to_bits()
}

/// Most decimal constants come back with the 18 digits that every wide format keeps.
fn shortest<F: Float>(number: F) -> String {
    let short = format!("{number:.18}");
    if short.parse::<F>().is_ok_and(|parsed| parsed == number) { short } else { number.to_string() }
}
