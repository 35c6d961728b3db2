//! The quick way into the guest. `js/flat.js` generates a function that leaves the arguments in memory
//! which both sides see, because each value that Node-API reads or makes costs as much as the crossing.

use std::cell::{Cell, UnsafeCell};
use std::mem::offset_of;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use smallvec::SmallVec;
use stockade::flat::{FlatFunction, Frame, Pointee, Scratch, Shape};
use stockade::types::Kind;
use stockade::{Callback, Context, Element, Error, Pointer, Result, ScalarType};

use crate::arguments::INHERITED_NAMES;
use crate::calls::Callable;
use crate::errors;
use crate::js::{Array, Env, Function, Js, MAX_ARGUMENTS};
use crate::kept::Id;
use crate::results::to_js;
use crate::session::Session;

const BLOCK_SIZE: usize = 256;

/// What JavaScript says of a pointer argument, other than the number of bytes in its block.
const IS_ADDRESS: i32 = -1;
const IS_ARRAY: i32 = -2;
const IS_STRING: i32 = -3;
/// The frame has the host's number for the function.
const IS_CALLBACK: i32 = -4;

/// What a library's generated functions share with the addon.
#[derive(Default)]
#[repr(C)]
pub struct SharedMemory {
    arguments: UnsafeCell<Arguments>,
    /// How many callbacks are running. JavaScript touches the arguments only if none is.
    pub callbacks: Cell<u32>,
}

#[repr(C)]
struct Arguments {
    frame: Frame,
    /// For each pointer parameter.
    modes: [i32; MAX_ARGUMENTS],
    blocks: [[u8; BLOCK_SIZE]; MAX_ARGUMENTS],
}

/// A function, with its own references to those parts of the session that each call needs.
struct Entry {
    session: Rc<Session>,
    shared: Rc<SharedMemory>,
    is_blocked: Arc<AtomicBool>,
    function: FlatFunction,
}

/// Calls a function with no pointer among its types.
struct Numbers(Entry);

/// Calls a function that takes `N` pointers, and gets JavaScript's argument for each. It returns `false`,
/// having done nothing, for what must go the general way.
struct Pointers<const N: usize> {
    entry: Entry,
    /// With their offsets.
    pointers: SmallVec<[(usize, Pointee); 2]>,
}

/// The `ArrayBuffer`, and the layout of its parts.
pub fn shared_memory<'a>(session: &Rc<Session>, arguments: &[Js<'a>]) -> Result<Js<'a>> {
    let (env, shared) = (arguments[0].env, &session.shared);
    // SAFETY: it is all cells of plain numbers, and the reference keeps it in place.
    let buffer = unsafe {
        env.array_buffer(Rc::as_ptr(shared).cast_mut().cast(), size_of::<SharedMemory>(), shared.clone())
    };
    let numbers = [
        ("modes", offset_of!(Arguments, modes) as i32),
        ("blocks", offset_of!(Arguments, blocks) as i32),
        ("blockSize", BLOCK_SIZE as i32),
        ("callbacks", offset_of!(SharedMemory, callbacks) as i32),
        ("isAddress", IS_ADDRESS),
        ("isArray", IS_ARRAY),
        ("isString", IS_STRING),
        ("isCallback", IS_CALLBACK),
    ];
    env.object(
        numbers
            .map(|(name, number)| (name, env.number(number.into())))
            .into_iter()
            .chain([("buffer", buffer)]),
    )
}

/// `{parameters, result, enter}`, or `undefined` for a function that always goes the general way.
pub fn flatten<'a>(session: &Rc<Session>, arguments: &[Js<'a>]) -> Result<Js<'a>> {
    let env = arguments[0].env;
    let flat = match &*arguments[0].external()? {
        Callable::Typed(function) => function.flat(),
        Callable::Packed(_) => None,
    };
    let is_simple = |function: &FlatFunction| {
        function.parameters().iter().chain([function.result()]).all(has_plain_names)
    };
    let Some(function) = flat.filter(is_simple) else { return env.undefined() };
    let parameters = env.list(function.parameters().iter().map(|shape| describe(session, env, shape)));
    let result = describe(session, env, function.result());
    let pointer = |shape: &Shape| {
        if let Shape::Pointer { offset, to } = shape { Some((*offset, to.clone())) } else { None }
    };
    let pointers: SmallVec<_> = function.parameters().iter().filter_map(pointer).collect();
    let (shared, is_blocked) = (Rc::clone(&session.shared), Arc::clone(&session.link.is_blocked));
    let entry = Entry { session: Rc::clone(session), shared, is_blocked, function };
    let enter = match pointers.len() {
        0 if pointer(entry.function.result()).is_none() => env.function(Numbers(entry)),
        0 => env.function(Pointers::<0> { entry, pointers }),
        1 => env.function(Pointers::<1> { entry, pointers }),
        2 => env.function(Pointers::<2> { entry, pointers }),
        3..=MAX_ARGUMENTS => env.function(Pointers::<MAX_ARGUMENTS> { entry, pointers }),
        _ => return env.undefined(),
    };
    env.object([("parameters", parameters), ("result", result), ("enter", enter)])
}

