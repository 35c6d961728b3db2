//! The way from any thread to a JavaScript thread's event loop.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use napi_sys::*;
use stockade::Result;

use super::{Env, check, drop_box, get};

/// Makes the event loop run a function soon. It does nothing once the loop has ended.
pub struct Waker(Arc<Mutex<Option<Queue>>>);

struct Queue(napi_threadsafe_function);

// SAFETY: Node allows any thread to use it until it is finalised, which empties the mutex around it.
unsafe impl Send for Queue {}

/// What Node keeps until it finalises the queue.
struct Listener {
    on_wake: Box<dyn Fn(Env) -> Result<()>>,
    waker: Arc<Mutex<Option<Queue>>>,
}

impl Waker {
    pub fn new(env: Env, on_wake: impl Fn(Env) -> Result<()> + 'static) -> Result<Self> {
        let waker = Self(Arc::default());
        let listener =
            Box::into_raw(Box::new(Listener { on_wake: Box::new(on_wake), waker: Arc::clone(&waker.0) }));
        let (name, listener, none) = (env.string("stockade")?.raw, listener.cast(), null_mut());
        // SAFETY: the listener lives until `drop_box`, after which `wake` gets no engine.
        let queue = unsafe {
            let finalise = Some(drop_box::<Listener> as _);
            get!(napi_create_threadsafe_function(
                env,
                none,
                none,
                name,
                0,
                1,
                listener,
                finalise,
                listener,
                Some(wake)
            ))
        }?;
        *lock(&waker.0) = Some(Queue(queue));
        waker.keep_loop_running(env, false)?;
        Ok(waker)
    }

    pub fn wake(&self) {
        let mut queue = lock(&self.0);
        // SAFETY: see `Queue`. A failed call has given up our share of the queue.
        let fails = |queue: &mut Queue| unsafe {
            napi_call_threadsafe_function(queue.0, null_mut(), ThreadsafeFunctionCallMode::nonblocking)
                != Status::napi_ok
        };
        queue.take_if(fails);
    }

    /// Whether the process waits for this waker before it exits.
    pub fn keep_loop_running(&self, env: Env, is_kept: bool) -> Result<()> {
        let change = if is_kept { napi_ref_threadsafe_function } else { napi_unref_threadsafe_function };
        // SAFETY: see `Queue`. The engine shows that this is its thread.
        lock(&self.0).as_ref().map_or(Ok(()), |queue| check(unsafe { change(env.0, queue.0) }))
    }
}

impl Drop for Waker {
    fn drop(&mut self) {
        let mut queue = lock(&self.0);
        if let Some(Queue(raw)) = queue.take() {
            // SAFETY: see `Queue`. The lock is still held.
            unsafe { napi_release_threadsafe_function(raw, ThreadsafeFunctionReleaseMode::release) };
        }
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        *lock(&self.waker) = None;
    }
}

fn lock(queue: &Mutex<Option<Queue>>) -> MutexGuard<'_, Option<Queue>> {
    queue.lock().unwrap_or_else(PoisonError::into_inner)
}

unsafe extern "C" fn wake(raw: napi_env, _: napi_value, listener: *mut c_void, _: *mut c_void) {
    if !raw.is_null() {
        // SAFETY: Node passed the engine, and has not finalised the listener.
        let (env, listener) = unsafe { (Env::new(raw), &*listener.cast::<Listener>()) };
        env.guard(|| (listener.on_wake)(env).map(|()| None));
    }
}
