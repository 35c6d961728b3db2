//! The boundary profiler.

use stockade::Profiler;
use stockade::profile::{Format, Profile, ProfileFile};

use crate::abi::{Out, Text};
use crate::error::{Status, create, free, guard, produce};
use crate::isolate::Isolate;
use crate::value::Value;

#[unsafe(no_mangle)]
extern "C" fn stockade_profiler_start(rate: u32, result: Option<Out<Option<Box<Profiler>>>>) -> Status {
    create(result, || Profiler::sampling_at(rate))
}

#[unsafe(no_mangle)]
extern "C" fn stockade_profiler_read(
    profiler: Option<&Profiler>,
    resets: bool,
    result: Option<Out<Option<Box<Profile>>>>,
) -> Status {
    let read = if resets { Profiler::reset } else { Profiler::snapshot };
    create(result, || Ok(read(required!(profiler))))
}

#[unsafe(no_mangle)]
extern "C" fn stockade_profiler_free(profiler: Option<Box<Profiler>>) {
    free(profiler);
}

#[unsafe(no_mangle)]
extern "C" fn stockade_profile_describe(
    profile: Option<&Profile>,
    as_json: bool,
    result: Option<Out<Value>>,
) -> Status {
    produce(result, || {
        Ok(Value::text(required!(profile).render(if as_json { Format::Json } else { Format::Text })))
    })
}

#[unsafe(no_mangle)]
extern "C" fn stockade_profile_write(profile: Option<&Profile>, path: Option<Text>) -> Status {
    guard(|| ProfileFile::new(required!(path).os_str())?.write(required!(profile)))
}

#[unsafe(no_mangle)]
extern "C" fn stockade_profile_free(profile: Option<Box<Profile>>) {
    free(profile);
}

#[unsafe(no_mangle)]
extern "C" fn stockade_profile_as(isolate: Option<&Isolate>, name: Option<Text>) -> Status {
    guard(|| {
        let name = required!(name);
        required!(isolate).enter(|context| {
            context.profile_as(|| String::from_utf8_lossy(name.bytes()));
            Ok(())
        })
    })
}
