//! What the runner and the other libraries share with this one, so that what is timed is what programs get.
//! Not part of the library's interface: it changes without notice.

mod cache;
pub mod cl;
mod compiled;
mod describe;
mod local_memory;
mod scratch;
mod table;

pub use cache::Cache;
pub use compiled::{Compiled, Operands};
pub use describe::describe;
pub use local_memory::with_usable_local_memory;
pub use scratch::Scratch;
pub use table::{TunedEntry, TunedTable, default_home};
