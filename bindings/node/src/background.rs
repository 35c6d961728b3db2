//! Asynchronous calls. Each library has one thread for them, to which its isolate moves for a call.
//!
//! Node's own pool would do until a few spinning guests had taken all its threads.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};

use stockade::report::Inspector;
use stockade::{Canceller, Error, Isolate, Result, Value};

use crate::arguments::{Copied, Passed};
use crate::calls::{self, Callable};
use crate::errors;
use crate::js::{Env, Js};
use crate::link::Link;
use crate::session::Session;

/// As much as Node's own threads have, for callbacks that nest.
const STACK_SIZE: usize = 8 << 20;

#[derive(Default)]
pub struct Background {
    thread: OnceCell<Channels>,
    /// Present while a call runs.
    running: RefCell<Option<(Canceller, Inspector)>>,
}

struct Call {
    function: Callable,
    arguments: Vec<Passed<Copied>>,
}

/// A call that waits for its turn.
type Prepared = RefCell<Option<Call>>;
/// To the thread, and back.
type Channels = (Sender<(Isolate, Call)>, Receiver<(Isolate, Call, Result<Value>)>);

impl Background {
    pub fn is_running(&self) -> bool {
        self.running.borrow().is_some()
    }

    pub fn inspector(&self) -> Option<Inspector> {
        self.running.borrow().as_ref().map(|(_, inspector)| inspector.clone())
    }

    fn cancel(&self) {
        self.running.borrow().iter().for_each(|(canceller, _)| canceller.cancel());
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        self.cancel();
    }
}

/// Copies the arguments, which the caller is then free to change.
pub fn prepare<'a>(session: &Rc<Session>, arguments: &[Js<'a>]) -> Result<Js<'a>> {
    let function = Callable::clone(&*arguments[0].external()?);
    let call = Call { arguments: function.collect(session, arguments[1])?, function };
    arguments[0].env.external(Rc::new(Prepared::new(Some(call))))
}

/// Starts a prepared call, unless a callback is running. The host's `settle` gets the outcome.
pub fn launch<'a>(session: &Rc<Session>, arguments: &[Js<'a>]) -> Result<Js<'a>> {
    let (env, background) = (arguments[0].env, &session.background);
    if session.shared.callbacks.get() > 0 {
        return env.boolean(false);
    }
    let gone = || Error::Host("the asynchronous call was lost".into());
    let (calls, _) = match background.thread.get() {
        Some(thread) => thread,
        None => spawn(Arc::clone(&session.link)).map(|thread| background.thread.get_or_init(|| thread))?,
    };
    let call = arguments[0].external::<Prepared>()?.take().ok_or_else(gone)?;
    let isolate = session.take_isolate()?;
    let controls = (isolate.canceller(), isolate.inspector());
    calls.send((isolate, call)).map_err(|_| gone())?;
    background.running.replace(Some(controls));
    session.link.waker.keep_loop_running(env, true)?;
    env.boolean(true)
}

pub fn cancel<'a>(session: &Rc<Session>, arguments: &[Js<'a>]) -> Result<Js<'a>> {
    session.background.cancel();
    arguments[0].env.undefined()
}

/// Takes the isolate back, if its call has ended, and tells the host.
pub fn settle(session: &Rc<Session>, env: Env) -> Result<()> {
    let background = &session.background;
    let finished = background.thread.get().filter(|_| session.shared.callbacks.get() == 0);
    let Some((isolate, call, result)) = finished.and_then(|(_, finished)| finished.try_recv().ok()) else {
        return Ok(());
    };
    background.running.take();
    session.put_isolate(isolate);
    session.link.waker.keep_loop_running(env, false)?;
    let host = session.host(env)?;
    let originals = host.invoke("runningArguments", &[])?;
    let outcome =
        result.and_then(|value| calls::finish(session, &call.function, &call.arguments, originals, &value));
    let (is_success, value) = match outcome {
        Ok(value) => (true, value),
        Err(error) => (false, env.catch()?.map_or_else(|| errors::exception(host, &error), Ok)?),
    };
    host.invoke("settle", &[env.boolean(is_success)?, value]).map(drop)
}

fn spawn(link: Arc<Link>) -> Result<Channels> {
    let ((calls, inbox), (outbox, finished)) = (channel::<(Isolate, Call)>(), channel());
    let serve = move || {
        for (mut isolate, mut call) in inbox {
            let result = call.function.call(&mut isolate, &mut call.arguments);
            let _ = outbox.send((isolate, call, result));
            link.waker.wake();
        }
    };
    let thread = std::thread::Builder::new().name("stockade".into()).stack_size(STACK_SIZE).spawn(serve);
    thread.map_err(|cause| Error::Host(format!("cannot start a thread for the call: {cause}")))?;
    Ok((calls, finished))
}
