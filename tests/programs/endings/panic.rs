// A panic in `main` runs destructors, and ends with Rust's own status.
//@ status: 101
//@ stderr: index out of bounds

struct Noisy;

impl Drop for Noisy {
    fn drop(&mut self) {
        println!("dropped while panicking: {}", std::thread::panicking());
    }
}

fn main() {
    let _noisy = Noisy;
    let arguments: Vec<_> = std::env::args().collect();
    println!("{}", arguments[3]);
}
