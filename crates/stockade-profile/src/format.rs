//! Choosing a form, and writing it.

use std::path::Path;

use serde::Serialize;

use crate::{Profile, folded, page, perfetto};

/// A form in which a profile can be written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// `.txt`: the table.
    Text,
    /// `.json`: the whole profile, and its `advice`.
    Json,
    /// `.html`: one page that needs nothing else.
    Html,
    /// `.pftrace`: the timeline, for Perfetto.
    Perfetto,
    /// `.folded`: the sampled stacks, for flame-graph tools.
    Folded,
}

/// A file name that tells no [`Format`].
#[derive(Debug, thiserror::Error)]
#[error(
    "cannot tell how to write a profile to {0}; end the name with .json, .html, .pftrace, .folded or .txt"
)]
pub struct UnknownFormat(String);

impl Format {
    /// By the extension, in any letter case.
    pub fn of_path(path: &Path) -> Result<Self, UnknownFormat> {
        match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("txt") => Ok(Self::Text),
            Some("json") => Ok(Self::Json),
            Some("html" | "htm") => Ok(Self::Html),
            Some("pftrace") => Ok(Self::Perfetto),
            Some("folded") => Ok(Self::Folded),
            _ => Err(UnknownFormat(path.display().to_string())),
        }
    }
}

impl Profile {
    /// The contents of a file. All but [`Format::Perfetto`] are UTF-8.
    pub fn render(&self, format: Format) -> Vec<u8> {
        match format {
            Format::Text => self.to_string().into_bytes(),
            Format::Json => self.to_json().into_bytes(),
            Format::Html => page::render(&self.to_json()).into_bytes(),
            Format::Perfetto => perfetto::render(self),
            Format::Folded => folded::render(&self.samples).into_bytes(),
        }
    }

    fn to_json(&self) -> String {
        #[derive(Serialize)]
        struct Document<'a> {
            advice: Vec<String>,
            #[serde(flatten)]
            profile: &'a Profile,
        }
        serde_json::to_string(&Document { advice: self.advice(), profile: self })
            .expect("every key is a string")
            + "\n"
    }
}
