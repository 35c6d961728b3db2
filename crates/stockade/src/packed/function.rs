//! The host's calls to the guest's packed functions.

use std::fmt;
use std::sync::Arc;

use smallvec::SmallVec;
use stockade_vm::Registers;

use super::abi::Any;
use super::decode::{Holding, Reader};
use super::encode::Slot;
use crate::context::Target;
use crate::data::staging::{Lifetime, Staging};
use crate::data::{mistyped, within};
use crate::{Arguments, Context, Error, Pointer, Result, Step, Value};

/// What Apache TVM puts before the name of an exported packed function.
const EXPORT_PREFIX: &str = "__tvm_ffi_";

/// A packed function of the guest's.
///
/// One that was registered stands for its name: it follows an override, and serves any isolate that has
/// the name. One that a call returned serves its isolate, and later snapshots of it.
///
/// ```
/// use stockade::{Isolate, Module};
///
/// let mut isolate = Isolate::builder(&Module::load("examples/guests/plugin.c")?).build()?;
/// assert_eq!(isolate.packed_names(), ["greet", "scale", "report"]);
/// let greet = isolate.packed("greet").unwrap();
/// assert_eq!(greet.call(&mut isolate, ("world",))?, "hello, world".into());
/// assert_eq!((greet.id(), greet.name()), (Some(0), Some("greet")));
/// assert_eq!(isolate.packed_by_id(0), Some(greet));
/// assert_eq!(isolate.packed("unknown"), None);
/// # Ok::<(), stockade::Error>(())
/// ```
#[derive(Clone)]
pub struct PackedFunction(Kind);

#[derive(Clone)]
enum Kind {
    Registered { name: Arc<str>, id: u32 },
    Exported { name: Arc<str>, target: Target },
    Held(Arc<()>),
}

impl Context {
    /// The names that the guest has registered, in the order of their ids. See [`PackedFunction`].
    pub fn packed_names(&self) -> Vec<String> {
        self.state().packed.lock().entries.iter().map(|(name, _)| name.to_string()).collect()
    }

    /// The packed function that the guest registered as `name`, or else exports as `__tvm_ffi_NAME`.
    pub fn packed(&self, name: &str) -> Option<PackedFunction> {
        let id = self.state().packed.lock().ids.get(name).copied();
        id.and_then(|id| self.packed_by_id(id)).or_else(|| {
            let target = self.module().exported_function(&format!("{EXPORT_PREFIX}{name}")).ok()?;
            Some(PackedFunction(Kind::Exported { name: name.into(), target }))
        })
    }

    /// Ids count from zero, in the order of first registration.
    pub fn packed_by_id(&self, id: u32) -> Option<PackedFunction> {
        let name = Arc::clone(&self.state().packed.lock().entries.get(id as usize)?.0);
        Some(PackedFunction(Kind::Registered { name, id }))
    }
}

impl PackedFunction {
    /// Takes null, truth values, 64-bit numbers, strings, bytes, functions, pointers, handles and tensors.
    /// A slice of numbers is a tensor. An error that the guest raises is [`Error::Raised`], and leaves the
    /// isolate running.
    pub fn call(&self, context: &mut Context, mut arguments: impl Arguments) -> Result<Value> {
        self.call_with(context, &mut arguments)
    }

    /// `None` unless it was registered.
    pub fn id(&self) -> Option<u32> {
        if let Kind::Registered { id, .. } = self.0 { Some(id) } else { None }
    }

    /// `None` for one that came as a value.
    pub fn name(&self) -> Option<&str> {
        match &self.0 {
            Kind::Registered { name, .. } | Kind::Exported { name, .. } => Some(name),
            Kind::Held(_) => None,
        }
    }

    /// Keeps a reference to the function object until some time after the last clone has gone.
    pub(super) fn hold(context: &mut Context, object: Pointer) -> Result<Self> {
        context.call_runtime(|runtime| runtime.retain, &[object.0])?;
        let token = Arc::new(());
        let (key, lease) = (Arc::as_ptr(&token).addr(), (Arc::downgrade(&token), object));
        let dead =
            context.state().packed.lock().held.insert(key, lease, |(token, _)| token.strong_count() == 0);
        for (_, object) in dead {
            context.call_runtime(|runtime| runtime.release, &[object.0])?;
        }
        Ok(Self(Kind::Held(token)))
    }

