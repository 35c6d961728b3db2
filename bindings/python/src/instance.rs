//! What stands behind a library, over all its resets.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::fs::File;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, PoisonError};
use std::time::{Duration, Instant};

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyMemoryView;
use pyo3::{IntoPyObjectExt, PyTraverseError, PyVisit};
use rustc_hash::FxHashMap;
use stockade::types::{Kind, TypeId};
use stockade::{Access, Callback, Context, Error, IsolateBuilder, Result, Type, TypedPointer, Value};

use crate::error::{self, Raising};
use crate::function::{Callee, Target};
use crate::gil::{Foreign, Locked, Thread};
use crate::host::{Hosted, Owner};
use crate::kept::{self, Kept};
use crate::module::Module;
use crate::pointer::{Allocation, Garbage, Pointer};
use crate::run::Run;
use crate::settings::{self, Settings};
use crate::value::{self, EnumClass};
use crate::{array, report, vectorcall};

/// The time between two snapshots or resets. A pointer is good for as long as the memory of its epoch is.
pub type Epoch = u64;
/// That of the guest's variables.
const FIRST_EPOCH: Epoch = 0;

#[pyclass(frozen, subclass, module = "stockade._native")]
pub struct Instance {
    pub module: stockade::Module,
    owner: Arc<Owner>,
    state: Locked<State>,
    variables: BTreeSet<String>,
    garbage: Garbage,
}

/// No borrow lasts while Python code or the guest runs.
#[derive(Default)]
struct State {
    /// A call holds its own reference, so a reset never waits.
    run: RefCell<Option<Rc<Run>>>,
    /// What a reset builds. Gone once the library is closed.
    builder: RefCell<Option<IsolateBuilder>>,
    timeout: Cell<Option<Duration>>,
    kept: RefCell<Kept>,
    streams: RefCell<Vec<Arc<Foreign>>>,
    enums: RefCell<FxHashMap<TypeId, Rc<EnumClass>>>,
    removals: Cell<u64>,
    /// The host's address of the guest's memory, as a buffer of that epoch has shown it.
    memory_start: Cell<(Epoch, usize)>,
    epoch: Cell<Epoch>,
    saved_epochs: RefCell<BTreeSet<Epoch>>,
}

impl Instance {
    /// See [`Run::enter`].
    #[inline(always)]
    pub fn enter<T>(
        &self,
        py: Python<'_>,
        act: impl FnOnce(&mut Context, &Thread) -> Result<T>,
    ) -> PyResult<T> {
        let run = self.state.run.borrow().clone();
        let Some(run) = run else { return Err(self.absence(py)) };
        run.enter(py, Arc::as_ptr(&self.owner).addr(), act)
    }

    /// Ends the calls that are running with `exception`.
    pub fn abort(&self, py: Python<'_>, exception: PyErr) {
        match self.run(py) {
            Ok(run) => run.abort(error::carry(py, exception)),
            Err(_) => exception.write_unraisable(py, None),
        }
    }

    pub fn always_releases(&self) -> bool {
        self.owner.always_releases.load(Relaxed)
    }

    pub fn epoch(&self) -> Epoch {
        self.state.epoch.get()
    }

    pub fn is_current(&self, epoch: Epoch) -> bool {
        epoch == self.epoch() || epoch == FIRST_EPOCH || self.state.saved_epochs.borrow().contains(&epoch)
    }

    /// The callback or the object that stands for `object` in the guest.
    pub fn keep(&self, object: &Bound<'_, PyAny>) -> PyResult<Value> {
        let key = kept::key_of(object)?;
        if let Some(value) = self.state.kept.borrow().get(key) {
            return Ok(value);
        }
        let hosted = Hosted::new(&self.owner, object);
        let (object, value) = (Arc::clone(&hosted.object), hosted.into_value(object.py())?);
        if let Some(raced) = self.state.kept.borrow().get(key) {
            return Ok(raced);
        }
        self.state.kept.borrow_mut().insert(key, object, value.clone());
        Ok(value)
    }

    /// Whether `object` itself is kept, and so cannot go while [`Instance::kept_version`] stays the same.
    pub fn keeps_itself(&self, object: &Bound<'_, PyAny>) -> bool {
        self.state.kept.borrow().get((object.as_ptr().addr(), 0)).is_some()
    }

