//! The library on real runtimes, as an application uses it.

mod blas_rules;
mod drivers;
mod host;
mod opencl;
mod products;
mod refusals;
mod tuned;
