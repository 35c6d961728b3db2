//! The guest's view of the file system.
//!
//! The policy's grants make a small [`Tree`]. A path walks that tree until it leaves it at a granted folder;
//! the kernel then looks the rest up beneath that folder's descriptor, following no link. Links and `..`
//! are expanded here, in the guest's terms, and the result takes the same way in. So containment never
//! rests on a comparison of strings, and a race can at worst make a lookup fail.

pub mod attributes;
mod beneath;
pub mod defaults;
pub mod entries;
mod grant;
mod listing;
mod memory;
pub mod open;
mod resolve;
pub mod status;
mod tree;

pub use grant::{GrantedFolder, MemoryFileGrant};
pub use listing::{Listing, getdents};
pub use memory::{Charge, MemoryFiles};
pub use open::reopen;
pub use status::is_regular;
pub use tree::{NodeId, Tree};
