//! Host functions whose arguments and result are converted by the guest's types.

use std::fmt;
use std::sync::{Arc, Weak};

use smallvec::SmallVec;
use stockade_inspect::{DebugInfo, Kind, Parameter, Signature, TypeId};
use stockade_vm::Registers;

use super::convention::{Location, Plan, ResultLocation, extend_sign};
use super::decode::Decoder;
use super::encode::Place;
use super::function::undescribed;
use super::leases::Leases;
use super::scalars::ScalarPlan;
use super::staging::{Lifetime, Staging};
use super::types::blank;
use super::{mistyped, within};
use crate::context::HostFunction;
use crate::native::Prototype;
use crate::{Context, Error, Handle, IsolateBuilder, Pointer, Result, Source, Value};

/// A host function that takes and returns [`Value`]s. It serves as a function pointer of any type, as an
/// import, and as a packed function.
///
/// Passed as an argument, it can be called for as long as a clone of it lives, so keep one if the guest
/// keeps the pointer. An error stops the isolate, and comes out of the outermost call.
///
/// ```
/// use stockade::{Callback, Isolate, Module};
///
/// let module = Module::load("examples/guests/geometry.c")?;
/// let mut isolate = Isolate::builder(&module).build()?;
/// let triple = Callback::new(|_, arguments| Ok((3 * arguments[0].clone().to::<i32>()?).into()));
/// assert_eq!(module.function("twice")?.call(&mut isolate, (&triple, 2))?, 18.into());
/// # Ok::<(), stockade::Error>(())
/// ```
#[derive(Clone)]
pub struct Callback {
    function: Arc<Function>,
    keeps_pointers: bool,
    prototype: Option<Arc<Prototype>>,
}

type Function = dyn Fn(&mut Context, &[Value]) -> Result<Value> + Send + Sync;

/// An isolate's function pointers for callbacks, by the callback and the pointer's type.
pub(crate) type CallbackPointers = Leases<LeaseKey, Lease>;

/// A callback's identity, the type of its pointer, and whether it keeps pointers.
pub(crate) type LeaseKey = (usize, TypeId, bool);

#[derive(Clone)]
pub(crate) struct Lease {
    pub handle: Handle,
    function: Weak<Function>,
    /// Present once the pointer has been stored in the guest.
    kept: Option<Arc<Function>>,
}

/// Converts between one signature and values.
struct Adapter {
    debug: Arc<DebugInfo>,
    plan: Plan,
    scalars: Option<ScalarPlan>,
    keeps_pointers: bool,
}

impl Callback {
    /// Wraps `function`, which any thread of the guest may call.
    pub fn new(function: impl Fn(&mut Context, &[Value]) -> Result<Value> + Send + Sync + 'static) -> Self {
        Self { function: Arc::new(function), keeps_pointers: false, prototype: None }
    }

    /// Gets each `const char *` as a pointer and not as text, for data that comes with a length.
    #[must_use]
    pub fn keeping_pointers(self) -> Self {
        Self { keeps_pointers: true, ..self }
    }

    /// States its signature, in C's own types, for where the guest does not: behind a `void *`, or as an
    /// import with no debug information.
    ///
    /// ```
    /// let negate = stockade::Callback::new(|_, arguments| Ok((-arguments[0].clone().to::<f64>()?).into()));
    /// assert!(negate.with_prototype("double negate(double)").is_ok());
    /// ```
    pub fn with_prototype(self, prototype: &str) -> Result<Self> {
        Ok(Self { prototype: Some(Arc::new(Prototype::parse(prototype).map_err(mistyped)?)), ..self })
    }

    /// Calls it from the host.
    pub fn call(&self, context: &mut Context, arguments: &[Value]) -> Result<Value> {
        (self.function)(context, arguments)
    }

    /// The same for all clones, and for nothing else while one lives.
    pub fn identity(&self) -> usize {
        Arc::as_ptr(&self.function).addr()
    }

    /// What a call through its handle does, if it has a prototype.
    pub(crate) fn by_prototype(&self, debug: &Arc<DebugInfo>) -> Option<Result<HostFunction>> {
        let Prototype { result, parameters, .. } = &**self.prototype.as_ref()?;
        let ty = |spelling: &str| debug.type_named(spelling).unwrap_or(TypeId::VOID);
        let parameters = parameters.iter().map(|it| Parameter { name: None, ty: ty(&it.spelling) }).collect();
        Some(self.bind(debug, &Signature { result: ty(&result.spelling), parameters, is_variadic: false }))
    }

    /// A pointer to a function of type `ty`.
    pub(super) fn pointer(&self, staging: &Staging, ty: TypeId, signature: &Signature) -> Result<Pointer> {
        let (context, key) = (&*staging.context, (self.identity(), ty, self.keeps_pointers));
        let kept = (staging.lifetime == Lifetime::Lasting).then(|| Arc::clone(&self.function));
        let mut leases = context.state().callbacks.lock();
        if let Some(lease) = leases.get_mut(&key).filter(|lease| context.is_live(lease.handle)) {
            lease.kept = lease.kept.take().or(kept);
            return Ok(lease.handle.pointer());
        }
        let (adapter, function) = (self.adapter(staging.debug, signature)?, Arc::downgrade(&self.function));
        let weak = Weak::clone(&function);
        let serve = move |context: &mut Context| {
            let dropped =
                "the guest called a callback that was dropped; keep a clone of it while the guest needs it";
            adapter.serve(context, &*weak.upgrade().ok_or_else(|| Error::Host(dropped.into()))?)
        };
        let handle = context.handle_raw(Arc::new(()), "callback", Some(Arc::new(serve)));
        let dead =
            leases.insert(key, Lease { handle, function, kept }, |lease| lease.function.strong_count() == 0);
        drop(leases);
        dead.iter()
            .filter(|lease| context.is_live(lease.handle))
            .try_for_each(|lease| context.release(lease.handle))?;
        Ok(handle.pointer())
    }

