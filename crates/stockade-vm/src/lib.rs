//! stockade-vm
