//! Accepted and rejected machine code for each rule, and seeded properties of the whole.

mod assembly;
mod control_flow;
mod findings;
mod instructions;
mod memory;
mod properties;
mod tables;
