//! The kernel families: from a Config to the source and launches that compute a problem.
//! Internal to gemmcrowd: it changes without notice.
//!
//! Nothing here touches a device, the network, a clock or a disk.
//!
//! Imports run one way: `target`, `plan`, `cost`, `families`, then `select`, `export` and `own`, then `catalog`.

mod catalog;
mod cost;
mod export;
mod families;
mod own;
mod plan;
mod select;
mod target;

pub use catalog::Catalog;
pub use export::{Export, ExportedFile, Pedigree, Prefix};
pub use families::{
    HALF_SUMS,
    family::Family,
    method::{check_method, parse_campaign},
    validation::{Rejection, imported_config},
};
pub use gemmcrowd_core::{CLBLAST, Origin};
pub use own::{Descriptor, OwnFiles, OwnKernel};
pub use plan::{
    call::{Call, Spacing},
    epilogue::{Activation, BiasAxis, Epilogue},
    peak::PeakProbe,
    program::{Build, Program, local_memory_trial},
    recipe::Recipe,
    routine::Routine,
    schedule::{Argument, BufferName, Launch, Scalar, Schedule},
};
pub use select::{
    defaults::{defaults, is_plausible},
    regions::{any_region, regions},
    rough_time::{check_short_launches, rough_seconds},
    sampling::has_point,
    selector, suite,
    table::{Table, TableModel, TableSelector},
};
pub use target::local_memory::local_memory_to_try;
