//! Compiles inputs that may be a program or a library.

use stockade_image::{Image, Kind};

use crate::{Cache, Error, Event, Input, Language, Options, Result, compile};

/// Like [`compile`], but makes a library if the inputs have no `main`.
pub fn compile_either_kind(
    inputs: &[Input],
    options: &Options,
    cache: &Cache,
    report: &(dyn Fn(Event) + Sync),
) -> Result<Vec<u8>> {
    if !options.uses_main() {
        return compile(inputs, options, cache, report);
    }
    let library = || compile(inputs, &Options { kind: Kind::Library, ..options.clone() }, cache, report);
    let program = || compile(inputs, options, cache, report);
    // Only the compiler knows, but the two kinds take other flags, so a good guess saves a whole compile.
    if inputs.iter().any(may_define_main) {
        return program().or_else(|error| if lacks_main(&error) { library() } else { Err(error) });
    }
    let image = library()?;
    let has_main = Image::from_bytes(&image).is_ok_and(|image| image.signatures.contains_key("main"));
    if has_main { program() } else { Ok(image) }
}

/// For source, whether it has `main(` after the word that a definition has before it.
fn may_define_main(input: &Input) -> bool {
    if input.language == Language::Llvm {
        return true;
    }
    let text = String::from_utf8_lossy(&input.bytes);
    text.match_indices("main").any(|(at, _)| {
        let (before, after) = (text[..at].trim_end(), text[at + "main".len()..].trim_start());
        after.starts_with('(') && ["int", "void", "auto", "fn"].iter().any(|word| before.ends_with(word))
    })
}

fn lacks_main(error: &Error) -> bool {
    match error {
        Error::Refused(message) => message.contains("undefined symbol `main`"),
        Error::Source { diagnostics, .. } => diagnostics.contains("error[E0601]"),
        _ => false,
    }
}
