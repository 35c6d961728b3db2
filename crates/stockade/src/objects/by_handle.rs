//! Objects in typed calls, which see only their handles.

use stockade_vm::TrapKind;

use super::{keep, value_of};
use crate::{Context, Handle, Object, Result, Value};

impl Context {
    /// The handle that `object` gets as an argument.
    ///
    /// ```
    /// # let isolate = stockade::Isolate::builder(&stockade::Module::load("examples/guests/toolbox.c")?).build()?;
    /// let handle = isolate.handle_of_object(&stockade::Object::opaque(7_u8))?;
    /// assert_eq!(isolate.with_object(handle, |object| object.downcast_ref::<u8>().copied())?, 7);
    /// assert!(isolate.with_object(handle, |object| object.downcast_ref::<i8>().copied()).is_err());
    /// # Ok::<(), stockade::Error>(())
    /// ```
    pub fn handle_of_object(&self, object: &Object) -> Result<Handle> {
        keep(self, object.clone().into()).map(Handle::from)
    }

    /// What `accept` makes of the object that `handle` names. If that is nothing, the handle counts as a
    /// forged one. See [`Context::handle_of_object`].
    pub fn with_object<T>(&self, handle: Handle, accept: impl FnOnce(&Object) -> Option<T>) -> Result<T> {
        let accepted = match value_of(self, handle.pointer()) {
            Some(Value::Object(object)) => accept(&object),
            _ => None,
        };
        accepted.ok_or_else(|| self.trap(TrapKind::BadHandle))
    }
}
