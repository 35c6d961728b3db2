//! Every grant, and every guard around one, as `stockade run` gives them to `tests/guests/probe.c`.

mod folders;
mod network;
mod probe;
mod reports;
mod streams;
