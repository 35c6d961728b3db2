fn main() {
    let sum = checksum::of(std::env::args().nth(1).unwrap_or_default().as_bytes());
    println!("{sum} {} {}", env!("BUILT_WITH"), macros::host_has_files!());
    println!("confined: {}", cargo_with_c::is_confined());
}
