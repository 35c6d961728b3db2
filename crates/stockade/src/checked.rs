//! Holds the host's reads and writes for a checked guest to the bounds of the guest's objects.

use std::sync::Arc;

use stockade_image::abi::CHECK_PREFIX;
use stockade_image::{Checks, Image};
use stockade_vm::{Stop, Trap, TrapKind};

use crate::{Context, Error, Pointer, Result};

// As in `guest/checked/checked.h`.
const TAG_MASK: u64 = 0x7fff;
const ENDED: u64 = 1 << 63;
const HEAP_TAGS: [std::ops::Range<u64>; 2] = [7168..8192, 16384..32768];
const SITE_TEXT_OFFSET: u64 = 4;
const MAX_SITE_LENGTH: usize = 1024;

/// Where a checked image has its table of bounds.
pub(crate) fn find_bounds(image: &Image) -> Option<u64> {
    let mut variables = image.symbols.variables.iter().take_while(|_| image.recipe.checks != Checks::None);
    let table = variables.find(|variable| variable.name.strip_prefix(CHECK_PREFIX) == Some("bounds"))?;
    Some(table.position.into())
}

/// What the guest's table holds for the tag of a pointer.
enum Entry {
    /// The pointer's own object, with this many bytes in all and from the pointer on.
    Live { size: u64, room: u64 },
    /// The pointer's own object, which has ended. With the sites of its start and its end.
    Ended { size: u64, offset: u64, sites: [u64; 2] },
    /// Another object with the same tag.
    Other,
}

impl Context {
    /// Asks the guest, unless its table already allows the access.
    #[inline]
    pub(crate) fn check_access(&mut self, pointer: Pointer, length: usize, writes: bool) -> Result<()> {
        match self.entry_for(pointer, length) {
            None => Ok(()),
            Some(Entry::Live { room, .. }) if length as u64 <= room => Ok(()),
            Some(_) => self.call_entry("check_access", [pointer.0, length as u64, writes.into()]).map(drop),
        }
    }

    /// A shared borrow cannot call the guest, so this goes by the table alone.
    #[inline]
    pub(crate) fn check_read(&self, pointer: Pointer, length: usize) -> Result<()> {
        match self.entry_for(pointer, length) {
            None | Some(Entry::Other) => Ok(()),
            Some(Entry::Live { room, .. }) if length as u64 <= room => Ok(()),
            Some(Entry::Live { size, .. }) => Err(self.bad_read(pointer, length, "0 bytes past", size, None)),
            Some(Entry::Ended { size, offset, sites }) => {
                Err(self.bad_read(pointer, length, &format!("{} into", bytes(offset)), size, Some(sites)))
            }
        }
    }

    /// `None` if there is nothing to check.
    #[inline]
    fn entry_for(&self, Pointer(pointer): Pointer, length: usize) -> Option<Entry> {
        let tag = Some(pointer >> 32 & TAG_MASK).filter(|&tag| tag != 0 && length != 0)?;
        // What a trap has left may be read freely.
        let table = self.module().facts.bounds.filter(|_| !self.has_stopped())?;
        let [start, end] = self.memory().read_value::<[u64; 2]>(table + 16 * tag).ok()?;
        let high_half = |word: u64| (word & !ENDED) >> 32;
        let offset = u64::from((pointer as u32).wrapping_sub(start as u32));
        Some(if start & ENDED != 0 && offset <= high_half(start) {
            Entry::Ended { size: high_half(start), offset, sites: [high_half(end), u64::from(end as u32)] }
        } else if end & ENDED == 0 && (start..=end).contains(&pointer) {
            Entry::Live { size: end - start, room: end - pointer }
        } else {
            Entry::Other
        })
    }

    #[cold]
    fn bad_read(
        &self,
        pointer: Pointer,
        length: usize,
        position: &str,
        size: u64,
        sites: Option<[u64; 2]>,
    ) -> Error {
        let is_block = HEAP_TAGS.iter().any(|tags| tags.contains(&(pointer.0 >> 32 & TAG_MASK)));
        let (object, ending, verbs) = if is_block {
            ("a heap block", " that was freed", ["allocated", "freed"])
        } else {
            ("an object", " after its return or scope", ["declared", "ended"])
        };
        let mut text = format!("read of {}, {position} {object} of {}", bytes(length as u64), bytes(size));
        text.extend(sites.map(|_| ending));
        for (verb, site) in verbs.into_iter().zip(sites.into_iter().flatten()) {
            if let Ok(Some(place)) = self.memory().read_string(site + SITE_TEXT_OFFSET, MAX_SITE_LENGTH) {
                text += &format!("\n{verb} {}", String::from_utf8_lossy(&place));
            }
        }
        let backtrace = self.caller().into_iter().flat_map(|caller| caller.backtrace()).collect();
        let trap = Trap { kind: TrapKind::Finding, registers: [0; 16], backtrace, finding: Some(text) };
        self.shared().error_of(self.shared().process.isolate().stop(Stop::Trapped(Arc::new(trap))))
    }
}

fn bytes(count: u64) -> String {
    format!("{count} byte{}", if count == 1 { "" } else { "s" })
}
