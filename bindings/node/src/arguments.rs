//! From JavaScript values to what the guest can be offered.
//!
//! They are collected before the call, so no getter runs while the isolate is in use, and an asynchronous
//! call can take them along.

use std::rc::Rc;
use std::sync::Arc;

use stockade::types::{DebugInfo, Kind, TypeId};
use stockade::{
    Change, Element, Error, Offer, Pointer, Result, Sink, Source, Step, TensorLayout, Type, TypedPointer,
    Value, Visit,
};

use crate::calls::Callable;
use crate::js::{self, Array, Js};
use crate::kept;
use crate::results::MAX_SAFE_INTEGER;
use crate::session::Session;

const MAX_DEPTH: u32 = 100;

/// An argument, and what the guest wrote to it.
pub struct Passed<A> {
    argument: Argument<A>,
    pub changes: Vec<(Vec<Step>, Value)>,
}

/// How an argument holds a typed array that is not in the guest.
pub trait HostArray<'a>: Source + Clone {
    fn of(array: Array<'a>) -> Result<Self>;

    /// Takes the guest's writes, or returns them for later.
    fn take(&self, change: Change) -> Result<Option<Value>>;
}

/// For a call on the JavaScript thread.
#[derive(Clone)]
pub struct InPlace<'a>(Array<'a>);

/// For a call on another thread.
#[derive(Clone)]
pub struct Copied(Arc<Vec<u8>>, Element);

/// Collects the arguments of one call.
pub struct Collector<'s, A> {
    session: &'s Rc<Session>,
    depth: u32,
    /// The first few, so that an array that is passed twice stays one.
    arrays: Vec<(usize, usize, Element, A)>,
}

enum Argument<A> {
    Value(Value),
    HostArray(A),
    GuestArray(TensorLayout, Pointer),
    List(Vec<Self>),
    Record(Vec<(String, Self)>),
}

impl<'s, 'a, A: HostArray<'a>> Collector<'s, A> {
    pub fn new(session: &'s Rc<Session>) -> Self {
        Self { session, depth: 0, arrays: Vec::new() }
    }

    /// `ty` is what the guest expects, if it says.
    pub fn passed(&mut self, value: Js<'a>, ty: Option<TypeId>) -> Result<Passed<A>> {
        Ok(Passed { argument: self.argument(value, ty)?, changes: Vec::new() })
    }

    fn argument(&mut self, value: Js<'a>, ty: Option<TypeId>) -> Result<Argument<A>> {
        let debug = self.session.module.debug_info();
        Ok(Argument::Value(match value.ty()? {
            js::Type::Number => number(value.number()?, ty.map(|ty| debug[ty].kind()))?,
            js::Type::Null => Value::Null,
            js::Type::Boolean => Value::Bool(value.boolean()?),
            js::Type::String => Value::Text(value.string()?),
            js::Type::BigInt => match value.bigint()? {
                Some((false, magnitude)) => magnitude.into(),
                Some((true, magnitude)) if let Some(value) = 0_i128.checked_sub_unsigned(magnitude) => {
                    value.into()
                }
                _ => return Err(Error::Range("the integer has more than 128 bits".into())),
            },
            js::Type::Object | js::Type::Function => return self.object(value, ty),
            js::Type::Undefined => {
                return Err(mistyped("undefined is no value of the guest's; a null pointer is null"));
            }
            js::Type::Symbol | js::Type::External => {
                return Err(mistyped("it cannot cross; put it in an object"));
            }
        }))
    }

    fn object(&mut self, value: Js<'a>, ty: Option<TypeId>) -> Result<Argument<A>> {
        let (session, debug) = (self.session, self.session.module.debug_info());
        if let Some(array) = Array::of(value)? {
            return self.array(array);
        }
        // Pointers, the guest's functions, and what `handle` and `double` have wrapped.
        let inner = session.host(value.env)?.invoke("unwrap", &[value])?;
        let target = ty.map(|ty| pointee(debug, ty));
        let own = match (inner.ty()?, target.map(|target| debug[target].kind())) {
            (js::Type::Number, _) => Value::Float(inner.number()?),
            (js::Type::External, _) => match inner.external::<Callable>().as_deref() {
                Ok(Callable::Packed(function)) => Value::Packed(function.clone()),
                _ => Value::Pointer(TypedPointer::clone(&*inner.external()?)),
            },
            (js::Type::Undefined, Some(Kind::Function(_)) | None) if value.ty()? == js::Type::Function => {
                Value::Callback(kept::callback(session, value, target)?)
            }
            (js::Type::Undefined, Some(Kind::Void | Kind::Opaque)) => {
                Value::Object(kept::object(session, value)?)
            }
            (js::Type::Undefined, _) if value.is_list()? => return self.deeper(|this| this.list(value, ty)),
            (js::Type::Undefined, _) if let Some(ty) = ty => {
                return self.deeper(|this| this.record(value, ty));
            }
            (js::Type::Undefined, _) => Value::Object(kept::object(session, value)?),
            // The bytes of an `ArrayBuffer` or a `DataView`.
            _ if let Some(bytes) = Array::of(inner)? => return self.array(bytes),
            _ => Value::Object(kept::object(session, inner.get("object")?)?),
        };
        Ok(Argument::Value(own))
    }

