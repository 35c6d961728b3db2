//! Calls whose types the Rust compiler knows, in both directions.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use stockade_image::{Scalar as Kind, Signature};
use stockade_vm::Registers;

use crate::context::{HostFunction, Target};
use crate::{Context, Error, Handle, Pointer, Result};
use sealed::{Bits, Closure, Outcome, Returned, Tuple};

/// The most arguments that a tuple or a closure can have.
const MAX_ARGUMENTS: usize = 12;

/// A guest function whose signature has been checked. It serves every isolate of its module.
///
/// ```
/// let module = stockade::Module::load("examples/guests/ticker.c")?;
/// let mut isolate = stockade::Isolate::builder(&module).import("tick", |x: i32| x).build()?;
/// let add = isolate.export::<(i32, i32), i32>("add")?;
/// assert_eq!(add.call(&mut isolate, (1, 2))?, 3);
/// # Ok::<(), stockade::Error>(())
/// ```
pub struct Export<Arguments, Result> {
    target: Target,
    signature: PhantomData<fn(Arguments) -> Result>,
}

/// A value that fits a register: an integer, `f32`, `f64`, `bool`, [`Pointer`] or [`Handle`].
///
/// ```
/// fn is_scalar<T: stockade::Scalar>() {}
/// is_scalar::<u8>();
/// is_scalar::<stockade::Pointer>();
/// ```
pub trait Scalar: Bits {}

/// The arguments of an [`Export`]: a tuple of up to twelve [`Scalar`]s, `()` and `(i32,)` included.
pub trait Parameters: Tuple {}

/// What an [`Export`] or a host function returns: a [`Scalar`], or `()` for `void`.
pub trait ReturnValue: Returned {}

/// A closure that the guest can call. `Shape` is inferred.
///
/// It takes [`Scalar`]s, after an optional `&mut` [`Context`], and returns a [`ReturnValue`] or a `Result`
/// of one. An error or a panic stops the isolate, and comes out of the call that entered the guest.
///
/// ```
/// use stockade::{Error, Isolate, Module};
///
/// let module = Module::load("examples/guests/ticker.c")?;
/// let mut isolate = Isolate::builder(&module).import("tick", |x: i32| u8::try_from(x).map(i32::from)).build()?;
/// let tick_twice = isolate.export::<(i32,), i32>("tick_twice")?;
/// assert_eq!(tick_twice.call(&mut isolate, (7,))?, 7);
/// let Err(Error::Callback(cause)) = tick_twice.call(&mut isolate, (700,)) else { panic!() };
/// assert!(cause.is::<std::num::TryFromIntError>());
/// # Ok::<(), Error>(())
/// ```
pub trait HostClosure<Shape>: Closure<Shape> {}

impl<T: Bits> Scalar for T {}
impl<T: Tuple> Parameters for T {}
impl<T: Returned> ReturnValue for T {}
impl<T: Closure<Shape>, Shape> HostClosure<Shape> for T {}

impl Context {
    /// Finds an exported function, and checks once that it has these types.
    ///
    /// ```
    /// # let module = stockade::Module::load("examples/guests/toolbox.c")?;
    /// # let isolate = stockade::Isolate::builder(&module).build()?;
    /// assert!(isolate.export::<(i32, i32), i32>("add").is_ok());
    /// let error = isolate.export::<(f64,), i32>("add").unwrap_err();
    /// assert!(error.to_string().contains("int add(int a, int b)"));
    /// # Ok::<(), stockade::Error>(())
    /// ```
    pub fn export<A: Parameters, R: ReturnValue>(&self, name: &str) -> Result<Export<A, R>> {
        let target = self.module().exported_function(name)?;
        self.module().check_signature(target.callee, &signature(A::KINDS, R::RESULT))?;
        Ok(Export { target, signature: PhantomData })
    }

    /// Makes a function pointer that the guest gave callable. Its types are checked if the image has them.
    ///
    /// ```
    /// # let module = stockade::Module::load("examples/guests/toolbox.c")?;
    /// # let mut isolate = stockade::Isolate::builder(&module).build()?;
    /// let pointer = isolate.export::<(), stockade::Pointer>("get_negation")?.call(&mut isolate, ())?;
    /// let negate = isolate.function_pointer::<(i32,), i32>(pointer)?;
    /// assert_eq!(negate.call(&mut isolate, (5,))?, -5);
    /// # Ok::<(), stockade::Error>(())
    /// ```
    pub fn function_pointer<A: Parameters, R: ReturnValue>(&self, pointer: Pointer) -> Result<Export<A, R>> {
        let target = self.checked_target_of(pointer, &signature(A::KINDS, R::RESULT))?;
        Ok(Export { target, signature: PhantomData })
    }

