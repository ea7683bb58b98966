//! The library on real runtimes, as an application uses it.

mod batches;
mod blas_rules;
mod call_log;
mod choices;
mod crowd_table;
mod drivers;
mod fuzz;
mod host;
mod opencl;
mod products;
mod refusals;
mod tuned;
