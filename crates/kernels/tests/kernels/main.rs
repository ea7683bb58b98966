//! The families on invented devices, and the exported folder on PoCL.

mod clblast;
mod compilers;
mod configs;
mod defaults_on_gpus;
mod devices;
mod exported_hosts;
mod exporting;
mod fuzz;
mod own;
mod plan;
mod selection;
mod strangers;
