//! All that decides an image besides its inputs.

use std::ffi::OsString;

use stockade_image::{Checks, Kind};

/// How to compile and link.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Options {
    /// 0 to 3.
    pub optimisation_level: u8,
    /// Whether the level also applies to bitcode from `clang -O0`, which asks not to be optimised.
    pub overrides_optnone: bool,
    /// The processor by LLVM's name, or [`Options::THIS_PROCESSOR`].
    pub processor: String,
    /// For clang, in order.
    pub flags: Vec<OsString>,
    /// For rustc.
    pub edition: String,
    /// Whether to make a debug image, which needs an optimisation level of 0.
    pub is_for_debugging: bool,
    /// What the guest checks of itself.
    pub checks: Checks,
    /// Program or library.
    pub kind: Kind,
    /// The only symbols that a library exports; empty for all visible ones.
    pub exports: Vec<String>,
    /// Functions that the host supplies, even to a program, and even if the sysroot has them.
    pub imports: Vec<String>,
    /// The function that runs in place of `main`.
    pub entry_function: Option<String>,
}

impl Options {
    /// The name that clang, rustc and the compiler all have for the processor they run on.
    pub const THIS_PROCESSOR: &str = "native";

    /// Whether sources get the debug information that a host needs to convert values.
    pub(crate) fn describes_types(&self) -> bool {
        self.is_for_debugging || (self.kind == Kind::Library && !self.flags.iter().any(|flag| flag == "-g0"))
    }

    pub(crate) fn is_checked(&self) -> bool {
        self.checks != Checks::None
    }

    /// Whether the image starts at a function called `main`.
    pub(crate) fn uses_main(&self) -> bool {
        self.kind == Kind::Program && self.entry_function.is_none()
    }
}

impl Default for Options {
    fn default() -> Self {
        Self {
            optimisation_level: 2,
            overrides_optnone: false,
            processor: Self::THIS_PROCESSOR.into(),
            flags: Vec::new(),
            edition: "2024".into(),
            is_for_debugging: false,
            checks: Checks::None,
            kind: Kind::Program,
            exports: Vec::new(),
            imports: Vec::new(),
            entry_function: None,
        }
    }
}
