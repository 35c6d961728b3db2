//! The text that reports may quote. Debug information only selects among it, so no file is ever opened.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use crate::{Location, text};

const MAX_LINE_LENGTH: usize = 160;
/// What clang and rustc call their standard input.
const STREAM_NAMES: [&str; 2] = ["<stdin>", "<anon>"];

/// The sources that the user gave to the compiler, as they were then.
#[derive(Debug, Default)]
pub struct Sources {
    /// Where the compiler ran.
    folder: PathBuf,
    files: Vec<Source>,
}

struct Source {
    name: PathBuf,
    is_file: bool,
    text: Vec<u8>,
    line_starts: OnceLock<Vec<usize>>,
}

impl Sources {
    /// Each input is a name, whether that is a file's, and the text. Relative names count from `folder`.
    pub fn new(folder: PathBuf, inputs: impl IntoIterator<Item = (PathBuf, bool, Vec<u8>)>) -> Self {
        let source = |(name, is_file, text)| Source { name, is_file, text, line_starts: OnceLock::new() };
        Self { folder, files: inputs.into_iter().map(source).collect() }
    }

    /// As the user spelled it, if it is one of these.
    pub(super) fn name_of(&self, file: &Path) -> String {
        let name = self.find(file).map_or(file, |source| &source.name);
        text::tidy_name(&name.strip_prefix(".").unwrap_or(name).to_string_lossy())
    }

    pub(super) fn line(&self, location: &Location) -> Option<String> {
        let source = self.find(&location.file)?;
        let starts = source.line_starts.get_or_init(|| {
            let ends = source.text.iter().enumerate().filter(|&(_, &byte)| byte == b'\n');
            std::iter::once(0).chain(ends.map(|(position, _)| position + 1)).collect()
        });
        let rest = &source.text[*starts.get((location.line as usize).checked_sub(1)?)?..];
        let line = String::from_utf8_lossy(rest.split(|&byte| byte == b'\n').next()?);
        let line = line.trim_start_matches('\u{feff}').trim().replace('\t', " ");
        let shown = text::Bounded::collect(MAX_LINE_LENGTH, |out| std::fmt::Write::write_str(out, &line));
        (!shown.is_empty()).then(|| text::printable_line(&shown))
    }

    fn find(&self, file: &Path) -> Option<&Source> {
        let is_stream = STREAM_NAMES.iter().any(|name| file.ends_with(name));
        let path = self.folder.join(file);
        let mut matching = self
            .files
            .iter()
            .filter(|source| if source.is_file { self.folder.join(&source.name) == path } else { is_stream });
        // Several streams have one name, and no line is better than a wrong one.
        matching.next().filter(|_| !is_stream || matching.next().is_none())
    }
}

impl std::fmt::Debug for Source {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.name.fmt(formatter)
    }
}
