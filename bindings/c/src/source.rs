//! Offers C's values to the guest where they lie, and brings its writes back.
//!
//! The caller promises that a value's kind names the member of its union, and that its pointers are null
//! or valid for its length. Each `unsafe` block here rests on that.

use std::ffi::CStr;
use std::ptr::NonNull;

use stockade::{Change, Element, Error, Offer, Result, Sink, Source, Step, TensorLayout, Visit};

use crate::abi::{self, Text, span};
use crate::function::Function;
use crate::value::{self, Payload, Tensor, Value};

/// The arguments of a call. Writes go through their pointers, and never to the array itself.
pub struct Arguments<'a> {
    values: &'a [Value],
    updated: Option<Updated<'a>>,
}

struct Updated<'a>(&'a Value);

impl<'a> Arguments<'a> {
    #[inline]
    pub fn new(values: &'a [Value]) -> Self {
        Self { values, updated: None }
    }
}

impl stockade::Arguments for Arguments<'_> {
    #[inline]
    fn count(&self) -> usize {
        self.values.len()
    }

    #[inline]
    fn get(&self, index: usize) -> &dyn Source {
        &self.values[index]
    }

    fn get_mut(&mut self, index: usize) -> Option<&mut dyn Source> {
        Some(self.updated.insert(Updated(&self.values[index])))
    }
}

impl Source for Updated<'_> {
    fn offer(&self, sink: &mut dyn Sink) -> Result<()> {
        self.0.offer(sink)
    }

    fn update(&mut self, path: &[Step], change: Change) -> Result<()> {
        self.0.write_through(path, change)
    }
}

impl Source for Value {
    fn offer(&self, sink: &mut dyn Sink) -> Result<()> {
        let &Self { is_writable, length, .. } = self;
        // SAFETY: see the top of the file.
        unsafe {
            let wide = |Payload { halves: [low, high] }| u128::from(high) << 64 | u128::from(low);
            match self.kind {
                value::NULL => sink.put(Offer::Null),
                value::BOOL => sink.put(Offer::Bool(self.payload.boolean != 0)),
                value::INTEGER => self.payload.integer.offer(sink),
                value::UNSIGNED => self.payload.natural.offer(sink),
                value::INT128 => wide(self.payload).cast_signed().offer(sink),
                value::UINT128 => wide(self.payload).offer(sink),
                value::REAL => sink.put(Offer::Float(self.payload.real)),
                value::COMPLEX => sink.put(Offer::Complex(self.payload.parts[0], self.payload.parts[1])),
                value::TEXT => sink.put(Offer::Text(span(self.payload.data, length)?.as_ref())),
                value::ARRAY => sink.put(Offer::Buffer {
                    bytes: self.bytes()?.as_ref(),
                    element: element(self.element)?,
                    is_writable,
                }),
                value::LIST => {
                    let items = span(self.payload.items, length)?.as_ref();
                    sink.put(Offer::List {
                        length,
                        element: &|index, sink| items[index].offer(sink),
                        is_writable,
                    })
                }
                value::RECORD => {
                    let items = span(self.payload.items, length)?.as_ref();
                    let members = &|visit: &mut Visit| {
                        items.iter().try_for_each(|item| visit(item.member_name()?, item))
                    };
                    sink.put(Offer::Record { members, is_writable })
                }
                value::OUT => {
                    sink.put(Offer::Reference(self.payload.items.as_ref().ok_or_else(|| abi::null("out"))?))
                }
                value::POINTER => sink.put(Offer::Address(self.payload.pointer)),
                value::FUNCTION => {
                    self.payload.function.as_ref().ok_or_else(|| abi::null("function"))?.offer(sink)
                }
                value::OBJECT => self.payload.object.as_ref().ok_or_else(|| abi::null("object"))?.offer(sink),
                value::TENSOR => {
                    let tensor = self.tensor()?;
                    sink.put(Offer::Tensor { layout: &tensor.layout()?, data: &tensor.data })
                }
                kind => Err(Error::Signature(format!(
                    "{kind} is no kind of value; initialise the stockade_value"
                ))),
            }
        }
    }

