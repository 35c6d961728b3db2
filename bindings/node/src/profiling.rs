//! The profiler, which belongs to the process and to no library.

use std::cell::RefCell;
use std::rc::Rc;

use stockade::profile::{Profile, ProfileFile};
use stockade::{Error, Profiler, Result};

use crate::inspection::plain_data;
use crate::js::Js;

/// Empty once it has stopped.
type Running = RefCell<Option<Profiler>>;

/// `(rate?)`.
pub fn start<'a>(arguments: &[Js<'a>]) -> Result<Js<'a>> {
    let rate = arguments[1].try_number().map_or(Profiler::DEFAULT_RATE, |rate| rate as u32);
    arguments[1].env.external(Rc::new(Running::new(Some(Profiler::sampling_at(rate)?))))
}

/// `(profiler, "snapshot" | "reset" | "stop")` gives `[profile, crossings, text]`.
pub fn take<'a>(arguments: &[Js<'a>]) -> Result<Js<'a>> {
    let (env, running) = (arguments[1].env, arguments[1].external::<Running>()?);
    let profile = match arguments[2].string()?.as_str() {
        "snapshot" => running.borrow().as_ref().map(Profiler::snapshot),
        "reset" => running.borrow().as_ref().map(Profiler::reset),
        _ => running.take().map(Profiler::stop),
    };
    let profile = profile.ok_or_else(|| Error::Host("the profiler has stopped; start another".into()))?;
    let (crossings, text) = (plain_data(env, &profile.crossings), env.string(&profile.to_string()));
    env.list([env.external(Rc::new(profile)), crossings, text])
}

/// `(profile, path)`.
pub fn save<'a>(arguments: &[Js<'a>]) -> Result<Js<'a>> {
    ProfileFile::new(arguments[2].string()?)?.write(&*arguments[1].external::<Profile>()?)?;
    arguments[1].env.undefined()
}
