//! What a profile holds. Its JSON form has the same names.

use serde::Serialize;

/// All that was recorded between a start and a stop. It displays as a table, with advice.
///
/// Names come from the guest. Each form escapes them in its own way.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Profile {
    /// From the start, or the last reset, to the stop.
    pub duration_ns: u64,
    /// One row for each name and direction.
    pub crossings: Vec<Crossing>,
    /// How crossings nest. A parent comes before its children.
    pub tree: Vec<Node>,
    /// Where guest threads were.
    pub samples: Samples,
    /// Single crossings, as many as fit.
    pub timeline: Timeline,
}

/// The totals of one callee.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Crossing {
    /// The export, the host's function, or the system call.
    pub name: String,
    /// Who called whom.
    pub direction: Direction,
    /// What sort of callee it is.
    pub kind: Kind,
    /// Exact.
    pub calls: u64,
    /// With the crossings nested in it.
    pub total_ns: u64,
    /// Without them, and without `conversion_ns`.
    pub self_ns: u64,
    /// Of one call, to within the precision of a [`crate::Histogram`].
    pub median_ns: u64,
    /// Likewise.
    pub p99_ns: u64,
    /// The longest call.
    pub max_ns: u64,
    /// Into and out of guest memory.
    pub bytes_copied: u64,
    /// The part of `total_ns` that went into converting arguments and results.
    pub conversion_ns: u64,
}

/// Who called whom.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Direction {
    /// The host called the guest.
    #[default]
    HostToGuest,
    /// The guest called the host.
    GuestToHost,
}

/// What sort of callee a crossing has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// An export, or another guest function that the host called.
    #[default]
    Export,
    /// The whole life of a program's or a library's own thread.
    Thread,
    /// A function that the guest named, and the host supplied.
    Import,
    /// A host function behind a function pointer.
    Callback,
    /// A packed function, of either side.
    Packed,
    /// An operation on a host object.
    Handle,
    /// A granted function of a native library.
    Native,
    /// A call of the guest's Linux.
    SystemCall,
}

/// The calls of one callee from one place, within one chain of enclosing crossings.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Node {
    /// A position in [`Profile::tree`].
    pub parent: Option<usize>,
    /// A position in [`Profile::crossings`].
    pub crossing: usize,
    /// The guest function and line that made the call, if the guest did.
    pub call_site: Option<String>,
    /// Exact.
    pub calls: u64,
    /// With its children.
    pub total_ns: u64,
    /// Without them.
    pub self_ns: u64,
}

/// Guest stacks, sampled from all threads.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Samples {
    /// The time between two samples of one thread.
    pub interval_ns: u64,
    /// Each distinct frame.
    pub frames: Vec<Frame>,
    /// Each distinct stack.
    pub stacks: Vec<Stack>,
}

/// A function, which may have been inlined, at one of its lines.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub struct Frame {
    /// Demangled.
    pub function: String,
    /// `file:line`, if the image knows it.
    pub location: Option<String>,
}

/// How often one stack was seen.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Stack {
    /// Positions in [`Samples::frames`], outermost first.
    pub frames: Vec<usize>,
    /// The number of samples.
    pub count: u64,
}

/// Single crossings.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Timeline {
    /// In any order. Those of one thread nest or are disjoint.
    pub events: Vec<Event>,
    /// How many did not fit. The totals count them all the same.
    pub dropped: u64,
}

/// One crossing, from its begin to its end.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Event {
    /// The host thread, counted from 1.
    pub thread: u32,
    /// A position in [`Profile::crossings`].
    pub crossing: usize,
    /// From the start of the profile.
    pub start_ns: u64,
    /// To its end, however it ended.
    pub duration_ns: u64,
}

impl Profile {
    /// The row of `name`, if it was called in that direction.
    pub fn crossing(&self, name: &str, direction: Direction) -> Option<&Crossing> {
        self.crossings.iter().find(|row| row.name == name && row.direction == direction)
    }
}

impl Direction {
    /// As in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::HostToGuest => "host-to-guest",
            Self::GuestToHost => "guest-to-host",
        }
    }
}

impl Kind {
    /// In plain words.
    pub fn name(self) -> &'static str {
        match self {
            Self::Export => "export",
            Self::Thread => "thread",
            Self::Import => "import",
            Self::Callback => "callback",
            Self::Packed => "packed",
            Self::Handle => "handle",
            Self::Native => "native",
            Self::SystemCall => "system call",
        }
    }
}

impl Samples {
    /// For each function, the samples in which it was innermost; the most first.
    pub fn by_function(&self) -> Vec<(&str, u64)> {
        let mut counts = std::collections::BTreeMap::<_, u64>::new();
        for stack in &self.stacks {
            if let Some(frame) = stack.frames.last().and_then(|&index| self.frames.get(index)) {
                *counts.entry(frame.function.as_str()).or_default() += stack.count;
            }
        }
        let mut counts: Vec<_> = counts.into_iter().collect();
        counts.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        counts
    }
}

impl Timeline {
    /// By thread, and with each event before those nested in it.
    pub(crate) fn in_order(&self) -> Vec<Event> {
        let mut events = self.events.clone();
        events.sort_by_key(|event| (event.thread, event.start_ns, std::cmp::Reverse(event.duration_ns)));
        events
    }
}
