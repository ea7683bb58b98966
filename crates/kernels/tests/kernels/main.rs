//! The families on invented devices, and the exported folder on PoCL.

mod configs;
mod devices;
mod exported_hosts;
mod plan;
mod selection;
mod strangers;
