//! Leads from a marker back to the check that jumped to it.

use stockade_image::CodeOffset;
use stockade_image::abi::Marker;

use crate::Module;

/// The conditional jump to the marker at `marker`. Markers lie out of line, where they have no source line.
pub(crate) fn failed_check(module: &Module, marker: CodeOffset) -> Option<CodeOffset> {
    let code = module.code();
    Marker::decode(code.bytes.get(marker.0 as usize..)?)?;
    let function = code.functions.get(code.function_at(marker)?.0 as usize)?;
    let jumps_there = |offset: &CodeOffset| {
        let distance = match code.bytes[offset.0 as usize..] {
            [0x70..=0x7f, near, ..] => 2 + i64::from(near.cast_signed()),
            [0x0f, 0x80..=0x8f, a, b, c, d, ..] => 6 + i64::from(i32::from_le_bytes([a, b, c, d])),
            _ => return false,
        };
        i64::from(offset.0) + distance == i64::from(marker.0) && module.verified().frame_at(*offset).is_some()
    };
    (function.start.0..function.start.0 + function.size).map(CodeOffset).find(jumps_there)
}
