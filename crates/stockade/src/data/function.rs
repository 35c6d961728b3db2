//! Calls whose arguments and result are converted by the guest's types.

use std::fmt;
use std::sync::Arc;

use smallvec::SmallVec;
use stockade_inspect::{DebugInfo, Function, Kind, TypeId};
use stockade_vm::Registers;

use super::convention::{Class, Location, Plan, ResultLocation, extend_sign};
use super::encode::Place;
use super::scalars::{ScalarPlan, ScalarType};
use super::staging::{Lifetime, Staging};
use super::types::blank;
use super::{mistyped, out_of_range, within};
use crate::context::Target;
use crate::{Arguments, Context, Error, Module, Offer, Pointer, Result, Sink, Step, Type, Value, text};

/// A guest function with the signature that its debug information gives. It serves every isolate of its
/// module, and displays as its prototype.
///
/// What an argument points at is copied into the guest for the call, and back if it is behind `&mut`.
///
/// ```
/// use stockade::{Isolate, Module};
///
/// let module = Module::load("examples/guests/geometry.c")?;
/// let mut isolate = Isolate::builder(&module).build()?;
/// let divide = module.function("divide")?;
/// assert_eq!(divide.to_string(), "int divide(int a, int b, int *remainder)");
/// let mut remainder = 0_i32;
/// assert_eq!(divide.call(&mut isolate, (7, 2, &mut remainder))?, 3.into());
/// assert_eq!(remainder, 1);
/// assert!(divide.call(&mut isolate, (1_i64 << 40, 2, &mut remainder)).is_err());
/// # Ok::<(), stockade::Error>(())
/// ```
#[derive(Clone)]
pub struct DynamicFunction {
    inner: Arc<Inner>,
    keeps_pointers: bool,
}

struct Inner {
    scalars: Option<ScalarPlan>,
    target: Target,
    plan: Plan,
    debug: Arc<DebugInfo>,
    function: Function,
}

impl Module {
    /// An exported function, by its symbol or by its C++ name, such as `geo::area` or `geo::area(int)`.
    /// See [`DynamicFunction`].
    pub fn function(&self, name: &str) -> Result<DynamicFunction> {
        let (symbol, target) = match self.exported_function(name) {
            Ok(target) => (name, target),
            Err(error) => {
                let symbol = self.mangled_export(name)?.ok_or(error)?;
                (symbol, self.exported_function(symbol)?)
            }
        };
        let function = self.debug_info().function(symbol).ok_or_else(|| undescribed(name))?;
        DynamicFunction::new(self.debug_info(), target, function)
    }

    fn mangled_export(&self, name: &str) -> Result<Option<&str>> {
        let symbols = self.exports().filter(|symbol| symbol.starts_with("_Z"));
        let spellings = symbols.map(|symbol| (symbol, stockade_inspect::text::demangle(symbol)));
        let is_match = |spelling: &str| {
            spelling.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with('('))
        };
        let found: Vec<_> = spellings.filter(|(_, spelling)| is_match(spelling)).collect();
        match found.iter().find(|(_, spelling)| spelling == name || found.len() == 1) {
            None if !found.is_empty() => {
                let choices: Vec<_> = found.iter().map(|(_, spelling)| format!("`{spelling}`")).collect();
                Err(mistyped(format_args!("`{name}` is overloaded; ask for one of {}", choices.join(", "))))
            }
            only => Ok(only.map(|(symbol, _)| *symbol)),
        }
    }
}

pub(super) fn undescribed(name: &str) -> Error {
    mistyped(format_args!(
        "the image has no debug information for `{name}`; compile its source with -g (and -O1 or more for an \
         import), or state its types in a typed call"
    ))
}

impl DynamicFunction {
    /// Converts the arguments, calls, and converts the result. A value that does not fit is an error, and
    /// leaves the isolate as it was.
    ///
    /// Variadic arguments are passed as C would pass a `long`, a `double` or a pointer.
    #[inline]
    pub fn call(&self, context: &mut Context, mut arguments: impl Arguments) -> Result<Value> {
        if let Some(scalars) = &self.inner.scalars {
            let mut registers = Registers::default();
            if scalars.load(&arguments, &mut registers) {
                context.call_raw(&self.inner.target, &mut registers)?;
                return Ok(scalars.result(&registers));
            }
        }
        self.call_in_general(context, &mut arguments)
    }

