//! Finds variables, and reads and writes them. `stockade-inspect` knows what their bytes mean.

use stockade_image::GuestAddress;
use stockade_image::debug_map::{Local, LocalStorage, Position};
use stockade_inspect::{GuestMemory, Kind, Place, Region, Storage, TypeId, Variable};
pub use stockade_inspect::{Radix, Value};
use stockade_vm::{Memory, Slots};

use crate::Result;
use crate::program::Program;

/// Above this distance from its stack pointer, a thread's own block does not lie at the top of its stack.
const MAX_STACK_SIZE: u64 = 256 << 20;

/// The place in a thread from which names are seen.
#[derive(Clone, Copy, Default)]
pub struct Viewpoint {
    /// The position and the address of one of the user's frames.
    pub frame: Option<(Position, u64)>,
    pub thread_pointer: u64,
}

/// Each variable's name, and its value or why it has none.
pub type Listing = Vec<(String, Result<Value>)>;

pub struct Reader<'a> {
    pub program: &'a Program,
    pub memory: &'a Memory,
    /// Of the stopped threads, to tell their stacks from the heap.
    pub threads: Vec<Slots>,
}

impl Viewpoint {
    pub fn scope(self) -> Option<u32> {
        self.frame.map(|(position, _)| position.scope)
    }
}

impl<'a> Reader<'a> {
    pub fn new(program: &'a Program, memory: &'a Memory) -> Self {
        Self { program, memory, threads: Vec::new() }
    }

