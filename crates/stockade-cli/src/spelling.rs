//! Rewrites the flags that people bring from clang and `lli` into ones that clap can parse.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;

/// The hidden option that carries one argument for clang.
pub const CLANG_FLAG: &str = "clang-flag";

/// Flags for clang whose value is attached or follows.
const WITH_VALUE: [&str; 8] = ["-I", "-D", "-U", "-include", "-imacros", "-isystem", "-iquote", "-idirafter"];
/// How the other flags for clang begin.
const BEGINNINGS: &[&str] = &[
    "--embed-dir=",
    "--std=",
    "-W",
    "-ansi",
    "-f",
    "-g",
    "-m",
    "-no-pie",
    "-pedantic",
    "-pie",
    "-pipe",
    "-pthread",
    "-rdynamic",
    "-static",
    "-std=",
    "-stdlib=libc++",
    "-trigraphs",
    "-w",
];
/// Clang's other names for optimisation levels.
const LEVELS: [(&str, &str); 5] =
    [("-O", "-O1"), ("-Og", "-O1"), ("-Os", "-O2"), ("-Oz", "-O2"), ("-Ofast", "-O3")];

/// `arguments` follow the name of `command`. For `run`, all from the program onwards stays as it is.
pub fn normalise(command: &clap::Command, arguments: &[OsString]) -> Vec<OsString> {
    let option = |name: &str| {
        command.get_arguments().find(|option| {
            let aliases = option.get_all_aliases().unwrap_or_default();
            option.get_long() == Some(name) || aliases.contains(&name)
        })
    };
    if option(CLANG_FLAG).is_none() {
        return arguments.to_vec();
    }
    let mut words = Vec::new();
    let mut rest = arguments.iter();
    while let Some(argument) = rest.next() {
        let text = argument.to_string_lossy();
        let is_operand = !text.starts_with('-') || text == "-";
        if text == "--" || (is_operand && matches!(command.get_name(), "run" | "call" | "debug")) {
            words.push("--".into());
            words.extend(is_operand.then(|| argument.clone()));
            words.extend(rest.cloned());
            break;
        }
        let (name, has_value) = text.split_once('=').map_or((&*text, false), |(name, _)| (name, true));
        if is_operand {
            words.push(argument.clone());
        } else if let Some(option) = option(name.trim_start_matches('-')) {
            // LLVM's tools take long options after one dash.
            words.push(prefixed(if text.starts_with("--") { "" } else { "-" }, argument));
            if !has_value && option.get_action().takes_values() {
                words.extend(rest.next().cloned());
            }
        } else if let Some((_, level)) = LEVELS.iter().find(|(name, _)| text == *name) {
            words.extend([level.into(), for_clang(argument)]);
        } else if WITH_VALUE.contains(&&*text) {
            // Left alone without its value, so that clap reports it.
            words.extend(
                rest.next()
                    .map_or(vec![argument.clone()], |value| vec![for_clang(argument), for_clang(value)]),
            );
        } else if WITH_VALUE.iter().chain(BEGINNINGS).any(|beginning| text.starts_with(beginning)) {
            words.push(for_clang(argument));
        } else {
            words.push(argument.clone());
            if let [b'-', letter] = argument.as_bytes()
                && command.get_arguments().any(|option| option.get_short() == Some(char::from(*letter)))
            {
                words.extend(rest.next().cloned());
            }
        }
    }
    words
}

fn for_clang(argument: &OsString) -> OsString {
    prefixed(&format!("--{CLANG_FLAG}="), argument)
}

fn prefixed(prefix: &str, argument: &OsString) -> OsString {
    let mut word = OsString::from(prefix);
    word.push(argument);
    word
}
