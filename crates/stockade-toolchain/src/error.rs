//! Why there is no image.

use std::io;
use std::path::{Path, PathBuf};

/// The result of a step of the toolchain.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Each message names the file, the cause and the way out. It may quote the user's text unescaped.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages are the documentation")]
pub enum Error {
    #[error("cannot {action} {}: {cause}{}", path.display(), advice(cause))]
    File { action: &'static str, path: PathBuf, cause: io::Error },
    #[error("{} is empty; save, copy or build it again", .0.display())]
    Empty(PathBuf),
    #[error("{} is larger than the limit of {} MiB for one input", path.display(), limit >> 20)]
    TooLarge { path: PathBuf, limit: u64 },
    #[error(
        "{} is not bitcode, an archive or an image, and its name does not end in .c, .cpp, .rs or .ll; \
         if it is source, name its language with -x; if it was compiled, it is damaged: build it again",
        .0.display()
    )]
    UnknownFormat(PathBuf),
    #[error(
        "{} is assembly, which Stockade cannot confine; use the project's portable C instead \
         (its build usually has an option such as --disable-asm), or inline assembly",
        .0.display()
    )]
    Assembly(PathBuf),
    #[error("{}: {cause}", path.display())]
    Image { path: PathBuf, cause: stockade_image::ImageError },
    #[error("{} is a damaged archive ({cause}); build it again", path.display())]
    Archive { path: PathBuf, cause: object::Error },
    #[error(
        "cannot find -l{0} as bitcode; build the library with `stockade cc`, and name its folder with -L"
    )]
    LibraryNotFound(String),
    #[error(
        "cannot find lib/stockade, which holds the compiler and the sysroot, in any folder above {}; \
         set STOCKADE_HOME to that folder, or run `make install` in Stockade's source",
        .0.display()
    )]
    NotInstalled(PathBuf),
    #[error(
        "cannot build the compiler and the sysroot into {}; mend the cause, which is on standard error, and \
         try again, or set STOCKADE_HOME to the lib/stockade of a package",
        .0.display()
    )]
    ToolsNotBuilt(PathBuf),
    #[error(
        "{} is missing; install the package again, run `make build` in Stockade's source, or correct STOCKADE_HOME",
        .0.display()
    )]
    PartMissing(PathBuf),
    #[error("{name} is not installed; {remedy}")]
    ToolMissing { name: String, remedy: String },
    #[error("{tool} could not compile {input}:\n{diagnostics}")]
    Source { tool: &'static str, input: String, diagnostics: String },
    #[error("{0}")]
    Refused(String),
    #[error(
        "{tool} crashed on {input} ({status}); if the input is not damaged and memory did not run out, \
         try another -O level and report this as a bug{}{diagnostics}",
        if diagnostics.is_empty() { "" } else { "\n" }
    )]
    Crashed { tool: &'static str, input: String, status: std::process::ExitStatus, diagnostics: String },
    #[error("{0}")]
    Usage(String),
}

impl Error {
    /// For `map_err`: the failure to `action` the file at `path`.
    pub(crate) fn file<'a>(action: &'static str, path: &'a Path) -> impl FnOnce(io::Error) -> Self + 'a {
        move |cause| Self::File { action, path: path.to_owned(), cause }
    }
}

fn advice(cause: &io::Error) -> &'static str {
    match cause.kind() {
        io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => "; check the path",
        io::ErrorKind::IsADirectory => "; name a file, not a folder",
        io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem => "; check its permissions",
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => "; free some space",
        _ => "",
    }
}
