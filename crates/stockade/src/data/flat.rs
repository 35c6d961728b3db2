//! Calls for a host that generates code, and so can put each number where the guest expects it.

use std::mem::offset_of;

use bytemuck::{Pod, Zeroable};
use stockade_inspect::{Kind, TypeId};
use stockade_vm::Registers;

use super::convention::{Location, Piece, Pieces, ResultLocation};
use super::decode::Decoder;
use super::encode::{Place, holds};
use super::staging::{Lifetime, Staging};
use super::types::fields;
use crate::context::Target;
use crate::{Context, DynamicFunction, Element, Pointer, Result, ScalarType, Source, Type, Value};

/// The bytes that can cross by value outside the registers.
const MEMORY_SIZE: usize = 256;
const STACK_ALIGNMENT: u64 = 16;

/// A function of numbers, small structs of numbers, and pointers, whose caller fills a [`Frame`] itself.
///
/// Nothing checks that a number fits. What does not can go to [`DynamicFunction::call`] for its error.
///
/// ```
/// use stockade::flat::{Frame, Shape};
///
/// let module = stockade::Module::load("examples/guests/geometry.c")?;
/// let mut isolate = stockade::Isolate::builder(&module).build()?;
/// let (add, mut frame) = (module.function("add")?.flat().unwrap(), Frame::default());
/// for (parameter, value) in add.parameters().iter().zip([1, 2]) {
///     let Shape::Number { offset, .. } = *parameter else { panic!() };
///     frame.set_word(offset, value);
/// }
/// add.call(&mut isolate, &mut frame)?;
/// let Shape::Number { offset, .. } = *add.result() else { panic!() };
/// assert_eq!(frame.word(offset) as i32, 3);
/// # Ok::<(), stockade::Error>(())
/// ```
pub struct FlatFunction {
    target: Target,
    /// The sizes of what travels in memory.
    arguments_size: usize,
    result_size: usize,
    parameters: Vec<Shape>,
    result: Shape,
}

/// The arguments of a [`FlatFunction`], and afterwards its result.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct Frame {
    registers: Registers,
    memory: [u8; MEMORY_SIZE],
}

/// Where a value lies in a [`Frame`]. See [`FlatFunction`].
#[derive(Clone, Debug)]
pub enum Shape {
    /// As a whole argument, an integer of fewer than 32 bits must be extended to 32.
    Number {
        /// In bytes, and a multiple of the number's size.
        offset: usize,
        /// Enums are integers.
        ty: ScalarType,
    },
    /// A struct with no pointer in it.
    Record(Vec<(String, Shape)>),
    /// A whole argument or result.
    Pointer {
        /// In bytes.
        offset: usize,
        /// What may stand for it.
        to: Pointee,
    },
}

/// What a [`Shape::Pointer`] points at.
#[derive(Clone, Debug)]
pub struct Pointee {
    /// The type of the pointer itself.
    ty: Type,
    /// The type behind it.
    pub target: Type,
    /// Whether the guest promises not to write.
    pub is_const: bool,
    /// Whether it is `const char`.
    pub is_string: bool,
    /// Whether it is not a C++ or Rust reference.
    pub is_nullable: bool,
}

/// A context in which [`Scratch::copy`] takes room from the guest's stack.
pub struct Scratch<'a> {
    /// For the call, and for reading what it leaves in the copies.
    pub context: &'a mut Context,
}

