fn main() {
    println!("cargo::rustc-env=BUILT_WITH={}", checksum::of(b"build"));
}