impl SharedMemory {
    /// The next tenant must not see the last one's arguments.
    pub fn wipe(&self) {
        assert_eq!(self.callbacks.get(), 0);
        // SAFETY: only a call into the guest borrows them, and none is running.
        unsafe { self.arguments.get().write(Arguments::default()) };
    }
}

impl Entry {
    /// `None` if the isolate is not on this thread.
    ///
    /// # Safety
    /// Only for a function that generated code has just called. That code found no callback running, and
    /// `work` may run JavaScript only in one.
    #[inline(always)]
    unsafe fn enter<T>(&self, work: impl FnOnce(&mut Context, &mut Arguments) -> T) -> Option<T> {
        // SAFETY: as above.
        let (context, arguments) = unsafe { (self.session.at_home()?, &mut *self.shared.arguments.get()) };
        let is_blocked = &*self.is_blocked;
        is_blocked.store(true, Ordering::Relaxed);
        let result = work(context, arguments);
        is_blocked.store(false, Ordering::Relaxed);
        Some(result)
    }

    /// With no error, the isolate is not on this thread, and the general way says why.
    #[cold]
    fn fail<'a>(&self, env: Env<'a>, error: Option<Error>) -> Result<Option<Js<'a>>> {
        error.map_or_else(
            || env.boolean(false).map(Some),
            |error| errors::throw(self.session.host(env)?, error),
        )
    }
}

impl Default for Arguments {
    fn default() -> Self {
        Self { frame: Frame::default(), modes: [0; _], blocks: [[0; _]; _] }
    }
}

impl Function for Numbers {
    const ARITY: usize = 0;

    #[inline(always)]
    fn call<'a>(&self, env: Env<'a>, _: &[Js<'a>]) -> Result<Option<Js<'a>>> {
        let Self(entry) = self;
        // In a box, an error leaves the outcome small enough for registers.
        let call = |context: &mut Context, arguments: &mut Arguments| {
            entry.function.call(context, &mut arguments.frame).map_err(Box::new)
        };
        // SAFETY: generated code has just called.
        match unsafe { entry.enter(call) } {
            Some(Ok(())) => Ok(None),
            failure => entry.fail(env, failure.and_then(Result::err).map(|error| *error)),
        }
    }
}

impl<const N: usize> Function for Pointers<N> {
    const ARITY: usize = N;

