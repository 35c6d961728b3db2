//! Gathers a function's stack objects into one frame, and records where each variable lies in it.

use rustc_hash::FxHashMap;
use stockade_image::debug_map::{FRAME_HEADER_SIZE, Local, LocalStorage};

use super::catalogue::Catalogue;
use crate::llvm::{Builder, DataLayout, Node, Opcode, Value, VariableRecord};
use crate::lower::{fixed_object, lifetime_marker};

/// A larger variable that is not in memory is not worth a copy.
const MAX_COPY_SIZE: u64 = 4096;

/// Returns the frame.
pub fn gather(layout: DataLayout, function: Value, catalogue: &mut Catalogue) -> Value {
    let instructions = function.instructions();
    let context = function.context();
    let stand_in = Builder::at_entry(function).alloca(context.integer(8));
    let mut frame = Frame {
        layout,
        address: stand_in,
        size: FRAME_HEADER_SIZE,
        alignment: 8,
        offsets: FxHashMap::default(),
    };
    let allocas = instructions.iter().copied().filter(|at| at.has_opcode(Opcode::LLVMAlloca));
    let mut objects: Vec<_> = allocas.filter_map(|alloca| fixed_object(layout, alloca)).collect();
    // Small objects come first, where offsets fit in one byte.
    objects.sort_by_key(|object| object.size);
    for object in &objects {
        let offset = frame.reserve(object.size, object.alignment);
        frame.offsets.insert(object.alloca, offset);
    }
    for variable in variables(&instructions) {
        frame.describe(&variable, catalogue);
    }

    let address = Builder::at_entry(function).alloca(context.integer(8).array(frame.size));
    stand_in.replace_with(address.set_alignment(frame.alignment));
    for object in objects {
        let offset = frame.offsets[&object.alloca];
        for user in object.alloca.users().into_iter().filter(|user| !user.has_opcode(Opcode::LLVMPHI)) {
            match lifetime_marker(user) {
                Some(_) => user.erase(),
                // An address made where it is used needs no register in between.
                None => user.replace_operand(object.alloca, Builder::before(user).offset(address, offset)),
            }
        }
        object.alloca.replace_with(Builder::after(address).offset(address, offset));
    }
    address
}

struct Frame {
    layout: DataLayout,
    address: Value,
    size: u64,
    alignment: u64,
    /// Of each `alloca`.
    offsets: FxHashMap<Value, u64>,
}

/// All the records of one variable, each with the instruction that it precedes.
type Records = Vec<(VariableRecord, Value)>;

/// What a record does to its operand.
#[derive(PartialEq)]
enum Expression {
    /// Adds the first number, and then for each further one follows the pointer and adds that.
    Path(Vec<u64>),
    /// Gives the bytes of the variable from the first number on, as many as the second says.
    Piece(u64, u64),
    Other,
}

impl Frame {
    fn reserve(&mut self, size: u64, alignment: u64) -> u64 {
        let offset = self.size.next_multiple_of(alignment);
        (self.size, self.alignment) = (offset + size, self.alignment.max(alignment));
        offset
    }

    fn describe(&mut self, records: &Records, catalogue: &mut Catalogue) -> Option<()> {
        let (VariableRecord { variable, location, .. }, _) = records[0];
        let (name, ty, printed) = (variable.variable_name()?, variable.variable_type()?, variable.printed());
        if printed.contains("DIFlagArtificial") && name != "this" {
            return None;
        }
        let scope = catalogue.scope(variable.scope(), location.inlined_at());
        let storage = match records.iter().find(|(record, _)| record.is_address) {
            Some(&(record, next)) => self.find_in_memory(record, next),
            None => self.keep_copy(records, ty),
        };
        let local = Local {
            name,
            ty: catalogue.type_in(scope, ty)?,
            is_argument: argument_number(variable).is_some(),
            storage: storage.unwrap_or(LocalStorage::Lost),
        };
        catalogue.map.scopes[scope as usize].locals.push(local);
        Some(())
    }

    fn find_in_memory(&mut self, record: VariableRecord, next: Value) -> Option<LocalStorage> {
        let Expression::Path(mut path) = Expression::read(record.expression) else { return None };
        let address = record.operand()?;
        if let Some(offset) = self.offsets.get(&address) {
            path[0] += offset;
            return Some(LocalStorage::Path(path));
        }
        // It lies elsewhere, so the frame points at it: from the start if that is known then, as for an argument.
        let is_array = address.has_opcode(Opcode::LLVMAlloca) && !address.operand(0).is_constant();
        let slot = self.reserve(if is_array { 16 } else { 8 }, 8);
        let at_entry = Builder::after(self.address);
        let builder = if address.opcode().is_some() {
            at_entry.store(address.value_type().zero(), at_entry.offset(self.address, slot), 8);
            after_definition(address, next)
        } else {
            at_entry
        };
        builder.store(address, builder.offset(self.address, slot), 8);
        if !is_array {
            return Some(LocalStorage::Path([vec![slot], path].concat()));
        }
        let count = builder.resize(address.operand(0), builder.context.integer(64), false);
        let each = builder.context.word(self.layout.size(address.allocated_type()));
        builder.store(
            builder.binary(Opcode::LLVMMul, count, each),
            builder.offset(self.address, slot + 8),
            8,
        );
        Some(LocalStorage::Array(slot))
    }

