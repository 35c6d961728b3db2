//! Arrays of numbers, as DLPack describes them.

use std::fmt;

use bytemuck::{Pod, Zeroable};
use stockade_image::layout::MEMORY_SIZE;

use super::{mistyped, out_of_range};
use crate::{Change, Context, Offer, Result, Sink, Source, Step, Value};

/// The type of the numbers in a buffer or a tensor. It is DLPack's `DLDataType`.
///
/// ```
/// use stockade::{Element, Number};
///
/// assert_eq!(f32::ELEMENT, Element::new(Element::FLOAT, 32));
/// assert_eq!(f32::ELEMENT.to_string(), "float32");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Element {
    /// One of the constants here, or another of DLPack's.
    pub code: u8,
    /// The width of a lane.
    pub bits: u8,
    /// More than one for a vector.
    pub lanes: u16,
}

impl Element {
    /// The code of signed integers.
    pub const SIGNED: u8 = 0;
    /// The code of unsigned integers.
    pub const UNSIGNED: u8 = 1;
    /// The code of IEEE floating-point numbers.
    pub const FLOAT: u8 = 2;
    /// The code of `__bf16`.
    pub const BRAIN_FLOAT: u8 = 4;
    /// The code of complex numbers, whose width covers both parts.
    pub const COMPLEX: u8 = 5;
    /// The code of truth values.
    pub const BOOL: u8 = 6;
    /// Plain bytes.
    pub const BYTE: Self = Self::new(Self::UNSIGNED, 8);

    /// With one lane.
    pub const fn new(code: u8, bits: u8) -> Self {
        Self { code, bits, lanes: 1 }
    }

    /// In bytes, and at least one.
    pub fn size(self) -> usize {
        (usize::from(self.bits) * usize::from(self.lanes)).div_ceil(8).max(1)
    }
}

impl fmt::Display for Element {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let names = ["int", "uint", "float", "handle", "bfloat", "complex", "bool"];
        write!(formatter, "{}{}", names.get(usize::from(self.code)).unwrap_or(&"other"), self.bits)?;
        if self.lanes == 1 { Ok(()) } else { write!(formatter, "x{}", self.lanes) }
    }
}

/// A Rust number that can be an [`Element`], whose example shows its use.
pub trait Number: Pod {
    /// Its description.
    const ELEMENT: Element;
}

macro_rules! numbers {
    ($code:ident: $($number:ty)*) => {$(
        impl Number for $number {
            const ELEMENT: Element = Element::new(Element::$code, 8 * size_of::<Self>() as u8);
        }
    )*};
}

numbers!(SIGNED: i8 i16 i32 i64 i128 isize);
numbers!(UNSIGNED: u8 u16 u32 u64 u128 usize);
numbers!(FLOAT: f32 f64);

/// How the numbers of a [`Tensor`] lie in memory.
///
/// ```
/// use stockade::{Number, TensorLayout};
///
/// let column = TensorLayout { element: f32::ELEMENT, shape: vec![3], strides: Some(vec![4]) };
/// assert_eq!(column.span()?, 36);
/// # Ok::<(), stockade::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TensorLayout {
    /// What each is.
    pub element: Element,
    /// The length of each dimension.
    pub shape: Vec<u64>,
    /// In elements. `None` means row-major with no gaps.
    pub strides: Option<Vec<u64>>,
}

impl TensorLayout {
    /// The bytes from the first element to the end of the last, if a guest's memory can hold them.
    pub fn span(&self) -> Result<u64> {
        if self.strides.as_ref().is_some_and(|strides| strides.len() != self.shape.len()) {
            return Err(mistyped("a tensor needs one stride for each dimension"));
        }
        let elements = match &self.strides {
            _ if self.shape.contains(&0) => 0,
            None => self.count(),
            Some(strides) => (self.shape.iter().zip(strides))
                .fold(1, |sum: u64, (length, stride)| sum.saturating_add(stride.saturating_mul(length - 1))),
        };
        let span = elements.saturating_mul(self.element.size() as u64);
        if span > MEMORY_SIZE {
            Err(out_of_range("the tensor does not fit in a guest's 4 GiB"))
        } else {
            Ok(span)
        }
    }

