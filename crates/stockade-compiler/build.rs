//! Lets the compiler find an LLVM that is not in the system's library path.

fn main() {
    if let Ok(folder) = std::env::var("DEP_LLVM_22_LIBDIR") {
        println!("cargo::rustc-link-arg=-Wl,-rpath,{folder}");
    }
}
