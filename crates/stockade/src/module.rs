//! Verified code, ready to run.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use stockade_vm::LoadError;

use crate::{Compiler, Error, Image, Result, image, text};

/// An image that has been verified and mapped. A clone shares the code, as do all its isolates.
#[derive(Clone)]
pub struct Module {
    pub(crate) inner: Arc<stockade_vm::Module>,
}

impl Module {
    /// Loads an image. Source or bitcode is compiled first, as a default [`Compiler`] would.
    ///
    /// ```
    /// let module = stockade::Module::load("examples/guests/count.c")?;
    /// assert_eq!(stockade::Isolate::builder(&module).build()?.run(&["count"])?, 0);
    /// # Ok::<(), stockade::Error>(())
    /// ```
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::new(Compiler::new().file(path)?.compile_if_needed()?)
    }

    /// Verifies `image`, and checks that this processor can run it.
    ///
    /// ```
    /// let image = stockade::Compiler::new().file("examples/guests/count.c")?.flag("-Wall").compile()?;
    /// let module = stockade::Module::new(image)?;
    /// # Ok::<(), stockade::Error>(())
    /// ```
    pub fn new(image: Image) -> Result<Self> {
        let Image { name, contents } = image;
        match stockade_vm::Module::new(contents) {
            Ok(inner) => Ok(Self { inner }),
            Err(LoadError::Rejected { function, rejection }) => {
                Err(image::rejected(&name, function.as_deref().map(text::function_name), &rejection))
            }
            Err(cause) => Err(Error::new(Error::Load, format!("{}: {cause}", name.display()))),
        }
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Module").finish_non_exhaustive()
    }
}
