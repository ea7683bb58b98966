//! Other libraries, loaded at run time where they are installed.
#![expect(unsafe_code, reason = "these libraries are C")]

mod cblas;
mod clblast;
mod cublas;
mod cublaslt;
mod cuda;
mod library;
mod openblas;
mod shared;

pub(crate) use clblast::Clblast;
pub(crate) use cublaslt::Cublaslt;
use gemmcrowd_core::{DeviceRecord, Failure, observation::Peer};
use gemmcrowd_engine::cl::Queue;
pub(crate) use library::Library;
pub(crate) use shared::Shared;

use crate::fixture::Fixture;

pub(crate) fn open(
    peer: Peer,
    device: &DeviceRecord,
    queue: &Queue,
    fixture: &mut Fixture,
) -> Result<Box<dyn Library>, Failure> {
    Ok(match peer {
        Peer::Clblast => Box::new(Clblast::open(queue, fixture, None)?),
        Peer::Cublas => Box::new(cublas::Cublas::open(device, queue, fixture)?),
        Peer::Openblas => Box::new(openblas::Openblas::open(device, fixture)?),
    })
}
