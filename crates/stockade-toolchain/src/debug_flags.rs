//! The least debug information that a crash report needs.
//!
//! Lines cost little compile time, and types cost more. A report needs the types of thread-locals only.

use crate::{Input, Options};

/// The second flag adds mangled names, without which an inlined function lacks its scope.
const LINES: &[&str] = &["-gline-tables-only", "-fdebug-info-for-profiling"];
const TYPES: &[&str] = &["-g", "-mllvm", KEEP_VARIABLES];
/// That pass would remove, split or shrink a static thread-local. It runs again at link time, when the
/// compiler has protected them.
const KEEP_VARIABLES: &str = "-opt-disable=globalopt";

/// Bitcode spells this name in full if it uses a thread-local.
const THREAD_LOCAL_INTRINSIC: &[u8] = b"llvm.threadlocal.address";
/// In lower case, so that macros with such names count too.
const THREAD_LOCAL_KEYWORDS: [&str; 2] = ["thread_local", "__thread"];

/// The flags for clang's first try. The user or a library may have chosen the debug information.
pub(crate) fn guess(options: &Options, source: &Input) -> &'static [&'static str] {
    let is_chosen = options.flags.iter().any(|flag| {
        flag.to_str().is_some_and(|flag| {
            matches!(
                flag.trim_end_matches(char::is_numeric),
                "-g" | "-ggdb" | "-gdwarf-" | "-gline-tables-only"
            )
        })
    });
    let text = String::from_utf8_lossy(&source.bytes).to_ascii_lowercase();
    let has_thread_locals = THREAD_LOCAL_KEYWORDS.iter().any(|keyword| text.contains(keyword));
    match (is_chosen || options.describes_types(), has_thread_locals) {
        (true, true) => &["-mllvm", KEEP_VARIABLES],
        (true, false) => &[],
        (false, true) => TYPES,
        (false, false) => LINES,
    }
}

/// clang describes an import only when it optimises, so an unoptimised library asks for that and no passes.
pub(crate) fn for_imports(options: &Options) -> &'static [&'static str] {
    const FLAGS: &[&str] =
        &["-O1", "-U__OPTIMIZE__", "-Xclang", "-disable-llvm-passes", "-Xclang", "-disable-lifetime-markers"];
    let is_library = options.kind == stockade_image::Kind::Library;
    if is_library && options.optimisation_level == 0 && options.describes_types() { FLAGS } else { &[] }
}

/// The flags for a second try, if a header hid a thread-local from the first.
pub(crate) fn correct(guess: &[&str], bitcode: &[u8]) -> Option<&'static [&'static str]> {
    let uses_thread_local =
        || bitcode.windows(THREAD_LOCAL_INTRINSIC.len()).any(|bytes| bytes == THREAD_LOCAL_INTRINSIC);
    (guess == LINES && uses_thread_local()).then_some(TYPES)
}