    /// The guest's address for one of the host's, if that is known to lie in its memory.
    #[inline]
    pub fn address_inside(&self, host: usize) -> Option<u32> {
        let (epoch, start) = self.state.memory_start.get();
        u32::try_from(host.wrapping_sub(start)).ok().filter(|_| epoch == self.epoch())
    }

    /// Changes whenever a callback or a handle goes.
    #[inline]
    pub fn kept_version(&self) -> u64 {
        self.epoch() + self.state.removals.get()
    }

    pub fn keep_stream(&self, file: &Bound<'_, PyAny>, method: &str) -> PyResult<Hosted> {
        if !file.hasattr(method)? {
            return Err(PyTypeError::new_err(format!(
                "a stream needs a `{method}` method; open the file first"
            )));
        }
        let hosted = Hosted::new(&self.owner, file);
        self.state.streams.borrow_mut().push(Arc::clone(&hosted.object));
        Ok(hosted)
    }

    pub fn function_of(&self, py: Python<'_>, callback: &Callback) -> Option<Py<PyAny>> {
        self.state.kept.borrow().function_of(py, callback)
    }

    pub fn enum_class(&self, py: Python<'_>, ty: &Type) -> PyResult<Rc<EnumClass>> {
        let underlying = ty.debug_info()[ty.id()].underlying;
        if let Some(class) = self.state.enums.borrow().get(&underlying) {
            return Ok(Rc::clone(class));
        }
        let class = Rc::new(EnumClass::new(py, &ty.other(underlying))?);
        let _raced = self.state.enums.borrow_mut().insert(underlying, Rc::clone(&class));
        Ok(class)
    }

    /// Lets go of the callbacks and objects that neither side needs. See [`crate::kept`].
    #[inline]
    pub fn collect_if_due(&self, py: Python<'_>) {
        if self.state.kept.borrow().wants_search() {
            self.collect(py);
        }
    }

    #[cold]
    fn collect(&self, py: Python<'_>) {
        let Some((threads, run)) = self.run(py).ok().and_then(|run| Some((run.idle_threads()?, run))) else {
            return;
        };
        let (start, (keys, values)) = (Instant::now(), self.state.kept.borrow().orphans());
        let unused = run.with_isolate(py, |isolate| {
            let are_stored = (!values.is_empty()).then(|| isolate.are_stored(&values, threads)).flatten();
            let unused = keys
                .iter()
                .zip(&values)
                .zip(are_stored.unwrap_or_default())
                .filter(|(_, is_stored)| !is_stored);
            let (keys, values): (Vec<kept::Key>, Vec<_>) =
                unused.map(|((key, value), _)| (*key, value.clone())).unzip();
            isolate.revoke(&values);
            Ok(keys)
        });
        let mut kept = self.state.kept.borrow_mut();
        kept.note_search(start.elapsed());
        self.state.removals.update(|count| count + 1);
        let _entries: Vec<_> = unused.into_iter().flatten().map(|key| kept.remove(key)).collect();
        drop(kept);
    }

    /// For what needs no guest code, and so has an answer after a trap. There is none after the close.
    fn inspect<T>(&self, py: Python<'_>, look: impl FnOnce(&Context) -> T) -> Option<T> {
        self.enter(py, |context, _| Ok(look(context))).ok()
    }

    #[inline]
    fn run(&self, py: Python<'_>) -> PyResult<Rc<Run>> {
        self.state.run.borrow().clone().ok_or_else(|| self.absence(py))
    }

    #[cold]
    fn absence(&self, py: Python<'_>) -> PyErr {
        let text = match *self.state.builder.borrow() {
            Some(_) => "the library has not started; if its constructors failed, call stockade.reset(lib)",
            None => "the library has been closed; load it again",
        };
        error::raise(py, Error::Stopped(text.into()))
    }

    /// No destructors run.
    fn abandon(&self) {
        self.state.epoch.update(|epoch| epoch + 1);
        self.garbage.lock().unwrap_or_else(PoisonError::into_inner).clear();
        self.state.run.take().inspect(|run| run.canceller.cancel());
    }

    fn forget_all(&self) {
        self.abandon();
        drop((self.state.builder.take(), self.state.kept.take(), self.state.streams.take()));
    }

