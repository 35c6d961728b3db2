//! A library's names, and its life.

use std::rc::Rc;
use std::time::Duration;

use stockade::{Error, Result, TypedPointer, text};

use crate::calls::Callable;
use crate::js::{Env, Js};
use crate::results::{self, to_js};
use crate::session::Session;

/// With C++ names as the source spells them.
pub fn exports<'a>(session: &Rc<Session>, arguments: &[Js<'a>]) -> Result<Js<'a>> {
    let env = arguments[0].env;
    env.list(session.module.exports().map(|symbol| env.string(&spelling(symbol))))
}

pub fn constants<'a>(session: &Rc<Session>, arguments: &[Js<'a>]) -> Result<Js<'a>> {
    let env = arguments[0].env;
    env.list(session.module.constants().iter().map(|(name, _)| env.string(name)))
}

/// `{value}` for a function or a constant, `{variable}` for a global, and `{}` for an unknown name.
pub fn find<'a>(session: &Rc<Session>, arguments: &[Js<'a>]) -> Result<Js<'a>> {
    let (env, module, name) = (arguments[0].env, &session.module, arguments[0].string()?);
    let function_error = match module.function(&name) {
        Ok(typed) => return env.object([("value", function(session, env, Callable::Typed(typed)))]),
        Err(error) => error,
    };
    let is_named = |symbol: &str| spelling(symbol).split('(').next() == name.split('(').next();
    match module.global(&name) {
        Ok(variable) => env.object([("variable", results::pointer(session, env, variable))]),
        Err(error) if module.globals().any(is_named) => Err(error),
        _ if let Some(constant) = module.constant(&name) => {
            env.object([("value", to_js(session, env, &constant, None))])
        }
        _ if module.exports().any(is_named) => Err(function_error),
        _ => env.object([]),
    }
}

pub fn packed_names<'a>(session: &Rc<Session>, arguments: &[Js<'a>]) -> Result<Js<'a>> {
    let env = arguments[0].env;
    env.list(session.anywhere(|context| Ok(context.packed_names()))?.iter().map(|name| env.string(name)))
}

pub fn packed<'a>(session: &Rc<Session>, arguments: &[Js<'a>]) -> Result<Js<'a>> {
    let (env, name) = (arguments[0].env, arguments[0].string()?);
    let packed = session.anywhere(move |context| Ok(context.packed(&name)))?;
    packed.map_or_else(|| env.undefined(), |packed| function(session, env, Callable::Packed(packed)))
}

pub fn function_at<'a>(session: &Rc<Session>, arguments: &[Js<'a>]) -> Result<Js<'a>> {
    let pointer = TypedPointer::clone(&*arguments[0].external()?);
    function(
        session,
        arguments[0].env,
        Callable::Typed(session.anywhere(move |context| pointer.function(context))?),
    )
}

/// Has the host wrap `callable` in a JavaScript function.
pub fn function<'a>(session: &Session, env: Env<'a>, callable: Callable) -> Result<Js<'a>> {
    let description = match &callable {
        Callable::Typed(function) => env.object([
            ("name", env.string(function.name())),
            ("prototype", env.string(&function.to_string())),
            ("length", env.number(function.parameters().len() as f64)),
            ("isVariadic", env.boolean(function.is_variadic())),
        ]),
        Callable::Packed(function) => env.object([
            ("name", env.string(function.name().unwrap_or_default())),
            ("prototype", env.string(&function.to_string())),
            ("isPacked", env.boolean(true)),
        ]),
    };
    session.host(env)?.invoke("function", &[env.external(Rc::new(callable))?, description?])
}

pub fn reset<'a>(session: &Rc<Session>, arguments: &[Js<'a>]) -> Result<Js<'a>> {
    session.with_isolate(|isolate| {
        session.shared.wipe();
        session.pages.forget();
        session.kept.borrow().forget_addresses();
        isolate.reset()
    })?;
    arguments[0].env.undefined()
}

pub fn snapshot<'a>(session: &Rc<Session>, arguments: &[Js<'a>]) -> Result<Js<'a>> {
    session.with_isolate(|isolate| isolate.snapshot().map(drop))?;
    session.kept.borrow_mut().pin_all();
    arguments[0].env.undefined()
}

pub fn close<'a>(session: &Rc<Session>, arguments: &[Js<'a>]) -> Result<Js<'a>> {
    if !session.is_closed() {
        let isolate = session.take_isolate()?;
        session.link.blocking(|| isolate.close())?;
    }
    arguments[0].env.undefined()
}

pub fn set_timeout<'a>(session: &Rc<Session>, arguments: &[Js<'a>]) -> Result<Js<'a>> {
    let timeout = arguments[0].defined()?.map(milliseconds).transpose()?;
    session.with_isolate(|isolate| {
        isolate.set_timeout(timeout);
        Ok(())
    })?;
    arguments[0].env.undefined()
}

pub fn take_output<'a>(session: &Rc<Session>, arguments: &[Js<'a>]) -> Result<Js<'a>> {
    let (env, captures) = (arguments[0].env, session.captures.get().into_iter().flatten());
    env.object(["stdout", "stderr"].into_iter().zip(captures.map(|capture| env.buffer(&capture.take()))))
}

pub fn milliseconds(value: Js) -> Result<Duration> {
    let milliseconds = value.number()?;
    Duration::try_from_secs_f64(milliseconds / 1000.0)
        .map_err(|_| Error::Range(format!("{milliseconds} is no timeout; give a number of milliseconds")))
}

fn spelling(symbol: &str) -> String {
    if symbol.starts_with("_Z") { text::function_name(symbol) } else { symbol.into() }
}
