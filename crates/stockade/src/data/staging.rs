//! Guest memory for what a converted value points at, and the way back for what the guest writes there.

use std::collections::BTreeMap;
use std::sync::Arc;

use smallvec::SmallVec;
use stockade_image::GuestAddress;
use stockade_inspect::{DebugInfo, TypeId};

use super::decode::Decoder;
use super::types::{extent, fields};
use super::{mistyped, out_of_range, within};
use crate::{Arguments, Change, Context, Pointer, Result, Step, Written};

/// The guest stack that one call's temporaries may take. The rest come from `malloc`.
const STACK_BUDGET: u64 = 64 << 10;
/// From here on, a block usually has fresh pages.
const LARGE_COPY: usize = 16 << 20;
/// Each level takes some of the host's stack. A list that holds itself ends here.
const MAX_DEPTH: u32 = 100;
/// How many of a call's buffers are compared, to find one that was passed twice.
const ALIAS_CANDIDATES: usize = 32;
/// The bytes of lasting strings that the host remembers.
const MAX_INTERNED: usize = 64 << 20;

/// How long the guest may use what a value points at.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Lifetime {
    Call,
    /// It is stored in the guest, or returned to it.
    Lasting,
}

pub(crate) struct Staging<'a> {
    pub context: &'a mut Context,
    pub debug: &'a Arc<DebugInfo>,
    pub lifetime: Lifetime,
    blocks: SmallVec<[Block; 4]>,
    write_backs: SmallVec<[WriteBack; 2]>,
    stack_used: u64,
    depth: u32,
}

pub(crate) struct Block {
    pub start: Pointer,
    pub size: u64,
    /// What to free.
    allocation: Option<Pointer>,
    /// The host's address and length of the buffer that it copies, and whether that is writable.
    origin: Option<((usize, usize), bool)>,
}

struct WriteBack {
    /// Innermost first. The last is the argument's position.
    steps: SmallVec<[Step; 1]>,
    address: Pointer,
    content: Content,
}

/// What a writable block holds. The bytes are those from before the call.
pub(crate) enum Content {
    Bytes(usize),
    One(TypeId),
    Elements(TypeId, Vec<u8>),
    Members(TypeId, Vec<u8>),
}

/// The constant strings that were stored in an isolate. Nobody frees them, so equal ones are shared.
#[derive(Clone, Default)]
pub(crate) struct InternedStrings {
    addresses: BTreeMap<Vec<u8>, Pointer>,
    size: usize,
}

pub(crate) fn deeper(depth: u32) -> Result<u32> {
    if depth < MAX_DEPTH {
        Ok(depth + 1)
    } else {
        Err(out_of_range(format_args!("the value holds itself, or is more than {MAX_DEPTH} levels deep")))
    }
}

