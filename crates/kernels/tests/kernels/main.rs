//! The families on invented devices, and the exported folder on PoCL.

mod clblast;
mod configs;
mod devices;
mod exported_hosts;
mod fuzz;
mod own;
mod plan;
mod selection;
mod strangers;
