//! From a tagged value of the guest's to a [`Value`]. No tag, length or pointer is trusted.

use stockade_vm::TrapKind;

use super::abi::{self, Any, DlTensor, FunctionCell, Span};
use crate::data::{mistyped, out_of_range};
use crate::{
    Callback, Context, PackedFunction, Pointer, Result, Tensor, TensorLayout, TypedPointer, Value, objects,
};

const MAX_ARGUMENTS: u64 = 1 << 16;
const MAX_DIMENSIONS: u32 = 64;
/// The host memory that the values of one call may take.
const BUDGET: u64 = 1 << 32;

/// What becomes of a tensor's data.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Holding {
    /// It stays in the guest, which keeps it during a call to the host.
    Views,
    Copies,
}

pub(super) struct Reader<'a> {
    context: &'a mut Context,
    holding: Holding,
    budget: u64,
}

/// The `count` tagged values at `start`.
pub(crate) fn read_arguments(context: &mut Context, start: u64, count: u64) -> Result<Vec<Value>> {
    if count > MAX_ARGUMENTS {
        return Err(out_of_range(format_args!("a packed call has at most {MAX_ARGUMENTS} arguments")));
    }
    let mut values = vec![Any::default(); count as usize];
    context.read(Pointer(start), bytemuck::cast_slice_mut(&mut values))?;
    let mut reader = Reader::new(context, Holding::Views);
    values.into_iter().map(|value| reader.value(value)).collect()
}

impl<'a> Reader<'a> {
    pub fn new(context: &'a mut Context, holding: Holding) -> Self {
        Self { context, holding, budget: BUDGET }
    }

    pub fn value(&mut self, Any { tag, length, bits }: Any) -> Result<Value> {
        let (pointer, contents) = (Pointer(bits), Pointer(bits).offset(abi::HEADER_SIZE));
        let short = || {
            let bytes = bits.to_le_bytes()[..7].get(..length as usize).map(<[u8]>::to_vec);
            bytes.ok_or_else(|| mistyped(format_args!("the guest's short string claims {length} bytes")))
        };
        Ok(match tag {
            abi::NONE => Value::Null,
            abi::INTEGER => bits.cast_signed().into(),
            abi::BOOL => Value::Bool(bits != 0),
            abi::FLOAT => Value::Float(f64::from_bits(bits)),
            abi::POINTER if pointer.is_handle() => objects::value_of(self.context, pointer)
                .ok_or_else(|| self.context.trap(TrapKind::BadHandle))?,
            abi::POINTER => pointer.into(),
            abi::C_STRING => {
                let text = self.context.read_c_string(pointer)?.into_bytes();
                self.charge(text.len() as u64)?;
                Value::of_string(text)
            }
            abi::SHORT_STRING => Value::of_string(short()?),
            abi::SHORT_BYTES => Value::Bytes(short()?),
            abi::STRING => Value::of_string(self.bytes(self.context.read_value(contents)?)?),
            abi::BYTES => Value::Bytes(self.bytes(self.context.read_value(contents)?)?),
            abi::BYTES_VIEW => Value::Bytes(self.bytes(self.context.read_value(pointer)?)?),
            abi::TENSOR_VIEW => self.tensor(pointer)?.into(),
            abi::TENSOR => self.tensor(contents)?.into(),
            abi::FUNCTION => match hosted::<Callback>(self.context, pointer) {
                Some(callback) => Value::Callback(callback),
                None => Value::Packed(PackedFunction::hold(self.context, pointer)?),
            },
            _ => {
                return Err(mistyped(format_args!(
                    "the guest's packed value has the tag {tag}, which cannot cross"
                )));
            }
        })
    }

    pub fn bytes(&mut self, Span { data, size }: Span) -> Result<Vec<u8>> {
        self.charge(size)?;
        self.context.read_bytes(data, size as usize)
    }

    fn tensor(&mut self, pointer: Pointer) -> Result<Tensor> {
        let tensor: DlTensor = self.context.read_value(pointer)?;
        if tensor.dimensions > MAX_DIMENSIONS || tensor.device[0] != abi::CPU[0] {
            return Err(mistyped(format_args!(
                "a tensor must be on the CPU, with at most {MAX_DIMENSIONS} dimensions"
            )));
        }
        let list = |start: Pointer| {
            let mut numbers = vec![0_u64; tensor.dimensions as usize];
            self.context.read(start, bytemuck::cast_slice_mut(&mut numbers))?;
            if numbers.iter().any(|number| number.cast_signed() < 0) {
                return Err(out_of_range("the guest's tensor has a negative length or stride"));
            }
            Ok(numbers)
        };
        let mut layout = TensorLayout { element: tensor.element, shape: list(tensor.shape)?, strides: None };
        if !tensor.strides.is_null() {
            layout.strides = Some(list(tensor.strides)?).filter(|strides| *strides != layout.dense_strides());
        }
        let (start, size) = (tensor.data.offset(tensor.byte_offset.cast_signed()), layout.span()?);
        let data = match self.holding {
            Holding::Views => Value::Pointer(TypedPointer::untyped(start)),
            Holding::Copies => Value::Bytes(self.bytes(Span { data: start, size })?),
        };
        Ok(Tensor { layout, data })
    }

    fn charge(&mut self, size: u64) -> Result<()> {
        let left = self.budget.checked_sub(size);
        self.budget = left.ok_or_else(|| out_of_range("the guest's packed values claim more than 4 GiB"))?;
        Ok(())
    }
}

/// What the host wrapped in this function object, if it is a `T`.
pub(super) fn hosted<T: Clone + Send + Sync + 'static>(context: &Context, function: Pointer) -> Option<T> {
    let cell: FunctionCell = context.read_value(function.offset(abi::HEADER_SIZE)).ok()?;
    let handle = Some(cell.environment.into()).filter(|&handle| context.is_live(handle))?;
    Some(context.object_raw(handle).ok()?.downcast_ref::<super::host::Wrapped<T>>()?.0.clone())
}
