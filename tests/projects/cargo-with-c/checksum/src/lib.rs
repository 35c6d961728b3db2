unsafe extern "C" {
    fn sum_bytes(bytes: *const u8, length: usize) -> u32;
}

pub fn of(bytes: &[u8]) -> u32 {
    // SAFETY: the function reads `length` bytes and keeps no pointer.
    unsafe { sum_bytes(bytes.as_ptr(), bytes.len()) }
}