    fn allocate_typed(this: &Bound<'_, Self>, ty: &Type, count: Option<usize>) -> PyResult<Pointer> {
        let mut garbage =
            std::mem::take(&mut *this.get().garbage.lock().unwrap_or_else(PoisonError::into_inner));
        garbage.retain(|&(epoch, _)| this.get().is_current(epoch));
        let typed = this.get().enter(this.py(), |context, _| {
            garbage.into_iter().try_for_each(|(_, block)| context.free(block))?;
            match count {
                Some(count) => context.allocate_array(ty, count),
                None => context.allocate(ty),
            }
        })?;
        let mut pointer = Pointer::new(this, typed);
        let block = (pointer.epoch, pointer.typed.address());
        pointer.allocation = Some(Arc::new(Allocation { block, garbage: Arc::clone(&this.get().garbage) }));
        Ok(pointer)
    }
}

#[pymethods]
impl Instance {
    #[new]
    fn new(module: &Module) -> Self {
        let (module, state) = (module.inner.clone(), Locked(State::default()));
        let variables = module.globals().map(String::from).collect();
        Self { module, owner: Arc::default(), state, variables, garbage: Garbage::default() }
    }

    fn start<'py>(this: &Bound<'py, Self>, settings: Settings<'py>) -> PyResult<()> {
        let instance = this.get();
        instance.owner.instance.store(this.as_ptr(), Relaxed);
        // A debugger holds a thread for as long as it likes.
        instance
            .owner
            .always_releases
            .store(settings.can_block() || instance.module.is_for_debugging(), Relaxed);
        instance.state.timeout.set(settings::duration(settings.timeout)?);
        instance.state.builder.replace(Some(settings.builder(this)?));
        instance.state.kept.borrow_mut().pin_all();
        instance.reset(this.py())
    }

    fn reset(&self, py: Python<'_>) -> PyResult<()> {
        let builder = self.state.builder.borrow().clone();
        let builder = builder.ok_or_else(|| self.absence(py))?;
        self.abandon();
        let unpinned = self.state.kept.borrow_mut().remove_unpinned();
        let run = Run::start(py, builder, self.state.timeout.get())?;
        self.state.run.replace(Some(Rc::new(run)));
        drop(unpinned);
        Ok(())
    }

    fn reset_if_stopped(&self, py: Python<'_>) -> PyResult<()> {
        if self.run(py).is_ok_and(|run| !run.has_failed()) { Ok(()) } else { self.reset(py) }
    }

    fn snapshot(&self, py: Python<'_>) -> PyResult<()> {
        let run = self.run(py)?;
        let snapshot = run.alone(py, stockade::Isolate::snapshot);
        let reopened = run.open_nursery(py);
        self.state.builder.replace(Some(snapshot?.builder()));
        self.state.kept.borrow_mut().pin_all();
        self.state.saved_epochs.borrow_mut().insert(self.state.epoch.replace(self.epoch() + 1));
        reopened
    }

    /// Runs the destructors, unless a call is running. The library can still be called.
    fn finish(&self, py: Python<'_>) -> PyResult<()> {
        let run = self.state.run.borrow().clone().filter(|run| run.idle_threads().is_some());
        run.map_or(Ok(()), |run| run.alone(py, stockade::Isolate::finish))
    }

    fn close(&self, py: Python<'_>) -> PyResult<()> {
        let finished = self.finish(py);
        self.forget_all();
        finished
    }

    fn cancel(&self, py: Python<'_>) -> PyResult<()> {
        self.run(py).map(|run| run.canceller.cancel())
    }

    fn set_timeout(&self, py: Python<'_>, seconds: Option<f64>) -> PyResult<()> {
        self.state.timeout.set(settings::duration(seconds)?);
        self.run(py).map(|run| run.set_timeout(self.state.timeout.get()))
    }

    fn release(&self, object: &Bound<'_, PyAny>) -> PyResult<()> {
        let key = kept::key_of(object)?;
        self.state.removals.update(|count| count + 1);
        let Some(entry) = self.state.kept.borrow_mut().remove(key) else { return Ok(()) };
        self.enter(object.py(), |context, _| {
            context.revoke(std::slice::from_ref(&entry.value));
            Ok(())
        })
    }

    fn listen_for_debugger(&self, py: Python<'_>, path: PathBuf, wait: bool) -> PyResult<()> {
        self.run(py)?.with_isolate(py, |isolate| {
            Thread::current().release();
            isolate.listen_for_debugger(path, wait)
        })
    }

    fn threads<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        let inspector = self.run(py)?.inspector.clone();
        py.detach(|| inspector.threads()).iter().map(|thread| report::of_thread(py, thread)).collect()
    }

    fn this_thread<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        let thread = self.enter(py, |context, _| Ok(context.thread_report()))?;
        thread.map(|thread| report::of_thread(py, &thread)).transpose()
    }

    fn thread_local(this: &Bound<'_, Self>, name: &str) -> PyResult<Option<Pointer>> {
        let debug = this.get().module.debug_info();
        let ty = Type::new(debug, debug.thread_local(name).and_then(|it| it.ty).unwrap_or(TypeId::VOID));
        let address = this.get().enter(this.py(), |context, _| Ok(context.thread_local(name)))?;
        Ok(address.map(|address| Pointer::new(this, TypedPointer::to_object(address, ty))))
    }

    fn function<'py>(this: &Bound<'py, Self>, name: &str) -> PyResult<Option<Bound<'py, PyAny>>> {
        let function = this.get().module.function(name).ok();
        function.map(|it| vectorcall::function(Callee::new(this, Target::Typed(it)), this.py())).transpose()
    }

    fn packed<'py>(this: &Bound<'py, Self>, name: &str) -> PyResult<Option<Bound<'py, PyAny>>> {
        let function = this.get().inspect(this.py(), |context| context.packed(name)).flatten();
        function.map(|function| value::to_python(this, &Value::Packed(function))).transpose()
    }

    fn packed_names(&self, py: Python<'_>) -> Vec<String> {
        self.inspect(py, Context::packed_names).unwrap_or_default()
    }

    fn constant<'py>(this: &Bound<'py, Self>, name: &str) -> PyResult<Option<Bound<'py, PyAny>>> {
        this.get().module.constant(name).map(|constant| value::to_python(this, &constant)).transpose()
    }

    /// The class of an enum, or `True` for a struct or a union.
    fn type_named(&self, py: Python<'_>, name: &str) -> PyResult<Option<Py<PyAny>>> {
        let Ok(ty) = self.module.type_named(name) else { return Ok(None) };
        match ty.kind() {
            Kind::Enum(_) => Ok(Some(self.enum_class(py, &ty)?.class.clone_ref(py))),
            Kind::Record(_) => true.into_py_any(py).map(Some),
            _ => Ok(None),
        }
    }

    fn variable(this: &Bound<'_, Self>, name: &str) -> Option<Pointer> {
        let is_candidate = this.get().variables.contains(name) || name.contains("::");
        let mut pointer = Pointer::new(this, is_candidate.then(|| this.get().module.global(name))?.ok()?);
        pointer.epoch = FIRST_EPOCH;
        Some(pointer)
    }

    fn load<'py>(this: &Bound<'py, Self>, variable: &str) -> PyResult<Option<(Bound<'py, PyAny>,)>> {
        Self::variable(this, variable).map(|pointer| Ok((pointer.load(this.py())?,))).transpose()
    }

    fn store(&self, pointer: &Pointer, value: &Bound<'_, PyAny>) -> PyResult<()> {
        pointer.store(value)
    }

    fn allocate(this: &Bound<'_, Self>, name: &str, count: Option<usize>) -> PyResult<Pointer> {
        Self::allocate_typed(this, &this.get().module.type_named(name).or_raise(this.py())?, count)
    }

    fn buffer<'py>(&self, py: Python<'py>, size: usize) -> PyResult<Bound<'py, PyMemoryView>> {
        let (epoch, buffer) = (self.epoch(), self.enter(py, |context, _| context.buffer(size))?);
        self.state.memory_start.set((epoch, buffer.as_ptr().addr() - buffer.pointer().0 as usize));
        array::memoryview(py, buffer, None)
    }

    fn map_file<'py>(
        &self,
        py: Python<'py>,
        path: PathBuf,
        writable: bool,
    ) -> PyResult<Bound<'py, PyMemoryView>> {
        let file = File::options().read(true).write(writable).open(&path);
        let file =
            file.map_err(|cause| std::io::Error::new(cause.kind(), format!("{}: {cause}", path.display())))?;
        let access = if writable { Access::ReadWrite } else { Access::ReadOnly };
        array::memoryview(py, self.enter(py, |context, _| context.map_file(&file, access))?, None)
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> std::result::Result<(), PyTraverseError> {
        let (Ok(kept), Ok(streams)) = (self.state.kept.try_borrow(), self.state.streams.try_borrow()) else {
            return Ok(());
        };
        kept.traverse(&visit)?;
        streams.iter().try_for_each(|stream| visit.call(&stream.0))
    }

    fn __clear__(&self) {
        self.owner.instance.store(std::ptr::null_mut(), Relaxed);
        self.forget_all();
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        self.__clear__();
    }
}
