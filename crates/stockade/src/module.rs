//! Verified code, ready to run.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;
use std::sync::{Arc, OnceLock, RwLock};

use rustc_hash::FxHashMap;
use stockade_image::{Callee, ExportTarget, Gate, GateIndex, Kind, Signature};
use stockade_inspect::DebugInfo;
use stockade_vm::LoadError;

use crate::builder::Binding;
use crate::context::Target;
use crate::{Compiler, Error, Image, Measurement, Pointer, Result, image, services, text};

/// An image that has been verified and mapped. A clone shares the code, as do all its isolates.
#[derive(Clone)]
pub struct Module {
    pub(crate) inner: Arc<stockade_vm::Module>,
    pub(crate) facts: Arc<Facts>,
    pub(crate) sources: Arc<stockade_inspect::report::Sources>,
}

/// What is worked out once for all isolates of a module.
pub(crate) struct Facts {
    imports: BTreeMap<String, GateIndex>,
    pub default_bindings: Vec<Binding>,
    /// Of the functions that have been checked. `None` if the image does not say.
    pub signatures: RwLock<FxHashMap<Callee, Option<Signature>>>,
    /// Where a checked guest has its table of bounds.
    pub bounds: Option<u64>,
    debug_info: OnceLock<Arc<DebugInfo>>,
    measurement: OnceLock<Measurement>,
}

