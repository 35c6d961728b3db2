//! Crash reports, live threads and the debugger.

use std::rc::Rc;

use serde::Serialize;
use serde_json::Value as Json;
use stockade::{Error, Result};

use crate::js::{Env, Js};
use crate::results::MAX_SAFE_INTEGER;
use crate::session::Session;

/// The thread that JavaScript would call on, or else those of the running asynchronous call.
pub fn threads<'a>(session: &Rc<Session>, arguments: &[Js<'a>]) -> Result<Js<'a>> {
    let threads = match session.background.inspector().filter(|_| session.shared.callbacks.get() == 0) {
        Some(inspector) => inspector.threads(),
        None => session.anywhere(|context| Ok(Vec::from_iter(context.thread_report())))?,
    };
    plain_data(arguments[0].env, &threads)
}

pub fn thread_local_offset<'a>(session: &Rc<Session>, arguments: &[Js<'a>]) -> Result<Js<'a>> {
    let (env, offset) = (arguments[0].env, session.module.thread_local_offset(&arguments[0].string()?));
    offset.map_or_else(|| env.undefined(), |offset| env.number(offset as f64))
}

/// `(path, wait)`.
pub fn listen_for_debugger<'a>(session: &Rc<Session>, arguments: &[Js<'a>]) -> Result<Js<'a>> {
    let (path, wait) = (arguments[0].string()?, arguments[1].boolean()?);
    session.with_isolate(|isolate| isolate.listen_for_debugger(path, wait))?;
    arguments[0].env.undefined()
}

/// As the command writes it in JSON, but with a BigInt where a number would lose digits.
pub fn plain_data<'a>(env: Env<'a>, data: &impl Serialize) -> Result<Js<'a>> {
    from_json(env, &serde_json::to_value(data).map_err(|cause| Error::Host(cause.to_string()))?)
}

fn from_json<'a>(env: Env<'a>, json: &Json) -> Result<Js<'a>> {
    match json {
        Json::Null => env.null(),
        Json::Bool(value) => env.boolean(*value),
        Json::Number(number) => match number.as_u64() {
            Some(large) if large > MAX_SAFE_INTEGER => env.bigint(false, large.into()),
            _ => env.number(number.as_f64().unwrap_or(f64::NAN)),
        },
        Json::String(text) => env.string(text),
        Json::Array(elements) => env.list(elements.iter().map(|element| from_json(env, element))),
        Json::Object(members) => {
            env.object(members.iter().map(|(name, member)| (name.as_str(), from_json(env, member))))
        }
    }
}
