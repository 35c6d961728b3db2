// Memory bugs in unsafe Rust. table.h says how to read this.

#![allow(dangling_pointers_from_temporaries)]

use std::alloc::{Layout, alloc_zeroed, dealloc};
use std::ffi::{CStr, CString};
use std::hint::black_box;

unsafe fn unchecked_index<const BUG: usize>() {
    let numbers = vec![1_u32; 5]; //: allocated
    black_box(unsafe { *numbers.as_ptr().add(4 + BUG) }); //: read of 4 bytes, 0 bytes past a heap block of 20 bytes
}

unsafe fn length_beyond_capacity<const BUG: usize>() {
    let mut bytes = Vec::<u8>::with_capacity(10);
    let all = unsafe { std::slice::from_raw_parts_mut(bytes.as_mut_ptr(), black_box(10 + BUG)) };
    all.fill(1); //: 0 bytes past a heap block of 10 bytes
}

unsafe fn copy_too_much<const BUG: usize>() {
    let (source, mut copy) = ([1_u8; 32], [0_u8; 16]);
    unsafe { source.as_ptr().copy_to(copy.as_mut_ptr(), 16 + BUG) }; //: 0 bytes past a stack object of 16 bytes
    black_box(copy);
}

unsafe fn static_before<const BUG: usize>() {
    static PRIMES: [u16; 3] = [2, 3, 5];
    black_box(unsafe { *PRIMES.as_ptr().wrapping_sub(BUG) }); //: 2 bytes before a global of 6 bytes
}

unsafe fn pointer_after_drop<const BUG: usize>() {
    let mut owner = Some(Box::new(7_u64)); //: allocated
    let borrowed: *const u64 = &**owner.as_ref().unwrap();
    drop(owner.take_if(|_| BUG == 1)); //: freed
    black_box(unsafe { *borrowed }); //: a heap block of 8 bytes that was freed
}

unsafe fn pointer_after_growth<const BUG: usize>() {
    let mut numbers = vec![1_u8; 4];
    let first = numbers.as_mut_ptr();
    numbers.reserve(100 * BUG); //: freed
    unsafe { *first = 2 }; //: a heap block of 4 bytes that was freed
}

unsafe fn c_string_after_drop<const BUG: usize>() {
    let lasting = CString::new("word").unwrap();
    let text = if BUG == 1 { lasting.clone().as_ptr() } else { lasting.as_ptr() };
    black_box(unsafe { CStr::from_ptr(text) }); //: a heap block of 5 bytes that was freed
}

unsafe fn pointer_after_return<const BUG: usize>() {
    fn address<const BUG: usize>(lasting: &i32) -> *const i32 {
        let local = black_box(1);
        if BUG == 1 { &raw const local } else { lasting }
    }
    black_box(unsafe { *address::<BUG>(&2) }); //: a stack object of 4 bytes after its return
}

unsafe fn double_dealloc<const BUG: usize>() {
    let layout = Layout::new::<[u8; 24]>();
    let block = unsafe { alloc_zeroed(layout) }; //: allocated
    for _ in 0..=BUG {
        unsafe { dealloc(block, layout) }; //: double free of a heap block of 24 bytes
    }
}

macro_rules! cases {
    ($($name:ident)*) => { [$((stringify!($name), [$name::<0> as unsafe fn(), $name::<1>])),*] };
}

fn main() {
    let cases = cases!(
        unchecked_index length_beyond_capacity copy_too_much static_before pointer_after_drop pointer_after_growth
        c_string_after_drop pointer_after_return double_dealloc
    );
    let arguments: Vec<_> = std::env::args().collect();
    if arguments.len() == 1 {
        return cases.iter().for_each(|(name, _)| println!("{name}"));
    }
    let (_, versions) = cases.into_iter().find(|(name, _)| *name == arguments[1]).unwrap();
    unsafe { versions[usize::from(arguments[2] == "bug")]() }
}
