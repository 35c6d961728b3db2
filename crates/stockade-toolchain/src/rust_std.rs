//! Rust's standard library, for bitcode that rustc wrote without it.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use crate::installation::joined;
use crate::{Input, Installation, Result, archive, frontend, process};

/// For the case that the installed library does not define what the bitcode needs.
pub(crate) const ADVICE: &str = "if this is from another Rust crate or another rustc than the installed one, \
    run the source, use `stockade cargo`, or put everything into the bitcode: \
    `CARGO_PROFILE_RELEASE_LTO=fat cargo rustc --release -- --emit=llvm-bc=app.bc`";

/// Whether the compiler's `refusal` may be for want of it.
pub(crate) fn may_be_missing(refusal: &str, bitcode: &[u8]) -> bool {
    let names = |prefix: &[u8]| bitcode.windows(prefix.len()).any(|window| window == prefix);
    refusal.contains("undefined symbol") && (names(b"_RNv") || names(b"rust_eh_personality"))
}

/// The installed rustc's, as an archive whose members carry bitcode.
pub(crate) fn archive(installation: &Installation, scratch: &Path) -> Result<Input> {
    let path = scratch.join("std.a");
    let mut command = process::isolated_command(&frontend::real_rustc(installation)?, scratch);
    command.args(["--crate-type=staticlib", "-Clinker-plugin-lto", "-"]).arg(joined("-o", &path));
    let output = process::run(&mut command)?;
    if !output.status.success() {
        return Err(process::crash("rustc", "an empty library".into(), &output));
    }
    let library = Input::read(&path, None)?;
    // The sysroot has the builtins.
    let is_wanted = |name: &[u8]| name.ends_with(b".rcgu.o") && !name.starts_with(b"compiler_builtins");
    let members = archive::members(&library)?.into_iter().filter(|(name, _)| is_wanted(name.as_bytes()));
    Ok(Input::compiled("Rust's std".into(), archive::pack(members)))
}
