//! Loading: an image's code is verified, copied into executable memory, and given its dispatch table.

use std::io;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use rustix::mm::MprotectFlags;
use stockade_image::layout::PAGE_SIZE;
use stockade_image::{
    Callee, Code, CodeOffset, ExceptionTable, FunctionIndex, Gate, GateIndex, Image, MemoryLayout, abi,
    processor,
};
use stockade_verifier::{Placeholder, Rejection, VerifiedCode};

use crate::caller::Builtin;
use crate::mapping::Mapping;
use crate::{IsolateError, Template, x86_64};

/// An image, loaded and verified. Any number of isolates can share it.
#[derive(Debug)]
pub struct Module {
    image: Image,
    verified: VerifiedCode,
    layout: MemoryLayout,
    /// The address of the code, which the gates precede and the constants follow.
    code: Range<usize>,
    template: OnceLock<Arc<Template>>,
    /// No other module ever has the same.
    pub(crate) id: u64,
    /// For each function.
    is_plain: Box<[OnceLock<bool>]>,
    _text: Mapping,
    _dispatch_table: Mapping,
}

/// Something to call, with all that a call needs to know about it.
#[derive(Clone, Copy, Debug)]
pub struct EntryPoint {
    /// The start of a verified function or of a gate.
    pub(crate) address: usize,
    pub(crate) module_id: u64,
    /// See [`VerifiedCode::is_plain`].
    pub(crate) is_plain: bool,
}

/// Why an image cannot be loaded.
#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    /// The verifier refused the code.
    #[error(
        "the verifier rejects the code{}: {rejection}; build the image again",
        function.as_ref().map(|name| format!(" of `{}`", name.escape_debug())).unwrap_or_default()
    )]
    Rejected {
        /// The name of the offending function.
        function: Option<String>,
        /// The rule that it breaks, and where.
        rejection: Rejection,
    },
    /// The code was compiled for a processor that has more than this one.
    #[error(
        "the image needs processor features that this machine lacks ({}); build it again here, or with a lower --cpu",
        .0.join(", ").escape_debug()
    )]
    MissingFeatures(Vec<String>),
    /// The static data does not fit.
    #[error("the image's variables take more than 2 GiB; allocate the largest with malloc")]
    DataTooLarge,
    /// The machine cannot run any guest.
    #[error(
        "this machine does not offer the FSGSBASE and XSAVE instructions; Stockade needs Linux 5.13 and a processor from 2013, or later ones"
    )]
    UnsupportedMachine,
    /// The kernel refused a mapping.
    #[error("cannot map the guest's code: {0}; raise `ulimit -v` or free some memory")]
    NoMemory(io::Error),
}

impl Module {
    /// The builtins that code reaches by address, and not through one of its own gates.
    const STUBS: [Builtin; 5] = [
        Builtin::HostPointer,
        Builtin::BadPointer,
        Builtin::Interrupted,
        Builtin::DiversionReturned,
        Builtin::CoroutineReturned,
    ];

    /// Verifies `image`, and maps a private copy of its code.
    pub fn new(mut image: Image) -> Result<Arc<Self>, LoadError> {
        if !x86_64::is_supported() {
            return Err(LoadError::UnsupportedMachine);
        }
        let missing = image.required_features.iter().filter(|feature| !processor::host_has(feature));
        let missing: Vec<String> = missing.cloned().collect();
        if !missing.is_empty() {
            return Err(LoadError::MissingFeatures(missing));
        }
        let layout = image.data.layout().ok_or(LoadError::DataTooLarge)?;
        let verified = stockade_verifier::verify(std::mem::take(&mut image.code)).map_err(|rejection| {
            let name = |index: FunctionIndex| image.symbols.functions.get(index.0 as usize).cloned();
            let function = rejection.place.as_ref().and_then(|place| name(place.function));
            LoadError::Rejected { function, rejection }
        })?;
        x86_64::install_signal_handlers();
        Self::map(image, verified, layout).map(Arc::new).map_err(LoadError::NoMemory)
    }

    /// The image, less its code.
    #[inline]
    pub fn image(&self) -> &Image {
        &self.image
    }

    /// The image's code.
    #[inline]
    pub fn code(&self) -> &Code {
        self.verified.code()
    }

    /// Where an isolate's data and main stack lie.
    pub fn layout(&self) -> MemoryLayout {
        self.layout
    }

    /// No other module ever has the same.
    #[inline]
    pub fn id(&self) -> u64 {
        self.id
    }

    /// Where its code starts, in the host's address space.
    pub fn code_address(&self) -> usize {
        self.code.start
    }

    /// The memory of an isolate in which no code has run yet.
    pub fn template(&self) -> Result<Arc<Template>, IsolateError> {
        if let Some(template) = self.template.get() {
            return Ok(Arc::clone(template));
        }
        let template = Template::of_image(&self.image.data, self.layout)?;
        Ok(Arc::clone(self.template.get_or_init(|| template.into())))
    }

    /// A function's symbol. This is the guest's text: escape it before printing.
    pub fn function_name(&self, function: FunctionIndex) -> Option<&str> {
        self.image.symbols.functions.get(function.0 as usize).map(String::as_str)
    }

    /// One of the guest runtime's ways in.
    pub fn entry(&self, name: &str) -> Option<Callee> {
        let (_, function) = self.image.entries.iter().find(|(entry, _)| entry == name)?;
        Some(Callee::Function(*function))
    }

    /// Prepares calls of `callee`, if the module has it.
    pub fn entry_point(&self, callee: Callee) -> Option<EntryPoint> {
        let is_plain = match callee {
            Callee::Function(index) => {
                *self.is_plain.get(index.0 as usize)?.get_or_init(|| self.verified.is_plain(index))
            }
            Callee::Gate(_) => false,
        };
        Some(EntryPoint { address: self.address_of_callee(callee)?, module_id: self.id, is_plain })
    }

