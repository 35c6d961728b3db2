//! C's tagged value, and how one is made of Rust's. `source` has the other direction.

use std::any::Any;
use std::ffi::c_char;
use std::ptr;

use stockade::types::Kind as TypeKind;
use stockade::{Pointer, Value as Rust};

use crate::abi::{Out, c_string};
use crate::error::{Status, free, produce};
use crate::function::Function;
use crate::object::Object;

/// An integer and not an enum, because C can store any number.
pub type Kind = u32;

pub const NULL: Kind = 0;
pub const BOOL: Kind = 1;
pub const INTEGER: Kind = 2;
pub const UNSIGNED: Kind = 3;
pub const INT128: Kind = 4;
pub const UINT128: Kind = 5;
pub const REAL: Kind = 6;
pub const COMPLEX: Kind = 7;
pub const TEXT: Kind = 8;
pub const ARRAY: Kind = 9;
pub const LIST: Kind = 10;
pub const RECORD: Kind = 11;
pub const OUT: Kind = 12;
pub const POINTER: Kind = 13;
pub const FUNCTION: Kind = 14;
pub const OBJECT: Kind = 15;
pub const TENSOR: Kind = 16;

/// DLPack's code in the low byte, and the width in bits in the high one.
pub type Element = u16;

const BYTES: Element = 0x0801;

/// Only the outermost value that the library makes has an owner, so C may copy the inner ones freely.
#[derive(Default)]
#[repr(C)]
pub struct Value {
    pub kind: Kind,
    pub element: Element,
    pub is_writable: bool,
    pub length: usize,
    pub payload: Payload,
    pub name: *const c_char,
    pub owner: Option<Box<Storage>>,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub union Payload {
    pub boolean: u8,
    pub integer: i64,
    pub natural: u64,
    pub halves: [u64; 2],
    pub real: f64,
    pub parts: [f64; 2],
    pub text: *const u8,
    pub data: *mut u8,
    pub items: *mut Value,
    pub pointer: Pointer,
    pub function: *const Function,
    pub object: *const Object,
    pub tensor: *mut Tensor,
}

#[repr(C)]
pub struct Tensor {
    pub element: Element,
    pub rank: usize,
    pub shape: *const u64,
    pub strides: *const u64,
    pub data: Value,
}

/// All that a value points at.
#[derive(Default)]
pub struct Storage(Vec<Box<dyn Any>>);

impl Default for Payload {
    #[inline]
    fn default() -> Self {
        Self { halves: [0; 2] }
    }
}

impl Value {
    #[inline]
    pub fn owning(value: impl Into<Rust>) -> Self {
        match value.into() {
            Rust::Integer(integer) if let Ok(integer) = integer.try_into() => {
                Self::of(INTEGER, Payload { integer })
            }
            other => Self::with_storage(|storage| Self::stored(other, storage)),
        }
    }

    pub fn list(items: impl IntoIterator<Item = impl Into<Rust>>) -> Self {
        Self::owning(Rust::List(items.into_iter().map(Into::into).collect()))
    }

    /// A string that need not be UTF-8.
    pub fn text(bytes: Vec<u8>) -> Self {
        Self::with_storage(|storage| Self::of_bytes(TEXT, bytes, storage))
    }