    pub(crate) fn checked_target_of(&self, pointer: Pointer, signature: &Signature) -> Result<Target> {
        let target = self.target_of(pointer)?;
        if !pointer.is_handle() {
            self.module().check_signature(target.callee, signature)?;
        }
        Ok(target)
    }

    /// A call whose arguments beyond `registers` are `words`.
    #[inline]
    pub(crate) fn call_with_memory(
        &mut self,
        target: Target,
        registers: &mut Registers,
        words: &[u64],
    ) -> Result<()> {
        self.with_stack(|context| {
            let block = context.reserve(size_of_val(words) as u64)?;
            context.write(block, bytemuck::cast_slice(words))?;
            context.call_raw(&target, registers)
        })
    }
}

impl<A: Parameters, R: ReturnValue> Export<A, R> {
    /// Calls the function. A trap is an error, after which the isolate needs a [`crate::Isolate::reset`].
    ///
    /// ```
    /// # let module = stockade::Module::load("examples/guests/toolbox.c")?;
    /// # let mut isolate = stockade::Isolate::builder(&module).build()?;
    /// let length = isolate.export::<(stockade::Pointer,), usize>("length")?;
    /// let error = length.call(&mut isolate, (stockade::Pointer::NULL,)).unwrap_err();
    /// assert!(matches!(error, stockade::Error::Trap(_)));
    /// # Ok::<(), stockade::Error>(())
    /// ```
    ///
    /// # Panics
    /// If a host function that the guest calls does.
    #[inline(always)]
    pub fn call(&self, context: &mut Context, arguments: A) -> Result<R> {
        let (mut registers, mut memory, mut places) =
            (Registers::default(), [0; MAX_ARGUMENTS], Places::default());
        arguments.for_each(|kind, bits| match places.next(kind) {
            Place::Integer(index) => registers.integer[index] = bits,
            Place::Vector(index) => registers.vector[index] = [bits, 0],
            Place::Memory(index) => memory[index] = bits,
        });
        if places.memory == 0 {
            context.call_raw(&self.target, &mut registers)?;
        } else {
            context.call_with_memory(self.target, &mut registers, &memory[..places.memory])?;
        }
        Ok(R::decode(if R::RESULT.is_some_and(is_vector) {
            registers.vector[0][0]
        } else {
            registers.integer[0]
        }))
    }
}

impl<A, R> Clone for Export<A, R> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<A, R> Copy for Export<A, R> {}

impl<A, R> fmt::Debug for Export<A, R> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Export").finish_non_exhaustive()
    }
}

/// Hands out the places of arguments, in System V's order.
#[derive(Default)]
pub(crate) struct Places {
    integer: usize,
    vector: usize,
    memory: usize,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Place {
    Integer(usize),
    Vector(usize),
    Memory(usize),
}

impl Places {
    #[inline(always)]
    pub(crate) fn next(&mut self, kind: Kind) -> Place {
        let (count, place): (_, fn(usize) -> Place) = match is_vector(kind) {
            false if self.integer < 6 => (&mut self.integer, Place::Integer),
            true if self.vector < 8 => (&mut self.vector, Place::Vector),
            _ => (&mut self.memory, Place::Memory),
        };
        *count += 1;
        place(*count - 1)
    }

    /// The next argument of the current host function.
    #[inline(always)]
    fn read<T: Bits>(&mut self, context: &Context) -> Result<T> {
        self.next(T::KIND).read(context).map(T::from_register)
    }
}

impl Place {
    /// What the current host function got here.
    #[inline(always)]
    pub(crate) fn read(self, context: &Context) -> Result<u64> {
        Ok(match self {
            Place::Integer(index) => context.arguments().integer[index],
            Place::Vector(index) => context.arguments().vector[index][0],
            Place::Memory(index) => context.read_value(context.stack_pointer().offset(8 * index as i64))?,
        })
    }
}

#[inline(always)]
pub(crate) fn is_vector(kind: Kind) -> bool {
    matches!(kind, Kind::Float | Kind::Double)
}

fn signature(parameters: &[Kind], result: Option<Kind>) -> Signature {
    Signature { parameters: parameters.into(), result, is_variadic: false }
}

#[inline(always)]
fn finish<O: Outcome>(context: &mut Context, outcome: O) -> Result<()> {
    let bits = outcome.into_result()?.encode();
    if O::Value::RESULT.is_some_and(is_vector) {
        context.set_results([0; 2], [[bits, 0], [0; 2]]);
    } else {
        context.set_integer_result(bits);
    }
    Ok(())
}

/// The workings of the public traits, which no other crate can name or implement.
pub(crate) mod sealed {
    use super::{HostFunction, Kind, Result, Signature};

    pub trait Bits: Copy + 'static {
        const KIND: Kind;
        fn into_register(self) -> u64;
        fn from_register(bits: u64) -> Self;
    }

