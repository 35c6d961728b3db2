//! The bytes of a `.stk` file.
//!
//! An optional `#!` line, the magic number, then three little-endian numbers: the format version
//! (32 bits), the CRC-32 of the body (32 bits) and its length (64 bits). The body is the
//! [`Image`] in Borsh encoding.

use crate::Image;

/// The version of the format that this release writes.
pub const FORMAT_VERSION: u32 = 1;

const MAGIC: &[u8; 8] = b"\x7fSTK\r\n\x1a\n";
const HEADER_SIZE: usize = MAGIC.len() + 16;

/// Why some bytes are not an image.
#[derive(Debug, thiserror::Error, PartialEq, Eq)]
pub enum ImageError {
    /// The magic number is missing.
    #[error("not a Stockade image; make one with `stockade build`")]
    NotAnImage,
    /// A later release wrote it.
    #[error(
        "the image has format version {0}, and this release reads {FORMAT_VERSION}; upgrade Stockade or build the image again"
    )]
    UnknownVersion(u32),
    /// It was changed or cut after it was written.
    #[error("the image is damaged ({0}); build or copy it again")]
    Damaged(&'static str),
}

impl Image {
    /// Whether a file that starts with `bytes` claims to be an image.
    pub fn is_image(bytes: &[u8]) -> bool {
        after_interpreter_line(bytes).starts_with(MAGIC)
    }

    /// Reads an image. This detects damage, not malice: only the verifier makes code safe to run.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, ImageError> {
        let mut rest = after_interpreter_line(bytes).strip_prefix(MAGIC).ok_or(ImageError::NotAnImage)?;
        let (version, checksum, length): (u32, u32, u64) = borsh::BorshDeserialize::deserialize(&mut rest)
            .map_err(|_| ImageError::Damaged("it is cut short"))?;
        if version != FORMAT_VERSION {
            return Err(ImageError::UnknownVersion(version));
        }
        if length != rest.len() as u64 {
            return Err(ImageError::Damaged("its length is wrong"));
        }
        if checksum != crc32fast::hash(rest) {
            return Err(ImageError::Damaged("its checksum is wrong"));
        }
        borsh::from_slice(rest).map_err(|_| ImageError::Damaged("its contents are malformed"))
    }

    /// The contents of a `.stk` file.
    ///
    /// # Panics
    /// If a list in the image has more than `u32::MAX` items.
    pub fn to_bytes(&self) -> Vec<u8> {
        let body = borsh::to_vec(self).expect("every list has a 32-bit length");
        let mut bytes = Vec::with_capacity(HEADER_SIZE + body.len());
        bytes.extend(MAGIC);
        bytes.extend(FORMAT_VERSION.to_le_bytes());
        bytes.extend(crc32fast::hash(&body).to_le_bytes());
        bytes.extend((body.len() as u64).to_le_bytes());
        bytes.extend(body);
        bytes
    }
}

fn after_interpreter_line(bytes: &[u8]) -> &[u8] {
    match bytes.strip_prefix(b"#!") {
        Some(line) => line.splitn(2, |&byte| byte == b'\n').nth(1).unwrap_or_default(),
        None => bytes,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample() -> Image {
        let mut image = Image { processor: "x86-64".into(), ..Image::default() };
        image.code.bytes = vec![0xc3];
        image.recipe.bitcode = vec![1, 2, 3];
        image
    }

    #[test]
    fn reads_back_with_or_without_an_interpreter_line() {
        let bytes = sample().to_bytes();
        assert_eq!(Image::from_bytes(&bytes), Ok(sample()));
        assert_eq!(Image::from_bytes(&[b"#!/bin/stockade exec\n", &bytes[..]].concat()), Ok(sample()));
    }

    #[test]
    fn refuses_every_cut_and_every_changed_byte() {
        let bytes = sample().to_bytes();
        for at in 0..bytes.len() {
            assert!(Image::from_bytes(&bytes[..at]).is_err(), "cut at {at}");
            let mut changed = bytes.clone();
            changed[at] ^= 0x40;
            assert!(Image::from_bytes(&changed).is_err(), "changed at {at}");
        }
    }

    #[test]
    fn names_a_later_version() {
        let mut bytes = sample().to_bytes();
        bytes[MAGIC.len()] = 99;
        assert_eq!(Image::from_bytes(&bytes), Err(ImageError::UnknownVersion(99)));
    }
}
