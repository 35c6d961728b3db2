//! Finds why a library aborted, in what it last wrote to its standard error.
//!
//! That is the one place where every runtime says it, however it was built: libc++abi for an uncaught
//! exception, Rust for a panic whether it unwinds or aborts, and the C library for an assertion.

use crate::text;

const MAX_LENGTH: usize = 4096;
/// What Rust adds when a panic reaches an `extern "C"` function, and when it has no more to say.
const RUST_SEQUEL: &str = "panic in a function that cannot unwind";
const RUST_ENDINGS: [&str; 3] = ["\nnote: run with `RUST_BACKTRACE", "\nstack backtrace:", "\n\nthread '"];

/// Safe to print.
pub(crate) fn message(error_output: &[u8]) -> Option<String> {
    let output = String::from_utf8_lossy(error_output);
    let uncaught =
        || output.rsplit_once("terminating due to ").map(|(_, reason)| reason.trim_end().to_owned());
    let last_line = || output.lines().map(str::trim).rfind(|line| !line.is_empty()).map(str::to_owned);
    let message = uncaught().or_else(|| rust_panic(&output)).or_else(last_line)?;
    Some(text::printable(&message[..message.floor_char_boundary(MAX_LENGTH)]))
}

fn rust_panic(output: &str) -> Option<String> {
    let mut panics = output.rmatch_indices("panicked at ").map(|(start, _)| &output[start..]);
    let (place, rest) =
        panics.find_map(|panic| panic.split_once('\n').filter(|(_, rest)| !rest.starts_with(RUST_SEQUEL)))?;
    let end = RUST_ENDINGS.iter().filter_map(|ending| rest.find(ending)).min().unwrap_or(rest.len());
    Some(format!("{place} {}", rest[..end].trim_end()))
}
