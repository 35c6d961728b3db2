//! From any source to a [`Value`].

use super::staging::deeper;
use crate::{Element, Offer, Record, Result, Sink, Source, Tensor, TensorLayout, Value};

impl Value {
    /// Copies what `source` offers. A buffer of numbers wider than a byte becomes a tensor.
    ///
    /// ```
    /// use stockade::Value;
    ///
    /// assert_eq!(Value::of(&["a", "b"])?, Value::List(vec!["a".into(), "b".into()]));
    /// # Ok::<(), stockade::Error>(())
    /// ```
    #[inline]
    pub fn of(source: &(impl Source + ?Sized)) -> Result<Self> {
        match source.integer() {
            Some(integer) => Ok(integer.into()),
            None => collect(0, |sink| source.offer(sink)),
        }
    }
}

struct Collector {
    value: Value,
    depth: u32,
}

fn collect(depth: u32, offer: impl FnOnce(&mut dyn Sink) -> Result<()>) -> Result<Value> {
    let mut collector = Collector { value: Value::Null, depth: deeper(depth)? };
    offer(&mut collector)?;
    Ok(collector.value)
}

impl Sink for Collector {
    fn put(&mut self, offer: Offer) -> Result<()> {
        let depth = self.depth;
        self.value = match offer {
            Offer::Null => Value::Null,
            Offer::Bool(value) => Value::Bool(value),
            Offer::Integer(value) => Value::Integer(value),
            Offer::Huge(value) => value.into(),
            Offer::Float(value) => Value::Float(value),
            Offer::Complex(real, imaginary) => Value::Complex(real, imaginary),
            Offer::Text(text) => Value::of_string(text.into()),
            Offer::Buffer { bytes, element: Element::BYTE, .. } => Value::Bytes(bytes.into()),
            Offer::Buffer { bytes, element, .. } => {
                Tensor { layout: TensorLayout::flat(element, bytes), data: Value::Bytes(bytes.into()) }.into()
            }
            Offer::List { length, element, .. } => Value::List(
                (0..length)
                    .map(|index| collect(depth, |sink| element(index, sink)))
                    .collect::<Result<_>>()?,
            ),
            Offer::Record { members, .. } => {
                let mut record = Record::new();
                members(&mut |name, member| {
                    record.members.push((name.into(), collect(depth, |sink| member.offer(sink))?));
                    Ok(())
                })?;
                Value::Record(record)
            }
            Offer::Reference(source) => Value::List(vec![collect(depth, |sink| source.offer(sink))?]),
            Offer::Tensor { layout, data } => {
                let data = match collect(depth, |sink| data.offer(sink))? {
                    Value::Tensor(flat) => flat.data,
                    other => other,
                };
                Tensor { layout: layout.clone(), data }.into()
            }
            Offer::Pointer(pointer) => Value::Pointer(pointer.clone()),
            Offer::Address(address) => address.into(),
            Offer::Callback(callback) => Value::Callback(callback.clone()),
            Offer::Object(object) => Value::Object(object.clone()),
            Offer::Packed(function) => Value::Packed(function.clone()),
        };
        Ok(())
    }
}