    pub fn inspect(&self) -> stockade_inspect::Reader<'_> {
        stockade_inspect::Reader::new(&self.program.debug, self)
    }

    pub fn text(&self, value: &Value, radix: Radix) -> String {
        self.inspect().with_radix(radix).summary(value)
    }

    /// For an entry of a [`Listing`].
    pub fn text_or_reason(&self, value: &Result<Value>, radix: Radix) -> String {
        value.as_ref().map_or_else(|reason| format!("<{reason}>"), |value| self.text(value, radix))
    }

    /// A bit-field has those of its number.
    pub fn bytes(&self, value: &Value) -> Result<Vec<u8>> {
        let bytes = match value.place {
            Place::Bits(..) => self.inspect().integer(value).map(|number| number.to_le_bytes().into()),
            _ => self.inspect().bytes(value, 1 << 24),
        };
        bytes.ok_or_else(|| unreadable(value))
    }

    /// `bytes` has at least the size of the value.
    pub fn store(&self, value: &Value, bytes: &[u8]) -> Result<()> {
        let refusal = |address: GuestAddress| format!("the memory at {:#x} cannot be written", address.0);
        let (address, bytes) = match value.place {
            Place::Memory(address) => {
                (address, bytes.iter().copied().take(self.program.debug[value.ty].size as usize).collect())
            }
            Place::Bits(address, bits) => {
                let mut around = vec![0; bits.size() as usize];
                self.memory.read(address.0.into(), &mut around).map_err(|_| refusal(address))?;
                bits.write(
                    &mut around,
                    bytes.iter().rev().fold(0, |number, &byte| number << 8 | u128::from(byte)),
                );
                (address, around)
            }
            Place::Bytes(_) => return Err("that is not in memory, so it cannot be changed".into()),
        };
        self.memory.write(address.0.into(), &bytes).map_err(|_| refusal(address))
    }

    /// `is_wanted` learns whether a variable is an argument. The function's static variables come last.
    pub fn locals(&self, viewpoint: Viewpoint, is_wanted: impl Fn(bool) -> bool) -> Listing {
        let locals = viewpoint.scope().map(|scope| self.program.locals_in(scope)).unwrap_or_default();
        let read = |local: &Local| {
            let ty = self.program.numbered_type(local.ty).ok_or_else(|| "its type is unknown".to_owned());
            (
                stockade_inspect::text::printable_line(&local.name),
                ty.and_then(|ty| self.local(&local.storage, ty, viewpoint)),
            )
        };
        let statics = is_wanted(false).then(|| self.program.own_variables(false)).into_iter().flatten();
        let statics = statics.filter(|variable| self.program.is_static_of(variable, viewpoint.scope()));
        let statics = statics.map(|variable| (variable.name.clone(), self.variable(variable, viewpoint)));
        locals.into_iter().filter(|local| is_wanted(local.is_argument)).map(read).chain(statics).collect()
    }

    /// The program's own globals, or its thread-locals.
    pub fn statics(&self, viewpoint: Viewpoint, wants_thread_locals: bool) -> Listing {
        let variables = self.program.own_variables(wants_thread_locals);
        let mut listing: Listing =
            variables.map(|it| (it.name.clone(), self.variable(it, viewpoint))).collect();
        listing.sort_by(|left, right| left.0.cmp(&right.0));
        listing
    }

    pub fn local(&self, storage: &LocalStorage, ty: TypeId, viewpoint: Viewpoint) -> Result<Value> {
        const LOST: &str = "optimised out";
        let (_, frame) = viewpoint.frame.ok_or("that variable's function is not running here")?;
        let word = |address: u64| self.memory.read_value::<u64>(address).ok();
        let pointer = |address| word(address).filter(|&pointer| pointer != 0).ok_or("not made yet");
        let at = |ty, address| Value::at(ty, GuestAddress::of_pointer(address));
        match storage {
            LocalStorage::Path(path) => {
                let (first, rest) = path.split_first().ok_or(LOST)?;
                let follow =
                    |address, offset: &u64| pointer(address).map(|target| target.wrapping_add(*offset));
                Ok(at(ty, rest.iter().try_fold(frame.wrapping_add(*first), follow)?))
            }
            LocalStorage::Array(offset) => {
                let (debug, slot) = (&self.program.debug, frame.wrapping_add(*offset));
                let sized = match (debug[ty].kind(), word(slot.wrapping_add(8))) {
                    (&Kind::Array { element, .. }, Some(size)) => {
                        size.checked_div(debug[element].size).map(|length| debug.array_of(element, length))
                    }
                    _ => None,
                };
                Ok(at(sized.unwrap_or(ty), pointer(slot)?))
            }
            LocalStorage::Copy { offset, known } => {
                let is_set = |flag: &u64| self.memory.read_value::<u8>(frame.wrapping_add(*flag)) == Ok(1);
                known.iter().all(is_set).then_some(()).ok_or(LOST)?;
                Ok(Value::of_bytes(ty, &self.bytes(&at(ty, frame.wrapping_add(*offset)))?))
            }
            LocalStorage::Lost => Err(LOST.into()),
        }
    }

    pub fn variable(&self, variable: &Variable, viewpoint: Viewpoint) -> Result<Value> {
        let address = match variable.storage {
            Storage::Global(address) => address,
            Storage::ThreadLocal(_) if viewpoint.thread_pointer == 0 => {
                return Err(format!("`{}` is a thread-local; choose a stopped thread first", variable.name));
            }
            Storage::ThreadLocal(offset) => {
                GuestAddress::of_pointer(viewpoint.thread_pointer.wrapping_add_signed(offset))
            }
        };
        Ok(Value::at(variable.ty.unwrap_or(TypeId::VOID), address))
    }

    /// Where to look at the bytes of `value`: for a pointer, those of its target.
    pub fn address_to_examine(&self, value: &Value) -> Option<u64> {
        match self.program.debug[value.ty].kind() {
            Kind::Pointer { .. } => self.inspect().integer(value).map(|pointer| (pointer as u32).into()),
            _ => value.address().map(|address| address.0.into()),
        }
    }
}

impl GuestMemory for Reader<'_> {
    fn read(&self, address: GuestAddress, into: &mut [u8]) -> bool {
        self.memory.read(address.0.into(), into).is_ok()
    }

    fn region(&self, pointer: u64) -> Option<Region> {
        let address = u64::from(pointer as u32);
        self.threads.iter().find_map(|slots| {
            let block =
                slots.thread_pointer.saturating_sub(self.program.thread_block_size())..slots.thread_pointer;
            let is_above_stack = block.start.wrapping_sub(slots.stack_pointer) < MAX_STACK_SIZE
                && !self.program.is_main_stack(slots.stack_limit);
            match () {
                () if block.contains(&address) => Some(Region::ThreadLocals),
                () => (is_above_stack && (slots.stack_limit..block.start).contains(&address))
                    .then_some(Region::Stack),
            }
        })
    }
}

pub fn unreadable(value: &Value) -> String {
    match value.place {
        Place::Memory(address) | Place::Bits(address, _) => {
            format!("the memory at {:#x} cannot be read", address.0)
        }
        Place::Bytes(_) => "that value cannot be read".into(),
    }
}