    #[inline(always)]
    fn call<'a>(&self, env: Env<'a>, values: &[Js<'a>]) -> Result<Option<Js<'a>>> {
        let (entry, mut outcome) = (&self.entry, Outcome::Nothing);
        let call = |context: &mut Context, arguments: &mut Arguments| {
            Scratch::scope(context, |scratch| self.call_with(scratch, env, values, arguments, &mut outcome))
        };
        // SAFETY: generated code has just called.
        match (unsafe { entry.enter(call) }, outcome) {
            (Some(Ok(())), Outcome::Nothing) => Ok(None),
            (Some(Ok(())), Outcome::Text(text)) => Ok(Some(text)),
            (Some(Ok(())), Outcome::Value(value)) => to_js(&entry.session, env, &value, None)
                .map(Some)
                .or_else(|error| entry.fail(env, Some(error))),
            (failure, _) => entry.fail(env, failure.and_then(Result::err)),
        }
    }
}

/// It is not a result, because moving one that may be an error stalls the processor.
enum Outcome<'a> {
    Nothing,
    Declined,
    Text(Js<'a>),
    /// Converting it runs JavaScript, so that waits until the arguments are free.
    Value(Box<stockade::Value>),
}

impl<const N: usize> Pointers<N> {
    #[inline(always)]
    fn call_with<'a>(
        &self,
        scratch: &mut Scratch,
        env: Env<'a>,
        values: &[Js<'a>],
        Arguments { frame, modes, blocks }: &mut Arguments,
        outcome: &mut Outcome<'a>,
    ) -> Result<()> {
        let Entry { session, function, .. } = &self.entry;
        // For each copy of an array: the host's address and length, and the guest's address.
        let mut copies = [(0, 0, Pointer::NULL); N];
        for (index, (offset, pointee)) in self.pointers.iter().enumerate().take(N) {
            let address = match modes[index] {
                IS_ADDRESS => continue,
                IS_ARRAY => {
                    let (bytes, _) = Array::assumed(values[index]).extent()?;
                    session.pages.pointer_to(bytes).or_else(|| {
                        let origin = (bytes.addr().get(), bytes.len());
                        let known =
                            copies[..index].iter().find(|copy| (copy.0, copy.1) == origin).map(|copy| copy.2);
                        // SAFETY: no JavaScript runs between finding the bytes and copying them.
                        let address = known.or_else(|| scratch.copy(unsafe { bytes.as_ref() }))?;
                        copies[index] = (origin.0, origin.1, address);
                        Some(address)
                    })
                }
                IS_STRING => Some(values[index].string()?)
                    .filter(|text| !text.contains('\0'))
                    .and_then(|text| scratch.copy(text.as_bytes())),
                IS_CALLBACK => {
                    let find = |callback: &Callback| pointee.pointer_for(scratch.context, callback);
                    session.kept.borrow().address(Id(frame.word(*offset)), pointee.target.id(), find)?
                }
                length => {
                    let address = scratch.copy(&blocks[index][..length as usize]);
                    copies[index].2 = address.unwrap_or_default();
                    address
                }
            };
            let Some(address) = address else {
                *outcome = Outcome::Declined;
                return Ok(());
            };
            frame.set_word(*offset, address.0);
        }
        function.call(scratch.context, frame)?;
        for (index, (_, pointee)) in self.pointers.iter().enumerate().take(N) {
            let (_, length, address) = copies[index];
            if pointee.is_const || address.is_null() {
                continue;
            }
            let into = match modes[index] {
                // SAFETY: the bytes are only copied to.
                IS_ARRAY => Some(unsafe { Array::assumed(values[index]).bytes() }?.0)
                    .filter(|bytes| bytes.len() == length),
                length => blocks[index].get_mut(..length as usize),
            };
            let changed = || Error::Range("a typed array changed its length during the call".into());
            scratch.context.read(address, into.ok_or_else(changed)?)?;
        }
        if let Shape::Pointer { offset, to } = function.result() {
            let address = Pointer(frame.word(*offset));
            *outcome = match to.short_text(scratch.context, address, &mut [0; _]) {
                Some(text) => Outcome::Text(env.string(text)?),
                None => Outcome::Value(to.value(scratch.context, address)?.into()),
            };
        }
        Ok(())
    }
}

fn has_plain_names(shape: &Shape) -> bool {
    let Shape::Record(members) = shape else { return true };
    members.iter().all(|(name, member)| !INHERITED_NAMES.contains(&name.as_str()) && has_plain_names(member))
}

fn describe<'a>(session: &Session, env: Env<'a>, shape: &Shape) -> Result<Js<'a>> {
    let kind = |name| ("kind", env.string(name));
    match shape {
        Shape::Number { offset, ty } => {
            let name = match *ty {
                ScalarType::Void => "void".into(),
                ScalarType::Bool => "bool".into(),
                ScalarType::Integer { bits, is_signed } => {
                    format!("{}{bits}", if is_signed { 'i' } else { 'u' })
                }
                ScalarType::Float => "f32".into(),
                ScalarType::Double => "f64".into(),
            };
            env.object([kind("number"), ("offset", env.number(*offset as f64)), ("type", env.string(&name))])
        }
        Shape::Record(members) => {
            let members = members
                .iter()
                .map(|(name, member)| env.list([env.string(name), describe(session, env, member)]));
            env.object([kind("record"), ("members", env.list(members))])
        }
        Shape::Pointer { offset, to } => {
            let arrays = ARRAYS.iter().filter(|&&(_, code, bits)| to.takes(Element::new(code, bits)));
            let record = to.record().filter(has_plain_names);
            env.object([
                kind("pointer"),
                ("offset", env.number(*offset as f64)),
                ("target", env.number(session.type_numbers.of(&to.target))),
                ("size", env.number(to.target.size() as f64)),
                ("isConst", env.boolean(to.is_const)),
                ("isNullable", env.boolean(to.is_nullable)),
                ("isText", env.boolean(to.is_string && to.is_nullable)),
                ("isFunction", env.boolean(matches!(to.target.kind(), Kind::Function(_)))),
                ("arrays", env.list(arrays.map(|(name, ..)| env.string(name)))),
                ("record", record.map_or_else(|| env.undefined(), |record| describe(session, env, &record))),
            ])
        }
    }
}

const ARRAYS: [(&str, u8, u8); 10] = [
    ("Uint8Array", Element::UNSIGNED, 8),
    ("Int8Array", Element::SIGNED, 8),
    ("Float64Array", Element::FLOAT, 64),
    ("Float32Array", Element::FLOAT, 32),
    ("Int32Array", Element::SIGNED, 32),
    ("Uint32Array", Element::UNSIGNED, 32),
    ("Int16Array", Element::SIGNED, 16),
    ("Uint16Array", Element::UNSIGNED, 16),
    ("BigInt64Array", Element::SIGNED, 64),
    ("BigUint64Array", Element::UNSIGNED, 64),
];
