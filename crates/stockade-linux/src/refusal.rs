//! Remembers what a guest was refused, so that the user can be told which grant was missing.

use std::cmp::Reverse;
use std::fmt;
use std::net::SocketAddr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use crate::trace::{self, Escaped};
use crate::{Linux, lock};

const MOST_REMEMBERED: usize = 64;

/// No grant reaches these, so no hint helps.
const KERNEL_FOLDERS: [&str; 3] = ["/proc", "/sys", "/dev"];

/// Libraries try these unasked, and do without them.
const ROUTINE_PATHS: [&str; 9] = [
    "/etc/localtime",
    "/etc/zoneinfo",
    "/share/zoneinfo",
    "/usr/share/zoneinfo",
    "/usr/share/locale",
    "/etc/hosts",
    "/etc/resolv.conf",
    "/etc/services",
    "/etc/passwd",
];

/// Something that a guest asked for and was not granted. It displays as a one-line hint.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// A path outside every grant.
    Path(PathBuf),
    /// A change under a read-only grant.
    Change(PathBuf),
    /// An address that was not granted.
    Address(SocketAddr),
}

#[derive(Default)]
pub struct Refusals(Mutex<Vec<Refusal>>);

impl Linux {
    /// The refusal that most likely made the guest fail.
    pub fn refusal(&self) -> Option<Refusal> {
        let refusals = lock(&self.refusals.0).clone();
        // `realpath` and `mkdir -p` stop at the first missing part of a longer path.
        let is_a_step = |refusal: &Refusal| {
            let mut paths = refusals.iter().filter_map(Refusal::path);
            refusal.path().is_some_and(|step| paths.any(|path| path != step && path.starts_with(step)))
        };
        let grantable = refusals.iter().filter(|refusal| refusal.option().is_some());
        grantable.min_by_key(|refusal| (is_a_step(refusal), Reverse(refusal.weight()))).cloned()
    }

    pub(crate) fn refuse(&self, refusal: Refusal) {
        if self.policy.trace.is_some() {
            trace::note(&refusal);
        }
        let mut refusals = lock(&self.refusals.0);
        if !refusals.contains(&refusal) {
            // The latest always has a place, because a program often stops right after it.
            refusals.truncate(MOST_REMEMBERED - 1);
            refusals.push(refusal);
        }
    }
}

impl Refusal {
    /// The option that would have granted it, ready to paste into a shell.
    pub(crate) fn option(&self) -> Option<String> {
        match self {
            Self::Address(address) if address.port() == 0 => Some(format!("--net {}", address.ip())),
            Self::Address(address) => Some(format!("--net {address}")),
            Self::Path(path) if KERNEL_FOLDERS.iter().any(|folder| path.starts_with(folder)) => None,
            Self::Path(path) | Self::Change(path) => {
                let folder = path.parent().filter(|_| !path.is_dir()).unwrap_or(path);
                // A read-only folder that the host lacks was granted under another name.
                let host = if matches!(self, Self::Change(_)) && !folder.exists() { "HOST::" } else { "" };
                Some(format!("--dir {host}{}", shell_word(folder)))
            }
        }
    }

    fn path(&self) -> Option<&Path> {
        match self {
            Self::Path(path) | Self::Change(path) => Some(path),
            Self::Address(_) => None,
        }
    }

    fn weight(&self) -> u8 {
        let is_hidden = |path: &Path| path.file_name().is_some_and(|name| name.as_bytes().starts_with(b"."));
        match self {
            Self::Path(path) if ROUTINE_PATHS.iter().any(|routine| path.starts_with(routine)) => 0,
            Self::Path(path) if is_hidden(path) => 1,
            Self::Path(path) if !path.exists() => 2,
            _ => 3,
        }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Path(path) => write!(formatter, "the guest was refused {}", shell_word(path))?,
            Self::Change(path) => write!(formatter, "the guest may only read {}", shell_word(path))?,
            Self::Address(address) => write!(formatter, "the guest was refused the address {address}")?,
        }
        self.option().map_or(Ok(()), |option| write!(formatter, "; grant it with {option}"))
    }
}

/// The guest chose this path, so it must stay one harmless word on a terminal and in a shell.
fn shell_word(path: &Path) -> String {
    let text = Escaped(path.as_os_str().as_bytes()).to_string();
    if text.chars().all(|letter| letter.is_alphanumeric() || "/._-+,:@".contains(letter)) {
        text
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Streams;

    fn hint_after(paths: &[&str]) -> Option<String> {
        let linux = Linux::new(Default::default(), Streams::inherit());
        paths.iter().for_each(|path| linux.refuse(Refusal::Path(path.into())));
        linux.refusal().as_ref().map(Refusal::to_string)
    }

    #[test]
    fn names_the_path_that_the_user_meant() {
        let paths = ["/proc/self/exe", "/etc/localtime", "/no/.apprc", "/usr", "/usr/no/input", "/no/later"];
        assert_eq!(
            hint_after(&paths).unwrap(),
            "the guest was refused /usr/no/input; grant it with --dir /usr/no"
        );
        assert_eq!(hint_after(&["/proc/self/exe", "/dev/tty"]), None);
    }

    #[test]
    fn a_path_stays_one_word_of_text() {
        let hint = hint_after(&["/a b/$(x)'\x1b[2J\n/c"]).unwrap();
        assert!(hint.ends_with(r"--dir '/a b/$(x)'\''\x1b[2J\x0a'"), "{hint}");
    }
}