    fn array(&mut self, array: Array<'a>) -> Result<Argument<A>> {
        const REMEMBERED: usize = 32;
        let (bytes, element) = array.extent()?;
        if let Some(pointer) = self.session.pages.pointer_to(bytes) {
            let layout =
                TensorLayout { element, shape: vec![(bytes.len() / element.size()) as u64], strides: None };
            return Ok(Argument::GuestArray(layout, pointer));
        }
        let key = (bytes.addr().get(), bytes.len(), element);
        if let Some((.., known)) = self.arrays.iter().find(|known| (known.0, known.1, known.2) == key) {
            return Ok(Argument::HostArray(known.clone()));
        }
        let held = A::of(array)?;
        if self.arrays.len() < REMEMBERED {
            self.arrays.push((key.0, key.1, key.2, held.clone()));
        }
        Ok(Argument::HostArray(held))
    }

    fn list(&mut self, list: Js<'a>, ty: Option<TypeId>) -> Result<Argument<A>> {
        let debug = self.session.module.debug_info();
        if let Some(Kind::Complex(_)) = ty.map(|ty| debug[ty].kind()) {
            return match list
                .elements()?
                .take(3)
                .map(|part| part?.number())
                .collect::<Result<Vec<_>>>()
                .as_deref()
            {
                Ok(&[real, imaginary]) => Ok(Argument::Value(Value::Complex(real, imaginary))),
                _ => Err(mistyped("a complex number is [real, imaginary]")),
            };
        }
        let element = |(index, element): (usize, Result<Js<'a>>)| {
            self.argument(element?, ty.and_then(|ty| type_of_part(debug, ty, &Step::Index(index))))
        };
        list.elements()?.enumerate().map(element).collect::<Result<_>>().map(Argument::List)
    }

    /// An object with all the members may have other properties. With fewer, those are likely misspelt.
    fn record(&mut self, object: Js<'a>, ty: TypeId) -> Result<Argument<A>> {
        let debug = self.session.module.debug_info();
        let record = Type::new(debug, pointee(debug, ty));
        if !matches!(record.kind(), Kind::Record(_)) {
            return Err(mistyped(&format!("expected {}, found an object", debug.spell(ty))));
        }
        let names = record.member_names();
        let mut members = Vec::with_capacity(names.len());
        for &name in names.iter().filter(|&&name| !INHERITED_NAMES.contains(&name)) {
            members.extend(object.option(name)?.map(|value| (name.to_owned(), value)));
        }
        if members.len() < names.len() || names.is_empty() {
            for entry in object.entries()? {
                let (name, value) = entry?;
                if !names.contains(&name.as_str()) || INHERITED_NAMES.contains(&name.as_str()) {
                    members.extend(value.defined()?.map(|value| (name, value)));
                }
            }
        }
        let member = |(name, value): (String, Js<'a>)| {
            let argument = self.argument(value, type_of_part(debug, ty, &Step::Member(name.clone())))?;
            Ok((name, argument))
        };
        members.into_iter().map(member).collect::<Result<_>>().map(Argument::Record)
    }

    fn deeper(&mut self, collect: impl FnOnce(&mut Self) -> Result<Argument<A>>) -> Result<Argument<A>> {
        if self.depth == MAX_DEPTH {
            return Err(Error::Range(format!(
                "the value holds itself, or is more than {MAX_DEPTH} levels deep"
            )));
        }
        self.depth += 1;
        let argument = collect(self);
        self.depth -= 1;
        argument
    }
}

/// Every object has these, so they count as members only where they are its own.
pub const INHERITED_NAMES: &[&str] = &["__proto__", "constructor", "toString", "valueOf"];

/// The type of what `step` leads to, in a value of type `ty` or behind a pointer of that type.
pub fn type_of_part(debug: &Arc<DebugInfo>, ty: TypeId, step: &Step) -> Option<TypeId> {
    let record = pointee(debug, ty);
    let member = |name: &str| debug.member(record, name).map(|member| member.ty);
    match (step, debug[ty].kind(), debug[record].kind()) {
        (Step::Index(_), &(Kind::Pointer { target: element, .. } | Kind::Array { element, .. }), _) => {
            Some(element)
        }
        (Step::Index(index), ..) => member(Type::new(debug, ty).member_names().get(*index)?),
        (Step::Member(name), _, Kind::Record(record)) if let Some(variants) = &record.variants => variants
            .cases
            .iter()
            .find(|case| case.member.name.as_ref() == Some(name))
            .map(|case| case.member.ty),
        (Step::Member(name), ..) => member(name),
    }
}