impl Module {
    /// Loads an image. Source or bitcode is compiled first, to a library if it has no `main`.
    ///
    /// ```
    /// let module = stockade::Module::load("examples/guests/count.c")?;
    /// assert_eq!(stockade::Isolate::builder(&module).build()?.run(&["count"])?, 0);
    /// # Ok::<(), stockade::Error>(())
    /// ```
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::new(Compiler::new().file(path)?.as_library_without_main().compile_if_needed()?)
    }

    /// Like [`Module::load`], but refuses all code except that with the given [`Measurement`].
    pub fn load_measured(path: impl AsRef<Path>, expected: &Measurement) -> Result<Self> {
        Self::new_measured(
            Compiler::new().file(path)?.as_library_without_main().compile_if_needed()?,
            expected,
        )
    }

    /// Like [`Module::new`], but refuses all code except that with the given [`Measurement`].
    pub fn new_measured(image: Image, expected: &Measurement) -> Result<Self> {
        match image.measurement() {
            found if found == *expected => Self::new(image),
            found => Err(Error::new(
                Error::Load,
                format!(
                    "{} measures {found}, and not {expected}; get the image that you trust, or trust this one",
                    image.name.display()
                ),
            )),
        }
    }

    /// Verifies `image`, and checks that this processor can run it.
    ///
    /// ```
    /// let image = stockade::Compiler::new().file("examples/guests/count.c")?.flag("-Wall").compile()?;
    /// let module = stockade::Module::new(image)?;
    /// # Ok::<(), stockade::Error>(())
    /// ```
    pub fn new(image: Image) -> Result<Self> {
        let Image { name, mut contents, sources } = image;
        // Only a rebuild needs it, and it can be half of the image.
        contents.recipe.bitcode = Vec::new();
        match stockade_vm::Module::new(contents) {
            Ok(inner) => {
                let module = Self { facts: Arc::new(Facts::new(&inner)), inner, sources };
                crate::profiler::watch_module(&module).map(|()| module)
            }
            Err(LoadError::Rejected { function, rejection }) => {
                Err(image::rejected(&name, function.as_deref().map(text::function_name), &rejection))
            }
            Err(cause) => Err(Error::new(Error::Load, format!("{}: {cause}", name.display()))),
        }
    }

    /// Whether it has exports and imports instead of `main`.
    ///
    /// ```
    /// let module = stockade::Module::load("examples/guests/ticker.c")?;
    /// assert!(module.is_library());
    /// assert!(module.exports().eq(["add", "tick_twice"]));
    /// assert!(module.imports().eq(["tick"]));
    /// # Ok::<(), stockade::Error>(())
    /// ```
    pub fn is_library(&self) -> bool {
        self.inner.image().recipe.kind == Kind::Library
    }

    /// Whether a debugger can stop it.
    pub fn is_for_debugging(&self) -> bool {
        self.inner.image().recipe.is_for_debugging
    }

    /// The symbols of a library's functions and variables. They are the guest's text; see [`text`].
    pub fn exports(&self) -> impl Iterator<Item = &str> {
        self.inner.image().exports.iter().map(|export| export.name.as_str())
    }

    /// The symbols of the functions that its host must supply. They are the guest's text; see [`text`].
    pub fn imports(&self) -> impl Iterator<Item = &str> {
        self.facts.imports.keys().map(String::as_str)
    }

    /// It is computed at the first call. See [`Measurement`].
    pub fn measurement(&self) -> Measurement {
        *self.facts.measurement.get_or_init(|| Measurement::of(self.inner.image(), self.inner.code()))
    }

    /// Its types, signatures and lines, which are read on first use.
    pub fn debug_info(&self) -> &Arc<DebugInfo> {
        self.facts.debug_info.get_or_init(|| Arc::new(DebugInfo::new(self.inner.image(), self.inner.code())))
    }

    pub(crate) fn exported_function(&self, name: &str) -> Result<Target> {
        let problem = match self.find_export(name) {
            Some(ExportTarget::Function(function)) => {
                return Target::new(self, Callee::Function(function));
            }
            Some(ExportTarget::Variable { .. }) => "it is a variable".into(),
            None if !self.is_library() => "the module is a program; build it with --library".into(),
            None => match self
                .exports()
                .find(|symbol| text::function_name(symbol).split('(').next() == Some(name))
            {
                Some(symbol) => format!("its symbol is `{symbol}`; use that, or declare it extern \"C\""),
                None => "it must be visible, not static or inline; `stockade inspect` lists the exports"
                    .to_owned(),
            },
        };
        Err(Error::new(Error::Signature, format!("the guest exports no function `{name}`: {problem}")))
    }

    /// With its size.
    pub(crate) fn exported_variable(&self, name: &str) -> Option<(Pointer, u32)> {
        match self.find_export(name)? {
            ExportTarget::Variable { address, size } => Some((Pointer(address.0.into()), size)),
            ExportTarget::Function(_) => None,
        }
    }

    /// One of the runtime's own functions in a library.
    pub(crate) fn entry(&self, name: &str) -> Result<Target> {
        let missing = || Error::Host("this needs a library; build the guest with --library".into());
        Target::new(self, self.inner.entry(name).ok_or_else(missing)?)
    }

    pub(crate) fn import_gate(&self, name: &str) -> Option<GateIndex> {
        self.facts.imports.get(name).copied()
    }

    pub(crate) fn default_bindings(&self) -> &[Binding] {
        &self.facts.default_bindings
    }

    fn find_export(&self, name: &str) -> Option<ExportTarget> {
        let exports = &self.inner.image().exports;
        exports
            .binary_search_by(|export| export.name.as_str().cmp(name))
            .ok()
            .map(|index| exports[index].target)
    }
}

impl Facts {
    fn new(module: &stockade_vm::Module) -> Self {
        let mut imports = BTreeMap::new();
        let bind = |(gate, index): (&Gate, u32)| match gate {
            Gate::Service(name) => services::service(name).map_or(Binding::Linux, Binding::Service),
            Gate::Import(name) => {
                imports.insert(name.clone(), GateIndex(index));
                Binding::Missing
            }
        };
        Self {
            default_bindings: module.code().gates.iter().zip(0..).map(bind).collect(),
            imports,
            signatures: RwLock::default(),
            bounds: crate::checked::find_bounds(module.image()),
            debug_info: OnceLock::new(),
            measurement: OnceLock::new(),
        }
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Module").finish_non_exhaustive()
    }
}
