//! Calls with arguments of any kind.

use std::rc::Rc;

use stockade::types::TypeId;
use stockade::{Context, DynamicFunction, PackedFunction, Result, Step, Value};

use crate::arguments::{Collector, Copied, HostArray, InPlace, Passed, type_of_part};
use crate::js::Js;
use crate::results::to_js;
use crate::session::Session;

#[derive(Clone)]
pub enum Callable {
    Typed(DynamicFunction),
    Packed(PackedFunction),
}

impl Callable {
    pub fn collect<'a, A: HostArray<'a>>(
        &self,
        session: &Rc<Session>,
        list: Js<'a>,
    ) -> Result<Vec<Passed<A>>> {
        let mut collector = Collector::new(session);
        let collect = |(position, argument): (usize, Result<Js<'a>>)| {
            let passed = collector.passed(argument?, self.parameter(position));
            passed.map_err(|error| self.blame(position, error))
        };
        list.elements()?.enumerate().map(collect).collect()
    }

    pub fn call<'a, A: HostArray<'a>>(
        &self,
        context: &mut Context,
        arguments: &mut [Passed<A>],
    ) -> Result<Value> {
        match self {
            Self::Typed(function) => function.call(context, arguments),
            Self::Packed(function) => function.call(context, arguments),
        }
    }

    fn parameter(&self, position: usize) -> Option<TypeId> {
        let Self::Typed(function) = self else { return None };
        function.parameters().nth(position).map(|(_, ty)| ty.id())
    }

    fn blame(&self, position: usize, error: stockade::Error) -> stockade::Error {
        match self {
            Self::Typed(function) => function.blame(position, error),
            Self::Packed(_) => error,
        }
    }
}

pub fn call<'a>(session: &Rc<Session>, arguments: &[Js<'a>]) -> Result<Js<'a>> {
    let (function, list) = (arguments[0].external::<Callable>()?, arguments[1]);
    if session.is_here() {
        let mut passed = function.collect::<InPlace>(session, list)?;
        let value = session
            .here(|context| function.call(context, &mut passed))
            .ok_or_else(|| session.unavailable())??;
        return finish(session, &function, &passed, list, &value);
    }
    let (mut passed, moved) = (function.collect::<Copied>(session, list)?, Callable::clone(&function));
    let (value, passed) = session.anywhere(move |context| Ok((moved.call(context, &mut passed)?, passed)))?;
    finish(session, &function, &passed, list, &value)
}

/// Gives the `originals` what the guest wrote, and converts the result.
pub fn finish<'a, A>(
    session: &Rc<Session>,
    function: &Callable,
    passed: &[Passed<A>],
    originals: Js<'a>,
    result: &Value,
) -> Result<Js<'a>> {
    let (env, debug) = (originals.env, session.module.debug_info());
    for (position, argument) in passed.iter().enumerate() {
        for (path, value) in &argument.changes {
            let ty =
                path.iter().fold(function.parameter(position), |ty, step| type_of_part(debug, ty?, step));
            let keys = path.iter().map(|step| match step {
                Step::Index(index) => env.number(*index as f64),
                Step::Member(name) => env.string(name),
            });
            let keys = env.list([env.number(position as f64)].into_iter().chain(keys))?;
            session.host(env)?.invoke("update", &[originals, keys, to_js(session, env, value, ty)?])?;
        }
    }
    let ty = if let Callable::Typed(function) = function { Some(function.result().id()) } else { None };
    to_js(session, env, result, ty)
}
