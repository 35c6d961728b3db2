//! Finds the functions that can see nothing but the general registers, so that a call of one need not
//! clear or exchange the rest of the processor's state.

use iced_x86::{CpuidFeature, Instruction, Mnemonic, OpKind};
use stockade_image::{CodeOffset, FunctionIndex};

use crate::{VerifiedCode, scan};

/// A crossing hardly shows beside more code than this.
const MAX_INSTRUCTIONS: usize = 4096;

impl VerifiedCode {
    /// Whether `function`, and all that it can reach, has only integer instructions and never leaves by a
    /// gate or an indirect branch. Unlike the other methods, this one allocates.
    pub fn is_plain(&self, function: FunctionIndex) -> bool {
        let (code, mut reached, mut count) = (self.code(), vec![function], 0);
        let mut done = 0;
        while let Some(index) = reached.get(done) {
            let Some(&extent) = code.functions.get(index.0 as usize) else { return false };
            done += 1;
            for instruction in scan::decoder(scan::function_bytes(code, extent), extent.start) {
                count += 1;
                if count > MAX_INSTRUCTIONS || !is_integer(&instruction) {
                    return false;
                }
                if instruction.op0_kind() == OpKind::NearBranch64 {
                    let target = u32::try_from(instruction.near_branch_target()).ok();
                    match target.and_then(|target| code.function_at(CodeOffset(target))) {
                        Some(callee) if reached.contains(&callee) => {}
                        Some(callee) => reached.push(callee),
                        None => return false,
                    }
                } else if matches!(instruction.mnemonic(), Mnemonic::Call | Mnemonic::Jmp) {
                    return false;
                }
            }
        }
        true
    }
}

fn is_integer(instruction: &Instruction) -> bool {
    use CpuidFeature::*;
    let is_general = |feature: &CpuidFeature| {
        matches!(feature, INTEL8086 | INTEL186 | INTEL286 | INTEL386 | INTEL486 | X64 | CMOV | MULTIBYTENOP)
            || matches!(feature, ADX | BMI1 | BMI2 | LZCNT | MOVBE | POPCNT)
    };
    // `wait` is as old as the integer instructions, and belongs to the x87.
    instruction.mnemonic() != Mnemonic::Wait && instruction.cpuid_features().iter().all(is_general)
}
