//! A stopped thread's frames: its native backtrace, joined with the chain of frames in guest memory.

use std::collections::HashSet;
use std::path::PathBuf;

use stockade_image::debug_map::Position;

use super::Parked;
use crate::program::Program;
use crate::values::{Reader, Viewpoint};

/// More than any stack has room for.
const MAX_FRAMES: usize = 1 << 22;

/// One call, or one inlined call.
#[derive(Clone)]
pub struct Frame {
    /// Has no frame in the code of a standard library.
    pub viewpoint: Viewpoint,
    /// What there is to say about it then.
    library: Option<Box<stockade_inspect::Frame>>,
}

impl Frame {
    pub fn function<'a>(&'a self, program: &'a Program) -> &'a str {
        match (self.viewpoint.frame, &self.library) {
            (Some((position, _)), _) => program.routine_name(program.routine_at(position)),
            (None, Some(library)) => &library.function,
            (None, None) => "[host]",
        }
    }

    /// The file, the line and the column.
    pub fn location(&self, program: &Program) -> Option<(PathBuf, u32, u32)> {
        if let Some((position, _)) = self.viewpoint.frame {
            return Some((program.path_at(position), position.line, position.column));
        }
        let location = self.library.as_ref()?.location.as_ref()?;
        Some((location.file.to_path_buf(), location.line, location.column))
    }
}

pub fn walk(reader: &Reader, parked: &Parked) -> Vec<Frame> {
    let (program, thread_pointer) = (reader.program, parked.slots.thread_pointer);
    let foreign = |library| Frame { viewpoint: Viewpoint { frame: None, thread_pointer }, library };
    let own = |(position, address)| {
        let viewpoint = move |position| Viewpoint { frame: Some((position, address)), thread_pointer };
        program
            .with_inlining_calls(position)
            .map(move |call| Frame { viewpoint: viewpoint(call), library: None })
    };
    let (mut frames, mut chain) = (Vec::new(), chain(reader, thread_pointer).peekable());
    for &offset in &parked.backtrace {
        let symbol = program.symbol_with_frame(offset);
        match symbol.and_then(|symbol| chain.next_if(|&(position, _)| program.lies_in(position, symbol))) {
            Some(link) => frames.extend(own(link)),
            None => {
                frames.extend(program.debug.frames_at(offset).into_iter().map(|it| foreign(Some(it.into()))))
            }
        }
    }
    // The runtime's own frames, below `main` or a thread's function, tell the user nothing.
    if let Some(outermost) = frames.iter().rposition(|frame| frame.viewpoint.frame.is_some()) {
        frames.truncate(outermost + 1);
    }
    // A native backtrace ends where the host called in, and the chain goes on.
    frames.extend(chain.peek().map(|_| foreign(None)));
    frames.extend(chain.flat_map(own));
    frames
}

/// The position and the address of each frame, for as long as they make sense.
fn chain<'a>(reader: &'a Reader, thread_pointer: u64) -> impl Iterator<Item = (Position, u64)> + 'a {
    let start = thread_pointer.wrapping_add_signed(reader.program.innermost_frame);
    let (mut next, mut seen) = (reader.memory.read_value::<u32>(start).unwrap_or(0), HashSet::new());
    let follow = move || {
        let address = u64::from(Some(next).filter(|&address| seen.insert(address))?);
        let [before, statement] = reader.memory.read_value::<[u32; 2]>(address).ok()?;
        next = before;
        Some((reader.program.map.statements.get(statement as usize)?.position, address))
    };
    std::iter::from_fn(follow).fuse().take(MAX_FRAMES)
}
