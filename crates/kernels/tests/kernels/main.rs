//! The families on invented devices and under the makers' compilers, and the exported folder on PoCL.

mod clblast;
mod compilers;
mod configs;
mod defaults_on_gpus;
mod devices;
mod exported_hosts;
mod exporting;
mod first_release;
mod fuzz;
mod matrix_units;
mod nvidia;
mod own;
mod pipeline;
mod plan;
mod programs;
mod selection;
mod selector;
mod strangers;
mod suite;
