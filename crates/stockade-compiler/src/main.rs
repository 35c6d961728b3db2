//! Turns bitcode into an image. Stockade runs this as a child process, and trusts none of its output.
//!
//! The phases, in order, are [`input`], [`prepare`], [`optimise`], [`generate`] (which runs [`lower`]
//! and [`confine`] on each piece) and [`link`]. A refusal is a message on stderr and status 1.

mod arguments;
mod check;
mod confine;
mod debug;
mod generate;
mod input;
mod link;
mod llvm;
mod lower;
mod optimise;
mod prepare;
mod processor;
mod signatures;

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context as _, Result};
use stockade_image::{Checks, Image, Kind, Recipe};

use arguments::{Arguments, Product};
use processor::Processor;

/// LLVM recurses over the input, as deeply as the input nests.
const STACK_SIZE: usize = 256 << 20;

fn main() -> ExitCode {
    let worker = std::thread::Builder::new().stack_size(STACK_SIZE).spawn(run);
    match worker.map(|worker| worker.join()) {
        Ok(Ok(Ok(()))) => return ExitCode::SUCCESS,
        Ok(Ok(Err(error))) => eprintln!("{error:#}"),
        Ok(Err(panic)) => std::panic::resume_unwind(panic),
        Err(error) => eprintln!("cannot start a thread: {error}"),
    }
    ExitCode::FAILURE
}

fn run() -> Result<()> {
    let arguments = Arguments::parse()?;
    llvm::initialise();
    let processor = Processor::named(&arguments.processor)?;
    let library = || compile_library(&arguments.inputs, &processor, arguments.is_checked);
    let bytes = match arguments.product {
        Product::Image { sysroot, recipe, imports } => {
            build_image(&arguments.inputs, &processor, &sysroot, recipe, imports)?.to_bytes()
        }
        Product::SysrootObject => generate::assemble(&library()?)?,
        Product::Assembly => library()?.into_bytes(),
    };
    std::fs::write(&arguments.output, bytes)
        .with_context(|| format!("cannot write {}", arguments.output.display()))
}

fn build_image(
    inputs: &input::Inputs,
    processor: &Processor,
    sysroot: &Path,
    mut recipe: Recipe,
    imports: Vec<String>,
) -> Result<Image> {
    let main = recipe.entry_function.as_deref().unwrap_or("main");
    let wanted = (recipe.kind == Kind::Program).then_some(main);
    let merged = input::merge(inputs, wanted)?;
    let module = &merged.module;
    check::agree(module, &mut recipe);
    recipe.bitcode = module.to_bitcode();

    let is_checked = recipe.checks != Checks::None;

    let sysroot_files = link::read_sysroot(sysroot, processor, is_checked)?;
    let sysroot = link::Sysroot::index(&sysroot_files)?;
    let named_by_assembly = prepare::prepare(module, processor)?;
    let signatures = (recipe.kind == Kind::Library).then(|| signatures::of_module(module));
    let mut interface = optimise::internalise(module, &recipe, &sysroot, &named_by_assembly)?;
    interface.imports = imports;
    if is_checked {
        check::before_optimising(module, processor, &recipe)?;
    }
    optimise::optimise(module, processor, recipe.optimisation_level, merged.is_optimised && !is_checked)?;
    if is_checked {
        check::after_optimising(module, processor, &recipe, &mut interface)?;
    }

    let debug_map = recipe.is_for_debugging.then(|| debug::instrument(module, &mut interface)).transpose()?;
    let objects = generate::generate_in_pieces(module, processor, recipe.optimisation_level)?;
    let mut image =
        link::link(&objects, sysroot, &interface, recipe.kind).map_err(|error| merged.explain(error))?;
    link::check(&image)?;
    image.processor = processor.name.clone();
    image.required_features = processor.features.clone();
    signatures::record(signatures.unwrap_or_default(), &mut image);
    debug_map.inspect(|map| map.add_to(&mut image));
    image.recipe = recipe;
    Ok(image)
}

/// Returns confined assembly in which every symbol keeps its linkage.
fn compile_library(inputs: &input::Inputs, processor: &Processor, is_checked: bool) -> Result<String> {
    const LEVEL: u8 = 2;
    let merged = input::merge(inputs, None)?;
    prepare::prepare(&merged.module, processor)?;
    if is_checked {
        check::exempt_overreading_functions(&merged.module);
    }
    optimise::optimise(&merged.module, processor, LEVEL, merged.is_optimised)?;
    if is_checked {
        check::instrument_library(&merged.module, processor, LEVEL)?;
    }
    generate::generate_whole(&merged.module, processor, LEVEL)
}
