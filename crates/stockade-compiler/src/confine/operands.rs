//! Memory operands, in AT&T syntax.

use anyhow::{Result, bail};
use stockade_image::abi::ThreadSlot;

pub const NATIVE_STACK_ESCAPES: &str =
    "it takes an address on the native stack, which guest code cannot reach";

/// `segment:displacement(base,index,scale){decoration}`; an absent part is empty.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Memory<'a> {
    pub segment: &'a str,
    pub displacement: &'a str,
    pub base: &'a str,
    pub index: &'a str,
    scale: &'a str,
    decoration: &'a str,
}

/// Splits at the commas between operands: LLVM puts a space after those, and after no other.
pub fn split(operands: &str) -> Vec<&str> {
    operands.split(", ").map(str::trim).filter(|operand| !operand.is_empty()).collect()
}

impl<'a> Memory<'a> {
    /// `None` for a register, an immediate or a rounding mode.
    pub fn parse(operand: &'a str) -> Option<Self> {
        let (segment, rest) = operand.split_once(':').unwrap_or(("", operand));
        if rest.starts_with(['%', '$', '{']) {
            return None;
        }
        let (address, decoration) = rest.split_at(rest.find(['{', ' ']).unwrap_or(rest.len()));
        let opening = address.rfind('(').filter(|&at| address[at + 1..].starts_with(['%', ',']));
        let (displacement, registers) = address.split_at(opening.unwrap_or(address.len()));
        let mut parts = registers.trim_matches(['(', ')']).split(',');
        let [base, index, scale] = [(); 3].map(|()| parts.next().unwrap_or_default());
        Some(Self { segment, displacement, base, index, scale, decoration })
    }

    /// Whether only a prefix can ask for 32-bit addressing: a gather with no base register.
    pub fn needs_address_prefix(&self) -> bool {
        self.base.is_empty() && self.index.contains("mm")
    }

    pub fn is_constant_pool(&self) -> bool {
        self.base == "%rip" && self.displacement.starts_with(".LCPI")
    }

    /// The operand as the verifier wants it, or `None` if it stays as it is.
    pub fn confined(&self) -> Result<Option<String>> {
        let Self { segment, displacement, base, index, scale, decoration } = *self;
        if segment == "%fs" {
            let is_thread_pointer = (displacement, base, index) == ("0", "", "");
            return Ok(is_thread_pointer.then(|| slot(ThreadSlot::ThreadPointer)));
        }
        if base == "%rsp" && !index.is_empty() {
            bail!(NATIVE_STACK_ESCAPES);
        }
        if base == "%rsp" || self.is_constant_pool() {
            return Ok(None);
        }
        if displacement.contains(".LJTI") {
            bail!("it reads a jump table away from the jump; compile it with -fno-jump-tables");
        }
        let registers = match (base, index) {
            ("" | "%rip", "") => ",%eiz,1".to_owned(),
            (_, "") => narrow(base),
            _ => format!("{},{},{}", narrow(base), narrow(index), if scale.is_empty() { "1" } else { scale }),
        };
        // An absolute address can have 64 bits, and only the low half counts.
        let displacement = displacement
            .parse::<i64>()
            .map_or_else(|_| displacement.to_owned(), |number| (number as i32).to_string());
        Ok(Some(format!("%gs:{displacement}({registers}){decoration}")))
    }
}

pub fn slot(slot: ThreadSlot) -> String {
    format!("%fs:{}", slot.placeholder())
}

/// The 32-bit form of a general register. Any other stays as it is.
fn narrow(register: &str) -> String {
    match register.strip_prefix("%r") {
        Some(number) if number.bytes().all(|byte| byte.is_ascii_digit()) => format!("{register}d"),
        Some(name) if !name.ends_with('d') => format!("%e{name}"),
        _ => register.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn confined(operand: &str) -> Option<String> {
        Memory::parse(operand)?.confined().unwrap()
    }

    #[test]
    fn guest_accesses_get_the_segment_and_narrow_registers() {
        for (before, after) in [
            ("8(%rax,%r9,4)", "%gs:8(%eax,%r9d,4)"),
            ("(%rbp)", "%gs:(%ebp)"),
            ("table+4(,%rdx,8)", "%gs:table+4(,%edx,8)"),
            ("counter(%rip)", "%gs:counter(,%eiz,1)"),
            ("4294967304", "%gs:8(,%eiz,1)"),
            ("(%r8d,%zmm1,4) {%k1}", "%gs:(%r8d,%zmm1,4) {%k1}"),
            ("(a+b)(%rdi){1to16}", "%gs:(a+b)(%edi){1to16}"),
            ("%gs:16", "%gs:16(,%eiz,1)"),
        ] {
            assert_eq!(confined(before).as_deref(), Some(after));
        }
    }

    #[test]
    fn spills_constants_and_registers_stay() {
        for operand in ["16(%rsp)", ".LCPI3_1(%rip){1to8}", "%st(1)", "$table", "{rn-sae}", "%zmm0 {%k1} {z}"]
        {
            assert_eq!(confined(operand), None, "{operand}");
        }
    }

    #[test]
    fn an_indexed_spill_is_refused() {
        assert!(Memory::parse("(%rsp,%rdi,4)").unwrap().confined().is_err());
    }
}
