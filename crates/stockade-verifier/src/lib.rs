//! stockade-verifier
