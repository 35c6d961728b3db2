//! The short way for a function that takes and returns only numbers.

use smallvec::SmallVec;
use stockade_inspect::{DebugInfo, FloatFormat, Kind, TypeId};
use stockade_vm::Registers;

use super::convention::{Location, Piece, Pieces, Plan, is_signed};
use crate::{Arguments, Source, Value};

/// A type that fits one register. See [`crate::DynamicFunction::scalar_signature`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScalarType {
    /// Only as a result.
    Void,
    /// Zero or one.
    Bool,
    /// As a parameter, also an enum.
    Integer {
        /// 8, 16, 32 or 64.
        bits: u8,
        /// In two's complement.
        is_signed: bool,
    },
    /// `float`.
    Float,
    /// `double`.
    Double,
}

pub(super) struct ScalarPlan {
    parameters: Box<[Parameter]>,
    result: ScalarType,
}

struct Parameter {
    ty: ScalarType,
    register: u8,
    /// Of an integer that a source can give.
    range: (i64, i64),
}

impl ScalarType {
    pub(super) fn of(debug: &DebugInfo, ty: TypeId) -> Option<Self> {
        match (debug[ty].kind(), debug[ty].size) {
            (Kind::Void, _) => Some(Self::Void),
            (Kind::Bool, _) => Some(Self::Bool),
            (kind @ (Kind::Integer { .. } | Kind::Enum(_)), size @ (1 | 2 | 4 | 8)) => {
                Some(Self::Integer { bits: 8 * size as u8, is_signed: is_signed(kind) })
            }
            (Kind::Float(FloatFormat::Single), _) => Some(Self::Float),
            (Kind::Float(FloatFormat::Double), _) => Some(Self::Double),
            _ => None,
        }
    }

    /// The value in a register.
    #[inline]
    pub(crate) fn value(self, integer: u64, vector: u64) -> Value {
        match self {
            Self::Integer { bits, is_signed } => {
                let (top, unused) = (integer << (64 - bits), 64 - bits);
                Value::Integer(if is_signed {
                    (top.cast_signed() >> unused).into()
                } else {
                    (top >> unused).into()
                })
            }
            Self::Void => Value::Void,
            Self::Bool => Value::Bool(integer as u8 != 0),
            Self::Float => Value::Float(f32::from_bits(vector as u32).into()),
            Self::Double => Value::Float(f64::from_bits(vector)),
        }
    }
}

impl ScalarPlan {
    pub fn new(debug: &DebugInfo, plan: &Plan) -> Option<Self> {
        let parameter = |&(ty, location): &(TypeId, Location)| {
            let Location::Registers(Pieces([Piece::Integer(register) | Piece::Vector { register, .. }, _])) =
                location
            else {
                return None;
            };
            let ty = ScalarType::of(debug, ty)?;
            let range = match ty {
                ScalarType::Integer { bits, is_signed: true } => {
                    (i64::MIN >> (64 - bits), i64::MAX >> (64 - bits))
                }
                ScalarType::Integer { bits, is_signed: false } => (0, i64::MAX >> (63 - bits.min(63))),
                _ => (0, 1),
            };
            Some(Parameter { ty, register, range })
        };
        // An enumerator comes back with its type.
        let is_plain = !matches!(debug[plan.result_type].kind(), Kind::Enum(_));
        let result = ScalarType::of(debug, plan.result_type).filter(|_| is_plain)?;
        Some(Self { parameters: plan.parameters.iter().map(parameter).collect::<Option<_>>()?, result })
    }

    /// For a host function: its arguments. An enumerator comes as a plain integer.
    #[inline]
    pub fn arguments(&self, registers: &Registers, into: &mut SmallVec<[Value; 4]>) {
        for &Parameter { ty, register, .. } in &self.parameters {
            let integer = registers.integer.get(usize::from(register)).copied().unwrap_or(0);
            into.push(ty.value(integer, registers.vector[usize::from(register)][0]));
        }
    }

    /// For a host function: its integer register and its vector one. `None` if that needs the general way.
    #[inline]
    pub fn results(&self, result: &Value) -> Option<[u64; 2]> {
        match self.result {
            ScalarType::Void => Some([0; 2]),
            ScalarType::Double => Some([0, result.float()?.to_bits()]),
            ScalarType::Float | ScalarType::Bool => None,
            ScalarType::Integer { bits, is_signed } => {
                let integer = result.integer()?;
                let excess = integer.unbounded_shr(u32::from(bits) - u32::from(is_signed));
                (excess == 0 || is_signed && excess == -1).then_some([integer.cast_unsigned(), 0])
            }
        }
    }

    pub fn signature(&self) -> (Vec<ScalarType>, ScalarType) {
        (self.parameters.iter().map(|parameter| parameter.ty).collect(), self.result)
    }

    /// Returns false if any argument needs the general way, which also words the errors.
    #[inline(always)]
    pub fn load(&self, arguments: &impl Arguments, registers: &mut Registers) -> bool {
        if arguments.count() != self.parameters.len() {
            return false;
        }
        for position in 0..arguments.count() {
            let (source, Parameter { ty, register, range }) =
                (arguments.get(position), &self.parameters[position]);
            let register = usize::from(*register);
            if matches!(ty, ScalarType::Float | ScalarType::Double) {
                let Some(float) = source.float().or_else(|| Some(source.integer()? as f64)) else {
                    return false;
                };
                registers.vector[register][0] = match ty {
                    ScalarType::Double => float.to_bits(),
                    _ if (float as f32).is_finite() => (float as f32).to_bits().into(),
                    _ => return false,
                };
            } else {
                match source.integer() {
                    Some(integer) if range.0 <= integer && integer <= range.1 => {
                        registers.integer[register] = integer.cast_unsigned();
                    }
                    _ => return false,
                }
            }
        }
        true
    }

    #[inline]
    pub fn result(&self, registers: &Registers) -> Value {
        self.result.value(registers.integer[0], registers.vector[0][0])
    }
}