    #[inline]
    fn integer(&self) -> Option<i64> {
        // SAFETY: see the top of the file.
        if self.kind == value::INTEGER { Some(unsafe { self.payload.integer }) } else { None }
    }

    #[inline]
    fn float(&self) -> Option<f64> {
        // SAFETY: see the top of the file.
        if self.kind == value::REAL { Some(unsafe { self.payload.real }) } else { None }
    }
}

impl Source for Function {
    fn offer(&self, sink: &mut dyn Sink) -> Result<()> {
        sink.put(match self {
            Self::Pointer(pointer) => Offer::Pointer(pointer),
            Self::Packed(function) => Offer::Packed(function),
            other => Offer::Callback(other.callback()?),
        })
    }
}

impl Value {
    /// Changes what this value points at.
    fn write_through(&self, path: &[Step], change: Change) -> Result<()> {
        // SAFETY: see the top of the file. Only what was offered as writable gets a change.
        let (item, rest) = unsafe {
            let items = || span(self.payload.items, self.length).map(|mut items| items.as_mut());
            match (self.kind, path) {
                (value::ARRAY, _) => return change.copy_to(self.bytes()?.as_mut()),
                (value::TENSOR, _) => return self.tensor()?.data.write_through(path, change),
                (value::OUT, _) => (self.payload.items.as_mut(), path),
                (value::LIST, [Step::Index(index), rest @ ..]) => (items()?.get_mut(*index), rest),
                (value::RECORD, [Step::Member(name), rest @ ..]) => {
                    (items()?.iter_mut().find(|item| item.member_name().is_ok_and(|own| own == name)), rest)
                }
                _ => {
                    return Err(Error::Signature(
                        "the guest replaced the whole value; pass it with stockade_out".into(),
                    ));
                }
            }
        };
        match (item, rest, change) {
            (Some(item), [], Change::Value(new)) if item.kind != value::OUT => {
                *item = Self { name: item.name, ..Self::owning(new) };
                Ok(())
            }
            (Some(item), _, change) => item.write_through(rest, change),
            // The host gave no room for this member.
            (None, ..) => Ok(()),
        }
    }

    fn bytes(&self) -> Result<NonNull<[u8]>> {
        // SAFETY: see the top of the file.
        span(unsafe { self.payload.data }, self.length.saturating_mul(element(self.element)?.size()))
    }

    fn tensor(&self) -> Result<&Tensor> {
        // SAFETY: see the top of the file.
        unsafe { self.payload.tensor.as_ref() }.ok_or_else(|| abi::null("tensor"))
    }

    fn member_name(&self) -> Result<&str> {
        // SAFETY: see the top of the file.
        let name = (!self.name.is_null()).then(|| unsafe { CStr::from_ptr(self.name) }.to_str().ok());
        name.flatten().ok_or_else(|| {
            Error::Signature("each member of a record needs a name; use stockade_member".into())
        })
    }
}

impl Tensor {
    fn layout(&self) -> Result<TensorLayout> {
        let copy = |start: *const u64| -> Result<_> {
            // SAFETY: see the top of the file.
            Ok(unsafe { span(start.cast_mut(), self.rank)?.as_ref() }.to_vec())
        };
        let strides = (!self.strides.is_null()).then(|| copy(self.strides)).transpose()?;
        Ok(TensorLayout { element: element(self.element)?, shape: copy(self.shape)?, strides })
    }
}

fn element(element: value::Element) -> Result<Element> {
    match element.to_le_bytes() {
        [_, 0] => {
            Err(Error::Signature("an array needs the type of its elements, such as STOCKADE_UINT8".into()))
        }
        [code, bits] => Ok(Element::new(code, bits)),
    }
}

#[unsafe(no_mangle)]
extern "C" fn stockade_value_member(record: Option<&Value>, name: Option<Text>) -> *const Value {
    let find = || {
        let (record, name) = (record.filter(|record| record.kind == value::RECORD)?, name?);
        // SAFETY: see the top of the file.
        let items = unsafe { span(record.payload.items, record.length).ok()?.as_ref() };
        items.iter().find(|item| item.member_name().is_ok_and(|own| own.as_bytes() == name.bytes()))
    };
    find().map_or(std::ptr::null(), std::ptr::from_ref)
}
