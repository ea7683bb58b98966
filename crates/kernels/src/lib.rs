//! The kernel families: from a Config to the source and launches that compute a problem.
//! Internal to gemmcrowd: it changes without notice.
//!
//! Nothing here touches a device, the network, a clock or a disk.

mod call;
mod catalog;
mod cost;
mod export;
mod expr;
mod families;
mod family;
mod grid;
mod kernel;
mod local_memory;
mod method;
mod own;
mod peak;
mod program;
mod recipe;
mod register_tile;
mod rough_time;
mod routine;
mod sampling;
mod schedule;
mod selection;
pub mod selector;
mod split;
pub mod suite;
mod table;
mod target;
mod tiling;
mod validation;

pub use call::{Call, Spacing};
pub use catalog::Catalog;
pub use export::{Export, ExportedFile, Pedigree, Prefix};
pub use families::HALF_SUMS;
pub use family::Family;
pub use gemmcrowd_core::{CLBLAST, Origin};
pub use local_memory::{local_memory_to_try, local_memory_trial};
pub use method::{check_method, parse_campaign};
pub use own::{Descriptor, OwnFiles, OwnKernel};
pub use peak::PeakProbe;
pub use program::{Build, Program};
pub use recipe::Recipe;
pub use rough_time::{check_short_launches, rough_seconds};
pub use routine::Routine;
pub use sampling::has_point;
pub use schedule::{Argument, BufferName, Launch, Scalar, Schedule};
pub use selection::{any_region, defaults, defaults_within, regions};
pub use table::{Table, TableModel, TableSelector};
pub use validation::{Rejection, imported_config};
