//! From what a source offers to a tagged value.

use super::abi::{self, Any, DlTensor, Span};
use super::host;
use crate::data::staging::Staging;
use crate::data::{mistyped, out_of_range};
use crate::{Element, Offer, Pointer, Result, Sink, TensorLayout, objects};

/// What kernels that TVM generates expect of a tensor's data.
const TENSOR_ALIGNMENT: u64 = 64;

/// Gets a view of temporaries, or a reference to an object that must be released.
pub(super) struct Slot<'a, 's> {
    pub staging: &'a mut Staging<'s>,
    pub value: &'a mut Any,
}

/// Gets the address of a tensor's data.
struct Data<'a, 's> {
    staging: &'a mut Staging<'s>,
    span: u64,
    address: Pointer,
}

impl Sink for Slot<'_, '_> {
    fn put(&mut self, offer: Offer) -> Result<()> {
        let staging = &mut *self.staging;
        let (tag, bits) = match offer {
            Offer::Null => (abi::NONE, 0),
            Offer::Bool(value) => (abi::BOOL, value.into()),
            Offer::Integer(value) if let Ok(value) = i64::try_from(value) => {
                (abi::INTEGER, value.cast_unsigned())
            }
            Offer::Integer(_) | Offer::Huge(_) => {
                return Err(out_of_range(format_args!("{} does not fit in int64_t", offer.describe())));
            }
            Offer::Float(value) => (abi::FLOAT, value.to_bits()),
            Offer::Text(text) if !text.contains(&0) => (abi::C_STRING, staging.copy(text, 16)?.0),
            Offer::Text(text) => {
                let arguments = [staging.copy(text, 16)?.0, text.len() as u64];
                (abi::STRING, staging.context.make_object(|runtime| runtime.string, &arguments)?)
            }
            Offer::Buffer { bytes, element: Element::BYTE, .. } => {
                let span = Span { data: staging.copy(bytes, 16)?, size: bytes.len() as u64 };
                (abi::BYTES_VIEW, staging.copy(bytemuck::bytes_of(&span), 16)?.0)
            }
            Offer::Buffer { bytes, element, .. } => (
                abi::TENSOR_VIEW,
                tensor(staging, &TensorLayout::flat(element, bytes), |data| data.put(offer))?.0,
            ),
            Offer::Tensor { layout, data } => {
                (abi::TENSOR_VIEW, tensor(staging, layout, |sink| data.offer(sink))?.0)
            }
            Offer::Pointer(pointer) => (abi::POINTER, pointer.address().0),
            Offer::Address(address) => (abi::POINTER, address.0),
            Offer::Object(object) => (abi::POINTER, objects::keep(staging.context, object.clone().into())?.0),
            Offer::Callback(callback) => (abi::FUNCTION, host::wrap(staging.context, callback.clone())?),
            Offer::Packed(function) => match function.object(staging.context)? {
                Some(object) => {
                    (abi::FUNCTION, staging.context.call_runtime(|runtime| runtime.retain, &[object.0])?)
                }
                None => {
                    let function = function.clone();
                    let forward =
                        crate::Callback::new(move |context, arguments| function.call(context, arguments));
                    (abi::FUNCTION, host::wrap(staging.context, forward)?)
                }
            },
            Offer::Reference(source) => return source.offer(self),
            Offer::Complex(..) | Offer::List { .. } | Offer::Record { .. } => {
                return Err(mistyped(format_args!("a packed function cannot take {}", offer.describe())));
            }
        };
        *self.value = Any::new(tag, bits);
        Ok(())
    }
}

fn tensor(
    staging: &mut Staging,
    layout: &TensorLayout,
    offer: impl FnOnce(&mut dyn Sink) -> Result<()>,
) -> Result<Pointer> {
    let mut data = Data { span: layout.span()?, staging, address: Pointer::NULL };
    offer(&mut data)?;
    let strides = layout.strides.clone().unwrap_or_else(|| layout.dense_strides());
    let tensor = DlTensor {
        data: data.address,
        device: abi::CPU,
        dimensions: layout.shape.len() as u32,
        element: layout.element,
        shape: staging.copy(bytemuck::cast_slice(&layout.shape), 16)?,
        strides: staging.copy(bytemuck::cast_slice(&strides), 16)?,
        byte_offset: 0,
    };
    staging.copy(bytemuck::bytes_of(&tensor), 16)
}

impl Sink for Data<'_, '_> {
    fn put(&mut self, offer: Offer) -> Result<()> {
        let size = match offer {
            Offer::Buffer { bytes, .. } => Some(bytes.len() as u64),
            Offer::Pointer(pointer) => pointer.known_size(),
            _ => None,
        };
        if let Some(size) = size.filter(|&size| size < self.span) {
            return Err(out_of_range(format_args!(
                "the tensor has {size} bytes, and its shape needs {}",
                self.span
            )));
        }
        self.address = match offer {
            Offer::Buffer { bytes, is_writable, .. } => {
                self.staging.buffer(bytes, TENSOR_ALIGNMENT, is_writable, false)?
            }
            Offer::Pointer(pointer) => pointer.address(),
            Offer::Address(address) => address,
            Offer::Null if self.span == 0 => Pointer::NULL,
            _ => return Err(mistyped(format_args!("a tensor's data cannot be {}", offer.describe()))),
        };
        Ok(())
    }
}
