//! Reads one thread's thread-locals.

use stockade_image::GuestAddress;

use super::{RawThread, Reporter, ThreadLocal};
use crate::types::little_endian;
use crate::{Kind, Place, Radix, Region, Storage, Value, Variable};

const MAX_THREAD_LOCALS: usize = 1024;
const MAX_BYTES: u64 = 256;
const MAX_MEMBERS: u64 = 24;

impl Reporter<'_> {
    pub(super) fn thread_locals(&self, thread: &RawThread) -> Vec<ThreadLocal> {
        let mut variables: Vec<_> = self.debug.thread_locals().iter().collect();
        variables.sort_by_key(|variable| variable.from_sysroot);
        let variables = variables.into_iter().take(MAX_THREAD_LOCALS);
        variables.filter_map(|variable| self.thread_local(variable, thread.thread_pointer)).collect()
    }

    fn thread_local(&self, variable: &Variable, thread_pointer: GuestAddress) -> Option<ThreadLocal> {
        let Storage::ThreadLocal(offset) = variable.storage else { return None };
        let address = GuestAddress(thread_pointer.0.wrapping_add(offset as u32));
        let block = self.debug.array_of(self.debug.type_named("unsigned char")?, variable.size.into());
        let value = Value::at(variable.ty.filter(|&ty| self.debug[ty].size > 0).unwrap_or(block), address);
        let describe = |name: String, value: &Value| ThreadLocal {
            is_from_library: variable.from_sysroot,
            ..self.describe(name, value, thread_pointer)
        };
        let mut local = describe(variable.name.clone(), &value);
        local.type_name = variable.ty.map(|ty| self.debug.spell(ty));
        if variable.ty.is_none() {
            local.value = self.guess(&local.bytes);
        } else if matches!(self.debug[value.ty].kind(), Kind::Record(_))
            && !self.reader().has_elements(&value)
        {
            let is_inside =
                |member: &ThreadLocal| (offset..offset + i64::from(variable.size)).contains(&member.offset);
            let members = self.reader().children(&value, 0..MAX_MEMBERS).into_iter();
            local.members = members.map(|(name, member)| describe(name, &member)).filter(is_inside).collect();
        }
        Some(local)
    }

    fn describe(&self, name: String, value: &Value, thread_pointer: GuestAddress) -> ThreadLocal {
        let reader = self.reader().with_radix(Radix::Both);
        let whole = self.debug[value.ty].size;
        let (address, size, bits) = match value.place {
            Place::Bits(address, bits) => (address, bits.size(), bits.width.into()),
            _ => (value.address().unwrap_or_default(), whole, whole * 8),
        };
        let bytes = reader.bytes(value, size.min(MAX_BYTES)).unwrap_or_default();
        ThreadLocal {
            name,
            offset: i64::from(address.0) - i64::from(thread_pointer.0),
            size,
            bits,
            type_name: Some(self.debug.spell(value.ty)),
            value: (!self.is_raw_block(value, &bytes)).then(|| reader.summary(value)),
            bytes,
            members: Vec::new(),
            is_from_library: false,
        }
    }

    /// An array of bytes, unless it is a `char` array that holds text.
    fn is_raw_block(&self, value: &Value, bytes: &[u8]) -> bool {
        let Kind::Array { element, .. } = *self.debug[value.ty].kind() else { return false };
        let text = bytes.split(|&byte| byte == 0).next().unwrap_or_default();
        let is_text =
            self.debug.is_text(element) && (!text.is_empty() || bytes.iter().all(|&byte| byte == 0));
        let is_byte =
            self.debug[element].size == 1 && matches!(self.debug[element].kind(), Kind::Integer { .. });
        is_byte && !bytes.is_empty() && !(is_text && str::from_utf8(text).is_ok())
    }

    /// Without a type, what has the size of an integer probably is one, or a handle.
    fn guess(&self, bytes: &[u8]) -> Option<String> {
        let number = matches!(bytes.len(), 1 | 2 | 4 | 8).then(|| little_endian(bytes) as u64)?;
        Some(match self.memory.region(number) {
            Some(handle @ Region::Handle(_)) => format!("{number:#x} ({handle})"),
            _ => format!("{number} ({number:#x})"),
        })
    }
}
