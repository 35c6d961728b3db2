//! `stockade call` and `stockade bindgen`, which work on a library's exports.

use std::path::Path;
use std::process::ExitCode;

use stockade::{Error, Isolate, Module, Result, Value};

use crate::arguments::{Bindgen, Call, Compiling};
use crate::literal::Argument;
use crate::progress::Progress;
use crate::{compile, failure, print_with, run};

pub fn call(options: Call) -> Result<ExitCode> {
    let reporter = crate::crash::Reporter::new(&options.grants)?;
    reporter.finish(call_export(options))
}

fn call_export(Call { image, function, arguments, grants, mut compiling }: Call) -> Result<ExitCode> {
    compiling.import.extend(grants.allow_native.iter().map(|grant| grant.name().to_owned()));
    let module = library(&image, compiling)?;
    let _profiling = crate::profiling::start(&module, &grants)?;
    let mut isolate = run::grant(Isolate::builder(&module), &grants).build()?;
    let mut arguments: Vec<_> = arguments.into_iter().map(|text| Argument::new(&module, text)).collect();
    let result = match (module.function(&function), isolate.packed(&function), module.global(&function)) {
        (Ok(function), ..) => function.call(&mut isolate, &mut arguments[..]),
        (_, Some(packed), _) => packed.call(&mut isolate, &mut arguments[..]),
        (_, _, Ok(variable)) if arguments.is_empty() => variable.read(&isolate),
        (Err(error), ..) => Err(error),
    };
    let result = match result {
        Err(Error::Exited(status)) => return Ok(status.into()),
        // A string that the caller is to free.
        Ok(Value::Pointer(pointer)) if pointer.target().debug_info().is_text(pointer.target().id()) => {
            pointer.text(&isolate).map_or(pointer.into(), Value::Text)
        }
        other => other?,
    };
    let status = print_with(|output| {
        match &result {
            Value::Void => {}
            Value::Text(text) => writeln!(output, "{}", stockade::text::printable(text))?,
            other => writeln!(output, "{other}")?,
        }
        let changed = arguments
            .iter()
            .zip(1..)
            .filter_map(|(argument, position)| Some((position, argument.changed()?)));
        changed.into_iter().try_for_each(|(position, value)| writeln!(output, "argument {position}: {value}"))
    })?;
    isolate.close().map(|()| status)
}

pub fn bindgen(Bindgen { image, output, python, compiling }: Bindgen) -> Result<ExitCode> {
    let is_python = python
        || output.as_ref().and_then(|path| path.extension()).is_some_and(|it| it == "pyi" || it == "py");
    let write = if is_python { stockade::bindgen::python } else { stockade::bindgen::rust };
    let source = write(&library(&image, compiling)?);
    match output {
        None => print_with(|output| output.write_all(source.as_bytes())),
        Some(path)
            if path
                .canonicalize()
                .is_ok_and(|path| image.canonicalize().is_ok_and(|image| image == path)) =>
        {
            Err(failure(format!("{} is also the input; give -o another name", path.display())))
        }
        Some(path) => match std::fs::write(&path, source) {
            Ok(()) => Ok(ExitCode::SUCCESS),
            Err(cause) => Err(failure(format!("cannot write {}: {cause}", path.display()))),
        },
    }
}

fn library(path: &Path, compiling: Compiling) -> Result<Module> {
    let progress = Progress::default();
    Module::new(compile::compiler(&[path.into()], compiling, &progress)?.as_library().compile_if_needed()?)
}
