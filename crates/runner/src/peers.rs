//! Other libraries, loaded at run time where they are installed.
#![expect(unsafe_code, reason = "these libraries are C")]

mod cblas;
mod clblast;
mod cublas;
mod library;
mod openblas;
mod shared;

pub(crate) use clblast::Clblast;
use gemmcrowd_core::{DeviceRecord, Failure, named_enum};
use gemmcrowd_gemm::internal::cl::Queue;
pub(crate) use library::Library;

use crate::fixture::Fixture;

named_enum! {
    pub enum Peer {
        Clblast = "clblast",
        Cublas = "cublas",
        Openblas = "openblas",
    }
}

impl Peer {
    pub(crate) fn open(
        self,
        device: &DeviceRecord,
        queue: &Queue,
        fixture: &mut Fixture,
    ) -> Result<Box<dyn Library>, Failure> {
        Ok(match self {
            Self::Clblast => Box::new(Clblast::open(queue, fixture, None)?),
            Self::Cublas => Box::new(cublas::Cublas::open(device, queue, fixture)?),
            Self::Openblas => Box::new(openblas::Openblas::open(device, fixture)?),
        })
    }
}
