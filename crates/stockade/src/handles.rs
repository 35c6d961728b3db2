//! The tokens by which a guest names the host's objects and closures.

use std::any::{Any, type_name};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use rustc_hash::FxHashMap;
use stockade_image::abi::HOST_CALLABLE_POINTER;
use stockade_vm::TrapKind;

use crate::context::HostFunction;
use crate::{Context, HostClosure, Pointer, Result};

/// A guest's token for an object of the host's. It fits a `void *`, and leads to no memory.
///
/// A host function that is given a stale, forged or foreign one traps when it uses it.
///
/// ```
/// use stockade::{Handle, Isolate, Module};
///
/// let mut isolate = Isolate::builder(&Module::load("examples/guests/toolbox.c")?).build()?;
/// let handle = isolate.handle(String::from("the host's"));
/// let returned = isolate.export::<(Handle,), Handle>("same")?.call(&mut isolate, (handle,))?;
/// assert_eq!(*isolate.object::<String>(returned)?, "the host's");
/// isolate.release(handle)?;
/// assert!(isolate.object::<String>(returned).is_err());
/// # Ok::<(), stockade::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Handle(Pointer);

/// One isolate's handles.
#[derive(Default)]
pub(crate) struct Handles(RwLock<Table>);

type Table = FxHashMap<Handle, Entry>;

#[derive(Clone)]
struct Entry {
    object: Arc<dyn Any + Send + Sync>,
    type_name: &'static str,
    function: Option<HostFunction>,
}

impl Handle {
    /// What the guest sees.
    ///
    /// ```
    /// # let isolate = stockade::Isolate::builder(&stockade::Module::load("examples/guests/toolbox.c")?).build()?;
    /// let handle = isolate.handle(7);
    /// assert_eq!(stockade::Handle::from(handle.pointer()), handle);
    /// # Ok::<(), stockade::Error>(())
    /// ```
    #[inline]
    pub const fn pointer(self) -> Pointer {
        self.0
    }
}

impl From<Pointer> for Handle {
    #[inline]
    fn from(pointer: Pointer) -> Self {
        Self(pointer)
    }
}

impl Context {
    /// Keeps `object` until its handle is released, or the isolate is closed or reset. See [`Handle`].
    pub fn handle<T: Any + Send + Sync>(&self, object: T) -> Handle {
        self.handle_raw(Arc::new(object), type_name::<T>(), None)
    }

    /// A handle that the guest can call as a function pointer, until it is released.
    ///
    /// ```
    /// # let mut isolate = stockade::Isolate::builder(&stockade::Module::load("examples/guests/toolbox.c")?).build()?;
    /// let triple = isolate.callback(|x: i32| 3 * x);
    /// let twice = isolate.export::<(stockade::Handle, i32), i32>("twice")?;
    /// assert_eq!(twice.call(&mut isolate, (triple, 2))?, 18);
    /// # Ok::<(), stockade::Error>(())
    /// ```
    pub fn callback<Shape, F: HostClosure<Shape>>(&self, closure: F) -> Handle {
        self.handle_raw(Arc::new(()), type_name::<F>(), Some(closure.into_function()))
    }

    /// The object that `handle` names, which must be a `T`. See [`Handle`].
    pub fn object<T: Any + Send + Sync>(&self, handle: Handle) -> Result<Arc<T>> {
        self.object_raw(handle)?.downcast().map_err(|_| self.trap(TrapKind::BadHandle))
    }

    /// The Rust type of the object that `handle` names, or `None` if it names none. This never traps.
    ///
    /// ```
    /// # let isolate = stockade::Isolate::builder(&stockade::Module::load("examples/guests/toolbox.c")?).build()?;
    /// assert_eq!(isolate.type_of_handle(isolate.handle(7_u8)), Some("u8"));
    /// assert_eq!(isolate.type_of_handle(stockade::Pointer::NULL.into()), None);
    /// # Ok::<(), stockade::Error>(())
    /// ```
    pub fn type_of_handle(&self, handle: Handle) -> Option<&'static str> {
        self.shared().handles.type_name(handle)
    }

    /// Drops the isolate's reference to the object, and makes `handle` stale. See [`Handle`].
    pub fn release(&self, handle: Handle) -> Result<()> {
        // The object's destructor must find the table unlocked.
        let entry = self.shared().handles.write().remove(&handle);
        entry.map(drop).ok_or_else(|| self.trap(TrapKind::BadHandle))
    }

    pub(crate) fn handle_raw(
        &self,
        object: Arc<dyn Any + Send + Sync>,
        type_name: &'static str,
        function: Option<HostFunction>,
    ) -> Handle {
        /// For the whole process, so that no two isolates have one number, unless they share a snapshot.
        static SERIAL: AtomicU32 = AtomicU32::new(1);
        /// Odd, so each number comes once in 2^32. A near miss then names no other handle.
        const SCRAMBLE: u32 = 0x9e37_79b1;
        let mut table = self.shared().handles.write();
        loop {
            let number = SERIAL.fetch_add(1, Ordering::Relaxed).wrapping_mul(SCRAMBLE);
            let handle = Handle(Pointer(u64::from(number) << 32 | HOST_CALLABLE_POINTER));
            if number != 0 && !table.contains_key(&handle) {
                table.insert(handle, Entry { object, type_name, function });
                return handle;
            }
        }
    }

    pub(crate) fn object_raw(&self, handle: Handle) -> Result<Arc<dyn Any + Send + Sync>> {
        let object = self.shared().handles.read().get(&handle).map(|entry| Arc::clone(&entry.object));
        object.ok_or_else(|| self.trap(TrapKind::BadHandle))
    }

    pub(crate) fn is_live(&self, handle: Handle) -> bool {
        self.type_of_handle(handle).is_some()
    }
}

impl Handles {
    /// The same handles, for the same objects.
    pub(crate) fn copy(&self) -> Self {
        Self(RwLock::new(self.read().clone()))
    }

    pub(crate) fn type_name(&self, handle: Handle) -> Option<&'static str> {
        self.read().get(&handle).map(|entry| entry.type_name)
    }

    pub(crate) fn function(&self, handle: Handle) -> Result<HostFunction, TrapKind> {
        self.read()
            .get(&handle)
            .ok_or(TrapKind::BadHandle)?
            .function
            .clone()
            .ok_or(TrapKind::BadFunctionPointer)
    }

    fn read(&self) -> RwLockReadGuard<'_, Table> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn write(&self) -> RwLockWriteGuard<'_, Table> {
        self.0.write().unwrap_or_else(PoisonError::into_inner)
    }
}