impl DynamicFunction {
    /// `None` if a type is not of the kinds that a [`FlatFunction`] has.
    pub fn flat(&self) -> Option<FlatFunction> {
        let (plan, result_type) = (self.plan(), self.result());
        let in_memory = |start: usize| move |offset: usize| Some(offset_of!(Frame, memory) + start + offset);
        let parameters = plan.parameters.iter().map(|&(ty, location)| match location {
            Location::Registers(pieces) => whole_shape(result_type.other(ty), &|offset| pieces.place(offset)),
            Location::Memory(start) => whole_shape(result_type.other(ty), &in_memory(start)),
        });
        let parameters: Vec<_> = parameters.collect::<Option<_>>()?;
        let (result, result_size) = match plan.result {
            _ if *result_type.kind() == Kind::Void => (Shape::Number { offset: 0, ty: ScalarType::Void }, 0),
            ResultLocation::Registers(pieces) => {
                (whole_shape(result_type, &|offset| pieces.place(offset))?, 0)
            }
            ResultLocation::Memory => {
                (whole_shape(result_type.clone(), &in_memory(0))?, result_type.size() as usize)
            }
            ResultLocation::X87 => return None,
        };
        // Such a result is text if it points into a copy, of which only the general way keeps a list.
        let may_dangle =
            matches!(&result, Shape::Pointer { to, .. } if !to.is_const && to.ty.debug.is_text(to.target.id));
        let arguments_size = plan.used.memory_size as usize;
        let is_flat = arguments_size <= MEMORY_SIZE && !may_dangle && !self.is_variadic();
        is_flat.then(|| FlatFunction {
            target: self.target(),
            arguments_size,
            result_size,
            parameters,
            result,
        })
    }
}

impl FlatFunction {
    /// Where each argument goes.
    pub fn parameters(&self) -> &[Shape] {
        &self.parameters
    }

    /// Where the result comes.
    pub fn result(&self) -> &Shape {
        &self.result
    }

    /// Calls it with what `frame` holds. The guest can see all of that, so give each isolate its own.
    #[inline(always)]
    pub fn call(&self, context: &mut Context, frame: &mut Frame) -> Result<()> {
        if self.arguments_size | self.result_size == 0 {
            context.call_raw(&self.target, &mut frame.registers)
        } else {
            self.call_through_memory(context, frame)
        }
    }

    /// The same, and quicker in an isolate that has a [`crate::IsolateBuilder::heartbeat`].
    #[inline(always)]
    pub fn call_watched(&self, context: &mut Context, frame: &mut Frame) -> Result<()> {
        if self.arguments_size | self.result_size == 0 {
            context.call_watched(&self.target, &mut frame.registers)
        } else {
            self.call_through_memory(context, frame)
        }
    }

    #[inline(never)]
    fn call_through_memory(&self, context: &mut Context, frame: &mut Frame) -> Result<()> {
        context.with_stack(|context| {
            let room = context.reserve(self.result_size as u64)?;
            if self.result_size > 0 {
                frame.registers.integer[0] = room.0;
            }
            let arguments = context.reserve(self.arguments_size as u64)?;
            context.write(arguments, &frame.memory[..self.arguments_size])?;
            context.call_raw(&self.target, &mut frame.registers)?;
            context.read(room, &mut frame.memory[..self.result_size])
        })
    }
}

impl Frame {
    /// The eight bytes at the offset of a whole argument or result.
    #[inline]
    pub fn word(&self, offset: usize) -> u64 {
        bytemuck::cast_slice(std::slice::from_ref(self))[offset / 8]
    }

    /// Replaces a [`Frame::word`].
    #[inline]
    pub fn set_word(&mut self, offset: usize, word: u64) {
        bytemuck::cast_slice_mut(std::slice::from_mut(self))[offset / 8] = word;
    }
}

impl Default for Frame {
    fn default() -> Self {
        Self::zeroed()
    }
}

impl Pointee {
    /// Whether a [`Scratch::copy`] of any number of such elements can stand for it.
    pub fn takes(&self, element: Element) -> bool {
        let Type { debug, id } = &self.target;
        debug[*id].align <= STACK_ALIGNMENT && holds(debug, *id, element, 1)
    }

    /// If it is a small struct of numbers: where they lie, from its start.
    pub fn record(&self) -> Option<Shape> {
        whole_shape(self.target.clone(), &Some).filter(|shape| matches!(shape, Shape::Record(_)))
    }

    /// The pointer for a source that needs no copy, such as a callback or an object.
    pub fn pointer_for(&self, context: &mut Context, source: &dyn Source) -> Result<Pointer> {
        let mut bytes = [0; 8];
        Staging::scope(context, &self.ty.debug, Lifetime::Call, |staging| {
            source.offer(&mut Place::whole(staging, self.ty.id, &mut bytes))
        })?;
        Ok(Pointer(u64::from_le_bytes(bytes)))
    }

