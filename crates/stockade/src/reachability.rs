//! For a host with a garbage collector: which of its callbacks and objects the guest still needs.

use rustc_hash::{FxHashMap, FxHashSet};
use stockade_image::abi::HOST_CALLABLE_POINTER;
use stockade_image::layout::PAGE_SIZE;

use crate::data::LeaseKey;
use crate::{Context, Handle, Pointer, Value};

impl Context {
    /// Takes callbacks and objects back, whoever still holds them. The guest traps if it uses one again.
    pub fn revoke(&self, values: &[Value]) {
        for (_, handle, lease) in self.handles_of(values) {
            // A lease can own the callback, whose destructor must find the table unlocked.
            let _lease = lease.and_then(|key| self.state().callbacks.lock().remove(&key));
            self.state().objects.lock().remove(handle);
            drop(self.is_live(handle).then(|| self.release(handle)));
        }
    }

    /// Says of each callback or object whether any of its handles lies in the guest's memory, which this
    /// reads in full. It gives `None` if the guest could have some in registers: during a call, or with other
    /// threads than `idle_threads` [`crate::IsolateThread`]s, in which the caller makes no call meanwhile.
    ///
    /// ```
    /// use stockade::{Isolate, Module, Object, Value};
    ///
    /// let module = Module::load("examples/guests/toolbox.c")?;
    /// let mut isolate = Isolate::builder(&module).build()?;
    /// let objects = [Value::Object(Object::opaque(1)), Value::Object(Object::opaque(2))];
    /// let variable = isolate.allocate(&module.type_named("void *")?)?;
    /// variable.write(&mut isolate, objects[1].clone())?;
    /// assert_eq!(isolate.are_stored(&objects, 0), Some(vec![false, true]));
    ///
    /// isolate.revoke(&objects);
    /// assert_ne!(variable.read(&isolate)?, objects[1]);
    /// # Ok::<(), stockade::Error>(())
    /// ```
    pub fn are_stored(&mut self, values: &[Value], idle_threads: usize) -> Option<Vec<bool>> {
        if self.is_in_callback() || self.shared().process.thread_count() != 1 + idle_threads {
            return None;
        }
        let handles = self.handles_of(values);
        let mut missing: FxHashSet<Handle> = handles.iter().map(|&(_, handle, _)| handle).collect();
        self.strike_stored(&mut missing);
        let mut are_stored = vec![false; values.len()];
        handles.iter().for_each(|(position, handle, _)| are_stored[*position] |= !missing.contains(handle));
        Some(are_stored)
    }

    /// Each with the position of its value, and the key of its lease if it is a function pointer.
    fn handles_of(&self, values: &[Value]) -> Vec<(usize, Handle, Option<LeaseKey>)> {
        let (mut handles, mut callbacks) = (Vec::new(), FxHashMap::default());
        for (position, value) in values.iter().enumerate() {
            handles
                .extend(self.state().objects.lock().handle_of(value).map(|handle| (position, handle, None)));
            if let Value::Callback(callback) = value {
                callbacks.insert(callback.identity(), position);
            }
        }
        let leases = self.state().callbacks.lock();
        handles.extend(
            leases
                .iter()
                .filter_map(|(key, lease)| Some((*callbacks.get(&key.0)?, lease.handle, Some(*key)))),
        );
        handles
    }

    /// A handle can lie at any offset, and across two pages.
    fn strike_stored(&self, handles: &mut FxHashSet<Handle>) {
        const OVERLAP: usize = size_of::<Handle>() - 1;
        const ZEROES: [u8; OVERLAP + PAGE_SIZE as usize] = [0; _];
        let mut window = ZEROES;
        for page in
            self.memory().variable_pages().into_iter().flat_map(|pages| pages.step_by(PAGE_SIZE as usize))
        {
            window.copy_within(PAGE_SIZE as usize.., 0);
            if self.memory().read(page.into(), &mut window[OVERLAP..]).is_err() || window == ZEROES {
                continue;
            }
            let words = window.array_windows().map(|bytes| u64::from_le_bytes(*bytes));
            for word in words.filter(|&word| word as u32 == HOST_CALLABLE_POINTER as u32) {
                handles.remove(&Pointer(word).into());
            }
        }
    }
}
