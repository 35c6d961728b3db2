//! Writes files whole or not at all.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::installation::own_executable;
use crate::{Error, Language, Result};

/// Marks the files and folders that are only needed while a build lasts.
pub(crate) const TEMPORARY_PREFIX: &str = ".stockade-temporary-";

/// Puts an image at `path`. A failure leaves what was there.
pub fn write_image(path: &Path, image: &[u8]) -> Result<()> {
    write_output(path, image, 0o666)
}

/// Puts an image at `path` behind a `#!` line, so that the kernel can execute it.
pub(crate) fn write_executable_image(path: &Path, image: &[u8]) -> Result<()> {
    write_output(path, &[&interpreter_line(&own_executable()?), image].concat(), 0o777)
}

pub(crate) fn write_output(path: &Path, bytes: &[u8], mode: u32) -> Result<()> {
    if Language::of_name(path).is_some() {
        return Err(Error::Usage(format!("{} is a name for source; give -o another", path.display())));
    }
    match fs::metadata(path) {
        // A rename would replace /dev/null itself.
        Ok(existing) if !existing.is_file() => fs::write(path, bytes),
        Ok(_) => fs::canonicalize(path).and_then(|target| replace(&target, &[bytes], mode)),
        Err(_) => replace(path, &[bytes], mode),
    }
    .map_err(Error::file("write", path))
}

/// Gives `path` the concatenated `parts` in one step. The umask applies to `mode`.
pub(crate) fn replace(path: &Path, parts: &[&[u8]], mode: u32) -> io::Result<()> {
    let mut file = tempfile::Builder::new()
        .prefix(TEMPORARY_PREFIX)
        .permissions(Permissions::from_mode(mode))
        .tempfile_in(path.parent().unwrap_or(path))
        // The user has never heard of the temporary name that this error quotes.
        .map_err(|error| io::Error::from(error.kind()))?;
    parts.iter().try_for_each(|part| file.as_file_mut().write_all(part))?;
    file.persist(path)?;
    Ok(())
}

fn interpreter_line(executable: &Path) -> Vec<u8> {
    let path = executable.as_os_str().as_bytes();
    if !path.iter().any(u8::is_ascii_whitespace) {
        return [b"#!", path, b" exec\n"].concat();
    }
    // The kernel ends the interpreter's path at the first space, but `env` understands quotes.
    let escaped =
        path.iter().flat_map(|&byte| b"\\'".contains(&byte).then_some(b'\\').into_iter().chain([byte]));
    [b"#!/usr/bin/env -S '", &escaped.collect::<Vec<_>>()[..], b"' exec\n"].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_an_interpreter_only_when_it_must() {
        assert_eq!(interpreter_line("/opt/stockade".as_ref()), b"#!/opt/stockade exec\n");
        assert_eq!(
            interpreter_line("/Jo's tools/stockade".as_ref()),
            b"#!/usr/bin/env -S '/Jo\\'s tools/stockade' exec\n"
        );
    }
}
