//! How long the libraries take to choose a kernel for a shape that they have not met.
//!
//!     cargo bench -p gemmcrowd-gemm --bench choosing
//!
//! It times every selector that the home or `GEMMCROWD_TABLE` has for a device of this computer.

use std::{error::Error, hint::black_box, time::Instant};

use gemmcrowd_core::{Precision, Problem, Transposes};
use gemmcrowd_engine::{Choices, Source, Tables, cl::Platform, default_home, describe};

const SHAPES: usize = 100_000;

/// The mean, or `None` if no selector makes the choice.
fn microseconds(choices: &Choices, precision: Precision) -> Option<f64> {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut length = || 2_f64.powf(13.0 * rng.f64()) as u32;
    let problems: Vec<_> =
        (0..SHAPES).map(|_| Problem::new(precision, [length(), length(), length()], Transposes::NN)).collect();
    let first = choices.candidates(problems[0]).next()?;
    if ![Source::LocalSelector, Source::CrowdSelector].contains(&first.source) {
        return None;
    }
    let start = Instant::now();
    for problem in problems {
        black_box(choices.candidates(problem).next());
    }
    Some(start.elapsed().as_secs_f64() * 1e6 / SHAPES as f64)
}

fn main() -> Result<(), Box<dyn Error>> {
    let tables = Tables::usual_with_warnings(default_home().as_deref());
    for platform in Platform::all()? {
        for device in platform.devices()? {
            let choices = Choices::new(&tables, describe(device)?);
            for precision in Precision::ALL {
                if let Some(microseconds) = microseconds(&choices, precision) {
                    println!("{}, {precision}: {microseconds:.2} µs a choice", choices.device.name);
                }
            }
        }
    }
    Ok(())
}
