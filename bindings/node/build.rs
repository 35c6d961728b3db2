//! Node unloads an addon with the last worker that uses it, and the runtime's signal handler must stay.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
}