    fn bind(&self, debug: &Arc<DebugInfo>, signature: &Signature) -> Result<HostFunction> {
        let (adapter, function) = (self.adapter(debug, signature)?, Arc::clone(&self.function));
        Ok(Arc::new(move |context| adapter.serve(context, &*function)))
    }

    fn adapter(&self, debug: &Arc<DebugInfo>, signature: &Signature) -> Result<Adapter> {
        let plan = Plan::new(debug, signature)?;
        if matches!(plan.result, ResultLocation::X87) {
            return Err(mistyped(
                "a host function cannot return a long double; have it write through a pointer",
            ));
        }
        let has_enum = plan.parameters.iter().any(|&(ty, _)| matches!(debug[ty].kind(), Kind::Enum(_)));
        let scalars = ScalarPlan::new(debug, &plan).filter(|_| !has_enum);
        Ok(Adapter { debug: Arc::clone(debug), plan, scalars, keeps_pointers: self.keeps_pointers })
    }
}

impl PartialEq for Callback {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl fmt::Debug for Callback {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Callback").finish_non_exhaustive()
    }
}

impl IsolateBuilder {
    /// Supplies an import, whose types are those of the guest's declaration.
    ///
    /// ```
    /// use stockade::{Callback, Isolate, Module};
    ///
    /// let module = Module::load("examples/guests/ticker.c")?;
    /// let tick = Callback::new(|_, arguments| Ok(arguments[0].clone()));
    /// let mut isolate = Isolate::builder(&module).import_callback("tick", &tick).build()?;
    /// assert_eq!(module.function("tick_twice")?.call(&mut isolate, (4,))?, 4.into());
    /// # Ok::<(), stockade::Error>(())
    /// ```
    pub fn import_callback(self, name: &str, callback: &Callback) -> Self {
        let module = &self.settings.module;
        if module.import_gate(name).is_none() {
            return self;
        }
        let debug = module.debug_info();
        let declared = debug.function(name).map(|function| callback.bind(debug, &function.signature));
        match declared.or_else(|| callback.by_prototype(debug)) {
            Some(Ok(function)) => self.import_raw(name, function),
            Some(Err(error)) => self.fail(within(name, error)),
            None => self.fail(undescribed(name)),
        }
    }
}

impl Adapter {
    fn serve(&self, context: &mut Context, function: &Function) -> Result<()> {
        let Some(scalars) = &self.scalars else { return self.serve_in_general(context, function) };
        let mut arguments = SmallVec::new();
        scalars.arguments(context.arguments(), &mut arguments);
        let result = function(context, &arguments);
        match result.as_ref().ok().and_then(|result| scalars.results(result)) {
            Some([integer, vector]) => context.set_results([integer, 0], [[vector, 0], [0; 2]]),
            None => self.give_back(context, &result?, Pointer::NULL)?,
        }
        Ok(())
    }

    fn serve_in_general(&self, context: &mut Context, function: &Function) -> Result<()> {
        let Self { debug, plan, keeps_pointers, .. } = self;
        let (registers, stack) = (*context.arguments(), context.stack_pointer());
        let mut decoder = Decoder::new(context, debug, *keeps_pointers);
        let mut arguments = SmallVec::<[Value; 4]>::new();
        crate::profiler::converting(|| {
            for &(ty, location) in &plan.parameters {
                arguments.push(match location {
                    Location::Registers(pieces) => decoder.part(ty, &pieces.load(&registers))?,
                    Location::Memory(offset) => decoder.part(
                        ty,
                        &context.read_bytes(stack.offset(offset as i64), debug[ty].size as usize)?,
                    )?,
                });
            }
            Ok::<_, Error>(())
        })?;
        let result = function(context, &arguments)?;
        self.give_back(context, &result, Pointer(registers.integer[0]))
    }

    /// `room` is for a result that goes through memory.
    fn give_back(&self, context: &mut Context, result: &Value, room: Pointer) -> Result<()> {
        let Self { debug, plan, .. } = self;
        let ty = plan.result_type;
        let encode = |context: &mut Context, bytes: &mut [u8]| {
            Staging::scope(context, debug, Lifetime::Lasting, |staging| {
                result.offer(&mut Place::whole(staging, ty, bytes))
            })
            .map_err(|error| within("the result of a callback", error))
        };
        let mut results = Registers::default();
        if let ResultLocation::Registers(pieces) = plan.result {
            let mut word = [0; 16];
            encode(context, &mut word)?;
            extend_sign(debug, ty, &mut word);
            pieces.store(word, &mut results);
        } else {
            let mut bytes = blank(debug, ty, 1)?;
            encode(context, &mut bytes)?;
            results.integer[0] = room.0;
            context.write(room, &bytes)?;
        }
        context.set_results([results.integer[0], results.integer[1]], [results.vector[0], results.vector[1]]);
        Ok(())
    }
}