    /// The text of such a result, if it is a short `const char *`, read into `room` with no allocation.
    #[inline]
    pub fn short_text<'a>(
        &self,
        context: &Context,
        pointer: Pointer,
        room: &'a mut [u8; 64],
    ) -> Option<&'a str> {
        (self.is_string && context.memory().read(pointer.0, room).is_ok()).then_some(())?;
        let text = std::ffi::CStr::from_bytes_until_nul(room).ok()?;
        context.check_read(pointer, text.count_bytes() + 1).ok()?;
        text.to_str().ok()
    }

    /// What [`DynamicFunction::call`] would make of such a result.
    pub fn value(&self, context: &Context, pointer: Pointer) -> Result<Value> {
        Decoder::new(context, &self.ty.debug, false).value(self.ty.id, &pointer.0.to_le_bytes())
    }
}

impl Scratch<'_> {
    /// Runs `work`, and then gives back the room of its copies.
    #[inline]
    pub fn scope<T>(context: &mut Context, work: impl FnOnce(&mut Scratch) -> Result<T>) -> Result<T> {
        crate::profiler::converting(|| context.with_stack(|context| work(&mut Scratch { context })))
    }

    /// A copy of `bytes`, followed by a wide NUL. `None` if it should not go on the stack.
    #[inline(always)]
    pub fn copy(&mut self, bytes: &[u8]) -> Option<Pointer> {
        const MAX_SIZE: usize = 16 << 10;
        let room = (bytes.len() <= MAX_SIZE).then(|| self.context.reserve(bytes.len() as u64 + 8))?.ok()?;
        let memory = self.context.memory();
        memory.write(room.0, bytes).ok()?;
        memory.write_value(room.offset(bytes.len() as i64).0, &0_u64).ok().map(|()| room)
    }
}

impl Pieces {
    /// Where the byte at `offset` of the value lies in a frame.
    fn place(self, offset: usize) -> Option<usize> {
        let word = match *self.0.get(offset / 8)? {
            Piece::Padding => return None,
            Piece::Integer(register) => offset_of!(Registers, integer) + 8 * usize::from(register),
            Piece::Vector { register, half } => {
                offset_of!(Registers, vector) + 8 * usize::from(2 * register + half)
            }
        };
        Some(offset_of!(Frame, registers) + word + offset % 8)
    }
}

fn whole_shape(ty: Type, place: &dyn Fn(usize) -> Option<usize>) -> Option<Shape> {
    let debug = &ty.debug;
    match *ty.kind() {
        _ if ty.size() > MEMORY_SIZE as u64 || debug[ty.id].align > STACK_ALIGNMENT => None,
        Kind::Pointer { target, is_reference } => {
            let (is_const, target) = (debug[target].is_const, ty.other(target));
            let (is_string, is_nullable) = (is_const && debug.is_text(target.id), !is_reference);
            Some(Shape::Pointer {
                offset: place(0)?,
                to: Pointee { ty, target, is_const, is_string, is_nullable },
            })
        }
        _ => shape(&ty, ty.id, 0, place),
    }
}

fn shape(whole: &Type, ty: TypeId, start: usize, place: &dyn Fn(usize) -> Option<usize>) -> Option<Shape> {
    let debug = &whole.debug;
    match debug[ty].kind() {
        Kind::Record(record) if record.variants.is_none() => {
            let fields = fields(debug, ty);
            let members = fields.iter().map(|field| {
                let is_plain = !field.is_shared && field.member.bits.is_none();
                let start = is_plain.then_some(start + field.member.offset as usize)?;
                Some((field.name.to_owned(), shape(whole, field.member.ty, start, place)?))
            });
            members.collect::<Option<Vec<_>>>().filter(|members| !members.is_empty()).map(Shape::Record)
        }
        Kind::Void => None,
        _ => {
            let offset = place(start).filter(|offset| offset.is_multiple_of(debug[ty].size as usize))?;
            Some(Shape::Number { offset, ty: ScalarType::of(debug, ty)? })
        }
    }
}
