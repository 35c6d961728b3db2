//! A set of code offsets, with one bit for each byte of code.

use stockade_image::{Code, CodeOffset};

#[derive(Debug)]
pub(crate) struct OffsetSet(Vec<u64>);

impl OffsetSet {
    pub fn new(code: &Code) -> Self {
        Self(vec![0; code.bytes.len().div_ceil(64)])
    }

    #[inline]
    pub fn insert(&mut self, offset: CodeOffset) {
        if let Some(word) = self.0.get_mut(offset.0 as usize / 64) {
            *word |= 1 << (offset.0 % 64);
        }
    }

    #[inline]
    pub fn contains(&self, offset: CodeOffset) -> bool {
        self.0.get(offset.0 as usize / 64).is_some_and(|word| word >> (offset.0 % 64) & 1 != 0)
    }
}
