//! The library on real runtimes, as an application uses it.

mod batches;
mod blas_rules;
mod call_log;
mod checking;
mod choices;
mod control;
mod crowd_table;
mod drivers;
mod fuzz;
mod host;
mod opencl;
mod products;
mod refusals;
mod scratch;
mod tuned;
mod weights;