    /// One dimension, which fills `bytes`.
    pub(crate) fn flat(element: Element, bytes: &[u8]) -> Self {
        Self { element, shape: vec![(bytes.len() / element.size()) as u64], strides: None }
    }

    /// The strides of a tensor with no gaps.
    pub(crate) fn dense_strides(&self) -> Vec<u64> {
        let mut strides = vec![1_u64; self.shape.len()];
        for dimension in (1..strides.len()).rev() {
            strides[dimension - 1] = strides[dimension].saturating_mul(self.shape[dimension]);
        }
        strides
    }

    fn count(&self) -> u64 {
        self.shape.iter().fold(1, |count, &length| count.saturating_mul(length))
    }
}

/// An argument or a result of a packed function.
///
/// ```
/// use stockade::{Isolate, Module, Tensor};
///
/// let mut isolate = Isolate::builder(&Module::load("examples/guests/plugin.c")?).build()?;
/// let mut matrix = Tensor::new(&[2, 2], &[1_f32, 2.0, 3.0, 4.0]);
/// isolate.packed("scale").unwrap().call(&mut isolate, (&mut matrix, 10.0))?;
/// assert_eq!(matrix.to_vec::<f32>(&isolate)?, [10.0, 20.0, 30.0, 40.0]);
/// # Ok::<(), stockade::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Tensor {
    /// Its shape.
    pub layout: TensorLayout,
    /// [`Value::Bytes`], which a call copies, or a [`Value::Pointer`] into the guest, which it does not.
    pub data: Value,
}

impl Tensor {
    /// A copy of `numbers`, which are in row-major order.
    pub fn new<T: Number>(shape: &[u64], numbers: &[T]) -> Self {
        let layout = TensorLayout { element: T::ELEMENT, shape: shape.into(), strides: None };
        Self { layout, data: bytemuck::cast_slice::<T, u8>(numbers).into() }
    }

    /// The numbers in row-major order, wherever they live.
    pub fn to_vec<T: Number>(&self, context: &Context) -> Result<Vec<T>> {
        let Self { layout, data } = self;
        if layout.element != T::ELEMENT {
            return Err(mistyped(format_args!(
                "expected a tensor of {}, found {}",
                T::ELEMENT,
                layout.element
            )));
        }
        let span = layout.span()? as usize;
        let spanned: Vec<T> = match data {
            Value::Bytes(bytes) if bytes.len() >= span => bytemuck::pod_collect_to_vec(&bytes[..span]),
            Value::Pointer(pointer) => {
                bytemuck::pod_collect_to_vec(&context.read_bytes(pointer.address(), span)?)
            }
            _ if span == 0 => Vec::new(),
            _ => return Err(out_of_range("the tensor has less data than its shape needs")),
        };
        let Some(strides) = &layout.strides else { return Ok(spanned) };
        // With a stride of zero, few bytes can stand for any number of elements.
        TensorLayout { strides: None, ..layout.clone() }.span()?;
        let element = |position: u64| {
            let steps = layout.shape.iter().zip(strides).rev();
            let (_, index) = steps.fold((position, 0), |(rest, index), (length, stride)| {
                (rest / length, index + rest % length * stride)
            });
            spanned[index as usize]
        };
        Ok((0..layout.count()).map(element).collect())
    }
}

impl Source for Tensor {
    fn offer(&self, sink: &mut dyn Sink) -> Result<()> {
        sink.put(Offer::Tensor { layout: &self.layout, data: &self.data })
    }

    fn offer_writable(&self, sink: &mut dyn Sink) -> Result<()> {
        match &self.data {
            Value::Bytes(bytes) => {
                sink.put(Offer::Tensor { layout: &self.layout, data: &WritableBytes(bytes) })
            }
            _ => self.offer(sink),
        }
    }

    fn update(&mut self, path: &[Step], change: Change) -> Result<()> {
        self.data.update(path, change)
    }
}

struct WritableBytes<'a>(&'a [u8]);

impl Source for WritableBytes<'_> {
    fn offer(&self, sink: &mut dyn Sink) -> Result<()> {
        self.0.offer_writable(sink)
    }
}
