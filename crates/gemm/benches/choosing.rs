//! How long the libraries take to choose a kernel for a shape that they have not met.
//!
//!     cargo bench -p gemmcrowd-gemm --bench choosing
//!
//! It uses the home's tables, and the one that `GEMMCROWD_TABLE` names.

use std::{error::Error, hint::black_box, time::Instant};

use gemmcrowd_core::{Precision, Problem, Transposes};
use gemmcrowd_engine::{Choices, Tables, cl::Platform, default_home, describe};

const SHAPES: usize = 10_000;

/// The mean, after a first choice that works out the portfolio.
fn microseconds(choices: &Choices, precision: Precision) -> f64 {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut length = || 2_f64.powf(13.0 * rng.f64()) as u32;
    let problems: Vec<_> =
        (0..SHAPES).map(|_| Problem::new(precision, [length(), length(), length()], Transposes::NN)).collect();
    black_box(choices.candidates(problems[0]).next());
    let start = Instant::now();
    for problem in problems {
        black_box(choices.candidates(problem).next());
    }
    start.elapsed().as_secs_f64() * 1e6 / SHAPES as f64
}

fn main() -> Result<(), Box<dyn Error>> {
    let tables = Tables::usual_with_warnings(default_home().as_deref());
    for platform in Platform::all()? {
        for device in platform.devices()? {
            let choices = Choices::new(&tables, describe(device)?);
            for precision in Precision::ALL {
                println!("{}, {precision}: {:.2} µs a choice", choices.device.name, microseconds(&choices, precision));
            }
        }
    }
    Ok(())
}
