//! The command line, which only Stockade's own tools write.

use std::path::PathBuf;

use anyhow::{Context as _, Result, bail, ensure};
use lexopt::prelude::*;
use stockade_image::{Checks, Kind, Recipe};

use crate::input::{Input, Inputs};

const USAGE: &str = "usage: stockade-compiler image -o FILE --sysroot FOLDER [--cpu NAME] [-O LEVEL] [--library] [--debug] \
                     [--override-optnone] [--checked|--leaks] [--export NAME]... [--import NAME]... [--entry-function NAME] [--label INDEX=TEXT]... INPUT...\n       \
                     stockade-compiler object|assembly -o FILE [--cpu NAME] [--checked] INPUT...";

pub struct Arguments {
    pub product: Product,
    pub output: PathBuf,
    pub processor: String,
    pub is_checked: bool,
    pub inputs: Inputs,
}

pub enum Product {
    /// The recipe has no bitcode yet.
    Image {
        sysroot: PathBuf,
        recipe: Recipe,
        /// Functions that the host supplies, even to a program, and even if the sysroot has them.
        imports: Vec<String>,
    },
    SysrootObject,
    /// The text of such an object, to see what the compiler makes of an input.
    Assembly,
}

impl Arguments {
    pub fn parse() -> Result<Self> {
        let mut parser = lexopt::Parser::from_env();
        let command = parser.value().context(USAGE)?.string()?;
        let mut recipe = Recipe { optimisation_level: 2, ..Recipe::default() };
        let (mut output, mut sysroot, mut processor) = (None, None, "native".to_owned());
        let (mut inputs, mut labels, mut overrides_optnone) = (Vec::new(), Vec::new(), false);
        let mut imports = Vec::new();
        while let Some(argument) = parser.next()? {
            match argument {
                Short('o') => output = Some(parser.value()?.into()),
                Short('O') => recipe.optimisation_level = parser.value()?.parse()?,
                Long("override-optnone") => overrides_optnone = true,
                Long("sysroot") => sysroot = Some(parser.value()?.into()),
                Long("cpu") => processor = parser.value()?.string()?,
                Long("debug") => recipe.is_for_debugging = true,
                Long("checked") => recipe.checks = Checks::Memory,
                Long("leaks") => recipe.checks = Checks::MemoryAndLeaks,
                Long("library") => recipe.kind = Kind::Library,
                Long("export") => recipe.exports.push(parser.value()?.string()?),
                Long("import") => imports.push(parser.value()?.string()?),
                Long("entry-function") => recipe.entry_function = Some(parser.value()?.string()?),
                Long("label") => labels.push(parser.value()?.to_string_lossy().into_owned()),
                Value(path) => {
                    inputs.push(Input { label: path.to_string_lossy().into_owned(), path: path.into() })
                }
                other => bail!("{}\n{USAGE}", other.unexpected()),
            }
        }
        for label in labels {
            let (index, text) = label.split_once('=').context(USAGE)?;
            inputs.get_mut(index.parse::<usize>()?).context(USAGE)?.label = text.to_owned();
        }
        ensure!(recipe.optimisation_level <= 3 && !inputs.is_empty(), USAGE);
        let is_checked = recipe.checks != Checks::None;
        let product = match command.as_str() {
            "image" => Product::Image { sysroot: sysroot.context(USAGE)?, recipe, imports },
            "object" => Product::SysrootObject,
            "assembly" => Product::Assembly,
            _ => bail!(USAGE),
        };
        let inputs = Inputs { files: inputs, overrides_optnone };
        Ok(Self { product, output: output.context(USAGE)?, processor, is_checked, inputs })
    }
}