    /// Its function object, unless it is an export.
    pub(super) fn object(&self, context: &Context) -> Result<Option<Pointer>> {
        let mut registry = context.state().packed.lock();
        let object = match &self.0 {
            Kind::Exported { .. } => return Ok(None),
            Kind::Registered { name, id } => {
                let same = registry.entries.get(*id as usize).filter(|(other, _)| Arc::ptr_eq(name, other));
                same.or_else(|| registry.entries.get(*registry.ids.get(name)? as usize))
                    .map(|&(_, object)| object)
            }
            Kind::Held(token) => {
                registry.held.get_mut(&Arc::as_ptr(token).addr()).map(|&mut (_, object)| object)
            }
        };
        let absent =
            || mistyped(format_args!("this isolate has no {self}: it is another's, or from before a reset"));
        object.map(Some).ok_or_else(absent)
    }

    fn call_with(&self, context: &mut Context, arguments: &mut dyn Arguments) -> Result<Value> {
        let debug = Arc::clone(context.module().debug_info());
        Staging::scope(context, &debug, Lifetime::Call, |staging| {
            // The result comes first.
            let mut values = SmallVec::<[Any; 8]>::from_elem(Any::default(), 1 + arguments.count());
            let converted = values[1..].iter_mut().enumerate().try_for_each(|(position, value)| {
                staging
                    .step(
                        || Step::Index(position),
                        |staging| arguments.get(position).offer(&mut Slot { staging, value }),
                    )
                    .map_err(|error| {
                        within(
                            format_args!("{}: argument {}", self.name().unwrap_or("function"), position + 1),
                            error,
                        )
                    })
            });
            let result = converted.and_then(|()| self.enter(staging, &mut values));
            let released = values.iter().try_for_each(|&value| staging.context.release_value(value));
            let result = result?;
            released.and_then(|()| staging.write_back(arguments, false)).map(|()| result)
        })
    }

    fn enter(&self, staging: &mut Staging, values: &mut [Any]) -> Result<Value> {
        let result = staging.allocate(size_of_val(values) as u64, 16)?;
        let context = &mut *staging.context;
        context.write(result, bytemuck::cast_slice(values))?;
        let object = self.object(context)?.unwrap_or_default();
        let arguments =
            [object.0, result.offset(size_of::<Any>() as i64).0, values.len() as u64 - 1, result.0];
        if crate::Profiler::is_running() {
            crate::profiler::name_next_call(
                crate::profile::Kind::Packed,
                self.name().unwrap_or("(packed function)"),
            );
        }
        let status = if let Kind::Exported { target, .. } = self.0 {
            let mut registers = Registers::default();
            registers.integer[..4].copy_from_slice(&arguments);
            context.call_raw(&target, &mut registers)?;
            registers.integer[0]
        } else {
            context.call_runtime(|runtime| runtime.call, &arguments)?
        };
        values[0] = context.read_value(result)?;
        if status as u32 == 0 {
            return Reader::new(context, Holding::Copies).value(values[0]);
        }
        Err(super::host::take_error(context)?.unwrap_or_else(|| Error::Raised {
            kind: "RuntimeError".into(),
            message: format!("{self} failed with status {}, and raised no error", status as i32),
        }))
    }
}

impl PartialEq for PackedFunction {
    fn eq(&self, other: &Self) -> bool {
        match (&self.0, &other.0) {
            (Kind::Held(own), Kind::Held(other)) => Arc::ptr_eq(own, other),
            _ => self.name() == other.name(),
        }
    }
}

impl fmt::Display for PackedFunction {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self.name() {
            Some(name) => write!(formatter, "<packed function {name}>"),
            None => formatter.write_str("<packed function>"),
        }
    }
}

impl fmt::Debug for PackedFunction {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}