    /// A value that is good for as long as `storage`.
    pub fn stored(value: Rust, storage: &mut Storage) -> Self {
        match value {
            Rust::Void | Rust::Null => Self::default(),
            Rust::Bool(boolean) => Self::of(BOOL, Payload { natural: boolean.into() }),
            Rust::Integer(integer) => Self::of_integer(integer),
            Rust::Enum(enumerator) => Self::of_integer(enumerator.value()),
            Rust::Huge(integer) => Self::of_bits(UINT128, integer),
            Rust::Float(real) => Self::of(REAL, Payload { real }),
            Rust::Complex(real, imaginary) => Self::of(COMPLEX, Payload { parts: [real, imaginary] }),
            Rust::Text(text) => Self::of_bytes(TEXT, text.into(), storage),
            Rust::Bytes(bytes) => Self::of_bytes(ARRAY, bytes, storage),
            Rust::List(values) => {
                let items = values.into_iter().map(|value| Self::stored(value, storage)).collect();
                Self::of_items(LIST, items, storage)
            }
            Rust::Record(record) => {
                let member = |(name, value): (&str, &Rust)| {
                    let name = storage.keep(c_string(name).into_bytes_with_nul()).cast();
                    Self { name, ..Self::stored(value.clone(), storage) }
                };
                Self::of_items(RECORD, record.members().map(member).collect(), storage)
            }
            Rust::Tensor(tensor) => {
                let stockade::Tensor { layout, data } = *tensor;
                let tensor = Tensor {
                    element: u16::from_le_bytes([layout.element.code, layout.element.bits]),
                    rank: layout.shape.len(),
                    shape: storage.keep(layout.shape),
                    strides: layout.strides.map_or(ptr::null(), |strides| storage.keep(strides)),
                    data: Self::stored(data, storage),
                };
                Self::of(TENSOR, Payload { tensor: storage.keep(vec![tensor]) })
            }
            Rust::Pointer(pointer) if matches!(pointer.target().kind(), TypeKind::Function(_)) => {
                Self::of_function(Function::Pointer(pointer), storage)
            }
            Rust::Pointer(pointer) => Self::of(POINTER, Payload { pointer: pointer.address() }),
            Rust::Handle(handle) => Self::of(POINTER, Payload { pointer: handle.pointer() }),
            Rust::Callback(callback) => Self::of_function(Function::Host(callback), storage),
            Rust::Packed(function) => Self::of_function(Function::Packed(function), storage),
            Rust::Object(object) => Self::of(OBJECT, Payload { object: storage.keep(vec![object]) }),
        }
    }

    #[inline]
    fn of(kind: Kind, payload: Payload) -> Self {
        Self { kind, payload, ..Self::default() }
    }

    fn with_storage(make: impl FnOnce(&mut Storage) -> Self) -> Self {
        let mut storage = Storage::default();
        let value = make(&mut storage);
        Self { owner: (!storage.0.is_empty()).then(|| Box::new(storage)), ..value }
    }

    fn of_integer(integer: i128) -> Self {
        let narrow = if u64::try_from(integer).is_ok() { UNSIGNED } else { INT128 };
        Self::of_bits(if i64::try_from(integer).is_ok() { INTEGER } else { narrow }, integer.cast_unsigned())
    }

    fn of_bits(kind: Kind, bits: u128) -> Self {
        Self::of(kind, Payload { halves: [bits as u64, (bits >> 64) as u64] })
    }

    /// A NUL follows them, so that they can be printed.
    fn of_bytes(kind: Kind, mut bytes: Vec<u8>, storage: &mut Storage) -> Self {
        let length = bytes.len();
        bytes.push(0);
        Self { length, element: BYTES, ..Self::of(kind, Payload { data: storage.keep(bytes) }) }
    }

    fn of_items(kind: Kind, items: Vec<Self>, storage: &mut Storage) -> Self {
        Self { length: items.len(), ..Self::of(kind, Payload { items: storage.keep(items) }) }
    }

    fn of_function(function: Function, storage: &mut Storage) -> Self {
        Self::of(FUNCTION, Payload { function: storage.keep(vec![function]) })
    }
}

impl Storage {
    fn keep<T: 'static>(&mut self, mut items: Vec<T>) -> *mut T {
        let start = items.as_mut_ptr();
        self.0.push(Box::new(items));
        start
    }
}

#[unsafe(no_mangle)]
extern "C" fn stockade_value_copy(value: Option<&Value>, result: Option<Out<Value>>) -> Status {
    produce(result, || Rust::of(required!(value)).map(Value::owning))
}

#[unsafe(no_mangle)]
extern "C" fn stockade_value_describe(value: Option<&Value>, result: Option<Out<Value>>) -> Status {
    produce(result, || {
        Ok(Value::owning(stockade::text::printable_line(&Rust::of(required!(value))?.to_string())))
    })
}

#[unsafe(no_mangle)]
extern "C" fn stockade_value_free(value: Option<&mut Value>) {
    free(value.and_then(|value| std::mem::take(value).owner));
}
