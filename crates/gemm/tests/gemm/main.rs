//! The library on PoCL, as an application uses it.

mod blas_rules;
mod host;
mod pocl;
mod products;
mod refusals;
mod tuned;
