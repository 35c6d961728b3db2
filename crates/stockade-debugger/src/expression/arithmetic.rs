//! C's conversions and operators on numbers and pointers. Floating point is computed in `double`.

use std::cmp::Ordering;

use stockade_inspect::{DebugInfo, Enum, Kind, TypeId};

use crate::Result;
use crate::values::Value;

#[derive(Clone, Copy)]
pub enum Number {
    Integer(i128, TypeId),
    Float(f64, TypeId),
    /// With the type of its target.
    Pointer(u64, TypeId),
}

/// Ordered so that C's usual conversions choose the greater of two.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    size: u64,
    is_unsigned: bool,
}

impl Number {
    pub fn is_true(self) -> bool {
        self.as_float() != 0.0
    }

    fn as_float(self) -> f64 {
        match self {
            Self::Integer(number, _) => number as f64,
            Self::Float(number, _) => number,
            Self::Pointer(address, _) => address as f64,
        }
    }

    fn as_integer(self) -> i128 {
        match self {
            Self::Integer(number, _) => number,
            Self::Float(number, _) => number as i128,
            Self::Pointer(address, _) => address.into(),
        }
    }
}

pub fn builtin(debug: &DebugInfo, name: &str) -> TypeId {
    debug.type_named(name).unwrap_or(TypeId::VOID)
}

pub fn integer_value(debug: &DebugInfo, ty: TypeId, number: i128) -> Value {
    Value::of_bytes(ty, &number.to_le_bytes()[..debug[ty].size.min(16) as usize])
}

pub fn float_value(debug: &DebugInfo, ty: TypeId, number: f64) -> Value {
    let bits = if let Kind::Float(format) = debug[ty].kind() { format.encode(number) } else { 0 };
    integer_value(debug, ty, bits.cast_signed())
}

pub fn truth(debug: &DebugInfo, holds: bool) -> Value {
    integer_value(debug, builtin(debug, "bool"), holds.into())
}

pub fn convert(debug: &DebugInfo, number: Number, ty: TypeId) -> Result<Value> {
    Ok(match debug[ty].kind() {
        Kind::Bool => integer_value(debug, ty, number.is_true().into()),
        Kind::Float(_) => float_value(debug, ty, number.as_float()),
        Kind::Integer { .. } | Kind::Enum(_) | Kind::Pointer { .. } => {
            integer_value(debug, ty, number.as_integer())
        }
        _ => return Err(format!("a number cannot become a `{}`", debug.spell(ty))),
    })
}

pub fn unary(debug: &DebugInfo, operator: &str, operand: Number) -> Result<Value> {
    Ok(match (operator, operand) {
        ("-", Number::Float(number, ty)) => float_value(debug, ty, -number),
        ("+", Number::Float(number, ty)) => float_value(debug, ty, number),
        ("-", Number::Integer(number, ty)) => Rank::of(debug, ty).value(debug, number.wrapping_neg()),
        ("+", Number::Integer(number, ty)) => Rank::of(debug, ty).value(debug, number),
        ("~", Number::Integer(number, ty)) => Rank::of(debug, ty).value(debug, !number),
        _ => return Err(misuse(operator)),
    })
}

