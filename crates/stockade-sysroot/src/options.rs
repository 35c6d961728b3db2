//! The command line.

use std::path::{PathBuf, absolute};

use anyhow::Result;
use lexopt::prelude::*;

const USAGE: &str = "\
Usage: stockade-sysroot [OPTIONS]

  --llvm DIR       the folder that holds clang and opt [/usr/lib/llvm-22/bin]
  --compiler PATH  stockade-compiler [target/lib/stockade/stockade-compiler]
  --guest DIR      our sources for the guest [guest]
  --work DIR       where downloads and bitcode are kept [target/sysroot-work]
  -o DIR           the sysroot [target/lib/stockade/sysroot]
  --only PREFIX    build only the objects whose name starts so, such as c/stdio; may be repeated
  --bitcode-only   stop before machine code
";

/// Where things are, and what to build. All paths are absolute.
#[derive(Debug)]
pub struct Options {
    pub llvm: PathBuf,
    pub compiler: PathBuf,
    pub guest: PathBuf,
    pub work: PathBuf,
    pub output: PathBuf,
    pub bitcode_only: bool,
    only: Vec<String>,
}

impl Options {
    pub fn from_arguments() -> Result<Self> {
        let mut options = Self {
            llvm: "/usr/lib/llvm-22/bin".into(),
            compiler: absolute("target/lib/stockade/stockade-compiler")?,
            guest: absolute("guest")?,
            work: absolute("target/sysroot-work")?,
            output: absolute("target/lib/stockade/sysroot")?,
            bitcode_only: false,
            only: Vec::new(),
        };
        let mut parser = lexopt::Parser::from_env();
        while let Some(argument) = parser.next()? {
            match argument {
                Long("llvm") => options.llvm = absolute(parser.value()?)?,
                Long("compiler") => options.compiler = absolute(parser.value()?)?,
                Long("guest") => options.guest = absolute(parser.value()?)?,
                Long("work") => options.work = absolute(parser.value()?)?,
                Short('o') => options.output = absolute(parser.value()?)?,
                Long("only") => options.only.push(parser.value()?.string()?),
                Long("bitcode-only") => options.bitcode_only = true,
                Short('h') | Long("help") => {
                    print!("{USAGE}");
                    std::process::exit(0);
                }
                _ => anyhow::bail!("{}\n\n{USAGE}", argument.unexpected()),
            }
        }
        Ok(options)
    }

    /// Whether this run builds the object called `name`.
    pub fn wants(&self, name: &str) -> bool {
        self.only.is_empty() || self.only.iter().any(|prefix| name.starts_with(prefix))
    }
}
