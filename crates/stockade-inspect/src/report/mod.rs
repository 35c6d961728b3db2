//! Crash reports: what they hold, and how they are made.
//!
//! All text in a report is bounded and safe to print.

mod backtrace;
mod printing;
mod sources;
mod thread_locals;

use std::collections::BTreeMap;
use std::ops::Range;

use serde::Serialize;
use stockade_image::{CodeOffset, GuestAddress};

use crate::{DebugInfo, GuestMemory, Reader, Region};
pub use sources::Sources;

/// A guest can have thousands of threads, each with thousands of thread-locals.
const MAX_THREADS_WITH_LOCALS: usize = 64;

/// By their number in machine code.
const REGISTER_NAMES: [&str; 16] = [
    "rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi", "r8", "r9", "r10", "r11", "r12", "r13", "r14",
    "r15",
];

/// All that is known of a guest's end. It prints as the text that follows the one-line reason.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct CrashReport {
    /// What happened, in one line.
    pub reason: String,
    /// What a shell would report.
    pub status: u8,
    /// Only for a memory fault.
    pub fault: Option<Fault>,
    /// Those that were in the guest. One that crashed comes first, and then those that were running.
    pub threads: Vec<ThreadReport>,
    /// In the order of their addresses.
    pub memory_map: Vec<Mapping>,
    /// The module's, in hexadecimal.
    pub measurement: String,
}

/// The access that a page refused.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Fault {
    /// The first byte that was refused.
    pub address: u32,
    /// What is there or nearby, in words.
    pub region: String,
}

/// A run of mapped pages.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Mapping {
    /// Its first byte.
    pub start: u32,
    /// The byte after its last.
    pub end: u32,
    /// `rw`, `r-` or `--`.
    pub protection: &'static str,
    /// Such as `stack` or `heap`.
    pub region: String,
}

/// One guest thread. It prints as its backtrace and the program's own thread-locals.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ThreadReport {
    /// From 1, in the order in which the isolate's threads were made.
    pub number: u32,
    /// Whether this one ended the guest.
    pub has_crashed: bool,
    /// Innermost first.
    pub backtrace: Vec<Step>,
    /// The program's own come first.
    pub thread_locals: Vec<ThreadLocal>,
    /// What the offsets of thread-locals count from.
    pub thread_pointer: u32,
    /// The general registers by name. Only a thread that faulted has them.
    pub registers: BTreeMap<&'static str, u64>,
}

/// One entry of a backtrace.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Step {
    /// A function of the guest's.
    Guest(GuestFrame),
    /// A function of the host's, which the next frame called.
    Host {
        /// The import's name, or the type of the closure.
        function: String,
    },
    /// Recursion: the entries just before this one come again.
    Repeated {
        /// How many entries.
        frames: usize,
        /// How many more times.
        times: usize,
    },
    /// The middle of a long backtrace with no pattern.
    Omitted {
        /// How many calls.
        frames: usize,
    },
}

/// See [`Step::Guest`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct GuestFrame {
    /// Demangled.
    pub function: String,
    /// As the compiler was told it.
    pub file: Option<String>,
    /// From 1.
    pub line: Option<u32>,
    /// From 1.
    pub column: Option<u32>,
    /// That line's text, if this process compiled that file.
    pub source: Option<String>,
    /// Whether its code is a part of the next frame's.
    pub is_inlined: bool,
    /// A position inside its current instruction.
    pub code_offset: u32,
}

/// A thread-local, or a member of one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ThreadLocal {
    /// As the source spells it.
    pub name: String,
    /// From the thread pointer, so negative.
    pub offset: i64,
    /// The bytes that hold it.
    pub size: u64,
    /// Its exact size, which differs for a bit-field.
    pub bits: u64,
    /// `None` without debug information.
    #[serde(rename = "type")]
    pub type_name: Option<String>,
    /// On one line. `None` for a raw block.
    pub value: Option<String>,
    /// Up to its first 256 bytes.
    pub bytes: Vec<u8>,
    /// Of a struct or a union.
    pub members: Vec<ThreadLocal>,
    /// Whether it belongs to the language's own library.
    pub is_from_library: bool,
}

/// What the runtime knows of a thread.
pub struct RawThread {
    /// See [`ThreadReport::number`].
    pub number: u32,
    /// See [`ThreadReport::has_crashed`].
    pub has_crashed: bool,
    /// Whether it is in a call to the host, such as a system call.
    pub is_waiting: bool,
    /// Innermost first.
    pub calls: Vec<RawCall>,
    /// The lowest address of its guest stack.
    pub stack_limit: GuestAddress,
    /// See [`ThreadReport::thread_pointer`].
    pub thread_pointer: GuestAddress,
    /// By their number in machine code.
    pub registers: Option<[u64; 16]>,
}

/// One call from the host into the guest.
pub struct RawCall {
    /// The host function that it waits for.
    pub host_function: Option<String>,
    /// A position inside the current instruction of each frame, innermost first.
    pub frames: Vec<CodeOffset>,
}

/// Turns what the runtime knows into reports.
pub struct Reporter<'a> {
    /// The module's.
    pub debug: &'a DebugInfo,
    /// The only text that a report quotes.
    pub sources: &'a Sources,
    /// The isolate's.
    pub memory: &'a dyn GuestMemory,
    /// All that are known.
    pub threads: &'a [RawThread],
}