pub fn binary(debug: &DebugInfo, operator: &str, left: Number, right: Number) -> Result<Value> {
    use Number::{Float, Integer, Pointer};
    let compared = |order| compare(operator, order).map(|holds| truth(debug, holds));
    let stride = |target: TypeId| i128::from(debug[target].size.max(1));
    let moved = |address: u64, target, count: i128| {
        let address = i128::from(address).wrapping_add(count.wrapping_mul(stride(target)));
        integer_value(debug, debug.pointer_to(target), address)
    };
    let result = match (operator, left, right) {
        (_, Integer(left, left_type), Integer(right, right_type)) => {
            let (own, other) = (Rank::of(debug, left_type), Rank::of(debug, right_type));
            let rank = if matches!(operator, "<<" | ">>") { own } else { own.max(other) };
            let (left, right) = (rank.wrap(left), rank.wrap(right));
            if right == 0 && matches!(operator, "/" | "%") {
                return Err("division by zero".into());
            }
            let order = if rank.is_unsigned {
                left.cast_unsigned().cmp(&right.cast_unsigned())
            } else {
                left.cmp(&right)
            };
            compared(Some(order)).or_else(|| Some(rank.value(debug, rank.apply(operator, left, right)?)))
        }
        ("+", Pointer(address, target), Integer(count, _))
        | ("+", Integer(count, _), Pointer(address, target)) => Some(moved(address, target, count)),
        ("-", Pointer(address, target), Integer(count, _)) => {
            Some(moved(address, target, count.wrapping_neg()))
        }
        ("-", Pointer(left, target), Pointer(right, _)) => {
            let distance = i128::from(left as u32) - i128::from(right as u32);
            Some(integer_value(debug, builtin(debug, "long"), distance / stride(target)))
        }
        // Only the low half of a pointer says where it points.
        (_, Pointer(..), Pointer(..) | Integer(..)) | (_, Integer(..), Pointer(..)) => {
            compared(Some((left.as_integer() as u32).cmp(&(right.as_integer() as u32))))
        }
        (_, Float(_, ty), other) | (_, other, Float(_, ty)) => {
            let ty = match other {
                Float(_, wider) if debug[wider].size > debug[ty].size => wider,
                _ => ty,
            };
            let (left, right) = (left.as_float(), right.as_float());
            let number = match operator {
                "+" => Some(left + right),
                "-" => Some(left - right),
                "*" => Some(left * right),
                "/" => Some(left / right),
                _ => None,
            };
            number.map(|number| float_value(debug, ty, number)).or_else(|| compared(left.partial_cmp(&right)))
        }
    };
    result.ok_or_else(|| misuse(operator))
}

impl Rank {
    /// After promotion.
    fn of(debug: &DebugInfo, ty: TypeId) -> Self {
        let is_unsigned = matches!(
            debug[ty].kind(),
            Kind::Integer { is_signed: false, .. } | Kind::Enum(Enum { is_signed: false, .. })
        );
        Self { size: debug[ty].size.min(16), is_unsigned }.max(Self { size: 4, is_unsigned: false })
    }

    fn wrap(self, number: i128) -> i128 {
        let spare = 128 - 8 * self.size;
        if self.is_unsigned {
            ((number << spare).cast_unsigned() >> spare).cast_signed()
        } else {
            number << spare >> spare
        }
    }

    fn apply(self, operator: &str, left: i128, right: i128) -> Option<i128> {
        let (unsigned_left, unsigned_right) = (left.cast_unsigned(), right.cast_unsigned());
        Some(match operator {
            "+" => left.wrapping_add(right),
            "-" => left.wrapping_sub(right),
            "*" => left.wrapping_mul(right),
            "/" if self.is_unsigned => (unsigned_left / unsigned_right).cast_signed(),
            "%" if self.is_unsigned => (unsigned_left % unsigned_right).cast_signed(),
            ">>" if self.is_unsigned => unsigned_left.unbounded_shr(right as u32).cast_signed(),
            "/" => left.wrapping_div(right),
            "%" => left.wrapping_rem(right),
            ">>" => left.unbounded_shr(right as u32),
            "<<" => left.unbounded_shl(right as u32),
            "&" => left & right,
            "|" => left | right,
            "^" => left ^ right,
            _ => return None,
        })
    }

    fn value(self, debug: &DebugInfo, number: i128) -> Value {
        let [signed, unsigned] = match self.size {
            ..=4 => ["int", "unsigned int"],
            5..=8 => ["long", "unsigned long"],
            _ => ["__int128", "unsigned __int128"],
        };
        integer_value(debug, builtin(debug, if self.is_unsigned { unsigned } else { signed }), number)
    }
}

/// `None` if `operator` compares nothing.
fn compare(operator: &str, order: Option<Ordering>) -> Option<bool> {
    Some(match operator {
        "==" => order.is_some_and(Ordering::is_eq),
        "!=" => order.is_none_or(Ordering::is_ne),
        "<" => order.is_some_and(Ordering::is_lt),
        ">" => order.is_some_and(Ordering::is_gt),
        "<=" => order.is_some_and(Ordering::is_le),
        ">=" => order.is_some_and(Ordering::is_ge),
        _ => return None,
    })
}

fn misuse(operator: &str) -> String {
    format!("`{operator}` does not work on such operands")
}
