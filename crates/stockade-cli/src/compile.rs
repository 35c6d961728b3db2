//! `stockade build`, and the compiling half of `stockade run`.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use stockade::{Compiler, Image, Language, Result};

use crate::arguments::{Build, Compiling};
use crate::progress::Progress;

pub fn build(Build { output, inputs, library, export, compiling }: Build) -> Result<()> {
    let identity = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
    if let Some(existing) = identity(&output)
        && inputs.iter().chain(&compiling.extra_module).any(|input| identity(input) == Some(existing))
        && Image::read(&output).is_err()
    {
        return Err(crate::failure(format!("{} is also an input; give -o another name", output.display())));
    }
    let progress = Progress::default();
    let compiler = export.into_iter().fold(compiler(&inputs, compiling, &progress)?, Compiler::export);
    let image = if library { compiler.as_library() } else { compiler }.compile()?;
    drop(progress);
    image.write(output)
}

/// Reads all the inputs that the command line names.
pub fn compiler<'a>(inputs: &[PathBuf], options: Compiling, progress: &'a Progress) -> Result<Compiler<'a>> {
    let language = options.language.map(Language::from);
    let mut compiler = Compiler::new().on_event(|event| progress.report(event));
    for input in inputs {
        compiler = if input == "-" {
            compiler.stream("standard input", std::io::stdin().lock(), language)?
        } else {
            compiler.file_in(input, language)?
        };
    }
    for module in &options.extra_module {
        compiler = compiler.file(module)?;
    }
    // `-l:FILE` is one name.
    let libraries = options
        .lib
        .iter()
        .flat_map(|list| list.splitn(if list.starts_with(':') { 1 } else { usize::MAX }, ':'));
    for library in libraries {
        let folders = &options.library_folders;
        compiler = if library.contains('/') || (library.contains('.') && Path::new(library).is_file()) {
            compiler.file(library)?
        } else if folders.iter().any(|folder| folder.join(library).is_file()) && library.contains('.') {
            compiler.library(&format!(":{library}"), folders)?
        } else {
            compiler.library(library, folders)?
        };
    }
    compiler = options.clang_flags.into_iter().fold(compiler, Compiler::flag);
    compiler = options.optimisation_level.into_iter().fold(compiler, Compiler::optimisation_level);
    compiler = compiler.checks(stockade::Checks::of(options.checked, options.leaks));
    compiler = options.import.into_iter().fold(compiler, Compiler::import);
    compiler = if options.debug { compiler.for_debugging() } else { compiler };
    compiler = options.cpu.into_iter().fold(compiler, Compiler::processor);
    compiler = options.edition.into_iter().fold(compiler, Compiler::edition);
    Ok(options.entry_function.into_iter().fold(compiler, Compiler::entry_function))
}
