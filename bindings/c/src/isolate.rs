//! Isolates, their threads, and their snapshots.

use std::cell::UnsafeCell;
use std::ffi::c_int;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use stockade::{Canceller, Context, Error, IsolateBuilder, IsolateThread, Module, Result, Snapshot};

use crate::abi::{Array, Out, Text};
use crate::builder::duration;
use crate::error::{Status, create, free, guard, produce};
use crate::value::Value;

/// One way into an isolate. C has one type for the three that Rust has.
pub struct Isolate<'a> {
    way: UnsafeCell<Way<'a>>,
    /// Stands in for Rust's borrow checker, against a host function that uses its caller's pointer. It is
    /// no lock: that would double the time of a call.
    is_busy: AtomicBool,
    canceller: Option<Canceller>,
}

enum Way<'a> {
    Own(Box<stockade::Isolate>),
    Thread(Box<IsolateThread>),
    Lent(&'a mut Context),
}

impl<'a> Isolate<'a> {
    pub fn build(builder: IsolateBuilder) -> Result<Self> {
        let isolate = Box::new(builder.build()?);
        Ok(Self::new(Some(isolate.canceller()), Way::Own(isolate)))
    }

    /// For the time of a host function.
    #[inline]
    pub fn lent(context: &'a mut Context) -> Self {
        Self::new(None, Way::Lent(context))
    }

    #[inline]
    pub fn enter<T>(&self, act: impl FnOnce(&mut Context) -> Result<T>) -> Result<T> {
        self.borrow(|way| {
            act(match way {
                Way::Own(isolate) => isolate,
                Way::Thread(thread) => thread,
                Way::Lent(context) => context,
            })
        })
    }

    /// For what only the first way into an isolate can do.
    pub fn as_owner<T>(&self, act: impl FnOnce(&mut stockade::Isolate) -> Result<T>) -> Result<T> {
        self.borrow(|way| match way {
            Way::Own(isolate) => act(isolate),
            _ => Err(not_the_owner()),
        })
    }

    #[inline]
    fn new(canceller: Option<Canceller>, way: Way<'a>) -> Self {
        Self { way: way.into(), is_busy: false.into(), canceller }
    }

    #[inline]
    fn borrow<T>(&self, act: impl FnOnce(&mut Way<'a>) -> Result<T>) -> Result<T> {
        struct Borrow<'b>(&'b AtomicBool);
        impl Drop for Borrow<'_> {
            #[inline]
            fn drop(&mut self) {
                self.0.store(false, Relaxed);
            }
        }
        if self.is_busy.load(Relaxed) {
            return Err(busy());
        }
        self.is_busy.store(true, Relaxed);
        let _borrow = Borrow(&self.is_busy);
        // SAFETY: the caller promises one thread at a time, and on that thread the flag allows one borrow.
        act(unsafe { &mut *self.way.get() })
    }
}

#[cold]
fn busy() -> Error {
    let way_out = "a host function must use the one that it is given, and another thread its own";
    Error::Host(format!("this stockade_isolate is in a call; {way_out}"))
}

fn not_the_owner() -> Error {
    Error::Host("this needs the stockade_isolate that was built, not a thread's or a host function's".into())
}

#[unsafe(no_mangle)]
extern "C" fn stockade_isolate_new(
    module: Option<&Module>,
    result: Option<Out<Option<Box<Isolate>>>>,
) -> Status {
    create(result, || Isolate::build(stockade::Isolate::builder(required!(module))))
}

#[unsafe(no_mangle)]
extern "C" fn stockade_isolate_thread(
    isolate: Option<&Isolate>,
    result: Option<Out<Option<Box<Isolate>>>>,
) -> Status {
    create(result, || {
        let isolate = required!(isolate);
        Ok(Isolate::new(isolate.canceller.clone(), Way::Thread(isolate.enter(Context::thread)?.into())))
    })
}

#[unsafe(no_mangle)]
extern "C" fn stockade_isolate_close(isolate: Option<NonNull<Isolate>>) -> Status {
    guard(|| {
        let isolate = required!(isolate);
        // SAFETY: the caller promises a live isolate.
        unsafe { isolate.as_ref() }
            .borrow(|way| if let Way::Lent(_) = way { Err(not_the_owner()) } else { Ok(()) })?;
        // SAFETY: one that is not lent came from a box, and no call is using it.
        match unsafe { Box::from_raw(isolate.as_ptr()) }.way.into_inner() {
            Way::Own(isolate) => isolate.close(),
            _ => Ok(()),
        }
    })
}

#[unsafe(no_mangle)]
extern "C" fn stockade_isolate_free(isolate: Option<NonNull<Isolate>>) {
    stockade_isolate_close(isolate);
}

#[unsafe(no_mangle)]
extern "C" fn stockade_isolate_run(
    isolate: Option<&Isolate>,
    arguments: Array<Option<Text>>,
    count: usize,
    result: Option<Out<c_int>>,
) -> Status {
    produce(result, || {
        let arguments = arguments.slice(count)?.iter().map(Option::as_ref);
        let arguments: Vec<_> =
            arguments.map(|arguments| Ok(required!(arguments).os_str())).collect::<Result<_>>()?;
        required!(isolate).as_owner(|isolate| isolate.run(&arguments)).map(c_int::from)
    })
}

#[unsafe(no_mangle)]
extern "C" fn stockade_isolate_set_timeout(isolate: Option<&Isolate>, seconds: f64) -> Status {
    guard(|| {
        let timeout = Some(duration(seconds)?).filter(|_| seconds.is_finite());
        required!(isolate).enter(|context| {
            context.set_timeout(timeout);
            Ok(())
        })
    })
}

#[unsafe(no_mangle)]
extern "C" fn stockade_isolate_cancel(isolate: Option<&Isolate>) -> Status {
    guard(|| required!(isolate).canceller.as_ref().map(Canceller::cancel).ok_or_else(not_the_owner))
}

#[unsafe(no_mangle)]
extern "C" fn stockade_isolate_reset(isolate: Option<&Isolate>) -> Status {
    guard(|| required!(isolate).as_owner(stockade::Isolate::reset))
}

#[unsafe(no_mangle)]
extern "C" fn stockade_isolate_refusal(isolate: Option<&Isolate>, result: Option<Out<Value>>) -> Status {
    produce(result, || {
        required!(isolate).as_owner(|isolate| Ok(isolate.refusal().map(Value::owning).unwrap_or_default()))
    })
}

#[unsafe(no_mangle)]
extern "C" fn stockade_isolate_forward_signals(isolate: Option<&Isolate>) -> Status {
    guard(|| required!(isolate).as_owner(|isolate| isolate.forward_signals()))
}

#[unsafe(no_mangle)]
extern "C" fn stockade_isolate_listen_for_debugger(
    isolate: Option<&Isolate>,
    path: Option<Text>,
    wait: bool,
) -> Status {
    guard(|| {
        required!(isolate).as_owner(|isolate| isolate.listen_for_debugger(required!(path).os_str(), wait))
    })
}

#[unsafe(no_mangle)]
extern "C" fn stockade_isolate_snapshot(
    isolate: Option<&Isolate>,
    result: Option<Out<Option<Box<Snapshot>>>>,
) -> Status {
    create(result, || required!(isolate).as_owner(stockade::Isolate::snapshot))
}

#[unsafe(no_mangle)]
extern "C" fn stockade_snapshot_free(snapshot: Option<Box<Snapshot>>) {
    free(snapshot);
}