impl Reporter<'_> {
    /// A report without its reason, status and measurement. `pages` are the mapped ones, in order and with
    /// their protection.
    pub fn crash(&self, fault: Option<GuestAddress>, pages: &[(Range<u32>, &'static str)]) -> CrashReport {
        let memory_map: Vec<_> =
            pages.iter().flat_map(|(range, protection)| self.mappings(range, protection)).collect();
        let fault = fault
            .map(|address| Fault { address: address.0, region: self.surroundings(address, &memory_map) });
        CrashReport { fault, threads: self.threads(), memory_map, ..CrashReport::default() }
    }

    /// In the order of [`CrashReport::threads`].
    pub fn threads(&self) -> Vec<ThreadReport> {
        let mut threads: Vec<_> = self.threads.iter().collect();
        threads.sort_by_key(|thread| (!thread.has_crashed, thread.is_waiting, thread.number));
        let report = |(position, thread): (usize, &RawThread)| ThreadReport {
            number: thread.number,
            has_crashed: thread.has_crashed,
            backtrace: self.backtrace(&thread.calls),
            thread_locals: if position < MAX_THREADS_WITH_LOCALS {
                self.thread_locals(thread)
            } else {
                Vec::new()
            },
            thread_pointer: thread.thread_pointer.0,
            registers: REGISTER_NAMES.into_iter().zip(thread.registers.into_iter().flatten()).collect(),
        };
        threads.into_iter().enumerate().map(report).collect()
    }

    fn reader(&self) -> Reader<'_> {
        Reader::new(self.debug, self)
    }

    /// The main stack and the variables are neighbours, and may come as one run.
    fn mappings(&self, pages: &Range<u32>, protection: &'static str) -> Vec<Mapping> {
        let borders =
            self.debug.layout.iter().flat_map(|layout| [layout.writable_start.0, layout.heap_start.0]);
        let mut cuts = vec![pages.start];
        cuts.extend(borders.filter(|border| pages.contains(border)).chain([pages.end]));
        cuts.dedup();
        let mapping = |&[start, end]: &[u32; 2]| {
            let stack = self.threads.iter().find(|thread| (start..end).contains(&thread.stack_limit.0));
            let region = match stack {
                Some(thread) => format!("stack of thread {}", thread.number),
                None => self.debug.segment_of(GuestAddress(start)).to_string(),
            };
            Mapping { start, end, protection, region }
        };
        cuts.array_windows().map(mapping).collect()
    }

    fn surroundings(&self, GuestAddress(address): GuestAddress, memory_map: &[Mapping]) -> String {
        /// Further than this, an address is more likely wild than an overrun.
        const NEAR: u32 = 64 << 10;
        let after = memory_map.partition_point(|mapping| mapping.start <= address);
        let (below, above) = (after.checked_sub(1).map(|index| &memory_map[index]), memory_map.get(after));
        let distance = |bytes: u32| crate::text::count(bytes.into(), "byte");
        match (self.reader().region(address.into()), below, above) {
            (region @ (Region::Global { .. } | Region::Function(_)), ..) => region.to_string(),
            (_, Some(below), _) if address < below.end => below.region.clone(),
            (_, Some(below), _) if address - below.end < NEAR => {
                format!(
                    "unmapped, {} after the {} at {:#x}..{:#x}",
                    distance(address - below.end),
                    below.region,
                    below.start,
                    below.end
                )
            }
            (_, _, Some(above)) if above.start - address < NEAR => {
                format!(
                    "unmapped, {} before the {} at {:#x}..{:#x}",
                    distance(above.start - address),
                    above.region,
                    above.start,
                    above.end
                )
            }
            _ if u64::from(address) == stockade_image::abi::HOST_CALLABLE_POINTER => {
                "unmapped; perhaps a handle, which leads to no memory".to_owned()
            }
            _ if address < NEAR => "the null region, which is never mapped".to_owned(),
            _ => "unmapped".to_owned(),
        }
    }
}

impl GuestMemory for Reporter<'_> {
    fn read(&self, address: GuestAddress, into: &mut [u8]) -> bool {
        self.memory.read(address, into)
    }

    fn region(&self, pointer: u64) -> Option<Region> {
        let address = GuestAddress::of_pointer(pointer);
        let of_thread = |thread: &RawThread| {
            let block =
                GuestAddress(thread.thread_pointer.0.saturating_sub(self.debug.symbols.thread_local_size));
            // A further thread's stack ends at its thread-locals. The layout knows the main one.
            let is_in_heap = self.debug.segment_of(thread.stack_limit) == Region::Heap;
            if (block..thread.thread_pointer).contains(&address) {
                Some(Region::ThreadLocals)
            } else {
                (is_in_heap && (thread.stack_limit..block).contains(&address)).then_some(Region::Stack)
            }
        };
        self.memory.region(pointer).or_else(|| self.threads.iter().find_map(of_thread))
    }
}

impl CrashReport {
    /// The full report. `docs/crash-reports.md` lists its fields.
    pub fn to_json(&self) -> String {
        json(self)
    }
}

impl ThreadReport {
    /// As in [`CrashReport::to_json`].
    pub fn to_json(&self) -> String {
        json(self)
    }

    /// The guest's frames, innermost first.
    pub fn frames(&self) -> impl Iterator<Item = &GuestFrame> {
        self.backtrace
            .iter()
            .filter_map(|step| if let Step::Guest(frame) = step { Some(frame) } else { None })
    }
}

impl GuestFrame {
    /// Whether it is known to come from the program's source, and not from the language's library.
    pub fn is_own(&self) -> bool {
        self.file.as_deref().is_some_and(|file| !crate::text::is_system_path(file))
    }
}

fn json(report: &impl Serialize) -> String {
    // Only a map with keys that are not strings could fail.
    serde_json::to_string_pretty(report).unwrap_or_default()
}
