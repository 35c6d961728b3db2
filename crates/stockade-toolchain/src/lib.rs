//! stockade-toolchain