    fn keep_copy(&mut self, records: &Records, ty: Node) -> Option<LocalStorage> {
        let size = ty.type_size().filter(|&size| size <= MAX_COPY_SIZE)?;
        let piece_of = |record: VariableRecord| match Expression::read(record.expression) {
            Expression::Path(path) if path == [0] => Some((0, size)),
            Expression::Piece(start, length) => Some((start, length)).filter(|_| start + length <= size),
            _ => None,
        };
        let mut pieces: Vec<_> = records.iter().filter_map(|&(record, _)| piece_of(record)).collect();
        pieces.sort_unstable();
        pieces.dedup();
        // Bytes that no piece covers would show as values that the variable never had.
        let covered = pieces
            .iter()
            .try_fold(0, |end, &(start, length)| (start <= end).then(|| end.max(start + length)));
        covered.filter(|&end| end == size)?;

        let (offset, flags) = (self.reserve(size, 8), self.reserve(pieces.len() as u64, 1));
        let set_known = |builder: &Builder, index: usize, is_known: bool| {
            let flag = builder.context.integer(8).constant(is_known.into());
            builder.store(flag, builder.offset(self.address, flags + index as u64), 1);
        };
        (0..pieces.len()).for_each(|index| set_known(&Builder::after(self.address), index, false));
        for &(record, next) in records {
            let (builder, piece) = (Builder::before(next.first_after_phis()), piece_of(record));
            let (start, length) = piece.unwrap_or((0, size));
            let value =
                piece.and_then(|_| record.operand()).and_then(|value| self.fit(&builder, value, length));
            if let Some(value) = value {
                builder.store(value, builder.offset(self.address, offset + start), 1);
            }
            for (index, &(other, other_length)) in pieces.iter().enumerate() {
                let is_inside = start <= other && other + other_length <= start + length;
                if is_inside || (value.is_none() && other < start + length && start < other + other_length) {
                    set_known(&builder, index, value.is_some());
                }
            }
        }
        Some(LocalStorage::Copy { offset, known: (flags..flags + pieces.len() as u64).collect() })
    }

    /// `value`, if it can fill exactly `size` bytes.
    fn fit(&self, builder: &Builder, value: Value, size: u64) -> Option<Value> {
        match value.value_type().integer_bits() {
            Some(1) => Some(builder.resize(value, builder.context.integer(8 * size as u32), false)),
            _ => (self.layout.size(value.value_type()) == size).then_some(value),
        }
    }
}

impl Expression {
    fn read(expression: Node) -> Self {
        let printed = expression.printed();
        let list = printed.rsplit_once('(').and_then(|(_, rest)| rest.split_once(')')).unwrap_or_default().0;
        let words: Vec<_> = list.split(", ").filter(|word| !word.is_empty()).collect();
        let bytes = |bits: &str| bits.parse::<u64>().ok().filter(|bits| bits % 8 == 0).map(|bits| bits / 8);
        if let ["DW_OP_LLVM_fragment", start, length] = words[..] {
            return bytes(start)
                .zip(bytes(length))
                .map_or(Self::Other, |(start, length)| Self::Piece(start, length));
        }
        let (mut path, mut offset, mut words) = (Vec::new(), 0, words.into_iter());
        while let Some(word) = words.next() {
            match word {
                "DW_OP_deref" => path.push(std::mem::take(&mut offset)),
                "DW_OP_plus_uconst" if let Some(Ok(more)) = words.next().map(str::parse::<u32>) => {
                    offset += u64::from(more);
                }
                _ => return Self::Other,
            }
        }
        path.push(offset);
        Self::Path(path)
    }
}

/// Arguments come first, and then the others as they appear.
fn variables(instructions: &[Value]) -> Vec<Records> {
    let (mut places, mut variables) = (FxHashMap::default(), Vec::<Records>::new());
    for &instruction in instructions {
        for record in instruction.variable_records() {
            let place = *places.entry((record.variable, record.location.inlined_at())).or_insert_with(|| {
                variables.push(Vec::new());
                variables.len() - 1
            });
            variables[place].push((record, instruction));
        }
    }
    variables.sort_by_cached_key(|records| argument_number(records[0].0.variable).unwrap_or(u32::MAX));
    variables
}

fn argument_number(variable: Node) -> Option<u32> {
    variable.printed().split_once(", arg: ")?.1.split([',', ')']).next()?.parse().ok()
}

/// A record may come before the definition of its address. One that an `invoke` defines comes after.
fn after_definition(address: Value, record_place: Value) -> Builder {
    Builder::before(address.next().unwrap_or(record_place).first_after_phis())
}
