//! TCP and UDP, to and on granted addresses.
//!
//! Each address is copied out of guest memory, parsed, checked, and encoded anew for the kernel.

mod address;
mod grants;
pub mod messages;
pub mod options;
pub mod sockets;

pub use grants::NetworkGrants;
pub use sockets::Socket;