    /// The same function, except that a `const char *` comes back as a pointer and not as text.
    ///
    /// ```
    /// # let module = stockade::Module::load("examples/guests/geometry.c")?;
    /// # let mut isolate = stockade::Isolate::builder(&module).build()?;
    /// let name = module.function("colour_name")?.keeping_pointers().call(&mut isolate, (0,))?;
    /// assert_eq!(name.to::<stockade::TypedPointer>()?.bytes(&isolate, 4)?, b"red\0");
    /// # Ok::<(), stockade::Error>(())
    /// ```
    #[must_use]
    pub fn keeping_pointers(self) -> Self {
        Self { keeps_pointers: true, ..self }
    }

    /// As the source spells it, with its namespaces.
    pub fn name(&self) -> &str {
        &self.inner.function.name
    }

    /// The name and the type of each fixed parameter.
    ///
    /// ```
    /// let add = stockade::Module::load("examples/guests/geometry.c")?.function("add")?;
    /// let (name, ty) = add.parameters().next().unwrap();
    /// assert_eq!((add.name(), name, ty, add.is_variadic()), ("add", Some("a"), add.result(), false));
    /// # Ok::<(), stockade::Error>(())
    /// ```
    pub fn parameters(&self) -> impl ExactSizeIterator<Item = (Option<&str>, Type)> {
        let Inner { function, debug, .. } = &*self.inner;
        function.signature.parameters.iter().map(|it| (it.name.as_deref(), Type::new(debug, it.ty)))
    }

    /// The type of the result.
    pub fn result(&self) -> Type {
        Type::new(&self.inner.debug, self.inner.plan.result_type)
    }

    /// Whether it takes more than its fixed parameters.
    pub fn is_variadic(&self) -> bool {
        self.inner.function.signature.is_variadic
    }

    /// The parameters and the result, if all are plain numbers that travel in registers. A binding can
    /// then keep its arguments unboxed, in [`crate::Source`]s that answer `integer` and `float`.
    ///
    /// ```
    /// use stockade::ScalarType::Integer;
    ///
    /// let add = stockade::Module::load("examples/guests/geometry.c")?.function("add")?;
    /// let int = Integer { bits: 32, is_signed: true };
    /// assert_eq!(add.scalar_signature(), Some((vec![int, int], int)));
    /// # Ok::<(), stockade::Error>(())
    /// ```
    pub fn scalar_signature(&self) -> Option<(Vec<ScalarType>, ScalarType)> {
        self.inner.scalars.as_ref().map(ScalarPlan::signature)
    }

    pub(super) fn new(debug: &Arc<DebugInfo>, target: Target, function: Function) -> Result<Self> {
        let plan = Plan::new(debug, &function.signature).map_err(|error| within(&function.name, error))?;
        let scalars = ScalarPlan::new(debug, &plan);
        let inner = Inner { scalars, target, plan, debug: Arc::clone(debug), function };
        Ok(Self { inner: Arc::new(inner), keeps_pointers: false })
    }

    fn call_in_general(&self, context: &mut Context, arguments: &mut dyn Arguments) -> Result<Value> {
        let Inner { plan, debug, target, .. } = &*self.inner;
        let (count, fixed) = (arguments.count(), plan.parameters.len());
        if count < fixed || count > fixed && !self.is_variadic() {
            let (least, plural) =
                (if self.is_variadic() { "at least " } else { "" }, if fixed == 1 { "" } else { "s" });
            return Err(mistyped(format_args!(
                "`{self}` takes {least}{fixed} argument{plural}, not {count}"
            )));
        }
        Staging::scope(context, debug, Lifetime::Call, |staging| {
            let (result, mut registers) = (&debug[plan.result_type], Registers::default());
            if matches!(plan.result, ResultLocation::Memory) {
                registers.integer[0] = staging.allocate(result.size, result.align)?.0;
            }
            let room = Pointer(registers.integer[0]);
            self.pass(staging, arguments, &mut registers)?;
            let mut bytes = blank(debug, plan.result_type, 1)?;
            let size = bytes.len();
            match plan.result {
                ResultLocation::X87 => {
                    bytes.copy_from_slice(&staging.context.call_for_x87(*target, &mut registers)?[..size]);
                }
                ResultLocation::Registers(pieces) => {
                    staging.context.call_raw(&*target, &mut registers)?;
                    bytes.copy_from_slice(&pieces.load(&registers)[..size]);
                }
                ResultLocation::Memory => {
                    staging.context.call_raw(&*target, &mut registers)?;
                    staging.context.read(room, &mut bytes)?;
                }
            }
            staging.write_back(arguments, self.keeps_pointers).map_err(|error| within(self.name(), error))?;
            staging.decoder(self.keeps_pointers).value(plan.result_type, &bytes)
        })
    }

