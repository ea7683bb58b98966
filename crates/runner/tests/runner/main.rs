//! The kernels on each runtime, and the runner's timing of them.

mod built;
mod devices;
mod families;
mod matrix_units;
mod measuring;
mod oclgrind;
mod peers;
mod pipeline;
mod sample;
mod trial;
