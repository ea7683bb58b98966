//! The kernels on each runtime, and the runner's timing of them.

mod devices;
mod families;
mod measuring;
mod oclgrind;
mod peers;
mod sample;
