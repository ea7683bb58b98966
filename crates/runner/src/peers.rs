//! Other libraries, loaded at run time where they are installed.
#![expect(unsafe_code, reason = "these libraries are C")]

mod clblast;
mod cublas;
mod openblas;

pub(crate) use clblast::Clblast;
use gemmcrowd_core::{Clock, DeviceRecord, Failure, FailureKind, Outcome, Timed, Transpose, named_enum};
use ocl::Queue;

use crate::{Sampling, clocks, fixture::Fixture, launcher::FEWEST_SAMPLES};

named_enum! {
    pub enum Peer {
        Clblast = "clblast",
        Cublas = "cublas",
        Openblas = "openblas",
    }
}

/// A library that is set up for one fixture's call, with C as the case begins it.
pub(crate) trait Library {
    /// Takes over from whatever else has run since it was opened. This is not timed.
    fn resume(&mut self) -> Result<(), Failure> {
        Ok(())
    }

    /// Makes `calls` back-to-back calls and waits for them.
    fn run(&mut self, fixture: &Fixture, calls: u32) -> Result<(), Failure>;

    fn check(&mut self, fixture: &mut Fixture) -> Result<f64, Failure>;

    fn version(&self) -> Option<String> {
        None
    }

    /// Checks and times it by laps, as an event covers only a routine's last kernel.
    fn measure(&mut self, fixture: &mut Fixture, sampling: Sampling) -> Result<Outcome, Failure> {
        // The first call compiles.
        self.run(fixture, 1)?;
        let mut calls = 1;
        let first_ms = clocks::lap(&mut calls, |calls| self.run(fixture, calls))?;
        if first_ms > sampling.limit_ms() {
            return Ok(Outcome::Abandoned { estimate_ms: first_ms });
        }
        let (mut samples_ms, mut error) = (vec![first_ms], self.check(fixture)?);
        for _ in 1..sampling.repetitions.unwrap_or(FEWEST_SAMPLES) {
            samples_ms.push(clocks::lap(&mut calls, |calls| self.run(fixture, calls))?);
            if sampling.check_every_repetition {
                error = error.max(self.check(fixture)?);
            }
        }
        Ok(Outcome::Timed(Timed { samples_ms, clock: Clock::Wall, error, kernels: Vec::new() }))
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
            Self::Cublas => Box::new(cublas::Cublas::open(queue, fixture)?),
            Self::Openblas => Box::new(openblas::Openblas::open(device, fixture)?),
        })
    }
}

fn unavailable(reason: impl ToString) -> Failure {
    Failure::new(FailureKind::DoesNotFit, reason)
}

/// A shared library that is never closed, as these leave threads and caches behind.
#[derive(Clone, Copy)]
struct Shared(&'static libloading::Library);

impl Shared {
    fn open(title: &str, names: &[&str]) -> Result<Self, Failure> {
        // SAFETY: these are well-known libraries, whose initialisers are meant to run at load.
        let library = names.iter().find_map(|name| unsafe { libloading::Library::new(name) }.ok());
        let missing = || {
            unavailable(format!(
                "{title} was not found: install it, or put the folder with {} on the library path",
                names[0]
            ))
        };
        library.map(|library| Self(Box::leak(Box::new(library)))).ok_or_else(missing)
    }

    /// # Safety
    /// `F` must be the function's signature.
    unsafe fn function<F: Copy>(self, name: &str) -> Result<F, Failure> {
        // SAFETY: the caller vouches for the type.
        unsafe { self.0.get::<F>(name.as_bytes()) }
            .map(|symbol| *symbol)
            .map_err(|_| unavailable(format!("the installed library lacks {name}")))
    }
}

/// CBLAS's numbers, which CLBlast shares.
const COLUMN_MAJOR: i32 = 102;

fn cblas_transpose(transpose: Transpose) -> i32 {
    match transpose {
        Transpose::N => 111,
        Transpose::T => 112,
        Transpose::C => 113,
    }
}