impl Staging<'_> {
    /// Runs `work`, and then frees the temporaries, unless they are to last and it succeeded.
    pub fn scope<T>(
        context: &mut Context,
        debug: &Arc<DebugInfo>,
        lifetime: Lifetime,
        work: impl FnOnce(&mut Staging) -> Result<T>,
    ) -> Result<T> {
        let stage = |context: &mut Context| {
            let (blocks, write_backs) = Default::default();
            let mut staging =
                Staging { context, debug, lifetime, blocks, write_backs, stack_used: 0, depth: 0 };
            let result = work(&mut staging);
            if lifetime == Lifetime::Lasting && result.is_ok() {
                return result;
            }
            let mut allocations = staging.blocks.iter().filter_map(|block| block.allocation);
            let freed = allocations.try_for_each(|allocation| staging.context.free(allocation));
            result.and_then(|value| freed.map(|()| value))
        };
        crate::profiler::converting(|| context.with_stack(stage))
    }

    /// Room whose contents are undefined.
    pub fn allocate(&mut self, size: u64, alignment: u64) -> Result<Pointer> {
        let padded = size.max(1).saturating_add(alignment.saturating_sub(16));
        let fits_stack =
            self.lifetime == Lifetime::Call && self.stack_used.saturating_add(padded) <= STACK_BUDGET;
        let (room, allocation) = match fits_stack.then(|| self.context.reserve(padded)) {
            Some(Ok(room)) => {
                self.stack_used += padded.next_multiple_of(16);
                (room, None)
            }
            // An allocator may give a small block less than the usual alignment.
            _ => self.context.malloc(padded.max(16) as usize).map(|room| (room, Some(room)))?,
        };
        let start = Pointer(room.0.wrapping_add(alignment - 1) & !(alignment - 1));
        self.blocks.push(Block { start, size, allocation, origin: None });
        Ok(start)
    }

    /// A copy of `bytes` that ends with a wide NUL, in case the guest takes it for a string.
    pub fn copy(&mut self, bytes: &[u8], alignment: u64) -> Result<Pointer> {
        let start = self.allocate(bytes.len() as u64 + 4, alignment)?;
        if bytes.len() >= LARGE_COPY {
            self.context.memory().expect_filling(GuestAddress::of_pointer(start.0), bytes.len() as u64);
        }
        self.context.write(start, bytes)?;
        self.context.write_value(Pointer(start.0.wrapping_add(bytes.len() as u64)), &0_u32)?;
        Ok(start)
    }

    /// Like [`Staging::copy`], for a string that the guest may neither change nor free.
    pub fn copy_constant(&mut self, bytes: &[u8]) -> Result<Pointer> {
        if self.lifetime == Lifetime::Call {
            return self.copy(bytes, 16);
        }
        if let Some(&known) = self.context.state().strings.lock().addresses.get(bytes) {
            return Ok(known);
        }
        let start = self.copy(bytes, 16)?;
        self.blocks.pop();
        let mut strings = self.context.state().strings.lock();
        if strings.size + bytes.len() < MAX_INTERNED {
            strings.size += bytes.len() + size_of::<(Vec<u8>, Pointer)>();
            strings.addresses.insert(bytes.into(), start);
        }
        Ok(start)
    }

    /// Like [`Staging::copy`], except that a buffer which lies in the guest already stays where it is, and
    /// that a writable one which is passed twice is one buffer to the guest too.
    pub fn buffer(
        &mut self,
        bytes: &[u8],
        alignment: u64,
        is_writable: bool,
        is_const: bool,
    ) -> Result<Pointer> {
        let origin = (bytes.as_ptr().addr(), bytes.len());
        let base = self.context.memory().span(0, 0).map_or(0, |empty| empty.addr());
        if let Ok(inside) = u32::try_from(origin.0.wrapping_sub(base))
            && !bytes.is_empty()
        {
            return Ok(Pointer(inside.into()));
        }
        if self.lifetime == Lifetime::Lasting && is_writable && !is_const {
            return Err(mistyped(
                "the guest would keep a copy, and its writes would be lost; allocate the buffer in the guest, \
                 or give one that is read-only",
            ));
        }
        let is_alias = |block: &&Block| {
            block.origin.is_some_and(|(other, writable)| other == origin && (writable || is_writable))
        };
        let start = match self.blocks.iter().take(ALIAS_CANDIDATES).find(is_alias) {
            Some(block) => block.start,
            None => {
                let start = self.copy(bytes, alignment)?;
                self.blocks
                    .last_mut()
                    .into_iter()
                    .for_each(|block| block.origin = Some((origin, is_writable)));
                start
            }
        };
        if is_writable && !is_const {
            self.write_back_later(start, || Content::Bytes(bytes.len()));
        }
        Ok(start)
    }

    /// Notes that the value which is being converted is to get what the guest leaves at `address`.
    pub fn write_back_later(&mut self, address: Pointer, content: impl FnOnce() -> Content) {
        if self.lifetime == Lifetime::Call {
            self.write_backs.push(WriteBack { steps: SmallVec::new(), address, content: content() });
        }
    }

    /// Converts the part at `step` of the current value.
    pub fn part<T>(
        &mut self,
        step: impl Fn() -> Step,
        convert: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        // The deepest errors come from lists that hold themselves, whose path says nothing.
        let is_shallow = self.depth < 8;
        self.step(&step, convert).map_err(|error| if is_shallow { within(step(), error) } else { error })
    }

    /// The same, for a caller that words the error itself.
    pub fn step<T>(
        &mut self,
        step: impl Fn() -> Step,
        convert: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let (known, depth) = (self.write_backs.len(), self.depth);
        self.depth = deeper(depth)?;
        let result = convert(self);
        self.depth = depth;
        self.write_backs[known..].iter_mut().for_each(|write_back| write_back.steps.push(step()));
        result
    }

    /// Reads values while the temporaries are still there.
    pub fn decoder(&mut self, keeps_pointers: bool) -> Decoder<'_> {
        self.blocks.sort_unstable_by_key(|block| block.start.0);
        Decoder::new(self.context, self.debug, keeps_pointers).with_temporaries(&self.blocks)
    }

    /// Gives `arguments` what the guest wrote.
    pub fn write_back(&mut self, arguments: &mut dyn Arguments, keeps_pointers: bool) -> Result<()> {
        if self.write_backs.is_empty() {
            return Ok(());
        }
        let write_backs = std::mem::take(&mut self.write_backs);
        let mut decoder = self.decoder(keeps_pointers);
        for WriteBack { mut steps, address, content } in write_backs {
            let Some(Step::Index(position)) = steps.pop() else { continue };
            let argument = arguments.get_mut(position).ok_or_else(|| {
                mistyped("the guest's writes cannot reach a shared slice of arguments; pass a mutable one")
            })?;
            steps.reverse();
            let mut update = |step: Option<Step>, change: Change| {
                let path: SmallVec<[Step; 2]> = steps.iter().cloned().chain(step).collect();
                argument.update(&path, change)
            };
            content
                .deliver(&mut decoder, address, &mut update)
                .map_err(|error| within(format_args!("argument {}", position + 1), error))?;
        }
        Ok(())
    }
}

impl Content {
    fn deliver(
        self,
        decoder: &mut Decoder,
        address: Pointer,
        update: &mut dyn FnMut(Option<Step>, Change) -> Result<()>,
    ) -> Result<()> {
        let (context, debug) = (decoder.context, decoder.debug);
        match self {
            Self::Bytes(length) => update(None, Change::Bytes(Written { context, address, length })),
            Self::One(ty) => {
                let bytes = context.read_bytes(address, debug[ty].size as usize)?;
                update(None, Change::Value(decoder.part(ty, &bytes)?))
            }
            Self::Elements(ty, before) => {
                let (after, size) =
                    (context.read_bytes(address, before.len())?, debug[ty].size.max(1) as usize);
                let pairs = after.chunks_exact(size).zip(before.chunks_exact(size)).enumerate();
                pairs.filter(|(_, (after, before))| after != before).try_for_each(|(index, (after, _))| {
                    update(Some(Step::Index(index)), Change::Value(decoder.part(ty, after)?))
                })
            }
            Self::Members(ty, before) => {
                let after = context.read_bytes(address, before.len())?;
                for field in fields(debug, ty) {
                    let (old, new) = (&before[extent(&field.member)], &after[extent(&field.member)]);
                    if old != new || old.iter().all(|&byte| byte == 0) {
                        let value = decoder.field(&field, &after)?;
                        update(Some(Step::Member(field.name.into())), Change::Value(value))?;
                    }
                }
                Ok(())
            }
        }
    }
}
