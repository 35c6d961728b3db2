//! Proves that machine code stays inside its sandbox. This crate is the security boundary.
//!
//! ```
//! use stockade_verifier::{Rule, verify_raw};
//!
//! // movl %gs:(%edi), %eax; ret
//! assert!(verify_raw(&[0x65, 0x67, 0x8b, 0x07, 0xc3]).is_ok());
//! // movl (%rdi), %eax; ret
//! assert_eq!(verify_raw(&[0x8b, 0x07, 0xc3]).unwrap_err().rule, Rule::UnconfinedMemory);
//! ```
//!
//! Each function is judged alone, in two passes: `scan` decodes every instruction and applies the rules
//! that need no context, then `walk` follows the control flow and the depth of the frame.
//! `docs/verifier.md` lists the rules, and says why they are enough.

#![forbid(unsafe_code)]
#![deny(clippy::indexing_slicing, clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod allow_list;
mod disassemble;
mod frames;
mod memory;
mod offset_set;
mod plain;
mod prefixes;
mod rejection;
mod scan;
mod sequences;
mod tables;
mod usage;
mod walk;

use stockade_image::{Code, CodeOffset, Function, FunctionIndex};

pub use disassemble::{Line, disassemble};
use frames::FrameMap;
pub use frames::{Frame, ReturnPoint, SavedRegister};
pub use rejection::{Place, Rejection, Rule};
pub use usage::{ProcessorUsage, VectorWidth};

/// Judges `code`, in time and memory that grow with its size. Nothing in it is trusted.
pub fn verify(code: Code) -> Result<VerifiedCode, Rejection> {
    tables::check(&code).map_err(|rule| Rejection { rule, place: None })?;
    let mut scanner = scan::Scanner::new(&code);
    let mut walker = walk::Walker::new(&code);
    let mut frames = FrameMap::new(&code);
    let mut steps = Vec::new();
    for (index, &function) in (0..).zip(&code.functions) {
        scanner
            .scan(function, &mut steps)
            .and_then(|()| walker.walk(function, &mut steps))
            .map_err(|violation| violation.explain(&code, FunctionIndex(index)))?;
        frames.add_function(&steps);
    }
    let (patches, usage) = scanner.finish();
    Ok(VerifiedCode { code, frames, patches, usage })
}

/// Judges bare machine code as one function, with no constants, gates or tables.
pub fn verify_raw(bytes: &[u8]) -> Result<VerifiedCode, Rejection> {
    let size = u32::try_from(bytes.len()).map_err(|_| Rejection { rule: Rule::TooLarge, place: None })?;
    let functions = vec![Function { start: CodeOffset(0), size }];
    verify(Code { bytes: bytes.to_vec(), functions, ..Code::default() })
}

/// Code that keeps every rule, and what was learnt about it. Only [`verify`] makes one.
///
/// No method allocates, locks or panics, so a signal handler may call them.
#[derive(Debug)]
pub struct VerifiedCode {
    code: Code,
    frames: FrameMap,
    patches: Vec<Patch>,
    usage: ProcessorUsage,
}

impl VerifiedCode {
    /// The code itself. Each index and offset in its tables is in range.
    #[inline]
    pub fn code(&self) -> &Code {
        &self.code
    }

    /// The placeholders that the loader must replace, in ascending order.
    pub fn patches(&self) -> &[Patch] {
        &self.patches
    }

    /// The processor state that the code can see or disturb.
    pub fn usage(&self) -> ProcessorUsage {
        self.usage
    }

    /// The frame just before the instruction at `offset` runs.
    ///
    /// `None` if no reachable instruction starts there, or if it is a trap that is reached at several depths.
    pub fn frame_at(&self, offset: CodeOffset) -> Option<Frame> {
        self.frames.frame_at(self.code.function_at(offset)?, offset)
    }

    /// What holds at `offset` when a call returns there, or `None` if no reachable call does.
    pub fn return_point(&self, offset: CodeOffset) -> Option<ReturnPoint> {
        let frame = self.frames.frame_on_return(self.code.function_at(offset)?, offset)?;
        Some(ReturnPoint { frame, landing_pad: tables::landing_pad(&self.code, offset) })
    }

    /// Whether the instruction at `offset` relies on a check that has just been made. A guest that is
    /// stopped there may only go on with the same registers and flags.
    pub fn is_inside_sequence(&self, offset: CodeOffset) -> bool {
        self.frames.is_inside_sequence(offset)
    }
}

/// Four bytes of code that the loader replaces with a base plus `addend`, in little-endian order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Patch {
    /// The first of the four bytes.
    pub offset: CodeOffset,
    /// Which base.
    pub placeholder: Placeholder,
    /// The distance from the base.
    pub addend: u32,
}

/// A number that only the loader knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placeholder {
    /// The address of the dispatch table, which must end below 2 GiB.
    DispatchTable,
    /// The signed offset of the first thread slot from `%fs`.
    ThreadSlots,
}
