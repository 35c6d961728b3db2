//! From errors to exceptions. `js/errors.js` has the classes.

use stockade::{Cause, Error, Result, Trap};

use crate::inspection::plain_data;
use crate::js::{Env, Js, Thrown};

/// Throws the exception for `error`, unless JavaScript has thrown one already.
#[cold]
pub fn throw<'a>(host: Js<'a>, error: Error) -> Result<Option<Js<'a>>> {
    host.env.catch()?.map_or_else(|| exception(host, &error), Ok)?.throw();
    Ok(None)
}

pub fn exception<'a>(host: Js<'a>, error: &Error) -> Result<Js<'a>> {
    let env = host.env;
    let kind = match error {
        Error::Signature(_) => "TypeError",
        Error::Range(_) => "RangeError",
        Error::Compile(_) => "CompileError",
        Error::Load(_) => "LoadError",
        Error::Grant(_) => "GrantError",
        Error::Memory(_) => "GuestMemoryError",
        Error::Exited(_) => "Exited",
        Error::Stopped(_) => "Stopped",
        Error::Trap(trap) if matches!(trap.cause(), Cause::Timeout) => "Timeout",
        Error::Trap(_) => "Trap",
        Error::Callback(cause) if cause.is::<Thrown>() => "Thrown",
        _ => "StockadeError",
    };
    let status = ("status", env.number(error.status().into()));
    let details = match error {
        Error::Trap(trap) => env.object([
            status,
            ("backtrace", backtrace(env, trap)),
            ("report", plain_data(env, trap.report())),
            ("reportText", env.string(&trap.report().to_string())),
        ]),
        Error::Exited(_) => env.object([status]),
        Error::Raised { kind, .. } => env.object([("code", env.string(kind))]),
        _ => env.object([]),
    };
    let message = error.to_string().replace("; reset it ", "; call stockade.reset(library) ");
    host.invoke("exception", &[env.string(kind)?, env.string(&message)?, details?])
}

/// Hands the host what a callback threw, if that is why it failed, to throw again at the outer call.
#[cold]
pub fn stash(host: Js, error: Error) -> Error {
    let stash = |thrown| host.invoke("stash", &[thrown])?.string();
    match host.env.catch().and_then(|thrown| thrown.map(stash).transpose()) {
        Ok(Some(text)) => Thrown(stockade::text::printable_line(&text)).into(),
        _ => error,
    }
}

fn backtrace<'a>(env: Env<'a>, trap: &Trap) -> Result<Js<'a>> {
    env.list(trap.backtrace().iter().map(|function| env.string(function)))
}
