//! The native half of the `stockade` package for Node. `js/` is the other half, and its only caller.
//!
//! A call goes one of three ways: `flat` for numbers and small buffers, `calls` for all else, and
//! `background` for the asynchronous form.

mod arguments;
mod background;
mod calls;
mod errors;
mod flat;
mod inspection;
mod js;
mod kept;
mod library;
mod link;
mod loading;
mod memory;
mod profiling;
mod results;
mod session;

use std::rc::Rc;

use napi_sys::{napi_env, napi_value};
use stockade::Result;

use crate::js::{Env, Function, Js};
use crate::session::Session;

/// What JavaScript can ask of a library, with the arguments after the session.
type Method = for<'a> fn(&Rc<Session>, &[Js<'a>]) -> Result<Js<'a>>;

const METHODS: &[(&str, Method)] = &[
    ("start", loading::start),
    ("exports", library::exports),
    ("constants", library::constants),
    ("find", library::find),
    ("packedNames", library::packed_names),
    ("packed", library::packed),
    ("functionAt", library::function_at),
    ("reset", library::reset),
    ("snapshot", library::snapshot),
    ("close", library::close),
    ("setTimeout", library::set_timeout),
    ("takeOutput", library::take_output),
    ("threads", inspection::threads),
    ("threadLocalOffset", inspection::thread_local_offset),
    ("listenForDebugger", inspection::listen_for_debugger),
    ("release", kept::release),
    ("sweep", kept::sweep),
    ("call", calls::call),
    ("flatten", flat::flatten),
    ("sharedMemory", flat::shared_memory),
    ("prepare", background::prepare),
    ("launch", background::launch),
    ("cancel", background::cancel),
    ("allocate", memory::allocate),
    ("free", memory::free),
    ("sizeof", memory::size_of),
    ("cast", memory::cast),
    ("describe", memory::describe),
    ("locate", memory::locate),
    ("get", memory::get),
    ("read", memory::read),
    ("write", memory::write),
    ("string", memory::string),
    ("bytes", memory::bytes),
    ("buffer", memory::buffer),
    ("view", memory::view),
    ("freePages", memory::free_pages),
];

/// What needs no session. The first argument is a host, which makes the exceptions.
type Procedure = for<'a> fn(&[Js<'a>]) -> Result<Js<'a>>;

const PROCEDURES: &[(&str, Procedure)] = &[
    ("open", loading::open),
    ("startProfiler", profiling::start),
    ("takeProfile", profiling::take),
    ("saveProfile", profiling::save),
];

/// Node calls this once for each thread that loads the addon.
///
/// # Safety
/// Only Node may call it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn napi_register_module_v1(env: napi_env, _: napi_value) -> napi_value {
    // SAFETY: Node passed it.
    let env = unsafe { Env::new(env) };
    let methods = METHODS.iter().map(|&(name, method)| (name, env.function(OnSession(method))));
    let procedures = PROCEDURES.iter().map(|&(name, procedure)| (name, env.function(OnHost(procedure))));
    env.guard(|| env.object(methods.chain(procedures)).map(Some))
}

struct OnSession(Method);
struct OnHost(Procedure);

impl Function for OnHost {
    const ARITY: usize = 3;

    fn call<'a>(&self, _: Env<'a>, arguments: &[Js<'a>]) -> Result<Option<Js<'a>>> {
        self.0(arguments).map(Some).or_else(|error| errors::throw(arguments[0], error))
    }
}

impl Function for OnSession {
    const ARITY: usize = 4;

    fn call<'a>(&self, env: Env<'a>, arguments: &[Js<'a>]) -> Result<Option<Js<'a>>> {
        let session = arguments[0].external::<Session>()?;
        self.0(&session, &arguments[1..]).map(Some).or_else(|error| errors::throw(session.host(env)?, error))
    }
}
