//! The kernels on PoCL and Oclgrind, and the runner's timing of them.

mod devices;
mod families;
mod measuring;
mod oclgrind;
mod peers;
mod sample;
