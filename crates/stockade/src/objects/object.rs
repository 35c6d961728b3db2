//! What a host says about its objects.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use crate::data::mistyped;
use crate::{Context, IsolateBuilder, Result, Value};

/// The members, elements and methods of an [`Object`]. The guest reaches only those that are listed, and
/// by default none is. An error traps the guest.
///
/// ```
/// use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
/// use stockade::{Context, HostObject, Isolate, Listed, Module, Object, Result, Value};
///
/// struct Counter(AtomicI64);
///
/// impl HostObject for Counter {
///     fn listed(&self, name: &str) -> Option<Listed> {
///         (name == "count").then_some(Listed::Writable)
///     }
///
///     fn get(&self, _: &mut Context, _name: &str) -> Result<Value> {
///         Ok(self.0.load(Relaxed).into())
///     }
///
///     fn set(&self, _: &mut Context, _name: &str, value: Value) -> Result<()> {
///         value.to().map(|count| self.0.store(count, Relaxed))
///     }
/// }
///
/// let module = Module::load("examples/guests/polyglot.c")?;
/// let mut isolate = Isolate::builder(&module).polyglot_value("step", 5).build()?;
/// let counter = Object::new(Counter(1.into()));
/// module.function("advance")?.call(&mut isolate, (&counter,))?;
/// assert_eq!(counter.downcast_ref::<Counter>().unwrap().0.load(Relaxed), 6);
/// assert_eq!(isolate.polyglot_value("last"), Some(6.into()));
/// # Ok::<(), stockade::Error>(())
/// ```
#[allow(unused_variables, reason = "the names document the defaults' parameters")]
pub trait HostObject: Any + Send + Sync {
    /// What the guest may do with the member `name`.
    fn listed(&self, name: &str) -> Option<Listed> {
        None
    }

    /// Reads a member that is listed as readable or writable.
    fn get(&self, context: &mut Context, name: &str) -> Result<Value> {
        Err(unsupported("reading a member"))
    }

    /// Writes a member that is listed as writable.
    fn set(&self, context: &mut Context, name: &str, value: Value) -> Result<()> {
        Err(unsupported("writing a member"))
    }

    /// Calls a member that is listed as a method.
    fn invoke(&self, context: &mut Context, name: &str, arguments: &[Value]) -> Result<Value> {
        Err(unsupported("calling a method"))
    }

    /// Removes a member that is listed as writable, and says whether it did.
    fn remove(&self, name: &str) -> bool {
        false
    }

    /// The number of elements, if the guest may use it as an array.
    fn length(&self) -> Option<usize> {
        None
    }

    /// Reads an element below the length.
    fn element(&self, context: &mut Context, index: usize) -> Result<Value> {
        Err(unsupported("reading an element"))
    }

    /// Writes an element below the length.
    fn set_element(&self, context: &mut Context, index: usize, value: Value) -> Result<()> {
        Err(unsupported("writing an element"))
    }

    /// Removes an element below the length, and says whether it did.
    fn remove_element(&self, index: usize) -> bool {
        false
    }

    /// Wrappers of one thing can share a handle by returning the same number, such as its address.
    fn identity(&self) -> Option<usize> {
        None
    }
}

/// What a guest may do with a member of a [`HostObject`], whose example shows its use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Listed {
    /// Read it.
    Readable,
    /// Read and write it.
    Writable,
    /// Call it.
    Method,
}

/// A host object, which a guest sees as a handle. A clone is the same object.
///
/// Given for a `void *` or a pointer to an undefined struct, it gets one handle for each isolate. That
/// lives until either side releases it, and comes back from the guest as this object.
///
/// ```
/// use stockade::{Isolate, Module, Object};
///
/// let module = Module::load("examples/guests/geometry.c")?;
/// let mut isolate = Isolate::builder(&module).build()?;
/// let secret = Object::opaque(String::from("the host's"));
/// let returned: Object = module.function("same")?.call(&mut isolate, (&secret,))?.to()?;
/// assert_eq!(returned.downcast_ref::<String>().unwrap(), "the host's");
/// assert!(isolate.release_object(&secret));
/// # Ok::<(), stockade::Error>(())
/// ```
#[derive(Clone)]
pub struct Object(pub(super) Arc<dyn HostObject>);

struct Opaque<T>(T);

impl<T: Any + Send + Sync> HostObject for Opaque<T> {}

impl Object {
    /// With the members, elements and methods that `object` lists.
    pub fn new(object: impl HostObject) -> Self {
        Self(Arc::new(object))
    }

    /// With none.
    pub fn opaque(object: impl Any + Send + Sync) -> Self {
        Self::new(Opaque(object))
    }

    /// What it was made of, if that is a `T`.
    pub fn downcast_ref<T: Any>(&self) -> Option<&T> {
        let object: &dyn Any = &*self.0;
        object.downcast_ref().or_else(|| Some(&object.downcast_ref::<Opaque<T>>()?.0))
    }

    pub(super) fn identity(&self) -> (bool, usize) {
        self.0.identity().map_or((false, Arc::as_ptr(&self.0).addr()), |own| (true, own))
    }
}

impl PartialEq for Object {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl fmt::Debug for Object {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Object").finish_non_exhaustive()
    }
}

impl IsolateBuilder {
    /// Offers a value to the guest's `polyglot_import`. See [`HostObject`].
    pub fn polyglot_value(mut self, name: &str, value: impl Into<Value>) -> Self {
        let values = &mut self.settings.grants.polyglot_values;
        values.retain(|(other, _)| other != name);
        values.push((name.into(), Arc::new(value.into())));
        self
    }
}

fn unsupported(operation: &str) -> crate::Error {
    mistyped(format_args!("the host's object does not allow {operation}"))
}