    pub trait Tuple {
        const KINDS: &[Kind];
        fn for_each(self, visit: impl FnMut(Kind, u64));
    }

    pub trait Returned: 'static {
        const RESULT: Option<Kind>;
        fn encode(self) -> u64;
        fn decode(bits: u64) -> Self;
    }

    pub trait Outcome {
        type Value: Returned;
        fn into_result(self) -> Result<Self::Value>;
    }

    pub trait Closure<Shape>: Send + Sync + 'static {
        fn signature() -> Signature;
        fn into_function(self) -> HostFunction;
    }

    /// Marks the shape of a closure that takes the context.
    pub struct WithContext;
}

macro_rules! scalar {
    ($type:ty, $kind:expr, |$value:ident| $into:expr, |$bits:ident| $from:expr) => {
        impl Bits for $type {
            const KIND: Kind = $kind;

            #[inline(always)]
            fn into_register(self) -> u64 {
                let $value = self;
                $into
            }

            #[inline(always)]
            fn from_register($bits: u64) -> Self {
                $from
            }
        }
    };
}

macro_rules! integers {
    ($($type:ty)*) => {$(
        scalar!(
            $type,
            Kind::Integer { bits: <$type>::BITS as u8, is_signed: Some(<$type>::MIN != 0) },
            |value| value as u64,
            |bits| bits as $type
        );
    )*};
}

integers!(i8 u8 i16 u16 i32 u32 i64 u64 isize usize);
scalar!(bool, Kind::Bool, |value| value.into(), |bits| bits & 1 != 0);
scalar!(f32, Kind::Float, |value| value.to_bits().into(), |bits| f32::from_bits(bits as u32));
scalar!(f64, Kind::Double, |value| value.to_bits(), |bits| f64::from_bits(bits));
scalar!(Pointer, Kind::Pointer, |value| value.0, |bits| Pointer(bits));
scalar!(Handle, Kind::Pointer, |value| value.pointer().0, |bits| Pointer(bits).into());

impl Returned for () {
    const RESULT: Option<Kind> = None;

    #[inline(always)]
    fn encode(self) -> u64 {
        0
    }

    #[inline(always)]
    fn decode(_: u64) {}
}

impl<T: Bits> Returned for T {
    const RESULT: Option<Kind> = Some(T::KIND);

    #[inline(always)]
    fn encode(self) -> u64 {
        self.into_register()
    }

    #[inline(always)]
    fn decode(bits: u64) -> Self {
        Self::from_register(bits)
    }
}

impl<T: Returned> Outcome for T {
    type Value = T;

    #[inline(always)]
    fn into_result(self) -> Result<T> {
        Ok(self)
    }
}

impl<T: Returned, E: Into<Box<dyn std::error::Error + Send + Sync>>> Outcome for Result<T, E> {
    type Value = T;

    #[inline(always)]
    fn into_result(self) -> Result<T> {
        self.map_err(Error::callback)
    }
}

macro_rules! tuples {
    () => { tuples!(@one); };
    ($first:ident $($rest:ident)*) => { tuples!(@one $first $($rest)*); tuples!($($rest)*); };
    (@one $($name:ident)*) => {
        impl<$($name: Bits),*> Tuple for ($($name,)*) {
            const KINDS: &[Kind] = &[$($name::KIND),*];

            #[inline(always)]
            #[allow(non_snake_case)]
            fn for_each(self, mut _visit: impl FnMut(Kind, u64)) {
                let ($($name,)*) = self;
                $(_visit($name::KIND, $name.into_register());)*
            }
        }

        impl<T, O: Outcome, $($name: Bits),*> Closure<(sealed::WithContext, ($($name,)*), O)> for T
        where
            T: Fn(&mut Context, $($name),*) -> O + Send + Sync + 'static,
        {
            fn signature() -> Signature {
                signature(<($($name,)*)>::KINDS, O::Value::RESULT)
            }

            #[allow(non_snake_case)]
            fn into_function(self) -> HostFunction {
                Arc::new(move |context| {
                    let mut _places = Places::default();
                    $(let $name = _places.read::<$name>(context)?;)*
                    let outcome = self(context, $($name),*);
                    finish(context, outcome)
                })
            }
        }

        impl<T, O: Outcome, $($name: Bits),*> Closure<(($($name,)*), O)> for T
        where
            T: Fn($($name),*) -> O + Send + Sync + 'static,
        {
            fn signature() -> Signature {
                signature(<($($name,)*)>::KINDS, O::Value::RESULT)
            }

            #[allow(non_snake_case)]
            fn into_function(self) -> HostFunction {
                let with_context = move |_: &mut Context, $($name: $name),*| self($($name),*);
                Closure::<(sealed::WithContext, ($($name,)*), O)>::into_function(with_context)
            }
        }
    };
}

tuples!(A B C D E F G H I J K L);
