//! Tells the verifier of the landing pads that a function's exception table names.

use anyhow::{Context as _, Result, ensure};
use gimli::{EndianSlice, LittleEndian, Reader as _};
use stockade_image::layout::READ_ONLY_START;
use stockade_image::{CallSites, CodeOffset, ExceptionTable, FunctionIndex, GuestAddress, Image};

/// Call for functions in ascending order.
pub fn add_table(image: &mut Image, function: FunctionIndex, personality: u32, address: u32) -> Result<()> {
    image.exception_tables.push(ExceptionTable { function, personality, address: GuestAddress(address) });
    let bytes =
        address.checked_sub(READ_ONLY_START.0).and_then(|offset| image.data.read_only.get(offset as usize..));
    let mut table =
        EndianSlice::new(bytes.context("an exception table is not in constant data")?, LittleEndian);

    ensure!(
        table.read_u8()? == gimli::DW_EH_PE_omit.0,
        "an exception table has landing pads outside its function"
    );
    if table.read_u8()? != gimli::DW_EH_PE_omit.0 {
        let _offset_of_types = table.read_uleb128()?;
    }
    ensure!(table.read_u8()? == gimli::DW_EH_PE_uleb128.0, "an exception table has an unknown encoding");
    let length = table.read_uleb128()?;
    let mut records = table.split(length as usize)?;

    let at = |offset: u64| CodeOffset(image.code.functions[function.0 as usize].start.0 + offset as u32);
    while !records.is_empty() {
        let (start, length) = (records.read_uleb128()?, records.read_uleb128()?);
        let (pad, _action) = (records.read_uleb128()?, records.read_uleb128()?);
        if pad != 0 && length != 0 {
            image.code.call_sites.push(CallSites {
                start: at(start),
                end: at(start + length),
                landing_pad: at(pad),
            });
        }
    }
    Ok(())
}
