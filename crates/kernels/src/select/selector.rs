//! A selector: tested corrections to the defaults, fitted to surveys.

mod agreement;
mod chooser;
mod fit;
mod pool;
mod regression;

use std::fmt;

pub use agreement::{FEWEST_SHAPES, Surveyed};
pub use chooser::Chooser;
pub use fit::{Fitted, fit};
use gemmcrowd_core::{Config, Precision, Transposes};
pub use pool::{Pool, Variants};
use serde::{Deserialize, Serialize};

use crate::cost::CostTerms;

/// Raise it when the same surveys would give another selector, so that sites fit theirs again.
pub const FIT_VERSION: u32 = 4;

/// The limits for each pair of transposes. What a selector from outside has beyond them is ignored.
const MOST_MEMBERS: usize = 40;
const MOST_SHAPES: usize = 400;

/// Plain data, for one model, stack and precision.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Selector {
    pub precision: Precision,
    pairs: Vec<Pair>,
}

/// The part for one pair of transposes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Pair {
    trans: Transposes,
    /// Without one, the test showed no gain, and only the very shapes that were timed are corrected.
    gain: Option<Gain>,
    /// Those that were timed, as m, n, k and the batch.
    shapes: Vec<[u32; 4]>,
    /// For each of them, the position of the member that has the default's program.
    defaults: Vec<Option<u8>>,

    /// The defaults' programs, and those that beat them.
    members: Vec<Member>,
}

/// Speed over the defaults', on shapes that the fit did not see.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Gain {
    /// The geometric mean.
    pub mean: f32,
    pub least: f32,
    pub shapes: u32,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Member {
    /// It also runs with each of the `fills`, which share its program and its coefficients.
    kernel: Config,
    fills: Vec<u32>,
    occupancy: u32,
    /// In the order of [`CostTerms`].
    coefficients: [f32; CostTerms::COUNT],
    /// The measured gain over the default.
    gains: PerShape,
    /// That over the predicted gain.
    residuals: PerShape,
}

/// The logarithm of a ratio, for each shape. These are most of a table, so each is one character, and a space where
/// the member was not timed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct PerShape(String);

impl PerShape {
    const ZERO: u8 = b'P';
    const MOST_STEPS: f32 = 46.0;
    const STEP: f32 = 0.015;

    fn new(logarithms: impl Iterator<Item = Option<f32>>) -> Self {
        let steps = |value: f32| (value / Self::STEP).round().clamp(-Self::MOST_STEPS, Self::MOST_STEPS) as i8;
        Self(logarithms.map(|it| it.map_or(' ', |it| Self::ZERO.wrapping_add_signed(steps(it)).into())).collect())
    }

    fn get(&self, shape: usize) -> Option<f32> {
        let steps = f32::from(*self.0.as_bytes().get(shape)?) - f32::from(Self::ZERO);
        (steps.abs() <= Self::MOST_STEPS).then_some(steps * Self::STEP)
    }
}

impl fmt::Display for Gain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { mean, least, shapes } = self;
        write!(
            f,
            "{mean:.2} times the defaults' speed on {shapes} shapes that it had not seen, and {least:.2} on the worst"
        )
    }
}

impl Selector {
    pub fn kernels(&self) -> impl Iterator<Item = &Config> {
        self.pairs.iter().flat_map(|pair| &pair.members).map(|member| &member.kernel)
    }

    pub fn transposes(&self) -> impl Iterator<Item = Transposes> {
        self.pairs.iter().map(|pair| pair.trans)
    }

    /// Over the pairs of transposes that gain.
    pub fn gain(&self) -> Option<Gain> {
        let both = |one: Gain, other: Gain| {
            let shapes = one.shapes + other.shapes;
            let part = |gain: Gain| gain.mean.powf(gain.shapes as f32 / shapes as f32);
            Gain { mean: part(one) * part(other), least: one.least.min(other.least), shapes }
        };
        self.pairs.iter().filter_map(|pair| pair.gain).reduce(both)
    }

    /// What a site may publish: only the pairs of transposes that gain.
    pub fn published(mut self) -> Option<Self> {
        self.pairs.retain(|pair| pair.gain.is_some());
        (!self.pairs.is_empty()).then_some(self)
    }
}