    /// Whether `entry` is one of this module's.
    pub fn has(&self, entry: EntryPoint) -> bool {
        entry.module_id == self.id
    }

    /// What a call through a guest's function pointer reaches.
    pub fn callee_of_pointer(&self, pointer: u64) -> Option<Callee> {
        let offset = u64::from(pointer as u32).checked_sub(abi::function_pointer(0))?;
        self.code().function_table.get(offset as usize / 8).copied().filter(|_| offset.is_multiple_of(8))
    }

    pub(crate) fn verified(&self) -> &VerifiedCode {
        &self.verified
    }

    pub(crate) fn address_of_callee(&self, callee: Callee) -> Option<usize> {
        callee_address(self.verified.code(), self.code.start, callee)
    }

    pub(crate) fn address_of(&self, offset: CodeOffset) -> usize {
        self.code.start + offset.0 as usize
    }

    #[inline]
    pub(crate) fn offset_of(&self, address: usize) -> Option<CodeOffset> {
        self.code.contains(&address).then(|| CodeOffset((address - self.code.start) as u32))
    }

    /// Return addresses that the runtime leaves on a native stack point at a stub, because a guest
    /// can read them once they are stale, and must not learn where the host's code lies.
    pub(crate) fn address_of_stub(&self, builtin: Builtin) -> usize {
        stub_address(self.code(), self.code.start, builtin)
    }

    pub(crate) fn exception_table(&self, function: FunctionIndex) -> Option<&ExceptionTable> {
        let tables = &self.image.exception_tables;
        tables.get(tables.binary_search_by_key(&function, |table| table.function).ok()?)
    }

    fn map(image: Image, verified: VerifiedCode, layout: MemoryLayout) -> io::Result<Self> {
        static MODULES: AtomicU64 = AtomicU64::new(0);
        let code = verified.code();
        let numbers: Vec<u32> = (code.gates.iter().zip(0..))
            .map(|(gate, index)| match gate {
                Gate::Service(name) => Builtin::of_service(name).map_or(index, Builtin::gate_number),
                Gate::Import(_) => index,
            })
            .chain(Self::STUBS.map(Builtin::gate_number))
            .collect();
        let code_at = x86_64::gates_size(numbers.len()).next_multiple_of(PAGE_SIZE as usize);
        let constants_at = code_at + code.constants_offset();
        let size = constants_at + code.constants.len();
        let mut text = Mapping::reserve(size)?;
        let start = text.start() + code_at;
        let dispatch_table = map_dispatch_table(code, start)?;

        text.fill(0..constants_at, MprotectFlags::READ | MprotectFlags::EXEC, |bytes| {
            let (gates, instructions) = bytes.split_at_mut(code_at);
            x86_64::write_gates(gates, &numbers);
            instructions[..code.bytes.len()].copy_from_slice(&code.bytes);
            for patch in verified.patches() {
                let base = match patch.placeholder {
                    Placeholder::DispatchTable => dispatch_table.start() as u32,
                    Placeholder::ThreadSlots => x86_64::slots_offset() as u32,
                };
                let value = base.wrapping_add(patch.addend).to_le_bytes();
                instructions[patch.offset.0 as usize..][..4].copy_from_slice(&value);
            }
        })?;
        text.fill(constants_at..size, MprotectFlags::READ, |bytes| bytes.copy_from_slice(&code.constants))?;
        let is_plain = code.functions.iter().map(|_| OnceLock::new()).collect();
        let code = start..start + code.bytes.len();
        Ok(Self {
            image,
            verified,
            layout,
            code,
            is_plain,
            template: OnceLock::new(),
            id: MODULES.fetch_add(1, Ordering::Relaxed),
            _text: text,
            _dispatch_table: dispatch_table,
        })
    }
}

fn map_dispatch_table(code: &Code, start: usize) -> io::Result<Mapping> {
    let span = code.function_table_span() as usize;
    let size = span + 8 * code.jump_targets.len();
    let mut table = Mapping::reserve_below_2_gib(size)?;
    table.fill(0..size, MprotectFlags::READ, |bytes| {
        let (functions, labels) = bytemuck::cast_slice_mut::<u8, usize>(bytes).split_at_mut(span / 8);
        let bad = stub_address(code, start, Builtin::BadPointer);
        functions.fill(bad);
        functions[abi::HOST_CALLABLE_POINTER as usize / 8] = stub_address(code, start, Builtin::HostPointer);
        for (index, &callee) in code.function_table.iter().enumerate() {
            let address = callee_address(code, start, callee);
            functions[abi::function_pointer(index) as usize / 8] = address.unwrap_or(bad);
        }
        for (entry, target) in labels.iter_mut().zip(&code.jump_targets) {
            *entry = start + target.0 as usize;
        }
    })?;
    Ok(table)
}

fn callee_address(code: &Code, start: usize, callee: Callee) -> Option<usize> {
    match callee {
        Callee::Function(index) => Some(start + code.functions.get(index.0 as usize)?.start.0 as usize),
        Callee::Gate(index) => code.gates.get(index.0 as usize).map(|_| gate_address(start, index)),
    }
}

fn stub_address(code: &Code, start: usize, builtin: Builtin) -> usize {
    let position = Module::STUBS.iter().position(|&stub| stub == builtin).expect("the builtin has a stub");
    gate_address(start, GateIndex((code.gates.len() + position) as u32))
}

fn gate_address(start: usize, gate: GateIndex) -> usize {
    start.wrapping_add_signed(gate.offset() as isize)
}
