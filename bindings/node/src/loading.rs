//! From inputs and options to a session. `js/options.js` has checked the options' types.

use std::os::unix::ffi::OsStrExt;
use std::rc::Rc;
use std::sync::Mutex;

use stockade::{
    Access, Capture, Checks, Compiler, Error, Event, FolderGrant, Input, Isolate, IsolateBuilder, Language,
    Measurement, Module, Output, Result,
};

use crate::js::{Array, Js};
use crate::session::Session;
use crate::{kept, library};

/// The most that is kept of each captured stream between two takings.
const CAPTURE_LIMIT: usize = 256 << 20;

/// `(host, inputs, options)` compiles and verifies, and returns a session with no isolate yet.
pub fn open<'a>(arguments: &[Js<'a>]) -> Result<Js<'a>> {
    let host = arguments[0];
    host.env.external(Session::new(host, module(host, arguments[1], arguments[2])?)?)
}

/// Makes the isolate. Its constructors can call back, so the host must know its session by now.
pub fn start<'a>(session: &Rc<Session>, arguments: &[Js<'a>]) -> Result<Js<'a>> {
    let options = arguments[0];
    let builder = streams(session, grants(Isolate::builder(&session.module), options)?, options)?;
    let builder = imports(session, builder, options)?;
    session.put_isolate(session.link.blocking(|| builder.build())?);
    options.env.undefined()
}

fn module(host: Js, inputs: Js, options: Js) -> Result<Module> {
    let warnings = Mutex::new(Vec::new());
    let compiler = compiler(inputs, options)?.on_event(|event| {
        if let (Event::Warning(text), Ok(mut warnings)) = (event, warnings.lock()) {
            warnings.push(text.to_owned());
        }
    });
    let image = compiler.compile_if_needed()?;
    for warning in warnings.into_inner().unwrap_or_default() {
        host.invoke("warn", &[host.env.string(&warning)?])?;
    }
    let Some(expected) = text(options, "measurement")? else {
        return Module::new(image.for_this_processor()?);
    };
    Module::new_measured(image, &expected.parse::<Measurement>()?)
}

fn compiler<'c>(inputs: Js, options: Js) -> Result<Compiler<'c>> {
    let language = text(options, "language")?.map(|name| match name.as_str() {
        "c" => Language::C,
        "c++" => Language::Cxx,
        "rust" => Language::Rust,
        _ => Language::Llvm,
    });
    let mut compiler = Compiler::new().as_library();
    for input in inputs.elements()? {
        let input = input?;
        compiler = match Array::of(input)? {
            Some(contents) => compiler.stream("input", contents.to_vec()?.as_slice(), language)?,
            None => compiler.file_in(input.string()?, language)?,
        };
    }
    let folders: Vec<_> = texts(options, "libraryDirs")?.into_iter().map(Into::into).collect();
    for name in texts(options, "libraries")? {
        compiler = compiler.library(&name, &folders)?;
    }
    compiler = texts(options, "flags")?.into_iter().fold(compiler, Compiler::flag);
    compiler = texts(options, "exports")?.into_iter().fold(compiler, Compiler::export);
    compiler = text(options, "cpu")?.into_iter().fold(compiler, Compiler::processor);
    if let Some(level) = options.option("optimise")? {
        compiler = compiler.optimisation_level(level.number()? as u8);
    }
    let is_set = |name| options.option(name)?.map_or(Ok(false), Js::boolean);
    if is_set("debug")? {
        compiler = compiler.for_debugging();
    }
    let (is_checked, finds_leaks) = (is_set("checked")?, is_set("leaks")?);
    if is_checked || finds_leaks {
        compiler = compiler.checks(Checks::of(is_checked, finds_leaks));
    }
    Ok(compiler)
}

fn grants(mut builder: IsolateBuilder, options: Js) -> Result<IsolateBuilder> {
    for (option, access) in [("dirs", Access::ReadWrite), ("readOnlyDirs", Access::ReadOnly)] {
        for folder in texts(options, option)? {
            builder =
                builder.folder(&FolderGrant::parse(std::ffi::OsStr::from_bytes(folder.as_bytes()), access));
        }
    }
    for (path, contents) in entries(options, "files")? {
        builder = builder.file(path, Array::assumed(contents).to_vec()?, Access::ReadWrite);
    }
    for (name, value) in entries(options, "env")? {
        builder = builder.env(name, value.string()?);
    }
    for address in texts(options, "net")? {
        builder = builder.net(&address);
    }
    for grant in texts(options, "allowNative")? {
        // SAFETY: the user vouches for the function and its prototype, as the option's documentation says.
        builder = unsafe { builder.allow_native(&grant.parse()?) };
    }
    if let Some(bytes) = options.option("maxMemory")? {
        builder = builder.max_memory(bytes.number()? as u64);
    }
    if let Some(timeout) = options.option("timeout")? {
        builder = builder.timeout(library::milliseconds(timeout)?);
    }
    Ok(builder)
}

fn streams(session: &Session, mut builder: IsolateBuilder, options: Js) -> Result<IsolateBuilder> {
    let [output, error] =
        session.captures.get_or_init(|| std::array::from_fn(|_| Capture::new(CAPTURE_LIMIT)));
    let stream = |option, capture: &Capture| {
        Ok::<_, Error>(match text(options, option)?.as_deref() {
            Some("capture") => Output::Capture(capture.clone()),
            Some("ignore") => Output::Discard,
            _ => Output::Inherit,
        })
    };
    if let Some(contents) = options.option("stdin")? {
        builder = builder.stdin(Input::Bytes(Array::assumed(contents).to_vec()?.into()));
    }
    Ok(builder.stdout(stream("stdout", output)?).stderr(stream("stderr", error)?))
}

fn imports(session: &Rc<Session>, mut builder: IsolateBuilder, options: Js) -> Result<IsolateBuilder> {
    for (name, function) in entries(options, "imports")? {
        let signature = session.module.debug_info().function(&name).map(|declared| declared.signature);
        builder = builder.import_callback(&name, &kept::import(session, function, signature)?);
    }
    for (name, function) in entries(options, "packed")? {
        builder = builder.packed(&name, &kept::import(session, function, None)?);
    }
    Ok(builder)
}

fn text(options: Js, name: &str) -> Result<Option<String>> {
    options.option(name)?.map(Js::string).transpose()
}

fn texts(options: Js, name: &str) -> Result<Vec<String>> {
    options
        .option(name)?
        .map_or(Ok(Vec::new()), |list| list.elements()?.map(|element| element?.string()).collect())
}

fn entries<'a>(options: Js<'a>, name: &str) -> Result<Vec<(String, Js<'a>)>> {
    options.option(name)?.map_or(Ok(Vec::new()), |object| object.entries()?.collect())
}
