// Rust's own handler for SIGSEGV must not hide a stack overflow, here in a second thread.
//@ sandbox-only
//@ status: 139
//@ stderr: stack overflow

fn descend(depth: u64) -> u64 {
    let block = std::hint::black_box([depth; 32]);
    if block[0] == u64::MAX { 0 } else { descend(depth + 1) + block[1] }
}

fn main() {
    println!("{}", std::thread::spawn(|| descend(0)).join().unwrap());
}