    /// Fills the registers, and leaves the other arguments at the guest stack pointer.
    fn pass(
        &self,
        staging: &mut Staging,
        arguments: &dyn Arguments,
        registers: &mut Registers,
    ) -> Result<()> {
        let (plan, debug) = (&self.inner.plan, staging.debug);
        let (mut used, mut memory) =
            (plan.used, SmallVec::<[u8; 64]>::from_elem(0, plan.used.memory_size as usize));
        for position in 0..arguments.count() {
            let source = arguments.get(position);
            let mut word = [0; 16];
            let convert = |staging: &mut Staging| match plan.parameters.get(position) {
                Some(&(ty, location @ Location::Memory(offset))) => {
                    source.offer(&mut Place::whole(staging, ty, &mut memory[offset..])).map(|()| location)
                }
                Some(&(ty, location)) => {
                    source.offer(&mut Place::whole(staging, ty, &mut word))?;
                    extend_sign(debug, ty, &mut word);
                    Ok(location)
                }
                None => {
                    let mut variadic = Variadic { staging, word: &mut word, class: Class::Integer };
                    source.offer(&mut variadic)?;
                    let location = used.take([variadic.class, Class::None], 8, 8);
                    if matches!(location, Location::Memory(_)) {
                        memory.extend_from_slice(&word[..8]);
                    }
                    Ok(location)
                }
            };
            let location = staging
                .step(|| Step::Index(position), convert)
                .map_err(|error| self.blame(position, error))?;
            if let Location::Registers(pieces) = location {
                pieces.store(word, registers);
            }
        }
        if !memory.is_empty() {
            let (context, size) = (&mut *staging.context, memory.len() as u64);
            let start = context.stack_pointer().0.wrapping_sub(size) & !(used.memory_alignment - 1);
            let start = context.reserve(context.stack_pointer().0.wrapping_sub(start))?;
            context.write(start, &memory)?;
        }
        Ok(())
    }

    pub(super) fn plan(&self) -> &Plan {
        &self.inner.plan
    }

    pub(super) fn target(&self) -> Target {
        self.inner.target
    }

    /// Adds to `error` which argument it is about, for a binding that finds a mistake itself.
    #[cold]
    pub fn blame(&self, position: usize, error: Error) -> Error {
        let parameter = self.inner.function.signature.parameters.get(position);
        let name = parameter.and_then(|parameter| parameter.name.as_ref()).map(|name| format!(" ({name})"));
        within(format_args!("{}: argument {}{}", self.name(), position + 1, name.unwrap_or_default()), error)
    }
}

impl fmt::Display for DynamicFunction {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&text::printable_line(&self.inner.debug.prototype(&self.inner.function)))
    }
}

impl fmt::Debug for DynamicFunction {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "DynamicFunction({self})")
    }
}

/// An argument whose type is its own.
struct Variadic<'a, 's> {
    staging: &'a mut Staging<'s>,
    word: &'a mut [u8; 16],
    class: Class,
}

impl Sink for Variadic<'_, '_> {
    fn put(&mut self, offer: Offer) -> Result<()> {
        let bits = match offer {
            Offer::Bool(value) => value.into(),
            Offer::Integer(value) if (i64::MIN.into()..=u64::MAX.into()).contains(&value) => value as u64,
            Offer::Integer(_) | Offer::Huge(_) => {
                return Err(out_of_range(format_args!("{} does not fit in 64 bits", offer.describe())));
            }
            Offer::Float(value) => {
                self.class = Class::Sse;
                value.to_bits()
            }
            _ => {
                let any_pointer = self.staging.debug.pointer_to(TypeId::VOID);
                return Place::whole(self.staging, any_pointer, self.word).put(offer);
            }
        };
        self.word[..8].copy_from_slice(&bits.to_le_bytes());
        Ok(())
    }
}

/// The signature behind a pointer to a function.
pub(super) fn signature_of(ty: &Type) -> Result<Function> {
    match ty.kind() {
        Kind::Function(signature) => Ok(Function { name: "(*)".into(), signature: signature.clone() }),
        _ => Err(mistyped(format_args!("a pointer to {ty} is no function pointer"))),
    }
}