/// What a pointer points at, or else `ty` itself.
fn pointee(debug: &Arc<DebugInfo>, ty: TypeId) -> TypeId {
    Type::new(debug, ty).pointee().map_or(ty, |target| target.id())
}

/// Such a number means the same as an integer and as a float, whatever the guest expects.
#[inline]
pub fn small_integer(number: f64) -> Option<i32> {
    Some(number as i32).filter(|&integer| f64::from(integer).to_bits() == number.to_bits())
}

#[inline]
fn number(number: f64, expected: Option<&Kind>) -> Result<Value> {
    match expected {
        Some(Kind::Float(_) | Kind::Complex(_)) => Ok(Value::Float(number)),
        _ if number.abs() <= MAX_SAFE_INTEGER as f64 && number as i64 as f64 == number => {
            Ok((number as i64).into())
        }
        Some(Kind::Integer { .. } | Kind::Enum(_)) if number.abs() > MAX_SAFE_INTEGER as f64 => {
            Err(Error::Range(format!("a number as large as {number:e} may have lost digits; pass a BigInt")))
        }
        _ => Ok(Value::Float(number)),
    }
}

fn mistyped(cause: &str) -> Error {
    Error::Signature(cause.into())
}

impl<A> Passed<A> {
    /// `None` unless it is one plain value.
    pub fn into_plain(self) -> Result<Value, Self> {
        match self.argument {
            Argument::Value(value) => Ok(value),
            argument => Err(Self { argument, ..self }),
        }
    }
}

impl<A> Argument<A> {
    fn array_at(&self, path: &[Step]) -> Option<&A> {
        match (self, path) {
            (Self::HostArray(array), []) => Some(array),
            (Self::List(elements), [Step::Index(index), rest @ ..]) => elements.get(*index)?.array_at(rest),
            (Self::Record(members), [Step::Member(name), rest @ ..]) => {
                members.iter().find(|(other, _)| other == name)?.1.array_at(rest)
            }
            _ => None,
        }
    }
}

impl<A: Source> Source for Argument<A> {
    fn offer(&self, sink: &mut dyn Sink) -> Result<()> {
        match self {
            Self::Value(value) => value.offer(sink),
            Self::HostArray(array) => array.offer(sink),
            Self::GuestArray(layout, data) => sink.put(Offer::Tensor { layout, data }),
            Self::List(elements) => Self::offer_slice(elements, true, sink),
            Self::Record(members) => {
                let members =
                    &|visit: &mut Visit| members.iter().try_for_each(|(name, member)| visit(name, member));
                sink.put(Offer::Record { members, is_writable: true })
            }
        }
    }
}

impl<'a, A: HostArray<'a>> Source for Passed<A> {
    fn offer(&self, sink: &mut dyn Sink) -> Result<()> {
        self.argument.offer(sink)
    }

    fn integer(&self) -> Option<i64> {
        if let Argument::Value(value) = &self.argument { value.integer() } else { None }
    }

    fn float(&self) -> Option<f64> {
        if let Argument::Value(value) = &self.argument { value.float() } else { None }
    }

    fn update(&mut self, path: &[Step], change: Change) -> Result<()> {
        let value = match (&change, self.argument.array_at(path)) {
            (Change::Bytes(_), Some(array)) => array.take(change)?,
            _ => Some(change.into_value()?),
        };
        self.changes.extend(value.map(|value| (path.into(), value)));
        Ok(())
    }
}

impl<'a> HostArray<'a> for InPlace<'a> {
    fn of(array: Array<'a>) -> Result<Self> {
        Ok(Self(array))
    }

    fn take(&self, change: Change) -> Result<Option<Value>> {
        // SAFETY: the bytes are only copied to.
        change.copy_to(unsafe { self.0.bytes() }?.0).map(|()| None)
    }
}

impl Source for InPlace<'_> {
    fn offer(&self, sink: &mut dyn Sink) -> Result<()> {
        // SAFETY: the sink only copies the bytes. The guest's allocator may run first, but for that to reach
        // JavaScript, the user would have to supply it as an import.
        let (bytes, element) = unsafe { self.0.bytes() }?;
        sink.put(Offer::Buffer { bytes, element, is_writable: true })
    }
}

impl HostArray<'_> for Copied {
    fn of(array: Array) -> Result<Self> {
        Ok(Self(Arc::new(array.to_vec()?), array.extent()?.1))
    }

    fn take(&self, change: Change) -> Result<Option<Value>> {
        change.into_value().map(Some)
    }
}

impl Source for Copied {
    fn offer(&self, sink: &mut dyn Sink) -> Result<()> {
        sink.put(Offer::Buffer { bytes: &self.0, element: self.1, is_writable: true })
    }
}
