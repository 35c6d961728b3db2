//! Builds the guest's headers and libraries from pinned sources and `guest/`.
//!
//! Every step is keyed by the content of its inputs, so a second run redoes only what changed.

mod bitcode;
mod files;
mod guest;
mod headers;
mod objects;
mod options;
mod recipe;
mod sources;

use std::fs::{self, File};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};

use files::{Key, Stamp};
use guest::GuestTree;
use options::Options;
use sources::Sources;

fn main() -> ExitCode {
    match Options::from_arguments().and_then(|options| build(&options)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("stockade-sysroot: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn build(options: &Options) -> Result<()> {
    fs::create_dir_all(&options.work).with_context(|| format!("cannot create {}", options.work.display()))?;
    let lock = File::create(options.work.join("lock"))?;
    lock.lock()?;

    let guest = GuestTree::read(&options.guest)?;
    let clang = Key::of(files::run(Command::new(options.llvm.join("clang")).arg("--version"))?);
    let compiler = (!options.bitcode_only).then(|| Key::of_file(&options.compiler)).transpose()?;
    let recipe = Key::of_file(&std::env::current_exe()?)?;
    let inputs = format!("{options:?} {} {clang} {compiler:?} {recipe}", guest.key());
    // With the names of the products, so that a run replaces those that were deleted.
    let everything = || Key::of(format!("{inputs} {:?}", files::list(&options.output).ok()));
    let stamp = Stamp::beside(&options.work.join("inputs"));
    if stamp.holds(everything()) {
        return Ok(());
    }
    stamp.clear()?;

    let sources = Sources::fetch(&options.work)?;
    sources.install_licences(&options.output)?;
    let headers = headers::install(&sources, &guest, &options.output)?;
    let all_objects = recipe::objects(options, &sources, &guest)?;
    let wanted: Vec<_> = all_objects.iter().filter(|object| options.wants(&object.name)).collect();
    let tools = Key::of(format!("{clang} {} {}", sources.key, headers::configuration_key()));
    let compiled = bitcode::compile(options, &guest, tools, &wanted);
    let Some(compiler) = compiler else { return compiled };

    let linked = objects::link(options, compiler, &wanted);
    let libraries = objects::prune_and_hash(&options.output, &all_objects)?;
    let id = Key::of(format!("{headers} {libraries}"));
    files::write_atomically(&options.output.join("id"), format!("{id}\n"))?;
    compiled.and(linked)?;
    stamp.record(everything())
}
